"""Kernels that share dataclasses. They are plain Python too, where each array is a list that copies what is stored."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ndt import Array1, kernel, prange


@dataclass
class Vec:
    x: int
    y: int


@dataclass
class Rng:
    state: int


@dataclass
class Body:
    place: Vec
    speed: Vec


class Labelled(NamedTuple):
    label: int
    vec: Vec


ORIGIN = Vec(0, 0)


def bump(v):
    v.x += 1
    return v.x


def draw(rng):
    rng.state = (rng.state * 1103515245 + 12345) % 2**31
    return rng.state >> 16


def draw_twice(rng):
    return draw(rng) - 2 * draw(rng)


def drawn_and_returned(rng):
    rng.state += 3
    return rng, rng.state


@kernel
def through_helpers(vs: Array1[Vec], n: int) -> int:
    v = Vec(n, 0)
    first = v.x + 10 * bump(v) + 100 * v.x
    v.y += bump(v)
    return first + 1000 * v.y + bump(vs[n]) * bump(vs[0])


@kernel
def generators(vs: Array1[Vec], n: int) -> int:
    total = 0
    for i in prange(len(vs)):
        rng = Rng(i + n)
        for _ in range(n + 2):
            vs[i].x += draw_twice(rng)
        rng, last = drawn_and_returned(rng)
        total += last + draw(rng)
    return total


@kernel
def second_names(vs: Array1[Vec], n: int) -> int:
    a = Vec(n, 1)
    b = c = a
    b.x += 5
    a = Vec(7, 7)
    c.y = a.x + b.x
    a.x += 1
    p = vs[n]
    n = 0
    p.x = b.y
    vs[1].y += 100
    return a.x + 10 * b.x + 100 * b.y + 1000 * p.y + n


@kernel
def loop_variables(vs: Array1[Vec], n: int) -> int:
    total = 0
    for v in vs:
        v.x += n
    for i, v in enumerate(reversed(vs)):
        v.y *= i
        total += v.x
    for a, b in zip(vs[:2], vs[1:], strict=False):
        b.x += a.x
    own = Vec(1, 2)
    for v in (own, vs[0], own):
        v.y += 1
    return total + own.y


@kernel
def swaps(vs: Array1[Vec], n: int) -> int:
    first = vs[0]
    vs[0] = vs[n]
    first.x += 50
    vs[n] = first
    vs[1], vs[2] = vs[2], vs[1]
    vs[1].x += 1
    return first.y


def exchange(vs, i, j):
    vs[i], vs[j] = vs[j], vs[i]


@kernel
def held_across_a_swap(vs: Array1[Vec], n: int) -> int:
    p, q = vs[0], vs[n]
    p.x += 1
    exchange(vs, 0, 3)
    q.y += 10
    return 100 * p.x + p.y + q.y


@kernel
def stores_copy(vs: Array1[Vec], n: int) -> int:
    v = Vec(n, n)
    vs[0] = v
    vs[1] = v
    v.x += 1
    vs[0].y += 5
    p = vs[2]
    p.x += 1
    vs[n] = p
    p.y += 1
    return v.x + v.y + p.y


@kernel
def chosen(vs: Array1[Vec], n: int) -> int:
    own = Vec(3, 4)
    p = vs[n] if n % 2 else own
    p.x += 10
    (own if n else vs[0]).y += 1
    (own, p, vs[1])[n % 3].y += 20
    q = p if n > 1 else Vec(0, 0)
    q.y += 300
    return own.x + own.y + p.y


@kernel
def largest(vs: Array1[Vec], n: int) -> int:
    best = vs[0]
    for v in vs:
        if v.x * (n - 1) > best.x * (n - 1):
            best = v
    best.y = -1
    return best.x


def nearer(a, b, target):
    if abs(a.x - target) <= abs(b.x - target):
        return a
    return b


def element(vs, i):
    return vs[i]


@kernel
def returned(vs: Array1[Vec], n: int) -> int:
    a, b = Vec(0, 0), Vec(3, 0)
    nearer(a, b, n).y = 9
    c = nearer(element(vs, n), b, 2)
    c.y += 1
    bump(element(vs, 0))
    return a.y + 10 * b.y


@kernel
def made_in_a_loop(vs: Array1[Vec], n: int) -> int:
    current = previous = oldest = vs[0]
    for i in range(n + 1):
        oldest = previous
        previous = current
        if i != 2:
            current = Vec(i, previous.x)
        current.x += 1
        previous.y += 10
        oldest.x *= 2
    return current.x + 10 * current.y + 1000 * previous.x + 100000 * oldest.y


def add_to(a, b):
    a.x += b.x
    a.y += b.x


@kernel
def passed_twice(vs: Array1[Vec], n: int) -> int:
    v = Vec(1, 1)
    add_to(v, v)
    add_to(vs[n], vs[1])
    return v.y


def walk(rng: Rng, counts: Vec, depth: int) -> int:
    counts.x += 1
    if depth == 0:
        return draw(rng) % 7
    own = Vec(0, 0)
    return walk(rng, counts, depth - 1) + 2 * walk(rng, own, depth - 1) + own.x


@kernel
def recursive(vs: Array1[Vec], n: int) -> int:
    rng = Rng(n)
    return walk(rng, vs[1], n) + rng.state


@kernel
def nested(vs: Array1[Vec], n: int) -> int:
    body = Body(Vec(1, 2), replace(vs[0]))
    place = body.place if n else body.speed
    place.x += 1
    add_to(body.speed, body.place)
    if n > 1:
        body.place = Vec(50, 60)
    place.y += 7
    for i in range(n):
        speed = Vec(0, 0)
        speed.x = i
        body.speed = speed
    return body.place.x + 10 * body.place.y + 1000 * body.speed.x + 10000 * place.y


@kernel
def in_tuples(vs: Array1[Vec], n: int) -> int:
    v = Vec(n, 0)
    pair, tagged = (v, vs[n]), Labelled(2, v)
    pair[0].x += 1
    pair[1].y += tagged.vec.x
    tagged.vec.y = tagged.label
    return v.x + 10 * v.y


@kernel
def from_a_constant(vs: Array1[Vec], n: int) -> int:
    v = replace(ORIGIN)
    v.x += n
    w = ORIGIN
    vs[0] = w
    vs[0].x += 1
    w = Vec(w.x + 2, 0)
    w.y = v.x
    return w.x + w.y + ORIGIN.x


@kernel
def in_parallel(vs: Array1[Vec], n: int) -> int:
    sums = Vec(0, n)
    for i in prange(len(vs)):
        v = vs[i]
        bump(v)
        v.y -= v.x
        add_to(sums, v)
    return sums.x * sums.y


def with_new_place(body: Body) -> int:
    body.place = Vec(10, 20)
    return 3


def with_new_element(vs: Array1[Vec], n: int) -> int:
    vs[n] = Vec(10, 20)
    return 3


@kernel
def update_of_a_replaced_object(vs: Array1[Vec], n: int) -> int:
    body = Body(Vec(1, n), Vec(2, 0))
    body.place.x += with_new_place(body)
    vs[n].y += with_new_element(vs, n)
    first, second = Vec(1, 2), Vec(3, 4)
    v = first
    v.x += (v := second).y
    return body.place.x + 100 * first.x + 1000 * v.x


def next_of(rng: Rng) -> int:
    rng.state = (rng.state * 5 + 1) % 64
    return rng.state


@kernel
def updates_by_a_changing_helper(vs: Array1[Vec], n: int) -> int:
    body = Body(Vec(0, 0), Vec(0, 0))
    for i in prange(len(vs)):
        rng = Rng(i + n)
        body.place.x += next_of(rng)
        vs[i].x += next_of(rng)
        vs[i % 2].y += next_of(rng)
    return body.place.x
