"""ndt.blas against NumPy and SciPy's BLAS, and ndt.halo against indexing."""

import itertools
import os

import ndt
import numpy as np
import pytest
from ndt import blas, halo

FLOATS = ["float32", "float64"]
EVERY_DTYPE = "NDT_EVERY_DTYPE" in os.environ


def host(array):
    return np.asarray(array.to("cpu"))


def same(array, want):
    np.testing.assert_array_equal(host(array), want)


def draw(*shape, seed=0):
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(np.float32)


@pytest.fixture
def on(target):
    return lambda values: ndt.asarray(values, device=target, copy=True)


def test_updates(on):
    a, b = draw(301), draw(301, seed=1)
    for update, want_x, want_y in (
        (lambda x, y: blas.axpy(2, x, y), a, 2 * a + b),
        (lambda x, y: blas.axpy(2, x, y, out=x), 2 * a + b, b),
        (lambda x, y: blas.axpby(2, x, -3, y), a, 2 * a - 3 * b),
        (lambda x, y: blas.axpby(2, x, 0, blas.scal(np.nan, y)), a, 2 * a),
        (lambda x, y: blas.scal(3, x, out=y), a, 3 * a),
        (lambda x, y: blas.copy(x[::-1], y), a, a[::-1]),
        (lambda x, y: blas.copy(x, y, alpha=0.5), a, a / 2),
        (blas.swap, b, a),
        (lambda x, y: blas.rot(x, y, 2, 3), 2 * a + 3 * b, 2 * b - 3 * a),
        (lambda x, y: blas.clip(x, -2, y), np.clip(a, -2, b), b),
        (lambda x, y: blas.set_const(y, 4), a, 4),
        (lambda x, y: (blas.prefix_sum_inclusive(x), blas.prefix_sum_exclusive(y)), a.cumsum(), b.cumsum() - b),
    ):
        x, y = on(a), on(b)
        update(x, y)
        same(x, want_x), same(y, want_y)


def test_measures(on):
    a, b = draw(3001), draw(3001, seed=1)
    x, y = on(a), on(b)
    got = blas.dot(x, y), blas.asum(x), blas.infnorm(x), blas.nrm1_diff(x, y), blas.reduce(x), blas.reduce(x, ndt.max)
    assert list(map(float, got)) == [a @ b, abs(a).sum(), abs(a).max(), abs(a - b).sum(), a.sum(), a.max()]
    same(x, a), same(y, b)


@pytest.mark.parametrize(
    ("dtype", "scales"), [("float32", [1, 1e30, 1e-30]), ("float64", [1, 1e300, 1e-300, 1e146, 1e-154])]
)
def test_nrm2_stays_in_range(dtype, scales, on):
    values = np.random.default_rng(0).normal(size=1000)
    for scale in scales:
        got = float(blas.nrm2(on((values * scale).astype(dtype))))
        assert got == pytest.approx(np.linalg.norm(values) * scale, 8 * float(np.finfo(dtype).eps), 0)
    assert float(blas.nrm2(on(np.array([np.inf, *values], dtype)))) == np.inf
    assert np.isnan(float(blas.nrm2(on(np.array([np.nan, np.inf, *values], dtype)))))


@pytest.mark.parametrize("dtype", FLOATS)
def test_rotg_agrees_with_scipy(dtype, on):
    rotg = pytest.importorskip("scipy.linalg").get_blas_funcs("rotg", dtype=dtype)
    sizes = [0, 1e-10, 0.3, 1, 4, 1e10]
    a, b = np.array(list(itertools.product([*sizes, *(-size for size in sizes[1:])], repeat=2)), dtype).T.copy()
    c, s = np.array([rotg(*pair) for pair in zip(a, b, strict=True)]).T
    for scale in (1, np.finfo(dtype).max / 2e10, np.finfo(dtype).tiny * 1e10):
        for got, want in zip(blas.rotg(on(a * scale), on(b * scale)), (c, s, (c * a + s * b) * scale), strict=True):
            np.testing.assert_allclose(host(got), want, 4 * np.finfo(dtype).eps)
    assert blas.rotg(0.0, 0.0) == (1, 0, 0)


@pytest.mark.parametrize("dtype", FLOATS if EVERY_DTYPE else FLOATS[:1])
def test_iamax_agrees_with_scipy(dtype, on):
    reference = getattr(pytest.importorskip("scipy.linalg.blas"), "isamax" if dtype == "float32" else "idamax")
    for length, spread in itertools.product([1, 2, 100, 513, 70_001], [0, 3, 10**6]):
        values = np.random.default_rng(length).integers(-spread, spread + 1, length).astype(dtype)
        assert [each.item() for each in blas.iamax(on(values))] == [reference(values), abs(values).max()]
    for values, want in (
        ([np.nan, 1, -2, 2], [2, 2]),
        ([np.nan] * 3, [0, 0]),
        ([], [0, 0]),
        ([1, -np.inf], [1, np.inf]),
    ):
        assert [each.item() for each in blas.iamax(on(np.array(values, dtype)))] == want


def test_narrow_types(on):
    assert float(blas.asum(on(np.full(300, 255, np.uint8)))) == 76500
    halves = np.zeros(100_000, np.float16)
    halves[70_001] = 9
    assert [each.item() for each in blas.iamax(on(halves))] == [70_001, 9]
    same(blas.scal(1e-8, on(np.float16([6e4]))), np.float16([6e-4]))


def test_strided_blocks(on):
    a, b = draw(60), draw(60, seed=1)
    x, y = on(a), on(b)
    assert (
        float(blas.dot_strided(3, 4, x, 5, y, 7, incy=2))
        == (a[:20].reshape(4, 5)[:, :3] * b[:28].reshape(4, 7)[:, :6:2]).sum()
    )
    blas.axpy_strided(3, 4, 2, x, 5, y, 7, incy=2)
    b[:28].reshape(4, 7)[:, :6:2] += 2 * a[:20].reshape(4, 5)[:, :3]
    blas.copy_strided(3, 4, x, 5, y[30:], 4, alpha=-1)
    b[30:46].reshape(4, 4)[:, :3] = -a[:20].reshape(4, 5)[:, :3]
    same(y, b)
    with pytest.raises(ValueError, match="axpy_strided: a vector has 17 elements, and its 3 x 4 block needs 18"):
        blas.axpy_strided(3, 4, 2, x, 5, y[:17], 5)


def test_matrices(on):
    values = draw(2, 33, 33)
    turned = values.transpose(0, 2, 1)
    for update, want in (
        (blas.set_identity, [np.eye(33)] * 2),
        (lambda a: blas.add_identity(a, 2.5, 7), values + np.diag([2.5] * 7 + [0] * 26)),
        (lambda a: blas.add_identity(a, on(np.float32(3))), values + 3 * np.eye(33)),
        (blas.symmetrize, (values + turned) / 2),
        (blas.transpose, turned),
    ):
        update(a := on(values))
        same(a, want)
    same(blas.transpose(on(values[0, :5]), out=on(np.zeros((33, 5), np.float32))), values[0, :5].T)
    blas.set_identity(wide := on(values[0, :5]))
    same(wide, np.eye(5, 33))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: blas.axpy(2, a[0, :1], a[1]), r"axpy: 'x' has the shape \(1,\), and 'y' has \(3,\)"),
        (lambda a: blas.swap(a[0], a[:, 0]), r"swap: 'x' has the shape \(3,\), and 'y' has \(2,\)"),
        (lambda a: blas.dot(a[0], a[:, 0]), r"dot: 'x' has the shape \(3,\), and 'y' has \(2,\)"),
        (lambda a: blas.swap(a[0], a[1].astype("f64")), "swap: 'x' holds f32, and 'y' f64"),
        (lambda a: blas.axpy(2, a[0], [1, 2, 3]), "axpy: a list cannot be updated in place"),
        (lambda a: halo.pack_scalar(a, [0], [0.0]), "packing a halo takes arrays of numbers, not list"),
        (blas.symmetrize, r"symmetrize: it needs a square matrix, not the shape \(2, 3\)"),
        (blas.transpose, "transpose: it needs a square matrix"),
        (lambda a: blas.add_identity(a, 1, 3), "add_identity: the diagonal has 2 entries, not 3"),
        (
            lambda a: halo.pack_scalar(a[0], [0, 1], a[1], 2),
            "pack_scalar: the buffer is too short: it has 3 elements, and 2 are",
        ),
        (lambda a: halo.unpack_vector(a[1], [0, 1], [0, 1], a[0], a[0]), "unpack_vector: the buffer is too short"),
        (lambda a: halo.pack_scalar(a[0], [0], a[1], -1), "pack_scalar: the offset is negative"),
        (lambda a: halo.pack_scalar(a[0], [0.5], a[1]), "pack_scalar: the indexes must be i32 or i64, not f64"),
        (lambda a: halo.pack_scalar(a, [0], a), "pack_scalar: the buffer must have one axis"),
        (
            lambda a: halo.pack_scalar(ndt.zeros(3, device=a.device), [0], a[1]),
            "the field holds f64, and the buffer f32",
        ),
    ],
)
def test_refusals(call, message, on):
    a = on(draw(2, 3))
    with pytest.raises((ValueError, TypeError), match=message):
        call(a)
    same(a, draw(2, 3))


VIEWS = [np.s_[...], np.s_[1:, :, ::-2], np.s_[::2, 1:, 1:, 1:]]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("rotate", [0, 1, 2, 3, -1, 6])
def test_halos(view, rotate, on):
    a, b, chance = draw(5, 6, 7, 8), draw(5, 6, 7, 8, seed=1), np.random.default_rng(0)
    of_x, of_y = chance.permutation(a[view].size)[:300].astype(np.int32), chance.permutation(a[view].size)[:77]
    x, y, buffer, want = on(a), on(b), on(np.zeros(700, np.float32)), np.zeros(700)
    halo.pack_vector(x[view], y[view], on(of_x), on(of_y), buffer, 5, rotate)
    halo.pack_scalar(x[view], on(of_x), buffer, 400)
    p, q = a[view].flat[of_x], b[view].flat[of_y]
    want[5:382], want[400:] = np.concatenate([(p, q), (q, -p), (-p, -q), (-q, p)][rotate % 4]), p
    same(buffer, want)
    halo.unpack_vector(buffer, on(of_x), on(of_y), x[view], y[view], 3)
    halo.unpack_scalar(buffer[::-1], [4, 2], y[view], 9)
    a[view].flat[of_x], b[view].flat[of_y] = want[3:303], want[303:380]
    b[view].flat[[4, 2]] = want[::-1][9:11]
    same(x, a), same(y, b)


def test_a_halo_buffer_inside_its_field(on):
    values, back = draw(5000), np.arange(5000)[::-1].copy()
    halo.pack_scalar(x := on(values), on(back), x)
    same(x, values[::-1])
    halo.unpack_scalar(x, on(back), x)
    same(x, values)


def test_fields_that_overlap(on):
    field = on(np.zeros((3, 3, 3, 3), np.float32))
    halo.unpack_vector(on(np.float32([1, 2])), [1], [80], field, field)
    assert host(field).ravel()[[1, 80]].tolist() == [1, 2]
    with pytest.raises(ValueError, match="unpack_vector: the fields overlap"):
        halo.unpack_vector(on(np.float32([1, 2])), [1], [15], *[field[:2, :2, :2, :2]] * 2)


@pytest.mark.parametrize("index", [6, -1, 2**40])
def test_a_halo_index_out_of_range(index, on):
    memory, buffer = on(np.zeros(10, np.float32)), on(np.ones(2, np.float32))
    for call in (
        lambda: halo.unpack_scalar(buffer, [index], memory[2:8]),
        lambda: halo.pack_scalar(memory[2:8], [index], buffer),
    ):
        with pytest.raises(IndexError, match=f"halo index {index} is out of bounds for a field of 6 elements"):
            call(), ndt.synchronize()
    same(memory, 0), same(buffer, 1)
