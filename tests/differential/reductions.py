"""Writes the variables into which a prange's iterations combine. No result depends on the order of the iterations."""

from collections.abc import Callable
from dataclasses import dataclass

from .dtypes import BOOL, F32, F64, I64, INTEGERS, DType
from .expressions import condition, fill, fitting_literal, value
from .scope import FLOAT, INT, Forms, Scope, Struct, Variable, kind_of
from .statements import Lines, indent

Update = Callable[[Scope], str]
form = Forms()


@dataclass
class Reduction:
    starts: Lines  # before the loop
    totals: list[Variable]  # to be read after it
    update: Update


def start_of(scope: Scope, dtype: DType) -> str:
    return scope.pick("1.5", "math.inf", "-math.inf") if dtype.digits else fitting_literal(scope, dtype)


def comparable(scope: Scope, dtype: DType) -> str:
    """Adding zero clears a zero's sign, which would show which of two equals came first."""
    return f"{dtype}({value(scope, kind_of(dtype))}){' + 0.0' * bool(dtype.digits)}"


def small_whole(scope: Scope, dtype: DType) -> str:
    """A float whose sums are exact."""
    return f"{dtype}{fill(scope, '{I} & 7', 1)}"


def integer_term(scope: Scope, op: str) -> str:
    """One that seldom leaves a total at 0 or at -1 for good."""
    shapes = {"*": "{I} | 1", "&": "~(1 << ({I} & 31))", "|": "1 << ({I} & 31)"}
    return fill(scope, shapes.get(op, "{I}"), 2)


def single(scope: Scope, dtype: DType, update: Callable[[Scope, str], str], start: str | None = None) -> Reduction:
    name = scope.fresh("r")
    starts = [f"{name} = {start}" if start else f"{name}: {dtype} = {start_of(scope, dtype)}"]
    return Reduction(starts, [Variable(name, kind_of(dtype), None if start else dtype)], lambda at: update(at, name))


@form(8)
def arithmetic(scope: Scope) -> Reduction:
    ops = scope.pick("+", "+", "+-", "*", "&", "|", "^")

    def update(inner: Scope, name: str) -> str:
        op = inner.rng.choice(ops)
        term = integer_term(inner, op)
        return inner.pick(f"{name} {op}= {term}", f"{name} = {name} {op} {term}")

    return single(scope, scope.rng.choice(INTEGERS), update, "0" if ops == "+" and scope.chance(0.4) else None)


@form(2)
def float_sum(scope: Scope) -> Reduction:
    dtype = scope.pick(F32, F64)
    return single(scope, dtype, lambda at, name: f"{name} {at.pick('+', '-')}= {small_whole(at, dtype)}", "0.5")


@form(6)
def extreme(scope: Scope) -> Reduction:
    dtype, (function, wins) = scope.rng.choice(INTEGERS + [F32, F64] * 2), scope.pick(("min", "<"), ("max", ">"))

    def update(inner: Scope, name: str) -> str:
        term = comparable(inner.read_only(repeated=True), dtype)
        shapes = [f"{name} = {function}({name}, {term})"] * 2 + [f"if {term} {wins} {name}: {name} = {term}"]
        return inner.rng.choice(shapes + [f"{name} = {function}({term}, {name})"] * (not dtype.digits))

    return single(scope, dtype, update)


@form(2)
def flag(scope: Scope) -> Reduction:
    dtype = scope.pick(BOOL, scope.dtype())
    constant = fitting_literal(scope, dtype)
    return single(scope, dtype, lambda inner, name: f"if {condition(inner)}: {name} = {constant}")


@form(2)
def extremes(scope: Scope) -> Reduction:
    """The least and the greatest, updated in one statement."""
    low, high, dtype = scope.fresh("r"), scope.fresh("r"), scope.rng.choice([*INTEGERS, F32, F32, F64, F64])

    def update(inner: Scope) -> str:
        term = comparable(inner.read_only(), dtype)
        return f"{low}, {high} = min({low}, {term}), max({high}, {term})"

    starts = [f"{name}: {dtype} = {start_of(scope, dtype)}" for name in (low, high)]
    return Reduction(starts, [Variable(name, kind_of(dtype), dtype) for name in (low, high)], update)


@form(2)
def best_pair(scope: Scope) -> Reduction:
    name, function, dtypes = scope.fresh("r"), scope.pick("min", "max"), [scope.rng.choice(INTEGERS), I64]

    def update(inner: Scope) -> str:
        key, tiebreak = fill(inner, inner.pick("{I}", "{I} & 3"), 1), value(inner, INT, 1)
        return f"{name} = {function}({name}, ({dtypes[0]}{key}, i64({tiebreak})))"

    start = ", ".join(f"{dtype}({fitting_literal(scope, dtype)})" for dtype in dtypes)
    return Reduction([f"{name} = ({start})"], [Variable(f"{name}[{n}]", INT, assignable=False) for n in (0, 1)], update)


@form(2)
def fields(scope: Scope) -> Reduction:
    """A dataclass whose fields the loop adds to, by itself or through a helper."""
    name, helper = scope.fresh("r"), scope.fresh(f"{scope.program.name}_f")
    count, total = scope.rng.choice(INTEGERS), scope.pick(F32, F64)
    struct = Struct(scope.fresh(f"{scope.program.name}_S"), {"a": count, "b": total}, mutable=True)
    scope.program.definitions += [*struct.definition(), f"def {helper}(s, n, x):", *indent(["s.a += n", "s.b += x"])]

    def update(inner: Scope) -> str:
        n, x = value(inner, INT, 1), small_whole(inner, total)
        return inner.pick(f"{name}.a += {n}", f"{name}.b += {x}", f"{helper}({name}, {n}, {x})")

    totals = [Variable(f"{name}.a", INT, count, False), Variable(f"{name}.b", FLOAT, total, False)]
    return Reduction([f"{name} = {struct}({fitting_literal(scope, count)}, 0.5)"], totals, update)
