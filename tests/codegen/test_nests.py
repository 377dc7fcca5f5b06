"""Nests of pranges visit each index once, whatever the shape and the strides."""

from pathlib import Path

import numpy as np
import pytest
from driver import TARGETS, TESTS, succeed
from loaded import Module, load
from numpy.testing import assert_allclose, assert_array_equal
from samples import LAYOUTS, LENGTHS, SHAPES, Shape, guards_are_intact, laid_out, uniform, whole

pytestmark = pytest.mark.optimised

DEEP_SHAPES = [
    (2, 0, 3),
    (33, 31, 65),
    (70001, 2, 1),
    (2, 70001, 1),
    (3, 5, 7, 257),
    (4, 1, 9, 33, 3),
    (2, 3, 4, 5, 6, 7),
]


@pytest.fixture(scope="module", params=TARGETS)
def nests(request: pytest.FixtureRequest) -> Module:
    return load("nests", request.param)


@pytest.mark.parametrize("shape", [(n,) for n in LENGTHS] + SHAPES + DEEP_SHAPES, ids=str)
def test_perfect_nest(nests: Module, shape: Shape) -> None:
    x, before = whole(shape, "i4"), whole(shape, "i4", seed=1)
    want = before + x + sum((axis + 1) * index for axis, index in enumerate(np.indices(shape)))
    for layouts in [(layout, layout) for layout in LAYOUTS] + [("packed", "strided"), ("reversed", "packed")]:
        out = laid_out(before, layouts[1])
        nests.call(f"rank{len(shape)}", laid_out(x, layouts[0]), out)
        assert_array_equal(out, want, err_msg=str(layouts))
        assert guards_are_intact(out), layouts


def test_output_at_every_place_in_a_cache_line(nests: Module) -> None:
    x = whole((5000,), "i4")
    for skip in range(16):
        out, want = np.zeros((2, 5020), "i4")
        nests.rank1(x, out[skip : skip + 5000])
        want[skip : skip + 5000] = x + np.arange(5000)
        assert_array_equal(out, want)


@pytest.mark.parametrize("source", [(1, 129), (257, 1), (1, 1)], ids=str)
def test_broadcast_input(nests: Module, source: Shape) -> None:
    x, out = np.broadcast_to(whole(source, "i4"), (257, 129)), np.zeros((257, 129), "i4")
    nests.rank2(x, out)
    i, j = np.indices(out.shape)
    assert_array_equal(out, x + i + 2 * j)


@pytest.mark.parametrize(
    "bounds",
    [(0, 100003, 7), (100002, -1, -1), (100002, 5, -33), (-1025, 1025, 1), (9, 3, 1), (3, 9, -1), (4, 5, 2**62)],
    ids=str,
)
def test_steps(nests: Module, bounds: tuple[int, int, int]) -> None:
    x, want = np.zeros((2, 100003), "i4")
    want[list(range(*bounds))] = 1
    nests.visit(x, *bounds)
    assert_array_equal(x, want)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_steps_in_a_nest(nests: Module, shape: Shape) -> None:
    x, want = np.zeros(shape, "i4"), np.zeros(shape, "i4")
    want[::-2, 1::3] = 1
    nests.visit_lattice(x)
    assert_array_equal(x, want)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_triangular_nest(nests: Module, shape: Shape) -> None:
    x = np.zeros(shape, "i4")
    nests.visit_triangle(x)
    assert_array_equal(x, np.tri(*shape))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_periodic_stencil(nests: Module, shape: Shape) -> None:
    u = whole(shape, "f4")
    want = np.roll(u, 1, 0) + 2 * np.roll(u, 1, 1) + 3 * np.roll(u, -1, 0) + 4 * np.roll(u, -1, 1)
    for layout in LAYOUTS:
        out = np.zeros_like(u)
        nests.periodic(laid_out(u, layout), out)
        assert_array_equal(out, want, err_msg=layout)


@pytest.mark.parametrize("length", LENGTHS)
def test_index_that_changes_sign(nests: Module, length: int) -> None:
    x = whole(length, "f4")
    for by in {0, min(1, length), length // 2, length}:
        out = np.zeros_like(x)
        nests.rotate(laid_out(x, "padded"), out, by)
        assert_array_equal(out, np.roll(x, by) + 2 * x[::-1])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_transposed_loop_order(nests: Module, shape: Shape) -> None:
    x, out = whole(shape, "f4"), np.zeros(shape[::-1], "f4")
    nests.transpose(x, out)
    assert_array_equal(out, x.T)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_continue(nests: Module, shape: Shape) -> None:
    x, out = whole(shape, "f4"), np.full(shape, -1, "f4")
    nests.positives_only(x, out)
    assert_array_equal(out, np.where(x > 0, x, -1))


@pytest.mark.parametrize("length", LENGTHS)
def test_one_array_as_two_parameters(nests: Module, length: int) -> None:
    x = whole(length, "f4")
    want = 3 * (x + 1)
    nests.write_then_read(x, x)
    assert_array_equal(x, want)


def test_serial_loop_over_overlapping_views(nests: Module) -> None:
    x = whole(1025, "f4")
    want = np.cumsum(x)
    nests.running_sum(x[:-1], x[1:])
    assert_array_equal(x, want)


def test_heat_step_on_a_large_npy_file(target: str, tmp_path: Path) -> None:
    u = uniform((4096, 4096), "f4")
    np.save(tmp_path / "u.npy", u)
    call = ["step", "u.npy", "zeros(4096,4096)", 0.1, "--save", "out=out.npy"]
    succeed("run", "--target", target, TESTS / "cases/core/heat.py", *call, cwd=tmp_path)
    want, inner = np.zeros_like(u), u[1:-1, 1:-1]
    want[1:-1, 1:-1] = inner + np.float32(0.1) * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * inner)
    assert_allclose(np.load(tmp_path / "out.npy"), want, rtol=0, atol=1e-6)
    for path in tmp_path.glob("*.npy"):
        path.unlink()
