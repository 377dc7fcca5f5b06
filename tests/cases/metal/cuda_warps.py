# run: warp_sums [1,2,3] 'zeros(2)' => out = [63, 65]
# run: neighbours 'zeros(4)' => out = [9, 8, 11, 13]
# run: votes 'zeros(8)' => out = [1227133513, 1, 0, 4294967295, 572662306, 22, 1, 0]
# run: argmax [3,9,2,9,1] 5 'zeros(2)' => out = [9.0, 1.0]
# run: packed 'zeros(4)' => out = [1.0, 1.5, 2.0, 2.5]
from typing import NamedTuple

from ndt import PythonModule, Vector, f16, f32, i64, store, unroll
from ndt.cuda import (
    __activemask,
    __all_sync,
    __any_sync,
    __ballot_sync,
    __match_any_sync,
    __shfl_down_sync,
    __shfl_sync,
    __shfl_up_sync,
    __shfl_xor_sync,
    __syncthreads_and,
    __syncthreads_count,
    __syncthreads_or,
    __syncwarp,
    lane_index,
    threadIdx,
)

ALL = 0xFFFFFFFF
mod = PythonModule()
on_gpu = mod.compile_fn(c_attrs=["__global__"])
exported = mod.compile_fn(pybind=True)


@on_gpu
def warp_sums_kernel(x: list[i64], out: list[i64]) -> None:
    total = x[lane_index() % 3] if threadIdx.x < 32 else x[(lane_index() + 1) % 3]
    for step in unroll(range(5)):
        total += __shfl_down_sync(ALL, total, 16 >> step)
    if lane_index() == 0:
        out[threadIdx.x // 32] = total


@exported
def warp_sums(x: list[i64], out: list[i64]) -> None:
    warp_sums_kernel[[[1, 64]]](x, out)


@on_gpu
def neighbours_kernel(out: list[int]) -> None:
    lane = threadIdx.x
    found = (
        __shfl_sync(ALL, lane, 1, 8),
        __shfl_up_sync(ALL, lane, 4),
        __shfl_xor_sync(ALL, lane, 7),
        __shfl_down_sync(ALL, lane, 1, 16),
    )
    __syncwarp(ALL)
    for k, value in enumerate(found):
        if lane == 12:
            out[k] = value


@exported
def neighbours(out: list[int]) -> None:
    neighbours_kernel[[[1, 32]]](out)


@on_gpu
def votes_kernel(out: list[i64]) -> None:
    t = threadIdx.x
    found = (
        __ballot_sync(ALL, t % 3 == 0),
        __any_sync(ALL, t == 31),
        __all_sync(ALL, t < 31),
        __activemask(),
        __match_any_sync(ALL, t % 4),
        __syncthreads_count(t % 3 == 0),
        __syncthreads_or(t == 63),
        __syncthreads_and(t),
    )
    for k, value in enumerate(found):
        if t == 1:
            out[k] = value


@exported
def votes(out: list[i64]) -> None:
    votes_kernel[[[1, 64]]](out)


class Best(NamedTuple):
    value: f32
    index: i64


@on_gpu
def argmax_kernel(x: list[float], n: int, out: list[float]) -> None:
    best = Best(x[threadIdx.x % n], threadIdx.x % n)
    for distance in (16, 8, 4, 2, 1):
        other = __shfl_xor_sync(ALL, best, distance)
        if (other.value, best.index) > (best.value, other.index):
            best = other
    if threadIdx.x == 31:
        out[0], out[1] = best


@exported
def argmax(x: list[float], n: int, out: list[float]) -> None:
    argmax_kernel[[[1, 32]]](x, n, out)


@on_gpu
def packed_kernel(out: list[f16]) -> None:
    other = __shfl_xor_sync(ALL, Vector[f16, 4](0, 0.5, 1, 1.5) + threadIdx.x, 1)
    if threadIdx.x == 0:
        store(out, other)


@exported
def packed(out: list[f16]) -> None:
    packed_kernel[[[1, 32]]](out)
