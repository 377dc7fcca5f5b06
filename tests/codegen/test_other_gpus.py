"""GPUs that the tests do not run on, through a mock driver that has an sm_89."""

import re
from pathlib import Path

import numpy as np
import pytest
from driver import NDTC, Write, execute, need_cuda_compiler, output, refuse, succeed
from probe import built_program

ONE = "from ndt import kernel\n@kernel\ndef one() -> int:\n    return 1\n"
TWICE = "from ndt import elementwise, f32\n@elementwise\ndef twice(x: f32) -> f32:\n    return 2 * x\n"
MOST_SHARED = """\
from ndt import bf16, f32, f64, i8, i32, i64
from ndt._abi import ALIGNED, FIRST_TILE, LEFT_DEEP, NARROW_HEADS, RIGHT_DEEP, TF32
from ndt._products.cuda.attention import AttentionBytes, AttentionLayout
from ndt._products.cuda.staged import StagedBytes, StagedLayout
from ndt._tuning import TILES

WAYS = [aligned | tf32 for aligned in (0, ALIGNED) for tf32 in (0, TF32)]
ORDERS = 0, LEFT_DEEP, RIGHT_DEEP, LEFT_DEEP | RIGHT_DEEP
sizes = [
    StagedBytes[T, *StagedLayout[T, (T,) * 3, way | order | tile * FIRST_TILE, False]]
    for T in (bf16, f32, f64, i8, i32, i64) for way in WAYS for order in ORDERS for tile in range(len(TILES))
] + [
    AttentionBytes[T, *AttentionLayout[T, (T,) * 4, way | heads]]
    for T in (bf16, f32, f64) for way in WAYS for heads in (0, NARROW_HEADS)
]
assert False, f"bytes {max(sizes)}"
"""


@pytest.fixture
def mocked(write: Write) -> dict[str, object]:
    Path("libcuda.so.1").symlink_to(built_program("libmock_gpus.so"))
    return {"LD_LIBRARY_PATH": "."}


def test_code_for_one_gpu_is_refused_on_a_later_one(write: Write, mocked: dict[str, object]) -> None:
    need_cuda_compiler()
    path = succeed("build", write("one.py", ONE), "--target", "cuda", "--arch", "sm_90a").strip()
    command = built_program("bundle_host"), "cuda", "open", path
    output(*command, env={**mocked, "MOCK_ARCH": 90})
    message = execute(*command, env={**mocked, "MOCK_ARCH": 100, "ASAN_OPTIONS": "detect_leaks=0"}).stderr
    assert "has code for sm_90 that no later GPU runs" in message


def test_an_array_knows_its_gpu(mocked: dict[str, object]) -> None:
    np.save("in.npy", np.ones(3))
    words = "array", "in.npy", "cuda", "array", "in.npy", "gpu", 0, "gpu", 1
    env = {**mocked, "MOCK_CURRENT": 3, "MOCK_NO_POOLS": "attribute"}  # the mock has memory only outside its pools
    assert output(built_program("bundle_host"), *words, env=env) == "0 0\n3 3\n"


@pytest.mark.parametrize(("op", "module"), [("negative", "ndt_ops"), ("twice", "own")])
def test_an_op_gets_as_far_as_its_launch(write: Write, mocked: dict[str, object], op: str, module: str) -> None:
    """The op is described, planned, compiled and loaded, and the mock is asked to launch it."""
    need_cuda_compiler()
    np.save("in.npy", np.ones(3, np.float32))
    words = "compiler", NDTC.parent / "transpiler/libndtc.so.0", "cuda", "compile", write("own.py", TWICE)
    env = {
        **mocked,
        "MOCK_NO_POOLS": "attribute",
        "NDT_RECORD": "used",
        "MOCK_LOG": "log",
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    done = execute(built_program("bundle_host"), *words, "array", "in.npy", "op", op, env=env)
    assert done.returncode == 0 and f"launch {module}_run_" in Path("log").read_text(), done.stderr
    assert f"cuda {module} {op} " in Path("used").read_text()


@pytest.mark.parametrize("lack", ["attribute", "refusal"])
def test_a_gpu_with_no_pools(mocked: dict[str, object], lack: str) -> None:
    """The mock's memory is the host's, so a sanitizer sees any that is lost or used late."""
    values = np.arange(3_000_000, dtype=np.float32)
    np.save("in.npy", values)
    words = "cuda", "array", "in.npy", "flatten", 0
    output(built_program("bundle_host"), *words, env={**mocked, "MOCK_NO_POOLS": lack})
    assert np.array_equal(np.load("out.npy"), values)


@pytest.mark.parametrize(("arch", "kib"), [("sm_75", 64), ("sm_80", 99), ("sm_86", 99), ("sm_100", 99), ("sm_120", 99)])
def test_products_fit_every_gpu_that_runs_their_code(write: Write, arch: str, kib: int) -> None:
    """A block has 99 KiB of shared memory on sm_86, sm_89 and sm_120, which also run code for earlier GPUs."""
    message = refuse("check", write("shared.py", MOST_SHARED), "--target", "cuda", "--arch", arch)
    assert int(re.search(r"bytes (\d+)", message)[1]) <= kib << 10
