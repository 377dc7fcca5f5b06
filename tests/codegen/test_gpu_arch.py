"""Which GPU a CUDA build is for, on machines whose NVIDIA libraries are mocks."""

import re
from pathlib import Path

import pytest
from driver import refuse
from probe import built_program

DRIVER = 89  # what the mock of the CUDA driver says
REPORT = 'from ndt.cuda import ARCH\nassert False, f"arch {ARCH}"\n'


@pytest.fixture(scope="module")
def machine(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("machine")
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        (folder / name).symlink_to(built_program("libmock_gpus.so"))
    (folder / "report.py").write_text(REPORT)
    return folder


def chosen(machine: Path, gpus: str | None, command: str, *words: str, visible: str | None = None) -> int:
    env = {"LD_LIBRARY_PATH": machine, "MOCK_GPUS": gpus, "CUDA_VISIBLE_DEVICES": visible}
    message = refuse(command, "--target", "cuda", machine / "report.py", *words, env=env)
    return int(re.search(r"arch (\d+)", message)[1])


@pytest.mark.parametrize("command", ["check", "emit", "build"])
@pytest.mark.parametrize("gpus", ["86", "86 86 86"])
def test_gpus_that_are_alike_need_no_driver(machine: Path, command: str, gpus: str) -> None:
    assert chosen(machine, gpus, command) == 86


@pytest.mark.parametrize("gpus", ["86 90", "90 86 86", "86 00", "00", "", None])
def test_the_driver_settles_any_doubt(machine: Path, gpus: str | None) -> None:
    assert chosen(machine, gpus, "build") == DRIVER


def test_only_the_driver_knows_which_gpus_are_hidden(machine: Path) -> None:
    assert chosen(machine, "86", "build", visible="1") == DRIVER


def test_a_run_asks_the_driver_that_it_starts_anyway(machine: Path) -> None:
    assert chosen(machine, "86", "run", "f") == DRIVER


@pytest.mark.parametrize(("arch", "expected"), [("sm_80", 80), ("sm_90a", 90), ("native", 86)])
def test_the_option(machine: Path, arch: str, expected: int) -> None:
    assert chosen(machine, "86", "build", "--arch", arch) == expected


def test_the_environment_stands_in_for_the_option(machine: Path) -> None:
    command = "check", "--target", "cuda", machine / "report.py"
    assert "arch 80" in refuse(*command, env={"NDT_GPU_ARCH": "sm_80"})
    assert "arch 90" in refuse(*command, "--arch", "sm_90", env={"NDT_GPU_ARCH": "sm_80"})
    assert "NDT_GPU_ARCH=80 is not a GPU architecture" in refuse(*command, env={"NDT_GPU_ARCH": "80"})


def test_a_malformed_option_is_refused_without_a_build(machine: Path) -> None:
    assert "is not a GPU architecture" in refuse("check", "--target", "cuda", "--arch", "sm_9$", machine / "report.py")
