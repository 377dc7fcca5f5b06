"""Teams of GPU threads: how they are laid out in a block, and how they combine their states.

A team is the threads that share one result, or for columns one pack of results. Each thread holds a tuple of states,
one for each of those results. In a block of the shape (x, y):

    rows       a team is the threads of one y; a block has several teams, unless one is larger than a warp
    columns    a team is the threads of one x, so that neighbouring threads read neighbouring columns

States are combined by shuffles within a warp, and through shared memory between warps.
"""

from typing import Annotated, Any

from ndt import i32, i64, sizeof, u32, unroll
from ndt._loops.plan import Widest, ceiling
from ndt._loops.reducer import Fields, StateBytes, combine, identity
from ndt.cuda import __shfl_sync, __shfl_up_sync, __shfl_xor_sync, __syncthreads, blockDim, blockIdx, threadIdx

WARP, THREADS, EVERY_LANE = 32, 256, 0xFFFFFFFF
STATES_BYTES = 96  # the most that a pack's states may take, of a thread's registers and of shared memory

type RowLanes[R, INS] = 16 // Widest[INS[: R.ELEMENTS], ()]
type Lanes[R, TYPES] = min(16 // Widest[TYPES, ()], 1 << max(STATES_BYTES // sizeof(Fields[R]), 1).bit_length() - 1)


def power_above(count: i64) -> i64:
    """The least power of two that is at least `count`."""
    return 1 << (max(count, 1) - 1).bit_length()


def row_block(wanted: i64, most: i64) -> tuple[i64, i64]:
    """The shape of a block whose teams each have about `wanted` threads, and at most `most`."""
    size = min(wanted, most)
    return (ceiling(size, WARP) * WARP, 1) if size > WARP else (power_above(size), 4 * WARP // power_above(size))


def column_block(packs: i64, wanted: i64, width: i64) -> tuple[i64, i64]:
    """The same for columns. The block is at least `width` packs wide, if there are that many."""
    size = min(power_above(wanted), THREADS // min(power_above(packs), width))
    return THREADS // size, size


def count_threads(packs: i64, each: i64) -> i64:
    """How many threads hold a row at `each` packs a thread. It takes two threads to move a whole 32-byte sector."""
    return max(ceiling(packs, each), min(packs, 2))


def find_team[COLUMNS]() -> tuple[i64, i32, i32]:
    """Gives the number of this thread's team, the thread's rank in it, and the team's size."""
    if COLUMNS:
        return blockIdx.x * blockDim.x + threadIdx.x, threadIdx.y, blockDim.y
    return blockIdx.x * blockDim.y + threadIdx.y, threadIdx.x, blockDim.x


def identities[R, WIDTH]() -> Any:
    return tuple(identity[R]() for _ in range(WIDTH))


def combine_each[R](first: Any, second: Any) -> Any:
    return tuple(combine[R](a, b) for a, b in zip(first, second))


def scan_lanes[R](states: Any, apart: i32, span: i32) -> Any:
    """A Kogge-Stone scan by shuffles, among the lanes that are `apart` apart in each `span` of a warp.

    Gives the total of the lanes before this one, and the total of all.
    """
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
    """As scan_lanes among the warps of a team that spans its block, given the total of each warp."""
    slots: Annotated[list[S], "__shared__", THREADS if COLUMNS else WARP] = []
    width, column = (i32(blockDim.x), i32(threadIdx.x)) if COLUMNS else (i32(1), i32(0))
    span, thread = u32(max(width, WARP)), u32(threadIdx.y * blockDim.x + threadIdx.x)
    own, before, total = i32(thread // span), identities[R, len(totals)](), identities[R, len(totals)]()
    if thread % span < width:
        slots[own * width + column] = totals
    __syncthreads()
    warps = i32(u32(blockDim.x * blockDim.y) // span) if is_wanted else i32(0)
    for k in unroll(range(warps), 2 if StateBytes[R] <= 16 else 1):
        before = total if k == own else before
        total = combine_each[R](total, slots[k * width + column])
    return before, total


def scan_team[R, COLUMNS](states: Any) -> Any:
    """Gives the total of the threads before this one in its team, and the total of all.

    Two calls of one instance share memory, so a barrier must come between them.
    """
    apart = i32(min(blockDim.x, WARP) if COLUMNS else 1)
    before, total = scan_lanes[R](states, apart, WARP if COLUMNS else i32(min(blockDim.x, WARP)))
    if blockDim.y > 1 if COLUMNS else blockDim.x > WARP:
        earlier, total = scan_warps[R, COLUMNS](total)
        before = combine_each[R](earlier, before)
    return before, total


def reduce_lanes[R](states: Any, apart: i32, span: i32) -> Any:
    """A butterfly reduction, which gives the first lanes the total of scan_lanes in fewer steps."""
    for level in tuple(range(5)):
        if apart << level >= span:
            return states
        states = combine_each[R](states, __shfl_xor_sync(EVERY_LANE, states, apart << level))
    return states


def reduce_team[R, COLUMNS](states: Any, is_wanted: bool = True) -> Any:
    """Gives the team's total to each thread for which `is_wanted` is true. Every thread of the block must call it."""
    apart, span = (i32(min(blockDim.x, WARP)), i32(WARP)) if COLUMNS else (i32(1), i32(min(blockDim.x, WARP)))
    total = reduce_lanes[R](states, apart, span)
    if blockDim.y > 1 if COLUMNS else blockDim.x > WARP:
        return scan_warps[R, COLUMNS](total, is_wanted)[1]
    return total if COLUMNS else __shfl_sync(EVERY_LANE, total, 0, span)
