"""What needs Python 3.12's syntax in a running program."""

import array
from collections.abc import Callable
from typing import Annotated

import ndt
import numpy as np
import pytest
from driver import ROOT, need_cuda_compiler
from ndt import (
    Array1,
    DType,
    Float,
    PythonModule,
    SpecItem,
    all_dtypes,
    cname,
    ctype,
    elementwise,
    f32,
    f64,
    i64,
    kernel,
    prange,
    sizeof,
)
from ndt.cuda import __syncthreads, blockIdx, threadIdx
from numpy.typing import NDArray

type Wide[T] = f64 if T in Float else i64


def width[T, EXTRA]() -> int:
    return sizeof(T) + EXTRA


@kernel
def summed[T: DType](x: Array1[T], start: Wide[T] = 0) -> tuple[Wide[T], int]:
    result: Wide[T] = start
    for i in prange(len(x)):
        result += x[i]
    return result, width[T, 100]()


@elementwise
def halve[T: Float](x: T) -> T:
    return x / 2


def test_the_arguments_pick_the_instance(target):
    assert summed(ndt.asarray([200, 200], dtype="uint8", device=target)) == (400, 101)
    assert summed[f32](ndt.asarray([0.5], dtype="f32", device=target), 2) == (2.5, 104)
    assert halve(ndt.asarray([3], dtype="bf16", device=target)).to_python() == [1.5]


@pytest.mark.parametrize("interprets", ["0", "1"])
def test_type_parameters_when_interpreted(monkeypatch, interprets):
    monkeypatch.setenv("NDT_INTERPRET", interprets)

    @kernel
    def wrapped[T: (ndt.u8, f32)](x: Array1[T]) -> tuple[T, int, f32]:
        return T(x[0] + 100), width[T, 1](), halve(f32(3))

    assert wrapped(np.array([200], "u1")) == (44, 2, 1.5)
    assert ndt.load(ROOT / "examples/heat.py").largest_change(np.ones((2, 2)), np.eye(2) * 3) == 2


@pytest.mark.parametrize("interprets", ["0", "1"])
def test_aliases_and_named_instances(monkeypatch, interprets):
    monkeypatch.setenv("NDT_INTERPRET", interprets)
    type Real = f32

    @kernel
    def first(x: Array1[Real]) -> Real:
        return x[0] / 3

    x = np.ones(1, "f4")
    assert first(x) == float(np.float32(1 / 3))
    assert ndt.load(ROOT / "tests/support/kernels/bound.py").DISPATCH_DICT_dot["dot_f32"](x, x) == 1


def test_spec_tables_come_from_the_running_program():
    mod, start = PythonModule(), {"plus": 0, "larger": "-INFINITY"}
    dtypes = [t for t in all_dtypes if np.dtype(t).itemsize == 4]

    @mod.compile_fn([SpecItem({"T": ctype(t)}, f"plus_{cname(t)}") for t in dtypes])
    def plus[T: DType](a: T, b: T) -> T:
        return a + b

    def larger(a, b):
        return a if a > b else b

    specs = [SpecItem({"T": t, "Op": f"plus_{cname(t)}", "FIRST": start["plus"]}, f"sum_{cname(t)}") for t in dtypes]

    @mod.compile_fn([*specs, SpecItem({"T": "float", "Op": larger, "FIRST": start["larger"]}, "largest")], pybind=True)
    def fold[T: DType, Op: Callable, FIRST: DType](x: list[T], n: i64) -> T:
        result: T = FIRST
        for i in range(n):
            result = Op(result, x[i])
        return result

    mod.compile()
    assert list(mod.DISPATCH_DICT_fold) == ["sum_float", "sum_unsigned_int", "sum_int", "largest"]
    assert mod.DISPATCH_DICT_fold["sum_int"](array.array("i", [1, 2, 3]), 3) == 6
    assert mod.largest(array.array("f", [-3, -2]), 2) == -2


def test_a_launch():
    need_cuda_compiler()
    mod = PythonModule()

    @mod.compile_fn([SpecItem({"T": "float"}, "flip_tile_float")], c_attrs=["__global__", "__launch_bounds__(WIDTH)"])
    def flip_tile[T: DType](x: list[T]) -> None:
        tile: Annotated[list[T], "__shared__", WIDTH] = []
        tile[threadIdx.x] = x[blockIdx.x * WIDTH + threadIdx.x]
        __syncthreads()
        x[blockIdx.x * WIDTH + threadIdx.x] = tile[WIDTH - 1 - threadIdx.x]

    @mod.compile_fn([SpecItem({"T": "float", "K": "flip_tile_float"}, "flip_float")], pybind=True)
    def flip[T: DType, K: Callable](x: list[T], tiles: i64) -> None:
        K[[[tiles, WIDTH]]](x)

    WIDTH = 2
    mod = mod.compile("nvcc", ldflags=["-lcudart"])
    if not ndt.has_gpu():
        with pytest.raises(AttributeError, match="there is no GPU"):
            mod.flip_float(0, 0)
        pytest.skip("there is no GPU")
    x = ndt.BufferCuda.from_iterable([1, 2, 3, 4], "f")
    mod.flip_float(x.address, 2)
    mod.flip_float(x, 1)
    assert list(x.data) == [1, 2, 4, 3]


def test_open_parameters_beside_type_parameters():
    type Floats = NDArray[np.float64]

    @kernel
    def weigh[T: (f32, f64)](x: NDArray[T], by: T, weights: Floats, at):
        return x[at] * by * weights[at]

    weights = np.array([0.5, 0.25])
    assert weigh(np.array([1.0, 2.0]), 0.1, weights, 1) == 2 * 0.1 * 0.25
    assert weigh(np.float32([1, 2]), 0.1, weights, 1) == 2 * float(np.float32(0.1)) * 0.25
    with pytest.raises(ndt.CompileError, match="no instance of 'weigh' takes arrays of these dtypes"):
        weigh(np.array([1, 2]), 1, weights, 1)
    with pytest.raises(TypeError, match="'weights' must be f64, not f32"):
        weigh(weights, 1, weights.astype("f"), 1)
