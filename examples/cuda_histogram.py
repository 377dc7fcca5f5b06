"""A histogram of bytes. A thread loads 16 at a time, and each block counts in shared memory first."""

# run: histogram [3,0,3,3,1,2,3,0,3,3,1,2,3,0,3,3,1,2,3] 'zeros(4)' => counts = [3, 3, 3, 10]
from typing import Annotated

from ndt import Array1, PythonModule, Vector, atomic_add, i64, load, ref, u8, u32
from ndt.cuda import __syncthreads, blockIdx, gridDim, threadIdx

BINS = 256
THREADS = 256
MOST_BLOCKS = 1024
Bytes = Vector[u8, 16]

mod = PythonModule()


@mod.compile_fn(c_attrs=["__global__", "__launch_bounds__(THREADS)"])
def count(x: Array1[u8], counts: Array1[i64]) -> None:
    tally: Annotated[list[u32], "__shared__", BINS] = []
    tally[threadIdx.x] = 0
    __syncthreads()
    thread, whole = blockIdx.x * THREADS + threadIdx.x, len(x) // 16 * 16
    for i in range(16 * thread, whole, 16 * THREADS * gridDim.x):
        for value in load[Bytes](x, i):
            atomic_add(ref(tally[value]), 1)
    if whole + thread < len(x):
        atomic_add(ref(tally[x[whole + thread]]), 1)
    __syncthreads()
    if tally[threadIdx.x]:
        assert threadIdx.x < len(counts), f"there is no count for the value {threadIdx.x}"
        atomic_add(ref(counts[threadIdx.x]), tally[threadIdx.x])


@mod.compile_fn(pybind=True)
def histogram(x: Array1[u8], counts: Array1[i64]) -> None:
    count[[[min(len(x) // (16 * THREADS) + 1, MOST_BLOCKS), THREADS]]](x, counts)
