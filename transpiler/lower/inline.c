// Inlining, and the removal of jumps, for code that is to run in lanes.
#include "lower/passes.h"

enum { MOST_INLINED = 16 };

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
        if (!in_loop && stmt != LAST(block)) rest = &ir_if(cx, rest, stmt->span, ir_var(cx, f->flag))->body;
    }
    return out;
}

Block break_by_flag(Context *cx, Block block, Var *flag) {
    return flag_jumps(&(Flagging){cx, flag, STMT_BREAK}, block, false);
}

typedef struct {
    Lowerer *l;
    Block *out;
    Span span;
    const Map *changing;
    int *budget; // of calls, since each that is inlined can bring more
} Inliner;

static Block inline_block(Lowerer *l, Block block, int *budget);

static Expr *inline_call(const Inliner *in, const Expr *call) {
    Context *cx = in->l->cx;
    Function *callee = prepared_copy(in->l, call->function);
    Map assigned = ir_assigned_vars(cx, callee->body), arguments = {0};
    EACH(param, callee->params) {
        Expr *arg = ARG(call, param_index);
        // What is the same in every lane must be seen to be.
        if (!map_get_at(&assigned, param) && !param->addressed &&
            (arg->kind == EXPR_VAR || is_invariant(arg, in->changing)))
            map_set_at(&cx->arena, &arguments, param, arg);
        else
            ir_assign(cx, in->out, in->span, ir_var(cx, param), arg);
    }
    Expr *result = ir_let(cx, in->out, in->span, call->function->name, ir_zero(cx, call->type));
    Expr *running = ir_let(cx, in->out, in->span, "running", ir_int(cx, T_BOOL, true));
    Block body = flag_jumps(&(Flagging){cx, running->var, STMT_RETURN, result->var},
                            ir_copy_block(cx, callee->body, &arguments), false);
    ir_extend(cx, in->out, inline_block(in->l, body, in->budget));
    return result;
}

static void inline_within(const Inliner *in, Expr *expr) {
    bool conditional = ir_is_conditional(expr);
    EACH(arg, expr->args)
        if (!conditional || !arg_index) inline_within(in, arg);
    unsigned effects = expr->kind == EXPR_CALL ? expr->function->effects : 0;
    if (!(effects & EFFECT_LOOPS) || effects & EFFECTS_ORDERED || expr->type == T_VOID || !*in->budget) return;
    --*in->budget;
    *expr = *inline_call(in, expr);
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
