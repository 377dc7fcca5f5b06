// Tunes an innermost loop that stays scalar on the CPU, in ways that gcc does not try by itself.
//
//     for k in keys: counts[block, k] += 1      is unrolled, and updates `counts_row = counts[block]`
//     for q in range(9): b[q, i + CX[q]] = 0    is written out, so that the table's entries become constants
#include "lower/shape.h"

enum { SCATTER_COPIES = 4, LIGHT_SCATTER = 12, MOST_WRITTEN_TRIPS = 32, MOST_WRITTEN_COST = 1024 };

// Gives the first element that the block stores to at a last index from data, or NULL.
static Expr *find_scatter(Context *cx, Block block) {
    Map loaded = loaded_vars(cx, block);
    EACH(store, find_stores(cx, block))
        if (is_from_data(LAST(store->args), &loaded)) return store;
    return NULL;
}

typedef struct {
    Context *cx;
    const Expr *element;
    Expr *row;
} RowUse;

static bool use_row(Expr *expr, void *data) {
    const RowUse *use = data;
    int leading = expr->args.count - 2;
    if (!ir_same(expr, use->element) || ir_pending_checks(expr) & ((1U << leading) - 1)) return true;
    expr->args = EXPRS(use->cx, ir_var(use->cx, use->row->var), LAST(expr->args));
    expr->checks >>= leading;
    expr->in_range >>= leading;
    expr->unit_axes >>= leading;
    return true;
}

// gcc would add the row's offset to each index, which delays the next update's address.
static void hoist_row(Context *cx, Block *out, Stmt *loop, const Expr *element) {
    Map changing = ir_assigned_vars(cx, ir_block_of(&loop));
    int leading = element->args.count - 2;
    if (!leading || ARG(element, 0)->kind != EXPR_VAR) return;
    Expr *row = ir_copy_expr(cx, element, NULL);
    row->args.count--;
    row->type = type_array(cx, element->type, 1);
    row->checks &= (1U << leading) - 1;
    row->in_range &= (1U << leading) - 1;
    row->unit_axes &= (1U << leading) - 1;
    EACH(arg, row->args)
        if (!is_invariant(arg, &changing)) return;
    if (ir_has_check(row)) return;
    const char *name = arena_format(&cx->arena, "%s_row", ARG(element, 0)->var->name);
    loop->body = ir_copy_block(cx, loop->body, NULL);
    ir_visit_exprs(loop->body, use_row, &(RowUse){cx, element, ir_let(cx, out, loop->span, name, row)});
}

static bool find_table(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_CALL && expr->function->is_table;
    return true;
}

void tune_scalar_loop(Context *cx, Block *out, Stmt *loop) {
    if (loop->loop.unroll || ir_block_effects(loop->body) & EFFECT_LOOPS) return;
    int64_t trips = constant_trips(loop);
    double cost = ir_cost(loop->body);
    bool has_table = false;
    ir_visit_exprs(loop->body, find_table, &has_table);
    if (has_table && trips > 1 && trips <= MOST_WRITTEN_TRIPS && (double)trips * cost <= MOST_WRITTEN_COST) {
        loop->loop.unroll = (int)trips;
        return;
    }

    const Expr *scatter = cost <= LIGHT_SCATTER ? find_scatter(cx, loop->body) : NULL;
    if (!scatter) return;
    hoist_row(cx, out, loop, scatter);
    loop->loop.unroll = SCATTER_COPIES;
}
