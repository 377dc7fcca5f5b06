"""Shows what the compiler makes of a function or a kernel file, without building it."""

from __future__ import annotations

import os
import sys

from ._dialect import Compiled, PythonModule
from ._loading import Module, read_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._core import Device, Source
    from ._loading import Path


def _source_of(function: Any, target: Device, frame: Any) -> Source:
    if hasattr(function, "with_options"):
        source: Source = function._capture({**function._options, "target": target or function._options.get("target")})[
            2
        ]
        return source
    if not isinstance(function, Compiled):
        if not hasattr(function, "__code__"):
            raise TypeError(
                f"expected a function defined in Python, not {function!r}; "
                "for one from a kernel file, pass its module or its path to ndt.explain"
            )
        if getattr(function, "__type_params__", ()):
            raise TypeError(f"{function.__name__} is generic; give it to compile_fn with a list of SpecItem")
        module = PythonModule()
        function = module._add(Compiled(function, frame, module, None, None, False))
    compiled: Compiled = function
    return compiled._owner._source({"target": target})


def compile_str(function: Callable[..., Any], /, *, target: Device = None) -> str:
    """Returns the C or CUDA of a decorated function, or of a plain one as compile_fn would take it."""
    return _source_of(function, target, sys._getframe(1)).emit()


def explain(subject: Callable[..., Any] | Module | Path, /, *, target: Device = None) -> str:
    """Says what each loop became and what held it back, for a function, a loaded module or a kernel file's path."""
    if isinstance(subject, (str, os.PathLike)):
        return read_source(subject, target=target).explain()
    if isinstance(subject, Module):
        options = vars(subject)["__options__"]
        return read_source(str(subject.__file__), **{**options, "target": target or options["target"]}).explain()
    return _source_of(subject, target, sys._getframe(1)).explain()
