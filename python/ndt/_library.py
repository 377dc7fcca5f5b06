"""The standard library's ops. Their names come from its source, at build time, and each is compiled when it is used."""

from __future__ import annotations

from . import _core, _numbers, _ops
from ._errors import AxisError, CompileError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def make_ops(module: str, docs: dict[str, str]) -> dict[str, Any]:
    ops = {name: _core.CompiledOp(name) for name in docs}
    for name, op in ops.items():
        op.__doc__, op.__module__ = docs[name], module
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
            return CLIP(x, min, max, out=out)
        if min is not None:
            return OPS["maximum"](x, min, out=out)
        if max is not None:
            return OPS["minimum"](x, max, out=out)
        return OPS["copy"](x, out=out)
    except OverflowError:  # As in NumPy, a bound that is beyond the dtype's range is ignored.
        dtype: Any = _core.asarray(x, None, None, None).dtype
        drops_min, drops_max = type(min) is int and min < dtype._lowest, type(max) is int and max > dtype._highest
        if not drops_min and not drops_max:
            raise
    return clip(x, None if drops_min else min, None if drops_max else max, out=out)


def cumulative_sum(
    x: Any, /, axis: Any = None, *, dtype: Any = None, include_initial: bool = False, out: Any = None
) -> Any:
    """The scan of `sum`. `include_initial` puts a 0 first."""
    return OPS["sum"].scan(x, axis, dtype=dtype, include_initial=include_initial, out=out)


def cumulative_prod(
    x: Any, /, axis: Any = None, *, dtype: Any = None, include_initial: bool = False, out: Any = None
) -> Any:
    """The scan of `prod`. `include_initial` puts a 1 first."""
    return OPS["prod"].scan(x, axis, dtype=dtype, include_initial=include_initial, out=out)


def _taking_ddof(op: Any) -> Callable[..., object]:
    """Wraps an op to take `ddof`, which NumPy's var and std pass to an array's method for `correction`."""

    def method(*args: Any, ddof: float | None = None, **keywords: Any) -> object:
        return op(*args, **keywords, **({} if ddof is None else {"correction": ddof}))

    method.__doc__ = op.__doc__
    return method


OPS = make_ops("ndt", _ops.DOCS)
_core.configure(_numbers.DTYPES, OPS, CompileError, AxisError)
CLIP = OPS["clip"]
WRAPPERS = {"clip": clip, "cumulative_sum": cumulative_sum, "cumulative_prod": cumulative_prod}
for _name, _wrapper in WRAPPERS.items():
    OPS[_name], _wrapper.__module__ = _wrapper, "ndt"
# In a kernel these names of `ndt` are functions of numbers and not ops, so on numbers they mean the same here.
for _name in _ops.ALSO_BUILT_IN:
    OPS[_name]._on_numbers = _on_numbers(_name)
for _name, _op in OPS.items():
    if not hasattr(_core.Array, _name):
        setattr(_core.Array, _name, _taking_ddof(_op) if _name in ("var", "std") else _op)
