"""Flash attention for any float dtype, head size, layout and GPU. flash.py is the faster kernel for halves on Hopper.

A block takes a tile of queries, and walks through the keys a tile at a time, so the scores are never stored whole:

    scores  = scale * queries @ keys.T               by the matmul of staged.py
    weights = the online softmax of the scores       softmax.py, which also gives a factor for the earlier sums
    sums    = sums * factor + weights @ values       the weights go through shared memory
"""

import math
from typing import Annotated, Any, Final

from ndt import bitcast, i64, ref, sizeof, u64
from ndt._abi import ALIGNED, ALPHA, COLUMN, DEPTH, KEY, LEFT, RIGHT, ROW, VALUES
from ndt._loops.cuda.places import on_gpu
from ndt._loops.plan import Plan, ceiling, length, moved
from ndt._products.cuda.feeds import MATRIX, copy_now, find_lines, plan_feed
from ndt._products.cuda.results import copy_of
from ndt._products.cuda.softmax import LOG2_E, count_keys, inverse_total, masked, online_softmax
from ndt._products.cuda.staged import multiply, store_tile
from ndt._products.cuda.tiles import MOST_BLOCKS, score_tile, value_tile
from ndt._products.cuda.warps import (
    Extent,
    Height,
    Pitch,
    RowPartners,
    RowStep,
    Run,
    RunsApart,
    Threads,
    add_product,
    no_sums,
    own_corner,
)
from ndt._products.plan import BATCHES, Sum, axes_of, batch_offsets, count_batches, count_seen, factor_of, position_on
from ndt.cuda import __syncthreads, blockIdx, gridDim


def plan_feeds(dtype: Any, dtypes: Any, variant: i64) -> Any:
    scores, values, is_aligned = score_tile(dtype, variant), value_tile(dtype, variant), variant & ALIGNED != 0
    return (
        plan_feed(dtype, dtypes, scores, scores.rows, (MATRIX, LEFT, ROW, DEPTH), True, is_aligned),
        plan_feed(dtype, dtypes, scores, scores.columns, (MATRIX, RIGHT, KEY, DEPTH), True, is_aligned),
        plan_feed(dtype, dtypes, values, values.columns, (MATRIX, VALUES, COLUMN, KEY), False, is_aligned),
    )


type AttentionLayout[T, HELD, VARIANT] = (score_tile(T, VARIANT), value_tile(T, VARIANT), plan_feeds(T, HELD, VARIANT))


def put_weights[TILE, T](tile: list[T], weights: Any) -> None:
    """Writes a thread's weights to shared memory, laid out as the left factor of TILE."""
    PITCH: Final[i64] = Pitch[T, TILE, TILE.rows, TILE.uses_mma]
    down, along = (PITCH, 1) if TILE.uses_mma else (1, PITCH)
    row, key = own_corner[TILE]()
    first = moved(tile, row * down + key * along)
    for k, each in enumerate(weights):
        for n, weight in enumerate(each):
            first[RowStep[TILE, k] * down + (n // Run[TILE] * RunsApart[TILE] + n % Run[TILE]) * along] = weight


def attend_tile[T, INS, SCORES, TILE, FEEDS](plan: Plan, shared: list[T], offsets: Any, top: i64, left: i64) -> Any:
    axes = axes_of(plan)
    values = moved(shared, SCORES.stages * (FEEDS[LEFT].extent + FEEDS[RIGHT].extent))
    weights = moved(values, FEEDS[VALUES].extent)
    queries = find_lines[FEEDS[LEFT]](plan, offsets, top, length(axes, ROW))
    columns = find_lines[FEEDS[VALUES]](plan, offsets, left, length(axes, COLUMN))
    keys, (row, column) = count_keys[INS](axes, offsets), own_corner[TILE]()
    sums, states = no_sums[T, TILE](), ((Sum[T](-math.inf), Sum[T](0)),) * Height[TILE]
    for first in range(0, count_seen(plan, keys, top + TILE.rows - 1), TILE.depth):
        lines = queries, find_lines[FEEDS[RIGHT]](plan, offsets, first, keys)
        __syncthreads()
        copy_now[FEEDS[VALUES]](plan, values, columns, first, min(keys - first, TILE.depth), None)
        scores = multiply[T, SCORES, FEEDS[:2]](plan, shared, lines, 0, length(axes, DEPTH), None)
        seen = tuple(count_seen(plan, keys, top + row + RowStep[TILE, k]) - first - column for k in range(len(scores)))
        updates = tuple(
            online_softmax[T, RowPartners[TILE]](
                masked[Run[TILE], RunsApart[TILE]](each * factor_of[T](plan, ALPHA), max(min(count, TILE.depth), 0)),
                state,
                Sum[T](LOG2_E),
            )
            for each, count, state in zip(scores, seen, states)
        )
        states = tuple(state for _, state, _ in updates)
        put_weights[TILE](weights, tuple(each for each, _, _ in updates))
        __syncthreads()
        sums = tuple(each * factor for each, (_, _, factor) in zip(sums, updates))
        sums = add_product[T, TILE, TILE.uses_mma, False](sums, weights, values)
    return tuple(each * inverse_total[RowPartners[TILE]](total) for each, (_, total) in zip(sums, states))


@on_gpu("THREADS", "RESIDENT")
def run_attention[INS, OUTS, VARIANT, SCORES, TILE, FEEDS, THREADS, RESIDENT](copy: Any) -> None:
    """The last queries see the most keys, so they go first.

    Values wider than a tile take several blocks, each of which computes the scores again.
    """
    shared: Annotated[list[INS[0]], "extern", "__shared__"] = []
    plan = bitcast[Plan](ref(copy))
    axes = axes_of(plan)
    down, across = ceiling(length(axes, ROW), TILE.rows), ceiling(length(axes, COLUMN), TILE.columns)
    for index in range(blockIdx.x, down * across * count_batches(axes), gridDim.x):
        batch, place = divmod(u64(index), u64(down * across))
        y, x = divmod(place, u64(across))
        offsets = batch_offsets[INS](axes, position_on[BATCHES](axes, batch))
        top, left = (down - 1 - i64(y)) * TILE.rows, i64(x) * TILE.columns
        sums = attend_tile[INS[0], INS, SCORES, TILE, FEEDS](plan, shared, offsets, top, left)
        store_tile[None, INS, OUTS, VARIANT, TILE, False](plan, offsets, top, left, sums)


type AttentionBytes[T, SCORES, TILE, FEEDS] = sizeof(T) * (
    SCORES.stages * (FEEDS[LEFT].extent + FEEDS[RIGHT].extent)
    + FEEDS[VALUES].extent
    + Extent[T, TILE, TILE.rows, TILE.uses_mma]
)


def launch_attention[INS, OUTS, VARIANT, SCORES, TILE, FEEDS](plan: Plan) -> None:
    axes = axes_of(plan)
    blocks = ceiling(length(axes, ROW), TILE.rows) * ceiling(length(axes, COLUMN), TILE.columns) * count_batches(axes)
    size = AttentionBytes[INS[0], SCORES, TILE, FEEDS]
    run_attention[INS, OUTS, VARIANT, SCORES, TILE, FEEDS, Threads[TILE], TILE.resident][
        [[min(blocks, MOST_BLOCKS), Threads[TILE], size]]
    ](copy_of[INS](plan))
