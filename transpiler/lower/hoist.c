// Loop-invariant code motion, for the cases in which the C compiler does not dare to, and which keep it from SIMD.
//
//     for j in prange(m):                          invariant = (i + 1) % n
//         y[i, j] = x[(i + 1) % n, j]      to      for j in prange(m): y[i, j] = x[invariant, j]
//
//     for k in range(d):                           invariant = at[i, 0] if d > 0 else 0
//         s += f(at[k, 0] - at[i, 0])      to      for k in range(d): s += f(at[k, 0] - invariant)
#include "lower/shape.h"

typedef struct {
    Context *cx;
    Block *out;
    Stmt *loop;
    Map changing;
    Exprs values, vars;
} Hoister;

static void hoist(Hoister *h, Expr *expr, Expr *value) {
    int at = 0;
    while (at < h->values.count && !ir_same(h->values.items[at], value)) at++;
    if (at == h->values.count) {
        PUSH(&h->cx->arena, h->values, value);
        PUSH(&h->cx->arena, h->vars,
             (is_integer(value->type) ? bounded_let : ir_let)(h->cx, h->out, h->loop->span, "invariant", value));
    }
    *expr = *h->vars.items[at];
}

static bool hoist_scalar(Expr *expr, void *data) {
    Hoister *h = data;
    if (!(ir_expr_effects(expr) & EFFECT_SCALAR)) return false;
    if (!is_number(expr->type) || !is_invariant(expr, &h->changing) || ir_has_check(expr)) return true;
    hoist(h, expr, ir_copy_expr(h->cx, expr, NULL));
    return false;
}

void hoist_scalar_code(Context *cx, Block *out, Stmt *loop) {
    if (!(ir_block_effects(loop->body) & EFFECT_SCALAR)) return;
    loop->body = ir_copy_block(cx, loop->body, NULL);
    ir_visit_exprs(loop->body, hoist_scalar, &(Hoister){cx, out, loop, ir_assigned_vars(cx, ir_block_of(&loop))});
}

static bool hoist_load(Expr *expr, void *data) {
    Hoister *h = data;
    Context *cx = h->cx;
    if (expr->kind == EXPR_ADDRESS) return false; // it names a place, and loads nothing
    if (ir_is_conditional(expr)) {
        ir_visit_expr(ARG(expr, 0), hoist_load, h);
        return false;
    }
    bool is_fixed = ir_is_element(expr) && is_number(expr->type) && !ir_has_check(expr);
    EACH(arg, is_fixed ? expr->args : NO_EXPRS) is_fixed &= is_invariant(arg, &h->changing);
    if (!is_fixed) return true;
    Expr *runs = ir_binary(cx, OP_LT, LOOP_START(h->loop), LOOP_STOP(h->loop));
    hoist(h, expr, ir_copy_expr(cx, ir_select(cx, runs, expr, ir_zero(cx, expr->type)), NULL));
    return false;
}

// No other iteration of a prange stores to what one loads, so there the loads may be hoisted up to the first store.
void hoist_loads_of(Context *cx, Block *out, Stmt *loop) {
    if (!ir_is_int(LOOP_STEP(loop), 1) || (!loop->loop.parallel && ir_block_effects(loop->body) & EFFECTS_ORDERED))
        return;
    Hoister h = {cx, out, loop, ir_assigned_vars(cx, ir_block_of(&loop))};
    EACH(stmt, loop->body) {
        Block alone = ir_block_of(&stmt);
        if (stmt->kind == STMT_ASSIGN || stmt->kind == STMT_IF) {
            LAST(stmt->exprs) = ir_copy_expr(cx, LAST(stmt->exprs), NULL);
            ir_visit_expr(LAST(stmt->exprs), hoist_load, &h);
        }
        if (can_leave(alone, true) || ir_has(alone, STMT_CONTINUE) || ir_block_has_check(alone) ||
            ir_block_effects(alone) & EFFECTS_ORDERED)
            break;
    }
}

static void hoist_from_loop(Stmt *loop, Block *out, void *cx) {
    if (loop->kind == STMT_FOR) hoist_loads_of(cx, out, loop);
    ir_extend(cx, out, ir_block_of(&loop));
}

Block hoist_loads(Context *cx, Block block) {
    return ir_rewrite(cx, block, hoist_from_loop, cx);
}
