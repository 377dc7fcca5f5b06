"""The GPU's scans. For `sum`, [1, 5, 2] gives [1, 6, 8]. The order of the elements is kept, so a scan need not commute.

A team holds one tile of a row in registers, and scans it in levels: each thread scans its packs, each warp scans its
threads' totals by shuffles, and the block scans its warps' totals in shared memory. A row of several tiles has a block
for each, and those find the total before them by look-back (lookback.py), so the row is read only once.

Columns use reduce-then-scan instead. If there are too few strips to fill the GPU, the rows are cut into splits. A first
launch finds each split's totals, and a second scans each split from the totals before it.
"""

from typing import Any, Final

from ndt import i32, i64, ref, sizeof, u32, u64
from ndt._abi import INCLUDES_INITIAL, SPLITS
from ndt._loops.cuda.folds import fetch_packs, find_packs, find_share, meet_pack
from ndt._loops.cuda.lines import ACROSS, ALONG, ANYTHING, CLOSING, DENSE, copy_of, find_kept, job_of, put_outputs
from ndt._loops.cuda.lookback import clear, count_slots, look_back
from ndt._loops.cuda.places import on_gpu
from ndt._loops.cuda.teams import (
    THREADS,
    WARP,
    Lanes,
    column_block,
    combine_each,
    count_threads,
    find_team,
    identities,
    row_block,
    scan_lanes,
    scan_team,
    scan_warps,
)
from ndt._loops.plan import Plan, advanced, ceiling, count_pieces, has_scratch, length, moved, scratch
from ndt._loops.reducer import States, combine, identity, kept_of, lift, outputs_after, prefixes, reduced_of
from ndt.cuda import __syncthreads, blockDim, blockIdx, threadIdx

HELD_BYTES = 128  # the size of the states that a thread holds
LONG_ROW_BYTES = 256  # more for a long row, since a tile keeps no loads in flight while it looks back
STRIP_PACKS = 8  # a cache line
ENOUGH_STRIPS = 96  # with fewer strips, a first pass that lets more blocks work pays for itself

type Packs[R, LANES, BYTES] = min(max(BYTES // sizeof(States[R, LANES]), 1), BYTES // 16)


def result_of[R, OUTS](job: Any, state: Any, count: i64) -> Any:
    return outputs_after[R, OUTS](state, count, job[CLOSING])


def write_initial[R, INS, OUTS, WIDTH](job: Any, base: Any, filled: i32) -> None:
    """For `include_initial`, writes the result for no elements one step before the first output.

    If the inputs have no rows, the outputs already start there.
    """
    back = advanced(base, job[ALONG], -1 if job[CLOSING][0] else 0)
    lanes = tuple(result_of[R, OUTS](job, state, 0) for state in identities[R, WIDTH]())
    put_outputs[INS, OUTS](job, back, job[ACROSS], filled, lanes)


def lift_row[R, TYPES, LANES](packs: Any, filled: i32, position: i64) -> Any:
    """The inclusive scan of one pack. Lanes past `filled` count as the identity."""
    lanes = meet_pack[R, TYPES, LANES](packs, (0,))
    return prefixes[R](tuple(lift[R](x, position + k) if k < filled else identity[R]() for k, x in enumerate(lanes)))


def scan_packs[R](held: Any, carry: Any, span: i32, used: i32) -> Any:
    """Adds to each pack's states all that comes before the pack in the warp. Gives those, and the warp's total."""
    own = held[0]
    if used > 0:
        (before,), (total,) = scan_lanes[R](own[-1:], 1, span)
        before, carry = combine[R](carry, before), combine[R](carry, total)
        own = tuple(combine[R](before, state) for state in own)
    if len(held) == 1:
        return (own,), carry
    rest, carry = scan_packs[R](held[1:], carry, span, used - span)
    return (own, *rest), carry


@on_gpu(THREADS, "RESIDENT")
def run_rows[R, INS, OUTS, LANES, PACKS, ROWS, RESIDENT](
    copy: Any, counts: Any, slots: list[u64], includes_initial: bool
) -> None:
    """Scans one tile for each team, or a whole row if the reduction can fail.

    A block that raised an error would never post its total, and would leave the later blocks waiting. So such a
    reduction uses no look-back.
    """
    job, (rows, tiles, packs), (row, rank, size) = job_of[R, INS, OUTS, ROWS](ref(copy)), counts, find_team[False]()
    first, span = i32(0), min(size, WARP)
    if not R.CAN_FAIL and tiles > 1:
        row, first = divmod(u32(blockIdx.x), u32(tiles))
    base, carry = find_kept[INS, OUTS, 1](job, min(row, rows - 1))[0], identity[R]()
    steps, used = job[ALONG], i32(min(packs, PACKS * WARP))
    if includes_initial and first == 0 and rank == 0 and row < rows:
        write_initial[R, INS, OUTS, 1](job, base, 1)
    for tile in range(first, tiles if R.CAN_FAIL else first + 1):
        start = (tile * size + (rank & -WARP)) * PACKS + (rank & WARP - 1)
        found = find_packs[False, LANES, PACKS](job, (base, i32(row < rows)), tile * size + rank, span)
        fetched = fetch_packs[INS[: R.ELEMENTS], False, LANES](job, found)
        lifted = tuple(
            lift_row[R, INS[: R.ELEMENTS], LANES](fetched[k], found[k][1], (start + k * span) * LANES)
            for k in range(PACKS)
        )
        # With constants, a whole warp's scans have no branches between them, and overlap.
        is_full, before = span == WARP and used == PACKS * WARP, identity[R]()
        held, total = (
            scan_packs[R](lifted, before, WARP, PACKS * WARP) if is_full else scan_packs[R](lifted, before, span, used)
        )
        if size > WARP:
            (before,), (total,) = scan_warps[R, False]((total,))
        if not R.CAN_FAIL and tiles > 1:
            carry = look_back[R](moved(slots, row * count_slots[R](tiles)), tiles, tile, total)
        before, carry = combine[R](carry, before), combine[R](carry, total)
        for k, (offsets, filled) in enumerate(found):
            if filled > 0:
                count = (start + k * span) * LANES + 1
                states = tuple((combine[R](before, state), min(i32(j), filled - 1)) for j, state in enumerate(held[k]))
                put_outputs[INS, OUTS](
                    job, offsets, steps, filled, tuple(result_of[R, OUTS](job, s, count + j) for s, j in states)
                )
        if R.CAN_FAIL:
            __syncthreads()


def launch_rows[R, INS, OUTS, ROWS, BYTES](plan: Plan) -> None:
    LANES: Final[i64] = Lanes[R, INS[: R.ELEMENTS] + OUTS]
    PACKS: Final[i64] = Packs[R, LANES, BYTES]
    rows, packs = count_pieces(kept_of(plan), 1), count_pieces(reduced_of(plan), LANES)
    size, across = row_block(count_threads(packs, PACKS), THREADS)
    tiles = max(ceiling(packs, size * PACKS), 1)
    looks_back = not R.CAN_FAIL and tiles > 1
    if looks_back:
        if not has_scratch(plan, rows * count_slots[R](tiles) * sizeof(u64)):
            return
        clear(scratch[u64](plan), rows * count_slots[R](tiles))
    run_rows[R, INS, OUTS, LANES, PACKS, ROWS, 3 if BYTES == HELD_BYTES else 2][
        [[rows * tiles if looks_back else ceiling(rows, across), [size, across]]]
    ](copy_of[R, INS, OUTS](plan), (rows, tiles, packs), scratch[u64](plan), plan[INCLUDES_INITIAL] != 0)


def scan_dense[R, INS, OUTS](plan: Plan) -> None:
    launch_rows[R, INS, OUTS, DENSE, HELD_BYTES](plan)


def scan_long[R, INS, OUTS](plan: Plan) -> None:
    launch_rows[R, INS, OUTS, DENSE, LONG_ROW_BYTES](plan)


def scan_rows[R, INS, OUTS](plan: Plan) -> None:
    launch_rows[R, INS, OUTS, ANYTHING, HELD_BYTES](plan)


def lift_column[R, TYPES, LANES](packs: Any, filled: i32, position: i64) -> Any:
    if filled <= 0:
        return identities[R, LANES]()
    return tuple(lift[R](x, position) for x in meet_pack[R, TYPES, LANES](packs, (0,)))


def scan_down[R](rows: Any) -> Any:
    if len(rows) == 1:
        return rows
    earlier = scan_down[R](rows[:-1])
    return (*earlier, combine_each[R](earlier[-1], rows[-1]))


def earlier_splits[R, LANES](partial: Any, teams: i64) -> Any:
    """The totals of all the splits before this block's, which the first launch has stored."""
    (team, rank, size), totals = find_team[True](), identities[R, LANES]()
    each = ceiling(blockIdx.y, size)
    for split in range(rank * each, min((rank + 1) * each, blockIdx.y) if team < teams else 0):
        totals = combine_each[R](totals, partial[split * teams + team])
    return scan_team[R, True](totals)[1]


@on_gpu(THREADS)
def run_columns[R, INS, OUTS, LANES](
    copy: Any, counts: Any, partial: Any, writes: bool, includes_initial: bool
) -> None:
    """Scans one split of a strip of columns. Without `writes`, it only stores the split's totals."""
    ROWS: Final[i64] = Packs[R, LANES, HELD_BYTES]
    job, (teams, rows, each) = job_of[R, INS, OUTS, ANYTHING](ref(copy)), counts
    share = find_share[INS, OUTS, True, LANES](job, teams)
    steps, carry = job[ACROSS], identities[R, LANES]()
    if writes and blockIdx.y > 0:
        carry = earlier_splits[R, LANES](partial, teams)
    elif writes and includes_initial and threadIdx.y == 0 and share[1]:
        write_initial[R, INS, OUTS, LANES](job, *share)
    top = blockIdx.y * each
    while top < min((blockIdx.y + 1) * each, rows):
        start, top = top + threadIdx.y * ROWS, top + blockDim.y * ROWS
        found = find_packs[True, LANES, ROWS](job, share, start // ROWS, 1)
        fetched = fetch_packs[INS[: R.ELEMENTS], True, LANES](job, found)
        held = scan_down[R](
            tuple(lift_column[R, INS[: R.ELEMENTS], LANES](fetched[k], found[k][1], start + k) for k in range(ROWS))
        )
        __syncthreads()
        before, totals = scan_team[R, True](held[-1])
        before, carry = combine_each[R](carry, before), combine_each[R](carry, totals)
        for k, (offsets, filled) in enumerate(found):
            if writes and filled > 0:
                results = tuple(result_of[R, OUTS](job, s, start + k + 1) for s in combine_each[R](before, held[k]))
                put_outputs[INS, OUTS](job, offsets, steps, filled, results)
    if not writes and threadIdx.y == 0 and share[1]:
        partial[blockIdx.y * teams + find_team[True]()[0]] = carry


def scan_columns[R, INS, OUTS](plan: Plan) -> None:
    LANES: Final[i64] = Lanes[R, INS[: R.ELEMENTS] + OUTS]
    teams, rows = count_pieces(kept_of(plan), LANES), length(reduced_of(plan), 0)
    is_wide = teams >= 8 * ENOUGH_STRIPS * WARP
    across, size = column_block(teams, ceiling(rows, Packs[R, LANES, HELD_BYTES]), WARP if is_wide else STRIP_PACKS)
    blocks, tile = ceiling(teams, across), size * Packs[R, LANES, HELD_BYTES]
    each = max(ceiling(rows, (plan[SPLITS] if blocks < ENOUGH_STRIPS else 1) * tile), 1) * tile
    splits = max(ceiling(rows, each), 1)
    if splits > 1 and not has_scratch(plan, splits * teams * sizeof(States[R, LANES])):
        return
    for writes in range(splits == 1, 2):
        run_columns[R, INS, OUTS, LANES][[[[blocks, splits - 1 + writes], [across, size]]]](
            copy_of[R, INS, OUTS](plan),
            (teams, rows, each),
            scratch[States[R, LANES]](plan),
            writes == 1,
            plan[INCLUDES_INITIAL] != 0,
        )
