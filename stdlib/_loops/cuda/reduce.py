"""The GPU's reductions.

    reduce_rows       sum(x, axis=1), or of all x    a team of up to a block of threads folds each row
    reduce_short      the same, for rows of 16       a thread takes one pack from each of several rows
    reduce_columns    sum(x, axis=0)                 a team folds a pack of neighbouring columns

If there are too few results to fill the GPU, each is cut into splits. The kernel is then launched twice: to leave each
split's partial state in scratch memory, and to merge those in a fixed order. Atomics would make that order vary. Memory
limits a large sum, so it gains nothing clear from starting the merge earlier, from interleaving the splits, or from
cache hints.
"""

from typing import Any, Final

from ndt import i32, i64, ref, sizeof
from ndt._loops.cuda.folds import PACKS, Shares, fetch_packs, find_share, fold_lanes, fold_team, lay_out, meet_pack
from ndt._loops.cuda.lines import ACROSS, ALONG, ANYTHING, CLOSING, KEPT_AXES, copy_of, job_of, origin_of, put_outputs
from ndt._loops.cuda.places import on_gpu
from ndt._loops.cuda.teams import THREADS, Lanes, RowLanes, find_team, power_above, reduce_lanes
from ndt._loops.plan import Plan, advanced, ceiling, count_pieces, has_scratch, length, scratch
from ndt._loops.reducer import States, identity, kept_of, outputs_of, reduced_of
from ndt.cuda import blockIdx, threadIdx


@on_gpu(THREADS)
def run_reduction[R, INS, OUTS, COLUMNS, LANES](copy: Any, shares: Shares, partial: Any, merges: bool) -> None:
    job = job_of[R, INS, OUTS, ANYTHING](ref(copy))
    share = find_share[INS, OUTS, COLUMNS, LANES](job, shares.teams)
    totals = fold_team[R, INS[: R.ELEMENTS], COLUMNS, LANES](job, share, shares, (0,), partial, not merges)
    if (merges or shares.splits == 1) and share[1] and find_team[COLUMNS]()[1] == 0:
        results = tuple(outputs_of[R, OUTS](total, job[CLOSING]) for total in totals)
        put_outputs[INS, OUTS](job, share[0], job[ACROSS], share[1], results)


def launch[R, INS, OUTS, COLUMNS, LANES](plan: Plan) -> None:
    WIDTH: Final[i64] = LANES if COLUMNS else 1
    (x, y), blocks, shares = lay_out[COLUMNS, LANES](plan)
    if shares.splits > 1 and not has_scratch(plan, shares.splits * shares.teams * sizeof(States[R, WIDTH])):
        return
    for merges in range(1 + (shares.splits > 1)):
        run_reduction[R, INS, OUTS, COLUMNS, LANES][[[[blocks, 1 if merges else shares.splits], [x, y]]]](
            copy_of[R, INS, OUTS](plan), shares, scratch[States[R, WIDTH]](plan), merges == 1
        )


def reduce_rows[R, INS, OUTS](plan: Plan) -> None:
    """A row gets up to a block of threads, and a very long one gets a block for each split."""
    launch[R, INS, OUTS, False, RowLanes[R, INS]](plan)


def reduce_columns[R, INS, OUTS](plan: Plan) -> None:
    launch[R, INS, OUTS, True, Lanes[R, INS[: R.ELEMENTS]]](plan)


@on_gpu(THREADS)
def run_short[R, INS, OUTS, LANES](copy: Any, size_bits: i32) -> None:
    """Each row has 2**size_bits threads of one warp, and a thread takes one pack from each of PACKS rows."""
    job, size = job_of[R, INS, OUTS, ANYTHING](ref(copy)), i32(1) << size_bits
    column, gap = (i32(threadIdx.x) & size - 1) * i32(LANES), i32(THREADS) >> size_bits
    first = blockIdx.x * PACKS * gap + (i32(threadIdx.x) >> size_bits)
    rows, filled = i32(min(length(job[KEPT_AXES], 0) - first, PACKS * THREADS)), i32(job[CLOSING][0]) - column
    start = advanced(advanced(origin_of[INS, OUTS](job), job[ACROSS], first), job[ALONG], column)
    found = tuple(
        (advanced(start, job[ACROSS], k * i64(gap)), filled if i32(k) * gap < rows else i32(0)) for k in range(PACKS)
    )
    for k, packs in enumerate(fetch_packs[INS[: R.ELEMENTS], False, LANES](job, found, False)):
        lanes = meet_pack[R, INS[: R.ELEMENTS], LANES](packs, (0,))
        own = fold_lanes[R](identity[R](), lanes, found[k][1], found[k][0][-1], job[ALONG][-1])
        (total,) = reduce_lanes[R]((own,), 1, size)
        if column == 0 and i32(k) * gap < rows:
            put_outputs[INS, OUTS](job, found[k][0], job[ACROSS], 1, (outputs_of[R, OUTS](total, job[CLOSING]),))


def reduce_short[R, INS, OUTS](plan: Plan) -> None:
    size = power_above(count_pieces(reduced_of(plan), RowLanes[R, INS]))
    blocks = ceiling(length(kept_of(plan), 0) * size, PACKS * THREADS)
    run_short[R, INS, OUTS, RowLanes[R, INS]][[[blocks, THREADS]]](copy_of[R, INS, OUTS](plan), size.bit_length() - 1)
