"""Filters whose taps are known at compile time, in the ways that people write them."""

from ndt import Array1, Array2, atomic_add, f32, f64, i32, i64, kernel, prange, ref, unroll

SIDE = 9
TAPS = SIDE * SIDE
WEIGHTS = tuple(k * k % 7 - 3 for k in range(TAPS))


@kernel
def in_order(x: Array1[f32], y: Array1[f32]) -> None:
    for i in prange(len(y)):
        total = 0.0
        for k, weight in enumerate(WEIGHTS):
            total += weight * x[i + k]
        y[i] = total


@kernel
def from_the_end(x: Array1[i32], y: Array1[i32]) -> None:
    for i in prange(len(y)):
        y[i] = sum(weight * x[i - k] for k, weight in enumerate(WEIGHTS))


@kernel
def hinted(x: Array1[f64], weights: Array1[f64], y: Array1[f64]) -> None:
    for i in prange(len(y)):
        total = 0.0
        for k in unroll(range(TAPS)):
            total += weights[k] * x[i + k]
        y[i] = total


@kernel
def serial(x: Array1[f64], y: Array1[f64]) -> f64:
    last = 0.0
    for i in range(len(y)):
        last = 0.0
        for k, weight in enumerate(WEIGHTS):
            last += weight * x[i + k]
        y[i] = last % 5
    return last


@kernel
def accumulated(x: Array1[f64], y: Array1[f64]) -> None:
    for i in range(len(y)):
        for k, weight in enumerate(WEIGHTS):
            y[i] += weight * x[i + k]


def window(x: Array1[f64], first: i64) -> f64:
    return sum(WEIGHTS[k] * x[first + k] for k in range(TAPS))


@kernel
def every_other(x: Array1[f64], y: Array1[f64]) -> None:
    for i in range(len(y) - 1, -1, -2):
        y[i] = window(x, i)


@kernel
def padded(x: Array1[f64], y: Array1[f64]) -> None:
    for i in prange(len(y)):
        total = 0.0
        for k, weight in enumerate(WEIGHTS):
            at = i - k
            if at >= 0:
                total += weight * x[at]
        y[i] = total


@kernel
def clamped_energy(x: Array1[f64]) -> f64:
    energy = 0.0
    for i in prange(len(x)):
        energy += sum(weight * x[min(i + k, len(x) - 1)] for k, weight in enumerate(WEIGHTS)) ** 2
    return energy


@kernel
def gathered(x: Array1[f64], starts: Array1[i64], y: Array1[f64]) -> None:
    for i in range(len(y)):
        start = starts[i]
        y[i] = sum(weight * x[start + k] for k, weight in enumerate(WEIGHTS))


@kernel
def inside(x: Array2[f32], y: Array2[f32]) -> None:
    for i in prange(x.shape[0] - SIDE + 1):
        for j in prange(x.shape[1]):
            if j + SIDE <= x.shape[1]:
                y[i, j] = sum(WEIGHTS[a * SIDE + b] * x[i + a, j + b] for a in range(SIDE) for b in range(SIDE))
            else:
                y[i, j] = -1


@kernel
def last_kept(x: Array1[f64], y: Array1[f64]) -> i64:
    last = -1
    for i in range(len(y)):
        total = sum(weight * x[i + k] for k, weight in enumerate(WEIGHTS))
        if total < 1:
            continue
        last = i
        y[i] = total + sum(weight * x[i + k] for k, weight in enumerate(WEIGHTS))
    return last


@kernel
def until_zero(x: Array1[f64], y: Array1[f64]) -> i64:
    done = 0
    for i in range(len(y)):
        total = sum(weight * x[i + k] for k, weight in enumerate(WEIGHTS))
        if total == 0:
            break
        done = i + 1
        y[i] = total + sum(weight * x[i + k] for k, weight in enumerate(WEIGHTS))
    return done


@kernel
def bordered(x: Array1[f64], y: Array1[f64]) -> None:
    for i in prange(len(x)):
        if i < TAPS - 1:
            y[i] = -1
            continue
        y[i] = sum(weight * x[i - k] for k, weight in enumerate(WEIGHTS))


@kernel
def signs(x: Array1[i32], y: Array1[i32]) -> None:
    """The outputs past the last whole window must read nothing."""
    for i in prange(len(y)):
        if i + TAPS <= len(x) and sum(weight * x[i + k] for k, weight in enumerate(WEIGHTS)) > 0:
            y[i] = 1
        else:
            y[i] = 0 if i + TAPS > len(x) else sum(weight * x[i + k] for k, weight in enumerate(WEIGHTS))


@kernel
def binned(x: Array1[i32], counts: Array1[i32], y: Array1[i32]) -> None:
    """With its index, the counted element is exactly as long as a piece."""
    for i in prange(len(y)):
        y[i] = sum(weight * x[i + k] for k, weight in enumerate(WEIGHTS))
        atomic_add(ref(counts[sum(x[i + k] for k in range(31)) & 3]), x[i])
