"""Level-1 vector operations on arrays. As in BLAS they update their operand, unless `out` names another place.

A vector is an array of any shape and strides, and the vectors of one call must have the same shape.
"""

from __future__ import annotations

from . import _core, ops
from ._functions import asarray
from .ops import (
    abs,
    add,
    asum,
    dot,
    equal,
    greater,
    greater_equal,
    iamax,
    infnorm,
    less,
    less_equal,
    logical_and,
    logical_not,
    maximum,
    minimum,
    multiply,
    not_equal,
    nrm1_diff,
    nrm2,
    rotg,
    subtract,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._core import Array, ArrayLike, ArrayObject

__all__ = [
    "abs", "add", "add_identity", "asum", "axpby", "axpy", "axpy_strided", "clip", "copy", "copy_strided", "dot",
    "dot_strided", "equal", "greater", "greater_equal", "iamax", "infnorm", "less", "less_equal", "logical_and",
    "logical_not", "maximum", "minimum", "multiply", "not_equal", "nrm1_diff", "nrm2", "prefix_sum_exclusive",
    "prefix_sum_inclusive", "reduce", "rot", "rotg", "scal", "set_const", "set_identity", "subtract", "swap",
    "symmetrize", "transpose",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__


def _shape_of(x: Any) -> Any:
    return x.shape if hasattr(x, "shape") else asarray(x).shape


def _match(name: str, x: object, y: object) -> None:
    if _shape_of(x) != _shape_of(y):
        raise ValueError(f"{name}: 'x' has the shape {tuple(_shape_of(x))}, and 'y' has {tuple(_shape_of(y))}")


def _target(name: str, own: Any, out: Any) -> Any:
    if out is None and isinstance(own, (list, tuple)):
        raise TypeError(f"{name}: a {type(own).__name__} cannot be updated in place; pass an array, or `out`")
    return own if out is None else out


def axpy(alpha: ArrayLike, x: ArrayLike, y: Any, *, out: Any = None) -> Any:
    """y = alpha * x + y."""
    _match("axpy", x, y)
    return ops.axpy(alpha, x, y, out=_target("axpy", y, out))


def axpby(alpha: ArrayLike, x: ArrayLike, beta: ArrayLike, y: Any, *, out: Any = None) -> Any:
    """y = alpha * x + beta * y. A beta of 0 ignores y, even if it is NaN."""
    _match("axpby", x, y)
    return ops.axpby(alpha, x, beta, y, out=_target("axpby", y, out))


def scal(alpha: ArrayLike, x: Any, *, out: Any = None) -> Any:
    """x = alpha * x."""
    return ops.scal(alpha, x, out=_target("scal", x, out))


def copy(x: ArrayLike, y: Any, alpha: ArrayLike | None = None) -> Any:
    """y = x, or alpha * x."""
    _match("copy", x, y)
    return ops.copy(x, out=y) if alpha is None else ops.scal(alpha, x, out=y)


def swap(x: Any, y: Any, *, out: Any = None) -> Any:
    """x, y = y, x."""
    _match("swap", x, y)
    if (first := asarray(x).dtype) is not (second := asarray(y).dtype):
        raise TypeError(f"swap: 'x' holds {first.__name__}, and 'y' {second.__name__}")
    return ops.swap(x, y, out=(x, y) if out is None else out)


def rot(x: Any, y: Any, c: ArrayLike, s: ArrayLike, *, out: Any = None) -> Any:
    """x, y = c * x + s * y, c * y - s * x."""
    _match("rot", x, y)
    return ops.rot(x, y, c, s, out=(x, y) if out is None else out)


def clip(x: Any, low: ArrayLike, high: ArrayLike, *, out: Any = None) -> Any:
    """Keeps x between the bounds."""
    return ops.clip(x, low, high, out=_target("clip", x, out))


def set_const(x: ArrayObject, value: ArrayLike) -> None:
    asarray(x, copy=False).fill(value)


def _block(name: str, x: object, m: int, n: int, ld: int, inc: int) -> Array:
    """Returns an m x n view whose element (i, j) is x[i * inc + j * ld]."""
    vector = asarray(x, copy=False)
    if vector.ndim != 1 or min(m, n, ld, inc) < 0:
        raise ValueError(f"{name}: it needs vectors with one axis, and sizes and strides that are not negative")
    if m and n and (needed := (m - 1) * inc + (n - 1) * ld + 1) > len(vector):
        raise ValueError(f"{name}: a vector has {len(vector)} elements, and its {m} x {n} block needs {needed}")
    return vector.as_strided((m, n), (inc * vector.strides[0], ld * vector.strides[0]))


def axpy_strided(
    m: int, n: int, alpha: ArrayLike, x: ArrayObject, ldx: int, y: ArrayObject, ldy: int, incx: int = 1, incy: int = 1
) -> None:
    """axpy on column-major m x n blocks, whose element (i, j) is x[i * incx + j * ldx]."""
    axpy(alpha, _block("axpy_strided", x, m, n, ldx, incx), _block("axpy_strided", y, m, n, ldy, incy))


def copy_strided(
    m: int,
    n: int,
    x: ArrayObject,
    ldx: int,
    y: ArrayObject,
    ldy: int,
    incx: int = 1,
    incy: int = 1,
    alpha: ArrayLike | None = None,
) -> None:
    copy(_block("copy_strided", x, m, n, ldx, incx), _block("copy_strided", y, m, n, ldy, incy), alpha)


def dot_strided(
    m: int, n: int, x: ArrayObject, ldx: int, y: ArrayObject, ldy: int, incx: int = 1, incy: int = 1
) -> Array:
    return dot(_block("dot_strided", x, m, n, ldx, incx), _block("dot_strided", y, m, n, ldy, incy))


def reduce(x: ArrayLike, op: Any = ops.sum, *, out: Any = None) -> Any:
    """Reduces x with `op`, which is ndt.sum, ndt.min, ndt.max or any other reduction."""
    return op(x, out=out)


def prefix_sum_inclusive(x: Any, *, out: Any = None) -> Any:
    """x[i] = x[0] + ... + x[i], along the last axis."""
    return ops.cumulative_sum(x, -1, out=_target("prefix_sum_inclusive", x, out))


def prefix_sum_exclusive(x: Any, *, out: Any = None) -> Any:
    """x[i] = x[0] + ... + x[i - 1], along the last axis."""
    out = _target("prefix_sum_exclusive", x, out)
    _match("prefix_sum_exclusive", x, out)
    if not (vector := asarray(x)).ndim:
        raise ValueError("prefix_sum_exclusive: it needs an axis, and the array has none")
    if vector.size:
        ops.cumulative_sum(vector[..., :-1], -1, include_initial=True, out=out)
    return out


def set_identity(a: ArrayObject) -> None:
    """Makes a matrix, or each of a stack of them, the identity."""
    _core.set_identity(a)


def add_identity(a: ArrayObject, alpha: ArrayLike = 1, count: int | None = None) -> None:
    """Adds alpha to the diagonal of a matrix, or of each of a stack; with `count`, to that many first entries."""
    arrays, number = ((a, alpha), 0) if hasattr(alpha, "__dlpack__") else ((a,), alpha)
    _core.add_identity(arrays, number, *(() if count is None else (count,)))


def symmetrize(a: ArrayObject) -> None:
    """a = (a + a.T) / 2, for a matrix or each of a stack."""
    _core.symmetrize(a)


def transpose(a: ArrayObject, *, out: Any = None) -> Any:
    """Transposes a matrix, or each of a stack. Without `out` it works in place, and needs a square matrix."""
    if out is None:
        _core.transpose(a)
        return a
    if (transposed := asarray(a).mT).shape != _shape_of(out):
        raise ValueError(f"transpose: 'out' has the shape {tuple(_shape_of(out))}, and the result {transposed.shape}")
    return ops.copy(transposed, out=out)
