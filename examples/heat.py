"""The heat equation on a plate whose edges keep their temperature.

A nest of `prange` loops becomes threads and SIMD on a CPU, and with `--target cuda` a grid on a GPU.
"""

# run: step [[0,0,0],[0,8,0],[0,0,0]] zeros(3,3) 0.125 => out = [[0.0,0.0,0.0],[0.0,4.0,0.0],[0.0,0.0,0.0]]
# run: step [[0,8,0],[4,0,2],[0,2,0]] zeros(3,3) 0.25 => out = [[0.0,0.0,0.0],[0.0,4.0,0.0],[0.0,0.0,0.0]]
# run: largest_change f32([[1,2],[3,4]]) f32([[1,2.5],[1,4]]) => 2.0
# run: largest_change f64([[0.5]]) f64([[0.25]]) => 0.25
from ndt import Array2, f32, f64, kernel, prange


@kernel
def step(u: Array2[f32], out: Array2[f32], alpha: f32) -> None:
    """Writes the next state of the plate's interior to `out`. Stable while alpha is at most 0.25."""
    for i in prange(1, u.shape[0] - 1):
        for j in prange(1, u.shape[1] - 1):
            out[i, j] = u[i, j] + alpha * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j])


@kernel
def largest_change[T: (f32, f64)](before: Array2[T], after: Array2[T]) -> T:
    """Tells when the plate has settled. `max` onto a variable from outside the loops is a parallel reduction."""
    largest = 0.0
    for i in prange(before.shape[0]):
        for j in prange(before.shape[1]):
            largest = max(largest, abs(after[i, j] - before[i, j]))
    return largest
