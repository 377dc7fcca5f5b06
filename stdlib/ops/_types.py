"""The types that ops compute in."""

from ndt import Float, f32, f64, u64

type Real[T] = f64 if T == f64 else f32
type Wide[T] = f64 if T in Float else u64
