"""A prange gives the result that it would in order where a subscript's or a condition's arithmetic wraps."""

import re

import numpy as np
import pytest
from driver import KERNELS, TARGETS, TESTS, succeed
from loaded import Module, load
from numpy.testing import assert_array_equal

ITERATIONS = 400_000
U32, I32 = 2**32 - 1, 2**31 - 1
# Arguments with which the arithmetic wraps so that every iteration updates a[0].
AT_ONE_ELEMENT = {
    "by_product": (2**16, 2**16),
    "by_wide_product": (2**32, 2**32),
    "by_shift": (60, 4),
    "by_helper": (U32 - 7, 7),
    "by_successor": (U32, 0),
    "by_changed_parameter": (U32 - 7, 7),
    "by_element": (np.array([U32], "u4"),),
    "by_earlier_element": (np.array([U32], "u4"),),
    "by_narrow_counter": (2**16, 2**16),
    "on_carry": (U32, 1),
    "on_carry_in_data": (np.array([U32, 5], "u4"),),
    "on_successor_of_data": (np.array([U32], "u4"),),
    "on_signed_overflow": (np.array([I32], "i4"),),
    "on_signed_overflow_by_steps": (np.array([I32], "i4"),),
    "by_choice_on_overflow": (np.array([I32], "i4"),),
    "by_scaled_data": (np.array([2**30], "i4"),),
    "on_lowest_integer": (np.array([-I32 - 1], "i4"),),
    "on_signed_carry": (np.array([I32], "i4"),),
    "by_clamped_successor": (np.array([U32], "u4"),),
    "on_wide_overflow": (2**62, 2**62),
}


@pytest.fixture(scope="module", params=TARGETS)
def overflows(request: pytest.FixtureRequest) -> Module:
    return load("overflows", request.param)


@pytest.mark.parametrize("name", AT_ONE_ELEMENT)
def test_no_update_is_lost_where_arithmetic_wraps(overflows: Module, name: str) -> None:
    a, iterations = (
        np.zeros(2, "i8"),
        ITERATIONS if overflows.info.device else 50 * ITERATIONS,
    )  # a few threads need longer to collide
    overflows.call(name, a, iterations, *AT_ONE_ELEMENT[name])
    assert a.tolist() == [iterations, 0]


@pytest.mark.parametrize(("name", "dtype"), [("round_a_ring", "u4"), ("round_a_wide_ring", "i8")])
@pytest.mark.parametrize("iterations_to_wrap", [0, ITERATIONS // 2, 2 * ITERATIONS])
def test_a_ring_whose_position_wraps(overflows: Module, name: str, dtype: str, iterations_to_wrap: int) -> None:
    a, start = np.zeros(2**19 + 1, "i8"), np.iinfo(dtype).max - iterations_to_wrap
    overflows.call(name, a, ITERATIONS, start, len(a))
    positions = (np.arange(ITERATIONS, dtype=dtype) + start) % len(a)
    assert_array_equal(a, np.bincount(positions, minlength=len(a)))


@pytest.mark.parametrize("factor", [6364136223846793005, 2**62, -7046029254386353131])
def test_a_factor_that_would_overflow_the_test_itself(overflows: Module, factor: int) -> None:
    a = np.zeros(256, "i8")
    overflows.hashed(a, 10 * ITERATIONS, factor)
    assert_array_equal(a, np.bincount(np.arange(10 * ITERATIONS) * factor & 255, minlength=256))


def test_a_divisor_that_would_overflow_the_test_itself(overflows: Module) -> None:
    a = np.zeros(10_000, "i8")
    overflows.resampled(a, 1_500_000, 10**9, 10**15)
    assert a.tolist() == [1_000_000, 500_000] + [0] * 9998


def test_offsets_whose_sums_wrap(overflows: Module) -> None:
    a = np.zeros(ITERATIONS, "i8")
    overflows.by_sum_of_ends(a, np.arange(2**31, 2**31 + ITERATIONS, dtype="u4"))
    assert (a[0], a[1:].any()) == ((ITERATIONS - 2) % 1000 + 1, False)


@pytest.mark.parametrize(("name", "limit"), [("round_a_ring", f"{U32}.0"), ("round_a_wide_ring", "9.2e+18")])
def test_a_ring_is_tested_before_its_loop(name: str, limit: str) -> None:
    source = succeed("emit", "--no-check", KERNELS / "overflows.py")
    assert re.search(rf"(?s)\n[^\n]* overflows_{name}_body\((?:(?!\n}}).)*> {re.escape(limit)}", source)


@pytest.mark.parametrize("name", ["counts_by_row", "walks_segments", "scans_segments", "scales_triples"])
def test_arithmetic_on_data_leaves_a_sound_loop_parallel(name: str) -> None:
    source = succeed("emit", "--no-check", KERNELS / "overflows.py")
    body = re.search(rf"(?s)\n[^\n]* overflows_{name}_body\(.*?\n}}", source)[0]
    assert "omp parallel" in body
    assert not re.search("run in order, since (?!with these values)", body)


def test_a_subscript_that_its_loops_count_out_needs_no_test() -> None:
    assert "e+18" not in succeed("emit", "--target", "cuda", TESTS.parent / "examples/gpt2/kernels.py")
