"""Commands replace only what ndtc wrote, and leave a whole file or none."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from driver import NDTC, PATIENCE, Write, ndtc, refuse, succeed

pytestmark = pytest.mark.unoptimised

SOURCE = "from ndt import *\n@kernel\ndef mark(x: Array1[u8]) -> None:\n    x[0] = 1\n"
OUTPUTS = {
    "k.h": "build k.py -o .",
    "libk.so": "build k.py -o .",
    "k.d": "build k.py -o . --depfile k.d",
    "k.c": "emit k.py -o .",
    "k.pyi": "build k.py --bind python",
    "k.abi3.so": "build k.py --bind python",
    "ndt-bundle.txt": "bundle k.py -o .",
}


@pytest.fixture(autouse=True)
def source(write: Write) -> None:
    write("k.py", SOURCE)


@pytest.mark.parametrize("name", OUTPUTS)
def test_another_file_is_in_the_way(write: Write, name: str) -> None:
    if "--bind" in OUTPUTS[name] and not (NDTC.parent / "python/binding.o").is_file():
        pytest.skip("this build has no Python")
    mine = write(name, "// Written by hand.\n")
    assert f"{name} is there already, and ndtc did not write it" in refuse(*OUTPUTS[name].split())
    assert (mine.read_text(), sorted(os.listdir())) == ("// Written by hand.\n", sorted([name, "k.py"]))
    mine.unlink()
    succeed(*OUTPUTS[name].split())
    mine.write_bytes(mine.read_bytes() + b"\nstale")
    succeed(*OUTPUTS[name].split())
    assert b"\nstale" not in mine.read_bytes()


def test_a_slip_in_an_option_loses_nothing() -> None:
    assert "did not write it" in refuse("build", "k.py", "-o", ".", "--depfile", "k.py")
    assert "did not write it" in refuse("run", "k.py", "mark", "zeros(1)", "--save", "x=k.py")
    assert Path("k.py").read_text() == SOURCE
    refuse("build", "k.py", "-o", ".", "--depfile", "libk.so")
    assert Path("libk.so").read_bytes().startswith(b"\x7fELF")


def test_a_header_that_an_editor_has_saved() -> None:
    succeed("emit", "k.py", "-o", ".")
    clean = Path("k.h").read_bytes()
    Path("k.h").write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"))
    succeed("emit", "k.py", "-o", ".")
    assert Path("k.h").read_bytes() == clean


def is_writing(process: int, folder: Path) -> bool:
    try:
        return any(os.readlink(each).startswith(str(folder)) for each in Path(f"/proc/{process}/fd").iterdir())
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_save(write: Write, number: int) -> None:
    old = write("out/x.npy", "old")
    with subprocess.Popen([NDTC, "run", "k.py", "mark", "zeros(200000000)", "--save", f"x={old}"]) as run:
        deadline = time.monotonic() + PATIENCE
        while run.poll() is None and not is_writing(run.pid, old.parent):
            assert time.monotonic() < deadline
        run.send_signal(number)
    assert os.listdir("out") == ["x.npy"]
    assert old.stat().st_size == 3 or len(np.load(old, "r")) == 200000000


def test_a_save_that_does_not_fit(write: Write) -> None:
    old, command = write("out/x.npy", "old"), ("run", "k.py", "mark", "zeros(99999)")
    succeed(*command)
    done = ndtc(
        *command, "--save", f"x={old}", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
    )
    assert (done.returncode, os.listdir("out"), old.read_text()) == (1, ["x.npy"], "old")
