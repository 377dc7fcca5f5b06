"""The functions of complex numbers. Each takes the parts of its arguments, and returns those of its result.

They follow C's rules for branch cuts, signed zeros and infinities, as NumPy does. Most choose between values and have
no branches, so that a loop over them vectorises.
"""

from math import (
    asinh,
    atan2,
    copysign,
    cos,
    cosh,
    exp,
    expm1,
    fabs,
    hypot,
    inf,
    isfinite,
    isinf,
    isnan,
    log,
    log1p,
    nan,
    pi,
    sin,
    sinh,
    sqrt,
    tan,
)
from typing import Any

from ndt import f32, trunc

LOG_2 = log(2)
LOG_10 = log(10)

type LARGE_EXPONENT[T] = 80.0 if T == f32 else 700.0  # exp() of it is still finite
type HUGE[T] = 2.0**60 if T == f32 else 2.0**500  # its square is still finite
type TINY[T] = 1 / HUGE[T]


def _complex_divide[T](x: T, y: T, u: T, v: T) -> tuple[T, T]:
    """This is Smith's method, which squares neither part of the divisor."""
    is_wide = fabs(u) >= fabs(v)
    large, small = (u, v) if is_wide else (v, u)
    ratio = small / (large if large != 0 else 1)
    scale = large + small * ratio if large != 0 else fabs(small)
    real = x + y * ratio if is_wide else x * ratio + y
    imag = y - x * ratio if is_wide else y * ratio - x
    return (real if large != 0 else x) / scale, (imag if large != 0 else y) / scale


def _complex_power[T](x: T, y: T, u: T, v: T) -> tuple[T, T]:
    if u == 0 and v == 0:
        return 1, 0
    if x == 0 and y == 0:
        return (0.0, 0.0) if u > 0 else (nan, nan)
    if v != 0 or u != trunc(u) or fabs(u) >= 100:
        size, angle = _complex_log(x, y)
        return _complex_exp(size * u - angle * v, size * v + angle * u)
    # A small whole power is exact where its products are.
    real, imag = x, y
    count = int(fabs(u)) - 1
    while count:
        if count & 1:
            real, imag = real * x - imag * y, real * y + imag * x
        x, y = x * x - y * y, 2 * x * y
        count >>= 1
    return (real, imag) if u > 0 else _complex_divide[T](1, 0, real, imag)


def _complex_rect[T](size: T, angle: T) -> tuple[T, T]:
    return size * cos(angle), copysign(1, size) * angle if angle == 0 else size * sin(angle)


def _complex_exp[T](x: T, y: T) -> tuple[T, T]:
    # A sine or a cosine may bring a large exponential back into range, so that is applied in two halves.
    is_large = x > LARGE_EXPONENT[T]
    first = exp(0.5 * x if is_large else x)
    second = first if is_large else 1
    real, imag = first * cos(y) * second, first * sin(y) * second
    has_no_angle = isinf(x) & (not isfinite(y))
    return first if has_no_angle else real, y if y == 0 else 0 if has_no_angle & (x < 0) else imag


def _complex_exp2[T](x: T, y: T) -> tuple[T, T]:
    return _complex_exp(x * LOG_2, y * LOG_2)


def _complex_expm1[T](x: T, y: T) -> tuple[T, T]:
    half_sine = sin(0.5 * y)
    return expm1(x) * cos(y) - 2 * half_sine * half_sine, y if y == 0 else exp(x) * sin(y)


def _log_of_size[T](x: T, y: T) -> T:
    """Gives log(hypot(x, y)), also where that length is near 1, would overflow, or is subnormal."""
    large, small = (fabs(x), fabs(y)) if fabs(x) >= fabs(y) else (fabs(y), fabs(x))
    scale = T(TINY[T]) if large > HUGE[T] else HUGE[T] if large < TINY[T] else 1
    shift = T(log(HUGE[T])) if large > HUGE[T] else log(TINY[T]) if large < TINY[T] else 0
    near = 0.5 * log1p((large - 1) * (large + 1) + small * small)
    far = log(hypot(large * scale, small * scale)) + shift
    return near if (large > 0.5) & (large < 2) & (small <= large) else far


def _complex_log[T](x: T, y: T) -> tuple[T, T]:
    return _log_of_size(x, y), atan2(y, x)


def _complex_log2[T](x: T, y: T) -> tuple[T, T]:
    return _log_of_size(x, y) / LOG_2, atan2(y, x) / LOG_2


def _complex_log10[T](x: T, y: T) -> tuple[T, T]:
    return _log_of_size(x, y) / LOG_10, atan2(y, x) / LOG_10


def _complex_log1p[T](x: T, y: T) -> tuple[T, T]:
    is_small = (fabs(x) < 0.25) & (fabs(y) < 0.25)
    return 0.5 * log1p(x * (2 + x) + y * y) if is_small else _log_of_size(1 + x, y), atan2(y, 1 + x)


def _complex_sqrt[T](x: T, y: T) -> tuple[T, T]:
    is_huge = (fabs(x) > HUGE[T]) | (fabs(y) > HUGE[T])
    is_tiny = (fabs(x) < TINY[T]) & (fabs(y) < TINY[T])
    scale = T(0.25) if is_huge else HUGE[T] if is_tiny else 1
    undo = T(2) if is_huge else sqrt(TINY[T]) if is_tiny else 1
    large = sqrt(0.5 * (fabs(x * scale) + hypot(x * scale, y * scale))) * undo
    small = fabs(y) / (2 * large if large != 0 else 1)
    real, imag = (large, small) if x >= 0 else (small, large)
    return inf if isinf(y) else real, y if isinf(y) else copysign(imag, y)


def _hyperbolic[T](x: T, y: T, is_sine: bool) -> tuple[T, T]:
    """Gives the hyperbolic sine or cosine. For a large x, both real functions are half of an exponential."""
    is_large = fabs(x) > LARGE_EXPONENT[T]
    second = exp(0.5 * fabs(x) if is_large else 0)
    odd = copysign(0.5 * second, x) if is_large else sinh(x)
    even = 0.5 * second if is_large else cosh(x)
    real = (odd if is_sine else even) * cos(y) * second
    imag = (even if is_sine else odd) * sin(y) * second
    if is_sine:
        return x if ((x == 0) | isinf(x)) & (not isfinite(y)) else real, y if y == 0 else imag
    is_real = (y == 0) | ((x == 0) & (not isfinite(y)))
    return inf if isinf(x) & (not isfinite(y)) else real, copysign(0, x) * copysign(1, y) if is_real else imag


def _complex_sinh[T](x: T, y: T) -> tuple[T, T]:
    return _hyperbolic(x, y, True)


def _complex_cosh[T](x: T, y: T) -> tuple[T, T]:
    return _hyperbolic(x, y, False)


def _complex_tanh[T](x: T, y: T) -> tuple[T, T]:
    """This is Kahan's formula, in which nothing cancels."""
    tangent, sine = tan(y), sinh(x)
    secant_squared = 1 + tangent * tangent
    scale = 1 + secant_squared * sine * sine
    is_flat = (fabs(x) > 20) & (isinf(x) | isfinite(y))
    real = copysign(1, x) if is_flat else secant_squared * sqrt(1 + sine * sine) * sine / scale
    imag = 4 * tangent / secant_squared * exp(-2 * fabs(x)) if is_flat else tangent / scale
    return x if x == 0 else real, y if y == 0 else copysign(0, y) if isinf(x) & (not isfinite(y)) else imag


def _complex_sin[T](x: T, y: T) -> tuple[T, T]:
    real, imag = _complex_sinh(-y, x)
    return imag, -real


def _complex_cos[T](x: T, y: T) -> tuple[T, T]:
    return _complex_cosh(-y, x)


def _complex_tan[T](x: T, y: T) -> tuple[T, T]:
    real, imag = _complex_tanh(-y, x)
    return imag, -real


def _is_far[T](x: T, y: T) -> bool:
    """Whether z * z + 1 is as good as z * z, so that an inverse function is a logarithm of 2 * z."""
    return fabs(x) + fabs(y) > HUGE[T] or isinf(x) or isinf(y)


def _complex_asinh[T](x: T, y: T) -> tuple[T, T]:
    if _is_far(x, y):
        return copysign(_log_of_size(x, y) + LOG_2, x), atan2(y, fabs(x))
    a, b = _complex_sqrt(1 + y, -x)
    c, d = _complex_sqrt(1 - y, x)
    return copysign(asinh(a * d - c * b), x), y if y == 0 else atan2(y, a * c - b * d)


def _complex_asin[T](x: T, y: T) -> tuple[T, T]:
    real, imag = _complex_asinh(-y, x)
    return imag, -real


def _complex_acos[T](x: T, y: T) -> tuple[T, T]:
    if _is_far(x, y):
        return atan2(fabs(y), x), -copysign(_log_of_size(x, y) + LOG_2, y)
    a, b = _complex_sqrt(1 - x, -y)
    c, d = _complex_sqrt(1 + x, y)
    return pi / 2 if x == 0 else 2 * atan2(a, c), -copysign(asinh(c * b - d * a), y)


def _complex_acosh[T](x: T, y: T) -> tuple[T, T]:
    real, imag = _complex_acos(x, y)
    return fabs(imag), copysign(real, y)


def _complex_atanh[T](x: T, y: T) -> tuple[T, T]:
    across, up = fabs(x), fabs(y)
    if _is_far(x, y):
        size = hypot(0.5 * x, 0.5 * y)
        return copysign(0 if isinf(size) else 0.25 * across / size / size, x), y if isnan(y) else copysign(pi / 2, y)
    if across == 1 and up < TINY[T]:
        return copysign(0.5 * (LOG_2 - log(up)), x), y if y == 0 else copysign(pi / 4, y)
    real = 0.25 * log1p(4 * across / ((1 - across) * (1 - across) + y * y))
    return x if x == 0 else copysign(real, x), 0.5 * atan2(2 * y, (1 - across) * (1 + across) - y * y)


def _complex_atan[T](x: T, y: T) -> tuple[T, T]:
    real, imag = _complex_atanh(-y, x)
    return imag, -real


def _complex_isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    if isinf(a.real) or isinf(a.imag) or isinf(b.real) or isinf(b.imag):
        return a == b
    return abs(a - b) <= max(rel_tol * abs(a), rel_tol * abs(b), abs_tol)
