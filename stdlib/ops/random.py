"""Random floats from the counter-based generator Philox4x32-10.

The seed is the key, and the counter is the number of a block of four elements, or two of f64. So any element can be
computed on its own, in any order.

The same bits must come out on both devices. So the normal distribution uses no library function but sqrt, and every
product that meets a sum is an explicit fma, which leaves a compiler nothing to fuse.
"""

import math
from typing import Any

from ndt import Array1, Float, bf16, bitcast, f16, f32, f64, fma, i32, kernel, prange, u32, u64
from ndt.ops._types import Real

PRECISION = {f16: 11, bf16: 8, f32: 24, f64: 53}
# Power series, highest term first: of log((1 + s) / (1 - s)) / s in s * s, and of sin(a) / a and cos(a) in a * a.
LOG = tuple(2 / (2 * n + 1) for n in reversed(range(10)))
SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(9)))
COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(9)))


def _philox(seed: u64, block: u64, stream: u64 = 0) -> tuple[u32, u32, u32, u32]:
    a, b, c, d = u32(block), u32(block >> 32), u32(stream), u32(stream >> 32)
    for round_number in tuple(range(10)):
        low, high = (
            u32(seed) + u32(round_number * 0x9E3779B9 % 2**32),
            u32(seed >> 32) + u32(round_number * 0xBB67AE85 % 2**32),
        )
        left, right = u64(a) * 0xD2511F53, u64(c) * 0xCD9E8D57
        a, b, c, d = u32(right >> 32) ^ b ^ low, u32(right), u32(left >> 32) ^ d ^ high, u32(left)
    return a, b, c, d


def _uniforms[T](seed: u64, block: u64) -> Any:
    """One block of numbers in [0, 1): two f64, or four of another dtype.

    Each keeps only the bits that T has, so none rounds up to 1.
    """
    words = _philox(seed, block)
    if T == f64:
        return tuple(fma(i32(words[k] >> 1), 2.0**-31, f64(i32(words[k + 1] >> 10)) * 2.0**-53) for k in (0, 2))
    return tuple(f32(i32(word >> 32 - PRECISION[T])) * 2.0 ** -PRECISION[T] for word in words)


def _series[T, TERMS](x: T) -> T:
    total = T(0)
    for term in TERMS if T == f64 else TERMS[-5:]:
        total = fma(total, x, T(term))
    return total


def _log[T](x: T) -> T:
    """The natural logarithm of a positive x that is not subnormal."""
    Bits = u64 if T == f64 else u32
    biased = (bitcast[Bits](x) + bitcast[Bits](T(1)) - bitcast[Bits](T(math.sqrt(0.5)))) >> PRECISION[T] - 1
    near_one = bitcast[T](bitcast[Bits](x) + bitcast[Bits](T(1)) - (biased << PRECISION[T] - 1))
    s = (near_one - 1) / (near_one + 1)
    return fma(T(i32(biased) - (1023 if T == f64 else 127)), T(math.log(2)), s * _series[T, LOG](s * s))


def _normal_pair[T](u: T, v: T) -> tuple[T, T]:
    """The Box-Muller transform, from two uniform numbers to two normal ones.

    The angle is a number of right angles plus at most 45 degrees either way, which keeps the power series short.
    """
    radius = math.sqrt(-2 * _log(1 - u))
    quarter = i32(v * 4)
    angle = (fma(v, 4, -T(quarter)) - 0.5) * (math.pi / 2)
    x, y = radius * _series[T, COSINE](angle * angle), radius * angle * _series[T, SINE](angle * angle)
    if quarter & 1:
        x, y = -y, x
    return (-x, -y) if quarter & 2 else (x, y)


def _normals[T](seed: u64, block: u64) -> Any:
    draws = _uniforms[Real[T]](seed, block)
    return tuple(each for k in range(0, len(draws), 2) for each in _normal_pair(draws[k], draws[k + 1]))


def _fill[T, draw](out: Array1[T], seed: u64) -> None:
    whole, rest = divmod(len(out), 2 if T == f64 else 4)
    for block in prange(whole):
        draws = draw(seed, block)
        for k, each in enumerate(draws):
            out[block * len(draws) + k] = each
    for k in prange(rest):
        out[len(out) - rest + k] = draw(seed, whole)[k]


@kernel
def uniform[T: Float](out: Array1[T], seed: u64) -> None:
    _fill[T, _uniforms[T]](out, seed)


@kernel
def normal[T: Float](out: Array1[T], seed: u64) -> None:
    _fill[T, _normals[T]](out, seed)
