"""Each kind of reduction gives what the same loop gives in order, in CPython."""

import math

import numpy as np
import pytest
from driver import KERNELS, TARGETS
from interpreted import interpret
from loaded import KernelError, Module, load
from numpy.testing import assert_array_equal
from samples import LENGTHS, Shape, laid_out, whole

PYTHON = interpret(KERNELS / "combining.py")


@pytest.fixture(scope="module", params=TARGETS)
def combining(request: pytest.FixtureRequest) -> Module:
    return load("combining", request.param)


@pytest.mark.parametrize(
    "name",
    ["bits", "flags", "skips_once_found", "comparisons", "compares_a_call", "narrow_and_unsigned", "tuples", "fields"],
)
def test_as_in_order(combining: Module, name: str) -> None:
    for length in [*LENGTHS, 5]:
        x = whole(length, "i8")
        want = PYTHON[name](x.tolist())
        for layout in ("packed", "reversed"):
            assert combining.call(name, laid_out(x, layout)) == want, (length, layout)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (3, 4), (33, 257), (2000, 3), (2, 20011)], ids=str)
def test_within_rows(combining: Module, shape: Shape) -> None:
    a, want = whole(shape, "i8"), np.zeros((shape[0], 4), "i8")
    status = PYTHON["by_rows"](a, want)
    for layout in ("packed", "transposed"):
        out = np.zeros_like(want)
        assert combining.by_rows(laid_out(a, layout), out) == status
        assert_array_equal(out, want)


@pytest.mark.parametrize("length", LENGTHS[1:])
def test_a_nan_spreads_from_the_first_argument_alone(combining: Module, length: int) -> None:
    for place in {0, length // 2, length - 1}:
        x = whole(length, "f4")
        x[place] = math.nan
        high, low = np.nanmax(x, initial=0), np.nanmin(x, initial=0)
        assert_array_equal(combining.not_a_number(x), [math.nan, math.nan, math.nan, high, low, max(high, 2)])


@pytest.mark.parametrize("length", [2, 5001])
def test_an_extreme_that_does_not_fit_is_an_error(combining: Module, length: int) -> None:
    x, lowest = np.full(length, 2**31 - 1), np.zeros(1, "i4")
    x[-1] = -(2**40)
    assert combining.narrow_peak(x) == 2**31 - 1
    combining.narrow_lowest(-x - 1, lowest)
    assert lowest[0] == -(2**31)
    with pytest.raises(KernelError, match=r"OverflowError: .* does not fit in i32"):
        combining.narrow_peak(-x)
    with pytest.raises(KernelError, match=r"OverflowError: .* does not fit in i32"):
        combining.narrow_lowest(x, lowest)
