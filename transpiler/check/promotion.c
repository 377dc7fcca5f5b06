// NumPy 2's rules for the dtype of an operation on arrays, which differ from those of a kernel's numbers in numbers.c.
//
//     int32 array + float32 array    is float64, which holds both
//     float32 array * 0.1            is float32: Python's own numbers take the dtype beside them, within a kind
//     float32 array * x[i]           is float64 if x is, since an element is one of NumPy's numbers
#include "check/arrays.h"

typedef enum { KIND_BOOL, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT, KIND_COMPLEX } Kind;

static Kind kind_of(const Type *type) {
    if (is_complex(type)) return KIND_COMPLEX;
    if (is_float(type)) return KIND_FLOAT;
    if (type == T_BOOL) return KIND_BOOL;
    return is_signed(type) ? KIND_SIGNED : KIND_UNSIGNED;
}

// Returns the smallest float that holds the type's values, or those of its parts.
static const Type *float_for(const Type *type) {
    if (is_complex(type)) return type->fields.items[0].type;
    if (is_float(type)) return type;
    if (type_bits(type) == 8) return &NUMBER_TYPES[NDT_F16];
    return type_bits(type) == 16 ? T_F32 : T_F64;
}

static const Type *complex_for(const Type *real) {
    return type_of_dtype(real == T_F64 ? NDT_C128 : NDT_C64);
}

static const Type *promote(Checker *c, const Type *a, const Type *b) {
    if (!a || a == b || a == T_BOOL) return b;
    if (b == T_BOOL) return a;
    if (is_integer(a) && is_integer(b))
        return is_signed(a) != is_signed(b) && (a == T_U64 || b == T_U64) ? T_F64 : type_mix(c->cx, a, b);
    const Type *real = type_mix(c->cx, float_for(a), float_for(b));
    return is_complex(a) || is_complex(b) ? complex_for(real) : real;
}

// Whether the operand is Python's own int, float or complex, whose type is `type`.
static bool is_weak(Operand operand, const Type *type) {
    if (is_array(operand) || operand.is_numpy_number) return false;
    return type == T_I64 || type == T_F64 || type == complex_for(T_F64) ||
           (is_value(operand, VALUE_INT) && !operand.value.type);
}

static const Type *named_dtype(Checker *c, Operand operand) {
    if (!is_value(operand, VALUE_STRING)) return is_constant(operand) ? value_number_type(operand.value, false) : NULL;
    const char *name = operand.value.text;
    for (int dtype = 0; dtype < NDT_DTYPE_COUNT; dtype++)
        if (same_text(name, ndt_dtypes[dtype].numpy_name)) return type_of_dtype(dtype);
    const Type *type = value_number_type(scope_find(NULL, name), false);
    if (!type)
        fail_with_help(c->cx, operand.span, "write one such as np.float32", "'%s' is not a dtype that a kernel has",
                       name);
    return type;
}

const Type *result_type(Checker *c, Operands operands) {
    const Type *strong = NULL, *weak = NULL;
    EACH(operand, operands) {
        const Type *named = named_dtype(c, operand), *type = named ? named : operand_type(c, operand);
        if (type && !named) type = is_array(operand) ? type->element : harden(c->cx, type);
        if (!type || !(is_number(type) || is_complex(type)))
            fail_at(c->cx, operand.span, "expected a number or an array of numbers, not %s",
                    operand_description(operand));
        if (named || !is_weak(operand, type))
            strong = promote(c, strong, type);
        else if (!weak || kind_of(type) > kind_of(weak))
            weak = type;
    }
    if (!weak || !strong) return strong ? strong : weak;
    if (is_complex(weak) && is_float(strong)) return complex_for(strong);
    bool is_higher = is_integer(weak) ? strong == T_BOOL : kind_of(weak) > kind_of(strong);
    return is_higher ? weak : strong;
}

const Type *smallest_holder(Checker *c, const Type *type, Values allowed) {
    static const ndt_dtype order[] = {NDT_I8,  NDT_U8,  NDT_I16, NDT_U16, NDT_I32, NDT_U32, NDT_I64,
                                      NDT_U64, NDT_F16, NDT_F32, NDT_F64, NDT_C64, NDT_C128};
    for (int i = -1; i < COUNT_OF(order); i++) {
        const Type *candidate = i < 0 ? type : type_of_dtype(order[i]);
        EACH(member, allowed)
            if (member.type == candidate && promote(c, type, candidate) == candidate) return candidate;
    }
    return allowed.count ? NULL : type;
}

bool is_same_kind(const Type *from, const Type *to) {
    return kind_of(from) <= kind_of(to);
}

Operand fit_number(Checker *c, Operand number, const Type *type) {
    Context *cx = c->cx;
    bool is_narrowed = is_integer(type) && type != T_BOOL && type != T_I64 && operand_type(c, number) == T_I64;
    if (is_narrowed && !is_constant(number) && !number.is_numpy_number && (c->checks || c->is_expansion)) {
        Expr *outside = ir_binary(cx, OP_LT, number.expr, ir_int(cx, T_I64, type_lowest(type)));
        if (type != T_U64)
            outside =
                ir_binary(cx, OP_OR, outside, ir_binary(cx, OP_GT, number.expr, ir_int(cx, T_I64, type_highest(type))));
        ir_fail(cx, &ir_if(cx, c->out, number.span, outside)->body, number.span,
                arena_format(c->arena, "OverflowError: Python integer %%lld out of bounds for %s",
                             ndt_dtypes[type->dtype].numpy_name),
                EXPRS(cx, number.expr));
    }
    bool may_refuse = is_integer(type) && type != T_BOOL && is_value(number, VALUE_INT) && !number.is_numpy_number;
    Operand fitted = may_refuse ? expr_operand(convert_element(c, number, type), number.span)
                                : call_conversion(c, number.span, type, OPERANDS(c, number));
    fitted.is_numpy_number = true;
    return fitted;
}

bool apply_as_numpy(Checker *c, Span span, Operator op, Operands operands, Operand *result) {
    bool is_from_numpy = false, all_bools = true;
    EACH(operand, operands) is_from_numpy |= operand.is_from_numpy;
    if (!is_from_numpy && op != OP_INVERT) return false;
    EACH(operand, operands) {
        if (is_value(operand, VALUE_INT) && !operand.value.type && !type_holds(T_I64, operand.value.integer) &&
            !type_holds(T_U64, operand.value.integer))
            return false;
        const Type *type = operand_type(c, operand);
        if (!type || !is_number(type) || (!operand.is_numpy_number && !is_constant(operand))) return false;
        all_bools &= type == T_BOOL;
    }
    if (op == OP_INVERT && all_bools && operands.items[0].is_numpy_number) {
        *result = expr_operand(ir_unary(c->cx, OP_NOT, operand_truth(c, operands.items[0])), span);
        return true;
    }
    if (!is_from_numpy || (op >= OP_EQ && op <= OP_IS_NOT) || op == OP_NOT) return false;
    const Type *type = result_type(c, operands);
    if (type == T_BOOL && op != OP_ADD && op != OP_MUL) return false;
    if (op == OP_DIV && is_integer(type)) type = T_F64;
    Operands converted = {0};
    EACH(operand, operands) {
        if (is_value(operand, VALUE_INT) && is_integer(type) && !type_holds(type, operand.value.integer)) return false;
        bool stays = is_constant(operand) || !is_float(type);
        PUSH(c->arena, converted, stays ? operand : call_conversion(c, span, type, OPERANDS(c, operand)));
    }
    Operand first = converted.items[0];
    *result = operands.count == 1 ? apply_unary(c, span, op, first) : apply_binary(c, span, op, first, LAST(converted));
    if (is_float(operand_type(c, *result)) == is_float(type))
        *result = call_conversion(c, span, type, OPERANDS(c, *result));
    return true;
}
