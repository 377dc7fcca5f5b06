// Forbids the unrolling of device loops whose counters may come near the ends of their types.
//
//     while i < n: i += step      becomes      #pragma unroll 1
//                                              while (i < n) i += step;
//
// ptxas 13.0 unrolls on the test `stop - i > 3 * step`, and lets both sides overflow. Such a loop stops early or hangs.
#include "lower/passes.h"

// With steps no longer than this, a 64-bit counter would need days to cross half of its type.
enum { SHORT_STEP = 1 << 16, MOST_COPIES = 16 };

static BigInt magnitude(Interval known) {
    return known.high > -known.low ? known.high : -known.low;
}

// Only a step that is constant by the time ptxas sees it is at risk, and the launch's sizes never are.
static bool is_launch_size(const Expr *step) {
    if (step->kind == EXPR_CAST) return is_launch_size(ARG(step, 0));
    if (step->kind == EXPR_BINARY && step->op == OP_MUL)
        return is_launch_size(ARG(step, 0)) && is_launch_size(ARG(step, 1));
    return ir_is_launch_extent(step);
}

static bool range_is_safe(const Stmt *loop) {
    if (loop->loop.saturates || is_launch_size(LOOP_STEP(loop))) return true;
    BigInt step = magnitude(interval_of(LOOP_STEP(loop)));
    BigInt reach = magnitude(interval_of(LOOP_START(loop))) + magnitude(interval_of(LOOP_STOP(loop)));
    return step <= SHORT_STEP || type_holds(T_I64, reach + MOST_COPIES * step);
}

typedef struct {
    const Expr *test;
    bool is_safe;
} While;

static bool check_update(Stmt *stmt, void *data) {
    While *w = data;
    const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (!var || is_float(var->type) || !mentions_var(w->test, var)) return true;
    const Expr *step = step_of_update(stmt);
    w->is_safe &=
        step && (is_launch_size(step) || (type_bits(var->type) == 64 && magnitude(interval_of(step)) <= SHORT_STEP));
    return true;
}

static bool while_is_safe(const Stmt *loop) {
    // Any other way out may be the one that decides the trip count.
    While w = {loop->exprs.items[0], !can_leave(loop->body, true)};
    ir_visit_stmts(loop->body, check_update, &w);
    return w.is_safe && !(ir_expr_effects(w.test) & EFFECT_READS);
}

static bool limit_loop(Stmt *stmt, void *unused) {
    (void)unused;
    if (stmt->kind == STMT_FOR && !range_is_safe(stmt)) stmt->loop.schedule = NOT_UNROLLED;
    if (stmt->kind == STMT_WHILE && !while_is_safe(stmt)) stmt->loop.schedule = NOT_UNROLLED;
    return true;
}

void limit_unrolling(Function *function) {
    ir_visit_stmts(function->body, limit_loop, NULL);
}
