// Makes operands, finds their types, converts them to IR expressions, and saves them in temporaries where Python's
// order of evaluation needs it. If f may write to x:
//
//     x[0] + f(x)    to    value = x[0]; result = f(x); value + result
#include "check/complex.h"

#include <math.h>

Operand constant_operand(Value value, Span span) {
    return (Operand){OPERAND_CONSTANT, .span = span, .value = value};
}

Operand expr_operand(Expr *expr, Span span) {
    if (expr->kind == EXPR_CONST && is_number(expr->type) && expr->type != T_WEAK) {
        if (expr->type == T_BOOL) return constant_operand(value_bool(expr->integer != 0), span);
        Value value = is_float(expr->type) ? value_float(expr->real) : value_int(expr->integer);
        value.type = expr->type;
        return constant_operand(value, span);
    }
    if (!expr->span.source) expr->span = span;
    return (Operand){OPERAND_EXPR, .span = span, .expr = expr};
}

bool is_constant(Operand operand) {
    return operand.kind == OPERAND_CONSTANT;
}

bool is_list(Operand operand) {
    return operand.kind == OPERAND_LIST || (is_constant(operand) && operand.value.kind == VALUE_LIST);
}

bool is_local_array(Operand operand) {
    const Type *type = operand.kind == OPERAND_EXPR ? operand.expr->type : T_VOID;
    return type->kind == TYPE_BUFFER || (type->kind == TYPE_POINTER && type->length);
}

bool all_constant(Operands operands) {
    EACH(operand, operands)
        if (!is_constant(operand)) return false;
    return true;
}

Operand group_operand(Checker *c, OperandKind kind, Operands items, Span span) {
    if (!all_constant(items)) return (Operand){kind, .span = span, .items = items};
    Values values = {0};
    EACH(item, items) PUSH(c->arena, values, item.value);
    static const ValueKind held[] = {
        [OPERAND_TUPLE] = VALUE_TUPLE, [OPERAND_LIST] = VALUE_LIST, [OPERAND_SLICE] = VALUE_SLICE};
    return constant_operand(value_items(c->ev, held[kind], values), span);
}

const Type *record_type(Operand operand) {
    const Type *type = NULL;
    if (operand.kind == OPERAND_EXPR) type = operand.expr->type;
    if (is_constant(operand) && operand.value.kind == VALUE_TUPLE) type = operand.value.type;
    return type && type->kind == TYPE_TUPLE && type->record ? type : NULL;
}

bool operand_members(Checker *c, Operand operand, Operands *items) {
    *items = (Operands){0};
    if (operand.kind == OPERAND_EXPR) {
        const Type *type = operand.expr->type;
        if (type->kind != TYPE_TUPLE && !is_vector(type)) return false;
        Expr *whole = operand.expr->kind == EXPR_MAKE ? operand.expr : share(c, operand).expr;
        for (int i = 0; i < (is_vector(type) ? type->length : type->fields.count); i++)
            PUSH(c->arena, *items,
                 expr_operand(is_vector(type) ? ir_lane(c->cx, whole, ir_i64(c->cx, i)) : ir_member(c->cx, whole, i),
                              operand.span));
    } else if (is_constant(operand)) {
        if (!value_is_sequence(operand.value)) return false;
        EACH(item, *operand.value.items) PUSH(c->arena, *items, constant_operand(item, operand.span));
    } else {
        EACH(item, operand.items) PUSH(c->arena, *items, item);
    }
    return operand.kind != OPERAND_SLICE;
}

bool operand_items(Checker *c, Operand operand, Operands *items) {
    const Type *record = record_type(operand);
    return !(record && has_trait(record, TRAIT_DATACLASS)) && operand_members(c, operand, items);
}

static const Type *constant_type(Checker *c, Operand operand) {
    Value value = operand.value;
    if (value.type && (value_is_number(value) || value.kind == VALUE_TUPLE)) return value.type;
    if (value_is_builtin(value, "NULL")) return type_pointer(c->cx, T_VOID);
    if (value.kind == VALUE_INT && !type_of_literal(value.integer, NULL))
        require_fit(c->ev, operand.span, T_I64, value);
    switch (value.kind) {
    case VALUE_BOOL: return T_BOOL;
    case VALUE_INT: return type_of_literal(value.integer, NULL);
    case VALUE_FLOAT: return T_WEAK;
    case VALUE_STRING: return T_STRING;
    default: return NULL;
    }
}

const Type *operand_type(Checker *c, Operand operand) {
    if (operand.kind == OPERAND_EXPR) {
        const Type *type = operand.expr->type;
        if (type->kind == TYPE_BUFFER)
            return c->is_library ? type_pointer(c->cx, type->element) : type_buffer_pointer(c->cx, type);
        if (operand.is_literal) return is_complex(type) ? T_WEAK_COMPLEX : T_WEAK;
        return type == T_VOID ? NULL : type;
    }
    if (operand.kind == OPERAND_LIST || operand.kind == OPERAND_SLICE) return NULL;
    if (is_constant(operand) && (operand.value.kind != VALUE_TUPLE || operand.value.type))
        return constant_type(c, operand);

    guard_stack(c->cx, operand.span);
    Operands items;
    Fields fields = {0};
    operand_items(c, operand, &items);
    EACH(item, items) {
        PUSH(c->arena, fields, {NULL, operand_type(c, item)});
        if (!LAST(fields).type) return NULL;
    }
    return fields.count ? type_tuple(c->cx, fields) : NULL;
}

const char *operand_description(Operand operand) {
    switch (operand.kind) {
    case OPERAND_CONSTANT: return value_kind_name(operand.value);
    case OPERAND_EXPR: return operand.expr->type->name;
    case OPERAND_LIST: return "list";
    case OPERAND_SLICE: return "slice";
    default: return "tuple";
    }
}

const Type *harden(Context *cx, const Type *type) {
    if (type == T_WEAK_COMPLEX) return T_C128;
    if (type->kind != TYPE_TUPLE || type->record) return type == T_WEAK ? T_F64 : type;
    Fields fields = {0};
    EACH(field, type->fields) PUSH(&cx->arena, fields, {NULL, harden(cx, field.type)});
    return type_tuple(cx, fields);
}

static Expr *convert_items(Checker *c, Span span, Operands items, const Type *type) {
    int64_t room = type->kind == TYPE_TUPLE ? type->fields.count : type->length;
    if (type == T_DIM3) room = 3;
    if (items.count > room || ((type->kind == TYPE_TUPLE || is_vector(type)) && items.count < room) ||
        (type == T_DIM3 && !items.count))
        fail_at(c->cx, span, "%s cannot be made from %d values", type->name, items.count);

    Exprs members = {0};
    EACH(item, items) {
        Expr *member = NULL;
        if (type == T_DIM3)
            member = convert_index(c, item, "a dim3's extent");
        else if (type->kind == TYPE_TUPLE)
            member = convert(c, item, type->fields.items[item_index].type);
        else
            member = convert_element(c, item, type->element);
        PUSH(c->arena, members, member);
    }

    if (type != T_DIM3) return members.count ? ir_expr(c->cx, EXPR_MAKE, type, members) : ir_zero(c->cx, type);
    while (members.count < 3) PUSH(c->arena, members, ir_i64(c->cx, 1));
    return ir_apply(c->cx, MEANS_DIM3, type, members);
}

static Expr *convert_constant(Checker *c, Operand operand, const Type *type) {
    Value value = operand.value;
    if (is_number(type) && value_is_number(value)) {
        require_fit(c->ev, operand.span, type, value);
        return as_number(c, operand, type);
    }
    if (type == T_STRING && value.kind == VALUE_STRING) return ir_string(c->cx, value.text);
    bool is_null = value_is_builtin(value, "NULL") ||
                   ((value.kind == VALUE_NONE || value.kind == VALUE_LIST) && !value_truth(value));
    return is_null && (type->kind == TYPE_POINTER || type == T_STRING) ? ir_zero(c->cx, type) : NULL;
}

static Expr *convert_expr(Checker *c, Expr *expr, const Type *type) {
    const Type *from = expr->type;
    if (from == type && from->kind != TYPE_BUFFER) return expr;
    if (is_vector(from) && is_vector(type) && from->length == type->length) return ir_cast(c->cx, type, expr);
    if (is_number(from) && is_number(type)) return ir_cast(c->cx, type, expr);
    bool points = (from->kind == TYPE_POINTER || from->kind == TYPE_BUFFER) && type->kind == TYPE_POINTER;
    return points && (from->element == type->element || from->element == T_VOID || type->element == T_VOID)
               ? ir_cast(c->cx, type, expr)
               : NULL;
}

Expr *convert_element(Checker *c, Operand operand, const Type *type) {
    if (is_complex(type) && is_real_or_complex(operand)) return as_complex(c, operand, type);
    if (is_complex_operand(operand) && type == T_BOOL) return operand_truth(c, operand);
    if (is_complex_operand(operand) && is_number(type))
        fail_with_help(c->cx, operand.span, COMPLEX_TO_REAL_HELP, "this is %s where %s is expected",
                       operand_description(operand), type->name);

    Expr *expr = NULL;
    if (is_constant(operand)) expr = convert_constant(c, operand, type);
    if (operand.kind == OPERAND_EXPR) expr = convert_expr(c, operand.expr, type);

    Operands items;
    if (!expr && !is_complex(type) &&
        (type->kind == TYPE_TUPLE || type->kind == TYPE_BUFFER || is_vector(type) || type == T_DIM3) &&
        (record_type(operand) == type ? operand_members : operand_items)(c, operand, &items))
        expr = convert_items(c, operand.span, items, type);
    if (expr && expr->kind == EXPR_MAKE && is_constant(operand) && record_type(operand) &&
        has_trait(type, TRAIT_MUTABLE)) {
        expr->is_global = true;
        expr->span = operand.span;
    }
    if (expr) return expr;

    const char *help =
        type->kind == TYPE_POINTER && operand.kind == OPERAND_EXPR && operand.expr->type->kind == TYPE_ARRAY
            ? "an array may have gaps; if it has none, pass ref(a[0])"
            : NULL;
    fail_with_help(c->cx, operand.span, help, "type mismatch: expected %s, not %s", type->name,
                   operand_description(operand));
}

// Python would keep the fraction, so dropping it has to be asked for.
static void refuse_lost_fraction(Checker *c, Operand operand, const Type *type) {
    if (c->c_numbers || !is_integer(lane_type(type)) || type == T_BOOL) return;
    bool is_real = is_constant(operand) ? operand.value.kind == VALUE_FLOAT && fmod(operand.value.real, 1) != 0
                                        : operand.kind == OPERAND_EXPR && is_float(lane_type(operand.expr->type));
    if (!is_real) return;
    const char *help = is_vector(type) ? NULL : "int(x) drops the fraction, round(x) rounds, and '//' divides integers";
    const char *conversion = is_vector(type) ? type->name : "int";
    fail_with_help(c->cx, operand.span, help, "this is %s where %s is expected: write %s(x)",
                   operand_description(operand), type->name, conversion);
}

Expr *convert(Checker *c, Operand operand, const Type *type) {
    refuse_lost_fraction(c, operand, type);
    return convert_element(c, operand, type);
}

Expr *materialize(Checker *c, Operand operand) {
    const Type *type = operand_type(c, operand);
    if (!type) fail_at(c->cx, operand.span, "this %s has no value at run time", operand_description(operand));
    return convert(c, operand, harden(c->cx, type));
}

Expr *convert_index(Checker *c, Operand operand, const char *what) {
    const Type *type = operand_type(c, operand);
    if (!type || !is_integer(type))
        fail_with_help(c->cx, operand.span, type && is_float(type) ? "'//' divides integers, and int() converts" : NULL,
                       "%s must be an integer, not %s", what, operand_description(operand));
    return convert(c, operand, T_I64);
}

Expr *convert_bound(Checker *c, Operand operand, const char *what) {
    if (is_constant(operand) && operand.value.kind == VALUE_INT && !type_holds(T_I64, operand.value.integer))
        return ir_i64(c->cx, operand.value.integer < 0 ? INT64_MIN : INT64_MAX);
    if (is_constant(operand) || operand_type(c, operand) != T_U64) return convert_index(c, operand, what);
    Exprs args = EXPRS(c->cx, operand.expr, ir_int(c->cx, T_U64, INT64_MAX));
    return ir_cast(c->cx, T_I64, ir_apply(c->cx, MEANS_MIN, T_U64, args));
}

// With checks on, a huge u64 index saturates, since it would otherwise wrap and pass for a count from the end.
Expr *convert_subscript(Checker *c, Operand operand) {
    return (c->checks && !is_constant(operand) ? convert_bound : convert_index)(c, operand, "an index");
}

Expr *operand_truth(Checker *c, Operand operand) {
    Operands only = {&operand, 1, 1};
    if (record_type(operand) && !call_special(c, operand.span, "bool", only, &operand))
        call_special(c, operand.span, "len", only, &operand);
    if (operand.kind == OPERAND_TUPLE && c->is_expansion) return ir_int(c->cx, T_BOOL, operand.items.count > 0);
    if (is_constant(operand))
        return ir_int(c->cx, T_BOOL, value_truth(operand.value) && !value_is_builtin(operand.value, "NULL"));
    if (is_complex_operand(operand)) return complex_truth(c, operand);
    if (operand.kind != OPERAND_EXPR || (!is_number(operand.expr->type) && operand.expr->type->kind != TYPE_POINTER))
        fail_with_help(c->cx, operand.span,
                       vector_among(only) || (operand.kind == OPERAND_EXPR && operand.expr->type->kind == TYPE_ARRAY)
                           ? "use any(), all() or ndt.where()"
                           : "test its length or its items",
                       "%s has no truth value", operand_description(operand));
    return ir_cast(c->cx, T_BOOL, operand.expr);
}

// Whether the expression is cheap enough to repeat.
static bool is_simple(const Expr *expr) {
    if (expr->checks) return false;
    if (expr->kind == EXPR_LANE) return is_simple(ARG(expr, 0)) && is_simple(ARG(expr, 1));
    if (expr->kind == EXPR_FIELD || (expr->kind == EXPR_CAST && !is_vector(expr->type))) return is_simple(ARG(expr, 0));
    return !expr->args.count && expr->kind != EXPR_CALL && expr->kind != EXPR_C_CALL;
}

// Whether the variables that the expression reads keep their values for the rest of the statement.
static bool is_steady(Checker *c, const Expr *expr) {
    if (expr->kind == EXPR_VAR) {
        const Local *local = find_local(c, expr->var->name);
        if (local && local->var == expr->var && local->unsteady) return false;
    }
    EACH(arg, expr->args) // a helper may change a dataclass's fields
        if (!is_steady(c, arg) || (arg->kind == EXPR_VAR && type_is_mutable(arg->type) && expr->kind != EXPR_MAKE))
            return false;
    return true;
}

Expr *with_checks(const Checker *c, Expr *operation, unsigned checks) {
    if (c->checks) operation->checks |= (uint8_t)checks;
    return operation;
}

bool may_fail(Operand operand) {
    return operand.kind == OPERAND_EXPR && ir_has_check(operand.expr);
}

// Which expressions spill() leaves in place. It assigns the others to temporaries.
typedef enum { KEEP_UNCHECKED, KEEP_STEADY, KEEP_SIMPLE, KEEP_NOTHING } Keep;

static bool stays_in_place(Checker *c, Operand operand, Keep keep) {
    const Expr *expr = operand.expr;
    switch (keep) {
    case KEEP_UNCHECKED: return !may_fail(operand);
    case KEEP_STEADY: return !may_fail(operand) && !(ir_expr_effects(expr) & EFFECT_READS) && is_steady(c, expr);
    case KEEP_SIMPLE: return is_simple(expr);
    default: return false;
    }
}

static Operand spill(Checker *c, Operand operand, Keep keep) {
    if (is_constant(operand)) return operand;
    if (operand.kind != OPERAND_EXPR) {
        Operands items = {0};
        EACH(item, operand.items) PUSH(c->arena, items, spill(c, item, keep));
        operand.items = items;
        return operand;
    }

    Expr *expr = operand.expr;
    if (!stays_in_place(c, operand, keep) && expr->type->kind != TYPE_BUFFER) {
        operand.expr = ir_let(c->cx, c->out, operand.span, is_number(expr->type) ? "value" : "held", expr);
        operand.expr->var->is_nameless = true;
    }
    return operand;
}

Operand pin(Checker *c, Operand operand) {
    return spill(c, operand, KEEP_STEADY);
}

Operand keep_checks(Checker *c, Operand operand) {
    return c->checks ? spill(c, operand, KEEP_UNCHECKED) : operand;
}

Operand share(Checker *c, Operand operand) {
    return spill(c, operand, KEEP_SIMPLE);
}

Operand snapshot(Checker *c, Operand operand) {
    return spill(c, operand, KEEP_NOTHING);
}

Operand sequence_call(Checker *c, Expr *call, Span span) {
    call->span = span;
    if (call->type == T_VOID) {
        ir_add(c->cx, c->out, STMT_EVAL, span, EXPRS(c->cx, call));
        return constant_operand(value_none(), span);
    }
    if (ir_expr_effects(call) & EFFECTS_ORDERED) call = ir_let(c->cx, c->out, span, "result", call);
    return expr_operand(call, span);
}
