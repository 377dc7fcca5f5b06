// Runs a prange that updates shared elements in chunks, each of which updates copies of its own.
//
//     for i in prange(n):                 for chunk in prange(chunks):
//         h[x[i]] += 1        becomes         h_own = copy `chunk`, set to zeros
//                                             for i in range(this chunk's share): h_own[x[i]] += 1
//                                         add the copies to h, in order
//
// The number of copies follows from the sizes alone, so a float sum has the same bits for any number of threads. Where
// the array is too large to repay its copies, plain updates run as one chunk on the array itself, and atomics stay.
#include "lower/privates.h"

static Expr *copy_start(Context *cx, Expr *copies, Expr *pitch, Expr *number) {
    return ir_address(cx, ir_at(cx, copies, ir_binary(cx, OP_MUL, number, pitch)));
}

// Combines the other copies into the first, and that into the array.
static void merge_copies(Context *cx, Block *out, Span span, const Target *target, Expr *copies, Expr *pitch,
                         Expr *count) {
    Stmt *others = counted_loop(cx, out, span, "copy", ir_i64(cx, 1), count, UNSCHEDULED);
    Stmt *each = counted_loop(cx, &others->body, span, "position", ir_i64(cx, 0), target->size, UNSCHEDULED);
    Expr *position = ir_var(cx, each->loop.counter), *first = ir_at(cx, copies, position);
    Expr *other = ir_at(cx, copy_start(cx, copies, pitch, ir_var(cx, others->loop.counter)), position);
    ir_assign(cx, &each->body, span, first, combiner_apply(cx, target->private.how, first, other));

    each = counted_loop(cx, out, span, "position", ir_i64(cx, 0), target->size, UNSCHEDULED);
    position = ir_var(cx, each->loop.counter);
    merge_element(cx, &each->body, span, target, position, ir_at(cx, copies, position));
}

// Gives what a set of copies costs, in elements that are cleared and merged. A fresh copy of greatest or least values
// costs more, since each of its first records is a branch that the CPU mispredicts.
static Expr *weight_of_copies(Context *cx, const Targets *targets) {
    enum { WEIGHT_OF_AN_EXTREME = 8 };
    bool has_extreme = false;
    EACH(target, targets->all) has_extreme |= target.private.how.extreme && !targets->has_atomic;
    return has_extreme ? ir_binary(cx, OP_MUL, targets->elements, ir_i64(cx, WEIGHT_OF_AN_EXTREME)) : targets->elements;
}

Work run_on_copies(Lowerer *l, Block *out, Stmt *loop, Block *after) {
    Context *cx = l->cx;
    Span span = loop->span;
    bool is_hidden = false;
    Targets targets = find_targets(cx, out, loop);
    Expr *trips = ir_apply(cx, MEANS_RANGE_COUNT, T_I64, loop->exprs);
    Expr *cost = typical_cost(cx, ir_block_of(&loop), loop->body, &is_hidden);
    Exprs args = EXPRS(cx, trips, cost, weight_of_copies(cx, &targets), targets.bytes);
    PUSH(&cx->arena, args, ir_int(cx, T_BOOL, targets.has_plain));
    PUSH(&cx->arena, args, ir_int(cx, T_BOOL, targets.has_atomic));
    Expr *plan =
        ir_let(cx, out, span, "plan", ir_support_call(cx, "ndt_plan_chunks", type_support(cx, "ndt_chunks"), 0, args));
    Expr *chunks = ir_let(cx, out, span, "chunks", ir_opaque_field(cx, T_I64, plan, "count", WHOLE_LIST));
    Expr *is_private = ir_let(cx, out, span, "is_private", ir_opaque_field(cx, T_BOOL, plan, "is_private", WHOLE_LIST));

    Work work = {.nest = {.reductions = loop->loop.reductions, .span = span},
                 .cost = ir_real(cx, T_F64, 0x1p40),
                 .is_uneven = true};
    Expr *chunk =
        ir_var(cx, counted_loop(cx, &work.nest.axes, span, "chunk", ir_i64(cx, 0), chunks, UNSCHEDULED)->loop.counter);
    Block *body = &work.nest.body, *merging = &ir_if(cx, after, span, is_private)->body;
    for (const Target *target = targets.all.items; target < targets.all.items + targets.all.count; target++) {
        Var *array = target->private.array;
        const Type *element = array->type->element;
        Expr *pitch = ir_let(cx, out, span, "pitch",
                             ir_support_call(cx, "ndt_copy_pitch", T_I64, 0, EXPRS(cx, target->size, is_private)));
        Var *memory = ir_new_var(cx, arena_format(&cx->arena, "%s_memory", array->name), type_buffer(cx, element, 1));
        memory->heap_alignment = 64;
        Expr *length = ir_apply(cx, MEANS_MAX, T_I64, EXPRS(cx, ir_binary(cx, OP_MUL, chunks, pitch), ir_i64(cx, 1)));
        ir_add(cx, out, STMT_DECLARE, span, EXPRS(cx, ir_var(cx, memory), length));
        Expr *copies = ir_let(cx, out, span, arena_format(&cx->arena, "%s_copies", array->name),
                              ir_cast(cx, type_pointer(cx, element), ir_var(cx, memory)));

        Expr *data = ir_let(cx, body, span, "data", copy_start(cx, copies, pitch, chunk));
        Stmt *fill = counted_loop(cx, body, span, "position", ir_i64(cx, 0), pitch, UNSCHEDULED);
        ir_assign(cx, &fill->body, span, ir_at(cx, data, ir_var(cx, fill->loop.counter)),
                  combiner_identity(cx, target->private.how, element));
        Expr *view = private_view(cx, target, data, ir_i64(cx, 1));
        if (!target->private.is_atomic) view = ir_select(cx, is_private, view, ir_var(cx, array));
        Expr *own = ir_let(cx, body, span, arena_format(&cx->arena, "%s_own", array->name), view);
        loop->body = update_copy(cx, loop->body, target, own, is_private, false);
        merge_copies(cx, merging, span, target, copies, pitch, chunks);
    }

    Exprs bounds = {0};
    for (int end = 0; end < 2; end++) {
        args = EXPRS(cx, LOOP_START(loop), LOOP_STOP(loop), ir_binary(cx, OP_ADD, chunk, ir_i64(cx, end)), chunks);
        PUSH(&cx->arena, bounds,
             ir_let(cx, body, span, end ? "stop" : "start", ir_support_call(cx, "ndt_chunk_start", T_I64, 0, args)));
    }
    loop->exprs = EXPRS(cx, bounds.items[0], bounds.items[1], LOOP_STEP(loop));
    loop->loop.parallel = false;
    loop->loop.reductions = (Reductions){0};
    loop->loop.privates = (Privates){0};
    PUSH(&cx->arena, *body, loop);
    note_loop(cx, l->program, span, NOTE_PRIVATE, NULL,
              "Each chunk of it updates a copy of %s, if that is small beside the work.", target_names(cx, &targets));
    return work;
}
