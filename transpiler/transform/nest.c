// Joins nested pranges into one index space, which the CPU cuts into tiles and the GPU into blocks.
//
//     for j in prange(w):                  n = 2 * h                        before the nest
//         n = 2 * h                        j in [0, w), i in [0, n)         the axes; j goes last, since it
//         for i in prange(n):       to         a[i, j] = 0                  walks through memory
//             a[i, j] = 0
#include "transform/nest.h"

// Joins the prange that ends the body to the nest, if all that comes before it can move out of the nest or into it.
static bool join_inner(Context *cx, Nest *nest, Block *before) {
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
    EACH(bound, inner->exprs)
        if (!is_invariant(bound, &changing)) return false;

    ir_extend(cx, before, hoisted);
    ir_extend(cx, &sunk, inner->body);
    nest->body = sunk;
    PUSH(&cx->arena, nest->axes, inner);
    return true;
}

Nest join_nest(Context *cx, Stmt *loop, Block *before) {
    Nest nest = {.body = loop->body, .reductions = loop->loop.reductions, .span = loop->span};
    PUSH(&cx->arena, nest.axes, loop);
    while (join_inner(cx, &nest, before)) continue;
    return nest;
}

Sources nest_sources(Context *cx, const Nest *nest) {
    return find_sources(cx, nest->axes, nest->body);
}

// Scores how many of the accesses walk the last axis of their arrays with this axis of the nest.
static int locality_of(const Sources *sources, Exprs accesses, int axis) {
    int score = 0;
    EACH(access, accesses) score += (int)(sources_of(sources, LAST(access->args)) >> axis & 1);
    return score;
}

Nest collect_nest(Context *cx, Stmt *loop, Block *before) {
    Nest nest = join_nest(cx, loop, before);
    Sources sources = nest_sources(cx, &nest);
    Exprs accesses = find_elements(cx, nest.body), stores = find_stores(cx, nest.body);
    int last = nest.axes.count - 1, best = last, best_score = -1;
    for (int axis = last; axis >= 0; axis--) {
        int score = 2 * locality_of(&sources, accesses, axis) + locality_of(&sources, stores, axis);
        if (score <= best_score) continue;
        best = axis;
        best_score = score;
    }
    move_axis_last(&nest, best);
    return nest;
}

void move_axis_last(Nest *nest, int axis) {
    Stmt *moved = nest->axes.items[axis];
    for (; axis + 1 < nest->axes.count; axis++) nest->axes.items[axis] = nest->axes.items[axis + 1];
    LAST(nest->axes) = moved;
}

Expr *stride_cost(Context *cx, const Sources *sources, Exprs accesses, int source) {
    enum { MOST_COUNTED = 8 };
    Exprs strides = {0};
    EACH(access, accesses) {
        if (!is_invariant(ARG(access, 0), &sources->changing) || ir_has_check(ARG(access, 0))) continue;
        for (int axis = 0; axis + 1 < access->args.count; axis++) {
            Expr *stride = ir_stride(cx, ir_copy_expr(cx, ARG(access, 0), NULL), axis);
            bool is_new = sources_of(sources, ARG(access, axis + 1)) >> source & 1 && strides.count < MOST_COUNTED;
            EACH(known, strides) is_new &= !ir_same(known, stride);
            if (is_new) PUSH(&cx->arena, strides, stride);
        }
    }
    Expr *cost = ir_i64(cx, 0);
    EACH(stride, strides)
        cost = ir_binary(cx, OP_ADD, cost, ir_support_call(cx, "ndt_stride_cost", T_I64, 0, EXPRS(cx, stride)));
    return cost;
}

int transposed_axis(Context *cx, const Nest *nest) {
    Sources sources = nest_sources(cx, nest);
    Exprs accesses = find_elements(cx, nest->body);
    int last = nest->axes.count - 1, best = -1, best_score = 0;
    for (int axis = 0; axis <= last; axis++) {
        int score = 0;
        EACH(access, accesses) score += access->args.count > 2 && sources_of(&sources, ARG(access, 1)) >> axis & 1;
        if (score <= best_score) continue;
        best = axis;
        best_score = score;
    }
    return best == last || ir_is_int(stride_cost(cx, &sources, accesses, last), 0) ? -1 : best;
}

Expr *prefers_axis(Context *cx, const Nest *nest, int axis) {
    Sources sources = nest_sources(cx, nest);
    Exprs accesses = find_elements(cx, nest->body), moving = {0};
    int last = nest->axes.count - 1;
    EACH(access, accesses) {
        SourceSet own = sources_of(&sources, access);
        if (own >> axis & 1 && own >> last & 1) PUSH(&cx->arena, moving, access);
    }
    return ir_binary(cx, OP_LT, stride_cost(cx, &sources, moving, axis), stride_cost(cx, &sources, moving, last));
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
