"""A matrix product with its three loops in each order. The outermost loop that can be parallel is."""

from ndt import Array2, f32, kernel, prange


@kernel
def triple_ijk(c: Array2[f32], a: Array2[f32], b: Array2[f32]) -> None:
    for i in prange(a.shape[0]):
        for j in prange(b.shape[1]):
            dot = 0.0
            for k in range(a.shape[1]):
                dot += a[i, k] * b[k, j]
            c[i, j] = dot


@kernel
def triple_ikj(c: Array2[f32], a: Array2[f32], b: Array2[f32]) -> None:
    for i in prange(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


@kernel
def triple_jik(c: Array2[f32], a: Array2[f32], b: Array2[f32]) -> None:
    for j in prange(b.shape[1]):
        for i in range(a.shape[0]):
            dot = 0.0
            for k in range(a.shape[1]):
                dot += a[i, k] * b[k, j]
            c[i, j] = dot


@kernel
def triple_jki(c: Array2[f32], a: Array2[f32], b: Array2[f32]) -> None:
    for j in prange(b.shape[1]):
        for k in range(a.shape[1]):
            for i in range(a.shape[0]):
                c[i, j] += a[i, k] * b[k, j]


@kernel
def triple_kij(c: Array2[f32], a: Array2[f32], b: Array2[f32]) -> None:
    for k in range(a.shape[1]):
        for i in prange(a.shape[0]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


@kernel
def triple_kji(c: Array2[f32], a: Array2[f32], b: Array2[f32]) -> None:
    for k in range(a.shape[1]):
        for j in prange(b.shape[1]):
            for i in range(a.shape[0]):
                c[i, j] += a[i, k] * b[k, j]
