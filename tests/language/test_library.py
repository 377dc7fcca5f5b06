"""The `math` functions and builtins that the prelude provides, beside CPython's."""

import math
import random

import numpy as np
import pytest
from loaded import load

pytestmark = pytest.mark.parametrize("device", ["cpu", "cuda"])


def test_integers(device: str) -> None:
    generator = random.Random(1)

    def pick() -> int:
        root = generator.getrandbits(generator.randint(1, 31))
        tie = (generator.randrange(100) * 2 + 1) * 10 ** generator.randrange(15)
        size = generator.choice([generator.getrandbits(generator.randint(1, 63)), root**2, root**2 - 1, tie, 2**63 - 1])
        return generator.choice([size, -size])

    rows = [(pick(), pick(), pick()) for _ in range(3000)]
    out = np.zeros((len(rows), 11), np.int64)
    load("library", device).integers(np.array(rows), out)
    for (a, b, c), got in zip(rows, out.tolist(), strict=True):
        want = [math.gcd(a, b), math.gcd(a, b, c), math.lcm(a % 2**30, b % 2**30), math.isqrt(abs(a))]
        want += [math.factorial(a % 21), math.comb(a % 67, b % 67), math.perm(a % 21, b % 21), pow(a, abs(b), c or 1)]
        assert got == [*want, round(a // 2, b % 22 - 20), a.bit_length(), a.bit_count()], (a, b, c)


def test_reals(device: str) -> None:
    generator = random.Random(2)

    def pick() -> float:
        near_tie = (generator.randrange(10 ** generator.randint(1, 15)) + 0.5) / 10.0 ** generator.randint(-3, 5)
        any_size = generator.random() * 2.0 ** generator.choice([generator.randint(-60, 60), -1060, 1000])
        size = generator.choice([near_tie, any_size, 2.0 ** generator.randint(-110, 2), 0.0, 2.675])
        return generator.choice([size, -size])

    rows = [[pick() for _ in range(6)] for _ in range(6000)] + [[math.inf, 1, 0, 0, 0, 0], [math.nan] * 6]
    digits = [generator.choice([generator.randint(-4, 5), generator.randint(-22, 22)]) for _ in rows]
    out = np.zeros((len(rows), 11))
    load("library", device).reals(np.array(rows), np.array(digits), out)
    for row, places, got in zip(rows, digits, out.tolist(), strict=True):
        a, b = row[:2]
        want = [round(a, places), round(a, 2), *math.frexp(a), *math.modf(a), math.ulp(a)]
        want += [math.isclose(a, b, rel_tol=0.5), math.fsum(row), math.fsum((a, b)), a.is_integer()]
        assert repr(got) == repr([float(value) for value in want]), (row, places)
