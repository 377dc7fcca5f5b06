// Decides which of the vector forms in vectorize.c a prange gets on the CPU.
//
//     y[i] = a * x[i]                   streams through memory      aligned to a cache line, in two streams
//     total += x[i]                     reduces                     an accumulator in each lane
//     for k in range(m): s += a[k, i]   holds a loop                the inner loop moves outside the lanes
//     y[i] = exp(x[i])                  costs much                  `omp simd` alone
#include "lower/shape.h"

enum { HEAVY_COST = 18 };

static bool can_vectorise(const Shaper *s, const Stmt *loop) {
    if (!loop->loop.parallel || ir_block_effects(loop->body) & (EFFECT_FAILS | EFFECT_SCALAR)) return false;
    EACH(entry, ir_assigned_vars(s->l->cx, loop->body).entries) {
        const Var *var = entry.key;
        if (ir_lives_in_memory(var)) return false;
    }
    return true;
}

static bool is_heavy(const Shaper *s, const Stmt *loop) {
    const Expr *cost = estimate_cost(s->l->cx, loop->body, &s->mentions);
    return cost->kind == EXPR_CONST && cost->real >= HEAVY_COST;
}

void vectorise_fast_loop(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    if (!can_vectorise(s, loop)) return;
    unsigned effects = ir_block_effects(loop->body);
    if (loop->loop.reductions.count) {
        // A float reduction is bound by the latency of its one accumulator until it has one in each lane.
        if (ir_escapes_by(loop->body, STMT_CONTINUE) || effects & EFFECT_LOOPS) return;
        LOOP_START(loop) = run_in_lanes(cx, out, copy_loop(cx, loop, &s->mentions));
        loop->loop.most_iterations = VECTOR_LANES; // only the remainder is left
        return;
    }
    // The rows of a nest are too short to gain from alignment or from two streams.
    if (!s->loops && effects & EFFECT_READS && !(effects & EFFECT_LOOPS) && !is_heavy(s, loop)) {
        LOOP_START(loop) = run_to_cache_line(cx, out, copy_loop(cx, loop, &s->mentions));
        LOOP_START(loop) = run_in_two_streams(cx, out, copy_loop(cx, loop, &s->mentions));
    }
    loop->loop.schedule = SIMD;
}

static bool count_lane_moves(Expr *expr, void *count) {
    enum { WIDEST_BYTES = 64 };
    if (ir_is_element(expr)) *(int64_t *)count += is_number(expr->type) ? WIDEST_BYTES / type_size(expr->type) : 1;
    return true;
}

// A strided vector is moved a lane at a time. Many of those gain nothing, and gcc's time is quadratic in their number.
void vectorise_general_loop(const Shaper *s, Stmt *loop) {
    enum { MOST_LANE_MOVES = 256 };
    int64_t moves = 0;
    ir_visit_exprs(loop->body, count_lane_moves, &moves);
    if (moves <= MOST_LANE_MOVES && can_vectorise(s, loop) && !loop->loop.reductions.count && is_heavy(s, loop))
        loop->loop.schedule = SIMD;
}

void vectorise_outer_loop(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    Stmt *fast = copy_loop(cx, loop, &s->mentions);
    fast->body = inline_looping_calls(s->l, fast->body);
    if (!suits_lanes(cx, fast)) return;
    Guards guards = assume_fast_accesses(cx, fast, false);
    if (ir_block_has_check(fast->body)) return;

    Expr *start = LOOP_START(loop);
    if (guards.lowest.count) {
        EACH(lowest, guards.lowest) start = extreme_bound(cx, MEANS_MAX, start, lowest);
        Stmt *head = copy_loop(cx, loop, &s->mentions);
        start = LOOP_STOP(head) = LOOP_START(fast) =
            ir_let(cx, out, loop->span, "fast_start", extreme_bound(cx, MEANS_MIN, start, LOOP_STOP(loop)));
        PUSH(&cx->arena, *out, head);
    }

    LOOP_START(loop) = ir_let(cx, out, loop->span, "rest", start);
    Block *guarded = guards.condition ? &ir_if(cx, out, loop->span, guards.condition)->body : out;
    Expr *end = run_in_lanes(cx, guarded, fast);
    ir_assign(cx, guarded, loop->span, LOOP_START(loop), end);
}
