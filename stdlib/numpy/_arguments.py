"""Reads the arguments that many of NumPy's functions share: arrays, shapes and axes."""

from ndt._arrays import as_array, is_array, is_known, is_sequence, refuse, slice

ALL, BACKWARD = slice(None, None, None), slice(None, None, -1)


def an_array(a):
    """The argument as an array of at least one axis."""
    made = as_array(a, None)
    return made if is_array(made) else as_array((made,), None)


def a_shape(shape):
    return tuple(int(length) for length in shape) if is_sequence(shape) else (shape,)


def a_constant(value, name):
    if not is_known(value):
        refuse(
            f"'{name}' must be known at compile time", "write a constant, or pass one to a helper that has `axis=axis`"
        )
    return value


def an_axis(axis, rank):
    """The axis as counted from the first."""
    if not -rank <= a_constant(axis, "axis") < rank:
        refuse(f"axis {axis} is out of bounds for an array of {rank} axes")
    return axis % rank


def some_axes(axis, rank):
    """The axes that None, a number or a tuple names, in the order given."""
    if axis is None:
        return tuple(range(rank))
    axes = tuple(an_axis(each, rank) for each in (axis if is_sequence(axis) else (axis,)))
    if len(set(axes)) < len(axes):
        refuse("an axis is given twice")
    return axes


def in_c_order(order):
    if order not in ("C", "K", "A", None):
        refuse(f"NumPy's order={order!r} is not supported in a kernel", "transpose an array that is in C's order")


def replaced(items, k, item):
    return (*items[:k], item, *items[k + 1 :])


def inserted(items, k, item):
    return (*items[:k], item, *items[k:])


def without(items, k):
    return (*items[:k], *items[k + 1 :])
