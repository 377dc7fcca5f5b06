from ndt import Array1, Array2, Array3, f16, f32, f64, i8, i16, i64, kernel, u8, u32, u64


@kernel
def scalars(a: i8, b: u64, c: f32, d: f64, e: bool) -> tuple[i8, u64, f32, f64, bool]:
    return a, b, c, d, e


@kernel
def byte(n: u8) -> u8:
    return n


@kernel
def copy(source: Array1[f64], out: Array1[f64]) -> int:
    for i in range(len(source)):
        out[i] = source[i]
    return len(source)


@kernel
def single(x: Array2[f32]) -> None:
    if x.size:
        x[0, 0] *= 1


@kernel
def keep[T: (bool, u8, i16, u32, i64, f16, f32, f64)](x: Array3[T]) -> None:
    if x.size:
        x[0, 0, 0] = x[0, 0, 0]


@kernel
def positive(n: int) -> None:
    assert n > 0, "not positive"
