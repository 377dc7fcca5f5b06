// Hides from nvcc the integer arithmetic that it rewrites wrongly. These faults are those of CUDA 13.0.
//
//     min(-a, b)      becomes      min(ndt_plus_zero_i32(-a), ndt_plus_zero_i32(b))      for i32
//     i64(byte)                    (int64_t)ndt_opaque_i32(byte)
//
// - It adds products of 8- and 16-bit integers with dp2a or dp4a, in 32 bits, even where the sum has 64.
// - In some unrolled loops it takes a 32-bit sum that may wrap, once widened, to equal the same sum in 64 bits.
// - Its assembler widens a 16-bit negation of -32768 to +32768.
// - Its assembler takes abs of the lowest integer to be positive, and nvcc makes abs out of a negation and a choice.
// - From sm_90, its assembler drops a 32-bit negation as it merges two mins or maxes, as in min(-a, b, c).
//
// ndt_opaque stops nvcc alone, at no cost. ndt_plus_zero stops its assembler too, for an addition at most.
#include "lower/passes.h"

static Expr *pass_through(Context *cx, const char *name, Expr *value) {
    return ir_support_call(cx, arena_format(&cx->arena, "%s_%s", name, value->type->name), value->type, 0,
                           EXPRS(cx, value));
}

static bool is_negative_constant(const Expr *expr) {
    return expr->kind == EXPR_CONST && expr->integer < 0;
}

static bool negates(const Expr *expr) {
    if (expr->kind == EXPR_UNARY) return expr->op == OP_NEG;
    if (expr->kind != EXPR_BINARY) return false;
    if (expr->op == OP_SUB) return ir_is_int(ARG(expr, 0), 0);
    return expr->op == OP_MUL && (is_negative_constant(ARG(expr, 0)) || is_negative_constant(ARG(expr, 1)));
}

// Inlining and unrolling make negations that the source does not show, as of `sign * x` or `k - x`.
static bool may_become_negation(const Expr *expr) {
    if (expr->kind == EXPR_CAST) return type_bits(ARG(expr, 0)->type) >= 32;
    return expr->kind != EXPR_CONST && expr->kind != EXPR_ELEMENT && !ir_is_extreme(expr) && !negates(expr);
}

// Hides a conversion between integers that could lead to dp2a, dp4a or a 16-bit negation. Widening is safe in the
// library, whose ops multiply narrow integers only to give narrow ones.
static Expr *hide_conversion(Context *cx, const Expr *source, Expr *value, bool in_library) {
    const Type *from = source->type, *to = value->type;
    bool is_test = from == T_BOOL && (source->kind == EXPR_BINARY || source->kind == EXPR_UNARY);
    bool widens = type_size(from) < 4 && type_size(to) > type_size(from) && !is_test && !in_library;
    bool may_wrap = type_size(from) >= 2 && type_size(to) == 2 && is_signed(to);
    if (!widens && !may_wrap) return value;
    Expr *operand = value->kind == EXPR_CAST ? ARG(value, 0) : value;
    return ir_cast(cx, to, pass_through(cx, "ndt_opaque", ir_cast(cx, T_I32, operand)));
}

// Hides the widened operands of a 64-bit equality. A 32-bit sum may have been made and widened in other statements, so
// any operand with the whole range of i32 is hidden.
static void hide_widened_operand(Context *cx, const Expr *test, Expr *lowered) {
    bool is_equality = test->kind == EXPR_BINARY && (test->op == OP_EQ || test->op == OP_NE);
    if (!is_equality || lowered->kind != EXPR_BINARY || ARG(test, 0)->type != T_I64 || ARG(test, 1)->type != T_I64)
        return;
    if (ARG(test, 0)->kind == EXPR_CONST || ARG(test, 1)->kind == EXPR_CONST) return;
    EACH(arg, test->args) {
        Interval known = interval_of(arg);
        if (known.low == INT32_MIN && known.high == INT32_MAX)
            ARG(lowered, arg_index) =
                ir_cast(cx, T_I64, pass_through(cx, "ndt_opaque", ir_cast(cx, T_I32, ARG(lowered, arg_index))));
    }
}

Expr *add_barriers(Context *cx, const Source *file, const Expr *expr, Expr *lowered) {
    if (!file || !file->is_library) hide_widened_operand(cx, expr, lowered);
    if (!is_integer(expr->type) || expr->type == T_BOOL || lowered->kind == EXPR_CONST) return lowered;
    bool in_library = file && file->is_library;
    // The library's loops and products do such arithmetic only on positions, which nvcc must be able to fold.
    if (in_library && file->is_private) return lowered;

    int bits = type_bits(expr->type);
    if (expr->kind == EXPR_CAST && is_integer(ARG(expr, 0)->type))
        return hide_conversion(cx, ARG(expr, 0), lowered, in_library);
    if (negates(expr) && (bits == 32 || (expr->type == T_I64 && may_overflow(expr))))
        return pass_through(cx, "ndt_plus_zero", lowered);
    if (ir_is_extreme(expr) && bits == 32) {
        EACH(arg, expr->args)
            if (may_become_negation(arg))
                ARG(lowered, arg_index) = pass_through(cx, "ndt_plus_zero", ARG(lowered, arg_index));
    }
    return lowered;
}
