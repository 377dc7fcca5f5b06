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
// With `across`, an empty loop, that general loop runs for each of its iterations.
static void add_thread_loop(Lowerer *l, Block *out, Stmt *general, int count, Stmt *across) {
    Context *cx = l->cx;
    Block context = {0}, unrolled = {0};
    EACH(reduction, general->loop.reductions)
        ir_add(cx, &context, STMT_EVAL, general->span, EXPRS(cx, ir_var(cx, reduction.var)));
    PUSH(&cx->arena, context, general);
    Map mentions = count_mentions(cx, context);

    Stmt *fast = copy_loop(cx, general, &mentions);
    Guards guards = count > 1 ? assume_fast_accesses(cx, fast, true) : (Guards){0};
    if (count > 1 && !ir_block_has_check(fast->body)) prefetch_stencils(cx, &unrolled, fast, count);
    if (count > 1 && run_interleaved(l, &unrolled, fast, count)) {
        if (guards.is_peeled) note_peeled(l, general);
        Expr *length = ir_binary(cx, OP_SUB, LOOP_STOP(general), LOOP_START(general));
        Expr *full = ir_binary(cx, OP_GT, ir_copy_expr(cx, length, NULL),
                               ir_binary(cx, OP_MUL, ir_i64(cx, count - 1), LOOP_STEP(general)));
        Stmt *choice = ir_if(cx, out, general->span, guards.condition ? ir_and(cx, full, guards.condition) : full);
        choice->body = unrolled;
        out = &choice->orelse;
    }

    general->loop.shaped = true;
    general->loop.schedule = NOT_UNROLLED;
    if (!across) {
        PUSH(&cx->arena, *out, general);
        return;
    }
    Map renamed = {0};
    Block both = ir_block_of(&across);
    PUSH(&cx->arena, across->body, general);
    ir_rename(cx, &renamed, across->loop.counter);
    ir_extend(cx, out, ir_copy_block(cx, both, &renamed));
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

    const Stmt *walker; // the first inner prange that walks a row which belongs to one outer iteration
    bool possible;
    bool is_asked;     // the user wrote an inner prange
    bool repeats_loop; // every thread of a group would run the same long loop
    bool may_fail;
} Grouping;

typedef struct {
    Sources sources;  // of the inner prange, then the nest's last axis, then its others
    const Var *outer; // the counter of that last axis
    bool is_ragged, found;
} RowWalk;

static bool find_row_walk(Expr *expr, void *data) {
    RowWalk *walk = data;
    if (expr->kind != EXPR_ELEMENT && expr->kind != EXPR_AT) return true;
    const Expr *last = LAST(expr->args);
    bool is_own_row = walk->is_ragged || sources_of(&walk->sources, expr) > 1;
    bool is_coalesced = expr->kind == EXPR_ELEMENT && mentions_var(last, walk->outer);
    walk->found |= is_own_row && sources_of(&walk->sources, last) & 1 && !is_coalesced;
    return true;
}

// Whether the inner prange is worth a group: it walks along a row that is the outer iteration's own, or holds a loop.
static bool walks_row(const Grouping *g, Stmt *inner) {
    Context *cx = g->cx;
    Block loops = {0};
    PUSH(&cx->arena, loops, inner);
    PUSH(&cx->arena, loops, LAST(g->nest->axes));
    ir_extend(cx, &loops, (Block){g->nest->axes.items, g->nest->axes.count - 1, 0});
    RowWalk walk = {find_sources(cx, loops, g->nest->body), LAST(g->nest->axes)->loop.counter,
                    .is_ragged = !is_invariant(LOOP_START(inner), &g->changing)};

    ir_visit_exprs(inner->body, find_row_walk, &walk);
    return walk.found || (ir_has(inner->body, STMT_FOR) && !is_invariant(LOOP_STOP(inner), &g->changing));
}

// Outside the inner pranges every thread of a group runs the same code, so that must be harmless to repeat.
static bool judge_grouping(Stmt *stmt, void *data) {
    Grouping *g = data;
    if (is_prange(stmt)) {
        if (!g->walker && walks_row(g, stmt)) g->walker = stmt;
        g->is_asked |= !stmt->loop.is_inferred;
        return false;
    }
    bool loops = stmt->kind == STMT_WHILE || (stmt->kind == STMT_FOR && !is_short_loop(stmt));
    g->repeats_loop |= loops && !(ir_block_effects(stmt->body) & EFFECT_PARALLEL);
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

void synchronize_block(Context *cx, Block *out, Span span) {
    ir_add(cx, out, STMT_EVAL, span,
           EXPRS(cx, ir_c_call(cx, "__syncthreads", T_VOID, EFFECT_WRITES | EFFECT_DEVICE, NO_EXPRS)));
}

// A thread that fails leaves the kernel, and the others of its group follow it once they next meet.
static void synchronize_group(const Grouping *g, Block *out, Span span) {
    Context *cx = g->cx;
    if (!g->may_fail) {
        ir_add(cx, out, STMT_EVAL, span,
               EXPRS(cx, ir_support_call(cx, "ndt_group_sync", T_VOID, EFFECT_WRITES, NO_EXPRS)));
        return;
    }
    Expr *is_whole =
        ir_let(cx, out, span, "is_whole", ir_support_call(cx, "ndt_group_is_whole", T_BOOL, EFFECT_WRITES, NO_EXPRS));
    ir_add(cx, &ir_if(cx, out, span, ir_unary(cx, OP_NOT, is_whole))->body, STMT_RETURN, span, NO_EXPRS);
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
    add_thread_loop(g->l, &batches->body, split, count, NULL);
    if (g->may_fail && after.count) synchronize_group(g, out, loop->span);
    note_loop(cx, g->l->program, loop->span, NOTE_GROUPED, NULL,
              "Part of a warp, or a whole block, shares its iterations.");
    ir_extend(cx, out, after);
}

static Block share_in_group(const Grouping *g, Block block) {
    Context *cx = g->cx;
    Block out = {0};
    EACH(stmt, block) {
        const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        bool writes =
            (stmt->kind == STMT_ASSIGN || is_prange(stmt)) && ir_block_effects(ir_block_of(&stmt)) & EFFECT_WRITES;
        if (writes) synchronize_group(g, &out, stmt->span);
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
        if (writes) synchronize_group(g, &out, stmt->span);
    }
    return out;
}

Stmt *loop_of_tiles(Context *cx, Block *out, Span span, Var *grid) {
    Stmt *tiles = ir_for(cx, out, span, ir_new_var(cx, "tile", T_I64), launch_x(cx, BLOCK_INDEX),
                         ir_opaque_field(cx, T_I64, ir_var(cx, grid), "count", WHOLE_LIST), launch_x(cx, GRID_SIZE));
    tiles->loop.shaped = true;
    return tiles;
}

// Notes an access that neighbouring threads make a row apart, since another loop walks along its rows.
static void note_uncoalesced(Lowerer *l, const Nest *nest) {
    Context *cx = l->cx;
    Sources sources = nest_sources(cx, nest);
    SourceSet own = 1U << (nest->axes.count - 1);
    EACH(access, find_elements(cx, nest->body)) {
        const Expr *array = ARG(access, 0), *last = LAST(access->args);
        bool moves_by_rows = false;
        for (int axis = 1; axis + 1 < access->args.count; axis++)
            moves_by_rows |=
                sources_of(&sources, ARG(access, axis)) & own && !(ir_expr_effects(ARG(access, axis)) & EFFECT_READS);
        if (!moves_by_rows || sources_of(&sources, last) & own || last->kind == EXPR_CONST || array->kind != EXPR_VAR)
            continue;
        note_loop(cx, l->program, LAST(nest->axes)->span, NOTE_UNCOALESCED,
                  "make the loop along its rows a prange, or pass the array in the other order",
                  "Neighbouring threads take different rows of '%s' on line %d.", array->var->name,
                  span_line(access->span.source ? access->span : nest->span));
    }
}

static Expr *swapped_axes(Context *cx, Expr *box, Expr *is_swapped, int axis, int other) {
    return ir_support_call(cx, "ndt_swap_axes", box->type, 0,
                           EXPRS(cx, box, is_swapped, ir_int(cx, T_I32, axis), ir_int(cx, T_I32, other)));
}

GridShape shape_grid(Lowerer *l, Nest *nest, Var *grid, GridOptions options) {
    Context *cx = l->cx;
    Span span = nest->span;
    Grouping g = {.l = l, .cx = cx, .nest = nest, .changing = nest_sources(cx, nest).changing, .possible = true};
    g.may_fail = ir_block_has_check(nest->body) || ir_block_effects(nest->body) & EFFECT_FAILS;
    ir_visit_stmts(nest->body, judge_grouping, &g);
    bool grouped = g.walker && g.possible && !options.is_plain && (g.is_asked || !g.repeats_loop);
    int rank = nest->axes.count;
    int count = options.is_plain ? 1 : iterations_per_thread(cx, nest->body, rank > 1, &g.changing);
    int threads = count > 1 || options.fills_blocks ? LIGHT_THREADS : HEAVY_THREADS;
    bool transposes = options.is_transposed && !grouped;

    Expr *space = nest_space(cx, nest);
    if (transposes) space = swapped_axes(cx, space, options.is_transposed, options.transposed_axis, rank - 1);
    if (transposes) note_reordered(l, nest, options.transposed_axis);
    if (!grouped && !options.is_plain) note_uncoalesced(l, nest);
    GridShape shape = {0};
    if (grouped) {
        Expr *length = ir_binary(cx, OP_SUB, LOOP_STOP(g.walker), LOOP_START(g.walker));
        length = is_invariant(length, &g.changing) ? ir_copy_expr(cx, length, NULL) : ir_i64(cx, -1);
        shape.plan = ir_support_call(cx, "ndt_plan_groups", grid->type, 0,
                                     EXPRS(cx, space, ir_int(cx, T_I32, rank), length, options.most_blocks));
        nest->body = share_in_group(&g, nest->body);
    } else {
        shape.plan = ir_support_call(cx, "ndt_plan_threads", grid->type, 0,
                                     EXPRS(cx, space, ir_int(cx, T_I32, rank), ir_int(cx, T_I32, count),
                                           ir_int(cx, T_I32, threads), options.most_blocks));
    }

    EACH(reduction, nest->reductions)
        ir_assign(cx, &shape.body, span, ir_var(cx, reduction.var), reduction_identity(cx, reduction));
    Stmt *tiles = loop_of_tiles(cx, &shape.body, span, grid);
    Exprs args = EXPRS(cx, ir_var(cx, grid), ir_var(cx, tiles->loop.counter), ir_int(cx, T_I32, rank));
    if (!grouped) PUSH(&cx->arena, args, ir_int(cx, T_I32, count));
    Expr *box = ir_support_call(cx, grouped ? "ndt_group_box" : "ndt_thread_box", space->type, EFFECT_DEVICE, args);
    if (transposes) box = swapped_axes(cx, box, options.is_transposed, options.transposed_axis, rank - 1);
    box = ir_let(cx, &tiles->body, span, "box", box);

    int walked = grouped || rank == 1 ? rank - 1 : rank - 2;
    EACH(axis, nest->axes)
        if (axis_index != walked)
            ir_assign(cx, &tiles->body, span, ir_var(cx, axis->loop.counter), box_bound(cx, box, "start", axis_index));
    Block holder = {0};
    Stmt *loop = ir_for(cx, &holder, nest->axes.items[walked]->span, nest->axes.items[walked]->loop.counter,
                        box_bound(cx, box, "start", walked), box_bound(cx, box, "stop", walked),
                        ir_i64(cx, rank == 1 && count > 1 ? threads : 1));
    loop->body = nest->body;
    loop->loop.reductions = nest->reductions;

    // Where the axis that a thread walks changes places with the last, the thread walks the last instead.
    Stmt *across = NULL;
    if (transposes && options.transposed_axis == walked) {
        across = ir_for(cx, &holder, span, LAST(nest->axes)->loop.counter, box_bound(cx, box, "start", rank - 1),
                        box_bound(cx, box, "stop", rank - 1), ir_i64(cx, 1));
        across->loop.shaped = true;
        across->loop.schedule = NOT_UNROLLED;
    }
    add_thread_loop(l, &tiles->body, loop, count, across);
    return shape;
}
