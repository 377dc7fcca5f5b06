"""Each job's kernel, its random data, and NumPy's answer. They serve both devices."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.paths import EXAMPLES, KERNELS
from benchmarks.timing import Call

rng = np.random.default_rng()


@dataclass(frozen=True)
class Problem:
    source: Path
    function: str
    arguments: tuple[np.generic | np.ndarray, ...]
    output: int | None  # the argument that is written; None if the kernel returns an f32
    is_right: Callable[[np.ndarray], bool]
    least_bytes: int | None = None  # what must move, for a job that memory limits

    def verify(
        self, sides: Mapping[str, Call], arguments: Sequence[np.ndarray], to_host: Callable = np.asarray
    ) -> None:
        """Runs each side from the same start, on the arguments that the sides were bound to."""
        output = None if self.output is None else arguments[self.output]
        start = None if output is None else output.copy()
        for name, call in sides.items():
            result = call()
            if not self.is_right(np.asarray(result) if output is None else to_host(output)):
                raise RuntimeError(f"{name}'s result differs from NumPy's")
            if output is not None:
                output[...] = start


def normal(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


def near(expected: np.ndarray, tolerance: float) -> Callable[[np.ndarray], bool]:
    return lambda got: bool(np.abs(got - expected).max() <= tolerance)


def grid_shape(size: int) -> tuple[int, int]:
    """As square as powers of two allow."""
    rows = 1 << (size.bit_length() - 1) // 2
    return rows, size // rows


def sample(length: int, count: int) -> np.ndarray:
    """Both ends and some random places between, where NumPy would take minutes over them all."""
    return np.concatenate([[0, length - 1], rng.choice(length, count, replace=False)])


def stencil(size: int) -> Problem:
    u, alpha = normal(*grid_shape(size)), np.float32(0.1)
    expected, centre = np.zeros_like(u), u[1:-1, 1:-1]
    expected[1:-1, 1:-1] = centre + alpha * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)
    return Problem(EXAMPLES / "heat.py", "step", (u, np.zeros_like(u), alpha), 1, near(expected, 1e-5), 2 * u.nbytes)


def saxpy(size: int) -> Problem:
    a, x, y = np.float32(0.7), normal(size), normal(size)
    return Problem(KERNELS / "saxpy.py", "saxpy", (a, x, y), 2, near(a * x + y, 1e-5), 3 * x.nbytes)


def dot(size: int) -> Problem:
    x, y = normal(size), normal(size)
    # The sum is about sqrt(size). The tolerance lets a peer add its terms one by one in f32.
    is_right = near((x * y).sum(dtype=np.float64), 1e-3 * math.sqrt(size))
    return Problem(KERNELS / "dot.py", "dot", (x, y), None, is_right, 2 * x.nbytes)


def matvec(size: int) -> Problem:
    rows, columns = grid_shape(size)
    a, x, out = normal(rows, columns), normal(columns), np.zeros(rows, np.float32)
    is_right = near((a * x).sum(axis=1, dtype=np.float64), 1e-4 * math.sqrt(columns))
    return Problem(KERNELS / "matvec.py", "matvec", (a, x, out), 2, is_right, a.nbytes + x.nbytes + out.nbytes)


def mandelbrot(size: int) -> Problem:
    rows, columns = grid_shape(size)
    left, top = np.float32(rng.uniform(-2.11, -2.09)), np.float32(rng.uniform(-1.41, -1.39))
    pixel, limit, checked = np.float32(2.8 / columns), np.int32(256), sample(rows, 32)
    cx, cy = np.meshgrid(left + np.arange(columns, dtype=np.float32) * pixel, top + checked.astype(np.float32) * pixel)
    x, y, expected, inside = np.zeros_like(cx), np.zeros_like(cx), np.zeros(cx.shape, np.int32), np.ones(cx.shape, bool)
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(limit):
            inside &= x * x + y * y <= 4
            expected += inside
            x, y = x * x - y * y + cx, 2 * x * y + cy

    def is_right(counts: np.ndarray) -> bool:
        # Orbits near the boundary are chaotic, so a fused multiply-add changes a few counts.
        return bool(counts.min() >= 1 and np.mean(counts[checked] == expected) >= 0.99)

    arguments = (np.zeros((rows, columns), np.int32), left, top, pixel, limit)
    return Problem(KERNELS / "escape.py", "mandelbrot", arguments, 0, is_right)


def nbody(size: int) -> Problem:
    position, mass, softening = normal(size, 3), rng.random(size, dtype=np.float32) / size, np.float32(0.1)

    def acceleration(body: int) -> np.ndarray:
        offset = position.astype(np.float64) - position[body]
        return (offset * (mass / ((offset**2).sum(axis=1) + softening**2) ** 1.5)[:, None]).sum(axis=0)

    checked = sample(size, 62)
    agrees = near(np.array([acceleration(body) for body in checked]), 1e-4)
    arguments = (position, mass, np.zeros_like(position), softening)
    return Problem(EXAMPLES / "nbody.py", "accelerate", arguments, 2, lambda got: agrees(got[checked]))


def mapped(function: np.ufunc, low: float, high: float, size: int) -> Problem:
    x = low + (high - low) * rng.random(size, dtype=np.float32)
    is_right = partial(np.allclose, b=function(x), rtol=2e-6, atol=1e-7)
    arguments = (x, np.zeros_like(x))
    return Problem(KERNELS / "maps.py", f"map_{function.__name__}", arguments, 1, is_right, 2 * x.nbytes)


def copy(size: int) -> Problem:
    x = normal(size)
    return Problem(KERNELS / "maps.py", "map_copy", (x, np.zeros_like(x)), 1, near(x, 0), 2 * x.nbytes)


exp = partial(mapped, np.exp, -10, 10)
log = partial(mapped, np.log, 0.001, 1000)
tanh = partial(mapped, np.tanh, -5, 5)
