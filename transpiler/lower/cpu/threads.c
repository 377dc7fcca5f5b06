// Runs a prange on the CPU's threads. Its index space is cut into tiles, a function runs one tile, and OpenMP shares
// the tiles out.
//
//     for i in prange(n):                  tiles = ndt_cut(the space, the cost of an iteration)
//         total += x[i]       becomes      for tile in range(tiles.count):                   omp parallel for
//                                              parent_tile(ndt_tile(tiles, tile), &total_partials[tile], x)
//                                          total += the sum of total_partials, in order
//
// The cut depends on the sizes alone and the tiles' partial results are combined in order, so a reduction gives the
// same bits for any number of threads.
#include "lower/passes.h"

enum { MOST_TILES = 1024 }; // as in ndt_cut

typedef struct {
    Map changing;
    bool uneven;
} Balance;

static bool find_uneven_call(Expr *expr, void *balance) {
    ((Balance *)balance)->uneven |= expr->kind == EXPR_CALL && expr->function->effects & EFFECT_LOOPS;
    return true;
}

static bool find_uneven_loop(Stmt *stmt, void *data) {
    Balance *balance = data;
    if (stmt->kind == STMT_FOR)
        EACH(bound, stmt->exprs) balance->uneven |= !is_invariant(bound, &balance->changing);
    balance->uneven |= stmt->kind == STMT_WHILE || stmt->kind == STMT_BREAK ||
                       (stmt->kind == STMT_IF && ir_has(ir_block_of(&stmt), STMT_FOR));
    return true;
}

static Block tile_loops(Context *cx, const Nest *nest, Var *box, bool is_transposed) {
    Block loops = {0}, *inner = &loops;
    EACH(axis, nest->axes) {
        Stmt *loop =
            ir_for(cx, inner, axis->span, axis->loop.counter, box_bound(cx, ir_var(cx, box), "start", axis_index),
                   box_bound(cx, ir_var(cx, box), "stop", axis_index), ir_i64(cx, 1));
        if (axis == LAST(nest->axes)) {
            loop->loop.parallel = true;
            loop->loop.shaped = axis->loop.shaped;
            loop->loop.is_transposed = is_transposed;
            loop->loop.reductions = nest->reductions;
        }
        inner = &loop->body;
    }
    *inner = nest->body;
    return loops;
}

// A second order for a nest's axes, which suits arrays in Fortran's order.
typedef struct {
    Nest nest;
    Expr *is_better; // a test of the strides, or NULL if the nest has no such order
} Transposition;

// A body that is long, or has loops of its own, gains less from a second copy than that costs to build.
static Transposition transpose(Lowerer *l, Block *out, const Nest *nest) {
    enum { MOST_TRANSPOSED_ACCESSES = 48 };
    Context *cx = l->cx;
    Transposition other = {{.body = nest->body, .reductions = nest->reductions, .span = nest->span}};
    int axis = nest->span.source && nest->span.source->is_library ? -1 : transposed_axis(cx, nest);
    if (axis < 0 || ir_block_effects(nest->body) & EFFECT_LOOPS ||
        find_elements(cx, nest->body).count > MOST_TRANSPOSED_ACCESSES)
        return other;
    for (int i = nest->axes.count - 1; i >= 0; i--)
        if (i != axis) PUSH(&cx->arena, other.nest.axes, nest->axes.items[i]);
    PUSH(&cx->arena, other.nest.axes, nest->axes.items[axis]);
    other.is_better = ir_let(cx, out, nest->span, "is_transposed", prefers_axis(cx, nest, axis));
    note_reordered(l, nest, axis);
    return other;
}

static Block loops_of_both_orders(Context *cx, const Nest *nest, const Transposition *other, Var *box) {
    Block loops = tile_loops(cx, nest, box, false), choice = {0};
    if (!other->is_better) return loops;
    Block transposed = tile_loops(cx, &other->nest, box, true);
    Map renamed = {0};
    EACH(entry, ir_assigned_vars(cx, transposed).entries) ir_rename(cx, &renamed, entry.value);
    EACH(reduction, nest->reductions) map_set_at(&cx->arena, &renamed, reduction.var, NULL);
    Stmt *test = ir_if(cx, &choice, nest->span, ir_unary(cx, OP_NOT, other->is_better));
    test->body = loops;
    test->orelse = ir_copy_block(cx, transposed, &renamed);
    return choice;
}

typedef struct {
    Function *function;
    Exprs shared; // the addresses of the outer variables that it reaches through pointers
} TileFunction;

// Outlines the function that runs one tile. It takes the tile's box, a pointer for each partial result, and the
// variables that the body reads.
static TileFunction make_tile_function(Lowerer *l, const Function *parent, const Nest *nest,
                                       const Transposition *other) {
    Context *cx = l->cx;
    Map changing = nest_sources(cx, nest).changing;
    TileFunction tile = {0};
    Vars params = {0};
    Block body = {0}, after = {0};
    Map through_pointers = {0};
    PUSH(&cx->arena, params, ir_new_var(cx, "box", type_support(cx, "ndt_box")));
    EACH(reduction, nest->reductions) {
        PUSH(&cx->arena, params,
             ir_new_var(cx, arena_format(&cx->arena, "%s_partial", reduction.var->name),
                        type_pointer(cx, reduction.var->type)));
        ir_assign(cx, &body, nest->span, ir_var(cx, reduction.var), reduction_identity(cx, reduction));
        ir_assign(cx, &after, nest->span, ir_at(cx, ir_var(cx, LAST(params)), ir_i64(cx, 0)),
                  ir_var(cx, reduction.var));
    }

    EACH(entry, ir_mentioned_vars(cx, nest->body).entries) {
        Var *var = entry.value;
        bool is_buffer = var->type->kind == TYPE_BUFFER;
        if (map_get_at(&changing, var) || (!is_buffer && !var->addressed)) continue;
        const Type *type = type_pointer(cx, is_buffer ? var->type->element : var->type);
        PUSH(&cx->arena, params, ir_new_var(cx, var->name, type));
        PUSH(&cx->arena, tile.shared, is_buffer ? ir_cast(cx, type, ir_var(cx, var)) : ir_address(cx, ir_var(cx, var)));
        Expr *pointer = ir_var(cx, LAST(params));
        map_set_at(&cx->arena, &through_pointers, var, is_buffer ? pointer : ir_at(cx, pointer, ir_i64(cx, 0)));
    }

    ir_extend(cx, &body, ir_copy_block(cx, loops_of_both_orders(cx, nest, other, params.items[0]), &through_pointers));
    ir_extend(cx, &body, after);
    tile.function = outline(l, parent, "tile", params, body);
    tile.function->inlining = INLINE_NEVER; // it is called twice, and is the bulk of the build
    return tile;
}

// Makes the function that a thread calls for each tile. It calls the tile's function from a frame that an interrupted
// thread can jump back to. It takes the same arguments, and then whether the host is watching for interrupts.
static Function *make_share_function(Lowerer *l, const Function *parent, Function *tile) {
    Context *cx = l->cx;
    Span span = tile->span;
    Var *is_watched = ir_new_var(cx, "is_watched", T_BOOL),
        *landing = ir_new_var(cx, "landing", type_support(cx, "ndt_landing"));
    landing->storage.cleanup = "ndt_leave_tile";
    Function *share = NEW(&cx->arena, Function);
    *share = *tile;
    share->name = arena_format(&cx->arena, "%s_share", parent->name);
    share->effects |= EFFECT_WRITES;
    share->params = (Vars){0};
    share->body = (Block){0};
    EACH(param, tile->params) PUSH(&cx->arena, share->params, param);
    PUSH(&cx->arena, share->params, is_watched);

    ir_add(cx, &share->body, STMT_DECLARE, span, EXPRS(cx, ir_var(cx, landing)));
    Exprs args = EXPRS(cx, ir_address(cx, ir_var(cx, landing)), ir_var(cx, is_watched));
    Expr *runs =
        ir_let(cx, &share->body, span, "runs", ir_support_call(cx, "ndt_enter_tile", T_BOOL, EFFECT_WRITES, args));
    ir_add(cx, &ir_if(cx, &share->body, span, runs)->body, STMT_EVAL, span,
           EXPRS(cx, ir_call(cx, tile, outline_arguments(cx, tile, NO_EXPRS))));
    return share;
}

static Exprs tile_arguments(Context *cx, const TileFunction *tile, Expr *box, Exprs partials, Expr *index) {
    Exprs args = EXPRS(cx, box);
    EACH(partial, partials) PUSH(&cx->arena, args, ir_address(cx, ir_at(cx, partial, index)));
    EACH(address, tile->shared) PUSH(&cx->arena, args, address);
    return outline_arguments(cx, tile->function, args);
}

// Combines the tiles' partial results in order. Those of an f32 sum are added up in f64, which costs the CPU nothing.
static void gather_partials(Context *cx, Block *out, Span span, Reductions reductions, Exprs partials, Expr *count) {
    Block gathering = {0}, after = {0};
    Expr *index = ir_var(cx, ir_new_var(cx, "tile", T_I64));
    Stmt *loop = ir_for(cx, &gathering, span, index->var, ir_i64(cx, 0), count, ir_i64(cx, 1));
    loop->loop.shaped = true;
    EACH(reduction, reductions) {
        Expr *total = ir_var(cx, reduction.var), *sum = total;
        if (is_float_sum(reduction)) {
            sum = ir_let(cx, out, span, "sum", ir_real(cx, T_F64, -0.0));
            add_partial(cx, &after, span, reduction, total, sum);
        }
        ir_assign(cx, &loop->body, span, sum,
                  combiner_apply(cx, reduction.how, sum, ir_at(cx, partials.items[reduction_index], index)));
    }
    ir_extend(cx, out, gathering);
    ir_extend(cx, out, after);
}

// Makes the loop for the threads to share, in which `call` runs the tile numbered `tile`. Each gets an equal share.
static Stmt *share_evenly(Context *cx, Block *out, Span span, Expr *tile, Expr *count, Expr *call) {
    Stmt *team = ir_for(cx, out, span, tile->var, ir_i64(cx, 0), count, ir_i64(cx, 1));
    ir_add(cx, &team->body, STMT_EVAL, span, EXPRS(cx, call));
    return team;
}

// The same for tiles that differ in length, which are handed out as threads come free. A thread's first tile is always
// the same one, so that a few tiles each stay in one core's cache from call to call.
static Stmt *share_unevenly(Context *cx, Block *out, Span span, Expr *tile, Expr *count, Expr *call) {
    Expr *threads = ir_let(cx, out, span, "threads", ir_support_call(cx, "ndt_thread_count", T_I64, 0, NO_EXPRS));
    Expr *next = ir_var(cx, ir_new_var(cx, "next", T_I64));
    ir_assign(cx, out, span, next, threads);
    Stmt *team = ir_for(cx, out, span, ir_new_var(cx, "thread", T_I64), ir_i64(cx, 0), threads, ir_i64(cx, 1));
    Expr *turn = ir_let(cx, &team->body, span, "turn", ir_var(cx, team->loop.counter));
    Stmt *taking = ir_add(cx, &team->body, STMT_WHILE, span, EXPRS(cx, ir_binary(cx, OP_LT, turn, count)));
    ir_assign(cx, &taking->body, span, tile,
              ir_support_call(cx, "ndt_tile_of_turn", T_I64, 0, EXPRS(cx, turn, count, threads)));
    ir_add(cx, &taking->body, STMT_EVAL, span, EXPRS(cx, call));
    ir_assign(cx, &taking->body, span, turn,
              ir_support_call(cx, "ndt_next_turn", T_I64, EFFECT_WRITES, EXPRS(cx, ir_address(cx, next), count)));
    return team;
}

static Work plain_work(Lowerer *l, Nest nest) {
    Context *cx = l->cx;
    Work work = {nest};
    Balance balance = {nest_sources(cx, &nest).changing};
    ir_visit_stmts(nest.body, find_uneven_loop, &balance);
    ir_visit_exprs(nest.body, find_uneven_call, &balance);
    work.is_uneven = balance.uneven;
    work.cost = typical_cost(cx, nest.axes, nest.body, &work.is_hidden);

    // A row is cut at whole vectors, unless its iterations are long and will run one by one.
    work.unit = VECTOR_LANES;
    if (!(ir_block_effects(nest.body) & EFFECT_LOOPS)) return work;
    Stmt trial = *LAST(nest.axes);
    trial.body = ir_copy_block(cx, nest.body, NULL);
    assume_fast_accesses(cx, in_lane_form(l, &trial), false);
    Lockstep form = choose_lockstep(cx, &trial);
    if (form == LOCKSTEP_SCALARS && pack_rows(cx, &trial).first) form = LOCKSTEP_SIMD;
    if (form != LOCKSTEP_SIMD) work.unit = form == LOCKSTEP_SCALARS ? JAMMED_ITERATIONS : 1;
    return work;
}

static void run_tiles(Lowerer *l, const Function *parent, Stmt *loop, Block *out) {
    Context *cx = l->cx;
    Span span = loop->span;
    Block after = {0};
    Work work = {0};
    if (loop->loop.privates.count) {
        work = run_on_copies(l, out, loop, &after);
    } else {
        Nest joined = collect_nest(cx, loop, out);
        const Product *product = ir_is_library(parent) ? NULL : find_product(cx, &joined, NDT_CPU);
        work = product ? run_in_blocks(l, out, product) : plain_work(l, joined);
        EACH(axis, joined.axes)
            note_loop(cx, l->program, axis->span, NOTE_THREADS, NULL, "Its iterations are shared among threads%s.",
                      work.is_hidden ? " as they come free" : ", if the work repays them");
    }
    Nest nest = work.nest;
    Transposition other = transpose(l, out, &nest);
    TileFunction tile = make_tile_function(l, parent, &nest, &other);

    Expr *space = nest_space(cx, &nest);
    if (other.is_better) space = ir_select(cx, other.is_better, nest_space(cx, &other.nest), space);
    Exprs sizes = EXPRS(cx, space, ir_int(cx, T_I32, nest.axes.count), work.cost, ir_i64(cx, work.unit ? work.unit : 1),
                        ir_int(cx, T_BOOL, work.is_hidden));
    Expr *tiles =
        ir_let(cx, out, span, "tiles", ir_support_call(cx, "ndt_cut", type_support(cx, "ndt_tiles"), 0, sizes));
    if (!work.is_uneven && !nest.reductions.count && !(tile.function->effects & EFFECT_FAILS))
        ir_assign(cx, out, span, tiles,
                  ir_support_call(cx, "ndt_merge_tiles", tiles->type, EFFECT_READS,
                                  EXPRS(cx, tiles, ir_int(cx, T_I32, nest.axes.count))));
    Expr *count = ir_opaque_field(cx, T_I64, tiles, "count", WHOLE_LIST);
    Exprs partials = {0};
    EACH(reduction, nest.reductions) {
        const char *name = arena_format(&cx->arena, "%s_partials", reduction.var->name);
        PUSH(&cx->arena, partials, ir_var(cx, ir_new_var(cx, name, type_buffer(cx, reduction.var->type, MOST_TILES))));
        ir_add(cx, out, STMT_DECLARE, span, EXPRS(cx, LAST(partials)));
    }

    const Type *box = type_support(cx, "ndt_box");
    Stmt *choice = ir_if(cx, out, span, ir_binary(cx, OP_EQ, count, ir_i64(cx, 1)));
    Exprs whole =
        tile_arguments(cx, &tile, ir_opaque_field(cx, box, tiles, "space", WHOLE_LIST), partials, ir_i64(cx, 0));
    ir_add(cx, &choice->body, STMT_EVAL, span, EXPRS(cx, ir_call(cx, tile.function, whole)));

    Function *share = make_share_function(l, parent, tile.function);
    Expr *is_watched = ir_let(cx, &choice->orelse, span, "is_watched",
                              ir_support_call(cx, "ndt_begin_team", T_BOOL, EFFECT_WRITES, NO_EXPRS));
    Expr *own = ir_var(cx, ir_new_var(cx, "tile", T_I64));
    Exprs place = EXPRS(cx, ir_address(cx, tiles), own, ir_int(cx, T_I32, nest.axes.count));
    Exprs args = tile_arguments(cx, &tile, ir_support_call(cx, "ndt_tile", box, 0, place), partials, own);
    PUSH(&cx->arena, args, is_watched);
    Stmt *team = (work.is_uneven ? share_unevenly : share_evenly)(cx, &choice->orelse, span, own, count,
                                                                  ir_call(cx, share, args));
    team->loop.shaped = true;
    team->loop.schedule.kind = SCHEDULE_THREADS;
    ir_add(cx, &team->orelse, STMT_EVAL, span,
           EXPRS(cx, ir_support_call(cx, "ndt_end_team", T_VOID, EFFECT_WRITES, EXPRS(cx, is_watched))));

    if (partials.count) gather_partials(cx, out, span, nest.reductions, partials, count);
    ir_extend(cx, out, after);
}

static Block share_block(Lowerer *l, const Function *function, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        if (is_prange(stmt)) {
            run_tiles(l, function, stmt, &out);
            continue;
        }
        stmt->body = share_block(l, function, stmt->body);
        stmt->orelse = share_block(l, function, stmt->orelse);
        PUSH(&l->cx->arena, out, stmt);
    }
    return out;
}

void share_among_threads(Lowerer *l, Function *function) {
    function->body = share_block(l, function, function->body);
}
