# run: arguments 1 => (123, 153, 129, 718)
# run: in_order [0] => (12, 43, 1); log = [6]
# run: reads_before_call [5] => 11; log = [6]
# run: index_after_value [0] [9,9,9] => x = [9,9,1]
# run: short_circuits [0] 0 => 2; log = [2]
# run: short_circuits [0] 1 => 2; log = [2]
# run: by_value 4 => (5, 4)
# run: instances 3 1.5 => (9, 2.25, 81)
# run: largest i32([3,-9,7]) => 7
# run: largest f32([0.5,-1]) => 0.5
# run: largest_u8 [3,255] => 255
# run: halve i64([7,-7]) => x = [3,-4]
# run: halve f64([7,-7]) => x = [3.5,-3.5]
# run: composed 3 => (81, 5, 12)
# run: polynomial 2 => 49.0
# run: each_function 5 => 31
# run: tiles 100 => (7, 4)
# run: constants => (30, 3, 6, 1, 1024)
# run: dead_branch 2 => 2
# run: recursive 20 => (6765, True)
# run: membership 3 => (True, False)
# run: membership 4 => (False, True)
# run: nested_result 2 => (2, (3, 4.0))
# run: walrus [1,5,2,7] => 74
# run: loops [1,2,3] [10,20,30,40] => (140, 321, 20)
# run: rows [[1,2,3],[4,5,6]] => (15, 6, 2, 4)
# run: swap_elements [1,2,3] => x = [3,2,1]
# run: while_else 7 => -1
# run: while_else 9 => 3
# run: counter_is_reset 4 => (6, 13)
# run: range_at_the_limit 9223372036854775807 => 3
# run: complex_square 1 2 => (-3.0, 4.0, 25.0)
# run: c_words 1 2 => 9
# run: leaves_out 3 => (3, 7)
from typing import Callable, NamedTuple

from ndt import Array1, Array2, Number, f32, f64, i32, i64, kernel, u8

COEFFICIENTS = (4, 3, 2, 1)
SQUARES = [n * n for n in range(5)]
SIZES = {name: len(name) for name in ("one", "three")}
DEBUG = False

type Counts = Array1[i64]


def digits(a: int, b: int = 2, c: int = 3) -> int:
    return a * 100 + b * 10 + c


@kernel
def arguments(n: int) -> tuple[int, int, int, int]:
    return digits(n), digits(n, 5), digits(n, c=9), digits(c=8, b=n, a=7)


def tick(log: Counts) -> int:
    log[0] += 1
    return log[0]


@kernel
def in_order(log: Counts) -> tuple[int, int, int]:
    return tick(log) * 10 + tick(log), digits(0, c=tick(log), b=tick(log)), -tick(log) + tick(log)


@kernel
def reads_before_call(log: Counts) -> int:
    return log[0] + tick(log)


@kernel
def index_after_value(log: Counts, x: Counts) -> None:
    x[tick(log)] = tick(log)


@kernel
def short_circuits(log: Counts, n: int) -> int:
    first = n and tick(log)
    second = n or tick(log)
    return tick(log) if first + second else tick(log) + tick(log)


def successor(n):
    n += 1
    return n


@kernel
def by_value(n: int) -> tuple[int, int]:
    return successor(n), n


def square[T: Number](x: T) -> T:
    return x * x


@kernel
def instances(n: int, x: f32) -> tuple[int, f32, int]:
    return square(n), square(x), square(square(n))


@kernel
def largest[T: (u8, i32, f32)](x: Array1[T]) -> T:
    best = x[0]
    for item in x:
        best = max(best, item)
    return best


@kernel
def halve[T: (i64, f64)](x: Array1[T]) -> None:
    for i in range(len(x)):
        if T == f64:
            x[i] /= 2
        else:
            x[i] >>= 1


def twice(f: Callable, x: int) -> int:
    return f(f(x))


@kernel
def composed(n: int) -> tuple[int, int, int]:
    return twice(square, n), twice(successor, n), twice(lambda v: v * 2, n)


@kernel
def polynomial(x: float) -> float:
    value = 0.0
    for c in COEFFICIENTS:
        value = value * x + c
    return value


@kernel
def each_function(n: int) -> int:
    total = 0
    for f in (square, successor):
        total += f(n)
    return total


def tile_count[WIDTH: int](n: int) -> int:
    return (n + WIDTH - 1) // WIDTH


@kernel
def tiles(n: int) -> tuple[int, int]:
    return tile_count[16](n), tile_count[32](n)


def power_of_two(n):
    return 1 if n == 0 else 2 * power_of_two(n - 1)


TOTAL = sum(SQUARES)
KIBI = power_of_two(10)


@kernel
def constants() -> tuple[int, int, int, int, int]:
    return TOTAL, SIZES["one"], len(f"{TOTAL:04d}px"), 2**100 // 2**100, KIBI


@kernel
def dead_branch(n: int) -> int:
    if DEBUG:
        return n[0]
    return n


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@kernel
def recursive(n: int) -> tuple[int, bool]:
    return fibonacci(n), is_even(n)


def is_even(n: int) -> bool:
    return n == 0 or is_odd(n - 1)


def is_odd(n: int) -> bool:
    return n != 0 and is_even(n - 1)


@kernel
def membership(n: int) -> tuple[bool, bool]:
    return n in (2, 3, 5), n not in (3, n + 1)


def split(n: int) -> tuple[int, tuple[int, float]]:
    return n, (n + 1, n * 2)


@kernel
def nested_result(n: int) -> tuple[int, tuple[int, float]]:
    a, (b, c) = split(n)
    return a, (b, c)


@kernel
def walrus(x: Counts) -> int:
    total = i = 0
    while (i := i + 1) <= len(x):
        if (item := x[i - 1]) > 2:
            total += item * item
    return total


@kernel
def loops(x: Counts, y: Counts) -> tuple[int, int, int]:
    dot = backwards = weighted = 0
    for a, b in zip(x, y):
        dot += a * b
    for a in reversed(x):
        backwards = backwards * 10 + a
    for i, a in enumerate(x, 2):
        weighted += i * a
    return dot, backwards, weighted


@kernel
def rows(a: Array2[int]) -> tuple[int, int, int, int]:
    total = 0
    for item in a[1]:
        total += item
    return total, a.size, len(a), a[-1][0]


@kernel
def swap_elements(x: Counts) -> None:
    x[0], x[-1] = x[-1], x[0]


@kernel
def while_else(n: int) -> int:
    d = 2
    while d * d <= n:
        if n % d == 0:
            break
        d += 1
    else:
        return -1
    return d


@kernel
def counter_is_reset(n: int) -> tuple[int, int]:
    total = i = 0
    for i in range(n):
        total += i
        i += 10
    return total, i


@kernel
def range_at_the_limit(stop: int) -> int:
    count = 0
    for _ in range(stop - 7, stop, 3):
        count += 1
    return count


class Complex(NamedTuple):
    re: float
    im: float = 0.0


def multiply(a: Complex, b: Complex) -> Complex:
    return Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)


@kernel
def complex_square(re: float, im: float) -> tuple[float, float, float]:
    z = Complex(re, im)
    z = multiply(z, z)
    x, y = z
    return x, z[1], multiply(multiply(z, Complex(x, -y)), Complex(1)).re


def printf(double: int) -> int:
    return double * 2


@kernel
def c_words(stream: int, int64_t: int) -> int:
    linux = stream + int64_t
    threadIdx = NULL = linux
    result = printf(NULL)
    return result + threadIdx


def offset_by[Given](n: int, offset: Given = None) -> int:
    return n if Given is None else n + offset


@kernel
def leaves_out(n: int) -> tuple[int, int]:
    return offset_by(n), offset_by(n, 4)
