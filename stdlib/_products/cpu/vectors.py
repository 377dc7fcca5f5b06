"""A vector times a matrix on the CPU (GEMV). Memory limits its speed, so the matrix is read once, without packing.

x @ w.T    the matrix is contiguous along the depth    add_dots takes a dot product for each column
x @ w      it is not                                   add_lines adds x[k] times each row to the sums
"""

from typing import Annotated, Any, Final

from ndt import VECTOR_BYTES, Vector, bitcast, i64, load, store
from ndt._abi import COLUMN, DEPTH, LEFT, RIGHT, TASKS
from ndt._loops.cpu.places import share
from ndt._loops.cpu.runs import simd
from ndt._loops.plan import Plan, ceiling, data, length, moved, stride
from ndt._products.cpu.kernel import WIDEST_BYTES, Lanes, clear_tile, pack_run, read_term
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
# A dot product has the lanes of the widest CPU's vector, in as many vectors as that takes here. So it adds in the same
# order whichever CPU it is built for.
PARTS = WIDEST_BYTES // VECTOR_BYTES

type Wide[T] = Vector[Sum[T]]


def load_wide[T, From](line: list[From], at: i64) -> Wide[T]:
    stored = load[Vector[Stored[From], Lanes[Sum[T]]]](bitcast[list[Stored[From]]](line), at)
    return widened[T, From](stored) if From == bool or Rounds[T, From] else Wide[T](stored)


def folded(parts: Any) -> Any:
    """Adds up vectors in the order in which total_of would add the halves of one long vector."""
    if len(parts) == 1:
        return parts[0]
    return folded(tuple(low + high for low, high in zip(parts[: len(parts) // 2], parts[len(parts) // 2 :])))


def add_dots[COUNT, T, From](
    sums: list[Sum[T]], vector: list[Sum[T]], lines: list[From], apart: i64, count: i64
) -> None:
    """Adds to each of COUNT sums the dot product of the vector and one line of the matrix."""
    LANES: Final[i64] = Lanes[Sum[T]]
    totals, whole = ((Wide[T](),) * PARTS,) * COUNT, count - count % (PARTS * LANES)
    for at in range(0, whole, PARTS * LANES):
        factors = tuple(load[Wide[T]](vector, at + n * LANES) for n in range(PARTS))
        totals = tuple(
            tuple(part + factors[n] * load_wide[T](lines, k * apart + at + n * LANES) for n, part in enumerate(parts))
            for k, parts in enumerate(totals)
        )
    for k, parts in enumerate(totals):
        total = total_of(folded(parts))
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
    for dots, lines in ((TOGETHER // PARTS, TOGETHER), (1, 1)):
        while down == 1 and done + dots <= width:
            add_dots[dots, T](moved(sums, done), vector, moved(matrix, done * across), across, depth)
            done += dots
        while down != 1 and done + lines <= depth:
            add_lines[lines, T](sums, moved(vector, done), moved(matrix, done * down), down, across, width)
            done += lines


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


def take_strips[F, INS, HELD, OUTS](plan: Plan, task: i64) -> None:
    axes = axes_of(plan)
    columns, batches = length(axes, COLUMN), count_batches(axes)
    ways = ceiling(axes[TASKS], batches)
    most = ceiling(columns, ceiling(columns, ways * STRIP) * ways * 64) * 64
    strips = ceiling(columns, most)
    for piece in range(*share(axes, task, batches * strips, 1)):
        batch, x = divmod(piece, strips)
        offsets = batch_offsets[INS](axes, position_on[BATCHES](axes, batch))
        multiply_strip[F, INS, HELD, OUTS](plan, offsets, x * most, min(columns - x * most, most))
