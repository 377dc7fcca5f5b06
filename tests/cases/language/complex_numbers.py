"""Complex numbers: literals, operators, conversions, locals, structs and text."""

# run: arithmetic 1 2 3 -4 => (4.0, -2.0, -2.0, 6.0, 11.0, 2.0, -0.2, 0.4)
# run: with_reals 1 2 3 => (4.0, 2.0, 2.0, -2.0, 3.0, 6.0, 0.6, -1.2)
# run: careful_division 1e300 => (1.0, 0.0)
# run: careful_division 1e-300 => (1.0, 0.0)
# run: by_zero 1 -1 => (inf, -inf)
# run: powers 1 2 3 => (-3.0, 4.0, -11.0, -2.0, -11.0, -2.0, 1.0, 0.0)
# run: inexact_powers 1 2 => ~(-0.12, -0.16, 1.2720196, 0.7861514, 0.2291402, 0.2381701)
# run: comparisons 1 0 => (True, False, True, True, False)
# run: comparisons 0 2 => (False, True, True, False, True)
# run: comparisons 0 0 => (False, True, False, False, False)
# run: parts 3 -4 => (3.0, -4.0, 4.0, 5.0, 3.0, 0.0, 3.0, -3.0)
# run: branch_cut 4 => (2.0, 2.0, -2.0)
# run: sizes 1 => (8, 8, 8, 16, 16, 16, 8, 8, 8)
# run: widening 3 => (3.0, 3.0, 0.0, -1.0)
# run: turned 0.1 => 0.1j
# run: escape_time -0.75 0.1 => 33
# run: escape_time 0 0 => 100
# run: parallel_sum 1000 => (499500.0, -1000.0)
# run: long_sum 10000000 => ~(1000000.0, 2000000.0)
# run: roots 1 => (0.0, 1.0, 0.0, 1.0)
# run: roots 2 => (-1.0, 0.0, 2.0, 0.0)
# run: constants => ~(0.7071067811865476, 0.7071067811865476, 5.0, -2.0, 1.5, 0.0)
# run: generic 2 => (4.0, 0.0, -4.0, 2.0, 0.1)
# run: in_struct 2 => (1.0, 4.0, 0.0)
# run: local_array 2 => (3.0, 1.0)
# run: of_cmath 0 2 => ~(2.0, 1.5707963267948966, 1.0, 1.0, 1.0, 2.2661800709135966, True, False)
# run: in_arrays [1+2j,3j] 2j => result = (-10+2j); z = [(-4+2j), (-6+0j)]
# run: atomically 1000 zeros(1) => total = [(499500+1000j)]
# raises: checked_parts [1.0] => IndexError
# prints: shown 1 -2.5 => (1-2.5j) -2.5j (0.1+0j) 1.00-2.50j (2+0.5j) Wave(amplitude=(1-2.5j), count=1)
# raises: in_message 1 -2.5 => bad complex(1.0, -2.5)

import cmath
import math
from typing import Annotated, NamedTuple

from ndt import Array1, Complex, Float, atomic_add, complex64, complex128, f32, kernel, prange, ref, sizeof, sqrt

TURN = cmath.exp(2j * math.pi / 8)
ROOTS = (1, 1j, -1, -1j)
MIXED = [1j, 1j, 2]


class Wave(NamedTuple):
    amplitude: complex
    count: int = 1


SILENCE = Wave(0)


def flat(values):
    return tuple(z.imag if part else z.real for z in values for part in (0, 1))


@kernel
def arithmetic(a: float, b: float, c: float, d: float):
    z, w = complex(a, b), c + d * 1j
    return flat((z + w, z - w, z * w, z / w))


@kernel
def with_reals(a: float, b: float, n: int):
    z = complex(a, b)
    quotient = n / z
    return flat((z + n, n - z, z * n, complex(round(quotient.real, 9), quotient.imag)))


@kernel
def careful_division(size: float):
    z = complex(size, size)
    return flat((z / z,))


@kernel
def by_zero(a: float, b: float):
    return flat((complex(a, b) / (a + b),))


@kernel
def powers(a: float, b: float, n: int):
    z = complex(a, b)
    return flat((z**2, z**3.0, z**n, pow(z, 0)))


@kernel
def inexact_powers(a: float, b: float):
    z = complex(a, b)
    return flat((z**-2, z**0.5, z**1j))


@kernel
def comparisons(a: float, b: float):
    z = complex(a, b)
    return z == 1, z != 1, bool(z), z in ROOTS, (z, 1) == (2j, 1)


@kernel
def parts(a: float, b: float):
    z = complex(a, b)
    return z.real, z.imag, z.conjugate().imag, abs(z), a.real, a.imag, a.conjugate(), (-z).real


@kernel
def branch_cut(a: float):
    z = complex(a)
    return sqrt(-1 * z).imag, sqrt(0 - z).imag, sqrt(-z).imag


def size_of[T](value: T) -> int:
    return sizeof(T)


def scaled(factor, z):
    return factor * z


@kernel
def sizes(x: f32):
    z = complex64(x)
    turn = 1j
    turn *= z
    return (
        size_of(z * 2j),
        size_of(x * 1j),
        size_of(z / 0.5),
        size_of(z * float(x)),
        size_of(z + complex128(1)),
        size_of(int(x) * 1j),
        size_of(turn),
        size_of(scaled(0.5j, z)),
        size_of(z * (1j if x else -1j)),
    )


@kernel
def widening(n: int):
    total = 0
    turn = 1.0
    for _ in range(n):
        total += 1 + 1j
        turn *= 1j
    return total.real, total.imag, abs(turn.real), turn.imag


def turn(z):
    z = z * 1j
    return z


@kernel
def turned(x: float):
    return turn(x)


@kernel
def escape_time(x: float, y: float) -> int:
    z, c, count = 0j, complex(x, y), 0
    while abs(z) <= 2 and count < 100:
        z = z**2 + c
        count += 1
    return count


@kernel
def parallel_sum(n: int):
    total = 0j
    for i in prange(n):
        total += i
        total -= 1j
    return total.real, total.imag


@kernel
def long_sum(n: int):
    total = 0
    for _ in range(n):
        total += complex64(0.1, 0.2)
    return total.real, total.imag


@kernel
def roots(k: int):
    return flat((ROOTS[k], MIXED[k]))


@kernel
def constants():
    return (
        TURN.real,
        TURN.imag,
        abs(3 + 4j),
        ((1 + 2j).conjugate() * 1).imag,
        complex64(1.5).real,
        SILENCE.amplitude.imag,
    )


def product[T: (Float, Complex)](a: T, b: T) -> T:
    return a * b


@kernel
def generic(x: float):
    z = complex64(0, x)
    return product(x, x), product(x, x).imag, product(z, z).real, product(1, z).imag, product(z, 0.05 + 0 * x).imag


@kernel
def in_struct(x: float):
    wave = Wave(complex(0.5, x), 2)
    return flat((wave.amplitude * wave.count,)) + (Wave(x).amplitude.imag,)


@kernel
def local_array(x: float):
    values: Annotated[list[complex], 2] = [1j, 0]
    values[1] = x
    values[1] += 1
    return flat((values[0] + values[1],))


@kernel
def of_cmath(a: float, b: float):
    z = complex(a, b)
    size, angle = cmath.polar(z)
    root, logarithm = cmath.sqrt(z), cmath.log(z, 2)
    return size, angle, *flat((root, logarithm)), cmath.isclose(cmath.rect(size, angle), z), cmath.isnan(z)


@kernel
def in_arrays(z: Array1[complex], factor: complex) -> complex:
    total = 0
    for i in prange(len(z)):
        z[i] *= factor
        total += z[i]
    return total


@kernel
def atomically(n: int, total: Array1[complex]) -> None:
    for i in prange(n):
        atomic_add(ref(total[0]), i + 1j)


@kernel
def checked_parts(x: Array1[float]) -> float:
    return (x[0] + complex(x[1], 1)).imag


@kernel
def shown(a: float, b: float) -> None:
    z = complex(a, b)
    print(z, complex(0, b), complex64(a / 10), f"{z:.2f}", 2 + 0.5j, Wave(z))


@kernel
def in_message(a: float, b: float) -> None:
    raise ValueError(f"bad {complex(a, b)}")
