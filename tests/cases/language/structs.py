# run: scratch_beside_a_name '[0,0]' => out = [6, 7]
# run: length '(3,4)' => 5.0
# run: shifted '(1,2)' 10 => (11.0, 2.0)
# run: weigh '((1,2),3,True,0.5)' => 7.5
# run: with_default => 7
# run: pair_sum '(1,(2,3))' => 6
# run: advance '[(0,1,1),(5,-2,2)]' 0.5 => ps = [(0.5, 1.0, 2), (4.0, -2.0, 3)]
# run: advance [] 0.5 => ps = []
# run: swap_fields '[[(1,2,0)],[(3,4,0)]]' => ps = [[(2.0, 1.0, 0)], [(4.0, 3.0, 0)]]
# run: centre '[(1,2),(3,6)]' => (2.0, 4.0)
# run: nest '[((1,2),3,True,0.5),((0,0),0,False,0)]' => b = [((1.0, 2.0), 3, True, 0.5), ((2.0, 1.0), 4, False, 0.25)]
# run: count_hits 'zeros(2)' 1001 => ps = [(0.0, 0.0, 501), (0.0, 0.0, 500)]
# run: shared 1 => (3.0, 3.0, 3.0)
# run: store_back '[(1,1,1)]' => ps = [(2.0, 1.0, 5)]
# run: compare 1 1 => (True, False, True, True)
# run: compare 1 2 => (False, True, True, False)
# run: lookup 1 => (3.0, 4.0)
# run: lookup -2 => (1.0, 9.0)
# run: sizes => (8, 12, 16)
# run: local_array 3 => 9.0
# run: through_pointer '[(1,2,3),(4,5,6)]' => 4.0; p = [(1.0, 2.0, 3), (4.0, 5.0, 9)]
# run: reverse_f '[(1,2),(3,4),(5,6)]' => v = [(5.0, 6.0), (3.0, 4.0), (1.0, 2.0)]
# run: first_Vec '[(1,2)]' => (1.0, 2.0)
# run: first_u8 [7] => 7
# run: chooses 0 => ((3.0, 4.0), 1, True, 2.0)
# run: in_order '[(0,0,0),(0,0,0)]' => ps = [(0.0, 0.0, 11), (0.0, 0.0, 0)]
# raises: lookup 2 => out of bounds
# raises: store_back [] => out of bounds
import dataclasses
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ndt import Array1, Array2, atomic_add, f16, f32, i32, kernel, prange, ref, sizeof, sqrt, u8


class Vec(NamedTuple):
    x: f32
    y: f32


@dataclass
class Particle:
    """Its fields can be assigned."""

    position: f32
    speed: f32 = 0.0
    steps: i32 = 0


@dataclass(frozen=True, order=True)
class Body:
    at: Vec
    kind: u8
    alive: bool
    mass: f16


CORNERS = (Vec(1, 2)._replace(y=9), Vec(3, 4))


@kernel
def length(v: Vec) -> f32:
    return sqrt(v.x * v.x + v[1] * v[1])


@kernel
def shifted(v: Vec, by: f32) -> Vec:
    return v._replace(x=v.x + by)


@kernel
def weigh(b: Body) -> f32:
    return b.at.x + b.at.y + b.kind + b.alive + b.mass


@kernel
def with_default(pair: tuple[int, int] = (3, 4)) -> int:
    return sum(pair)


@kernel
def pair_sum(t: tuple[int, tuple[i32, u8]]) -> int:
    a, (b, c) = t
    return a + b + c


@kernel
def advance(ps: Array1[Particle], dt: f32) -> None:
    for i in prange(len(ps)):
        ps[i].position += ps[i].speed * dt
        ps[i].steps += 1


@kernel
def swap_fields(ps: Array2[Particle]) -> None:
    for row in ps:
        row[-1].position, row[-1].speed = row[-1].speed, row[-1].position


@kernel
def centre(vs: Array1[Vec]) -> Vec:
    x = y = 0.0
    for i in prange(len(vs)):
        a, b = vs[i]
        x += a
        y += b
    return Vec(x / len(vs), y / len(vs))


@kernel
def nest(b: Array1[Body]) -> None:
    first = b[0]
    b[1] = dataclasses.replace(first, at=Vec(first.at.y, first.at.x), kind=4, alive=False, mass=first.mass / 2)


@kernel
def count_hits(ps: Array1[Particle], n: int) -> None:
    for i in prange(n):
        atomic_add(ref(ps[i % 2].steps), 1)


def nudged(p: Particle) -> Particle:
    p.position += 1
    return p


@kernel
def shared(start: f32) -> tuple[f32, f32, f32]:
    p = Particle(start)
    q = nudged(p)
    r = q
    r.position += 1
    return p.position, q.position, r.position


@kernel
def store_back(ps: Array1[Particle]) -> None:
    p = ps[0]
    p.position *= 2
    p.steps = 5
    ps[0] = p


@kernel
def compare(a: f32, b: f32) -> tuple[bool, bool, bool, bool]:
    light, heavy = Body(Vec(a, 0), 0, True, 1), Body(Vec(b, 0), 0, True, 2)
    return Particle(a) == Particle(b), Particle(a) != Particle(b), light < heavy, Vec(a, 0) == (b, 0)


@kernel
def lookup(i: int) -> tuple[f32, f32]:
    corner = CORNERS[i]
    return corner.x, corner.y


@kernel
def sizes() -> tuple[int, int, int]:
    return sizeof(Vec), sizeof(Particle), sizeof(tuple[u8, float])


@kernel
def local_array(n: int) -> f32:
    ps: Annotated[list[Particle], 4] = []
    for i in range(n):
        ps[i].position = i
        ps[i].steps += 2
    total = 0.0
    for p in ps:
        total += p.position + p.steps
    return total


@kernel
def through_pointer(p: list[Particle]) -> f32:
    second = ref(p[1])
    second[0].steps += p[0].steps
    return second[0].position


def reverse[T](a: Array1[T]) -> None:
    for i in range(len(a) // 2):
        a[i], a[-1 - i] = a[-1 - i], a[i]


@kernel
def reverse_f(v: Array1[Vec]) -> None:
    reverse(v)


def bump(ps: Array1[Particle]) -> int:
    ps[0].steps += 1
    return 11


# The element and its old value are read before the call changes them.
@kernel
def in_order(ps: Array1[Particle]) -> None:
    ps[ps[0].steps].steps += bump(ps)


@kernel
def first[T: (Vec, u8)](a: Array1[T]) -> T:
    return a[0]


@kernel
def chooses(n: int) -> Body:
    return Body(Vec(n, 2) if n else Vec(3, 4), 1, True, f16(n) if n else f16(2))


@dataclass
class Count:
    n: int


@kernel
def scratch_beside_a_name(out: Array1[int]) -> None:
    counts: Annotated[list[Count], 2] = []
    first = counts[0] if len(out) else Count(0)
    first.n += 6
    for i in prange(len(out)):
        own: Annotated[list[Count], 2] = []
        own[1] = Count(i)
        out[i] = first.n + own[1].n
