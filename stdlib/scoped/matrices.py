"""Scoped operations on column-major matrices.

Element (i, j) of a strided block is x[i * incx + j * ldx], and that of a whole matrix of m rows is a[i + j * m].
"""

from typing import Any

from ndt import Float, i64
from ndt.ops._types import Factor, Summing
from ndt.ops.blas import midpoint
from ndt.scoped.scopes import plus, rank, size, sync
from ndt.scoped.sums import add_product, fold


def _scaled[T](alpha: Any, x: T) -> Any:
    return x if alpha is None else (Factor[T](alpha) if T in Float else alpha) * x


def axpy_strided(
    scope: str,
    m: i64,
    n: i64,
    alpha: Any,
    x: Any,
    ldx: i64,
    y: Any,
    ldy: i64,
    incx: i64 = 1,
    incy: i64 = 1,
    barrier: bool = True,
) -> None:
    """y = alpha * x + y."""
    k = i64(rank(scope))
    while k < m * n:
        j, i = divmod(k, m)
        y[i * incy + j * ldy] += _scaled(alpha, x[i * incx + j * ldx])
        k += size(scope)
    sync(scope, barrier)


def copy_strided(
    scope: str,
    m: i64,
    n: i64,
    x: Any,
    ldx: i64,
    y: Any,
    ldy: i64,
    incx: i64 = 1,
    incy: i64 = 1,
    alpha: Any = None,
    barrier: bool = True,
) -> None:
    """y = x, or alpha * x."""
    k = i64(rank(scope))
    while k < m * n:
        j, i = divmod(k, m)
        y[i * incy + j * ldy] = _scaled(alpha, x[i * incx + j * ldx])
        k += size(scope)
    sync(scope, barrier)


def _add_products[S](total: S, k: i64, m: i64, x: Any, ldx: i64, incx: i64, y: Any, ldy: i64, incy: i64) -> S:
    j, i = divmod(k, m)
    return add_product(total, x[i * incx + j * ldx], y[i * incy + j * ldy])


def dot_strided[T](
    scope: str,
    m: i64,
    n: i64,
    x: list[T],
    ldx: i64,
    y: list[T],
    ldy: i64,
    incx: i64 = 1,
    incy: i64 = 1,
    fixed: bool = False,
    scratch: Any = None,
    barrier: bool = True,
) -> Summing[T]:
    """The sum of x * y."""
    operands = m, x, ldx, incx, y, ldy, incy
    return fold(scope, m * n, Summing[T](0), _add_products, plus, operands, fixed, scratch, barrier)


def set_identity(scope: str, n: i64, a: Any, barrier: bool = True) -> None:
    """Makes the n x n matrix the identity."""
    k = i64(rank(scope))
    while k < n * n:
        a[k] = k % (n + 1) == 0
        k += size(scope)
    sync(scope, barrier)


def add_identity[T](scope: str, n: i64, a: list[T], alpha: Any = 1, count: Any = None, barrier: bool = True) -> None:
    """Adds alpha to the diagonal of an n x n matrix, or to its first `count` entries."""
    i = i64(rank(scope))
    while i < (n if count is None else min(count, n)):
        a[i * (n + 1)] += T(alpha)
        i += size(scope)
    sync(scope, barrier)


def symmetrize(scope: str, n: i64, a: Any, barrier: bool = True) -> None:
    """a = (a + a.T) / 2, for an n x n matrix."""
    k = i64(rank(scope))
    while k < n * n:
        j, i = divmod(k, n)
        if i > j:
            a[k] = a[j + i * n] = midpoint(a[k], a[j + i * n])
        k += size(scope)
    sync(scope, barrier)


def transpose[Out](scope: str, m: i64, n: i64, a: Any, out: Out = None, barrier: bool = True) -> None:
    """Transposes an m x n matrix into `out`, which is n x m. Without `out` it works in place, and must be square."""
    if Out is None:
        assert m == n, f"transpose: a matrix of {m} x {n} is not square, so it needs an `out`"
    k = i64(rank(scope))
    while k < m * n:
        j, i = divmod(k, m)
        if Out is not None:
            out[j + i * n] = a[k]
        elif i > j:
            a[k], a[j + i * n] = a[j + i * n], a[k]
        k += size(scope)
    sync(scope, barrier)
