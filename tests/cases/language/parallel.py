# run: several_at_once [3,-1,4] => (6, 14, -1, 26)
# run: reduced_parameter [1,2,3] 10 => 16
# run: updates_by_nothing [5,6,7,8] 1000 => (3, 9); h = [5,6,7,1008]
# run: narrow_product [16,17,3] => 48
# run: extremes [nan,2,-1,nan] => (-1.0, 2.0, nan)
# run: extremes [] => (inf, -inf, -inf)
# run: any_true [False,True,False] => (True, 1)
# run: half_total [1,2,3.5] => 6.5; x = [2.0,4.0,7.0]
# run: bounds_read_once [3,0,0,0,0] => x = [5,5,5,0,0]
# run: counter_is_private [0,0,0] => x = [0,2,4]
# run: counter_reused [0,0,0] => 2; x = [1,2,3]
# run: outer_values [0,0] 3 => x = [10,13]
# run: rows_as_locals [[1,2],[3,4]] => a = [[2,1],[4,3]]
# run: chosen_array [1,1] [2,2] True => a = [0,1]; b = [2,2]
# run: chosen_array [1,1] [2,2] False => a = [1,1]; b = [0,1]
# run: private_array [[3,1,3],[0,0,0]] [0,0] => out = [2,3]
# run: work_between_levels [[1,2,3],[4,5,6]] => a = [[0,1,2],[0,1,2]]
# run: serial_level_between zeros(2,2,2) => a = [[[0,0],[1,2]],[[0,0],[2,3]]]
# run: early_return [1,2] 0 => -1; x = [1,2]
# run: early_return [1,2] 2 => 6; x = [2,4]
# run: unrolled_pranges [1,2] => x = [7,10]
# run: recursion_inside [0,0,0,0,0] => x = [1,1,2,6,24]
# run: function_inside [1,2] => x = [3,9]
# run: no_arrays 100000 => 4999950000
# run: far_from_zero 9223372036854775807 => 15
# run: array_ends_the_loop [100,7] => 4; x = [6,0]
# run: tickets [0] [0,0,0,0] => next_free = [4]; seen = [1,1,1,1]
import math
from typing import Annotated, NamedTuple

from ndt import Array1, Array2, Array3, atomic_add, f16, f32, kernel, maximum, prange, ref, u8


@kernel
def several_at_once(x: Array1[int]) -> tuple[int, int, int, int]:
    total = twice = low = squares = 0
    for i in prange(len(x)):
        total += x[i]
        if x[i] > 0:
            twice += x[i]
            twice += x[i]
        low = min(low, x[i], 5)
        squares += x[i] ** 2
    return total, twice, low, squares


@kernel
def reduced_parameter(x: Array1[int], total: int) -> int:
    for i in prange(len(x)):
        total += x[i]
    return total


@kernel
def narrow_product(x: Array1[u8]) -> u8:
    product: u8 = 1
    for i in prange(len(x)):
        product *= x[i]
    return product


@kernel
def extremes(x: Array1[float]) -> tuple[float, float, float]:
    low, high, spread = math.inf, -math.inf, -math.inf
    for i in prange(len(x)):
        low = min(low, x[i])
        high = max(high, x[i])
        spread = maximum(spread, x[i])
    return low, high, spread


@kernel
def any_true(x: Array1[bool]) -> tuple[bool, int]:
    found = False
    count = 0
    for i in prange(len(x)):
        found = max(found, x[i])
        count += x[i]
    return found, count


@kernel
def half_total(x: Array1[f16]) -> f32:
    total: f32 = 0
    for i in prange(len(x)):
        total += x[i]
        x[i] *= 2
    return total


@kernel
def bounds_read_once(x: Array1[int]) -> None:
    for i in prange(x[0]):
        x[i] = 5


@kernel
def counter_is_private(x: Array1[int]) -> None:
    for i in prange(len(x)):
        at = i
        i *= 2
        x[at] = i


@kernel
def counter_reused(x: Array1[int]) -> int:
    for i in prange(len(x)):
        x[i] = i
    i = 0
    for i in range(len(x)):
        x[i] += 1
    return i


class Line(NamedTuple):
    slope: int
    offset: int


@kernel
def outer_values(x: Array1[int], n: int) -> None:
    line, pair = Line(n, 1), (n, 2 * n)
    for i in prange(len(x)):
        x[i] = line.slope * i + line.offset + pair[0] + pair[1]


@kernel
def rows_as_locals(a: Array2[int]) -> None:
    for i in prange(len(a)):
        row = a[i]
        row[0], row[-1] = row[-1], row[0]


@kernel
def chosen_array(a: Array1[int], b: Array1[int], first: bool) -> None:
    chosen = a if first else b
    for i in prange(len(chosen)):
        chosen[i] = i


@kernel
def private_array(a: Array2[int], out: Array1[int]) -> None:
    for i in prange(len(a)):
        counts: Annotated[list[int], 4] = []
        for item in a[i]:
            counts[item] += 1
        out[i] = max(counts[0], counts[1], counts[2], counts[3])


@kernel
def work_between_levels(a: Array2[int]) -> None:
    for i in prange(a.shape[0]):
        first = a[i, 0]
        for j in prange(a.shape[1]):
            a[i, j] -= first


@kernel
def serial_level_between(a: Array3[int]) -> None:
    for i in prange(a.shape[0]):
        for j in range(1, a.shape[1]):
            for k in prange(a.shape[2]):
                a[i, j, k] = a[i, j - 1, k] + i + j + k


@kernel
def early_return(x: Array1[int], factor: int) -> int:
    if x[0] > factor:
        return -1
    for i in prange(len(x)):
        x[i] *= factor
    return x[0] + x[1]


@kernel
def unrolled_pranges(x: Array1[int]) -> None:
    for factor in (1, 3):
        for i in prange(len(x)):
            x[i] = x[i] * factor + 1


def factorial(n: int) -> int:
    return n * factorial(n - 1) if n else 1


@kernel
def recursion_inside(x: Array1[int]) -> None:
    for i in prange(len(x)):
        x[i] = factorial(i)


def apply(f, x):
    for i in prange(len(x)):
        x[i] = f(x[i])


@kernel
def function_inside(x: Array1[int]) -> None:
    apply(lambda v: v * v, x)
    apply(lambda v: 2 * v + 1, x)


@kernel
def no_arrays(n: int) -> int:
    total = 0
    for i in prange(n):
        total += i
    return total


@kernel
def far_from_zero(stop: int) -> int:
    total = 0
    for i in prange(stop - 5, stop):
        total += stop - i
    return total


@kernel
def array_ends_the_loop(x: Array1[int]) -> int:
    rounds = 0
    while x[0] > 10:
        for i in prange(len(x)):
            x[i] //= 2
        rounds += 1
    return rounds


@kernel
def tickets(next_free: Array1[int], seen: Array1[int]) -> None:
    for _ in prange(len(seen)):
        seen[atomic_add(ref(next_free[0]), 1)] += 1


@kernel
def updates_by_nothing(h: Array1[int], n: int) -> tuple[int, int]:
    total, product = 3, 9
    for i in prange(n):
        h[0] += 0
        h[1] -= 0
        h[2] *= 1
        h[3] += 0
        h[3] += 1
        total += 0 * i
        total += 0
        product *= 1
    return total, product
