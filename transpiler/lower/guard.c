// Finds one test of a function's arguments that shows all its indices to be in bounds. It reads the function as it is
// with every check in, and a call that passes the test runs the form that has none.
#include "lower/passes.h"
#include "lower/ranges.h"

#include <stdlib.h>

enum { MOST_STEPS_OF_PROOF = 1 << 19, DEEPEST_CALL = 16 };

typedef struct {
    Proof proof;
    int depth;
} Walk;

static void prove_block(Walk *w, Known *known, Block block);

// `count` elements from `index` on. Only an index that `wraps` may count from the end.
static void prove_index(Proof *p, Known *known, Expr *index, int count, Range length, bool wraps) {
    Range range = range_of(p, known, index);
    Expr *lowest = !wraps ? ir_real(p->cx, T_F64, 0) : length.low ? ir_unary(p->cx, OP_NEG, length.low) : NULL;
    require_at_most(p, lowest, 0, range.low);
    require_at_most(p, range.high, count, length.low);
}

static void prove_call(Walk *w, Known *known, const Function *callee, Expr *const *args) {
    if (!(callee->effects & EFFECT_FAILS)) return;
    w->proof.has_failed |= ++w->depth > DEEPEST_CALL;
    prove_block(w, know_arguments(&w->proof, known, callee, args), callee->body);
    w->depth--;
}

static void prove_expr(Walk *w, Known *known, Expr *expr) {
    Proof *p = &w->proof;
    EACH(arg, expr->args) {
        bool if_true = expr->kind == EXPR_SELECT ? arg_index == 1 : expr->op == OP_AND;
        prove_expr(w, arg_index && ir_is_conditional(expr) ? know_outcome(p, known, ARG(expr, 0), if_true) : known,
                   arg);
    }
    for (int axis = 0; expr->kind == EXPR_ELEMENT && axis + 1 < expr->args.count; axis++)
        prove_index(p, known, ARG(expr, axis + 1), 1, length_of(p, known, ARG(expr, 0), axis), true);
    if (expr->kind == EXPR_AT && ir_is_checkable(expr))
        prove_index(p, known, ARG(expr, 1), 1, range_of(p, known, ir_i64(p->cx, ARG(expr, 0)->type->length)), false);
    if (expr->kind == EXPR_CALL) prove_call(w, known, expr->function, expr->args.items);
}

// The checker itself tests the indices of tuples, slices and vectors, and reports the index and the length.
static void prove_unreached(Proof *p, Known *known, const Stmt *failure) {
    int count = failure->site->elements;
    Expr *const *values = failure->exprs.items;
    if (count) prove_index(p, known, values[0], abs(count), range_of(p, known, values[1]), count < 0);
}

typedef struct {
    Proof *proof;
    Known *known;
} Forgetting;

static bool forget_assigned(Stmt *stmt, void *data) {
    Forgetting *f = data;
    int places = stmt->kind == STMT_ASM ? stmt->assembly.outputs : stmt->kind == STMT_ASSIGN;
    for (int i = 0; i < places; i++) {
        const Var *var = ir_place_var(stmt->exprs.items[i]);
        if (var) f->known = know(f->proof, f->known, (Known){.var = var});
    }
    if (stmt->kind == STMT_FOR) f->known = know(f->proof, f->known, (Known){.var = stmt->loop.counter});
    return f->proof->steps_left > 0;
}

// What is left once the statement may have set its variables.
static Known *forget(Proof *p, Known *known, Stmt *stmt) {
    Forgetting f = {p, known};
    ir_visit_stmts(ir_block_of(&stmt), forget_assigned, &f);
    return f.known;
}

static Known *prove_branches(Walk *w, Known *known, Stmt *stmt) {
    Proof *p = &w->proof;
    Expr *test = stmt->exprs.items[0];
    // A check of the checker's is not in the form that runs, so nothing may be learnt from it.
    if (stmt->body.count == 1 && stmt->body.items[0]->kind == STMT_FAIL && stmt->body.items[0]->site->elements) {
        prove_unreached(p, known, stmt->body.items[0]);
        return known;
    }
    Known *if_true = know_outcome(p, known, test, true), *if_false = know_outcome(p, known, test, false);
    prove_block(w, if_true, stmt->body);
    prove_block(w, if_false, stmt->orelse);
    return forget(p,
                  !ir_falls_through(stmt->body)     ? if_false
                  : !ir_falls_through(stmt->orelse) ? if_true
                                                    : known,
                  stmt);
}

static Known *prove_stmt(Walk *w, Known *known, Stmt *stmt) {
    Proof *p = &w->proof;
    Known *after = stmt->kind == STMT_IF ? NULL : forget(p, known, stmt);
    EACH(expr, stmt->exprs) prove_expr(w, stmt->kind == STMT_WHILE ? after : known, expr);
    switch (stmt->kind) {
    case STMT_IF: return prove_branches(w, known, stmt);
    case STMT_WHILE: prove_block(w, know_outcome(p, after, stmt->exprs.items[0], true), stmt->body); break;
    case STMT_FOR:
        prove_block(w, know(p, after, (Known){.kind = KNOWN_COUNTER, stmt->loop.counter, .loop = stmt, .where = known}),
                    stmt->body);
        break;
    case STMT_ASSIGN:
        if (stmt->exprs.items[0]->kind != EXPR_VAR) break;
        return know(p, known,
                    (Known){.kind = KNOWN_VALUE, stmt->exprs.items[0]->var, LAST(stmt->exprs), .where = known});
    case STMT_FAIL: prove_unreached(p, known, stmt); break;
    case STMT_LAUNCH: prove_call(w, known, stmt->kernel, stmt->exprs.items + LAUNCH_ARGUMENTS); break;
    default: break;
    }
    return after;
}

static void prove_block(Walk *w, Known *known, Block block) {
    EACH(stmt, block) {
        if ((w->proof.has_failed |= w->proof.steps_left-- <= 0)) return;
        known = prove_stmt(w, known, stmt);
    }
}

Guard find_guard(Context *cx, const Function *checked) {
    Walk w = {{cx, checked->span, .steps_left = MOST_STEPS_OF_PROOF}};
    Proof *p = &w.proof;
    Known *known = NULL;
    EACH(param, checked->params) known = know(p, known, (Known){.kind = KNOWN_PARAMETER, param});
    prove_block(&w, known, checked->body);
    if (p->has_failed || p->steps_left <= 0) return (Guard){.needs_checks = true};
    if (!p->required.count) return (Guard){0};
    ir_add(cx, &p->test, STMT_RETURN, p->span, EXPRS(cx, ir_int(cx, T_BOOL, true)));
    Function *test = NEW(&cx->arena, Function);
    *test = (Function){arena_format(&cx->arena, "%s_stays_in_bounds", checked->name), p->span, checked->params, T_BOOL,
                       p->test};
    return (Guard){true, test};
}
