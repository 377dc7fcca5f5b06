"""Folds elements into a reduction's states on the CPU. Reductions, scans and spreads all build on these.

    fold_row     the elements of one result, of any strides   ->  one state
    fold_tile    a tile of height x width elements            ->  one state for each of its columns

Many states lie in memory field by field (a struct of arrays), so that loops over them are SIMD whatever the fields are.
A tuple of offsets has one for each operand, and last the element's index. The order in which elements are combined is
fixed by the numbers in runtime/abi/step.h, and transpiler/prebuilt/folds.c follows it too.
"""

from typing import Annotated, Any

from ndt import bitcast, i64, prange, sizeof, u8
from ndt._abi import DIRECT_RUN, FLUSH, FOLD_LANES, RANK, RUN, STREAMS, TILE_HEIGHT
from ndt._loops.cpu.moves import gather, gather_tile, read
from ndt._loops.cpu.places import offsets_at, places_at
from ndt._loops.cpu.runs import simd
from ndt._loops.plan import Plan, advanced, as_bits, length, moved, strides
from ndt._loops.reducer import (
    Fields,
    StateBytes,
    States,
    combine,
    combine_all,
    first_index,
    fold,
    identity,
    kept_of,
    lift,
    reduced_of,
)

STAGED_WIDTH = RUN // TILE_HEIGHT

type Count[INS, OUTS] = len(INS + OUTS) + 1


def states_in[R](memory: list[u8], count: i64) -> Any:
    """Lays out `count` states in the memory, as a pointer for each field. `count` must be a multiple of 8."""
    return tuple(
        bitcast[list[T]](moved(memory, count * sum(sizeof(U) for U in R.FIELDS[:k]))) for k, T in enumerate(R.FIELDS)
    )


def get(states: Any, i: i64) -> Any:
    return tuple(read(field, i) for field in states)


def put(states: Any, i: i64, state: Any) -> None:
    for k in tuple(range(len(states))):
        states[k][i] = state[k]


def clear[R](states: Any, count: i64) -> None:
    for i in prange(count):
        put(states, i, identity[R]())


@simd
def merge[R](states: Any, others: Any, count: i64) -> None:
    for i in prange(count):
        put(states, i, combine[R](get(states, i), get(others, i)))


@simd
def fold_streams[R](streams: Any, count: i64, step: i64) -> States[R, STREAMS]:
    """Folds STREAMS runs of `count` elements side by side, and gives a state for each.

    A stream is its dense inputs and its first index. Each has FOLD_LANES accumulators, which are combined as a tree
    at the end. Nothing here depends on an address, so the bits of the result do not either.
    """
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", STREAMS * FOLD_LANES * StateBytes[R]] = []
    lanes, whole = states_in[R](memory, STREAMS * FOLD_LANES), count - count % (2 * FOLD_LANES)
    for lane in prange(FOLD_LANES):
        for k in tuple(range(STREAMS)):
            put(lanes, k * FOLD_LANES + lane, identity[R]())
    for at in range(0, whole, 2 * FOLD_LANES):
        for lane in prange(FOLD_LANES):
            for k, (inputs, index) in enumerate(streams):
                pair = tuple(lift[R](get(inputs, i), index + i * step) for i in (at + lane, at + lane + FOLD_LANES))
                put(lanes, k * FOLD_LANES + lane, combine[R](get(lanes, k * FOLD_LANES + lane), combine[R](*pair)))
    for at in range(whole, count, FOLD_LANES):
        for lane in prange(min(FOLD_LANES, count - at)):
            for k, (inputs, index) in enumerate(streams):
                state = lift[R](get(inputs, at + lane), index + (at + lane) * step)
                put(lanes, k * FOLD_LANES + lane, combine[R](get(lanes, k * FOLD_LANES + lane), state))
    for half in tuple(FOLD_LANES >> level for level in range(1, FOLD_LANES.bit_length())):
        for lane in prange(half):
            for k in tuple(range(0, STREAMS * FOLD_LANES, FOLD_LANES)):
                put(lanes, k + lane, combine[R](get(lanes, k + lane), get(lanes, k + lane + half)))
    return tuple(get(lanes, k * FOLD_LANES) for k in range(STREAMS))


@simd
def fold_own_way[R](state: Any, x: Any, count: i64, index: i64) -> Fields[R]:
    return fold[R](state, x, count, index)


def fold_run[R, TYPES](state: Any, inputs: Any, count: i64, index: i64, step: i64) -> Fields[R]:
    """Adds a dense run to the state: by the reduction's own `fold` if that applies, or else cut into streams."""
    if R.fold is not None and TYPES == (R.Element,) and R.Element != bool:
        if not R.INDEXED or step == 1:
            return fold_own_way[R](state, inputs[0], count, index)
    each = count // STREAMS
    streams = tuple((tuple(moved(x, k * each) for x in inputs), index + k * each * step) for k in range(STREAMS))
    own = combine_all[R](fold_streams[R](streams, each, step))
    for i in range(STREAMS * each, count):
        own = combine[R](own, lift[R](get(inputs, i), index + i * step))
    return combine[R](state, own)


def dense_run(spare: Any, places: Any, steps: Any, count: i64) -> Any:
    """Gives a dense run of each of the first operands, gathering a strided one into its buffer in `spare`."""
    for k in tuple(range(len(spare))):
        if steps[k] != 1:
            gather(as_bits(spare[k]), as_bits(places[k]), steps[k], count)
    return tuple(places[k] if steps[k] == 1 else buffer for k, buffer in enumerate(spare))


def find_run(reduced: Plan, base: Any, at: i64, most: i64) -> Any:
    """Finds the run of reduced elements that starts at the flat position `at`: its length, and its offsets."""
    line, column = divmod(at, length(reduced, 0)) if reduced[RANK] > 1 else (0, at)
    offsets = advanced(base, offsets_at[len(base)](reduced, 1, line), 1)
    return min(most, length(reduced, 0) - column), advanced(offsets, strides[len(base)](reduced, 0), column)


def fold_row[R, INS, OUTS](plan: Plan, spare: Any, base: Any, start: i64, stop: i64) -> Fields[R]:
    """The state of one result's elements from the flat position `start` to `stop`.

    `spare` has a buffer of RUN elements for each input that is reduced.
    """
    steps = strides[len(base)](reduced_of(plan), 0)
    total, most = identity[R](), DIRECT_RUN if all(step == 1 for step in steps[: R.ELEMENTS]) else RUN
    while start < stop:
        state = identity[R]()
        for _ in range(FLUSH):
            count, offsets = find_run(reduced_of(plan), base, start, min(most, stop - start))
            inputs = dense_run(spare, places_at[INS, OUTS](kept_of(plan), offsets), steps, count)
            index = first_index[INS, OUTS](kept_of(plan)) + offsets[-1]
            state = fold_run[R, INS[: R.ELEMENTS]](state, inputs, count, index, steps[-1])
            if (start := start + count) == stop:
                break
        total = combine[R](total, state)
    return total


def dense_tile(spare: Any, places: Any, across: Any, down: Any, width: i64, height: i64, is_far: bool = False) -> Any:
    """As dense_run for a tile. Each operand gets a pointer, and the distance between its rows."""
    for k in tuple(range(len(spare))):
        if across[k] != 1:
            ahead = is_far and 0 < across[k] <= 2 * height
            gather_tile(as_bits(spare[k]), STAGED_WIDTH, as_bits(places[k]), across[k], down[k], width, height, ahead)
    return tuple((places[k], down[k]) if across[k] == 1 else (buffer, STAGED_WIDTH) for k, buffer in enumerate(spare))


def lift_at[R](tiles: Any, indices: Any, x: i64, y: i64) -> Fields[R]:
    """The state of the element at (x, y). `indices` is the index of the tile's corner, and its step down."""
    return lift[R](tuple(read(first, y * pitch + x) for first, pitch in tiles), indices[0] + y * indices[1])


@simd
def fold_tile[R](states: Any, tiles: Any, indices: Any, width: i64, height: i64) -> None:
    """Adds each column of a tile to its state. The states are in memory, so it takes four rows for each update."""
    whole = height - height % 4
    for y in range(0, whole, 4):
        for x in prange(width):
            state = combine_all[R](tuple(lift_at[R](tiles, indices, x, y + k) for k in range(4)))
            put(states, x, combine[R](get(states, x), state))
    for y in range(whole, height):
        for x in prange(width):
            put(states, x, combine[R](get(states, x), lift_at[R](tiles, indices, x, y)))


def flush[R](states: Any, totals: Any, width: i64, tiles: i64, is_last: bool) -> None:
    """Moves the running states into `totals` after every FLUSH tiles.

    Call it after each tile. After the last one, `states` holds the whole result.
    """
    if is_last and tiles > FLUSH:
        merge[R](states, totals, width)
    elif not is_last and tiles % FLUSH == 0:
        if tiles == FLUSH:
            clear[R](totals, width)
        merge[R](totals, states, width)
        clear[R](states, width)
