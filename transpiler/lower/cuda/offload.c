// Turns a function with pranges into host code that queues CUDA kernels.
//
//     scale = 1 / x[0]                     launch f_serial(state, x)                sets state->scale
//     for i in prange(n):      becomes     grid = ndt_plan_threads(...)
//         y[i] = scale * x[i]              launch f_grid(grid, state, y, x)
//
// Each prange is a launch. Code around them that touches memory runs in order in kernels of one thread. A scalar that
// depends on device data lives in a block of device memory, the state, so that nothing waits until the host needs the
// value itself: for a result, or to steer a loop of launches.
#include "lower/passes.h"

enum { JUMP_NONE, JUMP_RETURN, JUMP_BREAK, JUMP_CONTINUE };

typedef struct {
    Lowerer *l;
    Context *cx;
    Function *function;
    Map mentions;  // how often the whole function mentions each variable
    Map on_device; // the variables that only device code sets from now on
    Map on_host;   // the variables whose present value is the host's
    Map fields;    // from a variable to its field in the state
    Type *state_type;
    Var *state;
    Block pending;  // the statements for the next kernel of one thread
    Map in_pending; // the variables that it mentions
    Functions kernels;
    bool calls_failing;
} Offloader;

static void add(Offloader *o, Map *set, const Var *var) {
    map_set_at(&o->cx->arena, set, var, (void *)var);
}

void check_cuda_status(Context *cx, Block *out, Span span, const char *what, Expr *status) {
    status = ir_let(cx, out, span, "status", status);
    Stmt *check = ir_if(cx, out, span, ir_binary(cx, OP_NE, status, ir_zero(cx, T_I32)));
    ir_fail(cx, &check->body, span, what, EXPRS(cx, ir_cast(cx, T_I64, status)))->site->from_cuda = true;
}

static Expr *new_field(Offloader *o, const char *name, const Type *type) {
    name = arena_format(&o->cx->arena, "%s_%d", name, o->state_type->fields.count);
    PUSH(&o->cx->arena, o->state_type->fields, {name, type});
    return ir_member(o->cx, ir_var(o->cx, o->state), o->state_type->fields.count - 1);
}

static Expr *field_of(Offloader *o, const Var *var) {
    if (!map_get_at(&o->fields, var)) map_set_at(&o->cx->arena, &o->fields, var, new_field(o, var->name, var->type));
    return ir_copy_expr(o->cx, map_get_at(&o->fields, var), NULL);
}

static bool in_state(const Offloader *o, const Var *var) {
    return map_get_at(&o->on_device, var) && !map_get_at(&o->on_host, var);
}

static void launch(Offloader *o, Block *out, Span span, const char *suffix, Vars first, Block body, Expr *blocks,
                   Expr *threads) {
    Context *cx = o->cx;
    Function *kernel = outline(o->l, o->function, suffix, first, body);
    kernel->is_global = true;
    PUSH(&cx->arena, o->kernels, kernel);
    Exprs exprs = EXPRS(cx, blocks, threads, ir_i64(cx, 0), ir_stream(cx));
    EACH(arg, outline_arguments(cx, kernel, NO_EXPRS)) PUSH(&cx->arena, exprs, arg);
    ir_add(cx, out, STMT_LAUNCH, span, exprs)->kernel = kernel;
}

static void store_whole_buffer(Stmt *stmt, Block *out, void *cx) {
    Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    if (place && place->type->kind == TYPE_BUFFER && place->kind != EXPR_VAR)
        store_buffer(cx, out, stmt->span, place, LAST(stmt->exprs));
    else if (!place || !ir_same(place, LAST(stmt->exprs)) || ir_has_check(place))
        ir_extend(cx, out, ir_block_of(&stmt));
}

// Launches the pending statements as a kernel of one thread.
static void flush(Offloader *o, Block *out) {
    Context *cx = o->cx;
    if (!o->pending.count) return;
    Span span = o->pending.items[0]->span;
    Map here = count_mentions(cx, o->pending), assigned = ir_assigned_vars(cx, o->pending), replacements = {0};
    Block body = {0};
    EACH(entry, here.entries) {
        Var *var = (Var *)entry.key;
        bool has_value = map_get_at(&o->on_host, var), is_set = map_get_at(&assigned, var);
        if (!is_set && !in_state(o, var)) continue;
        // What no other code mentions stays in the kernel's registers.
        bool stays = is_set && !has_value && !map_get_at(&o->fields, var) && !ir_lives_in_memory(var) &&
                     count_of(&o->mentions, var) == count_of(&here, var);
        Expr *home = stays ? ir_var(cx, ir_rename(cx, &replacements, var)) : field_of(o, var);
        map_set_at(&cx->arena, &replacements, var, home);
        if (has_value) ir_assign(cx, &body, span, home, ir_var(cx, var));
        map_set_at(&cx->arena, &o->on_host, var, NULL);
    }

    ir_extend(cx, &body, ir_rewrite(cx, ir_copy_block(cx, o->pending, &replacements), store_whole_buffer, cx));
    o->pending = (Block){0};
    o->in_pending = (Map){0};
    if (body.count) launch(o, out, span, "serial", (Vars){0}, body, ir_int(cx, T_I32, 1), ir_int(cx, T_I32, 1));
}

static void queue(Offloader *o, Block block) {
    ir_extend(o->cx, &o->pending, block);
    EACH(entry, ir_mentioned_vars(o->cx, block).entries) add(o, &o->in_pending, entry.key);
    EACH(entry, ir_assigned_vars(o->cx, block).entries) add(o, &o->on_device, entry.key);
}

static void queue_assignment(Offloader *o, Span span, Var *var, Expr *value) {
    Block block = {0};
    ir_assign(o->cx, &block, span, ir_var(o->cx, var), value);
    queue(o, block);
}

// Copies a variable from the state to the host, which waits for it.
static Expr *fetch(Offloader *o, Block *out, Span span, const Var *var) {
    Context *cx = o->cx;
    flush(o, out);
    Expr *copy = ir_let(cx, out, span, var->name, ir_zero(cx, var->type));
    Exprs args = EXPRS(cx, ir_address(cx, copy), ir_address(cx, field_of(o, var)), ir_stream(cx));
    check_cuda_status(cx, out, span, "the device failed",
                      ir_support_call(cx, "ndt_fetch", T_I32, EFFECT_HOST | EFFECT_WRITES, args));
    ir_add(cx, out, STMT_WAIT, span, NO_EXPRS);
    return copy;
}

static Expr *host_value(Offloader *o, Block *out, Span span, Expr *expr) {
    if (!is_device_value(o->cx, &o->on_device, expr)) return expr;
    if (expr->kind == EXPR_VAR) return fetch(o, out, span, expr->var);
    Var *value = ir_new_var(o->cx, "value", expr->type);
    queue_assignment(o, span, value, expr);
    return fetch(o, out, span, value);
}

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
        Expr *partials = new_field(o, "partials", type_buffer(cx, type_promote(var->type), REDUCTION_BLOCKS));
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
        Expr *initial = in_state(o, var) ? field_of(o, var) : ir_var(cx, var);
        ir_assign(cx, &ir_if(cx, finish, span, is_first_thread(cx))->body, span, field_of(o, var),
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
            map_set_at(&cx->arena, &in_place, var, field_of(o, var));
        else
            ir_assign(cx, &body, span, ir_var(cx, var), field_of(o, var));
    }
    ir_extend(cx, &body, ir_copy_block(cx, code, &in_place));
    return body;
}

// Adds an `if` that launches the kernel unless its plan has no blocks, and returns that.
static Stmt *launch_plan(Offloader *o, Block *out, Span span, const char *suffix, Var *plan, Vars first, Block body) {
    Context *cx = o->cx;
    Expr *blocks = ir_opaque_field(cx, T_I32, ir_var(cx, plan), "blocks", WHOLE_LIST);
    Stmt *unless_empty = ir_if(cx, out, span, ir_binary(cx, OP_GT, blocks, ir_zero(cx, T_I32)));
    launch(o, &unless_empty->body, span, suffix, first, body, blocks,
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
        flush(o, out);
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
        launch(o, out, span, "combine", (Vars){0}, finish, ir_int(cx, T_I32, 1), ir_int(cx, T_I32, REDUCTION_THREADS));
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

// Launches a prange. With a `flag`, it runs only if the device finds that true.
static void launch_nest(Offloader *o, Block *out, Stmt *loop, Expr *flag) {
    Context *cx = o->cx;
    Block hoisted = {0};
    Nest nest = collect_nest(cx, loop, &hoisted);
    EACH(stmt, hoisted) {
        if (is_host_code(o, ir_block_of(&stmt)))
            ir_extend(cx, out, ir_block_of(&stmt));
        else
            queue(o, ir_block_of(&stmt));
    }
    EACH(axis, o->function->is_cold ? (Block){0} : nest.axes)
        note_loop(cx, o->l->program, axis->span, NOTE_GRID, NULL,
                  "Its iterations are shared among the GPU's threads%s.",
                  axis == LAST(nest.axes) ? ", of which neighbours take neighbouring ones" : "");

    Expr *space = nest_space(cx, &nest);
    bool guessed = guess_axes(o, &nest), is_recut = guessed || flag;
    if (!is_recut) flush(o, out);
    GridOptions options = {ir_i64(cx, guessed || nest.reductions.count ? REDUCTION_BLOCKS : INT32_MAX),
                           o->function->is_cold};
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
        add(o, &o->on_device, reduction.var);
        map_set_at(&cx->arena, &o->on_host, reduction.var, NULL);
    }
}

typedef struct {
    Context *cx;
    Var *jump, *result;
} Jumps;

// A jump out of device code ends the kernel, and records which jump it was for the host.
static Block record_jumps(const Jumps *j, Block block, bool in_loop) {
    Context *cx = j->cx;
    Block out = {0};
    EACH(stmt, block) {
        int jump = JUMP_NONE;
        if (stmt->kind == STMT_RETURN) jump = JUMP_RETURN;
        if (stmt->kind == STMT_BREAK && !in_loop) jump = JUMP_BREAK;
        if (stmt->kind == STMT_CONTINUE && !in_loop) jump = JUMP_CONTINUE;
        if (jump) {
            if (stmt->exprs.count) ir_assign(cx, &out, stmt->span, ir_var(cx, j->result), stmt->exprs.items[0]);
            if (j->jump) ir_assign(cx, &out, stmt->span, ir_var(cx, j->jump), ir_int(cx, T_I32, jump));
            ir_add(cx, &out, STMT_RETURN, stmt->span, NO_EXPRS);
            continue;
        }
        stmt->body = record_jumps(j, stmt->body, in_loop || stmt->kind != STMT_IF);
        stmt->orelse = record_jumps(j, stmt->orelse, in_loop);
        PUSH(&cx->arena, out, stmt);
    }
    return out;
}

// Queues a block for the device, and makes the host follow any jump out of it. With `is_last` the function ends here
// whatever the block does.
static void run_on_device(Offloader *o, Block *out, Block block, bool is_last) {
    static const StmtKind kinds[] = {
        [JUMP_RETURN] = STMT_RETURN, [JUMP_BREAK] = STMT_BREAK, [JUMP_CONTINUE] = STMT_CONTINUE};
    Context *cx = o->cx;
    Span span = block.items[0]->span;
    bool takes[] = {[JUMP_RETURN] = ir_has(block, STMT_RETURN),
                    [JUMP_BREAK] = ir_escapes_by(block, STMT_BREAK),
                    [JUMP_CONTINUE] = ir_escapes_by(block, STMT_CONTINUE)};
    Jumps jumps = {cx, NULL, o->function->result == T_VOID ? NULL : ir_new_var(cx, "result", o->function->result)};
    if (!is_last && (takes[JUMP_RETURN] || takes[JUMP_BREAK] || takes[JUMP_CONTINUE]))
        queue_assignment(o, span, jumps.jump = ir_new_var(cx, "jump", T_I32), ir_int(cx, T_I32, JUMP_NONE));
    queue(o, record_jumps(&jumps, block, false));

    Expr *taken = jumps.jump ? fetch(o, out, span, jumps.jump) : NULL;
    for (int jump = JUMP_RETURN; jump <= JUMP_CONTINUE; jump++) {
        if (!takes[jump]) continue;
        flush(o, out);
        Block *branch = taken ? &ir_if(cx, out, span, ir_binary(cx, OP_EQ, taken, ir_int(cx, T_I32, jump)))->body : out;
        Exprs value = jump == JUMP_RETURN && jumps.result ? EXPRS(cx, fetch(o, branch, span, jumps.result)) : NO_EXPRS;
        ir_add(cx, branch, kinds[jump], span, value);
    }
}

// Every path through a branch or a loop must agree on where a variable is, so any that moves, moves first.
static void move_to_device(Offloader *o, Block *out, Block block) {
    predict_device_vars(o->cx, &o->on_device, block);
    EACH(entry, o->on_device.entries)
        if (map_get_at(&o->on_host, entry.key))
            queue_assignment(o, o->function->span, entry.value, ir_var(o->cx, entry.value));
    flush(o, out);
}

static Block offload_block(Offloader *o, Block block, bool ends_function);

// Runs a branch or a loop that holds launches on the host, which fetches any device value that it tests.
static void steer_from_host(Offloader *o, Block *out, Stmt *stmt, bool is_last) {
    Context *cx = o->cx;
    Block body = {0};
    flush(o, out);
    move_to_device(o, out, ir_block_of(&stmt));
    bool waits = ir_escapes_by(stmt->body, STMT_BREAK) || ir_has(stmt->body, STMT_RETURN);
    EACH(expr, stmt->exprs) waits |= is_device_value(cx, &o->on_device, expr);
    if (stmt->kind != STMT_IF && !o->function->is_cold)
        note_loop(cx, o->l->program, stmt->span, NOTE_HOST, waits ? "test for the end only every so many steps" : NULL,
                  waits ? "The host runs it, and waits for the GPU wherever that decides whether it goes on."
                        : "The host runs it, and queues its launches without waiting.");
    EACH(expr, stmt->exprs)
        stmt->exprs.items[expr_index] = host_value(o, stmt->kind == STMT_WHILE ? &body : out, stmt->span, expr);
    if (body.count) {
        ir_break_unless(cx, &body, stmt->span, stmt->exprs.items[0]);
        stmt->exprs.items[0] = ir_int(cx, T_BOOL, true);
    }
    ir_extend(cx, &body, offload_block(o, stmt->body, is_last && stmt->kind == STMT_IF));
    stmt->body = body;
    stmt->orelse = offload_block(o, stmt->orelse, is_last);
    PUSH(&cx->arena, *out, stmt);
}

// Runs a launch, a return, or a call of code that launches, with its operands fetched to the host.
static void run_on_host(Offloader *o, Block *out, Stmt *stmt) {
    Context *cx = o->cx;
    bool is_call = stmt->kind == STMT_EVAL || stmt->kind == STMT_ASSIGN;
    Exprs operands = is_call ? LAST(stmt->exprs)->args : stmt->exprs;
    EACH(operand, operands) {
        const Expr *address = operand->kind == EXPR_CAST ? ARG(operand, 0) : operand;
        if (is_call && LAST(stmt->exprs)->kind == EXPR_INTRINSIC && address->kind == EXPR_ADDRESS &&
            ir_place_var(ARG(address, 0)))
            fail_with_help(
                cx, stmt->span, "move this call to a helper",
                "beside a prange, a variable that ref() names is on the device, where the CUDA runtime cannot set it");
        operands.items[operand_index] = host_value(o, out, stmt->span, operand);
    }
    flush(o, out);
    o->calls_failing |= stmt->kind == STMT_LAUNCH ? stmt->kernel->effects & EFFECT_FAILS
                                                  : is_call && ir_expr_effects(LAST(stmt->exprs)) & EFFECT_FAILS;
    PUSH(&cx->arena, *out, stmt);
    Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (var) add(o, &o->on_host, var); // the checker gives a call's result a variable of its own
}

// A plain assignment on the host need not split the device code around it into two kernels.
static bool may_pass_pending(const Offloader *o, const Stmt *stmt) {
    return is_plain_assignment(stmt) && !map_get_at(&o->in_pending, stmt->exprs.items[0]->var);
}

static bool is_flagged_prange(const Offloader *o, const Stmt *stmt) {
    return stmt->kind == STMT_IF && !stmt->orelse.count && stmt->body.count == 1 && is_prange(stmt->body.items[0]) &&
           is_device_value(o->cx, &o->on_device, stmt->exprs.items[0]);
}

static Block offload_block(Offloader *o, Block block, bool ends_function) {
    Block out = {0};
    EACH(stmt, block) {
        bool is_last = ends_function && stmt_index + 1 == block.count;
        if (o->in_pending.entries.count > MOST_PARAMS / 2) flush(o, &out); // each may become a parameter
        if (is_prange(stmt)) {
            launch_nest(o, &out, stmt, NULL);
        } else if (is_flagged_prange(o, stmt)) {
            launch_nest(o, &out, stmt->body.items[0], stmt->exprs.items[0]);
        } else if (needs_host(stmt) && (stmt->kind == STMT_IF || stmt->kind == STMT_WHILE || stmt->kind == STMT_FOR)) {
            steer_from_host(o, &out, stmt, is_last);
        } else if (needs_host(stmt) || stmt->kind == STMT_RETURN) {
            run_on_host(o, &out, stmt);
        } else if (needs_device(o->cx, &o->on_device, ir_block_of(&stmt))) {
            run_on_device(o, &out, ir_block_of(&stmt),
                          is_last && (o->function->result == T_VOID || !ir_falls_through(ir_block_of(&stmt))));
        } else {
            if (!may_pass_pending(o, stmt)) flush(o, &out);
            PUSH(&o->cx->arena, out, stmt);
            EACH(entry, ir_assigned_vars(o->cx, ir_block_of(&stmt)).entries) add(o, &o->on_host, entry.key);
        }
    }
    flush(o, &out);
    return out;
}

// `fetch` has waited for its value already, so the wait after it serves only to learn of a failure.
static void drop_wait(Stmt *stmt, Block *out, void *cx) {
    if (stmt->kind != STMT_WAIT) ir_extend(cx, out, ir_block_of(&stmt));
}

Place offload(Lowerer *l, Function *function, Place place) {
    Context *cx = l->cx;
    if (function->effects & EFFECT_PARALLEL) avoid_waits(l, function);
    function->body = compensate_sums(cx, function->body, true);
    Offloader o = {.l = l, .cx = cx, .function = function, .mentions = count_mentions(cx, function->body)};
    o.state_type = type_record(cx, arena_format(&cx->arena, "%s_state", function->name), (Fields){0});
    o.state = ir_new_var(cx, "state", type_pointer(cx, o.state_type));

    Block body = {0}, prologue = {0};
    EACH(param, function->params) add(&o, &o.on_host, param);
    if (function->effects & (EFFECT_PARALLEL | EFFECT_HOST)) {
        o.on_device = vars_in_memory(cx, function->body);
        move_to_device(&o, &body, (Block){0});
        ir_extend(cx, &body, offload_block(&o, function->body, true));
    } else if (function->body.count) {
        run_on_device(&o, &body, function->body, true);
        flush(&o, &body);
    }

    // Once device code has failed, later kernels do nothing, and the host learns of it whenever it waits.
    bool guarded = place == PLACE_GUARDED || o.calls_failing;
    EACH(kernel, o.kernels) guarded |= (kernel->effects & EFFECT_FAILS) != 0;
    if (guarded)
        EACH(kernel, o.kernels) kernel->effects |= EFFECT_FAILS;
    else
        body = ir_rewrite(cx, body, drop_wait, cx);

    if (o.state_type->fields.count) {
        Expr *owner = ir_let(cx, &prologue, function->span, "scratch", ir_zero(cx, type_support(cx, "ndt_scratch")));
        owner->var->storage.cleanup = "ndt_release"; // so the memory goes back however the call returns
        ir_assign(cx, &prologue, function->span, ir_var(cx, o.state), ir_zero(cx, o.state->type));
        Exprs args = EXPRS(cx, ir_address(cx, owner), ir_address(cx, ir_var(cx, o.state)), ir_stream(cx));
        o.state->addressed = false; // nothing else changes it, and the kernels take a copy
        check_cuda_status(cx, &prologue, function->span, "cannot allocate device memory",
                          ir_support_call(cx, "ndt_allocate", T_I32, EFFECT_HOST | EFFECT_WRITES, args));
    }
    ir_extend(cx, &prologue, body);
    function->body = prologue;
    return guarded ? PLACE_GUARDED : PLACE_TOP;
}
