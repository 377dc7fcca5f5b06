// Gives each loop variables of its own, where it only shares their names with other code. A variable is then private to
// an iteration exactly if no code outside the loop mentions it and no iteration reads it first.
//
//     for i in range(n): t = x[i]; y[i] = t                  for i in range(n): t_1 = x[i]; y[i] = t_1
//     for i in range(n): t = y[i]; z[i] = t      becomes     for i in range(n): t_2 = y[i]; z[i] = t_2
#include "analysis/liveness.h"
#include "transform/schedule/scheduler.h"

typedef struct {
    Context *cx;
    Liveness liveness;
    Map mentions;
    Map renamed; // from a variable to its stand-in within the loops around the statement
} Renamer;

static Var *current(const Renamer *r, Var *var) {
    Var *other = map_get_at(&r->renamed, var);
    return other ? other : var;
}

static bool rename_use(Expr *expr, void *renamer) {
    if (expr->kind == EXPR_VAR) expr->var = current(renamer, expr->var);
    return true;
}

static void rename_in(Renamer *r, Block block) {
    Arena *arena = &r->cx->arena;
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) ir_visit_expr(expr, rename_use, r);
        Map outside = {0};
        if (stmt->kind == STMT_FOR && stmt->body.count) {
            for (int i = 0; i < stmt->loop.reductions.count; i++)
                stmt->loop.reductions.items[i].var = current(r, stmt->loop.reductions.items[i].var);
            Map inside = count_mentions(r->cx, stmt->body);
            EACH(entry, ir_assigned_vars(r->cx, stmt->body).entries) {
                Var *var = entry.value;
                if (!count_of(&r->liveness.positions, var) || count_of(&inside, var) == count_of(&r->mentions, var) ||
                    is_live_before(&r->liveness, stmt->body.items[0], var) || is_live_after(&r->liveness, stmt, var))
                    continue;
                map_set_at(arena, &outside, var, current(r, var));
                map_set_at(arena, &r->renamed, var, ir_rename(r->cx, &(Map){0}, var));
            }
        }
        if (stmt->kind == STMT_FOR) stmt->loop.counter = current(r, stmt->loop.counter);
        rename_in(r, stmt->body);
        rename_in(r, stmt->orelse);
        map_update_at(arena, &r->renamed, &outside);
    }
}

Map count_in_function(Context *cx, const Function *function) {
    Map counts = count_mentions(cx, function->body);
    EACH(param, function->params) map_set_at(&cx->arena, &counts, param, (void *)(count_of(&counts, param) + 1));
    return counts;
}

void give_loops_own_variables(Context *cx, Function *function) {
    function->body = drop_dead_assignments(cx, function->body);
    Renamer r = {cx, .mentions = count_in_function(cx, function)};
    Vars reused = {0};
    Map assignments = count_assignments(cx, function->body);
    EACH(param, function->params)
        map_set_at(&cx->arena, &assignments, param, (void *)(count_of(&assignments, param) + 1));
    EACH(entry, assignments.entries)
        if (count_of(&assignments, entry.key) > 1 && !ir_lives_in_memory(entry.key))
            PUSH(&cx->arena, reused, (Var *)entry.key);
    if (!reused.count) return;
    r.liveness = find_liveness(cx, function->body, reused);
    rename_in(&r, function->body);
    function->body = drop_dead_assignments(cx, function->body);
}

Block own_copy(Context *cx, const Function *function, Stmt *loop) {
    Map mentions = count_in_function(cx, function);
    Block copy = {0};
    PUSH(&cx->arena, copy, copy_loop(cx, loop, &mentions));
    return copy;
}
