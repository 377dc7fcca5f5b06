// Keeps a plain copy of a loop whose parallel form would spend longer on starting than a small call has work.
//
//     for t in range(steps):                       for t in range(steps):
//         for j in prange(m): ...      becomes         if 4.0 * m < 128.0: for j in range(m): ...
//                                                      else: for j in prange(m): ...
#include "transform/schedule/scheduler.h"

enum {
    LEAST_NESTED_COST = 1024,   // of a nest that is run again and again, for it to gain from being cut into tiles
    LEAST_STREAMED_COST = 128,  // likewise of a single loop
    LEAST_LAUNCHED_COST = 128,  // of a loop that one GPU thread would take as long over as its launch takes
    LEAST_REDUCED_COST = 384,   // of a loop along an array that reduces or has checks
    FEWEST_CPU_ITERATIONS = 16, // of a loop around array operations, for the threads to share it and not them
    FEWEST_GPU_ITERATIONS = 256,
    MOST_COPIED_ACCESSES = 32,
};

bool make_serial(Stmt *stmt, void *unused) {
    (void)unused;
    if (stmt->kind != STMT_FOR) return true;
    stmt->loop.parallel = false;
    stmt->loop.reductions = (Reductions){0};
    return true;
}

// Copies a statement with no pranges in it.
static Block serial_copy(Context *cx, const Function *function, Stmt *stmt) {
    Block copy = own_copy(cx, function, stmt);
    ir_visit_stmts(copy, make_serial, NULL);
    return copy;
}

// Makes the loop run `plain` in its place where `cost` is less than that.
static void keep_plain_copy(Context *cx, Stmt *loop, Block plain, Expr *cost, int least) {
    Block choice = {0};
    Stmt *test = ir_if(cx, &choice, loop->span, ir_binary(cx, OP_LT, cost, ir_int(cx, T_F64, least)));
    test->body = plain;
    PUSH(&cx->arena, test->orelse, NEW(&cx->arena, Stmt));
    *LAST(test->orelse) = *loop;
    *loop = *test;
}

static bool find_written_prange(Stmt *stmt, void *found) {
    *(bool *)found |= is_prange(stmt) && !stmt->loop.is_inferred;
    return true;
}

// A prange that the user wrote keeps its one form, unless it is a light loop that only stores.
static void spare_small_nest(Scheduler *s, Function *function, Stmt *loop) {
    Context *cx = s->cx;
    bool is_hidden = false, is_written = false;
    ir_visit_stmts(ir_block_of(&loop), find_written_prange, &is_written);
    bool is_bare = !(ir_block_effects(loop->body) & EFFECT_LOOPS) && 4 * ir_cost(loop->body) <= LEAST_STREAMED_COST &&
                   !loop->loop.reductions.count && !loop->loop.privates.count && !loop->loop.shaped;
    is_bare = is_bare && !can_raise(loop->body);
    bool is_along_vector = loop->loop.is_array_op && !(ir_block_effects(loop->body) & EFFECT_LOOPS) &&
                           !loop->loop.privates.count && (loop->loop.reductions.count || can_raise(loop->body));
    if (is_written && ((!is_bare && !is_along_vector) || has_outside_effects(cx, loop->body))) return;
    if (find_elements(cx, loop->body).count > MOST_COPIED_ACCESSES) return;
    Expr *cost = typical_cost(cx, (Block){0}, ir_block_of(&loop), &is_hidden);
    if (is_hidden || cost->kind == EXPR_CONST) return;
    Block plain = serial_copy(cx, function, loop);
    ir_leave_plain(plain);
    keep_plain_copy(cx, loop, plain, cost,
                    is_along_vector ? LEAST_REDUCED_COST
                    : is_written    ? LEAST_STREAMED_COST
                                    : LEAST_NESTED_COST);
    mark_changed(s, function);
}

static void spare_in(Scheduler *s, Function *function, Block block, bool repeats) {
    EACH(stmt, block) {
        if (is_prange(stmt)) {
            if (repeats) spare_small_nest(s, function, stmt);
        } else if (stmt->kind != STMT_FOR || !stmt->loop.shares_updates) {
            spare_in(s, function, stmt->body, repeats || stmt->kind != STMT_IF);
            spare_in(s, function, stmt->orelse, repeats);
        }
    }
}

void spare_small_nests(Scheduler *s, Function *function) {
    spare_in(s, function, function->body, map_get_at(&s->repeated, function) != NULL);
}

// Sums the typical costs of the pranges in the block, which the loops `around` repeat. Sets `is_hidden` as that does.
static Expr *cost_of_launches(Context *cx, Block around, Block block, bool *is_hidden) {
    Expr *sum = ir_real(cx, T_F64, 0);
    EACH(stmt, block) {
        if (!(ir_block_effects(ir_block_of(&stmt)) & EFFECT_PARALLEL)) continue;
        bool is_own_hidden = !is_prange(stmt) && !stmt->body.count && !stmt->orelse.count;
        Block inside = {0};
        ir_extend(cx, &inside, around);
        if (stmt->kind == STMT_FOR) PUSH(&cx->arena, inside, stmt);
        Block both = {0};
        ir_extend(cx, &both, stmt->body);
        ir_extend(cx, &both, stmt->orelse);
        Expr *own = is_prange(stmt) ? typical_cost(cx, around, ir_block_of(&stmt), &is_own_hidden)
                                    : cost_of_launches(cx, inside, both, is_hidden);
        *is_hidden |= is_own_hidden;
        sum = sum->kind == EXPR_CONST && !sum->real ? own : ir_binary(cx, OP_ADD, sum, own);
    }
    return sum;
}

// A serial loop of small loops is done sooner by one GPU thread than by a launch for each of them.
void spare_small_launches(Context *cx, const Function *function, Stmt *loop) {
    bool is_hidden = false;
    Expr *cost = cost_of_launches(cx, (Block){0}, ir_block_of(&loop), &is_hidden);
    Map changing = ir_assigned_vars(cx, ir_block_of(&loop));
    if (!is_hidden && is_invariant(cost, &changing))
        keep_plain_copy(cx, loop, serial_copy(cx, function, loop), cost, LEAST_LAUNCHED_COST);
}

static bool find_heavy_prange(Stmt *stmt, void *found) {
    if (!is_prange(stmt)) {
        EACH(expr, stmt->exprs) *(bool *)found |= ir_expr_effects(expr) & EFFECT_PARALLEL;
        return true;
    }
    *(bool *)found |= !stmt->loop.is_array_op;
    EACH(inner, stmt->body)
        *(bool *)found |= inner->kind == STMT_FOR && inner->loop.is_array_op && !inner->loop.parallel;
    return true;
}

bool holds_light_array_ops(const Scheduler *s, const Stmt *loop) {
    bool is_heavy = is_for_gpu(s) && ir_block_effects(loop->body) & EFFECT_ALLOCATES;
    ir_visit_stmts(loop->body, find_heavy_prange, &is_heavy);
    return !is_heavy;
}

Block *unless_few_iterations(const Scheduler *s, Block *out, Stmt *loop) {
    Context *cx = s->cx;
    Expr *trips = ir_copy_expr(cx, ir_apply(cx, MEANS_RANGE_COUNT, T_I64, loop->exprs), NULL);
    Stmt *choice =
        ir_if(cx, out, loop->span,
              ir_binary(cx, OP_LT, trips, ir_i64(cx, is_for_gpu(s) ? FEWEST_GPU_ITERATIONS : FEWEST_CPU_ITERATIONS)));
    PUSH(&cx->arena, choice->body, loop);
    return &choice->orelse;
}
