"""NumPy's element-wise functions. Most are the library's ops under NumPy's names."""

import math

import ndt
import ndt.numpy as np
from ndt import Float, Int, Number, elementwise, ops
from ndt._arrays import as_array, read_only, refuse, ufunc
from ndt._arrays import result_type as _result_type
from ndt.numpy._dtypes import COMPLEX, WHOLE


def _of_floats(function):
    """Makes a ufunc of a function of one float."""

    def apply[T: Float](x: T) -> T:
        return function(x)

    return ufunc(elementwise(apply))


def _of_pairs(function):
    def apply[T: Float](a: T, b: T) -> T:
        return function(a, b)

    return ufunc(elementwise(apply))


@ufunc
@elementwise
def fmod[T: Number](a: T, b: T) -> T:
    """It has the sign of a."""
    if T in Float:
        return ndt.fmod(a, b)
    rest = a % b
    return rest - b if rest and (a < 0) != (b < 0) else rest


@ufunc
@elementwise
def fmax[T: Number](a: T, b: T) -> T:
    return a if a >= b or b != b else b


@ufunc
@elementwise
def fmin[T: Number](a: T, b: T) -> T:
    return a if a <= b or b != b else b


@ufunc
@elementwise
def logaddexp[T: Float](a: T, b: T) -> T:
    return a + math.log(2) if a == b else ndt.maximum(a, b) + ndt.log1p(ndt.exp(-ndt.fabs(a - b)))


@ufunc
@elementwise
def heaviside[T: Float](x: T, at_zero: T) -> T:
    return T(1) if x > 0 else T(0) if x < 0 else at_zero if x == 0 else x


@ufunc
@elementwise
def signbit[T: Float](x: T) -> bool:
    return ndt.copysign(T(1), x) < 0


@ufunc
@elementwise
def gcd[T: Int](a: T, b: T) -> T:
    return math.gcd(a, b)


add, subtract, multiply = ufunc(ops.add), ufunc(ops.subtract), ufunc(ops.multiply)
divide = true_divide = ufunc(ops.divide)
floor_divide, divmod = ufunc(ops.floor_divide), ufunc(ops.divmod)
remainder = mod = ufunc(ops.remainder)
power = pow = ufunc(ops.pow)
negative, positive, sign = ufunc(ops.negative), ufunc(ops.copy), ufunc(ops.sign)
absolute = abs = ufunc(ops.abs)
square, reciprocal, sqrt = ufunc(ops.square), ufunc(ops.reciprocal), ufunc(ops.sqrt)
floor, ceil, trunc = ufunc(ops.floor), ufunc(ops.ceil), ufunc(ops.trunc)
maximum, minimum = ufunc(ops.maximum), ufunc(ops.minimum)

exp, exp2, expm1 = ufunc(ops.exp), ufunc(ops.exp2), ufunc(ops.expm1)
log, log2, log10, log1p = ufunc(ops.log), ufunc(ops.log2), ufunc(ops.log10), ufunc(ops.log1p)
sin, cos, tan = ufunc(ops.sin), ufunc(ops.cos), ufunc(ops.tan)
sinh, cosh, tanh = ufunc(ops.sinh), ufunc(ops.cosh), ufunc(ops.tanh)
arcsin = asin = ufunc(ops.asin)
arccos = acos = ufunc(ops.acos)
arctan = atan = ufunc(ops.atan)
arctan2 = atan2 = ufunc(ops.atan2)
arcsinh = asinh = _of_floats(ndt.asinh)
arccosh = acosh = _of_floats(ndt.acosh)
arctanh = atanh = _of_floats(ndt.atanh)
degrees = rad2deg = _of_floats(math.degrees)
radians = deg2rad = _of_floats(math.radians)
fabs, rint, cbrt = _of_floats(ndt.fabs), _of_floats(ndt.rint), _of_floats(ndt.cbrt)
hypot, copysign, nextafter = ufunc(ops.hypot), _of_pairs(ndt.copysign), _of_pairs(ndt.nextafter)

isnan, isinf, isfinite = ufunc(ops.isnan), ufunc(ops.isinf), ufunc(ops.isfinite)
equal, not_equal = ufunc(ops.equal), ufunc(ops.not_equal)
less, less_equal = ufunc(ops.less), ufunc(ops.less_equal)
greater, greater_equal = ufunc(ops.greater), ufunc(ops.greater_equal)
logical_and, logical_or = ufunc(ops.logical_and), ufunc(ops.logical_or)
logical_xor, logical_not = ufunc(ops.logical_xor), ufunc(ops.logical_not)
bitwise_and, bitwise_or, bitwise_xor = ufunc(ops.bitwise_and), ufunc(ops.bitwise_or), ufunc(ops.bitwise_xor)
invert = bitwise_not = bitwise_invert = ufunc(ops.bitwise_invert)
left_shift, right_shift = ufunc(ops.bitwise_left_shift), ufunc(ops.bitwise_right_shift)

_choose, _round = ufunc(ops.where), ufunc(ops.round)


_real, _imag, angle = ufunc(ops.real), ufunc(ops.imag), ufunc(ops.angle)
conjugate = ufunc(ops.conj)


def real(val):
    return read_only(_real(val)) if result_type(val) in COMPLEX else val


def imag(val):
    return read_only(_imag(val))


def result_type(*operands):
    return _result_type(*(as_array(each, None) for each in operands))


def where(condition, x=None, y=None):
    return np.nonzero(condition) if x is None and y is None else _choose(condition, x, y)


def clip(a, a_min=None, a_max=None, out=None, *, min=None, max=None):
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    raised = a if low is None else maximum(a, low)
    return positive(raised, out) if high is None else minimum(raised, high, out)


def round(a, decimals=0):
    if result_type(a) in WHOLE:
        if decimals < 0:
            refuse("round() of integers takes no negative number of decimals in a kernel")
        return positive(a)
    if decimals == 0:
        return _round(a)
    scale = 10.0 ** (decimals if decimals > 0 else -decimals)
    return _round(a * scale) / scale if decimals > 0 else _round(a / scale) * scale


def isclose(a, b, rtol=1e-5, atol=1e-8):
    return logical_or(logical_and(abs(subtract(a, b)) <= atol + rtol * abs(b), isfinite(b)), equal(a, b))


def sinc(x):
    turned = multiply(x, math.pi)
    return where(equal(x, 0), 1.0, sin(turned) / turned)


def nan_to_num(x, nan=0.0):
    T = result_type(x)
    return positive(x) if T in WHOLE else where(isnan(x), nan, clip(x, np.finfo(T).min, np.finfo(T).max))


conj, around = conjugate, round

__all__ = """
    abs absolute acos acosh add angle arccos arccosh arcsin arcsinh arctan arctan2 arctanh around asin asinh atan atan2
    atanh bitwise_and bitwise_invert bitwise_not bitwise_or bitwise_xor cbrt ceil clip conj conjugate copysign cos cosh
    deg2rad degrees divide divmod equal exp exp2 expm1 fabs floor floor_divide fmax fmin fmod gcd greater greater_equal
    heaviside hypot imag invert isclose isfinite isinf isnan left_shift less less_equal log log10 log1p log2 logaddexp
    logical_and logical_not logical_or logical_xor maximum minimum mod multiply nan_to_num negative nextafter not_equal
    positive pow power rad2deg radians real reciprocal remainder result_type right_shift rint round sign signbit sin
    sinc sinh sqrt square subtract tan tanh true_divide trunc where
""".split()
