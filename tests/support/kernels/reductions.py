from ndt import Array1, Array2, atomic_add, atomic_max, atomic_min, exp, f32, f64, i32, i64, kernel, prange, ref, u8


@kernel
def summary[T: (u8, i32, i64, f32, f64)](x: Array1[T], start: T) -> tuple[T, T, T]:
    total: T = start
    low: T = start
    high: T = start
    for i in prange(len(x)):
        total += x[i]
        low = min(low, x[i])
        high = max(x[i], high)
    return total, low, high


@kernel
def product[T: (i64, f64)](x: Array1[T]) -> T:
    result: T = 3
    for i in prange(len(x)):
        result *= x[i]
    return result


@kernel
def positives(x: Array2[f32]) -> tuple[f32, int]:
    total: f32 = 0
    count = 0
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            if x[i, j] > 0:
                total += x[i, j]
                count += 1
    return total, count


@kernel
def total_by_serial_rows(x: Array2[f32]) -> f32:
    total: f32 = 0
    for i in prange(x.shape[0]):
        for j in range(x.shape[1]):
            total += x[i, j]
    return total


@kernel
def total_by_serial_columns(x: Array2[f32]) -> f32:
    total: f32 = 0
    for i in range(x.shape[0]):
        for j in prange(x.shape[1]):
            total += x[i, j]
    return total


@kernel
def matvec(a: Array2[f32], x: Array1[f32], y: Array1[f32]) -> f32:
    largest: f32 = 0
    for i in prange(a.shape[0]):
        row = y[i]
        for j in prange(a.shape[1]):
            row += a[i, j] * x[j]
        y[i] = row
        largest = max(largest, abs(row))
    return largest


@kernel
def softmax(x: Array2[f32], out: Array2[f32]) -> None:
    for i in prange(x.shape[0]):
        peak: f32 = -1e30
        for j in prange(x.shape[1]):
            peak = max(peak, x[i, j])
        total: f32 = 0
        for j in prange(x.shape[1]):
            total += exp(x[i, j] - peak)
        for j in prange(x.shape[1]):
            out[i, j] = exp(x[i, j] - peak) / total


@kernel
def histogram(x: Array1[u8], counts: Array1[i32], weights: Array1[f64], ends: Array1[i64]) -> None:
    for i in prange(len(x)):
        atomic_add(ref(counts[x[i]]), 1)
        atomic_add(ref(weights[x[i]]), 0.5)
        atomic_min(ref(ends[0]), -i)
        atomic_max(ref(ends[1]), i)
