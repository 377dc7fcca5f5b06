"""Lookups and histograms."""

from ndt import Array1, Array2, atomic_add, f64, i32, kernel, prange, ref, u32


@kernel
def gather(out: Array1[f64], table: Array1[f64], index: Array1[i32]) -> None:
    for i in prange(len(out)):
        out[i] = table[index[i]] * 0.5


@kernel
def azimint(mean: Array1[f64], light: Array2[f64], pixels: Array2[f64], r: Array1[f64], value: Array1[f64]) -> None:
    """The mean value in each ring of a detector, with a histogram for each chunk of pixels."""
    chunks, bins = light.shape
    farthest = 0.0
    for p in prange(len(r)):
        farthest = max(farthest, r[p])
    per_unit = bins / farthest
    for chunk in prange(chunks):
        for p in range(len(r) * chunk // chunks, len(r) * (chunk + 1) // chunks):
            b = min(bins - 1, int(per_unit * r[p]))
            light[chunk, b] += value[p]
            pixels[chunk, b] += 1.0
    for ring in prange(bins):
        all_light = all_pixels = 0.0
        for chunk in range(chunks):
            all_light += light[chunk, ring]
            all_pixels += pixels[chunk, ring]
        mean[ring] = all_light / all_pixels


@kernel
def azimint_atomic(
    mean: Array1[f64], light: Array2[f64], pixels: Array2[f64], r: Array1[f64], value: Array1[f64]
) -> None:
    """Takes the arguments of `azimint`, which Numba runs in its place, and uses one row of each histogram."""
    bins = len(mean)
    farthest = 0.0
    for p in prange(len(r)):
        farthest = max(farthest, r[p])
    per_unit = bins / farthest
    for p in prange(len(r)):
        b = min(bins - 1, int(per_unit * r[p]))
        atomic_add(ref(light[0, b]), value[p])
        atomic_add(ref(pixels[0, b]), 1.0)
    for ring in prange(bins):
        mean[ring] = light[0, ring] / pixels[0, ring]


@kernel
def histogram_256(counts: Array1[i32], keys: Array1[i32]) -> None:
    for b in prange(len(counts)):
        counts[b] = 0
    for i in prange(len(keys)):
        atomic_add(ref(counts[keys[i]]), 1)


@kernel
def histogram_256_in_order(counts: Array1[i32], keys: Array1[i32]) -> None:
    for b in range(len(counts)):
        counts[b] = 0
    for key in keys:
        counts[key] += 1


@kernel
def histogram_2d(counts: Array2[int], x: Array1[f64], y: Array1[f64], low: f64, high: f64) -> None:
    nx, ny = counts.shape
    for p in range(len(x)):
        if low <= x[p] < high and low <= y[p] < high:
            counts[int((x[p] - low) / (high - low) * nx), int((y[p] - low) / (high - low) * ny)] += 1


@kernel
def radix_counts(counts: Array2[i32], keys: Array1[u32], shift: int) -> None:
    each = len(keys) // len(counts)
    for block in prange(len(counts)):
        for key in keys[block * each : (block + 1) * each]:
            counts[block, (key >> shift) & 255] += 1
