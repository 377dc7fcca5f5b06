"""Reads the planner's ndt_product_plan, and holds the helpers that the products of both devices share.

runtime/abi/plan.h lays the plan out, and says what each axis means for a matmul, a convolution and an attention.
"""

from typing import Any

from ndt import Float, Vector, bf16, bitcast, f16, f32, f64, i64, sizeof, u8, u32, u64
from ndt._abi import (
    AXES,
    BATCH,
    DEPTH,
    DTYPES,
    FILTER_COLUMN,
    FILTER_ROW,
    FIRST_DTYPE,
    IMAGE,
    IMAGE_ROW,
    IS_CAUSAL,
    ROW,
    SECOND_BATCH,
    THIRD_BATCH,
    WINDOWS,
    Window,
)
from ndt._loops.plan import Plan, advanced, length, moved, strides

BATCHES = (BATCH, SECOND_BATCH, THIRD_BATCH)
ROWS_AND_BATCHES = (ROW, *BATCHES)

type RowAxes[CONVOLVES] = (ROW, IMAGE_ROW, IMAGE) if CONVOLVES else (ROW,)
type Common[HELD, VARIANT] = DTYPES[VARIANT // FIRST_DTYPE] if VARIANT >= FIRST_DTYPE else HELD[0]
type Promoted[HELD, VARIANT, FACTORS] = (Common[HELD, VARIANT],) * FACTORS + HELD[FACTORS:]
type Stored[T] = u8 if T == bool else T
# What products of T are added up in. Integers wrap, so their signs do not matter.
type Sum[T] = (f64 if T == f64 else f32) if T in Float else u64 if T in (i64, u64) else u32
# Whether promotion to T can change an element by more than making it a Sum[T] does.
type Rounds[T, From] = T in (f16, bf16) and From not in Float and sizeof(From) > 1


def axes_of(plan: Plan) -> Plan:
    return moved(plan, AXES)


def window_of(plan: Plan, which: i64) -> Window:
    """A convolution's size, stride, dilation and padding along one axis: 0 is across an image, and 1 is down it."""
    return bitcast[list[Window]](moved(plan, WINDOWS))[which]


def count_batches(axes: Plan) -> i64:
    return length(axes, BATCH) * length(axes, SECOND_BATCH) * length(axes, THIRD_BATCH)


def count_depth(axes: Plan) -> i64:
    return length(axes, DEPTH) * length(axes, FILTER_COLUMN) * length(axes, FILTER_ROW)


def factor_of[T](plan: Plan, which: i64) -> Sum[T]:
    """Reads the plan's ALPHA or BETA."""
    return Sum[T](bitcast[f64](plan[which]) if T in Float else plan[which])


def finish[F, T, Out](total: Sum[T], others: Any) -> Out:
    """Applies the epilogue. `total` already includes alpha and beta, and `others` are the epilogue's other inputs."""
    return Out(F(total if T in Float else T(total), *others))


def count_rows[CONVOLVES](axes: Plan) -> i64:
    return length(axes, ROW) * (length(axes, IMAGE_ROW) * length(axes, IMAGE) if CONVOLVES else 1)


def divide[Index](index: Index, count: i64) -> tuple[Index, Index]:
    return divmod(index, Index(count))


def position_on[ALONG](axes: Plan, index: Any) -> Any:
    """Unravels a flat index into a position on each axis in ALONG.

    Dividing is slow on a GPU, so there the index should be unsigned and narrow.
    """
    if len(ALONG) == 1:
        return (index,)
    rest, own = divide(index, length(axes, ALONG[0]))
    return (own, *position_on[ALONG[1:]](axes, rest))


def moved_on[ALONG](axes: Plan, offsets: Any, position: Any) -> Any:
    for axis, steps in zip(ALONG, position):
        offsets = advanced(offsets, strides[len(offsets)](axes, axis), i64(steps))
    return offsets


def batch_offsets[INS](axes: Plan, position: Any) -> Any:
    return moved_on[BATCHES](axes, (i64(0),) * (len(INS) + 1), position)


def row_offsets[CONVOLVES](axes: Plan, offsets: Any, row: Any) -> Any:
    return moved_on[RowAxes[CONVOLVES]](axes, offsets, position_on[RowAxes[CONVOLVES]](axes, row))


def term_of[T, From](stored: Any) -> Sum[T]:
    """Converts an element of a factor to the type that it is summed in, rounding it first if promotion to T would."""
    return stored != 0 if From == bool else T(stored) if Rounds[T, From] else stored


def widened[T, From](stored: Any) -> Any:
    return Vector[Sum[T], len(stored)](term_of[T, From](each) for each in stored)


def count_seen(plan: Plan, keys: i64, query: i64) -> i64:
    """How many of the keys this query attends to. Under a causal mask the count may be negative."""
    return min(keys + query + 1 - length(axes_of(plan), ROW), keys) if plan[IS_CAUSAL] else keys


def total_of(lanes: Any) -> Any:
    """Adds up a vector's lanes, as a tree."""
    if len(lanes) == 1:
        return lanes[0]
    return total_of(lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :])
