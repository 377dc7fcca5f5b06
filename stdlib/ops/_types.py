"""The types that ops compute in, as functions of an element's dtype T. For example, Summing[i8] is i64."""

from ndt import Complex, Float, complex64, f32, f64, i64, u8, u16, u32, u64

Inexact = Float + Complex

type Part[T] = (f32 if T == complex64 else f64) if T in Complex else T  # the real and the imaginary part
type Real[T] = f64 if T == f64 else f32  # halves compute in f32
type Computed[T] = T if T in Complex else Real[T]
type Wide[T] = f64 if T in Inexact else u64

Unsigned = (bool, u8, u16, u32, u64)

type Exact[T] = Real[T] if T in Float else u8 if T == bool else T  # holds every value, and compares fast
type Summing[T] = Computed[T] if T in Inexact else u64 if T in Unsigned[1:] else i64  # the accumulator of a sum
type Total[T] = T if T in Inexact else Summing[T]  # the result of a sum
type Averaging[T] = Computed[T] if T in Inexact else f64  # the accumulator of a mean
type Fraction[T] = T if T in Inexact else f64  # the result of a mean
type Factor[T] = Real[T] if T in Float else T  # a coefficient such as alpha, which may be too small for a half
