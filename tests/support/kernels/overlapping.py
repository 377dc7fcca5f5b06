"""Kernels to call with arguments that overlap. They are plain Python too."""

from ndt import Array1, Array2, i32, kernel, prange, u64


@kernel
def add(x: Array1[float], y: Array1[float], out: Array1[float]) -> None:
    for i in prange(len(out)):
        out[i] = x[i] + 2 * y[i]


@kernel
def copy_some(x: Array1[float], out: Array1[float], n: int) -> None:
    for i in prange(n):
        out[i] = x[i]


@kernel
def copy_between(x: Array1[float], out: Array1[float], low: int, high: int) -> None:
    for i in prange(low, high):
        out[i] = x[i] + 1


def blend(u, out):
    for i in prange(1, u.shape[0] - 1):
        for j in prange(1, u.shape[1] - 1):
            out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]


@kernel
def step(u: Array2[float], out: Array2[float]) -> None:
    blend(u, out)


@kernel
def steps(u: Array2[float], spare: Array2[float], n: int) -> None:
    for _ in range(n):
        blend(u, spare)
        u, spare = spare, u


@kernel
def red(u: Array2[float], out: Array2[float]) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in range(1 + i % 2, u.shape[1] - 1, 2):
            out[i, j] = u[i - 1, j] + u[i, j + 1]


@kernel
def subtract_row(a: Array2[float], row: Array1[float], first: int) -> None:
    for i in prange(first, a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] -= row[j]


@kernel
def gather(x: Array1[float], order: Array1[int], out: Array1[float]) -> None:
    for i in prange(len(order)):
        out[i] = x[order[i]]


@kernel
def maybe_reversed(x: Array1[float], out: Array1[float], reverses: bool) -> None:
    if reverses:
        for i in prange(len(x)):
            out[i] = x[len(x) - 1 - i]
    else:
        for i in prange(len(x)):
            out[i] = -x[i]


@kernel
def in_order(x: Array1[float], out: Array1[float]) -> None:
    for i in range(len(out)):
        out[i] = x[i] + 1


@kernel
def reversed_by_seed(x: Array1[float], out: Array1[float], low: int, high: u64) -> None:
    if i32(low) < 0 or high > 2**63:
        for i in prange(len(x)):
            out[i] = x[len(x) - 1 - i]


@kernel
def total_and_double(x: Array1[float], total: Array1[float], out: Array1[float]) -> None:
    for i in prange(len(x)):
        total[0] += x[i]
        out[i] *= 2


@kernel
def copy_inwards(x: Array2[float], out: Array2[float]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            out[i, j] = x[i, j] if j else x[i, j + 1]


@kernel
def add_to_segments(ends: Array1[int], out: Array1[float]) -> None:
    for i in prange(len(ends) - 1):
        for k in range(ends[i], ends[i + 1]):
            out[k] += i


@kernel
def count_in_rows(keys: Array2[int], out: Array2[float]) -> None:
    for i in prange(keys.shape[0]):
        for j in range(keys.shape[1]):
            out[i, keys[i, j]] += 1
