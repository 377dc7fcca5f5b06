"""Writes expressions. `value` is never a constant, because a constant is refused where a variable would wrap."""

import math
import re

from .dtypes import BOOL, F64, I64, U64, DType
from .inputs import number
from .scope import FLOAT, INT, Array, Forms, Helper, Scope, Struct, Variable

# Weights of templates. In them I, F and N are an integer, a float and either; i, f and n are the same or a literal;
# C is a condition; and Int and Float are types.
TEMPLATES = {
    INT: {
        12: ["{I} + {i}", "{i} - {I}", "{I} - {i}", "{I} * {i}", "{i} ^ {I}"],
        5: ["{I} & {i}", "{I} | {i}", "{i} * {I}", "-{I}", "~{I}", "{Int}({N})", "{Int}({F})", "{i} if {C} else {i}"],
        4: ["{I} // {divisor}", "{I} % {divisor}", "{I} << {count}", "{I} >> {count}"],
        3: [
            "{C}",
            "min({I}, {i})",
            "max({i}, {I})",
            "abs({I})",
            "{I} and {i}",
            "{I} or {i}",
            "({I} % 7) ** {exponent}",
        ],
        1: [
            *("{i} // {I}", "{i} % {I}", "{i} << ({I} & 31)", "{i} >> ({I} & 7)", "{i} ** ({I} & 1)", "+{I}"),
            *("round({N})", "math.floor({N})", "math.ceil({F})", "math.trunc({F})", "int({N})", "pow(i8({I}), 3)"),
            *("divmod({I}, {divisor})[0]", "divmod({I}, {divisor})[1]", "max({I}, {i}, {i})", "min(({I}, {i}, {i}))"),
            *("minimum({I}, {i})", "maximum({i}, {I})", "({n}, {I})[1]", "{C} & {C}", "{C} ^ {C}", "{C} | {C}"),
            *("i64({I}.bit_length())", "i64({I}.bit_count())"),
            *("{I} ** {exponent}", "{I} + {Int}({i})", "({Int}({i}) * {Int}({i})) ^ {I}"),
        ],
    },
    FLOAT: {
        10: ["{F} + {n}", "{n} - {F}", "{F} * {n}", "{N} + {f}", "{Float}({N})"],
        5: ["{F} / {n}", "{n} / {N}", "{f} * {N}", "-{F}", "{f} if {C} else {n}"],
        2: [
            *("{F} // {n}", "{F} % {n}", "min({F}, {n})", "max({n}, {F})", "abs({F})", "{F} or {n}", "{N} and {f}"),
            *("math.sqrt(abs({N}))", "{I} / {i}", "{n} if {C} else {F}"),
        ],
        1: [
            *("{n} // {F}", "{n} % {F}", "math.sqrt({N})", "math.fabs({N})", "math.copysign({n}, {N})", "+{F}"),
            *("math.fmod({N}, {n})", "floor({F})", "ceil({F})", "trunc({F})", "rint({F})", "float({N})", "{F} ** 2"),
            *("minimum({F}, {n})", "maximum({n}, {F})", "max({F}, {n}, {n})", "divmod({F}, {n})[0]"),
            *("fma({F}, {F}, {F})", "(1 << ({I} & 15)) ** -2", "{F} * {Float}({n})", "({Float}({n}) + {n}) * {F}"),
        ],
    },
    "condition": {
        12: ["{N} {order} {n}", "{I} {order} {I}"],
        4: ["{n} {compare} {N}", "{I} {compare} {i}", "{I} % 3 == 1", "({I} & 2) != 0", "{C} and {C}", "{C} or {C}"],
        2: ["{n} {order} {N} {compare} {n}", "not {N}", "not {C}", "{I} % 4 in (1, {i})", "{N} not in ({n}, {n}, 0)"],
        1: [
            *("{N} {order} {N} {order} {N} {order} {n}", "math.isnan({F})", "math.isinf({F})", "math.isfinite({F})"),
            *("bool({N})", "({I}, {i}) {compare} ({I}, {i})"),
        ],
    },
}
CHOICES = {
    kind: ([text for row in rows.values() for text in row], [weight for weight, row in rows.items() for _ in row])
    for kind, rows in TEMPLATES.items()
}
form = Forms()


def spell(constant: float) -> str:
    text = repr(constant).replace("inf", "math.inf").replace("nan", "math.nan")
    return f"({text})" if text[0] == "-" else text


def literal(scope: Scope, kind: str) -> str:
    if kind == FLOAT:
        plain = scope.pick(0.1, 0.5, 1.5, -2.25, 3.0, 1e-3, 1 / 3, -0.7, 100.1, 1.0, 2.0)
        return spell(plain) if scope.chance(0.85) else spell(number(scope.rng, scope.dtype(FLOAT), 0.8))
    if scope.chance(0.05):
        return scope.pick("True", "False", "(2**31 - 1)", "(1 << 40)", "(7 // -2)", "(-7 % 3)", "(2**70 >> 68)")
    edge = number(scope.rng, scope.pick(I64, I64, U64), 0.9)
    return spell(edge if scope.chance(0.3) else scope.pick(1, 2, 3, 4, 5, 7, 8, 10, 100, -1, -2, -3, -8))


def fitting_literal(scope: Scope, dtype: DType) -> str:
    constant = number(scope.rng, dtype, 0.3)
    if dtype.digits and dtype is not F64 and math.isfinite(constant) and scope.chance(0.5):
        constant = scope.pick(0.1, -1 / 3, 3, 2049)
    return str(bool(constant)) if dtype is BOOL else spell(constant)


def value(scope: Scope, kind: str | None = None, depth: int = 2) -> str:
    kind = kind or scope.kind()
    return form.write(scope, kind, depth - 1) if depth > 0 else leaf(scope, kind)


def operand(scope: Scope, kind: str | None = None, depth: int = 2) -> str:
    return literal(scope, kind or scope.kind()) if scope.chance(0.35) else value(scope, kind, depth)


def assignable(scope: Scope, variable: Variable, depth: int = 2) -> str:
    """Something that `variable` can take and stay of its kind."""
    if variable.declared:
        if scope.chance(0.12):
            return fitting_literal(scope, variable.declared)
        return value(scope, None if variable.takes_floats and scope.chance(0.25) else variable.kind, depth)
    if scope.chance(0.12) and not variable.generic:
        return literal(scope, variable.kind)
    return value(scope, variable.kind, depth)


def condition(scope: Scope, depth: int = 1) -> str:
    return fill(scope, scope.rng.choices(*CHOICES["condition"])[0], depth - 1)


def divisor(scope: Scope, depth: int) -> str:
    if scope.chance(0.4):
        return spell(scope.pick(2, 3, 4, 7, 8, 10, 256, -1, -2, -5, 2**31, 2**32, 1))
    return operand(scope, INT, depth) if scope.chance(0.3) else fill(scope, "{I} % 11 + 1", depth)


def count(scope: Scope, depth: int) -> str:
    if scope.chance(0.4):
        return scope.pick(*"1 1 2 3 5 7 8 0 16 31 32 33 63 64".split())
    return fill(scope, scope.pick("{I}", "{I} & 7", "{I} & 7", "{I} & 31", "{I} % 70"), depth)


def exponent(scope: Scope, depth: int) -> str:
    if scope.chance(0.08):
        return scope.pick("64", value(scope, INT, 0))
    return scope.pick(*"2 2 3 0 1 5".split()) if scope.chance(0.5) else fill(scope, "{I} & 3", 0)


HOLES = {
    "I": lambda scope, depth: value(scope, INT, depth),
    "F": lambda scope, depth: value(scope, FLOAT, depth),
    "N": lambda scope, depth: value(scope, None, depth),
    "i": lambda scope, depth: operand(scope, INT, depth),
    "f": lambda scope, depth: operand(scope, FLOAT, depth),
    "n": lambda scope, depth: operand(scope, None, depth),
    "C": condition,
    "Int": lambda scope, _: scope.dtype(INT).name,
    "Float": lambda scope, _: scope.dtype(FLOAT).name,
    "order": lambda scope, _: scope.pick("<", "<=", ">", ">="),
    "compare": lambda scope, _: scope.pick("<", "<=", ">", ">=", "==", "!="),
    "divisor": divisor,
    "count": count,
    "exponent": exponent,
}


def fill(scope: Scope, template: str, depth: int) -> str:
    return "(" + re.sub(r"{(\w+)}", lambda hole: HOLES[hole[1]](scope, depth - scope.chance(0.4)), template) + ")"


def leaf(scope: Scope, kind: str) -> str:
    if scope.chance(0.4 if scope.columns else 0.08):
        return element(scope, scope.array(kind), 0)
    names = [each.name for each in scope.variables if each.kind == kind]
    if not names:
        return f"{scope.dtype(kind)}({scope.rng.choice(scope.variables).name})"
    return scope.rng.choice(names + names[-2:])


def index(scope: Scope, length: str, counters: tuple[str, ...], depth: int) -> str:
    if counters and (scope.regular or scope.chance(0.75)):
        # The offset makes the index change sign part of the way through the loop.
        shapes = ["{i}", "{i}", "{i}", "{i} - 1", "{i} - i64({offset}) % {n}"]
        if not scope.regular:
            shapes += ["-{i}", "~{i}", "{n} - 1 - {i}", "{i} - {n}", "{i} // 2", "2 * {i} - {n}", "i16({i}) - 1"]
        if scope.program.checked and scope.chance(0.03):
            shapes = ["{i} + 1", "{i} - 2", "2 * {i}"]
        offset = scope.rng.choice([each.name for each in scope.variables if each.kind == INT])
        return scope.rng.choice(shapes).format(i=scope.rng.choice(counters), n=length, offset=offset)
    if scope.regular or scope.chance(0.5):
        return scope.pick("0", "-1")
    if scope.program.checked and scope.chance(0.1):
        return fill(scope, "i8({I}) % 9 - 3", depth)
    shapes = ["{} % {n}", "i64({}) % {n} - {n}", "i8(i64({}) % (2 * {n}) - {n})", "u8({} % {n})"]
    return scope.rng.choice(shapes).format(value(scope, INT, depth), n=length)


def alike(scope: Scope, array: Array, share: float) -> str:
    """The array, or now and then a view of it that has its shape."""
    views = ["[::-1]", "[::-1]", "[:]", *["[:, ::-1]", "[::-1, ::-1]", ".T[::-1].T"] * (array.rank - 1)]
    return array.name + (scope.rng.choice(views) if scope.chance(share) else "")


def subscript(scope: Scope, row: str, column: str) -> str:
    return scope.pick(*["[{0}, {1}]"] * 14, "[{0}][{1}]", "[{0}][{1}]", ".T[{1}, {0}]", "[:, {1}][{0}]").format(
        row, column
    )


def element(scope: Scope, array: Array, depth: int) -> str:
    name = alike(scope, array, 0.06)
    if array.rank == 1:
        return f"{name}[{index(scope, f'len({array.name})', scope.columns, depth)}]"
    row = index(scope, f"len({array.name})", scope.rows, depth)
    column = index(scope, f"{array.name}.shape[1]", scope.columns, depth)
    return name + subscript(scope, row, column)


@form(80)
def from_template(scope: Scope, kind: str, depth: int) -> str:
    return fill(scope, scope.rng.choices(*CHOICES[kind])[0], depth)


@form(4)
def read(scope: Scope, kind: str, depth: int) -> str:
    return element(scope, scope.array(kind), depth)


@form(1)
def extent(scope: Scope, kind: str, _: int) -> str | None:
    return scope.pick("len({})", "{}.size", "{}.shape[-1]").format(scope.array().name) if kind == INT else None


@form(4)
def walrus(scope: Scope, kind: str, depth: int) -> str | None:
    target = scope.target(kind)
    # The value is not a literal, which would leave open whether the expression is a constant.
    return target and f"({target.name} := {value(scope, kind, depth)})"


@form(16)
def helper_call(scope: Scope, kind: str | Struct, depth: int) -> str | None:
    options = [each for each in scope.program.helpers if each.kind == kind and (each.pure or not scope.pure)]
    options = [each for each in options if not (each.struct and scope.repeated)]
    if not options or scope.regular:
        return None
    return call_of(scope, scope.rng.choice(options), depth)


def call_of(scope: Scope, helper: Helper, depth: int) -> str:
    args = [alike(scope, scope.use(array), 0.15) for array in helper.arrays] + [
        write(scope) for write in helper.leading
    ]
    return f"{helper.name}({', '.join(args + number_arguments(scope, helper, depth))})"


def number_arguments(scope: Scope, helper: Helper, depth: int) -> list[str]:
    given = helper.parameters[: len(helper.parameters) - scope.rng.randint(0, helper.defaults)]
    positional = scope.pick(len(given), scope.rng.randint(0, len(given)))
    named = scope.rng.sample(given[positional:], len(given) - positional)

    def argument(parameter: Variable) -> str:
        return assignable(scope, parameter, depth) if parameter.declared else value(scope, parameter.kind, depth)

    return [argument(each) for each in given[:positional]] + [f"{each.name}={argument(each)}" for each in named]
