"""Scheduled nests give NumPy's results, at sizes on both sides of those from which tiles and private copies start."""

import numpy as np
import pytest
from driver import KERNELS, TARGETS
from loaded import KernelError, Module, load
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from samples import LAYOUTS, Shape, guards_are_intact, laid_out, whole

pytestmark = pytest.mark.optimised

# Rows, columns and depth. The last two fill a GPU, and the last is deeper than a block of a sum.
PRODUCTS = [(0, 9, 3), (5, 9, 0), (7, 3, 20), (13, 70, 131), (400, 33, 9), (900, 1001, 17), (770, 701, 1100)]
# These have too few rows or steps for tiles.
THIN_PRODUCTS = [(1, 1601, 300), (3, 40, 1300), (130, 769, 1), (301, 9, 3)]


@pytest.fixture(scope="module", params=TARGETS)
def module(request: pytest.FixtureRequest) -> Module:
    return load("scheduled", request.param)


@pytest.mark.parametrize("sides", PRODUCTS + THIN_PRODUCTS, ids=str)
def test_products(module: Module, sides: Shape) -> None:
    n, m, depth = sides
    a, b, before = whole((n, depth), "f4"), whole((depth, m), "f4", 1), whole((n, m), "f4", 2)
    for layout in LAYOUTS if depth < 1000 else ["packed"]:
        for name, want in (("product_ikj", 2 * before + a @ b), ("product_ijk", a @ b)):
            c = laid_out(before, layout)
            module.call(name, laid_out(a, layout), laid_out(b, layout), c)
            assert_array_equal(c, want, err_msg=f"{name}, {layout}")
            assert guards_are_intact(c), layout


@pytest.mark.parametrize("sides", [(7, 3, 20), (2, 900, 131), (13, 70, 131), (900, 1001, 17)], ids=str)
def test_a_product_keeps_the_first_least_step(module: Module, sides: Shape) -> None:
    n, m, depth = sides
    a, b, (cost, via) = whole((n, depth), "i4"), whole((depth, m), "i4", 1), np.zeros((2, n, m), "i4")
    module.min_plus(a, b, cost, via)
    lengths = a[:, :, None] + b
    assert_array_equal(cost, lengths.min(1))
    assert_array_equal(via, lengths.argmin(1))


def test_a_product_with_more_factors_than_shared_memory_holds(module: Module) -> None:
    a, b, c = whole((3, 70, 20), "f8"), whole((3, 20, 90), "f8", 1), np.zeros((70, 90))
    module.three_products(a, b, c)
    assert_array_equal(c, (a @ b).sum(0))


@pytest.mark.parametrize("n", [0, 1, 37, 1100])
def test_a_triangular_product_leaves_the_other_half(module: Module, n: int) -> None:
    a, g = whole((n, 19), "f8"), np.full((n, n), 0.5)
    module.gram(a, g)
    assert_array_equal(g, np.where(np.tri(n), a @ a.T, 0.5))


@pytest.mark.parametrize("sides", [(3, 1, 2), (7, 9, 70), (130, 60, 130)], ids=str)
def test_a_padded_convolution(module: Module, sides: Shape) -> None:
    x, w, y = whole((3, *sides[1:]), "f4"), whole((sides[0], 3, 3, 3), "f4", 1), np.zeros(sides, "f4")
    module.convolve(x, w, y)
    windows = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
    assert_array_equal(y, np.einsum("fcpq,cijpq->fij", w, windows, optimize=True))


@pytest.mark.parametrize("name", ["tally", "tally_atomically"])
@pytest.mark.parametrize(("count", "bins"), [(0, 3), (50, 3), (10**6, 1), (10**6, 300), (10**6, 10**6)])
def test_histograms(module: Module, name: str, count: int, bins: int) -> None:
    keys, values = np.random.default_rng(0).integers(-bins, bins, count, "i4"), whole((count,), "f8")
    counts, sums = laid_out(np.full(bins, 7), "reversed"), np.full(bins, 0.5)
    module.call(name, keys, values, counts, sums)
    assert_array_equal(counts, 7 + np.bincount(keys % bins, minlength=bins))
    assert_array_equal(sums, 0.5 + np.bincount(keys % bins, values, bins))
    if count:
        keys[-1] = bins
        with pytest.raises(KernelError, match=f"IndexError: index {bins} "):
            module.call(name, keys, values, counts, sums)


@pytest.mark.parametrize("name", ["sparse", "sparse_shared"])
@pytest.mark.parametrize("longest", [3, 30, 700])
def test_ragged_rows(module: Module, name: str, longest: int) -> None:
    rng, x, y = np.random.default_rng(0), whole((100,), "f8"), np.zeros(500)
    lengths = rng.integers(0, longest + 1, len(y))
    starts = np.cumsum(np.append(0, lengths), dtype="i4")
    columns = rng.integers(-100, 100, starts[-1], "i4")
    module.call(name, starts, columns, x, y)
    assert_array_equal(y, np.bincount(np.arange(len(y)).repeat(lengths), x[columns], len(y)))
    for place in range(len(columns) // 2, len(columns) // 2 + 5):
        spoilt = columns.copy()
        spoilt[place] = -101
        with pytest.raises(KernelError, match="IndexError: index -101 "):
            module.call(name, starts, spoilt, x, y)
        module.call(name, starts, columns, x, y)


@pytest.mark.parametrize("shape", [(0, 4), (1, 1), (2, 3), (3, 2), (5, 70), (301, 517)], ids=str)
def test_edges(module: Module, shape: Shape) -> None:
    a, clamped = whole(shape, "i4"), np.minimum(np.arange(shape[1]) + 2, shape[1] - 1)
    want = sum(np.roll(a, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) - a[:, clamped]
    for layout in LAYOUTS:
        out = laid_out(np.zeros_like(a), layout)
        module.neighbours(laid_out(a, layout), out)
        assert_array_equal(out, want, err_msg=layout)


def test_a_stencil_on_rows_of_every_remainder(module: Module) -> None:
    for columns in range(2, 36):
        a = whole((5, columns), "f8")
        want, outs = np.full_like(a, 0.5), [np.full(a.shape, 0.5, dtype) for dtype in ("f8", "f4")]
        want[1:-1, 1:-1] = a[:-2, 1:-1] + a[2:, 1:-1] - a[1:-1, :-2] * a[1:-1, 2:]
        module.five_points(a, a.astype("f4"), *outs)
        assert_array_equal(outs, [want, want], err_msg=str(columns))


def test_an_invariant_divisor(module: Module) -> None:
    edges = [sign * (2**bits + offset) for sign in (1, -1) for bits in (1, 2, 31, 32, 62) for offset in (-1, 0, 1)]
    edges += [2**63 - 1, -(2**63) + 1, 7, -1000]
    x = np.concatenate([edges, [0], np.random.default_rng(0).integers(-(2**63) + 1, 2**63, 3000)])
    for divisor in [*edges, -(2**63)]:
        got = np.zeros((2, len(x)), "i8")
        module.divide(x, divisor, *got)
        assert got.T.tolist() == [list(divmod(int(each), divisor)) for each in x], divisor
    with pytest.raises(KernelError, match="ZeroDivisionError"):
        module.divide(x, 0, *got)


def test_range_loops_on_arrays_that_overlap_run_in_order(module: Module) -> None:
    a = whole((200, 300), "i4")
    want = a.cumsum(0)
    module.add_rows(a[:-1], a[1:])
    assert_array_equal(a, want)


@pytest.mark.parametrize(
    "sides", [(5, 3, 4), (70, 0, 4), (70, 9, 0), (1001, 9, 7), (70, 5, 1024), (70, 5, 1025)], ids=str
)
def test_nearest_neighbours(module: Module, sides: Shape) -> None:
    n, m, depth = sides
    points, centres, labels = whole((n, depth), "f4"), whole((m, depth), "f4", 1), np.zeros(n, "i8")
    module.nearest(points, centres, labels)
    assert_array_equal(labels, ((points[:, None] - centres) ** 2).sum(-1).argmin(1) if m else -1)


def test_an_element_that_an_empty_loop_shares_with_another(module: Module) -> None:
    a, out = whole((3, 5, 5)), np.ones(5)
    module.off_diagonal(a, out)
    assert_array_equal(out, 1 + (a * (1 - np.eye(5))).sum((0, 2)))


def test_a_costly_branch_that_few_iterations_take(module: Module) -> None:
    x, y = whole((10007,)), np.zeros(10007)
    module.seldom(x, y)
    assert_allclose(y, np.where(x > 8, np.exp(9) + np.log(9) + np.sin(9), x), rtol=1e-14)


def test_a_bad_key_fails_on_the_line_of_the_test(module: Module) -> None:
    lines = (KERNELS / "scheduled.py").read_text().splitlines()
    line = 1 + lines.index("        if values[i] > peaks[keys[i]]:")
    with pytest.raises(KernelError, match=f"scheduled.py:{line}: IndexError: index 2 "):
        module.greatest(np.array([0, 2], "i4"), np.ones(2), np.zeros(2))


@pytest.mark.parametrize("shape", [(1, 1), (70, 31), (3, 32), (9, 64), (131, 139), (5, 5003)], ids=str)
def test_rows_are_summed_in_order(module: Module, shape: Shape) -> None:
    """The terms are not whole, so another order would give other bits. NumPy's cumsum adds in order."""
    a = np.random.default_rng(0).normal(size=shape).round(1).astype("f4")
    want = a - a.max(1, keepdims=True)
    for layout in LAYOUTS:
        out, totals, firsts = laid_out(np.zeros_like(a), layout), np.zeros(len(a), "f4"), np.zeros(len(a), "i8")
        module.row_statistics(laid_out(a, layout), out, totals, firsts)
        assert_array_equal(out, want, err_msg=layout)
        assert_array_equal(totals, np.where(a > 0, want, 0).cumsum(1)[:, -1], err_msg=layout)
        assert_array_equal(firsts, a.argmax(1), err_msg=layout)
        for name in ("scan_rows", "scan_by_columns"):
            out = laid_out(np.zeros_like(a), layout)
            module.call(name, laid_out(a, layout), out)
            assert_array_equal(out, a.cumsum(1), err_msg=f"{name}, {layout}")
            assert guards_are_intact(out), layout
        out = laid_out(a, layout)
        module.scan_in_place(out)
        assert_array_equal(out, np.pad(a.cumsum(1)[:, :-1], [(0, 0), (1, 0)]), err_msg=layout)


@pytest.mark.parametrize("length", [0, 3, 1001])
def test_counts_in_a_row_for_each_block(module: Module, length: int) -> None:
    keys = np.random.default_rng(0).integers(-64, 64, (5, length), "i4")
    for layout in LAYOUTS:
        counts = laid_out(np.zeros((5, 16), "i8"), layout)
        module.count_digits(keys, 2, counts)
        assert_array_equal(counts, [np.bincount((row >> 2) % 16, minlength=16) for row in keys], err_msg=layout)
    if length:
        keys[4, -1] = 64
        with pytest.raises(KernelError, match="IndexError: index 16 "):
            module.count_digits(keys, 2, np.zeros((5, 16), "i8"))


@pytest.mark.parametrize("bad", [None, 0, 5000, 99_999])
def test_a_range_loop_stops_at_its_first_error(module: Module, bad: int | None) -> None:
    table, keys = whole((50,), "f4"), np.random.default_rng(0).integers(-50, 50, 100_000, "i4")
    out, seen = np.zeros(len(keys), "f4"), np.zeros(50, "i8")
    runs = (keys != 7) & (np.arange(len(keys)) < (len(keys) if bad is None else bad))
    want = np.where(runs, 1 + table[keys], 0)
    if bad is None:
        assert module.look_up(table, keys, out, seen) == runs.sum()
    else:
        keys[bad:], keys[bad], want[bad] = 60, 50, 1
        with pytest.raises(KernelError, match="IndexError: index 50 "):
            module.look_up(table, keys, out, seen)
    assert_array_equal(out, want)
    assert_array_equal(seen, np.bincount(keys[runs] % 50, minlength=50))


def test_a_bad_index_that_comes_through_a_pointer(module: Module) -> None:
    keys, out = np.zeros(10_000, "i8"), np.zeros(10_000, "i8")
    keys[4000] = 1
    with pytest.raises(KernelError, match="IndexError: index 1 "):
        module.through_pointer(keys, np.array([7]), out)
    assert_array_equal(out, 7 * (np.arange(len(out)) < 4000))


def test_an_index_that_its_own_iteration_makes_bad(module: Module) -> None:
    links = np.zeros(10_000, "i8")
    links[[4000, 9000]] = 2
    want = np.concatenate([np.full(4000, 20), [3], links[4001:]])
    with pytest.raises(KernelError, match="IndexError: index 3 "):
        module.hop(links, np.array([10, 20, 30]))
    assert_array_equal(links, want)


@pytest.mark.parametrize("shape", [(3, 0), (2, 5), (301, 517)], ids=str)
def test_a_histogram_of_an_image(module: Module, shape: Shape) -> None:
    image = np.random.default_rng(0).integers(-9, 9, shape, "i4")
    for layout in LAYOUTS:
        counts = np.ones(9, "i8")
        module.shades(laid_out(image, layout), counts)
        assert_array_equal(counts, 1 + np.bincount(image.ravel() % 9, minlength=9), err_msg=layout)


def test_an_error_that_depends_on_the_rounding_of_a_product(module: Module) -> None:
    a, (done, out) = np.random.default_rng(0).uniform(1, 2, 10_000).astype("f4"), np.zeros((2, 10_000), "f4")
    with pytest.raises(KernelError, match="AssertionError"):
        module.residues(a, done, a * a, out, 5000)
    assert_array_equal(done, np.arange(len(a)) < 5000)


def test_least_values_in_a_time_loop(module: Module) -> None:
    rng, least = np.random.default_rng(0), np.full(300, 10**5)
    keys, values, want = rng.integers(-300, 300, 700, "i4"), rng.integers(0, 10**6, 700), least.copy()
    for step in range(3):
        want += step
        np.minimum.at(want, keys, values)
    assert module.least_by_steps(keys, values, least, 3) == values.max()
    assert_array_equal(least, want)


def test_greatest_values_that_wrap_are_taken_in_order(module: Module) -> None:
    values = np.full(5000, -7)
    values[[10, 20]] = 9, 2**32 - 5
    peaks = np.zeros(1, "i4")
    assert module.narrow_peaks(np.zeros(len(values), "i4"), values, peaks) == -5
    assert peaks[0] == -5
