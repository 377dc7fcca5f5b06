"""NDT_INTERPRET=1: a kernel's own Python code runs, so pdb and print work in it.

Its arithmetic is Python's. Numbers convert to their types as they are passed in, stored to an array or returned.
"""

from __future__ import annotations

import inspect
import itertools
import operator
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar, get_type_hints

from . import _core
from ._core import Array
from ._numbers import NumberType
from ._source import names_in
from ._specialize import openness
from ._values import fields_of, is_array, without_numba

_latest = threading.local()


class View:
    """An array as a kernel sees it: an element is a number, and a store converts."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.shape, self.strides, self.size = array.shape, array.strides, array.size
        self.ndim, self.dtype = array.ndim, array.dtype

    @property
    def T(self) -> View:
        return View(self.array.T)

    def __repr__(self) -> str:
        return repr(self.array)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        return sys.modules["numpy"].array(self.array, dtype, copy=copy or None)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if "out" in keywords:
            keywords["out"] = tuple(map(_whole, keywords["out"]))
        return getattr(ufunc, method)(*map(_whole, inputs), **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_whole(self), name)

    def __getitem__(self, index: Any) -> Any:
        if not _is_basic(index):
            return _whole(self)[index]
        found = self.array[index := _plain(index)]
        if found.ndim:
            return View(found)
        _latest.place = self, index
        return self.dtype(found.item())

    def __setitem__(self, index: Any, value: Any) -> None:
        if _is_basic(index) and not isinstance(value, (View, tuple, list)) and not getattr(value, "ndim", 0):
            self.array[_plain(index)] = self.dtype(value)
        else:
            _whole(self)[index] = _whole(value)


def _whole(value: Any) -> Any:
    """Turns a View into an array that has NumPy's operations on whole arrays, or ndt's if NumPy is not installed."""
    if not isinstance(value, View):
        return value
    try:
        return __import__("numpy").asarray(value.array)
    except ImportError:
        return value.array


def _add_operators() -> None:
    def forward(name: str) -> None:
        setattr(View, name, lambda *operands: getattr(_whole(operands[0]), name)(*map(_whole, operands[1:])))

    for name in "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split():
        for form in ("", "r", "i"):
            forward(f"__{form}{name}__")
    for name in "neg pos abs invert lt le gt ge eq ne".split():
        forward(f"__{name}__")


_add_operators()


def _is_basic(index: Any) -> bool:
    """Says whether the index picks a view, as one with no arrays or lists in it does."""
    if isinstance(index, tuple):
        return all(map(_is_basic, index))
    return not isinstance(index, (View, list)) and not getattr(index, "ndim", 0)


def _plain(index: Any) -> Any:
    """Replaces the bools in an index by integers, which is what they are in a kernel."""
    if isinstance(index, tuple):
        return tuple(map(_plain, index))
    return int(index) if isinstance(index, bool) else index


@dataclass
class Place:
    view: View
    index: Any


def ref(element: object) -> Place:
    """Returns the place of an element. Python has just read it, so it is the one that a View gave last."""
    view, index = getattr(_latest, "place", (None, None))
    if view is None or type(element) is not view.dtype:
        raise NotImplementedError("outside compiled code, ref takes only an array's element")
    return Place(view, index)


def update(name: str, place: Place, *values: Any) -> Any:
    """Performs the atomic operation `name`, and returns the value that was there before."""
    others: dict[str, Any] = {"min": min, "max": max, "exchange": lambda old, new: new}
    others["cas"] = lambda old, expected, wanted: wanted if old == expected else old
    found = place.view[place.index]
    place.view[place.index] = (others.get(name) or getattr(operator, f"__{name}__"))(found, *values)
    return found


def _unaliased(annotation: Any) -> Any:
    is_alias = type(annotation).__name__ == "TypeAliasType" and not annotation.__type_params__
    return _unaliased(annotation.__value__) if is_alias else annotation


def _number_type(annotation: Any) -> Any:
    if any(annotation is kind for kind in (bool, int, float, complex)):
        return _core.promote(annotation)
    return annotation if isinstance(annotation, NumberType) else None


def _rank(annotation: Any) -> int:
    name = getattr(getattr(annotation, "__origin__", None), "__name__", "")
    return int(name[5]) if name[:5] == "Array" and name[5:].isdigit() else 0


def _members(generic: Any) -> list[Any]:
    bound = generic.__constraints__ or generic.__bound__ or ()
    groups = [
        each if isinstance(each, (tuple, list)) else (each,)
        for each in (bound if isinstance(bound, (tuple, list)) else [bound])
    ]
    return [_number_type(each) or each for group in groups for each in group]


class Interpreted:
    """Calls a function with its type parameters bound, which plain Python leaves as TypeVars."""

    def __init__(self, function: Any, is_kernel: bool = False, given: tuple[Any, ...] = ()) -> None:
        self.function, self.is_kernel, self.given = function, is_kernel, given
        self.signature = inspect.signature(function)
        self.generics: tuple[Any, ...] = getattr(function, "__type_params__", ())

    def __getitem__(self, types: Any) -> Interpreted:
        return Interpreted(self.function, self.is_kernel, types if isinstance(types, tuple) else (types,))

    def annotation(self, written: Any) -> Any:
        generics = {each.__name__: each for each in self.generics}
        try:
            return _unaliased(
                eval(written, self.function.__globals__, generics) if isinstance(written, str) else written
            )
        except NameError:
            return None

    def infer(self, arguments: dict[str, Any], annotations: dict[str, Any]) -> dict[Any, Any]:
        types = dict(zip(self.generics, self.given, strict=False))
        for name, value in sorted(
            arguments.items(), key=lambda item: (not isinstance(item[1], View), type(item[1]) in (int, float))
        ):
            generic = annotations[name].__args__[0] if _rank(annotations[name]) else annotations[name]
            if not isinstance(generic, TypeVar) or generic in types:
                continue
            found = (
                value.dtype
                if isinstance(value, View)
                else _number_type(type(value)) or (value if callable(value) else type(value))
            )
            allowed = _members(generic)
            types[generic] = allowed[-1] if type(value) in (int, float) and allowed and found not in allowed else found
            if self.is_kernel and isinstance(value, View) and found not in allowed:
                raise TypeError(f"{self.function.__name__}: '{name}' cannot be {found.__name__}")
        return types

    def convert(self, name: str, value: Any, annotation: Any, types: dict[Any, Any], is_checked: bool = False) -> Any:
        rank, where = _rank(annotation), f"{self.function.__name__}: '{name}'"
        element = _unaliased(annotation.__args__[0] if rank else annotation)
        element = types.get(element) if isinstance(element, TypeVar) else element
        dtype = _number_type(element)
        if rank:
            if isinstance(value, View) and dtype and value.dtype is not dtype:
                raise TypeError(f"{where} must be {dtype.__name__}, not {value.dtype.__name__}")
            if isinstance(value, View) and dtype and value.ndim != rank:
                raise ValueError(f"{where} must have rank {rank}, not {value.ndim}")
            return value
        if not dtype:
            return self.convert_fields(name, value, element, types)
        if is_checked and issubclass(dtype, int) and (isinstance(value, float) or dtype(value) != value):
            raise (TypeError if isinstance(value, float) else OverflowError)(f"{where}: {value} is no {dtype.__name__}")
        return dtype(value)

    def convert_fields(self, name: str, value: Any, kind: Any, types: dict[Any, Any]) -> Any:
        if getattr(kind, "__origin__", None) is tuple and ... not in kind.__args__:
            return tuple(self.convert(name, *pair, types) for pair in zip(value, kind.__args__, strict=True))
        if type(value) in (tuple, list) and (fields := fields_of(kind)):
            annotations, pairs = get_type_hints(kind), zip(fields, value, strict=True)
            return kind(**{field: self.convert(name, item, annotations[field], types) for field, item in pairs})
        return value

    def bound(self, types: dict[Any, Any]) -> FunctionType:
        """Returns the function with its type parameters bound, and with its helpers interpreted in the same way."""
        function = self.function
        names = dict(function.__globals__)
        names.update({name: _as_helper(names[name]) for name in names_in(function.__code__) if name in names})
        cells = []
        for cell in function.__closure__ or ():
            try:
                value = cell.cell_contents
            except ValueError:
                cells.append(cell)
            else:
                cells.append(CellType(types.get(value, value) if isinstance(value, TypeVar) else _as_helper(value)))
        return FunctionType(function.__code__, names, function.__name__, None, tuple(cells))

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        call = self.signature.bind(*args, **keywords)
        call.apply_defaults()
        annotations = {name: self.annotation(each.annotation) for name, each in self.signature.parameters.items()}
        moved: list[tuple[Array, Array]] = []
        # Only the arguments that come from outside any kernel are checked.
        is_checked = self.is_kernel and not getattr(_latest, "depth", 0)
        for name, value in call.arguments.items():
            if self.is_kernel and _rank(annotations[name]) and not isinstance(value, View):
                call.arguments[name] = _as_view(value, moved)
            elif (
                is_checked
                and is_array(value)
                and (annotations[name] is inspect.Parameter.empty or openness(annotations[name]))
            ):
                call.arguments[name] = _as_open(_as_view(value, moved))
        types = self.infer(call.arguments, annotations)
        for name, value in call.arguments.items():
            call.arguments[name] = self.convert(name, value, annotations[name], types, is_checked)
        _latest.depth = getattr(_latest, "depth", 0) + 1
        try:
            result = self.bound(types)(*call.args, **call.kwargs)
        finally:
            _latest.depth -= 1
            for there, here in moved:
                if not there.is_read_only and here.to_python() != there.to_python():
                    there[...] = here
        result = self.convert("result", result, self.annotation(self.signature.return_annotation), types)
        return _returned(result, "cuda" if moved else "cpu") if is_checked else result


class InterpretedOp(Interpreted):
    """An op that runs as Python on numbers, which is how a kernel calls it, and is compiled for arrays."""

    def __init__(self, function: Any, compile_op: Callable[[], Any]) -> None:
        super().__init__(function)
        self.compile_op = compile_op

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        on_numbers = all(isinstance(value, (int, float)) for value in (*args, *keywords.values()))
        return (super().__call__ if on_numbers else self.compile_op())(*args, **keywords)


def _is_users(value: object) -> bool:
    package = (getattr(value, "__module__", None) or "").partition(".")[0]
    return isinstance(value, FunctionType) and package != "ndt" and package not in sys.stdlib_module_names


def _as_helper(value: Any) -> Any:
    """Wraps a user's function. One that has nothing to convert is left alone, so that pdb steps straight into it."""
    if not _is_users(value := without_numba(value)):
        return value
    calls_others = any(_is_users(without_numba(value.__globals__.get(name))) for name in names_in(value.__code__))
    is_typed = value.__annotations__ or getattr(value, "__type_params__", ())
    return Interpreted(value) if is_typed or calls_others else value


def _as_view(value: Any, moved: list[tuple[Array, Array]]) -> Any:
    if getattr(getattr(value, "dtype", None), "names", None):
        return value.view(sys.modules["numpy"].recarray)  # A recarray's elements have their fields as attributes.
    array = _core.asarray(value, None, None, False)
    if array.device != "cpu":
        moved.append((array, array.to("cpu")))
    return View(array if array.device == "cpu" else moved[-1][1])


def _as_open(view: Any) -> Any:
    """Returns what an open parameter holds: NumPy's array or number, unless NumPy is not installed."""
    whole = _whole(view)
    whole = view if isinstance(whole, Array) else whole
    return whole if whole.ndim else whole[()]


def _returned(value: Any, device: str) -> Any:
    """Converts a result to what compiled code gives: Python's numbers, and ndt's arrays on the call's device."""
    if type(value) is tuple:
        return tuple(_returned(item, device) for item in value)
    if isinstance(value, View) or (is_array(value) and value.ndim):
        return _core.asarray(value.array if isinstance(value, View) else value, None, device, None)
    return value.item() if type(value).__module__ == "numpy" and hasattr(value, "ndim") else value


def run_file(module: ModuleType, text: bytes, folders: list[str]) -> None:
    """Runs a kernel file as Python. ndt.load calls this in place of the compiler."""
    path = str(module.__file__)
    added = [path.rpartition("/")[0], *folders]
    earlier = sys.modules.get(module.__name__)
    sys.path[:0] = added
    sys.modules.setdefault(module.__name__, module)  # The dataclasses module looks for it there.
    try:
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    finally:
        del sys.path[: len(added)]
        if earlier is None:
            del sys.modules[module.__name__]
    for name, value in list(vars(module).items()):
        if type(value).__name__ == "Kernel" and (generics := getattr(value.__wrapped__, "__type_params__", ())):
            every = itertools.product(*map(_members, generics))
            instances = {"_".join([name, *(each.__name__ for each in types)]): value[types] for types in every}
            vars(module).update(instances, **{f"DISPATCH_DICT_{name}": instances})
        if type(value).__name__ == "PythonModule":
            vars(module).update(value._exports)
