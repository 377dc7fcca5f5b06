# prints: plain -3 0.1 True => -3 0.1 True 100% None
# prints: groups 1 => (1, 0.5) (1,) [1, 'a'] Point(x=1.0, y=2.5) Cell(at=Point(x=1.0, y=0.1), full=False)
# prints: options 2 => 2, 3, 4;5
# prints: in_order [0] => 0 1 1 then 2
# prints: many 1 => 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34
# prints: from_a_prange [5,6,7] => x[1] = 6
# prints: after_a_prange [5,6,7] => total=18
# raises: complains [1.5,-0.1] 7 => ValueError: x[1] is -0.1 (-10.00), which is 100% False
# raises: four 1 2 => AssertionError: 1 2 3 (2, {b})
from dataclasses import dataclass
from typing import NamedTuple

from ndt import Array1, f32, kernel, prange


class Point(NamedTuple):
    x: f32
    y: f32


@dataclass
class Cell:
    at: Point
    full: bool


@kernel
def plain(n: int, x: f32, b: bool) -> None:
    print(n, x, b, "100%", None)


@kernel
def groups(n: int) -> None:
    print((n, n / 2), (n,), [n, "a"], Point(n, 2.5), Cell(Point(n, 0.1), n > 1))


@kernel
def options(n: int) -> None:
    print(*(n, n + 1), n + 2, sep=", ", end=";")
    print(n + 3, flush=True)


def bump(x: Array1[int]) -> int:
    x[0] += 1
    return x[0]


@kernel
def in_order(x: Array1[int]) -> None:
    print(x[0], bump(x), f"{x[0]} then {bump(x)}")


@kernel
def many(n: int) -> None:
    print(*(i * n for i in range(35)))


@kernel
def from_a_prange(x: Array1[int]) -> None:
    for i in prange(len(x)):
        print(f"x[{i}] = {x[i]}")


@kernel
def after_a_prange(x: Array1[int]) -> None:
    total = 0
    for i in prange(len(x)):
        total += x[i]
    print(f"{total=}")


@kernel
def complains(x: Array1[f32], n: int) -> None:
    for i in prange(len(x)):
        if x[i] < 0:
            raise ValueError(f"x[{i}] is {x[i]} ({x[i] * 100:.2f}), which is 100% {n < 0}")


# A message keeps four values, and shows the others as they were written.
@kernel
def four(a: int, b: int) -> None:
    assert a > b, f"{a} {b} {a + b} {(a * b, b)}"
