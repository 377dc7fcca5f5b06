from ndt import Array1, Array2, complex64, complex128, f64, i64, kernel, prange
from ndt._arrays import allocate


@kernel
def table(n: int, m: int) -> Array2[f64]:
    a = allocate((n, m), f64)
    for i in prange(n):
        for j in prange(m):
            a[i, j] = 10 * i + j
    return a


@kernel
def parts(x: Array1[f64]) -> tuple[Array1[f64], int, Array1[f64], Array1[f64]]:
    a = allocate((len(x),), f64)
    for i in prange(len(x)):
        a[i] = 2 * x[i]
    return a[::-1], len(x), a[1:], x[1:]


@kernel
def count_up(n: int, steps: int, last: int) -> float:
    x = allocate((n,), f64)
    x[last] = 0
    for _ in range(steps):
        y = allocate((n,), f64)
        y[last] = x[last] + 1
        x = y
    return x[last]


@kernel
def ragged(lengths: Array1[i64]) -> int:
    total = 0
    for i in prange(len(lengths)):
        row = allocate((lengths[i],), i64)
        for k in range(len(row)):
            row[k] = k
        total += row[-1]
    return total


@kernel
def turned(z: Array1[complex128], by: complex64, scale: f64, shift: complex) -> tuple[complex64, complex]:
    return by * by, z[0] * by * scale + shift
