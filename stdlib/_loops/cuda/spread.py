"""The GPU's loops for a spread, which reduces each row and then maps the row's elements by the result.

Softmax, for example, finds a row's maximum (`R.before`), then its sum of exp(x - maximum), and then divides. The loops
differ in where the row stays between those passes:

    spread_held, spread_aligned    in the registers of one block, so it is read once
    spread_clustered               in the registers of a cluster of blocks, from sm_90
    spread_rows, spread_columns    in memory, so each pass reads it again
"""

from typing import Annotated, Any, Final

from ndt import bitcast, i32, i64, ref, sizeof, u8, u32
from ndt._loops.cuda.careful import doubts, redo_rows
from ndt._loops.cuda.folds import (
    Shares,
    fetch_input,
    fetch_packs,
    find_iteration,
    find_packs,
    find_share,
    fold_team,
    iterations_of,
    lay_out,
    meet_pack,
)
from ndt._loops.cuda.lines import (
    ACROSS,
    ALIGNED,
    ALONG,
    ANYTHING,
    CLOSING,
    DENSE,
    IS_ALIGNED,
    KEPT_AXES,
    copy_of,
    find_kept,
    in_lane,
    job_of,
    put_outputs,
)
from ndt._loops.cuda.moves import repeat
from ndt._loops.cuda.places import on_gpu
from ndt._loops.cuda.teams import THREADS, WARP, Lanes, RowLanes, count_threads, find_team, reduce_team, row_block
from ndt._loops.plan import BITS, Plan, ceiling, count_pieces, data, has_scratch, moved, scratch, value
from ndt._loops.reducer import (
    Fields,
    States,
    as_outputs,
    combine,
    combine_all,
    finish,
    identity,
    kept_of,
    lift,
    reduced_of,
    spread,
)
from ndt._tuning import CLUSTER, CLUSTER_HOLDERS, HELD_BYTES, HOLDERS
from ndt.cuda import ARCH, blockDim, blockIdx, cluster_map, cluster_rank, cluster_sync, ptx, threadIdx

OTHER_PACKS = 4

type HeldPacks[R, INS] = HELD_BYTES // max(sizeof(INS[0]), 4) // RowLanes[R, INS]
type First[R] = R if R.before is None else R.before


def fetch_other[T, K, COLUMNS, LANES](job: Any, found: Any) -> Any:
    if data[T](job[KEPT_AXES], K):
        return fetch_input[T, K, COLUMNS, LANES](job, found)
    return tuple(repeat[BITS[sizeof(T)], LANES](value[T](job[KEPT_AXES], K)) for _ in found)


def spread_packs[R, INS, OUTS, COLUMNS](job: Any, found: Any, held: Any, results: Any) -> None:
    """Maps the held packs by the results, and stores them.

    It takes a few packs at a time, so that the loads of their other inputs, such as a norm's weights, are in flight
    together. Those inputs may be numbers.
    """
    LANES: Final[i64] = len(held[0])
    COUNT: Final[i64] = min(max(OTHER_PACKS // max(R.ARRAYS - 1, 1), 1), len(held))
    if R.ARRAYS > 1:
        others = tuple(
            fetch_other[T, k, COLUMNS, LANES](job, found[:COUNT]) for k, T in enumerate(INS[1 : R.ARRAYS], 1)
        )
    for k, (offsets, filled) in enumerate(found[:COUNT]):
        if filled > 0:
            if R.ARRAYS > 1:
                packs = tuple(each[k] for each in others)
                inputs = tuple(x + in_lane[INS[1 : R.ARRAYS], LANES](packs, j) for j, x in enumerate(held[k]))
            else:
                inputs = held[k]
            numbers = tuple(
                as_outputs[R, OUTS](spread[R](x[0], results[j % len(results)], x[1:])) for j, x in enumerate(inputs)
            )
            put_outputs[INS, OUTS](job, offsets, job[ACROSS if COLUMNS else ALONG], filled, numbers)
    if COUNT < len(held):
        spread_packs[R, INS, OUTS, COLUMNS](job, found[COUNT:], held[COUNT:], results)


def meet_packs[R, INS, LANES](found: Any, fetched: Any, earlier: Any) -> Any:
    return tuple(
        meet_pack[R, INS[:1], LANES](packs, earlier) if R.before is None or filled > 0 else ((R.Element(0),),) * LANES
        for packs, (_, filled) in zip(fetched, found)
    )


def finish_each[R](totals: Any, closing: Any, filled: i32) -> Any:
    """Finishes each total. A team past the last has no elements, so it must not call `finish`."""
    nothing: R.Finished
    return tuple(finish[R](total, closing) if filled > 0 else nothing for total in totals)  # noqa: F821


def opaque(number: i32) -> i32:
    """Gives the same number, in a way that nvcc cannot see through.

    find_held runs twice: for the loads, and again for the stores. Without this, nvcc would keep the first call's
    addresses in registers, which the row needs, instead of working them out again.
    """
    return ptx[i32]("mov.b32 %0, %1;", number)


def across_cluster[R](own: Fields[R]) -> Fields[R]:
    """Combines the totals of a cluster's blocks.

    Each block writes its total to every block's shared memory, so that none has to read from a block that may have
    ended.
    """
    totals: Annotated[list[Fields[R]], "__shared__", CLUSTER] = []
    if threadIdx.x < CLUSTER:
        cluster_map(ref(totals[cluster_rank()]), u32(threadIdx.x))[0] = own
    cluster_sync()
    return combine_all[R](tuple(totals[k] for k in range(CLUSTER)))


def fold_held[R, BLOCKS](job: Any, found: Any, held: Any, closing: Any, results: i32) -> Any:
    state = identity[R]()
    if found[-1][1] >= len(held[0]):
        state = combine_all[R](
            tuple(
                lift[R](x, at[-1] + k * job[ALONG][-1])
                for (at, _), lanes in zip(found, held)
                for k, x in enumerate(lanes)
            )
        )
    else:
        for (offsets, filled), lanes in zip(found, held):
            if filled <= 0:
                break
            for k, x in enumerate(lanes):
                if job[IS_ALIGNED] or k < filled:
                    state = combine[R](state, lift[R](x, offsets[-1] + k * job[ALONG][-1]))
    (total,) = reduce_team[R, False]((state,))
    return finish_each[R]((total if BLOCKS == 1 else across_cluster[R](total),), closing, results)


def find_held[R, INS, BLOCKS](job: Any, share: Any) -> Any:
    rank = opaque(threadIdx.x + (0 if BLOCKS == 1 else cluster_rank() * blockDim.x))
    apart = i32(WARP) if BLOCKS > 1 or job[IS_ALIGNED] else opaque(min(blockDim.x, WARP))
    return find_packs[False, RowLanes[R, INS], HeldPacks[R, INS]](job, share, rank, apart)


def hold_row[R, INS, OUTS, BLOCKS](job: Any, share: Any) -> None:
    """Loads a row into the registers of BLOCKS blocks, makes every pass over it there, and stores the outputs."""
    LANES: Final[i64] = RowLanes[R, INS]
    found = find_held[R, INS, BLOCKS](job, share)
    fetched = fetch_packs[INS[:1], False, LANES](job, found)
    if BLOCKS > 1:
        cluster_sync()  # every block has started, and so has its shared memory
    if R.before is None:
        earlier = (0,)
    else:
        raw = meet_packs[R.before, INS, LANES](found, fetched, (0,))
        earlier = fold_held[R.before, BLOCKS](job, found, raw, job[CLOSING][:1], share[1])
    held = meet_packs[R, INS, LANES](found, fetched, earlier)
    results = fold_held[R, BLOCKS](job, found, held, job[CLOSING], share[1])
    if doubts[R](results, share[1]):
        redo_rows[R, INS, OUTS](job, share, threadIdx.x == 0 and (BLOCKS == 1 or cluster_rank() == 0))
    else:
        spread_packs[R, INS, OUTS, False](job, find_held[R, INS, BLOCKS](job, share), held, results)


@on_gpu("BOUND")
def run_held[R, INS, OUTS, ROWS, BOUND](copy: Any, rows: i64) -> None:
    job = job_of[R, INS, OUTS, ROWS](ref(copy))
    hold_row[R, INS, OUTS, 1](job, find_share[INS, OUTS, False, 1](job, rows))


def launch_held[R, INS, OUTS, ROWS](plan: Plan) -> None:
    """A thread that holds halves has fewer bytes in flight.

    So where its registers allow, the launch bound is raised, to make more threads fit on a multiprocessor.
    """
    BOUND: Final[i64] = CLUSTER_HOLDERS if ROWS == ALIGNED and sizeof(INS[0]) < 4 else HOLDERS
    rows, packs = count_pieces(kept_of(plan), 1), count_pieces(reduced_of(plan), RowLanes[R, INS])
    size, across = row_block(count_threads(packs, HeldPacks[R, INS]), HOLDERS)
    run_held[R, INS, OUTS, ROWS, BOUND][[[ceiling(rows, across), [size, across]]]](copy_of[R, INS, OUTS](plan), rows)


def spread_held[R, INS, OUTS](plan: Plan) -> None:
    launch_held[R, INS, OUTS, DENSE](plan)


def spread_aligned[R, INS, OUTS](plan: Plan) -> None:
    """The planner promises that each row is whole, aligned packs, and is long enough for a whole warp."""
    launch_held[R, INS, OUTS, ALIGNED](plan)


@on_gpu(CLUSTER_HOLDERS, cluster=CLUSTER)
def run_clustered[R, INS, OUTS](copy: Any) -> None:
    job = job_of[R, INS, OUTS, DENSE](ref(copy))
    hold_row[R, INS, OUTS, CLUSTER](job, find_kept[INS, OUTS, 1](job, blockIdx.x // CLUSTER))


def spread_clustered[R, INS, OUTS](plan: Plan) -> None:
    if ARCH < 90 or R.CAN_FAIL:  # a block that failed would leave the others writing to nothing
        spread_rows[R, INS, OUTS](plan)
    else:
        rows, packs = count_pieces(kept_of(plan), 1), count_pieces(reduced_of(plan), RowLanes[R, INS])
        size = ceiling(packs, CLUSTER * HeldPacks[R, INS] * WARP) * WARP
        run_clustered[R, INS, OUTS][[[rows * CLUSTER, size]]](copy_of[R, INS, OUTS](plan))


@on_gpu(THREADS)
def run_passes[R, INS, OUTS, COLUMNS, LANES](copy: Any, shares: Shares, partials: Any, due: i32) -> None:
    """Makes the passes over rows that stay in memory.

    With one split, a single launch makes every pass, and the later ones find their elements in the caches. Otherwise
    each pass is a launch, and `due` says which: 0 folds by R.before, 1 folds by R, and 2 spreads.
    """
    job, is_whole = job_of[R, INS, OUTS, ANYTHING](ref(copy)), shares.splits == 1
    share = find_share[INS, OUTS, COLUMNS, LANES](job, shares.teams)
    if R.before is None:
        earlier = (0,)
    else:
        first = fold_team[R.before, INS[:1], COLUMNS, LANES](
            job, share, shares, (0,), partials[0], is_whole or due == 0
        )
        if due == 0:
            return
        earlier = finish_each[R.before](first, job[CLOSING][:1], share[1])
    totals = fold_team[R, INS[:1], COLUMNS, LANES](job, share, shares, earlier, partials[1], is_whole or due == 1)
    if due == 1:
        return
    results, (iteration, stop, size) = (
        finish_each[R](totals, job[CLOSING], share[1]),
        iterations_of[COLUMNS](share, shares),
    )
    if doubts[R](results, share[1]):
        redo_rows[R, INS, OUTS](job, share, blockIdx.y == 0 and find_team[COLUMNS]()[1] == 0)
        return
    while iteration < stop:
        found = find_iteration[COLUMNS, LANES](job, share, shares, iteration)
        held = meet_packs[R, INS, LANES](found, fetch_packs[INS[:1], COLUMNS, LANES](job, found), earlier)
        spread_packs[R, INS, OUTS, COLUMNS](job, found, held, results)
        iteration += size


def launch_passes[R, INS, OUTS, COLUMNS, LANES](plan: Plan) -> None:
    WIDTH: Final[i64] = LANES if COLUMNS else 1
    (x, y), blocks, shares = lay_out[COLUMNS, LANES](plan)
    count = shares.splits * shares.teams if shares.splits > 1 else 0
    first_bytes = ceiling(count * sizeof(States[First[R], WIDTH]), 16) * 16
    if not has_scratch(plan, first_bytes + count * sizeof(States[R, WIDTH])):
        return
    second = bitcast[list[States[R, WIDTH]]](moved(scratch[u8](plan), first_bytes))
    for due in range(2 if not count else 1 if R.before is None else 0, 3):
        run_passes[R, INS, OUTS, COLUMNS, LANES][[[[blocks, shares.splits], [x, y]]]](
            copy_of[R, INS, OUTS](plan), shares, (scratch[States[First[R], WIDTH]](plan), second), due
        )


def spread_rows[R, INS, OUTS](plan: Plan) -> None:
    launch_passes[R, INS, OUTS, False, RowLanes[R, INS]](plan)


def spread_columns[R, INS, OUTS](plan: Plan) -> None:
    launch_passes[R, INS, OUTS, True, min(Lanes[R, INS[:1]], Lanes[First[R], INS[:1]])](plan)
