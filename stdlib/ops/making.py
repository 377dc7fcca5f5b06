"""What libndt's functions for making and moving arrays run."""

from ndt import Array1, Array3, DType, Float, bf16, elementwise, fma, i32, i64, kernel, prange, u32, u64
from ndt.ops._types import Real, Wide


@elementwise
def copy[T: DType](x: T) -> T:
    return x


@kernel
def arange[T: DType](out: Array1[T], start: Wide[T], step: Wide[T]) -> None:
    if T in Float:
        # As NumPy does: the step is the distance between the first two elements, once they are rounded.
        first, second = Real[T](T(start)), Real[T](T(start + step))
        each = second - first
        if T == bf16:  # which is too coarse for that, and follows PyTorch
            first, each = Real[T](start), Real[T](step)
        for i in prange(len(out)):
            distance = fma(Real[T](i), each, 0)  # which keeps the next addition from fusing with it
            out[i] = first if i == 0 else second if i == 1 else first + distance
    else:
        for i in prange(len(out)):
            out[i] = start + i * step


def _position[Index](index: Index, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"take: index {index} is out of bounds for a length of {length}")
    return index + length if index < 0 else index


@kernel
def take[T: DType, Index: (i32, i64, u32, u64)](source: Array3[T], indices: Array1[Index], out: Array3[T]) -> None:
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
