"""Writes comprehensions over constant ranges and over tuples."""

from . import expressions
from .expressions import fill, value
from .scope import INT, Scope, Variable
from .statements import Lines, form

RANGES = [range(2), range(3), range(1, 4), range(4, 0, -2), range(0, 7, 3)]


def comprehension(scope: Scope, kind: str) -> tuple[str, int]:
    """Its text without brackets, and its length, which is two or more."""
    inner = scope.read_only()  # Python allows no `:=` in the iterable
    if scope.chance(0.4):
        # Of one type, as it is open whether the variable takes the mix or each item's own.
        dtype, length = scope.dtype(kind), scope.pick(2, 3)
        items = ", ".join(f"{dtype}({value(inner, None, 0)})" for _ in range(length))
        name = inner.declare(kind, assignable=False)
        return (
            f"{name} {scope.pick('+', '-', '*')} {value(inner, kind, scope.pick(0, 1))} for {name} in ({items})",
            length,
        )
    name, numbers = scope.fresh("k"), scope.rng.choice(RANGES)
    loops, length = f"for {name} in {numbers}", len(numbers)
    if length > 2 and scope.chance(0.3):
        loops, length = f"{loops} if {name} != {scope.rng.choice(numbers)}", length - 1
    if length == 2 and scope.chance(0.2):
        loops, length = f"{loops} for {scope.fresh('k')} in range(2)", 4
    # The variable is converted or is a count, as it is open whether it is a literal or an i64.
    shapes = ["{I} >> K", "{I} + i32(K)", "{I} * i8(K)", "{I} % (i32(K) + 2)"] if kind == INT else ["{F} - f32(K)"]
    return f"{fill(inner, scope.rng.choice(shapes).replace('K', name), 1)} {loops}", length


@expressions.form(2.5)
def folded(scope: Scope, kind: str, _: int) -> str:
    function = scope.pick("min", "max", *["sum", "sum", "any", "all"] * (kind == INT))
    listed = scope.chance(0.25)
    if function in ("any", "all"):
        kind = scope.kind()
    text, _ = comprehension(scope, kind)
    return f"{function}([{text}])" if listed else f"{function}({text})"


@form(1.5)
def built_tuple(scope: Scope) -> Lines:
    kind = scope.kind()
    text, length = comprehension(scope, kind)
    if scope.chance(0.4):
        names = ", ".join(scope.declare(kind) for _ in range(length))
        return [f"{names} = " + scope.pick("({})", "[{}]").format(text)]
    name = scope.fresh("t")
    scope.variables += [Variable(f"{name}[{n}]", kind, assignable=False) for n in range(length)]
    return [f"{name} = tuple({text})"]
