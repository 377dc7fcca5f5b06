"""Values that only the device knows decide whether and how far these pranges run."""

from ndt import Array1, Array2, Array3, atomic_add, f64, kernel, prange, ref


@kernel
def square_positives(x: Array1[f64], count: Array1[int], out: Array1[f64]) -> None:
    for i in prange(len(x)):
        if x[i] > 0:
            out[atomic_add(ref(count[0]), 1)] = x[i]
    for i in prange(count[0]):
        out[i] *= out[i]


@kernel
def mark_box(corners: Array2[int], a: Array3[f64]) -> None:
    top, left, near = corners[0, 0], corners[0, 1], corners[0, 2]
    bottom, right, far = corners[1, 0], corners[1, 1], corners[1, 2]
    for i in prange(top, bottom):
        for j in prange(left, right):
            for k in prange(near, far):
                a[i, j, k] += 1


@kernel
def first_row_totals(a: Array2[f64], rows: Array1[int], out: Array1[f64]) -> None:
    whole = 0.0
    for i in prange(rows[0]):
        total = 0.0
        for j in prange(a.shape[1]):
            total += a[i, j]
        out[i] = total
        whole += total
    out[-1] = whole


@kernel
def by_sign(x: Array1[f64], step: int, notes: Array1[f64]) -> None:
    total, note = 0.0, 1.0
    for i in prange(len(x)):
        total += x[i]
    if total > 0:
        tail = x[1:]
        for i in prange(len(tail)):
            tail[i] += total
        note = 2.0
    elif total < 0:
        step += 1
        for i in prange(0, len(x), step - 1):
            note += x[i]
    else:
        notes[0] = 7
    notes[1], notes[2] = note, step


@kernel
def scale_unless(x: Array1[f64], stops: Array1[int]) -> None:
    if stops[0]:
        return
    for i in prange(len(x)):
        x[i] *= 2
    if stops[1]:
        stops[1] = 5
        return
    for i in prange(len(x)):
        x[i] += 1


@kernel
def shrink_while_large(x: Array1[f64], limit: f64, rounds: int) -> None:
    size, divisor = limit + 1, 1
    for _ in range(rounds):
        if size > limit:
            size, divisor = 0.0, divisor * 2
            for i in prange(len(x)):
                x[i] /= divisor
                size += abs(x[i])


def total_of(x: Array1[f64]) -> f64:
    if len(x) == 0:
        return 0
    total = 0.0
    for i in prange(len(x)):
        total += x[i]
    return total


def shift(x: Array1[f64], amount: f64) -> None:
    if amount == 0:
        return
    for i in prange(len(x)):
        x[i] += amount


@kernel
def through_helpers(x: Array1[f64], extra: Array1[f64]) -> None:
    shift(x, total_of(x))
    if extra[0] > 0:
        shift(x[::2], extra[0])
        extra[1] = total_of(x[1::2])
