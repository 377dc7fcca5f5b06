"""The threads that share a result, or a pack of them: how they are laid out in a block, and how they combine states.

A team of a row has neighbouring threads, and a block holds several unless one is larger than a warp. A team of
columns has threads that are a block's width apart. Each thread holds a tuple of states, one for each of its results.
"""

from typing import Annotated, Any

from ndt import i32, i64, sizeof, u32, unroll
from ndt._loops.plan import Widest, ceiling
from ndt._loops.reducer import Fields, combine, identity
from ndt.cuda import __shfl_sync, __shfl_up_sync, __shfl_xor_sync, __syncthreads, blockDim, blockIdx, threadIdx

WARP, THREADS, EVERY_LANE = 32, 256, 0xFFFFFFFF
STATES_BYTES = 96  # of a pack, which is what a thread's registers and the shared memory can take

type RowLanes[R, INS] = 16 // Widest[INS[: R.ELEMENTS], ()]
type Lanes[R, TYPES] = min(16 // Widest[TYPES, ()], 1 << max(STATES_BYTES // sizeof(Fields[R]), 1).bit_length() - 1)


def power_above(count: i64) -> i64:
    """The least power of two that is at least that."""
    return 1 << (max(count, 1) - 1).bit_length()


def row_block(wanted: i64, most: i64) -> tuple[i64, i64]:
    """For teams of about `wanted` threads."""
    size = min(wanted, most)
    return (ceiling(size, WARP) * WARP, 1) if size > WARP else (power_above(size), 4 * WARP // power_above(size))


def column_block(packs: i64, wanted: i64, width: i64) -> tuple[i64, i64]:
    """The same, but at least `width` packs wide if there are that many."""
    size = min(power_above(wanted), THREADS // min(power_above(packs), width))
    return THREADS // size, size


def count_threads(packs: i64, each: i64) -> i64:
    """That hold a row. It takes two to move a whole sector."""
    return max(ceiling(packs, each), min(packs, 2))


def find_team[COLUMNS]() -> tuple[i64, i32, i32]:
    """Its number, this thread's rank in it, and its size."""
    if COLUMNS:
        return blockIdx.x * blockDim.x + threadIdx.x, threadIdx.y, blockDim.y
    return blockIdx.x * blockDim.y + threadIdx.y, threadIdx.x, blockDim.x


def identities[R, WIDTH]() -> Any:
    return tuple(identity[R]() for _ in range(WIDTH))


def combine_each[R](first: Any, second: Any) -> Any:
    return tuple(combine[R](a, b) for a, b in zip(first, second))


def scan_lanes[R](states: Any, apart: i32, span: i32) -> Any:
    """Among lanes that are `apart` apart in each `span` of a warp: what comes before this one's, and the total."""
    lane = i32(threadIdx.y * blockDim.x + threadIdx.x) & span - 1
    for doubling in tuple(range(5)):
        if apart << doubling < span:
            earlier = __shfl_up_sync(EVERY_LANE, states, u32(apart << doubling))
            if lane >= apart << doubling:
                states = combine_each[R](earlier, states)
    earlier = __shfl_up_sync(EVERY_LANE, states, u32(apart))
    total = __shfl_sync(EVERY_LANE, states, span - apart + (lane & apart - 1), span)
    return earlier if lane >= apart else identities[R, len(states)](), total


def scan_warps[R, COLUMNS, S](totals: S, is_wanted: bool = True) -> tuple[S, S]:
    """The same among the warps of a team that fills its block, given each one's total."""
    slots: Annotated[list[S], "__shared__", THREADS if COLUMNS else WARP] = []
    width, column = (i32(blockDim.x), i32(threadIdx.x)) if COLUMNS else (i32(1), i32(0))
    span, thread = u32(max(width, WARP)), u32(threadIdx.y * blockDim.x + threadIdx.x)
    own, before, total = i32(thread // span), identities[R, len(totals)](), identities[R, len(totals)]()
    if thread % span < width:
        slots[own * width + column] = totals
    __syncthreads()
    for k in unroll(range(i32(u32(blockDim.x * blockDim.y) // span) if is_wanted else i32(0)), 2):
        before = total if k == own else before
        total = combine_each[R](total, slots[k * width + column])
    return before, total


def scan_team[R, COLUMNS](states: Any) -> Any:
    """What comes before this thread's states, and the total. A barrier must come between two calls of one instance."""
    apart = i32(min(blockDim.x, WARP) if COLUMNS else 1)
    before, total = scan_lanes[R](states, apart, WARP if COLUMNS else i32(min(blockDim.x, WARP)))
    if blockDim.y > 1 if COLUMNS else blockDim.x > WARP:
        earlier, total = scan_warps[R, COLUMNS](total)
        before = combine_each[R](earlier, before)
    return before, total


def reduce_lanes[R](states: Any, apart: i32, span: i32) -> Any:
    """The total of scan_lanes, in the first lanes, for less."""
    for level in tuple(range(5)):
        if apart << level >= span:
            return states
        states = combine_each[R](states, __shfl_xor_sync(EVERY_LANE, states, apart << level))
    return states


def reduce_team[R, COLUMNS](states: Any, is_wanted: bool = True) -> Any:
    """The total of scan_team, in the threads that want it."""
    apart, span = (i32(min(blockDim.x, WARP)), i32(WARP)) if COLUMNS else (i32(1), i32(min(blockDim.x, WARP)))
    total = reduce_lanes[R](states, apart, span)
    if blockDim.y > 1 if COLUMNS else blockDim.x > WARP:
        return scan_warps[R, COLUMNS](total, is_wanted)[1]
    return total if COLUMNS else __shfl_sync(EVERY_LANE, total, 0, span)
