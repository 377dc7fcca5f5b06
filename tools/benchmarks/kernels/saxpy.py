from ndt import Array1, f32, kernel, prange


@kernel
def saxpy(a: f32, x: Array1[f32], y: Array1[f32]) -> None:
    for i in prange(len(x)):
        y[i] += a * x[i]
