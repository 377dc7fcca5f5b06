"""Writes views of any shape. Each may be empty, so it is indexed only behind a test or in a loop over it."""

from . import expressions
from .expressions import condition, fill, index, literal, spell, value
from .scope import INT, Array, Scope, View, kind_of
from .statements import Lines, form, indent, loop, show, update


def bound(scope: Scope, depth: int) -> str:
    if scope.chance(0.5):
        return (
            spell(scope.pick(0, 1, 1, 2, 3, -1, -1, -2, -4, 30, 40, -33)) if scope.chance(0.9) else literal(scope, INT)
        )
    return fill(scope, scope.pick("{I}", "{I} % 5", "{I} & 3", "i64({I}) % 9 - 4", "i8({I}) // 3"), depth)


def step(scope: Scope, depth: int) -> str:
    if scope.chance(0.65):
        return spell(scope.pick(1, 2, 2, 3, -1, -1, -1, -2, -2, -3, 7, 2**63 - 1, -(2**63)))
    return fill(scope, scope.pick("{I} or 1", "{I} % 3 + 1", "(i64({I}) % 7 - 3) or 1", "i64({I}) % 16 - 3"), depth)


def cut(scope: Scope, depth: int) -> str:
    start, stop = (bound(scope, depth) if scope.chance(0.45) else "" for _ in range(2))
    return f"{start}:{stop}" + (f":{step(scope, depth)}" if scope.chance(0.5) else "")


def view_of(scope: Scope, base: Array, rank: int, depth: int) -> str:
    """Made from the array, or from a view of it."""
    known = scope.find(View, lambda each: each.base == base and each.rank == rank)
    name = known.name if known and scope.chance(0.6) else scope.use(base).name
    if rank == 2:
        shape = scope.pick("[{}]", "[{}, {}]", "[{}, {}]", "[{}, {}].T", ".T[{}]", ".T")
        return name + shape.format(*(cut(scope, depth) for _ in range(shape.count("{}"))))
    if name != base.name or base.rank == 1:
        return name + "".join(f"[{cut(scope, depth)}]" for _ in range(scope.pick(1, 1, 1, 2)))
    if scope.chance(0.4):
        shape, fixed = scope.pick("[{0}, {1}]", "[{0}][{1}]"), index(scope, f"len({name})", scope.rows, 0)
    else:
        shape, fixed = scope.pick("[{1}, {0}]", ".T[{0}, {1}]"), index(scope, f"{name}.shape[1]", scope.columns, 0)
    return name + shape.format(fixed, cut(scope, depth))


def reachable(scope: Scope, kind: str | None = None) -> View | None:
    return scope.find(
        View, lambda each: kind in (None, kind_of(each.base.dtype)) and not (each.base.written and scope.pure)
    )


def any_base(scope: Scope) -> tuple[Array, int]:
    base = scope.array(written=not scope.pure and scope.chance(0.5))
    return base, scope.rng.randint(1, base.rank)


def item(scope: Scope, view: View) -> str:
    lengths = [f"{view.name}.shape[{axis}]" for axis in range(view.rank)]
    return f"{view.name}[{', '.join(index(scope, length, (), 0) for length in lengths)}]"


@expressions.form(8)
def view_read(scope: Scope, kind: str, depth: int) -> str | None:
    view = reachable(scope, kind)
    return view and f"({item(scope, view)} if {view.name}.size else {value(scope, kind, depth)})"


@expressions.form(1.5)
def view_extent(scope: Scope, kind: str, depth: int) -> str | None:
    if kind != INT or scope.regular:
        return None
    return scope.pick("len({})", "{}.size", "{}.shape[-1]").format(view_of(scope, *any_base(scope), depth))


@form(5)
def new_view(scope: Scope) -> Lines:
    base, rank = any_base(scope)
    view = View(scope.fresh("w"), base, rank)
    lines = [f"{view.name} = {view_of(scope, base, rank, scope.pick(0, 0, 1))}"]
    scope.objects += (view,)
    return lines + (scope.pick(view_loop, view_loop, rebinding, view_store)(scope) or view_sample(scope, view))


def view_sample(scope: Scope, view: View) -> Lines:
    return [f"if {view.name}.size:", *indent(show(scope.inner(), item(scope, view), kind_of(view.base.dtype)))]


@form(6)
def rebinding(scope: Scope) -> Lines | None:
    if not (view := reachable(scope)) or not view.assignable:
        return None
    lines = [f"{view.name} = {view_of(scope, view.base, view.rank, 0)}"]
    head = scope.pick(None, f"if {condition(scope)}:", f"for {scope.fresh('v')} in range{fill(scope, '{I} & 3', 0)}:")
    return [head, *indent(lines + view_sample(scope, view))] if head else lines + view_sample(scope, view)


@form(6)
def view_store(scope: Scope) -> Lines | None:
    if not (view := reachable(scope)) or not view.base.written:
        return None
    return [f"if {view.name}.size:", "    " + update(scope, item(scope, view), view.base.dtype)]


@form(4)
def view_loop(scope: Scope) -> Lines | None:
    if scope.depth <= 0 or not (view := reachable(scope)):
        return None
    inner, kind, name = scope.inner(), kind_of(view.base.dtype), scope.fresh("w")
    # Two loops over the long axis would be slow in CPython.
    whole = view.name + (scope.pick("[:3]", "[-2:]") if scope.columns or scope.depth == 1 or view.rank == 2 else "")
    if view.rank == 2:
        row = View(name, view.base, 1)
        inner.objects += (row,)
        lines = view_sample(inner, row) + (view_store(inner) or [])
        return [f"for {name} in {whole}:", *indent(lines)]
    if view.base.written and scope.chance(0.6):
        counter = inner.declare(INT, assignable=False)
        # The view that is read may overlap the one that is written.
        other = view_of(scope, view.base, 1, 0)
        head = f"for {counter} in range(min(len({whole}), len({name}))):"
        store = f"{view.name}[{counter}] {scope.pick('=', '+=')} {name}[{counter}] + {value(inner, kind, 0)}"
        return [f"{name} = {other}", head, "    " + store]
    iterable, target = scope.pick("{}", "{}", "reversed({})").format(whole), inner.declare(kind)
    if scope.chance(0.5):
        return loop(scope, inner, [f"for {target} in {iterable}:"])
    return [f"for {target} in {iterable}:", *indent(show(scope.inner(), target, kind))]
