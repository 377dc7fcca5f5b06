from ndt import Array1, f32, kernel, prange


@kernel
def dot(x: Array1[f32], y: Array1[f32]) -> f32:
    total: f32 = 0
    for i in prange(len(x)):
        total += x[i] * y[i]
    return total
