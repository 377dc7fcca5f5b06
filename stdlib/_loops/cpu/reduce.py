"""The CPU's reductions.

    reduce_rows       sum(x, axis=1), or of all x    folds each result's elements along memory
    reduce_columns    sum(x, axis=0)                 keeps a state for each column of a strip, and walks down

Where the planner asks for several splits, each leaves a partial state in scratch memory. Those are merged in a fixed
order, so the result does not depend on which thread took which.
"""

from typing import Annotated, Any, Final

from ndt import i64, prange, sizeof, u8
from ndt._abi import CACHED, GROUPED_ROWS, RANK, RUN, SPLITS, STREAMS, TASKS, TILE_HEIGHT, TRAFFIC
from ndt._loops.cpu.careful import redo_if_doubted, redo_strip, store_at
from ndt._loops.cpu.folds import (
    STAGED_WIDTH,
    Count,
    clear,
    dense_tile,
    find_run,
    flush,
    fold_row,
    fold_streams,
    fold_tile,
    get,
    merge,
    states_in,
)
from ndt._loops.cpu.places import cut_evenly, find_strip, locate, offsets_at, places_at, share, strip_width
from ndt._loops.cpu.runs import buffers, simd
from ndt._loops.plan import (
    Plan,
    Widest,
    advanced,
    ceiling,
    count_pieces,
    has_scratch,
    length,
    moved,
    scratch,
    size_from,
    stride,
    strides,
)
from ndt._loops.reducer import Fields, StateBytes, closing_of, combine, first_index, kept_of, outputs_of, reduced_of

STRIP_BYTES = 16 << 10  # the size of a strip's states, which is half of the L1 cache

type Strip[R] = max(STAGED_WIDTH, STRIP_BYTES // StateBytes[R] // 64 * 64)


def split_range(plan: Plan, split: i64, unit: i64) -> tuple[i64, i64]:
    """The start and stop of a split, among the elements of one result."""
    return cut_evenly(size_from(reduced_of(plan), 0), plan[SPLITS], split, unit)


def write[R, OUTS](outputs: Any, steps: Any, i: i64, state: Any, closing: Any) -> None:
    store_at(outputs, steps, i, outputs_of[R, OUTS](state, closing))


def walk_rows[R, INS, OUTS](plan: Plan, task: i64) -> None:
    """Folds one task's items, each of which is one split of one result.

    Neighbouring items are the same split of neighbouring rows, which may share cache lines.
    """
    BYTES: Final[i64] = RUN * Widest[INS[: R.ELEMENTS], ()]
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", BYTES * R.ELEMENTS] = []
    kept, closing = kept_of(plan), closing_of[R](plan)
    spare, results = buffers[INS[: R.ELEMENTS], BYTES](memory), size_from(kept, 0)
    for item in range(*share(kept, task, results * plan[SPLITS], 1)):
        split, result = divmod(item, results) if plan[SPLITS] > 1 else (0, item)
        base = offsets_at[Count[INS, OUTS]](kept, 0, result)
        state = fold_row[R, INS, OUTS](plan, spare, base, *split_range(plan, split, RUN))
        if plan[SPLITS] > 1:
            scratch[Fields[R]](plan)[item] = state
        elif not redo_if_doubted[R, INS, OUTS](plan, base, state):
            write[R, OUTS](places_at[INS, OUTS](kept, base)[len(INS) :], (1,) * len(OUTS), 0, state, closing)


def walk_row_groups[R, INS, OUTS](plan: Plan, task: i64) -> None:
    """Folds dense rows that are too short to be cut into streams, by taking STREAMS rows at a time."""
    kept, closing, width = kept_of(plan), closing_of[R](plan), length(kept_of(plan), 0)
    apart, across = ceiling(width, STREAMS), strides[Count[INS, OUTS]](kept, 0)
    item, stop = share(kept, task, apart * size_from(kept, 1), 1)
    while item < stop:
        line, first = divmod(item, apart)
        base, last = offsets_at[Count[INS, OUTS]](kept, 1, line), min(apart, first + stop - item)
        places, index = places_at[INS, OUTS](kept, base), first_index[INS, OUTS](kept)
        for x in range(first, last):
            rows = tuple(min(x + k * apart, width - 1) for k in range(STREAMS))
            streams = tuple(
                (tuple(moved(places[k], row * across[k]) for k in range(R.ELEMENTS)), index) for row in rows
            )
            for k, state in enumerate(fold_streams[R](streams, closing[0], stride(reduced_of(plan), len(places), 0))):
                if x + k * apart < width:
                    write[R, OUTS](places[len(INS) :], across[len(INS) :], rows[k], state, closing)
                    redo_if_doubted[R, INS, OUTS](plan, advanced(base, across, rows[k]), state)
        item += last - first


def has_row_groups[R](plan: Plan) -> bool:
    reduced = reduced_of(plan)
    is_dense = reduced[RANK] == 1 and all(stride(reduced, k, 0) == 1 for k in range(R.ELEMENTS))
    return is_dense and length(reduced, 0) <= RUN and length(kept_of(plan), 0) >= GROUPED_ROWS


def reduce_rows[R, INS, OUTS](plan: Plan) -> None:
    kept, splits = kept_of(plan), plan[SPLITS]
    results = size_from(kept, 0)
    if splits > 1 and not has_scratch(plan, splits * results * sizeof(Fields[R])):
        return
    for task in prange(kept[TASKS]):
        if R.fold is None and has_row_groups[R](plan):
            walk_row_groups[R, INS, OUTS](plan, task)
        else:
            walk_rows[R, INS, OUTS](plan, task)
    states = scratch[Fields[R]](plan)
    # Merge each result's splits pairwise, as a tree.
    for result in range(results if splits > 1 else 0):
        apart = 1
        while apart < splits:
            for split in range(0, splits - apart, 2 * apart):
                at = split * results + result
                states[at] = combine[R](states[at], states[at + apart * results])
            apart *= 2
        outputs = locate[INS, OUTS](kept, 0, result)[len(INS) :]
        write[R, OUTS](outputs, (1,) * len(OUTS), 0, states[result], closing_of[R](plan))
        redo_if_doubted[R, INS, OUTS](plan, offsets_at[Count[INS, OUTS]](kept, 0, result), states[result])


@simd
def write_strip[R, OUTS](outputs: Any, steps: Any, states: Any, width: i64, closing: Any) -> None:
    if all(step == 1 for step in steps):
        for x in prange(width):
            write[R, OUTS](outputs, (1,) * len(OUTS), x, get(states, x), closing)
    else:
        for x in range(width):
            write[R, OUTS](outputs, steps, x, get(states, x), closing)


def finish_strip[R, INS, OUTS](plan: Plan, base: Any, states: Any, width: i64) -> None:
    outputs, steps = places_at[INS, OUTS](kept_of(plan), base), strides[len(INS + OUTS)](kept_of(plan), 0)
    write_strip[R, OUTS](outputs[len(INS) :], steps[len(INS) :], states, width, closing_of[R](plan))
    redo_strip[R, INS, OUTS, get](plan, base, states, width)


def partial_states[R](plan: Plan, item: i64, most: i64) -> Any:
    return states_in[R](moved(scratch[u8](plan), item * most * StateBytes[R]), most)


def walk_columns[R, INS, OUTS](plan: Plan, task: i64, most: i64) -> None:
    BYTES: Final[i64] = RUN * Widest[INS[: R.ELEMENTS], ()]
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", BYTES * R.ELEMENTS] = []
    own: Annotated[list[u8], "uninitialized", "__align__(64)", Strip[R] * StateBytes[R]] = []
    flushed: Annotated[list[u8], "uninitialized", "__align__(64)", Strip[R] * StateBytes[R]] = []
    kept, reduced = kept_of(plan), reduced_of(plan)
    across, down = strides[Count[INS, OUTS]](kept, 0), strides[Count[INS, OUTS]](reduced, 0)
    spare, strips = buffers[INS[: R.ELEMENTS], BYTES](memory), count_pieces(kept, most)
    for item in range(*share(kept, task, strips * plan[SPLITS], 1)):
        width, base = find_strip[Count[INS, OUTS]](kept, item % strips, most)
        states = partial_states[R](plan, item, most) if plan[SPLITS] > 1 else states_in[R](own, most)
        clear[R](states, width)
        (at, stop), done = split_range(plan, item // strips, TILE_HEIGHT), 0
        while at < stop:
            height, offsets = find_run(reduced, base, at, min(TILE_HEIGHT, stop - at))
            places = places_at[INS, OUTS](kept, offsets)
            tiles = dense_tile(spare, places, across, down, width, height, kept[TRAFFIC] != CACHED)
            fold_tile[R](states, tiles, (first_index[INS, OUTS](kept) + offsets[-1], down[-1]), width, height)
            at, done = at + height, done + 1
            flush[R](states, states_in[R](flushed, most), width, done, at == stop)
        if plan[SPLITS] == 1:
            finish_strip[R, INS, OUTS](plan, base, states, width)


def reduce_columns[R, INS, OUTS](plan: Plan) -> None:
    """This also serves short rows, which dense_tile transposes so that SIMD works across the results."""
    kept, splits = kept_of(plan), plan[SPLITS]
    is_direct = all(stride(kept, k, 0) == 1 for k in range(R.ELEMENTS))
    most = strip_width(kept, Strip[R] if is_direct else STAGED_WIDTH, ceiling(kept[TASKS], splits))
    strips = count_pieces(kept, most)
    if splits > 1 and not has_scratch(plan, splits * strips * most * StateBytes[R]):
        return
    for task in prange(kept[TASKS]):
        walk_columns[R, INS, OUTS](plan, task, most)
    for strip in range(strips if splits > 1 else 0):
        width, base = find_strip[Count[INS, OUTS]](kept, strip, most)
        states = partial_states[R](plan, strip, most)
        for split in range(1, splits):
            merge[R](states, partial_states[R](plan, split * strips + strip, most), width)
        finish_strip[R, INS, OUTS](plan, base, states, width)
