"""Making, viewing and joining arrays, under the Python array API standard's names. The work is libndt's."""

from __future__ import annotations

from . import _core
from ._core import Array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ._core import ArrayLike, Device, DTypeLike, Shape

__all__ = [
    "arange", "as_strided", "asarray", "astype", "broadcast_axes", "broadcast_to", "concat", "empty", "empty_like",
    "expand_dims", "eye", "flip", "from_dlpack", "full", "full_like", "matrix_transpose", "normal", "ones", "ones_like",
    "permute_dims", "reshape", "result_type", "squeeze", "take", "uniform", "zeros", "zeros_like",
]  # fmt: skip


def asarray(obj: object, /, *, dtype: DTypeLike = None, device: Device = None, copy: bool | None = None) -> Array:
    """Shares the memory of anything with DLPack or the buffer protocol, unless a copy is asked for or needed."""
    return _core.asarray(obj, dtype, device, copy)


def from_dlpack(x: object, /, *, device: Device = None, copy: bool | None = None) -> Array:
    """Shares the memory of another library's array, or of a DLPack capsule."""
    shared = _core.from_dlpack(x)
    if copy is False and device is not None and shared.device != ("cuda" if device == "gpu" else device):
        raise BufferError(f"the array cannot reach the device {device!r} without a copy")
    return _core.asarray(shared, None, device, copy)


def empty(shape: Shape, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    return Array.empty(shape, dtype, device)


def zeros(shape: Shape, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    return _core.full(shape, 0, dtype, device)


def ones(shape: Shape, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    return _core.full(shape, 1, dtype, device)


def full(shape: Shape, fill_value: ArrayLike, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    return _core.full(shape, fill_value, asarray(fill_value).dtype if dtype is None else dtype, device)


def _like(x: ArrayLike, dtype: DTypeLike, device: Device) -> tuple[Shape, DTypeLike, Device]:
    model = asarray(x)
    return model.shape, model.dtype if dtype is None else dtype, model.device if device is None else device


def empty_like(x: ArrayLike, /, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    return Array.empty(*_like(x, dtype, device))


def full_like(x: ArrayLike, /, fill_value: ArrayLike, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    shape, dtype, device = _like(x, dtype, device)
    return _core.full(shape, fill_value, dtype, device)


def zeros_like(x: ArrayLike, /, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: ArrayLike, /, *, dtype: DTypeLike = None, device: Device = None) -> Array:
    return full_like(x, 1, dtype=dtype, device=device)


def arange(
    start: float, /, stop: float | None = None, step: float = 1, *, dtype: DTypeLike = None, device: Device = None
) -> Array:
    return _core.arange(0 if stop is None else start, start if stop is None else stop, step, dtype, device)


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: DTypeLike = None, device: Device = None
) -> Array:
    return _core.eye(n_rows, n_rows if n_cols is None else n_cols, k, dtype, device)


def uniform(shape: Shape, *, seed: int, dtype: DTypeLike = None, device: Device = None) -> Array:
    """Floats in [0, 1). A seed gives the same bits on both devices."""
    return _core.draw(False, shape, seed, dtype, device)


def normal(shape: Shape, *, seed: int, dtype: DTypeLike = None, device: Device = None) -> Array:
    """Standard normal floats. A seed gives the same bits on both devices."""
    return _core.draw(True, shape, seed, dtype, device)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> Array:
    return asarray(x).astype(dtype, copy=copy, device=device)


def result_type(*arrays_and_dtypes: object) -> type[Any]:
    """The dtype that an op on these would compute in. Python's numbers take that of the others where they can."""
    numbers = [each for each in arrays_and_dtypes if type(each) in (bool, int, float, complex)]
    others = [each for each in arrays_and_dtypes if type(each) not in (bool, int, float, complex)]
    if not others:
        raise ValueError("result_type needs an array or a dtype")
    dtype = _core.promote(*(each if isinstance(each, type) else getattr(each, "dtype", each) for each in others))
    for number in numbers:
        if issubclass(dtype, float) and type(number) is complex:
            dtype = _core.promote(dtype, "complex64")
        elif not issubclass(dtype, (float, complex)) and (
            type(number) in (float, complex) or dtype is _core.promote(bool)
        ):
            dtype = _core.promote(type(number))
    return dtype


def reshape(x: ArrayLike, /, shape: Shape, *, copy: bool | None = None) -> Array:
    return asarray(x).reshape(shape, copy=copy)


def permute_dims(x: ArrayLike, /, axes: Iterable[int]) -> Array:
    return asarray(x).transpose(axes)


def matrix_transpose(x: ArrayLike, /) -> Array:
    return asarray(x).mT


def squeeze(x: ArrayLike, /, axis: Shape | None = None) -> Array:
    return asarray(x).squeeze(axis)


def expand_dims(x: ArrayLike, /, axis: Shape = 0) -> Array:
    return asarray(x).unsqueeze(axis)


def flip(x: ArrayLike, /, *, axis: Shape | None = None) -> Array:
    return asarray(x).flip(axis)


def broadcast_to(x: ArrayLike, /, shape: Shape) -> Array:
    return asarray(x).broadcast_to(shape)


def as_strided(x: ArrayLike, /, shape: Shape, strides: Shape, offset: int = 0) -> Array:
    """Any view that stays inside the buffer. Strides are in elements, and the offset is from x's first element."""
    return asarray(x).as_strided(shape, strides, offset)


def _into(out: Any, result: Array, name: str) -> Any:
    if out is None:
        return result
    if (shape := asarray(out, copy=False).shape) != result.shape:
        raise ValueError(f"{name}: 'out' has the shape {shape}, and the result {result.shape}")
    return result.copy(out=out)


def broadcast_axes(x: ArrayLike, /, shape: Shape, reduced_axes: Shape | None, *, out: Any = None) -> Array | Any:
    """Undoes a reduction's loss of axes: repeats x, which has `shape` without those axes, along them."""
    return _into(out, asarray(x).broadcast_axes(shape, reduced_axes), "broadcast_axes")


def concat(arrays: Iterable[ArrayLike], /, *, axis: int | None = 0, out: Any = None) -> Array | Any:
    parts = tuple(arrays) if axis is not None else tuple(reshape(part, -1) for part in arrays)
    return _into(out, _core.concat(parts, axis or 0), "concat")


def take(x: ArrayLike, indices: ArrayLike, /, *, axis: int | None = None, out: Any = None) -> Array | Any:
    return _into(out, asarray(x).take(indices, axis), "take")
