// Float literals that pass through a helper's parameters.
//
// A literal takes the type of the other operand, and it still does so inside a helper:
//
//     def scale(s, x):        scale(0.1, x) multiplies in f32 where x is f32,
//         return s * x        as 0.1 * x does.
//
// The helper gets an instance in which the parameter is an f64 that reads as a literal. So does what is computed from
// such parameters and other literals alone, if it is the helper's result or goes to a local that is assigned once.
#include "check/complex.h"

bool is_literal(Operand operand) {
    if (is_constant(operand) && value_is_complex(operand.value)) return operand.value.type == T_WEAK_COMPLEX;
    return operand.is_literal || (is_constant(operand) && !operand.value.type && operand.value.kind != VALUE_BOOL);
}

bool holds_literal(Operand operand) {
    if (operand.kind == OPERAND_TUPLE)
        EACH(item, operand.items)
            if (holds_literal(item)) return true;
    return is_literal(operand);
}

bool holds_passed(Operand operand) {
    if (operand.kind == OPERAND_TUPLE)
        EACH(item, operand.items)
            if (holds_passed(item)) return true;
    return operand.is_passed;
}

Operand with_literals(Checker *c, Operand value, const Type *pattern) {
    if (pattern == harden(c->cx, pattern)) return value;
    if (part_type(pattern) == T_WEAK) {
        value.is_literal = value.is_passed = true;
        return value;
    }
    Operands items;
    operand_items(c, value, &items);
    EACH(item, items) items.items[item_index] = with_literals(c, item, pattern->fields.items[item_index].type);
    return group_operand(c, OPERAND_TUPLE, items, value.span);
}

Operand derived_from(Operand result, Operands operands) {
    bool is_passed = false;
    EACH(operand, operands) {
        if (!is_literal(operand)) return result;
        is_passed |= operand.is_passed;
    }
    if (is_passed && result.kind == OPERAND_EXPR && part_type(result.expr->type) == T_F64)
        result.is_literal = result.is_passed = true;
    return result;
}
