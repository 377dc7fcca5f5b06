"""The CPU's loops for a spread, which reduces each row and then maps the row's elements by the result.

A spread may follow an earlier one, `R.before`, whose outputs are its elements. Softmax takes three passes over a row:

    fold by R.before    peak = max(x)
    fold by R           total = sum(exp(x - peak))      the values of exp are kept in `held` if they fit
    spread by R         out = exp(x - peak) / total

One thread makes all the passes over a row, so a row that fits in the caches is read from memory only once. To "meet" an
element is to see it as R does: after the earlier spread, if there is one.
"""

from typing import Annotated, Any, Final

from ndt import i64, prange, sizeof, u8
from ndt._abi import CACHED, FETCHED, FLUSH, REDONE_WIDTH, RUN, STREAMED, TASKS, TILE_HEIGHT, TRAFFIC
from ndt._loops.cpu.careful import redo, redo_if_doubted, redo_strip
from ndt._loops.cpu.folds import (
    STAGED_WIDTH,
    Count,
    clear,
    dense_run,
    dense_tile,
    find_run,
    flush,
    fold_row,
    fold_run,
    fold_tile,
    get,
    put,
    states_in,
)
from ndt._loops.cpu.moves import prefetch_run, read, scatter, scatter_tile
from ndt._loops.cpu.places import find_strip, offsets_at, places_at, share, strip_width
from ndt._loops.cpu.runs import buffers, simd
from ndt._loops.plan import Plan, Widest, advanced, as_bits, count_pieces, moved, size_from, stride, strides
from ndt._loops.reducer import (
    StateBytes,
    as_outputs,
    closing_of,
    combine,
    finish,
    first_index,
    identity,
    kept_of,
    reduced_of,
    spread,
)

HELD_BYTES = 256 << 10
PIECE = 512  # the elements that are taken at once: few, so that fetching and streaming overlap with the arithmetic
# The same when the output is prefetched too. A longer piece stalls on the lines in flight, and a shorter one on the
# calls.
FETCHED_PIECE = 192

type Held[R] = 1 if R.before is None else HELD_BYTES // sizeof(R.Element)
type Earlier[R] = i64 if R.before is None else R.before.Finished


@simd
def spread_run[R, OUTS, EACH](outputs: Any, inputs: Any, results: list[R.Finished], count: i64) -> None:
    """Maps a dense run by the result. With EACH, every element has a result of its own, as in a row of a strip."""
    shared = results[0]
    for i in prange(count):
        result = spread[R](read(inputs[0], i), results[i] if EACH else shared, get(inputs, i)[1:])
        put(outputs, i, as_outputs[R, OUTS](result))


def meet_run[R](held: Any, x: Any, earlier: Any, count: i64, piece: i64, wanted: Any) -> Any:
    """Gives a run as this reduction meets it, in `held` if there is an earlier spread.

    Meanwhile it prefetches as many elements from each place in `wanted` whose flag is set.
    """
    for at in range(0, count, piece):
        size = min(piece, count - at)
        for k in tuple(range(len(wanted))):  # the places may differ in type, so no one variable can hold them all
            if wanted[k][1]:
                prefetch_run(moved(wanted[k][0], at), size)
        if R.before is not None:
            spread_run[R.before, (R.Element,), False]((moved(held, at),), (moved(x, at),), earlier, size)
    return x if R.before is None else held


def walk_rows[R, INS, OUTS](plan: Plan, task: i64) -> None:
    N: Final[i64] = len(INS)
    memory: Annotated[list[INS[0]], "uninitialized", "__align__(64)", RUN] = []
    pieces: Annotated[list[u8], "uninitialized", "__align__(64)", PIECE * Widest[INS, OUTS] * len(INS + OUTS)] = []
    held: Annotated[list[R.Element], "uninitialized", "__align__(64)", Held[R]] = []
    earlier: Annotated[list[Earlier[R]], 1] = []
    result: Annotated[list[R.Finished], 1] = []
    kept, reduced, closing = kept_of(plan), reduced_of(plan), closing_of[R](plan)
    spare, steps = buffers[INS + OUTS, PIECE * Widest[INS, OUTS]](pieces), strides[Count[INS, OUTS]](reduced, 0)
    size = closing[0]
    fits, streams = R.before is not None and size <= Held[R], kept[TRAFFIC] == STREAMED and size >= PIECE
    next_row = stride(kept, 0, 0) if kept[TRAFFIC] != CACHED and steps[0] == 1 and size <= 4 * RUN else 0
    fetches_output = kept[TRAFFIC] == FETCHED and next_row != 0 and steps[N] == 1
    piece = FETCHED_PIECE if fetches_output else PIECE
    for row in range(*share(kept, task, size_from(kept, 0), 1)):
        base = offsets_at[Count[INS, OUTS]](kept, 0, row)
        if R.before is not None:
            first = fold_row[R.before, INS, OUTS](plan, (moved(memory, 0),), base, 0, size)
            earlier[0] = finish[R.before](first, (size,))
        total, state, at, done = identity[R](), identity[R](), 0, 0
        while at < size:
            count, offsets = find_run(reduced, base, at, RUN)
            places = places_at[INS, OUTS](kept, offsets)
            (x,) = dense_run((moved(memory, 0),), places, steps, count)
            wanted = (moved(x, next_row), next_row != 0), (places[N], fetches_output)
            met = meet_run[R](moved(held, at if fits else 0), x, moved(earlier, 0), count, piece, wanted)
            index = first_index[INS, OUTS](kept) + offsets[-1]
            state = fold_run[R, (INS[0] if R.before is None else R.Element,)](state, (met,), count, index, steps[-1])
            at, done = at + count, done + 1
            if done % FLUSH == 0 or at == size:
                total, state = combine[R](total, state), identity[R]()
        result[0], at = finish[R](total, closing), 0
        if redo_if_doubted[R, INS, OUTS](plan, base, result[0]):
            continue
        while at < size:
            count, offsets = find_run(reduced, base, at, PIECE)
            places = places_at[INS, OUTS](kept, offsets)
            inputs = dense_run(spare[: R.ARRAYS], places, (1 if fits else steps[0], *steps[1:]), count)
            met = inputs[0] if R.before is None else moved(held, at if fits else 0)
            if not fits:
                meet_run[R](met, inputs[0], moved(earlier, 0), count, PIECE, ())
            dense = tuple(places[k] if steps[k] == 1 and not streams else spare[k] for k in range(len(places)))
            spread_run[R, OUTS, False](dense[N:], (met, *inputs[1:]), result, count)
            for k in tuple(range(N, len(places))):
                if dense[k] == spare[k]:
                    scatter(as_bits(places[k]), steps[k], as_bits(spare[k]), count)
            at += count


def spread_rows[R, INS, OUTS](plan: Plan) -> None:
    for task in prange(kept_of(plan)[TASKS]):
        walk_rows[R, INS, OUTS](plan, task)


def spread_tile[R, OUTS](outputs: Any, tiles: Any, results: list[R.Finished], width: i64, height: i64) -> None:
    for y in range(height):
        rows = tuple(moved(first, y * pitch) for first, pitch in outputs + tiles)
        spread_run[R, OUTS, True](rows[: len(OUTS)], rows[len(OUTS) :], results, width)


def meet_tile[R, MAKES](held: Any, tile: Any, earlier: Any, width: i64, height: i64) -> Any:
    if not MAKES:
        return tile
    spread_tile[R.before, (R.Element,)](((held, i64(STAGED_WIDTH)),), (tile,), earlier, width, height)
    return held, i64(STAGED_WIDTH)


def fold_strip[R, INS, OUTS](
    plan: Plan, base: Any, width: i64, spare: Any, held: Any, earlier: Any, results: Any
) -> None:
    """Sets `results` to each column's result. If `held` has room for the whole strip, it keeps the rows as met."""
    BYTES: Final[i64] = STAGED_WIDTH * StateBytes[R]
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", 2 * BYTES] = []
    states, closing = states_in[R](memory, STAGED_WIDTH), closing_of[R](plan)
    across, down = strides[len(base)](kept_of(plan), 0), strides[len(base)](reduced_of(plan), 0)
    clear[R](states, width)
    at = done = 0
    while at < closing[0]:
        height, offsets = find_run(reduced_of(plan), base, at, TILE_HEIGHT)
        places = places_at[INS, OUTS](kept_of(plan), offsets)
        (tile,) = dense_tile(spare[:1], places, across, down, width, height, kept_of(plan)[TRAFFIC] != CACHED)
        room = moved(held, at * STAGED_WIDTH if closing[0] * STAGED_WIDTH <= Held[R] else 0)
        met = meet_tile[R, R.before is not None](room, tile, earlier, width, height)
        fold_tile[R](states, (met,), (first_index[INS, OUTS](kept_of(plan)) + offsets[-1], down[-1]), width, height)
        at, done = at + height, done + 1
        flush[R](states, states_in[R](moved(memory, BYTES), STAGED_WIDTH), width, done, at == closing[0])
    for x in prange(width):
        results[x] = finish[R](get(states, x), closing)


def spread_strip[R, INS, OUTS](
    plan: Plan, base: Any, width: i64, spare: Any, held: Any, earlier: Any, results: Any
) -> None:
    """Maps each column by its result, once fold_strip has set those."""
    N: Final[i64] = len(INS)
    kept, reduced = kept_of(plan), reduced_of(plan)
    across, down, size = strides[len(base)](kept, 0), strides[len(base)](reduced, 0), size_from(reduced, 0)
    fits, at = size * STAGED_WIDTH <= Held[R], 0
    while at < size:
        height, offsets = find_run(reduced, base, at, TILE_HEIGHT)
        places = places_at[INS, OUTS](kept, offsets)
        tiles = dense_tile(spare[: R.ARRAYS], places, (1 if fits else across[0], *across[1:]), down, width, height)
        met = tiles[0] if R.before is None else (moved(held, at * STAGED_WIDTH), i64(STAGED_WIDTH))
        if not fits:
            met = meet_tile[R, R.before is not None](held, tiles[0], earlier, width, height)
        outputs = tuple(
            (places[N + k], down[N + k]) if across[N + k] == 1 else (buffer, STAGED_WIDTH)
            for k, buffer in enumerate(spare[R.ARRAYS :])
        )
        spread_tile[R, OUTS](outputs, (met, *tiles[1:]), results, width, height)
        for k in tuple(range(N, N + len(OUTS))):
            if across[k] != 1:
                scatter_tile(
                    as_bits(places[k]), across[k], down[k], as_bits(outputs[k - N][0]), STAGED_WIDTH, width, height
                )
        at += height


def walk_columns[R, INS, OUTS](plan: Plan, task: i64, most: i64) -> None:
    """A strip with a doubted result is taken again in parts of REDONE_WIDTH, and each such part is redone whole.

    So which columns are redone does not depend on `most`, which follows the number of threads.
    """
    TYPES: Final[i64] = len(INS[: R.ARRAYS] + OUTS)
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", RUN * Widest[INS[: R.ARRAYS], OUTS] * TYPES] = []
    held: Annotated[list[R.Element], "uninitialized", "__align__(64)", Held[R]] = []
    earlier: Annotated[list[Earlier[R]], "uninitialized", STAGED_WIDTH] = []
    results: Annotated[list[R.Finished], "uninitialized", STAGED_WIDTH] = []
    kept, across = kept_of(plan), strides[Count[INS, OUTS]](kept_of(plan), 0)
    spare = buffers[INS[: R.ARRAYS] + OUTS, RUN * Widest[INS[: R.ARRAYS], OUTS]](memory)
    for strip in range(*share(kept, task, count_pieces(kept, most), 1)):
        left, base = find_strip[Count[INS, OUTS]](kept, strip, most)
        width = left
        while left:
            if R.before is not None:
                fold_strip[R.before, INS, OUTS](plan, base, width, spare, moved(held, 0), 0, moved(earlier, 0))
            fold_strip[R, INS, OUTS](plan, base, width, spare, moved(held, 0), moved(earlier, 0), moved(results, 0))
            if not redo_strip[R, INS, OUTS, read](plan, base, moved(results, 0), width):
                spread_strip[R, INS, OUTS](
                    plan, base, width, spare, moved(held, 0), moved(earlier, 0), moved(results, 0)
                )
            elif width > REDONE_WIDTH:
                width = REDONE_WIDTH
                continue
            elif R.careful is not None:
                for x in range(width):
                    redo[R.careful, INS, OUTS](plan, advanced(base, across, x))
            base, left = advanced(base, across, width), left - width
            width = min(width, left)


def spread_columns[R, INS, OUTS](plan: Plan) -> None:
    kept = kept_of(plan)
    most = strip_width(kept, STAGED_WIDTH, kept[TASKS])
    for task in prange(kept[TASKS]):
        walk_columns[R, INS, OUTS](plan, task, most)
