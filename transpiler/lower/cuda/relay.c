// Shares a serial loop among a group of GPU threads, which read neighbouring elements, and keeps its order.
//
//     for j in range(m):                     for turn in range(0, m, 8):
//         total += a[i, j] * x[j]    to          j = turn + threadIdx.x
//                                                term = a[i, j] * x[j]
//                                                for source in range(8): total += the term of thread `source`
//
// Every thread of the group makes all the ordered steps, so each ends with the whole state. The loop as written runs
// the last few iterations.
#include "lower/passes.h"

enum { RELAY_THREADS = 8 }; // as in ndt_plan_relays
// A batch is several turns, so that each thread has that many loads in flight.
enum { TURNS_AT_ONCE = 8, BATCH = TURNS_AT_ONCE * RELAY_THREADS, BATCHES_AHEAD = 2 };

static Expr *from_thread(Context *cx, Expr *value, Expr *source) {
    return ir_support_call(cx, "ndt_relay", value->type, EFFECT_WRITES, EXPRS(cx, value, ir_cast(cx, T_I32, source)));
}

// Copies a loop, with new variables for all that it assigns but the state.
static Stmt *with_own_variables(Context *cx, Stmt *loop, const OrderedParts *parts) {
    Map renamed = {0};
    EACH(entry, ir_assigned_vars(cx, ir_block_of(&loop)).entries) ir_rename(cx, &renamed, entry.value);
    EACH(var, parts->state) map_set_at(&cx->arena, &renamed, var, NULL);
    return ir_copy_block(cx, ir_block_of(&loop), &renamed).items[0];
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

    return with_own_variables(cx, turns, parts);
}

// A row has too few threads to keep the memory busy, so each batch asks for one that lies further on.
static void prefetch_ahead(Context *cx, Block *out, const Stmt *loop, Expr *batch, Expr *stop) {
    Span span = loop->span;
    Map changing = ir_assigned_vars(cx, loop->body), ahead = {0};
    Expr *first = ir_binary(cx, OP_ADD, batch, ir_i64(cx, (int64_t)BATCHES_AHEAD * BATCH));
    Block prefetches = {0};
    ir_assign(
        cx, &prefetches, span, ir_var(cx, ir_rename(cx, &ahead, loop->loop.counter)),
        ir_binary(cx, OP_ADD, first, ir_binary(cx, OP_MUL, launch_x(cx, THREAD_INDEX), ir_i64(cx, TURNS_AT_ONCE))));
    Exprs seen = find_stores(cx, loop->body);
    EACH(load, find_elements(cx, loop->body)) {
        bool is_wanted = load->args.count > 2 && mentions_var(LAST(load->args), loop->loop.counter);
        EACH(arg, load->args) is_wanted &= is_invariant(arg, &changing);
        EACH(other, seen) is_wanted &= !ir_same(ARG(other, 0), ARG(load, 0));
        if (!is_wanted) continue;
        PUSH(&cx->arena, seen, load);
        Exprs address = EXPRS(cx, ir_address(cx, ir_copy_expr(cx, load, &ahead)));
        ir_add(cx, &prefetches, STMT_EVAL, span,
               EXPRS(cx, ir_support_call(cx, "ndt_prefetch", T_VOID, EFFECT_WRITES, address)));
    }
    if (prefetches.count > 1)
        ir_if(cx, out, span, ir_binary(cx, OP_LT, ir_copy_expr(cx, first, NULL), stop))->body = prefetches;
}

static Expr *end_of_whole(Context *cx, Block *out, const Stmt *loop, const char *name, int iterations) {
    Exprs args = EXPRS(cx, LOOP_START(loop), LOOP_STOP(loop), ir_i64(cx, iterations));
    Expr *end = ir_let(cx, out, loop->span, name, ir_support_call(cx, "ndt_whole_groups", T_I64, 0, args));
    Interval start = interval_of(LOOP_START(loop)), stop = interval_of(LOOP_STOP(loop));
    end->var->bounded = true;
    end->var->bounds = (Interval){start.low, start.high > stop.high ? start.high : stop.high};
    return end;
}

// Adds the iterations after the last whole turn. If they store, one thread runs them and hands its state to the others.
static void run_remainder(Context *cx, Block *out, Stmt *rest, const OrderedParts *parts) {
    rest->loop.shaped = true;
    rest->loop.schedule = NOT_UNROLLED;
    if (!(ir_block_effects(rest->body) & EFFECT_WRITES)) {
        PUSH(&cx->arena, *out, rest);
        return;
    }
    Stmt *once = ir_if(cx, out, rest->span, ir_binary(cx, OP_EQ, launch_x(cx, THREAD_INDEX), ir_i64(cx, 0)));
    PUSH(&cx->arena, once->body, rest);
    EACH(var, parts->state)
        if (var_index < parts->outliving)
            ir_assign(cx, out, rest->span, ir_var(cx, var), from_thread(cx, ir_var(cx, var), ir_i64(cx, 0)));
}

void run_in_relay(Lowerer *l, Block *out, Stmt *loop, const OrderedParts *parts) {
    Context *cx = l->cx;
    Span span = loop->span;
    Expr *batches_stop = end_of_whole(cx, out, loop, "batches_stop", BATCH);
    Stmt *batches = counted_loop(cx, out, span, "batch", LOOP_START(loop), batches_stop, NOT_UNROLLED);
    LOOP_STEP(batches) = ir_i64(cx, BATCH);
    Expr *batch = ir_var(cx, batches->loop.counter);
    prefetch_ahead(cx, &batches->body, loop, batch, batches_stop);
    run_interleaved(l, &batches->body, loop_of_turns(cx, loop, parts, batch, batches_stop), TURNS_AT_ONCE,
                    parts->state);

    Expr *turns_stop = end_of_whole(cx, out, loop, "turns_stop", RELAY_THREADS);
    PUSH(&cx->arena, *out, loop_of_turns(cx, loop, parts, batches_stop, turns_stop));
    Stmt *rest = with_own_variables(cx, loop, parts);
    LOOP_START(rest) = turns_stop;
    run_remainder(cx, out, rest, parts);
    note_loop(cx, l->program, span, NOTE_GROUPED, NULL,
              "Along a long row, %d threads share its accesses, and pass each other the values that it takes in order.",
              RELAY_THREADS);
}
