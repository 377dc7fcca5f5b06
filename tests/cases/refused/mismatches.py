from typing import NamedTuple

from ndt import Array1, Array2, Float, f32, kernel, u8


class Pair(NamedTuple):
    left: int
    right: int


def half[T: Float](x: T) -> T:
    return x / 2


def first(x: Array1[f32]) -> f32:
    return x[0]


@kernel
def float_index(x: Array1[int]) -> int:
    return x[1.5]  # refused: integer


@kernel
def float_range(n: float) -> None:
    for _ in range(n):  # refused: integer
        pass


@kernel
def float_bits(x: float) -> int:
    return x & 1  # refused: integer


@kernel
def negative_unsigned() -> u8:
    small: u8 = -1  # refused: u8
    return small


@kernel
def two_annotations(n: int) -> int:
    value: int = n
    value: f32 = n  # refused: value
    return value


@kernel
def falls_off(n: int) -> int:  # refused: return
    if n:
        return 1


@kernel
def returns_a_value(n: int) -> None:
    return n  # refused: None


@kernel
def outside_the_bound(n: int) -> int:
    return half(n)  # refused: i64


@kernel
def other_dtype(x: Array1[int]) -> f32:
    return first(x)  # refused: f32


@kernel
def missing_argument() -> f32:
    return first()  # refused: 'x'


@kernel
def unknown_keyword(x: Array1[f32]) -> f32:
    return first(x, y=1)  # refused: 'y'


@kernel
def unknown_field(n: int) -> int:
    return Pair(n, n).middle  # refused: middle


@kernel
def unpacks_badly(n: int) -> int:
    a, b = n, n, n  # refused: unpack
    return a + b


@kernel
def third_axis(a: Array2[int]) -> int:
    return a.shape[2]  # refused: range


@kernel
def array_arithmetic(x: Array1[int]) -> int:
    return x + 1  # refused: Array1


@kernel
def constant_division() -> int:
    return 1 // 0  # refused: zero
