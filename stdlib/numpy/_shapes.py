"""The functions that give an array another shape, or its axes another order. Most give a view."""

from math import prod

import ndt.numpy as np
from ndt._arrays import (
    allocate,
    as_array,
    can_reshape,
    fail_if,
    indices,
    is_array,
    is_sequence,
    permute,
    read_only,
    refuse,
    reshaped,
)
from ndt.numpy._arguments import ALL, BACKWARD, a_shape, an_array, an_axis, in_c_order, some_axes


def shape(a):
    return as_array(a, None).shape


def ndim(a):
    return as_array(a, None).ndim


def size(a, axis=None):
    return prod(shape(a)) if axis is None else shape(a)[axis]


def isscalar(element):
    return not is_array(element) and not is_sequence(element)


def reshape(a, shape, order="C"):
    """Gives a view where the strides allow one, and a copy elsewhere."""
    in_c_order(order)
    source, asked = an_array(a), a_shape(shape)
    known = prod(1 if length < 0 else length for length in asked)
    fail_if(sum(length < 0 for length in asked) > 1, "ValueError: can only specify one unknown dimension", (), ())
    lengths = tuple(source.size // max(known, 1) if length < 0 else length for length in asked)
    message = "ValueError: cannot reshape an array of shape {} into shape {}"
    fail_if(known == 0 and any(length < 0 for length in asked), message, source.shape, asked)
    fail_if(prod(lengths) != source.size, message, source.shape, asked)
    if not can_reshape(source, lengths):
        source = np.copy(source)
    return reshaped(source, lengths)


def ravel(a, order="C"):
    in_c_order(order if order == "C" else "F")
    source = np.ascontiguousarray(a)
    return source if source.ndim == 1 else reshaped(source, (source.size,))


def flattened(a):
    """The elements in C's order, for reading. It makes no copy of an array of one axis."""
    source = an_array(a)
    return source if source.ndim == 1 else reshape(source, source.size)


def transpose(a, axes=None):
    source = an_array(a)
    order = tuple(range(source.ndim))[::-1] if axes is None else some_axes(axes, source.ndim)
    if len(order) != source.ndim:
        refuse(f"an array of {source.ndim} axes cannot be transposed by {axes}")
    return permute(source, order)


def swapaxes(a, axis1, axis2):
    one, other = an_axis(axis1, a.ndim), an_axis(axis2, a.ndim)
    return permute(a, tuple(other if k == one else one if k == other else k for k in range(a.ndim)))


def moveaxis(a, source, destination):
    moved, places = some_axes(source, a.ndim), some_axes(destination, a.ndim)
    others = tuple(k for k in range(a.ndim) if k not in moved)
    free = tuple(k for k in range(a.ndim) if k not in places)
    return permute(a, tuple((moved + others)[(places + free).index(k)] for k in range(a.ndim)))


def expand_dims(a, axis):
    if not is_array(as_array(a, None)):
        return an_array(a)
    source = an_array(a)
    added = some_axes(axis, source.ndim + (len(axis) if is_sequence(axis) else 1))
    return source[tuple(None if k in added else ALL for k in range(source.ndim + len(added)))]


def squeeze(a, axis=None):
    if axis is None:
        refuse("squeeze() needs an axis in a kernel, since a rank is known at compile time")
    axes = some_axes(axis, a.ndim)
    fail_if(
        any(a.shape[k] != 1 for k in axes),
        "ValueError: cannot squeeze out an axis of {} whose length is not 1",
        a.shape,
        (),
    )
    return a[tuple(0 if k in axes else ALL for k in range(a.ndim))]


def atleast_1d(a):
    return an_array(a)


def atleast_2d(a):
    source = an_array(a)
    return source if source.ndim > 1 else source[None]


def flip(m, axis=None):
    source = an_array(m)
    axes = some_axes(axis, source.ndim)
    return source[tuple(BACKWARD if k in axes else ALL for k in range(source.ndim))]


def flipud(m):
    return flip(m, 0)


def fliplr(m):
    return flip(m, 1)


def broadcast_to(array, shape):
    return read_only(np.full(shape, array))


def diagonal(a, offset=0, axis1=0, axis2=1):
    rows = moveaxis(a, (axis1, axis2), (-2, -1))
    top, left = max(-offset, 0), max(offset, 0)
    out = allocate((*rows.shape[:-2], max(min(rows.shape[-2] - top, rows.shape[-1] - left), 0)), a.dtype)
    for at in indices(out.shape):
        out[at] = rows[(*at[:-1], at[-1] + top, at[-1] + left)]
    return read_only(out)


__all__ = """
    atleast_1d atleast_2d broadcast_to diagonal expand_dims flip fliplr flipud isscalar moveaxis ndim ravel reshape
    shape size squeeze swapaxes transpose
""".split()
