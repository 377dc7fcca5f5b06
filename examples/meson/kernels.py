"""Becomes libkernels.so and kernels.h."""

from ndt import Array1, f32, kernel, prange
from weights import CENTRE, SIDE


@kernel
def smooth(x: Array1[f32], out: Array1[f32]) -> None:
    assert len(out) == len(x) - 2, "out must be two shorter than x"
    for i in prange(len(out)):
        out[i] = SIDE * x[i] + CENTRE * x[i + 1] + SIDE * x[i + 2]
