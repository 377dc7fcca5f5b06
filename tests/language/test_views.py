"""Slices with run-time bounds, beside NumPy's."""

import itertools

import numpy as np
import pytest
from loaded import load

BOUNDS = [-(2**63), -6, -5, -2, -1, 0, 1, 4, 5, 6, 2**63 - 1]
STEPS = [-(2**63), -3, -1, 1, 2, 7]


@pytest.mark.parametrize("options", [(), ("--no-check",)], ids=["checked", "unchecked"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_slices_pick_what_numpy_picks(device: str, options: tuple[str, ...]) -> None:
    a = np.arange(1, 31).reshape(5, 6)[::-1, ::2]
    slices = list(itertools.product(BOUNDS, BOUNDS, STEPS))
    out = np.zeros((len(slices), 5, 15), np.int64)
    load("slices", device, *options).take(a, np.array(slices), out)
    for (start, stop, step), got in zip(slices, out, strict=True):
        views = [a[start:stop:step], a[start:, ::step], a[:stop:step, 1:], a[::step, start:stop], a.T[-1:, start::step]]
        assert [row[row > 0].tolist() for row in got] == [view.ravel().tolist() for view in views], (start, stop, step)
