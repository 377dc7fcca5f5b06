"""Fixed-width numbers with Python's operators. Literals stay plain `int` and `float`, so CPython folds them."""

import math
import operator
from collections.abc import Callable

import numpy as np

from .dtypes import BOOL, F32, F64, I64, LITERAL, DType, literal_type, mix, promote


class Unspecified(Exception):
    """The language promises nothing about this run."""


class Rules:
    checked = True  # False as under --no-check


class Number:
    __slots__ = ("dtype", "value")

    def __init__(self, dtype: DType, value: float) -> None:
        self.dtype, self.value = dtype, value

    def __bool__(self) -> bool:
        return self.value != 0

    def __index__(self) -> int:
        if self.value > I64.high:
            raise Unspecified("an index or a bound that i64 does not hold")
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def __pos__(self) -> "Number":
        return convert(own_type(self), self)

    def __neg__(self) -> "Number":
        return convert(own_type(self), -self.value)

    def __invert__(self) -> "Number":
        return convert(own_type(self), ~self.value)

    def __abs__(self) -> "Number":
        return convert(own_type(self), abs(self.value))

    def bit_length(self) -> "Number":
        return Number(I64, self.value.bit_length())

    def bit_count(self) -> "Number":
        return Number(I64, self.value.bit_count())


Operand = Number | int | float
TRUTHS = Number(BOOL, 0), Number(BOOL, 1)


def raw(x: Operand) -> float:
    return x.value if type(x) is Number else x


def value_as(dtype: DType, x: Operand) -> float:
    if type(x) is not Number:
        return dtype.fit(x)
    return x.value if x.dtype is dtype else dtype.fit(x.value)


def convert(dtype: DType, x: Operand) -> Number:
    return Number(dtype, value_as(dtype, x))


def type_of(x: Operand) -> DType:
    return x.dtype if type(x) is Number else LITERAL if type(x) is float else literal_type(x)


def is_integer(x: Operand) -> bool:
    return type(x) is Number and not x.dtype.digits


def shared_type(a: Operand, b: Operand, widen: Callable[[DType], DType] = promote) -> DType:
    if type(a) is int:
        a, b = b, a
    first = widen(type_of(a))
    dtype = mix(first, literal_type(b, first) if type(b) is int else widen(type_of(b)))
    return F64 if dtype is LITERAL else dtype


def own_type(x: Operand) -> DType:
    return shared_type(x, x)


def narrow_type(a: Operand, b: Operand) -> DType:
    """For a choice between two values, where nothing is computed and so nothing widens."""
    return shared_type(a, b, lambda dtype: dtype)


def refuse_if_checked(error: Exception) -> None:
    if Rules.checked:
        raise error


def arithmetic(function: Callable) -> Callable:
    def apply(a: Operand, b: Operand) -> Number:
        dtype = shared_type(a, b)
        return Number(dtype, dtype.fit(function(value_as(dtype, a), value_as(dtype, b))))

    return apply


def bitwise(function: Callable) -> Callable:
    def apply(a: Operand, b: Operand) -> Number:
        dtype = BOOL if type_of(a) is type_of(b) is BOOL else shared_type(a, b)
        return convert(dtype, function(value_as(dtype, a), value_as(dtype, b)))

    return apply


def true_divide(a: Operand, b: Operand) -> Number:
    dtype = shared_type(a, b)
    dtype = dtype if dtype.digits else F64
    x, y = value_as(dtype, a), value_as(dtype, b)
    return convert(dtype, x / y if y else x * math.copysign(math.inf, y))


def divide(a: Operand, b: Operand) -> tuple[Number, Number]:
    dtype = shared_type(a, b)
    x, y = value_as(dtype, a), value_as(dtype, b)
    if dtype is F32 or (dtype.digits and not y):
        # NumPy takes CPython's steps in the operands' precision, and raises nothing.
        real = np.float32 if dtype is F32 else np.float64
        with np.errstate(all="ignore"):
            parts = [float(part) for part in divmod(real(x), real(y))]
    elif y:
        parts = divmod(x, y)
    else:
        refuse_if_checked(ZeroDivisionError())
        parts = 0, 0
    return convert(dtype, parts[0]), convert(dtype, parts[1])


def power(a: Operand, b: Operand) -> Number:
    dtype, exponent = shared_type(a, b), raw(b)
    if type(b) is int and b < 0 and not dtype.digits:
        dtype = F64
    base = value_as(dtype, a)
    if not dtype.digits:
        if exponent >= 0:
            if not dtype.holds(base ** (exponent if abs(base) < 2 else min(exponent, dtype.bits))):
                refuse_if_checked(OverflowError())
            return convert(dtype, pow(base, exponent, 1 << dtype.bits))
        refuse_if_checked(ValueError())
        return convert(dtype, base ** (exponent % 2) if abs(base) == 1 else 0)
    if type(b) is int and b == 2:
        return convert(dtype, base * base)
    if type(b) is int and math.frexp(base)[0] == 0.5:
        return convert(dtype, base**b)
    raise Unspecified("an inexact power")


def shift(function: Callable) -> Callable:
    def apply(a: Operand, b: Operand) -> Number:
        dtype, count = own_type(a), operator.index(raw(b))
        if count < 0:
            refuse_if_checked(ValueError())
        return convert(dtype, function(raw(a), count if 0 <= count < dtype.bits else dtype.bits))

    return apply


def comparison(function: Callable) -> Callable:
    def apply(a: Operand, b: Operand) -> Number:
        dtype = shared_type(a, b)
        # A literal takes a float's type, and any other integer is compared exactly.
        x, y = (value_as(dtype, n) if dtype.digits and not is_integer(n) else raw(n) for n in (a, b))
        return TRUTHS[function(x, y)]

    return apply


OPERATORS = {
    **{name: arithmetic(getattr(operator, name)) for name in ("add", "sub", "mul")},
    **{name: bitwise(getattr(operator, f"__{name}__")) for name in ("and", "or", "xor")},
    **{name: shift(getattr(operator, name)) for name in ("lshift", "rshift")},
    "truediv": true_divide,
    "floordiv": lambda a, b: divide(a, b)[0],
    "mod": lambda a, b: divide(a, b)[1],
    "divmod": divide,
    "pow": power,
}
for _name, _function in OPERATORS.items():
    setattr(Number, f"__{_name}__", _function)
    setattr(Number, f"__r{_name}__", lambda b, a, function=_function: function(a, b))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Number, f"__{_name}__", comparison(getattr(operator, _name)))
