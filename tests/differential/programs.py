"""Writes a whole program from a seed: structs and helpers, and then one kernel."""

import random

from . import comprehensions, local_arrays  # noqa: F401 (importing them adds their forms)
from .dtypes import F64, I64
from .expressions import value
from .helpers import write_helper
from .library import NDT
from .parallel import parallel_loop
from .scope import FLOAT, INT, Program, Scope
from .statements import Lines, indent, new_local, statements

# A star import would put C's `pow` in place of Python's.
HEADER = f"""import dataclasses
import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple
from ndt import kernel, {", ".join(NDT)}
"""
FINAL = "<variables>"  # stands in an early return until they are all known


def kernel_name(seed: int) -> str:
    return f"p{seed}"


def store_variables(scope: Scope) -> Lines:
    """Shows them all where there is no result. Floats go apart, as one NaN would hide the rest."""
    mixed = scope.new_array(I64, 1, written=True).name
    lines = [
        f"{scope.new_array(F64, 1, written=True).name}[-1] = {each.name}"
        if each.kind == FLOAT
        else f"{mixed}[0] = {mixed}[0] * 3 + {each.name}"
        for each in scope.variables
    ]
    return [f"if len({mixed}):", *indent(lines)]


def write_program(seed: int, checked: bool) -> str:
    """With `checked`, it now and then does what has no meaning under --no-check."""
    program = Program(kernel_name(seed), random.Random(seed), checked)
    scope = Scope(program, [], [])
    for _ in range(scope.pick(0, 0, 1, 1, 2)):
        write_helper(program)
    dtypes = [(kind, scope.dtype(kind)) for kind in (INT, INT, FLOAT, scope.kind())]
    scalars = [f"{scope.declare(kind, dtype)}: {dtype}" for kind, dtype in dtypes]
    lines = new_local(scope, INT) + new_local(scope)
    # All variables are returned, in types that hide nothing.
    has_result = scope.chance(0.88)
    first = scope.dtype()
    first_kind = None if first.digits else INT
    scope.result = lambda inner: f"{value(inner, first_kind)}, {FINAL}" if has_result else ""
    known = len(scope.variables)
    if scope.chance(0.4):
        lines += statements(scope, scope.pick(0, 0, 1)) + parallel_loop(scope) + statements(scope, scope.pick(0, 0, 1))
    else:
        lines += statements(scope, scope.pick(2, 3, 4))
    if has_result:
        names = [each.name for each in scope.variables]
        early = ", ".join(names[:known] + ["0"] * len(names[known:]))
        lines = [line.replace(FINAL, early) for line in lines] + [
            f"return {value(scope, first_kind)}, {', '.join(names)}"
        ]
        types = [first.name, *("f64" if each.kind == FLOAT else "i64" for each in scope.variables)]
        result = f"tuple[{', '.join(types)}]"
    else:
        lines, result = lines + store_variables(scope), "None"
    signature = ", ".join([*map(str, scope.arrays), *scalars])
    head = ["@kernel", f"def {program.name}({signature}) -> {result}:"]
    return "\n".join([*program.definitions, *head, *indent(lines), ""])
