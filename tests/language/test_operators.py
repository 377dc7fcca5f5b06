"""Operators against CPython, and the inline exp, log and tanh against wider arithmetic."""

import itertools
import math
import random

import numpy as np
import pytest
from driver import TARGETS
from loaded import Module, load
from numpy.testing import assert_array_equal
from samples import uniform

pytestmark = pytest.mark.optimised


@pytest.fixture(scope="module", params=TARGETS)
def operators(request: pytest.FixtureRequest) -> Module:
    return load("operators", request.param, "--no-check")


def integer_results(a: int, b: int, bits: int) -> list[int]:
    quotient, remainder = divmod(a, b) if b else (0, 0)
    count = b if 0 <= b < bits else bits
    sums = [a + b, a - b, a * b, quotient, remainder, a ** (b & 63)]
    return [*sums, a << count, a >> count, a ^ b & a | 5, a // 8, a % 7, abs(a)]


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
def test_integer_operators(operators: Module, dtype: str) -> None:
    limits, rng = np.iinfo(dtype), random.Random(1)
    values = [limits.min, limits.min + 1, limits.max, -64, -7, -1, 0, 1, 2, 7, 31, 32, 33, 63, 64]
    values += [rng.randint(limits.min, limits.max) >> rng.randrange(limits.bits) for _ in range(40)]
    pairs = list(itertools.product([value for value in values if value >= limits.min], repeat=2))
    out = np.zeros((len(pairs), 12), dtype)
    operators.integers(*np.array(pairs, dtype).T, out)
    for (a, b), got in zip(pairs, out.tolist(), strict=True):
        want = [(value - limits.min) % 2**limits.bits + limits.min for value in integer_results(a, b, limits.bits)]
        assert got == want, (a, b)


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_the_lowest_integer_stays_negative(operators: Module, bits: int) -> None:
    lowest = -(2 ** (bits - 1))
    out = np.zeros((3, 6, 9))
    operators.call(f"signs_i{bits}", np.array([[lowest], [-9], [9]], f"int{bits}"), out)
    for got, changed in zip(out.tolist(), [[lowest] * 6, [9] * 5 + [-9], [9] * 4 + [-9] * 2], strict=True):
        want = [[a, a, a < 0, a >= 5, a >> 7, max(a, 3), a // 7, a % 7, -3 % a] for a in changed]
        assert got == np.array(want, "f8").tolist()


def test_a_negation_among_extremes(operators: Module) -> None:
    x = np.random.default_rng(4).integers(-99, 99, (300, 3), "i4")
    out = np.zeros((300, 7), "i4")
    operators.negated_extremes(x, out)
    for (a, b, c), got in zip(x.tolist(), out.tolist(), strict=True):
        want = [min(-a, b, c), max(-a, -b, c), max(abs(a), b, c), max(abs(a), abs(b), abs(c))]
        assert got == [*want, min(-2 * a, -4 * a, -6 * a), max(-a, b, c), max(-a, b, c)]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_narrow_products_in_a_wide_sum(operators: Module, dtype: str) -> None:
    top = np.iinfo(dtype)
    out = np.zeros(4, "i8")
    operators.call(f"wide_sums_{dtype[0]}{top.bits}", np.full(4, top.max, dtype), 2**31 - 1, 2**32 - 1, out)
    assert out.tolist() == [start + 100 * top.max for start in (2**31 - 1, 2**32 - 1, 2**31 - 1, 2**32 - 1)]


def test_float_operators(operators: Module) -> None:
    values = [0.0, 0.1, 1.0, 2.5, 3.0, 1e18, 1e-300, 1e300, 5e-324, math.inf, math.nan, *uniform(10, high=99).tolist()]
    pairs = [(a, b) for a, b in itertools.product(values + [-value for value in values], repeat=2) if b]
    out = np.zeros((len(pairs), 5))
    operators.reals(*np.array(pairs).T, out)
    for (a, b), got in zip(pairs, out.tolist(), strict=True):
        assert repr(got) == repr([*divmod(a, b), min(a, b), max(a, b), a or b]), (a, b)


def hard_inputs(dtype: str) -> np.ndarray:
    limits = np.finfo(dtype)
    ends = np.array([limits.smallest_subnormal, limits.tiny, limits.eps, 0.5, 1, 2, limits.max], dtype)
    edges = np.concatenate([ends, np.log(ends), np.array([0, np.inf, np.nan], dtype)])
    edges = np.concatenate([edges, np.nextafter(edges, -limits.max), np.nextafter(edges, limits.max)])
    any_bits = np.frombuffer(np.random.default_rng(0).bytes(50000 * limits.dtype.itemsize), dtype)
    spans = [uniform(50000, dtype, low=-reach, high=reach) for reach in (0.3, 2, 20, 110, 750)]
    return np.concatenate([edges, -edges, any_bits, *spans])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("function", [np.exp, np.log, np.tanh], ids=lambda function: function.__name__)
def test_within_two_ulp(operators: Module, function: np.ufunc, dtype: str) -> None:
    with np.errstate(all="ignore"):
        x = hard_inputs(dtype)
        out = np.zeros((3, len(x)), dtype)
        operators.transcendental(x, out)
        got, exact = out[[np.exp, np.log, np.tanh].index(function)], function(x.astype(np.longdouble))
        rounded = exact.astype(dtype)
        finite = np.isfinite(rounded)
        errors = np.where(finite, abs(got - exact) / np.spacing(abs(rounded)), 0)
    assert_array_equal(got[~finite], rounded[~finite])
    assert_array_equal(np.signbit(got[rounded == 0]), np.signbit(rounded[rounded == 0]))
    # CUDA counts its 2 ULP from the rounded result, which is itself up to half of one away.
    assert errors.max() <= (2.5 if operators.info.device else 2), f"{errors.max():.2f} ULP at {x[errors.argmax()]!r}"


@pytest.mark.parametrize("any_bits", [False, True])
def test_roots_and_quotients_are_correctly_rounded(operators: Module, any_bits: bool) -> None:
    """The GPU has a short cut for ordinary values, and must notice all the others."""
    rng, n = np.random.default_rng(2), 1 << 20
    a, b = rng.integers(0, 2**32, (2, n), np.uint32).view(np.float32) if any_bits else rng.random((2, n), np.float32)
    a[::4099], b[::5003], a[::6007], b[::7001] = 0, 0, np.inf, -np.inf
    roots, quotients = np.zeros((2, n), np.float32)
    operators.roots_and_quotients(a, b, roots, quotients)
    with np.errstate(all="ignore"):
        assert_array_equal(roots, np.sqrt(a))
        assert_array_equal(quotients, a / b)


@pytest.mark.parametrize("columns", [0, 3, 4, 103])
def test_a_serial_sum_keeps_its_order(operators: Module, columns: int) -> None:
    a, b = np.random.default_rng(3).random((2, 70, columns), np.float32)
    out, want = np.zeros((2, 70), np.float32)
    operators.serial_quotients(a, b, out)
    for column in (a / np.sqrt(b)).T:
        want += column
    assert_array_equal(out, want)
