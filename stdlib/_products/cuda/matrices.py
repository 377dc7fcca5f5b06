"""Runs the `@` of a kernel's two matrices on staged.py. No planner runs inside a kernel, so this fills in the plan."""

from typing import Any, Final

from ndt import Vector, bitcast, f64, i64, ref, sizeof
from ndt._abi import (
    ADDRESS,
    ALIGNED,
    ALPHA,
    AXES,
    COLUMN,
    DEPTH,
    FILTER_ROW,
    FIRST_TILE,
    LEFT_DEEP,
    OPERAND_WORDS,
    OPERANDS,
    OUT_ALIGNED,
    RIGHT_DEEP,
    ROW,
    SHAPE,
    STRIDES,
    WIDE_ACCESS,
)
from ndt._arrays import address_of
from ndt._loops.cuda.places import divisor
from ndt._loops.plan import ceiling
from ndt._products.cuda.staged import StagedBytes, StagedLayout, run_staged
from ndt._products.cuda.tiles import MOST_BLOCKS
from ndt._products.cuda.warps import Threads, Width
from ndt._products.plan import Sum
from ndt._tuning import LARGE, MEDIUM
from ndt.ops import copy

LENGTHS = AXES + SHAPE
A, B, OUT = (AXES + OPERANDS + k * OPERAND_WORDS for k in range(3))
# The words of the plan that `_plan` sets. Any other length is 1, and any other word 0.
PLACES = (
    *(ALPHA, LENGTHS + ROW, LENGTHS + COLUMN, LENGTHS + DEPTH),
    *(A + ADDRESS, A + STRIDES + ROW, A + STRIDES + DEPTH),
    *(B + ADDRESS, B + STRIDES + DEPTH, B + STRIDES + COLUMN),
    *(OUT + ADDRESS, OUT + STRIDES + ROW, OUT + STRIDES + COLUMN),
)


def _plan(a: Any, b: Any, out: Any) -> Any:
    words = (
        *(bitcast[i64](f64(1)), *out.shape, len(b)),
        *(address_of(a), *a.strides, address_of(b), *b.strides, bitcast[i64](ref(out[0, 0])), *out.strides),
    )
    return tuple(
        words[PLACES.index(k)] if k in PLACES else i64(LENGTHS <= k <= LENGTHS + FILTER_ROW)
        for k in range(OUT + OPERAND_WORDS)
    )


def _launch[T, VARIANT, TILE, FEEDS](plan: Any, rows: i64, columns: i64, depth: i64) -> None:
    tiles, size = ceiling(rows, TILE.rows) * ceiling(columns, TILE.columns), StagedBytes[T, TILE, FEEDS]
    run_staged[copy[T], (T, T), (T,), VARIANT, TILE, FEEDS, Threads[TILE], TILE.resident][
        [[min(tiles, MOST_BLOCKS), Threads[TILE], size]]
    ](plan, (divisor(depth), divisor(1)), bitcast[list[Vector[Sum[T], Width[TILE]]]](i64(0)), 1, False)


def _is_aligned[AXIS](x: Any) -> bool:
    """Whether the matrix's lines along this axis have no gaps, and start at multiples of 16 bytes."""
    return x.strides[AXIS] == 1 and (address_of(x) | x.strides[1 - AXIS] * sizeof(x.dtype)) % WIDE_ACCESS == 0


def multiply_matrices[T, IS_LEFT_DEEP, IS_RIGHT_DEEP](a: Any, b: Any, out: Any) -> None:
    """Sets `out`, a new matrix, to a @ b. Any strides give the right result, and the named layouts the best speed."""
    PLAIN: Final[i64] = (
        LEFT_DEEP * IS_LEFT_DEEP + RIGHT_DEEP * IS_RIGHT_DEEP + (LARGE if T == f64 else MEDIUM) * FIRST_TILE
    )
    WIDE: Final[i64] = PLAIN + ALIGNED + OUT_ALIGNED
    plan = _plan(a, b, out)
    if _is_aligned[int(IS_LEFT_DEEP)](a) and _is_aligned[int(not IS_RIGHT_DEEP)](b) and _is_aligned[1](out):
        _launch[T, WIDE, *StagedLayout[T, (T, T), WIDE, False]](plan, *out.shape, len(b))
    else:
        _launch[T, PLAIN, *StagedLayout[T, (T, T), PLAIN, False]](plan, *out.shape, len(b))
