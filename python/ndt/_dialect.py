"""Implements PythonModule and its spec tables in a running program."""

from __future__ import annotations

import os
import sys

from . import _core, _source
from ._capture import MISSING, Capture, Decorated
from ._errors import CompileError
from ._values import Unusable, spell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, Self, overload


class SpecItem:
    """Names one instance of a generic function, and maps each of its type parameters."""

    __module__ = "ndt"

    def __init__(self, mapping: Mapping[str, Any], name: str) -> None:
        self.mapping, self.name = mapping, name

    def __repr__(self) -> str:
        return f"SpecItem({self.mapping!r}, {self.name!r})"


class Compiled(Decorated):
    """A function that compile_fn has decorated. Called from Python, it is still the plain function."""

    __name__: str

    def __init__(
        self, function: Any, frame: Any, owner: PythonModule, types: Any, c_attrs: Any, pybind: object
    ) -> None:
        super().__init__(function, frame)
        specs = None if types is None else list(types)
        if not all(isinstance(spec, SpecItem) for spec in specs or ()):
            raise TypeError("types must be a list of SpecItem")
        self._owner, self._c_attrs, self._pybind = owner, c_attrs, bool(pybind)
        # Each mapping is copied, so that a table may reuse and change one dict.
        self._specs = None if specs is None else [(dict(spec.mapping), spec.name) for spec in specs]

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*args, **keywords)

    def __getitem__(self, launch: Any) -> Any:
        raise NotImplementedError(f"{self.__name__}[...] has a meaning only in compiled code")

    def _instances(self) -> set[str]:
        return {self.__name__} if self._specs is None else {name for _, name in self._specs}

    def _decoration(self, capture: Capture) -> str:
        code = self.__wrapped__.__code__
        try:
            rows = "".join(f"ndt.SpecItem{spell(capture, spec)}, " for spec in self._specs or ())
            c_attrs = capture.share(self._c_attrs)
        except Unusable as refusal:
            raise CompileError(f"{code.co_filename}:{code.co_firstlineno}: error: a mapped value {refusal}") from None
        specs = capture.share_text("None" if self._specs is None else f"[{rows}]")
        return f"{self._owner._declare(capture)}.compile_fn({specs}, {c_attrs}, {self._pybind})"

    def _quoted_names(self, capture: Capture) -> _source.Uses:
        uses: _source.Uses = {}
        texts = [value for mapping, _ in self._specs or () for value in mapping.values() if isinstance(value, str)]
        for text in {*texts, *(self._c_attrs if isinstance(self._c_attrs, (list, tuple)) else ())}:
            try:
                _source.note_uses(_source.parse(str(text).strip(), "eval"), set(), uses)
            except (SyntaxError, ValueError):
                continue  # The string is C's spelling of a type.
        return {name: use for name, use in sorted(uses.items()) if self._can_give(capture, name, use)}

    def _can_give(self, capture: Capture, name: str, use: _source.Use) -> bool:
        """Says whether a name in a string can be captured. It may instead name something of C's, or an instance."""
        try:
            value = capture.look_up(self.__wrapped__, self._nearby, name)
            return value is not MISSING and not callable(value) and bool(capture.express(value, use, name))
        except Unusable:
            return False


class PythonModule:
    """C and CUDA in Python syntax. After `compile`, each exported instance is an attribute."""

    __module__ = "ndt"

    def __init__(
        self,
        includes: Iterable[str] | None = None,
        stub_path: str | None = None,
        stub_var: str | None = None,
        module_name: str | None = None,
    ) -> None:
        self._includes, self._name = (
            includes if includes is None or isinstance(includes, str) else list(includes),
            module_name,
        )
        self._functions: list[Compiled] = []
        self._exports: dict[str, Any] = {}
        self._settings: tuple[Any, ...] | None = None
        self._lacks_gpu = False

    if TYPE_CHECKING:

        @overload
        def compile_fn(self, types: Callable[..., Any]) -> Compiled: ...
        @overload
        def compile_fn(
            self, types: Iterable[SpecItem] | None = None, c_attrs: list[str] | None = None, pybind: bool = False
        ) -> Callable[[Callable[..., Any]], Compiled]: ...

    def compile_fn(self, types: Any = None, c_attrs: list[str] | None = None, pybind: bool = False) -> Any:
        """A decorator. It compiles an instance for each SpecItem, and with `pybind` exports them."""
        if callable(types):
            return self._add(Compiled(types, sys._getframe(1), self, None, c_attrs, pybind))
        return lambda function: self._add(Compiled(function, sys._getframe(1), self, types, c_attrs, pybind))

    def _add(self, function: Compiled) -> Compiled:
        # As with `def`, the later definition wins, so that a notebook's cell can be run again.
        self._functions = [
            each
            for each in self._functions
            if each.__name__ != function.__name__ or not each._instances() & function._instances()
        ]
        self._functions.append(function)
        return function

    def _declare(self, capture: Capture) -> str:
        if id(self) not in capture.spelled:
            arguments = capture.share((self._includes, None, None, self._name))
            scope = capture.new_scope(self)
            capture.add(scope, f"_ndt_value = _ndt_values.ndt.PythonModule(*{arguments})")
            capture.modules.append(self)
        return f"_ndt_values.{capture.spelled[id(self)]}"

    def _source(self, options: dict[str, Any]) -> _core.Source:
        if not self._functions:
            raise ValueError("no functions registered: decorate one with compile_fn first")
        capture = Capture()
        main = f"{self._declare(capture)}.compile(*{capture.share(self._settings or ())})"
        beside = self._functions[0].__wrapped__.__code__.co_filename
        return capture.source("kernels", beside, main, options)

    def compile(self, compiler: str = "gcc", cflags: list[str] | None = None, ldflags: list[str] | None = None) -> Self:
        """Builds the functions with the values that their globals have now. "nvcc" builds them for the GPU."""
        self._settings = compiler, cflags, ldflags
        for name in self._exports:
            vars(self).pop(name, None)
        self._exports = {}
        is_cuda = os.path.basename(compiler) == "nvcc" or any(
            "__global__" in (each._c_attrs or ()) for each in self._functions
        )
        source = self._source({"target": "cuda" if is_cuda else "cpu"})
        self._lacks_gpu = is_cuda and not _core.has_gpu()
        if self._lacks_gpu:
            # The source is only checked, so that the script imports on any machine and its faults still show.
            source.emit()
        else:
            self._exports = source.exports()
            vars(self).update(
                {
                    name: value
                    for name, value in self._exports.items()
                    if not hasattr(type(self), name) and name not in vars(self)
                }
            )
        return self

    def __getattr__(self, name: str) -> Any:
        state = vars(self)
        if state.get("_settings") is None:
            why = "call compile() first"
        elif state["_lacks_gpu"]:
            why = "it is for CUDA, and there is no GPU"
        else:
            why = f"it exports {', '.join(state['_exports']) or 'nothing; pybind=True exports a function'}"
        raise AttributeError(f"the module has no attribute {name!r}: {why}", name=name, obj=self)
