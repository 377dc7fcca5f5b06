"""Solves many small positive definite systems by conjugate gradients: one a warp on a GPU, and one a thread on a CPU.

`solve_one` is written once, over a scope.
"""

# run: solve [[[2,0],[0,2]],[[3,1],[1,3]]] [[2,4],[8,8]] zeros(2,2) 1e-6 => x = [[1.0, 2.0], [2.0, 2.0]]
from typing import Annotated

from ndt import TARGET, Array2, Array3, PythonModule, f32, i64, kernel, prange, ref
from ndt.cuda import blockIdx, threadIdx
from ndt.scoped import THREAD, WARP, axpby, axpy, copy, dot, rank, set_const, size, sync

LARGEST = 64  # unknowns
WARPS = 4  # in a block

mod = PythonModule()


def multiply(scope: str, a: Array2[f32], p: list[f32], out: list[f32]) -> None:
    """A thread takes a column for its row, since `a` is symmetric, so that a warp reads neighbouring elements."""
    for i in range(rank(scope), len(a), size(scope)):
        total = 0.0
        for j in range(len(a)):
            total += a[j, i] * p[j]
        out[i] = total
    sync(scope)


def solve_one(scope: str, a: Array2[f32], b: list[f32], x: list[f32], work: list[f32], tolerance: f32) -> None:
    n, residual, direction, product = len(a), work, ref(work[LARGEST]), ref(work[2 * LARGEST])
    set_const(scope, n, x, 0, barrier=False)
    copy(scope, n, b, residual, barrier=False)
    copy(scope, n, b, direction)
    first = squared = dot(scope, n, residual, residual)
    for _ in range(2 * n):
        if squared <= tolerance * tolerance * first:
            break
        multiply(scope, a, direction, product)
        step = squared / dot(scope, n, direction, product)
        axpy(scope, n, step, direction, x, barrier=False)
        axpy(scope, n, -step, product, residual)
        before, squared = squared, dot(scope, n, residual, residual)
        axpby(scope, n, 1, residual, squared / before, direction)


if TARGET == "cuda":

    @mod.compile_fn(c_attrs=["__global__"])
    def solve_in_warps(a: Array3[f32], b: Array2[f32], x: Array2[f32], tolerance: f32) -> None:
        work: Annotated[list[f32], "__shared__", WARPS * 3 * LARGEST] = []
        k: i64 = blockIdx.x * WARPS + threadIdx.y
        if k < len(a):
            solve_one(WARP, a[k], ref(b[k, 0]), ref(x[k, 0]), ref(work[threadIdx.y * 3 * LARGEST]), tolerance)


@kernel
def solve(a: Array3[f32], b: Array2[f32], x: Array2[f32], tolerance: f32) -> None:
    """Sets x[k] so that a[k] @ x[k] = b[k], until the residual has shrunk by the factor `tolerance`."""
    assert a.shape == (*b.shape, b.shape[1]) and b.shape == x.shape, "the shapes do not match"
    assert 0 < b.shape[1] <= LARGEST and b.strides[1] == x.strides[1] == 1, "b and x need short, contiguous rows"
    if TARGET == "cuda":
        solve_in_warps[[[-(-len(a) // WARPS), [32, WARPS]]]](a, b, x, tolerance)
    else:
        for k in prange(len(a)):
            work: Annotated[list[f32], 3 * LARGEST] = []
            solve_one(THREAD, a[k], ref(b[k, 0]), ref(x[k, 0]), work, tolerance)
