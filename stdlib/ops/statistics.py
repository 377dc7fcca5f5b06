"""Means and variances, and the ops that normalise a row: softmax, layer norm and RMS norm.

Finite data can overflow a sum, and its squares can underflow. So each op with such a sum has two forms. The fast form
has a `doubt` test for a sum that has left its type's range, and the loops then compute that result again by the
`careful` form, which is right for any data.
"""

from math import inf
from typing import Any

import ndt
from ndt import TARGET, Complex, DType, Float, bitcast, f16, f32, f64, fmax, i64, reduction, u32, u64
from ndt.cuda import ptx
from ndt.ops._squares import Squares, mean_square, root_mean_square, squares_of, tiny
from ndt.ops._types import Averaging, Fraction, Inexact, Part, Real

_ON_GPU = TARGET == "cuda"
# f64 would slow the GPU even for ordinary data.
type _Careful[T] = Averaging[T] if _ON_GPU else complex if T in Complex else f64

_SHRINK = 2.0**-50  # no array is long enough to overflow a sum of elements that are scaled by this


def _averaging[T: (DType, Complex)](x: T) -> Averaging[T]:
    return x


def _average[T, S](total: S, count: i64) -> Fraction[T]:
    return S(total.real / count, total.imag / count) if T in Complex else total / count


def _with_shrunk[T: (DType, Complex)](x: T) -> tuple[_Careful[T], _Careful[T]]:
    wide = _Careful[T](x)
    return wide, _Careful[T](wide.real * _SHRINK, wide.imag * _SHRINK) if T in Complex else wide * _SHRINK


def _careful_average[T, S](totals: tuple[S, S], count: i64) -> Fraction[T]:
    total, shrunk = totals
    if T in Complex:
        real = _careful_average[Part[T]]((total.real, shrunk.real), count)
        return T(real, _careful_average[Part[T]]((total.imag, shrunk.imag), count))
    if ndt.isfinite(total) or not ndt.isfinite(shrunk):
        return (total if ndt.isfinite(total) else shrunk) / count
    highest = S((2 - 2.0**-23) * 2.0**127 if S == f32 else (2 - 2.0**-52) * 2.0**1023)
    return max(min(shrunk / count / _SHRINK, highest), -highest)  # rounding could take the mean past the highest float


@reduction(identity=(0, 0), map=_with_shrunk, finish=_careful_average)
def _careful_mean[S](a: tuple[S, S], b: tuple[S, S]) -> tuple[S, S]:
    return a[0] + b[0], a[1] + b[1]


def _can_overflow[T]() -> bool:
    return T in Inexact and T != f16


def _doubt_total[T, S](total: S) -> bool:
    return _can_overflow[T]() and not ndt.isfinite(total)


@reduction(identity=0, map=_averaging, finish=_average, doubt=_doubt_total, careful=_careful_mean)
def mean[S](a: S, b: S) -> S:
    return a + b


# The state of a variance: the count, one of the elements, the mean's distance from that element, and the sum of squares
# about the mean. Measuring from an element keeps the digits however large the mean is.
type Moments[S] = tuple[S, S, S, S]

# Moments, and the OR of all the elements' bits, which tells true zeros from numbers whose squares underflow.
type _MarkedMoments[S] = tuple[S, S, S, S, S]
type _Bits[S] = u32 if S == f32 else u64

# Moments whose sum of squares is three Squares. The element and the distance are in units of 8, so that no distance
# overflows.
type _CarefulMoments[S] = tuple[S, S, S, S, S, S]
_UNIT = 8


# The state for complex elements is that of their real parts, and then that of their imaginary parts.
def _of_parts[T](state_of: Any, x: T) -> Any:
    return (*state_of(x.real), *state_of(x.imag)) if T in Complex else state_of(x)


def _pool_parts[N, S](pool: Any, a: S, b: S) -> S:
    """Combines two states, in which each part has N fields."""
    return (*pool(a[:N], b[:N]), *pool(a[N:], b[N:])) if len(a) > N else pool(a, b)


def _squares_in[T](moments: Any) -> Any:
    """The sums of squares, which follow a part's first three fields. Those of a complex number's parts add up."""
    if T not in Complex:
        return moments[3:]
    return tuple(a + b for a, b in zip(moments[3 : len(moments) // 2], moments[len(moments) // 2 + 3 :]))


def _no_moments[S]() -> S:
    nothing: S
    return nothing  # noqa: F821 - a bare annotation gives zeros


def _real_moments[T](x: T) -> Moments[Averaging[T]]:
    return 1, x, 0, Averaging[T](x) - x


def _moments[T: (DType, Complex)](x: T) -> Any:
    return _of_parts(_real_moments, x)


def _careful_moments_in[S](x: S) -> _CarefulMoments[S]:
    return 1, x * (1 / _UNIT), -0.0, x - x, -0.0, -0.0  # a compiler can skip adding -0.0, but not 0


def _careful_moments[T: (DType, Complex)](x: T) -> Any:
    return _of_parts(_careful_moments_in, _Careful[T](x))


def _marked_real_moments[T](x: T) -> _MarkedMoments[Averaging[T]]:
    return *_real_moments(x), x


def _marked_moments[T: (DType, Complex)](x: T) -> Any:
    return _of_parts(_marked_real_moments, x)


def _pool[S](a: Moments[S], b: Moments[S]) -> Moments[S]:
    """Combines the moments of two groups of elements, by the parallel form of Welford's algorithm (Chan et al.)."""
    count = a[0] + b[0]
    gap, share = (b[1] - a[1]) + (b[2] - a[2]), b[0] / count
    pooled = count, a[1], a[2] + gap * share, a[3] + b[3] + gap * share * (gap * a[0])
    return tuple(b[k] if a[0] == 0 else a[k] if b[0] == 0 else pooled[k] for k in range(4))


def _share_of[S](members: S, count: S) -> S:
    if _ON_GPU and S == f32:
        return members * ptx[f32]("rcp.approx.ftz.f32 %0, %1;", count, pure=True)
    return members / count


def _pool_carefully[S](a: _CarefulMoments[S], b: _CarefulMoments[S]) -> _CarefulMoments[S]:
    count, element = a[0] + b[0], b[1] if a[0] == 0 else a[1]
    gap, share = (b[1] - element) + (b[2] - a[2]), _share_of(b[0], max(count, 1))
    squares = tuple(x + y + more for x, y, more in zip(a[3:], b[3:], squares_of(gap, share * a[0] * _UNIT**2)))
    return count, element, a[2] + gap * share, *squares


def _doubt_variance[T, S](moments: S) -> bool:
    """Only overflow needs care here. If the squares underflow, then so does the variance itself."""
    return _doubt_total[T](_squares_in[T](moments)[0])


def _doubt_deviation[T, S](moments: S) -> bool:
    """A root can bring squares that underflowed back into range, so a tiny sum is in doubt too.

    That needs small elements: beside one that is not small, any other is equal to it or far enough away to be squared.
    """
    if T in Complex:
        in_parts = _doubt_deviation[Part[T]](moments[:5]) | _doubt_deviation[Part[T]](moments[5:])
        return in_parts | _doubt_variance[T](moments)
    _, element, _, squares, bits = moments
    is_small = (squares < tiny[Averaging[T]]()) & (abs(element) < 2.0**-20) & (bits != 0)
    return _doubt_total[T](squares) | (_can_overflow[T]() and is_small)


def _freedom[S](count: i64, correction: f64) -> S:
    return max(count - correction, 0)


def _variance[T, S](moments: S, count: i64, correction: f64 = 0) -> Fraction[Part[T]]:
    return _squares_in[T](moments)[0] / _freedom[Averaging[Part[T]]](count, correction)


def _deviation[T, S](moments: S, count: i64, correction: f64 = 0) -> Fraction[Part[T]]:
    return ndt.sqrt(_squares_in[T](moments)[0] / _freedom[Averaging[Part[T]]](count, correction))


def _careful_variance[T, S](moments: S, count: i64, correction: f64 = 0) -> Fraction[Part[T]]:
    mean, unit = mean_square(_squares_in[T](moments), _freedom[_Careful[Part[T]]](count, correction))
    return mean * unit * unit


def _careful_deviation[T, S](moments: S, count: i64, correction: f64 = 0) -> Fraction[Part[T]]:
    return root_mean_square(_squares_in[T](moments), _freedom[_Careful[Part[T]]](count, correction))


def _ungrown_moments[T: (DType, Complex)](x: T) -> Any:
    return _of_parts(lambda part: _careful_moments_in(part)[:5], _Careful[T](x))


def _pool_ungrown[S](a: S, b: S) -> S:
    return _pool_carefully((*a, a[4]), (*b, b[4]))[:5]


def _pool_marked[S](a: _MarkedMoments[S], b: _MarkedMoments[S]) -> _MarkedMoments[S]:
    return *_pool(a[:4], b[:4]), bitcast[S](bitcast[_Bits[S]](a[4]) | bitcast[_Bits[S]](b[4]))


@reduction(identity=_no_moments, map=_ungrown_moments, finish=_careful_variance)
def _careful_var[S](a: S, b: S) -> S:
    return _pool_parts[5](_pool_ungrown, a, b)


@reduction(identity=_no_moments, map=_careful_moments, finish=_careful_deviation)
def _careful_std[S](a: S, b: S) -> S:
    return _pool_parts[6](_pool_carefully, a, b)


@reduction(identity=_no_moments, map=_moments, finish=_variance, doubt=_doubt_variance, careful=_careful_var)
def var[S](a: S, b: S) -> S:
    """The sum of squares about the mean, over the count less `correction`."""
    return _pool_parts[4](_pool, a, b)


@reduction(identity=_no_moments, map=_marked_moments, finish=_deviation, doubt=_doubt_deviation, careful=_careful_std)
def std[S](a: S, b: S) -> S:
    """The square root of `var`."""
    return _pool_parts[5](_pool_marked, a, b)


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
    """The larger of two numbers. It may drop a NaN, which reaches the sum all the same."""
    return fmax(a, b) if _ON_GPU else b if b > a else a


def _less(x: Any, by: Any) -> Any:
    return x - by


# The first pass of each softmax finds the row's maximum, and maps the elements by it.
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


def _rms_eps[T](eps: f64) -> f64:
    return (2.0**-52 if T == f64 else 2.0**-23) if eps < 0 else eps


def _rms_scale[S](squares: S, count: i64, eps: f64 = -1) -> S:
    return 1 / ndt.sqrt(squares / count + S(_rms_eps[S](eps)))


def _with_square[S](x: S) -> tuple[S, S]:
    return x, x * x


def _shift_and_scale[S](sums: tuple[S, S], count: i64, eps: f64 = 1e-5) -> tuple[S, S]:
    """Finishes a layer norm's centred row.

    The shift is the error that rounding left in the mean, which would swamp a row that hardly varies.
    """
    shift = sums[0] / count
    variance = sums[1] / count - shift * shift
    return shift, 1 / ndt.sqrt((0 if variance < 0 else variance) + S(eps))


def _affine[T, S](x: S, by: tuple[S, S], weight: T = 1, bias: T = 0) -> T:
    return (x - by[0]) * by[1] * weight + bias


def _weighted[T, S](x: T, scale: S, weight: T = 1) -> T:
    return x * scale * weight


def _doubt_scale[T, S](scale: S) -> bool:
    return _can_overflow[T]() and (scale == 0) | (scale > 1 / ndt.sqrt(tiny[S]()))


def _doubt_shift_and_scale[T, S](by: tuple[S, S]) -> bool:
    """A mean that overflows makes the scale NaN, so that is in doubt too."""
    return _doubt_scale[T](by[1]) or (_can_overflow[T]() and by[1] != by[1])


def _careful_float_moments[T: Float](x: T) -> _CarefulMoments[_Careful[T]]:
    return _careful_moments(x)


def _centre_and_width[S](moments: _CarefulMoments[S], count: i64, eps: f64 = 1e-5) -> tuple[S, S, S]:
    return moments[1], moments[2], ndt.hypot(root_mean_square(moments[3:], S(count)), ndt.sqrt(S(eps))) / _UNIT


def _careful_affine[T, S](x: T, by: tuple[S, S, S], weight: T = 1, bias: T = 0) -> T:
    return (S(x) / _UNIT - by[0] - by[1]) / by[2] * weight + bias


@reduction(identity=(0,) * 6, map=_careful_float_moments, finish=_centre_and_width, spread=_careful_affine)
def _careful_layer_norm[S](a: _CarefulMoments[S], b: _CarefulMoments[S]) -> _CarefulMoments[S]:
    return _pool_carefully(a, b)


@reduction(
    identity=(0, 0),
    after=_centred,
    map=_with_square,
    finish=_shift_and_scale,
    spread=_affine,
    doubt=_doubt_shift_and_scale,
    careful=_careful_layer_norm,
)
def layer_norm[S](a: tuple[S, S], b: tuple[S, S]) -> tuple[S, S]:
    """(x - mean(x)) / sqrt(var(x) + eps) * weight + bias."""
    return a[0] + b[0], a[1] + b[1]


def _careful_squares[T: Float](x: T) -> Squares[_Careful[T]]:
    return squares_of(_Careful[T](x), _Careful[T](1))


def _rms_width[T, S](squares: Squares[S], count: i64, eps: f64 = -1) -> S:
    return ndt.hypot(root_mean_square(squares, S(count)), ndt.sqrt(S(_rms_eps[T](eps))))


def _careful_weighted[T, S](x: T, width: S, weight: T = 1) -> T:
    return S(x) / width * weight


@reduction(identity=(0, 0, 0), map=_careful_squares, finish=_rms_width, spread=_careful_weighted)
def _careful_rms_norm[S](a: Squares[S], b: Squares[S]) -> Squares[S]:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@reduction(identity=0, map=_square, finish=_rms_scale, spread=_weighted, doubt=_doubt_scale, careful=_careful_rms_norm)
def rms_norm[S](a: S, b: S) -> S:
    """x / sqrt(mean(x * x) + eps) * weight. A negative eps stands for the machine epsilon, as None does in PyTorch."""
    return a + b
