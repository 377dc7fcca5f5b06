"""What ndtc says of the modules that it builds: during a long wait on a terminal, and in the cache's list."""

import os
import pty
import shlex
import subprocess
from pathlib import Path

import pytest
from driver import NDTC, PATIENCE, Write, environment, ndtc, need_cuda_compiler, succeed

SOURCE = "from ndt import kernel\n@kernel\ndef triple(n: int) -> int:\n    return 3 * n\n"
NOTICE = "ndtc: building triple of k, for cpu"


@pytest.fixture(autouse=True)
def project(write: Write, cache: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """The compiler waits to build while the file `stall` exists."""
    write("k.py", SOURCE)
    stall = shlex.quote(str(Path("stall").absolute()))
    script = f'#!/bin/sh\ncase "$*" in *-shared*) while [ -e {stall} ]; do sleep 0.02; done;; esac\nexec gcc "$@"\n'
    write("cc", script).chmod(0o755)
    monkeypatch.setenv("CC", str(Path("cc").absolute()))


def test_a_long_wait_on_a_terminal_says_what_is_built() -> None:
    Path("stall").touch()
    terminal, its_end = pty.openpty()
    command = NDTC, "run", "k.py", "triple", "5"
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, stderr=its_end) as run:
        os.close(its_end)
        with open(terminal, encoding="utf-8") as screen:
            line = screen.readline()
            Path("stall").unlink()
            assert (line, run.communicate(timeout=PATIENCE)[0]) == (f"{NOTICE}\n", b"15\n")


def test_a_long_wait_is_silent_elsewhere() -> None:
    Path("stall").touch()
    with subprocess.Popen(["sh", "-c", "sleep 1.5; rm stall"]):
        done = ndtc("run", "k.py", "triple", 5)
    assert (done.stdout, done.stderr) == ("15\n", "")


@pytest.mark.unoptimised
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_list_names_each_op_with_its_dtypes_and_device(device: str) -> None:
    if device == "cuda":
        need_cuda_compiler()
    succeed("warm", "--target", device, "--dtype", "f64", "hypot")
    succeed("build", "--target", device, "k.py")
    listed = succeed("cache", "list")
    assert f"triple of k, for {device}" in listed
    assert any("hypot rows f64,f64->f64" in line and f"for {device}" in line for line in listed.splitlines())
