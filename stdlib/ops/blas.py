"""Level-1 BLAS, as ops. An update in place is a call whose output is one of its inputs, as in axpy(2, x, y, out=y)."""

from math import inf

import ndt
from ndt import TARGET, Complex, DType, Float, Number, elementwise, f16, f32, f64, fmax, i64, reduction
from ndt.ops._types import Averaging, Factor, Fraction, Part, Real, Summing
from ndt.ops.reductions import _total
from ndt.ops.searching import NOWHERE, _better, _fold_best


@elementwise
def scal[T: (Number, Complex)](alpha: Factor[T], x: T) -> T:
    return alpha * x


@elementwise
def axpy[T: (Number, Complex)](alpha: Factor[T], x: T, y: T) -> T:
    return alpha * x + y


@elementwise
def axpby[T: (Number, Complex)](alpha: Factor[T], x: T, beta: Factor[T], y: T) -> T:
    """alpha * x + beta * y. As in BLAS, a beta of 0 ignores y, even if it is NaN."""
    return alpha * x if beta == 0 else alpha * x + beta * y


@elementwise
def swap[T: (DType, Complex)](x: T, y: T) -> tuple[T, T]:
    return y, x


@elementwise
def rot[T: Float](x: T, y: T, c: Real[T], s: Real[T]) -> tuple[T, T]:
    return c * x + s * y, c * y - s * x


@elementwise
def rotg[T: Float](a: T, b: T) -> tuple[T, T, T]:
    """The c and s of the rotation that turns (a, b) into (r, 0), and r, which has the sign of the larger."""
    if b == 0:
        return 1, 0, a
    if a == 0:
        return 0, 1, b
    larger = Real[T](a if abs(a) > abs(b) else b)
    p, q = a / larger, b / larger
    length = ndt.sqrt(p * p + q * q)
    return p / length, q / length, larger * length


@elementwise
def midpoint[T: Float](a: T, b: T) -> T:
    """(a + b) / 2, which does not overflow."""
    total = Real[T](a) + b
    return Real[T](a) / 2 + Real[T](b) / 2 if ndt.isinf(total) else total / 2


def _product[T: (Number, Complex)](x: T, y: T) -> Summing[T]:
    return Summing[T](x) * Summing[T](y)


@reduction(identity=0, inputs=2, map=_product, finish=_total)
def dot[S](a: S, b: S) -> S:
    """The sum of x * y."""
    return a + b


def _measure[T, S](total: S) -> Fraction[Part[T]]:
    return total


def _magnitude[T: (DType, Complex)](x: T) -> Averaging[Part[T]]:
    return abs(Averaging[T](x))


def _distance[T: (DType, Complex)](x: T, y: T) -> Averaging[Part[T]]:
    return abs(Averaging[T](x) - y)


@reduction(identity=0, map=_magnitude, finish=_measure)
def asum[S](a: S, b: S) -> S:
    """The sum of abs(x)."""
    return a + b


@reduction(identity=0, inputs=2, map=_distance, finish=_measure)
def nrm1_diff[S](a: S, b: S) -> S:
    """The sum of abs(x - y)."""
    return a + b


@reduction(identity=0, map=_magnitude, finish=_measure)
def infnorm[S](a: S, b: S) -> S:
    """The largest abs(x), or 0 of none. NaN spreads."""
    return ndt.maximum(a, b)


# nrm2 uses Blue's method: the squares of small, middling and large f64 are summed apart, each scaled to stay in range.
# The squares of any other dtype always fit in f64, so they need only one sum.
_SMALL, _LARGE, _GROW, _SHRINK = 2.0**-511, 2.0**486, 2.0**537, 2.0**-538

type _Squares[T] = tuple[f64, f64, f64] if Part[T] == f64 else tuple[f32] if T == f16 else tuple[f64]


def _squares[T: (DType, Complex)](x: T) -> _Squares[T]:
    if T in Complex:
        return tuple(a + b for a, b in zip(_squares(x.real), _squares(x.imag)))
    if T != f64:
        return ((f32(x) if T == f16 else f64(x)) ** 2,)
    is_small, is_large = abs(x) < _SMALL, abs(x) > _LARGE
    square = (x * (_GROW if is_small else _SHRINK if is_large else 1.0)) ** 2
    return square if is_small else 0, 0 if is_small | is_large else square, square if is_large else 0


def _no_squares[S]() -> S:
    nothing: S
    return nothing  # noqa: F821 - a bare annotation gives zeros


def _length[T, S](sums: S) -> Fraction[Part[T]]:
    if Part[T] != f64:
        return ndt.sqrt(sums[0])
    small, middling, large = sums
    if large > 0:
        return ndt.sqrt(large + middling * _SHRINK * _SHRINK) / _SHRINK
    if middling == 0:
        return ndt.sqrt(small) / _GROW
    return ndt.sqrt(middling + small / _GROW / _GROW)


@reduction(identity=_no_squares, map=_squares, finish=_length)
def nrm2[S](a: S, b: S) -> S:
    """The Euclidean norm. No square overflows or underflows on the way."""
    return tuple(x + y for x, y in zip(a, b))


def _size_of[T: DType](x: T) -> Averaging[T]:
    """abs(x), or -1 for a NaN, so that iamax skips it."""
    size = _magnitude(x)
    return fmax(size, -1) if TARGET == "cuda" else -1 if ndt.isnan(size) else size


def _sized[T: DType](x: T, index: i64) -> tuple[Averaging[T], i64]:
    return _size_of(x), index


def _found[T, S](best: tuple[S, i64]) -> tuple[i64, Fraction[T]]:
    return best[1] if best[0] >= 0 else 0, max(best[0], 0)


@reduction(identity=(-inf, NOWHERE), map=_sized, finish=_found, fold=_fold_best[1, _size_of])
def iamax[S](a: tuple[S, i64], b: tuple[S, i64]) -> tuple[S, i64]:
    """The first index of the largest abs(x), and that magnitude. NaN is skipped, and no numbers give (0, 0)."""
    return _better[1](a, b)
