"""Writes prange loops whose outcome does not depend on the order of their iterations."""

from collections.abc import Callable

from .dtypes import F32, F64, I32, I64, INTEGERS, U32, U64, DType
from .expressions import alike, condition, element, fill, fitting_literal, subscript, value
from .scope import FLOAT, INT, Scope, Variable, kind_of
from .statements import Lines, form, indent, index_loop, new_local, statements, while_loop

Update = Callable[[Scope], str]


def start_of(scope: Scope, dtype: DType) -> str:
    return scope.pick("1.5", "math.inf", "-math.inf") if dtype.digits else fitting_literal(scope, dtype)


def comparable(scope: Scope, dtype: DType) -> str:
    """Adding zero clears a zero's sign, which would show which of two equals came first."""
    return f"{dtype}({value(scope, kind_of(dtype))}){' + 0.0' * bool(dtype.digits)}"


def reduction(scope: Scope) -> tuple[Lines, list[Variable], Update]:
    """A line that starts each total, the totals, and what writes an update of them."""
    if scope.chance(0.15):
        return extremes(scope)
    name, how = scope.fresh("r"), scope.pick("+", "+", "*", "min", "max")
    dtype = scope.rng.choice(INTEGERS + [F32, F64] * 2 * how.isalpha())

    def update(inner: Scope) -> str:
        if how.isalpha():
            return f"{name} = {how}({name}, {comparable(inner, dtype)})"
        term = value(inner, INT)
        term = f"({term} | 1)" if how == "*" else term
        return inner.pick(f"{name} {how}= {term}", f"{name} = {name} {how} {term}")

    if how == "+" and scope.chance(0.4):
        return [f"{name} = 0"], [Variable(name, INT)], update
    return [f"{name}: {dtype} = {start_of(scope, dtype)}"], [Variable(name, kind_of(dtype), dtype)], update


def extremes(scope: Scope) -> tuple[Lines, list[Variable], Update]:
    """The least and the greatest, updated in one statement."""
    low, high, dtype = scope.fresh("r"), scope.fresh("r"), scope.rng.choice([*INTEGERS, F32, F32, F64, F64])

    def update(inner: Scope) -> str:
        term = comparable(inner.read_only(), dtype)
        return f"{low}, {high} = min({low}, {term}), max({high}, {term})"

    starts = [f"{name}: {dtype} = {start_of(scope, dtype)}" for name in (low, high)]
    return starts, [Variable(name, kind_of(dtype), dtype) for name in (low, high)], update


def atomic(scope: Scope) -> Update:
    array = scope.new_array(scope.pick(I32, I64, U32, U64), 1, written=True)
    function = "atomic_" + scope.pick("add", "sub", "and", "or", "xor", "min", "max")
    return lambda inner: f"{function}(ref({element(inner, array, 1)}), {array.dtype}({value(inner, INT, 1)}))"


def output(scope: Scope, text: str, kind: str) -> str:
    dtype = scope.dtype(kind) if scope.chance(0.5) else F64 if kind == FLOAT else I64
    array = scope.new_array(dtype, scope.place.count(",") + 1, written=True)
    where = subscript(scope, *scope.place.split(", ")) if array.rank == 2 else f"[{scope.place}]"
    return f"{alike(scope, array, 0.12)}{where} {scope.pick('=', '=', '+=')} {text}"


@form(6)
def update_total(scope: Scope) -> Lines | None:
    return scope.totals and [scope.rng.choice(scope.totals)(scope)]


@form(3)
def write_output(scope: Scope) -> Lines | None:
    kind = scope.kind()
    return scope.place and [output(scope, value(scope, kind), kind)]


def header(inner: Scope, axis: str) -> str:
    # On CUDA a bound that comes from an array is the device's to work out.
    most = fill(inner, "i64({I}) % 50", 0) if inner.chance(0.15) else None
    counter = inner.declare(INT, assignable=False)
    if axis == "rows":
        length, inner.rows = f"len({inner.array(rank=2).name})", (counter,)
    else:
        length, inner.columns = f"{inner.array().name}.shape[-1]", (counter,)
    inner.place = ", ".join(inner.rows + inner.columns) if inner.columns else None
    shape = inner.pick(*["{}"] * 6, "1, {}", "1, {} - 1", "0, {}, 2", "{} - 1, -1, -1")
    return f"for {counter} in prange({shape.format(f'min({length}, {most})' if most else length)}):"


def prange(scope: Scope, axes: list[str]) -> Lines:
    totals = [reduction(scope) for _ in range(scope.pick(0, 0, 1, 1, 2))]
    inner = scope.read_only(
        result=None,
        exits=() if scope.regular else ("continue",),
        pure=True,
        depth=1,
        totals=(*scope.totals, *(update for _, _, update in totals)),
    )
    if not scope.regular and scope.chance(0.3):
        inner.totals += (atomic(scope),)
    head = header(inner, axes[0])
    lines = body(inner, axes[1:], inner.totals[len(scope.totals) :])
    scope.variables += [total for _, group, _ in totals for total in group]
    return [*(start for starts, _, _ in totals for start in starts), head, *indent(lines)]


def body(scope: Scope, axes: list[str], updates: tuple[Update, ...]) -> Lines:
    if axes and scope.chance(0.5):  # a perfect nest
        return [header(scope, axes[0]), *indent(body(scope, axes[1:], updates))]
    known = len(scope.variables)
    lines = new_local(scope)
    if axes:
        lines += prange(scope, axes)
    elif scope.regular:
        loop = scope.pick(index_loop, index_loop, while_loop)
        lines += [f"if {condition(scope)}:", *indent(loop(scope.inner(depth=1)))] if scope.chance(0.2) else loop(scope)
    lines += statements(scope, scope.pick(0, 1) if axes or scope.regular else scope.pick(0, 1, 2))
    lines += [update(scope) for update in updates]
    shown = scope.variables[known:]
    if not scope.place:
        scope.place = f"{scope.rows[0]}, 0"
    return lines + [output(scope, each.name, each.kind) for each in shown[:1] + shown[1:][-1:]]


def parallel_total(scope: Scope) -> Lines:
    """Writes no array and is short, so that its function may be called from another prange."""
    starts, totals, update = reduction(scope)
    inner = scope.read_only(pure=True)
    head = f"for {inner.declare(INT, assignable=False)} in prange{fill(scope, '{I} % 7', 0)}:"
    scope.variables += totals
    return [*starts, head, "    " + update(inner)]


def parallel_loop(scope: Scope) -> Lines:
    outer = scope.inner(depth=scope.depth, regular=scope.chance(0.4))
    known = len(outer.variables)
    lines = prange(outer, scope.pick(["columns"], ["columns"], ["rows", "columns"]))
    totals = outer.variables[known:]
    scope.variables += totals
    if not scope.chance(0.4):
        return lines
    # Under serial control flow, which on CUDA may be the host's or the device's.
    before = outer.variables[:known]
    starts, loop = lines[: len(totals)], lines[len(totals) :]

    def serial(count: int) -> Lines:
        return statements(scope.inner(variables=list(before)), count)

    for _ in range(scope.pick(1, 1, 2)):
        test = condition(scope.inner(variables=list(before)))
        loop = indent(serial(scope.pick(0, 0, 1)) + loop + serial(scope.pick(0, 0, 1)))
        loop = scope.pick(
            [f"for {scope.fresh('v')} in range(2):", *loop],
            [f"if {test}:", *loop],
            [f"if {test}:", *indent(serial(1)), "else:", *loop],
        )
    return starts + loop
