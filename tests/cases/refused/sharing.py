"""Sharing of a dataclass that a kernel cannot keep."""

from dataclasses import dataclass, replace

from ndt import Array1, kernel, prange


@dataclass
class Vec:
    x: float


@dataclass
class Body:
    place: Vec
    speed: Vec


ORIGIN = Vec(0)
CORNERS = (Vec(1), Vec(2))


def bump(v):
    v.x += 1  # refused: module level


@kernel
def changes_a_constant() -> float:
    v = ORIGIN
    v.x += 1  # refused: module level
    return v.x


@kernel
def passes_a_constant() -> None:
    bump(ORIGIN)


@kernel
def changes_a_table(n: int) -> float:
    v = CORNERS[n]
    v.x = 0  # refused: module level
    return v.x


@kernel
def one_object_in_two_fields() -> float:
    zero = Vec(0)
    body = Body(zero, zero)
    body.place.x += 1  # refused: may also be seen
    return body.speed.x


@kernel
def a_field_and_a_name() -> float:
    place = Vec(0)
    body = Body(place, Vec(0))
    place.x += 1  # refused: may also be seen
    return body.place.x


@kernel
def a_field_and_an_element(vs: Array1[Vec]) -> None:
    body = Body(vs[0], Vec(0))
    body.place.x += 1  # refused: may also be seen


@kernel
def a_shallow_copy(body: Body) -> float:
    other = replace(body, speed=Vec(0))
    other.place.x += 1  # refused: may also be seen
    return body.place.x


def adopt(body: Body, place: Vec, n: int) -> None:
    body.place = place
    if n:
        adopt(body, Vec(n), n - 1)


@kernel
def stored_by_recursion(n: int) -> float:
    body, place = Body(Vec(0), Vec(0)), Vec(1)
    adopt(body, place, n)  # refused: recursive
    place.x += 1
    return body.place.x


@kernel
def replaced_in_parallel(vs: Array1[Vec], n: int) -> float:
    first = vs[0] if n else vs[1]
    first.x += 1
    for i in prange(len(vs)):
        vs[i] = Vec(first.x)  # refused: every iteration
    return first.x
