"""Multiplies one slice of each factor in shared memory, and adds the product to the sums in a block's registers.

The warps of a block form a grid over the Tile: 128 x 128 on 2 x 2 warps gives each warp 64 x 64 sums, and each thread 8
rows of 16. A warp uses the tensor cores (`mma`) if the Tile says so. Otherwise each thread adds outer products with
plain multiply-adds.

A slice is lines (the left's rows, or the right's columns) by depths. It is deep if a line's elements are neighbours.
"""

from typing import Any, Final

from ndt import Vector, i32, i64, load, sizeof, unroll
from ndt._loops.plan import moved
from ndt._products.plan import Stored, Sum, widened
from ndt.cuda import threadIdx
from ndt.tiles import FragmentDepth, load_fragment, mma

type Threads[TILE] = 32 * TILE.down * TILE.across

# A thread's sums come in runs of neighbours, both down and across, which are interleaved with the other lanes' runs.
type RunDown[TILE] = 1 if TILE.uses_mma else 4
type Run[TILE] = 2 if TILE.uses_mma else 4
type LanesAcross[TILE] = 4 if TILE.uses_mma else 8
type RowPartners[TILE] = (1, 2) if TILE.uses_mma else (2, 4, 8)  # the bits in which a row's lanes differ
type Height[TILE] = TILE.rows // TILE.down * LanesAcross[TILE] // 32
type Width[TILE] = TILE.columns // TILE.across // LanesAcross[TILE]
type RowStep[TILE, K] = K // RunDown[TILE] * RunDown[TILE] * 32 // LanesAcross[TILE] + K % RunDown[TILE]
type RunsApart[TILE] = Run[TILE] * LanesAcross[TILE]

# Padding keeps the lanes of a load in different banks.
type Pitch[T, TILE, LINES, IS_DEEP] = (
    TILE.depth + (8 if sizeof(T) == 2 else 4)
    if IS_DEEP
    else LINES + max(16 // sizeof(T), 8 if sizeof(T) == 4 and TILE.uses_mma else 4)
)
type Extent[T, TILE, LINES, IS_DEEP] = Pitch[T, TILE, LINES, IS_DEEP] * (LINES if IS_DEEP else TILE.depth)


def no_sums[T, TILE]() -> Any:
    return (Vector[Sum[T], Width[TILE]](),) * Height[TILE]


def warp_corner[TILE]() -> tuple[i32, i32]:
    warp = i32(threadIdx.x >> 5)
    return warp // TILE.across * (TILE.rows // TILE.down), warp % TILE.across * (TILE.columns // TILE.across)


def own_corner[TILE]() -> tuple[i32, i32]:
    """The row and column of this thread's first sum.

    Without `mma`, the lanes are arranged so that each reads the same 16 bytes as a near one, which halves the time of a
    load.
    """
    (row, column), lane = warp_corner[TILE](), i32(threadIdx.x & 31)
    if TILE.uses_mma:
        return row + (lane >> 2), column + (lane & 3) * 2
    return row + (lane & 1 | lane >> 4 << 1) * 4, column + (lane >> 1 & 7) * 4


def load_runs[T, COUNT, APART](first: list[Stored[T]]) -> Any:
    runs = tuple(load[Vector[Stored[T], 4]](first, k * APART) for k in range(COUNT // 4))
    return widened[T, T](tuple(each for run in runs for each in run))


def add_outer_products[T, TILE](sums: Any, left: list[Stored[T]], right: list[Stored[T]]) -> Any:
    row, column = own_corner[TILE]()
    left, right = moved(left, row), moved(right, column)
    for depth in unroll(range(TILE.depth), 16 if sizeof(T) == 4 else 2):
        down = load_runs[T, Height[TILE], 16](moved(left, depth * Pitch[T, TILE, TILE.rows, False]))
        across = load_runs[T, Width[TILE], 32](moved(right, depth * Pitch[T, TILE, TILE.columns, False]))
        sums = tuple(line + across * down[k] for k, line in enumerate(sums))
    return sums


def load_fragments[IS_RIGHT, IS_DEEP, PITCH, COUNT, T](tile: list[T], line: i32, depth: i32) -> Any:
    first = moved(tile, line * PITCH + depth if IS_DEEP else depth * PITCH + line)
    return tuple(
        load_fragment[IS_RIGHT, IS_DEEP, PITCH](moved(first, 16 * k * (PITCH if IS_DEEP else 1))) for k in range(COUNT)
    )


def add_slab[T](upper: Any, lower: Any, left: Any, rights: Any) -> Any:
    """Adds the products for 16 rows of a warp's sums, of which this thread has the rows `upper` and `lower`."""
    fours = tuple(
        mma[T](Vector[Sum[T], 4](*upper[k : k + 2], *lower[k : k + 2]), left, rights[k // 4][k % 4 : k % 4 + 2])
        for k in range(0, len(upper), 2)
    )
    return tuple(Vector[Sum[T], len(upper)](four[k + n] for four in fours for n in (0, 1)) for k in (0, 2))


def add_fragments[T, TILE, LEFT_DEEP, RIGHT_DEEP](sums: Any, left: list[T], right: list[T]) -> Any:
    LEFT_PITCH: Final[i64] = Pitch[T, TILE, TILE.rows, LEFT_DEEP]
    RIGHT_PITCH: Final[i64] = Pitch[T, TILE, TILE.columns, RIGHT_DEEP]
    row, column = warp_corner[TILE]()
    for depth in unroll(range(0, TILE.depth, FragmentDepth[T])):
        lefts = load_fragments[False, LEFT_DEEP, LEFT_PITCH, Height[TILE] // 2](left, row, depth)
        rights = load_fragments[True, RIGHT_DEEP, RIGHT_PITCH, Width[TILE] // 4](right, column, depth)
        slabs = tuple(add_slab[T](sums[2 * k], sums[2 * k + 1], each, rights) for k, each in enumerate(lefts))
        sums = tuple(line for slab in slabs for line in slab)
    return sums


def add_product[T, TILE, LEFT_DEEP, RIGHT_DEEP](sums: Any, left: list[Stored[T]], right: list[Stored[T]]) -> Any:
    """Adds left @ right to a thread's sums. The factors may be deep only if the Tile uses `mma`."""
    if TILE.uses_mma:
        return add_fragments[T, TILE, LEFT_DEEP, RIGHT_DEEP](sums, left, right)
    return add_outer_products[T, TILE](sums, left, right)
