"""The examples that are NumPy code, against a formula and against NumPy."""

import math
import runpy

import ndt
import numpy as np
import pytest
from driver import ROOT

pytestmark = pytest.mark.slow


def black_scholes(spot, strike, rate, volatility):
    def below(x):
        return (1 + math.erf(x / math.sqrt(2))) / 2

    d = (math.log(spot / strike) + rate) / volatility + volatility / 2
    return spot * below(d) - strike * math.exp(-rate) * below(d - volatility)


def test_an_option_with_no_barrier_has_the_price_of_black_and_scholes(target):
    price = ndt.load(ROOT / "examples/option.py", target=target).price
    value, error = price(100, 105, 0, 0.03, 0.25, 400_000, 4, 1)
    assert 0.02 < error < 0.03 and abs(value - black_scholes(100, 105, 0.03, 0.25)) < 4 * error
    assert price(100, 105, 95, 0.03, 0.25, 400_000, 4, 1)[0] < value - 1


def test_a_path_is_red_below_the_barrier(target):
    image = ndt.zeros((190, 50, 3), dtype=ndt.u8, device=target)
    ndt.load(ROOT / "examples/option.py").render(image, 100, 85, 0.03, 0.25, 2000, 1)
    red, _, blue = np.asarray(image.to("cpu")).astype(int).transpose(2, 0, 1)
    # A row is one unit of price, down from 220.
    assert (red[136:] >= blue[136:]).all() and red[136:].any() and (blue[:134, 0] >= red[:134, 0]).all()


def test_steps_of_the_jelly_are_numpys(target):
    example, rng = runpy.run_path(str(ROOT / "examples/jelly.py")), np.random.default_rng(0)
    x, v = rng.uniform(0.2, 0.7, (20, 3)), rng.standard_normal((20, 3))
    theirs = x, v, np.eye(3) + rng.standard_normal((20, 3, 3)) / 10, rng.standard_normal((20, 3, 3))
    ours = [ndt.asarray(each, device=target, copy=True) for each in theirs]
    compiled = ndt.kernel(example["step"])
    for _ in range(3):
        compiled(*ours, 12, 0.002)
        example["step"](*theirs, 12, 0.002)
    for got, want in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(np.asarray(got.to("cpu")), want, rtol=1e-9, atol=1e-10)
