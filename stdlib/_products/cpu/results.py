"""Shares a product's work among the CPU's threads, and stores its sums through the epilogue.

Each element of the output becomes F(alpha * sum + beta * output, the epilogue's other inputs...).
"""

from typing import Any

from ndt import atomic_add, i64, prange
from ndt._abi import ALPHA, BETA, COLUMN, TASKS
from ndt._loops.cpu.moves import read
from ndt._loops.cpu.runs import simd
from ndt._loops.plan import Plan, advanced, ceiling, data, moved, strides
from ndt._products.plan import Sum, axes_of, factor_of, finish

ENOUGH = 4  # the number of pieces for each thread from which an uneven share costs little


def take_pieces(plan: Plan, taken: list[i64], count: i64) -> tuple[i64, i64]:
    """Claims the next few of `count` pieces of work from a shared counter. The range is empty when none is left."""
    each = ceiling(count, 16 * ENOUGH * axes_of(plan)[TASKS])
    first = atomic_add(taken, each)
    return first, min(first + each, count)


def is_even(plan: Plan, pieces: i64) -> bool:
    tasks = axes_of(plan)[TASKS]
    return pieces % tasks == 0 or pieces >= ENOUGH * tasks


def finish_at[F, INS, OUTS](places: Any, steps: Any, total: Sum[INS[0]], x: i64) -> None:
    others = tuple(read(place, x * step) for place, step in zip(places[:-1], steps[:-1]))
    places[-1][x * steps[-1]] = finish[F, INS[0], OUTS[0]](total, others)


@simd
def store_run[F, INS, OUTS](plan: Plan, offsets: Any, first: i64, sums: list[Sum[INS[0]]], count: i64) -> None:
    """Stores `count` sums of one row, from the column `first` on. `offsets` has each operand's offset for that row."""
    axes, alpha = axes_of(plan), factor_of[INS[0]](plan, ALPHA)
    steps = strides[len(offsets)](axes, COLUMN)
    at = advanced(offsets, steps, first)
    places = tuple(moved(data[T](axes, k), at[k]) for k, T in enumerate(INS + OUTS))[2:]
    if plan[BETA]:
        beta, out = factor_of[INS[0]](plan, BETA), places[-1]
        for x in range(count):
            sums[x] = alpha * sums[x] + beta * Sum[INS[0]](read(out, x * steps[-1]))
        alpha = 1
    if all(step == 1 for step in steps[2:]):
        for x in prange(count):
            finish_at[F, INS, OUTS](places, (1,) * len(places), alpha * sums[x], x)
    else:
        for x in range(count):
            finish_at[F, INS, OUTS](places, steps[2:], alpha * sums[x], x)
