// Decides which GPU thread runs which iterations of a prange.
//
//     for i in prange(n):                 for tile in range(blockIdx.x, grid.count, gridDim.x):
//         y[i] = x[i]         becomes         box = ndt_thread_box(grid, tile, 1, 4)
//                                             if the box has all 4 iterations: run them interleaved
//                                             else: for i in range(box.start[0], box.stop[0], 256): y[i] = x[i]
//
// Neighbouring threads take neighbouring values of the last axis, so their accesses coalesce. A thread with a light
// body takes several iterations and loads for all of them before it stores: rows below one another where there are
// rows, so that a stencil reuses what it has loaded. Where the body itself walks a row, groups.c gives each
// iteration a group of threads.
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

void add_thread_loop(Lowerer *l, Block *out, Stmt *general, int count, Stmt *across) {
    Context *cx = l->cx;
    Block context = {0}, unrolled = {0};
    Vars reduced = {0};
    EACH(reduction, general->loop.reductions) {
        ir_add(cx, &context, STMT_EVAL, general->span, EXPRS(cx, ir_var(cx, reduction.var)));
        PUSH(&cx->arena, reduced, reduction.var);
    }
    PUSH(&cx->arena, context, general);
    Map mentions = count_mentions(cx, context);

    Stmt *fast = copy_loop(cx, general, &mentions);
    Guards guards = count > 1 ? assume_fast_accesses(cx, fast, true) : (Guards){0};
    if (count > 1 && !ir_block_has_check(fast->body)) prefetch_stencils(cx, &unrolled, fast, count);
    if (count > 1 && run_interleaved(l, &unrolled, fast, count, reduced)) {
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

int iterations_per_thread(Context *cx, Block body, bool has_rows, const Map *changing) {
    const Expr *cost = estimate_cost(cx, body, changing);
    if (ir_block_effects(body) & EFFECT_LOOPS || cost->kind != EXPR_CONST || cost->real > MEDIUM_COST) return 1;
    if (cost->real > LIGHT_COST) return 2;
    return has_rows && cost->real <= LIGHT_COST / 2.0 ? ROWS_PER_THREAD : ITEMS_PER_THREAD;
}

void synchronize_block(Context *cx, Block *out, Span span) {
    ir_add(cx, out, STMT_EVAL, span,
           EXPRS(cx, ir_c_call(cx, "__syncthreads", T_VOID, EFFECT_WRITES | EFFECT_DEVICE, NO_EXPRS)));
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
    Map changing = nest_sources(cx, nest).changing;
    int rank = nest->axes.count;
    int count = options.is_plain ? 1 : iterations_per_thread(cx, nest->body, rank > 1, &changing);
    int threads = count > 1 || options.fills_blocks ? LIGHT_THREADS : HEAVY_THREADS;
    GridShape shape = {options.is_plain ? NULL : share_among_groups(l, nest, options)};
    bool grouped = shape.plan, transposes = options.is_transposed && !grouped;

    Expr *space = nest_space(cx, nest);
    if (transposes) space = swapped_axes(cx, space, options.is_transposed, options.transposed_axis, rank - 1);
    if (transposes) note_reordered(l, nest, options.transposed_axis);
    if (!grouped && !options.is_plain && !options.is_quiet) note_uncoalesced(l, nest);
    if (!grouped)
        shape.plan = ir_support_call(cx, "ndt_plan_threads", grid->type, 0,
                                     EXPRS(cx, space, ir_int(cx, T_I32, rank), ir_int(cx, T_I32, count),
                                           ir_int(cx, T_I32, threads), options.most_blocks));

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
