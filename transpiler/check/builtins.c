// Checks calls of conversions, such as f32(x), and of Python's builtins, when an argument is known only at run time. A
// builtin over a tuple is unrolled:
//
//     sum((a, b, c), start)    to    start + a + b + c
#include "check/arrays.h"

#include <math.h>

Operand call_conversion(Checker *c, Span span, const Type *type, Operands args) {
    if (is_vector(type)) return make_vector(c, span, type, args);
    if (is_complex(type)) return make_complex(c, span, type, args);
    if (type == T_TENSOR_MAP && !args.count) return expr_operand(ir_zero(c->cx, type), span);
    if (type == T_DIM3) return expr_operand(convert(c, group_operand(c, OPERAND_LIST, args, span), type), span);
    require_count(c, span, type->name, args, 1);
    Operand value = args.items[0];
    if (type == T_BOOL) return expr_operand(operand_truth(c, value), span);
    if (!is_number(type)) return expr_operand(convert(c, value, type), span);
    if (!is_constant(value) || !value_is_number(value.value)) common_type(c, args);
    return expr_operand(as_number(c, value, type), span);
}

static Operand builtin_len(Checker *c, Span span, Operand object) {
    Operands items;
    const Type *type = object.kind == OPERAND_EXPR ? object.expr->type : T_VOID;
    if (type->kind == TYPE_ARRAY) return expr_operand(ir_shape(c->cx, share(c, object).expr, 0), span);
    if (is_local_array(object)) return expr_operand(ir_i64(c->cx, type->length), span);
    if (is_vector(type)) return constant_operand(value_int(type->length), span);
    if (operand_items(c, object, &items)) return constant_operand(value_int(items.count), span);
    fail_at(c->cx, span, "%s has no length%s", operand_description(object),
            type->kind == TYPE_POINTER ? ": it is a pointer" : "");
}

static Operands tuple_argument(Checker *c, const char *name, Operand arg) {
    Operands items;
    if (!operand_items(c, arg, &items))
        fail_with_help(c->cx, arg.span, "for an array, write a loop", "%s() takes a tuple in a kernel, not %s", name,
                       operand_description(arg));
    return items;
}

static bool is_tuple_of_numbers(const Type *type) {
    if (type->kind != TYPE_TUPLE) return is_number(type);
    EACH(field, type->fields)
        if (!is_tuple_of_numbers(field.type)) return false;
    return !has_trait(type, TRAIT_MUTABLE | TRAIT_UNORDERED);
}

// Checks min and max, of numbers, vectors or tuples.
static Operand builtin_extreme(Checker *c, Span span, const char *name, Operands args) {
    if (args.count < 2) require_count(c, span, name, args, 1);
    if (args.count == 1) args = tuple_argument(c, name, args.items[0]);
    if (!args.count) fail_at(c->cx, span, "%s() of nothing", name);

    Operand best = args.items[0];
    for (int i = 1; i < args.count; i++) {
        Operands pair = {(Operand[]){best, args.items[i]}, 2, 2};
        if (vector_among(pair)) {
            best = apply_intrinsic(c, span, name, pair);
            continue;
        }

        const Type *first = operand_type(c, best);
        if (first && first->kind == TYPE_TUPLE) {
            const Type *both = choice_type(c, span, best, args.items[i]);
            Operand a = expr_operand(convert(c, best, both), span),
                    b = expr_operand(convert(c, args.items[i], both), span);
            if (is_tuple_of_numbers(both)) {
                best =
                    expr_operand(ir_intrinsic(c->cx, intrinsic_find(name), both, EXPRS(c->cx, a.expr, b.expr)), span);
                continue;
            }
            a = share(c, a);
            b = share(c, b);
            Expr *wins = operand_truth(c, apply_comparison(c, span, same_text(name, "min") ? OP_LT : OP_GT, b, a));
            best = expr_operand(ir_select(c->cx, wins, b.expr, a.expr), span);
            continue;
        }

        const Type *type = narrowest_type(c, pair);
        if (common_type(c, pair) == T_U64) { // the operands' signs may differ, and the comparison is exact
            Operand a = share(c, best), b = share(c, args.items[i]);
            Expr *wins = operand_truth(c, apply_comparison(c, span, same_text(name, "min") ? OP_LT : OP_GT, b, a));
            best = expr_operand(ir_select(c->cx, wins, as_number(c, b, T_U64), as_number(c, a, T_U64)), span);
        } else {
            best = apply_intrinsic(c, span, name, pair);
        }
        if (type == T_BOOL) best = expr_operand(operand_truth(c, best), span);
    }
    return best;
}

// Checks round and math.floor, ceil and trunc, which give an integer as they do in Python.
static Operand to_integer(Checker *c, Span span, const char *name, Operand value) {
    if (is_integer(common_type(c, (Operands){&value, 1, 1}))) return apply_unary(c, span, OP_POS, value);
    return python_integer(c, span, apply_function(c, span, same_text(name, "round") ? "rint" : name, value));
}

Expr *fold_truths(Checker *c, const char *name, Operands items) {
    bool is_all = same_text(name, "all");
    Expr *holds = ir_int(c->cx, T_BOOL, is_all);
    EACH(item, items) holds = ir_binary(c->cx, is_all ? OP_AND : OP_OR, holds, operand_truth(c, item));
    return holds;
}

static Operand call_number_method(Checker *c, Span span, const char *name, Operand number) {
    const Type *type = common_type(c, (Operands){&number, 1, 1});
    if (!same_text(name, "is_integer")) {
        if (is_float(type)) fail_at(c->cx, span, "%s has no attribute '%s'", type->name, name);
        if (!is_constant(number)) return apply_intrinsic(c, span, name, (Operands){&number, 1, 1});
        Value method = value_attribute(c->ev, span, value_int(number.value.integer), name);
        return constant_operand(value_call(c->ev, span, method, (Values){0}, (Strings){0}), span);
    }
    if (is_integer(type)) return constant_operand(value_bool(true), span);
    number = share(c, number);
    Operand fraction = apply_binary(c, span, OP_SUB, number, apply_function(c, span, "trunc", number));
    return apply_comparison(c, span, OP_EQ, fraction, constant_operand(value_int(0), span));
}

// Checks sum and math.prod.
static Operand builtin_total(Checker *c, Span span, const char *name, Operands args) {
    bool adds = same_text(name, "sum");
    if (args.count != 1) require_count(c, span, name, args, 2);
    Operands items = tuple_argument(c, name, args.items[0]);
    if (args.count == 1 && !items.count) return constant_operand(value_int(!adds), span);

    Operand total = args.count == 2    ? args.items[1]
                    : has_array(items) ? constant_operand(value_int(!adds), span)
                                       : apply_unary(c, span, OP_POS, items.items[0]);
    for (int i = args.count == 1 && !has_array(items); i < items.count; i++)
        total = apply_to_operands(c, span, adds ? OP_ADD : OP_MUL, OPERANDS(c, total, items.items[i]));

    // Python starts from 0, so a sum is never -0.0.
    if (!adds || args.count == 2 || vector_among(items) || is_array(total) ||
        !is_float(part_type(narrowest_type(c, (Operands){&total, 1, 1}))))
        return total;
    return apply_to_operands(c, span, OP_ADD, OPERANDS(c, total, constant_operand(value_int(0), span)));
}

static Operand builtin_round(Checker *c, Span span, Operands args) {
    const Type *type = common_type(c, (Operands){args.items, 1, 1});
    Expr *digits = convert_bound(c, args.items[1], "the number of digits");
    if (is_float(type) && digits->kind == EXPR_CONST && (digits->integer > 22 || digits->integer < -22))
        fail_at(c->cx, args.items[1].span, "round() takes from -22 to 22 digits at run time");
    Operands passed = {(Operand[]){expr_operand(as_number(c, args.items[0], type), span), expr_operand(digits, span)},
                       2, 2};
    Operand rounded =
        call_prelude_function(c, span, is_float(type) ? "_round_float" : "_round_integer", NULL, passed, (Strings){0});
    return expr_operand(as_number(c, rounded, type), span);
}

static Operand call_unary_builtin(Checker *c, Span span, const char *name, Operand arg) {
    Operands args = {&arg, 1, 1};
    if (same_text(name, "len")) return builtin_len(c, span, arg);
    if (same_text(name, "conjugate")) return conjugate_of(c, span, arg);
    if (same_text(name, "abs") && is_complex_operand(arg)) return call_complex_function(c, span, name, args);
    if (same_text(name, "abs") && vector_among(args)) return apply_intrinsic(c, span, "abs", args);
    if (same_text(name, "abs")) return apply_intrinsic(c, span, is_float(common_type(c, args)) ? "fabs" : "abs", args);
    if (is_one_of(name, "degrees radians"))
        return apply_binary(c, span, OP_MUL, arg,
                            constant_operand(value_float(same_text(name, "degrees") ? 180 / M_PI : M_PI / 180), span));
    if (is_one_of(name, "any all")) return expr_operand(fold_truths(c, name, tuple_argument(c, name, arg)), span);
    if (is_one_of(name, "tuple list"))
        return group_operand(c, same_text(name, "list") ? OPERAND_LIST : OPERAND_TUPLE, tuple_argument(c, name, arg),
                             span);
    if (is_one_of(name, "bit_length bit_count is_integer")) return call_number_method(c, span, name, arg);
    if (!same_text(name, "exit")) return to_integer(c, span, name, arg);

    ir_fail(c->cx, c->out, span, "SystemExit: exit(%lld) was called",
            EXPRS(c->cx, convert_index(c, arg, "the exit status")));
    c->flow.reachable = false;
    return constant_operand(value_none(), span);
}

static Operand check_static_assert(Checker *c, Span span, Operands args) {
    if (!args.count || args.count > 2 || !all_constant(args))
        fail_at(c->cx, span, "static_assert() takes a constant condition and a message");
    if (value_truth(args.items[0].value)) return constant_operand(value_none(), span);
    if (args.count == 1) fail_at(c->cx, span, "static assertion failed");
    fail_at(c->cx, span, "static assertion failed: %s", value_str(c->ev, args.items[1].value));
}

Operand call_builtin(Checker *c, Span span, Value callee, Operands args) {
    const char *name = (callee.kind == VALUE_BOUND ? ITEM(callee, 0) : callee).builtin->name;
    if (is_cmath(callee)) return call_complex_function(c, span, name, args);
    const Type *vector = args.count == 1 ? vector_among(args) : NULL;
    if (vector && is_integer(vector->element) && is_one_of(name, "sum min max any all"))
        return fold_integer_lanes(c, span, name, args.items[0]);
    if (vector && is_one_of(name, "round floor ceil trunc"))
        fail_with_help(c->cx, span, "ndt.rint, floor, ceil and trunc round each lane and keep its type",
                       "%s() gives an integer, so it does not apply to %s", name, vector->name);

    if (is_one_of(name, "min max")) return builtin_extreme(c, span, name, args);
    if (same_text(name, "static_assert")) return check_static_assert(c, span, args);
    if (same_text(name, "shuffle")) return call_shuffle(c, span, args);
    if (same_text(name, "where")) return call_where(c, span, args);
    if (is_one_of(name, "sum prod")) return builtin_total(c, span, name, args);

    // round(x, None) is round(x), and pow(x, y, None) is pow(x, y).
    if (is_one_of(name, "round pow") && args.count == (same_text(name, "pow") ? 3 : 2) && is_constant(LAST(args)) &&
        LAST(args).value.kind == VALUE_NONE)
        args.count--;
    if (same_text(name, "round") && args.count == 2) return builtin_round(c, span, args);
    if (same_text(name, "pow") && args.count == 3)
        return call_prelude_function(c, span, "_power_modulo", NULL, args, (Strings){0});

    if (is_one_of(name, "gcd lcm")) {
        Operand result = args.count > 1 ? args.items[0] : constant_operand(value_int(same_text(name, "lcm")), span);
        for (int i = args.count > 1; i < args.count; i++)
            result = call_prelude_function(c, span, name, NULL, (Operands){(Operand[]){result, args.items[i]}, 2, 2},
                                           (Strings){0});
        return result;
    }
    if (is_one_of(name,
                  "len abs round floor ceil trunc degrees radians any all tuple list bit_length bit_count is_integer "
                  "conjugate exit")) {
        require_count(c, span, name, args, 1);
        return call_unary_builtin(c, span, name, args.items[0]);
    }
    if (is_one_of(name, "pow divmod")) {
        require_count(c, span, name, args, 2);
        if (same_text(name, "pow")) return apply_binary(c, span, OP_POW, args.items[0], args.items[1]);
        Operand a = share(c, args.items[0]), b = share(c, args.items[1]);
        args.items[0] = apply_binary(c, span, OP_FLOORDIV, a, b);
        args.items[1] = apply_binary(c, span, OP_MOD, a, b);
        return group_operand(c, OPERAND_TUPLE, args, span);
    }

    if (is_one_of(name, "range prange unroll enumerate zip reversed"))
        fail_at(c->cx, span, "%s() can only be what a 'for' loops over", name);
    if (prelude_function(c->ev, name).kind) return call_prelude_function(c, span, name, NULL, args, (Strings){0});

    const char *help = "write a loop; a kernel has no lists, dicts or sets that are made at run time";
    if (is_one_of(name, "str repr format hex bin oct chr"))
        help = "print() can show run-time values, in an f-string too";
    if (same_text(name, "isinstance")) help = "give the function a type parameter, and test that, as in `if T == f32`";
    fail_with_help(c->cx, span, help, "%s() is not supported on run-time values", name);
}
