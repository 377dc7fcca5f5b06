"""Reads the planner's ndt_product_plan, which runtime/product_plan.h lays out, and finishes a sum for both devices."""

from typing import Any, NamedTuple

from ndt import Float, bitcast, f32, f64, i64, sizeof, u32, u64
from ndt._loops.plan import Plan, length, moved

ALPHA, BETA, IS_CAUSAL, WINDOWS, AXES = 0, 1, 5, 6, 16
COLUMN, ROW, DEPTH, BATCH, _, _, IMAGE_ROW, IMAGE, FILTER_COLUMN, FILTER_ROW = range(10)
KEY = IMAGE_ROW
BATCHES = (BATCH, BATCH + 1, BATCH + 2)
ROWS_AND_BATCHES = (ROW, *BATCHES)
LEFT, RIGHT, VALUES, KEY_COUNT = range(4)

LEFT_DEEP, RIGHT_DEEP, ALIGNED, BULK, OUT_ALIGNED, OUT_BULK, READS_OUTPUT, TF32, FIRST_SHAPE = (
    1 << n for n in range(9)
)
NARROW_HEADS, FEW_QUERIES = FIRST_SHAPE, 2 * FIRST_SHAPE

# What products of T are added up in. Integers wrap, so their signs do not matter.
type Sum[T] = (f64 if T == f64 else f32) if T in Float else u64 if sizeof(T) == 8 else u32


class Window(NamedTuple):
    size: i64
    stride: i64
    dilation: i64
    padding: i64
    step: i64


def axes_of(plan: Plan) -> Plan:
    return moved(plan, AXES)


def window_of(plan: Plan, which: i64) -> Window:
    """0 is across an image, and 1 down it."""
    return bitcast[list[Window]](moved(plan, WINDOWS))[which]


def count_batches(axes: Plan) -> i64:
    return length(axes, BATCH) * length(axes, BATCH + 1) * length(axes, BATCH + 2)


def factor_of[T](plan: Plan, which: i64) -> Sum[T]:
    """ALPHA or BETA."""
    return Sum[T](bitcast[f64](plan[which]) if T in Float else plan[which])


def finish[F, T, Out](total: Sum[T], others: Any) -> Out:
    """`total` has alpha and beta in it, and `others` has an element of each of the epilogue's other inputs."""
    return Out(F(total if T in Float else T(total), *others))
