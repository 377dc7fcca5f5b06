"""The functions that make an array from numbers, or as a copy of another."""

import ndt
import ndt.numpy as np
from ndt import f64
from ndt._arrays import allocate, as_array, fail_if, fit, indices, is_array, is_packed, is_sequence, refuse, result_type
from ndt.numpy._arguments import a_constant, a_shape, an_array, in_c_order
from ndt.numpy._dtypes import COMPLEX, WHOLE


def empty(shape, dtype=float, order="C"):
    in_c_order(order)
    return allocate(a_shape(shape), float if dtype is None else dtype)


def full(shape, fill_value, dtype=None, order="C"):
    out = empty(shape, np.result_type(fill_value) if dtype is None else dtype, order)
    out[...] = fill_value
    return out


def zeros(shape, dtype=float, order="C"):
    return full(shape, 0, float if dtype is None else dtype, order)


def ones(shape, dtype=float, order="C"):
    return full(shape, 1, float if dtype is None else dtype, order)


def empty_like(prototype, dtype=None, order="K", shape=None):
    like = an_array(prototype)
    return empty(like.shape if shape is None else shape, like.dtype if dtype is None else dtype, order)


def full_like(a, fill_value, dtype=None, order="K", shape=None):
    out = empty_like(a, dtype, order, shape)
    out[...] = fill_value
    return out


def zeros_like(a, dtype=None, order="K", shape=None):
    return full_like(a, 0, dtype, order, shape)


def ones_like(a, dtype=None, order="K", shape=None):
    return full_like(a, 1, dtype, order, shape)


def astype(x, dtype, copy=True):
    T = result_type(dtype)
    if not is_array(x):
        return T(x)
    if T == x.dtype and not a_constant(copy, "copy"):
        return x
    out = allocate(x.shape, T)
    for at in indices(x.shape):
        out[at] = x[at].real if x.dtype in COMPLEX and T not in (*COMPLEX, bool) else T(x[at])
    return out


def copy(a, order="K"):
    in_c_order(order)
    source = an_array(a)
    out = allocate(source.shape, source.dtype)
    for at in indices(source.shape):
        out[at] = source[at]
    return out


def asarray(a, dtype=None, order=None):
    in_c_order(order)
    made = as_array(a, dtype)
    return astype(made, result_type(made) if dtype is None else dtype, copy=False)


def array(object, dtype=None, *, order="K"):
    made = asarray(object, dtype, order)
    return copy(made) if is_array(object) and made.dtype == object.dtype else made


def ascontiguousarray(a, dtype=None):
    out = an_array(asarray(a, dtype))
    if not is_packed(out):
        out = copy(out)
    return out


def arange(start, stop=None, step=1, dtype=None):
    first, end = (0, start) if stop is None else (start, stop)
    is_whole = result_type(first, end, step) in WHOLE
    fail_if(step == 0, "ZeroDivisionError: division by zero", (), ())
    steps = -((int(first) - int(end)) // int(step)) if is_whole else int(ndt.ceil((f64(end) - f64(first)) / f64(step)))
    out = allocate((max(steps, 0),), (int if is_whole else float) if dtype is None else dtype)
    # NumPy rounds the first two elements to the dtype, and steps by their difference.
    origin = out.dtype(first)
    gap = out.dtype(step) if is_whole and out.dtype in WHOLE else out.dtype(first + step) - origin
    for i in indices(len(out)):
        out[i] = origin + i * gap
    return out


def linspace(start, stop, num=50, endpoint=True, dtype=None):
    fail_if(num < 0, "ValueError: the number of samples must not be negative", (), ())
    T = result_type(start, stop, 1.0)
    first, last = T(start), T(stop)
    step = (last - first) / max(num - 1 if endpoint else num, 1)
    out = allocate((num,), T)
    for i in indices(num):
        out[i] = last if endpoint and i == num - 1 and i > 0 else i * step + first
    return out if dtype is None else astype(np.floor(out) if result_type(dtype) in WHOLE else out, dtype, copy=False)


def eye(N, M=None, k=0, dtype=float):
    out = allocate((N, N if M is None else M), dtype)
    for i, j in indices(out.shape):
        out[i, j] = j - i == k
    return out


def identity(n, dtype=float):
    return eye(n, dtype=dtype)


def _triangle(m, k, is_upper):
    source = an_array(m)
    rows = source if source.ndim > 1 else np.broadcast_to(source, (len(source), len(source)))
    out = allocate(rows.shape, rows.dtype)
    for at in indices(rows.shape):
        offset = at[-1] - at[-2]
        out[at] = rows[at] if (offset >= k if is_upper else offset <= k) else rows.dtype(0)
    return out


def triu(m, k=0):
    return _triangle(m, k, True)


def tril(m, k=0):
    return _triangle(m, k, False)


def diag(v, k=0):
    source = an_array(v)
    if source.ndim == 2:
        return np.diagonal(source, k)
    if source.ndim != 1:
        refuse("diag() takes an array of one or two axes")
    out = allocate((len(source) + abs(k), len(source) + abs(k)), source.dtype)
    for i, j in indices(out.shape):
        out[i, j] = source[min(i, j)] if j - i == k else source.dtype(0)
    return out


def _along(vector, axis, shape):
    out = allocate(shape, vector.dtype)
    for at in indices(shape):
        out[at] = vector[at[axis]]
    return out


def meshgrid(*xi, indexing="xy"):
    if indexing not in ("xy", "ij"):
        refuse("indexing is 'xy' or 'ij'")
    vectors = tuple(np.ravel(each) for each in xi)
    axes = (1, 0, *tuple(range(2, len(xi)))) if indexing == "xy" and len(xi) > 1 else tuple(range(len(xi)))
    shape = tuple(len(vectors[axis]) for axis in axes)
    return tuple(_along(vector, axis, shape) for vector, axis in zip(vectors, axes, strict=False))


def _indices(dimensions, dtype=int):
    shape = a_shape(dimensions)
    out = allocate((len(shape), *shape), dtype)
    for at in indices(out.shape):
        out[at] = at[1:][at[0]]
    return out


def fill_diagonal(a, val):
    if a.ndim != 2:
        refuse("fill_diagonal() takes a matrix in a kernel")
    values = np.ravel(np.array(val, a.dtype)) if is_array(val) or is_sequence(val) else fit(val, a.dtype)
    for i in indices(min(a.shape) if values.size else 0):
        a[i, i] = values[i % len(values)] if is_array(values) else values


def copyto(dst, src):
    dst[...] = src


__all__ = """
    arange array asarray ascontiguousarray astype copy copyto diag empty empty_like eye fill_diagonal full full_like
    identity linspace meshgrid ones ones_like tril triu zeros zeros_like
""".split()
