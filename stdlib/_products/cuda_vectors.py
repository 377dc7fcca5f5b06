"""Products that memory limits: a vector times a matrix, or batches of tiny matrices. A team adds up each sum.

A thread loads packs of the right factor: along the depth if that is deep, and otherwise for neighbouring columns.
"""

from typing import Annotated, Any, Final, NamedTuple

from ndt import Vector, bitcast, i32, i64, load, ref, sizeof, u64
from ndt._loops.cuda_moves import WIDE_ACCESS
from ndt._loops.cuda_places import on_gpu
from ndt._loops.cuda_teams import power_above
from ndt._loops.plan import Plan, Widest, advanced, ceiling, data, has_scratch, length, moved, scratch, stride, strides
from ndt._products.cuda_results import copy_of, store_row
from ndt._products.cuda_shapes import MOST_BLOCKS
from ndt._products.plan import (
    ALIGNED,
    COLUMN,
    DEPTH,
    LEFT,
    RIGHT,
    RIGHT_DEEP,
    ROW,
    ROWS_AND_BATCHES,
    Stored,
    Sum,
    axes_of,
    count_batches,
    moved_on,
    position_on,
    widened,
)
from ndt.cuda import __shfl_xor_sync, __syncthreads, blockIdx, gridDim, multiprocessor_count, threadIdx

THREADS, IN_FLIGHT = 512, 8
NARROWEST = 64  # bytes of a row that a block reads, if there are that many
LONGEST_WALK = 64  # loads of a thread, past which idle multiprocessors are worth a second launch

# TYPES are the two factors' in memory, and then the one that they are promoted to.
type Lanes[TYPES, VARIANT] = WIDE_ACCESS // Widest[TYPES, ()] if VARIANT & ALIGNED else 1
type Columns[TYPES, VARIANT] = 1 if VARIANT & RIGHT_DEEP else Lanes[TYPES, VARIANT]
type Depths[TYPES, VARIANT] = Lanes[TYPES, VARIANT] if VARIANT & RIGHT_DEEP else 1
type Totals[TYPES, VARIANT] = Vector[Sum[TYPES[-1]], Columns[TYPES, VARIANT]]


class Teams(NamedTuple):
    count: i64
    size: i32
    apart: i32  # of two members, in the block
    parts: i64  # blocks that share each sum


def add_packs[TYPES, VARIANT](totals: Any, left: Any, right: Any) -> Any:
    a, b = widened[TYPES[-1], TYPES[LEFT]](left), widened[TYPES[-1], TYPES[RIGHT]](right)
    return totals + (sum(a * b) if VARIANT & RIGHT_DEEP else b * a[0])


def add_several[TYPES, VARIANT, COUNT](totals: Any, axes: Plan, offsets: Any, first: i64, gap: i64) -> Any:
    DEPTHS: Final[i64] = Depths[TYPES, VARIANT]
    left, right = (moved(data[Stored[TYPES[k]]](axes, k), offsets[k]) for k in (LEFT, RIGHT))
    of_left, of_right = (DEPTHS if DEPTHS > 1 else stride(axes, k, DEPTH) for k in (LEFT, RIGHT))
    at = tuple(first + k * gap for k in range(COUNT))
    rights = tuple(load[Vector[Stored[TYPES[RIGHT]], Lanes[TYPES, VARIANT]]](right, k * of_right) for k in at)
    lefts = tuple(load[Vector[Stored[TYPES[LEFT]], DEPTHS]](left, k * of_left) for k in at)
    for a, b in zip(lefts, rights):
        totals = add_packs[TYPES, VARIANT](totals, a, b)
    return totals


def walk[TYPES, VARIANT](axes: Plan, offsets: Any, first: i64, gap: i64) -> Totals[TYPES, VARIANT]:
    """Adds up the packs from `first` on, `gap` apart."""
    totals, count = Totals[TYPES, VARIANT](), length(axes, DEPTH) // Depths[TYPES, VARIANT]
    for together in (IN_FLIGHT, 2, 1):
        while first + (together - 1) * gap < count:
            totals = add_several[TYPES, VARIANT, together](totals, axes, offsets, first, gap)
            first += together * gap
    return totals


def add_team[V](totals: V, teams: Teams, shared: list[V]) -> V:
    """Its first member gets the sum."""
    end, gap = teams.apart * teams.size, teams.apart
    while gap < min(end, 32):
        totals += __shfl_xor_sync(0xFFFFFFFF, totals, gap)
        gap *= 2
    if gap < end:
        __syncthreads()
        shared[threadIdx.x] = totals
        __syncthreads()
        if threadIdx.x & end - 1 < gap:
            for other in range(gap, end, gap):
                totals += shared[threadIdx.x + other]
    return totals


@on_gpu(THREADS, 1)
def run_teams[F, INS, TYPES, OUTS, VARIANT](copy: Any, teams: Teams, partial: Any, merges: bool) -> None:
    COLUMNS: Final[i64] = Columns[TYPES, VARIANT]
    shared: Annotated[list[Totals[TYPES, VARIANT]], "__shared__", THREADS] = []
    plan = bitcast[Plan](ref(copy))
    axes, each, thread = axes_of(plan), THREADS // teams.size, i32(threadIdx.x)
    member, own = (thread & teams.size - 1, thread // teams.size) if teams.apart == 1 else divmod(thread, teams.apart)
    for first in range(blockIdx.x * each, teams.count, gridDim.x * each):
        team, totals = first + own, Totals[TYPES, VARIANT]()
        rest, pack = divmod(u64(min(team, teams.count - 1)), u64(length(axes, COLUMN) // COLUMNS))
        position = position_on[ROWS_AND_BATCHES](axes, rest)
        offsets, column = moved_on[ROWS_AND_BATCHES](axes, (i64(0),) * (len(INS) + 1), position), i64(pack) * COLUMNS
        if team < teams.count and merges:
            for part in range(member, teams.parts, teams.size):
                totals += partial[part * teams.count + team]
        elif team < teams.count:
            start = advanced(offsets, strides[len(offsets)](axes, COLUMN), column)
            totals = walk[TYPES, VARIANT](axes, start, blockIdx.y * teams.size + member, teams.parts * teams.size)
        totals = add_team(totals, teams, shared)
        if team < teams.count and member == 0:
            if merges or teams.parts == 1:
                store_row[F, INS, OUTS, VARIANT, COLUMNS, COLUMNS](plan, offsets, column, totals)
            else:
                partial[blockIdx.y * teams.count + team] = totals


def launch_teams[F, INS, TYPES, OUTS, VARIANT](plan: Plan) -> None:
    axes, multiprocessors = axes_of(plan), multiprocessor_count()
    across = length(axes, COLUMN) // Columns[TYPES, VARIANT]
    count, loads = across * length(axes, ROW) * count_batches(axes), length(axes, DEPTH) // Depths[TYPES, VARIANT]
    # A warp's loads should be neighbours, and then there should be enough threads to keep the memory busy.
    is_deep = VARIANT & RIGHT_DEEP != 0
    side_by_side = (
        1 if is_deep else min(power_above(across), NARROWEST // (Lanes[TYPES, VARIANT] * sizeof(TYPES[RIGHT])))
    )
    wanted = max(multiprocessors * THREADS * 3 // (4 * count), 32 if is_deep else 1)
    size = min(power_above(max(min(wanted, loads // 2), 1)), THREADS // side_by_side)
    blocks = ceiling(count * size, THREADS)
    parts = (
        max(min(2 * multiprocessors // blocks, loads // (size * IN_FLIGHT)), 1) if loads > size * LONGEST_WALK else 1
    )
    if parts > 1 and not has_scratch(plan, parts * count * sizeof(Totals[TYPES, VARIANT])):
        return
    teams = Teams(count, size, 1 if is_deep else THREADS // size, parts)
    for merges in range(1 + (parts > 1)):
        run_teams[F, INS, TYPES, OUTS, VARIANT][[[[min(blocks, MOST_BLOCKS), 1 if merges else parts], THREADS]]](
            copy_of[INS](plan), teams, scratch[Totals[TYPES, VARIANT]](plan), merges == 1
        )
