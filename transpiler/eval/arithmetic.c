// Operators on compile-time values. Python's integers are exact or refused; fixed-width numbers follow kernels' rules.
#include "eval/internal.h"

#include <math.h>

#define INTEGER_LIMIT ((BigInt)1 << 126)

static _Noreturn void refuse_size(Evaluator *ev, Span span) {
    fail_at(ev->cx, span, "this integer is too large: constants must stay below 2**126");
}

Value exact_integer(Evaluator *ev, Span span, double whole) {
    if (!isfinite(whole)) fail_at(ev->cx, span, "%s has no integer value", isnan(whole) ? "NaN" : "infinity");
    if (fabs(whole) >= 0x1p126) refuse_size(ev, span);
    return value_int((BigInt)whole);
}

Value value_convert(Evaluator *ev, Span span, const Type *type, Value number) {
    double real = expect_real(ev, span, number);
    if (type == T_BOOL) return value_bool(value_truth(number));
    if (!is_float(type))
        return (Value){VALUE_INT, type,
                       .integer = value_is_int(number) ? type_wrap(type, number.integer) : type_saturate(type, real)};
    return (Value){VALUE_FLOAT, type,
                   .real = value_is_int(number) ? type_round_integer(type, number.integer)
                                                : ndt_round_real(type->dtype, real)};
}

void require_fit(Evaluator *ev, Span span, const Type *type, Value number) {
    double real = expect_real(ev, span, number);
    if (type == T_BOOL || number.type || !isfinite(real)) return;
    bool fits = is_float(type)         ? isfinite(ndt_round_real(type->dtype, real))
                : value_is_int(number) ? type_holds(type, number.integer)
                                       : fabs(real) < 0x1p100 && type_holds(type, (BigInt)real);
    if (!fits) fail_at(ev->cx, span, "%s does not fit in %s", value_repr(ev, number), type->name);
}

static BigInt multiply(Evaluator *ev, Span span, BigInt a, BigInt b) {
    BigInt size_a = a < 0 ? -a : a, size_b = b < 0 ? -b : b;
    if (size_a && size_b > (INTEGER_LIMIT - 1) / size_a) refuse_size(ev, span);
    return a * b;
}

static BigInt power(Evaluator *ev, Span span, BigInt base, BigInt exponent, bool wraps) {
    BigInt result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1) result = wraps ? (uint64_t)result * (uint64_t)base : multiply(ev, span, result, base);
        if (exponent > 1) base = wraps ? (uint64_t)base * (uint64_t)base : multiply(ev, span, base, base);
    }
    return result;
}

// Correctly rounded, as CPython's is: long division to 64 bits, with a sticky last bit.
static double divide_integers(BigInt a, BigInt b) {
    BigInt divisor = b < 0 ? -b : b, quotient = (a < 0 ? -a : a) / divisor, rest = (a < 0 ? -a : a) % divisor;
    int shift = 0;
    for (; rest && !(quotient >> 64); shift++) {
        quotient = quotient * 2 + (rest * 2 >= divisor);
        rest = rest * 2 % divisor;
    }
    double size = ldexp((double)(quotient | (rest != 0)), -shift);
    return (a < 0) != (b < 0) ? -size : size;
}

static Value real_binary(Evaluator *ev, Span span, Operator op, double a, double b) {
    if (op == OP_ADD || op == OP_SUB) return value_float(op == OP_ADD ? a + b : a - b);
    if (op == OP_MUL || op == OP_DIV) return value_float(op == OP_MUL ? a * b : a / b);
    if (op == OP_POW) return value_float(pow(a, b));
    if (op != OP_FLOORDIV && op != OP_MOD) fail_at(ev->cx, span, "'%s' needs integers", operator_info(op)->python);
    double rest = fmod(a, b), quotient = (a - rest) / b;
    bool adjust = rest != 0 && (rest < 0) != (b < 0);
    if (op == OP_MOD) return value_float(rest == 0 ? copysign(0, b) : rest + (adjust ? b : 0));
    quotient -= adjust;
    double whole = floor(quotient);
    return value_float(quotient == 0 ? copysign(0, a / b) : whole + (quotient - whole > 0.5));
}

static Value integer_binary(Evaluator *ev, Span span, Operator op, BigInt a, BigInt b, bool wraps) {
    if (is_shift(op) && b < 0) fail_at(ev->cx, span, "negative shift count");
    bool adjust = (op == OP_FLOORDIV || op == OP_MOD) && a % b && (a < 0) != (b < 0);
    switch (op) {
    case OP_ADD: return value_int(a + b);
    case OP_SUB: return value_int(a - b);
    case OP_MUL: return value_int(wraps ? (uint64_t)a * (uint64_t)b : multiply(ev, span, a, b));
    case OP_DIV: return value_float(divide_integers(a, b));
    case OP_FLOORDIV: return value_int(a / b - adjust);
    case OP_MOD: return value_int(a % b + (adjust ? b : 0));
    case OP_POW: return b < 0 ? value_float(pow((double)a, (double)b)) : value_int(power(ev, span, a, b, wraps));
    case OP_SHL: return a ? integer_binary(ev, span, OP_MUL, a, power(ev, span, 2, b, wraps), wraps) : value_int(0);
    case OP_SHR: return value_int(a >> (b < 127 ? b : 127));
    case OP_BIT_AND: return value_int(a & b);
    case OP_BIT_OR: return value_int(a | b);
    case OP_BIT_XOR: return value_int(a ^ b);
    default: fail_at(ev->cx, span, "numbers have no operator '%s'", operator_info(op)->python);
    }
}

static const Type *operand_type(Evaluator *ev, Span span, Value number, const Type *other) {
    if (number.type) return type_promote(number.type);
    if (number.kind == VALUE_FLOAT) return other && is_float(other) ? type_promote(other) : T_F64;
    const Type *type = type_of_literal(number.integer, other);
    if (!type) require_fit(ev, span, T_I64, number);
    return type ? type_promote(type) : T_I64;
}

static Value number_binary(Evaluator *ev, Span span, Operator op, Value a, Value b) {
    const Type *type = NULL;
    if (a.type || b.type) {
        type = is_shift(op) ? operand_type(ev, span, a, NULL)
                            : type_mix(ev->cx, operand_type(ev, span, a, b.type), operand_type(ev, span, b, a.type));
        if (is_integer(type) && (op == OP_DIV || (op == OP_POW && value_real(b) < 0))) type = T_F64;
        a = value_convert(ev, span, type, a);
        if (!is_shift(op)) b = value_convert(ev, span, type, b);
    }
    bool divides = op == OP_DIV || op == OP_FLOORDIV || op == OP_MOD;
    if (divides ? !value_truth(b) : op == OP_POW && !value_truth(a) && value_real(b) < 0)
        fail_at(ev->cx, span, "division by zero");
    Value result = value_is_int(a) && value_is_int(b) ? integer_binary(ev, span, op, a.integer, b.integer, type)
                                                      : real_binary(ev, span, op, value_real(a), value_real(b));
    if (result.kind == VALUE_INT && (result.integer >= INTEGER_LIMIT || result.integer <= -INTEGER_LIMIT))
        refuse_size(ev, span);
    if (is_bitwise(op) && a.kind == VALUE_BOOL && b.kind == VALUE_BOOL) result.kind = VALUE_BOOL;
    return type ? value_convert(ev, span, type, result) : result;
}

Value value_unary(Evaluator *ev, Span span, Operator op, Value operand) {
    if (op == OP_NOT) return value_bool(!value_truth(operand));
    if (op == OP_INVERT ? !value_is_int(operand) : !value_is_number(operand))
        fail_at(ev->cx, span, "%s has no unary '%s'", value_kind_name(operand), operator_info(op)->python);
    Value result = !value_is_int(operand) ? value_float(op == OP_NEG ? -operand.real : operand.real)
                   : op == OP_POS         ? value_int(operand.integer)
                                          : value_int(op == OP_NEG ? -operand.integer : ~operand.integer);
    return operand.type ? value_convert(ev, span, type_promote(operand.type), result) : result;
}

static bool contains(Evaluator *ev, Span span, Value container, Value item) {
    if (container.kind == VALUE_STRING) return strstr(container.text, expect_string(ev, span, item));
    if (container.kind == VALUE_DICT || container.kind == VALUE_SET) return table_find(ev, span, container, item);
    EACH(member, value_is_sequence(container) ? *container.items : value_iterate(ev, span, container))
        if (value_equal(ev, span, member, item)) return true;
    return false;
}

static bool identical(Evaluator *ev, Span span, Value a, Value b) {
    if (a.kind == VALUE_LIST || a.kind == VALUE_DICT) return a.kind == b.kind && a.items == b.items;
    return (a.kind == b.kind || !value_is_number(a)) && value_equal(ev, span, a, b);
}

static bool compare(Evaluator *ev, Span span, Operator op, Value a, Value b) {
    if (op == OP_IN || op == OP_NOT_IN) return contains(ev, span, b, a) == (op == OP_IN);
    if (op == OP_IS || op == OP_IS_NOT) return identical(ev, span, a, b) == (op == OP_IS);
    if (value_is_number(a) && value_is_number(b) && (a.type || b.type) && !(value_is_int(a) && value_is_int(b))) {
        const Type *type = type_mix(ev->cx, operand_type(ev, span, a, b.type), operand_type(ev, span, b, a.type));
        a = value_convert(ev, span, type, a);
        b = value_convert(ev, span, type, b);
    }
    if (op == OP_EQ || op == OP_NE) return value_equal(ev, span, a, b) == (op == OP_EQ);
    int order = value_order(ev, span, a, b);
    return order != 2 && comparison_holds(op, order);
}

// `first`, then `count` times `second`.
static Value concatenate(Evaluator *ev, Span span, const Value *first, Value second, BigInt count) {
    BigInt size = second.kind == VALUE_STRING ? (BigInt)strlen(second.text) / 16 : second.items->count;
    charge(ev, span, count > 0 ? multiply(ev, span, count, size + 1) : 0);
    if (second.kind == VALUE_STRING) {
        Text text = {ev->arena};
        if (first) text_add(&text, first->text);
        while (count-- > 0) text_add(&text, second.text);
        return value_string(text_string(&text));
    }
    Value result = value_items(ev, second.kind, first ? *first->items : (Values){0});
    while (count-- > 0)
        EACH(item, *second.items) PUSH(ev->arena, *result.items, item);
    return result;
}

static Value combine_tables(Evaluator *ev, Span span, Operator op, Value a, Value b) {
    Value result = value_table(ev, a.kind);
    for (int side = 0; side < (op == OP_BIT_OR ? 2 : 1); side++) {
        EACH(entry, (side ? b : a).table->entries) {
            const Pair *pair = entry.value;
            if (op == OP_BIT_OR || !map_get(b.table, entry.key) == (op == OP_SUB))
                table_set(ev, span, result, pair->key, pair->value);
        }
    }
    return result;
}

static Value as_union(Evaluator *ev, Value value) {
    return value.kind == VALUE_TUPLE ? value : value_items(ev, VALUE_TUPLE, (Values){&value, 1, 1});
}

Value value_binary(Evaluator *ev, Span span, Operator op, Value left, Value right) {
    if (op >= OP_EQ) return value_bool(compare(ev, span, op, left, right));
    if (value_is_number(left) && value_is_number(right)) return number_binary(ev, span, op, left, right);
    bool repeats = value_is_sequence(left) || left.kind == VALUE_STRING;
    if (op == OP_ADD && repeats && left.kind == right.kind) return concatenate(ev, span, &left, right, 1);
    if (op == OP_MUL && repeats && value_is_int(right)) return concatenate(ev, span, NULL, left, right.integer);
    if (op == OP_MUL && value_is_int(left)) return value_binary(ev, span, op, right, left);
    if (op == OP_MOD && left.kind == VALUE_STRING) return value_string(percent_format(ev, span, left.text, right));
    if (left.kind == right.kind && (op == OP_BIT_OR ? left.kind == VALUE_DICT || left.kind == VALUE_SET
                                                    : left.kind == VALUE_SET && (op == OP_SUB || op == OP_BIT_AND)))
        return combine_tables(ev, span, op, left, right);
    // A union of number types is the tuple of them, as a type parameter's bound is.
    if (op == OP_BIT_OR && (value_number_type(left, false) || left.kind == VALUE_TUPLE) &&
        (value_number_type(right, false) || right.kind == VALUE_TUPLE))
        return value_binary(ev, span, OP_ADD, as_union(ev, left), as_union(ev, right));
    if (op == OP_BIT_OR && right.kind == VALUE_NONE && !value_is_number(left))
        fail_with_help(ev->cx, span, "a helper's parameter with no annotation takes None or a value",
                       "an optional type is not supported");
    fail_at(ev->cx, span, "'%s' does not apply to %s and %s", operator_info(op)->python, value_kind_name(left),
            value_kind_name(right));
}
