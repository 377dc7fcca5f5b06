from ndt import Vector, f32, i32, kernel, prange, ref, shuffle, where

Floats = Vector[f32, 4]


@kernel
def vectors(n: int) -> None:
    v, w = Floats(1), Vector[i32, 4](1)
    a = Vector[f32, 3](0)  # refused: power of two
    b = v + w  # refused: does not mix
    c = w * 0.5  # refused: does not mix
    c2 = w < n  # refused: does not mix
    d = w / w  # refused: does not apply
    e = v & v  # refused: does not apply
    f = v[4]  # refused: out of bounds
    g = Floats(1, 2)  # refused: 2 values
    h = shuffle(v, (0, 4))  # refused: lanes 0 to 3
    i = shuffle(v, (n, n))  # refused: constant
    j = where(v, v, v)  # refused: mask
    k = 1 if v > 0 else 2  # refused: truth
    m = ref(v[0])  # refused: ref()


@kernel
def reduces(n: int) -> f32:
    total = Floats()
    for _ in prange(n):
        total += 1  # refused: only numbers
    return total[0]


@kernel
def exports(v: Floats) -> None:  # refused: exported
    pass
