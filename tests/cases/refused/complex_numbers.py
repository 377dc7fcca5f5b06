"""The operators and conversions that complex numbers lack."""

from ndt import Array1, complex64, kernel


@kernel
def operators(z: complex, x: float) -> None:
    print(z < x)  # refused: '<' does not apply to complex128 and f64
    print(z // 2)  # refused: '//' does not apply to complex128 and int
    print(x % z)  # refused: '%' does not apply to f64 and complex128
    print(~z)  # refused: '~' needs an integer
    print(max(z, z))  # refused: '>' does not apply
    print(1j < 2j)  # refused: '<' does not apply
    print(1j / 0)  # refused: division by zero


@kernel
def conversions(z: complex, out: Array1[float], zs: Array1[complex]) -> None:
    out[0] = z  # refused: this is complex128 where f64 is expected
    out[1] = float(z)  # refused: expected a real number
    out[2] = int(1j)  # refused: expected a real number
    out[z] = 0  # refused: must be an integer
    zs[0] = (1.0, 2.0)  # refused: expected complex128, not tuple
    zs[1] = complex(1, 2, 3)  # refused: at most 2 arguments
    zs[2].real = 1  # refused: complex128 does not change
    _a, _b = z  # refused: cannot be unpacked
    _c: complex64 = 1e300j  # refused: does not fit in f32
