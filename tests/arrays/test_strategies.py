"""Reductions, scans and spreads against NumPy in f64, around each change of strategy and on random views."""

import math
import os
import random

import numpy as np
import pytest
from driver import KERNELS, SUPPORT, python
from elements import assert_same, fetch, rounded, send
from views import laid_out, random_view

from runtime import Array, NdtError, Op, dims, load_file, upload

IS_THOROUGH = "NDT_EVERY_DTYPE" in os.environ
DTYPES = ["f32", "f16", "f64"] if IS_THOROUGH else ["f32"]
TOLERANCES = {"f16": 2e-3, "f32": 2e-5, "f64": 1e-12}


def around(*lengths):
    return sorted({length + step for length in lengths for step in (-1, 0, 1)})


# A shape and its axes. The lengths are where the planner or a loop changes course, on either device.
EDGES = [
    *(((5, n), (1,)) for n in around(1, 4, 8, 16, 48, 64, 128, 256, 512, 520, 768, 1024, 3000, 4096, 8192)),
    *(((3, n), (1,)) for n in around(12288, 16384, 24576, 32768, 65536, 2**17, 2**18)),
    *(((301, n), (1,)) for n in around(2, 16, 32, 48, 64, 128)),
    *(((rows, n), (1,)) for rows in around(16) for n in (99, 8192, 8193)),
    *(((n, 70), (0,)) for n in around(1, 16, 32, 48, 256, 512, 1024, 4096)),
    *(((300, n), (0,)) for n in around(2, 8, 32, 128, 256, 2048, 4096)),
    *(((n,), (0,)) for n in around(31 * 4096, 32 * 16384, 33 * 16384)),
    *(((n, 9, 40), (0, 2)) for n in (3, 500)),
    *(((70, 9, n), (0, 2)) for n in around(16)),
    *(((7, n, 9, 5), (0, 2)) for n in (1, 33)),
    ((3, 200_001), (1,)), ((40_000, 3), (0,)), ((20_000, 9), (0,)), ((3, 100_000), (0,)), ((2,) * 16, (0, 3, 4, 9, 15)),
]  # fmt: skip


def softmax(x, axes):
    weights = np.exp(x - x.max(axes, keepdims=True, initial=-np.inf))
    return weights / weights.sum(axes, keepdims=True)


def argmax(x, axes):
    rest = [axis for axis in range(x.ndim) if axis not in axes]
    return x.transpose(*rest, *sorted(axes)).reshape(*(x.shape[axis] for axis in rest), -1).argmax(-1)


def layer_norm(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


REFERENCES = {"sum": np.sum, "argmax": argmax, "var": np.var, "softmax": softmax, "layer_norm": layer_norm}


def drawing(seed):
    """Quarters, whose sums are exact, so that no element can go missing in the rounding. They also tie."""
    return lambda shape: np.random.default_rng(seed).integers(-20, 21, shape) / 4


def compare(name, dtype, values, array, axes, chance):
    if not values.size and name != "sum":
        return
    want = np.asarray(REFERENCES[name](values.astype(np.float64), axes))
    result = "i64" if name == "argmax" else dtype
    out = laid_out(np.zeros(want.shape), result, array.device, chance) if want.ndim and chance.random() < 0.3 else None
    got = fetch(Op(name).reduce(array, axes=axes, out=out))
    note = f"shape {array.shape}, strides {array.strides}, axes {axes}"
    if name in ("sum", "argmax"):
        np.testing.assert_array_equal(got, rounded(want, result), note, strict=True)
    else:
        floor = TOLERANCES[dtype] * (1e-4 if name == "softmax" else 1)
        np.testing.assert_allclose(got, want, TOLERANCES[dtype], floor, err_msg=note)


def random_cases(chance, count):
    for _ in range(count):
        rank = chance.randint(1, 5)
        shape = [round(chance.uniform(0.4, 1.4) ** 2 * 30_000 ** (chance.random() / rank)) for _ in range(rank)]
        yield shape, tuple(chance.sample(range(rank), chance.randint(0, rank)))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.sampled
def test_reducing(name, dtype, target):
    chance = random.Random(name)
    for seed, (shape, axes) in enumerate(EDGES):
        values = rounded(drawing(seed)(shape), dtype)
        compare(name, dtype, values, send(values, dtype, target), axes, chance)
    for seed, (shape, axes) in enumerate([*random_cases(chance, 150), *chance.sample(EDGES, 40)]):
        compare(name, dtype, *random_view(shape, drawing(seed), dtype, target, chance), axes, chance)


def recurrence(x, axis):
    """With odd factors, which have inverses modulo 2**32, this is a cumulative product and a cumulative sum."""
    products = np.cumprod(x | 1, axis, np.uint32)
    inverses = products
    for _ in range(4):
        inverses = inverses * (2 - products * inverses)
    return products * np.cumsum(x * inverses, axis, np.uint32)


@pytest.mark.parametrize("dtype", [*DTYPES, "u32"])
@pytest.mark.sampled
def test_scanning(dtype, target):
    chance = random.Random(dtype)
    op = Op("recurrence", load_file(KERNELS / "reducers.py", target)) if dtype == "u32" else Op("sum")
    cases = [*EDGES, *random_cases(chance, 150), *chance.sample(EDGES, 40)]
    for seed, (shape, axes) in enumerate(case for case in cases if case[1]):
        draw = (
            (lambda shape, seed=seed: np.random.default_rng(seed).integers(0, 2**32, shape))
            if dtype == "u32"
            else drawing(seed)
        )
        values = rounded(draw(shape), dtype)
        values, array = (
            (values, send(values, dtype, target))
            if seed < len(EDGES)
            else random_view(shape, draw, dtype, target, chance)
        )
        want = recurrence(values, axes[0]) if dtype == "u32" else rounded(np.cumsum(values, axes[0], np.float64), dtype)
        if initial := chance.random() < 0.3:
            want = np.insert(want, 0, 0, axes[0])
        out = laid_out(np.ones(want.shape), dtype, target, chance) if chance.random() < 0.3 else None
        got = fetch(op.scan(array, axis=axes[0], initial=initial, out=out))
        np.testing.assert_array_equal(
            got, want, f"shape {array.shape}, strides {array.strides}, axis {axes[0]}", strict=True
        )


@pytest.mark.parametrize("shape", [(2**25,), (2**25, 2), (2, 2**25), (2**25, 8), (2**13, 3, 2**12)])
@pytest.mark.slow
def test_many_ones_sum_exactly(shape, target):
    axes = [axis for axis, length in enumerate(shape) if length > 8]
    if math.prod(shape) > 2**26 and not IS_THOROUGH:
        ones = Array("broadcast_to", upload(np.ones(shape[1:], np.float32), target), dims(shape))
    else:
        ones = upload(np.ones(shape, np.float32), target)
    assert (Op("sum").reduce(ones, axes=axes).numpy() == 2**25).all()
    if len(shape) == 1:
        assert Op("sum").scan(ones, out=ones).numpy()[-1] == 2**25


@pytest.mark.skipif(not IS_THOROUGH, reason="it takes 4 GiB")
def test_more_elements_than_an_i32_counts(target):
    values = np.ones(2**31 + 77, np.uint8)
    values[-5] = 3
    x = upload(values, target)
    assert (Op("sum")(x).numpy(), Op("argmax")(x).numpy()) == (len(values) + 2, len(values) - 5)
    assert_same(
        Op("sum").reduce(Array("reshape", x[77:], dims([-1, 4]), None), axes=[0]).numpy(),
        np.uint64([0, 0, 0, 2]) + 2**29,
    )


@pytest.mark.slow
def test_large_streams(target):
    """Beyond the CPU's caches, and with enough tiles for three levels of the GPU's look-back."""
    values = drawing(0)((4100, 4099)).astype(np.float32)
    x = upload(values, target)
    assert_same(Op("sum").scan(Array("reshape", x, dims([-1]), None)).numpy(), np.cumsum(values, dtype=np.float32))
    assert_same(Op("sum").scan(x, axis=0).numpy(), np.cumsum(values, 0, np.float32))
    np.testing.assert_allclose(Op("softmax")(x).numpy(), softmax(values.astype(np.float64), 1), 2e-5)


BITS_OF_RESULTS = """
import hashlib, sys, numpy as np
from runtime import Array, Op, dims, upload
values, digest = np.random.default_rng(0).normal(size=1_500_009).astype(np.float32), hashlib.sha256()
for shape in ((1_500_000,), (3, 500_000), (1500, 1000), (100_000, 15)):
    skip = int(sys.argv[2])
    x = upload(np.roll(values, skip), sys.argv[1])[skip : skip + 1_500_000]
    x = Array("reshape", x, dims(shape), None)
    for axis in range(len(shape)):
        results = [Op(name).reduce(x, axes=[axis]) for name in ("sum", "var", "softmax")]
        for result in (*results, Op("sum").scan(x, axis=axis)):
            digest.update(result.numpy().tobytes())
print(digest.hexdigest())
"""


@pytest.mark.slow
def test_the_bits_depend_on_neither_threads_nor_addresses(target):
    def digest(threads, skip):
        return python("-c", BITS_OF_RESULTS, target, skip, env={"OMP_NUM_THREADS": threads, "PYTHONPATH": SUPPORT})

    assert digest(1, 0) == digest(2, 0) == digest(7, 3)


def test_in_place_and_overlapping(target):
    values = drawing(1)((70, 9000)).astype(np.float32)
    for axis in (0, 1):
        x = upload(values, target)
        assert_same(Op("sum").scan(x, axis=axis, out=x).numpy(), np.cumsum(values, axis))
        x = upload(values, target)
        assert_same(Op("sum").scan(x, axis=axis, out=x[::-1, ::-1]).numpy(), np.cumsum(values, axis))
        x = upload(values, target)
        np.testing.assert_allclose(Op("softmax").reduce(x, axes=[axis], out=x).numpy(), softmax(values, axis), 2e-5)
    x = upload(values, target)
    assert_same(Op("sum").reduce(x, axes=[0], out=x[3]).numpy(), values.sum(0))


@pytest.mark.parametrize("length", [5, 300_000])
def test_an_error_in_a_map(length, target):
    op, values = Op("guarded", load_file(KERNELS / "reducers.py", target)), np.ones(length, np.float32)
    assert_same(op.scan(upload(values, target)).numpy(), np.cumsum(values))
    values[length // 2] = -2
    with pytest.raises(NdtError, match=f"reducers.py:.*element {length // 2} is -2"):
        op.scan(upload(values, target)).numpy()
