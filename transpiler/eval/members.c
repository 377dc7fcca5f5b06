// Keeps what a struct's class holds beside its fields: methods, properties and constants. Compile-time code can use
// them.
//
//     class Point(NamedTuple):
//         x: float                                Point(1) + Point(2) calls __add__, here and in a kernel
//         def __add__(self, other): ...
#include "eval/internal.h"

const Type ANY_ARRAY_TYPE = {TYPE_OPAQUE, "an array"};

static Value with_binding(const BuiltinCall *c) {
    if (c->args[0].kind != VALUE_FUNCTION)
        fail_at(c->ev->cx, c->span, "%s decorates a function, not %s", c->builtin->name, value_kind_name(c->args[0]));
    Def *def = NEW(c->ev->arena, Def);
    *def = *c->args[0].def;
    def->binding = is_named(c, "property") ? BINDS_PROPERTY : BINDS_NOTHING;
    return (Value){VALUE_FUNCTION, .def = def};
}

const Builtin CLASS_BUILTINS[] = {
    {"property", "function", with_binding}, {"staticmethod", "function", with_binding}, {0}};

const char *special_name(Operator op, bool is_reflected) {
    static const char *const names[][2] = {
        [OP_ADD] = {"add", "radd"},
        [OP_SUB] = {"sub", "rsub"},
        [OP_MUL] = {"mul", "rmul"},
        [OP_DIV] = {"truediv", "rtruediv"},
        [OP_FLOORDIV] = {"floordiv", "rfloordiv"},
        [OP_MOD] = {"mod", "rmod"},
        [OP_POW] = {"pow", "rpow"},
        [OP_MATMUL] = {"matmul", "rmatmul"},
        [OP_SHL] = {"lshift", "rlshift"},
        [OP_SHR] = {"rshift", "rrshift"},
        [OP_BIT_AND] = {"and", "rand"},
        [OP_BIT_XOR] = {"xor", "rxor"},
        [OP_BIT_OR] = {"or", "ror"},
        [OP_EQ] = {"eq", "eq"},
        [OP_NE] = {"ne", "ne"},
        [OP_LT] = {"lt", "gt"},
        [OP_LE] = {"le", "ge"},
        [OP_GT] = {"gt", "lt"},
        [OP_GE] = {"ge", "le"},
        [OP_IN] = {NULL, "contains"},
        [OP_NEG] = {"neg"},
        [OP_POS] = {"pos"},
        [OP_INVERT] = {"invert"},
        [OP_NOT] = {NULL},
    };
    return names[op][is_reflected];
}

// Whether a kernel gives the special method its meaning, or it has none there, as for how a struct prints in Python.
static bool is_known_special(Evaluator *ev, const char *name) {
    const char *bare = arena_string(ev->arena, name + 2, strlen(name) - 4);
    for (Operator op = 0; op <= OP_NOT; op++)
        for (int side = 0; side < 2; side++) {
            const char *known = special_name(op, side);
            if (known &&
                (same_text(known, bare) || (!side && op < OP_EQ && *bare == 'i' && same_text(known, bare + 1))))
                return true;
        }
    return is_one_of(bare, "abs len bool call getitem setitem repr str format hash doc slots");
}

void add_member(Evaluator *ev, Span span, Scope *members, const char *name, Value value) {
    size_t length = strlen(name);
    if (length > 4 && starts_with(name, "__") && same_text(name + length - 2, "__") && !is_known_special(ev, name))
        fail_with_help(ev->cx, span, "write a plain method, or a function that makes the struct",
                       "a struct cannot have %s", name);
    scope_set(ev, members, name, value);
}

Value class_member(Evaluator *ev, const Type *record, const char *name) {
    const Scope *members = map_get_at(&ev->classes, record);
    const Value *member = members ? map_get(&members->names, name) : NULL;
    return member ? *member : (Value){0};
}

bool has_open_fields(const Type *type) {
    EACH(field, type->kind == TYPE_TUPLE ? type->fields : (Fields){0})
        if (has_open_fields(field.type)) return true;
    return type == T_ANY_ARRAY;
}

const Type *specialized_record(Evaluator *ev, const Type *record, Fields fields) {
    Text key = {ev->arena};
    text_format(&key, "struct %p", (const void *)record);
    EACH(field, fields) text_format(&key, " %p", (const void *)field.type);
    Type *type = map_get(&ev->cx->types, key.data);
    if (type) return type;
    type = type_record(ev->cx, record->record, fields);
    type->traits = record->traits;
    map_set(ev->arena, &ev->cx->types, key.data, type);
    if (map_get_at(&ev->classes, record)) map_set_at(ev->arena, &ev->classes, type, map_get_at(&ev->classes, record));
    return type;
}

// Its arguments are the method, the struct, and then those of the call.
static Value call_method(const BuiltinCall *c) {
    return forward_call(c, c->args[0], c->args[1], c->args[2]);
}

Value struct_member(Evaluator *ev, Span span, Value object, const char *name) {
    static const Builtin bound = {"method", "method *args **keywords", call_method};
    bool is_class = object.kind == VALUE_FUNCTION && object.def->record;
    const Type *record = is_class ? object.def->record : object.kind == VALUE_TUPLE ? object.type : NULL;
    Value member = record ? class_member(ev, record, name) : (Value){0};
    if (is_class || member.kind != VALUE_FUNCTION || member.def->binding == BINDS_NOTHING) return member;
    if (member.def->binding == BINDS_PROPERTY) return call_with(ev, span, member, object);
    return value_items(ev, VALUE_BOUND, (Values){(Value[]){{VALUE_BUILTIN, .builtin = &bound}, member, object}, 3, 3});
}

Value struct_operation(Evaluator *ev, Span span, Operator op, Values operands) {
    for (int side = 0; side < operands.count && ev->classes.entries.count; side++) {
        const char *name = special_name(op, side);
        Value object = operands.items[side];
        Value method = name && object.kind == VALUE_TUPLE
                           ? struct_member(ev, span, object, arena_format(ev->arena, "__%s__", name))
                           : (Value){0};
        if (method.kind)
            return operands.count == 1 ? value_call(ev, span, method, (Values){0}, (Strings){0})
                                       : call_with(ev, span, method, operands.items[!side]);
    }
    Value equal = op == OP_NE ? struct_operation(ev, span, OP_EQ, operands) : (Value){0};
    return equal.kind ? value_bool(!value_truth(equal)) : equal;
}
