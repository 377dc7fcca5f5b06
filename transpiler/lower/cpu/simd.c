// Decides which of the vector forms in vectorize.c a prange gets on the CPU.
//
//     y[i] = a * x[i]                   streams through memory      aligned to a cache line, in two streams
//     total += x[i]                     reduces                     an accumulator in each lane
//     for k in range(m): s += a[k, i]   holds a loop                the inner loop moves outside the lanes
//     for k in range(m): s += a[i, k]   walks a row in order        4 iterations in step, as scalars
//     y[i] = exp(x[where[i]])           has checks on data          they are tested for all the lanes at once
//     if x[i] < 0: y[i] = heavy(x[i])   may seldom be taken         skipped where no lane takes it
//     y[i] = exp(x[i])                  costs much                  `omp simd` alone
//     b[i, j] = a[i, j + 1] + ...       is a stencil's row          whole vectors, and then one with a mask
#include "lower/lanes.h"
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

static bool holds_views(Context *cx, const Stmt *loop) {
    EACH(entry, ir_assigned_vars(cx, loop->body).entries)
        if (ir_lives_in_memory(entry.key) || type_refers(((const Var *)entry.key)->type)) return true;
    return false;
}

// A light body that only gathers or scatters is as fast in scalar code, where a check is one branch that is not taken.
static bool run_in_checked_lanes(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    if (!loop->loop.parallel || ir_block_effects(loop->body) & (EFFECT_SCALAR | EFFECT_LOOPS)) return false;
    if (!is_heavy(s, loop) && !loop->loop.reductions.count) return false;
    Stmt *lanes = copy_loop(cx, loop, &s->mentions);
    if (holds_views(cx, lanes) || !expose_failures(cx, lanes)) return false;
    LOOP_START(loop) = run_in_lanes(cx, out, lanes, SIMD, NULL);
    loop->loop.most_iterations = VECTOR_LANES;
    note_innermost(s, lanes, true);
    note_batched(s->l, loop, VECTOR_LANES);
    return true;
}

// Whether the body is a small stencil. It must load nothing that it stores, since a load waits for a masked store
// nearby.
static bool is_small_stencil(Exprs elements, Exprs stores) {
    enum { FEWEST_LOADS = 3, MOST_ACCESSES = 16 };
    int of_outputs = 0;
    EACH(element, elements)
        EACH(store, stores) of_outputs += ir_same(ARG(element, 0), ARG(store, 0));
    return of_outputs == stores.count && elements.count - stores.count >= FEWEST_LOADS &&
           elements.count <= MOST_ACCESSES;
}

// Gives the lanes of a vector of the loop's elements, if one masked vector should take the end of each row, and
// otherwise 0. That needs AVX-512, elements of one size, and accesses that all move by one.
static int masked_lanes(const Shaper *s, const Stmt *loop) {
    enum { MASKED_BYTES = 64 };
    Context *cx = s->l->cx;
    Exprs elements = find_elements(cx, loop->body);
    if (s->l->program->vector_bytes != MASKED_BYTES || ir_is_library(s->function) || !loop->span.source ||
        loop->loop.is_transposed || constant_trips(loop) >= 0 || ir_block_effects(loop->body) & EFFECT_LOOPS ||
        !is_small_stencil(elements, find_stores(cx, loop->body)))
        return 0;
    int64_t size = type_size(elements.items[0]->type);
    Map changing = ir_assigned_vars(cx, loop->body);
    map_set_at(&cx->arena, &changing, loop->loop.counter, loop->loop.counter);
    EACH(element, elements)
        if (!is_number(element->type) || type_size(element->type) != size ||
            !is_dense_access(element, loop, &changing) || !mentions_var(element, loop->loop.counter))
            return 0;
    return size == 4 || size == 8 ? MASKED_BYTES / (int)size : 0;
}

void vectorise_fast_loop(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    unsigned effects = ir_block_effects(loop->body);
    bool has_checks = effects & EFFECT_FAILS || ir_block_has_check(loop->body);
    if (has_checks && run_in_checked_lanes(s, out, loop)) return;
    bool is_simd = !has_checks && can_vectorise(s, loop);
    if (loop->loop.reductions.count) is_simd &= !ir_escapes_by(loop->body, STMT_CONTINUE) && !(effects & EFFECT_LOOPS);
    note_innermost(s, loop, is_simd);
    if (!is_simd) {
        tune_scalar_loop(cx, out, loop);
        return;
    }
    if (loop->loop.reductions.count) {
        // A float reduction is bound by the latency of its one accumulator until it has one in each lane.
        LOOP_START(loop) = run_in_lanes(cx, out, copy_loop(cx, loop, &s->mentions), SIMD, NULL);
        loop->loop.most_iterations = VECTOR_LANES; // only the remainder is left
        return;
    }
    bool may_skip = false;
    EACH(stmt, loop->body) may_skip |= is_costly_branch(stmt);
    if (may_skip && !(effects & EFFECT_LOOPS) && !ir_has(loop->body, STMT_CONTINUE) && !holds_views(cx, loop))
        LOOP_START(loop) = run_in_lanes(cx, out, copy_loop(cx, loop, &s->mentions), SIMD, NULL);
    // The rows of a nest are too short to gain from alignment or from two streams.
    if (!s->loops && effects & EFFECT_READS && !(effects & EFFECT_LOOPS) && !is_heavy(s, loop)) {
        LOOP_START(loop) = run_to_cache_line(cx, out, copy_loop(cx, loop, &s->mentions));
        LOOP_START(loop) = run_in_two_streams(cx, out, copy_loop(cx, loop, &s->mentions));
    }
    int lanes = s->loops && !may_skip ? masked_lanes(s, loop) : 0;
    if (lanes)
        run_with_masked_end(cx, out, loop, copy_loop(cx, loop, &s->mentions), lanes);
    else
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

Stmt *in_lane_form(Lowerer *l, Stmt *copy) {
    copy->body = substitute_definitions(l->cx, inline_looping_calls(l, copy->body), is_index_arithmetic, NULL);
    return copy;
}

bool vectorise_outer_loop(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    Stmt *fast = in_lane_form(s->l, copy_loop(cx, loop, &s->mentions));
    Guards guards = assume_fast_accesses(cx, fast, false);
    if (ir_block_has_check(fast->body)) return false;
    Lockstep form = choose_lockstep(cx, fast);
    Panels panels = form == LOCKSTEP_SCALARS && !ir_is_library(s->function) ? pack_rows(cx, fast) : (Panels){0};
    if (panels.first) {
        form = LOCKSTEP_SIMD;
        guards.condition = ir_and(cx, guards.condition, panels.condition);
    }
    if (form == LOCKSTEP_NONE || (form == LOCKSTEP_SCALARS && ir_is_library(s->function))) return false;

    bool is_simd = form == LOCKSTEP_SIMD;
    if (guards.is_peeled) note_peeled(s->l, loop);
    note_loop(cx, s->l->program, loop->span, is_simd ? NOTE_SIMD : NOTE_JAMMED, NULL,
              is_simd ? "%d of its iterations run in step, in vector lanes."
                      : "%d of its iterations run in step, so that their inner loops overlap.",
              is_simd ? VECTOR_LANES : JAMMED_ITERATIONS);

    Block *between = run_around(cx, out, loop, fast, guards, is_simd ? VECTOR_LANES : JAMMED_ITERATIONS),
          lanes = panels.declarations;
    run_in_lanes(cx, &lanes, fast, is_simd ? SIMD : UNROLLED(JAMMED_ITERATIONS), panels.first);

    ir_leave_plain(lanes);
    ir_extend(cx, between, lanes);
    s->loops++;
    if (!is_simd) ir_leave_plain(loop->body);
    loop->body = shape_block(s, loop->body);
    s->loops--;
    return true;
}
