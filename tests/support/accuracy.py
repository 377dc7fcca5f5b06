"""Arguments for the functions of kernels/elementary.py, their true values, and errors in units of the last place."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from loaded import Module

DTYPES = {"f32": np.float32, "f64": np.float64}
WIDER = {np.float32: np.float64, np.float64: np.longdouble}
Arrays = tuple[np.ndarray, ...]


def arctan_of_inverse(n: int, one: int) -> int:
    return sum((-1) ** k * one // ((2 * k + 1) * n ** (2 * k + 1)) for k in range(350))


PI = Fraction(16 * arctan_of_inverse(5, 2**1500) - 4 * arctan_of_inverse(239, 2**1500), 2**1500)  # Machin's formula


def convergent_denominators(ratio: Fraction) -> Iterator[int]:
    before, last = 0, 1
    while ratio := ratio % 1:
        ratio = 1 / ratio
        before, last = last, int(ratio) * last + before
        yield last


@functools.cache
def near_quarter_turns(dtype: type) -> np.ndarray:
    """For each exponent, the floats that come closest to a multiple of pi / 2."""
    limits, found = np.finfo(dtype), []
    for exponent in range(-limits.nmant, limits.maxexp - limits.nmant):
        whole = []
        for denominator in convergent_denominators((Fraction(2) ** (exponent + 1) / PI % 1).limit_denominator(2**70)):
            whole += [denominator] if denominator < 2 ** (limits.nmant + 1) else []
        found += [math.ldexp(each, exponent) for each in whole[-3:]]
    return np.array(found, dtype)


class Sampler:
    def __init__(self, dtype: type, count: int, seed: Sequence[int]) -> None:
        self.dtype, self.count, self.rng, self.limits = dtype, count, np.random.default_rng(seed), np.finfo(dtype)

    def between(self, low: float, high: float) -> np.ndarray:
        return self.rng.uniform(low, high, self.count)

    def signs(self) -> np.ndarray:
        return self.rng.choice([-1.0, 1.0], self.count)

    def sizes(self, low: float, high: float) -> np.ndarray:
        """Of either sign, with base-2 logarithms spread evenly."""
        return np.exp2(self.between(low, high)) * self.signs()

    def anywhere(self) -> np.ndarray:
        return self.sizes(self.limits.minexp - self.limits.nmant, self.limits.maxexp)

    def near(self, points: object) -> np.ndarray:
        return self.rng.choice(points, self.count) * (1 + self.sizes(-self.limits.nmant - 1, -1))

    def exponents(self) -> np.ndarray:
        """Base-2 logarithms of results, up to a little past underflow and overflow, and half of them near those."""
        low, high = self.limits.minexp - self.limits.nmant - 2, self.limits.maxexp + 2
        ranges = [(low, high), (low, high), (low, self.limits.minexp + 2), (high - 5, high)]
        return np.choose(self.rng.integers(4, size=self.count), [self.between(*each) for each in ranges])

    def singles(self, *more: np.ndarray) -> Arrays:
        common = self.anywhere(), self.sizes(-30, 6), self.between(-1, 1), self.between(-4, 4)
        return (np.concatenate([*common, *more]),)

    def exponential(self) -> Arrays:
        return self.singles(self.exponents(), self.exponents() * math.log(2) * self.signs(), self.between(-40, 40))

    def logarithm(self) -> Arrays:
        return self.singles(abs(self.anywhere()), self.between(0.3, 3), self.near([-1, 1]))

    def angle(self) -> Arrays:
        turns = self.rng.integers(1, 2**20, self.count) * (math.pi / 4)
        return self.singles(self.between(-100, 100), self.sizes(0, 70), turns, near_quarter_turns(self.dtype))

    def arc(self) -> Arrays:
        return self.singles(self.near([-1, -0.5, 0.5, 1, 2]), self.between(-1, 1))

    def error(self) -> Arrays:
        return self.singles(self.between(0, 11), self.between(0, 28))

    def point(self) -> Arrays:
        x = [self.anywhere(), self.anywhere(), np.exp2(self.exponents()), self.between(-4, 4)]
        y = [self.anywhere(), x[1] * self.sizes(-30, 30), x[2] * self.sizes(-3, 3), self.between(-4, 4)]
        return np.concatenate(x), np.concatenate(y)

    def power(self) -> Arrays:
        x = [abs(self.anywhere()), self.between(0.5, 2), self.near([1])]
        y = [self.exponents() / np.log2(each.astype(self.dtype)) for each in x]
        x += [self.between(0, 100), self.between(-10, 10), self.anywhere()]
        y += [self.between(-5, 5), self.between(-40, 40).round(), self.anywhere()]
        return np.concatenate(x), np.concatenate(y)


def erf_by_series(x: np.ndarray) -> np.ndarray:
    """For sizes up to 1."""
    total = np.zeros_like(x)
    for n in range(24, -1, -1):
        total = 1 / x.dtype.type(2 * n + 1) - total * x * x / (n + 1)
    return total * x / np.sqrt(np.arctan(x.dtype.type(1)))


def erfc_by_fraction(x: np.ndarray) -> np.ndarray:
    """For 1 and more, by the even part of Laplace's continued fraction."""
    x = np.minimum(x, 30)
    tail, square, high = np.zeros_like(x), x * x, x.astype(np.float32).astype(x.dtype)
    for n in range(150, 0, -1):
        tail = n * (n - 0.5) / (square + (2 * n + 0.5) - tail)
    decay = np.exp(-high * high) * np.exp((high - x) * (high + x))  # exp would magnify the square's rounding
    return decay * x / (square + 0.5 - tail) / (2 * np.sqrt(np.arctan(x.dtype.type(1))))


def erf(x: np.ndarray) -> np.ndarray:
    return np.piecewise(x, [abs(x) < 1], [erf_by_series, lambda x: np.copysign(1 - erfc_by_fraction(abs(x)), x)])


def erfc(x: np.ndarray) -> np.ndarray:
    return np.piecewise(x, [x >= 1], [erfc_by_fraction, lambda x: 1 - erf(x)])


class Function(NamedTuple):
    reference: Callable[..., np.ndarray]
    sample: Callable[[Sampler], Arrays]
    cuda_f32: int  # the bounds that CUDA documents
    cuda_f64: int
    cpu: int = 2

    def bound(self, target: str, dtype: type) -> float:
        """CUDA counts from the rounded result, which is up to half a place from the true one."""
        return self.cpu if target == "cpu" else (self.cuda_f32 if dtype == np.float32 else self.cuda_f64) + 0.5


FUNCTIONS = {
    "exp": Function(np.exp, Sampler.exponential, 2, 1),
    "exp2": Function(np.exp2, Sampler.exponential, 2, 1),
    "expm1": Function(np.expm1, Sampler.exponential, 1, 1),
    "log": Function(np.log, Sampler.logarithm, 1, 1),
    "log2": Function(np.log2, Sampler.logarithm, 1, 1),
    "log10": Function(np.log10, Sampler.logarithm, 2, 1),
    "log1p": Function(np.log1p, Sampler.logarithm, 1, 1),
    "sin": Function(np.sin, Sampler.angle, 2, 2),
    "cos": Function(np.cos, Sampler.angle, 2, 2),
    "tan": Function(np.tan, Sampler.angle, 4, 2),
    "asin": Function(np.arcsin, Sampler.arc, 2, 2),
    "acos": Function(np.arccos, Sampler.arc, 2, 2),
    "atan": Function(np.arctan, Sampler.arc, 2, 2),
    "atan2": Function(np.arctan2, Sampler.point, 3, 2),
    "sinh": Function(np.sinh, Sampler.exponential, 3, 2),
    "cosh": Function(np.cosh, Sampler.exponential, 2, 1),
    "tanh": Function(np.tanh, Sampler.exponential, 2, 1),
    "erf": Function(erf, Sampler.error, 2, 2),
    "erfc": Function(erfc, Sampler.error, 4, 5, cpu=4),
    "hypot": Function(np.hypot, Sampler.point, 3, 2),
    "pow": Function(np.power, Sampler.power, 4, 2),
    "rsqrt": Function(lambda x: 1 / np.sqrt(x), Sampler.logarithm, 2, 1),
}


def apply(module: Module, name: str, *args: np.ndarray) -> np.ndarray:
    out = np.empty_like(args[0])
    module.call(f"map_{name}", *args, out)
    return out


@np.errstate(all="ignore")
def true_values(name: str, *args: np.ndarray) -> np.ndarray:
    return FUNCTIONS[name].reference(*(arg.astype(WIDER[arg.dtype.type]) for arg in args))


@np.errstate(all="ignore")
def errors(got: np.ndarray, true: np.ndarray) -> np.ndarray:
    """An infinity counts as the power of two past the largest float. A wrong sign or NaN is an infinite error."""
    limits = np.finfo(got.dtype)
    top = np.ldexp(true.dtype.type(1), limits.maxexp)
    got, true = np.clip(got.astype(true.dtype), -top, top), np.clip(true, -top, top)
    exponent = np.frexp(np.clip(abs(true), limits.smallest_normal, limits.max))[1]
    distance = np.ldexp(abs(got - true), limits.nmant + 1 - exponent).astype(np.float64)
    distance[np.isnan(distance) | (np.signbit(got) != np.signbit(true))] = np.inf
    distance[np.isnan(got) & np.isnan(true)] = 0
    return distance


@np.errstate(all="ignore")
def problems(name: str, dtype: type, count: int, seed: Sequence[int]) -> tuple[Arrays, np.ndarray]:
    """`count` arguments from each of the function's ranges, and the true values there."""
    args = tuple(each.astype(dtype) for each in FUNCTIONS[name].sample(Sampler(dtype, count, seed)))
    return args, true_values(name, *args)


def worst_error(module: Module, name: str, args: Arrays, true: np.ndarray) -> tuple[float, tuple[float, ...]]:
    """The error, and the arguments that give it."""
    found = errors(apply(module, name, *args), true)
    return float(found.max()), tuple(float(arg[found.argmax()]) for arg in args)
