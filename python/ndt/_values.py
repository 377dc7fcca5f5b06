"""Spells a running program's constants, types and structs as a kernel file would."""

from __future__ import annotations

import builtins
import sys

from . import _core, _numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._capture import Capture

MODULES = {name: name for name in "ndt ndt.cuda ndt.ops ndt.scoped ndt.tiles math typing dataclasses".split()}
MODULES["collections.abc"] = "typing"


class Unusable(Exception):
    """A kernel cannot use a value. The message says what the value is, and what to do in its place."""


def _number(value: float) -> str:
    if isinstance(value, int):
        return int.__repr__(value)
    return float.__repr__(value).replace("inf", "math.inf").replace("nan", "math.nan")


def _from_numpy(value: Any) -> str | None:
    numpy = sys.modules.get("numpy")
    is_scalar = numpy and isinstance(value, numpy.generic)
    if not numpy or not (is_scalar or isinstance(value, numpy.dtype) or numpy.generic in getattr(value, "__mro__", ())):
        return None
    try:
        name = _numbers.facts_of(numpy.dtype(value.dtype if is_scalar else value))[0]
    except TypeError:
        return None
    if not is_scalar:
        return f"ndt.{name}"
    return repr(value.item()) if name == "bool" else f"ndt.{name}({_number(value.item())})"


def is_any_array(annotation: object) -> bool:
    """Says whether the annotation is np.ndarray or NDArray, with no subscript."""
    homes = ("numpy", "ndarray"), ("numpy.typing", "NDArray")
    return (
        any(annotation is getattr(sys.modules.get(module), name, ...) for module, name in homes) and annotation != ...
    )


def element_of(annotation: Any) -> Any:
    """Returns the dtype in NDArray[...] or np.ndarray[...], or None if it names no one dtype."""
    while getattr(annotation, "__args__", None):
        annotation = annotation.__args__[-1]
    try:
        return _core.promote(annotation) if isinstance(annotation, type) else None
    except TypeError:
        return None


def _any_array(capture: Capture, value: Any) -> str | None:
    if not is_any_array(value) and not is_any_array(getattr(value, "__origin__", None)):
        return None
    element = element_of(value)
    return f"{capture.module('ndt._arrays')}.ndarray" + (f"[{spell(capture, element)}]" if element else "")


def _by_name(value: Any) -> str | None:
    """Returns the name of a value that the compiler has built in, or None for any other."""
    if isinstance(value, type(sys)):
        return MODULES.get(value.__name__)
    if type(value).__name__ in ("TargetText", "TargetNumber"):
        if value is vars(sys.modules.get("ndt.cuda", sys)).get("ARCH"):
            return "ndt.cuda.ARCH"
        return "ndt.TARGET" if isinstance(value, str) else "ndt.VECTOR_BYTES"
    name, module = getattr(value, "__name__", None), getattr(value, "__module__", None)
    if not isinstance(name, str) or not isinstance(module, str):
        return None
    if name == "prange" and module.startswith("numba."):
        return "ndt.prange"
    if module == "builtins":
        return name if getattr(builtins, name, None) is value else None
    if module in MODULES and getattr(sys.modules[module], name, None) is value:
        return f"{MODULES[module]}.{name}"
    return None


def _generic(capture: Capture, value: Any) -> str | None:
    kind = type(value).__name__
    if kind == "UnionType":
        return spell(capture, value.__args__)
    if isinstance(value, type) or not hasattr(value, "__origin__") or not hasattr(value, "__args__"):
        return None
    origin = "typing.Annotated" if hasattr(value, "__metadata__") else spell(capture, value.__origin__)
    arguments = (value.__origin__, *value.__metadata__) if hasattr(value, "__metadata__") else value.__args__
    return (
        origin if origin == "typing.Callable" else f"{origin}[{', '.join(spell(capture, each) for each in arguments)}]"
    )


def fields_of(kind: object) -> list[str] | None:
    """Returns the field names of a NamedTuple or a dataclass, or None for anything else."""
    if not isinstance(kind, type):
        return None
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return list(kind._fields)
    return (
        [field.name for field in sys.modules["dataclasses"].fields(kind)]
        if hasattr(kind, "__dataclass_fields__")
        else None
    )


def _type_of(capture: Capture, value: Any) -> str:
    """Spells the type of a number, a tuple or a struct, which `_describe` has accepted."""
    if fields_of(type(value)):
        return struct_of(capture, value)
    if isinstance(value, tuple):
        return f"tuple[{', '.join(_type_of(capture, item) for item in value)}]"
    name = _core.Specializer._describe(value, None)
    if name not in ("bool", "int", "float", "complex", *_numbers.NAMES):
        raise Unusable(f"has a field of the type {type(value).__name__}, which is not a number")
    return f"ndt.{name}" if name in _numbers.NAMES else name


def struct_of(capture: Capture, value: Any) -> str:
    """Spells the class of an argument. A named tuple's field with no annotation takes the type of its value."""
    kind, names = type(value), fields_of(type(value)) or []
    annotated = {name for base in kind.__mro__ for name in getattr(base, "__annotations__", ())}
    types = {name: _type_of(capture, getattr(value, name)) for name in names if name not in annotated}
    if types and capture.given_fields.setdefault(kind, types) != types:
        raise Unusable(f"is a second {kind.__name__} whose fields have other types; annotate them in a NamedTuple")
    return _struct(capture, kind, names)


def _struct(capture: Capture, kind: Any, names: list[str]) -> str:
    if (known := capture.spelled.get(id(kind))) is not None:
        return known
    if extra := _own_behaviour(kind):
        raise Unusable(f"is more than a struct of numbers, since {kind.__name__} has its own {extra}")
    lines = []
    for name in names:
        owner = next((base for base in kind.__mro__ if name in getattr(base, "__annotations__", ())), None)
        if owner is None and kind in capture.given_fields:
            lines.append(f"    {name}: {capture.share_text(capture.given_fields[kind][name])}")
            continue
        if owner is None:
            raise Unusable(f"the field {name} of {kind.__name__} has no annotation")
        annotation = getattr(owner.__annotations__[name], "__forward_arg__", owner.__annotations__[name])
        if isinstance(annotation, str):
            annotation = capture.evaluate_for(owner, annotation)
        origin = getattr(annotation, "__origin__", annotation)
        if origin in (str, list, dict, set, object):
            raise Unusable(f"is not a struct of numbers, because of the field {name} of {kind.__name__}")
        if issubclass(kind, tuple):
            has_default, default = name in kind._field_defaults, kind._field_defaults.get(name)
        else:
            default = kind.__dataclass_fields__[name].default
            has_default = default is not sys.modules["dataclasses"].MISSING
        lines.append(
            f"    {name}: {capture.share(annotation)}" + (f" = {capture.share(default)}" if has_default else "")
        )
    title = kind.__name__
    while (title, tuple(names)) in capture.classes:  # A result finds its class by this key, so the key must be unique.
        title += "_"
    heading = f"class {title}(_ndt_values.typing.NamedTuple):"
    if options := getattr(kind, "__dataclass_params__", None):
        heading = f"@_ndt_values.dataclasses.dataclass(frozen={options.frozen}, order={options.order})\nclass {title}:"
    scope = capture.new_scope(kind)
    capture.add(scope, "\n".join([heading, *lines, f"_ndt_value = {title}"]))
    capture.classes[title, tuple(names)] = _Maker((kind, names)) if options else kind
    return capture.spelled[id(kind)]


class _Maker(tuple[type, list[str]]):
    """Makes a dataclass from all its fields in order, whichever of them its constructor takes."""

    def __call__(self, *values: object) -> object:
        made: object = object.__new__(self[0])
        for name, value in zip(self[1], values, strict=True):
            object.__setattr__(made, name, value)
        return made


def _own_behaviour(kind: Any) -> str | None:
    """Names what would make the class behave differently from a kernel's struct, or returns None."""
    fields = getattr(kind, "__dataclass_fields__", {}).values()
    if not all(field.compare for field in fields) or (fields and not kind.__dataclass_params__.eq):
        return "way to compare"
    harmless = ("__repr__", "__str__", "__format__", "__hash__", "__annotate__", "__annotate_func__")
    for name, value in (item for base in kind.__mro__ for item in vars(base).items()):
        path = getattr(getattr(getattr(value, "__func__", value), "__code__", None), "co_filename", "<string>")
        is_generated = path == "<string>" or path.endswith(
            ("/collections/__init__.py", "/dataclasses.py", "/typing.py")
        )
        if name.startswith("__") and name not in harmless and not is_generated:
            return str(name)
    return None


def _container(capture: Capture, value: Any) -> str | None:
    if not isinstance(value, (tuple, list, dict, set, frozenset)):
        return None
    if not isinstance(value, (tuple, frozenset)):
        capture.guards.append((value, None, value.copy()))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(capture, key)}: {spell(capture, item)}" for key, item in value.items()) + "}"
    # A set's items are sorted, since their order would change the cache's key from one run to the next.
    items = [f"{spell(capture, item)}, " for item in value]
    if isinstance(value, (set, frozenset)):
        return f"frozenset([{''.join(sorted(items))}])"
    return f"({''.join(items)})" if isinstance(value, tuple) else f"[{''.join(items)}]"


def _refusal(value: Any) -> Unusable:
    kind = type(value).__name__
    if (
        hasattr(value, "__dlpack__")
        or isinstance(value, (_core.Buffer, bytes, bytearray, memoryview))
        or kind == "array"
    ):
        return Unusable("is an array; pass it as an argument, or make a tuple of it")
    if kind == "TypeVar":
        return Unusable("is a TypeVar; write `def f[T: Float]`, which before Python 3.12 needs a file and ndt.load")
    if callable(value):
        return Unusable("is not a plain function written in Python; ndt and math have the functions of numbers")
    return Unusable(f"is of the type {kind}, which a kernel cannot use")


def spell(capture: Capture, value: Any) -> str:
    """Returns an expression for the value, in the scope _ndt_values."""
    if value is None or value is ... or isinstance(value, bool):
        return "..." if value is ... else repr(value)
    if value is type(None):
        return "None"
    if isinstance(type(value), _numbers.NumberType):
        return f"ndt.{type(value).__name__}({_number(value)})"
    if known := _any_array(capture, value) or _by_name(value) or _from_numpy(value):
        return known
    if isinstance(value, (int, float, str)):
        return str.__repr__(value) if isinstance(value, str) else _number(value)
    if isinstance(value, (range, slice)):
        return f"{type(value).__name__}{spell(capture, (value.start, value.stop, value.step))}"
    if names := fields_of(value):
        return _struct(capture, value, names)
    if names := fields_of(type(value)):
        maker = _struct(capture, type(value), names)
        return maker + spell(capture, tuple(capture.attribute(value, name) for name in names))
    if spelled := _container(capture, value) or _generic(capture, value) or capture.definition(value):
        return spelled
    raise _refusal(value)
