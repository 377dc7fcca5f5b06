"""@elementwise functions from the command line, and `ndtc warm`."""

import os
import pty
from pathlib import Path

import numpy as np
import pytest
from driver import Write, ndtc, refuse, succeed

pytestmark = pytest.mark.unoptimised

SOURCE = """from ndt import elementwise, f32, f64
from helper import STEP

@elementwise
def around[T: (f32, f64)](x: T) -> tuple[T, T]:
    return x - STEP, x + STEP
"""


def compiles(*args: object) -> int:
    done = ndtc("-v", *args)
    assert done.returncode == 0, done.stderr
    return done.stderr.count("-o module.so")


def test_an_op_compiles_once_for_each_use(cache: Path, write: Write) -> None:
    write("ops.py", SOURCE)
    write("helper.py", "STEP = 1")
    runs = [compiles("run", "ops.py", "around", x) for x in ("f32([1])", "f32([[2,3]])", "[1.0]", "[2.0]")]
    assert (runs[0], runs[1], runs[3]) == (2, 0, 0)  # its description, and one loop
    write("helper.py", "STEP = 2")
    assert succeed("run", "ops.py", "around", "f32([1])") == "([-1.0], [3.0])\n"


def test_a_warmed_file_needs_no_more(cache: Path, write: Write) -> None:
    write("ops.py", SOURCE)
    write("helper.py", "STEP = 1")
    assert succeed("warm", "ops.py") == "built 1, and found 0 in the cache\n"
    assert compiles("run", "ops.py", "around", "f32([1])") == compiles("run", "ops.py", "around", "[1.0]") == 0
    assert succeed("run", "ops.py", "around", "u8([1])") == "([0.0], [2.0])\n"


def test_warm_builds_in_batches(cache: Path) -> None:
    assert compiles("warm", "add", "relu", "--dtype=f32,i16", "--layout", "contiguous", "-j1") == 2
    for op in (("add", "i16([1])", "2"), ("relu", "f32([1])")):
        assert compiles("run", "ndt.ops", *op) == 0
    assert succeed("warm", "add", "--dtype", "f32") == "built 1, and found 1 in the cache\n"


def test_progress_on_a_terminal(cache: Path) -> None:
    ours, theirs = pty.openpty()
    succeed("warm", "negative", "--dtype", "i8", stderr=theirs)
    assert f"[{'#' * 40}] 2 of 2" in os.read(ours, 1000).decode()


def test_warm_refusals(write: Write) -> None:
    assert "did you mean 'sigmoid'" in refuse("warm", "sigmod")
    assert "unknown dtype 'f33'" in refuse("warm", "--dtype", "f32,f33", status=2)
    assert "unknown layout 'flat'" in refuse("warm", "--layout", "flat", status=2)
    assert "has an instance for those" in refuse("warm", "exp", "--dtype", "i32")
    assert "-j takes a number" in refuse("warm", "-j0", status=2)
    assert "are for warm" in refuse("check", "a.py", "-j2", status=2)
    assert "cannot read absent.py" in refuse("warm", "absent.py")
    assert "bad.py:1:5: error" in refuse("warm", write("bad.py", "x = y\n").name)


def test_files_and_timing(target: str, write: Write) -> None:
    a = np.arange(6, dtype=np.int16).reshape(2, 3)
    np.save("a.npy", a.T)
    succeed("run", "--target", target, "ndt.ops", "divmod", "a.npy", "[2,4]", "--save", "result_1=rest.npy")
    np.testing.assert_array_equal(np.load("rest.npy"), a.T % np.int16([2, 4]), strict=True)
    assert "'result_0' to 'result_1'" in refuse("run", "ndt.ops", "divmod", "1", "2", "--save", "result=x.npy")
    assert "GB/s" in succeed("bench", "--target", target, "ndt.ops", "add", "f32(rand(1000))", "1")


def test_names_of_the_library(write: Write) -> None:
    assert "did you mean 'gelu'" in refuse("run", "ndt.ops", "gelo", "1")
    assert "the op 'sum', which run and bench take with --scan" in refuse("run", "ndt.ops", "cumulative_sum", "[1]")
    assert "the op 'prod'" in refuse("warm", "cumprod")
    assert "did you mean 'softplus'" in refuse("check", write("a.py", "from ndt import softplux\n"))
    assert "add 'from ndt import softplus'" in refuse("check", write("a.py", "x = softplus\n"))


def test_bad_arguments() -> None:
    assert "ndt.ops: add: the shapes (2,) and (3,) do not" in refuse("run", "ndt.ops", "add", "[1,2]", "[1,2,3]")
    assert "'x' must be i8, i16" in refuse("run", "ndt.ops", "bitwise_left_shift", "[1.5]", "2")
    assert "256 is out of range for u8" in refuse("run", "ndt.ops", "add", "u8([1])", "256")
    assert "it takes 1 argument, not 40" in refuse("run", "ndt.ops", "exp", *"1" * 40)
    assert "jagged" in refuse("run", "ndt.ops", "exp", "[[1],[2,3]]")
