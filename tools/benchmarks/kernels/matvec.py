from ndt import Array1, Array2, f32, kernel, prange


@kernel
def matvec(a: Array2[f32], x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(a.shape[0]):
        total: f32 = 0
        for j in prange(a.shape[1]):
            total += a[i, j] * x[j]
        out[i] = total
