"""Writes the functions that a kernel calls."""

from collections.abc import Callable

from .expressions import element, fill, fitting_literal, number_arguments, value
from .parallel import parallel_loop, parallel_total
from .scope import FLOAT, INT, Helper, Program, Record, Scope, Struct, View
from .statements import Lines, indent, show, statements
from .structs import declare_record, field_store, pick_struct, struct_value
from .views import view_loop, view_of

ARRAYS = "<arrays>"  # stands in a recursive call until they are all known
Leading = tuple[str, Callable[[Scope], str], str]  # the parameter, what writes its argument, and a recursive call's


def view_parameter(scope: Scope) -> Leading:
    """It may overlap the function's other arrays, which share its base."""
    view = View(scope.fresh("w"), scope.array(written=not scope.pure and scope.chance(0.6)), 1)
    scope.objects += (view,)
    spelled = f"{view.name}: Array1[{view.base.dtype}]"
    return spelled, lambda caller: view_of(caller, view.base, 1, 0), view.name + scope.pick("[1:]", "[::-2]")


def struct_parameter(scope: Scope, struct: Struct | None = None) -> Leading:
    record = declare_record(scope, struct or pick_struct(scope))
    return f"{record.name}: {record.struct}", lambda caller: struct_value(caller, record.struct, 0), record.name


def number_parameters(scope: Scope, style: str, kind: str) -> tuple[list[str], int]:
    """Their text, and how many have a default."""
    spelled, defaults = [], 0
    for position in range(scope.pick(1, 2, 3)):
        if style == "typed" or position == 2:
            own = scope.kind()
            dtype = scope.dtype(own)
            defaults += bool(defaults or (position and scope.chance(0.6)))
            default = f" = {fitting_literal(scope, dtype)}" if defaults else ""
            spelled.append(f"{scope.declare(own, dtype)}: {dtype}{default}")
        elif style == "generic":
            spelled.append(f"{scope.declare(kind, generic=True)}: T")
        else:
            spelled.append(scope.declare(scope.kind(), assignable=False))
    return spelled, defaults


def recursion(scope: Scope, helper: Helper, leading: list[Leading]) -> Lines:
    """Adds the parameter that bounds it."""
    left = scope.fresh("n")
    leading.append((f"{left}: int", lambda caller: fill(caller, "{I} & 3", 0), f"{left} - 1"))
    args = [onward for _, _, onward in leading] + number_arguments(scope, helper, 1)
    call = f"{helper.name}({ARRAYS}{', '.join(args)})"
    keeps = helper.kind in (INT, FLOAT) and scope.chance(0.7)
    return [f"if {left} > 0:", *indent(show(scope.inner(), call, helper.kind) if keeps else [f"return {call}"])]


def body(scope: Scope, helper: Helper) -> Lines:
    lines = statements(scope, scope.pick(0, 0, 1))
    if scope.find(View):
        lines += view_loop(scope)
    if scope.find(Record):
        lines += field_store(scope) or []
    if scope.chance(0.12):
        lines += parallel_total(scope) if scope.pure else parallel_loop(scope)
    if not scope.pure:  # an effect that depends on the order of calls, and that the caller's reads can see
        place = element(scope.inner(regular=True), scope.array(INT, written=True), 0)
        lines.append(f"{place} = {place} * 3 + i32({helper.parameters[0].name})")
    return lines


def write_helper(program: Program) -> None:
    scope = Scope(program, [], [], depth=1, pure=program.rng.random() < 0.5)
    name, kind, style = scope.fresh(f"{program.name}_f"), scope.kind(), scope.pick("typed", "typed", "bare", "generic")
    spelled, defaults = number_parameters(scope, style, kind)
    helper = Helper(name, kind, [], list(scope.variables), defaults, scope.arrays, scope.pure)
    leading = [
        write(scope) for write, share in ((view_parameter, 0.2), (struct_parameter, 0.35)) if scope.chance(share)
    ]
    if record := scope.find(Record):
        helper.struct = record.struct
        if scope.chance(0.3):  # callers often pass one object as both
            leading.append(struct_parameter(scope, record.struct))
    if style != "generic" and record and scope.chance(0.5):
        helper.kind, scope.result = record.struct, lambda inner: struct_value(inner, record.struct, 1)
    else:
        scope.result = lambda inner: value(inner, kind)
    recursive = style == "typed" and scope.chance(0.2)
    lines = body(scope, helper) + (recursion(scope, helper, leading) if recursive else [])
    lines.append(f"return {scope.result(scope)}")
    lines = [line.replace(ARRAYS, "".join(f"{array.name}, " for array in scope.arrays)) for line in lines]
    generic = f"[T: {scope.pick('Float', 'Number') if kind == FLOAT else 'DType'}]" if style == "generic" else ""
    annotation = scope.dtype(kind) if helper.kind == kind else helper.kind
    result = " -> T" if generic else f" -> {annotation}" if recursive or scope.chance(0.6) else ""
    signature = ", ".join([*map(str, scope.arrays), *(text for text, _, _ in leading), *spelled])
    program.definitions += [f"def {name}{generic}({signature}){result}:", *indent(lines)]
    helper.leading = [write for _, write, _ in leading]
    program.helpers.append(helper)
