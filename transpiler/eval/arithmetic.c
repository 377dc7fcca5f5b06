// Applies operators to compile-time values. Python's integers are exact, and refused from 2**126 on. Fixed-width
// numbers are promoted and wrap as they do in kernels.
#include "eval/complex.h"
#include "eval/internal.h"

#include <math.h>

#define INTEGER_LIMIT ((BigInt)1 << 126)

static _Noreturn void refuse_size(Evaluator *ev, Span span) {
    fail_at(ev->cx, span, "this integer is too large: constants must stay below 2**126");
}

Value checked_integer(Evaluator *ev, Span span, BigInt integer) {
    if (integer >= INTEGER_LIMIT || integer <= -INTEGER_LIMIT) refuse_size(ev, span);
    return value_int(integer);
}

Value exact_integer(Evaluator *ev, Span span, double whole) {
    if (!isfinite(whole)) fail_at(ev->cx, span, "%s has no integer value", isnan(whole) ? "NaN" : "infinity");
    if (fabs(whole) >= 0x1p126) refuse_size(ev, span);
    return value_int((BigInt)whole);
}

Value value_convert(Evaluator *ev, Span span, const Type *type, Value number) {
    if (is_complex(type) || value_is_complex(number)) return complex_convert(ev, span, type, number);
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
    if (is_complex(type)) {
        for (int part = 0; part < 2; part++) require_fit(ev, span, part_type(type), value_part(number, part));
        return;
    }
    double real = expect_real(ev, span, number);
    if (type == T_BOOL || number.type || !isfinite(real)) return;
    bool fits = false;
    if (is_float(type))
        fits = isfinite(ndt_round_real(type->dtype, real));
    else if (value_is_int(number))
        fits = type_holds(type, number.integer);
    else
        fits = fabs(real) < 0x1p100 && type_holds(type, (BigInt)real);
    if (!fits) fail_at(ev->cx, span, "%s does not fit in %s", value_repr(ev, number), type->name);
}

static BigInt magnitude(BigInt integer) {
    return integer < 0 ? -integer : integer;
}

static BigInt multiply(Evaluator *ev, Span span, BigInt a, BigInt b) {
    BigInt size_a = magnitude(a), size_b = magnitude(b);
    if ((size_a | size_b) >> 63 && size_a && size_b > (INTEGER_LIMIT - 1) / size_a) refuse_size(ev, span);
    return a * b;
}

static BigInt power(Evaluator *ev, Span span, BigInt base, BigInt exponent, bool wraps) {
    BigInt result = 1;
    for (; exponent; exponent >>= 1) {
        charge(ev, span, exponent >> 8 != 0);
        if (exponent & 1) result = wraps ? (uint64_t)result * (uint64_t)base : multiply(ev, span, result, base);
        if (exponent > 1) base = wraps ? (uint64_t)base * (uint64_t)base : multiply(ev, span, base, base);
    }
    return result;
}

// Returns the correctly rounded quotient, as CPython does, by long division to 64 bits with a sticky last bit.
static double divide_integers(Evaluator *ev, Span span, BigInt a, BigInt b) {
    if (fabs((double)a) < 0x1p53 && fabs((double)b) < 0x1p53) return (double)a / (double)b;
    charge(ev, span, 32);
    BigInt dividend = magnitude(a), divisor = magnitude(b);
    BigInt quotient = dividend / divisor, rest = dividend % divisor;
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

    if (fabs(a) > fabs(b) * 0x1p64) charge(ev, span, 128); // fmod goes bit by bit
    double rest = fmod(a, b), quotient = (a - rest) / b;
    bool adjust = rest != 0 && (rest < 0) != (b < 0);
    if (op == OP_MOD && rest == 0) return value_float(copysign(0, b));
    if (op == OP_MOD) return value_float(rest + (adjust ? b : 0));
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
    case OP_DIV: return value_float(divide_integers(ev, span, a, b));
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
    if (result.kind == VALUE_INT) result = checked_integer(ev, span, result.integer);
    if (op == OP_POW && !type && !isfinite(value_real(result)) && isfinite(value_real(a)) && isfinite(value_real(b)))
        fail_at(ev->cx, span, "this power is %s", isnan(result.real) ? "a complex number" : "too large for a float");
    if (is_bitwise(op) && a.kind == VALUE_BOOL && b.kind == VALUE_BOOL) result.kind = VALUE_BOOL;
    return type ? value_convert(ev, span, type, result) : result;
}

Value value_unary(Evaluator *ev, Span span, Operator op, Value operand) {
    Value special = struct_operation(ev, span, op, (Values){&operand, 1, 1});
    if (special.kind) return special;
    if (op == OP_NOT) return value_bool(!value_truth(operand));
    if (value_is_complex(operand)) return complex_unary(ev, span, op, operand);
    if (op == OP_INVERT ? !value_is_int(operand) : !value_is_number(operand))
        fail_at(ev->cx, span, "%s has no unary '%s'", value_kind_name(operand), operator_info(op)->python);
    Value result = value_is_int(operand) ? value_int(operand.integer) : value_float(operand.real);
    if (op == OP_INVERT)
        result.integer = ~result.integer;
    else if (op == OP_NEG && result.kind == VALUE_INT)
        result.integer = -result.integer;
    else if (op == OP_NEG)
        result.real = -result.real;
    return operand.type ? value_convert(ev, span, type_promote(operand.type), result) : result;
}

static bool range_contains(Evaluator *ev, Span span, Value range, BigInt number) {
    BigInt distance = number - ITEM(range, 0).integer, step = ITEM(range, 2).integer;
    return distance % step == 0 && distance / step >= 0 && distance / step < value_length(ev, span, range);
}

static bool contains(Evaluator *ev, Span span, Value container, Value item) {
    if (container.kind == VALUE_VIEW && container.iterator->view == VIEW_KEYS) container = container.iterator->source;
    if (container.kind == VALUE_STRING) return strstr(scanned_text(ev, span, container), expect_string(ev, span, item));
    if (container.kind == VALUE_DICT || container.kind == VALUE_SET) return table_find(ev, span, container, item);
    if (container.kind == VALUE_RANGE && value_is_int(item)) return range_contains(ev, span, container, item.integer);
    if (value_is_sequence(container) && !is_dataclass(container)) {
        EACH(member, *container.items)
            if (same_item(ev, span, member, item)) return true;
        return false;
    }
    Iterator *it = iterate(ev, span, container);
    for (Value member; iterator_next(ev, span, it, &member);)
        if (same_item(ev, span, member, item)) return true;
    return false;
}

// Evaluates `is`. Whether two equal numbers, strings or tuples are one object depends on how CPython came by them, so
// that is refused unless it is certain.
static bool identical(Evaluator *ev, Span span, Value a, Value b) {
    if (a.kind == VALUE_LIST || a.kind == VALUE_DICT || a.kind == VALUE_SET || a.kind == VALUE_VIEW)
        return a.kind == b.kind && a.items == b.items;
    if (a.kind < VALUE_INT || a.kind > VALUE_SLICE)
        return (a.kind == b.kind || !value_is_number(a)) && b.kind != VALUE_VIEW && value_equal(ev, span, a, b);
    if (a.kind != b.kind) return false;
    if (a.kind >= VALUE_STRING && a.items == b.items) return true;
    if (!same_item(ev, span, a, b)) return false;
    if (a.kind == VALUE_INT && a.integer >= -5 && a.integer <= 256) return true;
    fail_with_help(ev->cx, span, "write '=='", "'is' on two equal %s values has no fixed result", value_kind_name(a));
}

static bool compare(Evaluator *ev, Span span, Operator op, Value a, Value b) {
    if (op == OP_IN || op == OP_NOT_IN) return contains(ev, span, b, a) == (op == OP_IN);
    if (op == OP_IS || op == OP_IS_NOT) return identical(ev, span, a, b) == (op == OP_IS);
    // As at run time, an integer that has a type compares exactly, and a bare literal is rounded to a float beside it.
    bool is_exact = (value_is_int(a) && a.type) || (value_is_int(b) && b.type);
    if (value_is_number(a) && value_is_number(b) && (a.type || b.type) && !is_exact) {
        const Type *type = type_mix(ev->cx, operand_type(ev, span, a, b.type), operand_type(ev, span, b, a.type));
        a = value_convert(ev, span, type, a);
        b = value_convert(ev, span, type, b);
    }
    if (op == OP_EQ || op == OP_NE) return value_equal(ev, span, a, b) == (op == OP_EQ);
    int order = value_order(ev, span, a, b);
    return order != 2 && comparison_holds(op, order);
}

// Counts a string's bytes, or a sequence's items.
static size_t stored_length(Value value) {
    return value.kind == VALUE_STRING ? strlen(value.text) : (size_t)value.items->count;
}

// Returns `first`, which may be NULL, followed by `count` copies of `second`. They are strings or sequences.
static Value concatenate(Evaluator *ev, Span span, const Value *first, Value second, BigInt count) {
    bool is_text = second.kind == VALUE_STRING;
    size_t lead = first ? stored_length(*first) : 0, size = stored_length(second);
    size_t unit = is_text ? 1 : sizeof(Value);
    BigInt added = count > 0 ? multiply(ev, span, count, size) : 0;
    charge(ev, span, is_text ? added / 16 + size / 32 : added);

    size_t length = lead + (size_t)added;
    char *data = arena_alloc(ev->arena, length * unit + 1);
    if (lead) memcpy(data, is_text ? (const void *)first->text : first->items->items, lead * unit);
    if (added) memcpy(data + lead * unit, is_text ? (const void *)second.text : second.items->items, size * unit);
    for (size_t done = size; done < (size_t)added; done *= 2) {
        size_t more = done < (size_t)added - done ? done : (size_t)added - done;
        memcpy(data + (lead + done) * unit, data + lead * unit, more * unit);
    }

    if (is_text) return value_string(data);
    Value result = value_items(ev, second.kind, (Values){0});
    *result.items = (Values){(void *)data, (int)length, (int)length};
    return result;
}

static Value combine_tables(Evaluator *ev, Span span, Operator op, Value a, Value b) {
    Value result = value_table(ev, a.kind);
    table_of(result)->frozen = table_of(a)->frozen;
    if (op == OP_BIT_OR) {
        table_update(ev, span, result, a);
        table_update(ev, span, result, b);
        return result;
    }
    // Of two equal members, such as 1 and 1.0, CPython's intersection keeps the smaller set's.
    bool swap = op == OP_BIT_AND && b.table->entries.count <= a.table->entries.count;
    EACH(entry, (swap ? b : a).table->entries) {
        const Pair *pair = entry.value;
        if (!table_find(ev, span, swap ? a : b, pair->key) == (op == OP_SUB))
            table_set(ev, span, result, pair->key, pair->value);
    }
    return result;
}

static Value as_union(Evaluator *ev, Value value) {
    return value.kind == VALUE_TUPLE ? value : value_items(ev, VALUE_TUPLE, (Values){&value, 1, 1});
}

static bool starts_union(Value value) {
    return value_number_type(value.kind == VALUE_TUPLE && value.items->count ? ITEM(value, 0) : value, false);
}

Value value_binary(Evaluator *ev, Span span, Operator op, Value left, Value right) {
    Value special = struct_operation(ev, span, op, (Values){(Value[]){left, right}, 2, 2});
    if (special.kind) return special;
    if ((value_is_complex(left) || value_is_complex(right)) && value_is_real_or_complex(left) &&
        value_is_real_or_complex(right) && (op < OP_EQ || is_comparison(op)))
        return complex_binary(ev, span, op, left, right);
    if (op >= OP_EQ) return value_bool(compare(ev, span, op, left, right));
    if (value_is_number(left) && value_is_number(right)) return number_binary(ev, span, op, left, right);

    bool repeats =
        (value_is_sequence(left) && !is_dataclass(left) && !is_dataclass(right)) || left.kind == VALUE_STRING;
    if (op == OP_ADD && repeats && left.kind == right.kind) return concatenate(ev, span, &left, right, 1);
    if (op == OP_MUL && repeats && value_is_int(right)) return concatenate(ev, span, NULL, left, right.integer);
    if (op == OP_MUL && value_is_int(left)) return value_binary(ev, span, op, right, left);
    if (op == OP_MOD && left.kind == VALUE_STRING) return value_string(percent_format(ev, span, left.text, right));
    if (left.kind == right.kind && (op == OP_BIT_OR ? left.kind == VALUE_DICT || left.kind == VALUE_SET
                                                    : left.kind == VALUE_SET && (op == OP_SUB || op == OP_BIT_AND)))
        return combine_tables(ev, span, op, left, right);

    // A union of number types is the tuple of them, as a type parameter's bound is.
    if (op == OP_BIT_OR && starts_union(left) && starts_union(right))
        return value_binary(ev, span, OP_ADD, as_union(ev, left), as_union(ev, right));
    if (op == OP_BIT_OR && right.kind == VALUE_NONE && !value_is_number(left))
        fail_with_help(ev->cx, span, "a helper's parameter with no annotation takes None or a value",
                       "an optional type is not supported");
    fail_at(ev->cx, span, "'%s' does not apply to %s and %s", operator_info(op)->python, value_kind_name(left),
            value_kind_name(right));
}
