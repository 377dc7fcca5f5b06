// Checks operators and comparisons, on tuples too, and holds the rules for which type an operation is computed in. A
// literal takes the other operand's type if it can, and every conversion becomes a cast:
//
//     x * 0.5    to    x * f32(0.5)       where x is an f32
//     i / j      to    f64(i) / f64(j)    where i and j are integers
#include "check/arrays.h"

#include <math.h>

static bool is_numeric(Operand operand) {
    return is_constant(operand) ? value_is_number(operand.value)
                                : operand.kind == OPERAND_EXPR && is_number(operand.expr->type);
}

// Whether both operands are numbers, and either is complex.
static bool is_complex_pair(Operand left, Operand right) {
    return (is_complex_operand(left) || is_complex_operand(right)) && is_real_or_complex(left) &&
           is_real_or_complex(right);
}

static const Type *mix_or_take(Checker *c, const Type *so_far, const Type *type) {
    return so_far ? type_mix(c->cx, so_far, type) : type;
}

// Returns the operands' common type. With `promote`, narrow types widen first, as they do in arithmetic.
static const Type *mix_operands(Checker *c, Operands operands, bool promote) {
    const Type *typed = NULL;
    EACH(operand, operands) {
        if (is_complex_operand(operand))
            fail_with_help(c->cx, operand.span, COMPLEX_TO_REAL_HELP, "expected a real number, not %s",
                           operand_description(operand));
        if (!is_numeric(operand))
            fail_with_help(c->cx, operand.span,
                           operand.kind == OPERAND_EXPR && operand.expr->type->kind == TYPE_ARRAY
                               ? "a whole array takes NumPy's functions, and math's take one element"
                               : NULL,
                           "expected a number, not %s", operand_description(operand));
        if (!is_literal(operand))
            typed = mix_or_take(c, typed, promote ? type_promote(operand_type(c, operand)) : operand_type(c, operand));
    }

    const Type *type = typed;
    EACH(operand, operands) {
        if (!is_literal(operand) || (typed && is_float(typed))) continue;
        const Type *own = operand_type(c, operand);
        type = mix_or_take(c, type, is_float(own) ? T_F64 : type_of_literal(operand.value.integer, typed));
    }
    return type;
}

const Type *common_type(Checker *c, Operands operands) {
    return mix_operands(c, operands, true);
}

const Type *narrowest_type(Checker *c, Operands operands) {
    return complex_among(operands) ? common_complex_type(c, operands) : mix_operands(c, operands, false);
}

static const Type *pair_type(Checker *c, Operand left, Operand right) {
    return common_type(c, (Operands){(Operand[]){left, right}, 2, 2});
}

static const Type *own_type(Checker *c, Operand operand) {
    return common_type(c, (Operands){&operand, 1, 1});
}

const Type *choice_type(Checker *c, Span span, Operand a, Operand b) {
    if (is_real_or_complex(a) && is_real_or_complex(b)) return narrowest_type(c, (Operands){(Operand[]){a, b}, 2, 2});
    const Type *first = operand_type(c, a), *second = operand_type(c, b);
    if (is_constant(a) && value_is_builtin(a.value, "NULL")) first = second;
    if (is_constant(b) && value_is_builtin(b.value, "NULL")) second = first;
    const Type *type = first && second ? type_mix(c->cx, first, second) : NULL;
    if (!type)
        fail_with_help(c->cx, span, "a value has one type on every path; where there may be none, add a bool beside it",
                       "%s and %s have no common type", operand_description(a), operand_description(b));
    return harden(c->cx, type);
}

Expr *as_number(Checker *c, Operand operand, const Type *type) {
    if (is_complex(type) || is_complex_operand(operand)) return convert(c, operand, type);
    if (!is_constant(operand)) return ir_cast(c->cx, type, operand.expr);
    return value_is_int(operand.value) ? ir_int(c->cx, type, operand.value.integer)
                                       : ir_real(c->cx, type, operand.value.real);
}

Operand python_integer(Checker *c, Span span, Operand number) {
    const Type *type = own_type(c, number);
    bool fits = !is_float(type) || (is_constant(number) && fabs(number.value.real) < 0x1p63);
    if (fits || !c->checks || c->c_numbers) return expr_operand(as_number(c, number, T_I64), span);
    Expr *conversion = ir_expr(c->cx, EXPR_CAST, T_I64, EXPRS(c->cx, as_number(c, number, type)));
    return expr_operand(with_checks(c, conversion, CHECK_OPERAND), span);
}

Operand apply_unary(Checker *c, Span span, Operator op, Operand operand) {
    if (apply_struct_operator(c, span, op, (Operands){&operand, 1, 1}, &operand)) return operand;
    if (is_constant(operand)) return constant_operand(value_unary(c->ev, span, op, operand.value), span);
    if (is_complex_operand(operand)) return apply_complex_unary(c, span, op, operand);
    if (vector_among((Operands){&operand, 1, 1})) return apply_to_lanes(c, span, op, (Operands){&operand, 1, 1});
    const Type *type = own_type(c, operand);
    if (op == OP_INVERT && is_float(type)) fail_at(c->cx, span, "'~' needs an integer, not %s", type->name);
    Expr *value = as_number(c, operand, type);
    return derived_from(expr_operand(op == OP_POS ? value : ir_unary(c->cx, op, value), span),
                        (Operands){&operand, 1, 1});
}

Expr *checked_binary(const Checker *c, Operator op, Expr *left, Expr *right) {
    Expr *expr = ir_binary(c->cx, op, left, right);
    bool may_raise = op == OP_FLOORDIV || op == OP_MOD || op == OP_POW || is_shift(op);
    if (!may_raise || expr->kind != EXPR_BINARY || !is_integer(lane_type(expr->type))) return expr;
    const Expr *operand = ir_checked_operand(expr);
    bool is_positive = operand->kind == EXPR_CONST && operand->integer > 0;
    unsigned checks = is_positive ? 0 : CHECK_OPERAND;
    if (op == OP_POW) checks |= CHECK_OVERFLOW;
    return with_checks(c, expr, checks);
}

// Whether the evaluator should compute this operation. A fixed-width constant raises the errors that a variable would,
// so an operation that may raise one is left to run time.
static bool folds(Checker *c, Operator op, Operand left, Operand right) {
    if (!is_constant(left) || !is_constant(right)) return false;
    if (is_complex_pair(left, right) && (!is_literal(left) || !is_literal(right)))
        return value_truth(op == OP_DIV ? right.value : left.value);
    if (!is_numeric(left) || !is_numeric(right) || (!left.value.type && !right.value.type)) return true;
    double operand = value_real(right.value);
    if (op == OP_POW && value_is_int(left.value) && value_is_int(right.value) && c->checks &&
        !ir_power_fits(pair_type(c, left, right), left.value.integer, right.value.integer))
        return false;
    return op == OP_DIV || op == OP_FLOORDIV || op == OP_MOD ? operand != 0
                                                             : (!is_shift(op) && op != OP_POW) || operand >= 0;
}

static bool is_tuple(Operand operand) {
    return operand.kind == OPERAND_EXPR
               ? operand.expr->type->kind == TYPE_TUPLE
               : operand.kind == OPERAND_TUPLE || (is_constant(operand) && operand.value.kind == VALUE_TUPLE);
}

// Each item is evaluated once, however often it is repeated.
static Operand repeat_tuple(Checker *c, Span span, Operands items, BigInt count) {
    Operands repeated = {0};
    if (count > MOST_UNROLLED || (count > 0 && count * items.count > MOST_UNROLLED))
        fail_at(c->cx, span, "a repeated tuple can have at most %d items", MOST_UNROLLED);
    EACH(item, items) items.items[item_index] = share(c, item);
    for (; count > 0; count--)
        EACH(item, items) PUSH(c->arena, repeated, item);
    return group_operand(c, OPERAND_TUPLE, repeated, span);
}

// Applies `+` or `*` to tuples, and refuses any other operator on operands that are not numbers.
static Operand join_tuples(Checker *c, Span span, Operator op, Operand left, Operand right) {
    Operands first, second;
    if (op == OP_ADD && operand_items(c, left, &first) && operand_items(c, right, &second)) {
        EACH(item, second) PUSH(c->arena, first, item);
        return group_operand(c, is_list(left) ? OPERAND_LIST : OPERAND_TUPLE, first, span);
    }

    Operand tuple = is_tuple(left) ? left : right;
    Operand count = is_tuple(left) ? right : left;
    if (op == OP_MUL && is_tuple(tuple) && is_constant(count) && value_is_int(count.value) &&
        operand_items(c, tuple, &first))
        return repeat_tuple(c, span, first, count.value.integer);

    const Type *type = operand_type(c, is_numeric(left) ? right : left);
    const char *help = NULL;
    if (is_list(left))
        help = "a local array has a constant length, as in `x: Annotated[list[T], N] = []`; np.zeros(n) has any";
    else if (type && type->kind == TYPE_ARRAY)
        help = "loop over the elements";
    else if (type && type->kind == TYPE_POINTER)
        help = "ref(p[i]) moves a pointer, and np.array(items) makes an array of a list";
    fail_with_help(c->cx, span, help, "'%s' does not apply to %s and %s", operator_info(op)->python,
                   operand_description(left), operand_description(right));
}

Operand apply_binary(Checker *c, Span span, Operator op, Operand left, Operand right) {
    if (apply_struct_operator(c, span, op, (Operands){(Operand[]){left, right}, 2, 2}, &left)) return left;
    if (folds(c, op, left, right))
        return constant_operand(value_binary(c->ev, span, op, left.value, right.value), span);
    Operands both = {(Operand[]){left, right}, 2, 2};
    if (is_complex_pair(left, right)) return apply_complex_binary(c, span, op, left, right);
    if (vector_among(both)) return apply_to_lanes(c, span, op, both);
    if (!is_numeric(left) || !is_numeric(right) || op == OP_MATMUL) return join_tuples(c, span, op, left, right);

    // No integer type holds 2**64, but hashes are written with `x % 2**64`, which is a conversion to u64.
    bool by_word = is_constant(right) && right.value.kind == VALUE_INT && right.value.integer == (BigInt)1 << 64;
    if (op == OP_MOD && by_word && is_integer(own_type(c, left))) return expr_operand(as_number(c, left, T_U64), span);

    // A literal too large for any integer type can still be used as a float.
    for (int side = 0; side < 2; side++) {
        Operand *large = side ? &right : &left;
        if (is_constant(*large) && large->value.kind == VALUE_INT && !type_of_literal(large->value.integer, NULL) &&
            (op == OP_DIV || is_float(own_type(c, side ? left : right))))
            large->value = value_float(value_real(large->value));
    }

    const Type *type = pair_type(c, left, right), *right_type = NULL;
    if ((is_bitwise(op) || is_shift(op)) && is_float(type))
        fail_at(c->cx, span, "'%s' needs integers, not %s", operator_info(op)->python, type->name);
    if (is_bitwise(op) && operand_type(c, left) == T_BOOL && operand_type(c, right) == T_BOOL) type = T_BOOL;
    if (is_shift(op)) type = own_type(c, left);
    if (is_integer(type) && (op == OP_DIV || (op == OP_POW && is_constant(right) && right.value.integer < 0)))
        type = T_F64;

    // A count or an exponent keeps its own sign and size.
    if (is_shift(op) || (op == OP_POW && is_integer(type))) right_type = own_type(c, right);
    Expr *expr = checked_binary(c, op, as_number(c, left, type), as_number(c, right, right_type ? right_type : type));
    return derived_from(expr_operand(expr, span), both);
}

static Expr *compare_numbers(Checker *c, Operator op, Operand left, Operand right) {
    // An integer literal outside the other side's range takes a type that holds it, or failing that is an infinity.
    for (int side = 0; side < 2; side++) {
        Operand *literal = side ? &right : &left;
        if (!is_constant(*literal) || !value_is_int(literal->value)) continue;
        const Type *other = operand_type(c, side ? left : right);
        if (!other || !is_integer(other) || type_holds(other, literal->value.integer)) continue;
        literal->value.type = type_of_literal(literal->value.integer, other);
        if (!literal->value.type) literal->value = value_float(literal->value.integer > 0 ? INFINITY : -INFINITY);
    }

    const Type *type = pair_type(c, left, right);
    Expr *sides[2];
    for (int side = 0; side < 2; side++) {
        Operand operand = side ? right : left;
        bool keeps_sign =
            type == T_U64 && (is_constant(operand) ? operand.value.integer < 0 : is_signed(operand.expr->type));
        // An integer that the float type may round is compared exactly, as in Python.
        const Type *own = is_literal(operand) ? type : own_type(c, operand);
        bool may_round = is_float(type) && is_integer(own) && !c->is_library && !c->c_numbers &&
                         ndt_dtypes[operand_type(c, operand)->dtype].precision > ndt_dtypes[type->dtype].precision;
        const Type *compared = may_round ? own : type;
        sides[side] = as_number(c, operand, keeps_sign ? T_I64 : compared);
    }
    return ir_binary(c->cx, op, sides[0], sides[1]);
}

static Expr *test(Checker *c, Span span, Operator op, Operand left, Operand right) {
    return operand_truth(c, apply_comparison(c, span, op, left, right));
}

static Expr *test_membership(Checker *c, Span span, Operand item, Operand container) {
    Operands members;
    if (is_constant(container) && (container.value.kind == VALUE_SET || container.value.kind == VALUE_RANGE ||
                                   container.value.kind == VALUE_VIEW || container.value.kind == VALUE_DICT))
        container.value = value_items(c->ev, VALUE_TUPLE, value_iterate(c->ev, span, container.value));
    if (!operand_items(c, container, &members))
        fail_at(c->cx, span, "'in' needs a tuple, not %s", operand_description(container));
    if (members.count > 1000) fail_at(c->cx, span, "'in' takes at most 1000 values");

    item = share(c, item);
    Expr *found = ir_int(c->cx, T_BOOL, false);
    EACH(member, members) found = ir_binary(c->cx, OP_OR, found, test(c, span, OP_EQ, item, member));
    return found;
}

// Compares tuples as Python does: the first pair of items that differs decides.
static Expr *compare_tuples(Checker *c, Span span, Operator op, Operands left, Operands right) {
    Expr *rest = ir_int(c->cx, T_BOOL, comparison_holds(op, left.count - right.count));
    for (int i = (left.count < right.count ? left.count : right.count) - 1; i >= 0; i--) {
        Expr *equal = test(c, span, OP_EQ, left.items[i], right.items[i]);
        rest = op == OP_EQ ? ir_binary(c->cx, OP_AND, equal, rest)
                           : ir_select(c->cx, equal, rest, test(c, span, op, left.items[i], right.items[i]));
    }
    return rest;
}

static Expr *compare_others(Checker *c, Span span, Operator op, Operand left, Operand right) {
    Operands first, second;
    bool by_identity = op == OP_IS || op == OP_IS_NOT, negated = op == OP_NE || op == OP_IS_NOT;
    if (!by_identity && ((is_local_array(left) && is_local_array(right)) ||
                         (is_list(left) ? is_tuple(right) : is_list(right) && is_tuple(left))))
        fail_with_help(c->cx, span, "compare their items, or tuples of them", "'%s' does not apply to %s and %s",
                       operator_info(op)->python, operand_description(left), operand_description(right));

    const Type *record = record_type(left);
    bool by_fields =
        record && record == record_type(right) && (op == OP_EQ || op == OP_NE || !has_trait(record, TRAIT_UNORDERED));
    bool (*split)(Checker *, Operand, Operands *) = by_fields ? operand_members : operand_items;
    // The comparison stops at the first pair that differs, but Python has worked out every item by then.
    if (!by_identity && split(c, keep_checks(c, left), &first) && split(c, keep_checks(c, right), &second))
        return compare_tuples(c, span, op, first, second);

    const Type *type = operand_type(c, is_constant(left) ? right : left);
    if (type && type->kind == TYPE_POINTER && (by_identity || op == OP_EQ || op == OP_NE))
        return ir_binary(c->cx, negated ? OP_NE : OP_EQ, convert(c, left, type), convert(c, right, type));
    if (by_identity && is_constant(right) && right.value.kind == VALUE_NONE) return ir_int(c->cx, T_BOOL, negated);
    fail_with_help(c->cx, span, by_identity ? "compare numbers with '=='" : NULL, "'%s' does not apply to %s and %s",
                   operator_info(op)->python, operand_description(left), operand_description(right));
}

Operand apply_comparison(Checker *c, Span span, Operator op, Operand left, Operand right) {
    if (apply_struct_operator(c, span, op, (Operands){(Operand[]){left, right}, 2, 2}, &left)) return left;
    if (is_constant(left) && is_constant(right))
        return constant_operand(value_binary(c->ev, span, op, left.value, right.value), span);
    Operands both = {(Operand[]){left, right}, 2, 2};
    if (is_comparison(op) && is_complex_pair(left, right)) return apply_complex_binary(c, span, op, left, right);
    if (is_comparison(op) && vector_among(both)) return apply_to_lanes(c, span, op, both);

    Expr *expr = NULL;
    if (op == OP_IN || op == OP_NOT_IN)
        expr = test_membership(c, span, left, right);
    else if (is_comparison(op) && is_numeric(left) && is_numeric(right))
        expr = compare_numbers(c, op, left, right);
    else
        expr = compare_others(c, span, op, left, right);
    return expr_operand(op == OP_NOT_IN ? ir_unary(c->cx, OP_NOT, expr) : expr, span);
}
