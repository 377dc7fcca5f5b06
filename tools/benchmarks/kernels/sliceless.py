"""Two of the programs in tests/numpy, with `prange` loops in place of their slices."""

from math import exp

import numpy as np
from ndt import Array2, Array4, f32, f64, kernel, prange


def average_neighbours(source: Array2[f64], target: Array2[f64]) -> None:
    for i in prange(1, source.shape[0] - 1):
        for j in prange(1, source.shape[1] - 1):
            target[i, j] = 0.25 * (source[i - 1, j] + source[i + 1, j] + source[i, j - 1] + source[i, j + 1])


@kernel
def jacobi_plate(a: Array2[f64], b: Array2[f64], steps: int) -> None:
    for _ in range(steps):
        average_neighbours(a, b)
        average_neighbours(b, a)


@kernel
def attention_weights(scores: Array4[f32]) -> Array4[f32]:
    out = np.empty_like(scores)
    for n in prange(scores.shape[0]):
        for head in prange(scores.shape[1]):
            for i in prange(scores.shape[2]):
                largest = scores[n, head, i, 0]
                for j in prange(scores.shape[3]):
                    largest = max(largest, scores[n, head, i, j])
                total = f32(0)
                for j in prange(scores.shape[3]):
                    weight = exp(scores[n, head, i, j] - largest)
                    out[n, head, i, j] = weight
                    total += weight
                for j in prange(scores.shape[3]):
                    out[n, head, i, j] /= total
    return out
