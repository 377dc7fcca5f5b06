"""Tests, comparisons and choices."""

import ndt
from ndt import Complex, DType, elementwise
from ndt.ops._types import Inexact


@elementwise
def isnan[T: (DType, Complex)](x: T) -> bool:
    return x != x


@elementwise
def isinf[T: (DType, Complex)](x: T) -> bool:
    return T in Inexact and ndt.isinf(x)


@elementwise
def isfinite[T: (DType, Complex)](x: T) -> bool:
    return ndt.isfinite(x) if T in Complex else T not in Inexact or ndt.fabs(x) < ndt.INFINITY


@elementwise
def equal[T: (DType, Complex)](a: T, b: T) -> bool:
    return a == b


@elementwise
def not_equal[T: (DType, Complex)](a: T, b: T) -> bool:
    return a != b


@elementwise
def less[T: DType](a: T, b: T) -> bool:
    return a < b


@elementwise
def less_equal[T: DType](a: T, b: T) -> bool:
    return a <= b


@elementwise
def greater[T: DType](a: T, b: T) -> bool:
    return a > b


@elementwise
def greater_equal[T: DType](a: T, b: T) -> bool:
    return a >= b


@elementwise
def logical_and[T: (DType, Complex)](a: T, b: T) -> bool:
    return (a != 0) & (b != 0)


@elementwise
def logical_or[T: (DType, Complex)](a: T, b: T) -> bool:
    return (a != 0) | (b != 0)


@elementwise
def logical_xor[T: (DType, Complex)](a: T, b: T) -> bool:
    return (a != 0) ^ (b != 0)


@elementwise
def logical_not[T: (DType, Complex)](x: T) -> bool:
    return x == 0


@elementwise
def where[T: (DType, Complex)](condition: bool, a: T, b: T) -> T:
    return a if condition else b


@elementwise
def clip[T: DType](x: T, low: T, high: T) -> T:
    """NaN spreads from any of the three, and `high` wins if the bounds cross."""
    return ndt.minimum(ndt.maximum(x, low), high)
