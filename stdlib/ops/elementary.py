"""The elementary functions. f16 and bf16 compute in f32."""

import ndt
from ndt import Complex, Float, elementwise
from ndt.ops._types import Part


@elementwise
def sqrt[T: (Float, Complex)](x: T) -> T:
    return ndt.sqrt(x)


@elementwise
def rsqrt[T: Float](x: T) -> T:
    return ndt.rsqrt(x)


@elementwise
def exp[T: (Float, Complex)](x: T) -> T:
    return ndt.exp(x)


@elementwise
def exp2[T: (Float, Complex)](x: T) -> T:
    return ndt.exp2(x)


@elementwise
def expm1[T: (Float, Complex)](x: T) -> T:
    return ndt.expm1(x)


@elementwise
def log[T: (Float, Complex)](x: T) -> T:
    return ndt.log(x)


@elementwise
def log2[T: (Float, Complex)](x: T) -> T:
    return ndt.log2(x)


@elementwise
def log10[T: (Float, Complex)](x: T) -> T:
    return ndt.log10(x)


@elementwise
def log1p[T: (Float, Complex)](x: T) -> T:
    return ndt.log1p(x)


@elementwise
def sin[T: (Float, Complex)](x: T) -> T:
    return ndt.sin(x)


@elementwise
def cos[T: (Float, Complex)](x: T) -> T:
    return ndt.cos(x)


@elementwise
def tan[T: (Float, Complex)](x: T) -> T:
    return ndt.tan(x)


@elementwise
def asin[T: (Float, Complex)](x: T) -> T:
    return ndt.asin(x)


@elementwise
def acos[T: (Float, Complex)](x: T) -> T:
    return ndt.acos(x)


@elementwise
def atan[T: (Float, Complex)](x: T) -> T:
    return ndt.atan(x)


@elementwise
def sinh[T: (Float, Complex)](x: T) -> T:
    return ndt.sinh(x)


@elementwise
def cosh[T: (Float, Complex)](x: T) -> T:
    return ndt.cosh(x)


@elementwise
def tanh[T: (Float, Complex)](x: T) -> T:
    return ndt.tanh(x)


@elementwise
def erf[T: Float](x: T) -> T:
    return ndt.erf(x)


@elementwise
def sincos[T: Float](x: T) -> tuple[T, T]:
    return ndt.sin(x), ndt.cos(x)


@elementwise
def atan2[T: Float](y: T, x: T) -> T:
    return ndt.atan2(y, x)


@elementwise
def hypot[T: Float](a: T, b: T) -> T:
    return ndt.hypot(a, b)


@elementwise
def angle[T: (Float, Complex)](x: T) -> Part[T]:
    """The argument of a complex number, in radians from -pi to pi."""
    return ndt.atan2(x.imag, x.real)
