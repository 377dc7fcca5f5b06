// Copies the rows that a group of lanes reads again and again into a transposed panel, so that the lanes load vectors.
//
//     for i in prange(n):                                 for i in prange(n):
//         for c in range(m):                                  for k in range(d): panel[32 * k + lane] = x[i, k]
//             for k in range(d):             becomes          for c in range(m):
//                 s += f(x[i, k], y[c, k])                        for k in range(d):
//                                                                     s += f(panel[32 * k + lane], y[c, k])
//
// This is the shape of a nearest-neighbour search, whose middle loop is serial, so that it is no product.
#include "lower/lanes.h"
#include "lower/shape.h"

enum { LONGEST_ROW = 1024, MOST_PANELS = 2 };

typedef struct {
    Context *cx;
    const Stmt *loop, *inner;
    Map changing; // what the prange assigns, but for the two counters
    Panels panels;
    Exprs loads, places;
    Block copies;
} Packer;

static bool pack_load(Expr *expr, void *data) {
    Packer *p = data;
    Context *cx = p->cx;
    Var *row = p->loop->loop.counter, *column = p->inner->loop.counter;
    if (ir_is_conditional(expr) || expr->kind == EXPR_ADDRESS) return false;
    bool suits = ir_is_element(expr) && is_number(expr->type) && mentions_var(expr, row) && mentions_var(expr, column);
    EACH(arg, suits ? expr->args : NO_EXPRS) suits &= is_invariant(arg, &p->changing);
    if (!suits) return true;

    int at = 0;
    while (at < p->loads.count && !ir_same(p->loads.items[at], expr)) at++;
    if (at == MOST_PANELS) return false;
    if (at == p->loads.count) {
        Span span = p->inner->span;
        Expr *panel =
            ir_var(cx, ir_new_var(cx, "panel", type_buffer(cx, expr->type, (int64_t)LONGEST_ROW * VECTOR_LANES)));
        ir_add(cx, &p->panels.declarations, STMT_DECLARE, span, EXPRS(cx, panel));
        Expr *lane = ir_binary(cx, OP_SUB, ir_var(cx, row), ir_var(cx, p->panels.first));
        Expr *start = ir_binary(cx, OP_MUL, ir_var(cx, column), ir_i64(cx, VECTOR_LANES));
        PUSH(&cx->arena, p->places, ir_at(cx, panel, ir_binary(cx, OP_ADD, start, lane)));
        PUSH(&cx->arena, p->loads, ir_copy_expr(cx, expr, NULL));

        Map own = {0};
        Stmt *copy = ir_for(cx, &p->copies, span, ir_rename(cx, &own, column), ir_i64(cx, 0), LOOP_STOP(p->inner),
                            ir_i64(cx, 1));
        ir_assign(cx, &copy->body, span, ir_copy_expr(cx, LAST(p->places), &own), ir_copy_expr(cx, expr, &own));
    }
    *expr = *ir_copy_expr(cx, p->places.items[at], NULL);
    return false;
}

// Whether the statement is a serial loop that takes the same steps of 1 whenever the prange reaches it.
static bool is_steady(const Stmt *stmt, const Map *assigned) {
    bool holds =
        stmt->kind == STMT_FOR && !stmt->loop.parallel && ir_is_int(LOOP_STEP(stmt), 1) && !is_short_loop(stmt);
    EACH(bound, stmt->exprs) holds &= is_invariant(bound, assigned);
    return holds;
}

// Packs the loads that every run of `outer` is sure to make, if it runs at all, and says whether there were any.
static bool pack_in(Packer *p, Stmt *outer, const Map *assigned) {
    Context *cx = p->cx;
    if (!is_steady(outer, assigned) || ir_block_effects(outer->body) & EFFECTS_ORDERED) return false;
    for (StmtKind jump = STMT_BREAK; jump <= STMT_RETURN; jump++)
        if (ir_has(outer->body, jump)) return false;
    EACH(inner, outer->body) {
        if (!is_steady(inner, assigned) || !ir_is_int(LOOP_START(inner), 0)) continue;
        p->inner = inner;
        p->changing = ir_assigned_vars(cx, p->loop->body);
        map_set_at(&cx->arena, &p->changing, inner->loop.counter, NULL);
        EACH(stmt, inner->body)
            if (stmt->kind == STMT_ASSIGN) ir_visit_expr(LAST(stmt->exprs), pack_load, p);
        if (!p->loads.count) continue;
        p->panels.condition = ir_and(cx, ir_binary(cx, OP_LT, LOOP_START(outer), LOOP_STOP(outer)),
                                     ir_binary(cx, OP_LE, LOOP_STOP(inner), ir_i64(cx, LONGEST_ROW)));
        return true;
    }
    return false;
}

Panels pack_rows(Context *cx, Stmt *loop) {
    Stmt trial = *loop;
    trial.body = ir_copy_block(cx, loop->body, NULL);
    Packer p = {cx, &trial, .panels.first = first_lane(cx, &(Lanes){cx, loop, VECTOR_LANES})};
    Map assigned = ir_assigned_vars(cx, ir_block_of(&loop));
    const Stmt *packed = NULL;
    EACH(stmt, trial.body)
        if (!packed && pack_in(&p, stmt, &assigned)) packed = stmt;
    if (!packed) return (Panels){0};

    // The copies are scattered, but run once, so the lanes are judged without them.
    Block body = {0};
    EACH(stmt, trial.body) {
        if (stmt == packed) ir_extend(cx, &body, p.copies);
        PUSH(&cx->arena, body, stmt);
    }
    trial.body = ir_copy_block(cx, trial.body, NULL);
    if (choose_lockstep(cx, &trial) != LOCKSTEP_SIMD) return (Panels){0};
    loop->body = body;
    return p.panels;
}
