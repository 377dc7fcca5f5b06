// Gives an innermost loop a fast version, in which strides are 1 and indices need no test, beside the general one.
//
//     for i in range(n):              fast_start = min(1, n) if y.strides[0] == 1 and x.strides[0] == 1 else n
//         y[i] = x[i - 1]      to     for i in range(0, fast_start): y[i] = x[i - 1]
//                                     for i in range(fast_start, n): y.data[i] = x.data[i - 1]
//
// The general version runs the iterations in which an index may count from the end, and those at the edges, where a
// clamp, a wrap or a test of the counter takes effect. Where there are none, an `if` chooses between the two. If the
// loop still has index checks, the condition also tests the arrays' lengths.
#include "lower/shape.h"

// A thread that does little but add up what it loads waits for memory, so it needs many loads in flight.
static void batch_on_gpu(Shaper *s, Block *out, Stmt *loop) {
    enum { LIGHT_COST = 8, LOADS_IN_FLIGHT = 32 };
    Context *cx = s->l->cx;
    bool in_prange = s->function->most_threads;
    LOOP_START(loop) = run_batched(s->l, out, copy_loop(cx, loop, &s->mentions), loop, in_prange);
    int loads = find_elements(cx, loop->body).count;
    bool is_long = LOOP_START(loop)->kind == EXPR_CONST && ir_is_int(LOOP_STEP(loop), 1); // and not a sparse row
    if (in_prange && is_long && loads && !loop->loop.schedule.kind && ir_cost(loop->body) <= LIGHT_COST &&
        !ir_block_has_check(loop->body) && !can_leave(loop->body, true) &&
        !(ir_block_effects(loop->body) & (EFFECTS_ORDERED | EFFECT_LOOPS))) {
        loop->loop.schedule = UNROLLED(loads > 2 ? LOADS_IN_FLIGHT / 4 : LOADS_IN_FLIGHT / 2);
        if (!s->function->least_blocks) s->function->least_blocks = BLOCKS_OF_MANY_LOADS;
    }
}

static void add_fast_loop(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    if (!is_cuda(s->l))
        vectorise_fast_loop(s, out, loop);
    else if (!loop->loop.unroll)
        batch_on_gpu(s, out, loop);
    PUSH(&cx->arena, *out, loop);
}

Block *run_around(Context *cx, Block *out, Stmt *general, Stmt *fast, Guards guards, int group) {
    Span span = general->span;
    Expr *start = LOOP_START(general), *stop = LOOP_STOP(general), *first = start, *end = stop;
    EACH(lowest, guards.lowest) first = extreme_bound(cx, MEANS_MAX, first, lowest);
    if (guards.lowest.count) first = extreme_bound(cx, MEANS_MIN, first, stop);
    if (guards.condition) first = ir_select(cx, guards.condition, first, stop);
    first = LOOP_START(fast) = bounded_let(cx, out, span, "fast_start", first);
    if (!guards.stops.count && group == 1) {
        LOOP_STOP(general) = first;
        PUSH(&cx->arena, *out, general);
        return out;
    }

    // One copy of the general version serves both ends.
    EACH(limit, guards.stops) end = extreme_bound(cx, MEANS_MIN, end, limit);
    end = extreme_bound(cx, MEANS_MAX, end, first);
    Interval bounds = interval_of(end);
    if (group > 1) end = ir_support_call(cx, "ndt_whole_groups", T_I64, 0, EXPRS(cx, first, end, ir_i64(cx, group)));
    end = LOOP_STOP(fast) = ir_let(cx, out, span, "fast_stop", end);
    end->var->bounded = true;
    end->var->bounds = (Interval){interval_of(first).low, bounds.high};
    Stmt *ends = counted_loop(cx, out, span, "end", ir_i64(cx, 0), ir_i64(cx, 2), NOT_UNROLLED);
    Expr *is_tail = ir_cast(cx, T_BOOL, ir_var(cx, ends->loop.counter));
    Block *between = &ir_if(cx, &ends->body, span, is_tail)->body;
    LOOP_START(general) = bounded_let(cx, &ends->body, span, "start", ir_select(cx, is_tail, end, start));
    LOOP_STOP(general) = bounded_let(cx, &ends->body, span, "stop", ir_select(cx, is_tail, stop, first));
    PUSH(&cx->arena, ends->body, general);
    return between;
}

void add_versions(Shaper *s, Block *out, Stmt *general) {
    Context *cx = s->l->cx;
    if (general->loop.parallel && (ir_block_has_check(general->body) || !is_cuda(s->l)))
        hoist_loads_of(cx, out, general);
    if (!is_cuda(s->l)) hoist_scalar_code(cx, out, general);
    Stmt *fast = copy_loop(cx, general, &s->mentions);
    Guards guards = assume_fast_accesses(cx, fast, false);
    if (!guards.condition && !guards.lowest.count && !guards.stops.count) {
        add_fast_loop(s, out, general);
        return;
    }
    if (guards.is_peeled) note_peeled(s->l, general);
    if (guards.is_peeled && general->loop.parallel) {
        fast->body = substitute_definitions(cx, fast->body, is_index_arithmetic, NULL);
        general->body = substitute_definitions(cx, general->body, is_index_arithmetic, NULL);
    }
    if (!is_cuda(s->l) && !guards.is_peeled && !general->loop.is_transposed) vectorise_general_loop(s, general);

    if ((guards.lowest.count || guards.stops.count) && !ir_escapes_by(general->body, STMT_BREAK)) {
        add_fast_loop(s, run_around(cx, out, general, fast, guards, 1), fast);
        return;
    }
    EACH(lowest, guards.lowest)
        guards.condition =
            ir_and(cx, guards.condition,
                   ir_binary(cx, OP_GE, ir_copy_expr(cx, LOOP_START(general), NULL), ir_copy_expr(cx, lowest, NULL)));
    Stmt *choice = ir_if(cx, out, general->span, guards.condition);
    add_fast_loop(s, &choice->body, fast);
    PUSH(&cx->arena, choice->orelse, general);
}
