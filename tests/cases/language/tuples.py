# run: counted_in_u64 1 => 2
# run: zipped_with_a_literal 200 [0,0] => 8589934592
# run: dot3 [1,2,3] [4,5,6] => 32.0
# run: repeats [0] => ((1, 7, 1, 7), (7, 7, 7), 0); x = [1]
# run: whole_arguments 2 => (12, 10, 16)
# run: table 2 => (0, 2, 2, 4, 4, 6)
# run: searches [0,3,0] => (True, False, True)
# run: searches [1,3,2] => (True, True, False)
# run: stops_early [1] => True
# run: effects_stop_early [0] => (True, False); x = [3]
# run: shadowing 5 => (5, 18)
# run: effects_in_order [0] => (0, 1, 1, 2); x = [2]
# run: calls_helpers => (200, 144)
# run: picks 1 => (False, True)
# prints: picks_a_name 1 => two 6
# run: argmax [3,9,2,9] => ((9, 3), (2, 2), 123, 120)
# run: for_effect [0] => x = [2]
# raises: several 3 => KeyError: (3, 'x')
# run: zero_sum -0.0 => 0.0
# run: extent [3,-1,7,2] => (-1.0, 7.0)
# run: distance 1 2 => ~(7.0, 3.0, 2.0)
import math
from typing import NamedTuple

from ndt import Array1, f32, kernel, prange, u8, u64


@kernel
def dot3(a: Array1[f32], b: Array1[f32]) -> f32:
    return sum(a[k] * b[k] for k in range(3))


@kernel
def table(n: int) -> tuple[int, int, int, int, int, int]:
    return tuple(i * n + v for i in range(5) if i < 3 for v in (0, n))


@kernel
def searches(x: Array1[int]) -> tuple[bool, bool, bool]:
    return any(x[k] > 2 for k in range(3)), all([x[k] for k in range(2, -1, -1)]), any((x[0] == 0, False))


@kernel
def stops_early(x: Array1[int]) -> bool:
    return any(k >= len(x) or x[k] for k in range(3))


@kernel
def shadowing(i: int) -> tuple[int, int]:
    n = i
    total = sum((i + n for i in range(3)), 0)
    return i, total


def bump(x: Array1[int]) -> int:
    x[0] += 1
    return x[0]


@kernel
def effects_in_order(x: Array1[int]) -> tuple[int, int, int, int]:
    a, b, c, d = (bump(x) if k % 2 else x[0] for k in range(4))
    return a, b, c, d


@kernel
def zero_sum(x: float) -> float:
    return sum((x, x))


@kernel
def extent(x: Array1[f32]) -> tuple[f32, f32]:
    low, high = x[0], x[0]
    for i in prange(len(x)):
        low, high = min(low, x[i]), max(high, x[i])
    return low, high


@kernel
def distance(a: float, b: float) -> tuple[float, float, float]:
    return math.dist((a, b, 0), (3, 5, 6)), math.hypot(a, b, b), math.hypot(-b)


@kernel
def effects_stop_early(x: Array1[int]) -> tuple[bool, bool]:
    return any(bump(x) == 2 for _ in range(5)), all(bump(x) < k for k in range(5))


def doubled(x: u8) -> u8:
    return x * 2


@kernel
def calls_helpers() -> tuple[int, int]:
    return tuple(doubled(x) for x in (100, 200))


@kernel
def picks(n: int) -> tuple[bool, bool]:
    return (True, False)[n], (n > 1, n < 5)[n]


@kernel
def picks_a_name(n: int) -> None:
    print(("one", "two")[n], math.perm(n + 2))


@kernel
def argmax(x: Array1[int]):
    pairs = tuple((x[k], k) for k in range(4))
    return max(pairs), min(pairs), sum((v for v, _ in pairs), start=100), math.prod((x[0], x[2]), start=20)


@kernel
def for_effect(x: Array1[int]) -> None:
    print("never") if x[0] else bump(x)
    x[0] and bump(x)
    x[0] or print("never")


@kernel
def several(n: int) -> None:
    raise KeyError(n, "x")


def counted(x):
    x[0] += 1
    return x[0]


@kernel
def repeats(x: Array1[int]):
    seven = x[0] + 7
    return (counted(x), seven) * 2, 3 * (seven,), len((seven,) * -1)


class Shape(NamedTuple):
    rows: int
    columns: int


SIZES, ALONE, SHAPE = (1, 2, 3), (5,), Shape(2, 4)


def total[ITEMS](x):
    return x * sum(ITEMS)


def area[OF, T](x: T):
    return x * OF.rows * OF.columns


@kernel
def whole_arguments(x: int):
    return total[SIZES](x), total[ALONE](x), area[SHAPE](x)


@kernel
def zipped_with_a_literal(small: u8, x: Array1[int]) -> int:
    last = 0
    for item, _ in zip((small, 2), x):  # noqa: B905
        last = item << 32
    return last


@kernel
def counted_in_u64(one: u64) -> int:
    k, total = one, 0
    for k, item in enumerate((1, 1), -2):
        total += item * (k > 1)
    return total
