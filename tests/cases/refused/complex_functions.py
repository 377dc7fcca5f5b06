"""The functions and reductions that take no complex numbers."""

import cmath
import math

from ndt import Array1, Complex, Vector, complex64, erf, kernel, prange, reduction


@kernel
def functions(z: complex) -> None:
    print(erf(z))  # refused: erf() takes no complex number
    print(math.floor(z))  # refused: expected a real number
    print(round(z))  # refused: expected a real number
    print(cmath.rect(z, 1))  # refused: expected a real number
    print(cmath.exp(z, z))  # refused: takes 1 argument
    print(f"{z:10.2f}")  # refused: is not supported on a run-time complex128
    print(Vector[complex64, 2]())  # refused: a real number type


@kernel
def product(zs: Array1[complex]) -> complex:
    total = 1 + 0j
    for i in prange(len(zs)):
        total *= zs[i]  # refused: is set outside this prange
    return total


def same[T: Complex](z: T) -> T:
    return z


@reduction(identity=0, map=same, spread=lambda z, total: z / total)  # refused: takes and gives real numbers
def shares[S](a: S, b: S) -> S:
    return a + b
