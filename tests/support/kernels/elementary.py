"""Each elementary function in a plain map loop."""

import ndt
from ndt import Array1, f32, f64, kernel, prange


@kernel
def map_exp[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.exp(x[i])


@kernel
def map_exp2[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.exp2(x[i])


@kernel
def map_expm1[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.expm1(x[i])


@kernel
def map_log[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.log(x[i])


@kernel
def map_log2[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.log2(x[i])


@kernel
def map_log10[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.log10(x[i])


@kernel
def map_log1p[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.log1p(x[i])


@kernel
def map_sin[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.sin(x[i])


@kernel
def map_cos[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.cos(x[i])


@kernel
def map_tan[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.tan(x[i])


@kernel
def map_asin[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.asin(x[i])


@kernel
def map_acos[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.acos(x[i])


@kernel
def map_atan[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.atan(x[i])


@kernel
def map_sinh[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.sinh(x[i])


@kernel
def map_cosh[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.cosh(x[i])


@kernel
def map_tanh[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.tanh(x[i])


@kernel
def map_erf[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.erf(x[i])


@kernel
def map_erfc[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.erfc(x[i])


@kernel
def map_rsqrt[T: (f32, f64)](x: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.rsqrt(x[i])


@kernel
def map_atan2[T: (f32, f64)](x: Array1[T], y: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.atan2(x[i], y[i])


@kernel
def map_hypot[T: (f32, f64)](x: Array1[T], y: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = ndt.hypot(x[i], y[i])


@kernel
def map_pow[T: (f32, f64)](x: Array1[T], y: Array1[T], out: Array1[T]) -> None:
    for i in prange(len(x)):
        out[i] = x[i] ** y[i]
