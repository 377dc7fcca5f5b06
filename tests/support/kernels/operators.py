from ndt import Array1, Array2, Array3, exp, f32, f64, i8, i16, i32, i64, kernel, log, prange, sqrt, tanh, u8, u16, u32


@kernel
def transcendental[T: (f32, f64)](x: Array1[T], out: Array2[T]) -> None:
    for i in prange(len(x)):
        out[0, i], out[1, i], out[2, i] = exp(x[i]), log(x[i]), tanh(x[i])


@kernel
def integers[T: (i32, u32, i64)](x: Array1[T], y: Array1[T], out: Array2[T]) -> None:
    for i in prange(len(x)):
        a, b = x[i], y[i]
        out[i, 0], out[i, 1], out[i, 2] = a + b, a - b, a * b
        out[i, 3], out[i, 4], out[i, 5] = a // b, a % b, a ** (b & 63)
        out[i, 6], out[i, 7], out[i, 8] = a << b, a >> b, a ^ b & a | 5
        out[i, 9], out[i, 10], out[i, 11] = a // 8, a % 7, abs(a)


@kernel
def reals(x: Array1[f64], y: Array1[f64], out: Array2[f64]) -> None:
    for i in prange(len(x)):
        a, b = x[i], y[i]
        out[i, 0], out[i, 1] = divmod(a, b)
        out[i, 2], out[i, 3], out[i, 4] = min(a, b), max(a, b), a or b


@kernel
def roots_and_quotients(a: Array1[f32], b: Array1[f32], roots: Array1[f32], quotients: Array1[f32]) -> None:
    for i in prange(len(a)):
        roots[i] = sqrt(a[i])
        quotients[i] = a[i] / b[i]


@kernel
def serial_quotients(a: Array2[f32], b: Array2[f32], out: Array1[f32]) -> None:
    for i in prange(len(out)):
        total: f32 = 0
        for j in range(a.shape[1]):
            total += a[i, j] / sqrt(b[i, j])
        out[i] = total


def use_sign(change, x, out):
    """Each use reads `x` anew, so that nvcc meets each pair of operations alone."""
    out[0] = change(x[0])
    out[1] = f32(change(x[0]))
    out[2] = change(x[0]) < 0
    out[3] = change(x[0]) >= 5
    out[4] = i64(change(x[0])) >> 7
    out[5] = max(change(x[0]), 3)
    out[6] = change(x[0]) // 7
    out[7] = change(x[0]) % 7
    out[8] = f32(-3) % change(x[0])


@kernel
def signs[T: (i8, i16, i32, i64)](x: Array2[T], out: Array3[f64]) -> None:
    for i in prange(len(x)):
        use_sign(lambda a: T(abs(a)), x[i], out[i, 0])
        use_sign(lambda a: T(-a if a < 0 else a), x[i], out[i, 1])
        use_sign(lambda a: T(a if a > 0 else 0 - a), x[i], out[i, 2])
        use_sign(lambda a: T(max(a, a * -1)), x[i], out[i, 3])
        use_sign(lambda a: T(-a), x[i], out[i, 4])
        use_sign(lambda a: T(-abs(a)), x[i], out[i, 5])


def larger(a, b):
    return a if a > b else b


def scaled(sign, x):
    return sign * x


@kernel
def negated_extremes(x: Array2[i32], out: Array2[i32]) -> None:
    for i in prange(len(x)):
        out[i, 0] = min(-x[i, 0], x[i, 1], x[i, 2])
        out[i, 1] = max(-x[i, 0], -x[i, 1], x[i, 2])
        out[i, 2] = max(x[i, 0], -x[i, 0], x[i, 1], x[i, 2])
        out[i, 3] = max(abs(x[i, 0]), abs(x[i, 1]), abs(x[i, 2]))
        out[i, 4] = min(x[i, 0] * -2, x[i, 0] * -4, x[i, 0] * -6)
        out[i, 5] = larger(larger(-x[i, 0], x[i, 1]), x[i, 2])
        out[i, 6] = max(scaled(i32(-1), x[i, 0]), x[i, 1], x[i, 2])


@kernel
def wide_sums[T: (i8, u8, i16, u16)](x: Array1[T], signed: i32, unsigned: u32, out: Array1[i64]) -> None:
    out[0] = i64(signed) + 11 * x[0] + 19 * x[1] + 29 * x[2] + 41 * x[3]
    out[1] = i64(unsigned) + 11 * x[0] + 19 * x[1] + 29 * x[2] + 41 * x[3]
    out[2] = signed + 11 * int(x[0]) + 19 * int(x[1]) + 29 * int(x[2]) + 41 * int(x[3])
    out[3] = 4294967295 + 11 * int(x[0]) + 19 * int(x[1]) + 29 * int(x[2]) + 41 * int(x[3])
