"""The kernels' loop nests in parallel Numba. Constants are cast, since a bare literal would make the arithmetic f64."""

import math

import numpy as np
from numba import float32, int32, njit, prange

# NumPy's error model spares Numba a test before each division.
parallel = njit(parallel=True, error_model="numpy")


@parallel
def stencil(u: np.ndarray, out: np.ndarray, alpha: float) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
            out[i, j] = u[i, j] + alpha * (around - float32(4) * u[i, j])


@parallel
def saxpy(a: float, x: np.ndarray, y: np.ndarray) -> None:
    for i in prange(len(x)):
        y[i] += a * x[i]


@parallel
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = float32(0)
    for i in prange(len(x)):
        total += x[i] * y[i]
    return total


@parallel
def mandelbrot(counts: np.ndarray, left: float, top: float, pixel: float, limit: int) -> None:
    for i in prange(counts.shape[0]):
        for j in range(counts.shape[1]):
            cx, cy = left + float32(j) * pixel, top + float32(i) * pixel
            x, y = float32(0), float32(0)
            count = int32(0)
            while count < limit and x * x + y * y <= float32(4):
                x, y = x * x - y * y + cx, float32(2) * x * y + cy
                count += 1
            counts[i, j] = count


@parallel
def nbody(position: np.ndarray, mass: np.ndarray, acceleration: np.ndarray, softening: float) -> None:
    for i in prange(len(mass)):
        ax, ay, az = float32(0), float32(0), float32(0)
        for j in range(len(mass)):
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            squared = dx * dx + dy * dy + dz * dz + softening * softening
            pull = mass[j] / (squared * math.sqrt(squared))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        acceleration[i, 0] = ax
        acceleration[i, 1] = ay
        acceleration[i, 2] = az


@parallel
def exp(x: np.ndarray, out: np.ndarray) -> None:
    for i in prange(len(x)):
        out[i] = math.exp(x[i])


@parallel
def log(x: np.ndarray, out: np.ndarray) -> None:
    for i in prange(len(x)):
        out[i] = math.log(x[i])


@parallel
def tanh(x: np.ndarray, out: np.ndarray) -> None:
    for i in prange(len(x)):
        out[i] = math.tanh(x[i])
