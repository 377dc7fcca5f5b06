// Inlining, and the removal of jumps, for code that is to run in lanes or to be queued for a GPU.
#include "lower/passes.h"

enum { MOST_INLINED = 16, MOST_INLINED_LAUNCHERS = 64 };

typedef struct {
    Context *cx;
    Var *flag;
    StmtKind jump;
    Var *result; // that a `return` sets
} Flagging;

static bool jumps(const Flagging *f, Block block) {
    return f->jump == STMT_RETURN ? ir_has(block, STMT_RETURN) : ir_escapes_by(block, STMT_BREAK);
}

static Block flag_jumps(const Flagging *f, Block block, bool in_loop) {
    Context *cx = f->cx;
    Block out = {0}, *rest = &out;
    EACH(stmt, block) {
        if (stmt->kind == f->jump) {
            if (stmt->exprs.count) ir_assign(cx, rest, stmt->span, ir_var(cx, f->result), stmt->exprs.items[0]);
            ir_assign(cx, rest, stmt->span, ir_var(cx, f->flag), ir_int(cx, T_BOOL, false));
            if (in_loop) ir_add(cx, rest, STMT_BREAK, stmt->span, NO_EXPRS);
            break;
        }
        PUSH(&cx->arena, *rest, stmt);
        if (!jumps(f, ir_block_of(&stmt))) continue;
        stmt->body = flag_jumps(f, stmt->body, in_loop || stmt->kind != STMT_IF);
        stmt->orelse = flag_jumps(f, stmt->orelse, in_loop);
        if (in_loop && stmt->kind != STMT_IF) ir_break_unless(cx, rest, stmt->span, ir_var(cx, f->flag));
        if (!in_loop && stmt != LAST(block)) rest = &ir_if(cx, &out, stmt->span, ir_var(cx, f->flag))->body;
    }
    return out;
}

Block break_by_flag(Context *cx, Block block, Var *flag) {
    return flag_jumps(&(Flagging){cx, flag, STMT_BREAK}, block, false);
}

void return_by_flag(Context *cx, Block *out, Span span, Block block, Var *result) {
    Expr *running = ir_let(cx, out, span, "running", ir_int(cx, T_BOOL, true));
    ir_extend(cx, out, flag_jumps(&(Flagging){cx, running->var, STMT_RETURN, result}, block, false));
}

// Adds the callee's body to `out`, and gives its result. An argument that `changing` spares is written in place.
static Expr *expand_call(Lowerer *l, Block *out, Span span, const Expr *call, const Map *changing) {
    Context *cx = l->cx;
    Function *callee = prepared_copy(l, call->function);
    Map assigned = ir_assigned_vars(cx, callee->body), arguments = {0};
    EACH(param, callee->params) {
        Expr *arg = ARG(call, param_index);
        // What is the same in every lane must be seen to be.
        if (!map_get_at(&assigned, param) && !param->addressed &&
            (arg->kind == EXPR_VAR ? !ir_lives_in_memory(arg->var) : changing && is_invariant(arg, changing)))
            map_set_at(&cx->arena, &arguments, param, arg);
        else
            ir_assign(cx, out, span, ir_var(cx, param), arg);
    }
    Expr *result = call->type == T_VOID ? NULL : ir_let(cx, out, span, call->function->name, ir_zero(cx, call->type));
    return_by_flag(cx, out, span, ir_copy_block(cx, callee->body, &arguments), result ? result->var : NULL);
    return result;
}

typedef struct {
    Lowerer *l;
    Block *out;
    Span span;
    const Map *changing;
    int *budget; // of calls, since each that is inlined can bring more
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
