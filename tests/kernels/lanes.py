"""Each operation on vectors, one row of `out` for each."""

from ndt import Array1, Array2, Float, Int, Vector, isnan, kernel, load, prange, sqrt, store, where

LANES = 8


def shared[V](a: V, b: V) -> tuple[(V,) * 12]:
    masks = tuple(V(mask) for mask in (a < b, a == b, a >= 3))
    return a + b, a - b, a * b, -a, 3 - a, abs(a), min(a, b), max(a, b), where(a != b, a, 1), *masks


@kernel
def integers[T: Int](x: Array1[T], y: Array1[T], out: Array2[T]) -> None:
    for i in prange(0, len(x), LANES):
        a, b = load[Vector[T, LANES]](x, i), load[Vector[T, LANES]](y, i)
        own = a & b, a | b, a ^ b, ~a, a << 3, a >> 3, a << (b & 7), a // b, a % b
        for row, result in enumerate(shared(a, b) + own):
            store(out, row, i, result)


@kernel
def reals[T: Float](x: Array1[T], y: Array1[T], out: Array2[T]) -> None:
    for i in prange(0, len(x), LANES):
        a, b = load[Vector[T, LANES]](x, i), load[Vector[T, LANES]](y, i)
        for row, result in enumerate(shared(a, b) + (a / b, sqrt(a), where(isnan(a), b, a))):
            store(out, row, i, result)
