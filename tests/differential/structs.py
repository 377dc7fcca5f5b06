"""Writes structs. A read follows each store to a field, as a store that would be lost is refused."""

from . import expressions
from .dtypes import DType
from .expressions import assignable, condition, helper_call
from .scope import INT, LocalArray, Record, Scope, Struct, Variable, kind_of
from .statements import Lines, form, indent, show, update


def pick_struct(scope: Scope) -> Struct:
    known = scope.program.structs
    return scope.rng.choice(known) if known and scope.chance(0.7) else define(scope, nests=scope.chance(0.35))


def define(scope: Scope, nests: bool) -> Struct:
    fields = {name: scope.dtype() for name in "abc"[: scope.pick(1, 2, 2, 3) if not nests else 2]}
    if nests:
        fields[scope.pick(*fields)] = define(scope, nests=False)
    struct = Struct(scope.fresh(f"{scope.program.name}_S"), fields, mutable=scope.chance(0.7))
    head = ["@dataclass", f"class {struct}:"] if struct.mutable else [f"class {struct}(NamedTuple):"]
    scope.program.definitions += [*head, *indent([f"{name}: {kind}" for name, kind in fields.items()])]
    scope.program.structs.append(struct)
    return struct


def parts(text: str, kind: DType | Struct, stored: bool = False) -> list[tuple[str, DType | Struct]]:
    """The whole and all that is in it, or with `stored` what can be assigned."""
    fields = kind.fields if type(kind) is Struct and (kind.mutable or not stored) else {}
    return [(text, kind), *(part for name, field in fields.items() for part in parts(f"{text}.{name}", field, stored))]


def numbers(text: str, kind: DType | Struct) -> list[Variable]:
    return [Variable(name, kind_of(part), part, False) for name, part in parts(text, kind) if type(part) is DType]


def declare_record(scope: Scope, struct: Struct) -> Record:
    record = Record(scope.fresh("s"), struct)
    scope.objects += (record,)
    scope.variables += numbers(record.name, struct)
    return record


def existing(scope: Scope, struct: Struct) -> list[str]:
    wholes = [(each.name, each.struct) for each in scope.objects if type(each) is Record]
    wholes += [(f"{each.name}[{each.length - 1}]", each.element) for each in scope.objects if type(each) is LocalArray]
    return [text for whole in wholes for text, kind in parts(*whole) if kind is struct]


def field_value(scope: Scope, kind: DType | Struct, depth: int) -> str:
    if type(kind) is Struct:
        return struct_value(scope, kind, depth)
    return assignable(scope, Variable("", kind_of(kind), kind), depth)


def struct_value(scope: Scope, struct: Struct, depth: int) -> str:
    def keywords(count: int) -> str:
        chosen = scope.rng.sample(list(struct.fields), count)
        return ", ".join(f"{name}={field_value(scope, struct.fields[name], depth)}" for name in chosen)

    if depth and scope.chance(0.5) and (call := helper_call(scope, struct, 0)):
        return call
    if depth and scope.chance(0.1):
        return f"({struct_value(scope, struct, 0)} if {condition(scope)} else {struct_value(scope, struct, 0)})"
    if (known := existing(scope, struct)) and scope.chance(0.75):
        old = scope.rng.choice(known)
        if scope.chance(0.5):
            return old
        changes = keywords(scope.rng.randint(1, len(struct.fields)))
        return f"dataclasses.replace({old}, {changes})" if struct.mutable else f"{old}._replace({changes})"
    if scope.chance(0.4):
        return f"{struct}({keywords(len(struct.fields))})"
    return f"{struct}({', '.join(field_value(scope, kind, depth) for kind in struct.fields.values())})"


def store(scope: Scope, text: str, kind: DType | Struct) -> str:
    """To the whole or to a part."""
    options = parts(text, kind, stored=True)
    place, part = scope.rng.choice(options + options[1:])
    return update(scope, place, part) if type(part) is DType else f"{place} = {struct_value(scope, part, 1)}"


def show_part(scope: Scope, text: str, kind: DType | Struct) -> Lines:
    variable = scope.rng.choice(numbers(text, kind))
    return show(scope, variable.name, variable.kind)


@form(4)
def new_record(scope: Scope) -> Lines:
    struct = pick_struct(scope)
    text = struct_value(scope, struct, 1)
    lines = [f"{declare_record(scope, struct).name} = {text}"]
    return lines + (field_store(scope) if scope.chance(0.6) else [])


@form(10)
def field_store(scope: Scope) -> Lines | None:
    if not (record := scope.find(Record, lambda each: each.assignable)):
        return None
    line = store(scope, record.name, record.struct)
    lines = [f"if {condition(scope)}:", "    " + line] if scope.chance(0.25) else [line]
    return lines + show_part(scope, record.name, record.struct)


@expressions.form(5)
def equality(scope: Scope, kind: str, _: int) -> str | None:
    if kind != INT or not (record := scope.find(Record)):
        return None
    return f"({record.name} {scope.pick('==', '!=')} {struct_value(scope, record.struct, 0)})"


@expressions.form(8)
def returned_field(scope: Scope, kind: str, depth: int) -> str | None:
    structs = [each.kind for each in scope.program.helpers if type(each.kind) is Struct]
    if not structs or not (call := helper_call(scope, struct := scope.rng.choice(structs), depth)):
        return None
    options = [each.name for each in numbers(call, struct) if each.kind == kind]
    return options and scope.rng.choice(options)
