"""The list of programs, their arguments at each size, and the comparison of what two runs leave behind."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Program:
    function: Callable
    make: Callable
    sizes: dict[str, tuple[int, ...]]
    is_quick: bool

    @property
    def name(self):
        return self.function.__name__

    def arguments(self, size):
        """New arguments, which are the same each time, for the size "test", "cpu" or "cuda"."""
        return self.make(np.random.default_rng(0), *self.sizes[size])


PROGRAMS: dict[str, Program] = {}


def program(make, test, cpu, cuda=None, quick=False):
    """Lists a function, whose arguments are `make(rng, *size)`. A quick one is tested without `--all` too.

    NumPy takes 30 to 300 ms at the size `cpu`. A program with no size `cuda` is too serial to be timed on a GPU.
    """
    sizes = {"test": test, "cpu": cpu} | ({"cuda": cuda} if cuda else {})

    def register(function):
        assert function.__name__ not in PROGRAMS
        PROGRAMS[function.__name__] = Program(function, make, sizes, quick)
        return function

    return register


def assert_same(got, want, to_numpy=np.asarray, where="the result", share_wrong=0):
    """Integers must be equal. Floats may differ by what reordered sums explain, relative to the largest element.

    At a large size, rounding takes a few elements to the other side of a threshold, which `share_wrong` allows for.
    """
    if want is None:
        assert got is None, f"{where} is {got!r}, not None"
    elif isinstance(want, tuple):
        assert isinstance(got, tuple) and len(got) == len(want), f"{where} is not a tuple of {len(want)}"
        for index, (ours, theirs) in enumerate(zip(got, want, strict=True)):
            assert_same(ours, theirs, to_numpy, f"item {index} of {where}", share_wrong)
    else:
        is_array = isinstance(want, np.ndarray)
        got, want = np.asarray(got) if np.isscalar(got) else to_numpy(got), np.asarray(want)
        assert got.shape == want.shape, f"{where} has the shape {got.shape}, not {want.shape}"
        # A kernel returns a number as one of Python's, which keeps its kind but not its width.
        is_same_type = got.dtype == want.dtype if is_array else got.dtype.kind == want.dtype.kind.replace("u", "i")
        assert is_same_type or got.dtype == want.dtype, f"{where} has the dtype {got.dtype}, not {want.dtype}"
        if want.dtype.kind in "fc":
            tolerance = 1e-4 if want.dtype.char in "fF" else 1e-9
            scale = np.max(np.abs(want), where=np.isfinite(want), initial=0)
            differs = ~np.isclose(got, want, tolerance, tolerance * scale, equal_nan=True)
        else:
            differs = got != want
        if np.count_nonzero(differs) > share_wrong * want.size:
            at = tuple(np.argwhere(differs)[0].tolist())
            raise AssertionError(f"{where} has {got[at]} at {at}, not {want[at]}, and {differs.mean():.2%} differs")
