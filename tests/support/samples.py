"""Seeded arrays, in the sizes and layouts at which generated code changes strategy."""

import numpy as np

LENGTHS = [0, 1, 31, 32, 33, 257, 1025, 100003]
SHAPES = [(0, 5), (5, 0), (1, 1), (31, 33), (32, 32), (257, 129), (20011, 3), (1, 100003), (3, 1025), (1025, 1)]
LAYOUTS = ["packed", "padded", "strided", "reversed", "transposed"]
GUARD = 77

Shape = int | tuple[int, ...]


def whole(shape: Shape, dtype: str = "f8", seed: int = 0, low: float = -9, high: float = 10) -> np.ndarray:
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def uniform(shape: Shape, dtype: str = "f8", seed: int = 0, low: float = -1.0, high: float = 1.0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def laid_out(array: np.ndarray, layout: str) -> np.ndarray:
    """A view equal to `array`. What it leaves out of its allocation holds GUARD."""
    if layout == "packed":
        return array.copy()
    if layout == "transposed":
        return array.copy(order="F")
    step = {"padded": 1, "strided": 2, "reversed": -1}[layout]
    owner = np.full([length * abs(step) + 2 for length in array.shape], GUARD, array.dtype)
    view = owner[(slice(1, -1),) * array.ndim][(slice(None, None, step),) * array.ndim]
    view[...] = array
    return view


def guards_are_intact(view: np.ndarray) -> bool:
    if view.base is None:
        return True
    kept = view.copy()
    view[...] = GUARD
    intact = bool((view.base == GUARD).all())
    view[...] = kept
    return intact
