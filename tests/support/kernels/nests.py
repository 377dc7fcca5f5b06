from ndt import Array1, Array2, Array3, Array4, Array5, Array6, f32, i32, kernel, prange


@kernel
def rank1(x: Array1[i32], out: Array1[i32]) -> None:
    for i in prange(len(x)):
        out[i] += x[i] + i


@kernel
def rank2(x: Array2[i32], out: Array2[i32]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            out[i, j] += x[i, j] + i + 2 * j


@kernel
def rank3(x: Array3[i32], out: Array3[i32]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            for k in prange(x.shape[2]):
                out[i, j, k] += x[i, j, k] + i + 2 * j + 3 * k


@kernel
def rank4(x: Array4[i32], out: Array4[i32]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            for k in prange(x.shape[2]):
                for m in prange(x.shape[3]):
                    out[i, j, k, m] += x[i, j, k, m] + i + 2 * j + 3 * k + 4 * m


@kernel
def rank5(x: Array5[i32], out: Array5[i32]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            for k in prange(x.shape[2]):
                for m in prange(x.shape[3]):
                    for n in prange(x.shape[4]):
                        out[i, j, k, m, n] += x[i, j, k, m, n] + i + 2 * j + 3 * k + 4 * m + 5 * n


@kernel
def rank6(x: Array6[i32], out: Array6[i32]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            for k in prange(x.shape[2]):
                for m in prange(x.shape[3]):
                    for n in prange(x.shape[4]):
                        for p in prange(x.shape[5]):
                            out[i, j, k, m, n, p] += x[i, j, k, m, n, p] + i + 2 * j + 3 * k + 4 * m + 5 * n + 6 * p


@kernel
def visit(x: Array1[i32], start: int, stop: int, step: int) -> None:
    for i in prange(start, stop, step):
        x[i] += 1


@kernel
def visit_lattice(x: Array2[i32]) -> None:
    for i in prange(x.shape[0] - 1, -1, -2):
        for j in prange(1, x.shape[1], 3):
            x[i, j] += 1


@kernel
def visit_triangle(x: Array2[i32]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(min(i + 1, x.shape[1])):
            x[i, j] += 1


@kernel
def periodic(u: Array2[f32], out: Array2[f32]) -> None:
    rows, columns = u.shape
    for i in prange(rows):
        for j in prange(columns):
            out[i, j] = u[i - 1, j] + 2 * u[i, j - 1] + 3 * u[(i + 1) % rows, j] + 4 * u[i, j + 1 - columns]


@kernel
def rotate(x: Array1[f32], out: Array1[f32], by: int) -> None:
    for i in prange(len(x)):
        out[i] = x[i - by] + 2 * x[-1 - i]


@kernel
def transpose(x: Array2[f32], out: Array2[f32]) -> None:
    for j in prange(x.shape[1]):
        for i in prange(x.shape[0]):
            out[j, i] = x[i, j]


@kernel
def positives_only(x: Array2[f32], out: Array2[f32]) -> None:
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            if x[i, j] <= 0:
                continue
            out[i, j] = x[i, j]


@kernel
def write_then_read(a: Array1[f32], b: Array1[f32]) -> None:
    for i in prange(len(a)):
        a[i] = b[i] + 1
        a[i] += 2 * b[i]


@kernel
def running_sum(x: Array1[f32], out: Array1[f32]) -> None:
    for i in range(len(x)):
        out[i] += x[i]
