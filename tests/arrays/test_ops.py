"""Every op of the standard library, for the dtypes that it takes, on the values where ops go wrong."""

import math
import os
import re

import numpy as np
import pytest
from driver import ROOT, need_cuda_compiler, succeed
from elements import FLOATS, INTEGERS, assert_same, edge_values, fetch, numpy_type, rounded, send, warm

from runtime import NAMES, Op, upload

NUMBERS = FLOATS + INTEGERS
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -x))


def group(dtypes: list[str], inputs: int, names: str = "", **functions: object) -> dict[str, tuple]:
    functions |= {name: getattr(np, name) for name in names.split()}
    return {name: (dtypes, inputs, function) for name, function in functions.items()}


# NumPy's result in the same dtype, bit for bit.
EXACT = {
    **group(NAMES, 1, "abs isnan isinf isfinite logical_not copy real imag"),
    **group(NUMBERS, 1, "conj"),
    **group(NUMBERS, 1, "negative sign ceil floor trunc round square", one_minus=lambda x: 1 - x),
    **group(NUMBERS, 1, reciprocal=lambda x: np.where(x == 0, 0, np.reciprocal(x)) if x.dtype.kind != "f" else 1 / x),
    **group(NUMBERS, 1, relu=lambda x: np.maximum(x, 0)),
    **group(FLOATS, 1, "sqrt"),
    **group(NAMES, 2, "add multiply divide maximum minimum logical_and logical_or logical_xor"),
    **group(NAMES, 2, "equal not_equal less less_equal greater greater_equal"),
    **group(NUMBERS, 2, "subtract floor_divide remainder divmod", scale=np.multiply),
    **group(NUMBERS, 2, fused_add_relu=lambda a, b: np.maximum(a + b, 0)),
    **group(FLOATS, 2, fuzzy_or_max=np.maximum, leaky_relu=lambda x, slope: np.where(x > 0, x, x * slope)),
    **group([*INTEGERS, "bool"], 1, "bitwise_invert"),
    **group([*INTEGERS, "bool"], 2, "bitwise_and bitwise_or bitwise_xor"),
    **group(INTEGERS, 2, "bitwise_left_shift bitwise_right_shift"),
    **group(NAMES, 3, "clip where"),
}
ANY_ZERO = "maximum minimum fuzzy_or_max clip relu fused_add_relu".split()  # NumPy's sign depends on its own loop

# Floats are held against the same function in f64. tests/language/test_elementary.py measures the last places.
CLOSE = {
    **group(FLOATS, 1, "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh", erf=erf),
    **group(FLOATS, 1, rsqrt=lambda x: 1 / np.sqrt(x), sincos=lambda x: (np.sin(x), np.cos(x))),
    **group(FLOATS, 1, sigmoid=sigmoid, silu=lambda x: x * sigmoid(x), softplus=lambda x: np.logaddexp(0, x)),
    **group(FLOATS, 1, gelu=lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
    **group(FLOATS, 1, hard_sigmoid=lambda x: np.clip(0.2 * x + 0.5, 0, 1)),
    **group(FLOATS, 1, hard_swish=lambda x: x * (np.clip(x + 3, 0, 6) / 6)),
    **group(FLOATS, 1, "angle"),
    **group(FLOATS, 2, "atan2 hypot"),
    **group(NUMBERS, 2, "pow"),
}

# These may fuse a product with a sum, so they get values for which that rounds nothing.
SUMS = {
    **group(NUMBERS, 4, fused_scale_add=lambda a, b, alpha, beta: alpha * a + beta * b),
    **group(FLOATS, 2, fuzzy_nand=lambda a, b: 1 - a * b, fuzzy_or=lambda a, b: a + b - a * b),
    **group(FLOATS, 2, fuzzy_nor=lambda a, b: 1 - (a + b - a * b), fuzzy_xor=lambda a, b: a + b - 2 * a * b),
}


def warmed(name: str, dtypes: list[str], device: str) -> list[str]:
    """Each instance takes the C compiler half a second. So every op gets f32, and they take turns at the other dtypes,
    unless $NDT_EVERY_DTYPE is 1. `copy` is also every conversion, so it keeps most."""
    if os.environ.get("NDT_EVERY_DTYPE") != "1":
        turn = [dtype for dtype in dtypes if dtype != "f32"][[*EXACT, *CLOSE, *SUMS].index(name) % 3 :: 3]
        kept = set(dtypes) - {"i8", "u16", "u32"} if name == "copy" else {"f32", *turn}
        dtypes = [dtype for dtype in dtypes if dtype in kept]
    warm(device, name, "--layout", "contiguous", "--dtype", ",".join(dtypes), *(() if name == "copy" else ("-j1",)))
    return dtypes


def every_pairing(values: np.ndarray, count: int) -> list[np.ndarray]:
    return [axis.ravel() for axis in np.meshgrid(*[values] * count)]


def as_tuple(results: object) -> tuple:
    return results if isinstance(results, tuple) else (results,)


def run(name: str, inputs: list[np.ndarray], dtype: str, device: str) -> tuple:
    dtypes = ["bool" if values.dtype == bool else dtype for values in inputs]
    return as_tuple(Op(name)(*(send(*pair, device) for pair in zip(inputs, dtypes, strict=True))))


def assert_close(got: np.ndarray, want: np.ndarray, dtype: str, places: int) -> None:
    limits = np.finfo(numpy_type(dtype))
    scale = 2**16 if dtype == "bf16" else 1
    relative = float(limits.eps) * scale * (1 if dtype in ("f16", "bf16") else places)
    least = 2 * scale * float(limits.smallest_subnormal)
    np.testing.assert_allclose(got.astype(float), rounded(want, dtype).astype(float), relative, least)


def test_every_op_is_listed() -> None:
    """The level-1 ones are in tests/python/test_level1.py."""
    source = "".join(path.read_text() for path in ROOT.glob("stdlib/ops/*.py") if path.stem != "blas")
    names = set(re.findall(r"@elementwise\ndef (\w+)", source))
    assert names == {*EXACT, *CLOSE, *SUMS}
    assert names <= set(re.findall(r"\w+", (ROOT / "docs/ops.md").read_text()))


@pytest.mark.parametrize("name", [*EXACT, *SUMS])
@pytest.mark.sampled
def test_exact(name: str, target: str) -> None:
    dtypes, count, function = {**EXACT, **SUMS}[name]
    for dtype in warmed(name, dtypes, target):
        values = edge_values(dtype)
        if name in SUMS and dtype in FLOATS:
            values = rounded(np.array([0, 0.25, 0.5, 1, -2, 3, np.nan]), dtype)
        inputs = every_pairing(values, count)
        if name == "where":
            inputs[0] = inputs[0] != 0
        for got, want in zip(run(name, inputs, dtype, target), as_tuple(function(*inputs)), strict=True):
            want = rounded(want, dtype) if dtype == "bf16" and want.dtype != bool else want
            assert_same(fetch(got), want, name not in ANY_ZERO)


@pytest.mark.parametrize("name", CLOSE)
@pytest.mark.sampled
def test_close(name: str, target: str) -> None:
    dtypes, count, function = CLOSE[name]
    for dtype in warmed(name, dtypes, target):
        inputs = every_pairing(edge_values(dtype), count)
        if dtype in INTEGERS:  # NumPy refuses a negative exponent
            inputs = [values[inputs[1] >= 0] for values in inputs]
            assert_same(fetch(*run(name, inputs, dtype, target)), function(*inputs))
            continue
        wanted = as_tuple(function(*(values.astype(float) for values in inputs)))
        for got, want in zip(run(name, inputs, dtype, target), wanted, strict=True):
            # An activation's exponent is rounded before it is used, in ours or in the reference.
            assert_close(fetch(got), want, dtype, 64 if name in ("gelu", "silu", "sigmoid") else 4)
            assert_same(np.signbit(fetch(got))[want == 0], np.signbit(want)[want == 0])


@pytest.mark.parametrize("dtype", ["i8", "u8", "i16", "u16", "i32", "u32"])
def test_division_through_floats(dtype: str, target: str) -> None:
    limits, generator = np.iinfo(numpy_type(dtype)), np.random.default_rng(1)
    a, b = generator.integers(limits.min, limits.max, (2, 200_000), numpy_type(dtype), endpoint=True)
    b >>= generator.integers(limits.bits, size=b.size).astype(b.dtype)
    a[::2] = (a // b * b - (np.arange(a.size) % 3 - 1).astype(a.dtype))[::2]  # on and beside a multiple
    for got, want in zip(run("divmod", [a, b], dtype, target), np.divmod(a, b), strict=True):
        assert_same(fetch(got), want)


def test_options_and_defaults(target: str) -> None:
    x = np.array([-200, -10, -1, -0.0, 0.5, 3, 200], np.float32)
    sent = send(x, "f32", target)
    assert_close(fetch(Op("gelu")(sent, False)), 0.5 * x.astype(float) * erfc(-x.astype(float) / 2**0.5), "f32", 64)
    assert_same(fetch(Op("leaky_relu")(sent)), np.where(x > 0, x, x * np.float32(0.01)))
    assert_same(fetch(Op("leaky_relu")(send(x, "bf16", target))), rounded(np.where(x > 0, x, x * 0.01), "bf16"))
    assert fetch(Op("softplus")(send(np.array(-30), "f32", target))) == pytest.approx(9.36e-14, rel=1e-3, abs=0)


def test_integers_beyond_the_dtype(target: str) -> None:
    x = np.uint8([0, 128, 255])
    for name, number in (("divide", 256), ("less", 256), ("equal", -1)):
        assert_same(fetch(Op(name)(send(x, "u8", target), number)), getattr(np, name)(x, number))


def test_any_byte_is_a_true_bool(target: str) -> None:
    mask = np.tile(np.uint8([2, 1, 0, 255]), 20).view(bool)
    assert_same(fetch(Op("logical_not")(upload(mask, target))), np.logical_not(mask))
    assert_same(fetch(Op("add")(upload(mask, target), 0.5)), mask + 0.5)


@pytest.mark.parametrize(("dtype", "half"), [("i8", "bf16"), ("i16", "bf16"), ("u16", "f16")])
def test_conversions_of_every_narrow_integer_to_a_half(target: str, dtype: str, half: str) -> None:
    values = rounded(np.arange(1 << 16), dtype)
    out = send(np.zeros(len(values)), half, target)
    out[...] = send(values, dtype, target)
    assert_same(fetch(out), rounded(values, half))


@pytest.mark.slow
def test_conversions(target: str) -> None:
    dtypes = warmed("copy", NAMES, target)
    for source in dtypes:
        values = edge_values(source)
        for dtype in dtypes:
            out = send(np.zeros(len(values)), dtype, target)
            out[...] = send(values, source, target)
            if source in FLOATS and dtype in INTEGERS:  # NumPy leaves those out of range to the hardware
                limits = np.iinfo(numpy_type(dtype))
                want = [0 if x != x else int(min(max(x, limits.min), limits.max)) for x in values.tolist()]
                assert fetch(out).tolist() == want
            else:
                assert_same(fetch(out), rounded(values, dtype))


@pytest.mark.slow
def test_cuda_loops_compile() -> None:
    """For every size of element and every layout, where there may be no GPU to run them."""
    need_cuda_compiler()
    warm("cuda", "where", "divmod", "gelu", "normal", "take", "arange", "--dtype", "bf16")
    warm("cuda", "less", "--dtype", "u8,f32,f64")
    succeed("check", "--target", "cuda", *ROOT.glob("stdlib/ops/*.py"))
