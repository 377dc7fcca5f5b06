"""Each kernel applies Python's functions to the rows of its input."""

import math

from ndt import Array1, Array2, kernel, prange


@kernel
def integers(x: Array2[int], out: Array2[int]) -> None:
    for i in prange(len(x)):
        a, b, c = x[i, 0], x[i, 1], x[i, 2]
        results = (
            math.gcd(a, b),
            math.gcd(a, b, c),
            math.lcm(a % 2**30, b % 2**30),
            math.isqrt(abs(a)),
            math.factorial(a % 21),
            math.comb(a % 67, b % 67),
            math.perm(a % 21, b % 21),
            pow(a, abs(b), c or 1),
            round(a // 2, b % 22 - 20),
            a.bit_length(),
            a.bit_count(),
        )
        for k, result in enumerate(results):
            out[i, k] = result


@kernel
def reals(x: Array2[float], digits: Array1[int], out: Array2[float]) -> None:
    for i in prange(len(x)):
        a, b = x[i, 0], x[i, 1]
        results = (
            round(a, digits[i]),
            round(a, 2),
            *math.frexp(a),
            *math.modf(a),
            math.ulp(a),
            math.isclose(a, b, rel_tol=0.5),
            math.fsum(x[i]),
            math.fsum((a, b)),
            a.is_integer(),
        )
        for k, result in enumerate(results):
            out[i, k] = result
