"""Arguments that overlap are refused where a prange's iterations would race, and nowhere else."""

import random
from collections.abc import Callable

import numpy as np
import pytest
from driver import KERNELS, TARGETS
from interpreted import interpret
from loaded import KernelError, Module, load
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal
from samples import whole

PYTHON = interpret(KERNELS / "overlapping.py")
Arguments = Callable[[np.ndarray], tuple]

# Each makes a kernel's arguments from a square array.
ALLOWED = [
    ("add", lambda a: (a[0], a[0], a[0])),
    ("add", lambda a: (a[0, 1:], a[0, :-1], a[1, 1:])),
    ("add", lambda a: (a[0, ::2], a[0, 1::2], a[0, 1::2])),
    ("add", lambda a: (a[:, 0], a[:, 1], a[:, 2])),
    ("add", lambda a: (a[3], a[:, 3], a[3])),
    ("add", lambda a: (a[0, 1:], a[0, 1:], a[0, :1])),
    ("copy_some", lambda a: (a[0], a[0, 6:], 6)),
    ("copy_some", lambda a: (a[0], a[0, 1:], 1)),
    ("copy_between", lambda a: (a[0], a[0], -5, 3)),
    ("copy_between", lambda a: (a[0], a[0, 6:], 1, 6)),
    ("copy_between", lambda a: (a[0, :6], a[0], -5, 0)),
    ("step", lambda a: (a[::2], a[1::2])),
    ("step", lambda a: (a[:, :6], a[:, 6:])),
    ("step", lambda a: (a[:2], a[:2])),
    ("steps", lambda a: (a[:, ::2], a[:, 1::2], 3)),
    ("copy_inwards", lambda a: (a[:, 6:], a[:, :6])),
    ("red", lambda a: (a, a)),
    ("subtract_row", lambda a: (a, a[0], 1)),
    ("maybe_reversed", lambda a: (a[0], a[0], False)),
    ("total_and_double", lambda a: (a[1, :1], a[0, 1:], a[0])),
    ("in_order", lambda a: (a[0, :-1], a[0, 1:])),
]
REFUSED = [
    ("add", lambda a: (a[0, 1:], a[1, 1:], a[0, :-1]), "'out' and 'x'"),
    ("add", lambda a: (a[1], a[0, ::-1], a[0]), "'out' and 'y'"),
    ("add", lambda a: (a[:, 2], a[0], a[3]), "'out' and 'x'"),
    ("add", lambda a: (a[0], a[1], as_strided(a[2], strides=(0,))), "the elements of 'out'"),
    ("add_to_segments", lambda a: (np.array([0, 5, 12]), as_strided(a[2], strides=(0,))), "the elements of 'out'"),
    ("count_in_rows", lambda a: (np.ones((12, 3), int), as_strided(a, strides=(0, 8))), "the elements of 'out'"),
    ("copy_some", lambda a: (a[0], a[0, 5:], 6), "'out' and 'x'"),
    ("copy_between", lambda a: (a[0, :-1], a[0], -5, 0), "'out' and 'x'"),
    ("step", lambda a: (a, a), "'out' and 'u'"),
    ("step", lambda a: (a, a.T), "'out' and 'u'"),
    ("steps", lambda a: (a, a, 2), "'u' and 'spare'"),
    ("subtract_row", lambda a: (a, a[0], 0), "'a' and 'row'"),
    ("gather", lambda a: (a[0], np.arange(12)[::-1], a[0]), "'out' and 'x'"),
    ("maybe_reversed", lambda a: (a[0], a[0], True), "'out' and 'x'"),
    ("total_and_double", lambda a: (a[1, :1], a[0], a[0]), "'total' and 'out'"),
    ("reversed_by_seed", lambda a: (a[0], a[0], 2**31, 0), "'out' and 'x'"),
    ("reversed_by_seed", lambda a: (a[0], a[0], 0, 2**64 - 1), "'out' and 'x'"),
]


@pytest.fixture(scope="module", params=TARGETS)
def overlapping(request: pytest.FixtureRequest) -> Module:
    return load("overlapping", request.param)


@pytest.mark.parametrize(("name", "arguments"), ALLOWED)
def test_allowed(overlapping: Module, name: str, arguments: Arguments) -> None:
    got, want = whole((12, 12)), whole((12, 12))
    PYTHON[name](*arguments(want))
    overlapping.call(name, *arguments(got))
    assert_array_equal(got, want)


@pytest.mark.parametrize(("name", "arguments", "names"), REFUSED)
def test_refused(overlapping: Module, name: str, arguments: Arguments, names: str) -> None:
    a = whole((12, 12))
    with pytest.raises(KernelError, match=rf"overlapping.py:\d+: ValueError: {names} overlap"):
        overlapping.call(name, *arguments(a))
    assert_array_equal(a, whole((12, 12)))


def test_random_views_are_refused_exactly_if_iterations_meet(overlapping: Module) -> None:
    pick = random.Random(0)
    for _ in range(400):
        length = pick.randint(1, 6)
        places = [
            range(start, start + step * length, step)
            for start, step in ((pick.randint(20, 30), pick.choice([-3, -2, -1, 1, 2, 3, 4])) for _ in range(2))
        ]
        meet = any(a == b for i, a in enumerate(places[0]) for j, b in enumerate(places[1]) if i != j)
        got, want = np.arange(60.0), np.arange(60.0)
        x, out = (got[each.start : each.stop : each.step] for each in places)
        if meet:
            with pytest.raises(KernelError, match="overlap"):
                overlapping.copy_some(x, out, length)
        else:
            overlapping.copy_some(x, out, length)
            want[list(places[1])] = want[list(places[0])]
        assert_array_equal(got, want)


def test_no_check_drops_the_test() -> None:
    a = np.zeros(4)
    load("overlapping", "cpu", "--no-check").copy_some(a[1:], a, 3)
    assert_array_equal(a, 0)
