"""Matmul and convolution for any dtype and layout. A block has one tile of the output, and takes turns at the depth."""

from typing import Annotated, Any, Final

from ndt import bitcast, i32, i64, ref, sizeof, u64
from ndt._loops.cuda_places import divisor, on_gpu
from ndt._loops.plan import Plan, ceiling, data, length, moved
from ndt._products.cuda_feeds import FILTERS, MATRIX, PIXELS, begin_copy, end_copy, find_lines, plan_feed
from ndt._products.cuda_results import copy_of, store_row
from ndt._products.cuda_shapes import product_tile
from ndt._products.cuda_warps import RowStep, Run, RunsApart, Threads, add_product, no_sums, own_corner
from ndt._products.plan import (
    ALIGNED,
    BATCHES,
    COLUMN,
    DEPTH,
    FILTER_COLUMN,
    LEFT,
    LEFT_DEEP,
    RIGHT,
    RIGHT_DEEP,
    ROW,
    Stored,
    axes_of,
    batch_offsets,
    count_batches,
    count_depth,
    count_rows,
    position_on,
    row_offsets,
)
from ndt.cuda import __syncthreads, blockIdx, gridDim
from ndt.tiles import await_copies, commit_copies

MOST_BLOCKS = 1 << 30
BAND = 8  # rows of tiles that are walked together, so that the blocks that run at once share their factors in the cache


def find_tile[Index](index: Index, down: Index, across: Index) -> tuple[Index, Index, Index]:
    """Its batch, its row and its column."""
    batch, rest = divmod(index, down * across)
    band, place = divmod(rest, BAND * across)
    column, row = divmod(place, min(down - BAND * band, BAND))
    return batch, BAND * band + row, column


def multiply[T, TILE, FEEDS](plan: Plan, shared: list[Stored[T]], lines: Any, depth: i64, divisors: Any) -> Any:
    """The sums for each factor's `lines`. While one stage is used, the others are on their way."""
    STAGE: Final[i64] = FEEDS[0].extent + FEEDS[1].extent
    sums, used, filled = no_sums[T, TILE](), i32(1), i32(0)
    for start in range(0, depth + (TILE.stages - 1) * TILE.depth, TILE.depth):
        await_copies[TILE.stages - 2]()
        __syncthreads()
        tiles = moved(shared, filled * STAGE), moved(shared, filled * STAGE + FEEDS[0].extent)
        left = i32(max(min(depth - start, TILE.depth), 0))
        held = tuple(begin_copy[FEEDS[k]](plan, tiles[k], lines[k], start, left, divisors) for k in (0, 1))
        commit_copies()
        if start >= (TILE.stages - 1) * TILE.depth:
            factors = moved(shared, used * STAGE), moved(shared, used * STAGE + FEEDS[0].extent)
            sums = add_product[T, TILE, FEEDS[0].stays_deep, FEEDS[1].stays_deep](sums, *factors)
        for k in (0, 1):
            end_copy[FEEDS[k]](tiles[k], held[k])
        filled, used = used, i32(0) if used == TILE.stages - 1 else used + 1
    await_copies[0]()
    return sums


def plan_feeds(dtype: Any, variant: i64, convolves: bool) -> Any:
    tile = product_tile(dtype, variant)
    left, right = (
        (PIXELS if convolves else MATRIX, LEFT, ROW, DEPTH),
        (FILTERS if convolves else MATRIX, RIGHT, COLUMN, DEPTH),
    )
    return (
        plan_feed(dtype, tile, tile.rows, left, variant & LEFT_DEEP != 0, variant & ALIGNED != 0),
        plan_feed(dtype, tile, tile.columns, right, variant & RIGHT_DEEP != 0, variant & ALIGNED != 0),
    )


type StagedLayout[T, VARIANT, CONVOLVES] = (product_tile(T, VARIANT), plan_feeds(T, VARIANT, CONVOLVES))


@on_gpu("THREADS", "RESIDENT")
def run_staged[F, INS, OUTS, VARIANT, TILE, FEEDS, THREADS, RESIDENT](copy: Any, divisors: Any) -> None:
    CONVOLVES: Final[bool] = FEEDS[0].form == PIXELS
    shared: Annotated[list[Stored[INS[0]]], "extern", "__shared__"] = []
    plan = bitcast[Plan](ref(copy))
    axes = axes_of(plan)
    rows, columns = count_rows[CONVOLVES](axes), length(axes, COLUMN)
    down, across = ceiling(rows, TILE.rows), ceiling(columns, TILE.columns)
    for index in range(blockIdx.x, down * across * count_batches(axes), gridDim.x):
        batch, y, x = find_tile(u64(index), u64(down), u64(across))
        offsets, top, left = (
            batch_offsets[INS](axes, position_on[BATCHES](axes, batch)),
            i64(y) * TILE.rows,
            i64(x) * TILE.columns,
        )
        lines = tuple(
            find_lines[FEEDS[k]](plan, moved(data[Stored[INS[0]]](axes, k), offsets[k]), first, count)
            for k, first, count in ((LEFT, top, rows), (RIGHT, left, columns))
        )
        sums = multiply[INS[0], TILE, FEEDS](plan, shared, lines, count_depth(axes), divisors)
        row, column = own_corner[TILE]()
        for k, each in enumerate(sums):
            if top + row + RowStep[TILE, k] < rows:
                own = row_offsets[CONVOLVES](axes, offsets, u64(top + row + RowStep[TILE, k]))
                store_row[F, INS, OUTS, VARIANT, Run[TILE], RunsApart[TILE]](plan, own, left + column, each)


def launch_staged[F, INS, OUTS, VARIANT, CONVOLVES, TILE, FEEDS](plan: Plan) -> None:
    axes = axes_of(plan)
    rows, depth = count_rows[CONVOLVES](axes), length(axes, DEPTH)
    blocks = ceiling(rows, TILE.rows) * ceiling(length(axes, COLUMN), TILE.columns) * count_batches(axes)
    size = TILE.stages * (FEEDS[0].extent + FEEDS[1].extent) * sizeof(INS[0])
    divisors = divisor(max(depth, 1)), divisor(length(axes, FILTER_COLUMN))
    run_staged[F, INS, OUTS, VARIANT, TILE, FEEDS, Threads[TILE], TILE.resident][
        [[min(blocks, MOST_BLOCKS), Threads[TILE], size]]
    ](copy_of[INS](plan), divisors)
