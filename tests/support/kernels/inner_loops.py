from ndt import Array1, Array2, f32, f64, i32, kernel, prange, sqrt


@kernel
def accelerations(position: Array2[f32], mass: Array1[f32], out: Array2[f32]) -> None:
    for i in prange(len(mass)):
        ax = ay = f32(0)
        for j in range(len(mass)):
            if i == j:
                continue
            dx, dy = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
            squared = dx * dx + dy * dy + 0.01
            pull = mass[j] / (squared * sqrt(squared))
            ax += pull * dx
            ay += pull * dy
        out[i, 0], out[i, 1] = ax, ay


@kernel
def convolve(x: Array1[f32], taps: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(out)):
        total: f32 = 0
        for k in range(len(taps)):
            total += taps[k] * x[i - k]
        out[i] = total


@kernel
def matmul(a: Array2[f32], b: Array2[f32], c: Array2[f32]) -> None:
    for i in prange(c.shape[0]):
        for j in prange(c.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


def escape_time(re: f64, im: f64, limit: int) -> int:
    x = y = 0.0
    for n in range(limit):
        if x * x + y * y > 4:
            return n
        x, y = x * x - y * y + re, 2 * x * y + im
    return limit


@kernel
def mandelbrot_by_helper(re: Array1[f64], im: Array1[f64], limit: int, out: Array2[i32]) -> None:
    for i in prange(len(im)):
        for j in prange(len(re)):
            out[i, j] = escape_time(re[j], im[i], limit)


@kernel
def mandelbrot_by_while(re: Array1[f64], im: Array1[f64], limit: int, out: Array2[i32]) -> None:
    for i in prange(len(im)):
        for j in prange(len(re)):
            x = y = 0.0
            n = 0
            while n < limit:
                if x * x + y * y > 4:
                    break
                x, y = x * x - y * y + re[j], 2 * x * y + im[i]
                n += 1
            out[i, j] = n


@kernel
def collatz(steps: Array1[int]) -> int:
    longest = 0
    for i in prange(len(steps)):
        n = i + 1
        while n != 1:
            steps[i] += 1
            if n % 2 == 0:
                n //= 2
                continue
            n = 3 * n + 1
        longest = max(longest, steps[i])
    return longest


@kernel
def search(table: Array1[int], wanted: Array1[int], out: Array1[int]) -> None:
    for i in prange(len(wanted)):
        low, high = 0, len(table)
        while low < high:
            middle = (low + high) // 2
            if table[middle] < wanted[i]:
                low = middle + 1
            else:
                high = middle
        out[i] = low


@kernel
def smallest_factor(out: Array1[int]) -> None:
    for n in prange(2, len(out)):
        for d in range(2, min(n, 40)):
            if n % d == 0:
                out[n] = d
                break
        else:
            out[n] = -1


@kernel
def segment_sums(starts: Array1[int], x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(out)):
        total: f32 = 0
        for k in range(starts[i], starts[i + 1]):
            total += x[k]
        out[i] = total
