"""How a GPU thread finds its sums' places, and sends them through the epilogue to the output.

A kernel gets a copy of the plan, and reads it through a pointer so that it stays in constant memory. Offsets come one
for each operand. A thread's sums are a tuple of rows, each a vector of runs of neighbouring columns.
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
    """An element of an operand that may be a number."""
    elements = data[BITS[sizeof(T)]](axes, K)
    return from_bits[T](elements[offset] if bitcast[u64](elements) else BITS[sizeof(T)](value(axes, K)))


def result_at[F, INS, OUTS, VARIANT](plan: Plan, offsets: Any, column: i64, total: Sum[INS[0]]) -> OUTS[0]:
    """With F as None, the sum is the result."""
    if F is None:
        return total
    axes = axes_of(plan)
    at = advanced(offsets, strides[len(offsets)](axes, COLUMN), column)
    total *= factor_of[INS[0]](plan, ALPHA)
    if VARIANT & READS_OUTPUT:
        total += factor_of[INS[0]](plan, BETA) * Sum[INS[0]](data[OUTS[0]](axes, len(INS))[at[-1]])
    return finish[F, INS[0], OUTS[0]](total, tuple(read[INS[k], k](axes, at[k]) for k in range(2, len(INS))))


def store_row[F, INS, OUTS, VARIANT, RUN, APART](plan: Plan, offsets: Any, first: i64, row: Any) -> None:
    """The runs start APART columns apart, from the column `first` on."""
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
