"""A kernel file with each kind of parameter and result."""

from dataclasses import dataclass
from typing import NamedTuple

from ndt import (
    Array1,
    Array2,
    Float,
    PythonModule,
    SpecItem,
    bf16,
    elementwise,
    f32,
    f64,
    i8,
    i32,
    i64,
    kernel,
    prange,
    u8,
    u64,
    void_ptr,
)


class Point(NamedTuple):
    x: f32
    y: f32


class Mixed(NamedTuple):
    tag: u8
    weight: f64
    place: Point


@kernel
def step(u: Array2[f32], out: Array2[f32], alpha: f32 = 0.25) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in prange(1, u.shape[1] - 1):
            out[i, j] = u[i, j] + alpha * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j])


@kernel
def dot[T: (f32, f64)](x: Array1[T], y: Array1[T]) -> T:
    total = 0.0
    for i in prange(len(x)):
        total += x[i] * y[i]
    return total


@kernel
def echo(a: i8, b: u64, c: f32, d: bool, e: bf16 = 1.5) -> tuple[i8, tuple[u64, f32], bool, bf16]:
    return a, (b, c), d, e


@kernel
def invert(x: Array1[f64]) -> None:
    for i in prange(len(x)):
        assert x[i] > 0, f"element {i} is {x[i]}"
        if x[i] > 100:
            raise OverflowError("too large")
        x[i] = 1 / x[i]


@kernel
def gather(x: Array1[f32], at: Array1[i64], out: Array1[f32]) -> None:
    for i in prange(len(at)):
        out[i] = x[at[i]]


@kernel
def quotient(a: i32, b: i32) -> i32:
    return a // b


@kernel
def moved(p: Point, by: tuple[f32, f32] = (1, 1)) -> Point:
    return Point(p.x + by[0], p.y + by[1])


@kernel
def heaviest(items: Array1[Mixed]) -> Mixed:
    best = items[0]
    for item in items:
        if item.weight > best.weight:
            best = item
    return best


@kernel
def swap_fields(points: Array1[Point]) -> None:
    for i in prange(len(points)):
        points[i] = Point(points[i].y, points[i].x)


@kernel
def field_count[S: (Point, Mixed)](item: S) -> int:
    return len(item)


@elementwise
def blend(a: f32, b: f32, t: f32 = 0.5) -> f32:
    return a + t * (b - a)


mod = PythonModule()


@mod.compile_fn([SpecItem({"T": "float"}, "twice_float"), SpecItem({"T": "int"}, "twice_int")], pybind=True)
def twice[T: Float](x: list[T], n: int) -> None:
    for i in range(n):
        x[i] *= 2


@mod.compile_fn(pybind=True)
def same_text(text: str) -> str:
    return text


@mod.compile_fn(pybind=True)
def same_address(address: void_ptr) -> void_ptr:
    return address


@dataclass
class Walker:
    state: int
    rate: f32
    place: Point


@dataclass
class Party:
    leader: Walker
    size: int


def advance(walker: Walker) -> None:
    walker.state = walker.state * 3 + 1
    walker.place = Point(walker.place.x + walker.rate, walker.place.y)


@kernel
def walk(steps: int, party: Party, other: Walker) -> int:
    for _ in range(steps):
        advance(party.leader)
    return party.leader.state + other.state


@kernel
def promote(party: Party) -> None:
    party.leader = Walker(party.leader.state + 1, 0, Point(0, 0))


@kernel
def promote_or_advance(party: Party, promotes: bool) -> None:
    if promotes:
        promote(party)
    else:
        advance(party.leader)


@kernel
def stroll(walker: Walker) -> None:
    advance(walker)
