# run: axpy 'range(37)' 2 => 1369.0
# run: any_layout [[0,1],[2,3],[4,5],[6,7],[8,9]] => (16, 24, 18); a = [[0, 9], [2, 7], [4, 5], [6, 3], [8, 9]]
# run: lanes 5 -1 => (4, 15, 8, 5, 7)
# run: masks 2.5 => (0.0, 0.0, 3.0, 4.0, True, False)
# run: shuffles 10 => ((13, 12, 11, 10), (10, 20, 11, 21, 12, 22, 13, 23), (11, 11))
# run: conversions 300.75 => ((255, 0), (44, 212), (300.75, -300.75))
# run: bits 1.0 => (1065353216, -1.0, 4575657222473777152, 15360)
# run: reinterpret [1,2,3,4] => (67305985, 3)
# run: streamed [1,2,3,4,5,6,7,8,9,10] 'zeros(10)' => out = [0.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0, 0.0]
# run: by_pointer [1,2,3,4,5,6,7,8] => 36.0; p = [6.0, 8.0, 10.0, 12.0, 5.0, 6.0, 7.0, 8.0]
# run: accumulators 3 => 24.0
# run: hinted [1,2,3,4,5,6,7] => 34
# run: generic 2 => (6.0, 8)
# run: folds 200 => (3320, 200, 215, True, False, True, False)
# run: halves 1.5 => (8.5, 1.5, 65504.0, inf)
# run: native => True
# run: chooses 3 True => 24.0
# run: chooses 3 False => 12.0
# prints: shown 1 => (1.0, 0.5)
# raises: any_layout [[0,1],[2,3],[4,5]] => 4 elements from index 0 are out of bounds for a length of 3
# raises: lanes 5 4 => out of bounds
# raises: divides 0 => division by zero
from typing import Annotated

from ndt import (
    TARGET,
    VECTOR_BYTES,
    Array1,
    Array2,
    Vector,
    bitcast,
    f16,
    f32,
    i32,
    kernel,
    load,
    prange,
    prefetch,
    ref,
    shuffle,
    sizeof,
    store,
    stream,
    u8,
    u16,
    u32,
    u64,
    unroll,
    where,
)

Native = Vector[f32]
Floats = Vector[f32, 4]
Ints = Vector[i32, 4]
LANES = VECTOR_BYTES // sizeof(f32)


@kernel
def axpy(x: Array1[f32], a: f32) -> f32:
    whole = len(x) // LANES * LANES
    for i in prange(0, whole, LANES):
        prefetch(x, i + 1000)
        store(x, i, a * load[Native](x, i) + 1)
    for i in range(whole, len(x)):
        x[i] = a * x[i] + 1
    result = 0.0
    for value in x:
        result += value
    return result


@kernel
def any_layout(a: Array2[i32]) -> tuple[int, int, int]:
    top, bottom, backward = load[Ints](a.T, 1, 0), load[Ints](a[:, 1], -4), load[Ints](a[::-1, 1], 0)
    store(a.T, 1, 0, backward)
    return sum(top), sum(bottom), sum(load[Vector[i32, 2]](a, -2, 0)) + a[-1, -1]


@kernel
def lanes(n: i32, i: int) -> tuple[int, int, int, int, int]:
    v = Ints(n)
    copy = v
    v[i] += 10
    v[0], v[1] = 7, 8
    a, b, _, _ = v
    return len(v), max(v), b, copy[i], a


@kernel
def masks(limit: f32) -> tuple[f32, f32, f32, f32, bool, bool]:
    v = Floats(1, 2, 3, 4)
    return *where(v > limit, v, 0), any(v > limit), all(v > limit)


@kernel
def shuffles(n: i32):
    a = Ints(0, 1, 2, 3) + n
    zipped = shuffle(a, a + 10, [lane // 2 + lane % 2 * 4 for lane in range(8)])
    return tuple(shuffle(a, range(3, -1, -1))), tuple(zipped), tuple(shuffle(a, (1, 1)))


@kernel
def conversions(x: f32):
    v = Vector[f32, 2](x, -x)
    return tuple(Vector[u8, 2](v)), tuple(Vector[u8, 2](Vector[i32, 2](v))), tuple(Vector[f32, 2](Vector[f16, 2](v)))


@kernel
def bits(x: f32) -> tuple[u32, f32, u64, u16]:
    negated = bitcast[Floats](bitcast[Vector[u32, 4]](Floats(x)) ^ 1 << 31)
    return bitcast[u32](x), negated[2], bitcast[u64](Vector[f32, 2](x)), bitcast[u16](f16(x))


@kernel
def reinterpret(x: Array1[u8]) -> tuple[u32, u8]:
    word = bitcast[list[u32]](ref(x[0]))
    return word[0], bitcast[Vector[u8, 4]](word[0])[2]


@kernel
def streamed(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(2):
        stream(out, 1 + 4 * i, 2 * load[Floats](x, 1 + 4 * i))


@kernel
def by_pointer(p: list[f32]) -> f32:
    total = load[Floats](p) + load[Floats](p, 4)
    stream(p, total)
    return sum(total)


@kernel
def accumulators(n: int) -> f32:
    sums: Annotated[list[Floats], 2] = []
    for _ in range(n):
        for k in unroll(range(2)):
            sums[k] += 1
    zero, one = (Floats(k) for k in range(2))
    return sum(sums[0] * one + sums[1] + zero)


@kernel
def hinted(x: Array1[int]) -> int:
    total = 0
    for value in unroll(x, 4):
        total += value
    for k in unroll(range(6, 0, -2)):
        total += k // 2
    return total


def total[T, N](v: Vector[T, N]) -> T:
    return v[0] if N == 1 else total(v[: N // 2] + v[N // 2 :])


@kernel
def generic(n: i32) -> tuple[f32, i32]:
    return total(Floats(0, 1, n, 3)), total(Ints(n))


@kernel
def native() -> bool:
    return sizeof(Native) == VECTOR_BYTES and VECTOR_BYTES in ((16,) if TARGET == "cuda" else (16, 32, 64))


@kernel
def shown(x: f32) -> None:
    print(Vector[f32, 2](x, x / 2))


@kernel
def divides(n: i32) -> i32:
    return sum(12 // Ints(1, 2, n, 3))


@kernel
def folds(n: u8) -> tuple[int, int, int, bool, bool, bool, bool]:
    v = Vector[u8, 16](range(16)) + n
    return sum(v), min(v), max(v), any(v == 215), any(v == 216), all(v), all(v - 207)


@kernel
def halves(x: f32) -> tuple[f32, f32, f32, f32]:
    backward = Vector[f32, 8](Vector[f16, 8](Vector[f32, 8](range(8)) + x)[::-1])
    large = Vector[f16, 8](Vector[f32, 8](65519) + x * Vector[f32, 8](range(8)))
    return backward[0], backward[7], large[0], large[1]


@kernel
def chooses(x: f32, doubles: bool) -> f32:
    v = Vector[f32, 4](x)
    return sum(v + v if doubles else v)
