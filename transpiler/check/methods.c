// Checks what a struct's class adds to its fields: methods, properties, operators, and fields that take any array.
//
//     (a - b).length    to    length(__sub__(a, b))
//     Grid(u, 0.1)      makes a struct whose field `u: np.ndarray` has the type of this u
#include "check/arrays.h"

Value method_of(Checker *c, Operand object, const char *name) {
    const Type *record = record_type(object);
    return record ? class_member(c->ev, record, name) : (Value){0};
}

static Operand call_plain(Checker *c, Span span, Value function, Operands args) {
    return call_value(c, span, function, args, (Strings){0});
}

bool call_special(Checker *c, Span span, const char *name, Operands args, Operand *result) {
    Value method = method_of(c, args.items[0], arena_format(c->arena, "__%s__", name));
    if (method.kind) *result = call_plain(c, span, method, copy_operands(c, args));
    return method.kind;
}

bool apply_struct_operator(Checker *c, Span span, Operator op, Operands operands, Operand *result) {
    if (!c->ev->classes.entries.count || (!record_type(operands.items[0]) && !record_type(LAST(operands))))
        return false;
    const char *name = special_name(op, false), *reflected = special_name(op, true);
    Operands swapped = OPERANDS(c, LAST(operands), operands.items[0]);
    if (name && call_special(c, span, name, operands, result)) return true;
    if (reflected && operands.count == 2 && call_special(c, span, reflected, swapped, result)) return true;
    bool is_negation = op == OP_NE || op == OP_NOT_IN;
    if (!is_negation || !apply_struct_operator(c, span, op == OP_NE ? OP_EQ : OP_IN, operands, result)) return false;
    *result = expr_operand(ir_unary(c->cx, OP_NOT, operand_truth(c, *result)), span);
    return true;
}

bool member_of_class(Checker *c, Span span, Operand object, const char *name, Operand *result) {
    Value member = method_of(c, object, name);
    if (member.kind != VALUE_FUNCTION || member.def->binding == BINDS_NOTHING) {
        *result = constant_operand(member, span);
    } else if (member.def->binding == BINDS_PROPERTY) {
        *result = call_plain(c, span, member, OPERANDS(c, object));
    } else {
        fail_with_help(c->cx, span, "call it, or write a lambda that does", "the method '%s' cannot be kept for later",
                       name);
    }
    return member.kind;
}

const Type *record_for(Checker *c, const Type *record, Operands fields) {
    if (!has_open_fields(record)) return record;
    Fields own = {0};
    EACH(field, record->fields) {
        Operand given = fields.items[field_index];
        bool is_open = field.type == T_ANY_ARRAY || has_open_fields(field.type);
        if (is_open && (field.type == T_ANY_ARRAY ? !is_array(given) : !record_type(given)))
            fail_at(c->cx, given.span, "type mismatch: the field '%s' takes %s, not %s", field.name, field.type->name,
                    operand_description(given));
        if (is_open) field.type = given.expr->type;
        PUSH(c->arena, own, field);
    }
    return specialized_record(c->ev, record, own);
}
