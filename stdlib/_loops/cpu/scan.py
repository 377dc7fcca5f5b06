"""The CPU's scans. For `sum`, [1, 5, 2] gives [1, 6, 8].

A row is cut into chunks of a fixed length. Each result is the total of the chunks before its own (`base`), combined
with its prefix within that chunk (`carry`). Threads that share a long row use reduce-then-scan: a first pass finds each
chunk's total, and a second scans the chunks in parallel. A single thread combines in the same order, so the bits do not
depend on the number of threads.

scan_columns needs none of that, since SIMD and the threads both work across the columns.
"""

from typing import Annotated, Any, Final

from ndt import i64, prange, sizeof, u8
from ndt._abi import CACHED, CHUNK, FETCHED, INCLUDES_INITIAL, SCAN_GROUP, SCAN_SIDE, STREAMED, TASKS, TRAFFIC
from ndt._loops.cpu.folds import Count, clear, dense_run, get, merge, put, states_in
from ndt._loops.cpu.moves import AHEAD_BYTES, gather_tile, prefetch_run, scatter
from ndt._loops.cpu.places import find_strip, offsets_at, places_at, share, strip_width
from ndt._loops.cpu.runs import buffers, simd
from ndt._loops.plan import (
    Plan,
    Widest,
    advanced,
    as_bits,
    ceiling,
    count_pieces,
    has_scratch,
    length,
    moved,
    scratch,
    size_from,
    strides,
)
from ndt._loops.reducer import (
    Fields,
    StateBytes,
    closing_of,
    combine,
    identity,
    kept_of,
    lift,
    outputs_after,
    prefixes,
    reduced_of,
)

# The elements that go through a buffer at once: few, so that loads and stores overlap in time.
PIECE = SCAN_SIDE * SCAN_SIDE
FEWEST_SHARED = 32  # the fewest chunks in a row that pay for a first pass
STRIP_BYTES = 8 << 10

type Strip[R] = max(64, STRIP_BYTES // StateBytes[R] // 64 * 64)


def write[R, OUTS](outputs: Any, i: i64, state: Any, count: i64, closing: Any) -> None:
    put(outputs, i, outputs_after[R, OUTS](state, count, closing))


@simd
def scan_run[R, OUTS, WRITES](
    inputs: Any, outputs: Any, count: i64, base: Any, carry: Fields[R], position: i64, closing: Any
) -> Fields[R]:
    """Scans a dense run, and gives the new carry. The carry has the same bits whether or not it WRITES."""
    whole = count - count % SCAN_GROUP
    for at in range(0, whole, SCAN_GROUP):
        own = prefixes[R](tuple(lift[R](get(inputs, at + k), position + at + k) for k in range(SCAN_GROUP)))
        if WRITES:
            before = combine[R](base, carry)
            for k in tuple(range(SCAN_GROUP)):
                write[R, OUTS](outputs, at + k, combine[R](before, own[k]), position + at + k + 1, closing)
        carry = combine[R](carry, own[-1])
    for at in range(whole, count):
        carry = combine[R](carry, lift[R](get(inputs, at), position + at))
        if WRITES:
            write[R, OUTS](outputs, at, combine[R](base, carry), position + at + 1, closing)
    return carry


@simd
def scan_tile[R, OUTS, WRITES](
    inputs: Any, outputs: Any, base: Any, carry: Fields[R], position: i64, closing: Any
) -> Fields[R]:
    """As scan_run for a whole piece that has been transposed.

    Each column is then a stretch of SCAN_SIDE neighbouring elements, so SIMD scans all the stretches at once, and the
    carry takes only one step for each.
    """
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", (PIECE + SCAN_SIDE) * StateBytes[R]] = []
    own = states_in[R](memory, PIECE + SCAN_SIDE)
    for x in prange(SCAN_SIDE):
        put(own, x, lift[R](get(inputs, x), position + x * SCAN_SIDE))
    for y in range(1, SCAN_SIDE):
        for x in prange(SCAN_SIDE):
            state = lift[R](get(inputs, y * SCAN_SIDE + x), position + x * SCAN_SIDE + y)
            put(own, y * SCAN_SIDE + x, combine[R](get(own, (y - 1) * SCAN_SIDE + x), state))
    for x in range(SCAN_SIDE):
        if WRITES:
            put(own, PIECE + x, combine[R](base, carry))
        carry = combine[R](carry, get(own, PIECE - SCAN_SIDE + x))
    for y in range(SCAN_SIDE if WRITES else 0):
        for x in prange(SCAN_SIDE):
            state = combine[R](get(own, PIECE + x), get(own, y * SCAN_SIDE + x))
            write[R, OUTS](outputs, y * SCAN_SIDE + x, state, position + x * SCAN_SIDE + y + 1, closing)
    return carry


def transpose_pieces(targets: Any, sources: Any) -> None:
    for k in tuple(range(len(targets))):
        gather_tile(as_bits(targets[k]), SCAN_SIDE, as_bits(sources[k]), SCAN_SIDE, 1, SCAN_SIDE, SCAN_SIDE)


def scan_chunk[R, INS, OUTS, WRITES](plan: Plan, row: Any, chunk: i64, base: Any, closing: Any) -> Fields[R]:
    """Scans one chunk of a row, and gives the chunk's total. Without WRITES it only finds that total."""
    BYTES: Final[i64] = PIECE * Widest[INS, OUTS]
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", 2 * BYTES * len(INS + OUTS)] = []
    spare = buffers[INS + OUTS, BYTES](memory)
    transposed = buffers[INS + OUTS, BYTES](moved(memory, BYTES * len(INS + OUTS)))
    steps, stop = strides[len(row)](reduced_of(plan), 0), min((chunk + 1) * CHUNK, closing[0])
    traffic = kept_of(plan)[TRAFFIC] if closing[0] >= CHUNK else CACHED
    streams = traffic == STREAMED
    carry = identity[R]()
    for at in range(chunk * CHUNK, stop, PIECE):
        count, places = min(PIECE, stop - at), places_at[INS, OUTS](kept_of(plan), advanced(row, steps, at))
        inputs = dense_run(spare[: R.ELEMENTS], places, steps, count)
        for k, T in enumerate(INS + OUTS if WRITES else INS):
            if steps[k] == 1 and (traffic == FETCHED or streams and k < len(INS)):
                prefetch_run(moved(places[k], AHEAD_BYTES // sizeof(T)), PIECE)
        dense = tuple(places[k] if steps[k] == 1 and not streams else spare[k] for k in range(len(places)))
        if count < PIECE:
            carry = scan_run[R, OUTS, WRITES](inputs, dense[len(INS) :], count, base, carry, at, closing)
        else:
            transpose_pieces(transposed[: R.ELEMENTS], inputs)
            carry = scan_tile[R, OUTS, WRITES](
                transposed[: R.ELEMENTS], transposed[len(INS) :], base, carry, at, closing
            )
            if WRITES:
                transpose_pieces(dense[len(INS) :], transposed[len(INS) :])
        for k in tuple(range(len(INS), len(places))):
            if WRITES and dense[k] == spare[k]:
                scatter(as_bits(places[k]), steps[k], as_bits(spare[k]), count)
    return carry


def write_initial[R, INS, OUTS](plan: Plan, row: Any, width: i64) -> None:
    """For `include_initial`, writes the result for no elements one step before a strip's first row.

    If the inputs have no rows, the outputs already start there.
    """
    back = advanced(row, strides[len(row)](reduced_of(plan), 0), -1 if length(reduced_of(plan), 0) else 0)
    for x in range(width if plan[INCLUDES_INITIAL] else 0):
        write[R, OUTS](places_at[INS, OUTS](kept_of(plan), back)[len(INS) :], x, identity[R](), 0, closing_of[R](plan))


def total_chunks[R, INS, OUTS](plan: Plan, task: i64, chunks: i64, wanted: i64) -> None:
    for item in range(*share(kept_of(plan), task, wanted, 1)):
        row = offsets_at[Count[INS, OUTS]](kept_of(plan), 0, item // chunks)
        total = scan_chunk[R, INS, OUTS, False](plan, row, item % chunks, identity[R](), closing_of[R](plan))
        scratch[Fields[R]](plan)[item] = total


def walk_rows[R, INS, OUTS](plan: Plan, task: i64, chunks: i64, unit: i64) -> None:
    kept, closing = kept_of(plan), closing_of[R](plan)
    item, stop = share(kept, task, size_from(kept, 0) * chunks, unit)
    result, first = divmod(item, chunks)
    while item < stop:
        row, base = offsets_at[Count[INS, OUTS]](kept, 0, result), identity[R]()
        for earlier in range(item - first, item):
            base = combine[R](base, scratch[Fields[R]](plan)[earlier])
        if not first:
            write_initial[R, INS, OUTS](plan, row, 1)
        for chunk in range(first, min(chunks, first + stop - item)):
            base = combine[R](base, scan_chunk[R, INS, OUTS, True](plan, row, chunk, base, closing))
        item, result, first = item + chunks - first, result + 1, 0


def scan_rows[R, INS, OUTS](plan: Plan) -> None:
    """Threads take whole rows if that keeps them evenly busy. Otherwise a first pass finds the chunks' totals."""
    kept = kept_of(plan)
    rows, tasks, chunks = size_from(kept, 0), kept[TASKS], max(ceiling(length(reduced_of(plan), 0), CHUNK), 1)
    shares_rows = rows < 2 * tasks and rows % tasks != 0 and chunks >= FEWEST_SHARED
    if shares_rows:
        wanted = share(kept, tasks - 1, rows * chunks, 1)[0]
        if not has_scratch(plan, wanted * sizeof(Fields[R])):
            return
        for task in prange(tasks):
            total_chunks[R, INS, OUTS](plan, task, chunks, wanted)
    for task in prange(tasks if shares_rows or rows > 1 else 1):
        walk_rows[R, INS, OUTS](plan, task, chunks, 1 if shares_rows else chunks)


@simd
def scan_across[R, OUTS](inputs: Any, outputs: Any, bases: Any, carries: Any, width: i64, y: i64, closing: Any) -> None:
    for x in prange(width):
        carry = combine[R](get(carries, x), lift[R](get(inputs, x), y))
        put(carries, x, carry)
        write[R, OUTS](outputs, x, combine[R](get(bases, x), carry), y + 1, closing)


def walk_columns[R, INS, OUTS](plan: Plan, task: i64, most: i64) -> None:
    BYTES: Final[i64] = Strip[R] * StateBytes[R]
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", 2 * BYTES] = []
    bases, carries = states_in[R](memory, most), states_in[R](moved(memory, BYTES), most)
    kept, closing, down = kept_of(plan), closing_of[R](plan), strides[Count[INS, OUTS]](reduced_of(plan), 0)
    for strip in range(*share(kept, task, count_pieces(kept, most), 1)):
        width, row = find_strip[Count[INS, OUTS]](kept, strip, most)
        write_initial[R, INS, OUTS](plan, row, width)
        clear[R](bases, width)
        for chunk in range(0, closing[0], CHUNK):
            clear[R](carries, width)
            for y in range(chunk, min(chunk + CHUNK, closing[0])):
                places = places_at[INS, OUTS](kept, advanced(row, down, y))
                scan_across[R, OUTS](places[: R.ELEMENTS], places[len(INS) :], bases, carries, width, y, closing)
            merge[R](bases, carries, width)


def scan_columns[R, INS, OUTS](plan: Plan) -> None:
    kept = kept_of(plan)
    most = strip_width(kept, Strip[R], kept[TASKS])
    for task in prange(kept[TASKS]):
        walk_columns[R, INS, OUTS](plan, task, most)
