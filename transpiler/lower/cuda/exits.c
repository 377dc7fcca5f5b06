// Hides from nvcc the tests that leave a loop, unless they plainly move towards doing so.
//
//     for i in range(n, m):                  for i in range(n, m):
//         if i < n: break        becomes         if ndt_hidden(i < n): break
//
// Below sm_100, nvcc 13.0 makes `for (i = n; i < m; i++) { if (i < n) break; ... }` run once. It gets the trip count
// wrong when a comparison moves away from ending the loop.
#include "lower/passes.h"

typedef enum { RISES = 1, FALLS = 2, WANDERS = RISES | FALLS } Trend;

typedef struct {
    Context *cx;
    Map trends; // of the variables that the loop sets
} Exits;

static unsigned opposite(unsigned trend) {
    if (trend == RISES) return FALLS;
    return trend == FALLS ? RISES : trend;
}

static unsigned trend_of_step(const Expr *step) {
    Interval known = interval_of(step);
    if (known.low >= 0 && known.high >> (type_bits(step->type) - 1) == 0) return RISES;
    return known.high <= 0 ? FALLS : WANDERS;
}

static void add_trend(Exits *e, const Var *var, unsigned trend) {
    map_set_at(&e->cx->arena, &e->trends, var, (void *)(count_of(&e->trends, var) | trend));
}

static bool note_trend(Stmt *stmt, void *e) {
    if (stmt->kind == STMT_FOR) add_trend(e, stmt->loop.counter, WANDERS);
    const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (!var) return true;
    const Expr *step = step_of_update(stmt);
    unsigned trend = step ? trend_of_step(step) : WANDERS;
    add_trend(e, var, step && LAST(stmt->exprs)->op == OP_SUB ? opposite(trend) : trend);
    return true;
}

// Gives the way that a value moves from one iteration to the next, or 0 if it stays the same.
static unsigned trend_of(const Exits *e, const Expr *expr) {
    if (is_invariant(expr, &e->trends)) return 0;
    if (expr->kind == EXPR_VAR && !expr->var->addressed) return (unsigned)count_of(&e->trends, expr->var);
    if (expr->kind == EXPR_CAST && expr->type == T_I64 && is_integer(ARG(expr, 0)->type))
        return trend_of(e, ARG(expr, 0));
    if (expr->kind != EXPR_BINARY || (expr->op != OP_ADD && expr->op != OP_SUB)) return WANDERS;
    unsigned right = trend_of(e, ARG(expr, 1));
    return trend_of(e, ARG(expr, 0)) | (expr->op == OP_SUB ? opposite(right) : right);
}

Expr *hide_from_nvcc(Context *cx, Expr *test) {
    Expr *hidden = ir_support_call(cx, "ndt_hidden", T_BOOL, 0, EXPRS(cx, test));
    hidden->c.traits = CALL_HIDES_TEST;
    return hidden;
}

// Hides the comparisons in `test` that may move away from ending the loop. `if_true` and `if_false` say on which
// outcomes the loop may end.
static Expr *guard_test(const Exits *e, Expr *test, bool if_true, bool if_false) {
    Context *cx = e->cx;
    if (is_invariant(test, &e->trends) || decided_comparison(test) >= 0 || ir_calls(test, CALL_HIDES_TEST)) return test;
    if (test->kind == EXPR_UNARY && test->op == OP_NOT)
        return ir_unary(cx, OP_NOT, guard_test(e, ARG(test, 0), if_false, if_true));
    if (test->kind == EXPR_BINARY && is_logical(test->op))
        return ir_binary(cx, test->op, guard_test(e, ARG(test, 0), if_true, if_false),
                         guard_test(e, ARG(test, 1), if_true, if_false));
    if (test->kind != EXPR_BINARY || !is_comparison(test->op)) return hide_from_nvcc(cx, test);
    if (is_float(ARG(test, 0)->type) || ((test->op == OP_EQ || test->op == OP_NE) && ARG(test, 0)->type != T_BOOL))
        return test;

    unsigned gap = trend_of(e, ARG(test, 0)) | opposite(trend_of(e, ARG(test, 1)));
    unsigned truth = test->op == OP_GT || test->op == OP_GE ? gap : opposite(gap);
    return (if_true && truth & FALLS) || (if_false && truth & RISES) ? hide_from_nvcc(cx, test) : test;
}

static void guard_exits(const Exits *e, Block block, bool by_break) {
    EACH(stmt, block) {
        if (stmt->kind == STMT_IF) {
            // A `continue` skips what may leave further on.
            bool skips = by_break && ir_escapes_by(ir_block_of(&stmt), STMT_CONTINUE);
            bool if_true = skips || can_leave(stmt->body, by_break),
                 if_false = skips || can_leave(stmt->orelse, by_break);
            if (if_true || if_false) stmt->exprs.items[0] = guard_test(e, stmt->exprs.items[0], if_true, if_false);
        }
        guard_exits(e, stmt->body, by_break && stmt->kind == STMT_IF);
        guard_exits(e, stmt->orelse, by_break);
    }
}

static bool guard_loop(Stmt *loop, void *cx) {
    bool leaves = (loop->kind == STMT_FOR || loop->kind == STMT_WHILE) && can_leave(loop->body, true);
    if (!leaves && loop->kind != STMT_WHILE) return true;
    Exits e = {cx};
    ir_visit_stmts(loop->body, note_trend, &e);
    if (loop->kind == STMT_FOR)
        add_trend(&e, loop->loop.counter, trend_of_step(LOOP_STEP(loop)));
    else
        loop->exprs.items[0] = guard_test(&e, loop->exprs.items[0], false, true);
    if (leaves) guard_exits(&e, loop->body, true);
    return true;
}

void guard_loop_exits(Context *cx, Function *function) {
    ir_visit_stmts(function->body, guard_loop, cx);
}
