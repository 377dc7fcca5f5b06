"""NumPy's dtypes, and what it says of them. These functions also run at module level."""

from math import inf
from typing import NamedTuple

from ndt import (
    bool,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ndt._arrays import refuse

bool_ = bool
half, single, double = float16, float32, float64
csingle, cdouble = complex64, complex128
intc, intp, int_, uintp, uint = int32, int64, int64, uint64, uint64

SIGNED = (int8, int16, int32, int64)
UNSIGNED = (uint8, uint16, uint32, uint64)
COMPLEX = (complex64, complex128)
WHOLE = (bool, *SIGNED, *UNSIGNED)
BY_NAME = {
    "bool": bool,
    "int": int64,
    "float": float64,
    "complex": complex128,
    "complex64": complex64,
    "complex128": complex128,
}
BY_NAME |= {f"int{8 << k}": SIGNED[k] for k in range(4)} | {f"uint{8 << k}": UNSIGNED[k] for k in range(4)}
BY_NAME |= {"float16": float16, "float32": float32, "float64": float64}


def _float_info(T, fraction, exponent):
    class finfo(NamedTuple):
        bits: int
        eps: T
        tiny: T
        smallest_normal: T
        max: T
        min: T

    eps, tiny, largest = 2.0**-fraction, 2.0 ** (1 - exponent), (2 - 2.0**-fraction) * 2.0**exponent
    return finfo(8 * T.itemsize, eps, tiny, tiny, largest, -largest)


def _integer_info(T):
    class iinfo(NamedTuple):
        bits: int
        min: int
        max: uint64 if T == uint64 else int

    bits = 8 * T.itemsize
    return iinfo(bits, *((-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if T in SIGNED else (0, 2**bits - 1)))


FLOAT_INFO = {
    float16: _float_info(float16, 10, 15),
    float32: _float_info(float32, 23, 127),
    float64: _float_info(float64, 52, 1023),
}
FLOAT_INFO |= {complex64: FLOAT_INFO[float32], complex128: FLOAT_INFO[float64]}
INTEGER_INFO = {T: _integer_info(T) for T in SIGNED + UNSIGNED}
SPELLINGS = BY_NAME | {T: T for T in BY_NAME.values()}


def dtype(name):
    return SPELLINGS[name] if name in SPELLINGS else name


def finfo(dtype):
    if dtype not in FLOAT_INFO:
        refuse("finfo() takes a dtype of floats")
    return FLOAT_INFO[dtype]


def iinfo(dtype):
    if dtype not in INTEGER_INFO:
        refuse("iinfo() takes a dtype of integers")
    return INTEGER_INFO[dtype]


def lowest(T):
    return False if T == bool else T(iinfo(T).min if T in WHOLE else -inf)


def highest(T):
    return True if T == bool else T(iinfo(T).max if T in WHOLE else inf)


def inexact(T):
    """The dtype of a mean or a norm."""
    return float64 if T in WHOLE else T


def total_of(T):
    """The dtype of a sum or a product."""
    return uint64 if T in UNSIGNED else int64 if T in WHOLE else T


def accumulator(T):
    """The type that terms of a dtype are added in."""
    return float32 if T.kind == "f" and T.itemsize == 2 else int32 if T in WHOLE[1:] and T.itemsize < 4 else T


__all__ = [name for name in BY_NAME if name not in ("int", "float", "complex")]
__all__ += "bool_ half single double csingle cdouble intc intp int_ uintp uint dtype finfo iinfo".split()
