"""Kernels made of several pranges and the serial code between them, with and without checks."""

import numpy as np
import pytest
from driver import TARGETS
from loaded import KernelError, Module, load
from numpy.testing import assert_array_equal
from samples import LENGTHS, SHAPES, Shape, guards_are_intact, laid_out, whole


@pytest.fixture(scope="module", params=[" ".join([t, *o]) for t in TARGETS for o in ([], ["--no-check"])])
def phases(request: pytest.FixtureRequest) -> Module:
    return load("phases", *request.param.split())


@pytest.fixture(scope="module", params=TARGETS)
def checked(request: pytest.FixtureRequest) -> Module:
    return load("phases", request.param)


@pytest.mark.parametrize("steps", [0, 1, 6])
def test_time_loop_that_swaps_arrays(phases: Module, steps: int) -> None:
    for length in LENGTHS:
        want = whole(length)
        arrays = want.copy(), laid_out(np.zeros(length), "strided")
        phases.pascal(*arrays, steps)
        for _ in range(steps):
            want = want + np.roll(want, 1)
        assert_array_equal(arrays[steps % 2], want)


@pytest.mark.parametrize("length", LENGTHS)
def test_reduction_feeds_the_next_prange(phases: Module, length: int) -> None:
    x = whole(length)
    want = x - x.max(initial=-1000)
    phases.subtract_peak(x)
    assert_array_equal(x, want)


@pytest.mark.parametrize("length", LENGTHS)
def test_reduction_ends_a_loop(phases: Module, length: int) -> None:
    x = whole(length)
    rounds = next(n for n in range(1, 99) if abs(x).sum() / 2**n <= 0.5)
    want = x / 2**rounds
    assert phases.halve_until(x, 0.5) == rounds
    assert_array_equal(x, want)


@pytest.mark.parametrize("length", LENGTHS[1:])
def test_serial_code_between_pranges(phases: Module, length: int) -> None:
    x, out = whole(length), np.zeros(length)
    assert phases.serial_between(x, out) == 5
    assert_array_equal(out, np.append(5, 2 * np.cumsum(x)[1:]) - 2 * x.sum())


@pytest.mark.parametrize(("count", "touched"), [(0, 0), (256, 257)])
def test_bound_and_condition_read_from_an_array(phases: Module, count: int, touched: int) -> None:
    x = np.zeros(300)
    phases.bound_from_an_array(np.array([count]), x)
    assert_array_equal(x, np.arange(300) < touched)


@pytest.mark.parametrize("length", LENGTHS)
def test_helpers_that_hold_a_prange(phases: Module, length: int) -> None:
    x = whole(length)
    want = x + x.sum()
    assert phases.add_own_total(x) == want.sum()
    assert_array_equal(x, want)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_such_helpers_inside_a_prange(phases: Module, shape: Shape) -> None:
    a = whole(shape)
    want = a + a.sum(1, keepdims=True)
    phases.add_row_totals(a)
    assert_array_equal(a, want)


@pytest.mark.parametrize("place", [0, 50001, 100002])
def test_one_failure_among_many_is_reported_once(phases: Module, place: int) -> None:
    x, at, out = whole(20), whole(100003, "i8"), np.zeros(100003)
    at[place] = 13
    with pytest.raises(KernelError, match=r"^phases\.py:\d+: AssertionError: unlucky$"):
        phases.gather(x, at, out)
    at[place] = 0
    phases.gather(x, at, out)
    assert_array_equal(out, x[at])


@pytest.mark.parametrize("index", [20, -21, 2**40, -(2**63)])
def test_check_stops_a_wild_read(checked: Module, index: int) -> None:
    at = whole(100003, "i8")
    at[777] = index
    with pytest.raises(KernelError, match=f"IndexError: index {index} .* 20"):
        checked.gather(whole(20), at, np.zeros(100003))


def test_check_stops_a_write_past_the_end(checked: Module) -> None:
    out = laid_out(np.zeros(1024), "padded")
    with pytest.raises(KernelError, match="IndexError"):
        checked.gather(whole(20), whole(1025, "i8"), out)
    assert guards_are_intact(out)
