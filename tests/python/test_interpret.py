"""NDT_INTERPRET=1."""

import sys
from typing import NamedTuple

import ndt
import numpy as np
import pytest
from driver import ROOT, python
from ndt import Array1, Array2, atomic_add, elementwise, f32, i32, kernel, prange, ref, sqrt, u8


@pytest.fixture(autouse=True)
def interpreting(monkeypatch):
    monkeypatch.setenv("NDT_INTERPRET", "1")


def test_it_runs_as_python_and_converts_as_a_kernel(target):
    lines = []

    def length(row):
        lines.append(sys._getframe(1).f_code.co_name)
        return sqrt(sum(x * x for x in row))

    @kernel
    def f(a: Array2[f32], out: Array1[u8], counts: Array1[i32], scale: f32 = 0.1) -> i32:
        for i in prange(len(a)):
            out[i] = int(length(a[i])) * 60
            atomic_add(ref(counts[-1]), a.T.shape[0])
        return scale * 25

    out, counts = ndt.zeros(2, dtype="uint8", device=target), ndt.zeros(2, dtype="i32", device=target)
    assert f(ndt.asarray([[3, 4], [0, 1]], dtype="f32", device=target), out, counts) == 2
    assert (out.to_python(), counts.to_python(), lines) == ([44, 60], [0, 4], ["f", "f"])
    with pytest.raises(TypeError, match="'a' must be f32, not f64"):
        f(np.ones((2, 2)), out, counts)
    with pytest.raises(IndexError):
        f(np.ones((3, 2), "f4"), out, counts)


def test_arguments_are_checked_and_converted():
    class Pair(NamedTuple):
        x: u8
        y: f32

    @kernel
    def f(n: u8, pair: Pair, both: tuple[f32, i32], x: Array1[i32]) -> tuple[int, float, int]:
        return n + pair.x, both[0], x[n > 0]

    x = np.array([5, 6], "i4")
    assert f(1, (2, 0), (0.1, 0), x) == (3, float(np.float32(0.1)), 6)
    for n, kind in ((256, OverflowError), (1.5, TypeError)):
        with pytest.raises(kind, match="'n'"):
            f(n, (2, 0), (0, 0), x)


def test_an_op_is_python_on_numbers():
    @elementwise
    def third(x: f32) -> f32:
        return x / 3

    assert third(1) == third(np.ones(1, "f4")).item() == float(np.float32(1) / 3)


def test_a_loaded_file_gives_what_it_gives_compiled(monkeypatch):
    images = np.zeros((2, 4, 6, 3), "u1")
    for image, setting in zip(images, "10", strict=True):
        monkeypatch.setenv("NDT_INTERPRET", setting)
        ndt.load(ROOT / "examples/mandelbrot.py").render(image, -0.7, 0, 3.6, 50)
    assert images.any()
    assert np.array_equal(*images)


def test_pdb_stops_in_a_kernel_with_no_compiler(write):
    write(
        "k.py",
        "from ndt import *\n@kernel\ndef f(x: Array1[u8]) -> None:\n    y = x[1] + 1\n    breakpoint()\n    x[0] = y\n",
    )
    script = "import ndt; x = bytearray([0, 41]); ndt.load('k.py').f(x); print('then', x[0])"
    shown = python("-c", script, input="p y\nc\n", stdin=None, env={"CC": "/nothing", "PYTHONBREAKPOINT": None})
    assert "k.py(" in shown
    assert "(Pdb) 42\n(Pdb) then 42" in shown


def test_numpy_code_with_open_and_annotated_parameters(target):
    seen = []

    @kernel
    def smooth(x: Array1[f32], out):
        x[1:] = 0.5 * (x[1:] + x[:-1])
        x[x > 5] = 0
        x += 1
        out[:] = np.sqrt(x * x)
        return x.sum()

    @kernel(check=False, parallel=True)
    def f(x, y: np.ndarray, dtype=np.float32):
        seen.append(type(x))
        return smooth(x, y), (x + y).astype(dtype)

    x, y = ndt.asarray(np.float32([2, 4, 12])).to(target), ndt.asarray(np.zeros(3)).to(target)
    total, both = f(x, y)
    assert (type(total), total, x.to_python(), y.to_python()) == (float, 8, [3, 4, 1], [3, 4, 1])
    assert (both.to_python(), both.dtype, both.device, seen) == ([6, 8, 2], f32, x.device, [np.ndarray])
