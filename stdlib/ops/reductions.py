"""The plain reductions. Each also has a scan: that of `sum` is the cumulative sum."""

from math import inf

import ndt
from ndt import Complex, DType, Float, reduction, sizeof
from ndt.ops._types import Exact, Summing, Total, Unsigned


def _summing[T: (DType, Complex)](x: T) -> Summing[T]:
    return x


def _total[T, S](total: S) -> Total[T]:
    return total


@reduction(identity=0, map=_summing, finish=_total)
def sum[S](a: S, b: S) -> S:
    return a + b


@reduction(identity=1, map=_summing, finish=_total)
def prod[S](a: S, b: S) -> S:
    return a * b


def _exact[T: DType](x: T) -> Exact[T]:
    return x


def _same[T, S](extreme: S) -> T:
    return extreme


def _lowest[S]() -> S:
    return -inf if S in Float else 0 if S in Unsigned else -(1 << 8 * sizeof(S) - 1)


def _highest[S]() -> S:
    return inf if S in Float else (1 << 8 * sizeof(S) - (S not in Unsigned)) - 1


@reduction(identity=_highest, map=_exact, finish=_same, needs_elements=True)
def min[S](a: S, b: S) -> S:
    """NaN spreads."""
    return ndt.minimum(a, b)


@reduction(identity=_lowest, map=_exact, finish=_same, needs_elements=True)
def max[S](a: S, b: S) -> S:
    """NaN spreads."""
    return ndt.maximum(a, b)


def _truth[T: (DType, Complex)](x: T) -> bool:
    return x != 0


@reduction(identity=False, map=_truth)
def any(a: bool, b: bool) -> bool:
    return a | b


@reduction(identity=True, map=_truth)
def all(a: bool, b: bool) -> bool:
    return a & b
