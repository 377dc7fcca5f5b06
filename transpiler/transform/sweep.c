// Drops assignments whose values nothing reads, and variables that only pass a result on.
//
//     unused = a * b
//     t = f(a)            becomes      x = f(a)
//     x = t
#include "transform/cleanup.h"

typedef struct {
    Context *cx;
    Map reads;
    bool is_final, dropped;
    const Var *updated; // the target of the statement being visited, whose mention there is not a read
} Sweep;

// Gives the local that the statement sets and that nothing else can see, or NULL.
static const Var *target_of(const Sweep *sweep, const Stmt *stmt) {
    if (stmt->kind != STMT_ASSIGN && (stmt->kind != STMT_DECLARE || !sweep->is_final)) return NULL;
    const Expr *place = stmt->exprs.items[0];
    if (sweep->is_final) place = ir_place_root(place);
    if (sweep->is_final && place->kind == EXPR_AT && ARG(place, 0)->type->kind == TYPE_BUFFER) place = ARG(place, 0);
    return place->kind == EXPR_VAR ? place->var : NULL;
}

static bool note_read(Expr *expr, void *data) {
    Sweep *sweep = data;
    if (expr->kind == EXPR_VAR && expr->var != sweep->updated)
        map_set_at(&sweep->cx->arena, &sweep->reads, expr->var, expr->var);
    return true;
}

static bool note_reads(Stmt *stmt, void *data) {
    Sweep *sweep = data;
    const Var *target = target_of(sweep, stmt);
    EACH(expr, stmt->exprs) {
        sweep->updated = !expr_index || (sweep->is_final && !(ir_expr_effects(expr) & EFFECTS_ORDERED)) ? target : NULL;
        ir_visit_expr(expr, note_read, sweep);
    }
    return true;
}

static void keep_if_live(Stmt *stmt, Block *out, void *data) {
    Sweep *sweep = data;
    const Var *target = target_of(sweep, stmt);
    bool dead =
        (target && !map_get_at(&sweep->reads, target)) ||
        ((target || sweep->is_final) && stmt->kind == STMT_ASSIGN && ir_same(stmt->exprs.items[0], LAST(stmt->exprs)));
    bool has_effect = dead && ir_expr_effects(LAST(stmt->exprs)) & EFFECTS_ORDERED;
    if (!dead || (!has_effect && ir_has_check(LAST(stmt->exprs)))) {
        PUSH(&sweep->cx->arena, *out, stmt);
        return;
    }
    sweep->dropped = true;
    if (has_effect) ir_add(sweep->cx, out, STMT_EVAL, stmt->span, EXPRS(sweep->cx, LAST(stmt->exprs)));
}

static Block sweep_block(Sweep start, Block block) {
    // A longer chain of dead values is left to the C compiler.
    for (int round = 0; round < 32; round++) {
        Sweep sweep = start;
        ir_visit_stmts(block, note_reads, &sweep);
        block = ir_rewrite(sweep.cx, block, keep_if_live, &sweep);
        if (!sweep.dropped) break;
    }
    return block;
}

Block drop_dead_assignments(Context *cx, Block block) {
    return sweep_block((Sweep){cx}, block);
}

static Var *plain_variable(const Expr *expr) {
    if (expr->kind != EXPR_VAR || ir_lives_in_memory(expr->var)) return NULL;
    return is_plain_storage(&expr->var->storage) ? expr->var : NULL;
}

typedef struct {
    Context *cx;
    Map mentions;
} Merger;

// Merges `t = f(); x = t` into `x = f()` when nothing else mentions t.
static void merge_copy(Stmt *stmt, Block *out, void *data) {
    const Merger *m = data;
    Stmt *before = out->count && LAST(*out)->kind == STMT_ASSIGN ? LAST(*out) : NULL;
    const Var *between =
        before && LAST(before->exprs)->kind == EXPR_CALL ? plain_variable(before->exprs.items[0]) : NULL;
    if (between && stmt->kind == STMT_ASSIGN && plain_variable(stmt->exprs.items[0]) &&
        plain_variable(LAST(stmt->exprs)) == between && count_of(&m->mentions, between) == 2)
        before->exprs.items[0] = stmt->exprs.items[0];
    else
        PUSH(&m->cx->arena, *out, stmt);
}

void drop_dead_variables(Context *cx, Function *function) {
    Block live = sweep_block((Sweep){cx, .is_final = true}, function->body);
    function->body = ir_rewrite(cx, live, merge_copy, &(Merger){cx, count_mentions(cx, live)});
}
