"""The jobs as a CUDA programmer would write them in numba-cuda. Where two forms compete, both are timed."""

import math
import warnings
from collections.abc import Sequence
from functools import partial

import cupy
import numpy as np
from numba import cuda, float32, int32

from benchmarks.timing import Call

if not hasattr(np, "row_stack"):
    np.row_stack = np.vstack  # numba-cuda 0.30 still refers to this alias, which NumPy 2.5 dropped

BLOCK = 256
WARP = 32
WARPS = BLOCK // WARP
ALL_LANES = 0xFFFFFFFF
BLOCKS_PER_MULTIPROCESSOR = 8

warnings.filterwarnings("ignore", ".*Grid size 1 ")  # the last pass of a sum is one block on purpose


@cuda.jit
def stencil(u: np.ndarray, out: np.ndarray, alpha: float) -> None:
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
        out[i, j] = u[i, j] + alpha * (around - float32(4) * u[i, j])


@cuda.jit
def saxpy(a: float, x: np.ndarray, y: np.ndarray) -> None:
    i = cuda.grid(1)
    if i < x.shape[0]:
        y[i] += a * x[i]


@cuda.jit
def saxpy_by_fours(a: float, x: np.ndarray, y: np.ndarray) -> None:
    i = cuda.blockIdx.x * 4 * BLOCK + cuda.threadIdx.x
    if i + 3 * BLOCK < x.shape[0]:
        # Every load comes before the first store, so that they overlap.
        first = y[i] + a * x[i]
        second = y[i + BLOCK] + a * x[i + BLOCK]
        third = y[i + 2 * BLOCK] + a * x[i + 2 * BLOCK]
        fourth = y[i + 3 * BLOCK] + a * x[i + 3 * BLOCK]
        y[i] = first
        y[i + BLOCK] = second
        y[i + 2 * BLOCK] = third
        y[i + 3 * BLOCK] = fourth
    else:
        for k in range(i, x.shape[0], BLOCK):
            y[k] += a * x[k]


@cuda.jit(device=True)
def store_block_sum(value: float, sums: np.ndarray) -> None:
    warp_sums = cuda.shared.array(WARPS, float32)
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(ALL_LANES, value, distance)
    if cuda.threadIdx.x % WARP == 0:
        warp_sums[cuda.threadIdx.x // WARP] = value
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        total = float32(0)
        for warp in range(WARPS):
            total += warp_sums[warp]
        sums[cuda.blockIdx.x] = total


@cuda.jit
def dot_by_block(x: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    i, step = cuda.grid(1), cuda.gridsize(1)
    total = float32(0)
    while i + 3 * step < x.shape[0]:
        total += x[i] * y[i] + x[i + step] * y[i + step]
        total += x[i + 2 * step] * y[i + 2 * step] + x[i + 3 * step] * y[i + 3 * step]
        i += 4 * step
    while i < x.shape[0]:
        total += x[i] * y[i]
        i += step
    store_block_sum(total, sums)


@cuda.jit
def sum_in_one_block(values: np.ndarray, result: np.ndarray) -> None:
    total = float32(0)
    for i in range(cuda.threadIdx.x, values.shape[0], BLOCK):
        total += values[i]
    store_block_sum(total, result)


@cuda.jit
def mandelbrot(counts: np.ndarray, left: float, top: float, pixel: float, limit: int) -> None:
    j, i = cuda.grid(2)
    if i < counts.shape[0] and j < counts.shape[1]:
        cx, cy = left + float32(j) * pixel, top + float32(i) * pixel
        x, y = float32(0), float32(0)
        count = int32(0)
        while count < limit and x * x + y * y <= float32(4):
            x, y = x * x - y * y + cx, float32(2) * x * y + cy
            count = int32(count + 1)  # or the sum would widen to 64 bits
        counts[i, j] = count


@cuda.jit
def nbody(position: np.ndarray, mass: np.ndarray, acceleration: np.ndarray, softening: float) -> None:
    i = cuda.grid(1)
    if i < mass.shape[0]:
        x, y, z = position[i, 0], position[i, 1], position[i, 2]
        ax, ay, az = float32(0), float32(0), float32(0)
        for j in range(mass.shape[0]):
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            squared = dx * dx + dy * dy + dz * dz + softening * softening
            pull = mass[j] / (squared * math.sqrt(squared))
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        acceleration[i, 0], acceleration[i, 1], acceleration[i, 2] = ax, ay, az


@cuda.jit
def nbody_tiled(position: np.ndarray, mass: np.ndarray, acceleration: np.ndarray, softening: float) -> None:
    """Stages the bodies in shared memory. Their number must be a multiple of BLOCK."""
    tile = cuda.shared.array((BLOCK, 4), float32)
    i, own = cuda.grid(1), cuda.threadIdx.x
    x, y, z = position[i, 0], position[i, 1], position[i, 2]
    ax, ay, az = float32(0), float32(0), float32(0)
    for first in range(0, mass.shape[0], BLOCK):
        for axis in range(3):
            tile[own, axis] = position[first + own, axis]
        tile[own, 3] = mass[first + own]
        cuda.syncthreads()
        for j in range(BLOCK):
            dx, dy, dz = tile[j, 0] - x, tile[j, 1] - y, tile[j, 2] - z
            squared = dx * dx + dy * dy + dz * dz + softening * softening
            pull = tile[j, 3] / (squared * math.sqrt(squared))
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        cuda.syncthreads()
    acceleration[i, 0], acceleration[i, 1], acceleration[i, 2] = ax, ay, az


def blocks(length: int, each: int = BLOCK) -> int:
    return -(-length // each)


def dot_to_host(x: np.ndarray, y: np.ndarray) -> Call:
    count = BLOCKS_PER_MULTIPROCESSOR * cupy.cuda.Device().attributes["MultiProcessorCount"]
    result, on_host = cupy.zeros(1, np.float32), np.zeros(1, np.float32)
    sums = cuda.as_cuda_array(cupy.zeros(count, np.float32), sync=False)
    first_pass = partial(dot_by_block[count, BLOCK], x, y, sums)
    second_pass = partial(sum_in_one_block[1, BLOCK], sums, cuda.as_cuda_array(result, sync=False))
    runtime = cupy.cuda.runtime
    fetch = partial(runtime.memcpy, on_host.ctypes.data, result.data.ptr, on_host.nbytes, runtime.memcpyDeviceToHost)

    def call() -> float:
        first_pass()
        second_pass()
        fetch()
        return on_host[0]

    return call


def peers_of(problem: str, cupy_arguments: Sequence[object]) -> dict[str, Call]:
    """Wraps the arrays once, since Numba would otherwise convert and synchronise them at each launch."""
    args = [cuda.as_cuda_array(a, sync=False) if isinstance(a, cupy.ndarray) else a for a in cupy_arguments]
    match problem:
        case "stencil" | "mandelbrot":
            rows, columns = args[0].shape
            kernel = stencil if problem == "stencil" else mandelbrot
            return {
                f"numba-cuda, {x} x {y} blocks": partial(kernel[(blocks(columns, x), blocks(rows, y)), (x, y)], *args)
                for x, y in ((32, 8), (128, 2), (8, 16))
            }
        case "saxpy":
            return {
                "numba-cuda": partial(saxpy[blocks(args[1].size), BLOCK], *args),
                "numba-cuda, 4 a thread": partial(saxpy_by_fours[blocks(args[1].size, 4 * BLOCK), BLOCK], *args),
            }
        case "dot":
            return {"numba-cuda": dot_to_host(*args)}
        case "nbody":
            return {
                "numba-cuda": partial(nbody[blocks(args[1].size), BLOCK], *args),
                "numba-cuda, tiled": partial(nbody_tiled[blocks(args[1].size), BLOCK], *args),
            }
    return {}
