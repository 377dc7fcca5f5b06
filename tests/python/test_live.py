"""The decorators and PythonModule in a running program."""

import array
import dataclasses
import enum
import functools
import math
import pickle
import time
import types
from typing import Annotated, NamedTuple

import ndt
import numpy as np
import pytest
from ndt import TARGET, Array1, PythonModule, elementwise, exp, f32, f64, i32, i64, kernel, prange, u8

SCALE = 2.0
TENTH: f32 = 0.1
WEIGHTS = [1, 2, 3]
settings = types.SimpleNamespace(inner=types.SimpleNamespace(offset=10), unusable=object())


class Point(NamedTuple):
    x: f32
    y: "f32" = 5


@dataclasses.dataclass
class Spring:
    stiffness: float
    rest: Point


class Mode(enum.IntEnum):
    FAST = 7


def is_even(n: int) -> bool:
    return True if n == 0 else is_odd(n - 1)


def is_odd(n: int) -> bool:
    return False if n == 0 else is_even(n - 1)


@kernel
def total(x: Array1[f64], start: float = 0) -> float:
    """Its own text."""
    result = start
    for i in prange(len(x)):
        result += SCALE * x[i] * WEIGHTS[0] + settings.inner.offset
    return result


@elementwise
def swish(x: f32, beta: f32 = 1) -> f32:
    return x / (1 + exp(-beta * x))


def test_a_kernel_and_an_op(target):
    x = ndt.asarray([1.0, 2.0], device=target)
    assert (total(x), total(x, start=1)) == (26, 27)
    assert swish(x.astype("f32"), beta=2).to_python() == pytest.approx([1 / (1 + math.exp(-2)), 2 / (1 + math.exp(-4))])

    @kernel
    def where_it_runs(x: Array1[f64]) -> tuple[bool, f32]:
        return TARGET == "cuda", swish(0)

    assert where_it_runs(x) == (target == "cuda", 0)


def test_it_looks_like_its_function():
    assert (total.__name__, total.__doc__, total.__wrapped__([1.0], 0)) == ("total", "Its own text.", 12)
    assert pickle.loads(pickle.dumps(total)) is total
    assert pickle.loads(pickle.dumps(total.with_options(strict_fp=True)))(np.ones(1)) == 12


def test_a_call_sees_the_globals_as_they_are_now(monkeypatch):
    x = np.ones(1)
    assert total(x) == 12
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert total(x) == 13
    monkeypatch.setattr(settings.inner, "offset", 20)
    assert total(x) == 23
    monkeypatch.setitem(globals(), "WEIGHTS", [1])
    total(x)
    WEIGHTS[0] = 2
    assert total(x) == 26
    monkeypatch.setitem(globals(), "len", lambda x: 0)
    assert total(x) == 0


def test_closures_and_what_was_bound_at_definition():
    def make(dtype, factor):
        @kernel
        def scaled(x: Array1[dtype], extra: dtype = factor + 1) -> dtype:
            return x[0] * factor + extra

        return scaled

    assert (make(u8, 100)(np.array([3], "u1")), make(np.float32, 0.5)(np.array([3], "f4"))) == (145, 3.0)
    kernels = []
    for n in (1, 2):

        @kernel
        def early_and_late(early: int = n) -> int:
            return 10 * early + n  # noqa: B023

        kernels.append(early_and_late)
    assert [each() for each in kernels] == [12, 22]


def test_values_of_each_kind():
    table, pair, twice, thrice = {"a": (1, -math.inf)}, Spring(2.5, Point(1)), lambda x: 2 * x, lambda x: 3 * x
    small, span = np.float32(0.1), range(1, 9, 3)

    @kernel
    def read(n: int) -> tuple[float, float, int, int, float, bool, f32, int]:
        values: Annotated[list[i32], 3] = []
        for k in span:
            values[k % 3] += k
        n2 = sum(WEIGHTS * 2 for WEIGHTS in (1, 2)) + WEIGHTS[2]
        return (
            table["a"][1],
            pair.stiffness + pair.rest.y,
            thrice(twice(n)),
            Mode.FAST + n2,
            np.pi,
            is_even(n),
            small + TENTH,
            values[1],
        )

    assert read(4) == (-math.inf, 7.5, 24, 16, math.pi, True, float(np.float32(0.2)), 12)
    pair.stiffness = 0.5
    assert read(4)[1] == 5.5


def test_structs_come_back_as_their_classes():
    @kernel
    def stiffer(spring: Spring) -> Spring:
        return Spring(spring.stiffness * 2, Point(spring.rest.y))

    result = stiffer(Spring(1, Point(1, 2)))
    assert result == Spring(2, Point(2, 5))
    assert type(result.rest) is Point


def test_structs_of_one_name_and_with_unusual_constructors():
    def make(dtype):
        return dataclasses.make_dataclass("Box", [("value", dtype)], kw_only=True)

    Small, Large = make(u8), make(i64)

    @kernel
    def boxes(n: int) -> tuple[Small, Large]:
        return Small(value=n), Large(value=n)

    assert boxes(300) == (Small(value=44), Large(value=300))


def test_a_class_with_behaviour_of_its_own_is_no_struct():
    class Pair(NamedTuple):
        x: int
        y: int

        def __getattr__(self, name):
            return 0

    @kernel
    def compare() -> bool:
        return Pair(1, 2) < Pair(2, 1)

    with pytest.raises(ndt.CompileError, match="Pair has its own __getattr__"):
        compare()


def test_only_what_is_read_of_an_object_need_be_usable():
    @dataclasses.dataclass
    class Config:
        title: str
        rate: f32
        sizes: list[int]

    class Model:
        def __init__(self):
            self.__depth = 5

        def make(self):
            @kernel
            def f() -> tuple[float, int]:
                return config.rate, config.sizes[1] * self.__depth

            return f

    config = Config("any", 0.1, [1, 2])
    assert Model().make()() == (float(np.float32(0.1)), 10)


def test_what_is_missing_may_be_defined_later():
    box = types.SimpleNamespace()

    @kernel
    def f() -> int:
        return box.value + late

    with pytest.raises(ndt.CompileError, match="'box' has no attribute 'value'"):
        f()
    box.value = 1
    with pytest.raises(ndt.CompileError, match="'late'"):
        f()
    late = 2
    assert f() == 3


def test_cached_helpers_and_own_exceptions():
    class TooBigError(ValueError):
        pass

    @functools.cache
    def double(n):
        return 2 * n

    @kernel
    def f(n: int) -> int:
        if n > 9:
            raise TooBigError(f"{n} is")
        return double(n)

    assert f(4) == 8
    with pytest.raises(Exception, match="TooBigError.*10 is|10 is.*TooBigError"):
        f(10)


def test_errors_have_their_own_line():
    weights = np.ones(65537)

    @kernel
    def misspelt(total: int) -> int:
        return 2 * totl  # noqa: F821

    @kernel
    def captures(i: int) -> float:
        return weights[i]

    @kernel
    def calls(x: float) -> float:
        return time.time()

    @kernel
    def raises(x: int) -> None:
        raise KeyError(f"no {x}")

    for function, kind, message in (
        (misspelt, ndt.CompileError, r":20: error: name 'totl' is not defined\n +return 2 \* totl"),
        (captures, ndt.CompileError, ":16: error: 'weights' is an array of 65,537 elements.*pass it as an argument"),
        (calls, ndt.CompileError, ":16: error: 'time.time' is not a plain function"),
        (raises, KeyError, ": no 1"),
    ):
        with pytest.raises(kind, match=f"test_live.py:{function.__wrapped__.__code__.co_firstlineno + 2}{message}"):
            function(1)
    with pytest.raises(TypeError, match="only a function"):
        kernel(print)


def test_options():
    @kernel
    def share(n: int) -> int:
        return 6 // n

    assert share.with_options(check=False)(0) == 0
    with pytest.raises(ZeroDivisionError):
        share(0)
    assert "__global__" in ndt.compile_str(total, target="cuda")


def test_a_script_for_simplendarray():
    mod = PythonModule()

    @mod.compile_fn(pybind=True)
    def f(x: list[int], n: int, y: list[int]):
        for i in range(n):
            y[i] = later(x[i])

    with pytest.raises(AttributeError, match="call compile"):
        mod.f()

    @mod.compile_fn()
    def later(x: int) -> int:
        return x * x

    assert mod.compile() is mod
    x, y = array.array("i", [2, 3, 2**16]), array.array("i", [0, 0, 1])
    mod.f(x.buffer_info()[0], len(x), y.buffer_info()[0])
    assert (y.tolist(), later(5)) == ([4, 9, 0], 25)
    with pytest.raises(AttributeError, match="it exports f"):
        mod.later(1)

    @mod.compile_fn()
    def later(x: int) -> int:  # noqa: F811
        return -x

    mod.compile().f(x, 1, y)
    assert y[0] == -2


def test_explain(tmp_path):
    @kernel
    def fill(out: ndt.Array2[f32]) -> None:
        for i in prange(out.shape[0]):
            for j in range(out.shape[1]):
                out[i, j] = i + j

    line = fill.__wrapped__.__code__.co_firstlineno + 3
    assert f"test_live.py:{line}: for j in range(out.shape[1]):\n    independent: " in ndt.explain(fill)
    assert "grid: " in ndt.explain(fill, target="cuda")

    path = tmp_path / "take.py"
    path.write_text(
        "from ndt import *\n@kernel\ndef take(x: Array1[int], y: Array1[int]) -> None:\n"
        "    for i in prange(len(y)):\n        y[i] = x[y[i]]\n"
    )
    assert "checked: " in ndt.explain(path)
    assert "simd: " in ndt.explain(unchecked := ndt.load(path, check=False))
    with pytest.raises(TypeError, match="pass its module"):
        ndt.explain(unchecked.take)


def test_c_functions_and_compile_str():
    mod = PythonModule(includes=["#include <stdlib.h>"], module_name="own")

    def stub(x: i64) -> i64: ...

    labs = stub

    @mod.compile_fn(pybind=True)
    def size(x: i64) -> i64:
        return labs(x)

    def add(a: int, b: float) -> float:
        return a + b

    assert mod.compile().size(-4) == 4
    assert "own_size(" in ndt.compile_str(size)
    assert "float kernels_add(int32_t a, float b)" in ndt.compile_str(add)
    with pytest.raises(ValueError, match="no functions registered"):
        PythonModule().compile()
