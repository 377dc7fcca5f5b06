"""A prange gives the result that it would in order, and pays for that only where its iterations share elements."""

import re
from pathlib import Path

import numpy as np
import pytest
from driver import KERNELS, TARGETS, TESTS, refuse, succeed
from interpreted import interpret, kernels_in
from loaded import Module, load
from numpy.testing import assert_array_equal
from samples import Shape, laid_out, whole

SOUND, RACES = (interpret(KERNELS / f"{name}.py") for name in ("sound", "races"))
ON_X_AND_Y = [name for name in kernels_in(RACES) if RACES[name].__code__.co_varnames[:2] == ("x", "y")]


@pytest.fixture(scope="module", params=TARGETS)
def races(request: pytest.FixtureRequest) -> Module:
    return load("races", request.param)


@pytest.mark.parametrize("device", TARGETS)
@pytest.mark.parametrize("name", kernels_in(SOUND))
def test_a_sound_loop(name: str, device: str) -> None:
    module = load("sound", device)
    for size, n in [(32, 0), (33, 1), (70, 5)]:
        got, want = (whole((size, size), "i8", low=0) for _ in range(2))
        SOUND[name](want, n)
        module.call(name, got, n)
        assert_array_equal(got, want)


@pytest.mark.parametrize("device", TARGETS)
def test_sound_loops_stay_as_they_are(device: str) -> None:
    source = succeed("emit", "--target", device, KERNELS / "sound.py")
    assert not re.findall(r".*(?:ndt_atomic|ndt_swap_if|run in order).*", source)


@pytest.mark.parametrize("name", [name for name in ON_X_AND_Y if name != "fractions"])
def test_shared_elements(races: Module, name: str) -> None:
    for length in (0, 1, 7, 33, 1025, 60_013):
        x, got, want = whole(length, "i8"), whole(20, "i8", seed=1), whole(20, "i8", seed=1)
        RACES[name](x.tolist(), want)
        races.call(name, x, got)
        assert_array_equal(got, want, str(length))


def as_in_order(races: Module, name: str, *args: np.ndarray | int) -> None:
    want = [np.copy(arg) if np.ndim(arg) else arg for arg in args]
    RACES[name](*want)
    races.call(name, *args)
    assert_array_equal(np.concatenate(args, None), np.concatenate(want, None))


def test_a_read_where_data_says(races: Module) -> None:
    as_in_order(races, "depths", np.arange(-1, 99_999), np.zeros(100_000, "i8"))


@pytest.mark.parametrize(
    "offsets",
    [np.arange(0, 60_000, 3), np.arange(0, 60_000, 3) % 30, np.arange(-60_000, 60_000, 3)],
    ids=["rise", "fall", "wrap"],
)
def test_segments(races: Module, offsets: np.ndarray) -> None:
    as_in_order(races, "scale_rows", offsets, whole(60_000, "i8"))


def test_a_distance_that_no_small_value_gives(races: Module) -> None:
    as_in_order(races, "by_narrowed_distance", whole(100_000, "i8"), 244)


@pytest.mark.parametrize("row", [0, -1, -2])
def test_a_row_that_counts_from_the_end(races: Module, row: int) -> None:
    as_in_order(races, "from_earlier_row", whole((2, 100_000), "i8"), row)


@pytest.mark.parametrize("start", [0, 1, -100, -99_999])
def test_a_slice_that_counts_from_the_end(races: Module, start: int) -> None:
    as_in_order(races, "from_tail", whole(100_000, "i8"), start)


@pytest.mark.parametrize("box", [(5, 7, 200, 190), (-5, -7, 200, 190), (-200, 0, 400, 9), (0, -210, 3, 420)], ids=str)
def test_offsets_that_count_from_the_end(races: Module, box: tuple[int, ...]) -> None:
    as_in_order(races, "paste", whole((210, 210), "i8"), *box)


@pytest.mark.parametrize("first", [5, -5, -100_000])
def test_bounds_that_are_data(races: Module, first: int) -> None:
    as_in_order(races, "between_marks", whole(100_000, "i8"), np.array([first, 99_000]))


@pytest.mark.parametrize(("stop", "base"), [(60_001, 1), (120_000, 60_000)])
def test_segments_with_a_base(races: Module, stop: int, base: int) -> None:
    as_in_order(races, "scale_rows_from", np.arange(1, stop, 3), whole(60_000, "i8"), base)


@pytest.mark.parametrize("by", [3, -3])
def test_a_negative_shift_in_flattened_rows(races: Module, by: int) -> None:
    as_in_order(races, "shift_flat_rows", whole(200_000, "i8"), 499, 400, by)


@pytest.mark.parametrize("first", [0, -10, -60_000])
def test_an_offset_that_the_loop_reads(races: Module, first: int) -> None:
    as_in_order(
        races, "from_marked_stretch", whole(100_000, "i8"), np.array([first]), 60_000 if first < -10 else 50_000
    )


@pytest.mark.parametrize("pitch", [0, 3, 4])
def test_a_counter_of_a_while_loop(races: Module, pitch: int) -> None:
    as_in_order(races, "rows_by_while", whole(200_000, "i8"), 50_000, 4, pitch)


def test_a_scatter_at_a_fixed_offset_needs_no_test_on_the_device() -> None:
    source = succeed("emit", "--target", "cuda", TESTS.parent / "examples/gpt2/kernels.py")
    assert "ndt_allocate(" not in source


def test_a_packed_triangle_filled_from_its_last_row(tmp_path: Path) -> None:
    source = tmp_path / "lattice.py"
    source.write_text(
        "from ndt import Array1, kernel, prange\n"
        "@kernel\n"
        "def lattice(a: Array1[int], n: int) -> None:\n"
        "    for row in range(n - 1, -1, -1):\n"
        "        for j in prange(row + 1):\n"
        "            a[row * (row + 1) // 2 + j] = a[(row + 1) * (row + 2) // 2 + j + 1]\n"
    )
    assert "run in order" not in succeed("emit", source)


def test_a_conflict_that_needs_a_long_loop(races: Module) -> None:
    as_in_order(races, "by_high_bits", whole(2**16, "i8"), 300_000)


@pytest.mark.parametrize(
    "name",
    [
        "resampled",
        "by_digit_sum",
        "by_halvings",
        "by_high_bits",
        "skips_the_diagonal",
        "rows_by_while",
        "unsigned_ring",
        "by_repeated_key",
        "by_next_key",
        "by_huge_constant",
        "by_wrapped_constant",
    ],
)
@pytest.mark.sampled
def test_a_loop_that_is_not_proved_sound_has_a_form_in_order(name: str) -> None:
    source = succeed("emit", "--target", "cuda", "--no-check", KERNELS / "races.py")
    assert re.search(rf"(?s)\n[^\n]* races_{name}\w*\((?:(?!\n}}).)*run in order", source)


def test_an_absolute_value_is_followed(races: Module) -> None:
    as_in_order(races, "fold_at", whole(100_000, "i8"), 50_000)


def test_a_nest_with_offsets_is_tested_once_and_outside() -> None:
    source = succeed("emit", "--target", "cuda", "--no-check", KERNELS / "races.py")
    test = "if ((top < 0 && rows > a.shape[0]) || (left < 0 && columns > a.shape[1]))"
    assert source.count(test) == source.count("left < 0") == 1


@pytest.mark.parametrize("rows", [(0, 1), (1, 1), (1, -1), (0, -1)], ids=str)
def test_rows_that_may_be_one(races: Module, rows: tuple[int, int]) -> None:
    as_in_order(races, "between_rows", whole((2, 100_000), "i8"), *rows)


@pytest.mark.parametrize("shape", [(300, 400), (301, 400), (300, 401)], ids=str)
def test_periodic_red_black(races: Module, shape: Shape) -> None:
    as_in_order(races, "periodic_red_black", whole(shape, "i8"), 1)


@pytest.mark.parametrize(
    "name",
    [
        "scale_rows",
        "between_rows",
        "periodic_red_black",
        "forces",
        "from_earlier_row",
        "shift_flat_rows",
        "from_marked_stretch",
        "rows_by_while",
    ],
)
@pytest.mark.sampled
def test_a_loop_that_can_be_sound_keeps_a_parallel_form(name: str) -> None:
    source = succeed("emit", "--target", "cuda", KERNELS / "races.py")
    grids = re.findall(rf"__global__ .* races_{name}_grid\w*\(", source)
    assert len(grids) >= 1 + (name == "scale_rows"), "the test of the offsets is a grid too"


def test_fractions_are_dropped_at_each_step(races: Module) -> None:
    x, got, want = whole(5000) / 4, np.zeros(2, "i8"), np.zeros(2, "i8")
    RACES["fractions"](x, want)
    races.fractions(x, got)
    assert_array_equal(got, want)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (1, 100_003), (20_011, 3), (257, 129)], ids=str)
def test_sums_along_axes(races: Module, shape: Shape) -> None:
    a = whole(shape)
    diagonals = np.bincount(np.add.outer(*map(np.arange, shape)).ravel(), a.ravel(), sum(shape))
    for name, want in [
        ("rows", a.sum(1)),
        ("columns", a.sum(0)),
        ("columns_in_order", a.sum(0)),
        ("diagonals", diagonals),
    ]:
        for layout in ("packed", "transposed"):
            y = np.ones(len(want))
            races.call(name, laid_out(a, layout), y)
            assert_array_equal(y, want + 1, name)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_updates_in_each_type(races: Module, dtype: str) -> None:
    length, is_real = 1500 if dtype == "f2" else 40_000, dtype[0] == "f"
    keys, x = (
        whole(length, "i8", low=0, high=8),
        (2 * whole(length, "i8", 1, -1, 1 if is_real else 50) + 1).astype(dtype),
    )
    if is_real:
        keys[7], x[7] = 7, np.nan
    got, want = np.ones((4, 8), dtype), np.ones((4, 8), dtype)
    with np.errstate(all="ignore"):
        for function, row in zip((np.add, np.multiply, np.maximum, np.fmin), want, strict=True):
            function.at(row, keys, x)
    races.call(f"scatter_{dtype[0]}{8 * int(dtype[1])}", keys, x, *got)
    assert_array_equal(got, want)


def test_updates_of_bools(races: Module) -> None:
    keys, x = whole(3000, "i8", low=0, high=1000), whole(3000, "i8", seed=1) > 0
    got, want = (np.array([[False] * 1000, [True] * 1000, [False] * 1000]) for _ in range(2))
    for function, row in zip((np.logical_or, np.logical_and, np.logical_xor), want, strict=True):
        function.at(row, keys, x)
    races.masks(keys, x, *got)
    assert_array_equal(got, want)


def test_an_update_beside_an_atomic(races: Module) -> None:
    keys, y = whole(100_000, "i8", low=0), np.zeros(10, "i8")
    races.beside_an_atomic(keys, y)
    assert_array_equal(y, np.bincount(keys) + 2 * np.bincount(keys // 2, minlength=10))


def test_a_refusal_shows_both_places_and_the_call() -> None:
    report = refuse("check", TESTS / "cases/refused/races.py")
    lines = re.search(r"races.py:78:.*?(?=\n\S+ error)", report, re.DOTALL)[0]
    assert re.findall(r":(\d+):\d+: note: (.*)", lines) == [
        ("84", "another iteration reads it here"),
        ("84", "in this call of 'put'"),
    ]
    assert "declare 'own' inside the loop" in report
