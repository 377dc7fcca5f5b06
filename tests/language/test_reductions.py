"""Reductions onto outer scalars, within rows, and through atomics."""

from pathlib import Path

import numpy as np
import pytest
from driver import KERNELS, TARGETS, build, succeed
from loaded import Module, load
from numpy.testing import assert_allclose, assert_array_equal
from samples import LAYOUTS, LENGTHS, SHAPES, Shape, laid_out, uniform, whole

pytestmark = pytest.mark.optimised


@pytest.fixture(scope="module", params=TARGETS)
def reductions(request: pytest.FixtureRequest) -> Module:
    return load("reductions", request.param)


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", "f4", "f8"])
def test_sum_min_and_max(reductions: Module, dtype: str) -> None:
    for length in LENGTHS:
        x = whole(length, dtype, low=3, high=100)
        if length:
            x[-1], x[length // 2] = 120, 2
        want = x.sum(dtype=dtype, initial=50), x.min(initial=50), x.max(initial=50)
        for layout in LAYOUTS:
            assert reductions.summary(laid_out(x, layout), 50) == want, (length, layout)


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8"])
def test_maximum_of_negative_numbers(reductions: Module, dtype: str) -> None:
    x = whole(100003, dtype, low=-90, high=-5)
    assert reductions.summary(x, -100)[2] == x.max()


@pytest.mark.parametrize("length", LENGTHS)
def test_product(reductions: Module, length: int) -> None:
    odd = 2 * whole(length, "i8") + 1  # wraps, and never reaches zero
    assert reductions.product(odd) == odd.prod(initial=3)
    near_one = uniform(length, low=0.99, high=1.01)
    assert reductions.product(near_one) == pytest.approx(near_one.prod(initial=3), rel=1e-10)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_conditional_reduction_over_a_nest(reductions: Module, shape: Shape) -> None:
    x = whole(shape, "f4")
    for layout in LAYOUTS:
        assert reductions.positives(laid_out(x, layout)) == (x[x > 0].sum(), (x > 0).sum()), layout


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (33, 257), (257, 3), (2, 100003)], ids=str)
def test_reduction_shared_with_a_serial_loop(reductions: Module, shape: Shape) -> None:
    x = whole(shape, "f4")
    assert reductions.total_by_serial_rows(x) == x.sum()
    assert reductions.total_by_serial_columns(x) == x.sum()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_matvec(reductions: Module, shape: Shape) -> None:
    a, x, before = whole(shape, "f4"), whole(shape[1], "f4", seed=1), whole(shape[0], "f4", seed=2)
    want = before + a @ x
    for layout in LAYOUTS:
        y = laid_out(before, layout)
        assert reductions.matvec(laid_out(a, layout), laid_out(x, layout), y) == abs(want).max(initial=0)
        assert_array_equal(y, want, err_msg=layout)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_row_softmax_in_place(reductions: Module, shape: Shape) -> None:
    x = uniform(shape, "f4", low=95, high=100)
    weights = np.exp(x.astype("f8"))
    reductions.softmax(x, x)
    assert_allclose(x, weights / weights.sum(1, keepdims=True), rtol=1e-4)


@pytest.mark.parametrize("length", LENGTHS)
def test_atomics(reductions: Module, length: int) -> None:
    x = whole(length, "u1", low=0, high=5)
    counts, weights, ends = np.zeros(5, "i4"), np.zeros(5), np.zeros(2, "i8")
    reductions.histogram(x, counts, weights, ends)
    assert_array_equal(counts, np.bincount(x, minlength=5))
    assert_array_equal(weights, np.bincount(x, minlength=5) / 2)
    assert ends.tolist() == [min(0, 1 - length), max(0, length - 1)]


@pytest.mark.parametrize(
    ("shape", "call"), [(1000003, ["summary", "x.npy", 0]), ((1025, 257), ["positives", "x.npy"])], ids=["flat", "nest"]
)
def test_thread_count_does_not_change_the_bits(tmp_path: Path, shape: Shape, call: list[object]) -> None:
    source, x = KERNELS / "reductions.py", uniform(shape, "f4", low=0)
    build(source, "cpu")
    np.save(tmp_path / "x.npy", x)
    outputs = {succeed("run", source, *call, cwd=tmp_path, env={"OMP_NUM_THREADS": n}) for n in (1, 2, 5)}
    assert len(outputs) == 1
    assert float(outputs.pop().strip("(").split(",")[0]) == pytest.approx(x.sum(dtype="f8"), rel=1e-5)
