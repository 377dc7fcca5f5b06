"""Shows what the compiler makes of a function or a kernel file, without building it."""

from __future__ import annotations

import os
import sys

from ._dialect import Compiled, PythonModule
from ._live import Kernel
from ._loading import Module, read_source
from ._specialize import OpenKernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._core import Device, Source
    from ._loading import Path


def _source_of(function: Any, args: tuple[Any, ...], target: Device, frame: Any) -> tuple[Source, tuple[str, ...]]:
    """Returns the function's source, and for an open kernel its name, which selects the instance."""
    kernel = function
    if hasattr(function, "with_options"):
        _, name, source = function._capture({**function._options, "target": target or function._options.get("target")})
        kernel = function._built[1]
        if isinstance(function, Kernel) and (args or kernel is None):
            kernel = function._compiled(source, name)
        if not isinstance(kernel, OpenKernel):
            return source, ()
    if isinstance(kernel, OpenKernel):
        return kernel._make_source(kernel._instance_for(args).describe, target), (kernel.__name__,)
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
    return compiled._owner._source({"target": target}), ()


def compile_str(function: Callable[..., Any], /, *args: Any, target: Device = None) -> str:
    """Returns the C or CUDA of a decorated function, or of a plain one as compile_fn would take it.

    A kernel with open parameters is compiled for `args`, or else for the arguments of its latest call.
    """
    source, selected = _source_of(function, args, target, sys._getframe(1))
    return source.emit(*selected)


def explain(subject: Callable[..., Any] | Module | Path, /, *args: Any, target: Device = None) -> str:
    """Says what each loop became and what held it back, for a function, a loaded module or a kernel file's path.

    A kernel with open parameters is compiled for `args`, or else for the arguments of its latest call.
    """
    if isinstance(subject, (str, os.PathLike)):
        return read_source(subject, target=target).source.explain()
    if isinstance(subject, Module):
        options = vars(subject)["__options__"]
        return read_source(str(subject.__file__), **{**options, "target": target or options["target"]}).source.explain()
    source, selected = _source_of(subject, args, target, sys._getframe(1))
    return source.explain(*selected)
