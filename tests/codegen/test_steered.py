"""Pranges that device data steers, against NumPy."""

import re

import numpy as np
import pytest
from driver import KERNELS, TARGETS, Write, need_device, succeed
from loaded import KernelError, Module, load
from numpy.testing import assert_array_equal
from samples import LENGTHS, whole


@pytest.fixture(scope="module", params=[" ".join([t, *o]) for t in TARGETS for o in ([], ["--no-check"])])
def steered(request: pytest.FixtureRequest) -> Module:
    return load("steered", *request.param.split())


@pytest.mark.parametrize("options", [[], ["--no-check"]], ids=str)
def test_the_host_reads_nothing_back(options: list[str]) -> None:
    read_back = re.compile(r"ndt_fetch\(&\w+, &state->")
    assert read_back.search(succeed("emit", "--target", "cuda", *options, KERNELS / "phases.py"))
    assert not read_back.search(succeed("emit", "--target", "cuda", *options, KERNELS / "steered.py"))


@pytest.mark.parametrize("length", [*LENGTHS, 5_000_011])
def test_count_from_an_earlier_prange(steered: Module, length: int) -> None:
    x, count, out = whole(length), np.zeros(1, "i8"), np.full(length, -1.0)
    steered.square_positives(x, count, out)
    assert_array_equal(np.sort(out), np.sort(np.where(x > 0, x * x, -1)))


@pytest.mark.parametrize(
    "corners",
    [[[0, 0, 0], [5, 70, 300]], [[1, 3, 33], [4, 69, 35]], [[2, 9, 0], [3, 2, 300]], [[-2, -9, -40], [0, 1, 7]]],
    ids=str,
)
def test_every_bound_of_a_nest(steered: Module, corners: list[list[int]]) -> None:
    a = np.zeros((5, 70, 300))
    want = a.copy()
    want[np.ix_(*map(np.arange, *corners))] = 1
    steered.mark_box(np.array(corners), a)
    assert_array_equal(a, want)


@pytest.mark.parametrize(("rows", "columns"), [(0, 9), (1, 5000), (300, 70), (40_000, 3)])
def test_rows_shared_among_threads(steered: Module, rows: int, columns: int) -> None:
    a, out = whole((rows + 2, columns)), np.zeros(rows + 2)
    steered.first_row_totals(a, np.array([rows]), out)
    assert_array_equal(out, [*a[:rows].sum(1), 0, a[:rows].sum()])


@pytest.mark.parametrize("sign", [1, -1, 0])
def test_one_branch_of_three(steered: Module, sign: int) -> None:
    x, notes = sign * (abs(whole(1000)) + 1), np.zeros(3)
    want = x + (np.arange(1000) > 0) * max(x.sum(), 0)
    steered.by_sign(x, 3 if sign < 0 else 0, notes)
    assert_array_equal(x, want)
    assert_array_equal(notes, {1: [0, 2, 0], -1: [0, 1 + x[::3].sum(), 4], 0: [7, 1, 0]}[sign])


def test_an_error_in_the_branch_taken(steered: Module) -> None:
    with pytest.raises(KernelError, match="ValueError"):
        steered.by_sign(np.array([-1.0]), 0, np.zeros(3))


@pytest.mark.parametrize(("stops", "left", "want"), [([1, 1], [1, 1], 3), ([0, 1], [0, 5], 6), ([0, 0], [0, 0], 7)])
def test_early_returns(steered: Module, stops: list[int], left: list[int], want: float) -> None:
    x, flags = np.full(1000, 3.0), np.array(stops)
    steered.scale_unless(x, flags)
    assert_array_equal(x, np.full(1000, want))
    assert_array_equal(flags, left)


@pytest.mark.parametrize(("limit", "divisor"), [(1e9, 2), (200, 8), (0, 1024)])
def test_a_branch_inside_a_loop(steered: Module, limit: float, divisor: int) -> None:
    x = np.ones(1000)
    steered.shrink_while_large(x, limit, 4)
    assert_array_equal(x, np.full(1000, 1 / divisor))


@pytest.mark.parametrize("extra", [0, 3])
@pytest.mark.parametrize("length", LENGTHS)
def test_values_pass_between_helpers(steered: Module, length: int, extra: float) -> None:
    x, notes = whole(length), np.array([extra, -1.0])
    want = x + x.sum() + extra * (np.arange(length) % 2 == 0)
    steered.through_helpers(x, notes)
    assert_array_equal(x, want)
    assert notes[1] == (want[1::2].sum() if extra else -1)


@pytest.mark.parametrize("device", TARGETS)
def test_serial_code_that_uses_many_host_values(write: Write, device: str) -> None:
    text = "from ndt import *\n@kernel\ndef f(x: Array1[int], n: int) -> None:\n"
    text += "".join(f"    v{k} = n + {k}\n" for k in range(200)) + "".join(f"    x[0] += v{k}\n" for k in range(200))
    path = write("many.py", text + "    for i in prange(len(x)):\n        x[i] *= 2\n")
    succeed("emit", "--target", device, path)
    need_device(device)
    assert succeed("run", "--target", device, path, "f", "[0]", "1") == f"x = [{200 * 201}]\n"
