"""The generator of random numbers that kernels have, as a Python class that gives the same draws, bit for bit.

A kernel that names this class gets the compiler's own, from stdlib/random.py. Each step here rounds as that one does.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from ._numbers import NAMES
from ._scalars import FUNCTIONS

__all__ = ["Generator"]

_fma = FUNCTIONS["fma"]
_WORD = 2**64 - 1
_HALF_WORD = 2**32 - 1
# These are power series with the highest term first: of log((1 + s) / (1 - s)) / s, of sin(a) / a and of cos(a).
_LOG = [2 / (2 * n + 1) for n in reversed(range(10))]
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(9))]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in reversed(range(9))]


def _philox(seed: int, block: int, stream: int) -> tuple[int, int]:
    """Returns a block of Philox4x32-10 as two 64-bit words."""
    a, b, c, d = block & _HALF_WORD, block >> 32, stream & _HALF_WORD, stream >> 32
    low, high = seed & _HALF_WORD, seed >> 32
    for _ in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = right >> 32 ^ b ^ low, right & _HALF_WORD, left >> 32 ^ d ^ high, left & _HALF_WORD
        low, high = low + 0x9E3779B9 & _HALF_WORD, high + 0xBB67AE85 & _HALF_WORD
    return a << 32 | b, c << 32 | d


def _series(terms: list[float], x: float) -> float:
    total = 0.0
    for term in terms:
        total = _fma(total, x, term)
    return total


def _log(x: float) -> float:
    near_one, exponent = math.frexp(x)
    if near_one < math.sqrt(0.5):
        near_one, exponent = 2 * near_one, exponent - 1
    s = (near_one - 1) / (near_one + 1)
    return _fma(exponent, math.log(2), s * _series(_LOG, s * s))


def _normal_pair(u: float, v: float) -> tuple[float, float]:
    radius, quarter = math.sqrt(-2 * _log(1 - u)), int(v * 4)
    angle = (v * 4 - quarter - 0.5) * (math.pi / 2)
    x, y = radius * _series(_COSINE, angle * angle), radius * angle * _series(_SINE, angle * angle)
    if quarter & 1:
        x, y = -y, x
    return (-x, -y) if quarter & 2 else (x, y)


@dataclass
class Generator:
    """One stream of draws. Make one in each iteration of a prange, with the iteration's number as the stream.

    A generator that is passed to a kernel goes on from where it is, and afterwards from where the kernel left it.
    """

    seed: int
    stream: int = 0
    _drawn: int = 0  # This counts the 64-bit words that have been taken. A block of Philox has two.
    _spare_word: int = 0
    _has_spare_normal: bool = False
    _spare_normal: float = 0.0

    def __post_init__(self) -> None:
        self.seed, self.stream = int(NAMES["u64"](self.seed)), int(NAMES["u64"](self.stream))

    def bits(self) -> int:
        """Returns 64 random bits."""
        word = self._spare_word
        if not self._drawn & 1:
            word, self._spare_word = _philox(self.seed, self._drawn >> 1, self.stream)
        self._drawn += 1
        return word

    def random(self) -> float:
        """Returns a multiple of 2**-53 from 0 up to but not including 1."""
        word = self.bits()
        return (word >> 33 << 22 | (word & _HALF_WORD) >> 10) * 2.0**-53

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return _fma(self.random(), float(high) - float(low), float(low))

    def standard_normal(self) -> float:
        value = self._spare_normal
        if not self._has_spare_normal:
            value, self._spare_normal = _normal_pair(self.random(), self.random())
        self._has_spare_normal = not self._has_spare_normal
        return value

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return _fma(self.standard_normal(), float(scale), float(loc))

    def integers(self, low: int, high: int | None = None) -> int:
        """Returns an integer from `low` up to but not including `high`, or from 0 to `low`. Each is as likely."""
        first, count = (0, int(low)) if high is None else (int(low), int(high) - int(low))
        if count <= 0:
            raise ValueError("integers() needs low < high")
        product = self.bits() * count
        while product & _WORD < 2**64 % count:
            product = self.bits() * count
        return first + (product >> 64)
