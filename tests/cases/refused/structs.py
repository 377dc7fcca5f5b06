from dataclasses import dataclass
from typing import NamedTuple

from ndt import Array1, kernel


class Pair(NamedTuple):
    left: int
    right: int


@dataclass
class Counter:
    count: int


@dataclass(frozen=True)
class Fixed:
    count: int


@kernel
def changes_a_named_tuple(ps: Array1[Pair]) -> None:
    ps[0].left = 1  # refused: does not change


@kernel
def changes_a_frozen_field(f: Fixed) -> int:
    f.count = 1  # refused: does not change
    return f.count


@kernel
def treats_it_as_a_tuple(c: Counter, f: Fixed) -> None:
    (n,) = c  # refused: unpack
    m = c[0]  # refused: index
    less = c < c  # refused: does not apply
    other: Fixed = c  # refused: mismatch
    k = c.cuont  # refused: no attribute


@kernel
def slices(x: Array1[int], p: list[int], n: int) -> None:
    a = p[1:]  # refused: sliced
    b = (n, n)[n:]  # refused: constant bounds
    d = x[::0]  # refused: zero
    e = x[0.5:]  # refused: integer
    x.shape[0] = 1  # refused: fixed
