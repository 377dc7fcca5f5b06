"""Operands for the tests of products, and how near a result must be to one in f64."""

import os

import numpy as np
from elements import FLOATS, fetch, numpy_type, rounded, send

from runtime import Array, dims

IS_THOROUGH = "NDT_EVERY_DTYPE" in os.environ
EPSILONS = {"f16": 2.0**-11, "bf16": 2.0**-8, "f32": 2.0**-24, "f64": 2.0**-53}

# Two factors' dtypes, and what they are promoted to: wider and narrower than each, and of another kind.
MIXED = [("bf16", "f32", "f32"), ("i32", "bf16", "bf16"), ("i8", "u8", "i16")]
if IS_THOROUGH:
    MIXED += [("f16", "bf16", "f32"), ("i8", "f16", "f16"), ("i32", "f32", "f32"), ("i64", "f16", "f16")]
    MIXED += [("bool", "f64", "f64"), ("f32", "f64", "f64"), ("bool", "i8", "i8"), ("i32", "u32", "i64")]


def draw(shape, dtype, generator):
    if dtype in FLOATS:
        return rounded(generator.standard_normal(shape), dtype)
    if dtype == "bool":
        return generator.random(shape) < 0.2
    return generator.integers(-(2**63), 2**63, shape).astype(numpy_type(dtype))


def draw_promoted(shape, dtype, common, generator):
    """The elements, and what promotion makes of them. Integers beside floats are small, but some are
    too long for a half, and must not be rounded to one."""
    values = draw(shape, dtype, generator)
    if common in FLOATS and values.dtype.kind in "iu" and values.itemsize > 1:
        values = np.where(generator.random(shape) < 0.01, values % 200 + 2049, values % 5 - 2)
    return values, rounded(values, "f32" if common in ("f16", "bf16") else common)


def exact(values):
    return values.astype(np.float64) if values.dtype.kind == "f" else values


def padded(values, dtype, device, order=None):
    """With the axes in that order in memory, and aligned rows that NaN follows."""
    order = list(order or range(values.ndim))
    values = values.transpose(order)
    memory = rounded(
        np.full((*values.shape[:-1], values.shape[-1] // 16 * 16 + 16), np.nan if dtype in FLOATS else 77), dtype
    )
    memory[..., : values.shape[-1]] = values
    return Array("permute", send(memory, dtype, device)[..., : values.shape[-1]], dims(np.argsort(order).tolist()))


def assert_near(result, want, bound, epsilon=None):
    """`bound` is the sum of the terms' magnitudes. The result is rounded once, and the sums now and then."""
    got = fetch(result)
    assert got.shape == want.shape
    if want.dtype.kind != "f":
        return np.testing.assert_array_equal(got, want, strict=True)
    epsilon = epsilon or 24 * EPSILONS["f64" if result.dtype == "f64" else "f32"]
    is_far = ~(abs(got - want) <= EPSILONS[result.dtype] * abs(want) + epsilon * bound + 1e-7 * (result.dtype == "f16"))
    assert not is_far.any(), (is_far.sum(), np.argwhere(is_far)[:4].tolist(), got[is_far][:4], want[is_far][:4])
