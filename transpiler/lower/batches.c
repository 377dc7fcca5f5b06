// Tests the checks of several iterations at once, so that one branch stands between their loads, and none within SIMD.
//
//     k = where[i]                     for lane: position = where[i]; is_bad = position is outside x
//     y[i] = f(x[k])      becomes      if any is_bad: for lane: if is_bad: count from the end, or fail
//                                      for lane: y[i] = f(x[position])
//
// The error is that of the earliest check in the body that any of those iterations fails, which a prange allows.
#include "lower/lanes.h"

bool is_failure_test(const Stmt *stmt) {
    if (stmt->kind != STMT_IF || stmt->orelse.count || !stmt->body.count) return false;
    const Expr *test = stmt->exprs.items[0];
    if (test->kind == EXPR_BINARY && test->op == OP_AND) test = ARG(test, 1);
    return LAST(stmt->body)->kind == STMT_FAIL || ir_calls(test, CALL_TESTS_RARELY);
}

// Adds the block to `out` so that each failure is a test of its own at the top level. `mask` says whether the block
// runs, and may be NULL. Returns false if something else can fail, such as a call or an inner loop.
static bool flatten_failures(Context *cx, Block *out, Block block, Expr *mask) {
    Stmt *open = NULL; // the `if` on the mask that takes the next statement
    EACH(stmt, block) {
        Block alone = ir_block_of(&stmt);
        if (!(ir_block_effects(alone) & EFFECT_FAILS)) {
            if (mask && !open) open = ir_if(cx, out, stmt->span, mask);
            ir_extend(cx, mask ? &open->body : out, alone);
            continue;
        }
        open = NULL;
        if (stmt->kind != STMT_IF || ir_expr_effects(stmt->exprs.items[0]) & EFFECT_FAILS) return false;
        Expr *test = ir_and(cx, mask, stmt->exprs.items[0]);
        if (is_failure_test(stmt)) {
            ir_if(cx, out, stmt->span, test)->body = stmt->body;
            continue;
        }
        Expr *taken = ir_let(cx, out, stmt->span, "taken", test);
        if (!flatten_failures(cx, out, stmt->body, taken) ||
            !flatten_failures(cx, out, stmt->orelse, ir_and(cx, mask, ir_unary(cx, OP_NOT, taken))))
            return false;
    }
    return true;
}

bool expose_failures(Context *cx, Stmt *loop) {
    enum { MOST_TESTS = 12 };
    for (StmtKind jump = STMT_BREAK; jump <= STMT_RETURN; jump++)
        if (ir_has(loop->body, jump)) return false;
    Block flat = {0};
    if (!flatten_failures(cx, &flat, with_tests(cx, ir_copy_block(cx, loop->body, NULL)), NULL)) return false;
    int tests = 0;
    EACH(stmt, flat) tests += is_failure_test(stmt);
    if (tests > MOST_TESTS) return false;
    loop->body = ir_copy_block(cx, flat, NULL);
    return true;
}

void add_failure_test(Lanes *lanes, Block *out, Block *pending, Stmt *test) {
    Context *cx = lanes->cx;
    Span span = test->span;
    bool is_simd = lanes->schedule.kind == SCHEDULE_SIMD;
    Expr *is_bad = test->exprs.items[0];
    if (is_simd) {
        is_bad = ir_let(cx, pending, span, "is_bad", is_bad);
        map_set_at(&cx->arena, &lanes->varying, is_bad->var, is_bad->var);
    }
    add_segment(lanes, out, pending, false);

    Expr *any = ir_let(cx, out, span, "any_bad", ir_zero(cx, is_simd ? T_I32 : T_BOOL));
    ir_assign(cx, pending, span, any, ir_binary(cx, OP_BIT_OR, any, ir_cast(cx, any->type, is_bad)));
    add_segment(lanes, out, pending, false);
    if (is_simd) LAST(*out)->loop.schedule = UNSCHEDULED;

    Block *report = &ir_if(cx, out, span, ir_cast(cx, T_BOOL, any))->body;
    ir_if(cx, pending, span, is_bad)->body = test->body;
    add_segment(lanes, report, pending, false);
    if (is_simd) LAST(*report)->loop.schedule = NOT_UNROLLED;
}
