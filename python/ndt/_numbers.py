"""The dtypes. Each is a subclass of Python's own kind of number, and converts as a kernel does."""

from __future__ import annotations

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class NumberType(type):
    _numpy_name: str
    _lowest: int
    _highest: int

    def __repr__(cls) -> str:
        return f"ndt.{cls.__name__}"

    def __eq__(cls, other: object) -> bool:
        if not isinstance(other, (str, type)) and not type(other).__name__.lower().endswith("dtype"):
            return NotImplemented
        try:
            return _core.promote(other) is cls
        except (TypeError, ValueError):
            return False

    __hash__ = type.__hash__

    def __or__(cls, other: object) -> tuple[object, ...]:  # type: ignore[override]
        return (cls, *other) if isinstance(other, tuple) else (cls, other)

    def __ror__(cls, other: object) -> tuple[object, ...]:  # type: ignore[override]
        return (*other, cls) if isinstance(other, tuple) else (other, cls)

    @property
    def __numpy_dtype__(cls) -> object:
        """Returns NumPy's dtype. Without this property NumPy would take the class for a dtype of objects."""
        return __import__("numpy").dtype(cls._numpy_name)

    dtype = __numpy_dtype__  # NumPy asks for this name before version 2.4.


def _new_real(cls: Any, value: Any = 0.0) -> Any:
    return float.__new__(cls, _core.round_real(cls, float(value)))


def _new_complex(cls: Any, real: Any = 0.0, imag: Any = None) -> Any:
    value = complex(real) if imag is None else complex(real, imag)
    part = NAMES["f32" if cls._numpy_name == "complex64" else "f64"]
    return complex.__new__(cls, part(value.real), part(value.imag))


def _new_integer(cls: Any, value: Any = 0) -> Any:
    if getattr(value, "ndim", None) == 0:  # The value is an array of rank 0, from any library.
        value = value.item()
    if hasattr(value, "__index__"):
        value = (value.__index__() - cls._lowest) % (cls._highest - cls._lowest + 1) + cls._lowest
    else:
        value = 0 if value != value else max(cls._lowest, min(float(value), cls._highest))
    return int.__new__(cls, value)


def _new_bool(cls: Any, value: object = False) -> bool:
    return bool(value)


def _make(name: str, numpy_name: str, kind: str, size: int) -> type:
    lowest = -(1 << 8 * size - 1) if kind == "i" else 0
    new = {"c": _new_complex, "f": _new_real, "b": _new_bool}.get(kind, _new_integer)
    body = {"__module__": "ndt", "__slots__": (), "__new__": new}
    facts = {"_numpy_name": numpy_name, "_lowest": lowest, "_highest": lowest + (1 << 8 * size) - 1}
    return NumberType(name, ({"c": complex, "f": float}.get(kind, int),), body | facts)


TABLE = _core.dtype_table()
DTYPES = tuple(_make(*row[:4]) for row in TABLE)
NAMES = {name: dtype for row, dtype in zip(TABLE, DTYPES, strict=True) for name in row[:2]}


def facts_of(dtype: object) -> tuple[str, str, str, int, str, str]:
    """Returns a dtype's name, NumPy's name and kind for it, its size, its typecode and its C type."""
    found = _core.promote(dtype)
    return next(row for row, each in zip(TABLE, DTYPES, strict=True) if each is found)
