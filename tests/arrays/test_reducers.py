"""What each reduction gives for each dtype, at its edges, and what it refuses."""

import os

import numpy as np
import pytest
from elements import FLOATS, INTEGERS, assert_same, edge_values, fetch, rounded, send

from runtime import NdtError, Op, upload

IS_THOROUGH = "NDT_EVERY_DTYPE" in os.environ
EPSILONS = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-21, "f64": 2**-48}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def logsumexp(x, axis):
    return np.logaddexp.reduce(x, axis)


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


# The reference, and the dtypes that stand for the rest in a short run.
ANY_DTYPE = {
    "sum": (np.sum, "f32 bf16 i8 bool"),
    "prod": (np.prod, "u16"),
    "min": (np.min, "f16 i64"),
    "max": (np.max, "f32 u8"),
    "any": (np.any, "f64"),
    "all": (np.all, "bool"),
    "argmin": (np.argmin, "f64 u32"),
    "argmax": (np.argmax, "f32"),
    "mean": (np.mean, "i32"),
    "var": (np.var, "f32"),
    "std": (np.std, "f16"),
}
FLOATS_ONLY = {
    "logsumexp": (logsumexp, "f32"),
    "softmax": (lambda x, axis: np.exp(log_softmax(x, axis)), "f32"),
    "log_softmax": (log_softmax, "bf16"),
    "layer_norm": (
        lambda x, axis: (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5),
        "f32",
    ),
    "rms_norm": (lambda x, axis: x / np.sqrt((x * x).mean(axis, keepdims=True)), "f64"),
    "asum": (lambda x, axis: abs(x).sum(axis), "f32"),
    "nrm2": (lambda x, axis: np.sqrt((x * x).sum(axis)), "f32"),
    "infnorm": (lambda x, axis: abs(x).max(axis), "f32"),
}
CASES = [
    (name, dtype)
    for table, every in ((ANY_DTYPE, ["bool", *INTEGERS, *FLOATS]), (FLOATS_ONLY, FLOATS))
    for name, (_, few) in table.items()
    for dtype in (every if IS_THOROUGH else few.split())
]


def rows_of(name, dtype):
    """Ordinary rows, and ones with two edge values in them."""
    chance, edges = np.random.default_rng(0), edge_values(dtype)
    if dtype not in FLOATS:
        return np.concatenate([chance.choice(edges, (40, 301)), np.repeat(edges[:, None], 301, 1)])
    rows = rounded(chance.uniform(0.9, 1.1, (90, 301)) * chance.choice([-1, 1], (90, 301)), dtype)
    if name not in ("min", "max", "any", "all", "argmin", "argmax", "infnorm"):
        edges = edges[~(np.isfinite(edges) & (abs(edges) > 100))]
    for row in rows[10:]:
        row[chance.integers(0, 301, 2)] = chance.choice(edges, 2)
    rows[0], rows[1, ::2], rows[1, 1::2] = -np.inf, -0.0, -1
    rows[1, 100] = 0
    return rows


@pytest.mark.parametrize(("name", "dtype"), CASES)
@pytest.mark.sampled
def test_values(name, dtype, target):
    rows, reference = rows_of(name, dtype), (ANY_DTYPE | FLOATS_ONLY)[name][0]
    for values, axis in ((rows, 1), (rows.T.copy(), 0), (rows[:, :11].copy(), 1))[: 3 if IS_THOROUGH else 1]:
        result = Op(name).reduce(send(values, dtype, target), axes=[axis])
        want = reference(values.astype(np.float64) if dtype in FLOATS else values, axis)
        if want.dtype.kind != "f":
            assert_same(fetch(result), want)
            continue
        assert result.dtype == (dtype if dtype in FLOATS else "f64")
        epsilon = EPSILONS[result.dtype] * (8 if name == "prod" else 1)
        floor = min(epsilon, 2**-21) * (30 if dtype in FLOATS else float(abs(values.astype(np.float64)).max()))
        floor += floor**2 if name == "var" else 0  # NumPy's own, for a constant row
        np.testing.assert_allclose(fetch(result), rounded(want, result.dtype), 2 * epsilon, floor)


def test_narrow_types_are_summed_wider(target):
    assert Op("sum")(upload(np.full(1000, 127, np.int8), target)).numpy() == 127_000
    assert fetch(Op("sum")(send(np.ones(8192), "bf16", target))) == 8192


@pytest.mark.parametrize("axis", [0, 1])
def test_a_variance_beside_a_large_mean(axis, target):
    values = (np.random.default_rng(0).normal(size=(700, 900)) + 1e6).astype(np.float32)
    got = Op("var").reduce(upload(values, target), 1, axes=[axis]).numpy()
    np.testing.assert_allclose(got, values.astype(np.float64).var(axis, ddof=1), 1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_layer_norm_beside_a_large_mean(axis, target):
    values = np.random.default_rng(0).normal(size=(4096, 20)) * (np.arange(20) % 2) + np.geomspace(100.1, 1e6, 20)
    values = np.float32(values if axis == 0 else values.T.copy())
    want = FLOATS_ONLY["layer_norm"][0](values.astype(np.float64), axis)
    np.testing.assert_allclose(Op("layer_norm").reduce(upload(values, target), axes=[axis]).numpy(), want, 0, 1e-4)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_spread_whose_result_has_another_dtype(axis, target):
    values = np.random.default_rng(0).integers(-9, 9, (70, 300), np.int32)
    got = Op("softmax").reduce(upload(values, target), axes=[axis]).numpy()
    np.testing.assert_allclose(got, np.exp(log_softmax(np.float64(values), axis)), 1e-13)


def test_the_weights_of_a_norm(target):
    x, weight, bias = (
        np.random.default_rng(0).normal(size=shape).astype(np.float32) for shape in ((9, 333), 333, (9, 1))
    )
    got = Op("layer_norm")(*(upload(each, target) for each in (x, weight, bias)), 0.5).numpy()
    np.testing.assert_allclose(
        got, (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 0.5) * weight + bias, 0, 1e-5
    )
    with pytest.raises(NdtError, match=r"layer_norm: 'weight' has the shape \(332,\), which does not broadcast"):
        Op("layer_norm")(upload(x, target), upload(weight[1:], target))


def test_no_elements(target):
    empty = upload(np.ones((3, 0), np.float32), target)
    assert_same(Op("sum").reduce(empty, axes=[1], keeps=True).numpy(), np.zeros((3, 1), np.float32))
    assert_same(Op("sum").scan(empty, axis=1, initial=True).numpy(), np.zeros((3, 1), np.float32))
    assert Op("max").reduce(empty, axes=[0]).shape == (0,)
    assert Op("softmax")(empty).shape == (3, 0)
    assert np.isnan(Op("var")(empty).numpy())
    assert Op("sum")(upload(np.float32(2.5), target)).numpy() == 2.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: Op("sum").reduce(x, axes=[2]), "sum: axis 2 is out of"),
        (lambda x: Op("sum").reduce(x, axes=[-3]), "sum: axis -3 is out of"),
        (lambda x: Op("sum").scan(x, axis=2), "sum: axis 2 is out of"),
        (lambda x: Op("sum").reduce(x, axes=[1, -1]), "sum: axis .* repeated"),
        (lambda x: Op("max")(x[:, :0]), r"max: it has no result for no elements, and axis 1 of the shape \(2, 0\)"),
        (lambda x: Op("argmin").reduce(x[:0], axes=[0]), "argmin: it has no result for no elements"),
        (lambda x: Op("max").scan(x, initial=True), "max: it has no result for no elements to start with"),
        (lambda x: Op("dot")(x[0], x[0, 1:]), r"dot: 'x' has the shape \(3,\), and 'y' has \(2,\)"),
        (lambda x: Op("sum").reduce(x, axes=[1], out=x[0]), r"the output has the shape \(3,\), and the result \(2,\)"),
        (lambda x: Op("sum")(1.0), "sum: 'x' must be an array, not a number"),
        (lambda x: Op("var")(x, x), "var: 'correction' must be a number, not an array"),
        (lambda x: Op("softmax").scan(x), "softmax: it spreads its result, so it has no scan"),
        (lambda x: Op("add").reduce(x, x), "add: it is element-wise"),
    ],
)
def test_refusals(call, message, target):
    x = upload(np.ones((2, 3), np.float32), target)
    with pytest.raises(NdtError, match=message):
        call(x)
    assert (x.numpy() == 1).all()
