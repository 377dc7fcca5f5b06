// Gives an innermost loop a fast version, in which strides are 1 and indices need no test, beside the general one.
//
//     for i in range(n):              fast_start = min(1, n) if y.strides[0] == 1 and x.strides[0] == 1 else n
//         y[i] = x[i - 1]      to     for i in range(0, fast_start): y[i] = x[i - 1]
//                                     for i in range(fast_start, n): y.data[i] = x.data[i - 1]
//
// The general version runs the iterations in which an index may count from the end. Where there are none, an `if`
// chooses between the two. If the loop still has index checks, the condition also tests the arrays' lengths.
#include "lower/shape.h"

Stmt *copy_loop(Context *cx, Stmt *loop, const Map *outside) {
    Map inside = count_mentions(cx, ir_block_of(&loop)), renamed = {0};
    EACH(entry, ir_assigned_vars(cx, ir_block_of(&loop)).entries)
        if (count_of(outside, entry.key) <= count_of(&inside, entry.key)) ir_rename(cx, &renamed, entry.value);
    return ir_copy_block(cx, ir_block_of(&loop), &renamed).items[0];
}

static void add_fast_loop(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    if (!is_cuda(s->l))
        vectorise_fast_loop(s, out, loop);
    else if (!loop->loop.unroll)
        LOOP_START(loop) = run_batched(cx, out, copy_loop(cx, loop, &s->mentions), loop);
    PUSH(&cx->arena, *out, loop);
}

Expr *extreme_bound(Context *cx, Meaning which, Expr *a, Expr *b) {
    return ir_apply(cx, which, T_I64, EXPRS(cx, ir_copy_expr(cx, a, NULL), ir_copy_expr(cx, b, NULL)));
}

void add_versions(Shaper *s, Block *out, Stmt *general) {
    Context *cx = s->l->cx;
    Span span = general->span;
    Stmt *fast = copy_loop(cx, general, &s->mentions);
    Guards guards = assume_fast_accesses(cx, fast, false);
    if (!guards.condition && !guards.lowest.count) {
        add_fast_loop(s, out, general);
        return;
    }
    if (!is_cuda(s->l)) vectorise_general_loop(s, general);

    // The first iterations run in the general version until every index has stopped being negative.
    bool splits = guards.lowest.count && !ir_escapes_by(general->body, STMT_BREAK);
    Expr *first = LOOP_START(general);
    EACH(lowest, guards.lowest) {
        if (splits)
            first = extreme_bound(cx, MEANS_MAX, first, lowest);
        else
            guards.condition =
                ir_and(cx, guards.condition,
                       ir_binary(cx, OP_GE, ir_copy_expr(cx, first, NULL), ir_copy_expr(cx, lowest, NULL)));
    }

    if (splits) {
        first = extreme_bound(cx, MEANS_MIN, first, LOOP_STOP(general));
        if (guards.condition) first = ir_select(cx, guards.condition, first, LOOP_STOP(general));
        LOOP_STOP(general) = LOOP_START(fast) = ir_let(cx, out, span, "fast_start", first);
        PUSH(&cx->arena, *out, general);
        add_fast_loop(s, out, fast);
        return;
    }

    Stmt *choice = ir_if(cx, out, span, guards.condition);
    add_fast_loop(s, &choice->body, fast);
    PUSH(&cx->arena, choice->orelse, general);
}
