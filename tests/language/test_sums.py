"""A long sum keeps its accuracy, and a short one its bits."""

import re

import numpy as np
import pytest
from driver import KERNELS, TARGETS, succeed
from loaded import Module, load
from numpy.testing import assert_allclose, assert_array_equal
from samples import Shape, laid_out, uniform

TENTH = np.float32(0.1)
TOLERANCE = 4e-6  # adding 256 tenths in f32 is off by 2.4e-6
IN_ORDER = ["in_order", "until_the_end", "with_a_break", "restarted", "in_a_tuple", "from_a_parameter"]


@pytest.fixture(scope="module", params=TARGETS)
def sums(request: pytest.FixtureRequest) -> Module:
    return load("sums", request.param)


def plain_sum(x: np.ndarray) -> np.float32:
    return np.cumsum(x, dtype="f4")[-1] if len(x) else 0


@pytest.mark.parametrize("name", [*IN_ORDER, "backwards", "in_parallel"])
def test_a_long_sum(sums: Module, name: str) -> None:
    x = np.full(1_000_003, TENTH)
    for layout in ("packed", "strided"):
        assert sums.call(name, laid_out(x, layout)) == pytest.approx(len(x) * float(TENTH), rel=TOLERANCE)


@pytest.mark.parametrize("name", IN_ORDER)
def test_a_short_sum_is_as_written(sums: Module, name: str) -> None:
    for length in (0, 1, 255, 257, 1023, 1024):
        x = uniform(length, "f4", low=0)
        assert sums.call(name, x) == plain_sum(x), length


@pytest.mark.parametrize("inner", [3, 300, 1500])
def test_many_terms_per_iteration(sums: Module, inner: int) -> None:
    x = np.full(1_000_003, TENTH)
    want = [len(x) * terms * float(TENTH) ** 2 for terms in (inner, 200, 40, 8)]
    assert_allclose(sums.many_terms_per_iteration(x, inner), want, rtol=3 * TOLERANCE)  # up to 1,024 terms go uncarried


def test_iterations_that_fill_a_block(sums: Module) -> None:
    assert sums.a_block_per_iteration(np.full(130, TENTH), 5000) == pytest.approx(
        130 * 5000 * float(TENTH), rel=TOLERANCE
    )


def test_a_declared_sum_is_as_written(sums: Module) -> None:
    x = np.full(100_000, TENTH)
    assert sums.declared(x) == plain_sum(x)


@pytest.mark.parametrize("name", ["in_order", "in_parallel"])
def test_values_that_are_not_finite(sums: Module, name: str) -> None:
    for ends, want in [
        ((np.inf, 1), np.inf),
        ((np.inf, -np.inf), np.nan),
        ((3e38, 3e38), np.inf),
        ((np.nan, 1), np.nan),
    ]:
        x = np.ones(5000, "f4")
        x[[10, 3000]] = ends
        assert_array_equal(sums.call(name, x), want)
    assert sums.call(name, np.full(5000, 1e-45, "f4")) == 5000 * np.float32(1e-45)


def test_a_sum_that_is_read_as_it_goes(sums: Module) -> None:
    x, out = np.full(300_000, TENTH), np.zeros(300_000, "f4")
    sums.running(x, out)
    assert_allclose(out, np.cumsum(x, dtype="f8"), rtol=3 * TOLERANCE)


def test_a_sum_into_an_element(sums: Module) -> None:
    out = np.ones(1, "f4")
    sums.into_an_element(np.full(3_000_000, TENTH), out)
    assert out[0] == pytest.approx(1 + 3e6 * float(TENTH), rel=TOLERANCE)


@pytest.mark.parametrize("shape", [(3, 400_000), (20_000, 7), (700, 700)], ids=str)
@pytest.mark.parametrize("name", ["nested", "parallel_outside", "parallel_throughout", "parallel_inside"])
def test_a_sum_over_two_loops(sums: Module, name: str, shape: Shape) -> None:
    for layout in ("packed", "transposed"):
        a, out = laid_out(np.full(shape, TENTH), layout), np.zeros(1, "f4")
        sums.call(name, a, out)
        assert out[0] == pytest.approx(a.size * float(TENTH), rel=3 * TOLERANCE), layout


@pytest.mark.parametrize("name", ["rows_in_parallel", "rows_in_order", "columns_in_order", "columns_into_elements"])
def test_a_sum_for_each_row(sums: Module, name: str) -> None:
    for layout in ("packed", "transposed"):
        a, out = np.full((35, 100_003), TENTH), np.zeros(35, "f4")
        sums.call(name, laid_out(a.T if name.startswith("columns") else a, layout), out)
        assert_allclose(out, a.sum(1, "f8"), rtol=TOLERANCE)


def test_a_parallel_sum_in_f64(sums: Module) -> None:
    out = np.zeros(2)
    sums.rows_in_f64(laid_out(np.full((2, 1_000_000), 0.1), "transposed"), out)
    assert_allclose(out, 1e5, rtol=2e-14)


def test_the_gpu_adds_f32_terms_in_f32() -> None:
    source = succeed("emit", "--target", "cuda", KERNELS / "sums.py")
    kernels = re.findall(r"__global__ [^{]*? sums_(\w+)\((.*?)\n}\n", source, re.DOTALL)
    assert len(kernels) > 20
    assert [name for name, text in kernels if ("double" in text) != name.startswith("rows_in_f64")] == []
