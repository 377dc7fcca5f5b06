// Drops the checks and the `raise` statements that constant ranges rule out. A function that cannot fail needs no
// record of failures, and its calls can stay inside expressions.
//
//     step = gridDim.x * blockDim.x             step = gridDim.x * blockDim.x
//     if step == 0: raise ValueError     to     for i in range(first, n, step): ...
//     for i in range(first, n, step): ...
#include "analysis/ranges/ranges.h"
#include "transform/transform.h"

static bool drop_needless_checks(Expr *expr, void *unused) {
    (void)unused;
    expr->checks &= (uint8_t)~needless_checks(expr);
    return true;
}

static void keep_if_possible(Stmt *stmt, Block *out, void *cx) {
    bool guards =
        stmt->kind == STMT_IF && !stmt->orelse.count && stmt->body.count == 1 && stmt->body.items[0]->kind == STMT_FAIL;
    if (!guards || decided_comparison(stmt->exprs.items[0]) || ir_has_check(stmt->exprs.items[0]))
        ir_extend(cx, out, ir_block_of(&stmt));
}

void drop_impossible_failures(Context *cx, Function *function) {
    if (!ir_has(function->body, STMT_FAIL) && !ir_block_has_check(function->body)) return;
    find_bounds(cx, function);
    ir_visit_exprs(function->body, drop_needless_checks, NULL);
    function->body = ir_rewrite(cx, function->body, keep_if_possible, cx);
}
