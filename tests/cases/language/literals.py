# run: scaled 9 => (0.9000000357627869, 0.9000000357627869, 0.9)
# run: derived 9 => (0.45000001788139343, 0.45000001788139343, 0.9000000357627869, 2.8460497856140137)
# run: from_a_tuple 9 => (0.9000000357627869, 2.700000047683716)
# run: accumulated [0.1,0.1,0.1] => (0.30000001192092896, 0.6000000238418579)
# run: with_an_integer 9 3 => 2.7
# run: reassigned 9 => 0.9
# run: picked 9 1 => (2.700000047683716, 0.9000000357627869)
"""A float literal takes the other operand's type inside a helper too. The values are NumPy's in float32."""

import math

from ndt import Array1, f32, f64, kernel

STEPS = (0.1, 0.3)


def scale(s, x):
    return s * x


def twice_removed(s, x):
    return scale(s, x)


@kernel
def scaled(x: f32) -> tuple[float, float, float]:
    return scale(0.1, x), twice_removed(0.1, x), scale(f64(0.1), x)


def half(s):
    return s / 2


def by_half(s, x):
    h = 0.5 * s
    return h * x


def by_size(s, x):
    return abs(-s) * x


def by_root(s, x):
    return math.sqrt(s) * x


@kernel
def derived(x: f32) -> tuple[float, float, float, float]:
    return half(0.1) * x, by_half(0.1, x), by_size(0.1, x), by_root(0.1, x)


def stretch(v, x):
    a, b = v
    return a * x, b * x


@kernel
def from_a_tuple(x: f32) -> tuple[float, float]:
    return stretch(STEPS, x)


def add(p, q):
    px, py = p
    return px + q[0], py + q[1]


@kernel
def accumulated(x: Array1[f32]) -> tuple[float, float]:
    total = (0.0, 0.0)
    for v in x:
        total = add(total, (v, 2 * v))
    return total


def times(s, n, x):
    return s * n * x


@kernel
def with_an_integer(x: f32, n: int) -> float:
    return round(times(0.1, n, x), 12)


def halved_twice(s, x):
    s = s * 2
    return s / 2 * x


@kernel
def reassigned(x: f32) -> float:
    return halved_twice(0.1, x)


def one_of(a, b, n, x):
    return (a, b)[n] * x, (a if n else b) * x


@kernel
def picked(x: f32, n: int) -> tuple[float, float]:
    return one_of(0.1, 0.3, n, x)
