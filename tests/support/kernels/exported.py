from ndt import Array2, f32, f64, kernel, prange


def times[T](a: T, b: T) -> T:
    return a * b


@kernel
def scale(x: Array2[f32], new: f32) -> None:
    assert new != 0, "a factor of zero"
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            x[i, j] = times(x[i, j], new)


@kernel
def total[T: (f32, f64)](x: Array2[T]) -> tuple[T, int]:
    result: T = 0
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            result += x[i, j]
    return result, x.size
