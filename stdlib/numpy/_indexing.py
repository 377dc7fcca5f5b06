"""Indexing by masks and by arrays of integers.

`places` has an integer, an array of them or a mask for each of the first axes of `a`. In the elements that they pick,
the axes of the places come after `before` of the other axes.
"""

import ndt.numpy as np
from ndt import TARGET, atomic_max, ref
from ndt._arrays import (
    allocate,
    as_array,
    broadcast,
    fail_if,
    fit,
    in_order,
    indices,
    is_array,
    position,
    refuse,
    stretched,
)
from ndt.numpy._arguments import an_array, an_axis, replaced
from ndt.numpy._dtypes import WHOLE
from ndt.numpy._reductions import flat_index
from ndt.numpy._shapes import flattened

RUN = 16 if TARGET == "cuda" else 2048  # so many elements of a mask are taken in order


def _select(mask, T, values):
    """The `values` where a vector is true, or with None their positions."""
    counts = allocate(((len(mask) + RUN - 1) // RUN,), int)
    for run in indices(len(counts)):
        count = 0
        for i in range(run * RUN, min(run * RUN + RUN, len(mask))):
            count += mask[i]
        counts[run] = count
    ends = np.cumsum(counts)
    out = allocate((ends[len(ends) - 1] if len(ends) else 0,), T)
    for run in indices(len(counts)):
        slot, j = ends[run] - counts[run], run * RUN
        while slot < ends[run]:  # An element that is not picked is overwritten, which saves a branch.
            out[slot] = j if values is None else values[j]
            slot += mask[j]
            j += 1
    return out


def flatnonzero(a):
    return _select(flattened(np.astype(an_array(a), bool, copy=False)), int, None)


def _unravel(flat, shape):
    return (*_unravel(flat // shape[-1], shape[:-1]), flat % shape[-1]) if len(shape) > 1 else (flat,)


def nonzero(a):
    return _unravel(flatnonzero(a), an_array(a).shape)


def argwhere(a):
    return np.stack(nonzero(a), 1)


def unravel_index(indices, shape):
    fail_if(
        np.any(np.logical_or(indices < 0, indices >= np.prod(shape))),
        "ValueError: an index is out of bounds for shape {}",
        shape,
        (),
    )
    return _unravel(indices, shape)


def _is_mask(place):
    return is_array(place) and place.dtype == bool


def _require_fit(mask, shape):
    for length, wanted in zip(mask.shape, shape, strict=False):
        fail_if(
            length != wanted,
            "IndexError: a mask of shape {} does not match axes of lengths {}",
            mask.shape,
            shape[: mask.ndim],
        )


def _as_integers(places, shape):
    if not places:
        return ()
    first = places[0]
    if first.dtype not in WHOLE or (first.dtype == bool and not is_array(first)):
        refuse(f"an index must be an integer or a mask, not {first.dtype.__name__}", "convert it with .astype(int)")
    if not _is_mask(first):
        return (first, *_as_integers(places[1:], shape[1:]))
    _require_fit(first, shape)
    return (*nonzero(first), *_as_integers(places[1:], shape[first.ndim :]))


def _read(x, at):
    return x[stretched(x.shape, at)] if is_array(x) else x


def _picked_shape(a, places, before):
    others = a.shape[len(places) :]
    return others[:before] + broadcast(*(place.shape for place in places)) + others[before:]


def _source(a, places, before, at):
    """The index in `a` of the picked element `at`, of which the places' part is not yet checked."""
    end = len(at) - (a.ndim - len(places) - before)
    return (*(_read(place, at[before:end]) for place in places), *at[:before], *at[end:])


def _is_one_mask(a, places):
    return len(places) == 1 and _is_mask(places[0]) and places[0].ndim == a.ndim


def gather(a, given, before):
    if _is_one_mask(a, given):
        _require_fit(given[0], a.shape)
        return _select(flattened(given[0]), a.dtype, flattened(a))
    found = _as_integers(given, a.shape)  # One integer is checked even if the others pick nothing.
    places = tuple(found[k] if is_array(found[k]) else position(found[k], a.shape[k]) for k in range(len(found)))
    out = allocate(_picked_shape(a, places, before), a.dtype)
    for at in indices(out.shape):
        index = _source(a, places, before, at)
        out[at] = a[tuple(position(index[k], a.shape[k]) if k < len(places) else index[k] for k in range(a.ndim))]
    return out


def _positions(place, length):
    """A checked copy of the indices, so that an error comes before any store, and no store changes them."""
    if not is_array(place):
        return position(place, length)
    out = allocate(place.shape, int)
    for at in indices(place.shape):
        out[at] = position(place[at], length)
    return out


def _checked(a, given):
    places = _as_integers(given, a.shape)
    return tuple(_positions(places[k], a.shape[k]) for k in range(len(places)))


def require_fit(mask, a):
    _require_fit(mask, a.shape)


def store_where(a, mask, values, op):
    """Stores the `values` where the mask is true, or with `op` what that makes of the old elements and them."""
    a[...] = np.where(mask, np.astype(values, a.dtype, copy=False) if op is None else op(a, values, np.copy(a)), a)


def scatter(a, given, before, value):
    """Where an index is repeated, the last value stays."""
    source = as_array(value, a.dtype)
    if _is_one_mask(a, given) and not is_array(source):
        _require_fit(given[0], a.shape)
        a[...] = np.where(given[0], fit(source, a.dtype), a)
        return
    found = _as_integers(given, a.shape)
    shape = _picked_shape(a, found, before)
    values = np.full(shape, source, a.dtype) if is_array(source) else fit(source, a.dtype)
    places = _checked(a, found)
    if not is_array(values) or (len(given) == 1 and _is_mask(given[0])):
        for at in indices(shape):
            a[_source(a, places, before, at)] = _read(values, at)
    elif TARGET == "cuda":
        _scatter_last(a, places, before, values)
    else:
        for at in in_order(shape):
            a[_source(a, places, before, at)] = values[at]


def _scatter_last(a, places, before, values):
    """Finds the last index that names each element, and lets only that one store."""
    count, picked = len(places), broadcast(*(place.shape for place in places))
    last = allocate(a.shape[:count], int)
    for at in indices(picked):
        last[tuple(_read(place, at) for place in places)] = 0
    for at in indices(picked):
        atomic_max(ref(last[tuple(_read(place, at) for place in places)]), flat_index(at, picked))
    for at in indices(values.shape):
        index = _source(a, places, before, at)
        if last[index[:count]] == flat_index(at[before : before + len(picked)], picked):
            a[index] = values[at]


def update_picked(a, given, before, value, op):
    if _is_one_mask(a, given) and np.isscalar(value):
        _require_fit(given[0], a.shape)
        store_where(a, given[0], value, op)
    else:
        places = _as_integers(given, a.shape)
        picked = gather(a, places, before)
        scatter(a, places, before, op(picked, value, picked))


def update_at(a, given, value, op):
    """Unlike `a[indices] += value`, it updates an element once for each time that it is named."""
    places = _checked(a, given)
    shape = _picked_shape(a, places, 0)
    values = np.full(shape, value)
    for at in in_order(shape):
        index = _source(a, places, 0, at)
        a[index] = op(a[index], values[at])


def take(a, indices, axis=None):
    source = flattened(a) if axis is None else an_array(a)
    along, place = 0 if axis is None else an_axis(axis, source.ndim), as_array(indices, None)
    front = np.moveaxis(source, along, 0)
    return (
        gather(front, (np.astype(place, int, copy=False) if _is_mask(place) else place,), along)
        if is_array(place)
        else front[position(place, len(front))]
    )


def take_along_axis(arr, indices, axis=-1):
    return _take_along(arr, indices, an_axis(axis, arr.ndim))


def _take_along(a, places, axis):
    out = allocate(broadcast(replaced(a.shape, axis, 1), places.shape), a.dtype)
    for at in indices(out.shape):
        out[at] = a[replaced(stretched(a.shape, at), axis, position(_read(places, at), a.shape[axis]))]
    return out


__all__ = "argwhere flatnonzero nonzero take take_along_axis unravel_index".split()
