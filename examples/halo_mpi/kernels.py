"""The kernels of halo_mpi.c. A rank's patch of the plate has a halo one cell wide."""

from ndt import Array2, f32, i64, kernel, prange


@kernel
def start(u: Array2[f32], top: i64, left: i64) -> None:
    """Hot and cold squares. The halo is the plate's cold edge until a neighbour fills it."""
    for i in prange(1, u.shape[0] - 1):
        for j in prange(1, u.shape[1] - 1):
            u[i, j] = ((top + i - 1) // 8 + (left + j - 1) // 8) % 2 * 100


@kernel
def step(u: Array2[f32], out: Array2[f32], alpha: f32) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in prange(1, u.shape[1] - 1):
            out[i, j] = u[i, j] + alpha * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j])
