"""The kinds of values under CPython, and conversion to each. A dataclass is shared, except by a store to an array."""

import copy
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from .arrays import Array, ArrayType, within
from .dtypes import DType
from .numbers import Operand, convert, type_of


@dataclass(frozen=True)
class LocalType:
    element: object
    length: int


class LocalArray:
    """An item is given uncopied, so that a store to its field lands in the array."""

    def __init__(self, kind: LocalType, number: int) -> None:
        self.kind, self.items = kind, [uniform(kind.element, number) for _ in range(kind.length)]

    def __iter__(self) -> Iterator:
        return iter(self.items)

    def __getitem__(self, index: Operand) -> object:
        return self.items[within(index, self.kind.length)]

    def __setitem__(self, index: Operand, value: object) -> None:
        if value is not self[index]:
            self.items[index] = duplicate(coerce(self.kind.element, value))


def converting_dataclass(struct: type) -> type:
    def store(self: object, name: str, value: object) -> None:
        object.__setattr__(self, name, coerce(struct.__annotations__[name], value))

    struct.__setattr__, struct._fields = store, tuple(struct.__annotations__)
    return dataclasses.dataclass(struct)


def is_struct(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "_fields")


def kind_of(value: object) -> object:
    """A DType, an ArrayType, a LocalType, a struct's class, or a tuple of kinds."""
    if type(value) is tuple:
        return tuple(map(kind_of, value))
    if isinstance(value, Array | LocalArray):
        return value.kind
    return type(value) if is_struct(type(value)) else type_of(value)


def uniform(kind: object, number: int) -> object:
    """A value with `number` in every place. An array has one item."""
    if type(kind) is DType:
        return convert(kind, number)
    if type(kind) is ArrayType:
        return Array.dense(kind.element, [kind.element.fit(number)], (1,) * kind.rank)
    if type(kind) is LocalType:
        return LocalArray(kind, number)
    if is_struct(kind):
        return kind(*(uniform(field, number) for field in kind.__annotations__.values()))
    return tuple(uniform(item, number) for item in kind)


def coerce(kind: object, value: object) -> object:
    if type(kind) is DType:
        return convert(kind, value)
    if type(kind) is tuple:
        return tuple(coerce(*pair) for pair in zip(kind, value, strict=True))
    if is_struct(kind) and issubclass(kind, tuple):  # a dataclass converts each field as it is stored
        return kind(*map(coerce, kind.__annotations__.values(), value))
    return LocalArray(kind, 0) if type(kind) is LocalType else value


def duplicate(value: object) -> object:
    """Shares nothing with the value, not even a number."""
    if not is_struct(type(value)):
        return copy.copy(value)
    return type(value)(*(duplicate(getattr(value, name)) for name in value._fields))


def call(callee: object, /, *args: object, **keywords: object) -> object:
    if type(callee) is DType:
        return convert(callee, *args)
    result = callee(*args, **keywords)
    return coerce(type(result), result) if is_struct(type(result)) else result
