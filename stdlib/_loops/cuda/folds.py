"""Folds a result's elements by a team of GPU threads, along rows or down columns. teams.py says what a team is.

In each iteration a thread loads PACKS packs of one line, and then folds them. Along a row, the packs of the other
threads of its warp lie between its own, so that the loads coalesce:

    pack      0  1 ... 31   32 33 ... 63   64 ...
    thread    0  1 ... 31    0  1 ... 31    0 ...

Where a result's elements are cut into splits, blockIdx.y is the split. Each block leaves its partial states in scratch
memory, and a later launch folds those.
"""

from typing import Annotated, Any, Final, NamedTuple

from ndt import i32, i64, sizeof, u32, unroll
from ndt._abi import SPLITS
from ndt._loops.cuda.lines import (
    ACROSS,
    ALONG,
    IS_ALIGNED,
    REDUCED_AXES,
    fetch_lines,
    find_kept,
    find_line,
    in_lane,
    place_of,
)
from ndt._loops.cuda.teams import (
    THREADS,
    WARP,
    column_block,
    combine_each,
    count_threads,
    find_team,
    identities,
    power_above,
    reduce_team,
    row_block,
)
from ndt._loops.plan import BITS, Plan, advanced, ceiling, count_pieces, length, size_from
from ndt._loops.reducer import Fields, StateBytes, combine, combine_all, fold, kept_of, lift, reduced_of, spread
from ndt.cuda import blockIdx

PACKS = 4  # how many a thread loads before it computes, to keep enough bytes in flight

# How many partial packs of columns a thread loads at once. More of a large state would cost the whole kernel registers.
type Merged[R] = 8 if StateBytes[R] <= 8 else 2 if StateBytes[R] < 16 else 1


class Shares(NamedTuple):
    """How the work is divided among teams, splits and iterations."""

    teams: i64
    splits: i64
    iterations: i64  # for one result, over all its threads and splits
    split_iterations: i64
    line_iterations: i64
    apart: i32  # the distance between an iteration's packs along a row, which is a power of two


def lay_out[COLUMNS, LANES](plan: Plan) -> Any:
    """Gives the shape of a block, the number of blocks in each split, and the Shares."""
    teams, reduced = count_pieces(kept_of(plan), LANES if COLUMNS else 1), reduced_of(plan)
    packs = ceiling(length(reduced, 0), 1 if COLUMNS else LANES)
    apart = 1 if COLUMNS else min(power_above(count_threads(packs, PACKS)), WARP)
    line_iterations = ceiling(packs, PACKS * apart) * apart
    iterations = line_iterations * size_from(reduced, 1)
    block = column_block(teams, iterations // 4, WARP) if COLUMNS else row_block(iterations, THREADS)
    size, across = (block[1], block[0]) if COLUMNS else block
    split_iterations = max(ceiling(iterations, plan[SPLITS] * size), 1) * size
    return (
        block,
        ceiling(teams, across),
        Shares(
            teams, max(ceiling(iterations, split_iterations), 1), iterations, split_iterations, line_iterations, apart
        ),
    )


def find_share[INS, OUTS, COLUMNS, LANES](job: Any, teams: i64) -> Any:
    """Gives this thread's `share`: its team's offsets, and how many results the team has, or 0 past the last team."""
    team = find_team[COLUMNS]()[0]
    base, filled = find_kept[INS, OUTS, LANES if COLUMNS else 1](job, min(team, teams - 1))
    return base, filled if team < teams else i32(0)


def iterations_of[COLUMNS](share: Any, shares: Shares) -> tuple[i64, i64, i64]:
    """The start, stop and step of this thread's iterations."""
    first, (rank, size) = blockIdx.y * shares.split_iterations, find_team[COLUMNS]()[1:]
    return first + rank, min(first + shares.split_iterations, shares.iterations) if share[1] else 0, size


def find_packs[COLUMNS, LANES, COUNT](job: Any, share: Any, iteration: i64, apart: i32) -> Any:
    """Gives the offsets of each pack of an iteration, in the line that `share` starts, and how many elements there are
    from that pack on.
    """
    WIDTH: Final[i64] = 1 if COLUMNS else LANES
    (line, results), first = (
        share,
        (iteration * COUNT if COLUMNS else (iteration & -apart) * COUNT + (iteration & apart - 1)) * WIDTH,
    )
    left = i32(min(length(job[REDUCED_AXES], 0) - first, WARP * COUNT * WIDTH) if results else 0)
    start, gap = advanced(line, job[ALONG], first), i32(1) if COLUMNS else apart * i32(LANES)
    return tuple(
        (
            advanced(start, job[ALONG], k * i64(gap)),
            (results if k < left else i32(0)) if COLUMNS else left - i32(k) * gap,
        )
        for k in range(COUNT)
    )


def find_iteration[COLUMNS, LANES](job: Any, share: Any, shares: Shares, iteration: i64) -> Any:
    line, own = find_line(job[REDUCED_AXES], share[0], iteration, shares.line_iterations)
    return find_packs[COLUMNS, LANES, PACKS](job, (line, share[1]), own, shares.apart)


def fetch_input[T, K, COLUMNS, LANES](job: Any, found: Any, share_a_line: bool = True) -> Any:
    places = tuple((place_of[T, K](job, offsets), filled) for offsets, filled in found)
    return fetch_lines[BITS[sizeof(T)], LANES](
        places, job[ACROSS if COLUMNS else ALONG][K], share_a_line and not COLUMNS, job[IS_ALIGNED]
    )


def fetch_packs[TYPES, COLUMNS, LANES](job: Any, found: Any, share_a_line: bool = True) -> Any:
    """Loads, for each pack that was found, that pack of each of the first inputs."""
    inputs = tuple(fetch_input[T, k, COLUMNS, LANES](job, found, share_a_line) for k, T in enumerate(TYPES))
    return tuple(tuple(packs[k] for packs in inputs) for k in range(len(found)))


def meet[R](elements: Any, earlier: Any) -> Any:
    """Gives the elements as R sees them, which is after the spread that R follows, if there is one."""
    return elements if R.before is None else (R.Element(spread[R.before](elements[0], earlier, ())),)


def meet_pack[R, TYPES, LANES](packs: Any, earlier: Any) -> Any:
    """Unpacks each lane's elements, as R sees them.

    `earlier` has the results of the spread that R follows, or zeros.
    """
    return tuple(meet[R](in_lane[TYPES, LANES](packs, lane), earlier[lane % len(earlier)]) for lane in range(LANES))


def fold_lanes[R](state: Fields[R], lanes: Any, filled: i32, index: i64, step: i64) -> Fields[R]:
    """Adds the first `filled` lanes of a pack to the state."""
    if R.fold is not None and R.Element != bool:
        if filled >= len(lanes) and (not R.INDEXED or step == 1):
            run: Annotated[list[R.Element], "uninitialized", 16] = []
            for k in tuple(range(len(lanes))):
                run[k] = lanes[k][0]
            return fold[R](state, run, len(lanes), index)
    elif filled >= len(lanes):
        return combine[R](state, combine_all[R](tuple(lift[R](x, index + k * step) for k, x in enumerate(lanes))))
    for k, x in enumerate(lanes[: len(lanes) - (R.fold is None or R.Element == bool)]):
        if k < filled:
            state = combine[R](state, lift[R](x, index + k * step))
    return state


def fold_packs[R, TYPES, LANES](state: Fields[R], found: Any, fetched: Any, earlier: Any, step: i64) -> Fields[R]:
    """Adds an iteration's packs along a row to the state.

    Only the last can be ragged, so it is set aside and the long code for it stands once. That takes registers, which
    are not worth it for packs of two, and which a reduction with its own `fold` has none of to spare.
    """
    SETS_ASIDE: Final[bool] = R.fold is None and LANES > 2
    ragged, left, index = fetched[0], i32(0), 0
    for (offsets, filled), packs in zip(found, fetched):
        if filled >= (LANES if SETS_ASIDE else 1):
            state = fold_lanes[R](
                state, meet_pack[R, TYPES, LANES](packs, earlier), LANES if SETS_ASIDE else filled, offsets[-1], step
            )
        elif SETS_ASIDE and filled > 0:
            ragged, left, index = packs, filled, offsets[-1]
    if SETS_ASIDE and left:
        state = fold_lanes[R](state, meet_pack[R, TYPES, LANES](ragged, earlier), min(left, LANES - 1), index, step)
    return state


def fold_iterations[R, TYPES, COLUMNS, LANES](job: Any, share: Any, shares: Shares, earlier: Any) -> Any:
    totals, (iteration, stop, size) = identities[R, LANES if COLUMNS else 1](), iterations_of[COLUMNS](share, shares)
    while iteration < stop:
        found = find_iteration[COLUMNS, LANES](job, share, shares, iteration)
        fetched = fetch_packs[TYPES, COLUMNS, LANES](job, found)
        if COLUMNS:
            for (offsets, filled), packs in zip(found, fetched):
                if filled > 0:
                    lanes = meet_pack[R, TYPES, LANES](packs, earlier)
                    totals = combine_each[R](totals, tuple(lift[R](x, offsets[-1]) for x in lanes))
        else:
            totals = (fold_packs[R, TYPES, LANES](totals[0], found, fetched, earlier, job[ALONG][-1]),)
        iteration += size
    return totals


def fold_team[R, TYPES, COLUMNS, LANES](
    job: Any, share: Any, shares: Shares, earlier: Any, partial: Any, is_due: bool
) -> Any:
    """Gives the team's totals, in its first thread, or for a spread in all of them.

    If `is_due`, this launch folds the elements, and with several splits it stores and gives only its own split's
    totals. Otherwise it merges the totals that an earlier launch stored.
    """
    team, rank, size = find_team[COLUMNS]()
    if is_due:
        own = fold_iterations[R, TYPES, COLUMNS, LANES](job, share, shares, earlier)
    else:
        own, count = identities[R, LANES if COLUMNS else 1](), u32(shares.splits - rank + size - 1) // u32(size)
        for k in unroll(range(count if share[1] else 0), Merged[R] if COLUMNS else 2):
            own = combine_each[R](own, partial[(rank + k * size) * shares.teams + team])
    totals = reduce_team[R, COLUMNS](own, rank == 0 or R.spread is not None)
    if is_due and shares.splits > 1 and rank == 0 and share[1]:
        partial[blockIdx.y * shares.teams + team] = totals
    return totals
