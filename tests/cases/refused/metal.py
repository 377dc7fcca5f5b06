from typing import Annotated

from ndt import PythonModule, Array1, Vector, atomic_and, bitcast, f32, i32, kernel, load, prange, ref, store, u8, unroll
from ndt.cuda import TensorMap, ptx

Floats = Vector[f32, 4]


@kernel
def memory(x: Array1[i32], y: Array1[f32], p: Annotated[list[f32], "const"], n: int) -> None:
    a = load[Floats](x, 0)  # refused: holds i32
    b = load(x, 0)  # refused: vector type
    c = load[Floats](y)  # refused: 1 index
    store(p, 0, Floats(0))  # refused: const
    d = bitcast[f32](n)  # refused: one size
    e = bitcast[f32](p)  # refused: cannot turn
    atomic_and(ref(y[0]), 1)  # refused: integer


@kernel
def hints(n: int) -> None:
    for i in unroll(range(n)):  # refused: not known
        pass
    for j in unroll(prange(n), 2):  # refused: prange
        pass


@kernel
def assembly(p: Annotated[list[f32], "const"], n: u8) -> None:
    ptx("mov.b32 %1, %0;", p)  # refused: only 1
    ptx("mov.b32 %0, 0;", n)  # refused: no register
    ptx("mov.b32 %0, 0;", 1.5)  # refused: which register
    ptx("st.f32 [%0], 0;", p)  # refused: const
    ptx("exit;", pure=True)  # refused: need a result


@PythonModule().compile_fn(c_attrs=["early_launch"])
def not_a_kernel() -> None:  # refused: __global__
    pass


@PythonModule().compile_fn(c_attrs=["__global__"])
def rebinds(source: TensorMap) -> None:  # refused: cannot assign to its TensorMap
    source = TensorMap()


@kernel
def repeats(n: int) -> None:
    a = (n,) * 5000  # refused: at most 4096
    b = (n,) * n  # refused: does not apply
