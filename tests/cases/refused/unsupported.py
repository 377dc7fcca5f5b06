from typing import Annotated

from ndt import Array1, kernel

SIZES = [1, 2]


@kernel
def changes_a_constant(n: int) -> None:
    SIZES[0] = n  # refused: compile-time


@kernel
def compares_lists(n: int) -> None:
    a: Annotated[list[int], 2] = [n, 1]
    same = a == a  # refused: does not apply
    alike = [n, 1] == (n, 1)  # refused: does not apply


@kernel
def grows_a_list(n: int) -> int:
    return len([i for i in range(n)])  # refused: not


def first_squares(n: int) -> list[int]:
    return [n * n, (n + 1) ** 2]  # refused: cannot return a list


@kernel
def takes_a_list(n: int) -> int:
    return first_squares(n)[0]
