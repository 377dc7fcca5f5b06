"""Writes accesses that several iterations of a prange make to one element. The result must be that of a serial loop."""

from .dtypes import F32, F64, I32, I64, INTEGERS, U32, U64, DType
from .expressions import condition, element, fill, index, value
from .reductions import Reduction, comparable, integer_term, small_whole
from .scope import INT, Forms, Scope, Variable, kind_of
from .statements import Lines, indent
from .statements import form as statement_form

form = Forms()


def operations(scope: Scope, dtype: DType) -> list[str]:
    """Mostly ones that commute with each other."""
    known = ["+", "+", "-", "min", "max", *([] if dtype.digits else "*&|^")]
    return [scope.rng.choice(known) for _ in range(scope.pick(1, 1, 1, 1, 2))]


def term(scope: Scope, dtype: DType, op: str) -> str:
    if op.isalpha():
        return comparable(scope, dtype)
    return small_whole(scope, dtype) if dtype.digits else integer_term(scope, op)


def combine(scope: Scope, place: str, op: str, text: str) -> str:
    if not op.isalpha():
        return scope.pick(*[f"{place} {op}= {text}"] * 3, f"{place} = {place} {op} ({text})")
    compared = f"if {text} {'<' if op == 'min' else '>'} {place}: {place} = {text}"
    return scope.pick(*[f"{place} = {op}({place}, {text})"] * 3, compared)


@form(8)
def array_update(scope: Scope) -> Reduction:
    dtype = scope.rng.choice([*INTEGERS, I32, I64, F32, F32, F64])
    array, ops = scope.new_array(dtype, scope.pick(1, 1, 2), written=True, prefix="shared"), operations(scope, dtype)
    row, column = scope.fresh("v"), scope.fresh("v")
    starts = [f"for {column} in range({array.name}.shape[-1]):", f"    {array.name}[{column}] = {column} % 5"]
    if array.rank == 2:
        starts = [f"for {row} in range(len({array.name})):", *indent(starts)]
        starts[-1] = starts[-1].replace(f"[{column}]", f"[{row}, {column}]")

    def update(inner: Scope) -> str:
        inner, op = inner.read_only(repeated=True), inner.rng.choice(ops)
        if inner.regular or inner.chance(0.7):
            return combine(inner, element(inner, array, 1), op, term(inner, dtype, op))
        helper = inner.fresh(f"{inner.program.name}_f")
        inner.program.definitions += [f"def {helper}(shared, k, x):", "    " + combine(inner, "shared[k]", op, "x")]
        view = array.name + f"[{index(inner, f'len({array.name})', inner.rows, 0)}]" * (array.rank - 1)
        position = index(inner, f"{array.name}.shape[-1]", inner.columns, 1)
        return f"{helper}({view}, {position}, {term(inner, dtype, op)})"

    # Floats start as small whole numbers, so that their sums are exact.
    return Reduction(starts if dtype.digits else [], [], update)


@form(2)
def local_update(scope: Scope) -> Reduction:
    name, dtype, length = scope.fresh("a"), scope.pick(I32, I64, U32, F32), scope.pick(1, 2, 4)
    ops = operations(scope, dtype)

    def update(inner: Scope) -> str:
        inner, op = inner.read_only(repeated=True), inner.rng.choice(ops)
        position = inner.pick("0", "-1", *[fill(inner, f"{{I}} % {length}", 1)] * 3)
        return combine(inner, f"{name}[{position}]", op, term(inner, dtype, op))

    totals = [Variable(f"{name}[{n}]", kind_of(dtype), dtype, assignable=False) for n in sorted({0, length - 1})]
    return Reduction([f"{name}: Annotated[list[{dtype}], {length}] = []"], totals, update)


@form(4)
def atomic(scope: Scope) -> Reduction:
    array = scope.new_array(scope.pick(I32, I64, U32, U64), 1, written=True, prefix="atomic")
    function = "atomic_" + scope.pick("add", "sub", "and", "or", "xor", "min", "max")
    return Reduction([], [], lambda at: f"{function}(ref({element(at, array, 1)}), {array.dtype}({value(at, INT, 1)}))")


@statement_form(1.5)
def chain(scope: Scope) -> Lines | None:
    """A prange in which an iteration may use what another writes. If that is certain, the loop is refused."""
    if scope.pure or scope.depth < 2:
        return None
    name = scope.new_array(scope.pick(I32, I64, U64), 1, written=True, prefix="chain").name
    inner, gap = scope.read_only(pure=True), scope.fresh("v")
    start = f"{gap} = {fill(scope, scope.pick('i64({I}) % 3 - 1', 'i64({I}) % 70 - 35', 'i64({I} & 1)'), 1)}"
    i = inner.declare(INT, assignable=False)
    shapes = ["{i}", "{i}", "{i} + {gap}", "{i} + {gap}", "2 * {i}", "2 * {i} + {gap}", "2 * {i} + 1", "{gap} * {i}"]
    shapes += ["{gap} - {i}", "{gap}", "{i} + len({name}) // 2"]
    written, read = (scope.rng.choice(shapes).format(i=i, gap=gap, name=name) for _ in range(2))
    if scope.chance(0.3):  # data says where to read, and sometimes where to store too
        read = fill(inner, f"{{I}} % len({name})", 1)
        written = scope.pick(written, read)
    low = scope.pick("0", "0", f"-len({name})")
    tests = [f"{low} <= {at} < len({name})" for at in (written, read)] + [condition(inner)] * scope.chance(0.3)
    store = f"{name}[{written}] {scope.pick('=', '=', '+=')} {name}[{read}] * 3 + {i}"
    head = f"for {i} in prange({scope.pick('len({})', 'len({}) // 2', '1, len({}), 2').format(name)}):"
    return [start, head, f"    if {' and '.join(tests)}:", f"        {store}"]


@statement_form(0.7)
def segments(scope: Scope) -> Lines | None:
    """A prange over the stretches between offsets, which overlap where the offsets fall."""
    if scope.pure or scope.depth < 2:
        return None
    ends, name = (scope.new_array(dtype, 1, True, "chain").name for dtype in (I32, I64))
    k, i, j, gap = (scope.fresh("v") for _ in range(4))
    fall = fill(scope, scope.pick("0", "{I} & 3"), 0)
    return [
        f"{gap} = i64{fall}",
        f"for {k} in range(len({ends})):",
        f"    {ends}[{k}] = max({k} - {gap} * ({k} % 3), 0)",
        f"for {i} in prange(len({ends}) - 1):",
        f"    for {j} in range({ends}[{i}], {ends}[{i} + 1]):",
        f"        {name}[{j}] = {name}[{j}] * 3 + {i}",
    ]
