// Finds a loop's induction variables, which move by a fixed step, and by taint analysis the variables that depend on
// memory.
//
//     while j < n:             j moves by 4 in each iteration. How far p moves depends on the data in x.
//         if x[j] > 0:
//             p += 1
//         j += 4
#include "analysis/tracer.h"

typedef struct {
    Tracer *t;
    Map vars;    // the variables that data changes, and the `while` loops that it ends
    bool leaves; // data decides on a `break`, a `continue` or a `return`
} Taint;

static bool mentions_data(const Taint *taint, const Expr *expr) {
    if (expr->kind == EXPR_VAR) {
        const Symbol *symbol = value_of(taint->t, expr->var);
        return map_get_at(&taint->vars, expr->var) || (symbol && symbol->variance.loaded);
    }
    EACH(arg, expr->args)
        if (mentions_data(taint, arg)) return true;
    return false;
}

// Returns what the statement can taint: the variable that it sets, or a `while` loop itself. Otherwise returns NULL.
static const void *taint_key(const Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_WHILE: return stmt;
    case STMT_FOR: return stmt->loop.counter;
    case STMT_ASSIGN: return ir_place_var(stmt->exprs.items[0]);
    default: return NULL;
    }
}

// `is_steered` says that data decides whether the block runs.
static void spread_taint(Taint *taint, Block block, bool is_steered) {
    EACH(stmt, block) {
        bool is_data = is_steered || taint->leaves;
        EACH(expr, stmt->exprs) is_data |= ir_expr_effects(expr) & EFFECT_READS || mentions_data(taint, expr);
        const void *changed = taint_key(stmt);
        if (changed && is_data) map_set_at(&taint->t->cx->arena, &taint->vars, changed, taint);
        taint->leaves |=
            is_steered && (stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_RETURN);
        spread_taint(taint, stmt->body, is_data);
        spread_taint(taint, stmt->orelse, is_data);
    }
}

Map changed_by_data(Tracer *t, Stmt *loop) {
    enum { MOST_PASSES = 8 };
    Taint taint = {t};
    for (int pass = 0, found = -1; pass < MOST_PASSES && found < taint.vars.entries.count + taint.leaves; pass++) {
        found = taint.vars.entries.count + taint.leaves;
        spread_taint(&taint, ir_block_of(&loop), false);
    }
    return taint.vars;
}

typedef struct {
    Tracer *t;
    const Var *var;
    const Map *changing;
    Vars counters; // the counters of the loops seen so far, from the one in question inwards
} Walk;

static bool is_fixed(const Walk *walk, const Expr *expr) {
    EACH(counter, walk->counters)
        if (mentions_var(expr, counter)) return false;
    return is_invariant(expr, walk->changing);
}

static bool assigns(Block block, const Var *var) {
    EACH(stmt, block)
        if ((stmt->kind == STMT_ASSIGN && ir_place_var(stmt->exprs.items[0]) == var) || assigns(stmt->body, var) ||
            assigns(stmt->orelse, var))
            return true;
    return false;
}

// Adds to `sum` how far one iteration of the loop moves the variable. Returns false if that is not fixed.
static bool add_steps(Walk *walk, Stmt *loop, Form *sum) {
    Tracer *t = walk->t;
    if (ir_escapes_by(loop->body, STMT_CONTINUE)) return false;
    if (loop->kind == STMT_FOR) PUSH(&t->cx->arena, walk->counters, loop->loop.counter);
    EACH(stmt, loop->body) {
        if (!assigns(ir_block_of(&stmt), walk->var)) continue;
        Expr *step = stmt->kind == STMT_ASSIGN ? (Expr *)step_of_update(stmt) : NULL;
        if (step && is_fixed(walk, step)) {
            *sum = (LAST(stmt->exprs)->op == OP_SUB ? form_subtract : form_add)(t->algebra, *sum, bits_of(t, step));
            continue;
        }

        Form inner = {0}, bounds[3] = {0};
        if (stmt->kind != STMT_FOR || is_prange(stmt) || ir_escapes_by(stmt->body, STMT_BREAK)) return false;
        EACH(bound, stmt->exprs) {
            if (!is_fixed(walk, bound)) return false;
            bounds[bound_index] = form_of(t, bound, USE_AS_SIZE);
        }
        if (!add_steps(walk, stmt, &inner)) return false;
        Form trips = trip_count_of(t, bounds[0], bounds[1], bounds[2]);
        *sum = form_add(t->algebra, *sum, form_multiply(t->algebra, trips, inner));
    }
    return true;
}

bool step_per_iteration(Tracer *t, Stmt *loop, const Var *var, const Map *changing, Form *step) {
    *step = (Form){0};
    return type_bits(var->type) >= 32 && add_steps(&(Walk){t, var, changing}, loop, step);
}
