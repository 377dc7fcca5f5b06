// Decides which GPU thread runs which iterations of a prange.
//
//     for i in prange(n):                 for tile in range(blockIdx.x, grid.count, gridDim.x):
//         y[i] = x[i]         becomes         box = ndt_thread_box(grid, tile, 1, 4)
//                                             if the box has all 4 iterations: run them interleaved
//                                             else: for i in range(box.start[0], box.stop[0], 256): y[i] = x[i]
//
// Neighbouring threads take neighbouring values of the last axis, so their accesses coalesce. A thread with a light
// body takes several iterations and loads for all of them before it stores: rows below one another where there are
// rows, so that a stencil reuses what it has loaded. Where the body itself walks a row with an inner prange, a group
// of threads shares each iteration and splits that loop.
#include "lower/passes.h"

enum {
    LIGHT_THREADS = 256,
    HEAVY_THREADS = 128,
    ROWS_PER_THREAD = 8,
    ITEMS_PER_THREAD = 4,
    LIGHT_COST = 40,
    MEDIUM_COST = 160
};

Expr *launch_x(Context *cx, LaunchValue which) {
    return ir_extent(cx, ir_launch_value(cx, which), 0);
}

Expr *reduce_across(Lowerer *l, Span span, const char *scope, Reduction reduction, Expr *value) {
    Context *cx = l->cx;
    const Type *type = type_promote(value->type);
    Expr *combine = ir_c_name(cx, arena_format(&cx->arena, "ndt_%s_%s", combiner_name(reduction.how), type->name),
                              type_opaque(cx, "auto"), FROM_SUPPORT);
    if (type->kind == TYPE_TUPLE) {
        combine = ir_expr(cx, EXPR_FUNCTION, combine->type, NO_EXPRS);
        combine->function = lower_function(l, tuple_extreme(l, span, reduction.how.extreme, type), PLACE_INNER);
    }
    return ir_support_call(cx, arena_format(&cx->arena, "ndt_%s_reduce", scope), type, EFFECT_WRITES,
                           EXPRS(cx, ir_cast(cx, type, value), combine));
}

// A thread whose iterations are all there, and all plain, runs them unrolled; those at the edges run a general loop.
static void add_thread_loop(Lowerer *l, Block *out, Stmt *general, int count) {
    Context *cx = l->cx;
    Block context = {0}, unrolled = {0};
    EACH(reduction, general->loop.reductions)
        ir_add(cx, &context, STMT_EVAL, general->span, EXPRS(cx, ir_var(cx, reduction.var)));
    PUSH(&cx->arena, context, general);
    Map mentions = count_mentions(cx, context);

    Stmt *fast = copy_loop(cx, general, &mentions);
    Guards guards = count > 1 ? assume_fast_accesses(cx, fast, true) : (Guards){0};
    if (count > 1 && !ir_block_has_check(fast->body)) prefetch_stencils(cx, &unrolled, fast, count);
    if (count > 1 && run_interleaved(cx, &unrolled, fast, count)) {
        Expr *length = ir_binary(cx, OP_SUB, LOOP_STOP(general), LOOP_START(general));
        Expr *full = ir_binary(cx, OP_GT, ir_copy_expr(cx, length, NULL),
                               ir_binary(cx, OP_MUL, ir_i64(cx, count - 1), LOOP_STEP(general)));
        Stmt *choice = ir_if(cx, out, general->span, guards.condition ? ir_and(cx, full, guards.condition) : full);
        choice->body = unrolled;
        out = &choice->orelse;
    }

    general->loop.shaped = true;
    general->loop.schedule = NOT_UNROLLED;
    PUSH(&cx->arena, *out, general);
}

static int iterations_per_thread(Context *cx, Block body, bool has_rows, const Map *changing) {
    const Expr *cost = estimate_cost(cx, body, changing);
    if (ir_block_effects(body) & EFFECT_LOOPS || cost->kind != EXPR_CONST || cost->real > MEDIUM_COST) return 1;
    if (cost->real > LIGHT_COST) return 2;
    return has_rows && cost->real <= LIGHT_COST / 2.0 ? ROWS_PER_THREAD : ITEMS_PER_THREAD;
}

typedef struct {
    Lowerer *l;
    Context *cx;
    const Nest *nest;
    Map changing;
    const Stmt *inner;  // the prange being looked at
    const Stmt *walker; // the first inner prange that walks a row which belongs to one outer iteration
    bool possible;
} Grouping;

static bool find_row_walk(Expr *expr, void *data) {
    Grouping *g = data;
    if ((expr->kind != EXPR_ELEMENT && expr->kind != EXPR_AT) || g->walker) return true;
    Map own = ir_assigned_vars(g->cx, ir_block_of((Stmt **)&g->inner));
    bool own_row = !is_invariant(LOOP_START(g->inner), &g->changing);
    EACH(entry, g->changing.entries) own_row |= !map_get_at(&own, entry.key) && mentions_var(expr, entry.key);
    if (own_row && mentions_var(LAST(expr->args), g->inner->loop.counter) &&
        !mentions_var(LAST(expr->args), LAST(g->nest->axes)->loop.counter))
        g->walker = g->inner;
    if (own_row && expr->kind == EXPR_AT && mentions_var(LAST(expr->args), g->inner->loop.counter))
        g->walker = g->inner;
    return true;
}

// Outside the inner pranges every thread of a group runs the same code, so that must be harmless to repeat.
static bool judge_grouping(Stmt *stmt, void *data) {
    Grouping *g = data;
    if (is_prange(stmt)) {
        g->inner = stmt;
        ir_visit_exprs(stmt->body, find_row_walk, g);
        g->possible &= !ir_block_has_check(stmt->body) && !(ir_block_effects(stmt->body) & EFFECT_FAILS);
        return false;
    }
    EACH(expr, stmt->exprs) g->possible &= !(ir_expr_effects(expr) & EFFECT_WRITES);
    const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    g->possible &= !var || !ir_lives_in_memory(var);
    return true;
}

static bool is_reduced(Reductions reductions, const Var *var) {
    EACH(reduction, reductions)
        if (reduction.var == var) return true;
    return false;
}

static void synchronize_group(Context *cx, Block *out, Span span) {
    ir_add(cx, out, STMT_EVAL, span, EXPRS(cx, ir_support_call(cx, "ndt_group_sync", T_VOID, EFFECT_WRITES, NO_EXPRS)));
}

// Splits an inner prange among the threads of a group, and combines their partial results after it.
static void split_inner(const Grouping *g, Block *out, Stmt *loop) {
    Context *cx = g->cx;
    Map partials = {0};
    Block after = {0};
    EACH(reduction, loop->loop.reductions) {
        if (is_reduced(g->nest->reductions, reduction.var)) continue; // each thread keeps its share to the end
        Expr *partial = ir_let(cx, out, loop->span, arena_format(&cx->arena, "%s_partial", reduction.var->name),
                               reduction_identity(cx, reduction));
        map_set_at(&cx->arena, &partials, reduction.var, partial);
        Expr *total = ir_var(cx, reduction.var),
             *all = ir_let(cx, &after, loop->span, "combined",
                           reduce_across(g->l, loop->span, "group", reduction, partial));
        add_partial(cx, &after, loop->span, reduction, total, all);
    }

    Stmt *split = ir_copy_block(cx, ir_block_of(&loop), &partials).items[0];
    int count = iterations_per_thread(cx, split->body, false, &g->changing);
    Expr *width = launch_x(cx, BLOCK_SIZE), *reach = ir_binary(cx, OP_MUL, ir_i64(cx, count), width);
    Expr *first = ir_var(cx, ir_rename(cx, &(Map){0}, split->loop.counter));
    first->var->name = "batch";
    Stmt *batches =
        ir_for(cx, out, loop->span, first->var, ir_binary(cx, OP_ADD, LOOP_START(split), launch_x(cx, THREAD_INDEX)),
               LOOP_STOP(split), reach);
    batches->loop.shaped = true;
    Expr *stop = ir_apply(cx, MEANS_MIN, T_I64, EXPRS(cx, ir_binary(cx, OP_ADD, first, reach), LOOP_STOP(split)));
    split->exprs = EXPRS(cx, first, ir_let(cx, &batches->body, loop->span, "batch_stop", stop), width);
    split->loop.parallel = false;
    add_thread_loop(g->l, &batches->body, split, count);
    ir_extend(cx, out, after);
}

static Block share_in_group(const Grouping *g, Block block) {
    Context *cx = g->cx;
    Block out = {0};
    EACH(stmt, block) {
        const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        bool writes =
            (stmt->kind == STMT_ASSIGN || is_prange(stmt)) && ir_block_effects(ir_block_of(&stmt)) & EFFECT_WRITES;
        if (writes) synchronize_group(cx, &out, stmt->span);
        if (is_prange(stmt)) {
            split_inner(g, &out, stmt);
        } else if (writes || (var && is_reduced(g->nest->reductions, var))) {
            Stmt *once = ir_if(cx, &out, stmt->span, ir_binary(cx, OP_EQ, launch_x(cx, THREAD_INDEX), ir_i64(cx, 0)));
            PUSH(&cx->arena, once->body, stmt);
        } else {
            stmt->body = share_in_group(g, stmt->body);
            stmt->orelse = share_in_group(g, stmt->orelse);
            PUSH(&cx->arena, out, stmt);
        }
        if (writes) synchronize_group(cx, &out, stmt->span);
    }
    return out;
}

GridShape shape_grid(Lowerer *l, Nest *nest, Var *grid, int blocks, bool is_cold) {
    Context *cx = l->cx;
    Span span = nest->span;
    Grouping g = {.l = l, .cx = cx, .nest = nest, .changing = ir_assigned_vars(cx, nest->body), .possible = true};
    EACH(axis, nest->axes) map_set_at(&cx->arena, &g.changing, axis->loop.counter, axis);
    ir_visit_stmts(nest->body, judge_grouping, &g);
    bool grouped = g.walker && g.possible && !is_cold;
    int rank = nest->axes.count;
    int count = is_cold ? 1 : iterations_per_thread(cx, nest->body, rank > 1, &g.changing);
    int threads = count > 1 ? LIGHT_THREADS : HEAVY_THREADS;

    Expr *most_blocks = ir_i64(cx, blocks);
    const Type *plan_type = grid->type;
    GridShape shape = {0};
    if (grouped) {
        Expr *length = ir_binary(cx, OP_SUB, LOOP_STOP(g.walker), LOOP_START(g.walker));
        length = is_invariant(length, &g.changing) ? ir_copy_expr(cx, length, NULL) : ir_i64(cx, 128);
        shape.plan = ir_support_call(cx, "ndt_plan_groups", plan_type, 0,
                                     EXPRS(cx, nest_space(cx, nest), ir_int(cx, T_I32, rank), length, most_blocks));
        nest->body = share_in_group(&g, nest->body);
    } else {
        shape.plan = ir_support_call(cx, "ndt_plan_threads", plan_type, 0,
                                     EXPRS(cx, nest_space(cx, nest), ir_int(cx, T_I32, rank), ir_int(cx, T_I32, count),
                                           ir_int(cx, T_I32, threads), most_blocks));
    }

    EACH(reduction, nest->reductions)
        ir_assign(cx, &shape.body, span, ir_var(cx, reduction.var), reduction_identity(cx, reduction));
    Var *tile = ir_new_var(cx, "tile", T_I64);
    Stmt *tiles = ir_for(cx, &shape.body, span, tile, launch_x(cx, BLOCK_INDEX),
                         ir_opaque_field(cx, T_I64, ir_var(cx, grid), "count", WHOLE_LIST), launch_x(cx, GRID_SIZE));
    tiles->loop.shaped = true;
    Exprs args = EXPRS(cx, ir_var(cx, grid), ir_var(cx, tile), ir_int(cx, T_I32, rank));
    if (!grouped) PUSH(&cx->arena, args, ir_int(cx, T_I32, count));
    Expr *box = ir_let(cx, &tiles->body, span, "box",
                       ir_support_call(cx, grouped ? "ndt_group_box" : "ndt_thread_box", type_support(cx, "ndt_box"),
                                       EFFECT_DEVICE, args));

    int walked = grouped || rank == 1 ? rank - 1 : rank - 2;
    EACH(axis, nest->axes)
        if (axis_index != walked)
            ir_assign(cx, &tiles->body, span, ir_var(cx, axis->loop.counter), box_bound(cx, box, "start", axis_index));
    Block holder = {0};
    Stmt *loop = ir_for(cx, &holder, span, nest->axes.items[walked]->loop.counter, box_bound(cx, box, "start", walked),
                        box_bound(cx, box, "stop", walked), ir_i64(cx, rank == 1 && count > 1 ? threads : 1));
    loop->body = nest->body;
    loop->loop.reductions = nest->reductions;
    add_thread_loop(l, &tiles->body, loop, count);
    return shape;
}
