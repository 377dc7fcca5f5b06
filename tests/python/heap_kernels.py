"""Kernels that make arrays with the compiler's own primitive, so that no fusion takes an allocation away."""

from dataclasses import dataclass

from ndt import Array1, Array2, f64, i64, kernel, prange, ref, u8
from ndt._arrays import allocate


def filled(n: int, value: float) -> Array1[f64]:
    a = allocate((n,), f64)
    for i in prange(n):
        a[i] = value + i
    return a


def total(a: Array1[f64]) -> float:
    result = 0.0
    for i in prange(len(a)):
        result += a[i]
    return result


@kernel
def table(n: int, m: int) -> Array2[f64]:
    a = allocate((n, m), f64)
    for i in prange(n):
        for j in prange(m):
            a[i, j] = 10 * i + j
    return a


@kernel
def untouched(n: int, m: int) -> Array2[u8]:
    return allocate((n, m), u8)


@kernel
def parts(x: Array1[f64]) -> tuple[Array1[f64], tuple[int, Array1[f64]], Array1[f64]]:
    a = filled(len(x), 0.5)
    return a[::-2], (len(x), a[1:]), x[1::2]


@kernel
def tail(x: Array1[f64], start: int) -> Array1[f64]:
    return x[start:]


@kernel
def fibonacci(n: int, steps: int) -> tuple[Array1[f64], Array1[f64]]:
    a, b = filled(n, 0.0), filled(n, 1.0)
    first = b[1:]
    for _ in range(steps):
        c = allocate((n,), f64)
        for i in prange(n):
            c[i] = (a[i] + b[i]) % 1009
        a, b = b, c
    return b, first


@kernel
def growing(n: int, steps: int) -> float:
    x = filled(1, 0.0)
    for step in range(1, steps + 1):
        longer = filled(n * step, 1.0)
        longer[0] = x[0] + 1
        x = longer
    return x[0]


@kernel
def held_in_other_ways(n: int) -> float:
    pair = (filled(n, 1.0), 2)
    whole = filled(n, 100.0)
    element = ref(whole[1])
    noise = 0.0
    for step in range(4):
        noise += total(filled(n, 7.0 * step))
    return total(pair[0]) + element[0] + noise


def merge_sorted(x: Array1[f64]) -> Array1[f64]:
    if len(x) < 2:
        return x
    left = merge_sorted(x[: len(x) // 2])
    right = merge_sorted(x[len(x) // 2 :])
    out = allocate((len(x),), f64)
    i, j = 0, 0
    for k in range(len(x)):
        if j == len(right) or (i < len(left) and left[i] <= right[j]):
            out[k] = left[i]
            i += 1
        else:
            out[k] = right[j]
            j += 1
    return out


@kernel
def merge_sort(x: Array1[f64]) -> Array1[f64]:
    return merge_sorted(x)


@kernel
def medians(a: Array2[f64], out: Array1[f64]) -> None:
    for i in prange(len(out)):
        out[i] = merge_sorted(a[i])[a.shape[1] // 2]


@kernel
def chosen_by_data(x: Array1[f64], steps: int) -> Array1[f64]:
    best = filled(4, -1.0)
    for step in range(steps):
        trial = filled(4, 1.0 * step)
        if x[step] > 0:
            best = trial
    return best


@kernel
def positive(x: Array1[f64]) -> Array1[f64]:
    count = 0
    for i in prange(len(x)):
        count += x[i] > 0
    out = allocate((count,), f64)
    count = 0
    for i in range(len(x)):
        if x[i] > 0:
            out[count] = x[i]
            count += 1
    return out


@kernel
def small_vectors(a: Array2[f64], out: Array1[f64], steps: int) -> None:
    for i in prange(len(out)):
        x = allocate((3,), f64)
        for k in range(3):
            x[k] = a[i, k]
        before = x
        for _ in range(steps):
            turned = allocate((3,), f64)
            for k in range(3):
                turned[k] = (x[(k + 1) % 3] + before[k]) % 101
            before, x = x, turned
        out[i] = x[0] + 2 * x[1] + 3 * before[2]


@kernel
def row_copies(a: Array2[f64], out: Array1[f64], steps: int) -> None:
    for i in prange(len(out)):
        x = a[i]
        for _ in range(steps):
            turned = allocate((len(x),), f64)
            for k in prange(len(x)):
                turned[k] = x[len(x) - 1 - k] + k
            x = turned
        out[i] = total(x) + x[0]


@kernel
def prefixes(a: Array2[f64], out: Array2[f64]) -> None:
    for i in prange(out.shape[0]):
        for j in prange(out.shape[1]):
            out[i, j] = total(filled(len(a[i, :j]), a[i, j]))


@kernel
def private_scratch(a: Array2[f64], out: Array1[f64]) -> None:
    """Each column has its own counts, though its inner loops would suit lanes or a group of threads."""
    for j in prange(len(out)):
        counts = allocate((100,), f64)
        for k in prange(100):
            counts[k] = 0
        for i in range(a.shape[0]):
            counts[int(a[i, j])] += 1
        weighted = 0.0
        for k in prange(100):
            weighted += counts[k] * counts[k] * k
        out[j] = weighted


@kernel
def ragged(lengths: Array1[i64]) -> float:
    result = 0.0
    for i in prange(len(lengths)):
        result += total(filled(lengths[i], 1.0))
    return result


@kernel
def fails_late(n: int, at: int) -> Array1[f64]:
    a = filled(n, 0.0)
    for i in prange(n):
        a[i] = filled(n, 1.0)[at]
    return a


@dataclass
class State:
    now: Array1[f64]
    before: Array1[f64]


def advance(state: State, depth: int) -> None:
    state.before = state.now
    state.now = filled(len(state.now), state.now[1])
    noise = filled(len(state.now), -5.0)
    state.now[0] += state.before[2] + noise[3]
    if depth > 0:
        advance(state, depth - 1)


@kernel
def in_a_dataclass(n: int, steps: int) -> tuple[Array1[f64], Array1[f64]]:
    state = State(filled(n, 0.0), filled(n, 1.0))
    for _ in range(steps):
        advance(state, 2)
    return state.now, state.before
