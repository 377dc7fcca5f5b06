"""Activation functions, in forms that keep their precision far from zero."""

import math

import ndt
from ndt import TARGET, Float, Number, bf16, elementwise, f16, f32, f64
from ndt.cuda import ptx
from ndt.ops._types import Real


def _times_sigmoid[T](factor: Real[T], x: Real[T]) -> Real[T]:
    """factor * sigmoid(x). It uses exp(-abs(x)), because exp(-x) would overflow while the result is still above 0."""
    if TARGET == "cuda" and T in (f16, bf16):  # rounding to a half hides this approximation's error
        small = ptx[f32]("ex2.approx.f32 %0, %1;", ndt.fabs(x) * -math.log2(math.e), pure=True)
    else:
        small = ndt.exp(-ndt.fabs(x))
    numerator = factor if x >= 0 else factor * small
    if TARGET == "cuda" and T != f64:  # between 1 and 2, the hardware's reciprocal is within an ULP
        return numerator * ptx[f32]("rcp.approx.ftz.f32 %0, %1;", 1 + small, pure=True)
    return numerator / (1 + small)


@elementwise
def relu[T: Number](x: T) -> T:
    return T(0) if x < 0 else x


@elementwise
def leaky_relu[T: Float](x: T, slope: Real[T] = 0.01) -> T:
    return x if x > 0 else x * slope


@elementwise
def sigmoid[T: Float](x: T) -> T:
    return _times_sigmoid[T](1, x)


@elementwise
def silu[T: Float](x: T) -> T:
    return _times_sigmoid[T](x, x)


@elementwise
def gelu[T: Float](x: T, *, approximate: bool = True) -> T:
    if approximate:  # (1 + tanh(u)) / 2 is sigmoid(2u)
        return _times_sigmoid[T](x, x * (ndt.sqrt(8 / math.pi) + 0.044715 * ndt.sqrt(8 / math.pi) * x * x))
    return 0.5 * x * ndt.erfc(x * -ndt.sqrt(0.5))


@elementwise
def softplus[T: Float](x: T) -> T:
    return ndt.maximum(x, 0) + ndt.log1p(ndt.exp(-ndt.fabs(x)))


@elementwise
def hard_sigmoid[T: Float](x: T) -> T:
    return ndt.minimum(ndt.maximum(0.2 * x + 0.5, 0), 1)


@elementwise
def hard_swish[T: Float](x: T) -> T:
    return x * (ndt.minimum(ndt.maximum(x + 3, 0), 6) / 6)
