// Finds the part of a loop's range in which the operations that are marked with an Interior come out as marked.
//
//     for j in range(a, b):                          For j from 1 up to m - 1, this is
//         y[j] = x[(j - 1) % m] + x[min(j + 1, m - 1)]       y[j] = x[j - 1] + x[j + 1]
#include "analysis/ranges/prover.h"

enum { LIMIT_BITS = 60 };

static void require_small(Prover *p, Expr *value) {
    Interval known = interval_of(value);
    int64_t limit = (int64_t)1 << LIMIT_BITS;
    if (known.low < -limit) require_that(p, OP_GE, value, ir_i64(p->cx, -limit));
    if (known.high > limit) require_that(p, OP_LE, value, ir_i64(p->cx, limit));
}

// Whether the loop can be cut where the value passes a bound. For a GPU's thread, all its iterations must be past it.
static bool can_bound(Prover *p, Expr *value) {
    bool moves_by_one = ir_is_int(LOOP_STEP(p->loop), 1) && slope_of(p, value) == 1;
    return (p->per_thread || moves_by_one) && extreme_of(p, value, false, NULL) && extreme_of(p, value, true, NULL);
}

static bool is_limit(const Prover *p, const Expr *value) {
    return is_invariant(value, &p->changing) && !ir_has_check(value);
}

// Requires `value >= limit + gap`, or with `is_below` that `value <= limit - gap`. No step of that may wrap.
static void require_beyond(Prover *p, Expr *value, bool is_below, Expr *limit, int gap) {
    Context *cx = p->cx;
    Expr *bound = extreme_of(p, value, is_below, p->per_thread ? NULL : ir_i64(cx, 0));
    Interval known = interval_of(value);
    require_small(p, limit);
    require_small(p, bound);
    if (known.low < -((BigInt)1 << LIMIT_BITS) || known.high > (BigInt)1 << LIMIT_BITS) {
        require_modest(p, value, COUNTER_BITS);
        require_small(p, LOOP_START(p->loop));
        require_small(p, LOOP_STOP(p->loop));
    }

    p->is_peeled = true;
    if (p->per_thread)
        require_that(p, is_below ? OP_LE : OP_GE, bound,
                     ir_binary(cx, is_below ? OP_SUB : OP_ADD, limit, ir_i64(cx, gap)));
    else if (is_below)
        add_stop(p, ir_binary(cx, OP_SUB, ir_binary(cx, OP_SUB, limit, bound), ir_i64(cx, gap - 1)));
    else
        add_lowest(p, ir_binary(cx, OP_ADD, ir_binary(cx, OP_SUB, limit, bound), ir_i64(cx, gap)));
}

static bool require_order(Prover *p, Expr *larger, Expr *smaller, int gap) {
    bool is_below = !is_limit(p, smaller);
    Expr *value = is_below ? smaller : larger, *limit = is_below ? larger : smaller;
    if (!is_limit(p, limit) || !can_bound(p, value)) return false;
    require_beyond(p, value, is_below, limit, gap);
    return true;
}

// Gives the sum without one term that it adds, or NULL if it has no such term.
static Expr *without_term(Context *cx, Expr *sum, const Expr *term) {
    if (sum->kind != EXPR_BINARY || (sum->op != OP_ADD && sum->op != OP_SUB)) return NULL;
    if (sum->op == OP_ADD && ir_same(ARG(sum, 1), term)) return ARG(sum, 0);
    if (sum->op == OP_ADD && ir_same(ARG(sum, 0), term)) return ARG(sum, 1);
    Expr *rest = without_term(cx, ARG(sum, 0), term);
    return rest ? ir_binary(cx, sum->op, rest, ARG(sum, 1)) : NULL;
}

static Expr *unwrapped(Prover *p, Expr *remainder) {
    Context *cx = p->cx;
    Expr *length = ARG(remainder, 1), *value = without_term(cx, ARG(remainder, 0), length);
    if (!value) value = ARG(remainder, 0);
    // The constructors fold `j - 1 + 400` to `j + 399`.
    bool adds_constant = value->kind == EXPR_BINARY && value->op == OP_ADD && ARG(value, 1)->kind == EXPR_CONST;
    if (adds_constant && length->kind == EXPR_CONST && 2 * ARG(value, 1)->integer > length->integer)
        value = ir_binary(cx, OP_SUB, value, length);

    if (!is_limit(p, length) || !can_bound(p, value)) return remainder;
    require_beyond(p, value, false, ir_i64(cx, 0), 0);
    require_beyond(p, value, true, length, 1);
    return value;
}

Expr *in_interior(Prover *p, Expr *expr) {
    Context *cx = p->cx;
    EACH(arg, expr->args) ARG(expr, arg_index) = in_interior(p, arg);
    if (expr->kind == EXPR_SELECT && ARG(expr, 0)->kind == EXPR_CONST) return ARG(expr, ARG(expr, 0)->integer ? 1 : 2);
    if (expr->kind == EXPR_UNARY && expr->op == OP_NOT) return ir_unary(cx, OP_NOT, ARG(expr, 0));
    if (expr->kind == EXPR_BINARY && is_logical(expr->op)) return ir_binary(cx, expr->op, ARG(expr, 0), ARG(expr, 1));
    if (!expr->interior) return expr;
    if (expr->interior == INTERIOR_UNWRAPPED) return unwrapped(p, expr);

    int side = expr->interior == INTERIOR_RIGHT_LARGER, order = side ? -1 : 1;
    Expr *larger = ARG(expr, side), *smaller = ARG(expr, !side);
    if (ir_is_extreme(expr)) {
        if (!require_order(p, larger, smaller, 0)) return expr;
        return ir_means(expr, MEANS_MAX) ? larger : smaller;
    }
    bool holds = comparison_holds(expr->op, order);
    return require_order(p, larger, smaller, comparison_holds(expr->op, 0) != holds) ? ir_int(cx, T_BOOL, holds) : expr;
}
