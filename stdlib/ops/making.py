"""The op and the kernels behind libndt's functions that copy, count and gather: `copy`, `arange` and `take`."""

from ndt import Array1, Array3, Complex, DType, elementwise, f64, fma, i32, i64, kernel, prange, u32, u64
from ndt.ops._types import Inexact, Wide


@elementwise
def copy[T: (DType, Complex)](x: T) -> T:
    return x


@kernel
def arange[T: (DType, Complex)](out: Array1[T], start: Wide[T], step: Wide[T]) -> None:
    if T in Inexact:
        for i in prange(len(out)):
            distance = fma(f64(i), step, 0)  # as an fma, this product cannot be fused with the next addition
            out[i] = start if i == 0 else start + distance
    else:
        for i in prange(len(out)):
            out[i] = start + i * step


def _position[Index](index: Index, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"take: index {index} is out of bounds for a length of {length}")
    return index + length if index < 0 else index


@kernel
def take[T: (DType, Complex), Index: (i32, i64, u32, u64)](
    source: Array3[T], indices: Array1[Index], out: Array3[T]
) -> None:
    """Picks along the middle axis."""
    before, length, after = source.shape
    if after == 1:
        for i in prange(before):
            for k in prange(len(indices)):
                out[i, k, 0] = source[i, _position(indices[k], length), 0]
    else:
        for i in prange(before):
            for k in prange(len(indices)):
                position = _position(indices[k], length)
                for j in prange(after):
                    out[i, k, j] = source[i, position, j]
