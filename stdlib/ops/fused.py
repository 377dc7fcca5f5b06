"""Short chains of arithmetic as single ops, and fuzzy logic on truth values between 0 and 1."""

import ndt
from ndt import Float, Number, elementwise


@elementwise
def scale[T: Number](x: T, alpha: T) -> T:
    return alpha * x


@elementwise
def one_minus[T: Number](x: T) -> T:
    return 1 - x


@elementwise
def fused_add_relu[T: Number](a: T, b: T) -> T:
    total = T(a + b)
    return T(0) if total < 0 else total


@elementwise
def fused_scale_add[T: Number](a: T, b: T, alpha: T, beta: T) -> T:
    return alpha * a + beta * b


@elementwise
def fuzzy_nand[T: Float](a: T, b: T) -> T:
    return 1 - a * b


@elementwise
def fuzzy_or[T: Float](a: T, b: T) -> T:
    return a + b - a * b


@elementwise
def fuzzy_nor[T: Float](a: T, b: T) -> T:
    return 1 - (a + b - a * b)


@elementwise
def fuzzy_xor[T: Float](a: T, b: T) -> T:
    return a + b - 2 * a * b


@elementwise
def fuzzy_or_max[T: Float](a: T, b: T) -> T:
    return ndt.maximum(a, b)
