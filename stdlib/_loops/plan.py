"""Reads the planner's ndt_plan, which runtime/abi/plan.h lays out, and holds what the loops of both devices share."""

from typing import Any

from ndt import bitcast, i64, ref, sizeof, u8, u16, u32, u64
from ndt._abi import (
    ADDRESS,
    OPERAND_WORDS,
    OPERANDS,
    RANK,
    SCRATCH,
    SCRATCH_BYTES,
    SCRATCH_WANTED,
    SHAPE,
    STRIDES,
    VALUE,
)

BITS = {1: u8, 2: u16, 4: u32, 8: u64}  # moving needs only an element's size, so dtypes can share the code

type Plan = list[i64]
type Widest[INS, OUTS] = max(sizeof(T) for T in INS + OUTS)


def data[T](plan: Plan, k: i64) -> list[T]:
    return bitcast[list[T]](plan[OPERANDS + k * OPERAND_WORDS + ADDRESS])


def value(plan: Plan, k: i64) -> u64:
    return u64(plan[OPERANDS + k * OPERAND_WORDS + VALUE])


def stride(plan: Plan, k: i64, axis: i64) -> i64:
    return plan[OPERANDS + k * OPERAND_WORDS + STRIDES + axis]


def strides[COUNT](plan: Plan, axis: i64) -> Any:
    return tuple(stride(plan, k, axis) for k in range(COUNT))


def length(plan: Plan, axis: i64) -> i64:
    return plan[SHAPE + axis]


def size_from(plan: Plan, first: i64) -> i64:
    """The product of the lengths from this axis on."""
    size = 1
    for axis in range(first, plan[RANK]):
        size *= length(plan, axis)
    return size


def has_scratch(plan: Plan, size: i64) -> bool:
    """If not, the loop must return, and is called again with that many bytes."""
    plan[SCRATCH_WANTED] = size if size > plan[SCRATCH_BYTES] else 0
    return not plan[SCRATCH_WANTED]


def scratch[T](plan: Plan) -> list[T]:
    return bitcast[list[T]](plan[SCRATCH])


def is_across(inner: i64, second: i64) -> bool:
    """Whether an operand with these strides is transposed: nearer together along the second axis than the first."""
    return second != 0 and abs(second) < abs(inner)


def moved[T](pointer: list[T], offset: i64) -> list[T]:
    return ref(pointer[offset])


def advanced(offsets: Any, steps: Any, count: i64) -> Any:
    return tuple(offset + count * step for offset, step in zip(offsets, steps))


def as_bits[T](pointer: list[T]) -> list[BITS[sizeof(T)]]:
    return bitcast[list[BITS[sizeof(T)]]](pointer)


def from_bits[T](bits: Any) -> T:
    return bits != 0 if T == bool else bitcast[T](bits)


def to_bits[T](number: T) -> BITS[sizeof(T)]:
    return number if T == bool else bitcast[BITS[sizeof(T)]](number)


def evaluate[F, OUTS](elements: Any) -> Any:
    """Always a tuple."""
    if len(OUTS) == 1:
        return (OUTS[0](F(*elements)),)
    return tuple(T(result) for T, result in zip(OUTS, F(*elements)))


def ceiling(count: i64, each: i64) -> i64:
    return (count + each - 1) // each


def count_pieces(plan: Plan, width: i64) -> i64:
    """How many strips or packs there are, when the first axis is cut into that width."""
    return ceiling(length(plan, 0), width) * size_from(plan, 1)
