"""Runs a kernel file in CPython, as the reference for what it gives compiled. A prange is a range there."""

import __future__

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest


def marked(function: object) -> object:
    function.is_kernel = True
    return function


def interpret(path: Path) -> dict[str, object]:
    """The file's globals. Its integers do not wrap, and its floats are those of the arrays that it is given."""
    ndt = ModuleType("ndt")
    vars(ndt).update(dict.fromkeys(("DType", "atomic_add", "ref")))
    vars(ndt).update(
        Array1=list, Array2=list, Array3=list, prange=lambda *bounds, independent=False: range(*bounds), kernel=marked
    )
    vars(ndt).update({f"{kind}{bits}": int for kind in "iu" for bits in (8, 16, 32, 64)})
    vars(ndt).update(dict.fromkeys(("f16", "bf16", "f32", "f64"), float))
    names = {"__name__": __name__}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "ndt", ndt)
        # Python before 3.12 has no type parameters, and they stand only in annotations, which are not evaluated.
        text = re.sub(r"(def \w+)\[.*?\]\(", r"\1(", path.read_text())
        exec(compile(text, path, "exec", __future__.annotations.compiler_flag), names)
    return names


def kernels_in(names: dict[str, object]) -> list[str]:
    return [name for name, value in names.items() if hasattr(value, "is_kernel")]
