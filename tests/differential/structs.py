"""Writes structs. Names, helpers and the elements of local arrays share dataclasses, and change them."""

from . import expressions
from .dtypes import DType
from .expressions import assignable, call_of, condition, fill, helper_call
from .scope import INT, LocalArray, Record, Scope, Struct, Variable, kind_of
from .statements import Lines, form, show, update


def pick_struct(scope: Scope) -> Struct:
    known = scope.program.structs
    return scope.rng.choice(known) if known and scope.chance(0.7) else define(scope, nests=scope.chance(0.35))


def define(scope: Scope, nests: bool) -> Struct:
    fields = {name: scope.dtype() for name in "abc"[: scope.pick(1, 2, 2, 3) if not nests else 2]}
    if nests:
        fields[scope.pick(*fields)] = define(scope, nests=False)
    struct = Struct(scope.fresh(f"{scope.program.name}_S"), fields, mutable=scope.chance(0.7))
    scope.program.definitions += struct.definition()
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


def existing(scope: Scope, struct: Struct) -> list[tuple[str, bool]]:
    """Each one within reach, and whether it may be changed here."""
    wholes = [(each.name, each.struct, each.assignable) for each in scope.objects if type(each) is Record]
    for each in scope.objects:
        if type(each) is LocalArray:
            position = scope.pick(each.length - 1, fill(scope, f"{{I}} % {each.length}", -1))
            wholes.append((f"{each.name}[{position}]", each.element, each.assignable))
    return [(text, own) for name, whole, own in wholes for text, kind in parts(name, whole) if kind is struct]


def copy_of(text: str, kind: DType | Struct, changes: dict[str, str] | None = None) -> str:
    """A copy that shares no dataclass with the original."""
    if type(kind) is DType:
        return text
    inner = {name: copy_of(f"{text}.{name}", field) for name, field in kind.fields.items() if type(field) is Struct}
    return replaced(text, kind, {**inner, **(changes or {})})


def replaced(text: str, struct: Struct, changes: dict[str, str]) -> str:
    if struct.mutable:
        return f"dataclasses.replace({', '.join([text, *keywords(changes)])})"
    return f"{text}._replace({', '.join(keywords(changes))})" if changes else text


def keywords(values: dict[str, str]) -> list[str]:
    return [f"{name}={text}" for name, text in values.items()]


def field_value(scope: Scope, kind: DType | Struct, depth: int) -> str:
    """Seldom a dataclass that has another holder, since a change to such a one may be refused."""
    if type(kind) is Struct:
        return struct_value(scope if scope.chance(0.15) else scope.read_only(), kind, depth)
    return assignable(scope, Variable("", kind_of(kind), kind), depth)


def struct_value(scope: Scope, struct: Struct, depth: int) -> str:
    """It is an existing object only where the scope may change that."""

    def fields(count: int) -> dict[str, str]:
        chosen = scope.rng.sample(list(struct.fields), count)
        return {name: field_value(scope, struct.fields[name], depth) for name in chosen}

    if depth and scope.chance(0.5) and (call := helper_call(scope, struct, 0)):
        return call
    if depth and scope.chance(0.1):
        return f"({struct_value(scope, struct, 0)} if {condition(scope)} else {struct_value(scope, struct, 0)})"
    if (known := existing(scope, struct)) and scope.chance(0.8):
        old, may_change = scope.rng.choice(known)
        if scope.chance(0.7):
            return old if may_change else copy_of(old, struct)
        copy = replaced if may_change and scope.chance(0.15) else copy_of
        return copy(old, struct, fields(scope.rng.randint(1, len(struct.fields))))
    if scope.chance(0.4):
        return f"{struct}({', '.join(keywords(fields(len(struct.fields))))})"
    return f"{struct}({', '.join(field_value(scope, kind, depth) for kind in struct.fields.values())})"


def store(scope: Scope, text: str, kind: DType | Struct) -> str:
    """To the whole or to a part."""
    options = parts(text, kind, stored=True)
    place, part = scope.rng.choice(options + options[1:])
    if type(part) is DType:
        return update(scope, place, part)
    return f"{place} = {(struct_value if place == text else field_value)(scope, part, 1)}"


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


@form(10)
def second_name(scope: Scope) -> Lines | None:
    """Changes an object through one name, and shows it through whichever had it before."""
    known = [(struct, text) for struct in scope.program.structs for text, own in existing(scope, struct) if own]
    if not known:
        return None
    struct, text = scope.rng.choice(known)
    name = declare_record(scope, struct).name
    changed = scope.pick(name, name if "." in text else text)
    return [f"{name} = {text}", store(scope, changed, struct), *show_part(scope, text, struct)]


@form(12)
def changed_by_helper(scope: Scope) -> Lines | None:
    helpers = [each for each in scope.program.helpers if each.struct and (each.pure or not scope.pure)]
    if not helpers or scope.regular:
        return None
    helper = scope.rng.choice(helpers)
    text = struct_value(scope, helper.struct, 0)
    name = declare_record(scope, helper.struct).name
    call = call_of(scope, helper, 1)
    used = [call] if type(helper.kind) is Struct else show(scope, call, helper.kind)
    return [f"{name} = {text}", *used, *show_part(scope, name, helper.struct)]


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
