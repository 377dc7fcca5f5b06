"""Loops whose iterations stay apart only as long as some arithmetic does not wrap."""

from ndt import Array1, i32, kernel, prange, u32


@kernel
def by_product(a: Array1[int], n: int, k: i32, m: i32) -> None:
    for i in prange(n):
        a[i * (k * m)] += 1


@kernel
def by_wide_product(a: Array1[int], n: int, k: int, m: int) -> None:
    for i in prange(n):
        a[i * k * m] += 1


@kernel
def by_shift(a: Array1[int], n: int, k: int, m: int) -> None:
    for i in prange(n):
        a[i << (k + m)] += 1


def spread(a: Array1[int], n: int, pitch: u32) -> None:
    for i in prange(n):
        a[i * pitch] += 1


@kernel
def by_helper(a: Array1[int], n: int, k: u32, m: u32) -> None:
    spread(a, n, k + m + 1)


@kernel
def by_successor(a: Array1[int], n: int, k: u32, m: u32) -> None:
    spread(a[m:], n, k + 1)


@kernel
def by_changed_parameter(a: Array1[int], n: int, k: u32, m: u32) -> None:
    k += m + 1
    for i in prange(n):
        a[i * k] += 1


@kernel
def by_element(a: Array1[int], n: int, marks: Array1[u32]) -> None:
    for i in prange(n):
        a[i * (marks[0] + 1)] += 1


@kernel
def by_earlier_element(a: Array1[int], n: int, marks: Array1[u32]) -> None:
    pitch = marks[0] + 1
    for i in prange(n):
        a[i * pitch] += 1


@kernel
def by_narrow_counter(a: Array1[int], n: int, k: i32, m: i32) -> None:
    for i in prange(n):
        a[i32(i) * k * m] += 1


@kernel
def on_carry(a: Array1[int], n: int, k: u32, m: u32) -> None:
    for _ in prange(n):
        if k + m < k:
            a[0] += 1


@kernel
def on_carry_in_data(a: Array1[int], n: int, marks: Array1[u32]) -> None:
    for i in prange(n):
        mark = marks[i % len(marks)]
        if mark + marks[0] < mark:
            a[0] += 1


@kernel
def on_successor_of_data(a: Array1[int], n: int, marks: Array1[u32]) -> None:
    for i in prange(n):
        if int(marks[i % len(marks)] + 1) == 0:
            a[0] += 1


@kernel
def on_signed_overflow(a: Array1[int], n: int, marks: Array1[i32]) -> None:
    for i in prange(n):
        mark = marks[i % len(marks)]
        if int(mark + 1) != int(mark) + 1:
            a[0] += 1


@kernel
def on_wide_overflow(a: Array1[int], n: int, k: int, m: int) -> None:
    for i in prange(n):
        if m >= 0 and k + i + m < k:
            a[0] += 1


@kernel
def round_a_ring(a: Array1[int], n: int, k: u32, m: u32) -> None:
    for i in prange(n):
        a[(u32(i) + k) % m] += 1


@kernel
def round_a_wide_ring(a: Array1[int], n: int, k: int, m: int) -> None:
    for i in prange(n):
        a[(k + i) % m] += 1


@kernel
def on_signed_carry(a: Array1[int], n: int, marks: Array1[i32]) -> None:
    for i in prange(n):
        mark, other = marks[i % len(marks)], marks[(i + 1) % len(marks)]
        if other >= 0 and mark + other < mark:
            a[0] += 1


@kernel
def by_clamped_successor(a: Array1[int], n: int, marks: Array1[u32]) -> None:
    for i in prange(n):
        a[i * min(marks[i % len(marks)] + 1, 1)] += 1


@kernel
def hashed(a: Array1[int], n: int, k: int) -> None:
    for i in prange(n):
        a[(i * k) & 255] += 1


@kernel
def resampled(a: Array1[int], n: int, k: int, m: int) -> None:
    for i in prange(n):
        a[i * k // m] += 1


@kernel
def counts_by_row(a: Array1[int], keys: Array1[i32], rows: int, width: int, low: i32) -> None:
    for y in prange(rows):
        for x in range(width):
            key = keys[y * width + x] - low
            if 0 <= key < 4:
                a[y * 4 + key] += 1


@kernel
def walks_segments(a: Array1[int], ends: Array1[i32]) -> None:
    for i in prange(len(ends) - 1):
        k = ends[i]
        while k < ends[i + 1]:
            a[k] = a[k] * 3 + 1
            k += 1


@kernel
def scans_segments(a: Array1[int], ends: Array1[u32]) -> None:
    for i in prange(len(ends) - 1):
        for k in range(ends[i] + 1, ends[i + 1]):
            a[k] += a[k - 1]


@kernel
def scales_triples(a: Array1[int], ends: Array1[i32]) -> None:
    for i in prange(len(ends) - 1):
        for k in range(3 * ends[i], 3 * ends[i + 1]):
            a[k] = a[k] * 3 + 1


@kernel
def on_signed_overflow_by_steps(a: Array1[int], n: int, marks: Array1[i32]) -> None:
    for i in prange(n):
        mark = marks[i % len(marks)]
        narrow = mark + 7
        widened, wide = int(narrow), int(mark) + 7
        if wide != widened:
            a[0] += 1


@kernel
def by_choice_on_overflow(a: Array1[int], n: int, marks: Array1[i32]) -> None:
    for i in prange(n):
        mark = marks[i % len(marks)]
        a[0 if mark >= 0 and mark + 1 < 0 else i] += 1


@kernel
def by_scaled_data(a: Array1[int], n: int, marks: Array1[i32]) -> None:
    for i in prange(n):
        mark = marks[i % len(marks)]
        if mark > 0 and 4 * mark < 4:
            a[4 * mark] += 1


@kernel
def on_lowest_integer(a: Array1[int], n: int, marks: Array1[i32]) -> None:
    for i in prange(n):
        if abs(marks[i % len(marks)]) < 0:
            a[0] += 1


@kernel
def by_sum_of_ends(a: Array1[int], ends: Array1[u32]) -> None:
    for i in prange(len(ends) - 1):
        start, stop = ends[i], ends[i + 1]
        k = 0 if start + stop < start else i
        a[k] = a[k] % 1000 + 1
