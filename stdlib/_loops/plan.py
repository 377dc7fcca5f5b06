"""Reads the planner's ndt_plan, and holds the helpers that the loops of both devices share.

A loop sees the plan as an array of i64, and `ndt._abi` has the offsets of the fields that runtime/abi/plan.h declares.
Operands are numbered by `k`, inputs first. Axis 0 is the innermost.
"""

from typing import Any

from ndt import Complex, Vector, bitcast, complex64, f32, f64, i64, ref, sizeof, u8, u16, u32, u64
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

# Moving needs only an element's size, so dtypes can share the code.
BITS = {1: u8, 2: u16, 4: u32, 8: u64, 16: Vector[u64, 2]}

type Parts[T] = Vector[f32 if T == complex64 else f64, 2]  # of a complex number
type Plan = list[i64]
type Widest[INS, OUTS] = max(sizeof(T) for T in INS + OUTS)


def data[T](plan: Plan, k: i64) -> list[T]:
    """The address of operand k. On the GPU it is null for a number."""
    return bitcast[list[T]](plan[OPERANDS + k * OPERAND_WORDS + ADDRESS])


def value[T](plan: Plan, k: i64) -> Any:
    """The bits of operand k, if it is a number: one word, or a pair of words for a complex128."""
    at = OPERANDS + k * OPERAND_WORDS + VALUE
    return (u64(plan[at]), u64(plan[at + 1])) if sizeof(T) == 16 else u64(plan[at])


def stride(plan: Plan, k: i64, axis: i64) -> i64:
    return plan[OPERANDS + k * OPERAND_WORDS + STRIDES + axis]


def strides[COUNT](plan: Plan, axis: i64) -> Any:
    """The strides of the first COUNT operands along one axis."""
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
    """Whether the plan has this many bytes of scratch memory.

    If not, the loop must return, and libndt calls it again with that many.
    """
    plan[SCRATCH_WANTED] = size if size > plan[SCRATCH_BYTES] else 0
    return not plan[SCRATCH_WANTED]


def scratch[T](plan: Plan) -> list[T]:
    return bitcast[list[T]](plan[SCRATCH])


def is_across(inner: i64, second: i64) -> bool:
    """Whether an operand with these strides is transposed: closer together along the second axis than the first."""
    return second != 0 and abs(second) < abs(inner)


def moved[T](pointer: list[T], offset: i64) -> list[T]:
    return ref(pointer[offset])


def advanced(offsets: Any, steps: Any, count: i64) -> Any:
    """Each operand's offset after `count` more of its steps."""
    return tuple(offset + count * step for offset, step in zip(offsets, steps))


def as_bits[T](pointer: list[T]) -> list[BITS[sizeof(T)]]:
    return bitcast[list[BITS[sizeof(T)]]](pointer)


def from_bits[T](bits: Any) -> T:
    if T in Complex:
        return T(*bitcast[Parts[T]](bits))
    return bits != 0 if T == bool else bitcast[T](bits)


def to_bits[T](number: T) -> BITS[sizeof(T)]:
    if T in Complex:
        return bitcast[BITS[sizeof(T)]](Parts[T](number.real, number.imag))
    return number if T == bool else bitcast[BITS[sizeof(T)]](number)


def evaluate[F, OUTS](elements: Any) -> Any:
    """Applies the op to one element of each input, and gives a tuple of results even if there is only one."""
    if len(OUTS) == 1:
        return (OUTS[0](F(*elements)),)
    return tuple(T(result) for T, result in zip(OUTS, F(*elements)))


def ceiling(count: i64, each: i64) -> i64:
    return (count + each - 1) // each


def count_pieces(plan: Plan, width: i64) -> i64:
    """How many strips or packs there are, when the first axis is cut into that width."""
    return ceiling(length(plan, 0), width) * size_from(plan, 1)
