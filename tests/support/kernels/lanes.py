"""Each operation on vectors, one row of `out` for each."""

from ndt import (
    Array1,
    Array2,
    Float,
    Int,
    Number,
    Vector,
    f32,
    f64,
    i64,
    isnan,
    kernel,
    load,
    prange,
    sizeof,
    sqrt,
    store,
    u32,
    where,
)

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


@kernel
def widened[T: Number](x: Array1[T], out: Array2[f64]) -> None:
    """Through each type that is wider, in vectors of each length."""
    for i in prange(0, len(x), 16):
        for row, (Wide, count) in enumerate((Wide, count) for Wide in (f32, f64, u32, i64) for count in (2, 8, 16)):
            if sizeof(Wide) > sizeof(T) and (T in Int or Wide in Float):
                for k in range(i, i + 16, count):
                    store(out, row, k, Vector[f64, count](Vector[Wide, count](load[Vector[T, count]](x, k))))
