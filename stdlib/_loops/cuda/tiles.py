"""The GPU's loops for element-wise ops with a transposed input, as in a + b.T.

Reading `b` in the output's order would waste most of each memory transaction. So a block reads a tile of `b` along b's
own rows, transposes it in shared memory, and then computes and stores along the output's rows.

    wide_tiles    every row is whole, aligned packs     run_tiles, a pack at a time
    tiles         rows are long, but not aligned        run_shifted_tiles, whose tiles overlap so that packs align
    tiles         anything else                         run_tiles, an element at a time
"""

from typing import Annotated, Any, Final

from ndt import i32, i64, sizeof, u32
from ndt._abi import FEW_AXES
from ndt._loops.cuda.moves import (
    Lanes,
    Pack,
    evaluate_packs,
    fetch,
    load_pack,
    pack,
    past_boundary,
    put,
    repeat,
    settle,
    store_pack,
    store_whole,
)
from ndt._loops.cuda.places import divisors, locate, on_gpu, operands_of, split
from ndt._loops.plan import BITS, Plan, Widest, ceiling, data, is_across, length, moved, size_from, stride
from ndt.cuda import __syncthreads, blockIdx, threadIdx

TILE_THREADS = 256
# Width and height, by the size of an element. Unaligned rows are slow to write at their ends, so theirs are wider.
WIDE_TILES = {1: (128, 128), 2: (64, 64), 4: (64, 64), 8: (32, 32), 16: (32, 32)}
NARROW_TILES = {1: (128, 64), 2: (128, 64), 4: (128, 32), 8: (64, 32), 16: (32, 32)}
# The narrow tiles for two inputs of one size.
PAIRED_TILES = {1: (64, 64), 2: (64, 64), 4: (128, 32), 8: (64, 32), 16: (32, 32)}
# These also have the margin by which tiles overlap, and the shortest side of an array on which they pay.
SHIFTED_TILES = {1: (256, 64, 16, 640), 2: (128, 64, 16, 240), 4: (64, 64, 8, 112), 8: (32, 64, 4, 64)}

type Side[TILES, INS, OUTS, AXIS] = TILES[Widest[INS, OUTS]][AXIS]


def walk[COUNT](first: Any, step: i64) -> Any:
    """Gives COUNT pointers, `step` apart. Adding is cheaper than multiplying in 64 bits."""
    if COUNT == 1:
        return (first,)
    return (first, *walk[COUNT - 1](moved(first, step), step))


def find_spot[LANES, SIDE]() -> tuple[i32, i32, i32]:
    """In a tile whose lines are SIDE long: this thread's place in a line, its first line, and the step to its next."""
    return threadIdx.x * LANES % SIDE, threadIdx.x * LANES // SIDE, TILE_THREADS * LANES // SIDE


def walk_tile[PASSES](corner: Any, strides: Any, size: Any, spot: Any) -> Any:
    """This thread's packs: the address of each, and whether it is inside."""
    x, y, step = spot
    lines: i32 = size[1] - y if x < size[0] else 0
    places = walk[PASSES](moved(corner, x * strides[0] + y * strides[1]), step * strides[1])
    return tuple((place, i32(k) * step < lines) for k, place in enumerate(places))


def load_tile[B, LANES, PASSES](corner: list[B], value: Any, strides: Any, size: Any, spot: Any) -> Any:
    if not corner:
        return tuple(repeat[B, LANES](value) for _ in range(PASSES))
    places = walk_tile[PASSES](corner, strides, size, spot)
    if LANES > 1 and strides[0] == 0:
        return tuple(pack[B, LANES](place[0] if inside else 0) for place, inside in places)
    return tuple(load_pack[B, LANES](place) if inside else Pack[B, LANES]() for place, inside in places)


def transpose_tile[B, LANES, WIDTH, HEIGHT](packs: Any, spots: Any) -> Any:
    """Transposes through shared memory: packs go in along lines of HEIGHT, and come out at `spots` along lines of
    WIDTH. Padding after every LANES lines spreads a column over all the banks, which avoids conflicts.
    """
    GAP: Final[i32] = max(LANES, 4 // sizeof(B))
    tile: Annotated[list[B], "__shared__", WIDTH * HEIGHT + WIDTH // LANES * GAP] = []
    __syncthreads()
    x, y, step = find_spot[LANES, HEIGHT]()
    for k in tuple(range(len(packs))):
        store_pack[B, LANES](moved(tile, line_start[LANES, HEIGHT, GAP](y + i32(k) * step) + x), packs[k])
    __syncthreads()
    return tuple(
        pack[B, LANES](tuple(tile[line_start[LANES, HEIGHT, GAP](left + i32(lane)) + top] for lane in range(LANES)))
        for left, top in spots
    )


def line_start[LANES, HEIGHT, GAP](line: u32) -> i32:
    return i32(line) * HEIGHT + i32(line // LANES) * GAP


@on_gpu(TILE_THREADS)
def run_tiles[F, INS, OUTS, LANES, WIDTH, HEIGHT](
    operands: Any, axes: Any, columns: i32, lines: i32, crossed: Any
) -> None:
    """Runs one tile whose packs are all aligned and whole, as packs of a single element always are.

    `crossed` says of each input whether it is transposed.
    """
    N: Final[i64] = len(INS)
    PASSES: Final[i64] = WIDTH * HEIGHT // (TILE_THREADS * LANES)
    rest, across = split(blockIdx.x, axes[0])
    slab, down = split(rest, axes[1])
    left, top = i32(across * WIDTH), i32(down * HEIGHT)
    size = columns - left, lines - top
    spot, transposed_spot = find_spot[LANES, WIDTH](), find_spot[LANES, HEIGHT]()
    corners = tuple(
        moved(place, left * strides[0] + top * strides[1])
        for place, (_, _, strides) in zip(locate[2](operands, axes, slab), operands)
    )
    loaded = tuple(
        load_tile[BITS[sizeof(T)], LANES, PASSES](
            corner,
            number,
            *((strides[1::-1], size[::-1], transposed_spot) if is_transposed else (strides[:2], size, spot)),
        )
        for T, corner, is_transposed, (_, number, strides) in zip(INS, corners, crossed, operands)
    )
    spots = tuple((spot[0], spot[1] + i32(k) * spot[2]) for k in range(PASSES))
    packs = tuple(
        transpose_tile[BITS[sizeof(T)], LANES, WIDTH, HEIGHT](each, spots) if is_transposed else each
        for T, each, is_transposed in zip(INS, loaded, crossed)
    )
    places = tuple(walk_tile[PASSES](corners[k], operands[k][2], size, spot) for k in range(N, len(operands)))
    for which in tuple(range(PASSES)):
        if places[0][which][1]:
            results = evaluate_packs[F, INS, OUTS, LANES](tuple(each[which] for each in packs))
            for k in tuple(range(len(OUTS))):
                store_whole[BITS[sizeof(OUTS[k])], LANES](places[k][which][0], results[k])


def fetch_tile[B, LANES, HEIGHT](slab: list[B], strides: Any, size: Any, corner: Any, spots: Any) -> Any:
    """Starts to load a thread's packs of one input. Positions outside the array repeat the nearest one inside."""
    x, y, step = find_spot[LANES, HEIGHT]()
    is_transposed = is_across(strides[0], strides[1])
    nothing = Pack[B, LANES](), u32(0), u32(0)
    down, width = (strides[0], size[1]) if is_transposed else (strides[1], size[0])
    places = tuple(
        (corner[1] + x, min(max(corner[0] + y + i32(k) * step, 0), size[0] - 1))
        if is_transposed
        else (corner[0] + column, min(corner[1] + line, size[1] - 1))
        for k, (column, line) in enumerate(spots)
    )
    return tuple(
        fetch[B, LANES, True](moved(slab, u32(line) * down), column, width)
        if slab and -LANES < column < width
        else nothing
        for column, line in places
    )


def settle_tile[B, LANES, WIDTH, HEIGHT](fetched: Any, operand: Any, spots: Any) -> Any:
    pointer, number, strides = operand
    if not pointer:
        return tuple(repeat[B, LANES](number) for _ in fetched)
    packs = tuple(settle[B, LANES](each) for each in fetched)
    return transpose_tile[B, LANES, WIDTH, HEIGHT](packs, spots) if is_across(strides[0], strides[1]) else packs


@on_gpu(TILE_THREADS)
def run_shifted_tiles[F, INS, OUTS, LANES, WIDTH, HEIGHT, MARGIN](
    operands: Any, axes: Any, columns: i32, lines: i32
) -> None:
    """Runs one tile whose rows are not aligned.

    Each row is shifted to start where the first output is aligned, so tiles overlap by MARGIN. A thread's rows are 32
    apart, which gives them all the same shift. A warp has 8 packs in each of 4 rows, which start in different banks.
    """
    N: Final[i64] = len(INS)
    APART: Final[u32] = max(LANES // 4, 1)
    rest, across = split(blockIdx.x, axes[0])
    slab, down = split(rest, axes[1])
    slabs = locate[2](operands, axes, slab)
    left, top = i32(across) * (WIDTH - MARGIN) - MARGIN, i32(down) * HEIGHT
    x, eighth = i32(u32(threadIdx.x) % 8) * LANES, u32(threadIdx.x) // 8
    y = i32(eighth % 4 * APART + eighth // 4 % APART + eighth // (4 * APART) * (4 * APART))
    shift = -past_boundary[BITS[sizeof(OUTS[0])], MARGIN](moved(slabs[N], (top + y) * operands[N][2][1])) & MARGIN - 1
    steps = tuple((i32(i), i32(j)) for j in range(0, HEIGHT, 32) for i in range(0, WIDTH, 8 * LANES))
    spots = tuple((min(x + i, WIDTH - MARGIN - LANES) + shift, y + j) for i, j in steps)
    fetched = tuple(
        fetch_tile[BITS[sizeof(T)], LANES, HEIGHT](start, strides, (columns, lines), (left, top), spots)
        for T, start, (_, _, strides) in zip(INS, slabs, operands)
    )
    packs = tuple(
        settle_tile[BITS[sizeof(T)], LANES, WIDTH, HEIGHT](each, operand, spots)
        for T, each, operand in zip(INS, fetched, operands)
    )
    for which in tuple(range(len(spots))):
        column, line = left + spots[which][0], top + spots[which][1]
        if x + steps[which][0] < WIDTH - MARGIN and -LANES < column < columns and line < lines:
            results = evaluate_packs[F, INS, OUTS, LANES](tuple(each[which] for each in packs))
            for k in tuple(range(len(OUTS))):
                offset = u32(line) * operands[N + k][2][1]
                put[BITS[sizeof(OUTS[k])], LANES](moved(slabs[N + k], offset), column, columns, results[k])


def launch_tiles[F, INS, OUTS, LANES, WIDTH, HEIGHT, MARGIN](plan: Plan) -> None:
    columns, lines = length(plan, 0), length(plan, 1)
    across, down = ceiling(columns + MARGIN, WIDTH - MARGIN), ceiling(lines, HEIGHT)
    operands, axes = operands_of[INS + OUTS, FEW_AXES, i64](plan), divisors[FEW_AXES](plan, across, down)
    blocks = across * down * size_from(plan, 2)
    if MARGIN:
        run_shifted_tiles[F, INS, OUTS, LANES, WIDTH, HEIGHT, MARGIN][[[blocks, TILE_THREADS]]](
            operands, axes, columns, lines
        )
    else:
        crossed = tuple(is_across(strides[0], strides[1]) for _, _, strides in operands[: len(INS)])
        run_tiles[F, INS, OUTS, LANES, WIDTH, HEIGHT][[[blocks, TILE_THREADS]]](operands, axes, columns, lines, crossed)


# Each thread holds its share of every input in registers, so an op with more inputs takes a shorter tile.
type Height[TILES, INS, OUTS] = max(Side[TILES, INS, OUTS, 1] // (1 if len(INS) <= 2 else 2), 16)


def has_runs[N, COUNT](plan: Plan) -> bool:
    """Whether each array's elements are neighbours along the axis that it is walked on."""
    return all(
        not data[u32](plan, k) or stride(plan, k, k < N and is_across(stride(plan, k, 0), stride(plan, k, 1))) == 1
        for k in range(COUNT)
    )


def tiles[F, INS, OUTS](plan: Plan) -> None:
    if len(INS) <= 2 and Lanes[INS, OUTS] > 1:
        WIDTH: Final[i64] = Side[SHIFTED_TILES, INS, OUTS, 0]
        HEIGHT: Final[i64] = Side[SHIFTED_TILES, INS, OUTS, 1]
        MARGIN: Final[i64] = Side[SHIFTED_TILES, INS, OUTS, 2]
        is_large = min(length(plan, 0), length(plan, 1)) >= Side[SHIFTED_TILES, INS, OUTS, 3]
        if is_large and has_runs[len(INS), len(INS + OUTS)](plan):
            launch_tiles[F, INS, OUTS, Lanes[INS, OUTS], WIDTH, HEIGHT, MARGIN](plan)
            return
    if [sizeof(T) for T in INS] == [Widest[INS, OUTS]] * 2:
        launch_tiles[F, INS, OUTS, 1, Side[PAIRED_TILES, INS, OUTS, 0], Height[PAIRED_TILES, INS, OUTS], 0](plan)
    else:
        launch_tiles[F, INS, OUTS, 1, Side[NARROW_TILES, INS, OUTS, 0], Height[NARROW_TILES, INS, OUTS], 0](plan)


def wide_tiles[F, INS, OUTS](plan: Plan) -> None:
    launch_tiles[F, INS, OUTS, Lanes[INS, OUTS], Side[WIDE_TILES, INS, OUTS, 0], Height[WIDE_TILES, INS, OUTS], 0](plan)
