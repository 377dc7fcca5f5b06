// Checks the conversion of a prange's least or greatest value to a narrower integer. If that wrapped, the result would
// depend on the order of the iterations.
//
//     peak: i32 = 0
//     for i in prange(n):
//         peak = max(peak, x[i])       raises OverflowError if an i64 x[i] is past the range of i32
#include "analysis/updates.h"
#include "transform/passes.h"

void check_narrowing(Context *cx, Stmt *update, Combiner how) {
    if (!extreme_may_wrap(update, how)) return;
    LAST(update->exprs) = ir_copy_expr(cx, LAST(update->exprs), NULL);
    LAST(update->exprs)->checks |= CHECK_OVERFLOW;
}

static void check_in(Context *cx, Block block, Reductions reductions) {
    EACH(stmt, block) {
        EACH(reduction, stmt->kind == STMT_ASSIGN ? reductions : (Reductions){0})
            if (ir_place_var(stmt->exprs.items[0]) == reduction.var) check_narrowing(cx, stmt, reduction.how);
        check_in(cx, stmt->body, is_prange(stmt) ? stmt->loop.reductions : reductions);
        check_in(cx, stmt->orelse, reductions);
    }
}

void check_narrowed_reductions(Context *cx, Function *function) {
    check_in(cx, function->body, (Reductions){0});
}
