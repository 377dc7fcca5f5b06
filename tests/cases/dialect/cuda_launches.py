# run: count_up [9,9,9,9,9] 5 2 => x = [0,1,2,3,4]
# run: count_up [9] 0 32 => x = [9]
# raises: count_up [9] 1 4096 => launch
# run: label zeros(12) => x = [0,1,2,3,10,11,12,13,20,21,22,23]
# run: total_float [1,2,3,4,5,6,7,8,9,10] 10 [0] => out = [55.0]
# run: total_long_long [4294967296,2,3] 3 [0] => out = [4294967301]
# run: tally [3,0,3,1,3] 5 [0,0,0,0] [99,-99] => counts = [1,1,0,3]; ends = [0,3]
# run: warp_total [0] => out = [496]
# run: host_pointer [1,2,3] 3 => 6
# run: round_trip 5 => 10
# raises: checked [1,-1,1] 3 => AssertionError: negative element
# run: checked [1,2,3] 3 => x = [2,4,6]
# prints: greet => thread 1 of 2
from typing import Annotated, Callable

from ndt import DType, PythonModule, SpecItem, cname, ctype, f32, i64, printf, ref, sizeof
from ndt.cuda import (
    __shfl_down_sync,
    __syncthreads,
    atomicAdd,
    atomicMax,
    atomicMin,
    blockDim,
    blockIdx,
    cudaFree,
    cudaMalloc,
    cudaMemcpy,
    cudaMemcpyDeviceToHost,
    dim3,
    gridDim,
    threadIdx,
)

mod = PythonModule()
TYPES = (f32, i64)
BLOCK = 4


@mod.compile_fn(c_attrs=["__device__", "__forceinline__"])
def position() -> i64:
    return blockIdx.x * blockDim.x + threadIdx.x


@mod.compile_fn(c_attrs=["__global__"])
def write_positions(x: list[int], n: i64):
    if position() < n:
        x[position()] = position()


@mod.compile_fn(pybind=True)
def count_up(x: list[int], n: i64, block: int):
    write_positions[[[(n + block - 1) // block, block]]](x, n)


@mod.compile_fn(c_attrs=["__global__"])
def write_labels(x: list[int]):
    within = threadIdx.y * blockDim.x + threadIdx.x
    x[blockIdx.y * gridDim.x * 4 + within] = blockIdx.y * 10 + within


@mod.compile_fn(pybind=True)
def label(x: list[int]):
    grid: dim3 = [1]
    grid = [1, 3, 1]
    block: dim3 = [2, 2]
    write_labels[[[grid, block, 0]]](x)


@mod.compile_fn([SpecItem({"T": ctype(t)}, f"block_total_{cname(t)}") for t in TYPES], ["__global__"])
def block_total[T: DType](x: Annotated[list[T], "const", "__restrict__"], n: i64, out: list[T]):
    partial: Annotated[list[T], "__shared__", BLOCK] = []
    partial[threadIdx.x] = x[position()] if position() < n else 0
    half = BLOCK // 2
    while half:
        __syncthreads()
        if threadIdx.x < half:
            partial[threadIdx.x] += partial[threadIdx.x + half]
        half //= 2
    if threadIdx.x == 0:
        atomicAdd(out, partial[0])


@mod.compile_fn(
    [SpecItem({"T": ctype(t), "K": f"block_total_{cname(t)}"}, f"total_{cname(t)}") for t in TYPES], pybind=True
)
def total[T: DType, K: Callable](x: list[T], n: i64, out: list[T]):
    K[[[(n + BLOCK - 1) // BLOCK, BLOCK]]](x, n, out)


@mod.compile_fn(c_attrs=["__global__"])
def tally_one(x: list[int], counts: list[int], ends: list[int]):
    item = x[threadIdx.x]
    atomicAdd(ref(counts[item]), 1)
    atomicMin(ref(ends[0]), item)
    atomicMax(ref(ends[1]), item)


@mod.compile_fn(pybind=True)
def tally(x: list[int], n: int, counts: list[int], ends: list[int]):
    tally_one[[[1, n]]](x, counts, ends)


@mod.compile_fn(c_attrs=["__global__"])
def add_lanes(out: list[int]):
    value: int = threadIdx.x
    for distance in (16, 8, 4, 2, 1):
        value += __shfl_down_sync(0xFFFFFFFF, value, distance)
    if threadIdx.x == 0:
        out[0] = value


@mod.compile_fn(pybind=True)
def warp_total(out: list[int]):
    add_lanes[[[1, 32]]](out)


@mod.compile_fn(pybind=True)
def host_pointer(x: list[int], n: int) -> int:
    result: int = 0
    for i in range(n):
        result += x[i]
    return result


@mod.compile_fn(pybind=True)
def round_trip(n: int) -> int:
    on_device: list[int] = []
    on_host: Annotated[list[int], 8] = []
    assert cudaMalloc(ref(on_device), n * sizeof(int)) == 0
    write_positions[[[1, n]]](on_device, n)
    cudaMemcpy(on_host, on_device, n * sizeof(int), cudaMemcpyDeviceToHost)
    cudaFree(on_device)
    return host_pointer(on_host, n)


def doubled(item):
    assert item >= 0, "negative element"
    return 2 * item


@mod.compile_fn(c_attrs=["__global__"])
def double_each(x: list[int]):
    x[threadIdx.x] = doubled(x[threadIdx.x])


@mod.compile_fn(pybind=True)
def checked(x: list[int], n: int):
    double_each[[[1, n]]](x)


@mod.compile_fn(c_attrs=["__global__"])
def say_hello():
    printf("thread %d of %d\n", threadIdx.x, blockDim.x)


@mod.compile_fn(pybind=True)
def greet():
    say_hello[[[1, 2]]]()


mod = mod.compile(compiler="nvcc")
