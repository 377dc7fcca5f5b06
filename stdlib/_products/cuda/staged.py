"""Matmul and convolution for any dtype, layout and GPU, as a multistage pipeline through shared memory.

A block computes one tile of the output, and walks along the depth a slice at a time. While its warps multiply one slice
(warps.py), the next few are being copied into the other stages (feeds.py). For aligned bf16, for example, each step
adds a 128 x 32 slice times a 32 x 128 one, with three more slices on their way.

A long depth with few tiles would leave most of the GPU idle, so the smallest tile can use split-K. Several blocks each
take one split of the depth and leave their sums in scratch memory, and a second launch adds those up in order.
"""

from typing import Annotated, Any, Final

from ndt import Vector, bitcast, i32, i64, ref, sizeof, static_assert, u64, unroll
from ndt._abi import ALIGNED, COLUMN, DEPTH, FILTER_COLUMN, FIRST_TILE, LEFT, LEFT_DEEP, RIGHT, RIGHT_DEEP, ROW
from ndt._loops.cuda.places import divisor, on_gpu
from ndt._loops.plan import Plan, ceiling, has_scratch, length, moved, scratch
from ndt._products.cuda.feeds import (
    FILTERS,
    MATRIX,
    PIXELS,
    as_whole,
    begin_copy,
    copy_now,
    end_copy,
    find_lines,
    nothing_held,
    plan_feed,
)
from ndt._products.cuda.results import copy_of, store_row
from ndt._products.cuda.tiles import MOST_BLOCKS, product_tile
from ndt._products.cuda.warps import Height, RowStep, Run, RunsApart, Threads, Width, add_product, no_sums, own_corner
from ndt._products.plan import (
    BATCHES,
    Stored,
    Sum,
    axes_of,
    batch_offsets,
    count_batches,
    count_depth,
    count_rows,
    position_on,
    row_offsets,
)
from ndt._tuning import SMALL
from ndt.cuda import __syncthreads, __syncthreads_and, blockIdx, gridDim, multiprocessor_count, threadIdx
from ndt.tiles import await_copies, commit_copies

SHORTEST_SPLIT, MOST_SPLITS = 256, 64
MOST_SCRATCH = 10_000_000  # in bytes. Merging more than this costs as much as splitting gains
BAND = 8  # rows of tiles that are walked together, so that the blocks that run at once share their factors in the cache


type MaySplit[VARIANT] = VARIANT // FIRST_TILE == SMALL


def find_tile[Index](index: Index, down: Index, across: Index) -> tuple[Index, Index, Index]:
    """Gives the batch, row and column of the tile with this index. Tiles go down each column of a band, then across."""
    batch, rest = divmod(index, down * across)
    band, place = divmod(rest, BAND * across)
    column, row = divmod(place, min(down - BAND * band, BAND))
    return batch, BAND * band + row, column


def tiles_of[FEEDS, T](shared: list[T], stage: i32) -> tuple[list[T], list[T]]:
    first = moved(shared, stage * i32(FEEDS[0].extent + FEEDS[1].extent))
    return first, moved(first, FEEDS[0].extent)


def multiply[T, TILE, FEEDS](
    plan: Plan, shared: list[Stored[T]], lines: Any, first: i64, depth: i64, divisors: Any
) -> Any:
    """The main loop, which gives a thread's sums for each factor's `lines`, over `depth` depths from `first` on.

    While one stage is multiplied, the others are being loaded. The last slice, which may be ragged, goes first, so that
    the loop itself copies only whole ones.
    """
    AHEAD: Final[i64] = TILE.stages - 1
    # A factor that goes through registers is loaded first, since it is needed soonest. Otherwise the right one is.
    ORDER: Final[i64] = 1 if FEEDS[1].is_async and not FEEDS[0].is_async else -1
    static_assert(AHEAD > 0, "a pipeline needs two stages")
    steps, sums, used, filled = ceiling(depth, TILE.depth), no_sums[T, TILE](), i32(0), i32(AHEAD)
    is_inside = all(line[1] == FEEDS[k].width for k in (0, 1) if FEEDS[k].width > 1 for line in lines[k])
    is_inside = __syncthreads_and(is_inside) and max(feed.width for feed in FEEDS) > 1
    for stage in unroll(range(AHEAD), 1):
        start, tiles = (stage - 1 if stage else steps - 1) * TILE.depth, tiles_of[FEEDS, Stored[T]](shared, stage)
        for k in (0, 1):
            if stage < steps:
                copy_now[FEEDS[k]](plan, tiles[k], lines[k], first + start, min(depth - start, TILE.depth), divisors)
        commit_copies()
    for step in range(steps):
        await_copies[AHEAD - 1]()
        __syncthreads()
        tiles, held = tiles_of[FEEDS, Stored[T]](shared, filled), (nothing_held[FEEDS[0]](), nothing_held[FEEDS[1]]())
        start = first + (step + AHEAD - 1) * TILE.depth
        if is_inside and step + AHEAD < steps:
            whole = tuple(as_whole[FEEDS[k]](lines[k]) for k in (0, 1))
            begun = tuple(
                begin_copy[FEEDS[k]](plan, tiles[k], whole[k], start, None, divisors) for k in (0, 1)[::ORDER]
            )
            held = begun[::ORDER]
        elif step + AHEAD < steps:
            held = tuple(begin_copy[FEEDS[k]](plan, tiles[k], lines[k], start, None, divisors) for k in (0, 1))
        commit_copies()
        sums = add_product[T, TILE, FEEDS[0].stays_deep, FEEDS[1].stays_deep](
            sums, *tiles_of[FEEDS, Stored[T]](shared, used)
        )
        for k in (0, 1):
            # Without this branch, nvcc moves a pack's conversion up before the product, where it waits for its load.
            if FEEDS[k].width == 1 or step + AHEAD < steps:
                end_copy[FEEDS[k]](tiles[k], held[k])
        filled, used = used, i32(0) if used == AHEAD else used + 1
    await_copies[0]()
    return sums


def plan_feeds(dtype: Any, dtypes: Any, variant: i64, convolves: bool) -> Any:
    tile = product_tile(dtype, variant)
    left, right = (
        (PIXELS if convolves else MATRIX, LEFT, ROW, DEPTH),
        (FILTERS if convolves else MATRIX, RIGHT, COLUMN, DEPTH),
    )
    return (
        plan_feed(dtype, dtypes, tile, tile.rows, left, variant & LEFT_DEEP != 0, variant & ALIGNED != 0),
        plan_feed(dtype, dtypes, tile, tile.columns, right, variant & RIGHT_DEEP != 0, variant & ALIGNED != 0),
    )


type StagedLayout[T, HELD, VARIANT, CONVOLVES] = (product_tile(T, VARIANT), plan_feeds(T, HELD, VARIANT, CONVOLVES))


def store_tile[F, INS, OUTS, VARIANT, TILE, CONVOLVES](
    plan: Plan, offsets: Any, top: i64, left: i64, sums: Any
) -> None:
    row, column = own_corner[TILE]()
    for k, each in enumerate(sums):
        if top + row + RowStep[TILE, k] < count_rows[CONVOLVES](axes_of(plan)):
            own = row_offsets[CONVOLVES](axes_of(plan), offsets, u64(top + row + RowStep[TILE, k]))
            store_row[F, INS, OUTS, VARIANT, Run[TILE], RunsApart[TILE]](plan, own, left + column, each)


def add_splits[T, TILE](own: Any, apart: i64, splits: i64) -> Any:
    sums = no_sums[T, TILE]()
    for split in unroll(range(splits), 2):
        sums = tuple(each + own[split * apart + k * Threads[TILE]] for k, each in enumerate(sums))
    return sums


@on_gpu("THREADS", "RESIDENT")
def run_staged[F, INS, OUTS, VARIANT, TILE, FEEDS, THREADS, RESIDENT](
    copy: Any, divisors: Any, partial: Any, splits: i64, merges: bool
) -> None:
    """With several splits, blockIdx.y picks one and the block stores its partial sums.

    A second launch, with `merges`, adds those up and applies the epilogue.
    """
    CONVOLVES: Final[bool] = FEEDS[0].form == PIXELS
    shared: Annotated[list[Stored[INS[0]]], "extern", "__shared__"] = []
    plan = bitcast[Plan](ref(copy))
    axes = axes_of(plan)
    rows, columns = count_rows[CONVOLVES](axes), length(axes, COLUMN)
    down, across = ceiling(rows, TILE.rows), ceiling(columns, TILE.columns)
    is_split, first, depth = MaySplit[VARIANT] and splits > 1, 0, count_depth(axes)
    if is_split:
        share = ceiling(depth, splits * TILE.depth) * TILE.depth
        first, depth = blockIdx.y * share, max(min(depth - blockIdx.y * share, share), 0)
    for index in range(blockIdx.x, down * across * count_batches(axes), gridDim.x):
        batch, y, x = find_tile(u64(index), u64(down), u64(across))
        offsets = batch_offsets[INS](axes, position_on[BATCHES](axes, batch))
        top, left = i64(y) * TILE.rows, i64(x) * TILE.columns
        own, apart = moved(partial, index * Height[TILE] * THREADS + threadIdx.x), gridDim.x * Height[TILE] * THREADS
        if is_split and merges:
            sums = add_splits[INS[0], TILE](own, apart, splits)
        else:
            lines = tuple(
                find_lines[FEEDS[k]](plan, offsets, start, count)
                for k, start, count in ((LEFT, top, rows), (RIGHT, left, columns))
            )
            sums = multiply[INS[0], TILE, FEEDS](plan, shared, lines, first, depth, divisors)
        if is_split and not merges:
            for k, each in enumerate(sums):
                own[blockIdx.y * apart + k * THREADS] = each
        else:
            store_tile[F, INS, OUTS, VARIANT, TILE, CONVOLVES](plan, offsets, top, left, sums)


type StagedBytes[T, TILE, FEEDS] = TILE.stages * (FEEDS[0].extent + FEEDS[1].extent) * sizeof(T)


def launch_staged[F, INS, OUTS, VARIANT, CONVOLVES, TILE, FEEDS](plan: Plan) -> None:
    TILE_BYTES: Final[i64] = TILE.rows * TILE.columns * sizeof(Sum[INS[0]])
    axes, splits = axes_of(plan), 1
    down, across = ceiling(count_rows[CONVOLVES](axes), TILE.rows), ceiling(length(axes, COLUMN), TILE.columns)
    tiles = down * across * count_batches(axes)
    if MaySplit[VARIANT]:
        blocks = min(TILE.resident * multiprocessor_count(), MOST_SCRATCH // TILE_BYTES)
        splits = max(min(blocks // tiles, count_depth(axes) // SHORTEST_SPLIT, MOST_SPLITS), 1)
    if splits > 1 and not has_scratch(plan, splits * tiles * TILE_BYTES):
        return
    size = StagedBytes[INS[0], TILE, FEEDS]
    divisors = divisor(max(length(axes, DEPTH), 1)), divisor(length(axes, FILTER_COLUMN))
    for merges in range(1 + (splits > 1)):
        run_staged[F, INS, OUTS, VARIANT, TILE, FEEDS, Threads[TILE], TILE.resident][
            [[[min(tiles, MOST_BLOCKS), 1 if merges else splits], Threads[TILE], size]]
        ](copy_of[INS](plan), divisors, scratch[Vector[Sum[INS[0]], Width[TILE]]](plan), splits, merges == 1)
