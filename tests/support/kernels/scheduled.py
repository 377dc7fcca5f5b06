"""Nests that the scheduler rewrites, each in a form that a user would write."""

import math

from ndt import Array1, Array2, Array3, Array4, atomic_add, f32, i32, kernel, prange, ref


@kernel
def product_ikj(a: Array2[f32], b: Array2[f32], c: Array2[f32]) -> None:
    for i in prange(a.shape[0]):
        for j in range(b.shape[1]):
            c[i, j] *= 2
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


@kernel
def product_ijk(a: Array2[f32], b: Array2[f32], c: Array2[f32]) -> None:
    for i in prange(a.shape[0]):
        for j in prange(b.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            c[i, j] = total


@kernel
def min_plus(a: Array2[i32], b: Array2[i32], cost: Array2[i32], via: Array2[i32]) -> None:
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            least, at = i32(1000), i32(-1)
            for k in range(a.shape[1]):
                length = a[i, k] + b[k, j]
                if length < least:
                    least, at = length, i32(k)
            cost[i, j], via[i, j] = least, at


@kernel
def gram(a: Array2[float], g: Array2[float]) -> None:
    for i in prange(a.shape[0]):
        for j in range(i + 1):
            dot = 0.0
            for k in range(a.shape[1]):
                dot += a[i, k] * a[j, k]
            g[i, j] = dot


@kernel
def convolve(x: Array3[f32], w: Array4[f32], y: Array3[f32]) -> None:
    channels, height, width = x.shape
    for f in prange(len(w)):
        for i in range(height):
            for j in range(width):
                total = f32(0)
                for c in range(channels):
                    for p in range(w.shape[2]):
                        for q in range(w.shape[3]):
                            if 0 <= i + p - 1 < height and 0 <= j + q - 1 < width:
                                total += w[f, c, p, q] * x[c, i + p - 1, j + q - 1]
                y[f, i, j] = total


@kernel
def tally(keys: Array1[i32], values: Array1[float], counts: Array1[int], sums: Array1[float]) -> None:
    for i in prange(len(keys)):
        counts[keys[i]] += 1
        sums[keys[i]] += values[i]


@kernel
def tally_atomically(keys: Array1[i32], values: Array1[float], counts: Array1[int], sums: Array1[float]) -> None:
    for i in prange(len(keys)):
        atomic_add(ref(counts[keys[i]]), 1)
        atomic_add(ref(sums[keys[i]]), values[i])


@kernel
def sparse(starts: Array1[i32], columns: Array1[i32], x: Array1[float], y: Array1[float]) -> None:
    for row in prange(len(y)):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += x[columns[k]]
        y[row] = total


@kernel
def sparse_shared(starts: Array1[i32], columns: Array1[i32], x: Array1[float], y: Array1[float]) -> None:
    for row in prange(len(y)):
        total = 0.0
        for k in prange(starts[row], starts[row + 1]):
            total += x[columns[k]]
        y[row] = total


@kernel
def neighbours(a: Array2[i32], out: Array2[i32]) -> None:
    height, width = a.shape
    for y in prange(height):
        for x in range(width):
            total = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    total += a[(y + dy) % height, (x + dx) % width]
            out[y, x] = total - a[y, min(x + 2, width - 1)]


@kernel
def divide(x: Array1[int], divisor: int, quotients: Array1[int], remainders: Array1[int]) -> None:
    for i in prange(len(x)):
        quotients[i], remainders[i] = x[i] // divisor, x[i] % divisor


@kernel
def add_rows(a: Array2[i32], out: Array2[i32]) -> None:
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] += a[i, j]


@kernel
def nearest(points: Array2[f32], centres: Array2[f32], labels: Array1[int]) -> None:
    for i in prange(len(points)):
        least, at = 1e30, -1
        for c in range(len(centres)):
            distance = 0.0
            for k in range(points.shape[1]):
                distance += (points[i, k] - centres[c, k]) ** 2
            if distance < least:
                least, at = distance, c
        labels[i] = at


@kernel
def off_diagonal(a: Array3[float], out: Array1[float]) -> None:
    for i in prange(len(out)):
        for t in range(len(a)):
            for k in range(i):
                out[i] += a[t, i, k]
            for k in range(i + 1, len(out)):
                out[i] += a[t, i, k]


@kernel
def seldom(x: Array1[float], y: Array1[float]) -> None:
    for i in prange(len(x)):
        value = x[i]
        if value > 8:
            value = math.exp(value) + math.log(value) + math.sin(value)
        y[i] = value


@kernel
def greatest(keys: Array1[i32], values: Array1[float], peaks: Array1[float]) -> None:
    for i in prange(len(keys)):
        if values[i] > peaks[keys[i]]:
            peaks[keys[i]] = values[i]


@kernel
def row_statistics(a: Array2[f32], centred: Array2[f32], totals: Array1[f32], firsts: Array1[int]) -> None:
    for i in prange(len(a)):
        peak, first = a[i, 0], 0
        for j in range(1, a.shape[1]):
            if a[i, j] > peak:
                peak, first = a[i, j], j
        total = f32(0)
        for j in range(a.shape[1]):
            centred[i, j] = a[i, j] - peak
            if a[i, j] > 0:
                total += centred[i, j]
        totals[i], firsts[i] = total, first


@kernel
def scan_rows(a: Array2[f32], out: Array2[f32]) -> None:
    for i in prange(len(a)):
        total = f32(0)
        for j in range(a.shape[1]):
            total += a[i, j]
            out[i, j] = total


@kernel
def scan_by_columns(a: Array2[f32], out: Array2[f32]) -> None:
    for i in range(len(a)):
        out[i, 0] = a[i, 0]
    for j in range(1, a.shape[1]):
        for i in range(len(a)):
            out[i, j] = out[i, j - 1] + a[i, j]


@kernel
def count_digits(keys: Array2[i32], shift: int, counts: Array2[int]) -> None:
    for block in prange(len(keys)):
        for key in keys[block]:
            counts[block, key >> shift] += 1


@kernel
def look_up(table: Array1[f32], keys: Array1[i32], out: Array1[f32], seen: Array1[int]) -> int:
    hits = 0
    for i in range(len(keys)):
        if keys[i] == 7:
            continue
        out[i] = 1
        out[i] += table[keys[i]]
        seen[keys[i]] += 1
        hits += 1
    return hits


@kernel
def hop(links: Array1[int], table: Array1[int]) -> None:
    for i in range(len(links)):
        links[i] += 1
        links[i] = table[links[i]]


@kernel
def shades(image: Array2[i32], counts: Array1[int]) -> None:
    for i in prange(len(image)):
        for j in range(image.shape[1]):
            counts[image[i, j]] += 1


@kernel
def residues(a: Array1[f32], b: Array1[f32], products: Array1[f32], out: Array1[f32], last: int) -> None:
    for i in range(len(a)):
        product = a[i] * a[i]
        out[i] = product
        assert product - products[i] != 0 or i != last
        b[i] = 1


@kernel
def least_by_steps(keys: Array1[i32], values: Array1[int], least: Array1[int], steps: int) -> int:
    greatest = -100
    for step in range(steps):
        for k in range(len(least)):
            least[k] += step
        for i in range(len(keys)):
            if values[i] < least[keys[i]]:
                least[keys[i]] = values[i]
    for i in range(len(values)):
        if values[i] > greatest:  # noqa: PLR1730
            greatest = values[i]
    return greatest


@kernel
def narrow_peaks(keys: Array1[i32], values: Array1[int], peaks: Array1[i32]) -> i32:
    for i in range(len(keys)):
        peaks[keys[i]] = max(peaks[keys[i]], values[i])
    peak: i32 = 0
    for i in range(len(values)):
        peak = max(peak, values[i])
    return peak


@kernel
def scan_in_place(a: Array2[f32]) -> None:
    for i in prange(len(a)):
        total = f32(0)
        for j in range(a.shape[1]):
            term = a[i, j]
            a[i, j] = total
            total += term


@kernel
def three_products(a: Array3[float], b: Array3[float], c: Array2[float]) -> None:
    for i in prange(len(c)):
        for j in prange(c.shape[1]):
            total = 0.0
            for k in range(a.shape[2]):
                total += a[0, i, k] * b[0, k, j] + a[1, i, k] * b[1, k, j] + a[2, i, k] * b[2, k, j]
            c[i, j] = total


@kernel
def five_points(a: Array2[float], single: Array2[f32], out: Array2[float], single_out: Array2[f32]) -> None:
    for i in prange(1, len(a) - 1):
        for j in range(1, a.shape[1] - 1):
            out[i, j] = a[i - 1, j] + a[i + 1, j] - a[i, j - 1] * a[i, j + 1]
        for j in range(1, a.shape[1] - 1):
            single_out[i, j] = single[i - 1, j] + single[i + 1, j] - single[i, j - 1] * single[i, j + 1]


@kernel
def through_pointer(keys: Array1[int], table: Array1[int], out: Array1[int]) -> None:
    for i in range(len(keys)):
        key = 0
        place = ref(key)
        place[0] = keys[i]
        out[i] = table[key]
