"""Starts the ndtc program, and says what this machine can build and run."""

import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

SUPPORT = Path(__file__).resolve().parent
KERNELS = SUPPORT / "kernels"
TESTS = SUPPORT.parent
ROOT = TESTS.parent
NDTC = Path(os.environ.get("NDTC", ROOT / "build" / "ndtc")).absolute()
PACKAGE_PATH = NDTC.parent / "python"
PREBUILT = Path(os.environ.get("NDT_PREBUILT", NDTC.parent / "prebuilt"))
PRELOAD = os.environ.get("LD_PRELOAD")  # what a Python needs to import a sanitized package
TARGETS = ("cpu", "cuda")
# This is so in tools/test without --all. conftest.py says what is then left out.
IS_QUICK = os.environ.get("NDT_TEST_QUICK") == "1"
PATIENCE = 240  # seconds; only there to end a hang

Result = subprocess.CompletedProcess[str]
Write = Callable[[str | Path, str | bytes], Path]  # the `write` fixture


def environment(changes: dict[str, object] | None = None) -> dict[str, str]:
    """This process's environment with `changes`, where None removes a variable."""
    return {name: str(value) for name, value in {**os.environ, **(changes or {})}.items() if value is not None}


def execute(*command: object, env: dict[str, object] | None = None, **options: object) -> Result:
    return subprocess.run(
        [str(word) for word in command],
        **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        env=environment(env),
        encoding="utf-8",
        errors="replace",
        timeout=PATIENCE,
        check=False,
    )


def output(*command: object, **options: object) -> str:
    """The standard output of any command that must work."""
    done = execute(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(*args: object, env: dict[str, object] | None = None, **options: object) -> str:
    """The standard output of a Python that can import ndt, and must succeed."""
    return output(
        sys.executable, *args, env={"PYTHONPATH": PACKAGE_PATH, "LD_PRELOAD": PRELOAD, **(env or {})}, **options
    )


def ndtc(*args: object, **options: object) -> Result:
    done = execute(NDTC, *args, **options)
    # A sanitizer exits with 1, which would pass for a refusal.
    assert "Sanitizer" not in (done.stderr or ""), done.stderr
    assert ": runtime error: " not in (done.stderr or ""), done.stderr
    return done


def succeed(*args: object, **options: object) -> str:
    """The standard output of a command that must work."""
    done = ndtc(*args, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refuse(*args: object, status: int = 1, **options: object) -> str:
    """The standard error of a command that must not work."""
    done = ndtc(*args, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert done.stderr.strip(), "the command failed without saying why"
    return done.stderr


@functools.cache
def _build_once(compiler: str | None, path: Path, *options: str) -> Result:
    return ndtc("build", path, *options, env={"CC": compiler})


def build(path: Path, target: str, *options: str) -> Path:
    """The shared object of a file that does not change during the run."""
    if target == "cuda":
        need_cuda_compiler()
    done = _build_once(os.environ.get("CC"), path, "--target", target, *options)
    if "needs the CUDA compiler (nvcc)" in done.stderr:
        need_nvcc()
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.rstrip("\n"))


@functools.cache
def find_nvcc() -> str | None:
    home = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    if "NVCC" in os.environ:
        return shutil.which(os.environ["NVCC"])
    return shutil.which("nvcc") or shutil.which(f"{home}/bin/nvcc")


@functools.cache
def find_nvrtc() -> tuple[Path, tuple[int, int]] | None:
    """The library that ndtc uses, and its version."""
    # Hiding the GPU spares the driver's start, and with no cache none is made in the user's home.
    report = ndtc("doctor", env={"CUDA_VISIBLE_DEVICES": "", "NDT_CACHE_DIR": os.devnull}).stdout
    found = re.search(r"(?m)^CUDA compiler +NVRTC (\d+)\.(\d+), (.*)", report)
    return found and (Path(found[3]), (int(found[1]), int(found[2])))


@functools.cache
def has_gpu() -> bool:
    return shutil.which("nvidia-smi") is not None and "GPU " in execute("nvidia-smi", "-L").stdout


def lack_cuda(reason: str) -> None:
    if os.environ.get("NDT_REQUIRE_GPU") == "1":
        pytest.fail(f"NDT_REQUIRE_GPU is set, but {reason}")
    pytest.skip(reason)


def need_nvcc() -> None:
    """For what only nvcc can do. A machine with a GPU need not have it."""
    if not find_nvcc():
        pytest.skip("there is no nvcc")


def need_nvrtc() -> Path:
    if not find_nvrtc():
        lack_cuda("there is no NVRTC")
    return find_nvrtc()[0]


def need_cuda_compiler() -> None:
    if not find_nvcc():
        need_nvrtc()


def need_device(target: str) -> None:
    if target == "cuda":
        need_cuda_compiler()
        if not has_gpu():
            lack_cuda("there is no GPU")


def want_build(target: str) -> None:
    """For a test that must run its code. Where it cannot, a full run still checks that the code compiles."""
    if IS_QUICK:
        need_device(target)


def need_prebuilt() -> None:
    if not any(PREBUILT.glob("*.so")):
        pytest.skip("the build has no prebuilt loops")


def need_program(name: str) -> str:
    return shutil.which(name) or pytest.skip(f"there is no {name}")


def need_locale() -> dict[str, object]:
    """Makes a locale with a decimal comma in the current folder, and gives the environment that names it."""
    Path("comma.txt").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    execute(need_program("localedef"), "-c", "-i", "./comma.txt", "./comma")
    return {"LOCPATH": Path.cwd(), "LC_NUMERIC": "comma", "LC_ALL": None, "LANG": "C"}
