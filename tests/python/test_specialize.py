"""Kernels with open parameters, which are compiled for the arguments of each call."""

import collections
import dataclasses
import gc
import weakref
from typing import NamedTuple

import ndt
import numpy as np
import pytest
from ndt import Array1, f32, kernel, prange
from numpy.typing import NDArray


class Point(NamedTuple):
    x: float
    y: float


@dataclasses.dataclass
class Counter:
    count: int
    step: int


@kernel
def total(x, start=0):
    result = start
    for i in prange(len(x)):
        result += x[i]
    return result


@kernel
def echo(x):
    return x


@kernel
def doubled(x):
    return x + x


def entries(folder):
    return len(list(folder.rglob("*.so")))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NDT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_each_dtype_gets_an_instance(target):
    for dtype in (np.float64, np.int64, np.float32, np.uint8):
        x = np.arange(1, 11, dtype=dtype)
        result = total(ndt.asarray(x).to(target))
        assert result == 55
        assert isinstance(result, float) == (x.dtype.kind == "f")
    assert total(ndt.asarray(np.ones(5)).to(target), start=0.5) == 5.5


def test_each_rank_and_short_axis_gets_an_instance():
    @kernel
    def measure(x):
        return x.ndim, x.shape[0], x.shape[x.ndim - 1]

    shapes = [(7,), (3,), (1,), (0,), (5, 3), (5, 2), (1, 3), (5, 1), (5, 9), (2, 1, 1, 1, 1, 4)]
    for shape in shapes * 2:
        assert measure(np.zeros(shape)) == (len(shape), shape[0], shape[-1])


def test_what_tells_instances_apart(cache):
    @kernel
    def first(x, n: int, scale=1.0):
        return x[0, 0] * n * scale

    def is_new(*args):
        before = entries(cache)
        assert first(*args) == args[1] * (args[2] if len(args) > 2 else 1)
        return entries(cache) > before

    assert is_new(np.ones((5, 6)), 2)
    assert not is_new(np.ones((3, 90))[:, ::2], np.int32(3), 2.5)
    assert not is_new(np.ones((6, 5)).T, True)
    assert is_new(np.ones((5, 3)), 2)
    assert is_new(np.ones((5, 4)), 2)
    assert is_new(np.ones((1, 6)), 2)
    assert is_new(np.ones((5, 6), np.float32), 2)
    assert is_new(np.ones((5, 6)), 2, 3)
    before = entries(cache)
    assert kernel(first.__wrapped__)(np.ones((8, 3)), 4) == 4
    assert entries(cache) == before


def test_numbers_keep_their_types():
    assert [repr(echo(x)) for x in (True, 3, 0.1, (1, (2.5, False)))] == ["True", "3", "0.1", "(1, (2.5, False))"]
    assert doubled(2**40) == 2**41
    assert doubled(np.float32(0.1)) == float(np.float32(0.1) * 2)
    assert doubled(np.array(0.1, np.float32)) == float(np.float32(0.1) * 2)
    assert echo(np.uint64(2**64 - 1)) == 2**64 - 1
    with pytest.raises(OverflowError, match="'x'"):
        echo(2**63)


def test_a_python_float_takes_the_dtype_of_what_it_meets():
    @kernel
    def scaled(x, by):
        return x[0] * by

    x = np.float32([3])
    assert scaled(x, 0.1) == float(x[0] * 0.1)
    assert scaled(x, np.float64(0.1)) == float(x[0] * np.float64(0.1)) != float(x[0] * 0.1)


def test_constants_are_compiled_in():
    def twice(x):
        return 2 * x

    @kernel
    def apply(x, how, dtype=np.float64, extra=None, finish=twice):
        y = dtype(x)
        if how == "negate":
            y = -y
        if extra is not None:
            y += extra
        return finish(y)

    assert apply(1.5, "negate") == -3
    assert apply(1.5, "it's\nsomething else" * 100) == 3
    assert apply(1.5, "negate", np.int32) == -2
    assert apply(1.5, "", np.dtype("int64"), 10) == 22
    assert apply(0.1, "", dtype=f32, extra=None) == float(np.float32(0.2))


def test_structs():
    @kernel
    def product(p):
        return p.x * p.y

    @kernel
    def advance(c):
        c.count += c.step

    Plain = collections.namedtuple("Plain", "x y")
    assert product(Point(2, 3.5)) == 7
    assert [repr(product(p)) for p in (Plain(2, 3), Plain(2, 0.25), Plain(4, 5))] == ["6", "0.5", "20"]
    assert type(echo(Point(1, 2))) is Point
    assert echo((Point(1, 2), 3)) == ((1, 2), 3)
    advance(counter := Counter(1, 4))
    assert counter == Counter(5, 4)


def test_numpys_annotations():
    @kernel
    def ends(x: np.ndarray, y: NDArray[np.float32], z: "NDArray", w: Array1[f32]):
        return x[0] + y[0, 0] + z[0] + w[0]

    x, y, w = np.array([1]), np.float32([[2]]), np.float32([8])
    assert ends(x, y, np.array([4.0]), w) == 15
    with pytest.raises(TypeError, match="ends: 'y' must be f32, not f64"):
        ends(x, y.astype(float), x, w)
    with pytest.raises(TypeError, match="ends: 'w' must be f32, not f64"):
        ends(x, y, x, w.astype(float))
    for wrong in (1, 1.5, None, (1, 2), "x[0]", np.float32(1)):
        with pytest.raises(TypeError, match="ends: 'x': it takes an array, not "):
            ends(wrong, y, x, w)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1.0], "not list; make an array or a tuple of it"),
        ({}, "not dict"),
        (..., "not ellipsis"),
        (len, "not builtin_function_or_method"),
        (dict, "is not a dtype"),
        (np.zeros((1,) * 7), "at most 6 axes here, not 7"),
        (np.zeros(2, [("x", "f8")]), "a structured array needs an annotation"),
        (("a", np.zeros(2)), "it can hold only numbers and arrays, not str"),
        (Point(1, None), "it can hold only numbers and arrays, not NoneType"),
    ],
)
def test_other_arguments_are_refused(value, message):
    with pytest.raises(TypeError, match=f"echo: 'x'.*{message}"):
        echo(value)


def test_complex_arguments():
    @kernel
    def turn(z, by=2j):
        return z * by

    assert (turn(1 + 2j), turn(3.0), turn(1j, 2)) == (-4 + 2j, 6j, 2j)
    assert turn(np.complex64(1), 0.1j) == complex(np.complex64(0.1j))
    assert total(np.array([1 + 1j, 2j])) == 1 + 3j


def test_a_missing_argument():
    with pytest.raises(TypeError, match="total: the argument 'x' is missing"):
        total(start=1)


def test_an_instance_follows_the_variables_around_it():
    scale = 2

    @kernel
    def scaled(x):
        return x * scale

    assert (scaled(1), scaled(0.5)) == (2, 1.0)
    scale = 3
    assert (scaled(1), scaled(0.5)) == (3, 1.5)


def test_no_argument_is_kept():
    @kernel
    def size(x):
        return len(x)

    x = np.zeros(7)
    held, kept = weakref.ref(x), weakref.ref(size)
    assert size(x) == 7
    del x
    assert held() is None
    del size
    gc.collect()
    assert kept() is None


def test_explain_and_compile_str_take_examples_or_the_latest_call():
    @kernel
    def fill(x):
        for i in prange(len(x)):
            x[i] = 1

    with pytest.raises(TypeError, match="give some, or call it first"):
        ndt.explain(fill)
    assert "threads" in ndt.explain(fill, np.zeros(9))
    assert "__global__" in ndt.compile_str(fill, np.zeros(9), target="cuda")
    for dtype, name in ((np.int16, "array1_i16"), (np.float32, "array1_f32"), (np.int16, "array1_i16")):
        fill(np.zeros(9, dtype))
        assert name in ndt.compile_str(fill)


FILE = """
from typing import NamedTuple
from ndt import Array1, f32, f64, kernel

class Point(NamedTuple):
    x: f32
    y: f32

def area(p: Point):
    return p.x * p.y

@kernel
def total(x, start=f32(0.1), dtype=f64, skip=None):
    result = dtype(start)
    for i in range(len(x)):
        if skip is None or i != skip:
            result += x[i]
    return result

@kernel
def measure(p):
    return area(p)

@kernel
def sum_twice(x: Array1[f64]):
    return 2 * total(x, 0)

@kernel
def pick[T: (f32, f64)](mode, x: Array1[T], n) -> T:
    return x[n] if mode == "at" else 0
"""


def test_a_loaded_file(tmp_path, cache):
    (path := tmp_path / "mixed.py").write_text(FILE)
    for module in (ndt.load(path), ndt.load(path)):
        path.write_text("")
        x = np.array([1.0, 2.0, 4.0])
        assert module.sum_twice(x) == 14
        assert module.total(x) == 7 + float(np.float32(0.1))
        assert module.total(x.astype(int), 1, int, skip=1) == 6
        assert module.measure(Point(2, 4)) == 8
        assert module.pick("at", x, 1) == module.pick[f32]("at", x.astype("f"), 1) == 2
        assert module.pick("at", x.astype("f"), 2) == 4
        assert repr(module.total) == "<kernel total(x, start, dtype, skip)>"
        assert "array1_i32" in ndt.compile_str(module.total, np.zeros(9, np.int32))
    assert entries(cache) == 6  # The file, two instances each of total and pick, and one of measure.
