// Uses the constant ranges of intervals.c to decide comparisons, loops and checks.
//
//     k = i % 8 + 1      k is in 1 ... 8, so
//     if k > 0:          this comparison is always true, and
//         n // k         this division needs no test for zero
#include "analysis/ranges/ranges.h"

#include <math.h>

int decided_comparison(const Expr *expr) {
    if (expr->kind != EXPR_BINARY || !is_comparison(expr->op) || !is_integer(ARG(expr, 0)->type) ||
        !is_integer(ARG(expr, 1)->type))
        return -1;
    Interval a = interval_of(ARG(expr, 0)), b = interval_of(ARG(expr, 1));
    if (a.high < b.low) return comparison_holds(expr->op, -1);
    if (a.low > b.high) return comparison_holds(expr->op, 1);
    return -1;
}

// Whether the ranges allow a test to come out that way.
static bool may_give(const Expr *test, bool truth) {
    if (test->kind == EXPR_CONST) return (test->integer != 0) == truth;
    if (test->kind == EXPR_UNARY && test->op == OP_NOT) return may_give(ARG(test, 0), !truth);
    if (test->kind == EXPR_CAST && is_integer(ARG(test, 0)->type)) {
        Interval value = interval_of(ARG(test, 0));
        return truth ? value.low || value.high : value.low <= 0 && value.high >= 0;
    }
    if (test->kind != EXPR_BINARY || !is_logical(test->op)) return decided_comparison(test) != !truth;
    bool left = may_give(ARG(test, 0), truth), right = may_give(ARG(test, 1), truth);
    return truth == (test->op == OP_AND) ? left && right : left || right;
}

// Whether the block can reach its end. It notes any `continue` that can be reached on the way.
static bool may_finish(Block block, bool *continues) {
    EACH(stmt, block) {
        *continues |= stmt->kind == STMT_CONTINUE;
        if (stmt->kind != STMT_IF) {
            if (!ir_falls_through(ir_block_of(&stmt))) return false;
            continue;
        }
        bool by_body = may_give(stmt->exprs.items[0], true) && may_finish(stmt->body, continues);
        bool by_else = may_give(stmt->exprs.items[0], false) && may_finish(stmt->orelse, continues);
        if (!by_body && !by_else) return false;
    }
    return true;
}

bool may_repeat(Block body) {
    bool continues = false;
    return may_finish(body, &continues) || continues;
}

double most_iterations(const Stmt *loop) {
    if (loop->kind != STMT_FOR) return INFINITY;
    if (loop->loop.most_iterations) return loop->loop.most_iterations;
    Interval start = interval_of(LOOP_START(loop)), stop = interval_of(LOOP_STOP(loop)),
             step = interval_of(LOOP_STEP(loop));
    double up = step.high > 0 ? (double)(stop.high - start.low) / fmax((double)step.low, 1) : 0;
    double down = step.low < 0 ? (double)(start.high - stop.low) / fmax((double)-step.high, 1) : 0;
    return ceil(fmax(fmax(up, down), 1));
}

static bool lies_within(const Expr *value, Interval limits) {
    Interval known = is_vector(value->type)
                         ? (Interval){type_lowest(value->type->element), type_highest(value->type->element)}
                         : interval_of(value);
    return known.low >= limits.low && known.high <= limits.high;
}

static bool is_harmless_operand(const Expr *expr) {
    const Expr *operand = ir_checked_operand(expr);
    BigInt highest = type_highest(T_U64);
    if (ir_means(expr, MEANS_POSITION)) {
        BigInt length = interval_of(ARG(expr, 1)).low;
        return lies_within(operand, (Interval){-length, length - 1});
    }
    if (expr->kind != EXPR_BINARY) return false;
    if (expr->op != OP_FLOORDIV && expr->op != OP_MOD) return lies_within(operand, (Interval){0, highest});
    return lies_within(operand, (Interval){1, highest}) || lies_within(operand, (Interval){-highest, -1});
}

static bool cannot_overflow(const Expr *operation) {
    if (operation->kind == EXPR_CAST)
        return lies_within(ARG(operation, 0), (Interval){type_lowest(operation->type), type_highest(operation->type)});
    Interval limits;
    const Expr *varying = ir_power_limits(operation, &limits);
    if (varying || is_vector(operation->type)) return varying && lies_within(varying, limits);
    Interval base = interval_of(ARG(operation, 0));
    BigInt size = base.high > -base.low ? base.high : -base.low;
    return ir_power_fits(operation->type, size, interval_of(ARG(operation, 1)).high);
}

unsigned needless_checks(const Expr *expr) {
    if (expr->kind == EXPR_ELEMENT) return 0; // an array's length has no constant bound but zero
    unsigned needless = 0;
    if (expr->checks & CHECK_OPERAND && is_harmless_operand(expr)) needless |= CHECK_OPERAND;
    if (expr->checks & CHECK_OVERFLOW && cannot_overflow(expr)) needless |= CHECK_OVERFLOW;
    return needless;
}
