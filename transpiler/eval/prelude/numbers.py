"""The functions of `math`, and the forms of `round` and `pow`, that C's library lacks."""

from math import copysign, fabs, fma, hypot, inf, isfinite, isinf, isnan, ldexp, nextafter, sqrt
from typing import Annotated, Any

from ndt import Int, f64, i64, logb, rint, trunc, u64

POWERS_OF_TEN = [10.0**n for n in range(23)]  # all that are exact


def gcd[A: Int, B: Int](a: A, b: B) -> Any:
    x, y = abs(a), abs(b)
    while y:
        x, y = y, x % y
    return abs(x)


def _product(a: Any, b: Any) -> Any:
    """Of two positive integers. One that has wrapped on its way here is negative."""
    if b < 0 or a * b // b != a:
        raise OverflowError("the result does not fit in its integer type")
    return a * b


def lcm[A: Int, B: Int](a: A, b: B) -> Any:
    return _product(abs(a) // gcd(a, b), abs(b)) if a and b else 0


def isqrt[T: Int](n: T) -> T:
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = min(u64(sqrt(f64(n))), 2**32 - 1)
    while root * root > n:
        root -= 1
    while root < 2**32 - 1 and (root + 1) * (root + 1) <= n:
        root += 1
    return root


def perm[N: Int](n: N, k: Any = None) -> int:
    if k is None:
        return perm(n, n)
    if n < 0 or k < 0:
        raise ValueError("perm() and factorial() take no negative number")
    if k > n:
        return 0
    ways = 1
    for i in range(k):
        ways = _product(ways, int(n - i))
    return ways


def factorial[T: Int](n: T) -> int:
    return perm(n, n)


def comb[N: Int, K: Int](n: N, k: K) -> int:
    if n < 0 or k < 0:
        raise ValueError("comb() takes no negative number")
    if k > n:
        return 0
    ways = 1
    for i in range(min(k, n - k)):
        common = gcd(ways, i + 1)  # divided out first, so that only a result that is too large overflows
        ways = _product(ways // common, int((n - i) // ((i + 1) // common)))
    return ways


def frexp(x: Any) -> Any:
    exponent = int(logb(x)) + 1 if x and isfinite(x) else 0
    return ldexp(x, -exponent), exponent


def modf(x: Any) -> Any:
    return copysign(0.0 if isinf(x) else x - trunc(x), x), trunc(x)


def ulp(x: Any) -> Any:
    size = fabs(x)
    above = nextafter(size, inf)
    return size if isinf(size) else size - nextafter(size, 0.0) if isinf(above) else above - size


def isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    if isinf(a) or isinf(b):
        return a == b
    return fabs(a - b) <= max(rel_tol * fabs(a), rel_tol * fabs(b), abs_tol)


def dist(p: Any, q: Any) -> Any:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    length = 0.0
    for a, b in zip(p, q, strict=False):
        length = hypot(length, 1.0 * a - b)
    return length


def fsum(values: Any) -> float:
    """Keeps the exact sum as floats that do not overlap, smallest first, and rounds once."""
    parts: Annotated[list[f64], 128] = [0.0] * 128
    count = 0
    special = 0.0
    for value in values:
        x = f64(value)
        kept = 0
        for i in range(count if isfinite(x) else 0):
            large, small = (x, parts[i]) if fabs(x) >= fabs(parts[i]) else (parts[i], x)
            x = large + small
            lost = small - (x - large)
            if lost:
                parts[kept] = lost
                kept += 1
        if not isfinite(x):
            special += x
            continue
        assert kept < 128, "fsum() has too many partial sums"
        parts[kept] = x
        count = kept + 1
    if special:
        return special
    total = lost = 0.0
    while count and not lost:
        count -= 1
        before = total
        total += parts[count]
        lost = parts[count] - (total - before)
    # What was lost may be a tie, which the parts below it break.
    if count and (lost < 0) == (parts[count - 1] < 0) and total + 2 * lost - total == 2 * lost:
        total += 2 * lost
    return total


def _round_float(x: float, digits: int) -> float:
    if not -22 <= digits <= 22:
        raise ValueError(f"round() takes from -22 to 22 digits at run time, not {digits}")
    scale = POWERS_OF_TEN[abs(digits)]
    scaled = fma(x, scale, 0.0) if digits >= 0 else x / scale  # the fma cannot fuse with what follows
    if isnan(x) or fabs(scaled) >= 2**53:
        return x
    lost = fma(x, scale, -scaled) if digits >= 0 else fma(-scaled, scale, x)
    whole = rint(scaled)
    if lost and fabs(scaled - whole) == 0.5:  # not a true tie
        whole = scaled + copysign(0.5, lost)
    return copysign(whole / scale if digits >= 0 else whole * scale, x)


def _round_integer[T: Int](n: T, digits: int) -> T:
    if digits >= 0 or digits < -19:
        return n if digits >= 0 else 0
    unit = u64(10) ** -digits
    count, rest = divmod(_size(n), unit)
    count += rest > unit // 2 or (rest == unit // 2 and count % 2 == 1)
    return -count * unit if n < 0 else count * unit


def _size(n: Any) -> u64:
    return -u64(n) if n < 0 else u64(n)


def _add_modulo(a: u64, b: u64, modulus: u64) -> u64:
    return a - (modulus - b) if a >= modulus - b else a + b


def _multiply_modulo(a: u64, b: u64, modulus: u64) -> u64:
    if modulus <= 2**32:
        return a * b % modulus
    product = u64(0)
    while b:
        if b & 1:
            product = _add_modulo(product, a, modulus)
        a, b = _add_modulo(a, a, modulus), b >> 1
    return product


def _power_modulo[B: Int, E: Int, M: Int](base: B, exponent: E, modulus: M) -> M:
    if modulus == 0:
        raise ValueError("pow() takes no modulus of 0")
    if exponent < 0:
        raise ValueError("pow() with a modulus takes no negative exponent at run time")
    size = _size(modulus)
    factor = (size - _size(base) % size) % size if base < 0 else u64(base) % size
    result = u64(1) % size
    while exponent:
        if exponent & 1:
            result = _multiply_modulo(result, factor, size)
        factor, exponent = _multiply_modulo(factor, factor, size), exponent >> 1
    return i64(result - size) if modulus < 0 and result else result
