// Reshapes a function with pranges so that the host can queue them without knowing the GPU's values.
//
//     if x[0] > 0:                            taken = x[0] > 0
//         y[0] = 1                 becomes    if taken: y[0] = 1
//         for i in prange(n): ...             if taken: for i in prange(n): ...
//
// Helpers are inlined, and a branch that the device decides is flattened: each statement gets an `if` of its own on a
// flag. offload.c launches a prange that stands alone in one whatever the flag, with a grid that the device may empty.
#include "lower/passes.h"
#include "transform/inline.h"

typedef struct {
    Lowerer *l;
    Context *cx;
    const Function *function;
    Map *on_device;
    Map mentions; // how often the whole function mentions each variable
} Flattener;

static bool has_prange(Block block) {
    return ir_block_effects(block) & EFFECT_PARALLEL;
}

// The host must know the way through a jump, a loop around a prange, and a call that launches.
static bool can_flatten(Block block) {
    EACH(stmt, block) {
        Block alone = ir_block_of(&stmt);
        if (is_prange(stmt)) continue;
        if (stmt->kind == STMT_IF) {
            if (!can_flatten(stmt->body) || !can_flatten(stmt->orelse)) return false;
            continue;
        }
        bool jumps = ir_has(alone, STMT_RETURN) || stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE;
        if (jumps || needs_host(stmt)) return false;
    }
    return true;
}

static bool tests_device(const Flattener *f, const Stmt *stmt) {
    return stmt->kind == STMT_IF && is_device_value(f->cx, f->on_device, stmt->exprs.items[0]);
}

// Whether it is harmless to run this though the branch is not taken. Sizes then stay where the host can plan with them.
static bool may_run_anyway(const Flattener *f, const Stmt *stmt, const Map *in_branch) {
    if (!is_plain_assignment(stmt)) return false;
    const Var *var = stmt->exprs.items[0]->var;
    EACH(param, f->function->params)
        if (param == var) return false;
    return count_of(in_branch, var) == count_of(&f->mentions, var) && is_invariant(LAST(stmt->exprs), &(Map){0});
}

static void flatten(Flattener *f, Block *out, Stmt *branch, Expr *reached, bool may_have_failed);

static void add_flagged(Flattener *f, Block *out, Block block, Span span, Expr *condition, bool may_have_failed) {
    Context *cx = f->cx;
    Map here = count_mentions(cx, block);
    Stmt *open = NULL;
    EACH(stmt, block) {
        if (stmt->kind == STMT_IF && has_prange(ir_block_of(&stmt))) {
            flatten(f, out, stmt, condition, may_have_failed);
            open = NULL;
        } else if (!may_have_failed && may_run_anyway(f, stmt, &here)) {
            PUSH(&cx->arena, *out, stmt);
            open = NULL;
        } else {
            if (!open || is_prange(stmt)) open = ir_if(cx, out, span, ir_copy_expr(cx, condition, NULL));
            PUSH(&cx->arena, open->body, stmt);
            if (is_prange(stmt)) open = NULL;
        }
        // What follows a test may rely on it, as a division relies on the test for a zero step.
        may_have_failed |= (ir_block_effects(ir_block_of(&stmt)) & EFFECT_FAILS) != 0;
    }
}

// Flattens both sides of a branch. `reached` is the flag of the branch around this one, or NULL.
static void flatten(Flattener *f, Block *out, Stmt *branch, Expr *reached, bool may_have_failed) {
    Context *cx = f->cx;
    guard_stack(cx, branch->span);
    Expr *taken = ir_let(cx, out, branch->span, "taken",
                         ir_and(cx, reached ? ir_copy_expr(cx, reached, NULL) : NULL, branch->exprs.items[0]));
    add_flagged(f, out, branch->body, branch->span, taken, may_have_failed);
    if (!branch->orelse.count) return;
    Expr *other = ir_let(cx, out, branch->span, "not_taken",
                         ir_and(cx, reached ? ir_copy_expr(cx, reached, NULL) : NULL,
                                ir_unary(cx, OP_NOT, ir_copy_expr(cx, taken, NULL))));
    add_flagged(f, out, branch->orelse, branch->span, other, may_have_failed);
}

static Block flatten_block(Flattener *f, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        Block alone = ir_block_of(&stmt), flat = {0};
        if (is_prange(stmt) || !has_prange(alone)) {
            PUSH(&f->cx->arena, out, stmt);
        } else if (tests_device(f, stmt) && can_flatten(alone)) {
            flatten(f, &flat, stmt, NULL, false);
            predict_device_vars(f->cx, f->on_device, flat);
            ir_extend(f->cx, &out, flat);
        } else {
            stmt->body = flatten_block(f, stmt->body);
            stmt->orelse = flatten_block(f, stmt->orelse);
            PUSH(&f->cx->arena, out, stmt);
        }
    }
    return out;
}

// From a `return` that the device decides on, the rest of a function with no result is a branch.
static Block flag_returns(const Flattener *f, Block body) {
    EACH(stmt, body) {
        Block alone = ir_block_of(&stmt), rest = {body.items + stmt_index, body.count - stmt_index}, out = {0};
        if (!ir_has(alone, STMT_RETURN) ||
            !(needs_host(stmt) ? tests_device(f, stmt) : needs_device(f->cx, f->on_device, alone)))
            continue;
        if (!has_prange(rest)) break;
        ir_extend(f->cx, &out, (Block){body.items, stmt_index});
        return_by_flag(f->cx, &out, stmt->span, rest, NULL);
        return out;
    }
    return body;
}

// Whether serial code handles a value from the device, which a call between host functions would have to wait for.
static bool find_device_value(Stmt *stmt, void *data) {
    bool *found = data;
    if (is_prange(stmt)) {
        *found |= stmt->loop.reductions.count > 0;
        return false;
    }
    EACH(expr, stmt->exprs) {
        bool launches = expr->kind == EXPR_CALL && expr->function->effects & EFFECT_PARALLEL;
        Exprs operands = launches ? expr->args : (Exprs){&expr, 1};
        *found |= launches && expr->type != T_VOID;
        EACH(operand, operands) *found |= (ir_expr_effects(operand) & (EFFECT_READS | EFFECT_WRITES)) != 0;
    }
    return true;
}

void avoid_waits(Lowerer *l, Function *function) {
    Context *cx = l->cx;
    bool handles_values = false;
    ir_visit_stmts(function->body, find_device_value, &handles_values);
    if (!handles_values) return;

    function->body = inline_parallel_calls(l, function->body);
    Map on_device = vars_in_memory(cx, function->body);
    Flattener f = {.l = l, .cx = cx, .function = function, .on_device = &on_device};
    predict_device_vars(cx, &on_device, function->body);
    if (function->result == T_VOID) {
        function->body = flag_returns(&f, function->body);
        predict_device_vars(cx, &on_device, function->body);
    }

    f.mentions = count_mentions(cx, function->body);
    function->body = flatten_block(&f, function->body);
}
