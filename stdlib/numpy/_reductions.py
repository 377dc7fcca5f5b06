"""Reductions over axes. Their terms are taken in any order, so a long float sum keeps its accuracy."""

from math import prod as count_of

import ndt
import ndt.numpy as np
from ndt._arrays import allocate, fail_if, in_order, indices, is_small, refuse, result_type
from ndt.numpy._arguments import a_constant, an_array, an_axis, replaced, some_axes
from ndt.numpy._dtypes import COMPLEX, accumulator, highest, inexact, lowest, total_of

ON_GPU = ndt.TARGET == "cuda"
BAND, GPU_THREADS = 32, 1 << 18  # the fewest terms that a thread adds up, and how many threads keep a GPU busy


def _reduce(source, axis, keepdims, start, combine, T, may_split=True):
    """Combines the elements along the axes, each converted to T, with `start`, which must change no result."""
    axes = tuple(sorted(some_axes(axis, source.ndim)))
    kept = tuple(k for k in range(source.ndim) if k not in axes)
    if kept and axes and axes[0] == 0 and kept[-1] == source.ndim - 1 and kept[0] == len(axes) and may_split:
        if a_constant(keepdims, "keepdims"):
            return np.expand_dims(_reduce(source, axis, False, start, combine, T), axes)
        return _reduce_columns(source, axes, start, combine, T)
    each = in_order if T in COMPLEX and combine == _times else indices  # A prange cannot multiply complex numbers.
    if kept or a_constant(keepdims, "keepdims"):
        out = allocate(tuple(source.shape[k] for k in kept) if kept else (1,), T)
    for at in indices(tuple(source.shape[k] for k in kept)):
        total = start
        for along in each(tuple(source.shape[k] for k in axes)):
            total = combine(total, T(source[tuple((at + along)[(kept + axes).index(k)] for k in range(source.ndim))]))
        if kept or keepdims:
            out[at if kept else 0] = total
    if not keepdims:
        return out if kept else T(total)
    return np.expand_dims(out, axes if kept else axes[1:])


def _reduce_columns(source, axes, start, combine, T):
    """Reduces the first axes. Bands of rows are taken side by side, since there may be too few columns to share."""
    if is_small(len(source)):
        out = _reduce(source, axes, False, start, combine, T, False)
    else:
        depth = ndt.maximum(count_of(source.shape[1 : len(axes)]), 1)
        height = ndt.maximum((BAND + depth - 1) // depth, source.size // (depth * GPU_THREADS) if ON_GPU else 1)
        parts = _reduce_bands(source, len(axes), height, start, combine, T)
        fewer = _reduce_bands(parts, 1, int(len(parts) ** 0.5) + BAND, start, combine, parts.dtype) if ON_GPU else parts
        out = np.astype(_reduce(fewer, 0, False, start, combine, parts.dtype, False), T, copy=False)
    return out


def _reduce_bands(source, reduced, height, start, combine, T):
    rows = len(source)
    parts = allocate(((rows + height - 1) // height, *source.shape[reduced:]), start.dtype)
    for at in indices(parts.shape):
        total = start
        for along in in_order((ndt.minimum(height, rows - at[0] * height), *source.shape[1:reduced])):
            total = combine(total, T(source[(at[0] * height + along[0], *along[1:], *at[1:])]))
        parts[at] = total
    return parts


def _plus(total, x):
    return total | x if x.dtype == bool else total + x


def _times(total, x):
    return total & x if x.dtype == bool else total * x


def _greater(top, x):
    return top | x if x.dtype == bool else ndt.maximum(top, x)


def _lesser(least, x):
    return least & x if x.dtype == bool else ndt.minimum(least, x)


def sum(a, axis=None, dtype=None, *, keepdims=False):
    source = an_array(a)
    T = total_of(source.dtype) if dtype is None else result_type(dtype)
    return _reduce(source, axis, keepdims, accumulator(T)(0), _plus, T)


def prod(a, axis=None, dtype=None, *, keepdims=False):
    source = an_array(a)
    T = total_of(source.dtype) if dtype is None else result_type(dtype)
    return _reduce(source, axis, keepdims, accumulator(T)(1), _times, T)


def _count(source, axis):
    return count_of(source.shape[k] for k in some_axes(axis, source.ndim))


def _extreme(a, axis, keepdims, initial, is_greatest):
    source = an_array(a)
    if source.dtype in COMPLEX:
        refuse("complex numbers have no order in a kernel", "compare np.abs of them")
    if initial is None:
        fail_if(
            _count(source, axis) == 0,
            "ValueError: an empty axis of shape {} has no least or greatest element",
            source.shape,
            (),
        )
    start = (lowest if is_greatest else highest)(source.dtype) if initial is None else source.dtype(initial)
    return _reduce(
        source, axis, keepdims, accumulator(source.dtype)(start), _greater if is_greatest else _lesser, source.dtype
    )


def max(a, axis=None, *, keepdims=False, initial=None):
    return _extreme(a, axis, keepdims, initial, True)


def min(a, axis=None, *, keepdims=False, initial=None):
    return _extreme(a, axis, keepdims, initial, False)


def ptp(a, axis=None, *, keepdims=False):
    return np.subtract(max(a, axis, keepdims=keepdims), min(a, axis, keepdims=keepdims))


def any(a, axis=None, *, keepdims=False):
    return _reduce(an_array(a), axis, keepdims, False, _plus, bool)


def all(a, axis=None, *, keepdims=False):
    return _reduce(an_array(a), axis, keepdims, True, _times, bool)


def count_nonzero(a, axis=None, *, keepdims=False):
    return sum(np.not_equal(an_array(a), 0), axis, keepdims=keepdims)


def _first_place(a, axis, keepdims, is_greatest):
    """The first position of the extreme, which is that of the first NaN if there is one."""
    source = an_array(a)
    best = _extreme(source, axis, axis is not None, None, is_greatest)
    places = allocate(source.shape, int)
    for at in indices(source.shape):
        along = None if axis is None else an_axis(axis, source.ndim)
        place = flat_index(at, source.shape) if axis is None else at[along]
        x = source[at]
        places[at] = place if x == (best if axis is None else best[replaced(at, along, 0)]) or x != x else highest(int)
    return _reduce(places, axis, keepdims, highest(int), _lesser, np.int64)


def flat_index(at, shape):
    return flat_index(at[:-1], shape[:-1]) * shape[-1] + at[-1] if len(at) > 1 else at[0]


def argmax(a, axis=None, *, keepdims=False):
    return _first_place(a, axis, keepdims, True)


def argmin(a, axis=None, *, keepdims=False):
    return _first_place(a, axis, keepdims, False)


def mean(a, axis=None, dtype=None, *, keepdims=False):
    source = an_array(a)
    T = inexact(source.dtype) if dtype is None else result_type(dtype)
    total = sum(source, axis, accumulator(T), keepdims=keepdims)
    return np.astype(np.divide(total, _count(source, axis)), T, copy=False)


def squared_size(x):
    return np.square(np.real(x)) + np.square(np.imag(x)) if x.dtype in COMPLEX else np.square(x)


def var(a, axis=None, dtype=None, *, ddof=0, keepdims=False):
    source = an_array(a)
    middle = mean(source, axis, dtype, keepdims=axis is not None)
    squares = sum(squared_size(source - middle), axis, keepdims=keepdims)
    return np.divide(squares, ndt.maximum(_count(source, axis) - ddof, 0))


def std(a, axis=None, dtype=None, *, ddof=0, keepdims=False):
    return np.sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def average(a, axis=None, weights=None):
    source = an_array(a)
    if weights is None:
        return mean(source, axis)
    given = an_array(weights)
    others = (
        () if given.ndim == source.ndim else tuple(k for k in range(source.ndim) if k != an_axis(axis, source.ndim))
    )
    spread = np.astype(np.expand_dims(given, others), inexact(result_type(source, given)), copy=False)
    return np.divide(sum(source * spread, axis), sum(spread, axis))


def nansum(a, axis=None, *, keepdims=False):
    return sum(np.where(np.isnan(a), 0, a), axis, keepdims=keepdims)


def nanmean(a, axis=None, *, keepdims=False):
    total = nansum(a, axis, keepdims=keepdims)
    return np.astype(
        np.divide(total, sum(np.equal(a, a), axis, keepdims=keepdims)), inexact(an_array(a).dtype), copy=False
    )


def allclose(a, b, rtol=1e-5, atol=1e-8):
    return all(np.isclose(a, b, rtol, atol))


def array_equal(a1, a2):
    one, other = an_array(a1), an_array(a2)
    if one.ndim != other.ndim:
        return False
    is_equal = False
    if one.shape == other.shape:
        is_equal = all(one == other)
    return is_equal


def trapezoid(y, x=None, dx=1.0, axis=-1):
    heights = np.moveaxis(an_array(y), axis, -1)
    widths = dx if x is None else np.diff(x if an_array(x).ndim == 1 else np.moveaxis(x, axis, -1))
    return sum(widths * (heights[..., 1:] + heights[..., :-1]) / 2.0, -1)


def cov(m, y=None, rowvar=True, bias=False, ddof=None):
    if y is not None:
        return cov(np.vstack(tuple(each if rowvar else an_array(each).T for each in (m, y))), None, True, bias, ddof)
    source = an_array(m)
    rows = np.astype(source if rowvar or source.ndim == 1 else source.T, result_type(source, float), copy=False)
    centered = rows - mean(rows, -1, keepdims=True)
    lost = (0 if bias else 1) if ddof is None else ddof
    return np.divide(
        centered @ (np.conj(centered) if rows.dtype in COMPLEX else centered).T, ndt.maximum(rows.shape[-1] - lost, 0)
    )


def corrcoef(x, y=None, rowvar=True):
    covariance = cov(x, y, rowvar)
    deviations = np.sqrt(np.diagonal(covariance))
    return np.clip(covariance / deviations[:, None] / deviations[None, :], -1, 1)


amax, amin = max, min

__all__ = """
    all allclose amax amin any argmax argmin array_equal average corrcoef count_nonzero cov max mean min nanmean nansum
    prod ptp std sum trapezoid var
""".split()
