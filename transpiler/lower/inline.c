// Inlines calls in code that is to run in vector lanes or to be queued for a GPU, so that those passes see the callee's
// loops.
//
//     for i in prange(n):                             for i in prange(n):
//         y[i] = column_max(a, i)      becomes            top = 0
//                                                         for k in range(m): top = max(top, a[k, i])
//                                                         y[i] = top
#include "transform/inline.h"
#include "lower/passes.h"

enum { MOST_INLINED = 16, MOST_INLINED_LAUNCHERS = 64 };

static Expr *expand_call(Lowerer *l, Block *out, Span span, const Expr *call, const Map *changing) {
    return inline_call(l->cx, out, span, call, prepared_copy(l, call->function), changing);
}

typedef struct {
    Lowerer *l;
    Block *out;
    Span span;
    const Map *changing;
    int *budget; // how many more calls may be inlined, since each can bring others
} Inliner;

static Block inline_block(Lowerer *l, Block block, int *budget);

static void inline_within(const Inliner *in, Expr *expr) {
    bool conditional = ir_is_conditional(expr);
    EACH(arg, expr->args)
        if (!conditional || !arg_index) inline_within(in, arg);
    unsigned effects = expr->kind == EXPR_CALL ? expr->function->effects : 0;
    if (!(effects & EFFECT_LOOPS) || effects & EFFECTS_ORDERED || expr->type == T_VOID || !*in->budget) return;
    --*in->budget;
    Block body = {0};
    *expr = *expand_call(in->l, &body, in->span, expr, in->changing);
    ir_extend(in->l->cx, in->out, inline_block(in->l, body, in->budget));
}

static void inline_statement(Stmt *stmt, Block *out, void *data) {
    Inliner in = *(Inliner *)data;
    in.out = out;
    in.span = stmt->span;
    if (stmt->kind != STMT_WHILE)
        EACH(expr, stmt->exprs) inline_within(&in, expr);
    PUSH(&in.l->cx->arena, *out, stmt);
}

static Block inline_block(Lowerer *l, Block block, int *budget) {
    Map changing = ir_assigned_vars(l->cx, block);
    return ir_rewrite(l->cx, block, inline_statement, &(Inliner){l, .changing = &changing, .budget = budget});
}

Block inline_looping_calls(Lowerer *l, Block block) {
    return inline_block(l, block, &(int){MOST_INLINED});
}

static void inline_allocator(Stmt *stmt, Block *out, void *data) {
    const Inliner *in = data;
    const Expr *call = ir_called(stmt);
    unsigned effects = call && !call->function->never_inlined ? call->function->effects : 0;
    if ((effects & (EFFECT_ALLOCATES | EFFECT_RECURSES | EFFECT_HOST)) == EFFECT_ALLOCATES && *in->budget) {
        Block body = {0};
        Expr *result = expand_call(in->l, &body, stmt->span, call, NULL);
        --*in->budget;
        ir_extend(in->l->cx, out, ir_rewrite(in->l->cx, body, inline_allocator, data));
        if (stmt->kind == STMT_EVAL) return;
        LAST(stmt->exprs) = result;
    }
    PUSH(&in->l->cx->arena, *out, stmt);
}

Block inline_allocating_calls(Lowerer *l, Block block) {
    return ir_rewrite(l->cx, block, inline_allocator, &(Inliner){l, .budget = &(int){MOST_INLINED_LAUNCHERS}});
}

typedef struct Callers {
    const Function *function;
    const struct Callers *next;
} Callers;

static bool may_inline_launcher(const Expr *call, const Callers *callers) {
    if (call->kind != EXPR_CALL || (call->function->effects & (EFFECT_PARALLEL | EFFECT_HOST)) != EFFECT_PARALLEL)
        return false;
    while (callers && callers->function != call->function) callers = callers->next;
    return !callers;
}

static Block inline_launchers(Lowerer *l, Block block, const Callers *callers, int *budget) {
    Block out = {0};
    EACH(stmt, block) {
        const Expr *call = stmt->kind == STMT_EVAL || stmt->kind == STMT_ASSIGN ? LAST(stmt->exprs) : NULL;
        if (call && *budget && may_inline_launcher(call, callers)) {
            Block body = {0};
            Expr *result = expand_call(l, &body, stmt->span, call, NULL);
            --*budget;
            ir_extend(l->cx, &out, inline_launchers(l, body, &(Callers){call->function, callers}, budget));
            if (stmt->kind == STMT_EVAL) continue;
            LAST(stmt->exprs) = result;
        } else if (!is_prange(stmt)) {
            stmt->body = inline_launchers(l, stmt->body, callers, budget);
            stmt->orelse = inline_launchers(l, stmt->orelse, callers, budget);
        }
        PUSH(&l->cx->arena, out, stmt);
    }
    return out;
}

Block inline_parallel_calls(Lowerer *l, Block block) {
    Block inlined = inline_launchers(l, block, NULL, &(int){MOST_INLINED_LAUNCHERS});
    return drop_dead_assignments(l->cx, inlined);
}
