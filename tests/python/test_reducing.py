"""Reductions as Python calls them: their arguments, and the user's own."""

import inspect
from typing import NamedTuple

import ndt
import numpy as np
import pytest
from ndt import Array1, f32, f64, i64, kernel, reduction, ref
from ndt.scoped import THREAD, dot

VALUES = np.random.default_rng(0).integers(-9, 10, (3, 4, 300)).astype(np.float32)


def same(array, want):
    np.testing.assert_allclose(np.asarray(array.to("cpu")), want, 1e-5, 1e-6, strict=True)


def test_arguments(target):
    x = ndt.asarray(VALUES, device=target)
    same(ndt.sum(x), VALUES.sum())
    same(x.sum(-1), VALUES.sum(-1))
    same(ndt.sum(x, axis=(2, 0), keepdims=True), VALUES.sum((0, 2), keepdims=True))
    same(x.sum(dtype=ndt.f64), VALUES.sum(dtype=np.float64))
    same(x.argmax(axis=2), VALUES.argmax(2))
    same(ndt.var(x, 2, correction=1), VALUES.var(2, ddof=1))
    same(ndt.cumulative_sum(x, axis=2, include_initial=True), np.insert(VALUES.cumsum(2), 0, 0, 2))
    same(x[0, 0, :9].cumulative_prod(), VALUES[0, 0, :9].cumprod())
    same(
        ndt.layer_norm(x, None, x[0, 0], eps=1),
        (VALUES - VALUES.mean(2)[..., None]) / (VALUES.var(2)[..., None] + 1) ** 0.5 + VALUES[0, 0],
    )
    same(x.softmax().sum(-1), np.ones((3, 4), np.float32))
    out = ndt.empty((3, 4), dtype=f32, device=target)
    assert x.sum(2, out=out) is out
    same(out, VALUES.sum(2))


def test_numpy_calls_the_methods():
    x = ndt.asarray(VALUES)
    same(np.sum(x, axis=2), VALUES.sum(2))
    same(np.var(x, ddof=1), VALUES.var(ddof=1))
    assert np.max(x) == 9


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x.sum(3), ndt.AxisError, "sum: axis 3 is out of"),
        (lambda x: x.sum((0, -3)), ValueError, "repeated"),
        (lambda x: x.sum(1.5), TypeError, "sum: 'axis'"),
        (lambda x: x[:0].max(), ValueError, "max: it has no result for no elements"),
        (lambda x: x.cumulative_sum(), ValueError, "a scan runs along one axis, which must be named"),
        (lambda x: x.sum(include_initial=True), TypeError, "only a scan takes 'include_initial'"),
        (lambda x: x.sum(axes=0), TypeError, "axes"),
        (lambda x: x.softmax(dtype=int), TypeError, "softmax: it cannot compute in i64"),
        (lambda x: x.argmax(dtype=int), TypeError, "argmax: it takes no dtype"),
        (
            lambda x: x.sum(dtype="uint8", out=np.zeros((), int)),
            TypeError,
            "the dtype is u8, so the output cannot be i64",
        ),
        (lambda x: ndt.add.scan(x), TypeError, "add is element-wise"),
        (lambda x: reduction(lambda a, b: a), TypeError, "a reduction needs an identity"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(ndt.asarray(VALUES))


class Span(NamedTuple):
    low: f32
    high: f32


def alone(x: f32) -> Span:
    return Span(x, x)


def scaled_width(span: Span, count: i64, scale: f64 = 1) -> f64:
    return (span.high - span.low) * scale / count


@reduction(identity=(float("inf"), -float("inf")), map=alone, finish=scaled_width)
def spacing(a: Span, b: Span) -> Span:
    return Span(min(a.low, b.low), max(a.high, b.high))


def test_a_reduction_of_a_running_program(target):
    x, wide = ndt.asarray(VALUES, device=target), VALUES.astype(np.float64)
    same(spacing(x, axis=2, scale=3), np.ptp(wide, 2) / 100)
    same(spacing.scan(x, 2), (np.maximum.accumulate(wide, 2) - np.minimum.accumulate(wide, 2)) / np.arange(1, 301))
    assert inspect.unwrap(spacing)(Span(1, 2), Span(0, 1)) == (0, 2)


def test_inputs_of_several_types(target):
    def keyed(value: f32, key: i64, is_wanted: bool) -> tuple[f32, i64]:
        return value if is_wanted else -1, key

    def shifted_key(best: tuple[f32, i64], by: i64 = 0) -> i64:
        return best[1] + by

    @reduction(identity=(-1, -float("inf")), inputs=3, map=keyed, finish=shifted_key)
    def best_key(a: tuple[f32, i64], b: tuple[f32, i64]) -> tuple[f32, i64]:
        return max(a, b)

    arrays = np.float32([1, 9, 2, 10] * 99), np.int64([5, 2**60 + 1, 7, 0] * 99), np.array([1, 1, 1, 0] * 99, bool)
    assert best_key(*(ndt.asarray(each, device=target) for each in arrays), by=2).item() == 2**60 + 3


def test_a_fault_in_the_decorator_names_the_function():
    @reduction(identity=(0, 0))
    def misfit(a: f32, b: f32) -> f32:
        return a + b

    with pytest.raises(ndt.CompileError, match=r"test_reducing.py:\d+:\d+: error: the state is f32"):
        misfit(VALUES)


def test_scoped_functions_in_a_running_program():
    @kernel
    def squared(x: Array1[f32]) -> f32:
        return dot(THREAD, len(x), ref(x[0]), ref(x[0]), fixed=True)

    assert squared(VALUES[0, 0]) == VALUES[0, 0] @ VALUES[0, 0]
