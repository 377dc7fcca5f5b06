"""Groups, which are the tuples, lists and structs that hold arrays. A kernel takes each of their members on its own."""

from __future__ import annotations

import sys

from . import _core, _numbers, _values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ._capture import Capture

describe = _core.Specializer._describe


def members_of(value: Any) -> dict[Any, Any] | None:
    """Returns a struct's fields by name, or a tuple's or a list's items by position. Anything else gives None."""
    if names := _values.fields_of(type(value)):
        return {name: getattr(value, name) for name in names}
    return dict(enumerate(value)) if isinstance(value, (tuple, list)) else None


def is_group(value: Any) -> bool:
    return members_of(value) is not None and _core.Specializer._holds_array(value)


def describe_plain(capture: Capture, value: Any) -> str:
    return describe(value, lambda struct: f"struct({_values.struct_of(capture, struct)})")


class Group:
    """The form of a group, which keeps none of its arrays. A member is a Group, an array's description or a value."""

    def __init__(self, value: Any) -> None:
        self.kind, self.members = type(value), members_of(value) or {}
        for key, member in self.members.items():
            if is_group(member):
                self.members[key] = Group(member)
            elif _core.Specializer._holds_array(member):
                self.members[key] = describe(member, None)

    def leaves(self, name: str) -> Iterator[str]:
        for key, member in self.members.items():
            yield from member.leaves(f"{name}_{key}") if isinstance(member, Group) else [f"{name}_{key}"]

    def describe(self, capture: Capture) -> str:
        parts = [self.spell_type(capture)] if _values.fields_of(self.kind) else []
        for member in self.members.values():
            if isinstance(member, Group):
                parts.append(member.describe(capture))
            else:
                parts.append(member if isinstance(member, str) else describe_plain(capture, member))
        return f"{'fields' if _values.fields_of(self.kind) else 'items'}({', '.join(parts)})"

    def spell_type(self, capture: Capture) -> str:
        def spell_member(key: Any, is_field: bool) -> str:
            member = self.members[key]
            if isinstance(member, Group):
                return member.spell_type(capture)
            if not isinstance(member, str):
                return _values.type_of(capture, member)
            if is_field:
                return f"{capture.module('ndt._arrays')}.ndarray"
            return f"ndt.Array{member.count(',') + 1}[ndt.{member.partition('[')[0]}]"

        if _values.fields_of(self.kind):
            return _values.class_of(capture, self.kind, lambda name: spell_member(name, True))
        return f"tuple[{', '.join(spell_member(key, False) for key in self.members)}]"


def takes_group(annotation: Any, is_member: bool = False, seen: tuple[type, ...] = ()) -> bool:
    """Says whether the annotation is that of a group. A member of one may also be an array."""
    if type(annotation).__name__ == "TypeAliasType" and not _values.is_any_array(annotation):
        return takes_group(annotation.__value__, is_member, seen)
    origin = getattr(annotation, "__origin__", annotation)
    if _values.is_any_array(origin):
        return True
    if getattr(origin, "__module__", "") == "ndt" and getattr(origin, "__name__", "")[:-1] == "Array":
        return is_member
    if _values.fields_of(annotation) and annotation not in seen:
        return any(takes_group(each, True, (*seen, annotation)) for each in _field_annotations(annotation))
    if getattr(origin, "__name__", "") not in ("tuple", "list", "Sequence"):
        return False
    return any(takes_group(each, origin is tuple, seen) for each in getattr(annotation, "__args__", ()))


def _field_annotations(kind: type) -> Iterator[Any]:
    for base in kind.__mro__:
        names = {**vars(sys.modules.get(base.__module__, sys))}
        for name, annotation in getattr(base, "__annotations__", {}).items():
            annotation = getattr(annotation, "__forward_arg__", annotation)
            try:
                if name in (_values.fields_of(kind) or ()):
                    yield eval(annotation, names) if isinstance(annotation, str) else annotation
            except (NameError, AttributeError, SyntaxError):
                continue  # Capturing the class reports the error, or finds the name in a function around it.


def _is_mutable(value: object) -> bool:
    return hasattr(value, "__dataclass_params__") and not value.__dataclass_params__.frozen


def _walk(value: Any) -> Iterator[Any]:
    yield value
    for member in (members_of(value) or {}).values():
        yield from _walk(member)


def _identity(array: Any) -> tuple[object, ...]:
    """Returns what two arrays have in common if they are the same view of the same memory."""
    view = _core.asarray(array, None, None, False)
    if not view.size:
        return view.shape, view.dtype
    strides = [stride for stride, length in zip(view.strides, view.shape, strict=True) if length > 1]
    return view.shape, view.dtype, view.data.address + view.offset * _numbers.facts_of(view.dtype)[3], *strides


def _like(old: Any, new: _core.Array) -> Any:
    """Hands a new array to the library that the field's old one came from."""
    library = sys.modules.get(type(old).__module__.partition(".")[0])
    if library is sys.modules.get("numpy"):
        return sys.modules["numpy"].asarray(new)
    if isinstance(old, _core.Array) or not hasattr(library, "from_dlpack"):
        return new
    # PyTorch takes no negative strides.
    return library.from_dlpack(new.copy() if min(new.strides) < 0 else new)  # type: ignore[union-attr]


def _merged(old: Any, new: Any, given: dict[object, Any]) -> Any:
    """Returns what a member is to hold, which is `old` if it is unchanged or has been changed in place."""
    if isinstance(new, _core.Array):
        identity = _identity(new)
        if identity == _identity(old):
            return old
        return given[identity] if identity in given else given.setdefault(identity, _like(old, new))
    before, after = members_of(old), members_of(new)
    if before is None or after is None:
        return old if old == new and (new or repr(complex(old)) == repr(complex(new))) else new
    merged = {key: _merged(before[key], member, given) for key, member in zip(before, after.values(), strict=True)}
    if all(merged[key] is before[key] for key in before):
        return old
    if isinstance(old, (tuple, list)):
        return getattr(type(old), "_make", type(old))(merged.values())
    target = old if _is_mutable(old) else __import__("copy").copy(old)
    for name, member in merged.items():
        object.__setattr__(target, name, member)
    return target


def show_changes(name: str, changes: Any, arguments: tuple[Any, ...]) -> Any:
    """Updates the arguments from what transform/flatten.c makes a kernel return, and gives the kernel's own result."""
    changed = {int(key[len("changed") :]): new for key, new in changes._asdict().items() if key != "result"}
    everything = list(_walk(arguments))
    objects = [id(each) for each in everything if _is_mutable(each)]
    for each in _walk(tuple(arguments[index] for index in changed)):
        if _is_mutable(each) and objects.count(id(each)) > 1:
            raise ValueError(
                f"{name}: the kernel has changed its copy of a {type(each).__name__} that is also passed in another "
                "place, so its results are not Python's; pass separate objects"
            )
    given: dict[object, Any] = {_identity(each): each for each in everything if _values.is_array(each)}
    for index, new in changed.items():
        _merged(arguments[index], new, given)
    return getattr(changes, "result", None)
