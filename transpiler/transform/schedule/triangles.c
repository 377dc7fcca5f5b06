// Makes a rectangle of a triangular nest that is a product, so that it can run in tiles.
//
//     for i in prange(n):                           for i in prange(n):
//         for j in prange(i + 1):                       for j in prange(n):
//             dot = 0.0                   to                dot = 0.0
//             for k in range(d): ...                        for k in range(d): ...
//             g[i, j] = dot                                 if j < i + 1: g[i, j] = dot
//
// That doubles the arithmetic, and tiles are many times faster. No new element is loaded, since each load of the serial
// loop depends on `i` or on `j` alone, and the rectangle is cut to the rows and the columns that the triangle has.
#include "analysis/ranges/ranges.h"
#include "transform/products.h"
#include "transform/schedule/scheduler.h"

enum { LARGEST_OFFSET = 1 << 20 };

// Whether the bound is the counter plus a small constant, which is then left in `offset`.
static bool follows_counter(const Expr *bound, const Var *counter, int64_t *offset) {
    bool adds =
        bound->kind == EXPR_BINARY && (bound->op == OP_ADD || bound->op == OP_SUB) && ARG(bound, 1)->kind == EXPR_CONST;
    BigInt constant = !adds ? 0 : bound->op == OP_ADD ? ARG(bound, 1)->integer : -ARG(bound, 1)->integer;
    const Expr *base = adds ? ARG(bound, 0) : bound;
    *offset = (int64_t)constant;
    return base->kind == EXPR_VAR && base->var == counter && constant >= -LARGEST_OFFSET && constant <= LARGEST_OFFSET;
}

// Whether the bound is far enough from the ends of i64 for an offset not to wrap it.
static bool has_room(const Expr *bound) {
    Interval known = interval_of(bound);
    return known.low >= -((BigInt)1 << 62) && known.high <= (BigInt)1 << 62;
}

static Expr *shifted(Context *cx, Expr *bound, int64_t offset) {
    return ir_binary(cx, offset < 0 ? OP_SUB : OP_ADD, ir_copy_expr(cx, bound, NULL),
                     ir_i64(cx, offset < 0 ? -offset : offset));
}

// Puts the test around what follows the serial loop, and around the loads before it that depend on both axes.
static Block guarded_body(Context *cx, Block body, Expr *is_inside, const Sources *sources) {
    Block out = {0}, *rest = NULL;
    EACH(stmt, body) {
        bool loads_both = !rest && stmt->kind == STMT_ASSIGN && sources_of(sources, LAST(stmt->exprs)) == 3 &&
                          ir_expr_effects(LAST(stmt->exprs)) & EFFECT_READS;
        if (!rest && stmt->kind != STMT_ASSIGN && stmt->kind != STMT_FOR) return (Block){0};
        if (!rest && stmt->kind == STMT_ASSIGN && (loads_both || ir_expr_effects(LAST(stmt->exprs)) & EFFECT_SCALAR))
            LAST(stmt->exprs) = ir_select(cx, is_inside, LAST(stmt->exprs), ir_zero(cx, LAST(stmt->exprs)->type));
        ir_extend(cx, rest ? rest : &out, ir_block_of(&stmt));
        if (!rest && stmt->kind == STMT_FOR) rest = &ir_if(cx, &out, stmt->span, is_inside)->body;
    }
    return ir_copy_block(cx, out, NULL);
}

Stmt *as_rectangle(Context *cx, const Stmt *loop, ndt_device target) {
    const Stmt *given = loop->body.count == 1 ? loop->body.items[0] : NULL;
    if (!given || !is_prange(given) || !ir_is_int(LOOP_STEP(loop), 1) || !ir_is_int(LOOP_STEP(given), 1)) return NULL;
    int64_t offset = 0;
    Map changing = ir_assigned_vars(cx, ir_block_of((Stmt **)&loop));
    int end = follows_counter(LOOP_STOP(given), loop->loop.counter, &offset);
    if (!end && !follows_counter(LOOP_START(given), loop->loop.counter, &offset)) return NULL;
    Exprs fixed = EXPRS(cx, given->exprs.items[!end], LOOP_START(loop), LOOP_STOP(loop));
    EACH(bound, fixed)
        if (!is_invariant(bound, &changing) || ir_has_check(bound) || !has_room(bound)) return NULL;

    Stmt *outer = ir_copy_block(cx, ir_block_of((Stmt **)&loop), NULL).items[0], *inner = outer->body.items[0];
    Block axes = {0};
    PUSH(&cx->arena, axes, outer);
    PUSH(&cx->arena, axes, inner);
    Sources sources = find_sources(cx, axes, inner->body);
    Expr *is_inside = ir_binary(cx, end ? OP_LT : OP_GE, ir_var(cx, inner->loop.counter), inner->exprs.items[end]);
    inner->body = guarded_body(cx, inner->body, is_inside, &sources);
    if (end) {
        LOOP_STOP(inner) = shifted(cx, LOOP_STOP(outer), offset - 1);
        LOOP_START(outer) =
            ir_apply(cx, MEANS_MAX, T_I64, EXPRS(cx, LOOP_START(outer), shifted(cx, LOOP_START(inner), 1 - offset)));
    } else {
        LOOP_START(inner) = shifted(cx, LOOP_START(outer), offset);
        LOOP_STOP(outer) =
            ir_apply(cx, MEANS_MIN, T_I64, EXPRS(cx, LOOP_STOP(outer), shifted(cx, LOOP_STOP(inner), -offset)));
    }
    Nest nest = join_nest(cx, outer, &(Block){0});
    return find_product(cx, &nest, target) ? outer : NULL;
}
