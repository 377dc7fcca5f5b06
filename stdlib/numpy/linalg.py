"""np.linalg: norms, and Gaussian elimination with partial pivoting. A stack of matrices is taken one at a time.

A small matrix of constant size uses only constant indices, so it stays in registers.
"""

from math import inf

import ndt.numpy as np
from ndt._arrays import allocate, broadcast, fail_if, indices, is_small, refuse, result_type, stretched
from ndt.numpy._arguments import a_constant, an_array
from ndt.numpy._dtypes import COMPLEX, inexact
from ndt.numpy._reductions import squared_size

PANEL = 32  # so many columns are eliminated before the rest is updated, by one matrix product


def norm(x, ord=None, axis=None, keepdims=False):
    given = an_array(x)
    source = np.astype(given, inexact(given.dtype), copy=False)
    axes = source.ndim if axis is None else 1 if np.isscalar(axis) else len(axis)
    if a_constant(ord, "ord") is None or ord == (2 if axes == 1 else "fro"):
        return np.sqrt(np.sum(squared_size(source), axis, keepdims=keepdims))
    sizes = np.abs(source)
    if axes == 2 and axis is None and ord in (1, inf) and not keepdims:
        return np.max(np.sum(sizes, 0 if ord == 1 else 1), initial=0)
    if axes != 1 or ord in ("fro", "nuc"):
        refuse(f"NumPy's norm of order {ord!r} over {axes} axes is not supported in a kernel")
    if ord in (inf, -inf):
        return np.max(sizes, axis, keepdims=keepdims, initial=0) if ord > 0 else np.min(sizes, axis, keepdims=keepdims)
    if ord in (0, 1):
        return np.sum(sizes if ord else sizes != 0, axis, sizes.dtype, keepdims=keepdims)
    return np.power(np.sum(sizes**ord, axis, keepdims=keepdims), 1 / ord)


def _square(a):
    source = an_array(a)
    if source.ndim < 2:
        refuse("this function of linalg takes a matrix, or a stack of them")
    fail_if(source.shape[-1] != source.shape[-2], "ValueError: a matrix of shape {} is not square", source.shape, ())
    return source


def _size(x):
    return abs(x.real) + abs(x.imag) if x.dtype in COMPLEX else abs(x)


def _eliminate_small(m, n):
    sign = 1
    for k in range(n):
        for r in range(k + 1, n):
            swaps = _size(m[r, k]) > _size(m[k, k])
            sign = -sign if swaps else sign
            for j in range(k, m.shape[1]):
                m[k, j], m[r, j] = m[r, j] if swaps else m[k, j], m[k, j] if swaps else m[r, j]
        for r in range(k + 1, n):
            factor = m[r, k] / m[k, k] if m[k, k] != 0 else m[k, k]
            for j in range(k + 1, m.shape[1]):
                m[r, j] -= factor * m[k, j]
    return sign


def _eliminate_large(m, n):
    sign, width = 1, m.shape[1]
    for first in range(0, n, PANEL):
        end = min(first + PANEL, n)
        for k in range(first, end):
            best = k
            for r in range(k + 1, n):
                best = r if _size(m[r, k]) > _size(m[best, k]) else best
            sign = sign if best == k else -sign
            for j in indices(width - first):
                m[k, first + j], m[best, first + j] = m[best, first + j], m[k, first + j]
            for i in indices(n - k - 1):
                factor = m[k + 1 + i, k] / m[k, k] if m[k, k] != 0 else m[k, k]
                m[k + 1 + i, k] = factor
                for p in range(k + 1, end):
                    m[k + 1 + i, p] -= factor * m[k, p]
        for j in indices(width - end):
            for q in range(first + 1, end):
                entry = m[q, end + j]
                for s in range(first, q):
                    entry -= m[q, s] * m[s, end + j]
                m[q, end + j] = entry
        _subtract_product(m[end:, end:], m[end:, first:end], m[first:end, end:])
    return sign


def _subtract_product(c, a, b):
    for i, j in indices(c.shape):
        total = c[i, j]
        for k in range(a.shape[1]):
            total -= a[i, k] * b[k, j]
        c[i, j] = total


def _eliminate(m):
    """Makes the square on the left of `m` upper triangular by operations on whole rows. Gives the sign of the swaps."""
    sign = 1
    if is_small(len(m)):
        sign = _eliminate_small(m, len(m))
    else:
        sign = _eliminate_large(m, len(m))
    return sign


def _determinant(a, T):
    result = T(1)
    if is_small(len(a)) and len(a) == 3:
        result = T(np.cross(np.astype(a[0], T), a[1]) @ a[2])
    else:
        m = np.astype(a, T)
        result = T(_eliminate(m))
        for k in range(len(m)):
            result *= m[k, k]
    return T(result)


def det(a):
    source = _square(a)
    T = inexact(source.dtype)
    if source.ndim == 2:
        return _determinant(source, T)
    out = allocate(source.shape[:-2], T)
    for at in indices(out.shape):
        out[at] = _determinant(source[at], T)
    return out


def _substitute(u, x, first, end):
    for j in indices(x.shape[1]):
        for k in range(end - 1, first - 1, -1):
            entry = x[k, j]
            for s in range(k + 1, end):
                entry -= u[k, s] * x[s, j]
            x[k, j] = entry / u[k, k]


def _solve(a, b, T):
    n = len(a)
    m = allocate((n, n + b.shape[1]), T)
    for i, j in indices(m.shape):
        m[i, j] = T(a[i, j]) if j < n else T(b[i, j - n])
    _eliminate(m)
    fail_if(np.any(np.diagonal(m)[:n] == 0), "ValueError: Singular matrix", (), ())
    x = np.copy(m[:, n:])
    if is_small(n):
        _substitute(m, x, 0, n)
    else:
        for end in range(n, 0, -PANEL):
            first = max(end - PANEL, 0)
            _substitute(m, x, first, end)
            _subtract_product(x[:first], m[:first, first:end], x[first:end])
    return x


def solve(a, b):
    source, sides = _square(a), an_array(b)
    if sides.ndim == 1:
        return solve(source, sides[:, None])[..., 0]
    fail_if(
        sides.shape[-2] != source.shape[-1], "ValueError: cannot solve shape {} for shape {}", source.shape, sides.shape
    )
    T = result_type(inexact(source.dtype), inexact(sides.dtype))
    if source.ndim == sides.ndim == 2:
        return _solve(source, sides, T)
    out = allocate(broadcast(source.shape[:-2], sides.shape[:-2]) + sides.shape[-2:], T)
    for at in indices(out.shape[:-2]):
        out[at] = _solve(
            source[(*stretched(source.shape[:-2], at), ...)], sides[(*stretched(sides.shape[:-2], at), ...)], T
        )
    return out


def inv(a):
    source = _square(a)
    return solve(source, np.eye(source.shape[-1], dtype=inexact(source.dtype)))


def _factor_columns(m, first, end):
    """Finishes these columns of a Cholesky factor, from which the earlier columns' share has been taken."""
    for k in range(first, end):
        for p in range(k, end):
            entry = m[p, k]
            for s in range(first, k):
                entry -= m[p, s] * m[k, s].conjugate()
            fail_if(p == k and not entry.real > 0, "ValueError: Matrix is not positive definite", (), ())
            m[p, k] = np.sqrt(entry.real) if p == k else entry / m[k, k].real
    for i in indices(len(m) - end):
        for q in range(first, end):
            below = m[end + i, q]
            for r in range(first, q):
                below -= m[end + i, r] * m[q, r].conjugate()
            m[end + i, q] = below / m[q, q].real


def _cholesky(a, T):
    m, n = np.astype(a, T), len(a)
    if is_small(n):
        _factor_columns(m, 0, n)
    else:
        for first in range(0, n, PANEL):
            end = min(first + PANEL, n)
            _subtract_product(m[first:, first:end], m[first:, :first], np.conj(m[first:end, :first]).T)
            _factor_columns(m, first, end)
    return np.tril(m)


def cholesky(a):
    source = _square(a)
    if source.ndim == 2:
        return _cholesky(source, inexact(source.dtype))
    out = allocate(source.shape, inexact(source.dtype))
    for at in indices(out.shape[:-2]):
        out[at] = _cholesky(source[at], out.dtype)
    return out
