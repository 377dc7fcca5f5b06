"""Products of vectors and matrices. The scheduler finds the nest of a matrix product, and runs it in tiles."""

import ndt.numpy as np
from ndt import TARGET, Float
from ndt._arrays import (
    allocate,
    as_array,
    broadcast,
    can_launch,
    fail_if,
    in_order,
    indices,
    is_array,
    is_transposed,
    refuse,
    result_type,
    stretched,
)
from ndt.numpy._arguments import an_array, some_axes
from ndt.numpy._dtypes import COMPLEX, accumulator
from ndt.numpy._shapes import flattened

if TARGET == "cuda":
    from ndt._products.cuda.matrices import multiply_matrices

TILE, SLICE, FEWEST_TILES = 32, 16, 128  # what a product must fill for the GPU's tuned loop to take it
MISALIGNED = "ValueError: shapes {} and {} are not aligned for a product"


def _add_product(total, x, y):
    A = total.dtype
    return total | (x & y) if A == bool else total + A(x) * A(y)


def _inner(x, y, T):
    total = accumulator(T)(0)
    for k in indices(len(x)):
        total = _add_product(total, x[k], y[k])
    return T(total)


def _times_vector(a, x, T):
    if a.ndim == 2 and is_transposed(a):
        A = accumulator(T)
        out = np.astype(np.sum(np.multiply(np.astype(a.T, A), np.astype(x, A)[:, None]), 0, A), T, copy=False)
    else:
        out = _rows_times_vector(a, x, T)
    return out


def _rows_times_vector(a, x, T):
    out = allocate(a.shape[:-1], T)
    for at in indices(out.shape):
        total = accumulator(T)(0)
        for k in indices(len(x)):
            total = _add_product(total, a[(*at, k)], x[k])
        out[at] = total
    return out


def _times_matrix(a, b, T):
    batch = broadcast(a.shape[:-2], b.shape[:-2])
    out = allocate((*batch, a.shape[-2], b.shape[-1]), T)
    is_tuned = TARGET == "cuda" and out.ndim == 2 and a.dtype == b.dtype and T in Float
    if is_tuned and can_launch(a) and can_launch(b) and _is_large(a, b):
        _multiply_on_tuned_loops(a, b, out)
    else:
        _fill_product(a, b, out, T)
    return out


def _is_large(a, b):
    return len(a) >= TILE and b.shape[1] >= TILE and len(b) >= SLICE and len(a) * b.shape[1] >= FEWEST_TILES * TILE**2


def _multiply_on_tuned_loops(a, b, out):
    if is_transposed(a) and is_transposed(b):
        multiply_matrices[out.dtype, False, True](a, b, out)
    elif is_transposed(a):
        multiply_matrices[out.dtype, False, False](a, b, out)
    elif is_transposed(b):
        multiply_matrices[out.dtype, True, True](a, b, out)
    else:
        multiply_matrices[out.dtype, True, False](a, b, out)


def _fill_product(a, b, out, T):
    for at in indices(out.shape):
        if T in COMPLEX:
            out[at] = _complex_entry(a, b, at, T)
        else:
            total = accumulator(T)(0)
            for k in in_order(a.shape[-1]):
                total = _add_product(total, _of_batch(a, at[:-2], at[-2], k), _of_batch(b, at[:-2], k, at[-1]))
            out[at] = total


def _complex_entry(a, b, at, T):
    """A tile carries only real numbers, so the two parts are added up apart."""
    real = imag = T(0).real
    for k in in_order(a.shape[-1]):
        x, y = T(_of_batch(a, at[:-2], at[-2], k)), T(_of_batch(b, at[:-2], k, at[-1]))
        real = real + x.real * y.real - x.imag * y.imag
        imag = imag + x.real * y.imag + x.imag * y.real
    return T(complex(real, imag))


def _of_batch(a, batch, i, j):
    return a[(*stretched(a.shape[:-2], batch), i, j)]


def matmul(x1, x2, out=None):
    a, b = as_array(x1, None), as_array(x2, None)
    if not is_array(a) or not is_array(b):
        refuse("'@' takes two arrays; '*' multiplies by a number")
    T = result_type(a, b)
    fail_if(a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0], MISALIGNED, a.shape, b.shape)
    if b.ndim == 1:
        product = _inner(a, b, T) if a.ndim == 1 else _times_vector(a, b, T)
    else:
        product = _times_vector(np.swapaxes(b, -1, -2), a, T) if a.ndim == 1 else _times_matrix(a, b, T)
    return product if out is None else np.positive(product, out)


def tensordot(a, b, axes=2):
    is_count = np.isscalar(axes)
    left = some_axes(tuple(range(-axes, 0)) if is_count else axes[0], a.ndim)
    right = some_axes(tuple(range(axes)) if is_count else axes[1], b.ndim)
    rows, columns = tuple(k for k in range(a.ndim) if k not in left), tuple(k for k in range(b.ndim) if k not in right)
    x, y = np.transpose(a, rows + left), np.transpose(b, right + columns)
    if len(left) != len(right):
        refuse("tensordot() takes as many axes of one array as of the other")
    for k in tuple(range(len(left))):
        fail_if(x.shape[len(rows) + k] != y.shape[k], MISALIGNED, a.shape, b.shape)
    shape, T = x.shape[: len(rows)] + y.shape[len(right) :], result_type(a, b)
    if not shape:
        return T(np.sum(x * y))
    out = allocate(shape, T)
    for at in indices(shape):
        total = accumulator(T)(0)
        for along in in_order(y.shape[: len(right)]):
            total = _add_product(total, x[at[: len(rows)] + along], y[along + at[len(rows) :]])
        out[at] = total
    return out


def dot(a, b, out=None):
    x, y = as_array(a, None), as_array(b, None)
    if not is_array(x) or not is_array(y):
        return np.multiply(np.asarray(x), np.asarray(y), out)
    if y.ndim <= 2 or x.ndim == 1:
        return matmul(x, y, out)
    product = tensordot(x, y, (-1, -2))
    return product if out is None else np.positive(product, out)


def vdot(a, b):
    return matmul(np.conj(flattened(a)), flattened(b))


def inner(a, b):
    x, y = an_array(a), an_array(b)
    return matmul(x, y) if y.ndim == 1 else tensordot(x, y, (-1, -1))


def outer(a, b, out=None):
    return np.multiply(flattened(a)[:, None], flattened(b)[None, :], out)


def kron(a, b):
    x, y = an_array(a), an_array(b)
    if x.ndim != y.ndim:
        refuse("kron() takes arrays with the same number of axes in a kernel")
    out = allocate(tuple(x.shape[k] * y.shape[k] for k in range(x.ndim)), result_type(x, y))
    for at in indices(out.shape):
        out[at] = np.multiply(
            x[tuple(at[k] // y.shape[k] for k in range(x.ndim))], y[tuple(at[k] % y.shape[k] for k in range(x.ndim))]
        )
    return out


def cross(a, b):
    x, y = an_array(a), an_array(b)
    message = "ValueError: cross() takes vectors of 3 elements, not shapes {} and {}"
    fail_if(x.shape[-1] != 3, message, x.shape, y.shape)
    fail_if(y.shape[-1] != 3, message, x.shape, y.shape)
    out = allocate(broadcast(x.shape, y.shape), result_type(x, y))
    for at in indices(out.shape[:-1]):
        p, q = (
            tuple(out.dtype(x[(*stretched(x.shape[:-1], at), k)]) for k in range(3)),
            tuple(out.dtype(y[(*stretched(y.shape[:-1], at), k)]) for k in range(3)),
        )
        out[(*at, 0)] = p[1] * q[2] - p[2] * q[1]
        out[(*at, 1)] = p[2] * q[0] - p[0] * q[2]
        out[(*at, 2)] = p[0] * q[1] - p[1] * q[0]
    return out


def trace(a, offset=0, axis1=0, axis2=1):
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1)


def correlate(a, v, mode="valid"):
    return _convolve(an_array(a), np.conj(an_array(v))[::-1], mode, True)


def convolve(a, v, mode="full"):
    return _convolve(an_array(a), an_array(v), mode, False)


def _convolve(x, y, mode, is_correlation):
    if mode not in ("full", "same", "valid") or x.ndim > 1 or y.ndim > 1:
        refuse("a convolution takes two vectors, and the mode full, same or valid")
    fail_if(len(x) == 0 or len(y) == 0, "ValueError: cannot convolve shapes {} and {}", x.shape, y.shape)
    short, long = min(len(x), len(y)), max(len(x), len(y))
    middle = short // 2 if is_correlation and len(x) < len(y) else (short - 1) // 2
    skipped = 0 if mode == "full" else middle if mode == "same" else short - 1
    out = allocate(
        (long + short - 1 if mode == "full" else long if mode == "same" else long - short + 1,), result_type(x, y)
    )
    for i in indices(len(out)):
        n = i + skipped
        total = accumulator(out.dtype)(0)
        for k in range(max(n - len(x) + 1, 0), min(n + 1, len(y))):
            total = _add_product(total, x[n - k], y[k])
        out[i] = total
    return out


def polyval(p, x):
    coefficients, points = an_array(p), an_array(x)
    out = allocate(points.shape, result_type(coefficients, points))
    for at in indices(points.shape):
        total = accumulator(out.dtype)(0)
        for k in in_order(len(coefficients)):
            total = total * total.dtype(points[at]) + total.dtype(coefficients[k])
        out[at] = total
    return out[0] if np.isscalar(x) else out


__all__ = "convolve correlate cross dot inner kron matmul outer polyval tensordot trace vdot".split()
