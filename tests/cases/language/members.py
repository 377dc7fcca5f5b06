"""Methods, properties, operators and array fields of structs, functions that capture, and a loop's variable."""

# run: operators 3 4 => (5.0, 7.0, -3.0, 10.0)
# run: counted 3 => 6
# run: with_array [1,2,3] => result = 12.0; u = [2.0, 4.0, 6.0]
# run: captured 2 => (3, 21, 41)
# run: last_of 3 => 2
# raises: last_of 0 => UnboundLocalError
# run: found [5,7,9] 7 => 1

from dataclasses import dataclass
from math import hypot
from typing import NamedTuple

import numpy as np
from ndt import Array1, kernel


class Vec(NamedTuple):
    x: float
    y: float

    @property
    def length(self) -> float:
        return hypot(self.x, self.y)

    @staticmethod
    def unit():
        return Vec(1, 0)

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __rmul__(self, k):
        return Vec(k * self.x, k * self.y)

    def __neg__(self):
        return -1 * self


@dataclass
class Counter:
    total: int = 0

    def add(self, n: int) -> None:
        self.total += n


@dataclass
class Field:
    u: np.ndarray
    scale: float

    def grow(self) -> None:
        self.u *= self.scale


@kernel
def operators(x: float, y: float) -> tuple[float, float, float, float]:
    v = Vec(x, y)
    return v.length, (v + 4 * Vec.unit()).x, (-v).x, (2 * v).length


@kernel
def counted(n: int) -> int:
    counter = Counter()
    for i in range(n):
        counter.add(i + 1)
    return counter.total


@kernel
def with_array(u: Array1[float]) -> float:
    field = Field(u, 2)
    field.grow()
    return field.u.sum()


def twice(f, x):
    return f(f(x))


@kernel
def captured(k: int) -> tuple[int, int, int]:
    def shifted(x):
        return x + k

    early = shifted(1)
    k *= 10
    return early, shifted(1), twice(lambda x: x + k, 1)


@kernel
def last_of(n: int) -> int:
    for i in range(n):  # noqa: B007
        pass
    return i


@kernel
def found(x: Array1[int], wanted: int) -> int:
    for i in range(len(x)):
        if x[i] == wanted:
            break
    return i
