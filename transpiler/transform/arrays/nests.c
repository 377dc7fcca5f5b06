// Reads and builds the nests of array operations, for the steps that fuse and separate them. Such a nest is:
//
//     t = allocate(n, m)
//     for i in prange(n):
//         for j in prange(m): t[i, j] = ...
#include "transform/arrays/arrays.h"

static bool is_array_loop(const Stmt *stmt) {
    return stmt->kind == STMT_FOR && stmt->loop.is_array_op;
}

ArrayLoops array_loops(Context *cx, Stmt *stmt) {
    ArrayLoops nest = {0};
    while (is_array_loop(stmt)) {
        PUSH(&cx->arena, nest.loops, stmt);
        nest.body = &stmt->body;
        if (stmt->body.count != 1) break;
        stmt = stmt->body.items[0];
    }
    return nest;
}

int64_t constant_size(Exprs lengths) {
    int64_t size = 1;
    EACH(length, lengths) {
        if (length->kind != EXPR_CONST || length->integer < 0 || length->integer * size > INT32_MAX) return -1;
        size *= (int64_t)length->integer;
    }
    return size;
}

Exprs lengths_of_loops(Context *cx, Block loops) {
    Exprs lengths = {0};
    EACH(loop, loops) PUSH(&cx->arena, lengths, ir_copy_expr(cx, LOOP_STOP(loop), NULL));
    return lengths;
}

Exprs counters_of(Context *cx, Block loops) {
    Exprs counters = {0};
    EACH(loop, loops) PUSH(&cx->arena, counters, ir_var(cx, loop->loop.counter));
    return counters;
}

Var *allocated_var(const Stmt *stmt) {
    return stmt->kind == STMT_ASSIGN && ir_means(LAST(stmt->exprs), MEANS_ALLOCATE) ? stmt->exprs.items[0]->var : NULL;
}

Expr *unchecked_element(Context *cx, Expr *array, Exprs indices) {
    Expr *element = ir_expr(cx, EXPR_ELEMENT, array->type->element, EXPRS(cx, array));
    EACH(index, indices) PUSH(&cx->arena, element->args, index);
    element->in_range = (uint8_t)((1U << indices.count) - 1);
    return element;
}

Expr *tabulate(Context *cx, Block *out, Block loops, Block before, Expr *value) {
    Span span = loops.items[0]->span;
    Expr *array =
        ir_let(cx, out, span, "temporary",
               ir_apply(cx, MEANS_ALLOCATE, type_array(cx, value->type, loops.count), lengths_of_loops(cx, loops)));
    Expr *element = unchecked_element(cx, array, counters_of(cx, loops));
    Block nest = {0}, *inner = &nest;
    EACH(loop, loops) {
        Stmt *like = ir_for(cx, inner, span, loop->loop.counter, LOOP_START(loop), LOOP_STOP(loop), LOOP_STEP(loop));
        like->loop.parallel = like->loop.is_independent = like->loop.is_array_op = true;
        inner = &like->body;
    }
    ir_extend(cx, inner, before);
    ir_assign(cx, inner, span, element, value);

    Map renamed = {0};
    EACH(entry, ir_assigned_vars(cx, nest).entries) ir_rename(cx, &renamed, entry.value);
    ir_extend(cx, out, ir_copy_block(cx, nest, &renamed));
    return element;
}

typedef struct {
    Context *cx;
    Exprs found;
    const Expr *place;
} Reads;

static bool note_read(Expr *expr, void *data) {
    Reads *reads = data;
    if (ir_is_element(expr) && expr != reads->place) PUSH(&reads->cx->arena, reads->found, expr);
    return true;
}

static bool note_reads(Stmt *stmt, void *data) {
    Reads *reads = data;
    reads->place = stmt->kind == STMT_ASSIGN ? ir_place_root(stmt->exprs.items[0]) : NULL;
    EACH(expr, stmt->exprs) ir_visit_expr(expr, note_read, reads);
    return true;
}

Exprs elements_read(Context *cx, Block block) {
    Reads reads = {cx};
    ir_visit_stmts(block, note_reads, &reads);
    return reads.found;
}

typedef struct {
    Context *cx;
    Liveness liveness;
    bool has_dropped;
} Sweep;

static void keep_if_live(Stmt *stmt, Block *out, void *data) {
    Sweep *sweep = data;
    const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL,
               *value = place ? LAST(stmt->exprs) : NULL;
    bool is_dead = place && place->kind == EXPR_VAR && place->type->kind == TYPE_ARRAY && !place->var->addressed &&
                   !ir_has_check(value) && (allocated_var(stmt) || !(ir_expr_effects(value) & EFFECTS_ORDERED)) &&
                   !is_live_after(&sweep->liveness, stmt, place->var);
    bool is_empty = (is_array_loop(stmt) || stmt->kind == STMT_IF) && !stmt->body.count && !stmt->orelse.count &&
                    !ir_block_has_check(ir_block_of(&stmt));
    sweep->has_dropped |= is_dead || is_empty;
    if (!is_dead && !is_empty) PUSH(&sweep->cx->arena, *out, stmt);
}

void drop_dead_arrays(Fuser *f) {
    Context *cx = f->cx;
    Block *body = &f->function->body;
    for (Sweep sweep = {cx, .has_dropped = true}; sweep.has_dropped;) {
        Vars arrays = {0};
        EACH(entry, ir_assigned_vars(cx, *body).entries)
            if (((Var *)entry.value)->type->kind == TYPE_ARRAY) PUSH(&cx->arena, arrays, entry.value);
        sweep = (Sweep){cx, find_liveness(cx, *body, arrays)};
        *body = ir_rewrite(cx, *body, keep_if_live, &sweep);
    }
    *body = drop_dead_assignments(cx, *body);
}
