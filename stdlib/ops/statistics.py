"""Means and variances, and what normalises a row by them or by its sum."""

from math import inf
from typing import Any

import ndt
from ndt import TARGET, DType, Float, f32, f64, fmax, i64, reduction
from ndt.ops._types import Averaging, Fraction, Real


def _averaging[T: DType](x: T) -> Averaging[T]:
    return x


def _average[T, S](total: S, count: i64) -> Fraction[T]:
    return total / count


@reduction(identity=0, map=_averaging, finish=_average)
def mean[S](a: S, b: S) -> S:
    return a + b


# A count; one of the elements; how far the mean is from that; and the sum of squares about the mean. Distances from
# an element keep their digits however large the mean is.
type Moments[S] = tuple[S, S, S, S]


def _moments[T: DType](x: T) -> Moments[Averaging[T]]:
    return 1, x, 0, Averaging[T](x) - x


def _pool[S](a: Moments[S], b: Moments[S]) -> Moments[S]:
    count = a[0] + b[0]
    gap, share = (b[1] - a[1]) + (b[2] - a[2]), b[0] / count
    pooled = count, a[1], a[2] + gap * share, a[3] + b[3] + gap * share * (gap * a[0])
    return tuple(b[k] if a[0] == 0 else a[k] if b[0] == 0 else pooled[k] for k in range(4))


def _variance_in[S](moments: Moments[S], count: i64, correction: f64) -> S:
    return moments[3] / S(max(count - correction, 0))


def _variance[T, S](moments: Moments[S], count: i64, correction: f64 = 0) -> Fraction[T]:
    return _variance_in(moments, count, correction)


def _deviation[T, S](moments: Moments[S], count: i64, correction: f64 = 0) -> Fraction[T]:
    return ndt.sqrt(_variance_in(moments, count, correction))


@reduction(identity=(0, 0, 0, 0), map=_moments, finish=_variance)
def var[S](a: Moments[S], b: Moments[S]) -> Moments[S]:
    """The sum of squares about the mean, over the count less `correction`."""
    return _pool(a, b)


@reduction(identity=(0, 0, 0, 0), map=_moments, finish=_deviation)
def std[S](a: Moments[S], b: Moments[S]) -> Moments[S]:
    """The square root of `var`."""
    return _pool(a, b)


def _real[T: Float](x: T) -> Real[T]:
    return x


def _alone[T: Float](x: T) -> tuple[Real[T], Real[T]]:
    return x, 1


def _logarithm[T, S](state: tuple[S, S]) -> T:
    return state[0] + ndt.log(state[1])


@reduction(identity=(-inf, 0), map=_alone, finish=_logarithm)
def logsumexp[S](a: tuple[S, S], b: tuple[S, S]) -> tuple[S, S]:
    """log(sum(exp(x))), which does not overflow."""
    ratio = ndt.exp(-abs(a[0] - b[0]) if a[0] != b[0] else 0)
    return b[0] if b[0] > a[0] else a[0], a[1] * ratio + b[1] if b[0] > a[0] else a[1] + b[1] * ratio


def _larger[S](a: S, b: S) -> S:
    """It may drop a NaN, which reaches the sum all the same."""
    return fmax(a, b) if TARGET == "cuda" else b if b > a else a


def _less(x: Any, by: Any) -> Any:
    return x - by


_weights = reduction(identity=-inf, map=_real, spread=lambda x, peak: ndt.exp(x - peak))(_larger)
_logits = reduction(identity=-inf, map=_real, spread=_less)(_larger)


def _share[T, S](weight: S, scale: S) -> T:
    return weight * scale


def _log_share[T, S](logit: S, log_total: S) -> T:
    return logit - log_total


@reduction(identity=0, after=_weights, finish=lambda total: 1 / total, spread=_share)
def softmax[S](a: S, b: S) -> S:
    """exp(x) / sum(exp(x)), which does not overflow."""
    return a + b


@reduction(identity=0, after=_logits, map=ndt.exp, finish=ndt.log, spread=_log_share)
def log_softmax[S](a: S, b: S) -> S:
    """x - logsumexp(x)."""
    return a + b


@reduction(identity=0, map=_real, finish=lambda total, count: total / count, spread=_less)
def _centred[S](a: S, b: S) -> S:
    return a + b


def _square[T: Float](x: T) -> Real[T]:
    return Real[T](x) * x


def _rms_scale[S](squares: S, count: i64, eps: f64 = -1) -> S:
    return 1 / ndt.sqrt(squares / count + S((2.0**-23 if S == f32 else 2.0**-52) if eps < 0 else eps))


def _with_square[S](x: S) -> tuple[S, S]:
    return x, x * x


def _shift_and_scale[S](sums: tuple[S, S], count: i64, eps: f64 = 1e-5) -> tuple[S, S]:
    """The shift is what rounding took from the mean, which would swamp a row that hardly varies."""
    shift = sums[0] / count
    variance = sums[1] / count - shift * shift
    return shift, 1 / ndt.sqrt((0 if variance < 0 else variance) + S(eps))


def _affine[T, S](x: S, by: tuple[S, S], weight: T = 1, bias: T = 0) -> T:
    return (x - by[0]) * by[1] * weight + bias


def _weighted[T, S](x: T, scale: S, weight: T = 1) -> T:
    return x * scale * weight


@reduction(identity=(0, 0), after=_centred, map=_with_square, finish=_shift_and_scale, spread=_affine)
def layer_norm[S](a: tuple[S, S], b: tuple[S, S]) -> tuple[S, S]:
    """(x - mean(x)) / sqrt(var(x) + eps) * weight + bias."""
    return a[0] + b[0], a[1] + b[1]


@reduction(identity=0, map=_square, finish=_rms_scale, spread=_weighted)
def rms_norm[S](a: S, b: S) -> S:
    """x / sqrt(mean(x * x) + eps) * weight. A negative eps stands for the machine epsilon, as None does in PyTorch."""
    return a + b
