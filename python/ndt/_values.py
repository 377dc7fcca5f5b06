"""Spells a running program's constants, types and structs as a kernel file would."""

from __future__ import annotations

import builtins
import sys

from . import _core, _numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._capture import Capture

MODULES = {
    name: name
    for name in "ndt ndt.cuda ndt.ops ndt.random ndt.scoped ndt.tiles math cmath numpy typing dataclasses".split()
}
MODULES["collections.abc"] = "typing"
LARGEST_TABLE = 65536  # This counts elements.

# A kernel has no use for the first of these methods, and would not run the second where Python does.
_HARMLESS = "__repr__ __str__ __format__ __hash__ __annotate__ __annotate_func__ __getstate__ __setstate__".split()
_HOOKS = "__new__ __init__ __post_init__ __del__ __getattr__ __getattribute__ __setattr__ __delattr__".split()


class Unusable(Exception):
    """A kernel cannot use a value. The message says what the value is, and what to do in its place."""


def without_numba(value: Any) -> Any:
    """Returns the function that @njit or @jit has decorated, or any other value itself."""
    is_dispatcher = type(value).__module__.startswith("numba.") and type(value).__name__.endswith("Dispatcher")
    return value.py_func if is_dispatcher else value


def _number(value: complex) -> str:
    if isinstance(value, int):
        return repr(value) if isinstance(value, bool) else int.__repr__(value)
    if not isinstance(value, float):
        return f"complex({_number(value.real)}, {_number(value.imag)})"
    return float.__repr__(value).replace("inf", "math.inf").replace("nan", "math.nan")


def _from_numpy(value: Any) -> str | None:
    """Spells a dtype or a scalar of NumPy's, or one of Numba's number types."""
    if type(value).__module__ == "numba.core.types.scalars" and value.name in _numbers.NAMES:
        return f"ndt.{value.name}"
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


def is_plain_name(value: object) -> bool:
    """Says whether one of NumPy's names is a constant, a dtype or ndarray."""
    return value is None or isinstance(value, float) or is_any_array(value) or bool(_from_numpy(value))


def name_in_numpy(value: Any) -> tuple[str, str] | None:
    """Returns the module and the name of a function, a class or a submodule of NumPy's, or of ndt's like it."""
    home, own = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if home in ("ndt._functions", "ndt._products", "ndt.linalg") and isinstance(own, str):
        return ("ndt.numpy.linalg" if home == "ndt.linalg" else "ndt"), own
    if value is sys.modules.get("ndt.linalg", ...) and value is not ...:
        return "ndt", "linalg"
    if "numpy" not in sys.modules or _from_numpy(value) or is_any_array(value):
        return None
    if isinstance(value, type(sys)):
        package, _, name = value.__name__.rpartition(".")
        return (package, name) if package.partition(".")[0] == "numpy" else None
    homes = str(getattr(value, "__module__", "")), type(value).__module__
    if not any(home.partition(".")[0] == "numpy" for home in homes) or is_array(value):
        return None
    for module in ("numpy", "numpy.linalg", "numpy.random", "numpy.fft", homes[0]):
        names = [name for name, each in vars(sys.modules.get(module, sys)).items() if each is value]
        if names:
            return module, str(own) if own in names else names[0]
    return None


def is_array(value: object) -> bool:
    """Says whether the value is any library's array. NumPy's scalars may have DLPack too, but have no length."""
    return hasattr(type(value), "__dlpack__") and hasattr(type(value), "__len__")


def _table(capture: Capture, value: Any) -> str:
    """Spells an array as a constant, and guards it against a change in place."""
    try:
        array = _core.asarray(value, None, None, False)
    except (TypeError, ValueError, BufferError) as error:
        raise Unusable(f"is an array that cannot be a table: {error}") from None
    if array.device != "cpu":
        raise Unusable("is an array on the GPU; pass it as an argument")
    if array.size > LARGEST_TABLE:
        raise Unusable(
            f"is an array of {array.size:,} elements, and a table has at most {LARGEST_TABLE:,}; pass it as an argument"
        )
    if id(value) not in capture.spelled:
        copy = _core.asarray(array, None, None, True)
        capture.guards.append((value, None, copy))
        dtype, items = f"ndt.{copy.dtype.__name__}", copy.to_python()
        if not copy.ndim:
            return f"{dtype}({_number(items)})"
        made = f"array({_nested(items)}" if copy.size else f"zeros({copy.shape}"
        capture.spelled[id(value)] = capture.share_text(f"{capture.module('numpy')}.{made}, {dtype})").partition(".")[2]
    return capture.spelled[id(value)]


def _nested(items: Any) -> str:
    return f"[{','.join(map(_nested, items))}]" if isinstance(items, list) else _number(items)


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


def _by_name(capture: Capture, value: Any) -> str | None:
    """Returns the name of a value that the compiler has built in, or None for any other."""
    if place := name_in_numpy(value):
        return f"{capture.module(place[0])}.{place[1]}"
    if isinstance(value, type(sys)):
        return capture.module(MODULES[value.__name__]) if value.__name__ in MODULES else None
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
        if isinstance(value, type) and (names := fields_of(value)):
            capture.classes[name, tuple(names)] = _Maker((value, names))
        return f"{capture.module(MODULES[module])}.{name}"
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


def type_of(capture: Capture, value: Any) -> str:
    """Spells the type of a number, a tuple or a struct, which `_describe` has accepted."""
    if fields_of(type(value)):
        return struct_of(capture, value)
    if isinstance(value, tuple):
        return f"tuple[{', '.join(type_of(capture, item) for item in value)}]"
    name = _core.Specializer._describe(value, None)
    if name not in ("bool", "int", "float", "complex", *_numbers.NAMES):
        raise Unusable(f"has a field of the type {type(value).__name__}, which is not a number")
    return f"ndt.{name}" if name in _numbers.NAMES else name


def struct_of(capture: Capture, value: Any) -> str:
    """Spells the class of an argument that holds no arrays."""
    return class_of(capture, type(value), lambda name: type_of(capture, getattr(value, name)))


def class_of(capture: Capture, kind: type, type_of_field: Callable[[str], str]) -> str:
    """Spells the class of an argument. A field whose annotation gives no one type takes the type of its value."""
    if known := _by_name(capture, kind):  # The compiler has this class, as it has ndt.random.Generator.
        scope = capture.new_scope(object())
        capture.add(scope, f"_ndt_value = _ndt_values.{known}")
        return f"{scope}._ndt_value"
    names = fields_of(kind) or []
    types = {name: type_of_field(name) for name in names if _is_vague(_annotation_of(capture, kind, name))}
    if types and capture.given_fields.setdefault(kind, types) != types:
        raise Unusable(f"is a second {kind.__name__} whose fields have other types; annotate them with one type each")
    return _struct(capture, kind, names)


def _annotation_of(capture: Capture, kind: type, name: str) -> Any:
    owner = next((base for base in kind.__mro__ if name in getattr(base, "__annotations__", ())), None)
    if owner is None:
        return None
    annotation = getattr(owner.__annotations__[name], "__forward_arg__", owner.__annotations__[name])
    return capture.evaluate_for(owner, annotation) if isinstance(annotation, str) else annotation


def _is_vague(annotation: Any) -> bool:
    """Says whether a field's annotation is missing, or leaves a length or an item's type open."""
    origin, items = getattr(annotation, "__origin__", annotation), getattr(annotation, "__args__", ())
    if origin is tuple:
        return not items or any(each is ... or is_any_array(getattr(each, "__origin__", each)) for each in items)
    return origin is None or getattr(origin, "__name__", "") in ("list", "Sequence", "Any", "object")


def _struct(capture: Capture, kind: Any, names: list[str]) -> str:
    if (known := capture.spelled.get(id(kind))) is not None:
        return known
    if extra := _own_behaviour(kind):
        raise Unusable(f"is more than a struct, since {kind.__name__} has its own {extra}")
    lines = []
    for name in names:
        if given := capture.given_fields.get(kind, {}).get(name):
            lines.append(f"    {name}: {capture.share_text(given)}")
            continue
        if (annotation := _annotation_of(capture, kind, name)) is None:
            raise Unusable(f"the field {name} of {kind.__name__} has no annotation")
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
    lines += _methods(capture, kind)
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


def _members(kind: type) -> dict[str, Any]:
    """Returns what the class and its bases define, apart from what Python has generated for them."""
    members = {}
    for base in reversed(kind.__mro__[:-1]):
        for name, value in vars(base).items():
            function = getattr(value, "fget", None) or getattr(value, "__func__", value)
            path = getattr(getattr(without_numba(function), "__code__", None), "co_filename", None)
            is_generated = path is None or path.endswith(("/collections/__init__.py", "/dataclasses.py", "/typing.py"))
            # Both a dataclass's generated methods and a program that is given with -c come from "<string>".
            is_generated = is_generated or (path == "<string>" and _is_made_by_exec(function))
            members[name] = None if is_generated or name in _HARMLESS else value
    return {name: value for name, value in members.items() if value is not None}


def _is_made_by_exec(function: Any) -> bool:
    code = function.__code__
    return "__create_fn__" in code.co_qualname or function.__globals__.get("__name__", "").startswith("namedtuple_")


def _own_behaviour(kind: Any) -> str | None:
    """Names what would make the class behave differently from a kernel's struct, or returns None."""
    fields, members = getattr(kind, "__dataclass_fields__", {}).values(), _members(kind)
    if not all(field.compare for field in fields) or (
        fields and not kind.__dataclass_params__.eq and "__eq__" not in members
    ):
        return "way to compare"
    return next((name for name in members if name in _HOOKS), None)


def is_method(kind: type, name: str) -> bool:
    return name in (members := _members(kind)) and not isinstance(members[name], property)


def _methods(capture: Capture, kind: type) -> list[str]:
    """Captures the class's operators, and the methods and properties that are named, and returns their lines."""
    lines = []
    for name, member in _members(kind).items():
        is_operator = name.startswith("__") and name.endswith("__")
        if isinstance(member, classmethod) or not (is_operator or capture.wants_member(name)):
            continue
        wrapper = "property" if isinstance(member, property) else "staticmethod" * isinstance(member, staticmethod)
        spelled = capture.definition(getattr(member, "fget", None) or getattr(member, "__func__", member), kind)
        for base in kind.__mro__:  # The source has a private name as it was written.
            if name.startswith(prefix := f"_{base.__name__.lstrip('_')}__"):
                name = name[len(prefix) - 2 :]
        if spelled:
            function = f"_ndt_values.{spelled}"
            lines.append(f"    {name} = {wrapper}({function})" if wrapper else f"    {name} = {function}")
    return lines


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
    if isinstance(value, (_core.Buffer, bytes, bytearray, memoryview)) or kind == "array":
        return Unusable("is an array; pass it as an argument, or make a tuple of it")
    if type(getattr(value, "__self__", value)).__module__.startswith("numpy.random"):
        return Unusable("draws from NumPy's state; pass a seed, and make an ndt.random.Generator of it in the kernel")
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
    if known := _any_array(capture, value) or _from_numpy(value) or _by_name(capture, value):
        return known
    if is_array(value):
        return _table(capture, value)
    if isinstance(value, (int, float, complex, str)):
        return str.__repr__(value) if isinstance(value, str) else _number(value)
    if isinstance(value, (range, slice)):
        return f"{type(value).__name__}{spell(capture, (value.start, value.stop, value.step))}"
    if names := fields_of(value):
        return _struct(capture, value, names)
    if names := fields_of(type(value)):
        maker = _by_name(capture, type(value)) or _struct(capture, type(value), names)
        return maker + spell(capture, tuple(capture.attribute(value, name) for name in names))
    if spelled := _container(capture, value) or _generic(capture, value) or capture.definition(value):
        return spelled
    raise _refusal(value)
