"""Long sums, in each shape of loop."""

from ndt import Array1, Array2, f32, kernel, prange


@kernel
def in_order(x: Array1[f32]) -> f32:
    total = 0.0
    for v in x:
        total += v
    return total


@kernel
def declared(x: Array1[f32]) -> f32:
    total: f32 = 0
    for v in x:
        total += v
    return total


@kernel
def backwards(x: Array1[f32]) -> f32:
    total = 0
    for i in range(len(x) - 1, -1, -1):
        total -= -x[i]
    return total


@kernel
def until_the_end(x: Array1[f32]) -> f32:
    total, i = 0.0, 0
    while True:
        if i == len(x):
            return total
        total = x[i] + total
        i += 1


@kernel
def with_a_break(x: Array1[f32]) -> f32:
    total = 0.0
    for i in range(2 * len(x)):
        if i == len(x):
            break
        total += x[i]
    return total


@kernel
def restarted(x: Array1[f32]) -> f32:
    total = 0.0
    for i in range(-3000, len(x)):
        total += x[i] if i >= 0 else 1
        if i == -1:
            total = 0.0
    return total


def add(p, q):
    return p[0] + q[0], p[1] + q[1]


@kernel
def in_a_tuple(x: Array1[f32]) -> f32:
    pair = (0.0, 0.0)
    for v in x:
        pair = add(pair, (f32(1), v))
    return pair[1] if pair[0] == len(x) else -1


def added_to(x, total):
    for v in x:
        total += v
    return total


@kernel
def from_a_parameter(x: Array1[f32]) -> f32:
    return added_to(x, 0.0)


@kernel
def in_parallel(x: Array1[f32]) -> f32:
    total: f32 = 0
    for i in prange(len(x)):
        total += x[i]
    return total


@kernel
def into_an_element(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(x)):
        out[0] += x[i]


@kernel
def running(x: Array1[f32], out: Array1[f32]) -> None:
    total = 0.0
    for i in range(len(x)):
        total += x[i]
        out[i] = total


@kernel
def nested(a: Array2[f32], out: Array1[f32]) -> None:
    total = 0.0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            total += a[i, j]
    out[0] = total


@kernel
def parallel_outside(a: Array2[f32], out: Array1[f32]) -> None:
    total: f32 = 0
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            total += a[i, j]
    out[0] = total


@kernel
def parallel_throughout(a: Array2[f32], out: Array1[f32]) -> None:
    total: f32 = 0
    for i in prange(a.shape[0]):
        for j in prange(a.shape[1]):
            total += a[i, j]
    out[0] = total


@kernel
def parallel_inside(a: Array2[f32], out: Array1[f32]) -> None:
    total: f32 = 0
    for i in range(a.shape[0]):
        for j in prange(a.shape[1]):
            total += a[i, j]
    out[0] = total


@kernel
def rows_in_parallel(a: Array2[f32], out: Array1[f32]) -> None:
    for i in prange(a.shape[0]):
        total: f32 = 0
        for j in prange(a.shape[1]):
            total += a[i, j]
        out[i] = total


@kernel
def rows_in_order(a: Array2[f32], out: Array1[f32]) -> None:
    for i in prange(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j]
        out[i] = total


@kernel
def columns_in_order(a: Array2[f32], out: Array1[f32]) -> None:
    for j in prange(a.shape[1]):
        total = 0.0
        for i in range(a.shape[0]):
            total += a[i, j]
        out[j] = total


@kernel
def columns_into_elements(a: Array2[f32], out: Array1[f32]) -> None:
    for j in prange(len(out)):
        out[j] = 0
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            out[j] += a[i, j]


@kernel
def rows_in_f64(a: Array2[float], out: Array1[float]) -> None:
    for i in prange(a.shape[0]):
        total = 0.0
        for j in prange(a.shape[1]):
            total += a[i, j]
        out[i] = total


@kernel
def many_terms_per_iteration(x: Array1[f32], n: int) -> tuple[f32, f32, f32, f32]:
    pairs = fixed = unrolled = short = 0.0
    for i in prange(len(x)):
        for j in range(n):
            pairs += x[i] * x[j]
    for i in prange(len(x)):
        for j in range(200):
            fixed += x[i] * x[j]
    for i in prange(len(x)):
        for j in tuple(range(40)):
            unrolled += x[i] * x[j]
    for i in prange(len(x)):
        for j in range(8):
            short += x[i] * x[j]
    return pairs, fixed, unrolled, short


@kernel
def a_block_per_iteration(x: Array1[f32], iterations: int) -> f32:
    total = 0.0
    for _ in range(iterations):
        for k in tuple(range(130)):
            total += x[k]
    return total
