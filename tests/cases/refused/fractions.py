"""A float does not become an integer unasked, except in an array's element."""

from dataclasses import dataclass

from ndt import Array1, Vector, atomic_add, f32, i32, kernel, ref, u8


@dataclass
class Cell:
    count: int


def takes_int(n: int) -> int:
    return n


@kernel
def returned(x: float) -> int:
    return x / 2  # refused: write int(x)


@kernel
def in_a_tuple(n: int) -> tuple[int, int]:
    return n, n / 2  # refused: write int(x)


@kernel
def passed(x: f32) -> int:
    return takes_int(x)  # refused: write int(x)


@kernel
def assigned(x: float) -> None:
    a: u8 = x  # refused: write int(x)
    b: int = 2.5  # refused: write int(x)
    c: int = 1e3
    c += x  # refused: write int(x)
    c /= 2  # refused: write int(x)
    print(a, b, c)


@kernel
def fields(x: float, cells: Array1[Cell]) -> None:
    cells[0] = Cell(x)  # refused: write int(x)
    cells[1].count = x  # refused: write int(x)


@kernel
def elements(x: float, out: Array1[int]) -> None:
    out[0] = x
    out[1] += x
    atomic_add(ref(out[2]), x)  # refused: write int(x)


@kernel
def lanes(x: f32) -> int:
    whole: Vector[i32, 4] = Vector[f32, 4](x)  # refused: write Vector[i32, 4](x)
    return whole[0]
