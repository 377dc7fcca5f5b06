"""The CPU's loops for element-wise ops. Each cuts the layout into rows for runs.py, and shares those among threads.

rows     a + row         walks the plan's rows as they are
tiles    a + b.T         transposes a tile of `b` into a buffer, and then walks the tile's rows
tiles    a + row of 3    packs many short rows into one long run, so that SIMD has enough to work on
"""

from typing import Annotated, Any, Final

from ndt import bitcast, i64, prange, sizeof, u8
from ndt._abi import CACHED, RANK, STREAMED, TASKS, TRAFFIC
from ndt._loops.cpu.moves import LINE, gather_tile, prefetch_run, repeat_row, scatter_tile
from ndt._loops.cpu.places import locate, share
from ndt._loops.cpu.runs import AHEAD, buffers, run_row
from ndt._loops.plan import Plan, Widest, as_bits, ceiling, is_across, length, moved, size_from, stride, strides

TILES = {
    1: (256, 256),
    2: (128, 128),
    4: (64, 64),
    8: (64, 32),
    16: (32, 32),
}  # width and height, by the size of an element
PACKED_BYTES = 8 << 10
PACKED_ROWS = 16  # short rows are packed in multiples of this, so that the run ends on a whole vector
SHORT_ROW = 32


def walk_rows[F, INS, OUTS, HALVES](plan: Plan, task: i64) -> None:
    """Runs one task's share of the elements, which may start and end in the middle of a row."""
    width = length(plan, 0)
    steps, down = strides[len(INS + OUTS)](plan, 0), strides[len(INS + OUTS)](plan, 1)
    abuts = tuple(step == width for step in down)
    at, stop = share(plan, task, size_from(plan, 0), LINE)
    row, column = divmod(at, width) if at else (0, 0)
    while at < stop:
        places = locate[INS, OUTS](plan, 1, row)
        for _ in range(length(plan, 1) - row % length(plan, 1) if plan[RANK] > 1 else 1):
            count = min(width - column, stop - at)
            if count == 0:
                break
            starts = tuple(moved(place, column * step) for place, step in zip(places, steps))
            run_row[F, INS, OUTS, HALVES](starts, steps, count, plan[TRAFFIC], abuts)
            places = tuple(moved(place, step) for place, step in zip(places, down))
            at, row, column = at + count, row + 1, 0


def rows[F, INS, OUTS, HALVES](plan: Plan) -> None:
    for task in prange(plan[TASKS]):
        walk_rows[F, INS, OUTS, HALVES](plan, task)


def find_tile[INS, OUTS](plan: Plan, tile: i64, width: i64, height: i64) -> Any:
    """Gives a tile's first column, its height, and each operand's element at the start of its first row."""
    rest, y = divmod(tile, ceiling(length(plan, 1), height))
    slab, x = divmod(rest, ceiling(length(plan, 0), width))
    rows = tuple(
        moved(place, y * height * stride(plan, k, 1)) for k, place in enumerate(locate[INS, OUTS](plan, 2, slab))
    )
    return x * width, min(height, length(plan, 1) - y * height), rows


def share_tiles(plan: Plan, task: i64, width: i64, height: i64) -> tuple[i64, i64]:
    return share(plan, task, ceiling(length(plan, 0), width) * ceiling(length(plan, 1), height) * size_from(plan, 2), 1)


def walk_short_rows[F, INS, OUTS, HALVES](plan: Plan, task: i64) -> None:
    """Runs many short rows as one. An operand whose rows do not follow one another is staged in a buffer."""
    N: Final[i64] = len(INS)
    COUNT: Final[i64] = len(INS + OUTS)
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", PACKED_BYTES * COUNT] = []
    spare = buffers[INS + OUTS, PACKED_BYTES](memory)
    width = length(plan, 0)
    most = PACKED_BYTES // Widest[INS, OUTS] // width // PACKED_ROWS * PACKED_ROWS
    across, down = strides[COUNT](plan, 0), strides[COUNT](plan, 1)
    staged = tuple((a, d) != (1, width) for a, d in zip(across, down))
    abuts = tuple(not is_staged for is_staged in staged)
    traffic = CACHED if any(staged[N:]) else plan[TRAFFIC]
    held, held_height = spare, 0
    for tile in range(*share_tiles(plan, task, width, most)):
        _, height, rows = find_tile[INS, OUTS](plan, tile, width, most)
        for k in tuple(range(N)):
            if staged[k] and (rows[k] != held[k] or height > held_height):  # or the buffer still holds it
                if down[k] == 0:
                    repeat_row(as_bits(spare[k]), as_bits(rows[k]), across[k], width, height)
                else:
                    gather_tile(as_bits(spare[k]), width, as_bits(rows[k]), across[k], down[k], width, height)
        held, held_height = rows, height
        dense = tuple(spare[k] if staged[k] else rows[k] for k in range(COUNT))
        run_row[F, INS, OUTS, HALVES](dense, (1,) * COUNT, width * height, traffic, abuts)
        for k in tuple(range(N, COUNT)):
            if staged[k]:
                scatter_tile(as_bits(rows[k]), across[k], down[k], as_bits(spare[k]), width, width, height)


def walk_tiles[F, INS, OUTS, HALVES](plan: Plan, task: i64) -> None:
    """Transposes each transposed input into a buffer, and prefetches its next tile while this one's rows run."""
    N: Final[i64] = len(INS)
    WIDTH: Final[i64] = TILES[Widest[INS, OUTS]][0]
    HEIGHT: Final[i64] = TILES[Widest[INS, OUTS]][1] // (1 if N <= 4 else 8)
    # A row's ends move back to where a cache line of the output starts, so the buffer begins that much earlier.
    MARGIN: Final[i64] = LINE // sizeof(OUTS[0])
    BYTES: Final[i64] = (MARGIN + WIDTH) * HEIGHT * Widest[INS, OUTS]
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", BYTES * N] = []
    spare = buffers[INS, BYTES](memory)
    across, down = strides[len(INS + OUTS)](plan, 0), strides[len(INS + OUTS)](plan, 1)
    staged = tuple(is_across(across[k], down[k]) for k in range(N))
    steps = tuple(1 if is_staged else step for is_staged, step in zip(staged, across)) + across[N:]
    streams = plan[TRAFFIC] == STREAMED and across[N] == 1
    traffic = STREAMED if streams else CACHED
    for tile in range(*share_tiles(plan, task, WIDTH, HEIGHT)):
        x, height, rows = find_tile[INS, OUTS](plan, tile, WIDTH, HEIGHT)
        shifts = streams and (bitcast[i64](rows[N]) | down[N] * sizeof(OUTS[0])) % LINE != 0
        left, right = max(x - MARGIN, 0) if shifts else x, min(x + WIDTH, length(plan, 0))
        corners = tuple(moved(row, left * step) for row, step in zip(rows, across))
        for k in tuple(range(N)):
            if staged[k]:
                gather_tile(
                    as_bits(spare[k]), MARGIN + WIDTH, as_bits(corners[k]), across[k], down[k], right - left, height
                )
        for y in range(height):
            shift = bitcast[i64](moved(rows[N], y * down[N])) % LINE // sizeof(OUTS[0]) if shifts else 0
            start, stop = max(x - shift, 0), right - shift if right < length(plan, 0) else right
            places = tuple(moved(row, y * d + start * a) for row, a, d in zip(rows, across, down))
            for k in tuple(range(N)):
                if streams and staged[k]:
                    for column in range(left + y, right, HEIGHT):
                        prefetch_run(moved(rows[k], column * across[k] + HEIGHT * down[k]), HEIGHT + 1)
                elif streams and across[k] == 1:
                    prefetch_run(moved(places[k], AHEAD * down[k]), WIDTH + 1)
            buffered = tuple(moved(each, y * (MARGIN + WIDTH) + start - left) for each in spare)
            starts = tuple(buffered[k] if staged[k] else places[k] for k in range(N)) + places[N:]
            run_row[F, INS, OUTS, HALVES](starts, steps, stop - start, traffic, (False,) * len(steps))


def tiles[F, INS, OUTS, HALVES](plan: Plan) -> None:
    for task in prange(plan[TASKS]):
        transposes = any(is_across(stride(plan, k, 0), stride(plan, k, 1)) for k in tuple(range(len(INS))))
        if length(plan, 0) < (SHORT_ROW if transposes else PACKED_BYTES // PACKED_ROWS // Widest[INS, OUTS] + 1):
            walk_short_rows[F, INS, OUTS, HALVES](plan, task)
        else:
            walk_tiles[F, INS, OUTS, HALVES](plan, task)
