"""argmin and argmax. The state is the best value so far and its index, so [1, 5, 2, 5] gives argmax the state (5, 1).

SIGN is 1 to look for the largest, and -1 for the smallest. VALUE maps an element to what is compared, which lets
`iamax` share this code.
"""

from typing import Annotated, Any

import ndt
from ndt import TARGET, DType, Float, i32, i64, prange, reduction
from ndt.ops._types import Exact
from ndt.ops.reductions import _exact, _highest, _lowest

NOWHERE = 2**63 - 1
_LANES, _STREAMS, _BLOCK = 16, 4, 256


def _beats[SIGN, S](a: S, b: S) -> bool:
    """Whether a is strictly better than b. A NaN beats any number."""
    is_beyond = not (a <= b if SIGN > 0 else a >= b)
    return is_beyond & (not ndt.isnan(b)) if S in Float else is_beyond


def _better[SIGN, S](a: tuple[S, i64], b: tuple[S, i64]) -> tuple[S, i64]:
    """The better of two states. In a tie the lower index wins, so the order of combining does not matter."""
    if TARGET == "cpu" and S in Float:  # gcc turns several of the other form into branches, and cannot vectorise those
        lead = SIGN * (i32(b[0] > a[0]) - i32(a[0] > b[0])) + i32(ndt.isnan(b[0])) - i32(ndt.isnan(a[0]))
        takes_b = 2 * lead + i32(b[1] < a[1]) > 0
    else:
        takes_b = _beats[SIGN](b[0], a[0]) | (not _beats[SIGN](a[0], b[0])) & (b[1] < a[1])
    return b[0] if takes_b else a[0], b[1] if takes_b else a[1]


def _further[SIGN, S](a: S, b: S) -> S:
    """The better of two values, in one instruction that may drop a NaN."""
    return b if (b > a if SIGN > 0 else b < a) else a


def _best_value[SIGN, VALUE, S](x: Any, count: i64, best: S) -> tuple[S, i64]:
    """Gives the best value in a run, and a position at or before its first occurrence.

    `best` starts as the value of x[0]. The SIMD loop may drop NaNs, so it also sums the values. If that sum is NaN, the
    run is searched again one element at a time.
    """
    tops: Annotated[list[S], "uninitialized", _STREAMS * _LANES] = []
    sums: Annotated[list[S], _LANES] = []  # these become NaN if any value is, and seldom otherwise
    apart, start = count // (_STREAMS * _LANES) * _LANES, 0
    for lane in prange(_STREAMS * _LANES):
        tops[lane] = best
    for at in range(0, apart, _LANES):
        for lane in prange(_LANES):
            values = tuple(VALUE(x[k * apart + at + lane]) for k in range(_STREAMS))
            for k, value in enumerate(values):
                tops[k * _LANES + lane] = _further[SIGN](tops[k * _LANES + lane], value)
            if S in Float:
                sums[lane] += (values[0] + values[1]) + (values[2] + values[3])
    for half in (8, 4, 2, 1):
        for lane in prange(half):
            sums[lane] += sums[lane + half]
            for first in tuple(range(0, _STREAMS * _LANES, _LANES)):
                tops[first + lane] = _further[SIGN](tops[first + lane], tops[first + lane + half])
    has_doubt = S in Float and ndt.isnan(sums[0])
    for stream in range(0 if has_doubt else _STREAMS):
        if _beats[SIGN](tops[stream * _LANES], best):
            best, start = tops[stream * _LANES], stream * apart
    for i in range(0 if has_doubt else _STREAMS * apart, count):
        if _beats[SIGN](VALUE(x[i]), best):
            best, start = VALUE(x[i]), i
    return best, start


def _is_it[S](value: S, best: S) -> bool:
    return (value == best) | ndt.isnan(value) if S in Float else value == best


def _place_of[VALUE, S](x: Any, at: i64, count: i64, best: S) -> i64:
    """The first position of `best` from `at` on. It skips ahead by large blocks, then small ones, then elements."""
    for size in (_BLOCK, _LANES):
        while at + size < count:
            hits = i32(0)
            for i in prange(size):
                hits += i32(_is_it(VALUE(x[at + i]), best))
            if hits:
                break
            at += size
    while at + 1 < count and not _is_it(VALUE(x[at]), best):
        at += 1
    return at


def _fold_best[SIGN, VALUE, S, T](best: tuple[S, i64], x: list[T], count: i64, index: i64) -> tuple[S, i64]:
    """Adds a contiguous run to the state.

    The CPU finds the best value with SIMD, and only then its position. A GPU thread gets just a few elements at a time,
    so it tracks both at once.
    """
    top, place = VALUE(x[0]), i32(0)
    if TARGET == "cpu":
        top, start = _best_value[SIGN, VALUE](x, count, top)
        if _beats[SIGN](best[0], top):
            return best
        place = i32(_place_of[VALUE](x, start, count, top))
    else:
        for i in range(1, count):
            if _beats[SIGN](VALUE(x[i]), top):
                top, place = VALUE(x[i]), i32(i)
    return _better[SIGN](best, (top, index + place))


def _placed[T: DType](x: T, index: i64) -> tuple[Exact[T], i64]:
    return x, index


def _place[S](best: tuple[S, i64]) -> i64:
    return best[1]


def _no_largest[S]() -> tuple[S, i64]:
    return _lowest[S](), NOWHERE


def _no_smallest[S]() -> tuple[S, i64]:
    return _highest[S](), NOWHERE


@reduction(identity=_no_smallest, map=_placed, finish=_place, fold=_fold_best[-1, _exact], needs_elements=True)
def argmin[S](a: tuple[S, i64], b: tuple[S, i64]) -> tuple[S, i64]:
    """The first NaN, or else the first of the smallest. Over several axes it counts in row-major order."""
    return _better[-1](a, b)


@reduction(identity=_no_largest, map=_placed, finish=_place, fold=_fold_best[1, _exact], needs_elements=True)
def argmax[S](a: tuple[S, i64], b: tuple[S, i64]) -> tuple[S, i64]:
    """The first NaN, or else the first of the largest. Over several axes it counts in row-major order."""
    return _better[1](a, b)
