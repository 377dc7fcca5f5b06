"""What a kernel in a script takes from around it: NumPy, tables, nested functions, and the methods of structs."""

import cmath
import dataclasses
import math
from typing import NamedTuple, Self

import ndt
import numpy as np
import numpy.linalg as la
import pytest
from ndt import Array1, f64, kernel
from numpy import abs as magnitude
from numpy import einsum, float32, newaxis, sqrt
from numpy.linalg import norm

SCALE = 2.0
TAPS = np.array([[0.25, 0.5], [-0.0, np.inf], [np.nan, -np.inf]])


def assert_as_python(function, *args):
    """Calls the function as a kernel and undecorated, and compares the results."""
    got, want = kernel(function)(*args), function(*args)
    for ours, theirs in zip(got, want, strict=True) if type(want) is tuple else [(got, want)]:
        if isinstance(theirs, np.ndarray):
            assert (np.asarray(ours).dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_numpy_under_any_name():
    def f(x):
        grid = sqrt(magnitude(x))[:, newaxis] * np.ones(2, float32)
        return grid, norm(x) + la.norm(x) + np.linalg.norm(x), np.pi

    assert_as_python(f, np.float32([-4, 9, 16, 1, 2]))


def test_numpys_functions_under_ndt(monkeypatch):
    from ndt import cross, linalg, zeros
    from ndt.linalg import det

    def f(x):
        z = ndt.zeros(3) + zeros(3) + ndt.sum(x, axis=0) + cross(x[0], x[1])
        return ndt.exp(z), ndt.linalg.norm(x) + linalg.norm(x[0]) + det(x)

    x = np.arange(9.0).reshape(3, 3) ** 2 / 50
    for interprets in "01":
        monkeypatch.setenv("NDT_INTERPRET", interprets)
        vector, number = kernel(f)(x)
        np.testing.assert_allclose(vector, np.exp(x.sum(0) + np.cross(x[0], x[1])))
        assert number == pytest.approx(norm(x) + norm(x[0]) + la.det(x))
    assert not hasattr(ndt, "einsum")


def test_what_numpy_has_and_the_compiler_lacks_is_refused_at_its_use():
    def by_module(x):
        return np.einsum("i", x)

    def by_name(x):
        return 2 * einsum("i", x)

    for function in (by_module, by_name):
        line = function.__code__.co_firstlineno + 1
        with pytest.raises(ndt.CompileError, match=rf"test_capture.py:{line}:\d+: error: .*einsum.*\n.*\n +\^"):
            kernel(function)(np.ones(3))


def test_a_generator_of_numpys_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ndt.CompileError, match=r"'rng.random' draws from NumPy's state; .* ndt.random.Generator"):
        kernel(lambda: rng.random())()


def test_constants_of_numpys_and_complex_ones():
    tenth, turn, small, kind = np.float32(0.1), 1j, np.complex64(0.1 + 2j), np.dtype("int16")

    def f(x):
        return float(tenth), cmath.exp(turn * x) + cmath.pi, small, np.zeros(2, kind)

    assert_as_python(f, 3)


def test_a_global_array_is_a_table():
    def element(i, j):
        return TAPS[i, j]

    compiled = kernel(element)
    assert [repr(compiled(i, j)) for i in range(3) for j in range(2)] == list(map(repr, TAPS.ravel().tolist()))
    with pytest.raises(IndexError):
        compiled(3, 0)


@pytest.mark.parametrize(
    "table",
    [
        np.array([True, False]),
        np.array([2**64 - 1, 3], np.uint64),
        np.float32([0.1, 1e-40]),
        np.array([1 + 2j, -0.5j], np.complex64),
        np.arange(24, dtype=np.int16).reshape(2, 3, 4).T[::-1],
        np.zeros((0, 3)),
        np.arange(65536) * 0.5,
    ],
    ids=lambda table: f"{table.dtype}{list(table.shape)}",
)
def test_a_table_keeps_its_dtype_shape_and_bits(table):
    got = np.asarray(kernel(lambda: table.copy())())
    assert (got.dtype, got.shape, got.tobytes()) == (table.dtype, table.shape, table.tobytes())


def test_a_table_that_is_changed_in_place_is_noticed():
    whole = np.arange(12.0)
    packed, strided = whole[:4], whole[4::2]

    @kernel
    def read(i):
        return packed[i] + strided[i]

    assert read(1) == 1 + 6
    whole[1] = 100
    assert read(1) == 100 + 6
    whole[6] = 20
    assert read(1) == 100 + 20


def test_the_shape_of_an_array_needs_no_table(monkeypatch):
    grid = np.zeros((1000, 100))
    measure = kernel(lambda: grid.shape[0] + grid.ndim)
    assert measure() == 1002
    grid.resize((100, 1000), refcheck=False)
    assert measure() == 102
    grid[0] = 1
    monkeypatch.setattr(measure, "_refresh", None)
    assert measure() == 102


def test_a_table_is_read_only():
    table = np.zeros(5)

    @kernel
    def store(i):
        table[i] = 1

    with pytest.raises(ndt.CompileError, match=f"test_capture.py:{store.__wrapped__.__code__.co_firstlineno + 2}:"):
        store(0)


def test_nested_functions_hide_globals_and_use_others():
    unusable = step = twice = object()  # noqa: F841

    def f(x):
        def twice(unusable, by=SCALE):
            step = math.floor(unusable)
            return step * by + x

        return twice(1.5) + (lambda step: step * SCALE)(x)

    assert_as_python(f, 0.25)


@dataclasses.dataclass
class Vector:
    x: float
    y: float

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, by: float) -> Self:
        return Vector(by * self.x, by * self.y)

    @property
    def length(self):
        return math.sqrt(self.__dot(self))

    @staticmethod
    def unit(angle):
        return Vector(math.cos(angle), math.sin(angle))

    def __dot(self, other):
        return self.x * other.x + self.y * other.y

    def max(self):
        return max(self.x, self.y)

    def stretch(self, by=None):
        self.x *= SCALE if by is None else by

    def plot(self):
        pytest.fail("no kernel calls this, so it need not compile")


DIAGONAL = Vector(1.0, 1.0)


def test_methods_properties_and_operators():
    def f(angle):
        v = 3 * Vector.unit(angle) + DIAGONAL
        v.stretch()
        v.stretch(by=0.75)
        return v.length, v.max(), DIAGONAL.max(), DIAGONAL.length

    assert_as_python(f, 0.5)


def test_the_methods_of_an_argument_follow_their_globals(monkeypatch):
    @kernel
    def stretch(v):
        v.stretch()

    v = Vector(1.0, 1.0)
    stretch(v)
    monkeypatch.setitem(globals(), "SCALE", 5.0)
    stretch(v)
    assert v == Vector(10.0, 1.0)


def test_a_local_named_tuple_with_operators():
    class Pair(NamedTuple):
        x: int
        y: int

        def __lt__(self, other: "Pair"):
            return self.y < other.y

        def swapped(self):
            return Pair(self.y, self.x)

    def f(a, b):
        return Pair(a, b) < Pair(b, a), Pair(a, b).swapped().x

    assert_as_python(f, 1, 2)


def test_fields_that_are_arrays():
    @dataclasses.dataclass
    class Samples:
        values: np.ndarray
        weights: Array1[f64]

        def mean(self):
            return (self.values * self.weights).sum() / self.weights.sum()

    def f(x, w):
        return Samples(x, w).mean()

    assert_as_python(f, np.arange(7.0), np.linspace(1, 2, 7))
