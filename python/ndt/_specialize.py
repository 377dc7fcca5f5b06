"""Compiles an open kernel for the arguments of each call.

A parameter is open if it has no annotation, or has np.ndarray or NDArray[...], or is a group of arrays.
core/specialize.c finds the instance for a call, and comes here only when there is none yet.
"""

from __future__ import annotations

import sys

from . import _core, _groups, _numbers, _values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self

    from ._capture import Capture
    from ._core import Device

    # A Describer captures the classes of a call's arguments, and returns the arguments' descriptions.
    Describer = Callable[[Capture], tuple[str, ...]]
    # A SourceMaker gives the source of an instance, for the kernel's own target unless it is given another.
    SourceMaker = Callable[[Describer, Device], _core.Source]


def openness(annotation: Any) -> str:
    """Says what an annotation takes: "group", "array", an array of the dtype that it names, or "" if it is closed."""
    if type(annotation).__name__ == "TypeAliasType" and not _values.is_any_array(annotation):
        return openness(annotation.__value__)
    if not _values.is_any_array(getattr(annotation, "__origin__", annotation)):
        return "group" if _groups.takes_group(annotation) else ""
    element = _values.element_of(annotation)
    return _numbers.facts_of(element)[0] if element else "array"


class OpenKernel(_core.Specializer):
    """A kernel that is compiled for the dtypes and ranks of each call's arguments."""

    __module__ = "ndt"
    __name__: str
    _takes: dict[str, str]  # For each parameter this has "any", or what `openness` gives.
    _defaults: dict[str, Any]
    _make_source: SourceMaker
    _types: Any  # These are the type arguments that a subscript has given, or None.

    def __new__(
        cls, name: str, takes: dict[str, str], defaults: dict[str, Any], make_source: SourceMaker, types: Any = None
    ) -> Self:
        self = super().__new__(cls, name, tuple(takes), defaults, bytes(map(bool, takes.values())))
        vars(self).update(__name__=name, _takes=takes, _defaults=defaults, _make_source=make_source, _types=types)
        return self

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}({', '.join(self._takes)})>"

    def __getitem__(self, types: Any) -> OpenKernel:
        chosen: dict[Any, OpenKernel] = vars(self).setdefault("_chosen", {})
        if types not in chosen:
            chosen[types] = OpenKernel(self.__name__, self._takes, self._defaults, self._make_source, types)
        return chosen[types]

    def _example(self, name: str, value: Any) -> Any:
        """Returns an argument's description, or the argument itself if it holds a struct, whose class may change."""
        takes, where = self._takes[name], f"{self.__name__}: '{name}'"
        if not takes or value is ...:
            return "..."
        if takes in ("any", "group") and _groups.is_group(value):
            return _groups.Group(value)
        is_default = value is None and self._defaults.get(name, ...) is None
        if takes == "group" and not is_default:
            raise TypeError(
                f"{where}: it takes a tuple, a list or a struct that holds arrays, not {type(value).__name__}"
            )
        if takes != "any" and _groups.members_of(value) is not None:
            raise TypeError(f"{where}: it takes an array, not {type(value).__name__}")
        structs: list[object] = []
        text = self._describe(value, lambda struct: structs.append(struct) or "")  # type: ignore[func-returns-value]
        if takes != "any" and not is_default:
            # An object with only the buffer protocol is known by its description, which ends in its lengths.
            if not _values.is_array(value) and not text.endswith("]"):
                raise TypeError(f"{where}: it takes an array, not {type(value).__name__}")
            if takes not in ("array", dtype := text.partition("[")[0]):
                raise TypeError(f"{where} must be {takes}, not {dtype}")
        return value if structs else text

    def _instance(self, values: tuple[Any, ...], is_passed: bytes) -> Instance:
        examples = {name: self._example(name, value) for name, value in zip(self._takes, values, strict=True)}
        passed: list[str] = []
        for (name, example), flag in zip(examples.items(), is_passed, strict=True):
            passed += example.leaves(name) if isinstance(example, _groups.Group) else [name] * flag
        return Instance(self, examples, tuple(passed))

    def _show_changes(self, changes: Any, values: tuple[Any, ...], is_passed: bytes) -> Any:
        passed = tuple(value for value, flag in zip(values, is_passed, strict=True) if flag)
        return _groups.show_changes(self.__name__, changes, passed)

    def _instance_for(self, args: tuple[Any, ...]) -> Instance:
        """Returns an instance for these positional arguments, or with none that of the latest call."""
        latest: Instance | None = self._latest
        if latest and not args:
            return latest
        if not args and self._takes.keys() - self._defaults.keys():
            raise TypeError(f"{self.__name__} takes its types from its arguments; give some, or call it first")
        if len(args) > len(self._takes):
            raise TypeError(f"{self.__name__} takes {len(self._takes)} positional arguments, not {len(args)}")
        values = self._defaults | dict(zip(self._takes, args, strict=False))
        for name in self._takes:
            if name not in values:
                raise TypeError(f"{self.__name__}: the argument {name!r} is missing")
        return Instance(self, {name: self._example(name, values[name]) for name in self._takes}, ())


class Instance(_core.Live):
    """An open kernel's instance. It is compiled again if something changes that its arguments' classes depend on."""

    def __init__(self, kernel: OpenKernel, examples: dict[str, Any], passed: tuple[str, ...]) -> None:
        self.name, self.make_source, self.types = kernel.__name__, kernel._make_source, kernel._types
        self.examples, self.passed = examples, passed
        self.guards: list[Any] = []

    def describe(self, capture: Capture) -> tuple[str, ...]:
        descriptions = []
        for name, example in self.examples.items():
            try:
                if isinstance(example, _groups.Group):
                    spelled = example.describe(capture)
                else:
                    spelled = example if isinstance(example, str) else _groups.describe_plain(capture, example)
            except _values.Unusable as refusal:
                raise TypeError(f"{self.name}: '{name}' {refusal}") from None
            descriptions.append(spelled)
        if not all(isinstance(example, str) for example in self.examples.values()):
            self.guards = capture.guards
        return tuple(descriptions)

    def _refresh(self) -> tuple[object, tuple[object, ...]]:
        kernel = self.make_source(self.describe, None).kernel(self.name, self.passed, {})
        return kernel if self.types is None else kernel[self.types], tuple(self.guards)


def open_kernels(text: str, make_source: SourceMaker) -> dict[str, OpenKernel]:
    """Makes a file's open kernels, from the compiler's list of them."""
    names = {"__builtins__": {}, "inf": float("inf"), "nan": float("nan"), **_numbers.NAMES}
    kernels = {}
    for name, rows in eval(text, names).items():
        takes = {sys.intern(parameter): kind for parameter, kind, _ in rows}
        defaults = {parameter: eval(literal, names) for parameter, _, literal in rows if literal}
        kernels[name] = OpenKernel(name, takes, defaults, make_source)
    return kernels
