# run: swish f32([-200,0,1]) f32([1]) => ~[0.0,0.0,0.7310586]
# run: swish [0,2] => ~[0.0,1.7615941559557649]
# run: swish 2 0.5 => ~1.4621171572600098
# run: swish f32([]) => []
# run: both i16([[7],[-7]]) i16([2,-2]) => ([[3,-4],[-4,3]], [[1,-1],[1,-1]])
# run: both u8([200]) i8([-3]) => ([-67], [-1])
# run: both zeros(2) 3 => ([0,0], [0,0])
# run: inside [0.5,2] => [True,False]
# run: bounds f32([1,5]) 2 => ([-1.0,3.0], [3.0,7.0])
# run: shifted i8([127,1]) => [-128,2]
# run: shifted i8([127,1]) False => [126,0]
# run: library f32([-1,0]) => ~[0.26894142,0.5]
# run: total [1,2] => ~2.492652734585770
from typing import NamedTuple

from ndt import Array1, elementwise, exp, f32, f64, i8, i16, i64, kernel, prange, relu, sigmoid


class Range(NamedTuple):
    low: f32
    high: f32


@elementwise
def swish[T: (f32, f64)](x: T, beta: T = 1) -> T:
    return x / (1 + exp(-beta * x))


@elementwise
def both[T: (i16, i64)](a: T, b: T) -> tuple[T, T]:
    return a // b, a % b


@elementwise
def inside(x: float):  # noqa: ANN201 - the result is inferred
    return 0 < x < 1


@elementwise
def bounds(middle: f32, radius: f32) -> Range:
    return Range(middle - radius, middle + radius)


@elementwise
def shifted[T: (i8,)](x: T, *, up: bool = True) -> T:
    return x + 1 if up else x - 1


@elementwise
def library(x: f32) -> f32:
    return sigmoid(x) + relu(x)


@kernel
def total(x: Array1[float]) -> float:
    result = 0.0
    for i in prange(len(x)):
        result += swish(x[i])
    return result
