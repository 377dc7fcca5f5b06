// Lets the host interrupt a loop that spends its time in C functions.
//
// libndt interrupts a call by a signal, and only while the thread is in the module's own code. A loop that sleeps or
// prints is hardly ever there, so it asks after each such call:
//
//     while not done:                   while not done:
//         usleep(1000)      becomes         usleep(1000)
//                                           ndt_allow_interrupt()
//
// A call whose value a `for` loop uses may be arithmetic that the C compiler vectorises. It is left alone, unless it is
// one of the system's that wait.
#include "lower/passes.h"

static bool find_c_call(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_C_CALL && (expr->c.origin == FROM_USER || ir_calls(expr, CALL_PRINTS));
    return true;
}

static bool find_wait(Expr *expr, void *found) {
    *(bool *)found |= ir_calls(expr, CALL_BLOCKS);
    return true;
}

static Block with_polls(Context *cx, Block block, bool in_while) {
    Block out = {0};
    EACH(stmt, block) {
        bool calls_c = false;
        if (stmt->kind == STMT_EVAL || stmt->kind == STMT_ASSIGN)
            ir_visit_expr(LAST(stmt->exprs), stmt->kind == STMT_EVAL || in_while ? find_c_call : find_wait, &calls_c);
        stmt->body = with_polls(cx, stmt->body, stmt->kind == STMT_WHILE || (in_while && stmt->kind == STMT_IF));
        stmt->orelse = with_polls(cx, stmt->orelse, in_while);
        PUSH(&cx->arena, out, stmt);
        if (calls_c)
            ir_add(cx, &out, STMT_EVAL, stmt->span,
                   EXPRS(cx, ir_support_call(cx, "ndt_allow_interrupt", T_VOID, EFFECT_WRITES, NO_EXPRS)));
    }
    return out;
}

void add_polls(Context *cx, Function *function) {
    function->body = with_polls(cx, function->body, false);
}
