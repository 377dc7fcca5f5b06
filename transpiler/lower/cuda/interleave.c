// Arranges a GPU thread's several iterations so that their latencies overlap: loads come before stores, and slow
// operations stand side by side.
//
//     y[i] = a * x[i]      becomes      for lane in range(4): stored_lanes[lane] = a * x[first_i + lane * step]
//                                       for lane in range(4): y[first_i + lane * step] = stored_lanes[lane]
#include "lower/lanes.h"

typedef struct {
    Lanes *lanes;
    Block *declarations;
    Block segments, pending;
    Map in_order; // what one iteration may take from the one before
} Batcher;

static Expr *batch_array(Batcher *b, Var *var) {
    Lanes *lanes = b->lanes;
    Var *array = lane_array(lanes, b->declarations, var);
    map_set_at(&lanes->cx->arena, &lanes->varying, var, var);
    map_set_at(&lanes->cx->arena, &lanes->arrays, var, array);
    return ir_var(lanes->cx, array);
}

// An exact f32 root or quotient has a branch to a slow path, which stops the GPU from overlapping anything across it.
// Done for all lanes at once, they share one branch.
static void batch_operations(Batcher *b, Expr *expr) {
    Context *cx = b->lanes->cx;
    Span span = b->lanes->loop->span;
    bool conditional = ir_is_conditional(expr);
    EACH(arg, expr->args)
        if (!conditional || !arg_index) batch_operations(b, arg);
    bool is_root = ir_means(expr, MEANS_SQRT);
    if (expr->type != T_F32 || !(is_root || (expr->kind == EXPR_BINARY && expr->op == OP_DIV)) ||
        mentions_any(expr, &b->in_order) || is_invariant(expr, &b->lanes->varying))
        return;

    Var *result = ir_new_var(cx, is_root ? "root" : "quotient", T_F32);
    Exprs arrays = EXPRS(cx, batch_array(b, result));
    EACH(arg, expr->args) PUSH(&cx->arena, arrays, batch_array(b, ir_let(cx, &b->pending, span, "operand", arg)->var));
    PUSH(&cx->arena, arrays, ir_int(cx, T_I32, arrays.items[0]->type->length));
    add_segment(b->lanes, &b->segments, &b->pending, false);
    ir_add(
        cx, &b->segments, STMT_EVAL, span,
        EXPRS(cx, ir_support_call(cx, is_root ? "ndt_sqrt_lanes" : "ndt_divide_lanes", T_VOID, EFFECT_WRITES, arrays)));
    *expr = *ir_var(cx, result);
}

Expr *run_batched(Lowerer *l, Block *out, Stmt *copy, Stmt *original, bool in_prange) {
    enum { BATCH = 4 };
    Context *cx = l->cx;
    if (!ir_is_int(LOOP_STEP(copy), 1) ||
        ir_block_effects(copy->body) & (EFFECT_LOOPS | EFFECT_DEVICE | EFFECTS_ORDERED))
        return LOOP_START(original);
    bool has_checks = ir_block_has_check(copy->body);
    if (has_checks && (!in_prange || !expose_failures(cx, copy))) return LOOP_START(original);
    Lanes lanes = start_lanes(cx, copy, BATCH, FULLY_UNROLLED);
    Block declarations = {0}, ordered = {0};
    Batcher b = {&lanes, &declarations};
    for (StmtKind jump = STMT_BREAK; jump <= STMT_RETURN; jump++)
        if (ir_has(copy->body, jump)) return LOOP_START(original);

    Block untested = {0}; // an index that is counted from the end is still the iteration's own
    EACH(stmt, copy->body)
        if (!is_failure_test(stmt)) PUSH(&cx->arena, untested, stmt);
    Map assignments = count_assignments(cx, untested), outliving = ir_assigned_vars(cx, original->body);
    EACH(entry, assignments.entries) {
        const Var *var = entry.key;
        if (ir_lives_in_memory(var)) return LOOP_START(original);
        if (map_get_at(&outliving, var) || count_of(&assignments, var) > 1)
            map_set_at(&cx->arena, &b.in_order, var, &b);
    }

    EACH(stmt, copy->body) {
        if (is_failure_test(stmt)) {
            EACH(entry, ir_mentioned_vars(cx, ir_block_of(&stmt)).entries)
                if (map_get_at(&b.in_order, entry.key)) return LOOP_START(original);
            add_failure_test(&lanes, &b.segments, &b.pending, stmt);
            continue;
        }
        if (stmt->kind == STMT_ASSIGN) batch_operations(&b, LAST(stmt->exprs));
        if (stmt->kind == STMT_ASSIGN && !mentions_any(stmt->exprs.items[0], &b.in_order) &&
            !mentions_any(LAST(stmt->exprs), &b.in_order)) {
            PUSH(&cx->arena, b.pending, stmt);
            continue;
        }
        PUSH(&cx->arena, ordered, stmt);
        EACH(entry, ir_assigned_vars(cx, ir_block_of(&stmt)).entries)
            map_set_at(&cx->arena, &b.in_order, entry.key, &b);
    }
    if (!b.segments.count) return LOOP_START(original);

    ir_extend(cx, &b.pending, ordered);
    add_segment(&lanes, &b.segments, &b.pending, false);
    Expr *end = whole_groups(&lanes, out);
    Stmt *batches = ir_for(cx, out, copy->span, first_lane(cx, &lanes), LOOP_START(copy), end, ir_i64(cx, BATCH));
    connect_segments(&lanes, &declarations, ir_var(cx, batches->loop.counter));
    ir_extend(cx, &declarations, b.segments);
    batches->body = declarations;
    original->loop.schedule = NOT_UNROLLED;
    if (has_checks) note_batched(l, original, BATCH);
    return end;
}

bool run_interleaved(Lowerer *l, Block *out, Stmt *loop, int count, Vars carried) {
    Context *cx = l->cx;
    bool may_fail = ir_block_has_check(loop->body) || ir_has(loop->body, STMT_FAIL);
    if (may_fail && expose_failures(cx, loop)) note_batched(l, loop, count);
    Lanes lanes = start_lanes(cx, loop, count, FULLY_UNROLLED);
    if (ir_escapes_by(loop->body, STMT_CONTINUE)) return false;
    EACH(entry, lanes.varying.entries)
        if (ir_lives_in_memory(entry.key)) return false;

    Batcher b = {&lanes, out};
    EACH(var, carried) { // one variable serves all lanes
        map_set_at(&cx->arena, &lanes.varying, var, NULL);
        map_set_at(&cx->arena, &b.in_order, var, &b);
    }

    EACH(stmt, loop->body) {
        if (is_failure_test(stmt)) {
            add_failure_test(&lanes, &b.segments, &b.pending, stmt);
            continue;
        }
        bool stores = stmt->kind == STMT_ASSIGN && !ir_place_var(stmt->exprs.items[0]);
        if (stmt->kind == STMT_ASSIGN) batch_operations(&b, LAST(stmt->exprs));
        if (stores && LAST(stmt->exprs)->kind != EXPR_VAR) {
            LAST(stmt->exprs) = ir_let(cx, &b.pending, stmt->span, "stored", LAST(stmt->exprs));
            map_set_at(&cx->arena, &lanes.varying, LAST(stmt->exprs)->var, stmt);
        }
        if (ir_block_effects(ir_block_of(&stmt)) & EFFECT_WRITES) add_segment(&lanes, &b.segments, &b.pending, false);
        PUSH(&cx->arena, b.pending, stmt);
        if (stores) add_segment(&lanes, &b.segments, &b.pending, false);
    }
    add_segment(&lanes, &b.segments, &b.pending, false);

    Var *first = first_lane(cx, &lanes);
    ir_assign(cx, out, loop->span, ir_var(cx, first), LOOP_START(loop));
    connect_segments(&lanes, out, ir_var(cx, first));
    ir_extend(cx, out, b.segments);
    return true;
}

typedef struct {
    Expr *leader; // the load that reaches furthest ahead
    int count;
} Neighbours;

typedef struct {
    Context *cx;
    const Var *counter;
    Map changing, arrays;
} Stencil;

// Scores how far ahead of the counter the load is. Sideways offsets count a little against it.
static BigInt lead_of(const Expr *element, const Var *counter) {
    BigInt lead = 0;
    EACH(index, element->args) {
        if (index->kind != EXPR_BINARY || (index->op != OP_ADD && index->op != OP_SUB) ||
            ARG(index, 1)->kind != EXPR_CONST)
            continue;
        BigInt offset = index->op == OP_ADD ? ARG(index, 1)->integer : -ARG(index, 1)->integer;
        lead += mentions_var(index, counter) ? 8 * offset : -1;
    }
    return lead;
}

static bool note_load(Expr *expr, void *data) {
    Stencil *s = data;
    if (!ir_is_element(expr) || ARG(expr, 0)->kind != EXPR_VAR || !mentions_var(expr, s->counter)) return true;
    EACH(arg, expr->args)
        if (!is_invariant(arg, &s->changing)) return true;
    Neighbours *loads = map_get_at(&s->arrays, ARG(expr, 0)->var);
    if (!loads) map_set_at(&s->cx->arena, &s->arrays, ARG(expr, 0)->var, loads = NEW(&s->cx->arena, Neighbours));
    if (!loads->count++ || lead_of(expr, s->counter) > lead_of(loads->leader, s->counter)) loads->leader = expr;
    return true;
}

static bool note_loads(Stmt *stmt, void *stencil) {
    if (stmt->kind == STMT_ASSIGN) ir_visit_expr(LAST(stmt->exprs), note_load, stencil);
    return true;
}

// A stencil has more loads than a thread has registers, so they go out in rounds, and each round waits for memory.
// A prefetch needs no register: asking first for the one new element of each iteration leaves a single wait.
void prefetch_stencils(Context *cx, Block *out, const Stmt *loop, int count) {
    Stencil s = {cx, loop->loop.counter, ir_assigned_vars(cx, loop->body)};
    ir_visit_stmts(loop->body, note_loads, &s);
    EACH(entry, s.arrays.entries) {
        const Neighbours *loads = entry.value;
        if (loads->count < 3) continue;
        Expr *lane = ir_var(cx, ir_new_var(cx, "lane", T_I64));
        Stmt *lanes = ir_for(cx, out, loop->span, lane->var, ir_i64(cx, 0), ir_i64(cx, count), ir_i64(cx, 1));
        lanes->loop.shaped = true;
        lanes->loop.schedule = FULLY_UNROLLED;
        Map at_lane = {0};
        Expr *counter = ir_var(cx, ir_rename(cx, &at_lane, loop->loop.counter));
        ir_assign(cx, &lanes->body, loop->span, counter,
                  ir_binary(cx, OP_ADD, LOOP_START(loop), ir_binary(cx, OP_MUL, lane, LOOP_STEP(loop))));
        Exprs address = EXPRS(cx, ir_address(cx, ir_copy_expr(cx, loads->leader, &at_lane)));
        ir_add(cx, &lanes->body, STMT_EVAL, loop->span,
               EXPRS(cx, ir_support_call(cx, "ndt_prefetch", T_VOID, EFFECT_WRITES, address)));
    }
}
