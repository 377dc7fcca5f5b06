"""Arrays of complex numbers, and their ops, reductions and products, against NumPy."""

import itertools
import pickle

import ndt
import numpy as np
import pytest
from driver import TARGETS, need_cuda_compiler, succeed

DTYPES = ["complex64", "complex128"]
REALS = ["bool", "int8", "int64", "float16", "float32", "float64"]
ELEMENTARY = "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh".split()
UNARY = "negative abs sign round square reciprocal real imag conj angle isnan isinf isfinite logical_not".split()
BINARY = "add subtract multiply divide pow equal not_equal logical_and logical_or logical_xor".split()
# The loops of an op differ little from one op to the next, so these stand for all where layouts are varied.
LAYOUTS = {
    "dense": lambda x: x,
    "strided": lambda x: x[::2, ::-3],
    "transposed": lambda x: x.T,
    "short rows": lambda x: x[:, :3],
    "one column": lambda x: x[:, 5],
}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sample(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape)
    return np.asarray(values + 1j * rng.normal(size=shape) if "complex" in dtype else values).astype(dtype)


def grid(dtype, parts):
    pairs = np.array(list(itertools.product(parts, parts)), dtype=np.finfo(dtype).dtype)
    return pairs.view(dtype).ravel()


def on(target, x):
    return ndt.asarray(x, device=target)


def back(array):
    return np.asarray(array.to("cpu"))


def assert_close(found, expected, slack=8, floor=0):
    """Each element is within `slack` roundings of its own size, or of `floor` if that is larger."""
    found, expected = back(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(found, expected)
        return
    unit = slack * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(found, expected, rtol=unit, atol=unit * floor)


@pytest.mark.parametrize("dtype", DTYPES)
def test_making_and_reading(target, dtype):
    values = [[1 + 2j, 3], [-0.5j, True]]
    a = ndt.asarray(values, dtype=dtype, device=target)
    assert a.dtype is getattr(ndt, dtype)
    assert np.dtype(a.dtype) == dtype
    assert a.tolist() == values
    assert complex(a[0, 0]) == a[0, 0].item() == 1 + 2j
    assert "(1+2j)" in repr(a)
    assert pickle.loads(pickle.dumps(a)).tolist() == values
    a[1] = np.complex64(4j)
    assert a.tolist() == [values[0], [4j, 4j]]
    for name, args in (("zeros", (3,)), ("ones", (3,)), ("full", (3, 2 - 1j)), ("eye", (3,)), ("arange", (1, 3, 0.5))):
        assert_close(getattr(ndt, name)(*args, dtype=dtype, device=target), getattr(np, name)(*args, dtype=dtype), 0)
    x = sample((4, 3), dtype)
    assert_close(ndt.take(on(target, x), [2, -1, 0], axis=1), x[:, [2, -1, 0]], 0)
    assert_close(ndt.concat([on(target, x), on(target, x.real)]), np.concatenate([x, x.real]), 0)


def test_dtypes_that_are_inferred():
    assert ndt.asarray([1, 2j]).dtype is ndt.full(2, 1j).dtype is ndt.zeros(1, dtype=complex).dtype is ndt.complex128
    assert ndt.asarray([np.complex64(1), np.float32(2)]).dtype is ndt.complex64
    assert ndt.complex64(0.1, 0.2) == complex(np.complex64(0.1 + 0.2j))
    assert ndt.Complex == (ndt.complex64, ndt.complex128)
    assert ndt.complex64 not in ndt.DType


@pytest.mark.parametrize("dtype", DTYPES)
def test_memory_is_shared_with_numpy(dtype):
    x = sample((4, 6), dtype)[::-1, ::2]
    for shared in (ndt.asarray(x), ndt.from_dlpack(x), ndt.asarray(memoryview(x))):
        for returned in (np.asarray(shared), np.from_dlpack(shared)):
            assert np.shares_memory(returned, x)
            np.testing.assert_array_equal(returned, x, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_elements_that_only_their_parts_align_are_copied(dtype):
    records = np.zeros(3, [("z", dtype), ("x", np.finfo(dtype).dtype)])
    records["z"] = [1j, 2, 3 + 4j]
    assert ndt.asarray(records["z"]).tolist() == [1j, 2, 3 + 4j]
    with pytest.raises(ValueError, match="aligned"):
        ndt.negative(records["z"])


def test_pytorch():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([1 + 2j, 3j])
    assert torch.from_dlpack(ndt.asarray(tensor) * 2).tolist() == [2 + 4j, 6j]
    with pytest.raises((BufferError, RuntimeError), match="conj"):
        ndt.asarray(tensor.conj())


@pytest.mark.parametrize("dtype", DTYPES)
def test_parts_are_views(target, dtype):
    x = sample((3, 4), dtype)
    a = on(target, x.copy())
    assert_close(a.T.real, x.T.real, 0)
    assert_close(a[::-1].imag, x[::-1].imag, 0)
    assert (a.data.dtype, a.imag.data.dtype) == (a.dtype, a.imag.dtype)
    a.imag[0], a.real = 7, 2
    x.imag[0], x.real = 7, 2
    assert_close(a, x, 0)
    assert_close(a.real.imag, x.real.imag, 0)
    with pytest.raises(ValueError, match="read-only"):
        a.real.imag = 1


@pytest.mark.parametrize("dtype", REALS + DTYPES)
def test_promotion(dtype):
    x = np.ones(2, dtype)
    for other in (1j, 0.5, 2, np.complex64(1j), np.complex128(1j), np.ones(2, "complex64"), np.ones(2, "complex128")):
        expected = np.result_type(x, other)
        if dtype == "int64" and getattr(other, "dtype", None) == "complex64":
            expected = other.dtype  # as beside f32, an array of integers gives way
        if expected.kind == "c":
            assert np.dtype(ndt.result_type(ndt.asarray(x), other)) == expected
            assert np.dtype((ndt.asarray(x[:0]) * (other[:0] if np.ndim(other) else other)).dtype) == expected


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ELEMENTARY + UNARY)
def test_ops_of_one_input(target, name, dtype):
    x = np.concatenate([sample(500, dtype) * scale for scale in (1e-3, 0.5, 1, 10)]).astype(dtype)
    expected = getattr(np, name)(x.astype("clongdouble"))
    # NumPy's log1p forms 1 + x, and these three cancel or magnify the rounding of their input.
    slack, floor = (64, 1e-3) if name in ("exp2", "expm1", "log1p") else (8, 0)
    assert_close(getattr(ndt, name)(on(target, x)), expected.astype(getattr(np, name)(x).dtype), slack, floor)


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", "sqrt exp log sin cos tan asin acos atan sinh cosh tanh abs angle isinf isnan".split())
def test_branch_cuts_and_extremes(target, name, dtype):
    limits = np.finfo(dtype)
    sizes = [0.0, limits.smallest_normal / 4, 1e-20, 0.5, 1, 2, np.log(limits.max) + 0.25, 1e20, limits.max, np.inf]
    x = grid(dtype, [np.nan, *sizes, *(-size for size in sizes)])
    if (target, name) == ("cuda", "abs"):  # CUDA's hypot may be an ULP off, which takes the largest float to infinity.
        x = x[abs(x) != limits.max]
    found, expected = back(getattr(ndt, name)(on(target, x))), getattr(np, name)(x)
    if expected.dtype == bool:
        np.testing.assert_array_equal(found, expected)
        return
    for ours, theirs in ((found.real, expected.real), (found.imag, expected.imag)):
        # C leaves some signs open where a part of the input is not finite.
        ours, theirs = (np.where(np.isfinite(x) | (name == "sqrt") & ~np.isnan(x), y, abs(y)) for y in (ours, theirs))
        is_close = np.isclose(ours, theirs, rtol=16 * limits.eps, atol=limits.smallest_normal, equal_nan=True)
        is_right = is_close & ((np.signbit(ours) == np.signbit(theirs)) | np.isnan(theirs))
        assert list(zip(x[~is_right], found[~is_right], expected[~is_right], strict=True)) == []


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", BINARY)
def test_ops_of_two_inputs(target, name, dtype):
    x, y = sample(300, dtype), sample(300, dtype, 1)
    x[:8], y[4:12], y[12:20], y[20:28] = 0, 0, x[12:20], np.arange(-4, 4)
    for right in (y, 1.5 - 2j, 3):
        found = getattr(ndt, name)(on(target, x), on(target, right) if right is y else right)
        assert_close(found, getattr(np, name)(x, right), 32)


@pytest.mark.parametrize("dtype", DTYPES)
def test_division_stays_in_range(target, dtype):
    limits = np.finfo(dtype)
    x = np.array([limits.max / 8, limits.smallest_normal * 8], dtype) * (1 + 2j)
    assert_close(on(target, x) / on(target, x * 1j), np.full(2, -1j, dtype))


@pytest.mark.sampled
@pytest.mark.parametrize(("dtype", "other"), [(DTYPES[0],) * 2, (DTYPES[1],) * 2, (DTYPES[1], "float32")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(target, layout, dtype, other):
    view, x, y = LAYOUTS[layout], sample((150, 141), dtype), sample((150, 141), other, 1)
    a, b, dense = view(on(target, x)), view(on(target, y)), on(target, view(y).copy())
    x, y = view(x), view(y)
    assert_close(a - dense, x - y, 0)
    assert_close(a - b[:1], x - y[:1], 0)
    assert_close(ndt.where(on(target, y.real > 0), a, 2 + 1j), np.where(y.real > 0, x, 2 + 1j), 0)
    expected = x - y
    a -= b
    assert_close(a, expected, 0)


def test_arrays_that_are_larger_than_the_caches(target):
    x = sample((1201, 1003), "complex128")
    assert_close(-on(target, x), -x, 0)
    assert_close(-on(target, x).T, -x.T, 0)
    assert_close(ndt.cumulative_sum(on(target, x.ravel())), np.cumsum(x), 64, 1000)


def test_conversions(target):
    x = np.array([0, 1j, 2.5, 1 / 3 - 1j])
    for dtype in ("complex64", "bool"):
        assert_close(on(target, x).astype(dtype), x.astype(dtype), 0)
    assert_close(on(target, np.arange(3)).astype("complex64"), np.arange(3).astype("complex64"), 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda z: z < z, "less: 'a' must be .* not complex128"),
        (lambda z: z // 2, "floor_divide: 'a' must be .* not complex128"),
        (lambda z: ndt.floor(z), "floor: 'x' must be .* not complex128"),
        (lambda z: ndt.maximum(z.real, 1j), "maximum: 'a' must be .* not complex128"),
        (lambda z: z.max(), "max: 'x' must be .* not complex128"),
        (lambda z: z.astype("float64"), "drop its imaginary part"),
        (lambda z: z.sum(dtype="float64"), "drop its imaginary part"),
        (lambda z: z.real.fill(1j), "drop its imaginary part"),
        (lambda z: ndt.asarray([1j], dtype="float32"), "drop its imaginary part"),
        (lambda z: ndt.add(z, 1, out=ndt.zeros((2, 2))), "drop its imaginary part"),
        (lambda z: ndt.matmul(z, z, out=ndt.zeros((2, 2))), "drop its imaginary part"),
        (lambda z: float(z[0, 0]), "complex"),
        (lambda z: z.take(z), "indices must be integers"),
        (lambda z: ndt.arange(3j), "real"),
        (lambda z: ndt.normal(2, seed=0, dtype=z.dtype), "gives floats"),
        (lambda z: ndt.conv2d(z[None], z[None, None]), "takes real numbers"),
        (lambda z: ndt.attention(z, z, z), "takes real numbers"),
    ],
)
def test_what_has_no_complex_form(call, message):
    with pytest.raises(TypeError, match=message):
        call(ndt.ones((2, 2), dtype=complex))


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "any", "all"])
def test_reductions(target, name, dtype):
    for shape, axis in [((40_000,), None), ((70, 300), 0), ((70, 300), 1), ((500, 5), 1), ((3, 20_000), 1)]:
        x = sample(shape, dtype)
        x = np.exp(x / 200).astype(dtype) if name == "prod" else (x + 1) * (abs(x) > 1.5)
        expected = getattr(np, name)(x.astype("clongdouble"), axis).astype(getattr(np, name)(x, axis).dtype)
        assert_close(getattr(ndt, name)(on(target, x), axis), expected, 1000 if name == "prod" else 32, 1)


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("shape", "axis"), [((50_000,), 0), ((70, 300), 0), ((70, 300), 1)])
def test_scans(target, shape, axis, dtype):
    x = np.round(sample(shape, dtype) * 8)
    assert_close(ndt.cumulative_sum(on(target, x), axis), np.cumsum(x, axis), 0)
    assert_close(ndt.cumulative_sum(on(target, x)[..., ::2], axis), np.cumsum(x[..., ::2], axis), 0)
    turns = np.array([1, 1j, -1, -1j], dtype)[x.real.astype(int) % 4]
    assert_close(ndt.cumulative_prod(on(target, turns), axis), np.cumprod(turns, axis), 0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_statistics_whose_sums_overflow(target, dtype):
    top = np.finfo(dtype).max / 2
    x = np.array([top + 1j, top - top * 1j, top + 3j, top - top * 1j], dtype)
    assert_close(ndt.mean(on(target, x)), np.array(top - top / 2 * 1j, dtype))
    assert_close(ndt.std(on(target, x)), top / 2)
    assert_close(ndt.blas.nrm2(on(target, x[1:2])), top * 2**0.5)


def test_reducing_in_a_wider_dtype(target):
    x = sample(1000, "complex64")
    assert_close(on(target, x).sum(dtype=complex), x.sum(dtype=complex), 8, 100)
    assert_close(on(target, x).real.sum(dtype=complex), x.real.sum(dtype=complex), 8, 100)


@pytest.mark.parametrize("dtype", DTYPES)
def test_level_one(target, dtype):
    x, y = sample(1000, dtype), sample(1000, dtype, 1)
    a, b = on(target, x), on(target, y)
    assert_close(ndt.blas.dot(a, b), np.dot(x, y), 8, 100)
    assert_close(ndt.blas.asum(a), abs(x).sum())
    assert_close(ndt.blas.infnorm(a), abs(x).max())
    assert_close(ndt.blas.nrm2(a), np.linalg.norm(x))
    expected = 2j * x + y
    assert_close(ndt.blas.axpy(2j, a, b), expected)


@pytest.mark.parametrize(
    "dtypes", [("complex64",) * 2, ("complex128",) * 2, ("float64", "complex64"), ("complex64", "float32")]
)
def test_matmul(target, dtypes):
    shapes = [
        ((33, 70), (70, 45)),
        ((70,), (70, 45)),
        ((33, 70), (70,)),
        ((70,), (70,)),
        ((2, 1, 5, 7), (3, 7, 1)),
        ((3, 0), (0, 2)),
        ((0, 3), (3, 2)),
    ]
    for left, right in shapes:
        x, y = sample(left, dtypes[0]), sample(right, dtypes[1], 1)
        assert_close(on(target, x) @ on(target, y), x @ y, 16, 10)
    x, y = sample((40, 30), dtypes[0]), sample((50, 80), dtypes[1], 1)
    assert_close(on(target, x).T @ on(target, y)[::-1, ::2].T, x.T @ y[::-1, ::2].T, 16, 10)


def test_the_options_of_matmul(target):
    x, y, z = (sample((6, 6), "complex128", seed) for seed in range(3))
    a, b, c = (on(target, each.copy()) for each in (x, y, z))
    assert ndt.matmul(a, b, alpha=2j, beta=1 - 1j, out=c) is c
    assert_close(c, 2j * (x @ y) + (1 - 1j) * z, 16, 10)
    assert_close(ndt.matmul(a, b, epilogue=ndt.abs), abs(x @ y), 16, 10)
    assert_close(ndt.matmul(a.real, b.real, epilogue=ndt.add, args=[b[0]]), x.real @ y.real + y[0], 16, 10)
    a @= a
    assert_close(a, x @ x, 16, 10)
    with pytest.raises(ValueError, match="inner size"):
        ndt.matmul(a, b[:5])
    with pytest.raises(ValueError, match="shape"):
        ndt.matmul(a[:1], b, out=c)


OWN_OPS = """
from ndt import Complex, elementwise, exp, f32, reduction


@elementwise
def polar(size: f32, angle: f32):
    return size * exp(1j * angle), size


@elementwise
def mandelbrot[T: Complex](z: T, c: T = 1) -> T:
    return z**2 + c


def with_size[T: Complex](z: T):
    return z, abs(z)


@reduction(identity=(0j, 0), map=with_size, finish=lambda sums: sums[0] / sums[1])
def coherence[S](a: S, b: S) -> S:
    return a[0] + b[0], a[1] + b[1]
"""


def test_a_users_ops(target, write):
    module = ndt.load(write("own.py", OWN_OPS))
    x = sample(100, "complex64")
    assert_close(module.polar(on(target, abs(x)), on(target, np.angle(x)))[0], x)
    assert_close(module.mandelbrot(on(target, x), 0.5j), x**2 + 0.5j, 8, 1)
    assert_close(module.mandelbrot(on(target, x.real)), x.real**2 + np.complex64(1))
    assert_close(module.coherence(on(target, x)), x.sum() / abs(x).sum(), 8, 1)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_functions_that_only_kernels_have(target, write, dtype):
    names = "asinh", "acosh", "atanh"
    ops = "".join(f"@elementwise\ndef {name}(z: {dtype}):\n    return cmath.{name}(z)\n" for name in names)
    module = ndt.load(write("inverses.py", f"import cmath\nfrom ndt import {dtype}, elementwise\n{ops}"))
    x = np.concatenate([sample(200, dtype), grid(dtype, [0.0, -0.0, 1e-10, 0.5, -0.5, 2, -2, 1e30, -1e30])])
    for name in names:
        assert_close(getattr(module, name)(on(target, x)), getattr(np, name)(x))


@pytest.mark.slow
@pytest.mark.parametrize("device", TARGETS)
def test_every_kind_of_loop_compiles(device, write):
    if device == "cuda":
        need_cuda_compiler()
    succeed("build", write("own.py", OWN_OPS), "--target", device, "-o", "own.so")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", DTYPES)
def test_files(write, dtype, order):
    x = np.asfortranarray(sample((3, 4), dtype))
    np.save("x.npy", x.astype(x.dtype.newbyteorder(order)))
    succeed("run", write("own.py", OWN_OPS), "mandelbrot", "x.npy", "2", "--save", "result=y.npy")
    assert_close(ndt.asarray(np.load("y.npy")), x**2 + 2, 8, 1)
