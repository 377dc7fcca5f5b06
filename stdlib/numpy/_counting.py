"""Searches in sorted arrays, and counts of elements by value."""

import ndt
import ndt.numpy as np
from ndt import f64, prange
from ndt._arrays import allocate, as_array, fail_if, indices, is_array, refuse, result_type
from ndt.numpy._arguments import an_array
from ndt.numpy._dtypes import WHOLE, inexact
from ndt.numpy._shapes import flattened


def _search(table, x, is_right):
    """How many elements of a sorted vector come before x. NaN comes after every number."""
    T = result_type(table, x.dtype)
    low, high = 0, len(table)
    while low < high:
        middle = (low + high) >> 1
        y = T(table[middle])
        is_before = (y <= T(x) or x != x) if is_right else (y < T(x) or (x != x and y == y))
        low, high = middle + 1 if is_before else low, high if is_before else middle
    return low


def searchsorted(a, v, side="left"):
    table, values = an_array(a), as_array(v, None)
    if side not in ("left", "right") or table.ndim > 1:
        refuse("searchsorted() takes a vector, and the side left or right")
    if not is_array(values):
        return ndt.i64(_search(table, values, side == "right"))
    out = allocate(values.shape, int)
    for at in indices(values.shape):
        out[at] = _search(table, values[at], side == "right")
    return out


def interp(x, xp, fp, left=None, right=None):
    points, xs, ys = an_array(x), an_array(xp), an_array(fp)
    fail_if(
        len(xs) != len(ys) or len(xs) == 0,
        "ValueError: cannot interpolate between shapes {} and {}",
        xs.shape,
        ys.shape,
    )
    last = len(xs) - 1
    out = allocate(points.shape, float)
    for at in indices(points.shape):
        point = f64(points[at])
        above = _search(xs, point, True)
        k = max(above - 1, 0)
        value = f64(ys[k])
        if point != point:
            value = point
        elif 0 < above <= last and point != xs[k]:
            value += (f64(ys[k + 1]) - value) / (f64(xs[k + 1]) - f64(xs[k])) * (point - f64(xs[k]))
        elif left is not None and above == 0:
            value = f64(left)
        elif right is not None and point > xs[last]:
            value = f64(right)
        out[at] = value
    return out[0] if np.isscalar(x) else out


def _tally(keys, weights, length, T):
    """Adds up the weights of each key. A negative key counts nowhere."""
    if weights is not None:
        fail_if(len(weights) != len(keys), "ValueError: weights of shape {} do not match {}", weights.shape, keys.shape)
    out = np.zeros(length, T)
    for i in prange(len(keys)):
        key = int(keys[i])
        if key >= 0:
            out[key] += 1 if weights is None else T(weights[i])
    return out


def bincount(x, weights=None, minlength=0):
    keys = an_array(x)
    if keys.ndim > 1 or keys.dtype not in WHOLE:
        refuse("bincount() takes a vector of integers")
    fail_if(np.any(keys < 0), "ValueError: bincount() takes no negative number", (), ())
    length = max(int(np.max(keys, initial=0)) + 1 if len(keys) else 0, minlength)
    return _tally(keys, None if weights is None else an_array(weights), length, int if weights is None else float)


def _even_edges(values, bins, limits):
    T = inexact(values.dtype)
    low, high = T(0), T(1)
    if limits is not None:
        low, high = T(limits[0]), T(limits[1])
    elif len(values):
        low, high = T(np.min(values)), T(np.max(values))
    fail_if(
        bins < 1 or not (low <= high and ndt.isfinite(high - low)),
        "ValueError: a histogram needs bins, and a finite range",
        (),
        (),
    )
    margin = T(0.5 if low == high else 0)
    if limits is not None:
        return np.linspace(limits[0] - float(margin), limits[1] + float(margin), bins + 1, dtype=T)
    return np.linspace(low - margin, high + margin, bins + 1)


def histogram(a, bins=10, range=None, density=False, weights=None):
    values, is_even = flattened(a), np.isscalar(bins)
    edges = _even_edges(values, bins, range) if is_even else np.array(bins)
    if not is_even:
        fail_if(len(edges) < 2 or np.any(edges[1:] < edges[:-1]), "ValueError: the edges of bins must rise", (), ())
    count = len(edges) - 1
    low, high = edges[0], edges[count]
    keys = allocate(values.shape, int)
    for i in indices(len(values)):
        x = values[i]
        key = -1
        if low <= x <= high:
            key = min(int((x - low) / (high - low) * count) if is_even else _search(edges, x, True) - 1, count - 1)
            if is_even:  # Rounding may have put it one bin out.
                key -= x < edges[key]
                key += key < count - 1 and x >= edges[key + 1]
        keys[i] = key
    T = int if weights is None else an_array(weights).dtype
    counts = np.astype(
        _tally(keys, None if weights is None else flattened(weights), count, int if T in WHOLE else float),
        T,
        copy=False,
    )
    return (counts / np.diff(edges) / np.sum(counts) if density else counts), edges


__all__ = ["bincount", "histogram", "interp", "searchsorted"]
