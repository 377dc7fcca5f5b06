"""Elements of each dtype for the tests of ops, and NumPy's stand-in for bf16."""

import os

import numpy as np
from driver import succeed

from runtime import STORAGE, Array, upload

FLOATS = ["f16", "bf16", "f32", "f64"]
INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]


def numpy_type(dtype: str) -> np.dtype:
    """bf16 is held as the f32 of the same value."""
    return STORAGE["f32" if dtype == "bf16" else dtype]


def rounded(values: np.ndarray, dtype: str) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = np.asarray(values).astype(numpy_type(dtype))
    if dtype != "bf16":
        return values
    bits = values.view(np.uint32)
    nearest = ((bits + (np.uint32(0x7FFF) + (bits >> 16 & 1))) & 0xFFFF0000).view(np.float32)
    return np.where(np.isnan(values), values, nearest)


def send(values: np.ndarray, dtype: str, device: str) -> Array:
    values = rounded(values, dtype)
    return upload((values.view(np.uint32) >> 16).astype(np.uint16) if dtype == "bf16" else values, device, dtype)


def fetch(array: Array) -> np.ndarray:
    values = array.numpy()
    return (values.astype(np.uint32) << 16).view(np.float32) if array.dtype == "bf16" else values


def edge_values(dtype: str) -> np.ndarray:
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        limits = np.iinfo(STORAGE[dtype])
        near = [0, 1, 2, 3, 7, 8, 15, 31, 33, 64, 100, limits.max // 3, limits.max - 1, limits.max]
        return np.array([*near, *(-value for value in near if limits.min), limits.min], STORAGE[dtype])
    limits = np.finfo(numpy_type(dtype))
    least = 2.0**-133 if dtype == "bf16" else limits.smallest_subnormal
    sizes = [0, least, limits.tiny, 0.001, 0.3, 0.5, 1, 1.5, 2, 2.5, 3, 7.25, 30, 200, limits.max / 2, np.inf]
    return rounded(np.array([*sizes, *(-float(size) for size in sizes), np.nan], np.float64), dtype)


def assert_same(got: np.ndarray, want: np.ndarray, signed_zeros: bool = True) -> None:
    np.testing.assert_array_equal(got, want, strict=True)
    if signed_zeros and got.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(got) & (got == 0), np.signbit(want) & (want == 0))


def warm(device: str, *words: str) -> None:
    """Compiling in batches is several times faster than on first use. The CPU's prebuilt loops need none."""
    if device == "cuda" or os.environ.get("NDT_TUNE") == "always":
        succeed("warm", "--target", device, *words)
