"""Scoped operations that work element by element, such as axpy(BLOCK, n, 2, x, y) for y += 2 * x.

The thread of rank r takes the elements r, r + size and so on in every function, so consecutive calls need no barrier
between them. The loops are while loops, since a range with a run-time step costs a test and a division.
"""

from typing import Any

import ndt
from ndt import DType, Float, i64
from ndt.ops._types import Factor
from ndt.scoped.scopes import rank, size, sync


def _at[T, Y](y: Y, i: i64) -> Any:
    """Element i of y. If y is a number it stands for every element, and beside floats it takes their type T."""
    if Y in DType:
        return T(y) if T in Float else y
    return y[i]


def _put[Out](out: Out, fallback: Any, i: i64, number: Any) -> None:
    if Out is None:
        fallback[i] = number
    else:
        out[i] = number


def axpy[T](scope: str, n: i64, alpha: Any, x: list[T], y: Any, out: Any = None, barrier: bool = True) -> None:
    """y = alpha * x + y."""
    i = i64(rank(scope))
    while i < n:
        _put(out, y, i, _at[Factor[T]](alpha, i) * x[i] + y[i])
        i += size(scope)
    sync(scope, barrier)


def axpby[T](
    scope: str, n: i64, alpha: Any, x: list[T], beta: Any, y: Any, out: Any = None, barrier: bool = True
) -> None:
    """y = alpha * x + beta * y. A beta of 0 does not read y."""
    i = i64(rank(scope))
    while i < n:
        scaled = _at[Factor[T]](alpha, i) * x[i]
        _put(out, y, i, scaled if _at[Factor[T]](beta, i) == 0 else scaled + _at[Factor[T]](beta, i) * y[i])
        i += size(scope)
    sync(scope, barrier)


def scal[Out](scope: str, n: i64, alpha: Any, x: Any, out: Out = None, barrier: bool = True) -> None:
    """x = alpha * x."""
    copy(scope, n, x, x if Out is None else out, alpha, barrier)


def copy[T](scope: str, n: i64, x: list[T], y: Any, alpha: Any = None, barrier: bool = True) -> None:
    """y = x, or alpha * x."""
    i = i64(rank(scope))
    while i < n:
        y[i] = x[i] if alpha is None else _at[Factor[T]](alpha, i) * x[i]
        i += size(scope)
    sync(scope, barrier)


def swap(scope: str, n: i64, x: Any, y: Any, out_x: Any = None, out_y: Any = None, barrier: bool = True) -> None:
    """x, y = y, x."""
    i = i64(rank(scope))
    while i < n:
        a, b = x[i], y[i]
        _put(out_x, x, i, b)
        _put(out_y, y, i, a)
        i += size(scope)
    sync(scope, barrier)


def rot[T](
    scope: str, n: i64, x: list[T], y: Any, c: Any, s: Any, out_x: Any = None, out_y: Any = None, barrier: bool = True
) -> None:
    """x, y = c * x + s * y, c * y - s * x."""
    i = i64(rank(scope))
    while i < n:
        a, b, cosine, sine = x[i], y[i], _at[Factor[T]](c, i), _at[Factor[T]](s, i)
        _put(out_x, x, i, cosine * a + sine * b)
        _put(out_y, y, i, cosine * b - sine * a)
        i += size(scope)
    sync(scope, barrier)


def clip[T](scope: str, n: i64, x: list[T], low: Any, high: Any, out: Any = None, barrier: bool = True) -> None:
    """Keeps x between the bounds. NaN spreads, and `high` wins if they cross."""
    i = i64(rank(scope))
    while i < n:
        _put(out, x, i, ndt.minimum(ndt.maximum(x[i], _at[T](low, i)), _at[T](high, i)))
        i += size(scope)
    sync(scope, barrier)


def set_const(scope: str, n: i64, x: Any, value: Any, barrier: bool = True) -> None:
    """Every element of x becomes `value`."""
    i = i64(rank(scope))
    while i < n:
        x[i] = value
        i += size(scope)
    sync(scope, barrier)


def apply[T, Y](
    scope: str, n: i64, function: Any, x: list[T], y: Y = None, out: Any = None, barrier: bool = True
) -> None:
    """x = function(x), or function(x, y)."""
    i = i64(rank(scope))
    while i < n:
        _put(out, x, i, function(x[i]) if Y is None else function(x[i], _at[T](y, i)))
        i += size(scope)
    sync(scope, barrier)


def absolute(scope: str, n: i64, x: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, abs, x, None, out, barrier)


def logical_not(scope: str, n: i64, x: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a: not a, x, None, out, barrier)


def maximum(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, ndt.maximum, x, y, out, barrier)


def minimum(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, ndt.minimum, x, y, out, barrier)


def add(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a + b, x, y, out, barrier)


def subtract(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a - b, x, y, out, barrier)


def multiply(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a * b, x, y, out, barrier)


def less(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a < b, x, y, out, barrier)


def less_equal(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a <= b, x, y, out, barrier)


def greater(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a > b, x, y, out, barrier)


def greater_equal(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a >= b, x, y, out, barrier)


def equal(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a == b, x, y, out, barrier)


def not_equal(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a != b, x, y, out, barrier)


def logical_and(scope: str, n: i64, x: Any, y: Any, out: Any = None, barrier: bool = True) -> None:
    apply(scope, n, lambda a, b: a != 0 and b != 0, x, y, out, barrier)
