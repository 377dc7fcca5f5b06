"""The number types: what each holds, and which one an operation between two of them has."""

import ctypes
import functools
import math
from dataclasses import dataclass


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    name: str
    bits: int
    low: int = 0
    high: int = 0
    digits: int = 0  # of a float's significand
    top: int = 0  # a float's greatest exponent

    def __repr__(self) -> str:
        return self.name

    def holds(self, value: int) -> bool:
        return self.low <= value <= self.high

    def fit(self, value: float) -> float:
        """What a conversion to this type makes of `value`."""
        if self.digits:
            return self.nearest(value if type(value) is float else float(value) if self.bits == 64 else sticky(value))
        if self.bits == 1:
            return int(value != 0)
        if type(value) is float:
            return 0 if value != value else int(max(self.low, min(self.high, value)))
        return (value - self.low) % (1 << self.bits) + self.low

    def nearest(self, value: float) -> float:
        if self.bits == 64 or not math.isfinite(value):
            return value
        if self.bits == 32:
            return ctypes.c_float(value).value
        place = 2.0 ** (max(math.frexp(value)[1], 2 - self.top) - self.digits)
        size = round(abs(value) / place) * place
        return math.copysign(size if size < 2.0 ** (self.top + 1) else math.inf, value)


def sticky(value: int) -> float:
    """Cuts to 53 bits and marks any loss in the last, so that rounding the result again is rounding only once."""
    extra = max(value.bit_length() - 53, 0)
    kept, lost = divmod(abs(value), 1 << extra)
    return math.copysign((kept | bool(lost)) << extra, value)


BOOL = DType("bool", 1, 0, 1)
SIGNED = I8, I16, I32, I64 = [DType(f"i{n}", n, -(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (8, 16, 32, 64)]
UNSIGNED = U8, U16, U32, U64 = [DType(f"u{n}", n, 0, 2**n - 1) for n in (8, 16, 32, 64)]
F16, BF16 = DType("f16", 16, digits=11, top=15), DType("bf16", 16, digits=8, top=127)
F32, F64 = DType("f32", 32, digits=24, top=127), DType("f64", 64, digits=53, top=1023)
INTEGERS, FLOATS = SIGNED + UNSIGNED, [F16, BF16, F32, F64]
DTYPES = [BOOL, *INTEGERS, *FLOATS]
# A float literal, or a choice between such.
LITERAL = DType("literal", 64, digits=53, top=1023)
# A local that has so far been given only literals. It exists only while types are inferred.
PENDING = DType("pending", 64, digits=53, top=1023)


def promote(dtype: DType) -> DType:
    return dtype if dtype.bits >= 32 else F32 if dtype.digits else I32


@functools.cache
def mix(a: DType, b: DType) -> DType:
    if a is b:
        return a
    if a.digits and b.digits:
        firm = [dtype for dtype in (a, b) if dtype in FLOATS]
        return F32 if {a, b} == {F16, BF16} else max(firm, key=lambda dtype: dtype.bits, default=PENDING)
    if a.digits or b.digits:
        return a if a.digits else b
    holding = [t for t in INTEGERS if t.low <= min(a.low, b.low) and t.high >= max(a.high, b.high)]
    return min(holding, key=lambda dtype: dtype.bits, default=U64)


def literal_type(value: int, beside: DType | None = None) -> DType:
    """The type of an integer literal that stands alone, or with an operand of type `beside`."""
    if beside and (beside.digits or (beside is not BOOL and beside.holds(value))):
        return beside
    for dtype in [I32] * bool(beside and beside.bits < 32) + [I64, U64]:
        if dtype.holds(value):
            return dtype
    raise TypeError(f"no type holds {value}")
