"""The types that ops compute in."""

from ndt import Float, f32, f64, i64, u8, u16, u32, u64

type Real[T] = f64 if T == f64 else f32
type Wide[T] = f64 if T in Float else u64

Unsigned = (bool, u8, u16, u32, u64)

type Exact[T] = Real[T] if T in Float else u8 if T == bool else T  # holds every value, and compares fast
type Summing[T] = Real[T] if T in Float else u64 if T in Unsigned[1:] else i64
type Total[T] = T if T in Float else Summing[T]
type Averaging[T] = Real[T] if T in Float else f64
type Fraction[T] = T if T in Float else f64
type Factor[T] = Real[T] if T in Float else T  # a half could not hold a small step
