"""Sums of squares that neither overflow nor underflow, for the careful forms of the statistics.

Each sum is kept three times: of the numbers as they are, of the numbers shrunk by a power of two, and of the numbers
grown by one. At the end, a sum that has stayed in range is taken. For example, 1e30 squared overflows f32, so the
shrunk sum is used, and its root is scaled back up.
"""

from math import inf
from typing import Any

import ndt
from ndt import TARGET, f32

type Squares[S] = tuple[S, S, S]


def _shrink[S]() -> S:
    return 2.0**-88 if S == f32 else 2.0**-540


def _grow[S]() -> S:
    return 2.0**90 if S == f32 else 2.0**600


def tiny[S]() -> S:
    """A sum of squares below this may have lost digits to underflow."""
    return 2.0**-90 if S == f32 else 2.0**-900


def squares_of[S](x: S, weight: S) -> Squares[S]:
    """The three forms of weight * x * x.

    Some CPUs are slow to underflow, so a CPU shrinks only a number that is large enough to count in the shrunk sum.
    """
    small = x * _shrink[S]() if TARGET == "cuda" or abs(x) > 2.0**400 else 0
    large = x * _grow[S]()
    return x * weight * x, small * weight * small, large * weight * large


def mean_square[S](squares: Any, count: S) -> tuple[S, S]:
    """Gives (mean, unit), where the mean square is mean * unit**2. `squares` may lack the grown sum."""
    if squares[0] == inf:
        return squares[1] / count, 1 / _shrink[S]()
    if len(squares) == 3 and squares[0] < tiny[S]() and ndt.isfinite(squares[-1]):
        return squares[-1] / count, 1 / _grow[S]()
    return squares[0] / count, 1


def root_mean_square[S](squares: Squares[S], count: S) -> S:
    mean, unit = mean_square(squares, count)
    return ndt.sqrt(mean) * unit
