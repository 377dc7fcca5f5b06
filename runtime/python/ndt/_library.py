"""The standard library's ops. Their names come from its source, at build time, and each is compiled when it is used."""

from __future__ import annotations

from . import _core, _numbers, _ops
from ._errors import AxisError, CompileError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# In a kernel these names of `ndt` are functions of numbers, and not ops. They mean the same here.
_INTRINSICS = (
    "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt sin cos tan asin acos atan atan2 sinh cosh tanh erf hypot pow "
    "floor ceil trunc isnan isinf isfinite minimum maximum where"
)


def make_ops(module: str) -> dict[str, Any]:
    ops = {name: _core.CompiledOp(name) for name in _ops.DOCS}
    for name, op in ops.items():
        op.__doc__, op.__module__ = _ops.DOCS[name], module
    for name in ("subtract", "negative", "sign"):
        ops[name]._refuses_bools = True
    return ops


def _on_numbers(name: str) -> Callable[..., object]:
    def call(*numbers: float) -> object:
        from ._scalars import FUNCTIONS

        return FUNCTIONS[name](*numbers)

    return call


def clip(x: Any, /, min: Any = None, max: Any = None, *, out: Any = None) -> Any:
    """Keeps x between the bounds, either of which may be left out. NaN spreads, and `max` wins if they cross."""
    try:
        if min is not None and max is not None:
            return _clip(x, min, max, out=out)
        op, *bounds = ("maximum", min) if min is not None else ("minimum", max) if max is not None else ("copy",)
        return OPS[op](x, *bounds, out=out)
    except OverflowError:  # as in NumPy, a bound that the dtype cannot pass is no bound
        dtype: Any = _core.asarray(x, None, None, None).dtype
        drops_min, drops_max = type(min) is int and min < dtype.lowest, type(max) is int and max > dtype.highest
        if not drops_min and not drops_max:
            raise
    return clip(x, None if drops_min else min, None if drops_max else max, out=out)


OPS = make_ops("ndt")
_core.configure(_numbers.DTYPES, OPS, CompileError, AxisError)
_clip, OPS["clip"], clip.__module__ = OPS["clip"], clip, "ndt"
for _name in _INTRINSICS.split():
    OPS[_name]._on_numbers = _on_numbers(_name)
for _name, _op in OPS.items():
    if not hasattr(_core.Array, _name):
        setattr(_core.Array, _name, _op)
