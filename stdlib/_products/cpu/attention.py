"""Attention on the CPU, by the method of flash attention, so the matrix of all the scores is never stored.

A task takes a few vectors' worth of queries, and walks through the keys a block at a time, with an online softmax:

    scores  = scale * keys @ queries                  for this block only
    factor  = exp(old highest - new highest)          the highest score so far, for each query
    weights = exp(scores - new highest)
    totals  = totals * factor + sum(weights)
    sums    = sums * factor + values.T @ weights      and at the end the result is sums / totals

Each query is a column, of the scores and of the sums, so that the softmax works on whole vectors. One or two queries
would leave those mostly empty, so they go through the matrix-vector product instead.
"""

import math
from typing import Any

import ndt
from ndt import i64, prange, sizeof
from ndt._abi import ALPHA, COLUMN, DEPTH, KEY, KEY_COUNT, LEFT, RIGHT, ROW, TASKS, VALUES
from ndt._loops.cpu.runs import simd
from ndt._loops.plan import Plan, ceiling, data, has_scratch, length, moved, scratch, stride
from ndt._products.cpu.kernel import (
    HEIGHT,
    GreatestWidth,
    Lanes,
    Width,
    clear_tile,
    multiply_panel,
    pack_run,
    pack_tile,
)
from ndt._products.cpu.results import take_pieces
from ndt._products.cpu.vectors import add_product
from ndt._products.plan import BATCHES, Sum, axes_of, batch_offsets, count_batches, count_seen, factor_of, position_on

KEYS = 16 * HEIGHT
FEW_QUERIES = 2


def lay_out[S](axes: Plan, memory: list[S]) -> Any:
    """Cuts a task's scratch memory into its queries, sums, scores, highest scores, totals, factors, and packed keys or
    values. Gives those, and their total size.
    """
    size, value_size = length(axes, DEPTH), ceiling(length(axes, COLUMN), HEIGHT) * HEIGHT
    ends = (
        size * Width[S],
        value_size * Width[S],
        KEYS * Width[S],
        Width[S],
        Width[S],
        Width[S],
        KEYS * ceiling(max(size, value_size), 16) * 16,
    )
    return tuple(moved(memory, sum(ends[:k])) for k in range(len(ends))), sum(ends)


def weight_of[S](score: S, highest: S) -> S:
    """exp(score - highest). A query that has seen no key has a highest score of -inf, and must get 0 and not NaN."""
    return ndt.exp(score - (S(0) if highest == -math.inf else highest))


@simd
def online_softmax[S](
    scores: list[S], highest: list[S], totals: list[S], factors: list[S], count: i64, width: i64
) -> None:
    """Replaces a block's scores by their weights, and updates `highest` and `totals`.

    It sets `factors` to what the earlier sums must be scaled by.
    """
    for x in prange(width):
        factors[x] = highest[x]
    for key in range(count):
        for x in prange(width):
            highest[x] = max(highest[x], scores[key * Width[S] + x])
    for x in prange(width):
        factors[x] = weight_of(factors[x], highest[x])
        totals[x] *= factors[x]
    for key in range(count):
        for x in prange(width):
            scores[key * Width[S] + x] = weight_of(scores[key * Width[S] + x], highest[x])
            totals[x] += scores[key * Width[S] + x]


def attend_columns[T, S](plan: Plan, memory: list[S], origins: Any, keys: i64, top: i64, count: i64) -> None:
    """Leaves in `memory` the sums and totals of `count` queries, from the query `top` on."""
    axes, scale = axes_of(plan), factor_of[T](plan, ALPHA)
    queries, sums, scores, highest, totals, factors, held = lay_out(axes, memory)[0]
    size, value_size, width = length(axes, DEPTH), length(axes, COLUMN), ceiling(count, Lanes[S]) * Lanes[S]
    # A masked key has a weight of 0, which still makes a NaN of an infinite value. So that it does so for the same
    # queries whichever CPU this is built for, the keys are those that the widest group of queries would walk through.
    last = min(ceiling(top + count, GreatestWidth[S]) * GreatestWidth[S], length(axes, ROW)) - 1
    pitch, seen = ceiling(value_size, HEIGHT) * HEIGHT, count_seen(plan, keys, last)
    pack_tile[T](queries, Width[S], origins[LEFT], stride(axes, LEFT, ROW), stride(axes, LEFT, DEPTH), count, size)
    clear_tile(moved(queries, count), Width[S], width - count, size)
    clear_tile(sums, Width[S], width, pitch)
    for x in range(width):
        highest[x], totals[x] = -math.inf, 0
    for first in range(0, seen, KEYS):
        block = min(seen - first, KEYS)
        of_keys, of_values = (moved(origins[k], first * stride(axes, k, KEY)) for k in (RIGHT, VALUES))
        pack_tile[T](held, size, of_keys, stride(axes, RIGHT, DEPTH), stride(axes, RIGHT, KEY), size, block)
        clear_tile(moved(held, block * size), size, size, -block % HEIGHT)
        for key in range(0, block, HEIGHT):
            multiply_panel(
                moved(scores, key * Width[S]), Width[S], moved(held, key * size), size, 1, queries, size, width, False
            )
        for key in range(block):
            blind = first + key + 1 - count_seen(plan, keys, top)  # each query sees a key more than the one before
            for x in range(width):
                scores[key * Width[S] + x] = S(-math.inf) if x < blind else scores[key * Width[S] + x] * scale
        online_softmax(scores, highest, totals, factors, block, width)
        pack_tile[T](held, pitch, of_values, stride(axes, VALUES, COLUMN), stride(axes, VALUES, KEY), value_size, block)
        clear_tile(moved(held, value_size), pitch, pitch - value_size, block)
        for y in range(pitch):
            for x in range(width):
                sums[y * Width[S] + x] *= factors[x]
        for y in range(0, pitch, HEIGHT):
            multiply_panel(moved(sums, y * Width[S]), Width[S], moved(held, y), 1, pitch, scores, block, width, True)


def attend_one[T, S](plan: Plan, memory: list[S], origins: Any, seen: i64) -> None:
    """As attend_columns for a single query, which sees the first `seen` keys."""
    axes, scale = axes_of(plan), factor_of[T](plan, ALPHA)
    query, sums, scores, _, totals, _, _ = lay_out(axes, memory)[0]
    size, value_size, highest = length(axes, DEPTH), length(axes, COLUMN), S(-math.inf)
    pack_run[T](query, origins[LEFT], stride(axes, LEFT, DEPTH), size)
    clear_tile(sums, 0, value_size, 1)
    totals[0] = 0
    for first in range(0, seen, KEYS):
        block, earlier = min(seen - first, KEYS), highest
        of_keys, of_values = (moved(origins[k], first * stride(axes, k, KEY)) for k in (RIGHT, VALUES))
        clear_tile(scores, 0, block, 1)
        add_product[T](scores, query, of_keys, stride(axes, RIGHT, KEY), stride(axes, RIGHT, DEPTH), block, size)
        for key in range(block):
            scores[key] *= scale
            highest = max(highest, scores[key])
        factor, total = weight_of(earlier, highest), S(0)
        for key in range(block):
            scores[key] = weight_of(scores[key], highest)
        for key in range(block):
            total += scores[key]
        totals[0] = totals[0] * factor + total
        for x in range(value_size):
            sums[x] *= factor
        add_product[T](
            sums, scores, of_values, stride(axes, VALUES, COLUMN), stride(axes, VALUES, KEY), value_size, block
        )


def attend_piece[T, HELD, OUTS, S](plan: Plan, memory: list[S], offsets: Any, top: i64, count: i64) -> None:
    axes = axes_of(plan)
    origins = tuple(
        moved(data[HELD[k]](axes, k), offsets[k] + top * stride(axes, k, ROW)) for k in (LEFT, RIGHT, VALUES)
    )
    keys = max(min(data[HELD[KEY_COUNT]](axes, KEY_COUNT)[offsets[KEY_COUNT]], length(axes, KEY)), 0)
    is_alone = length(axes, ROW) <= FEW_QUERIES
    if is_alone:
        attend_one[T](plan, memory, origins, count_seen(plan, keys, top))
    else:
        attend_columns[T](plan, memory, origins, keys, top, count)
    _, sums, _, _, totals, _, _ = lay_out(axes, memory)[0]
    for x in range(count):
        out = moved(data[OUTS[0]](axes, len(HELD)), offsets[-1] + (top + x) * stride(axes, len(HELD), ROW))
        inverse, step = 1 / totals[x] if totals[x] else S(0), stride(axes, len(HELD), COLUMN)
        for y in range(length(axes, COLUMN)):
            out[y * step] = sums[y * (1 if is_alone else Width[S]) + x] * inverse


def count_held[T](plan: Plan) -> i64:
    """How many sums' worth of scratch memory each task needs."""
    return lay_out(axes_of(plan), scratch[Sum[T]](plan))[1]


def take_queries[T, HELD, OUTS](plan: Plan, task: i64, taken: list[i64]) -> None:
    """Takes groups of queries until none is left. The last queries see the most keys, so they go first."""
    axes, memory = axes_of(plan), moved(scratch[Sum[T]](plan), task * count_held[T](plan))
    each = 1 if length(axes, ROW) <= FEW_QUERIES else Width[Sum[T]]
    down = ceiling(length(axes, ROW), each)
    while (pieces := take_pieces(plan, taken, down * count_batches(axes)))[0] < pieces[1]:
        for piece in range(pieces[0], pieces[1]):
            batch, y = divmod(piece, down)
            offsets, top = batch_offsets[HELD](axes, position_on[BATCHES](axes, batch)), (down - 1 - y) * each
            attend_piece[T, HELD, OUTS](plan, memory, offsets, top, min(length(axes, ROW) - top, each))


def has_room_to_attend[T](plan: Plan) -> bool:
    return has_scratch(plan, axes_of(plan)[TASKS] * count_held[T](plan) * sizeof(Sum[T]))
