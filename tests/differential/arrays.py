"""Arrays and their views under CPython. Python's own `range` works out each slice."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .dtypes import I64, DType
from .numbers import Number, Operand, Rules, Unspecified, raw, value_as


@dataclass(frozen=True)
class ArrayType:
    rank: int
    element: DType


def flatten(items: list) -> list:
    while items and type(items[0]) is list:
        items = [*itertools.chain.from_iterable(items)]
    return list(items)


def within(index: Operand, length: int) -> int:
    position = operator.index(index)
    if not -length <= position < length:
        raise IndexError() if Rules.checked else Unspecified("an index out of bounds")
    return position


class Array:
    """An item lies at `start` plus one offset from each axis, in a list of plain values that all views share."""

    def __init__(self, element: DType, items: list, axes: list[Sequence[int]], start: int = 0) -> None:
        self.element, self.items, self.axes, self.start = element, items, axes, start

    @classmethod
    def dense(cls, element: DType, items: list, shape: tuple[int, ...]) -> "Array":
        strides = [math.prod(shape[n + 1 :]) or 1 for n in range(len(shape))]
        return cls(element, items, [range(0, n * stride, stride) for n, stride in zip(shape, strides, strict=True)])

    @property
    def kind(self) -> ArrayType:
        return ArrayType(len(self.axes), self.element)

    @property
    def shape(self) -> tuple[Number, ...]:
        return tuple(Number(I64, len(axis)) for axis in self.axes)

    @property
    def size(self) -> Number:
        return math.prod(self.shape)

    @property
    def T(self) -> "Array":
        return Array(self.element, self.items, self.axes[::-1], self.start)

    def __len__(self) -> int:
        return len(self.axes[0])

    def __iter__(self) -> Iterator:
        return map(self.__getitem__, range(len(self)))

    def locate(self, index: object) -> tuple[int, list[Sequence[int]]]:
        """The start and the axes that are left."""
        start, kept, indices = self.start, [], index if type(index) is tuple else (index,)
        for part, axis in zip(indices, self.axes, strict=False):
            if type(part) is slice:
                kept.append(axis[raw(part.start) : raw(part.stop) : raw(part.step)])
            else:
                start += axis[within(part, len(axis))]
        return start, kept + self.axes[len(indices) :]

    def __getitem__(self, index: object) -> "Number | Array":
        start, axes = self.locate(index)
        return Array(self.element, self.items, axes, start) if axes else Number(self.element, self.items[start])

    def __setitem__(self, index: object, value: Operand) -> None:
        self.items[self.locate(index)[0]] = value_as(self.element, value)

    def nested(self) -> list:
        """Of a dense array."""
        items = self.items
        for axis in range(len(self.axes) - 1, 0, -1):
            count, length = math.prod(map(len, self.axes[:axis])), len(self.axes[axis])
            items = [items[n * length : (n + 1) * length] for n in range(count)]
        return items
