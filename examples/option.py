"""Prices a call option with a barrier by Monte Carlo. It is worth nothing if the share ever falls to the barrier.

Each path has a generator of its own, made from the seed and the path's number. So the paths are the same on both
devices and for any number of threads.

ndtc run examples/option.py price 100 105 85 0.03 0.25 1000000 250 1
ndtc run examples/option.py render 'zeros(600,1000,3)' 100 85 0.03 0.25 200000 1 --save image=image.npy
"""

# With no volatility, every path ends at spot * exp(rate), so the price is spot - strike * exp(-rate).
# run: price 100 90 0 0.05 0 1 4 1 => ~(14.389352, 0.0)
# run: price 100 90 99 -0.05 0 10 4 1 => (0.0, 0.0)
import numpy as np
from ndt import Array3, kernel, prange, u8
from ndt.random import Generator


def growth(rate: float, volatility: float, steps: int) -> tuple[float, float]:
    """The mean and the deviation of the change in the price's logarithm, in one of a year's steps."""
    return (rate - volatility**2 / 2) / steps, volatility / np.sqrt(steps)


@kernel
def price(
    spot: float, strike: float, barrier: float, rate: float, volatility: float, paths: int, steps: int, seed: int
) -> tuple[float, float]:
    """The value of an option that runs for a year, and the standard error of that estimate."""
    drift, deviation = growth(rate, volatility, steps)
    payoffs = np.empty(paths)
    for path in prange(paths):
        rng = Generator(seed, path)
        level, lowest = 0.0, 0.0
        for _ in range(steps):
            level += rng.normal(drift, deviation)
            lowest = min(lowest, level)
        payoffs[path] = max(spot * np.exp(level) - strike, 0.0) if spot * np.exp(lowest) > barrier else 0.0
    payoffs *= np.exp(-rate)
    return payoffs.mean(), payoffs.std() / np.sqrt(paths)


@kernel
def render(
    image: Array3[u8], spot: float, barrier: float, rate: float, volatility: float, paths: int, seed: int
) -> None:
    """Shows where the paths go, a step to a column. A path is blue until it meets the barrier, and then red."""
    height, steps = image.shape[0], image.shape[1]
    drift, deviation = growth(rate, volatility, steps)
    visits = np.zeros((height, steps, 2), np.int32)
    for path in prange(paths):
        rng = Generator(seed, path)
        share, is_out = spot, False
        for column in range(steps):
            share *= np.exp(rng.normal(drift, deviation))
            is_out = is_out or share <= barrier
            row = int(np.floor(height * (2.2 - share / spot) / 1.9))
            if 0 <= row < height:
                visits[row, column, int(is_out)] += 1
    brightness = np.sqrt(np.minimum(visits * (height / (5 * paths)), 1))
    colours = np.array([[50.0, 170.0, 255.0], [255.0, 70.0, 40.0]])
    image[:] = np.minimum(brightness @ colours, 255).astype(np.uint8)
