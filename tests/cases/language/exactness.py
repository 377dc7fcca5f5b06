# run: whole -2.7 => (-2, -3, -3, -2)
# run: whole 4e18 => (4000000000000000000, 4000000000000000000, 4000000000000000000, 4000000000000000000)
# raises: whole nan => ValueError: cannot convert float NaN to integer
# raises: whole inf => OverflowError
# raises: whole 9223372036854775808.0 => OverflowError
# unchecked: whole nan => (0, 0, 0, 0)
# raises: bins [0.5,nan] => ValueError
# run: saturated 1e30 => (9223372036854775807, 2147483647)
# run: order 9007199254740993 9007199254740992.0 => (False, False, True, True)
# run: order 9223372036854775807 9223372036854775808.0 => (True, False, False, False)
# run: order -9223372036854775808 -9223372036854775808.0 => (False, True, False, False)
# run: order 1 nan => (False, False, False, False)
# run: order_f32 16777217 16777216.0 18446744073709551615 => (False, False, True, True)
# run: order_f32 16777216 16777216.0 16777216 => (False, True, False, False)
# run: factorial 20 => 2432902008176640000
# raises: factorial 21 => OverflowError
# raises: factorial -1 => ValueError
# run: choose 66 33 => 7219428434016265740
# raises: choose 67 33 => OverflowError
# raises: choose 5 -1 => ValueError
# run: choose 3 5 => 0
# run: multiple 4294967296 6 => 12884901888
# raises: multiple 4294967296 4294967295 => OverflowError
# raises: root -1 => ValueError
# run: power -2 63 => -9223372036854775808
# run: power 3 39 => 4052555153018976267
# run: power -1 9223372036854775807 => -1
# raises: power 2 63 => OverflowError
# raises: power 3 40 => OverflowError
# raises: power 4294967296 2 => OverflowError
# run: constant_comparisons => (False, True, True, True)
# run: square 46340 => 2147395600
# raises: square 46341 => OverflowError
# raises: constant_power => OverflowError
"""Where a fixed width cannot give Python's number, the result is an error and not another number."""

import math

from ndt import Array1, f32, i32, i64, kernel, prange, u64


@kernel
def whole(x: float) -> tuple[int, int, int, int]:
    return int(x), round(x), math.floor(x), math.ceil(x)


@kernel
def bins(x: Array1[f32]) -> int:
    total = 0
    for i in prange(len(x)):
        total += int(x[i] * 10)
    return total


@kernel
def saturated(x: float) -> tuple[int, int]:
    return i64(x), i32(x)


@kernel
def order(n: int, x: float) -> tuple[bool, bool, bool, bool]:
    return n < x, n == x, n > x, x < n


@kernel
def order_f32(n: i32, x: f32, large: u64) -> tuple[bool, bool, bool, bool]:
    return n < x, n == x, x < n, large > x


@kernel
def factorial(n: int) -> int:
    return math.factorial(n)


@kernel
def choose(n: int, k: int) -> int:
    return math.comb(n, k)


@kernel
def multiple(a: int, b: int) -> int:
    return math.lcm(a, b)


@kernel
def root(n: int) -> int:
    return math.isqrt(n)


@kernel
def power(a: int, b: int) -> int:
    return a**b


@kernel
def square(n: i32) -> int:
    return n**2


@kernel
def constant_power() -> int:
    return i32(2) ** 40


@kernel
def constant_comparisons() -> tuple[bool, bool, bool, bool]:
    """Only a bare literal is rounded to the float beside it."""
    return i64(2**53 + 1) == 2.0**53, i64(2**53 + 1) > 2.0**53, f32(2**24) < i32(2**24 + 1), f32(2**24) == 2**24 + 1
