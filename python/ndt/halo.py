"""Packs the elements of fields at row-major positions into a buffer, to send to a neighbour, and unpacks them."""

from __future__ import annotations

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._core import ArrayLike, ArrayObject

__all__ = ["pack_scalar", "pack_vector", "unpack_scalar", "unpack_vector"]


def __dir__() -> list[str]:
    return __all__


def _beside(indexes: ArrayLike, buffer: ArrayObject) -> object:
    if not isinstance(indexes, (list, tuple, range)):
        return indexes
    return _core.asarray(indexes, None if len(indexes) else int, _core.asarray(buffer, None, None, None).device, None)


def pack_scalar(src: ArrayObject, indexes: ArrayLike, buffer: ArrayObject, offset: int = 0) -> None:
    """buffer[offset + k] = src.flat[indexes[k]]."""
    _core.halo((src, _beside(indexes, buffer), buffer), True, offset)


def unpack_scalar(buffer: ArrayObject, indexes: ArrayLike, dst: ArrayObject, offset: int = 0) -> None:
    """dst.flat[indexes[k]] = buffer[offset + k]."""
    _core.halo((buffer, _beside(indexes, buffer), dst), False, offset)


def pack_vector(
    x: ArrayObject,
    y: ArrayObject,
    indexes_x: ArrayLike,
    indexes_y: ArrayLike,
    buffer: ArrayObject,
    offset: int = 0,
    rotate: int = 0,
) -> None:
    """Writes two runs: (x, y), (y, -x), (-x, -y) or (-y, x) for `rotate` % 4 = 0 to 3, each by its own indexes."""
    _core.halo((x, y, _beside(indexes_x, buffer), _beside(indexes_y, buffer), buffer), True, offset, rotate % 4)


def unpack_vector(
    buffer: ArrayObject, indexes_x: ArrayLike, indexes_y: ArrayLike, x: ArrayObject, y: ArrayObject, offset: int = 0
) -> None:
    """Scatters the first run to x, and the second to y."""
    _core.halo((buffer, _beside(indexes_x, buffer), _beside(indexes_y, buffer), x, y), False, offset)
