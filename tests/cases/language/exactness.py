# run: powers 128 => (6.103515625e-05, 2097152.0, 1e+22, 0.001, 1000.0)
# run: truncates -0.5 => (0.0, 0.0)
# run: keeps_its_type 1 16777217 3 => 16777216.0
# run: inferred_wraps 5 => 4
# run: exact_extremes 1 -1 => (1, 1)
# run: skips_nan [1.5,-2.5,0.1,nan] => (1.5, -2.5)
# run: steps_to_the_top 9223372036854775000 5 => 3
# run: rounds_once 1 => (True, True)
# run: whole_words 3 => (645664597830827400, 0.5)
# raises: bad_modulus 0 => no modulus of 0
import math

from ndt import Array1, bf16, f32, i16, kernel, maximum, prange, u8, u64


@kernel
def powers(n: int) -> tuple[float, float, float, float, f32]:
    return n**-2, float(n) ** 3, math.pow(10, n - 106), 10.0 ** (125 - n), f32(10) ** f32(n - 125)


@kernel
def truncates(x: float) -> tuple[float, f32]:
    return i16(x), math.trunc(f32(x))


@kernel
def keeps_its_type(x: f32, y: int, u: u8) -> float:
    return y if u < 300 else x


@kernel
def inferred_wraps(a: u64) -> u64:
    v = -1
    v += a
    return v


@kernel
def exact_extremes(a: u64, b: int) -> tuple[u64, u64]:
    return max(a, b), maximum(a, b)


@kernel
def skips_nan(x: Array1[float]) -> tuple[float, float]:
    high, low = -math.inf, math.inf
    for i in prange(len(x)):
        high = max(x[i], high)
        low = min(x[i], low)
    return high, low


@kernel
def steps_to_the_top(start: int, step: u8) -> int:
    turns = 0
    for _ in range(start, 2**63 - 1, step + 300):
        turns += 1
    return turns


# Just above a tie, which a first rounding to f64 would land on.
@kernel
def rounds_once(n: int) -> tuple[bool, bool]:
    return bf16(2**60 + 2**52 + n) > 2**60, bf16(2**60 + 2**52 + 1) > 2**60


@kernel
def whole_words(h: u64) -> tuple[u64, float]:
    return (h * 6364136223846793005 + 1) % 2**64, (h - 3 + 2**63) / 2**64


@kernel
def bad_modulus(n: int) -> int:
    return pow(2, 5, n)
