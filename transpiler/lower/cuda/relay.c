// Shares a serial loop among a group of GPU threads, which read neighbouring elements, and keeps its order.
//
//     for j in range(m):                     for turn in range(0, m, 8):
//         total += a[i, j] * x[j]    to          j = turn + threadIdx.x
//                                                term = a[i, j] * x[j]
//                                                for source in range(8): total += the term of thread `source`
//
// Every thread of the group makes all the ordered steps, so each ends with the whole state. The loop as written runs
// the last few iterations, and all of them where the launch has given each row one thread.
#include "lower/passes.h"

enum { TURNS_AT_ONCE = 8 }; // so that a thread has that many loads in flight

static Expr *from_thread(Context *cx, Expr *value, Expr *source) {
    return ir_support_call(cx, "ndt_relay", value->type, EFFECT_WRITES, EXPRS(cx, value, ir_cast(cx, T_I32, source)));
}

// Builds a loop in which each iteration is one turn: every thread runs its own part, and then all their ordered parts.
static Stmt *loop_of_turns(Context *cx, const Stmt *loop, const OrderedParts *parts, Expr *start, Expr *stop) {
    Span span = loop->span;
    Block holder = {0};
    Stmt *turns = counted_loop(cx, &holder, span, "turn", start, stop, NOT_UNROLLED);
    LOOP_STEP(turns) = ir_i64(cx, RELAY_THREADS);
    Expr *turn = ir_var(cx, turns->loop.counter), *thread = launch_x(cx, THREAD_INDEX);
    ir_assign(cx, &turns->body, span, ir_var(cx, loop->loop.counter), ir_binary(cx, OP_ADD, turn, thread));
    ir_extend(cx, &turns->body, parts->own);
    EACH(result, parts->results) ir_assign(cx, &turns->body, span, ir_var(cx, result), ir_zero(cx, result->type));

    Stmt *steps = counted_loop(cx, &turns->body, span, "source", ir_i64(cx, 0), LOOP_STEP(turns), FULLY_UNROLLED);
    Expr *source = ir_var(cx, steps->loop.counter);
    Map relayed = {0};
    ir_assign(cx, &steps->body, span, ir_var(cx, ir_rename(cx, &relayed, loop->loop.counter)),
              ir_binary(cx, OP_ADD, turn, source));
    EACH(term, parts->terms)
        ir_assign(cx, &steps->body, span, ir_var(cx, ir_rename(cx, &relayed, term)),
                  from_thread(cx, ir_var(cx, term), source));
    Block keeps = {0};
    EACH(result, parts->results)
        ir_assign(cx, &keeps, span, ir_var(cx, result), ir_var(cx, ir_rename(cx, &relayed, result)));
    ir_extend(cx, &steps->body, ir_copy_block(cx, parts->ordered, &relayed));
    if (keeps.count) ir_if(cx, &steps->body, span, ir_binary(cx, OP_EQ, source, thread))->body = keeps;
    ir_extend(cx, &turns->body, parts->stores);

    Map renamed = {0};
    EACH(entry, ir_assigned_vars(cx, holder).entries) ir_rename(cx, &renamed, entry.value);
    EACH(var, parts->state) map_set_at(&cx->arena, &renamed, var, NULL);
    return ir_copy_block(cx, holder, &renamed).items[0];
}

static Expr *end_of_whole(Context *cx, Block *out, const Stmt *loop, const char *name, int iterations) {
    Exprs args = EXPRS(cx, LOOP_START(loop), LOOP_STOP(loop), ir_i64(cx, iterations));
    Expr *is_shared = ir_binary(cx, OP_GT, launch_x(cx, BLOCK_SIZE), ir_i64(cx, 1));
    Expr *end = ir_select(cx, is_shared, ir_support_call(cx, "ndt_whole_groups", T_I64, 0, args), LOOP_START(loop));
    end = ir_let(cx, out, loop->span, name, ir_copy_expr(cx, end, NULL));
    Interval start = interval_of(LOOP_START(loop)), stop = interval_of(LOOP_STOP(loop));
    end->var->bounded = true;
    end->var->bounds = (Interval){start.low, start.high > stop.high ? start.high : stop.high};
    return end;
}

void run_in_relay(Lowerer *l, Block *out, Stmt *loop, const OrderedParts *parts) {
    Context *cx = l->cx;
    Span span = loop->span;
    Expr *batches_stop = end_of_whole(cx, out, loop, "batches_stop", TURNS_AT_ONCE * RELAY_THREADS);
    Expr *turns_stop = end_of_whole(cx, out, loop, "turns_stop", RELAY_THREADS);
    Stmt *batches = counted_loop(cx, out, span, "batch", LOOP_START(loop), batches_stop, NOT_UNROLLED);
    LOOP_STEP(batches) = ir_i64(cx, (int64_t)TURNS_AT_ONCE * RELAY_THREADS);
    Stmt *turns = loop_of_turns(cx, loop, parts, ir_var(cx, batches->loop.counter), batches_stop);
    run_interleaved(l, &batches->body, turns, TURNS_AT_ONCE, parts->state);
    PUSH(&cx->arena, *out, loop_of_turns(cx, loop, parts, batches_stop, turns_stop));

    note_loop(cx, l->program, span, NOTE_GROUPED, NULL,
              "Along a long row, %d threads share its accesses, and pass each other the values that it takes in order.",
              RELAY_THREADS);

    LOOP_START(loop) = turns_stop;
    if (!(ir_block_effects(loop->body) & EFFECT_WRITES)) {
        PUSH(&cx->arena, *out, loop);
        return;
    }
    Stmt *once = ir_if(cx, out, span, ir_binary(cx, OP_EQ, launch_x(cx, THREAD_INDEX), ir_i64(cx, 0)));
    PUSH(&cx->arena, once->body, loop);
    EACH(var, parts->state)
        if (var_index < parts->outliving)
            ir_assign(cx, out, span, ir_var(cx, var), from_thread(cx, ir_var(cx, var), ir_i64(cx, 0)));
}
