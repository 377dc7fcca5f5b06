"""Pranges whose iterations are independent, though it takes some work to see. Each takes a square array and a number.

None may be refused, run in order or use an atomic. They are plain Python too.
"""

from ndt import Array2, kernel, prange


@kernel
def red_black(a: Array2[int], n: int) -> None:
    for color in range(2):
        for i in prange(1, a.shape[0] - 1):
            for j in prange(1 + (i + color) % 2, a.shape[1] - 1, 2):
                a[i, j] = a[i - 1, j] + a[i + 1, j] - a[i, j - 1] - a[i, j + 1] + n


@kernel
def red_black_by_test(a: Array2[int], n: int) -> None:
    for i in prange(1, a.shape[0] - 1):
        for j in prange(1, a.shape[1] - 1):
            around = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]
            if (i ^ j) & 1 != n % 2:
                continue
            a[i, j] += around


@kernel
def red_black_by_choice(a: Array2[int], n: int) -> None:
    for i in prange(1, a.shape[0] - 1):
        for j in prange(1, a.shape[1] - 1):
            a[i, j] = a[i - 1, j] + a[i, j + 1] if (i + j + n) % 2 == 0 else a[i, j]


@kernel
def floyd_warshall(a: Array2[int], n: int) -> None:
    for k in range(len(a)):
        for i in prange(len(a)):
            for j in prange(len(a)):
                a[i, j] = min(a[i, j], a[i, k] + a[k, j] + n)


@kernel
def floyd_warshall_by_test(a: Array2[int], n: int) -> None:
    for k in range(len(a)):
        for i in prange(len(a)):
            for j in range(len(a)):
                through = a[i, k] + a[k, j] + n
                if through < a[i, j]:
                    a[i, j] = through


@kernel
def wavefront(a: Array2[int], n: int) -> None:
    size = len(a)
    for d in range(2, 2 * size - 1):
        for i in prange(max(1, d - size + 1), min(size, d)):
            j = d - i
            a[i, j] = (a[i - 1, j] + a[i, j - 1] + a[i - 1, j - 1] + n) % 1000


@kernel
def elimination(a: Array2[int], n: int) -> None:
    for k in range(len(a)):
        for i in prange(k + 1, len(a)):
            for j in prange(k + 1, len(a)):
                a[i, j] -= (a[i, k] * a[k, j] + n) % 7


@kernel
def transpose(a: Array2[int], n: int) -> None:
    for i in prange(len(a)):
        for j in prange(i):
            a[i, j], a[j, i] = a[j, i] + n, a[i, j]


@kernel
def reverse(a: Array2[int], n: int) -> None:
    row = a[n]
    for i in prange(len(row) // 2):
        row[i], row[-1 - i] = row[-1 - i], row[i]


@kernel
def fold_halves(a: Array2[int], n: int) -> None:
    half = len(a) // 2
    while half:
        for i in prange(half):
            a[n, i] += a[n, i + half]
        half //= 2


@kernel
def fold_pairs(a: Array2[int], n: int) -> None:
    row, step = a[n], 1
    while step < len(row):
        for i in prange(0, len(row) - step, 2 * step):
            row[i] += row[i + step]
        step *= 2


@kernel
def butterflies(a: Array2[int], n: int) -> None:
    row, half = a[n], 1
    while 2 * half <= 32:
        for g in prange(16):
            low = g // half * 2 * half + g % half
            row[low], row[low + half] = row[low] + row[low + half], row[low] - row[low + half]
        half *= 2


@kernel
def flattened(a: Array2[int], n: int) -> None:
    row = a[0]
    for i in prange(3):
        for j in prange(n):
            for k in range(2):
                row[(i * n + j) * 2 + k] += i - j


@kernel
def flat_red_black(a: Array2[int], n: int) -> None:
    row, side = a[0], n + 3
    for y in prange(1, side - 1):
        for x in prange(1, side - 1):
            at = y * side + x
            if (x + y) % 2 == 0:
                row[at] = row[at - 1] + row[at + 1] - row[at - side] - row[at + side]


@kernel
def gate(a: Array2[int], n: int) -> None:
    for g in prange(16):
        low = (g >> n << n + 1) | (g & (1 << n) - 1)
        a[0, low], a[0, low | 1 << n] = a[0, low | 1 << n], a[0, low]


@kernel
def unflattened(a: Array2[int], n: int) -> None:
    width = a.shape[1]
    for p in prange(a.size):
        a[p // width, p % width] += p * n


@kernel
def chunks(a: Array2[int], n: int) -> None:
    size, count = len(a), n + 2
    for c in prange(count):
        for i in range(c * size // count, (c + 1) * size // count):
            a[0, i] += c
    for start in prange(0, size, count):
        for i in range(start, min(start + count, size)):
            a[1, i] *= start


def add_to(row, more):
    for j in range(len(row)):
        row[j] += more[j]


@kernel
def through_views(a: Array2[int], n: int) -> None:
    even, odd = a[::2], a[1::2]
    for i in prange(len(odd)):
        add_to(even[i], odd[i - 1])
    top, bottom = a[:n], a[n:]
    for i in prange(n):
        add_to(top[i, 1:], bottom[n - 1 - i, ::-1])
    for j in prange(a.shape[1]):
        add_to(a.T[j][1:], a[:, j])


@kernel
def two_planes(a: Array2[int], n: int) -> None:
    for t in range(n):
        for i in prange(a.shape[1]):
            a[(t + 1) % 2, i] = a[t % 2, i - 1] + a[t % 2, (i + 1) % a.shape[1]]
    old, new = a[2], a[3]
    for _ in range(n):
        for i in prange(1, len(old)):
            new[i] = old[i - 1] + 1
        old, new = new, old


@kernel
def permuted(a: Array2[int], n: int) -> None:
    size = a.shape[1]
    for i in prange(size):
        a[0, i] = (i + n) % size
    for i in prange(size):
        a[1, a[0, i]] = i


@kernel
def flags(a: Array2[int], n: int) -> None:
    for i in prange(1, len(a)):
        for j in range(a.shape[1]):
            if a[i, j] == n:
                a[0, 0] = -1
            if a[i, j] > 7:
                a[0, j + 0 * i] = -1
    for i in prange(1, len(a)):
        if a[0, 1] != 77 and a[i, 0] == n:
            a[0, 1] = 77


@kernel
def edges(a: Array2[int], n: int) -> None:
    for i in prange(len(a)):
        if i == 0:
            a[0, 0] += n
        elif i == len(a) - 1:
            a[0, 1] += n
        else:
            a[i, 0] += a[i, 1]


@kernel
def promised(a: Array2[int], n: int) -> None:
    for i in prange(len(a), independent=True):
        row = i + a[i, 0] // 1000  # the numbers are all smaller
        a[row, 1] += a[row, 2] * n


@kernel
def tiles_of_any_size(a: Array2[int], n: int) -> None:
    size, side = len(a), n + 1
    for ti in prange((size + side - 1) // side):
        for tj in prange((size + side - 1) // side):
            for i in range(ti * side, min(size, (ti + 1) * side)):
                for j in range(tj * side, min(size, tj * side + side)):
                    a[i, j] += i * j


@kernel
def walks_its_own_stretch(a: Array2[int], n: int) -> None:
    for t in prange(len(a) // (n + 1)):
        at = t * (n + 1)
        for _ in range(n + 1):
            a[at, 0] *= 2
            at += 1


@kernel
def packed_triangles(a: Array2[int], n: int) -> None:
    for i in prange(n + 2):
        for j in prange(i + 1):
            a[0, i * (i + 1) // 2 + j] = i - j
    for i in prange(n + 2):
        for j in prange(i, n + 2):
            a[1, j * (j + 1) // 2 + i] = i - j


@kernel
def partners_by_bit(a: Array2[int], n: int) -> None:
    bit = 1 << n % 5
    for i in prange(32):
        if i & bit == 0:
            a[0, i], a[0, i + bit] = a[0, i] + a[0, i + bit], a[0, i] - a[0, i + bit]
    for i in prange(32):
        if i & bit:
            a[1, i] += a[1, i ^ bit]
    for i in prange(32):
        other = i ^ n
        if other > i and a[2, i] > a[2, other]:
            a[2, i], a[2, other] = a[2, other], a[2, i]


@kernel
def flat_transpose(a: Array2[int], n: int) -> None:
    rows, columns = len(a) // 16, n + 1
    for p in prange(rows * columns):
        a[0, p % columns * rows + p // columns] = p
    for i in prange(n):
        for j in prange(i):
            a[1, i * n + j], a[1, j * n + i] = a[1, j * n + i], a[1, i * n + j]


@kernel
def unflattened_twice(a: Array2[int], n: int) -> None:
    rows, columns = n % 3 + 1, n % 2 + 2
    for p in prange(2 * rows * columns):
        a[p // (rows * columns), p // columns % rows * columns + p % columns] = p


@kernel
def five_flat_axes(a: Array2[int], n: int) -> None:
    d, h, w, c = n % 2, n % 3, len(a) // 32, len(a) // 33
    for q in prange(2):
        for z in prange(d):
            for y in range(h):
                for x in range(w):
                    for k in range(c):
                        a[0, (((q * d + z) * h + y) * w + x) * c + k] = q + z + y + x + k


@kernel
def compacts_its_own_stretch(a: Array2[int], n: int) -> None:
    for i in prange(1, 4):
        at = i * 8
        for j in range(8):
            if a[i, j] > n:
                a[0, at] = j
                at += 1


@kernel
def strides_by_while(a: Array2[int], n: int) -> None:
    for t in prange(n + 2):
        j = t
        while j < len(a):
            a[0, j] = a[0, j] * 3 + t
            j += n + 2


@kernel
def fills_with_a_cursor(a: Array2[int], n: int) -> None:
    rows = n % 3 + 1
    for t in prange(2):
        at = t * (rows * n + 1)
        for u in range(rows):
            for v in range(n):
                a[0, at] = u - v
                at += 1
    for t in prange(4):
        at = 8 * t
        for u in range(3):
            a[1, at], a[1, at + 1] = u, t
            at += 2
        a[1, at] = -t


@kernel
def flat_flip(a: Array2[int], n: int) -> None:
    rows = len(a) // 8
    for p in prange(rows * n):
        a[0, (rows - 1 - p // n) * n + p % n] = p
