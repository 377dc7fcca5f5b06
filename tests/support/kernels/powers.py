"""Powers with constant exponents, which are multiplied out."""

from ndt import Array1, Array2, f32, f64, kernel, prange


@kernel
def constant_powers[T: (f32, f64)](x: Array1[T], out: Array2[T]) -> None:
    for i in prange(len(x)):
        a = x[i]
        out[0, i], out[1, i], out[2, i], out[3, i], out[4, i] = a**-1, a**0, a**1, a**3, a**8
        out[5, i], out[6, i], out[7, i], out[8, i] = a**15, a**16, a**-3, a**-16
