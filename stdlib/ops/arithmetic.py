"""Arithmetic, rounding, and the parts of complex numbers. Integers wrap, and dividing one by zero gives 0."""

import ndt
from ndt import TARGET, Complex, DType, Float, Number, elementwise, f32, f64, i32, i64, sizeof
from ndt.cuda import ptx
from ndt.ops._types import Inexact, Part


def _divide_down[T](a: T, b: T) -> tuple[T, T]:
    """Python's divmod: the quotient is rounded down, and the remainder has the sign of b."""
    if T in Float or sizeof(T) == 8 or (TARGET == "cuda" and sizeof(T) == 4):
        return a // b, a % b
    # Neither device divides integers quickly, so this divides floats of at least twice their size. Adding a half to `a`
    # moves the quotient further from any whole number than that division's error, so it floors exactly.
    Real = f64 if sizeof(T) == 4 else f32
    nudged = Real(a) + ndt.copysign(Real(0.5), Real(b))
    ratio = nudged * ptx[f32]("rcp.approx.ftz.f32 %0, %1;", f32(b), pure=True) if TARGET == "cuda" else nudged / Real(b)
    # Adding this large constant rounds to a whole number, and leaves that in the float's low bits.
    shifted = ratio - 0.5 + 1.5 * 2 ** (52 if sizeof(T) == 4 else 23)
    quotient = T(ndt.bitcast[i64 if sizeof(T) == 4 else i32](shifted) if b else 0)
    return quotient, a - quotient * b if b else 0


@elementwise
def negative[T: (Number, Complex)](x: T) -> T:
    return -x


@elementwise
def abs[T: (DType, Complex)](x: T) -> Part[T]:
    return ndt.hypot(x.real, x.imag) if T in Complex else ndt.fabs(x) if T in Float else -x if x < 0 else x


def _direction[T](z: T) -> T:
    """z / abs(z). Beside an infinite part, a finite one counts for nothing."""
    x, y = z.real, z.imag
    if ndt.isinf(x) or ndt.isinf(y):
        x, y = ndt.copysign(ndt.isinf(x), x), ndt.copysign(ndt.isinf(y), y)
    size = ndt.hypot(x, y)
    return T(x / size, y / size) if size else 0


@elementwise
def sign[T: (Number, Complex)](x: T) -> T:
    if T in Complex:
        return _direction(x)
    return T(1) if x > 0 else T(i32(-1)) if x < 0 else T(0) if x == 0 else x


@elementwise
def ceil[T: DType](x: T) -> T:
    return ndt.ceil(x) if T in Float else x


@elementwise
def floor[T: DType](x: T) -> T:
    return ndt.floor(x) if T in Float else x


@elementwise
def trunc[T: DType](x: T) -> T:
    return ndt.trunc(x) if T in Float else x


@elementwise
def round[T: (DType, Complex)](x: T) -> T:
    """Ties go to the even number."""
    return T(ndt.rint(x.real), ndt.rint(x.imag)) if T in Complex else ndt.rint(x) if T in Float else x


@elementwise
def square[T: (Number, Complex)](x: T) -> T:
    return x * x


@elementwise
def reciprocal[T: (Number, Complex)](x: T) -> T:
    return 1 / x if T in Inexact else x if x == 1 or x == -1 else 0


@elementwise
def add[T: (DType, Complex)](a: T, b: T) -> T:
    return a | b if T == bool else a + b


@elementwise
def subtract[T: (Number, Complex)](a: T, b: T) -> T:
    return a - b


@elementwise
def multiply[T: (DType, Complex)](a: T, b: T) -> T:
    return a * b


@elementwise
def divide[T: (DType, Complex)](a: T, b: T) -> T if T in Inexact else f64:
    return a / b


@elementwise
def floor_divide[T: Number](a: T, b: T) -> T:
    return _divide_down(a, b)[0]


@elementwise
def remainder[T: Number](a: T, b: T) -> T:
    """It has the sign of b."""
    return _divide_down(a, b)[1]


@elementwise
def divmod[T: Number](a: T, b: T) -> tuple[T, T]:
    return _divide_down(a, b)


@elementwise
def pow[T: (Number, Complex)](a: T, b: T) -> T:
    return a**b


@elementwise
def maximum[T: DType](a: T, b: T) -> T:
    return a | b if T == bool else ndt.maximum(b, a)  # of two zeros NumPy takes the second


@elementwise
def minimum[T: DType](a: T, b: T) -> T:
    return a & b if T == bool else ndt.minimum(b, a)


@elementwise
def real[T: (DType, Complex)](x: T) -> Part[T]:
    return x.real


@elementwise
def imag[T: (DType, Complex)](x: T) -> Part[T]:
    return x.imag


@elementwise
def conj[T: (DType, Complex)](x: T) -> T:
    return x.conjugate()
