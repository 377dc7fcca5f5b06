"""What a program's names mean under CPython: types, builtins, `math` and `ndt`."""

import builtins
import dataclasses
import functools
import math
import operator
import typing
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from types import SimpleNamespace

from .arrays import Array, ArrayType
from .dtypes import BOOL, DTYPES, F64, I64
from .kinds import LocalType, converting_dataclass
from .numbers import (
    TRUTHS,
    Number,
    Operand,
    Unspecified,
    convert,
    own_type,
    raw,
    refuse_if_checked,
    shared_type,
    type_of,
    value_as,
)


class Subscripted:
    def __init__(self, function: Callable) -> None:
        self.function = function

    def __getitem__(self, argument: object) -> object:
        return self.function(argument)


class TupleType:
    def __getitem__(self, kinds: tuple) -> tuple:
        return kinds

    def __call__(self, items: Iterable) -> tuple:
        return tuple(items)


def extreme(wins: Callable, spreads_nan: bool = False) -> Callable:
    def pick(a: Operand | tuple, b: Operand | tuple) -> Number | tuple:
        if type(a) is tuple:  # the generator gives both the same types
            return b if wins(b, a) else a
        dtype = BOOL if type_of(a) is type_of(b) is BOOL and not spreads_nan else shared_type(a, b)
        takes_b = wins(convert(type_of(b), b), a) or (spreads_nan and raw(b) != raw(b))
        return convert(dtype, b if takes_b else a)

    return lambda *args: functools.reduce(pick, args if len(args) > 1 else args[0])


def real(function: Callable) -> Callable:
    """A function whose result is exact, or correctly rounded even by way of f64."""

    def apply(*args: Operand) -> Number:
        dtype = own_type(args[0]) if len(args) == 1 else shared_type(*args)
        dtype = dtype if dtype.digits else F64
        try:
            return convert(dtype, function(*(value_as(dtype, x) for x in args)))
        except ValueError:
            return Number(dtype, math.nan)

    return apply


def whole(function: Callable) -> Callable:
    return real(lambda x: math.copysign(function(x), x) if math.isfinite(x) else x)


def to_integer(function: Callable) -> Callable:
    def apply(x: Operand) -> Number:
        if not type_of(x).digits:
            return +x
        rounded = raw(whole(function)(x))
        if not I64.low <= rounded <= I64.high:
            refuse_if_checked(ValueError() if math.isnan(rounded) else OverflowError())
        return convert(I64, rounded)

    return apply


def checked_int(x: Operand) -> Number:
    """A call of `int`, which raises where one of `i64` saturates."""
    return convert(I64, to_integer(math.trunc)(x))


def copysign(x: float, y: float) -> float:
    if y != y:
        raise Unspecified("the sign of a NaN")
    return math.copysign(x, y)


def fma(a: Number, b: Number, c: Number) -> Number:
    dtype = (a * b + c).dtype
    x, y, z = (value_as(dtype, operand) for operand in (a, b, c))
    if not (x and y and math.isfinite(x) and math.isfinite(y)):
        return convert(dtype, x * y + z)
    if not math.isfinite(z):
        return Number(dtype, z)
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    place = Fraction(2) ** (
        max(exact.numerator.bit_length() - exact.denominator.bit_length(), 1 - dtype.top) + 1 - dtype.digits
    )
    size = abs(round(exact / place) * place)
    return Number(dtype, (float(size) if size < 2 ** (dtype.top + 1) else math.inf) * (-1 if exact < 0 else 1))


def counted(*bounds: Operand) -> "Counted":
    return Counted(range(*bounds))


@dataclass
class Counted:
    numbers: range

    def __iter__(self) -> Iterator[Number]:
        return (Number(I64, n) for n in self.numbers)

    def __reversed__(self) -> Iterator[Number]:
        return (Number(I64, n) for n in reversed(self.numbers))


def numbered(items: Iterable, start: Operand = 0) -> Iterator[tuple]:
    return ((convert(I64, n), item) for n, item in enumerate(items, start))


def atomic(combine: Callable) -> Callable:
    def apply(place: tuple[Array, object], value: Operand) -> Number:
        array, index = place
        found, array[index] = array[index], combine(array[index], convert(array.element, value))
        return found

    return apply


def refer(array: Array, index: object) -> tuple[Array, object]:
    array.locate(index)
    return array, index


ROUNDINGS = {"floor": math.floor, "ceil": math.ceil, "trunc": math.trunc}
NDT = {
    **{dtype.name: dtype for dtype in DTYPES if dtype is not BOOL},
    **{f"Array{rank}": Subscripted(functools.partial(ArrayType, rank)) for rank in range(1, 7)},
    **{name: whole(function) for name, function in {**ROUNDINGS, "rint": round}.items()},
    **dict.fromkeys(("DType", "Float", "Number")),
    "prange": counted,
    "minimum": extreme(operator.lt, spreads_nan=True),
    "maximum": extreme(operator.gt, spreads_nan=True),
    "fma": fma,
    "ref": refer,
    "unroll": lambda items, _: items,
    **{f"atomic_{name}": atomic(getattr(operator, f"__{name}__")) for name in ("add", "sub", "and", "or", "xor")},
    "atomic_min": atomic(extreme(operator.lt)),
    "atomic_max": atomic(extreme(operator.gt)),
}
NAMES = {
    **NDT,
    **{name: getattr(builtins, name) for name in ("abs", "divmod", "pow", "zip", "reversed", "sum")},
    "bool": BOOL,
    "int": I64,
    "checked_int": checked_int,
    "float": F64,
    "tuple": TupleType(),
    "list": Subscripted(lambda element: element),
    "Annotated": Subscripted(lambda parts: LocalType(*parts)),
    "dataclass": converting_dataclass,
    "dataclasses": dataclasses,
    "any": lambda items: TRUTHS[any(items)],
    "all": lambda items: TRUTHS[all(items)],
    "NamedTuple": typing.NamedTuple,
    "len": lambda items: Number(I64, len(items)) if isinstance(items, Array) else len(items),
    "range": counted,
    "enumerate": numbered,
    "min": extreme(operator.lt),
    "max": extreme(operator.gt),
    "round": to_integer(round),
    "math": SimpleNamespace(
        **{name: to_integer(function) for name, function in ROUNDINGS.items()},
        **{name: real(getattr(math, name)) for name in ("sqrt", "fabs", "fmod")},
        **{name: lambda x, name=name: TRUTHS[getattr(math, name)(raw(x))] for name in ("isnan", "isinf", "isfinite")},
        copysign=real(copysign),
        inf=math.inf,
        nan=math.nan,
    ),
}
