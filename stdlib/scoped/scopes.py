"""The primitives of a scope: a rank, a size, a barrier, and a reduction and a scan of one value from each thread.

For example, reduce(WARP, rank(WARP)) gives 496 to every lane of a whole warp. A scope is a string, so it is known at
compile time in any helper. If a block does not divide into tiles, its last tile has the threads that are left.
"""

from typing import Annotated, Any, Final

from ndt import TARGET, bitcast, i32, i64, sizeof, static_assert, u32
from ndt.cuda import __shfl_down_sync, __shfl_sync, __shfl_up_sync, __syncthreads, __syncwarp, blockDim, threadIdx

THREAD, WARP, BLOCK = "thread", "tile of 32", "block"

type Tile[LANES] = f"tile of {LANES}"
type Scratch[SCOPE, T] = 32 * max(sizeof(T), 8) // 8 if SCOPE == BLOCK else 0  # 8-byte words, for values of type T

_MOST = {THREAD: 1, BLOCK: 1024, **{Tile[lanes]: lanes for lanes in (2, 4, 8, 16, 32)}}  # threads


def plus(a: Any, b: Any) -> Any:
    return a + b


def _check(scope: str) -> None:
    static_assert(scope in _MOST, "a scope is THREAD, WARP, BLOCK, or Tile[N] for 2, 4, 8, 16 or 32 lanes")
    static_assert(scope == THREAD or TARGET == "cuda", "the only scope on the CPU is THREAD")


def rank(scope: str) -> i32:
    """This thread's number in the scope, from 0."""
    _check(scope)
    if scope == THREAD:
        return 0
    return u32((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % _MOST[scope]


def size(scope: str) -> i32:
    """How many threads the scope has."""
    _check(scope)
    if scope == THREAD:
        return 1
    threads = i32(blockDim.x * blockDim.y * blockDim.z)
    return threads if scope == BLOCK else min(threads - (rank(BLOCK) - rank(scope)), _MOST[scope])


def _lanes_of(tile: str) -> u32:
    return u32(0xFFFFFFFF) >> 32 - size(tile) << rank(WARP) - rank(tile)


def sync(scope: str, barrier: bool = True) -> None:
    """Waits for the scope's threads, after which each sees what the others wrote."""
    _check(scope)
    if scope == BLOCK:
        if barrier:
            __syncthreads()
    elif scope != THREAD:
        if barrier:
            __syncwarp(_lanes_of(scope))


def _slots[T, Given](scratch: Given) -> list[T]:
    """Shared memory for one value from each warp: the caller's scratch, or else an array of this function's own."""
    if Given is not None:
        return bitcast[list[T]](scratch)
    own: Annotated[list[T], "__shared__", 32] = []
    return bitcast[list[T]](own)


def reduce_first[T](scope: str, count: i32, value: T, op: Any, scratch: Any) -> T:
    """Combines the values of the first `count` threads in order, as a tree of neighbours within each warp."""
    if scope == THREAD:
        return value
    if scope == BLOCK:
        slots, first = _slots[T](scratch), rank(BLOCK) - rank(WARP)
        value = reduce_first(WARP, min(count - first, 32), value, op, None)
        if rank(WARP) == 0:
            slots[first >> 5] = value
        __syncthreads()
        value = slots[0]
        for warp in range(1, count + 31 >> 5):
            value = op(value, slots[warp])
        return value
    for apart in tuple(1 << level for level in range(_MOST[scope].bit_length() - 1)):
        later = __shfl_down_sync(_lanes_of(scope), value, apart, _MOST[scope])
        if rank(scope) + apart < count:
            value = op(value, later)
    return __shfl_sync(_lanes_of(scope), value, 0, _MOST[scope])


def reduce[T](scope: str, value: T, op: Any = plus, scratch: Any = None, barrier: bool = True) -> T:
    """Combines one value a thread, in the order of their ranks, and gives every thread the result."""
    total = reduce_first(scope, size(scope), value, op, scratch)
    sync(scope, barrier)
    return total


def scan[T](scope: str, value: T, scratch: Any) -> tuple[T, T]:
    """Gives the sum of the values before this thread's, and the sum of all."""
    if scope == THREAD:
        return 0, value
    if scope == BLOCK:
        (before, own), slots, earlier, total = scan(WARP, value, None), _slots[T](scratch), T(0), T(0)
        if rank(WARP) == 0:
            slots[rank(BLOCK) >> 5] = own
        __syncthreads()
        for warp in range(size(BLOCK) + 31 >> 5):
            earlier = total if warp == rank(BLOCK) >> 5 else earlier
            total += slots[warp]
        return earlier + before, total
    LANES: Final[i64] = _MOST[scope]
    for apart in tuple(1 << level for level in range(LANES.bit_length() - 1)):
        other = __shfl_up_sync(_lanes_of(scope), value, apart, LANES)
        if rank(scope) >= apart:
            value += other
    other = __shfl_up_sync(_lanes_of(scope), value, 1, LANES)
    return other if rank(scope) else 0, __shfl_sync(_lanes_of(scope), value, size(scope) - 1, LANES)
