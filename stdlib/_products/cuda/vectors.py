"""Products whose speed memory limits: a vector times a matrix (GEMV), or batches of tiny matrices.

These have too few rows for tiles. Instead a team of threads shares the depth of each sum, and adds up its totals at the
end. A thread loads packs of the right factor, in whichever direction that is contiguous:

    x @ w.T    the right factor is deep    a pack is 16 bytes of the depth, and a team has one sum
    x @ w      it is not                   a pack is 16 bytes of a row, and a team has a sum for each column in it

A long depth with few sums also uses split-K: several blocks share each sum, and a second launch adds theirs up.
"""

from typing import Annotated, Any, Final, NamedTuple

from ndt import Vector, bitcast, i32, i64, load, prefetch, ref, sizeof, u32, u64
from ndt._abi import ALIGNED, COLUMN, DEPTH, LEFT, RIGHT, RIGHT_DEEP, ROW, WIDE_ACCESS
from ndt._loops.cuda.places import on_gpu
from ndt._loops.cuda.teams import power_above
from ndt._loops.plan import Plan, Widest, advanced, ceiling, data, has_scratch, length, moved, scratch, stride, strides
from ndt._products.cuda.results import copy_of, store_row
from ndt._products.cuda.tiles import MOST_BLOCKS
from ndt._products.plan import ROWS_AND_BATCHES, Stored, Sum, axes_of, count_batches, moved_on, position_on, widened
from ndt.cuda import __shfl_xor_sync, __syncthreads, blockDim, blockIdx, gridDim, multiprocessor_count, threadIdx

THREADS, IN_FLIGHT = 512, 8
SMALLEST_BLOCK = 128  # small blocks spread evenly over the multiprocessors
NARROWEST = 64  # bytes of a row that a block reads, if there are that many
LONGEST_WALK = 64  # loads of a thread, past which idle multiprocessors are worth a second launch

# TYPES is the two factors' dtypes in memory, and then the dtype that they are promoted to.
type Lanes[TYPES, VARIANT] = WIDE_ACCESS // Widest[TYPES, ()] if VARIANT & ALIGNED else 1
type Columns[TYPES, VARIANT] = 1 if VARIANT & RIGHT_DEEP else Lanes[TYPES, VARIANT]
type Depths[TYPES, VARIANT] = Lanes[TYPES, VARIANT] if VARIANT & RIGHT_DEEP else 1
type Totals[TYPES, VARIANT] = Vector[Sum[TYPES[-1]], Columns[TYPES, VARIANT]]


class Teams(NamedTuple):
    count: i64
    across: i64  # teams in one row of the output
    size: i32
    apart: i32  # the distance in the block between two threads of a team
    blocks: i64
    splits: i64  # blocks that share each sum


def add_packs[TYPES, VARIANT](totals: Any, left: Any, right: Any) -> Any:
    a, b = widened[TYPES[-1], TYPES[LEFT]](left), widened[TYPES[-1], TYPES[RIGHT]](right)
    return totals + (sum(a * b) if VARIANT & RIGHT_DEEP else b * a[0])


def add_several[TYPES, VARIANT, COUNT](totals: Any, axes: Plan, offsets: Any, first: i64, gap: i64, count: i64) -> Any:
    DEPTHS: Final[i64] = Depths[TYPES, VARIANT]
    left, right = (moved(data[Stored[TYPES[k]]](axes, k), offsets[k]) for k in (LEFT, RIGHT))
    of_left, of_right = (DEPTHS if DEPTHS > 1 else stride(axes, k, DEPTH) for k in (LEFT, RIGHT))
    # The positions are clamped and not tested, because a branch would keep the loads from being in flight together.
    at = tuple(min(first + k * gap, count - 1) for k in range(COUNT))
    rights = tuple(load[Vector[Stored[TYPES[RIGHT]], Lanes[TYPES, VARIANT]]](right, k * of_right) for k in at)
    lefts = tuple(load[Vector[Stored[TYPES[LEFT]], DEPTHS]](left, k * of_left) for k in at)
    for k, (a, b) in enumerate(zip(lefts, rights)):
        added = add_packs[TYPES, VARIANT](totals, a, b)
        totals = added if first + k * gap < count else totals
    return totals


def walk[TYPES, VARIANT](axes: Plan, offsets: Any, first: i64, gap: i64) -> Totals[TYPES, VARIANT]:
    """Adds up the packs from `first` on, `gap` apart. The last few are loaded together too, to wait only once."""
    totals, count = Totals[TYPES, VARIANT](), length(axes, DEPTH) // Depths[TYPES, VARIANT]
    while first + IN_FLIGHT // 2 * gap < count:
        totals = add_several[TYPES, VARIANT, IN_FLIGHT](totals, axes, offsets, first, gap, count)
        first += IN_FLIGHT * gap
    if first < count:
        totals = add_several[TYPES, VARIANT, IN_FLIGHT // 2](totals, axes, offsets, first, gap, count)
    return totals


def add_team[V](totals: V, teams: Teams, shared: list[V]) -> V:
    """Adds up a team's totals, for its first thread.

    The `max(..., 1)` here and in run_teams shows the compiler that a range's step is not 0, so that the kernel cannot
    fail.
    """
    end, gap = teams.apart * teams.size, teams.apart
    while gap < min(end, 32):
        totals += __shfl_xor_sync(0xFFFFFFFF, totals, gap)
        gap *= 2
    if gap < end:
        __syncthreads()
        shared[threadIdx.x] = totals
        __syncthreads()
        if threadIdx.x & end - 1 < gap:
            for other in range(gap, end, max(gap, 1)):
                totals += shared[threadIdx.x + other]
    return totals


def place_team[INS](axes: Plan, teams: Teams, team: i64) -> Any:
    """Gives a team's offsets, and which pack of its row it has.

    Dividing takes as long as a short sum, so a product with one row skips it.
    """
    offsets = (i64(0),) * (len(INS) + 1)
    if teams.count == teams.across:
        return offsets, team
    rest, pack = divmod(u64(team), u64(teams.across))
    return moved_on[ROWS_AND_BATCHES](axes, offsets, position_on[ROWS_AND_BATCHES](axes, rest)), i64(pack)


@on_gpu(THREADS, 1)
def run_teams[F, INS, TYPES, OUTS, VARIANT](copy: Any, teams: Teams, partial: Any, merges: bool) -> None:
    COLUMNS: Final[i64] = Columns[TYPES, VARIANT]
    shared: Annotated[list[Totals[TYPES, VARIANT]], "__shared__", THREADS] = []
    plan = bitcast[Plan](ref(copy))
    axes, each, thread = axes_of(plan), i32(u32(blockDim.x) // u32(teams.size)), i32(threadIdx.x)
    member, own = (thread & teams.size - 1, thread // teams.size) if teams.apart == 1 else divmod(thread, teams.apart)
    for block in range(blockIdx.x, teams.blocks, gridDim.x):
        team, totals = block * each + own, Totals[TYPES, VARIANT]()
        offsets, pack = place_team[INS](axes, teams, min(team, teams.count - 1))
        column = pack * COLUMNS
        if team < teams.count and merges:
            for split in range(member, teams.splits, max(teams.size, 1)):
                totals += partial[split * teams.count + team]
        elif team < teams.count:
            start = advanced(offsets, strides[len(offsets)](axes, COLUMN), column)
            for k in tuple(range(2, len(INS))):  # the epilogue's inputs
                prefetch(data[Stored[INS[k]]](axes, k), start[k])
            totals = walk[TYPES, VARIANT](axes, start, blockIdx.y * teams.size + member, teams.splits * teams.size)
        totals = add_team(totals, teams, shared)
        if team < teams.count and member == 0:
            if merges or teams.splits == 1:
                store_row[F, INS, OUTS, VARIANT, COLUMNS, COLUMNS](plan, offsets, column, totals)
            else:
                partial[blockIdx.y * teams.count + team] = totals


def choose_size[TYPES, VARIANT](across: i64, count: i64, loads: i64, room: i64) -> i64:
    """Chooses the threads in a team.

    A warp's loads should be neighbours, and there should be enough threads to keep the memory busy, but no more than
    the GPU has `room` for at once.
    """
    if VARIANT & RIGHT_DEEP:
        least = min(max(ceiling(loads, IN_FLIGHT), 8), 32)
        return power_above(min(max(room // count // 2 + 1, least), ceiling(loads, IN_FLIGHT // 2), THREADS))
    side_by_side = min(power_above(across), NARROWEST // (Lanes[TYPES, VARIANT] * sizeof(TYPES[RIGHT])))
    return min(power_above(min(room * 3 // (4 * count), loads // 2)), THREADS // side_by_side)


def launch_teams[F, INS, TYPES, OUTS, VARIANT](plan: Plan) -> None:
    axes, room = axes_of(plan), multiprocessor_count() * THREADS
    across = length(axes, COLUMN) // Columns[TYPES, VARIANT]
    count, loads = across * length(axes, ROW) * count_batches(axes), length(axes, DEPTH) // Depths[TYPES, VARIANT]
    size = choose_size[TYPES, VARIANT](across, count, loads, room)
    threads = max(size, SMALLEST_BLOCK) if VARIANT & RIGHT_DEEP else THREADS
    blocks = ceiling(count * size, threads)
    splits = (
        max(min(2 * room // (blocks * threads), loads // (size * IN_FLIGHT)), 1) if loads > size * LONGEST_WALK else 1
    )
    if splits > 1 and not has_scratch(plan, splits * count * sizeof(Totals[TYPES, VARIANT])):
        return
    teams = Teams(count, across, size, 1 if VARIANT & RIGHT_DEEP else THREADS // size, blocks, splits)
    for merges in range(1 + (splits > 1)):
        run_teams[F, INS, TYPES, OUTS, VARIANT][[[[min(blocks, MOST_BLOCKS), 1 if merges else splits], threads]]](
            copy_of[INS](plan), teams, scratch[Totals[TYPES, VARIANT]](plan), merges == 1
        )
