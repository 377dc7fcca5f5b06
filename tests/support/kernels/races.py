"""Pranges whose iterations share elements, and that must give the result that they would in order.

Those that take `x` and `y` are plain Python too.
"""

from dataclasses import dataclass
from typing import Annotated

from ndt import Array1, Array2, DType, atomic_add, kernel, prange, ref, u32


@kernel
def one_element(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[0] += x[i]
        y[1] -= 2 * x[i]
        y[2] = max(y[2], x[i])
        y[3] ^= x[i] * i
        if x[i] < y[4]:
            y[4] = x[i]
        if x[i] == 5:
            y[-1] |= i


@kernel
def never_updated(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        if x[i] > 100:
            y[1000] += 1


@kernel
def histogram(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[x[i]] += 1


def gap(x, i):
    return abs(x[i] - x[i - 1])


@kernel
def spelled_out(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[gap(x, i)] = y[gap(x, i)] + 1
    for i in prange(len(x)):
        y[x[i] or gap(x, i)] = max(y[x[i] or gap(x, i)], gap(x, i) * i)
    for i in prange(len(x)):
        if gap(x, i) - i < y[gap(x, i) // 2]:
            y[gap(x, i) // 2] = gap(x, i) - i


@kernel
def through_data(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[x[i]] = (y[x[i]] * 3 + i) % 1009
    for i in prange(len(x)):
        if y[x[i] + 1] % 2:
            y[x[i]] += 1
    for i in prange(len(x)):
        place = y[x[i]]
        y[x[i]] = min(place + 1, 50_000)


@kernel
def first_seen(x: Array1[int], y: Array1[int]) -> None:
    count = 0
    for i in prange(len(x)):
        if y[x[i]] != 99:
            y[x[i]] = 99
            count += 1
    y[0] = count


@kernel
def wraps_round(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[i % len(y)] = x[i] + i


def costly(v):
    for _ in range(3):
        v = (v * v + 1) % 1009 // 3 % 101 // 2 % 57
    return v


@kernel
def costly_histogram(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[costly(x[i]) % 7] += i


def count(y, k, weight):
    if k < 0:
        return False
    y[k] = y[k] + weight
    return True


def weight_of(x, i):
    return x[i - 1]


@kernel
def in_other_words(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        k = x[i] % 5
        if not count(y, x[i], i):
            old = y[k]
            y[k] = old - 1
        y[k + 5] += weight_of(x, i)
    count(y, 0, 3)


def larger(a, b):
    return a if a > b else b


@kernel
def extremes(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        k, v = i % 7, x[i] * (i % 11)
        if v > y[k]:
            y[k] = v
        y[k + 7] = larger(y[k + 7], v + 1)


@kernel
def neighbours(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(min(len(x), len(y) - 1)):
        y[i] += x[i]
        y[i + 1] -= x[i]


@kernel
def pooled(x: Array1[int], y: Array1[int]) -> None:
    width = len(x) // len(y) + 1
    for i in prange(len(x)):
        y[i // width] += x[i]


def count_down(y: Array1[int], k: int) -> None:
    y[k] += 1
    if k:
        count_down(y, k - 1)


@kernel
def recursive(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        count_down(y, x[i] % 4)


@kernel
def two_kinds(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(min(len(x), 2000)):
        y[x[i]] += 3
        y[i % 5] ^= 1


@kernel
def positions(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(min(len(x), 2000)):
        k = x[i] % 3
        y[3 + y[k] % 17] = i
        y[k] += 1


@kernel
def nearest(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(min(len(x), 2000)):
        k, depth = i % 3 + x[i] % 2, x[i] * (i % 13)
        if depth < y[k]:
            y[k] = depth
            y[k + 10] = i


@kernel
def forward_fill(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(1, min(len(x), len(y))):
        if x[i] < 0:
            y[i] = y[i - 1]


@kernel
def last_match(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(min(len(x), 2000)):
        if x[i] == 3:
            y[0] = i


@kernel
def shifted(x: Array1[int], y: Array1[int]) -> None:
    by = len(x) % 10
    for i in prange(by, 10):
        y[i] = y[i - by] + 1


@kernel
def local_bins(x: Array1[int], y: Array1[int]) -> None:
    bins: Annotated[list[int], 4] = [0, 0, 0, 0]
    for i in prange(len(x)):
        bins[x[i] % 4] += 1
    for k in prange(4):
        own: Annotated[list[int], 2] = [0, 0]
        for i in prange(min(len(x), 100)):
            own[x[i] % 2] += k
        y[k] = bins[k] + 1000 * own[1]


@kernel
def rows(a: Array2[float], y: Array1[float]) -> None:
    for i in prange(a.shape[0]):
        for j in prange(a.shape[1]):
            y[i] += a[i, j]


@kernel
def columns(a: Array2[float], y: Array1[float]) -> None:
    for i in prange(a.shape[0]):
        for j in prange(a.shape[1]):
            y[j] += a[i, j]


@kernel
def columns_in_order(a: Array2[float], y: Array1[float]) -> None:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            y[j] += a[i, j]


@kernel
def diagonals(a: Array2[float], y: Array1[float]) -> None:
    for i in prange(a.shape[0]):
        for j in prange(a.shape[1]):
            y[i + j] += a[i, j]


@kernel
def scatter[T: DType](
    keys: Array1[int], x: Array1[T], sums: Array1[T], products: Array1[T], highs: Array1[T], lows: Array1[T]
) -> None:
    for i in prange(len(keys)):
        k = costly(costly(costly(costly(keys[i])))) * 0 + keys[i]
        sums[k] += x[i]
        products[k] *= x[i]
        highs[k] = max(x[i], highs[k])
        lows[k] = min(lows[k], x[i])


@kernel
def masks(keys: Array1[int], x: Array1[bool], some: Array1[bool], every: Array1[bool], odd: Array1[bool]) -> None:
    for i in prange(len(keys)):
        some[keys[i]] |= x[i]
        every[keys[i]] = every[keys[i]] and x[i]
    for i in prange(len(keys)):
        odd[keys[i]] ^= x[i]


@kernel
def fractions(x: Array1[float], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[i % 2] += x[i]


@kernel
def beside_an_atomic(keys: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(keys)):
        atomic_add(ref(y[keys[i]]), 1)
        y[keys[i] // 2] += 2


@dataclass
class Cell:
    count: int
    total: int


def observe(cell, v):
    cell.count += 1
    cell.total += v


@kernel
def cells(x: Array1[int], y: Array1[int]) -> None:
    own: Annotated[list[Cell], 3] = [Cell(0, 0), Cell(0, 0), Cell(0, 0)]
    for i in prange(len(x)):
        observe(own[x[i] % 3], x[i])
    for k in range(3):
        y[2 * k], y[2 * k + 1] = own[k].count, own[k].total


@kernel
def depths(parent: Array1[int], depth: Array1[int]) -> None:
    for i in prange(1, len(parent)):
        depth[i] = depth[parent[i]] + 1


@kernel
def scale_rows(offsets: Array1[int], values: Array1[int]) -> None:
    for row in prange(len(offsets) - 1):
        for k in range(offsets[row], offsets[row + 1]):
            values[k] = (values[k] * 3 + row) % 1009


def smooth(source, target):
    for i in prange(1, len(source) - 1):
        target[i] = (source[i - 1] + source[i + 1]) % 1009


@kernel
def between_rows(a: Array2[int], source: int, target: int) -> None:
    smooth(a[source], a[target])


@kernel
def by_narrowed_distance(a: Array1[int], seed: int) -> None:
    low_byte = seed % 256
    distance = low_byte % 70 - 35
    for i in prange(len(a)):
        if i <= 1000 * low_byte:
            a[i] = (a[i] + a[i + distance]) % 1009


@kernel
def from_earlier_row(a: Array2[int], row: int) -> None:
    for i in prange(a.shape[1] - 1):
        if row <= 0:
            a[1, i + 1] = (a[row, i] + i) % 1009


@kernel
def from_tail(a: Array1[int], start: int) -> None:
    tail = a[start:]
    for i in prange(len(tail)):
        tail[i] = (a[i] + i) % 1009


@kernel
def paste(a: Array2[int], top: int, left: int, rows: int, columns: int) -> None:
    for i in prange(rows):
        for j in prange(columns):
            a[top + i, left + j] = (3 * a[top + i, left + j] + i + j) % 1009


@kernel
def between_marks(a: Array1[int], marks: Array1[int]) -> None:
    for i in prange(marks[0], marks[1]):
        a[i] = (3 * a[i] + i) % 1009


@kernel
def scale_rows_from(offsets: Array1[int], values: Array1[int], base: int) -> None:
    for row in prange(len(offsets) - 1):
        for k in range(offsets[row], offsets[row + 1]):
            values[k - base] = (values[k - base] * 3 + row) % 1009


@kernel
def shift_flat_rows(a: Array1[int], height: int, width: int, by: int) -> None:
    for i in prange(1, height):
        for j in range(width - by):
            a[i * width + j] = (a[i * width + j + by] + 1) % 1009


@kernel
def fold_at(a: Array1[int], middle: int) -> None:
    for i in prange(len(a)):
        a[abs(i - middle)] = i


@kernel
def periodic_red_black(a: Array2[int], colour: int) -> None:
    n, m = a.shape
    for i in prange(n):
        for j in range((i + colour) % 2, m, 2):
            a[i, j] = (a[(i + 1) % n, j] + 2 * a[i - 1, j] + 3 * a[i, (j + 1) % m] + 5 * a[i, j - 1]) % 1009


@dataclass
class Particle:
    x: int
    force: int


def pull(p, q):
    return q.x - p.x


@kernel
def forces(ps: Array1[Particle]) -> None:
    for i in prange(len(ps)):
        p = ps[i]
        for q in ps:
            p.force += pull(p, q)


@kernel
def resampled(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[int(i * 19.0 / len(x))] = x[i]


def digit_sum(number):
    total = 0
    while number:
        total, number = total + number % 10, number // 10
    return total


@kernel
def by_digit_sum(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[digit_sum(i) % 20] = x[i]


@kernel
def by_halvings(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        rest, halvings = i, 0
        while rest:
            rest, halvings = rest // 2, halvings + 1
        y[halvings] = x[i]


@kernel
def from_marked_stretch(a: Array1[int], marks: Array1[int], n: int) -> None:
    for i in prange(n):
        a[marks[0] + i] = a[marks[0] + n + i] + 1


@kernel
def by_high_bits(a: Array1[int], n: int) -> None:
    for i in prange(n):
        a[i ^ (i >> 8 >> 8 << 8 << 8)] = i


@kernel
def skips_the_diagonal(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        at = i % 4 * 3
        for j in range(5):
            if j != i % 5:
                y[at] = x[i]
                at += 1


@kernel
def rows_by_while(a: Array1[int], rows: int, width: int, pitch: int) -> None:
    for t in prange(rows):
        j = 0
        while j < width:
            a[t * pitch + j] = a[t * pitch + j] % 1009 * 3 + t
            j += 1


@kernel
def unsigned_ring(a: Array1[int], back: u32) -> None:
    for i in prange(len(a)):
        a[(u32(i) - back) % u32(len(a))] = i


@kernel
def by_repeated_key(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x)):
        y[x[i // 2]] = i


@kernel
def by_next_key(x: Array1[int], y: Array1[int]) -> None:
    for i in prange(len(x) - 1):
        y[x[i]] = i
        y[x[i + 1]] = -i


@kernel
def by_huge_constant(a: Array1[int], n: int, by: int) -> None:
    huge = 2**63 - 2
    for i in prange(n):
        a[i] = a[i + (huge % 3 - 1) * by] + 1


@kernel
def by_wrapped_constant(a: Array1[int], n: int, by: int) -> None:
    word = 2**32 + 1
    for i in prange(n):
        a[i] = a[i + (int(u32(word)) % 3 - 2) * by] + 1
