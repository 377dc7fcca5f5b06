// A rough count of the operations in some code, for deciding what is worth a thread.
#include "ir/ir.h"

#include <math.h>

enum { UNKNOWN_TRIPS = 64 };

static double fixed_cost(Block block, int depth);

static double expr_cost(const Expr *expr, int depth) {
    double cost =
        expr->kind == EXPR_BINARY || expr->kind == EXPR_SELECT || expr->kind == EXPR_ELEMENT || expr->kind == EXPR_AT;
    if (expr->kind == EXPR_ELEMENT || expr->kind == EXPR_AT) return cost;
    if (expr->kind == EXPR_BINARY &&
        (expr->op == OP_DIV || expr->op == OP_FLOORDIV || expr->op == OP_MOD || expr->op == OP_POW))
        cost = 6;
    if (expr->kind == EXPR_INTRINSIC) {
        const Intrinsic *intrinsic = expr->intrinsic;
        cost = intrinsic->is_costly || intrinsic->effects & EFFECT_SCALAR ? 60
               : intrinsic->form == FORM_INLINE                           ? 16
                                                                          : 3;
    }
    if (expr->kind == EXPR_C_CALL || expr->kind == EXPR_CALL)
        cost = expr->kind == EXPR_CALL && depth < 3 ? fixed_cost(expr->function->body, depth + 1) : 60;
    EACH(arg, expr->args) cost += expr_cost(arg, depth);
    return cost;
}

static double fixed_cost(Block block, int depth) {
    double cost = 0;
    EACH(stmt, block) {
        bool loops = stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE;
        EACH(expr, stmt->exprs) cost += expr_cost(expr, depth);
        cost += (loops ? UNKNOWN_TRIPS : 1) * fixed_cost(stmt->body, depth) + fixed_cost(stmt->orelse, depth);
    }
    return cost;
}

double most_turns(const Stmt *loop) {
    if (loop->kind != STMT_FOR) return INFINITY;
    if (loop->loop.most_turns) return loop->loop.most_turns;
    Interval start = interval_of(LOOP_START(loop)), stop = interval_of(LOOP_STOP(loop)),
             step = interval_of(LOOP_STEP(loop));
    double up = step.high > 0 ? (double)(stop.high - start.low) / fmax((double)step.low, 1) : 0;
    double down = step.low < 0 ? (double)(start.high - stop.low) / fmax((double)-step.high, 1) : 0;
    return ceil(fmax(fmax(up, down), 1));
}

double ir_cost(Block block) {
    return fixed_cost(block, 0);
}
