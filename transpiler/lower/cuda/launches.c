// Turns a prange into the host code that chooses among its kernels, plans a grid and launches it.
//
//     for i in prange(n):                     grid = ndt_plan_threads(...)
//         total += x[i]          becomes      if grid.blocks > 0: launch f_grid(grid, state, x)
//                                             launch f_combine(grid, state)             sets state->total
//
// A product, and a nest whose rows are taken in order, each get a second kernel for the sizes that suit it.
#include "lower/cuda/offloader.h"

static Expr *is_first_thread(Context *cx) {
    return ir_binary(
        cx, OP_EQ,
        ir_binary(cx, OP_ADD, launch_x(cx, THREAD_INDEX), ir_extent(cx, ir_launch_value(cx, THREAD_INDEX), 1)),
        ir_i64(cx, 0));
}

// Finishes the nest's reductions. Each block stores its partial result, and one more block combines them in a fixed
// order.
static void add_reductions(Offloader *o, const Nest *nest, Expr *blocks, Block *body, Block *finish) {
    Context *cx = o->cx;
    Span span = nest->span;
    EACH(reduction, nest->reductions) {
        Var *var = reduction.var, *block = ir_new_var(cx, "block", T_I64);
        Expr *partials = new_state_field(o, "partials", type_buffer(cx, type_promote(var->type), REDUCTION_BLOCKS));
        Expr *share =
            ir_let(cx, body, span, "block_partial", reduce_across(o->l, span, "block", reduction, ir_var(cx, var)));
        ir_assign(cx, &ir_if(cx, body, span, is_first_thread(cx))->body, span,
                  ir_at(cx, partials, launch_x(cx, BLOCK_INDEX)), share);

        Expr *partial =
            ir_let(cx, finish, span, "partial", ir_cast(cx, share->type, reduction_identity(cx, reduction)));
        Stmt *loop = ir_for(cx, finish, span, block, launch_x(cx, THREAD_INDEX), blocks, ir_i64(cx, REDUCTION_THREADS));
        loop->loop.schedule = UNROLLED(o->function->is_cold ? 1 : 8);
        ir_assign(cx, &loop->body, span, partial,
                  combiner_apply(cx, reduction.how, partial, ir_at(cx, partials, ir_var(cx, block))));
        Expr *all = ir_let(cx, finish, span, "combined", reduce_across(o->l, span, "block", reduction, partial));
        Expr *initial = in_state(o, var) ? state_field_of(o, var) : ir_var(cx, var);
        ir_assign(cx, &ir_if(cx, finish, span, is_first_thread(cx))->body, span, state_field_of(o, var),
                  combiner_apply(cx, reduction.how, initial, all));
    }
}

static bool forget_bounds_in_state(Expr *expr, void *data) {
    Offloader *o = data;
    if (expr->kind == EXPR_VAR && in_state(o, expr->var)) *expr = *ir_zero(o->cx, expr->type);
    return true;
}

// Puts a guess in place of each axis whose bounds only the device knows, and says whether there was one.
static bool guess_axes(const Offloader *o, const Nest *nest) {
    Context *cx = o->cx;
    bool guessed = false;
    EACH(axis, nest->axes) {
        if (!is_device_value(cx, &o->on_device, LOOP_START(axis)) &&
            !is_device_value(cx, &o->on_device, LOOP_STOP(axis)))
            continue;
        // A tile a warp wide wastes little on short rows, and loses little on long ones.
        bool is_row = axis_index && axis == LAST(nest->axes);
        axis->exprs = EXPRS(cx, ir_i64(cx, 0), ir_i64(cx, is_row ? 32 : 1 << 30), LOOP_STEP(axis));
        guessed = true;
    }
    return guessed;
}

// Gives a kernel's body the values that it reads from the state.
static Block with_state(Offloader *o, Span span, Block code) {
    Context *cx = o->cx;
    Map own = ir_assigned_vars(cx, code), in_place = {0};
    Block body = {0};
    EACH(entry, ir_mentioned_vars(cx, code).entries) {
        Var *var = entry.value;
        if (map_get_at(&own, var) || !in_state(o, var)) continue;
        if (ir_lives_in_memory(var))
            map_set_at(&cx->arena, &in_place, var, state_field_of(o, var));
        else
            ir_assign(cx, &body, span, ir_var(cx, var), state_field_of(o, var));
    }
    ir_extend(cx, &body, ir_copy_block(cx, code, &in_place));
    return body;
}

// Adds an `if` that launches the kernel unless its plan has no blocks, and returns that.
static Stmt *launch_plan(Offloader *o, Block *out, Span span, const char *suffix, Var *plan, Vars first, Block body) {
    Context *cx = o->cx;
    Expr *blocks = ir_opaque_field(cx, T_I32, ir_var(cx, plan), "blocks", WHOLE_LIST);
    Stmt *unless_empty = ir_if(cx, out, span, ir_binary(cx, OP_GT, blocks, ir_zero(cx, T_I32)));
    launch_kernel(o, &unless_empty->body, span, suffix, first, body, blocks,
                  ir_opaque_field(cx, T_DIM3, ir_var(cx, plan), "threads", WHOLE_LIST));
    LAST(o->kernels)->most_threads = MOST_GRID_THREADS;
    return unless_empty;
}

// Whether the host can work out what this code sets, with no value from the device.
static bool is_host_code(const Offloader *o, Block block) {
    return !needs_device(o->cx, &o->on_device, block);
}

// Launches a nest of a product's shape in tiles where it is large enough, and returns the block for where it is not.
static Block *launch_tiles(Offloader *o, Block *out, const Product *product) {
    Context *cx = o->cx;
    Var *grid = ir_new_var(cx, "tiles", type_support(cx, "ndt_grid"));
    GridShape shape = shape_tiles(o->l, product, grid);
    Span span = product->nest.span;
    ir_extend(cx, out, product->prologue);
    ir_assign(cx, out, span, ir_var(cx, grid), shape.plan);
    Stmt *choice = launch_plan(o, out, span, "tiles", grid, (Vars){&grid, 1, 1}, with_state(o, span, shape.body));
    LAST(o->kernels)->least_blocks = 2;
    return &choice->orelse;
}

// Chooses among the forms of a grid that need the host to know its bounds, and returns the block for its launch.
static Block *plan_on_host(Offloader *o, Block *out, Nest *nest, GridOptions *options) {
    Context *cx = o->cx;
    const Product *product = find_product(cx, nest, NDT_CUDA);
    if (product && is_host_code(o, product->prologue)) out = launch_tiles(o, out, product);

    options->transposed_axis = transposed_axis(cx, nest);
    Expr *is_transposed = options->transposed_axis < 0 ? NULL : prefers_axis(cx, nest, options->transposed_axis);
    if (is_transposed && is_transposed->kind != EXPR_CONST && !is_device_value(cx, &o->on_device, is_transposed))
        options->is_transposed = ir_let(cx, out, nest->span, "is_transposed", is_transposed);

    return out;
}

// Makes the nest update copies in shared memory, if the host can plan them.
static void plan_copies(Offloader *o, Block *out, Stmt *loop, Nest *nest, GridOptions *options, BlockCopies *copies) {
    Context *cx = o->cx;
    Block planning = {0};
    Nest updating = *nest;
    updating.body = ir_copy_block(cx, nest->body, NULL);
    BlockCopies planned = update_in_shared_memory(o->l, &planning, loop, &updating);
    if (!is_host_code(o, planning)) return;
    ir_extend(cx, out, planning);
    *nest = updating;
    *copies = planned;
    options->most_blocks = extreme_bound(cx, MEANS_MIN, options->most_blocks, planned.most_blocks);
    options->fills_blocks = true;
}

// Launches a nest as a grid, and then combines its reductions. `recut` has the arguments of ndt_recut_grid after the
// plan, if the device decides the grid's bounds.
static void launch_grid(Offloader *o, Block *out, Nest nest, GridOptions options, BlockCopies copies, Exprs recut) {
    Context *cx = o->cx;
    Span span = nest.span;
    Block finish = {0};
    bool is_recut = recut.count;
    Var *grid = ir_new_var(cx, "grid", type_support(cx, "ndt_grid")),
        *plan = is_recut ? ir_new_var(cx, "plan", grid->type) : grid;
    GridShape shape = shape_grid(o->l, &nest, grid, options);
    ir_visit_expr(shape.plan, forget_bounds_in_state, o); // all that is left of them is a guess at a row's length
    ir_assign(cx, out, span, ir_var(cx, plan), shape.plan);
    if (is_recut) {
        Exprs args = EXPRS(cx, ir_var(cx, plan));
        EACH(arg, recut) PUSH(&cx->arena, args, arg);
        queue_assignment(o, span, grid, ir_support_call(cx, "ndt_recut_grid", grid->type, 0, args));
        flush_pending(o, out);
    }

    Block code = copies.before;
    ir_extend(cx, &code, shape.body);
    ir_extend(cx, &code, copies.after);
    Block body = with_state(o, span, code);
    add_reductions(o, &nest, ir_cast(cx, T_I64, ir_opaque_field(cx, T_I32, ir_var(cx, plan), "blocks", WHOLE_LIST)),
                   &body, &finish);
    Stmt *launching = launch_plan(o, out, span, "grid", plan, (Vars){&grid, !is_recut, 1}, body);
    LAST(launching->body)->exprs.items[LAUNCH_SHARED] = copies.bytes;
    if (options.has_relays) LAST(o->kernels)->least_blocks = BLOCKS_OF_MANY_LOADS;
    if (finish.count)
        launch_kernel(o, out, span, "combine", (Vars){0}, finish, ir_int(cx, T_I32, 1),
                      ir_int(cx, T_I32, REDUCTION_THREADS));
}

// Launches a nest whose rows are taken in order as groups where they suit that, and returns the block for where they
// do not.
static Block *launch_relays(Offloader *o, Block *out, const Nest *nest, GridOptions *options) {
    Expr *suits = suits_relays(o->l, nest);
    if (!suits || is_device_value(o->cx, &o->on_device, suits)) return out;
    Stmt *choice = ir_if(o->cx, out, nest->span, suits);
    Nest copy = *nest;
    copy.body = ir_copy_block(o->cx, nest->body, NULL);
    launch_grid(o, &choice->body, copy, (GridOptions){options->most_blocks, .has_relays = true},
                (BlockCopies){.bytes = ir_i64(o->cx, 0)}, NO_EXPRS);
    options->is_quiet = true;
    return &choice->orelse;
}

void launch_nest(Offloader *o, Block *out, Stmt *loop, Expr *flag) {
    Context *cx = o->cx;
    Block hoisted = {0};
    Nest nest = collect_nest(cx, loop, &hoisted);
    EACH(stmt, hoisted) {
        if (is_host_code(o, ir_block_of(&stmt)))
            ir_extend(cx, out, ir_block_of(&stmt));
        else
            queue_for_device(o, ir_block_of(&stmt));
    }
    EACH(axis, o->function->is_cold ? (Block){0} : nest.axes)
        note_loop(cx, o->l->program, axis->span, NOTE_GRID, NULL,
                  "Its iterations are shared among the GPU's threads%s.",
                  axis == LAST(nest.axes) ? ", of which neighbours take neighbouring ones" : "");

    Expr *space = nest_space(cx, &nest);
    bool guessed = guess_axes(o, &nest), is_recut = guessed || flag;
    if (!is_recut) flush_pending(o, out);
    GridOptions options = {ir_i64(cx, guessed || nest.reductions.count ? REDUCTION_BLOCKS : INT32_MAX),
                           o->function->is_cold, .is_quiet = loop->loop.is_rehearsal};
    BlockCopies copies = {.bytes = ir_i64(cx, 0)};
    bool is_tuned = !guessed && !options.is_plain && !ir_is_library(o->function);
    if (is_tuned && !flag) out = plan_on_host(o, out, &nest, &options);
    if (is_tuned && loop->loop.privates.count)
        plan_copies(o, out, loop, &nest, &options, &copies);
    else if (is_tuned && !flag)
        out = launch_relays(o, out, &nest, &options);
    Exprs recut = is_recut
                      ? EXPRS(cx, space, ir_int(cx, T_I32, nest.axes.count), flag ? flag : ir_int(cx, T_BOOL, true))
                      : NO_EXPRS;
    launch_grid(o, out, nest, options, copies, recut);
    EACH(reduction, nest.reductions) {
        add_to_set(o, &o->on_device, reduction.var);
        map_set_at(&cx->arena, &o->on_host, reduction.var, NULL);
    }
}
