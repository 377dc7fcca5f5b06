"""Serial loops inside a prange, whose iterations may share vector lanes and finish at different times."""

import numpy as np
import pytest
from driver import TARGETS
from loaded import Module, load
from numpy.testing import assert_allclose, assert_array_equal
from samples import LAYOUTS, LENGTHS, guards_are_intact, laid_out, uniform, whole

pytestmark = pytest.mark.optimised


@pytest.fixture(scope="module", params=TARGETS)
def loops(request: pytest.FixtureRequest) -> Module:
    # Without fused multiply-add, even a chaotic iteration matches NumPy to the bit.
    return load("inner_loops", request.param, "--strict-fp")


@pytest.mark.parametrize("count", LENGTHS[:-1])
def test_n_body(loops: Module, count: int) -> None:
    position, mass = uniform((count, 2), "f4"), uniform(count, "f4", seed=1, low=0)
    out = laid_out(np.zeros_like(position), "padded")
    loops.accelerations(position, mass, out)
    apart = position[None].astype("f8") - position[:, None]
    pull = mass / ((apart**2).sum(2) + 0.01) ** 1.5
    assert_allclose(out, (pull[..., None] * apart).sum(1), rtol=1e-4, atol=1e-5 * count)
    assert guards_are_intact(out)


@pytest.mark.parametrize("length", LENGTHS)
def test_circular_convolution(loops: Module, length: int) -> None:
    x = whole(length, "f4")
    for count in (0, min(length, 5), min(length, 31)):
        taps = whole(count, "f4", seed=1)
        want = sum((tap * np.roll(x, k) for k, tap in enumerate(taps)), np.zeros_like(x))
        for layout in ("padded", "reversed"):
            out = laid_out(np.ones_like(x), layout)
            loops.convolve(laid_out(x, layout), taps, out)
            assert_array_equal(out, want)
            assert guards_are_intact(out)


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 2), (2, 0, 3), (1, 1, 1), (31, 32, 33), (257, 65, 3), (2, 9, 1025)])
def test_matmul(loops: Module, m: int, k: int, n: int) -> None:
    a, b, before = whole((m, k), "f4"), whole((k, n), "f4", seed=1), whole((m, n), "f4", seed=2)
    for layout in LAYOUTS:
        c = laid_out(before, layout)
        loops.matmul(laid_out(a, layout), laid_out(b, layout), c)
        assert_array_equal(c, before + a @ b, err_msg=layout)
        assert guards_are_intact(c)


def escape_times(re: np.ndarray, im: np.ndarray, limit: int) -> np.ndarray:
    x, y = np.zeros((2, len(im), len(re)))
    counts, inside = np.zeros(x.shape, int), np.ones(x.shape, bool)
    for _ in range(limit):
        inside &= x * x + y * y <= 4
        counts += inside
        x, y = np.where(inside, (x * x - y * y + re, 2 * x * y + im[:, None]), 0)
    return counts


@pytest.mark.parametrize("function", ["mandelbrot_by_helper", "mandelbrot_by_while"])
@pytest.mark.parametrize(
    ("rows", "columns", "limit"), [(0, 4, 9), (1, 1, 9), (31, 33, 0), (65, 257, 100), (1025, 3, 50), (1, 1025, 50)]
)
def test_mandelbrot(loops: Module, function: str, rows: int, columns: int, limit: int) -> None:
    re, im = np.linspace(-2, 0.6, columns), np.linspace(-0.7, 1.1, rows)
    out = laid_out(np.full((rows, columns), -1, "i4"), "padded")
    loops.call(function, re, im, limit, out)
    assert_array_equal(out, escape_times(re, im, limit))
    assert guards_are_intact(out)


def collatz_steps(n: int) -> int:
    return 0 if n == 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)


@pytest.mark.parametrize("length", LENGTHS[:-1])
def test_stores_and_continue_in_a_while(loops: Module, length: int) -> None:
    steps, want = laid_out(np.zeros(length, "i8"), "padded"), [collatz_steps(n + 1) for n in range(length)]
    assert loops.collatz(steps) == max(want, default=0)
    assert steps.tolist() == want
    assert guards_are_intact(steps)


@pytest.mark.parametrize("length", LENGTHS)
def test_binary_search(loops: Module, length: int) -> None:
    table, wanted = np.sort(whole(length, "i8", low=0, high=999)), whole(1025, "i8", seed=1, high=1009)
    out = np.full_like(wanted, -1)
    loops.search(table, wanted, out)
    assert_array_equal(out, np.searchsorted(table, wanted))


@pytest.mark.parametrize("length", LENGTHS[:-1])
def test_for_else(loops: Module, length: int) -> None:
    out = np.full(length, -1, "i8")
    loops.smallest_factor(out)
    assert out.tolist() == [next((d for d in range(2, min(n, 40)) if n % d == 0), -1) for n in range(length)]


@pytest.mark.parametrize("length", LENGTHS)
def test_bounds_that_differ_by_iteration(loops: Module, length: int) -> None:
    starts = np.cumsum(whole(length + 1, "i8", low=0))
    x, out = whole(starts[-1], "f4"), np.ones(length, "f4")
    loops.segment_sums(starts, x, out)
    assert_array_equal(out, np.diff(np.append(0, np.cumsum(x))[starts]))
