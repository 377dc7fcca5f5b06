"""The same random view of an array of ours and of NumPy's."""

import random
from collections.abc import Sequence

import numpy as np
from elements import rounded, send

from runtime import Array, dims


def laid_out(values: np.ndarray, dtype: str, device: str, chance: random.Random) -> Array:
    """These values, with their axes in any order in memory, and some reversed, spaced out or off any boundary."""
    order = chance.sample(range(values.ndim), values.ndim) if chance.random() < 0.5 else list(range(values.ndim))
    steps = [chance.choice([1, 1, 1, 1, -1, 2]) for _ in order]
    margins = [chance.choice([0, 0, 1, 3]) if axis == order[-1] else 0 for axis in order]
    shape = [values.shape[axis] * abs(step) + margin for axis, step, margin in zip(order, steps, margins, strict=True)]
    cut = tuple(slice(margin, None) for margin in margins), tuple(slice(None, None, step) for step in steps)
    memory = rounded(np.full(shape, 77), dtype)
    memory[cut[0]][cut[1]][...] = values.transpose(order)
    return Array("permute", send(memory, dtype, device)[cut[0]][cut[1]], dims(np.argsort(order).tolist()))


def random_view(shape: Sequence[int], draw, dtype: str, device: str, chance: random.Random) -> tuple[np.ndarray, Array]:
    """As laid_out, and at times broadcast along an axis. `draw` gives the values for a shape."""
    own = [1 if chance.random() < 0.1 else length for length in shape]
    values = rounded(draw(own), dtype)
    return np.broadcast_to(values, shape), Array("broadcast_to", laid_out(values, dtype, device, chance), dims(shape))
