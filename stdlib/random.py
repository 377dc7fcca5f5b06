"""Random numbers in a kernel, from the counter-based generator Philox4x32-10.

The seed is the key, and the stream and the number of a draw make up the counter. So streams are independent, a
generator costs nothing to make, and its draws are the same on both devices and for any number of threads.
"""

from dataclasses import dataclass
from typing import Any

from ndt import f64, fma, i32, u32, u64
from ndt.ops.random import _normal_pair, _philox


def _high_product(a: u64, b: u64) -> u64:
    """The upper half of the 128-bit product."""
    low, high, other_low, other_high = a & 0xFFFFFFFF, a >> 32, b & 0xFFFFFFFF, b >> 32
    middle = high * other_low + (low * other_low >> 32)
    return high * other_high + (middle >> 32) + (low * other_high + (middle & 0xFFFFFFFF) >> 32)


@dataclass
class Generator:
    """One stream of draws. Make one in each iteration of a prange, with the iteration's number as the stream."""

    seed: u64
    stream: u64 = 0
    _drawn: u64 = 0  # how many 64-bit words have been taken. A block of Philox has two
    _spare_word: u64 = 0
    _has_spare_normal: bool = False  # The Box-Muller transform gives two at a time.
    _spare_normal: f64 = 0

    def bits(self) -> u64:
        """64 random bits."""
        word = self._spare_word
        if not self._drawn & 1:
            a, b, c, d = _philox(self.seed, self._drawn >> 1, self.stream)
            word, self._spare_word = u64(a) << 32 | b, u64(c) << 32 | d
        self._drawn += 1
        return word

    def random(self) -> f64:
        """A multiple of 2**-53 from 0 up to but not including 1."""
        word = self.bits()
        return fma(i32(word >> 33), 2.0**-31, f64(i32(u32(word) >> 10)) * 2.0**-53)

    def uniform(self, low: f64 = 0.0, high: f64 = 1.0) -> f64:
        return fma(self.random(), high - low, low)

    def standard_normal(self) -> f64:
        value = self._spare_normal
        if not self._has_spare_normal:
            value, self._spare_normal = _normal_pair(self.random(), self.random())
        self._has_spare_normal = not self._has_spare_normal
        return value

    def normal(self, loc: f64 = 0.0, scale: f64 = 1.0) -> f64:
        return fma(self.standard_normal(), scale, loc)

    def integers(self, low: int, high: Any = None) -> int:
        """An integer from `low` up to but not including `high`, or from 0 to `low`. Each is exactly as likely."""
        first, count = (0, u64(low)) if high is None else (low, u64(high - low))
        if (low <= 0) if high is None else (high <= low):
            raise ValueError("integers() needs low < high")
        word = self.bits()
        while word * count < count and word * count < -count % count:  # Lemire's rejection, which is very rare
            word = self.bits()
        return first + int(_high_product(word, count))
