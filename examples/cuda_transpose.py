"""CUDA in Python syntax: a transpose through shared memory, with an instance for each row of a spec table.

A block reads a tile along its rows and writes it along its columns, so both sides of the copy are coalesced.
"""

# run: transpose_float [1,2,3,4,5,6] zeros(6) 2 3 => out = [1.0,4.0,2.0,5.0,3.0,6.0]
# run: transpose_unsigned_char [1,2,3,4,5,6] zeros(6) 3 2 => out = [1,3,5,2,4,6]
from collections.abc import Callable
from typing import Annotated

from ndt import DType, PythonModule, SpecItem, all_dtypes, cname, ctype, i64
from ndt.cuda import __syncthreads, blockIdx, dim3, threadIdx

TILE = 32
ROWS_AT_ONCE = 8
PITCH = TILE + 1  # the spare column spreads each column of the tile over all the memory banks

mod = PythonModule()
kernels = [SpecItem({"T": ctype(t)}, f"tile_{cname(t)}") for t in all_dtypes]
launchers = [SpecItem({"T": ctype(t), "K": f"tile_{cname(t)}"}, f"transpose_{cname(t)}") for t in all_dtypes]


@mod.compile_fn(kernels, c_attrs=["__global__"])
def transpose_tile[T: DType](x: list[T], out: list[T], rows: i64, columns: i64) -> None:
    tile: Annotated[list[T], "__shared__", TILE * PITCH] = []
    top, left, lane = blockIdx.y * TILE, blockIdx.x * TILE, threadIdx.x
    for i in range(threadIdx.y, TILE, ROWS_AT_ONCE):
        if top + i < rows and left + lane < columns:
            tile[i * PITCH + lane] = x[(top + i) * columns + left + lane]
    __syncthreads()
    for j in range(threadIdx.y, TILE, ROWS_AT_ONCE):
        if left + j < columns and top + lane < rows:
            out[(left + j) * rows + top + lane] = tile[lane * PITCH + j]


@mod.compile_fn(launchers, pybind=True)
def transpose[T: DType, K: Callable](x: list[T], out: list[T], rows: i64, columns: i64) -> None:
    grid: dim3 = [(columns + TILE - 1) // TILE, (rows + TILE - 1) // TILE]
    block: dim3 = [TILE, ROWS_AT_ONCE]
    K[[[grid, block]]](x, out, rows, columns)


mod = mod.compile("nvcc")
