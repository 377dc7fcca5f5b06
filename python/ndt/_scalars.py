"""The kernel language's functions of numbers, for module-level code and NDT_INTERPRET. They give what C's give."""

from __future__ import annotations

import cmath
import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Function = Callable[..., float]


def _quiet(name: str, function: Function) -> Function:
    """Wraps a function to return infinity or NaN where `math` raises an exception."""

    def call(*numbers: float) -> float:
        if isinstance(numbers[0], complex) and hasattr(cmath, name):
            return getattr(cmath, name)(*numbers)  # type: ignore[no-any-return]
        try:
            return float(function(*numbers))
        except OverflowError:
            is_odd = name == "sinh" or name == "ldexp" or (name == "pow" and numbers[1] % 2 == 1)
            return math.copysign(math.inf, numbers[0] if is_odd else 1)
        except (ValueError, ZeroDivisionError):
            x = numbers[0]
            if name.startswith("log") and x == -(name == "log1p"):
                return -math.inf
            if name == "lgamma" or (name == "atanh" and abs(x) == 1):
                return math.inf if name == "lgamma" else x * math.inf
            if x == 0 and name in ("pow", "rsqrt", "tgamma"):
                return math.copysign(math.inf, x if name != "pow" or numbers[1] % 2 == 1 else 1)
            return math.nan

    call.__name__ = call.__qualname__ = name
    return call


def _whole(rounding: Callable[[float], int]) -> Function:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def _exponent(x: float) -> float:
    if not x:
        return -math.inf
    return math.frexp(x)[1] - 1 if math.isfinite(x) else abs(x)


def _fused(a: float, b: float, c: float) -> float:
    from fractions import Fraction

    return float(Fraction(a) * Fraction(b) + Fraction(c)) if math.isfinite(a * b + c) and a and b else a * b + c


_SAME = (
    "exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh "
    "erf erfc lgamma hypot pow fabs fmod copysign nextafter ldexp"
)
_OF_FLOATS: dict[str, Function] = {
    **{name: getattr(math, name) for name in _SAME.split()},
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "trunc": _whole(math.trunc),
    "rint": _whole(round),
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "tgamma": math.gamma,
    "logb": _exponent,
    "fma": _fused,
    "fmin": lambda a, b: b if a != a else min(a, b),
    "fmax": lambda a, b: b if a != a else max(a, b),
}
FUNCTIONS: dict[str, Function] = {
    **{name + suffix: _quiet(name, function) for name, function in _OF_FLOATS.items() for suffix in ("", "f")},
    "isnan": math.isnan,
    "isinf": math.isinf,
    "isfinite": math.isfinite,
    "minimum": lambda a, b: b if b != b else min(a, b),
    "maximum": lambda a, b: b if b != b else max(a, b),
    "where": lambda condition, a, b: a if condition else b,
}
