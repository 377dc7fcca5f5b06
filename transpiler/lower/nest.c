// Joins nested pranges into one index space, which the CPU cuts into tiles and the GPU into blocks.
//
//     for j in prange(w):                  n = 2 * h                        before the nest
//         n = 2 * h                        j in [0, w), i in [0, n)         the axes; j goes last, since it
//         for i in prange(n):       to         a[i, j] = 0                  walks through memory
//             a[i, j] = 0
#include "lower/passes.h"

// Joins the prange that ends the body to the nest, if all that comes before it can move out of the nest or into it.
static bool join_inner(Lowerer *l, Nest *nest, Block *before) {
    Context *cx = l->cx;
    Stmt *inner = nest->body.count ? LAST(nest->body) : NULL;
    if (!inner || !is_prange(inner) || nest->axes.count == MOST_AXES) return false;

    Map changing = count_assignments(cx, nest->body);
    EACH(axis, nest->axes) map_set_at(&cx->arena, &changing, axis->loop.counter, axis);
    Block hoisted = {0}, sunk = {0};
    EACH(stmt, nest->body) {
        if (stmt == inner) break;
        if (!is_plain_assignment(stmt)) return false;
        Var *var = stmt->exprs.items[0]->var;
        const Expr *value = LAST(stmt->exprs);
        if (count_of(&changing, var) != 1 || mentions_var(value, var)) return false;
        bool stays_out = is_invariant(value, &changing);
        if (stays_out) {
            map_set_at(&cx->arena, &changing, var, NULL);
            PUSH(&cx->arena, hoisted, stmt);
        } else {
            PUSH(&cx->arena, sunk, stmt);
        }
    }
    if (!is_invariant(LOOP_START(inner), &changing) || !is_invariant(LOOP_STOP(inner), &changing)) return false;

    ir_extend(cx, before, hoisted);
    ir_extend(cx, &sunk, inner->body);
    nest->body = sunk;
    PUSH(&cx->arena, nest->axes, inner);
    return true;
}

typedef struct {
    const Var *counter;
    int score;
} Locality;

static bool score_access(Expr *expr, void *data) {
    Locality *locality = data;
    if (ir_is_element(expr)) locality->score += 2 * mentions_var(LAST(expr->args), locality->counter);
    return true;
}

static bool score_store(Stmt *stmt, void *data) {
    Locality *locality = data;
    const Expr *place = stmt->kind == STMT_ASSIGN ? ir_place_root(stmt->exprs.items[0]) : NULL;
    if (place && place->kind == EXPR_ELEMENT) locality->score += mentions_var(LAST(place->args), locality->counter);
    return true;
}

// Scores how much of the body walks the last axis of an array with this axis's counter. Stores count for more.
static int locality_of(const Nest *nest, const Stmt *axis) {
    Locality locality = {axis->loop.counter, 0};
    ir_visit_exprs(nest->body, score_access, &locality);
    ir_visit_stmts(nest->body, score_store, &locality);
    return locality.score;
}

Nest collect_nest(Lowerer *l, Stmt *loop, Block *before) {
    Nest nest = {.body = loop->body, .reductions = loop->loop.reductions, .span = loop->span};
    PUSH(&l->cx->arena, nest.axes, loop);
    while (join_inner(l, &nest, before)) continue;

    // The axis with the best locality goes last. A normalised counter is in no subscript, so it cannot be scored.
    if (LAST(nest.axes)->loop.is_normalized) return nest;
    for (int i = 0; i + 1 < nest.axes.count; i++) {
        Stmt *axis = nest.axes.items[i];
        if (locality_of(&nest, axis) <= locality_of(&nest, LAST(nest.axes))) continue;
        nest.axes.items[i] = LAST(nest.axes);
        LAST(nest.axes) = axis;
    }
    return nest;
}

Expr *nest_space(Context *cx, const Nest *nest) {
    Exprs starts = {0}, stops = {0};
    EACH(axis, nest->axes) {
        PUSH(&cx->arena, starts, LOOP_START(axis));
        PUSH(&cx->arena, stops, LOOP_STOP(axis));
    }
    const Type *bounds = type_buffer(cx, T_I64, MOST_AXES);
    return ir_expr(cx, EXPR_MAKE, type_support(cx, "ndt_box"),
                   EXPRS(cx, ir_expr(cx, EXPR_MAKE, bounds, starts), ir_expr(cx, EXPR_MAKE, bounds, stops)));
}

Expr *box_bound(Context *cx, Expr *box, const char *which, int axis) {
    return ir_opaque_field(cx, T_I64, box, which, axis);
}
