"""The functions of numpy.linalg that a kernel can call. Outside a kernel they are NumPy's own."""

from __future__ import annotations

from . import _language

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> Any:
    find = vars(_language)["find_in_numpy"]  # The stub of that module has only the language's names.
    if name.startswith("_") or (value := find("linalg", name)) is NotImplemented:
        raise AttributeError(f"module 'ndt.linalg' has no attribute {name!r}")
    return value
