"""Turns running functions, and what they refer to, into text for the compiler.

Each function keeps its own source, in a scope of its own where its globals and its closure are bound to the values that
they have now. Those are spelled in the scope _ndt_values, where no name of the user's can hide a builtin.
"""

from __future__ import annotations

import _ast
import builtins
import os
import sys

from . import _core, _numbers, _source, _values
from ._errors import CompileError
from ._values import Unusable, without_numba

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FunctionType
    from typing import Any, TypeVar

    from ._source import Use, Uses

    T = TypeVar("T")
else:
    FunctionType = type(lambda: None)

VALUES = "_ndt_values"
MISSING: Any = object()


class Decorated:
    """The base class of what a decorator returns. It keeps the function, its source and the variables around it."""

    def __init__(self, function: FunctionType, frame: Any) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"only a function written in Python can be compiled, not {function!r}")
        for name in ("__name__", "__qualname__", "__doc__", "__module__"):
            setattr(self, name, getattr(function, name))
        self.__wrapped__, self._text = function, _source.remember(function)
        # Under `from __future__ import annotations` a name in an annotation is in no closure.
        self._nearby: dict[str, Any] = {}
        if self._text and frame is not None and frame.f_locals is not frame.f_globals:
            code = function.__code__
            last = max(line or 0 for *_, line in code.co_lines())
            own = "\n".join(self._text.text.split("\n")[code.co_firstlineno - 1 : last])
            words = set("".join(letter if f"_{letter}".isidentifier() else " " for letter in own).split())
            words -= {*code.co_varnames, *code.co_freevars, *code.co_names}
            self._nearby = {name: value for name, value in frame.f_locals.items() if name in words or _is_type(value)}

    def _decoration(self, capture: Capture) -> str:
        """Returns the decorator, as an expression of the scope _ndt_values."""
        raise NotImplementedError

    def _quoted_names(self, capture: Capture) -> Uses:
        """Returns the names that strings in the decorator's arguments refer to."""
        return {}


def _home(function: FunctionType) -> object:
    return function.__globals__.get("__name__"), function.__code__.co_qualname.rpartition("<locals>")[0]


def _is_type(value: object) -> bool:
    return isinstance(value, type) or type(value).__name__ in ("Name", "GenericAlias")


def _as_declared(value: Any, annotation: Any, names: dict[str, Any]) -> Any:
    """Converts a value to its declared dtype, so that `SCALE: f32 = 0.1` is an f32 as in a kernel file."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        annotation = _numbers.NAMES.get(annotation[4:]) if annotation.startswith("ndt.") else names.get(annotation)
    if not isinstance(annotation, _numbers.NumberType) or type(value) not in (int, float):
        return value
    if issubclass(annotation, int) and annotation(value) != value:
        raise Unusable(f"is {value}, which does not fit in {annotation.__name__}")
    return annotation(value)


def _needs_only_attributes(value: object, use: Use) -> bool:
    """Says whether a use needs no elements of an array, or none of NumPy's functions, which take time to import."""
    if use.is_whole:
        return False
    if value is sys.modules.get("numpy", MISSING):
        return all(
            each.is_whole and _values.is_plain_name(vars(value).get(name, ...)) for name, each in use.attributes.items()
        )
    return _values.is_array(value) and use.attributes.keys() <= {"shape", "size", "ndim", "dtype"}


def _is_pure(node: Any) -> bool:
    return not any(isinstance(part, (_ast.Call, _ast.NamedExpr, _ast.Lambda)) for part in _source.walk(node))


class Capture:
    def __init__(self, named: frozenset[str] = frozenset()) -> None:
        self.named = set(named)  # These are the attributes and globals that the captured code names.
        self.left_out: set[str] = set()  # These members of classes were not named when their class was captured.
        self.fragments: list[tuple[str, str, list[str]]] = []
        self.guards: list[tuple[Any, ...]] = []  # core/live.c describes the forms of a guard.
        self.classes: dict[tuple[str, tuple[str, ...]], Any] = {}
        self.spelled: dict[int, str] = {}
        self.kept: list[object] = []  # These objects are kept alive so that no id in `spelled` is reused.
        self.waiting: list[tuple[str, FunctionType, dict[str, Any], Uses]] = []
        self.modules: list[Any] = []  # These PythonModules have functions that are still to be added.
        self.nearby: dict[str, Any] = {}
        self.home: object = None  # This names the function whose variables are in `nearby`.
        self.shared: dict[str, str] = {}
        self.given_fields: dict[type, dict[str, str]] = {}  # These are the types of fields that have no annotation.
        self.imported = {"dataclasses", "math", "typing", "ndt"}
        self.add(VALUES, "import dataclasses, math, typing, ndt")

    def module(self, name: str) -> str:
        """Imports one of the compiler's modules into _ndt_values, and returns its name."""
        if name not in self.imported:
            self.imported.add(name)
            self.add(VALUES, f"import {name}")
        return name

    def start_at(self, decorated: Decorated) -> None:
        """Takes the variables around the first decorated function that has any, for annotations to be read in."""
        if not self.nearby:
            self.nearby, self.home = decorated._nearby, _home(decorated.__wrapped__)

    def wants_member(self, name: str) -> bool:
        if name not in self.named:
            self.left_out.add(name)
        return name in self.named

    def add(self, scope: str, text: str, path: str = "<values>") -> None:
        if self.fragments and self.fragments[-1][:2] == (scope, path) and path == "<values>":
            self.fragments[-1][2].append(text)
        else:
            self.fragments.append((scope, path, [text]))

    def new_scope(self, owner: object) -> str:
        """Starts a scope and returns its name. The caller defines `_ndt_value` there, to stand for `owner`."""
        self.kept.append(owner)
        scope = f"_ndt_{len(self.kept)}"
        self.spelled[id(owner)] = f"{scope}._ndt_value"
        self.add(scope, f"import {VALUES}")
        self.add(VALUES, f"import {scope}")
        return scope

    def share_text(self, expression: str) -> str:
        """Lets any scope refer to an expression of _ndt_values."""
        if expression not in self.shared:
            self.shared[expression] = f"v{len(self.shared)}"
            self.add(VALUES, f"{self.shared[expression]} = {expression}")
        return f"{VALUES}.{self.shared[expression]}"

    def share(self, value: object) -> str:
        return self.share_text(_values.spell(self, value))

    def attribute(self, owner: object, name: str) -> Any:
        value = getattr(owner, name)
        if not isinstance(owner, tuple):
            self.guards.append((owner, name, value, None))
        return value

    def evaluate_for(self, kind: type, annotation: str) -> object:
        try:
            return eval(annotation, vars(sys.modules.get(kind.__module__, builtins)), dict(self.nearby))
        except (NameError, AttributeError, SyntaxError) as error:
            raise Unusable(f"has the annotation {annotation}, which cannot be read here: {error}") from None

    def look_up(self, function: FunctionType, nearby: dict[str, Any], name: str) -> Any:
        """Returns the value of a name that the function uses, or MISSING for a builtin or an unbound name."""
        if name in function.__code__.co_freevars and function.__closure__:
            try:
                return self.attribute(function.__closure__[function.__code__.co_freevars.index(name)], "cell_contents")
            except ValueError:
                # This guard never holds, so each call looks for the variable again.
                self.guards.append((function.__code__, "co_name", None, None))
                return MISSING
        if name in nearby and name not in function.__code__.co_names:
            return nearby[name]
        value = function.__globals__.get(name, MISSING)
        self.guards.append((function.__globals__, name) if value is MISSING else (function.__globals__, name, value))
        return _as_declared(value, function.__globals__.get("__annotations__", {}).get(name), function.__globals__)

    def express(self, value: object, use: Use, name: str) -> str:
        """Returns an expression for a value. If the kernel only reads attributes, only those are captured."""
        is_record = _values.fields_of(type(value)) and not use.is_whole and "_replace" not in use.attributes
        is_record = is_record and not any(_values.is_method(type(value), each) for each in use.attributes)
        try:
            if not is_record and not _needs_only_attributes(value, use):
                return self.share(value)
        except Unusable as refusal:
            if use.is_whole or _values.is_array(value) or _values.fields_of(type(value)):
                raise Unusable(f"'{name}' {refusal}", use.node) from None
        lines, kind = [], type(value)
        for written, inner in use.attributes.items():
            spellings = [written, *(f"_{base.__name__.lstrip('_')}{written}" for base in kind.__mro__)]
            if not (attribute := next((each for each in spellings if hasattr(value, each)), None)):
                raise Unusable(f"'{name}' has no attribute '{written}'", inner.node)
            found = self.attribute(value, attribute)
            if is_record:
                names = vars(sys.modules.get(kind.__module__, builtins))
                found = _as_declared(found, getattr(kind, "__annotations__", {}).get(attribute), names)
            lines.append(f"{written} = {self.express(found, inner, f'{name}.{written}')}")
        scope = self.new_scope(object())
        self.add(scope, "\n".join(lines))
        return f"{VALUES}.{scope}"

    def bind(self, scope: str, function: FunctionType, nearby: dict[str, Any], uses: Uses) -> None:
        lines = []
        for name, use in uses.items():
            try:
                if (value := self.look_up(function, nearby, name)) is MISSING:
                    continue
                if place := _values.name_in_numpy(value):
                    # The import stands on the line that uses the name, which is where the compiler may refuse it.
                    statement = f"from {place[0]} import {place[1]}" + f" as {name}" * (name != place[1])
                    self.add(scope, "\n" * (use.node.lineno - 1) + statement, function.__code__.co_filename)
                elif _values.is_array(value) and not _needs_only_attributes(value, use):
                    # An assignment would be one more expression of arrays, which each kernel computes.
                    lines.append(f"from {VALUES} import {self.express(value, use, name).partition('.')[2]} as {name}")
                else:
                    lines.append(f"{name} = {self.express(value, use, name)}")
            except Unusable as refusal:
                message, node = refusal.args if len(refusal.args) == 2 else (f"'{name}' {refusal}", use.node)
                raise _error(function, node, message) from None
            except RecursionError:
                raise _error(function, use.node, f"'{name}' holds itself, or is nested too deeply") from None
        self.add(scope, "\n".join(lines))

    def still_gives(self, function: FunctionType, nearby: dict[str, Any], node: Any, uses: Uses, value: object) -> bool:
        """Says whether the expression has the value that it had when the function was defined."""
        names = {name: found for name in uses if (found := self.look_up(function, nearby, name)) is not MISSING}
        try:
            now = eval(compile(_ast.Expression(node), "<kernel>", "eval"), names)
            return now is value or (type(now) is type(value) and repr(now) == repr(value) and bool(now == value))
        except Exception:
            return False

    def signature(self, function: FunctionType, nearby: dict[str, Any], node: Any) -> tuple[Uses, dict[Any, str]]:
        """Returns the names in the annotations and defaults, and text to replace those that have since changed."""
        uses: Uses = {}
        changes = {}
        generics = {each.name for each in getattr(node, "type_params", ())}
        parts = [
            (each.annotation, function.__annotations__.get(each.arg, ""), True) for each in _source.parameters(node)
        ]
        if hasattr(node, "args"):
            parts.append((getattr(node, "returns", None), function.__annotations__.get("return", ""), True))
            parts += [
                (part, value, False)
                for part, value in zip(node.args.defaults, function.__defaults__ or (), strict=False)
            ]
            keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            parts += [(part, (function.__kwdefaults__ or {}).get(each.arg), False) for each, part in keywords]
        for part, value, is_annotation in parts:
            own: Uses = {}
            if part is None:
                continue
            _source.note_uses(part, set(), own, is_annotation)
            is_late = is_annotation and (isinstance(value, str) or (generics | {"Self"}) & own.keys())
            if not own or is_late or (_is_pure(part) and self.still_gives(function, nearby, part, own, value)):
                _source.note_uses(part, generics, uses, is_annotation)
                continue
            try:
                changes[part] = self.share(value)
            except Unusable as refusal:
                raise _error(function, part, f"this {refusal}") from None
        return uses, changes

    def definition(self, value: Any, owner: type | None = None) -> str | None:
        """Adds a function, a type alias or a method of `owner`. The names in its body, which may lead back, wait."""
        value = without_numba(value)
        if id(value) in self.spelled:
            return self.spelled[id(value)]
        decorated = value if isinstance(value, Decorated) else None
        if type(value).__name__ == "TypeAliasType" and not value.__type_params__:
            return _values.spell(self, value.__value__)
        if type(value).__name__ == "_lru_cache_wrapper":
            return self.definition(value.__wrapped__)
        function = decorated.__wrapped__ if decorated else _alias_function(value) or value
        if not isinstance(function, FunctionType) or (function.__module__ or "").startswith("ndt._"):
            return None
        if decorated:
            self.start_at(decorated)
            nearby = decorated._nearby
        else:
            nearby = self.nearby if _home(function) == self.home else {}
        if owner:
            nearby = nearby | {owner.__name__: owner} | ({"Self": owner} if "Self" in function.__globals__ else {})
        self.named.update(_source.names_in(function.__code__))
        for name in ("__code__", "__defaults__"):  # A notebook's autoreload replaces these attributes.
            self.attribute(function, name)
        text, node = _source.locate(function, decorated._text if decorated else None)
        decoration = decorated._decoration(self) if decorated else ""
        uses, changes = self.signature(function, nearby, node)
        scope = self.new_scope(value)
        # A method's annotations may name its class, which comes after it, so they wait as its body does.
        self.bind(scope, function, nearby, _source.default_uses(node, uses) if owner else uses)
        self.add(scope, _source.excerpt(text, node, changes), function.__code__.co_filename)
        own = "_ndt_value" if isinstance(node, _ast.Lambda) else function.__code__.co_name
        self.add(scope, f"_ndt_value = {decoration}({own})")
        later = (decorated._quoted_names(self) if decorated else {}) | _source.body_uses(node)
        for name, use in uses.items():  # The definition may have rebound one of these names.
            later[name] = _merged(use, later[name]) if name in later else use
        if owner and own in later and hasattr(builtins, own):  # A method's name does not hide a builtin.
            self.add(scope, f"{own} = {self.share(getattr(builtins, own))}")
        kept = {*function.__code__.co_freevars, *nearby, *function.__code__.co_names}
        for name in _source.enclosing_names(node) & (later.keys() - kept):
            why = "belongs to a function around this one, and is only in an annotation, where Python has not kept it"
            raise _error(function, later[name].node, f"'{name}' {why}; use it in the body too")
        self.waiting.append((scope, function, nearby, later))
        return self.spelled[id(value)]

    def finish(self, beside: str) -> tuple[tuple[str, bytes, bytes], ...]:
        """Adds whatever is still waiting, and returns the fragments as the compiler takes them."""
        while self.waiting or self.modules:
            for function in self.modules.pop(0)._functions if self.modules else ():
                self.definition(function)
            if self.waiting:
                self.bind(*self.waiting.pop(0))
        try:
            return tuple((scope, os.fsencode(path), "\n".join(texts).encode()) for scope, path, texts in self.fragments)
        except UnicodeError as error:
            raise CompileError(f"{beside}: error: a string is not valid Unicode: {error}") from None

    def source(
        self, name: str, beside: str, main: str, options: dict[str, Any], descriptions: tuple[str, ...] = ()
    ) -> _core.Source:
        """Returns the whole source. `main` is the text of `name`.py, which is taken to be next to the file `beside`."""
        fragments = self.finish(beside)
        folder = (
            os.path.dirname(os.path.abspath(beside))
            if os.path.isfile(beside) and "ipykernel_" not in beside
            else os.getcwd()
        )
        flags = (options.get(key) for key in ("target", "check", "strict_fp", "debug"))
        text = f"import {VALUES}\n{main}\n".encode()
        path = os.fsencode(os.path.join(folder, f"{name}.py"))
        return _core.Source(path, text, fragments, (), self.classes, *flags, descriptions)


def captured(add: Callable[[Capture], T]) -> tuple[Capture, T]:
    """Runs `add`, which finishes a capture, and returns that capture and the result.

    A class gets only the methods that the code names, since its others may use what no kernel can. Code that comes
    after the class may name more of them, and the capture then starts again.
    """
    capture = Capture()
    while True:
        result = add(capture)
        if not capture.left_out & capture.named:
            return capture, result
        capture = Capture(frozenset(capture.named))


def _merged(one: Use, other: Use) -> Use:
    one.is_whole |= other.is_whole
    for name, use in other.attributes.items():
        one.attributes[name] = _merged(one.attributes[name], use) if name in one.attributes else use
    return one


def _alias_function(value: object) -> object:
    """Returns the function that computes a `type` statement's value, which has its source and its globals."""
    if type(value).__name__ != "TypeAliasType":
        return None
    import gc

    return next((each for each in gc.get_referents(value) if isinstance(each, FunctionType)), None)


def _error(function: FunctionType, node: Any, message: str) -> CompileError:
    return CompileError(f"{function.__code__.co_filename}:{node.lineno}:{node.col_offset + 1}: error: {message}")
