"""The least Numba program that gives a result. It is serial because `parallel=True` would start later still."""

import numpy as np
from numba import njit


@njit(cache=True)
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


if __name__ == "__main__":
    print(dot(np.array([1, 2, 3], np.float32), np.array([4, 5, 6], np.float32)))
