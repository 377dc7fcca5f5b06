// Answers simple questions that need no analysis: what a loop leaves unchanged, and how often variables are used.
#include "ir/ir.h"

static bool reads_only_constants(const Expr *expr, const Map *changing) {
    EACH(arg, expr->args)
        if (!reads_only_constants(arg, changing)) return false;
    return expr->kind != EXPR_CALL && (expr->kind != EXPR_VAR || !map_get_at(changing, expr->var));
}

bool is_invariant(const Expr *expr, const Map *changing) {
    return reads_only_constants(expr, changing) && !(ir_expr_effects(expr) & (EFFECT_READS | EFFECTS_ORDERED));
}

bool is_plain_assignment(const Stmt *stmt) {
    if (stmt->kind != STMT_ASSIGN || stmt->exprs.items[0]->kind != EXPR_VAR) return false;
    const Expr *value = LAST(stmt->exprs);
    return !ir_lives_in_memory(stmt->exprs.items[0]->var) && !ir_has_check(value) &&
           !(ir_expr_effects(value) & (EFFECT_READS | EFFECT_LOOPS | EFFECTS_ORDERED));
}

bool is_costly_branch(const Stmt *stmt) {
    enum { COSTLY = 32 };
    if (stmt->kind != STMT_IF || stmt->orelse.count || !stmt->span.source || stmt->span.source->is_library)
        return false;
    return ir_cost(stmt->body) >= COSTLY && !ir_has_loop(stmt->body) && !can_leave(stmt->body, true) &&
           !ir_has(stmt->body, STMT_CONTINUE);
}

int64_t constant_trips(const Stmt *stmt) {
    if (stmt->kind != STMT_FOR) return -1;
    EACH(bound, stmt->exprs)
        if (bound->kind != EXPR_CONST) return -1;
    BigInt step = LOOP_STEP(stmt)->integer, distance = LOOP_STOP(stmt)->integer - LOOP_START(stmt)->integer;
    BigInt count = step ? (distance + step + (step < 0 ? 1 : -1)) / step : 0;
    return count < 0 ? 0 : count > INT64_MAX ? INT64_MAX : (int64_t)count;
}

const Expr *step_of_update(const Stmt *assignment) {
    const Expr *place = assignment->exprs.items[0], *value = LAST(assignment->exprs);
    bool steps = place->kind == EXPR_VAR && is_integer(place->type) && value->kind == EXPR_BINARY &&
                 (value->op == OP_ADD || value->op == OP_SUB) && ir_same(ARG(value, 0), place);
    return steps ? ARG(value, 1) : NULL;
}

bool can_leave(Block block, bool by_break) {
    return ir_has(block, STMT_RETURN) || ir_has(block, STMT_FAIL) || (by_break && ir_escapes_by(block, STMT_BREAK));
}

bool mentions_any(const Expr *expr, const Map *vars) {
    EACH(arg, expr->args)
        if (mentions_any(arg, vars)) return true;
    return expr->kind == EXPR_VAR && map_get_at(vars, expr->var);
}

bool mentions_expr(const Expr *whole, const Expr *part) {
    EACH(arg, whole->args)
        if (mentions_expr(arg, part)) return true;
    return ir_same(whole, part);
}

bool has_long_loop(Block block, bool (*is_short)(const Stmt *)) {
    EACH(stmt, block) {
        if (stmt->kind == STMT_WHILE || (stmt->kind == STMT_FOR && !is_short(stmt))) return true;
        if (has_long_loop(stmt->body, is_short) || has_long_loop(stmt->orelse, is_short)) return true;
    }
    return false;
}

bool mentions_var(const Expr *expr, const Var *var) {
    EACH(arg, expr->args)
        if (mentions_var(arg, var)) return true;
    return expr->kind == EXPR_VAR && expr->var == var;
}

typedef struct {
    Context *cx;
    Map counts;
} Counter;

static void count(Counter *counter, const Var *var) {
    if (var) map_set_at(&counter->cx->arena, &counter->counts, var, (void *)(count_of(&counter->counts, var) + 1));
}

static bool count_mention(Expr *expr, void *counter) {
    count(counter, expr->kind == EXPR_VAR ? expr->var : NULL);
    return true;
}

static bool count_counter(Stmt *stmt, void *counter) {
    count(counter, stmt->kind == STMT_FOR ? stmt->loop.counter : NULL);
    return true;
}

static bool count_assignment(Stmt *stmt, void *counter) {
    count(counter, stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL);
    return count_counter(stmt, counter);
}

Map count_mentions(Context *cx, Block block) {
    Counter counter = {cx};
    ir_visit_exprs(block, count_mention, &counter);
    ir_visit_stmts(block, count_counter, &counter);
    return counter.counts;
}

Map count_assignments(Context *cx, Block block) {
    Counter counter = {cx};
    ir_visit_stmts(block, count_assignment, &counter);
    return counter.counts;
}
