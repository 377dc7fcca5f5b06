"""Writes statements, each as a list of lines. Every loop has a bound."""

from .dtypes import F64, I64, DType
from .expressions import assignable, condition, element, fill, fitting_literal, literal, value
from .scope import FLOAT, INT, Forms, Scope, Variable, kind_of

Lines = list[str]
AUGMENTED = {
    INT: "+= {i}, -= {i}, *= {i}, += {I}, //= {divisor}, %= {divisor}, &= {i}, |= {i}, ^= {i}, <<= {count}, "
    ">>= {count}, **= {exponent}".split(", "),
    FLOAT: "+= {n}, += {N}, -= {n}, *= {n}, /= {n}, //= {n}, %= {n}".split(", "),
}
form = Forms()


def indent(lines: Lines) -> Lines:
    return ["    " + line for line in lines]


def statements(scope: Scope, count: int) -> Lines:
    return [line for _ in range(count) for line in form.write(scope)]


def block(scope: Scope, known: int) -> Lines:
    """Shows one of the variables beyond the first `known`, which end with the block."""
    lines = statements(scope, scope.pick(1, 1, 2))
    own = scope.variables[known:]
    if own:
        variable = scope.rng.choice(own)
        lines += show(scope, variable.name, variable.kind)
    return indent(lines)


def branch(scope: Scope) -> Lines:
    return block(scope.inner(), len(scope.variables))


def otherwise(scope: Scope, share: float) -> Lines:
    return ["else:", *branch(scope)] if scope.chance(share) else []


def show(scope: Scope, text: str, kind: str) -> Lines:
    """Makes a value count towards the outcome."""
    if target := scope.target(kind):
        return [f"{target.name} = {target.name} * 3 + {text}" if kind == INT else f"{target.name} += {text}"]
    return [f"{scope.declare(kind)} = {text}"]


def update(scope: Scope, text: str, dtype: DType) -> str:
    """A plain or an augmented assignment to a place of a declared type."""
    if scope.chance(0.5):
        return f"{text} = {assignable(scope, Variable(text, kind_of(dtype), dtype, element=text[-1] == ']'), 1)}"
    op, hole = scope.rng.choice(AUGMENTED[kind_of(dtype)]).split()
    return f"{text} {op} {fill(scope, hole, 1)[1:-1]}"


def place(scope: Scope) -> tuple[str, Variable] | None:
    """What can be assigned: its text, and a variable that stands for its type."""
    if not scope.pure and scope.chance(0.3):
        array = scope.array(written=True)
        return element(scope, array, 1), Variable(array.name, kind_of(array.dtype), array.dtype, element=True)
    target = scope.target()
    return target and (target.name, target)


@form(8)
def new_local(scope: Scope, kind: str | None = None) -> Lines:
    kind = kind or scope.kind()
    dtype = scope.dtype(kind) if scope.chance(0.45) else None
    text = assignable(scope, Variable("", kind, dtype))
    name = scope.declare(kind, dtype)
    if not dtype:
        return [f"{name} = {text}"]
    spelled = {I64: "int", F64: "float"}.get(dtype, dtype) if scope.chance(0.3) else dtype
    # Whether a bare annotation in a loop starts at zero on each iteration is left open.
    return [f"{name}: {spelled}" + ("" if scope.depth == 2 and scope.chance(0.08) else f" = {text}")]


@form(10)
def assignment(scope: Scope) -> Lines | None:
    found = place(scope)
    return found and [f"{found[0]} = {assignable(scope, found[1], scope.pick(2, 2, 3))}"]


@form(12)
def augmented(scope: Scope) -> Lines | None:
    if not (found := place(scope)):
        return None
    text, variable = found
    kind = FLOAT if variable.takes_floats and scope.chance(0.1) else variable.kind
    op, hole = scope.rng.choice(AUGMENTED[kind]).split()
    return [f"{text} {op} {fill(scope, hole, 2)[1:-1]}"]


@form(1)
def chained_assignment(scope: Scope) -> Lines | None:
    kind = scope.kind()
    first, second = scope.target(kind), scope.target(kind)
    return first and [f"{first.name} = {second.name} = {value(scope, kind)}"]


@form(4)
def swap(scope: Scope) -> Lines | None:
    first, second = place(scope), place(scope)
    # A local is converted just after its statement, too late for a later target's index to read it.
    if not first or not second or first[1].kind != second[1].kind or ("[" in second[0] and "[" not in first[0]):
        return None
    other = first[0] if scope.chance(0.5) else f"{first[0]} + {value(scope, first[1].kind, 1)}"
    return [f"{first[0]}, {second[0]} = {second[0]}, {other}"]


@form(3)
def new_tuple(scope: Scope) -> Lines:
    kinds = scope.kind(), scope.kind()

    def pair() -> str:
        if kinds == (INT, INT) and scope.chance(0.4):
            return fill(scope, "divmod({I}, {divisor})", 1)
        return f"({value(scope, kinds[0], 1)}, {value(scope, kinds[1], 1)})"

    text = f"{pair()} if {condition(scope)} else {pair()}" if scope.chance(0.2) else pair()
    if scope.chance(0.4):
        return [f"{scope.declare(kinds[0])}, {scope.declare(kinds[1])} = {text}"]
    name = scope.fresh("t")
    scope.variables += [Variable(f"{name}[{n}]", kind, assignable=False) for n, kind in enumerate(kinds)]
    return [f"{name} = {text}", *([f"{name} = {pair()}"] if scope.chance(0.4) else [])]


@form(7)
def choice(scope: Scope) -> Lines | None:
    if scope.depth <= 0:
        return None
    test = condition(scope, 2) if scope.chance(0.85) else fill(scope, scope.pick("{N}", "{N} and {N}", "{C} or {N}"), 1)
    lines = [f"if {test}:", *branch(scope)]
    if scope.chance(0.15):
        lines += [f"elif {condition(scope)}:", *branch(scope)]
    return lines + otherwise(scope, 0.4)


@form(9)
def jump(scope: Scope) -> Lines | None:
    return scope.exits and [f"if {condition(scope)}:", "    " + scope.rng.choice(scope.exits)]


def seldom(scope: Scope) -> str:
    return f"{fill(scope, '{I} % 13 == 5', 0)} and {condition(scope)}"


@form(1.5)
def early_return(scope: Scope) -> Lines | None:
    test = seldom if scope.depth == 2 else condition
    return scope.result and [f"if {test(scope)}:", f"    return {scope.result(scope)}"]


@form(1.5)
def failure(scope: Scope) -> Lines | None:
    if scope.regular:
        return None
    shown = scope.rng.choice([each.name for each in scope.variables])
    message = scope.pick('"50% wrong"', f'f"got {{i32({shown})}} and {{u64({shown})}}"')
    if scope.chance(0.5):
        return [f"assert not ({seldom(scope)})" + scope.pick("", f", {message}")]
    return [f"if {seldom(scope)}:", f"    raise {scope.pick('ValueError', 'RuntimeError')}({message})"]


def loop(scope: Scope, inner: Scope, head: Lines, else_share: float = 0.2) -> Lines:
    inner.exits = ("break",) if scope.regular else ("break", "continue")
    return [*head, *block(inner, len(scope.variables)), *otherwise(scope, else_share)]


def bounds(scope: Scope) -> str:
    shapes = [
        *("3", "{I} % 6", "{I} & 3", "i8({I}) % 7 - 3, 4", "{I} % 4, {I} % 9, 2", "5, i64({I}) % 5 - 2, -1"),
        *("7, -4, -3", "i16({I}) % 9 - 4, i32({I}) % 9 - 4, (i64({I}) % 7 - 3) or 1", "0, 5, i64({I}) % 16 - 2"),
        *("i64({I}), i64({I}), 2**62 - 1", "i64({I}), i64({I}), -(2**62)", "2**63 - 1 - i64({I} & 7), 2**63 - 1, 3"),
        *("i32({I}), i32({I}), (1 << 30) * (1 if {C} else -1)", "u32({I}), u32({I}), 1 << 30"),
    ]
    return fill(scope, scope.rng.choice(shapes), 0)


def loop_target(scope: Scope, inner: Scope, kind: str) -> str:
    """Often a variable from outside, which is then read after the loop."""
    target = scope.target(kind)
    return target.name if target and scope.chance(0.3) else inner.declare(kind)


@form(4)
def range_loop(scope: Scope) -> Lines | None:
    if scope.depth <= 0 or scope.regular:
        return None
    inner, iterable = (
        scope.inner(),
        scope.pick(*["range{}"] * 3, "reversed(range{})", f"unroll(range{{}}, {scope.pick(1, 2, 3, 4)})"),
    )
    return loop(scope, inner, [f"for {loop_target(scope, inner, INT)} in {iterable.format(bounds(scope))}:"])


@form(3)
def index_loop(scope: Scope) -> Lines | None:
    if scope.depth <= 0:
        return None
    inner = scope.inner()
    counter = inner.declare(INT, assignable=False)
    # Two loops over the long axis would be slow in CPython.
    if scope.columns or scope.chance(0.2):
        length, inner.rows = f"len({scope.array(rank=2).name})", (*scope.rows, counter)
    else:
        length, inner.columns = f"{scope.array().name}.shape[-1]", (counter,)
    shape = scope.pick("{}", "{}", "1, {}", "0, {}, 2", "{} - 1, -1, -1")
    iterable = f"range({shape.format(length)})"
    if scope.chance(0.15):
        iterable = f"unroll({iterable}, {scope.pick(2, 4, 5)})"
    return loop(scope, inner, [f"for {counter} in {iterable}:"])


@form(4)
def item_loop(scope: Scope) -> Lines | None:
    if scope.depth <= 0 or scope.regular:
        return None
    inner = scope.inner()

    def source() -> tuple[str, str]:
        kind = scope.kind()
        shape = scope.pick("tuple", "range", *["array"] * 2 * (not scope.columns))
        if shape == "tuple":
            text = "(" + ", ".join(value(scope, kind, 1) for _ in range(scope.pick(2, 2, 3))) + ")"
        elif shape == "range":
            kind, text = INT, f"range{bounds(scope)}"
        else:
            array = scope.array(kind)
            text = array.name + scope.pick("[0]", "[-1]") * (array.rank - 1)
        return loop_target(scope, inner, kind), f"reversed({text})" if scope.chance(0.25) else text

    target, iterable = source()
    if scope.chance(0.3):
        other = source()
        target, iterable = f"({target}, {other[0]})", f"zip({iterable}, {other[1]})"
    if scope.chance(0.35):
        start = scope.pick("", "", ", -2", f", i32({value(scope, INT, 0)})")
        target, iterable = f"{loop_target(scope, inner, INT)}, {target}", f"enumerate({iterable}{start})"
    return loop(scope, inner, [f"for {target} in {iterable}:"])


@form(0.5)
def literal_loop(scope: Scope) -> Lines | None:
    """The variable is annotated, as otherwise it is open whether it is a literal or a local inside the loop."""
    if scope.depth <= 0:
        return None
    dtype = scope.dtype()
    items = [fitting_literal(scope, dtype) for _ in range(3)]
    name = scope.declare(kind_of(dtype), dtype)
    return loop(scope, scope.inner(), [f"{name}: {dtype} = {items[0]}", f"for {name} in ({items[1]}, {items[2]}):"])


@form(3)
def while_loop(scope: Scope) -> Lines | None:
    if scope.depth <= 0:
        return None
    limit, test = fill(scope, scope.pick("4", "{I} % 6", "{I} & 7"), 0), condition(scope)
    counter = scope.declare(INT, assignable=False)
    head = scope.pick(
        [f"while {counter} < {limit}:", f"    {counter} += 1"],
        [f"while ({counter} := {counter} + 1) < 5 and {test}:"],
        [f"while {test} or {counter} < 2:", f"    {counter} += 1", f"    if {counter} > 4:", "        break"],
        ["while True:", f"    {counter} += 2", f"    if {counter} > {limit}:", "        break"],
    )
    # After `while True` an `else` is dead, and what it assigns would not count towards a local's type.
    return [f"{counter} = 0", *loop(scope, scope.inner(), head, 0 if head[0] == "while True:" else 0.2)]


@form(1)
def accumulation(scope: Scope) -> Lines:
    """A local that starts as a literal and has its type from what is added."""
    kind = scope.kind()
    start, added = literal(scope, kind), value(scope, kind)
    name = scope.declare(kind)
    return [f"{name} = {start}", f"{name} += {added}"]
