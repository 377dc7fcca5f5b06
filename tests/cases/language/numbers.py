# run: narrow_sum 200 100 => (300, 44, -201)
# run: mixed_signs -1 4294967295 => (4294967294, False, True)
# run: signed_with_u64 -1 0 => (18446744073709551615, True, False)
# run: signed_with_u64 -1 18446744073709551615 => (18446744073709551614, True, False)
# run: i32_equals_u64 -1 18446744073709551615 => False
# run: i32_equals_u64 7 7 => True
# run: widened_literal 1 => 4294967297
# run: wraps_in_i32 2147483647 => (-2147483648, -2)
# run: literal_stays_f32 16777216 => (16777216.0, 16777217.0)
# run: float_literal_with_int 16777217 => 8388608.5
# run: int_with_f32 16777217 0 => 16777216.0
# run: folds_first 0 => 1.0
# run: saturates 1e30 => (127, 255, 9223372036854775807, 18446744073709551615)
# run: saturates -1e30 => (-128, 0, -9223372036854775808, 0)
# run: saturates -1.9 => (-1, 0, -1, 0)
# run: saturates nan => (0, 0, 0, 0)
# run: wraps 4294967679 => (127, 383, 383, True)
# run: wraps -1 => (-1, 65535, 4294967295, True)
# raises: by_zero 7 0 => ZeroDivisionError
# unchecked: by_zero 7 0 => (0, 0, inf)
# run: by_zero -9223372036854775808 -1 => (-9223372036854775808, 0, 9.223372036854776e18)
# run: by_constants -7 => (-4, 1, -3, 2, 1, -3)
# run: float_floor 1 0.1 => (9.0, 0.09999999999999995)
# run: float_floor 6 -3 => (-2.0, -0.0)
# run: float_floor -1 inf => (-1.0, inf)
# raises: powers 2 -1 => ValueError: negative integer exponent
# raises: powers 2 64 => OverflowError
# unchecked: powers 2 -1 => (0, 0.25, 8, 1)
# unchecked: powers -1 -3 => (-1, 1.0, -1, 1)
# unchecked: powers 2 64 => (0, 0.25, 8, 1)
# run: shifts -8 1 => (-16, -4, 2147483644)
# run: shifts -8 32 => (0, -1, 0)
# raises: shifts 8 -1 => ValueError: negative shift count
# unchecked: shifts 8 -1 => (0, 0, 0)
# run: shifts 1 31 => (-2147483648, 0, 0)
# run: quotients_of_lowest [0,0] -9223372036854775808 => out = [-9, -28087]
# run: signs_of_zero_sums 0 0 => (1.0, 1.0, 1.0, 1.0, -1.0)
# run: lowest -9223372036854775808 => (-9223372036854775808, -9223372036854775808)
# run: roundings -2.5 => (-2, -3, -2, -2, 2.5)
# run: roundings 3.5 => (4, 3, 4, 3, 3.5)
# run: extremes 1 nan => (1.0, 1.0, nan, nan)
# run: extremes nan 1 => (nan, nan, nan, nan)
# run: signed_zeros 0.0 -0.0 => (0.0, -0.0, -0.0, 0.0)
# run: classify inf => (False, True, False, True)
# run: classify nan => (True, False, False, True)
# run: classify -0.0 => (False, False, True, False)
# run: booleans True True => (2, -1, True, False)
# run: halves [2048,1] => 2049.0; x = [2048.0,1.0]
# run: brain_float 257 => 256.0
# run: brain_float 259 => 260.0
# run: library 0.5 => ~(0.479425538604203, 0.4636476090008061, 1.118033988749895, 0.5204998778130465, -1.0)
# run: local_mixes 1 2.5 => 3.5
# run: local_counts_in_i64 2147483647 => 4294967294
# run: local_takes_f32 16777216 => 16777216.0
# run: local_takes_u64 18446744073709551615 => 9223372036854775807
# run: local_widens_later 3 => 0.375
# run: declared_locals 300 => (44, 0, 0.0)
import math

from ndt import Array1, bf16, f16, f32, f64, i8, i16, i32, i64, kernel, maximum, minimum, prange, u8, u16, u32, u64


@kernel
def narrow_sum(a: u8, b: u8) -> tuple[int, u8, int]:
    return a + b, a + b, ~a


@kernel
def mixed_signs(a: i32, b: u32) -> tuple[int, bool, bool]:
    return a + b, a == b, a < b


@kernel
def signed_with_u64(a: i64, b: u64) -> tuple[u64, bool, bool]:
    return a + b, a < b, a == b


@kernel
def widened_literal(a: i32) -> int:
    return a + 4294967296


@kernel
def wraps_in_i32(a: i32) -> tuple[int, int]:
    return a + 1, a * 2


@kernel
def literal_stays_f32(x: f32) -> tuple[f64, f64]:
    return x + 1.0, x + f64(1)


@kernel
def float_literal_with_int(n: i32) -> f64:
    return n * 0.5


@kernel
def int_with_f32(n: i64, x: f32) -> f64:
    return n + x


@kernel
def folds_first(x: f32) -> f32:
    return x + (16777217.0 - 16777216.0)


@kernel
def saturates(x: float) -> tuple[i8, u8, i64, u64]:
    return i8(x), u8(x), i64(x), u64(x)


@kernel
def wraps(n: int) -> tuple[i8, u16, u32, bool]:
    return i8(n), u16(n), n, bool(n)


@kernel
def by_zero(a: int, b: int) -> tuple[int, int, float]:
    return a // b, a % b, a / b


@kernel
def by_constants(a: int) -> tuple[int, int, int, int, int, int]:
    return a // 2, a % 2, a // 3, a % 3, a // -4, a % -4


@kernel
def float_floor(a: float, b: float) -> tuple[float, float]:
    return a // b, a % b


@kernel
def powers(a: int, n: int) -> tuple[int, float, int, int]:
    return a**n, a**-2, a**3, a**0


@kernel
def shifts(a: i32, n: int) -> tuple[int, int, int]:
    return a << n, a >> n, u32(a) >> n


@kernel
def lowest(a: int) -> tuple[int, int]:
    return -a, abs(a)


@kernel
def roundings(x: float) -> tuple[int, int, int, int, float]:
    return round(x), math.floor(x), math.ceil(x), math.trunc(x), abs(x)


@kernel
def extremes(a: float, b: float) -> tuple[float, float, float, float]:
    return min(a, b), max(a, b), minimum(a, b), maximum(a, b)


@kernel
def signed_zeros(a: float, b: float) -> tuple[float, float, float, float]:
    return min(a, b), max(b, a), -a, abs(b)


@kernel
def classify(x: f32) -> tuple[bool, bool, bool, bool]:
    return math.isnan(x), math.isinf(x), math.isfinite(x), bool(x)


@kernel
def booleans(a: bool, b: bool) -> tuple[int, int, bool, bool]:
    return a + b, -a, a & b, a ^ b


@kernel
def halves(x: Array1[f16]) -> f32:
    wide = x[0] + x[1]
    x[0] = wide
    return wide


@kernel
def brain_float(x: f32) -> f32:
    return bf16(x)


@kernel
def library(x: float) -> tuple[float, float, float, float, float]:
    return math.sin(x), math.atan2(x, 1), math.hypot(x, 1), math.erf(x), math.log2(x)


@kernel
def local_mixes(n: int, x: float) -> float:
    value = n
    value += x
    return value


@kernel
def local_counts_in_i64(a: i32) -> int:
    total = 0
    total += a
    total += a
    return total


@kernel
def local_takes_f32(x: f32) -> f64:
    total = 1.0
    total += x
    return total


@kernel
def local_takes_u64(a: u64) -> u64:
    value = 0
    if a:
        value = a
    return value // 2


@kernel
def local_widens_later(n: int) -> float:
    earlier = 0
    value = 3
    for _ in range(n + 1):
        earlier = value
        value = value / 2
    return earlier


@kernel
def declared_locals(n: int) -> tuple[int, int, float]:
    small: u8 = n
    count: int
    weight: f32
    return small, count, weight


@kernel
def quotients_of_lowest(out: Array1[int], a: int) -> None:
    for i in prange(0, len(out), 2):
        out[i] += i16(abs(a) // 32767)
    for i in prange(1, len(out), 2):
        out[i] += i16(abs(a) // -7)


def sign_of(x):
    return math.copysign(1.0, x)


@kernel
def signs_of_zero_sums(n: int, x: float) -> tuple[float, float, float, float, float]:
    return (
        sign_of(-f64(n) + 0.0),
        sign_of(0.0 + -f64(n)),
        sign_of(-abs(x) + 0.0),
        sign_of(-f64(n) - -0.0),
        sign_of(-0.0 + -f64(n)),
    )


@kernel
def i32_equals_u64(a: i32, b: u64) -> bool:
    return int(a) == b
