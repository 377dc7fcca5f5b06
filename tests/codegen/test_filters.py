"""Loops with long bodies, which ndtc cuts into pieces so that the C compiler's time is linear in their length."""

import re

import numpy as np
import pytest
from driver import KERNELS, TARGETS, Write, succeed
from loaded import KernelError, Module, load
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from samples import guards_are_intact, laid_out, uniform, whole

pytestmark = pytest.mark.optimised

SIDE = 9
TAPS = SIDE * SIDE
WEIGHTS = np.arange(TAPS) ** 2 % 7 - 3
LENGTHS = [1, 7, 255, 256, 257, 3000]
LAYOUTS = ["padded", "strided", "reversed"]


@pytest.fixture(scope="module")
def filters() -> Module:
    return load("filters", "cpu", "--strict-fp")


def filtered(x: np.ndarray) -> np.ndarray:
    """Adds the taps in order, in the dtype of x."""
    total = np.zeros(len(x) - TAPS + 1, x.dtype)
    for k, weight in enumerate(WEIGHTS.astype(x.dtype)):
        total += weight * x[k : k + len(total)]
    return total


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("length", LENGTHS)
def test_taps_are_added_in_order(filters: Module, length: int, layout: str) -> None:
    x, y = uniform(length + TAPS - 1, "f4"), laid_out(np.ones(length, "f4"), layout)
    filters.in_order(laid_out(x, layout), y)
    assert_array_equal(y, filtered(x))
    assert guards_are_intact(y)

    x, y = uniform(length + TAPS - 1), laid_out(np.ones(length), layout)
    filters.hinted(laid_out(x, layout), WEIGHTS.astype("f8"), y)
    assert_array_equal(y, filtered(x))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("length", LENGTHS)
def test_serial_loops(filters: Module, length: int, layout: str) -> None:
    x = laid_out(whole(length + TAPS - 1), layout)
    want = filtered(x)
    y = laid_out(np.ones(length), layout)
    assert filters.serial(x, y) == want[-1]
    assert_array_equal(y, want % 5)

    filters.accumulated(x, y)
    assert_array_equal(y, want % 5 + want)

    y[:] = 0
    filters.every_other(x, y)
    assert_array_equal(y, np.where(np.arange(length)[::-1] % 2, 0, want))

    filters.gathered(x, np.arange(length)[::-1].copy(), y)
    assert_array_equal(y, want[::-1])
    assert guards_are_intact(y)


@pytest.mark.parametrize("length", [TAPS, 257, 3000])
def test_edges(filters: Module, length: int) -> None:
    x = whole(length)
    y = np.ones(length, "i4")
    filters.from_the_end(x.astype("i4"), y)
    assert_array_equal(y, sum(weight * np.roll(x, k) for k, weight in enumerate(WEIGHTS)))

    y = np.ones(length)
    filters.padded(x, y)
    assert_array_equal(y, np.convolve(x, WEIGHTS)[:length])
    assert filters.clamped_energy(x) == (filtered(np.pad(x, (0, TAPS - 1), "edge")) ** 2).sum()


def test_what_follows_an_exit_is_skipped(filters: Module) -> None:
    x, y = np.pad(whole(400), (0, 2 * TAPS)), np.zeros(400 + TAPS)
    want = filtered(x)[: len(y)]
    assert filters.last_kept(x, y) == np.flatnonzero(want >= 1)[-1]
    assert_array_equal(y, np.where(want >= 1, 2 * want, 0))
    assert filters.until_zero(np.zeros(TAPS), y) == 0

    filters.bordered(x, y := np.zeros(len(x)))
    assert_array_equal(y, np.pad(np.convolve(x, WEIGHTS, "valid"), (TAPS - 1, 0), constant_values=-1))


def test_taps_in_conditions(filters: Module) -> None:
    x, y = whole(700, "i4"), np.full(700, 7, "i4")
    filters.signs(x, y)
    assert_array_equal(y, np.pad(np.minimum(filtered(x), 1), (0, TAPS - 1)))


def test_an_atomic_whose_index_is_long(filters: Module) -> None:
    x, counts, y = whole(300 + TAPS - 1, "i4"), np.zeros(4, "i4"), np.zeros(300, "i4")
    filters.binned(x, counts, y)
    assert_array_equal(y, filtered(x))
    assert_array_equal(counts, np.bincount(sliding_window_view(x, 31)[:300].sum(1) & 3, x[:300], 4))


def test_a_stencil_under_a_condition(filters: Module) -> None:
    x, y = whole((20, 300), "f4"), np.zeros((20 - SIDE + 1, 300), "f4")
    filters.inside(x, y)
    want = (sliding_window_view(x, (SIDE, SIDE)) * WEIGHTS.reshape(SIDE, SIDE)).sum((2, 3))
    assert_array_equal(y, np.pad(want, ((0, 0), (0, SIDE - 1)), constant_values=-1))


@pytest.mark.parametrize("shift", [0, 1, 40, TAPS + 5])
def test_a_serial_filter_sees_its_own_output(filters: Module, shift: int) -> None:
    memory = whole(700)
    want = memory.copy()
    for i in range(600):
        want[shift + i] = want[i : i + TAPS] @ WEIGHTS % 5
    filters.serial(memory, memory[shift : shift + 600])
    assert_array_equal(memory, want)


def test_outputs_that_are_one_element(filters: Module) -> None:
    x, total = uniform(300 + TAPS - 1), np.zeros(1)
    filters.accumulated(x, np.ndarray(300, buffer=total, strides=(0,)))
    assert total[0] == np.cumsum(sliding_window_view(x, TAPS) * WEIGHTS)[-1]


def test_the_first_bad_index_is_reported(filters: Module) -> None:
    x, y = whole(400), np.zeros(390)
    with pytest.raises(KernelError, match="index 400 is out of bounds"):
        filters.serial(x, y)
    assert_array_equal(y, np.pad(filtered(x) % 5, (0, TAPS - 11)))
    with pytest.raises(KernelError, match="index 400 is out of bounds"):
        filters.gathered(x, np.array([0, 350, 500]), y[:3])


def emitted_functions(write: Write, side: int, *options: str) -> dict[str, str]:
    """The body of each function that ndtc makes from the filters, when they have side * side taps."""
    source = write("filters.py", (KERNELS / "filters.py").read_text().replace(f"SIDE = {SIDE}", f"SIDE = {side}"))
    return dict(re.findall(r"(?ms)^static [^\n]*?\bfilters_(\w+)\((.*?)^}", succeed("emit", source, *options)))


@pytest.mark.parametrize("options", [(), ("--no-check",)], ids=["checked", "unchecked"])
def test_no_function_grows_with_the_taps(write: Write, options: tuple[str, ...]) -> None:
    """A function's length is what a C compiler's time is quadratic in."""
    uncut = "last_kept", "until_zero"  # what follows a store to a variable that outlives the iteration stays whole
    few, many = (
        [body for name, body in emitted_functions(write, side, *options).items() if not name.startswith(uncut)]
        for side in (12, 24)
    )
    assert 0 < max(body.count("x.data[") for body in many) <= 2 * 64  # in a loop for dense arrays and one for any
    assert sum(map(len, many)) < 4.5 * sum(map(len, few))
    hinted = re.findall(r"unroll \d+\s+for \(int64_t k = (\d+); k < (\d+);", "".join(many))
    assert max(int(stop) - int(start) for start, stop in hinted) <= 32


@pytest.mark.parametrize("device", TARGETS)
def test_taps_share_their_guard(write: Write, device: str) -> None:
    few, many = (emitted_functions(write, side, "--target", device) for side in (4, 24))
    guards = [name for name in few if name.endswith("_stays_in_bounds")]
    assert len(guards) >= 8
    assert [many[name].count("return") for name in guards] == [few[name].count("return") for name in guards]
