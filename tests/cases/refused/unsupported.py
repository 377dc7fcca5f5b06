from typing import NamedTuple

from ndt import Array1, kernel

SIZES = [1, 2]


class Pair(NamedTuple):
    left: int
    right: int


@kernel
def slices(x: Array1[int]) -> int:
    return len(x[1:])  # refused: slic


@kernel
def prints(n: int) -> None:
    print(n)  # refused: print


@kernel
def tuple_parameter(pair: tuple[int, int]) -> int:  # refused: exported
    return pair[0]


@kernel
def struct_parameter(pair: Pair) -> int:  # refused: exported
    return pair.left


@kernel
def returns_an_array(x: Array1[int]) -> Array1[int]:  # refused: return
    return x


@kernel
def changes_a_constant(n: int) -> None:
    SIZES[0] = n  # refused: compile-time


@kernel
def grows_a_list(n: int) -> int:
    return len([i for i in range(n)])  # refused: not
