# run: unsigned_range 9223372036854775806 => (5, 9223372036854775810)
# run: unsigned_prange 9223372036854775806 => 5
# run: endless_range 18446744073709551615 => 3
# run: down_from 3 => 6
# prints: from_zero 0 => (0.0, 0.0)
# run: blur [[1,2],[3,4]] => 8.0
# run: weight 1 -1 => 4
# raises: weight 2 0 => bounds
# run: by_name 3 => (6, 9)
# run: with_defaults 2 => 5.5
# run: with_defaults 2 1 => 3.5
# run: module_level => (6, 12, 1000000, 252, 8, 4, 5)
# run: one_name_twice [7,9] => 16
# run: conditional_moves [[7,64,126,-21715,32767],[4957,21,27,14245,-20353]] [[0],[0]] => out = [[0], [32]]
import math

from ndt import Array1, Array2, f32, i8, i16, i32, i64, kernel, prange, u8, u16, u32, u64, unroll

WEIGHTS = ((0.5, 0.25), (1.0, 1.0))
COUNTS = [[1, 2], [3, 4]]
SIZES = (
    (32).bit_length(),
    math.lcm(4, -6),
    math.isqrt(10**12 + 1),
    math.comb(10, 5),
    next(n for n in (3, 8, 9) if n > 4),
    "-7".zfill(5).index("7"),
    len("ab".ljust(5)),
)


@kernel
def unsigned_range(n: u64) -> tuple[int, u64]:
    count, last = 0, u64(0)
    for i in range(n, n + 5):
        count, last = count + 1, u64(i)
    return count, last


@kernel
def unsigned_prange(n: u64) -> int:
    count = 0
    for _ in prange(n, n + 5):
        count += 1
    return count


@kernel
def endless_range(n: u64) -> int:
    for i in range(n):
        if i == 3:
            return i
    return -1


@kernel
def down_from(n: u64) -> int:
    total = 0
    for i in range(n, -1, -1):
        total += i
    return total


@kernel
def from_zero(a: int) -> tuple[float, float]:
    return 0.0 - a, 0.0 - abs(float(a))


@kernel
def blur(x: Array2[f32]) -> f32:
    total = 0.0
    for i in range(2):
        for j in range(2):
            total += WEIGHTS[i][j] * x[i, j]
    return total


@kernel
def weight(i: int, j: int) -> int:
    return COUNTS[i][j]


def apply(how: str, x: int) -> int:
    return x + x if how == "double" else x * x


@kernel
def by_name(x: int) -> tuple[int, int]:
    return apply("double", x), apply("square", x)


@kernel
def with_defaults(a: f32, b: int = 3, *, c: float = 0.5) -> float:
    return a + b + c


@kernel
def module_level() -> tuple[int, int, int, int, int, int, int]:
    return SIZES


# run: narrow_masks 5 [1,-1] => (255, 0, 0); x = [-1, -1]
@kernel
def narrow_masks(byte: u8, x: Array1[i32]) -> tuple[u8, u8, u8]:
    ones = zero = scaled = byte
    ones |= 32767
    zero &= 65536
    scaled *= 256
    x[0] |= 2**64 - 1
    return ones, zero, scaled


# run: hint_on_one_iteration 7 => 1
@kernel
def hint_on_one_iteration(n: u16) -> int:
    iterations = 0
    for _ in unroll(range(n), 4):
        iterations += 1
        if n != -8 and not n > 1 << 40:
            break
    return iterations


# run: complements 255 255 True => (True, False, True, False, True)
@kernel
def complements(a: u8, b: u8, flag: bool) -> tuple[bool, bool, bool, bool, bool]:
    return bool(flag ^ (2**64 - 1)), a ^ -1 == b, ~u64(a) >= b, -1 ^ a == 5, ~u64(a) != 0


# run: tests_beside_unsigned 1.5 0 => (True, False, 1)
# run: tests_beside_unsigned nan 7 => (False, True, 7)
@kernel
def tests_beside_unsigned(x: f32, n: u64) -> tuple[bool, bool, u64]:
    return math.isfinite(x) > n, u32(n) > math.isnan(x), math.isfinite(x) if x > 0 else n


@kernel
def one_name_twice(x: Array1[int]) -> int:
    total = 0
    for k, k in enumerate(x):  # noqa: B007
        total += k
    return total


@kernel
def conditional_moves(x: Array2[i16], out: Array2[u16]) -> None:
    """Without a limit on its conditional moves, gcc 12 runs the `while` once when it tunes for Skylake."""
    for i in prange(1):
        for j in prange(1):
            total: i8 = 32
            iteration = 0
            while True:
                iteration += 2
                if iteration > 4:
                    break
                column = x[:: i64(x[:, j - 1][i]) - 3, 1]
                if column.size:
                    total = total * 3 + column[0]
            out[::-1][i, j] += total
