// Puts a function's body in place of a call, and removes the jumps that would not fit there.
//
//     def clamp(x):                       x = a + b
//         if x < 0:                       if x < 0:
//             return 0       becomes          clamp = 0
//         return x                        else:
//                                             clamp = x
//     y = clamp(a + b)                    y = clamp
//
// A `return` that cannot be made the last statement of its branch clears a flag, which guards all that follows.
#include "transform/inline.h"

typedef struct {
    Context *cx;
    Var *flag; // NULL if nothing follows any of the jumps
    StmtKind jump;
    Var *result; // the variable that a `return` sets
} Flagging;

static bool jumps(const Flagging *f, Block block) {
    return f->jump == STMT_RETURN ? ir_has(block, STMT_RETURN) : ir_escapes_by(block, STMT_BREAK);
}

// Replaces each jump with an assignment that clears the flag, and makes the statements after it depend on the flag.
static Block flag_jumps(const Flagging *f, Block block, bool in_loop) {
    Context *cx = f->cx;
    Block out = {0}, *rest = &out;
    EACH(stmt, block) {
        if (stmt->kind == f->jump) {
            if (stmt->exprs.count) ir_assign(cx, rest, stmt->span, ir_var(cx, f->result), stmt->exprs.items[0]);
            if (f->flag) ir_assign(cx, rest, stmt->span, ir_var(cx, f->flag), ir_int(cx, T_BOOL, false));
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

// Moves what follows an `if` that returns into its other branch. Says whether each `return` is then the last to run.
static bool make_returns_last(Context *cx, Block *block) {
    EACH(stmt, *block) {
        if (!ir_has(ir_block_of(&stmt), STMT_RETURN)) continue;
        if (stmt->kind != STMT_IF) return stmt->kind == STMT_RETURN;
        guard_stack(cx, stmt->span);
        Block rest = {block->items + stmt_index + 1, block->count - stmt_index - 1, 0};
        if (rest.count && ir_falls_through(stmt->body) && ir_falls_through(stmt->orelse)) return false;
        ir_extend(cx, ir_falls_through(stmt->body) ? &stmt->body : &stmt->orelse, rest);
        block->count = stmt_index + 1;
        return make_returns_last(cx, &stmt->body) && make_returns_last(cx, &stmt->orelse);
    }
    return true;
}

Expr *inline_call(Context *cx, Block *out, Span span, const Expr *call, Function *callee, const Map *changing) {
    Map assigned = ir_assigned_vars(cx, callee->body), arguments = {0};
    EACH(param, callee->params) {
        Expr *arg = ARG(call, param_index);
        bool is_fixed = arg->kind == EXPR_VAR ? !ir_lives_in_memory(arg->var)
                                              : changing && is_invariant(arg, changing) && !ir_has_check(arg);
        if (is_fixed && !map_get_at(&assigned, param) && !param->addressed)
            map_set_at(&cx->arena, &arguments, param, arg);
        else
            ir_assign(cx, out, span, ir_var(cx, param), arg);
    }

    Block body = ir_copy_block(cx, callee->body, &arguments);
    Var *result = call->type == T_VOID ? NULL : ir_new_var(cx, callee->name, call->type);
    if (make_returns_last(cx, &body)) {
        ir_extend(cx, out, flag_jumps(&(Flagging){cx, NULL, STMT_RETURN, result}, body, false));
    } else {
        if (result) ir_assign(cx, out, span, ir_var(cx, result), ir_zero(cx, call->type));
        return_by_flag(cx, out, span, body, result);
    }
    return result ? ir_var(cx, result) : NULL;
}
