"""The online softmax of flash attention, which the GPU's attention kernels share.

A softmax subtracts the row's highest score, so that exp cannot overflow, but the keys come a tile at a time. So a row's
state is its highest score so far, and its total of exp(score - highest). When a tile raises the highest score, all that
was added up before is scaled down to match:

    scores    highest    factor        total
    1, 2      2          0             exp(-1) + 1
    4         4          exp(2 - 4)    (exp(-1) + 1) * exp(-2) + 1

The caller scales its weighted sum of values by the same factor, and divides by the total at the end. The code works in
base 2, for which the GPU has an instruction.
"""

import math
from typing import Any

import ndt
from ndt import Vector, f32, i32, i64, sizeof
from ndt._abi import KEY, KEY_COUNT
from ndt._loops.plan import Plan, length
from ndt._products.cuda.results import read
from ndt._products.plan import total_of
from ndt.cuda import __shfl_xor_sync, ptx

LOG2_E = math.log2(math.e)


def count_keys[INS](axes: Plan, offsets: Any) -> i64:
    """The key length of this batch, clamped to the keys that there are."""
    return max(min(read[INS[KEY_COUNT], KEY_COUNT](axes, offsets[KEY_COUNT]), length(axes, KEY)), 0)


def power_of_two[T, S](x: S) -> S:
    """2**x. For halves the hardware's approximation is accurate enough."""
    return ptx[f32]("ex2.approx.ftz.f32 %0, %1;", x, pure=True) if sizeof(T) == 2 else ndt.exp2(x)


def masked[RUN, APART](scores: Any, seen: i32) -> Any:
    """Sets the scores to -inf from the column `seen` on, counted from this thread's first column."""
    hidden = scores.dtype(-math.inf)
    return Vector[scores.dtype, len(scores)](
        scores[k] if k // RUN * APART + k % RUN < seen else hidden for k in range(len(scores))
    )


def highest_of(scores: Any) -> Any:
    if len(scores) == 1:
        return scores[0]
    return highest_of(ndt.fmax(scores[: len(scores) // 2], scores[len(scores) // 2 :]))


def online_softmax[T, PARTNERS, S](scores: Any, state: tuple[S, S], scale: S) -> Any:
    """Takes in one tile of a row's scores. Gives their weights, the new state, and the factor for the earlier sums.

    `scale` must be positive, and include LOG2_E. The lanes whose numbers differ in the bits PARTNERS share the row.
    They agree on the highest score here, but each keeps its own total until inverse_total.
    """
    earlier, total = state
    highest = ndt.fmax(earlier, highest_of(scores))
    for partner in PARTNERS:
        highest = ndt.fmax(highest, __shfl_xor_sync(0xFFFFFFFF, highest, partner))
    base = S(0) if highest == -math.inf else highest
    weights = Vector[S, len(scores)](power_of_two[T](each) for each in (scores - base) * scale)
    factor = power_of_two[T]((earlier - base) * scale)
    return weights, (highest, total * factor + total_of(weights)), factor


def inverse_total[PARTNERS](total: Any) -> Any:
    """One over the row's total, summed across its lanes. It is 0 for a row that has seen no key."""
    for partner in PARTNERS:
        total += __shfl_xor_sync(0xFFFFFFFF, total, partner)
    return total if total == 0 else 1 / total
