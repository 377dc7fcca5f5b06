"""How a team of GPU threads folds its elements, in rows or in columns.

A thread works in turns. In each it takes several packs of one line: in a row, with those of the rest of its warp
between them. Where blocks share a result, each leaves its part's states in scratch memory, and a later launch
folds those.
"""

from typing import Annotated, Any, Final, NamedTuple

from ndt import i32, i64, sizeof, unroll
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
from ndt._loops.reducer import Fields, combine, combine_all, fold, kept_of, lift, reduced_of, spread
from ndt.cuda import blockIdx

PACKS = 4  # that a thread loads before it computes, to keep enough bytes in flight


class Shares(NamedTuple):
    teams: i64
    parts: i64
    turns: i64  # that a team takes in all
    part_turns: i64
    line_turns: i64
    apart: i32  # a turn's packs, in a row: a power of two


def lay_out[COLUMNS, LANES](plan: Plan) -> Any:
    """The block, how many of them a part takes, and the shares."""
    teams, reduced = count_pieces(kept_of(plan), LANES if COLUMNS else 1), reduced_of(plan)
    packs = ceiling(length(reduced, 0), 1 if COLUMNS else LANES)
    apart = 1 if COLUMNS else min(power_above(count_threads(packs, PACKS)), WARP)
    line_turns = ceiling(packs, PACKS * apart) * apart
    turns = line_turns * size_from(reduced, 1)
    block = column_block(teams, turns // 4, WARP) if COLUMNS else row_block(turns, THREADS)
    size, across = (block[1], block[0]) if COLUMNS else block
    part_turns = max(ceiling(turns, plan[SPLITS] * size), 1) * size
    return (
        block,
        ceiling(teams, across),
        Shares(teams, max(ceiling(turns, part_turns), 1), turns, part_turns, line_turns, apart),
    )


def find_share[INS, OUTS, COLUMNS, LANES](job: Any, teams: i64) -> Any:
    """The offsets of this thread's team, and how many results it has: none, if it is beyond the last."""
    team = find_team[COLUMNS]()[0]
    base, filled = find_kept[INS, OUTS, LANES if COLUMNS else 1](job, min(team, teams - 1))
    return base, filled if team < teams else i32(0)


def turns_of[COLUMNS](share: Any, shares: Shares) -> tuple[i64, i64, i64]:
    first, (rank, size) = blockIdx.y * shares.part_turns, find_team[COLUMNS]()[1:]
    return first + rank, min(first + shares.part_turns, shares.turns) if share[1] else 0, size


def find_packs[COLUMNS, LANES, COUNT](job: Any, share: Any, turn: i64, apart: i32) -> Any:
    """The offsets of a turn's packs in the line that the share starts, and how many elements there are from each on."""
    WIDTH: Final[i64] = 1 if COLUMNS else LANES
    (line, results), first = share, (turn * COUNT if COLUMNS else (turn & -apart) * COUNT + (turn & apart - 1)) * WIDTH
    left = i32(min(length(job[REDUCED_AXES], 0) - first, WARP * COUNT * WIDTH) if results else 0)
    start, gap = advanced(line, job[ALONG], first), i32(1) if COLUMNS else apart * i32(LANES)
    return tuple(
        (
            advanced(start, job[ALONG], k * i64(gap)),
            (results if k < left else i32(0)) if COLUMNS else left - i32(k) * gap,
        )
        for k in range(COUNT)
    )


def find_turn[COLUMNS, LANES](job: Any, share: Any, shares: Shares, turn: i64) -> Any:
    line, own = find_line(job[REDUCED_AXES], share[0], turn, shares.line_turns)
    return find_packs[COLUMNS, LANES, PACKS](job, (line, share[1]), own, shares.apart)


def fetch_input[T, K, COLUMNS, LANES](job: Any, found: Any, share_a_line: bool = True) -> Any:
    places = tuple((place_of[T, K](job, offsets), filled) for offsets, filled in found)
    return fetch_lines[BITS[sizeof(T)], LANES](
        places, job[ACROSS if COLUMNS else ALONG][K], share_a_line and not COLUMNS, job[IS_ALIGNED]
    )


def fetch_packs[TYPES, COLUMNS, LANES](job: Any, found: Any, share_a_line: bool = True) -> Any:
    """For each place, a pack of each of the first inputs."""
    inputs = tuple(fetch_input[T, k, COLUMNS, LANES](job, found, share_a_line) for k, T in enumerate(TYPES))
    return tuple(tuple(packs[k] for packs in inputs) for k in range(len(found)))


def meet[R](elements: Any, earlier: Any) -> Any:
    return elements if R.before is None else (R.Element(spread[R.before](elements[0], earlier, ())),)


def meet_pack[R, TYPES, LANES](packs: Any, earlier: Any) -> Any:
    """Each lane's elements. `earlier` has the results of the reduction that this follows, or zeros."""
    return tuple(meet[R](in_lane[TYPES, LANES](packs, lane), earlier[lane % len(earlier)]) for lane in range(LANES))


def fold_lanes[R](state: Fields[R], lanes: Any, filled: i32, index: i64, step: i64) -> Fields[R]:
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


def fold_turns[R, TYPES, COLUMNS, LANES](job: Any, share: Any, shares: Shares, earlier: Any) -> Any:
    totals, (turn, stop, size) = identities[R, LANES if COLUMNS else 1](), turns_of[COLUMNS](share, shares)
    while turn < stop:
        found = find_turn[COLUMNS, LANES](job, share, shares, turn)
        for (offsets, filled), packs in zip(found, fetch_packs[TYPES, COLUMNS, LANES](job, found)):
            if filled > 0:
                lanes = meet_pack[R, TYPES, LANES](packs, earlier)
                if COLUMNS:
                    totals = combine_each[R](totals, tuple(lift[R](x, offsets[-1]) for x in lanes))
                else:
                    totals = (fold_lanes[R](totals[0], lanes, filled, offsets[-1], job[ALONG][-1]),)
        turn += size
    return totals


def fold_team[R, TYPES, COLUMNS, LANES](
    job: Any, share: Any, shares: Shares, earlier: Any, partial: Any, is_due: bool
) -> Any:
    """The team's totals, in its first thread, or in all if they spread. With several parts, the launch that is due to
    fold these elements gets only its own."""
    team, rank, size = find_team[COLUMNS]()
    if is_due:
        own = fold_turns[R, TYPES, COLUMNS, LANES](job, share, shares, earlier)
    else:
        own = identities[R, LANES if COLUMNS else 1]()
        for k in unroll(range(ceiling(shares.parts - rank, size) if share[1] else 0), 8):
            own = combine_each[R](own, partial[(rank + k * size) * shares.teams + team])
    totals = reduce_team[R, COLUMNS](own, rank == 0 or R.spread is not None)
    if is_due and shares.parts > 1 and rank == 0 and share[1]:
        partial[blockIdx.y * shares.teams + team] = totals
    return totals
