// Gives each block of a prange copies, in shared memory, of the arrays that the loop updates by atomics.
//
//     for i in prange(n):                          set the block's copies to zeros
//         atomic_add(ref(h[x[i]]), 1)      to      for each of the block's tiles: atomic_add(ref(h_own[x[i]]), 1)
//                                                  add the copies to h, by one atomic for each element
//
// A small array gets up to 32 copies in a block, interleaved, so that the lanes of a warp meet neither at an element
// nor in a bank. An array that is too large for shared memory, or for the work, is updated where it is.
#include "lower/privates.h"

static Expr *thread_number(Context *cx) {
    Expr *row = ir_extent(cx, ir_launch_value(cx, THREAD_INDEX), 1);
    return ir_binary(cx, OP_ADD, ir_binary(cx, OP_MUL, row, launch_x(cx, BLOCK_SIZE)), launch_x(cx, THREAD_INDEX));
}

// Adds a loop in which the block's threads share so many positions.
static Stmt *loop_of_block(Context *cx, Block *out, Span span, Expr *count) {
    Stmt *loop = counted_loop(cx, out, span, "position", thread_number(cx), count, NOT_UNROLLED);
    LOOP_STEP(loop) =
        ir_binary(cx, OP_MUL, launch_x(cx, BLOCK_SIZE), ir_extent(cx, ir_launch_value(cx, BLOCK_SIZE), 1));
    return loop;
}

BlockCopies update_in_shared_memory(Lowerer *l, Block *host, Stmt *loop, Nest *nest) {
    Context *cx = l->cx;
    Span span = loop->span;
    Targets targets = find_targets(cx, host, loop);
    bool is_hidden = false;
    Expr *work = typical_cost(cx, (Block){0}, ir_block_of(&loop), &is_hidden);
    Expr *plan = ir_let(cx, host, span, "plan_of_copies",
                        ir_support_call(cx, "ndt_plan_copies", type_support(cx, "ndt_copies"), 0,
                                        EXPRS(cx, work, targets.elements, targets.bytes)));
    Expr *count = ir_let(cx, host, span, "copies", ir_opaque_field(cx, T_I64, plan, "count", WHOLE_LIST));
    count->var->bounded = true;
    count->var->bounds = (Interval){0, 32};
    BlockCopies copies = {.most_blocks = ir_opaque_field(cx, T_I64, plan, "most_blocks", WHOLE_LIST),
                          .bytes = ir_i64(cx, 0)};

    Expr *is_private = ir_let(cx, &copies.before, span, "is_private", ir_binary(cx, OP_GT, count, ir_i64(cx, 0)));
    Expr *own_copy = ir_binary(cx, OP_BIT_AND, thread_number(cx), ir_binary(cx, OP_SUB, count, ir_i64(cx, 1)));
    Block *merging = &ir_if(cx, &copies.after, span, is_private)->body;
    synchronize_block(cx, merging, span);
    for (const Target *target = targets.all.items; target < targets.all.items + targets.all.count; target++) {
        const Type *element = target->private.array->type->element;
        const char *name = target->private.array->name;
        Expr *memory =
            ir_support_call(cx, "ndt_block_memory", type_pointer(cx, T_VOID), EFFECT_DEVICE, EXPRS(cx, copies.bytes));
        Expr *data = ir_let(cx, &copies.before, span, arena_format(&cx->arena, "%s_copies", name),
                            ir_cast(cx, type_pointer(cx, element), memory));
        Expr *length = ir_binary(cx, OP_MUL, target->size, count);
        Expr *bytes =
            ir_binary(cx, OP_ADD, ir_binary(cx, OP_MUL, length, ir_i64(cx, type_size(element))), ir_i64(cx, 7));
        copies.bytes = ir_binary(cx, OP_ADD, copies.bytes, ir_binary(cx, OP_BIT_AND, bytes, ir_i64(cx, -8)));

        Stmt *fill = loop_of_block(cx, &copies.before, span, length);
        ir_assign(cx, &fill->body, span, ir_at(cx, data, ir_var(cx, fill->loop.counter)),
                  combiner_identity(cx, target->private.how, element));
        Expr *own = ir_let(cx, &copies.before, span, arena_format(&cx->arena, "%s_own", name),
                           private_view(cx, target, ir_address(cx, ir_at(cx, data, own_copy)), count));
        nest->body = update_copy(cx, nest->body, target, own, is_private, true);

        // Each thread starts at another copy, and so at another bank.
        Stmt *each = loop_of_block(cx, merging, span, target->size);
        Expr *position = ir_var(cx, each->loop.counter);
        Expr *total = ir_let(cx, &each->body, span, "total", combiner_identity(cx, target->private.how, element));
        Stmt *others = counted_loop(cx, &each->body, span, "copy", ir_i64(cx, 0), count, NOT_UNROLLED);
        Expr *copy = ir_binary(cx, OP_BIT_XOR, ir_var(cx, others->loop.counter), own_copy);
        Expr *part = ir_at(cx, data, ir_binary(cx, OP_ADD, ir_binary(cx, OP_MUL, position, count), copy));
        ir_assign(cx, &others->body, span, total, combiner_apply(cx, target->private.how, total, part));
        merge_element(cx, &each->body, span, target, position, total);
    }
    synchronize_block(cx, &ir_if(cx, &copies.before, span, is_private)->body, span);
    note_loop(cx, l->program, span, NOTE_PRIVATE, NULL,
              "Each block updates copies of %s in shared memory, if that is small enough.", target_names(cx, &targets));
    return copies;
}
