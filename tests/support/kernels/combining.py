"""The ways in which a prange's iterations can combine. They are plain Python too."""

from dataclasses import dataclass
from typing import NamedTuple

from ndt import Array1, Array2, f32, i8, i32, kernel, prange, u64


@dataclass
class Moments:
    count: int
    total: float
    scale: float


class Span(NamedTuple):
    low: float
    high: float


@kernel
def bits(x: Array1[int]) -> tuple[int, int, int, int]:
    left, every, some, odd = 100, -1, 0, 5
    for i in prange(len(x)):
        left -= x[i]
        left = left + 2 - 3 * x[i]
        every &= x[i] | 64
        some |= x[i] & 77
        odd = x[i] * i ^ odd
    return left, every, some, odd


def is_small(x, i):
    assert i >= 0
    return x[i] < 9


@kernel
def flags(x: Array1[int]) -> tuple[bool, bool, int, float, bool, bool, bool]:
    found, clean, status, level, small, negative, parity = False, True, 3, 0.5, True, False, False
    for i in prange(len(x)):
        if not found and x[i] == 7:
            found = True
        if x[i] == -9:
            clean = False
            status = -1
        if x[i] > 100:
            level = 2.0
        small = small and is_small(x, i)
        negative = negative or x[i] < -8
        parity ^= x[i] > 0
    return found, clean, status, level, small, negative, parity


@kernel
def skips_once_found(x: Array1[int]) -> bool:
    found = False
    for i in prange(len(x)):
        if found:
            continue
        if x[i] == 9:
            found = True
    return found


def larger(a, b):
    if a > b:
        return a
    return b


@kernel
def comparisons(x: Array1[int]) -> tuple[int, int, int, int, float, int]:
    top, bottom, even, by_choice, halves, by_helper = -50, 50, -50, 50, -50.0, -50
    for i in prange(len(x)):
        if x[i] > top:
            top = x[i]
        v = x[i] + i % 3
        if bottom >= v:
            bottom = v
        if v % 2 == 0 and v > even:
            even = v
        by_choice = v if v < by_choice else by_choice
        if v / 2 > halves:
            halves = v / 2
        by_helper = larger(by_helper, v)
    return top, bottom, even, by_choice, halves, by_helper


def gap(x, i) -> int:
    return abs(x[i] - x[i - 1]) if i % 3 == 0 else gap(x, i - 1) + 1


@kernel
def compares_a_call(x: Array1[int]) -> int:
    widest = 0
    for i in prange(len(x)):
        if gap(x, i) > widest:
            widest = gap(x, i)
    return widest


@kernel
def narrow_and_unsigned(x: Array1[int]) -> tuple[int, int]:
    least: i8 = 100
    most: u64 = 0
    for i in prange(len(x)):
        if i8(x[i]) < least:
            least = i8(x[i])
        most = max(most, x[i])
    return least, most


@kernel
def tuples(x: Array1[int]) -> tuple[int, int, float, int, int, int]:
    first, last, value, at = (99, -1), (-99.0, -1), -99, 0
    for i in prange(len(x)):
        first = min(first, (x[i], i))
        last = max((x[i] / 2, i), last)
        value, at = max((value, at), (x[i], -i))
    return first[0], first[1], last[0], last[1], value, at


def observe(moments, v):
    moments.count += 1
    moments.total += v * moments.scale


def add(p, q):
    return p[0] + q[0], p[1] + q[1]


def widened(span, v):
    return Span(min(span.low, v), max(span.high, v))


@kernel
def fields(x: Array1[int]) -> tuple[int, float, int, float, float, float]:
    moments, pair, span = Moments(0, 0.5, 2.0), (0, 0.0), Span(0, 0)
    for i in prange(len(x)):
        observe(moments, x[i])
        pair = add(pair, (x[i], x[i] / 4))
        span = widened(span, x[i])
    return moments.count, moments.total, pair[0], pair[1], span.low, span.high


@kernel
def by_rows(a: Array2[int], out: Array2[int]) -> int:
    status = 0
    for i in prange(a.shape[0]):
        best, mask, seen = (99, -1), 0, False
        for j in prange(a.shape[1]):
            best = min(best, (a[i, j], j))
            mask ^= a[i, j]
            if a[i, j] == 9:
                seen = True
                status = 4
        out[i, 0], out[i, 1] = best
        out[i, 2], out[i, 3] = mask, seen
    return status


@kernel
def not_a_number(x: Array1[f32]) -> tuple[f32, f32, f32, f32, f32, f32]:
    high = low = kept = skipped = compared = mixed = 0.0
    for i in prange(len(x)):
        high = max(x[i], high)
        low = min(x[i], low)
        kept = kept if kept > x[i] else x[i]
        skipped = max(skipped, x[i])
        if x[i] < compared:
            compared = x[i]
        mixed = max(mixed, x[i], 2.0)
    return high, low, kept, skipped, compared, mixed


@kernel
def narrow_peak(x: Array1[int]) -> i32:
    peak: i32 = -10
    for i in prange(len(x)):
        peak = max(peak, x[i])
    return peak


@kernel
def narrow_lowest(x: Array1[int], lowest: Array1[i32]) -> None:
    for i in prange(len(x)):
        lowest[0] = min(lowest[0], x[i])
