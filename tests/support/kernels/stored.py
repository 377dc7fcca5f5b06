"""What tests/release/test_stored.py has the last release build. It uses only what that release's manual shows."""

from typing import NamedTuple

from ndt import Array1, elementwise, f32, f64, i16, i32, i64, kernel, prange, reduction, sqrt


class Point(NamedTuple):
    x: f32
    y: f64


class Mark(NamedTuple):
    number: i16
    place: Point


@kernel
def moved(mark: Mark, by: f32) -> Mark:
    return Mark(mark.number + 1, Point(mark.place.x + by, mark.place.y - by))


@kernel
def total(x: Array1[f32]) -> f64:
    result = 0.0
    for i in prange(len(x)):
        assert x[i] >= 0, "it is negative"
        result += f64(x[i])
    return result


@elementwise
def line[T: (f32, i32)](x: T, slope: T = 3, offset: T = -2) -> T:
    return slope * x + offset


def square(x: f32) -> f64:
    return f64(x) * x


def root_mean(squares: f64, count: i64) -> f64:
    return sqrt(squares / count)


@reduction(identity=0, map=square, finish=root_mean)
def rms(a: f64, b: f64) -> f64:
    return a + b
