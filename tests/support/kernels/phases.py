from ndt import Array1, Array2, f64, kernel, prange


@kernel
def pascal(a: Array1[f64], b: Array1[f64], steps: int) -> None:
    for _ in range(steps):
        for i in prange(len(a)):
            b[i] = a[i - 1] + a[i]
        a, b = b, a


def total_of(x: Array1[f64]) -> f64:
    total = 0.0
    for i in prange(len(x)):
        total += x[i]
    return total


def shift(x: Array1[f64], amount: f64) -> None:
    for i in prange(len(x)):
        x[i] += amount


@kernel
def subtract_peak(x: Array1[f64]) -> None:
    peak = -1000.0
    for i in prange(len(x)):
        peak = max(peak, x[i])
    for i in prange(len(x)):
        x[i] -= peak


@kernel
def halve_until(x: Array1[f64], limit: f64) -> int:
    rounds = 0
    while True:
        size = 0.0
        for i in prange(len(x)):
            x[i] /= 2
            size += abs(x[i])
        rounds += 1
        if size <= limit:
            return rounds


@kernel
def serial_between(x: Array1[f64], out: Array1[f64]) -> f64:
    for i in prange(len(x)):
        out[i] = 2 * x[i]
    for i in range(1, len(out)):
        out[i] += out[i - 1]
    last = out[-1]
    out[0] = 5
    for i in prange(len(x)):
        out[i] -= last
    return last + out[0]


@kernel
def bound_from_an_array(count: Array1[int], x: Array1[f64]) -> None:
    count[0] += 1
    if count[0] > 1:
        for i in prange(count[0]):
            x[i] += 1


@kernel
def add_own_total(x: Array1[f64]) -> f64:
    shift(x, total_of(x))
    return total_of(x)


@kernel
def add_row_totals(a: Array2[f64]) -> None:
    for i in prange(len(a)):
        shift(a[i], total_of(a[i]))


@kernel
def gather(x: Array1[f64], at: Array1[int], out: Array1[f64]) -> None:
    for i in prange(len(at)):
        assert at[i] != 13, "unlucky"
        out[i] = x[at[i]]
