"""Scans along an axis, and differences, which undo them."""

import ndt.numpy as np
from ndt import TARGET
from ndt._arrays import allocate, can_launch, in_order, indices, is_small, refuse, result_type
from ndt.numpy._arguments import a_constant, an_array, an_axis, inserted, replaced, without
from ndt.numpy._dtypes import total_of
from ndt.numpy._shapes import flattened

ROW = 256  # the GPU scans a vector as rows of this length, and then their totals
BAND, BUSY = 64, 16384  # it cuts the axis of an array into bands of this length, if that has fewer lines than this


def _scan_rows(source, axis, op, T):
    out = allocate(source.shape, T)
    for at in indices(without(source.shape, axis) if source.ndim > 1 else ()):
        total = T(0)
        for i in in_order(source.shape[axis]):
            x = T(source[inserted(at, axis, i)])
            total = T(op(total, x)) if i > 0 else x
            out[inserted(at, axis, i)] = total
    return out


def _scan_vector(source, op, T, levels):
    """One thread would take a hundred times as long, so rows are scanned side by side and then given their carries."""
    if levels == 0:
        return _scan_rows(source, 0, op, T)
    length = len(source)
    rows = allocate(((length + ROW - 1) // ROW, ROW), T)
    for r, k in indices(rows.shape):
        rows[r, k] = source[min(r * ROW + k, length - 1)]
    partial = _scan_rows(rows, 1, op, T)
    carries = _scan_vector(partial[:, ROW - 1], op, T, levels - 1)
    out = allocate((length,), T)
    for i in indices(length):
        own = partial[i // ROW, i % ROW]
        out[i] = T(op(carries[i // ROW - 1], own)) if i >= ROW else own
    return out


def _scan_bands(source, axis, op, T, levels):
    """A long axis beside short ones is cut into bands, each of which starts from the earlier ones' total."""
    length = source.shape[axis]
    if levels == 0 or is_small(length) or not can_launch(source) or length <= 4 * BAND or source.size >= length * BUSY:
        out = _scan_rows(source, axis, op, T)
    else:
        totals = allocate(replaced(source.shape, axis, (length - 1) // BAND), T)
        for at in indices(totals.shape):
            total = T(source[replaced(at, axis, at[axis] * BAND)])
            for i in range(at[axis] * BAND + 1, at[axis] * BAND + BAND):
                total = T(op(total, T(source[replaced(at, axis, i)])))
            totals[at] = total
        carries, out = _scan_bands(totals, axis, op, T, levels - 1), allocate(source.shape, T)
        for at in indices(replaced(source.shape, axis, (length - 1) // BAND + 1)):
            running = carries[replaced(at, axis, max(at[axis] - 1, 0))]
            for k in range(at[axis] * BAND, min(at[axis] * BAND + BAND, length)):
                x = T(source[replaced(at, axis, k)])
                running = T(op(running, x)) if k > 0 else x
                out[replaced(at, axis, k)] = running
    return out


def scan(a, axis, op, T):
    source = flattened(a) if axis is None else an_array(a)
    along = 0 if axis is None else an_axis(axis, source.ndim)
    if TARGET != "cuda":
        return _scan_rows(source, along, op, T)
    return _scan_vector(source, op, T, 2) if source.ndim == 1 else _scan_bands(source, along, op, T, 2)


def cumsum(a, axis=None, dtype=None):
    return scan(a, axis, np.add, total_of(an_array(a).dtype) if dtype is None else result_type(dtype))


def cumprod(a, axis=None, dtype=None):
    return scan(a, axis, np.multiply, total_of(an_array(a).dtype) if dtype is None else result_type(dtype))


def diff(a, n=1, axis=-1):
    source = an_array(a)
    if a_constant(n, "n") < 0:
        refuse("the order of a difference must not be negative")
    if n == 0:
        return source
    along = an_axis(axis, source.ndim)
    front = np.moveaxis(source, along, 0)
    later, earlier = np.moveaxis(front[1:], 0, along), np.moveaxis(front[:-1], 0, along)
    return diff(later != earlier if source.dtype == bool else later - earlier, n - 1, axis)


__all__ = ["cumprod", "cumsum", "diff"]
