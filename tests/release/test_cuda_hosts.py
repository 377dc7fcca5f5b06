"""A CUDA module in a program that uses CUDA's runtime library and no libndt, for each way of building the module."""

from pathlib import Path

import pytest
from driver import TESTS, execute, find_nvcc, need_device, need_nvcc, need_nvrtc, output, succeed

SOURCE = """\
from ndt import Array1, f32, kernel, prange

@kernel
def double(x: Array1[f32]) -> None:
    for i in prange(len(x)):
        assert x[i] >= 0, "negative"
        x[i] *= 2

@kernel
def total(x: Array1[f32]) -> f32:
    result = f32(0)
    for i in prange(len(x)):
        result += x[i]
    return result

@kernel
def add_total(x: Array1[f32]) -> None:
    amount = total(x)
    for i in prange(len(x)):
        x[i] += amount
"""
# For each way: ndtc's words, its environment, and what nvcc gets besides the host program.
LINKED = "-L.", "-lk", "-Xlinker", "-rpath=."
WAYS = {
    "nvrtc": (["build"], {}, LINKED),
    "nvrtc_ptx": (["build", "--arch", "sm_75"], {}, LINKED),
    "whole": (["build"], {"NDT_NVRTC": "none"}, LINKED),
    "emitted": (["emit"], {}, ("k.cu", "--default-stream", "per-thread")),
}


@pytest.fixture(
    scope="module",
    params=[pytest.param(way, marks=[] if way == "nvrtc" else [pytest.mark.slow]) for way in WAYS],
)
def host(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    need_nvcc()
    need_nvrtc()
    folder, (words, env, inputs) = tmp_path_factory.mktemp("host"), WAYS[request.param]
    (folder / "k.py").write_text(SOURCE)
    succeed(*words, "--target", "cuda", "k.py", "-o", ".", env=env, cwd=folder)
    output(find_nvcc(), "-I.", TESTS / "c/cuda_host.cu", *inputs, "-o", "host", cwd=folder)
    return folder / "host"


def test_a_program_that_nvcc_builds(host: Path) -> None:
    need_device("cuda")
    trials = "streams", "threads", "capture", "failure", "reset", "gpus"
    assert {trial: execute(host, trial, cwd=host.parent).stdout for trial in trials} == dict.fromkeys(trials, "ok\n")
