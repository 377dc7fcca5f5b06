# raises: left_of_a_chain [1] 0 => out of bounds
# raises: replaced_in_turn [1] 0 => division by zero
# raises: in_another_field 0 => division by zero
# raises: start_before_step [1] 0 => division by zero
# raises: shared_before_own [1] [1] 0 => division by zero
# run: hoisted [1] 0 0 => 0
# run: guarded [1] 1 0 => 0
# run: empty_nest 'zeros(0,0)' 0 => a = []
# raises: unequal_pairs [1] => IndexError
# raises: by_keyword [1] 0 => ZeroDivisionError
# raises: hoisted [1] 1 0 => division by zero
# raises: row_first [[1]] 0 => out of bounds
# raises: decided_anyway [1] 5 => out of bounds
# raises: unused 0 => division by zero
# raises: alone [1] => out of bounds
# raises: stored_back [1] => out of bounds
from typing import NamedTuple

from ndt import Array1, Array2, kernel, prange, u16


@kernel
def hoisted(x: Array1[int], n: int, d: int) -> int:
    total = 0
    for i in range(n):
        total += x[i - 7 % d]
    return total


@kernel
def guarded(x: Array1[int], n: int, d: int) -> int:
    total = 0
    for i in prange(n):
        if d != 0:
            total += x[i - 7 % d]
    return total


@kernel
def empty_nest(a: Array2[int], d: int) -> None:
    for i in prange(len(a)):
        share = 7 // d
        for j in prange(a.shape[1]):
            a[i, j] = share


@kernel
def row_first(a: Array2[int], d: int) -> int:
    return a[5][1 // d]


@kernel
def decided_anyway(x: Array1[u16], i: int) -> bool:
    return x[i] == -1


@kernel
def unused(d: int) -> int:
    return (1 // d, 1)[1]


@kernel
def alone(x: Array1[int]) -> None:
    x[1]  # noqa: B018


@kernel
def unequal_pairs(x: Array1[int]) -> bool:
    return (x[0], 0) == (2, x[1])


def difference(a, b):
    return a - b


@kernel
def by_keyword(x: Array1[int], n: int) -> int:
    return difference(b=1 // n, a=x[1])


@kernel
def start_before_step(x: Array1[int], zero: int) -> None:
    for i in range(1 % zero, 5, x[3]):
        x[0] = i


@kernel
def shared_before_own(total: Array1[int], out: Array1[int], zero: int) -> None:
    for i in prange(4):
        total[1 % zero] += 1
        out[i + 1] = 1


@kernel
def left_of_a_chain(x: Array1[int], zero: int) -> bool:
    return x[1] < 1 % zero < 5


class Pair(NamedTuple):
    a: int
    b: int


@kernel
def replaced_in_turn(x: Array1[int], zero: int) -> int:
    return Pair(1, 2)._replace(b=1 // zero, a=x[1]).a


@kernel
def in_another_field(zero: int) -> int:
    return Pair(1 // zero, 2).b


@kernel
def stored_back(a: Array1[int]) -> None:
    a[3] -= 0
