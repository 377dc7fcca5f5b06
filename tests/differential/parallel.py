"""Writes prange loops whose outcome does not depend on the order of their iterations."""

from . import reductions, shared
from .dtypes import F64, I64
from .expressions import alike, condition, fill, subscript, value
from .reductions import Update
from .scope import FLOAT, INT, Scope
from .statements import Lines, form, indent, index_loop, new_local, statements, while_loop


def output(scope: Scope, text: str, kind: str) -> str:
    dtype = scope.element_type(kind) if scope.chance(0.6) else F64 if kind == FLOAT else I64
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


def prange(scope: Scope, axes: list[str]) -> tuple[Lines, Lines]:
    """What starts the loop's totals, and the loop."""
    made = [reductions.form.write(scope) for _ in range(scope.pick(0, 0, 1, 1, 2))]
    if not scope.pure:  # an outer loop's iterations would race to start them
        made += [shared.form.write(scope) for _ in range(scope.pick(0, 0, 1, 1, 2))]
    updates = tuple(each.update for each in made)
    inner = scope.read_only(
        result=None,
        exits=() if scope.regular else ("continue",),
        pure=True,
        depth=1,
        totals=scope.totals + updates,
    )
    head = header(inner, axes[0])
    lines = body(inner, axes[1:], updates)
    scope.variables += [total for each in made for total in each.totals]
    return [start for each in made for start in each.starts], [head, *indent(lines)]


def body(scope: Scope, axes: list[str], updates: tuple[Update, ...]) -> Lines:
    if axes and scope.chance(0.5):  # a perfect nest
        return [header(scope, axes[0]), *indent(body(scope, axes[1:], updates))]
    known = len(scope.variables)
    lines = new_local(scope)
    if axes:
        lines += [line for part in prange(scope, axes) for line in part]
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
    made = reductions.form.write(scope)
    inner = scope.read_only(pure=True)
    head = f"for {inner.declare(INT, assignable=False)} in prange{fill(scope, '{I} % 7', 0)}:"
    scope.variables += made.totals
    return [*made.starts, head, "    " + made.update(inner)]


def parallel_loop(scope: Scope) -> Lines:
    outer = scope.inner(depth=scope.depth, regular=scope.chance(0.4))
    known = len(outer.variables)
    starts, loop = prange(outer, scope.pick(["columns"], ["columns"], ["rows", "columns"]))
    scope.variables += outer.variables[known:]
    if not scope.chance(0.4):
        return starts + loop
    # Under serial control flow, which on CUDA may be the host's or the device's.
    before = outer.variables[:known]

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
