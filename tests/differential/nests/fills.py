"""What the arrays and scalars of a nest hold."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..calls import decode, encode
from ..dtypes import DType
from ..inputs import edges


@dataclass
class Draw:
    """What is settled about one input before its values are."""

    rng: random.Random
    bulk: np.random.Generator
    sizes: dict[str, int]
    edge_share: float
    is_faulty: bool  # some index is to be out of bounds

    def size(self, text: str) -> int:
        """Of a side, or of an expression in sides."""
        return self.sizes[text] if text in self.sizes else max(eval(text, {}, self.sizes), 0)


Fill = Callable[[Draw, DType, int], np.ndarray]  # gives that many values


def rough(draw: Draw, dtype: DType, count: int) -> np.ndarray:
    """Floats whose sum shows its order, or integers that may wrap."""
    if dtype.digits:
        values = draw.bulk.normal(0.2, 2, count)
        values = values.round() if draw.rng.random() < 0.15 else values  # for ties, and zeros of both signs
    elif draw.rng.random() < 0.3:
        values = draw.bulk.integers(dtype.low, dtype.high, count, encode(dtype, 0).dtype, endpoint=True)
    else:
        values = encode(dtype, draw.bulk.integers(-20 * bool(dtype.low), 40, count))
    for _ in range(min(round(count * draw.edge_share), 40)):
        values[draw.rng.randrange(count)] = draw.rng.choice(edges(dtype))
    return values


def extreme(draw: Draw, dtype: DType, count: int) -> np.ndarray:
    """Integers of every magnitude, with many from the type's edges."""
    values = draw.bulk.integers(dtype.low, dtype.high, count, encode(dtype, 0).dtype, endpoint=True)
    values >>= draw.bulk.integers(0, dtype.bits, count, values.dtype)
    return np.where(draw.bulk.random(count) < 0.4, draw.bulk.choice(encode(dtype, edges(dtype)), count), values)


def exact(draw: Draw, dtype: DType, count: int) -> np.ndarray:
    """Values whose sum, least and greatest are the same in any order."""
    return draw.bulk.integers(-6, 9, count) if dtype.digits else rough(draw, dtype, count)


def between(low: int, high: int) -> Fill:
    return lambda draw, dtype, count: draw.bulk.integers(max(low, dtype.low), high, count, endpoint=True)


def spoiled(draw: Draw, dtype: DType, values: np.ndarray, length: int) -> np.ndarray:
    """Some of the indices may come to count from the end, and in a faulty input a few go out of bounds."""
    if dtype.low <= -length and draw.rng.random() < 0.4:
        values -= length * (draw.bulk.random(len(values)) < draw.rng.choice([0.01, 0.5]))
    far = [min(dtype.high, 2**63 - 1), dtype.low, 2**32] if not dtype.digits else []
    bad = [n for n in (length, length, length + 5, -length - 1, *far) if dtype.digits or dtype.holds(n)]
    for _ in range(draw.rng.choice([1, 1, 2, 3]) if draw.is_faulty and len(values) else 0):
        values[draw.rng.choice([-1, *draw.bulk.integers(len(values), size=3)])] = draw.rng.choice(bad)
    return values


def indices(side: str) -> Fill:
    """Positions along a side, which repeat. Floats have a fraction for `int` to drop."""

    def fill(draw: Draw, dtype: DType, count: int) -> np.ndarray:
        length = draw.size(side)
        values = draw.bulk.integers(0, max(min(length, dtype.high or length), 1), count)
        if draw.rng.random() < 0.2:
            values.sort()
        values = spoiled(draw, dtype, values, length)
        if dtype.digits:
            values = values + np.copysign(draw.bulk.random(count) * 0.9, values)
            if draw.is_faulty and count and draw.rng.random() < 0.4:
                values[draw.rng.randrange(count)] = draw.rng.choice([math.nan, math.inf, 1e30])
        return values

    return fill


def places(side: str) -> Fill:
    """Positions along a side, no two of them the same."""
    return lambda draw, dtype, count: spoiled(
        draw, dtype, draw.bulk.permutation(draw.size(side))[:count], draw.size(side)
    )


def ends(side: str) -> Fill:
    """Cuts a side into stretches of very different lengths, some of them empty."""

    def fill(draw: Draw, _: DType, count: int) -> np.ndarray:
        lengths = (draw.bulk.random(count) ** draw.rng.choice([1, 4])).cumsum()
        values = (lengths / lengths[-1] * draw.size(side)).astype("i8")
        values[-1] += 2 * (draw.is_faulty and draw.rng.random() < 0.3)
        return values

    return fill


def listed(fill: Fill, draw: Draw, dtype: DType, shape: tuple[int, ...]) -> list:
    return decode(dtype, encode(dtype, fill(draw, dtype, math.prod(shape))).reshape(shape))
