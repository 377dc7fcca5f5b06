"""The functions that build an array from copies of others: joined, repeated, rolled or padded."""

import ndt.numpy as np
from ndt._arrays import allocate, as_array, fail_if, indices, is_array, is_sequence, refuse, result_type, slice
from ndt.numpy._arguments import ALL, a_shape, an_array, an_axis, replaced, without
from ndt.numpy._shapes import flattened


def _put_along(out, axis, parts, start):
    if parts:
        first = parts[0]
        out[(ALL,) * axis + (slice(start, start + first.shape[axis], None),)] = first
        _put_along(out, axis, parts[1:], start + first.shape[axis])


def concatenate(arrays, axis=0, dtype=None):
    if not is_sequence(arrays):
        refuse("the arrays to join are a tuple or a list of constant length")
    parts = tuple(flattened(each) if axis is None else an_array(each) for each in arrays)
    first, along = parts[0], 0 if axis is None else an_axis(axis, parts[0].ndim)
    if any(part.ndim != first.ndim for part in parts):
        refuse("the arrays to join must all have the same number of axes")
    tuple(_require_match(without(first.shape, along), without(part.shape, along), first, part) for part in parts[1:])
    out = allocate(
        replaced(first.shape, along, sum(part.shape[along] for part in parts)),
        result_type(*parts) if dtype is None else dtype,
    )
    _put_along(out, along, parts, 0)
    return out


def _require_match(lengths, others, first, second):
    for one, other in zip(lengths, others, strict=False):
        fail_if(one != other, "ValueError: arrays of shapes {} and {} cannot be joined", first.shape, second.shape)


def stack(arrays, axis=0, dtype=None):
    if not is_sequence(arrays):
        refuse("the arrays to join are a tuple or a list of constant length")
    return concatenate(tuple(np.expand_dims(each, axis) for each in arrays), axis, dtype)


def vstack(tup):
    return concatenate(tuple(np.atleast_2d(each) for each in tup))


def hstack(tup):
    return concatenate(tup, 0 if an_array(tup[0]).ndim == 1 else 1)


def _as_columns(a):
    source = an_array(a)
    return source if source.ndim > 1 else source[:, None]


def column_stack(tup):
    return concatenate(tuple(_as_columns(each) for each in tup), 1)


def append(arr, values, axis=None):
    return concatenate((arr, values), axis)


def _repeat_by_counts(source, counts, axis):
    length = source.shape[axis]
    fail_if(
        len(counts) != length and len(counts) != 1,
        "ValueError: {} counts cannot repeat an array of shape {}",
        counts.shape,
        source.shape,
    )
    fail_if(np.any(counts < 0), "ValueError: repeats may not be negative", (), ())
    ends = np.cumsum(np.broadcast_to(counts, length))
    return np.take(source, np.searchsorted(ends, np.arange(ends[length - 1] if length else 0), "right"), axis)


def repeat(a, repeats, axis=None):
    source = flattened(a) if axis is None else an_array(a)
    along, times = 0 if axis is None else an_axis(axis, source.ndim), as_array(repeats, None)
    if is_array(times):
        return _repeat_by_counts(source, times, along)
    fail_if(times < 0, "ValueError: repeats may not be negative", (), ())
    out = allocate(replaced(source.shape, along, source.shape[along] * times), source.dtype)
    for at in indices(out.shape):
        out[at] = source[replaced(at, along, at[along] // int(times))]
    return out


def tile(A, reps):
    given, counts = an_array(A), a_shape(reps)
    source = given[(None,) * (len(counts) - given.ndim) + (...,)]
    times = (1,) * (source.ndim - len(counts)) + counts
    out = allocate(tuple(length * count for length, count in zip(source.shape, times, strict=False)), source.dtype)
    for at in indices(out.shape):
        out[at] = source[tuple(i % length for i, length in zip(at, source.shape, strict=False))]
    return out


def _shift_along(shifts, axes, k):
    return sum(shift for shift, axis in zip(shifts, axes, strict=False) if axis == k)


def roll(a, shift, axis=None):
    source = an_array(a)
    if axis is None and source.ndim > 1:
        return np.reshape(roll(flattened(source), shift), source.shape)
    given, named = a_shape(shift), (0,) if axis is None else tuple(an_axis(k, source.ndim) for k in a_shape(axis))
    shifts, axes = given * (len(named) if len(given) == 1 else 1), named * (len(given) if len(named) == 1 else 1)
    if len(shifts) != len(axes):
        refuse("roll() takes one shift for each axis")
    moves = tuple(_shift_along(shifts, axes, k) for k in range(source.ndim))
    out = allocate(source.shape, source.dtype)
    for at in indices(out.shape):
        out[at] = source[
            tuple((at[k] - moves[k]) % source.shape[k] if k in axes else at[k] for k in range(source.ndim))
        ]
    return out


def _both_sides(width):
    return (width[0], width[-1]) if is_sequence(width) else (width, width)


def _reflected(i, period):
    turned = i % period
    return min(turned, period - turned)


def _source_of(i, length, mode):
    if mode == "wrap":
        return i % length
    if mode == "reflect":
        return _reflected(i, max(2 * length - 2, 1))
    if mode == "symmetric":
        return _reflected(2 * i + 1, 4 * length) // 2
    return max(min(i, length - 1), 0)


def pad(array, pad_width, mode="constant", constant_values=0):
    source = an_array(array)
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric") or is_sequence(constant_values):
        refuse("pad() has one constant, or the mode edge, wrap, reflect or symmetric, in a kernel")
    is_nested = is_sequence(pad_width) and is_sequence(pad_width[0])
    widths = tuple(_both_sides(pad_width[k % len(pad_width)] if is_nested else pad_width) for k in range(source.ndim))
    fail_if(
        any(before < 0 or after < 0 for before, after in widths),
        "ValueError: a pad's width must not be negative",
        (),
        (),
    )
    out = allocate(
        tuple(n + before + after for n, (before, after) in zip(source.shape, widths, strict=False)), source.dtype
    )
    fail_if(
        mode != "constant" and source.size == 0 and out.size > 0,
        "ValueError: cannot extend an empty array of shape {}",
        source.shape,
        (),
    )
    for at in indices(out.shape):
        inner = tuple(at[k] - widths[k][0] for k in range(source.ndim))
        if mode == "constant":
            is_inside = all(0 <= i < n for i, n in zip(inner, source.shape, strict=False))
            out[at] = source[inner] if is_inside else source.dtype(constant_values)
        else:
            out[at] = source[tuple(_source_of(i, n, mode) for i, n in zip(inner, source.shape, strict=False))]
    return out


__all__ = "append column_stack concatenate hstack pad repeat roll stack tile vstack".split()
