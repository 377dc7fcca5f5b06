// Computes a nest of a product's shape in tiles, one for each block, whose factors pass through shared memory.
//
//     before, for each of the thread's 8 by 8 results
//     for each 8 steps of the depth:
//         start loading the next 8 steps' factors, 4 of each for a thread
//         take these 8 steps on the 64 results, from shared memory       the state is in registers
//         put what has been loaded in the other half of shared memory
//     after, for each result
//
// A thread's rows come in runs of 4, so that it reads them from shared memory in one load. Its columns are 16 apart, so
// that its neighbours' stores coalesce, and are put in runs of 4 on their way into shared memory. Spare rows and
// columns compute on zeros, and are not stored.
#include "lower/tiles.h"

enum {
    SIDE_THREADS = 16, // a block is a square of threads
    RUN = 4,
    PANEL_STEPS = 8,
    LOADERS = 32, // the threads that load one step
    HEAVY_STEP = 12,
};

typedef struct {
    Context *cx;
    const Product *product;
    Span span;
    Tile tile;
    int each[2];                      // a thread's rows and columns
    Expr *firsts[2], *lasts[2];       // the tile's
    Expr *threads[2];                 // the thread's place on each side of the block
    Expr *own_step[2], *own_place[2]; // the step for which it loads each side's factors, and its first place in a panel
    Expr *own_first[2], *own_room[2]; // the row or the column at that place, and how many follow it in the tile
    Exprs panels[2], staged[2], registers;
} Tiler;

static Expr *operate(const Tiler *t, Operator op, Expr *a, int constant) {
    return ir_binary(t->cx, op, a, ir_i64(t->cx, constant));
}

static int tile_length(const Tiler *t, int side) {
    return SIDE_THREADS * t->each[side];
}

// The padding puts the steps of one row in different banks.
static int pitch(const Tiler *t, int side) {
    return tile_length(t, side) + RUN;
}

// Gives as many results to a thread as leave it room in 128 registers, and room in shared memory for the panels.
static void choose_tile(Tiler *t) {
    int64_t words = 0, factor_bytes = 0;
    EACH(var, live_state(t->cx, t->product)) words += (type_size(var->type) + 3) / 4;
    for (int side = LEFT; side <= RIGHT; side++)
        EACH(factor, t->product->factors[side]) factor_bytes += type_size(lane_storage(factor.var->type));
    bool is_light = ir_cost(t->product->step) <= HEAVY_STEP && factor_bytes <= 16;
    t->each[LEFT] = is_light && words <= 2 ? 2 * RUN : RUN;
    t->each[RIGHT] = is_light && words <= 1 && factor_bytes <= 8 ? 2 * RUN : RUN;
}

// Gives where in a panel the thread's row or column with this number is.
static Expr *place_of(const Tiler *t, int side, Expr *number) {
    Expr *run = operate(t, OP_MUL, operate(t, OP_FLOORDIV, number, RUN), RUN * SIDE_THREADS);
    return plus(t->cx, plus(t->cx, run, operate(t, OP_MUL, t->threads[side], RUN)), operate(t, OP_MOD, number, RUN));
}

// Gives how far into the tile the row or the column at this place in a panel is.
static Expr *offset_at(const Tiler *t, int side, Expr *place) {
    if (side == RIGHT) {
        Expr *within = plus(t->cx, operate(t, OP_MUL, operate(t, OP_MOD, place, RUN), SIDE_THREADS),
                            operate(t, OP_MOD, operate(t, OP_FLOORDIV, place, RUN), SIDE_THREADS));
        place = plus(t->cx, operate(t, OP_BIT_AND, place, -RUN * SIDE_THREADS), within);
    }
    return place;
}

static void set_counter(const Tiler *t, Block *out, int side, Expr *index) {
    Expr *counter = ir_var(t->cx, product_axis(t->product, side)->loop.counter);
    ir_assign(t->cx, out, t->span, counter, extreme_bound(t->cx, MEANS_MIN, index, t->lasts[side]));
}

static Expr *open_loop(const Tiler *t, Block **out, const char *name, int count, Schedule schedule) {
    Stmt *loop = counted_loop(t->cx, *out, t->span, name, ir_i64(t->cx, 0), ir_i64(t->cx, count), schedule);
    *out = &loop->body;
    return ir_var(t->cx, loop->loop.counter);
}

// These loops are not unrolled whole, which keeps the build short and the arrays of the state out of the registers.
static void run_on_results(const Tiler *t, Block *out, Block code, bool is_start) {
    Context *cx = t->cx;
    Expr *row = open_loop(t, &out, "row", t->each[LEFT], NOT_UNROLLED);
    Expr *column =
        open_loop(t, &out, "column", t->each[RIGHT],
                  ir_cost(code) < HEAVY_STEP || code.items == t->tile.carry.items ? FULLY_UNROLLED : NOT_UNROLLED);
    Expr *indices[] = {
        plus(t->cx, t->firsts[LEFT], place_of(t, LEFT, row)),
        plus(t->cx, t->firsts[RIGHT], plus(t->cx, t->threads[RIGHT], operate(t, OP_MUL, column, SIDE_THREADS)))};
    Block counters = {0};
    for (int side = LEFT; side <= RIGHT; side++) set_counter(t, &counters, side, indices[side]);
    if (code.items == t->tile.after.items) {
        Expr *is_inside = ir_and(cx, ir_binary(cx, OP_LE, indices[LEFT], t->lasts[LEFT]),
                                 ir_binary(cx, OP_LE, indices[RIGHT], t->lasts[RIGHT]));
        out = &ir_if(cx, out, t->span, is_inside)->body;
        EACH(counter, counters) LAST(counter->exprs) = indices[counter_index];
    }
    run_on_slot(&t->tile, out, counters, code, plus(t->cx, operate(t, OP_MUL, row, t->each[RIGHT]), column), is_start);
}

static void move_state(const Tiler *t, Block *out, bool is_load) {
    Context *cx = t->cx;
    Expr *slot = open_loop(t, &out, "slot", t->each[LEFT] * t->each[RIGHT], FULLY_UNROLLED);
    EACH(var, t->tile.live) {
        Expr *ends[] = {ir_at(cx, t->registers.items[var_index], slot),
                        ir_at(cx, ir_var(cx, map_get_at(&t->tile.arrays, var)), slot)};
        ir_assign(cx, out, t->span, ends[!is_load], ends[is_load]);
    }
}

static void set_position(const Tiler *t, Block *out, Expr *position) {
    ir_assign(t->cx, out, t->span, ir_var(t->cx, t->product->position), position);
    ir_extend(t->cx, out, t->product->counters);
}

static Expr *in_panel(const Tiler *t, int side, int factor, Expr *half, Expr *step, Expr *place) {
    Expr *row = plus(t->cx, operate(t, OP_MUL, half, PANEL_STEPS), step);
    return ir_at(t->cx, t->panels[side].items[factor], plus(t->cx, operate(t, OP_MUL, row, pitch(t, side)), place));
}

// Gives the part of a factor that is staged in a register. The arithmetic around it is left until the store to the
// panel, since doing it at once would wait for the load.
static Expr *staged_part(const Tiler *t, Expr *value) {
    Map counters = {0};
    EACH(axis, t->product->nest.axes) map_set_at(&t->cx->arena, &counters, axis->loop.counter, axis);
    EACH(loop, t->product->loops) map_set_at(&t->cx->arena, &counters, loop->loop.counter, loop);
    while (!ir_is_element(value) && !ir_is_conditional(value)) {
        Expr *varying = NULL;
        int count = 0;
        EACH(arg, value->args)
            if (!is_invariant(arg, &counters)) varying = arg, count++;
        if (count != 1 || !is_number(varying->type) || !(ir_expr_effects(varying) & EFFECT_READS)) break;
        value = varying;
    }
    return value;
}

// Adds the loads of the thread's share of the steps from `first` on, and to `later` their stores to that half of the
// panels.
static void stage(const Tiler *t, Block *out, Block *later, Expr *first, Expr *half) {
    Context *cx = t->cx;
    for (int side = LEFT; side <= RIGHT; side++) {
        Block loads = {0}, *load = &loads, *store = later;
        Exprs steps = EXPRS(cx, ir_cast(cx, T_I32, plus(t->cx, first, t->own_step[side])),
                            ir_cast(cx, T_I32, operate(t, OP_SUB, t->product->depth, 1)));
        set_position(t, load, ir_cast(cx, T_I64, ir_cast(cx, T_U32, ir_apply(cx, MEANS_MIN, T_I32, steps))));
        Expr *number = open_loop(t, &load, "number", tile_length(t, side) / LOADERS, FULLY_UNROLLED);
        Expr *again = open_loop(t, &store, "number", tile_length(t, side) / LOADERS, FULLY_UNROLLED);
        Expr *offset = offset_at(t, side, operate(t, OP_MUL, number, LOADERS));
        ir_assign(cx, load, t->span, ir_var(cx, product_axis(t->product, side)->loop.counter),
                  plus(t->cx, t->own_first[side], offset));
        Expr *is_inside = ir_binary(cx, OP_LE, ir_cast(cx, T_I32, offset), t->own_room[side]);
        EACH(factor, t->product->factors[side]) {
            Expr *staged = t->staged[side].items[factor_index],
                 *place = plus(t->cx, t->own_place[side], operate(t, OP_MUL, again, LOADERS));
            Expr *value = ir_copy_expr(cx, factor.value, NULL), *part = staged_part(t, value);
            ir_assign(cx, load, t->span, ir_at(cx, staged, number),
                      ir_select(cx, is_inside, ir_cast(cx, staged->type->element, ir_copy_expr(cx, part, NULL)),
                                ir_zero(cx, staged->type->element)));
            *part = *ir_cast(cx, part->type, ir_at(cx, staged, again));
            Expr *slot = in_panel(t, side, factor_index, half, t->own_step[side], place);
            ir_assign(cx, store, t->span, slot, ir_cast(cx, slot->type, value));
        }
        add_instance(cx, out, loads);
    }
}

static void take_steps(const Tiler *t, Block *out, Expr *first, Expr *count, Expr *half) {
    Context *cx = t->cx;
    Block loop = {0}, saves = {0};
    Stmt *steps = counted_loop(cx, &loop, t->span, "step", ir_i64(cx, 0), count,
                               count->kind == EXPR_CONST ? FULLY_UNROLLED : NOT_UNROLLED);
    Block *body = &steps->body;
    Expr *step = ir_var(cx, steps->loop.counter), *numbers[2];
    set_position(t, body, plus(t->cx, first, step));
    for (int side = LEFT; side <= RIGHT; side++) {
        numbers[side] = open_loop(t, &body, side ? "column" : "row", t->each[side], FULLY_UNROLLED);
        EACH(factor, t->product->factors[side])
            ir_assign(cx, body, t->span, ir_var(cx, factor.var),
                      ir_cast(cx, factor.var->type,
                              in_panel(t, side, factor_index, half, step, place_of(t, side, numbers[side]))));
    }
    EACH(var, t->tile.live) {
        Expr *held = ir_at(cx, t->registers.items[var_index],
                           plus(t->cx, operate(t, OP_MUL, numbers[LEFT], t->each[RIGHT]), numbers[RIGHT]));
        ir_assign(cx, body, t->span, ir_var(cx, var), ir_cast(cx, var->type, held));
        ir_assign(cx, &saves, t->span, held, ir_cast(cx, held->type, ir_var(cx, var)));
    }
    ir_extend(cx, body, t->product->step);
    ir_extend(cx, body, saves);
    add_instance(cx, out, loop);
}

// Takes the steps from `first` up to `stop`. The loop's first round only loads.
static void run_pipeline(const Tiler *t, Block *out, Expr *first, Expr *stop) {
    Context *cx = t->cx;
    Stmt *rounds =
        counted_loop(cx, out, t->span, "first_step", operate(t, OP_SUB, first, PANEL_STEPS), stop, NOT_UNROLLED);
    LOOP_STEP(rounds) = ir_i64(cx, PANEL_STEPS);
    Block *body = &rounds->body, stores = {0};
    Expr *now = ir_var(cx, rounds->loop.counter), *whole = ir_i64(cx, PANEL_STEPS);
    Expr *half =
        bounded_let(cx, body, t->span, "half", operate(t, OP_MOD, operate(t, OP_FLOORDIV, now, PANEL_STEPS), 2));
    stage(t, body, &stores, plus(t->cx, now, whole), operate(t, OP_BIT_XOR, half, 1));

    Block *taking = &ir_if(cx, body, t->span, ir_binary(cx, OP_GE, now, first))->body;
    Expr *left = ir_binary(cx, OP_SUB, stop, now);
    Stmt *choice = ir_if(cx, taking, t->span, ir_binary(cx, OP_GE, left, whole));
    take_steps(t, &choice->body, now, whole, half);
    take_steps(t, &choice->orelse, now, left, half);
    ir_extend(cx, body, stores);
    synchronize_block(cx, body, t->span);
}

static Expr *declare_buffer(const Tiler *t, Block *out, const char *name, const Type *element, int64_t length) {
    Expr *buffer = ir_var(t->cx, ir_new_var(t->cx, name, type_buffer(t->cx, lane_storage(element), length)));
    ir_add(t->cx, out, STMT_DECLARE, t->span, EXPRS(t->cx, buffer));
    return buffer;
}

// Declares the arrays, and finds the thread's places. A warp loads along whichever of a factor's axes is the denser.
static void start_kernel(Tiler *t, Block *out) {
    Context *cx = t->cx;
    Expr *thread =
        bounded_let(cx, out, t->span, "thread", operate(t, OP_MOD, launch_x(cx, THREAD_INDEX), MOST_GRID_THREADS));
    t->threads[LEFT] = bounded_let(cx, out, t->span, "thread_row", operate(t, OP_FLOORDIV, thread, SIDE_THREADS));
    t->threads[RIGHT] = bounded_let(cx, out, t->span, "thread_column", operate(t, OP_MOD, thread, SIDE_THREADS));
    for (int side = LEFT; side <= RIGHT; side++) {
        Expr *is_along = ir_let(cx, out, t->span, "lies_along_depth", lies_along_depth(cx, t->product, side));
        t->own_step[side] = bounded_let(
            cx, out, t->span, "own_step",
            ir_select(cx, is_along, operate(t, OP_MOD, thread, PANEL_STEPS), operate(t, OP_FLOORDIV, thread, LOADERS)));
        t->own_place[side] = bounded_let(
            cx, out, t->span, "own_place",
            ir_select(cx, is_along, operate(t, OP_FLOORDIV, thread, PANEL_STEPS), operate(t, OP_MOD, thread, LOADERS)));
        EACH(factor, t->product->factors[side]) {
            const char *name = factor.var->name;
            Expr *panel = declare_buffer(t, out, arena_format(&cx->arena, "%s_panel", name), factor.var->type,
                                         (int64_t)2 * PANEL_STEPS * pitch(t, side));
            panel->var->storage = (Storage){QUALIFIER_SHARED, .alignment = WIDEST_GPU_ACCESS};
            PUSH(&cx->arena, t->panels[side], panel);
            PUSH(&cx->arena, t->staged[side],
                 declare_buffer(t, out, arena_format(&cx->arena, "%s_staged", name), staged_part(t, factor.value)->type,
                                tile_length(t, side) / LOADERS));
        }
    }
}

static void compute_tile(Tiler *t, Block *out) {
    Context *cx = t->cx;
    int slots = t->each[LEFT] * t->each[RIGHT];
    t->tile = start_tile(cx, out, t->product, slots);
    run_on_results(t, out, t->tile.before, true);
    for (int side = LEFT; side <= RIGHT; side++) {
        Expr *first = plus(t->cx, t->firsts[side], offset_at(t, side, t->own_place[side]));
        t->own_first[side] = bounded_let(cx, out, t->span, "own_first", first);
        Expr *room = extreme_bound(cx, MEANS_MIN, ir_binary(cx, OP_SUB, t->lasts[side], t->own_first[side]),
                                   ir_i64(cx, tile_length(t, side)));
        t->own_room[side] = ir_let(cx, out, t->span, "own_room", ir_cast(cx, T_I32, room));
    }

    Expr *first = ir_i64(cx, 0), *stop = t->product->depth;
    Block *body = out;
    if (t->tile.carry.count) {
        Stmt *blocks = counted_loop(cx, out, t->span, "block", first, stop, NOT_UNROLLED);
        LOOP_STEP(blocks) = ir_i64(cx, SUM_BLOCK);
        body = &blocks->body;
        first = ir_var(cx, blocks->loop.counter);
        stop = bounded_let(cx, body, t->span, "block_stop",
                           extreme_bound(cx, MEANS_MIN, plus(t->cx, first, LOOP_STEP(blocks)), stop));
        run_on_results(t, &ir_if(cx, body, t->span, is_carried_at(cx, first))->body, t->tile.carry, false);
    }
    EACH(var, t->tile.live)
        PUSH(&cx->arena, t->registers,
             declare_buffer(t, body, arena_format(&cx->arena, "%s_registers", var->name), var->type, slots));
    move_state(t, body, true);
    run_pipeline(t, body, first, stop);
    move_state(t, body, false);
    run_on_results(t, out, t->tile.after, false);
}

GridShape shape_tiles(Lowerer *l, const Product *product, Var *grid) {
    Context *cx = l->cx;
    const Nest *nest = &product->nest;
    Tiler t = {cx, product, nest->span};
    choose_tile(&t);
    Expr *rank = ir_int(cx, T_I32, nest->axes.count),
         *depth = ir_select(cx, product->is_shallow, product->depth, ir_i64(cx, 0));
    GridShape shape = {
        .plan = ir_support_call(cx, "ndt_plan_tiles", grid->type, 0,
                                EXPRS(cx, nest_space(cx, nest), rank, ir_int(cx, T_I32, tile_length(&t, LEFT)),
                                      ir_int(cx, T_I32, tile_length(&t, RIGHT)), depth))};
    start_kernel(&t, &shape.body);

    Stmt *tiles = loop_of_tiles(cx, &shape.body, t.span, grid);
    Expr *box = ir_let(cx, &tiles->body, t.span, "box",
                       ir_support_call(cx, "ndt_block_box", type_support(cx, "ndt_box"), EFFECT_DEVICE,
                                       EXPRS(cx, ir_var(cx, grid), ir_var(cx, tiles->loop.counter), rank)));
    EACH(axis, nest->axes) {
        int side = axis_index - (nest->axes.count - 2);
        Var *counter = axis->loop.counter, *first = side < 0 ? counter : ir_rename(cx, &(Map){0}, counter);
        ir_assign(cx, &tiles->body, t.span, ir_var(cx, first), box_bound(cx, box, "start", axis_index));
        if (side < 0) continue;
        first->name = arena_format(&cx->arena, "first_%s", counter->name);
        t.firsts[side] = ir_var(cx, first);
        t.lasts[side] = ir_var(cx, ir_rename(cx, &(Map){0}, counter));
        t.lasts[side]->var->name = arena_format(&cx->arena, "last_%s", counter->name);
        ir_assign(cx, &tiles->body, t.span, t.lasts[side],
                  operate(&t, OP_SUB, box_bound(cx, box, "stop", axis_index), 1));
    }
    compute_tile(&t, &tiles->body);
    note_product(l, product, tile_length(&t, LEFT), tile_length(&t, RIGHT), "for each block, through shared memory");
    return shape;
}
