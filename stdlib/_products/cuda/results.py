"""Stores a GPU thread's sums through the epilogue: output = F(alpha * sum + beta * output, the other inputs...).

A thread's sums are a tuple of rows. Each row is a vector that holds runs of neighbouring columns: with RUN = 2 and
APART = 8, its lanes are the columns 0, 1, 8, 9, 16, 17 and so on from the thread's first.

A kernel gets a copy of the plan, and reads it through a pointer so that it stays in constant memory. A tuple of offsets
has one for each operand.
"""

from typing import Any, Final

from ndt import bitcast, i32, i64, sizeof, u64
from ndt._abi import ALPHA, AXES, BETA, COLUMN, OPERAND_WORDS, OPERANDS, OUT_ALIGNED, READS_OUTPUT, WIDE_ACCESS
from ndt._loops.cuda.moves import pack, store_pack
from ndt._loops.plan import BITS, Plan, advanced, data, from_bits, length, moved, stride, strides, to_bits, value
from ndt._products.plan import Sum, axes_of, factor_of, finish

type Words[INS] = tuple[(i64,) * (AXES + OPERANDS + (len(INS) + 1) * OPERAND_WORDS)]


def copy_of[INS](plan: Plan) -> Words[INS]:
    return bitcast[list[Words[INS]]](plan)[0]


def read[T, K](axes: Plan, offset: i64) -> T:
    """Reads an element of operand K, which may be a number."""
    elements = data[BITS[sizeof(T)]](axes, K)
    return from_bits[T](elements[offset] if bitcast[u64](elements) else BITS[sizeof(T)](value[T](axes, K)))


def result_at[F, INS, OUTS, VARIANT](plan: Plan, offsets: Any, column: i64, total: Sum[INS[0]]) -> OUTS[0]:
    """The output's element for one sum. An attention passes None for F, and its sum is already the result."""
    if F is None:
        return total
    axes = axes_of(plan)
    at = advanced(offsets, strides[len(offsets)](axes, COLUMN), column)
    total *= factor_of[INS[0]](plan, ALPHA)
    if VARIANT & READS_OUTPUT:
        total += factor_of[INS[0]](plan, BETA) * Sum[INS[0]](data[OUTS[0]](axes, len(INS))[at[-1]])
    return finish[F, INS[0], OUTS[0]](total, tuple(read[INS[k], k](axes, at[k]) for k in range(2, len(INS))))


def store_row[F, INS, OUTS, VARIANT, RUN, APART](plan: Plan, offsets: Any, first: i64, row: Any) -> None:
    """Stores one row of a thread's sums. Its runs of RUN columns start APART apart, from the column `first` on."""
    LANES: Final[i64] = min(RUN, WIDE_ACCESS // sizeof(OUTS[0])) if VARIANT & OUT_ALIGNED else 1
    axes = axes_of(plan)
    room = i32(min(length(axes, COLUMN) - first, len(row) * APART))
    offsets = advanced(offsets, strides[len(offsets)](axes, COLUMN), first)
    out = moved(data[BITS[sizeof(OUTS[0])]](axes, len(INS)), offsets[-1])
    for k in tuple(range(0, len(row), LANES)):
        if k // RUN * APART + k % RUN < room:
            column = k // RUN * APART + k % RUN
            bits = tuple(
                to_bits(result_at[F, INS, OUTS, VARIANT](plan, offsets, column + n, row[k + n])) for n in range(LANES)
            )
            if LANES == 1:
                out[column * stride(axes, len(INS), COLUMN)] = bits[0]
            else:
                store_pack[BITS[sizeof(OUTS[0])], LANES](moved(out, column), pack[BITS[sizeof(OUTS[0])], LANES](bits))
