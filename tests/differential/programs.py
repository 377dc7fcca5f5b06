"""Writes a whole program from a seed: structs and helpers, and then one kernel."""

import random

from .expressions import element, fitting_literal, value
from .library import NDT
from .parallel import parallel_loop
from .scope import FLOAT, INT, Helper, Program, Scope
from .statements import indent, new_local, statements

# A star import would put C's `pow` in place of Python's.
HEADER = f"import math\nfrom typing import NamedTuple\nfrom ndt import kernel, {', '.join(NDT)}\n"
FINAL = "<variables>"  # stands in an early return until they are all known


def kernel_name(seed: int) -> str:
    return f"p{seed}"


def write_helper(program: Program) -> None:
    scope = Scope(program, [], [], depth=1, pure=program.rng.random() < 0.5)
    name, kind, style = scope.fresh(f"{program.name}_f"), scope.kind(), scope.pick("typed", "typed", "bare", "generic")
    spelled, defaults = [], 0
    for position in range(scope.pick(1, 2, 3)):
        if style == "typed" or position == 2:
            own = scope.kind()
            dtype = scope.dtype(own)
            defaults += bool(defaults or (position and scope.chance(0.6)))
            default = f" = {fitting_literal(scope, dtype)}" if defaults else ""
            spelled.append(f"{scope.declare(own, dtype)}: {dtype}{default}")
        elif style == "generic":
            spelled.append(f"{scope.declare(kind)}: T")
        else:
            spelled.append(scope.declare(scope.kind(), assignable=False))
    parameters = list(scope.variables)
    scope.result = lambda inner: value(inner, kind)
    lines = statements(scope, scope.pick(0, 0, 1))
    if not scope.pure:  # an effect that depends on the order of calls, and that the caller's reads can see
        place = element(scope.inner(regular=True), scope.array(INT, written=True), 0)
        lines.append(f"{place} = {place} * 3 + i32({parameters[0].name})")
    lines.append(f"return {scope.result(scope)}")
    generic = f"[T: {scope.pick('Float', 'Number') if kind == FLOAT else 'DType'}]" if style == "generic" else ""
    result = " -> T" if generic else f" -> {scope.dtype(kind)}" if scope.chance(0.6) else ""
    signature = ", ".join([*map(str, scope.arrays), *spelled])
    program.definitions += [f"def {name}{generic}({signature}){result}:", *indent(lines)]
    program.helpers.append(Helper(name, kind, parameters, defaults, scope.arrays))


def write_program(seed: int, checked: bool) -> str:
    """With `checked`, it now and then does what only --check gives a meaning to."""
    program = Program(kernel_name(seed), random.Random(seed), checked)
    scope = Scope(program, [], [])
    for _ in range(scope.pick(0, 0, 1, 1, 2)):
        write_helper(program)
    dtypes = [(kind, scope.dtype(kind)) for kind in (INT, INT, FLOAT, scope.kind())]
    scalars = [f"{scope.declare(kind, dtype)}: {dtype}" for kind, dtype in dtypes]
    lines = new_local(scope, INT) + new_local(scope)
    # All variables are returned, in types that hide nothing.
    scope.result = lambda inner: f"{value(inner)}, {FINAL}"
    known = len(scope.variables)
    if scope.chance(0.35):
        lines += statements(scope, scope.pick(0, 0, 1)) + parallel_loop(scope) + statements(scope, scope.pick(0, 0, 1))
    else:
        lines += statements(scope, scope.pick(2, 3, 4))
    names = [each.name for each in scope.variables]
    early = ", ".join(names[:known] + ["0"] * len(names[known:]))
    lines = [line.replace(FINAL, early) for line in lines] + [f"return {value(scope)}, {', '.join(names)}"]
    results = [scope.dtype().name, *("f64" if each.kind == FLOAT else "i64" for each in scope.variables)]
    signature = ", ".join([*map(str, scope.arrays), *scalars])
    head = ["@kernel", f"def {program.name}({signature}) -> tuple[{', '.join(results)}]:"]
    return "\n".join([*program.definitions, *head, *indent(lines), ""])
