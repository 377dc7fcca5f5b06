"""What Python's own syntax means for arrays. The checker looks these names up: operators, methods and builtins."""

import ndt.numpy as np
from ndt._arrays import (
    allocate,
    as_array,
    fail_if,
    in_order,
    indices,
    is_array,
    is_same_kind,
    is_sequence,
    refuse,
    result_type,
)
from ndt.numpy._arguments import an_array
from ndt.numpy._dtypes import total_of
from ndt.numpy._indexing import gather, require_fit, scatter, store_where, update_at, update_picked
from ndt.numpy._making import astype, copy
from ndt.numpy._scans import scan

__all__ = ["astype", "copy", "gather", "require_fit", "scatter"]


def _contains(x, a):
    return np.any(np.equal(a, x))


def _lacks(x, a):
    return not _contains(x, a)


UNARY = {"-": np.negative, "+": np.positive, "~": np.invert}
BINARY = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "//": np.floor_divide, "%": np.remainder}
BINARY |= {"**": np.power, "@": np.matmul, "<<": np.left_shift, ">>": np.right_shift}
BINARY |= {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor, "in": _contains, "not in": _lacks}
BINARY |= {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def give_to(out, result):
    """Stores an operation's result in place, as `out=` and augmented assignment do."""
    if not is_array(out):
        refuse("`out` must be an array")
    if not is_same_kind(result.dtype, out.dtype):
        refuse(
            f"a result of {result.dtype.__name__} cannot be stored in place in an array of {out.dtype.__name__}",
            "assign it to a slice, as in a[:] = a * x, or make the array with a wider dtype",
        )
    if result.ndim > out.ndim:
        refuse(f"a result of {result.ndim} axes cannot be stored in an array of {out.ndim}")
    out[...] = result
    return out


def update(a, places, before, value, symbol):
    update_picked(a, places, before, value, BINARY[symbol])


def assign_where(a, mask, values, symbol):
    store_where(a, mask, values, None if symbol is None else BINARY[symbol])


def from_list(items):
    out = allocate((len(items),), items[0].dtype)
    for i in indices(len(items)):
        out[i] = items[i]
    return out


def from_rows(rows):
    return np.stack(rows)


def number_attribute(x, name):
    return result_type(x) if name == "dtype" else {"shape": (), "ndim": 0, "size": 1}[name]


def ufunc_outer[op](a, b):
    left = an_array(a)
    return op(left[(..., *(None,) * an_array(b).ndim)], b)


REDUCTIONS = {
    np.add: np.sum,
    np.multiply: np.prod,
    np.maximum: np.max,
    np.minimum: np.min,
    np.logical_and: np.all,
    np.logical_or: np.any,
}


def ufunc_reduce[op](array, axis=0, keepdims=False):
    if op not in REDUCTIONS:
        refuse(f"NumPy's {op.__name__}.reduce is not supported in a kernel")
    return REDUCTIONS[op](array, axis, keepdims=keepdims)


def ufunc_accumulate[op](array, axis=0):
    T = an_array(array).dtype
    if op not in REDUCTIONS and op not in (np.bitwise_and, np.bitwise_or, np.bitwise_xor):
        refuse(f"NumPy's {op.__name__}.accumulate is not supported in a kernel")
    return scan(array, axis, op, total_of(T) if op in (np.add, np.multiply) else op(T(1), T(1)).dtype)


def ufunc_at[op](a, indices, b):
    update_at(
        a,
        tuple(as_array(each, None) for each in indices)
        if is_sequence(indices) and is_array(indices[0])
        else (as_array(indices, None),),
        b,
        op,
    )


def _reshape(a, *shape, order="C"):
    return np.reshape(a, shape[0] if len(shape) == 1 else shape, order)


def _transpose(a, *axes):
    return np.transpose(a, None if not axes else axes[0] if len(axes) == 1 else axes)


def _flatten(a):
    return np.ravel(np.copy(a))


def _fill(a, value):
    a[...] = value


def _item(a):
    fail_if(a.size != 1, "ValueError: an array of shape {} is not one number", a.shape, ())
    return a[(0,) * a.ndim]


def _clip(a, min=None, max=None, out=None):
    return np.clip(a, min, max, out)


METHODS = {
    "reshape": _reshape,
    "transpose": _transpose,
    "flatten": _flatten,
    "fill": _fill,
    "item": _item,
    "clip": _clip,
}
METHODS |= {
    "all": np.all,
    "any": np.any,
    "argmax": np.argmax,
    "argmin": np.argmin,
    "astype": np.astype,
    "conj": np.conj,
}
METHODS |= {"conjugate": np.conj, "copy": np.copy, "cumprod": np.cumprod, "cumsum": np.cumsum, "diagonal": np.diagonal}
METHODS |= {"dot": np.dot, "max": np.max, "mean": np.mean, "min": np.min, "nonzero": np.nonzero, "prod": np.prod}
METHODS |= {"ravel": np.ravel, "repeat": np.repeat, "round": np.round, "searchsorted": np.searchsorted, "std": np.std}
METHODS |= {
    "squeeze": np.squeeze,
    "sum": np.sum,
    "swapaxes": np.swapaxes,
    "take": np.take,
    "trace": np.trace,
    "var": np.var,
}


def _item_size(a):
    return a.dtype.itemsize


def _bytes(a):
    return a.size * a.dtype.itemsize


def _matrix_transpose(a):
    return np.swapaxes(a, -1, -2)


ATTRIBUTES = {"real": np.real, "imag": np.imag, "itemsize": _item_size, "nbytes": _bytes, "mT": _matrix_transpose}


def _vector(iterable):
    source = an_array(iterable)
    if source.ndim > 1:
        refuse("Python's min, max, any and all take a vector", "NumPy's take any array, as in np.max(a)")
    return source


def _sum(iterable, start=0):
    source = an_array(iterable)
    return np.add(start, np.sum(source, 0, int if source.dtype == bool else source.dtype))


def _extreme(iterable, is_greatest):
    """As in Python, a NaN stays only if it comes first."""
    source = _vector(iterable)
    fail_if(len(source) == 0, "ValueError: min() or max() of an empty array", (), ())
    best = source[0]
    for i in in_order(len(source)):
        x = source[i]
        best = x if (x > best if is_greatest else x < best) else best
    return best


def _max(iterable):
    return _extreme(iterable, True)


def _min(iterable):
    return _extreme(iterable, False)


def _any(iterable):
    return np.any(_vector(iterable))


def _all(iterable):
    return np.all(_vector(iterable))


BUILTINS = {"sum": _sum, "max": _max, "min": _min, "any": _any, "all": _all, "abs": np.abs, "pow": np.power}
BUILTINS |= {"divmod": np.divmod, "where": np.where, "conjugate": np.conj}
