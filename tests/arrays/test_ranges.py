"""Means, variances and norms of finite data whose sums or squares leave their type's range."""

import os
import random

import numpy as np
import pytest
from elements import fetch, rounded, send
from views import random_view

from runtime import Op

IS_THOROUGH = "NDT_EVERY_DTYPE" in os.environ
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# NumPy's long double has room for the square of any f64.
REFERENCES = {
    "mean": lambda x, axes: x.mean(axes),
    "var": lambda x, axes: x.var(axes),
    "std": lambda x, axes: x.std(axes),
    "layer_norm": lambda x, axes: (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5),
    "rms_norm": lambda x, axes: x / np.sqrt((x * x).mean(axes, keepdims=True) + 1e-5),
}
SCALES = {
    "f32": [1, 1e-30, 1e-22, 1e18, 1e25, 1.6e38],
    "bf16": [1, 1e-30, 1e18, 1e25, 1.6e38],
    "f64": [1, 1e-300, 1e-161, 1e153, 1e200, 8e307],
}
TOLERANCES = {"f32": 2e-5, "bf16": 1e-2, "f64": 1e-12}
SHAPES = [
    ((70, 3), (1,)), ((23, 100), (1,)), ((19, 768), (1,)), ((7, 5001), (1,)), ((6, 20_000), (1,)), ((6, 140_000), (1,)),
    ((3, 70), (0,)), ((300, 41), (0,)), ((40_000, 6), (0,)), ((30, 9, 40), (0, 2)), ((4, 9, 5, 7), (0, 2)),
]  # fmt: skip
CASES = [(name, dtype) for name in REFERENCES for dtype in SCALES]
FEW = [("mean", "f32"), ("var", "f32"), ("layer_norm", "f32"), ("rms_norm", "f64")]


def scaled_rows(shape, axes, dtype, seed):
    """Each result's elements have a size of their own. In half of them the signs are mixed."""
    chance, kept = np.random.default_rng(seed), [1 if axis in axes else n for axis, n in enumerate(shape)]
    scales = np.resize(chance.permutation(SCALES[dtype]), kept)
    return rounded(chance.uniform(chance.choice([-2, 1], kept), 2, shape) * scales, dtype)


def compare(name, dtype, values, array, axes, out=None):
    wide = values.astype(np.longdouble)
    numbers = {"layer_norm": (1, 0, 1e-5), "rms_norm": (1, 1e-5)}.get(name, ())
    got, want = (
        fetch(Op(name).reduce(array, *numbers, axes=axes, out=out)),
        rounded(REFERENCES[name](wide, axes), dtype),
    )
    size = abs(wide).max(axes) if name == "mean" else abs(want).max(axes, keepdims=True) if numbers else abs(want)
    least = np.finfo(want.dtype).smallest_subnormal * (2**16 if dtype == "bf16" else 4)
    is_right = (got == want) | (abs(got.astype(np.longdouble) - want) <= TOLERANCES[dtype] * size + least) & (
        want < np.inf
    )
    assert is_right.all(), (array.shape, array.strides, axes, got[~is_right][:4], want[~is_right][:4])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [pytest.param(*case, marks=[] if case in FEW or IS_THOROUGH else pytest.mark.slow) for case in CASES],
)
def test_rows_of_every_size(name, dtype, target):
    chance = random.Random(name)
    for seed, (shape, axes) in enumerate(SHAPES):
        values = scaled_rows(shape, axes, dtype, seed)
        compare(name, dtype, values, send(values, dtype, target), axes)
        if "norm" in name:
            array = send(values, dtype, target)
            compare(name, dtype, values, array, axes, out=array)
        draw = lambda whole, seed=seed: scaled_rows(whole, (), dtype, seed) / 4  # noqa: E731
        compare(name, dtype, *random_view(shape, draw, dtype, target, chance), axes)


def test_the_largest_numbers(target):
    highest = np.finfo(np.float32).max
    for count in (1, 3, 1000):
        assert fetch(Op("mean")(send(np.full(count, highest), "f32", target))) == pytest.approx(highest, 1e-6)
        assert fetch(Op("var")(send(np.full(count, highest), "f32", target))) == 0
    assert fetch(Op("layer_norm")(send([highest, -highest], "f32", target))).tolist() == [1, -1]


@pytest.mark.slow
def test_zeros_and_numbers_whose_squares_are_zero(target):
    rows = np.float32([[0, 0, -0.0], [0, 1e-30, -1e-30], [1e-30] * 3, [3, 3, 3], [1e-9, 1e-9, 1.0000002e-9]])
    got = fetch(Op("std").reduce(send(rows, "f32", target), axes=[1]))
    np.testing.assert_allclose(got, rows.astype(np.float64).std(1), 1e-6)


@pytest.mark.slow
def test_the_deviation_of_subnormal_numbers(target):
    steps = np.random.default_rng(0).integers(0, 400, (50, 7))
    got = fetch(Op("std").reduce(send(steps * 5e-324, "f64", target), axes=[1]))
    np.testing.assert_allclose(got / 5e-324, steps.std(1), 0, 8)


def test_columns_that_overflow_among_those_with_gaps(target):
    values = np.full((40, 700), 3e38, np.float32)
    values[np.arange(0, 700, 3) % 40, np.arange(0, 700, 3)] = np.nan
    got = fetch(Op("mean").reduce(send(values, "f32", target), axes=[0]))
    np.testing.assert_allclose(got, values.mean(0, np.float64), 1e-6)


def test_infinities_and_nans_spread_as_in_numpy(target):
    rows = np.float32([[1, np.inf, 3e38], [np.inf, -np.inf, 1], [1, np.nan, 3e38], [-np.inf, 3e38, 3e38], [1, 2, 3]])
    for name in ("mean", "var"):
        got = fetch(Op(name).reduce(send(rows, "f32", target), axes=[1]))
        np.testing.assert_allclose(got, REFERENCES[name](rows.astype(np.float64), 1), 1e-6)
    assert np.isnan(fetch(Op("layer_norm")(send(rows, "f32", target)))[:4]).all()


@pytest.mark.slow
def test_a_scan(target):
    values = np.float32([2e38, 3e38, 1e38, -2e38])
    got = fetch(Op("mean").scan(send(values, "f32", target)))
    np.testing.assert_allclose(got, np.cumsum(values, dtype=np.float64) / np.arange(1, 5), 1e-6)
