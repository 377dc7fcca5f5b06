"""The CPU's micro-kernel, and the functions that pack factors for it.

The micro-kernel multiplies HEIGHT rows by a few vectors of columns, as a sum of outer products that stays in registers.
With AVX-512 and f32 that is sums[6, 64] += left[6, depth] @ right[depth, 64]. Packing copies a factor of any layout and
dtype into dense rows of Sum[T], so one micro-kernel serves them all.
"""

from typing import Annotated

from ndt import VECTOR_BYTES, Float, Vector, bitcast, f16, i64, load, sizeof, store, unroll
from ndt._loops.cpu.moves import convert_run, gather_tile, prefetch_run, read, shared
from ndt._loops.cpu.runs import simd
from ndt._loops.plan import as_bits, moved
from ndt._products.plan import Sum, term_of

WIDEST_BYTES = 64  # in a vector of any CPU
# The HEIGHT x VECTORS sums, with the right factor's vectors and one of the left's elements, fill 32 registers, or 16.
HEIGHT = 6
MOST_VECTORS = 4
VECTORS = MOST_VECTORS if VECTOR_BYTES == WIDEST_BYTES else 2
SQUARE = 64

type Lanes[S] = VECTOR_BYTES // sizeof(S)
type Width[S] = VECTORS * Lanes[S]
type GreatestWidth[S] = MOST_VECTORS * WIDEST_BYTES // sizeof(S)


@simd
def multiply_vectors[COUNT, S](
    sums: list[S], pitch: i64, left: list[S], down: i64, along: i64, right: list[S], depth: i64, adds: bool
) -> None:
    """The micro-kernel, for COUNT vectors of columns. It sets the sums, or with `adds` adds to them."""
    totals = ((Vector[S](),) * COUNT,) * HEIGHT
    for y in range(HEIGHT if adds else 0):
        prefetch_run(moved(sums, y * pitch), COUNT * Lanes[S])
    for k in unroll(range(depth), 1):  # if this is unrolled, gcc loads too far ahead and spills a sum
        across = tuple(load[Vector[S]](right, k * Width[S] + n * Lanes[S]) for n in range(COUNT))
        totals = tuple(
            tuple(total + each * left[k * along + y * down] for total, each in zip(row, across))
            for y, row in enumerate(totals)
        )
    for y, row in enumerate(totals):
        for n, total in enumerate(row):
            place = moved(sums, y * pitch + n * Lanes[S])
            store(place, total + load[Vector[S]](place) if adds else total)


def multiply_panel[S](
    sums: list[S], pitch: i64, left: list[S], down: i64, along: i64, right: list[S], depth: i64, width: i64, adds: bool
) -> None:
    """Multiplies HEIGHT rows by `width` columns, rounded up to whole vectors. The right's rows are Width[S] apart."""
    if width > Width[S] - Lanes[S]:
        multiply_vectors[VECTORS](sums, pitch, left, down, along, right, depth, adds)
        return
    paired = 2 * Lanes[S] if VECTORS > 2 and width > Lanes[S] else 0
    if VECTORS > 2 and paired:
        multiply_vectors[2](sums, pitch, left, down, along, right, depth, adds)
    if width > paired:
        multiply_vectors[1](moved(sums, paired), pitch, left, down, along, moved(right, paired), depth, adds)


def read_term[T, From](source: list[From], i: i64) -> Sum[T]:
    return term_of[T, From](read(source, i))


def pack_run[T, From](to: list[Sum[T]], source: list[From], step: i64, count: i64) -> None:
    if step != 1:
        for i in range(count):
            to[i] = read_term[T](source, i * step)
    elif From == f16:
        convert_run(to, source, count)
    else:
        whole = count - count % Lanes[Sum[T]] if From == Sum[T] else 0
        for i in range(0, whole, Lanes[Sum[T]]):  # a plain loop would become a call of memcpy
            store(to, i, load[Vector[Sum[T]]](bitcast[list[Sum[T]]](source), i))
        for i in range(whole, count):
            to[i] = read_term[T](source, i)


@shared
def pack_tile[T, From](
    to: list[Sum[T]], pitch: i64, source: list[From], across: i64, down: i64, width: i64, height: i64
) -> None:
    """Converts a tile whose elements are `across` and `down` apart into dense rows that are `pitch` apart."""
    if down != 1 or across == 1:
        for y in range(height):
            pack_run[T](moved(to, y * pitch), moved(source, y * down), across, width)
    elif sizeof(Sum[T]) == sizeof(From) and (T in Float) == (From in Float):
        gather_tile(as_bits(to), pitch, as_bits(source), across, 1, width, height)
    else:
        transposed: Annotated[list[From], "uninitialized", SQUARE * SQUARE] = []
        for top in range(0, height, SQUARE):
            for left in range(0, width, SQUARE):
                columns, rows = min(width - left, SQUARE), min(height - top, SQUARE)
                gather_tile(
                    as_bits(transposed), SQUARE, as_bits(moved(source, left * across + top)), across, 1, columns, rows
                )
                for y in range(rows):
                    pack_run[T](moved(to, (top + y) * pitch + left), moved(transposed, y * SQUARE), 1, columns)


@shared
def clear_tile[S](to: list[S], pitch: i64, width: i64, height: i64) -> None:
    """Zeroes a tile.

    Padding is cleared too, though its sums are never stored, since stale bytes could be subnormal numbers, which are
    slow.
    """
    for y in range(height if width > 0 else 0):
        for x in range(width):
            to[y * pitch + x] = 0
