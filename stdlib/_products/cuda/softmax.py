"""The online softmax of the GPU's attentions. A row keeps its highest score so far, and its sum relative to that."""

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
    return max(min(read[INS[KEY_COUNT], KEY_COUNT](axes, offsets[KEY_COUNT]), length(axes, KEY)), 0)


def power_of_two[T, S](x: S) -> S:
    return ptx[f32]("ex2.approx.ftz.f32 %0, %1;", x, pure=True) if sizeof(T) == 2 else ndt.exp2(x)


def masked[RUN, APART](scores: Any, seen: i32) -> Any:
    """Hides the columns from `seen` on, counted from the row's first."""
    hidden = scores.dtype(-math.inf)
    return Vector[scores.dtype, len(scores)](
        scores[k] if k // RUN * APART + k % RUN < seen else hidden for k in range(len(scores))
    )


def highest_of(scores: Any) -> Any:
    if len(scores) == 1:
        return scores[0]
    return highest_of(ndt.fmax(scores[: len(scores) // 2], scores[len(scores) // 2 :]))


def soften[T, PARTNERS, S](scores: Any, state: tuple[S, S], scale: S) -> Any:
    """Gives the weights, the new state, and the factor for what has been added up so far.

    `scale` is positive, and has LOG2_E in it. The lanes that differ in PARTNERS share the row, and each sums its own.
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
    """A row that has seen no key gives zeros."""
    for partner in PARTNERS:
        total += __shfl_xor_sync(0xFFFFFFFF, total, partner)
    return total if total == 0 else 1 / total
