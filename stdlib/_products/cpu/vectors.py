"""A vector times a matrix on the CPU (GEMV). Memory limits its speed, so the matrix is read once, without packing.

x @ w.T    the matrix is contiguous along the depth    add_dots takes a dot product for each column
x @ w      it is not                                   add_lines adds x[k] times each row to the sums
"""

from typing import Annotated, Any, Final

from ndt import Vector, bitcast, i64, load, prange, store
from ndt._abi import COLUMN, DEPTH, LEFT, RIGHT, TASKS
from ndt._loops.cpu.places import share
from ndt._loops.cpu.runs import simd
from ndt._loops.plan import Plan, ceiling, data, length, moved, stride
from ndt._products.cpu.kernel import Lanes, clear_tile, pack_run, read_term
from ndt._products.cpu.results import store_run
from ndt._products.plan import (
    BATCHES,
    Rounds,
    Stored,
    Sum,
    axes_of,
    batch_offsets,
    count_batches,
    position_on,
    total_of,
    widened,
)

STRIP = 2048  # columns at a time
SLICE = 4096  # depths at a time, whose sums are added up apart so that errors grow slowly
TOGETHER = 8  # lines of the matrix that are read side by side

type Wide[T] = Vector[Sum[T]]


def load_wide[T, From](line: list[From], at: i64) -> Wide[T]:
    stored = load[Vector[Stored[From], Lanes[Sum[T]]]](bitcast[list[Stored[From]]](line), at)
    return widened[T, From](stored) if From == bool or Rounds[T, From] else Wide[T](stored)


def add_dots[COUNT, T, From](
    sums: list[Sum[T]], vector: list[Sum[T]], lines: list[From], apart: i64, count: i64
) -> None:
    """Adds to each of COUNT sums the dot product of the vector and one line of the matrix."""
    LANES: Final[i64] = Lanes[Sum[T]]
    totals, whole = (Wide[T](),) * COUNT, count - count % LANES
    for at in range(0, whole, LANES):
        factors = load[Wide[T]](vector, at)
        totals = tuple(total + factors * load_wide[T](lines, k * apart + at) for k, total in enumerate(totals))
    for k, lanes in enumerate(totals):
        total = total_of(lanes)
        for at in range(whole, count):
            total += vector[at] * read_term[T](lines, k * apart + at)
        sums[k] += total


def add_lines[COUNT, T, From](
    sums: list[Sum[T]], vector: list[Sum[T]], lines: list[From], apart: i64, step: i64, count: i64
) -> None:
    """Adds COUNT lines of the matrix, each times an element of the vector, to the sums.

    The SIMD loop and the scalar tail add in the same order, so they round alike.
    """
    LANES: Final[i64] = Lanes[Sum[T]]
    factors, whole = tuple(vector[k] for k in range(COUNT)), count - count % LANES if step == 1 else 0
    for at in range(0, whole, LANES):
        totals = load[Wide[T]](sums, at)
        for k, factor in enumerate(factors):
            totals += load_wide[T](lines, k * apart + at) * factor
        store(sums, at, totals)
    for at in range(whole, count):
        total = sums[at]
        for k, factor in enumerate(factors):
            total += read_term[T](lines, k * apart + at * step) * factor
        sums[at] = total


@simd
def add_product[T, From](
    sums: list[Sum[T]], vector: list[Sum[T]], matrix: list[From], across: i64, down: i64, width: i64, depth: i64
) -> None:
    done = 0
    for count in (TOGETHER, 1):
        while down == 1 and done + count <= width:
            add_dots[count, T](moved(sums, done), vector, moved(matrix, done * across), across, depth)
            done += count
        while down != 1 and done + count <= depth:
            add_lines[count, T](sums, moved(vector, done), moved(matrix, done * down), down, across, width)
            done += count


def multiply_strip[F, INS, HELD, OUTS](plan: Plan, offsets: Any, left: i64, width: i64) -> None:
    vector: Annotated[list[Sum[INS[0]]], "uninitialized", SLICE] = []
    sums: Annotated[list[Sum[INS[0]]], "uninitialized", 2 * STRIP] = []
    axes = axes_of(plan)
    along, across, down = stride(axes, LEFT, DEPTH), stride(axes, RIGHT, COLUMN), stride(axes, RIGHT, DEPTH)
    of_left, of_right = (moved(data[HELD[k]](axes, k), offsets[k]) for k in (LEFT, RIGHT))
    clear_tile(sums, 0, width, 1)
    for start in range(0, length(axes, DEPTH), SLICE):
        depth = min(length(axes, DEPTH) - start, SLICE)
        pack_run[INS[0]](vector, moved(of_left, start * along), along, depth)
        clear_tile(moved(sums, STRIP), 0, width, 1)
        add_product[INS[0]](
            moved(sums, STRIP), vector, moved(of_right, start * down + left * across), across, down, width, depth
        )
        for x in range(width):
            sums[x] += sums[STRIP + x]
    store_run[F, INS, OUTS](plan, offsets, left, sums, width)


def multiply_vector[F, INS, HELD, OUTS](plan: Plan) -> None:
    axes = axes_of(plan)
    columns, batches = length(axes, COLUMN), count_batches(axes)
    ways = ceiling(axes[TASKS], batches)
    most = ceiling(columns, ceiling(columns, ways * STRIP) * ways * 64) * 64
    strips = ceiling(columns, most)
    for task in prange(axes[TASKS]):
        for piece in range(*share(axes, task, batches * strips, 1)):
            batch, x = divmod(piece, strips)
            offsets = batch_offsets[INS](axes, position_on[BATCHES](axes, batch))
            multiply_strip[F, INS, HELD, OUTS](plan, offsets, x * most, min(columns - x * most, most))
