"""Scoped reductions and prefix sums of vectors. Every thread gets the result. Halves and small integers are summed
wider.

Usually each thread sums its own elements, so a float's last bits depend on the size of the scope. With `fixed` they are
the same for any scope: there are always 32 sums, each of every 32nd element, which then meet as a tree of neighbours.
In a scope of fewer than 32 threads, each thread computes a subtree of those.
"""

from typing import Any

import ndt
from ndt import Float, fma, i32, i64, sqrt
from ndt.ops._types import Exact, Summing
from ndt.ops.reductions import _highest, _lowest
from ndt.ops.searching import NOWHERE
from ndt.scoped.scopes import BLOCK, plus, rank, reduce, reduce_first, scan, size, sync

FIXED_LEVELS = 5


def _fold_from[S](i: i64, n: i64, apart: i64, state: S, step: Any, operands: Any) -> S:
    while i < n:
        state = step(state, i, *operands)
        i += apart
    return state


def _subtree[LEVEL, S](first: i64, levels: i32, n: i64, identity: S, step: Any, op: Any, operands: Any) -> S:
    """The total of the 2**levels fixed sums from `first` on."""
    if LEVEL == 0:
        return _fold_from(first, n, 1 << FIXED_LEVELS, identity, step, operands)
    total = identity
    for half in range(1 + (levels >= LEVEL)):
        subtotal = _subtree[LEVEL - 1](first + (half << LEVEL - 1), levels, n, identity, step, op, operands)
        total = op(total, subtotal) if half else subtotal
    return total


def fold[S](
    scope: str, n: i64, identity: S, step: Any, op: Any, operands: Any, fixed: bool, scratch: Any, barrier: bool
) -> S:
    """Reduces n elements across the scope.

    `step(state, i, *operands)` adds element i to a state, and `op` joins two.
    """
    count = size(scope)
    if fixed:
        levels = i32(FIXED_LEVELS + 1 - min(count, 1 << FIXED_LEVELS).bit_length())
        count = 1 << FIXED_LEVELS - levels
        own = _subtree[FIXED_LEVELS](
            rank(scope) << levels, levels, n if rank(scope) < count else 0, identity, step, op, operands
        )
    else:
        own = _fold_from(rank(scope), n, count, identity, step, operands)
    total = reduce_first(scope, count, own, op, scratch)
    sync(scope, barrier)
    return total


def add_product[S](total: S, a: Any, b: Any) -> S:
    """Always fused, so that the bits do not depend on what the C compiler chooses."""
    return fma(S(a), S(b), total) if S in Float else total + S(a) * S(b)


def _joining[OP, S](state: S, i: i64, x: Any) -> S:
    return OP(state, S(x[i]))


def reduce_vector[T](
    scope: str,
    n: i64,
    x: list[T],
    op: Any,
    identity: Any,
    fixed: bool = False,
    scratch: Any = None,
    barrier: bool = True,
) -> T:
    """Reduces x by any associative and commutative operator."""
    return fold(scope, n, T(identity), _joining[op], op, (x,), fixed, scratch, barrier)


def reduce_sum[T](
    scope: str, n: i64, x: list[T], fixed: bool = False, scratch: Any = None, barrier: bool = True
) -> Summing[T]:
    return fold(scope, n, Summing[T](0), _joining[plus], plus, (x,), fixed, scratch, barrier)


def reduce_min[T](scope: str, n: i64, x: list[T], scratch: Any = None, barrier: bool = True) -> T:
    """NaN spreads. No elements give the type's highest value."""
    return fold(scope, n, _highest[Exact[T]](), _joining[ndt.minimum], ndt.minimum, (x,), False, scratch, barrier)


def reduce_max[T](scope: str, n: i64, x: list[T], scratch: Any = None, barrier: bool = True) -> T:
    """NaN spreads. No elements give the type's lowest value."""
    return fold(scope, n, _lowest[Exact[T]](), _joining[ndt.maximum], ndt.maximum, (x,), False, scratch, barrier)


def _add_products[S](total: S, i: i64, x: Any, y: Any) -> S:
    return add_product(total, x[i], y[i])


def dot[T](
    scope: str, n: i64, x: list[T], y: list[T], fixed: bool = False, scratch: Any = None, barrier: bool = True
) -> Summing[T]:
    """The sum of x * y."""
    return fold(scope, n, Summing[T](0), _add_products, plus, (x, y), fixed, scratch, barrier)


def nrm2[T](scope: str, n: i64, x: list[T], fixed: bool = False, scratch: Any = None, barrier: bool = True) -> Any:
    """The square root of dot(x, x), which overflows where that does."""
    return sqrt(dot(scope, n, x, x, fixed, scratch, barrier))


def _add_sizes[S](total: S, i: i64, x: Any) -> S:
    return total + abs(S(x[i]))


def asum[T](
    scope: str, n: i64, x: list[T], fixed: bool = False, scratch: Any = None, barrier: bool = True
) -> Summing[T]:
    """The sum of abs(x)."""
    return fold(scope, n, Summing[T](0), _add_sizes, plus, (x,), fixed, scratch, barrier)


def _add_distances[S](total: S, i: i64, x: Any, y: Any) -> S:
    a, b = S(x[i]), S(y[i])
    return total + (a - b if a > b else b - a)


def nrm1_diff[T](
    scope: str, n: i64, x: list[T], y: list[T], fixed: bool = False, scratch: Any = None, barrier: bool = True
) -> Summing[T]:
    """The sum of abs(x - y)."""
    return fold(scope, n, Summing[T](0), _add_distances, plus, (x, y), fixed, scratch, barrier)


def _larger_size[S](largest: S, i: i64, x: Any) -> S:
    return ndt.maximum(largest, abs(S(x[i])))


def infnorm[T](scope: str, n: i64, x: list[T], scratch: Any = None, barrier: bool = True) -> Summing[T]:
    """The largest abs(x), or 0 of none. NaN spreads."""
    return fold(scope, n, Summing[T](0), _larger_size, ndt.maximum, (x,), False, scratch, barrier)


def _better_place[S](best: tuple[S, i64], i: i64, x: Any) -> tuple[S, i64]:
    magnitude = abs(S(x[i]))
    return (magnitude, i) if magnitude > best[0] or magnitude == 0 and best[1] == NOWHERE else best


def iamax[T](scope: str, n: i64, x: list[T], scratch: Any = None, barrier: bool = True) -> tuple[i64, Summing[T]]:
    """The first index of the largest abs(x), and that magnitude. NaN is skipped, and no numbers give (0, 0)."""
    own, place = _fold_from(rank(scope), n, size(scope), (Summing[T](0), i64(NOWHERE)), _better_place, (x,))
    largest = reduce(scope, own, max, scratch, scope == BLOCK)
    index = reduce(scope, place if own == largest else i64(NOWHERE), min, scratch, barrier)
    return 0 if index == NOWHERE else index, largest


def _prefix_sum[INCLUDES, T, Out](scope: str, n: i64, x: list[T], out: Out, scratch: Any, barrier: bool) -> Summing[T]:
    carry = Summing[T](0)
    start = 0
    while start < n:
        i = start + rank(scope)
        own = Summing[T](x[i] if i < n else 0)
        sync(scope, scope == BLOCK and start > 0)
        before, total = scan(scope, own, scratch)
        if i < n:
            (x if Out is None else out)[i] = carry + (before + own if INCLUDES else before)
        carry += total
        start += size(scope)
    sync(scope, barrier)
    return carry


def prefix_sum_inclusive(scope: str, n: i64, x: Any, out: Any = None, scratch: Any = None, barrier: bool = True) -> Any:
    """x[i] = x[0] + ... + x[i]. Gives the sum of all."""
    return _prefix_sum[True](scope, n, x, out, scratch, barrier)


def prefix_sum_exclusive(scope: str, n: i64, x: Any, out: Any = None, scratch: Any = None, barrier: bool = True) -> Any:
    """x[i] = x[0] + ... + x[i - 1]. Gives the sum of all."""
    return _prefix_sum[False](scope, n, x, out, scratch, barrier)
