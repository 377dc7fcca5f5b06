"""Writes local arrays of numbers and of structs."""

from . import expressions
from .expressions import fill
from .scope import INT, LocalArray, Scope, Struct
from .statements import Lines, form, indent
from .structs import numbers, pick_struct, show_part, store


def item(scope: Scope, array: LocalArray) -> str:
    if scope.chance(0.4):
        return f"{array.name}[{scope.rng.randrange(-array.length, array.length)}]"
    shape = scope.pick("{I} % N", "{I} % N", "i64({I}) % (2 * N) - N")
    return f"{array.name}[{fill(scope, shape.replace('N', str(array.length)), 0)}]"


@form(3)
def new_local_array(scope: Scope) -> Lines:
    element = pick_struct(scope) if scope.chance(0.4) else scope.dtype()
    array, inner = LocalArray(scope.fresh("a"), element, scope.pick(1, 2, 3, 4)), scope.inner()
    lines = [f"{array.name}: Annotated[list[{element}], {array.length}] = []"]
    if scope.chance(0.7):
        counter = inner.declare(INT, assignable=False)
        lines += [
            f"for {counter} in range({array.length}):",
            "    " + store(inner, f"{array.name}[{counter}]", element),
        ]
    scope.objects += (array,)
    return lines + item_store(scope)


@form(8)
def item_store(scope: Scope) -> Lines | None:
    if not (array := scope.find(LocalArray, lambda each: each.assignable)):
        return None
    if scope.chance(0.15):
        first, second = item(scope, array), item(scope, array)
        line = f"{first}, {second} = {second}, {first}"
    else:
        line = store(scope, item(scope, array), array.element)
    if scope.chance(0.5):
        return [line, *show_part(scope, item(scope, array), array.element)]
    each, inner = scope.fresh("e"), scope.inner()
    change = [store(inner, each, array.element)] if type(array.element) is Struct and scope.chance(0.6) else []
    return [line, f"for {each} in {array.name}:", *indent(change + show_part(inner, each, array.element))]


@expressions.form(8)
def item_read(scope: Scope, kind: str, _: int) -> str | None:
    if not (array := scope.find(LocalArray)):
        return None
    options = [each.name for each in numbers(item(scope, array), array.element) if each.kind == kind]
    return options and scope.rng.choice(options)
