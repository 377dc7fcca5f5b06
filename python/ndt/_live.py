"""The decorators of a running program. A function compiles on its first call, and again if a global changes."""

from __future__ import annotations

import sys

from . import _core, _values
from ._capture import MISSING, Capture, Decorated, captured
from ._loading import is_interpreting
from ._specialize import OpenKernel, openness
from ._values import without_numba

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

    from ._core import Device
    from ._specialize import Describer

    P = ParamSpec("P")
    R_co = TypeVar("R_co", covariant=True)
    R = TypeVar("R")

    class _Typed(Generic[P, R_co]):
        """Types both kinds of call: a kernel passes the declared types, and Python passes any library's arrays."""

        @overload
        def __call__(self, *args: P.args, **keywords: P.kwargs) -> R_co: ...
        @overload
        def __call__(self, *args: Any, **keywords: Any) -> Any: ...
        def __call__(self, *args: Any, **keywords: Any) -> Any: ...
else:
    P = R_co = None

    class _Typed:
        def __class_getitem__(cls, arguments: object) -> type:
            return cls


class _Live(_Typed[P, R_co], Decorated, _core.Live):
    __name__: str
    _role: str

    def __init__(self, function: Any, frame: Any = None, options: dict[str, Any] | None = None) -> None:
        Decorated.__init__(self, function, frame)
        self._declared = self._options = options or {}
        self._built: tuple[object, object] = None, None

    def __repr__(self) -> str:
        return f"<{self._role} {self.__name__}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        original = vars(self).get("_original")
        return (_with_options, (original, self._options)) if original else str(vars(self)["__qualname__"])

    def with_options(
        self,
        *,
        target: Device = None,
        check: bool | None = None,
        strict_fp: bool | None = None,
        debug: bool | None = None,
    ) -> Self:
        """Returns the same function, compiled with these options of ndt.load in place of its decorator's."""
        other = type(self).__new__(type(self))
        given = {"target": target, "check": check, "strict_fp": strict_fp, "debug": debug}
        options = self._declared | {name: value for name, value in given.items() if value is not None}
        vars(other).update(
            vars(self), _options=options, _built=(None, None), _original=vars(self).get("_original", self)
        )
        return other

    def _decoration(self, capture: Capture) -> str:
        return capture.share_text(f"ndt.{self._role}")

    def _capture(self, options: dict[str, Any], describe: Describer | None = None) -> tuple[Capture, str, _core.Source]:
        code = self.__wrapped__.__code__
        name = code.co_name if code.co_name.isidentifier() else "anonymous"

        def add(capture: Capture) -> _core.Source:
            # The arguments come first, since they give their types to the fields that have no annotation.
            capture.start_at(self)
            descriptions = describe(capture) if describe else ()
            return capture.source(name, code.co_filename, f"{name} = {capture.share(self)}", options, descriptions)

        capture, source = captured(add)
        return capture, name, source

    def _refresh(self) -> tuple[object, tuple[object, ...]]:
        if is_interpreting():
            return self._interpreted(), ()
        capture, name, source = self._capture(self._options)
        # A notebook's cell that is run again makes new but equal values, which need no new build.
        state = capture.fragments, list(capture.classes.values())
        if state != self._built[0]:
            self._built = state, self._compiled(source, name)
        guards = {(id(guard[0]), guard[1]): guard for guard in capture.guards}
        return self._built[1], tuple(guards.values())

    def _compiled(self, source: _core.Source, name: str) -> object:
        raise NotImplementedError

    def _interpreted(self) -> object:
        raise NotImplementedError

    def __getitem__(self, types: Any) -> Any:
        """Returns one instance of a generic kernel, as in dot[f32]."""
        return self._current()[types]


def _with_options(function: Any, options: dict[str, Any]) -> Any:
    return function.with_options(**options)


class Kernel(_Live[P, R_co]):
    """A function that @kernel has decorated. A call picks the device and the instance from its arguments."""

    __module__ = "ndt"
    _role = "kernel"

    def _takes(self, parameter: str) -> str:
        """Returns "any" for a parameter with no annotation, and otherwise what `openness` says of it."""
        function = self.__wrapped__
        annotation = function.__annotations__.get(parameter, MISSING)
        if annotation is MISSING:
            return "any"
        for _ in range(2):  # Under `from __future__ import annotations`, a quoted annotation is quoted twice.
            if isinstance(annotation, str):
                generics = {each.__name__: each for each in getattr(function, "__type_params__", ())}
                try:
                    annotation = eval(annotation, function.__globals__, self._enclosing() | generics)
                except Exception:
                    return ""  # The compiler reports the error, if it is one to the compiler too.
        return openness(annotation)

    def _enclosing(self) -> dict[str, Any]:
        function, capture = self.__wrapped__, Capture()
        return self._nearby | {name: capture.look_up(function, {}, name) for name in function.__code__.co_freevars}

    def _instance_source(self, describe: Describer, target: Device) -> _core.Source:
        return self._capture({**self._options, "target": target or self._options.get("target")}, describe)[2]

    def _compiled(self, source: _core.Source, name: str) -> object:
        function = self.__wrapped__
        code, last = function.__code__, function.__defaults__ or ()
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        defaults = dict(zip(names[code.co_argcount - len(last) :], last, strict=False)) | (
            function.__kwdefaults__ or {}
        )
        if code.co_flags & 0x0C:  # The function has *args or **keywords, so the compiler is run for its error message.
            source.emit(name)
        takes = {parameter: self._takes(parameter) for parameter in names}
        if not any(takes.values()):
            return source.kernel(name, names, defaults)
        # The compiler has its own copy of a default that is a constant to it, such as a function.
        for parameter, value in defaults.items():
            if takes[parameter] and (callable(value) or isinstance(value, (tuple, list, dict))):
                defaults[parameter] = ...
        return OpenKernel(name, takes, defaults, self._instance_source)

    def _interpreted(self) -> object:
        from ._interpret import Interpreted

        return Interpreted(self.__wrapped__, is_kernel=True)


class Op(_Live[P, R_co]):
    """A function that @elementwise has decorated. It broadcasts over arrays on either device, and takes `out`."""

    __module__ = "ndt"
    _role = "elementwise"

    def _compiled(self, source: _core.Source, name: str) -> Any:
        return source.exports()[name]

    def _interpreted(self) -> object:
        from ._interpret import InterpretedOp

        def compile_op() -> Any:
            _, name, source = self._capture(self._options)
            return self._compiled(source, name)

        return InterpretedOp(self.__wrapped__, compile_op)


class Reduction(Op[P, R_co]):
    """A function that @reduction has decorated. It takes `axis`, `keepdims`, `dtype` and `out`."""

    __module__ = "ndt"
    _role = "reduction"

    def __init__(self, function: Any, frame: Any, parts: dict[str, Any]) -> None:
        super().__init__(function, frame)
        self._parts = parts

    def _decoration(self, capture: Capture) -> str:
        spelled = []
        for name, part in self._parts.items():
            try:
                spelled.append(f"{name}={_values.spell(capture, part)}")
            except _values.Unusable as refusal:
                raise TypeError(f"{self.__name__}: '{name}' {refusal}") from None
        return capture.share_text(f"ndt.reduction({', '.join(spelled)})")

    def scan(self, *args: Any, **keywords: Any) -> Any:
        """Reduces each prefix along `axis`. With `include_initial`, the result for no elements comes first."""
        current = self._current()
        return (current.compile_op() if is_interpreting() else current).scan(*args, **keywords)


def reduction(
    identity: object = None,
    map: Callable[..., Any] | None = None,
    finish: Callable[..., Any] | None = None,
    inputs: int = 1,
    needs_elements: bool = False,
    spread: Callable[..., Any] | None = None,
    after: Reduction[..., Any] | None = None,
    fold: Callable[..., Any] | None = None,
    doubt: Callable[..., Any] | None = None,
    careful: Reduction[..., Any] | None = None,
) -> Callable[[Callable[P, R]], Reduction[P, R]]:
    """Compiles an associative function of two states into a reduction over any axes, and a scan."""
    parts = dict(locals())
    if identity is None or (hasattr(identity, "__code__") and identity.__code__.co_argcount):
        raise TypeError("a reduction needs an identity, as in @reduction(identity=0)")
    return lambda function: Reduction(function, sys._getframe(1), parts)


_OPTIONS = "check", "strict_fp", "debug", "target"
# Numba's options are accepted so that only the decorator's name need change. None of them changes a result.
_NUMBA_OPTIONS = "parallel", "fastmath", "cache", "nogil", "nopython", "boundscheck", "error_model", "inline"


def _kernel_options(options: dict[str, Any]) -> dict[str, Any]:
    for name in options:
        if name not in _OPTIONS and name not in _NUMBA_OPTIONS:
            known = f"it takes {', '.join(_OPTIONS)}, and ignores Numba's {', '.join(_NUMBA_OPTIONS)}"
            raise TypeError(f"kernel has no option {name!r}; {known}")
    return {name: value for name, value in options.items() if name in _OPTIONS}


if TYPE_CHECKING:

    @overload
    def kernel(function: Callable[P, R], /, **options: Any) -> Kernel[P, R]: ...
    @overload
    def kernel(**options: Any) -> Callable[[Callable[P, R]], Kernel[P, R]]: ...
    def kernel(function: Any = None, /, **options: Any) -> Any:
        """Compiles a function of arrays and numbers, for the device that a call's arrays are on."""

    @overload
    def elementwise(function: Callable[P, R], /) -> Op[P, R]: ...
    @overload
    def elementwise() -> Callable[[Callable[P, R]], Op[P, R]]: ...
    def elementwise(function: Any = None, /) -> Any:
        """Compiles a function of numbers into an op that broadcasts over arrays."""
else:

    def kernel(function: Any = None, /, **options: Any) -> Any:
        """Compiles a function of arrays and numbers, for the device that a call's arrays are on.

        The options are check, strict_fp, debug and target, as for ndt.load. Numba's usual ones are ignored.
        """
        options = _kernel_options(options)
        if isinstance(function, (str, list)) or type(function).__name__ == "Signature":
            raise TypeError("kernel takes no signature; leave it out, or annotate the parameters")
        if function is None:
            return lambda function: Kernel(without_numba(function), sys._getframe(1), options)
        return Kernel(without_numba(function), sys._getframe(1), options)

    def elementwise(function: Any = None, /) -> Any:
        """Compiles a function of numbers into an op that broadcasts over arrays."""
        return elementwise if function is None else Op(function, sys._getframe(1))
