"""A filter whose weights are known at compile time, so that each tap is written out."""

from ndt import Array1, f32, kernel, prange

TAPS = 32
WEIGHTS = tuple(1 / (k + 2) for k in range(TAPS))


@kernel
def smooth(x: Array1[f32], y: Array1[f32]) -> None:
    for i in prange(len(y)):
        total = 0.0
        for k, weight in enumerate(WEIGHTS):
            total += weight * x[i + k]
        y[i] = total
