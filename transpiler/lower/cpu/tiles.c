// Computes a nest of a product's shape in blocks that stay in the caches, and in tiles that stay in registers.
//
//     for each block of up to 384 rows by 4 vectors of columns:               the threads share these
//         before, for every result
//         for each 128 steps of the depth:
//             copy the right factors into a dense panel                       whatever their strides
//             for each 6 rows: run those steps on 6 by 4 vectors of state     in registers
//         after, for every result
//
// Spare rows repeat the last row, spare lanes compute on zeros, and neither is stored. So there is no remainder loop.
// A product with very few rows or steps is thin: it has little to reuse, so its blocks are wide strips, and each step
// runs along them.
#include "lower/tiles.h"

enum { MOST_BLOCK_ROWS = 384, PANEL_STEPS = 128, LEAST_COLUMNS = 8, LEAST_STEPS = 400, HEAVY_STEP = 12 };
enum { THIN_LENGTH = 4, STRIP_RESULTS = 6144 };

typedef struct {
    Context *cx;
    const Product *product;
    Span span;
    Tile tile;
    int lanes, vectors, rows, width; // a register tile has `rows` rows of `vectors` vectors, which are `width` columns
    Expr *firsts[2], *stops[2];      // the block's rows and columns
    Expr *is_thin, *pitch;           // the pitch is the distance between the slots of two rows
    Expr *first_step, *stop_step;
    Exprs panels;
} Tiler;

// Fills three quarters of the registers with the state, unless the step is so long that loads are a small part of it.
static void choose_tile(Tiler *t, int vector_bytes) {
    Vars live = live_state(t->cx, t->product);
    int64_t widest = 4;
    EACH(var, live) widest = type_size(var->type) > widest ? type_size(var->type) : widest;
    int each = (vector_bytes == 64 ? 24 : 12) / (live.count ? live.count : 1);
    t->lanes = vector_bytes / (int)widest;
    t->rows = each >= 6 ? 6 : 2;
    t->vectors = each / t->rows >= 4 ? 4 : each / t->rows >= 2 ? 2 : 1;
    if (ir_cost(t->product->step) > HEAVY_STEP) t->rows = 2, t->vectors = t->vectors > 1 ? 2 : 1;
    t->width = t->lanes * t->vectors;
}

static Expr *times(const Tiler *t, Expr *a, int factor) {
    return ir_binary(t->cx, OP_MUL, a, ir_i64(t->cx, factor));
}

static Expr *offset_in(const Tiler *t, int side, Expr *counter) {
    return ir_binary(t->cx, OP_SUB, counter, t->firsts[side]);
}

static Expr *counter_of(const Tiler *t, int side) {
    return ir_var(t->cx, product_axis(t->product, side)->loop.counter);
}

// Adds a loop over the block's rows or columns. The columns' loop is a prange, so it gets SIMD and a fast version.
static Stmt *loop_along(const Tiler *t, Block *out, int side) {
    Stmt *loop =
        ir_for(t->cx, out, NO_SPAN, counter_of(t, side)->var, t->firsts[side], t->stops[side], ir_i64(t->cx, 1));
    loop->loop.parallel = side == RIGHT;
    return loop;
}

static Expr *slot_of_result(const Tiler *t) {
    return plus(t->cx, ir_binary(t->cx, OP_MUL, offset_in(t, LEFT, counter_of(t, LEFT)), t->pitch),
                offset_in(t, RIGHT, counter_of(t, RIGHT)));
}

static void run_on_results(const Tiler *t, Block *out, Block code, bool is_start) {
    Block loops = {0};
    Stmt *columns = loop_along(t, &loop_along(t, &loops, LEFT)->body, RIGHT);
    run_on_slot(&t->tile, &columns->body, (Block){0}, code, slot_of_result(t), is_start);
    add_instance(t->cx, out, loops);
}

static void fill_with_zeros(const Tiler *t, Block *out, Expr *array, Expr *start, Expr *stop) {
    Context *cx = t->cx;
    Stmt *fill = counted_loop(cx, out, t->span, "slot", start, stop, UNSCHEDULED);
    ir_assign(cx, &fill->body, t->span, ir_at(cx, array, ir_var(cx, fill->loop.counter)),
              ir_zero(cx, array->type->element));
}

// Gives a value to the spare rows and lanes, where the block has any.
static void clear_spares(const Tiler *t, Block *out) {
    Context *cx = t->cx;
    Expr *rows = offset_in(t, LEFT, t->stops[LEFT]);
    Expr *is_narrow = ir_binary(cx, OP_LT, offset_in(t, RIGHT, t->stops[RIGHT]), ir_i64(cx, t->width));
    Expr *start = ir_select(cx, is_narrow, ir_i64(cx, 0), times(t, rows, t->width));
    EACH(var, t->tile.live)
        fill_with_zeros(t, out, ir_var(cx, map_get_at(&t->tile.arrays, var)), start,
                        times(t, plus(t->cx, rows, ir_i64(cx, t->rows - 1)), t->width));
    Expr *steps = extreme_bound(cx, MEANS_MIN, t->product->depth, ir_i64(cx, PANEL_STEPS));
    EACH(panel, t->panels)
        fill_with_zeros(t, out, panel, ir_i64(cx, 0),
                        ir_select(cx, is_narrow, times(t, steps, t->width), ir_i64(cx, 0)));
}

static Stmt *loop_of_steps(const Tiler *t, Block *out) {
    Stmt *loop = ir_for(t->cx, out, t->span, t->product->position, t->first_step, t->stop_step, ir_i64(t->cx, 1));
    loop->loop.shaped = true;
    ir_extend(t->cx, &loop->body, t->product->counters);
    return loop;
}

static void take_steps_along_strips(const Tiler *t, Block *out) {
    Context *cx = t->cx;
    Block loop = {0}, rights = {0};
    Block *of_row = &loop_along(t, &loop_of_steps(t, &loop)->body, LEFT)->body;
    for (int side = LEFT; side <= RIGHT; side++)
        EACH(factor, t->product->factors[side])
            ir_assign(cx, side == LEFT ? of_row : &rights, t->span, ir_var(cx, factor.var), factor.value);
    run_on_slot(&t->tile, &loop_along(t, of_row, RIGHT)->body, rights, t->product->step, slot_of_result(t), false);
    add_instance(cx, out, loop);
}

static Expr *in_panel(const Tiler *t, int factor, Expr *column) {
    Expr *step = ir_binary(t->cx, OP_SUB, ir_var(t->cx, t->product->position), t->first_step);
    return ir_at(t->cx, t->panels.items[factor], plus(t->cx, times(t, step, t->width), column));
}

// Copies the right factors to their panels, in the order in which they lie in memory.
static void pack(const Tiler *t, Block *out) {
    Context *cx = t->cx;
    Block copy = {0}, by_steps = {0}, by_columns = {0};
    EACH(factor, t->product->factors[RIGHT]) {
        Expr *place = in_panel(t, factor_index, offset_in(t, RIGHT, counter_of(t, RIGHT)));
        ir_assign(cx, &copy, t->span, place, ir_cast(cx, place->type, factor.value));
    }
    loop_along(t, &loop_of_steps(t, &by_steps)->body, RIGHT)->body = copy;
    if (t->product->loops.count > 1) {
        add_instance(cx, out, by_steps);
        return;
    }
    Stmt *columns = loop_along(t, &by_columns, RIGHT), *steps = loop_of_steps(t, &columns->body);
    columns->loop.shaped = true;
    ir_extend(cx, &steps->body, copy);
    Stmt *choice = ir_if(cx, out, t->span, lies_along_depth(cx, t->product, RIGHT));
    add_instance(cx, &choice->body, by_columns);
    add_instance(cx, &choice->orelse, by_steps);
}

// The loops over a register tile, which the C compiler unrolls.
typedef struct {
    Block *of_row, *of_vector;
    Expr *row, *number, *column; // `number` counts the tile's vectors, and `column` is that of a vector's first lane
} Registers;

static Registers loop_of_rows(const Tiler *t, Block *out) {
    Stmt *rows = counted_loop(t->cx, out, t->span, "row", ir_i64(t->cx, 0), ir_i64(t->cx, t->rows), UNROLLED(t->rows));
    return (Registers){&rows->body, .row = ir_var(t->cx, rows->loop.counter)};
}

static void loop_of_vectors(const Tiler *t, Registers *r) {
    Stmt *vectors =
        counted_loop(t->cx, r->of_row, t->span, "vector", ir_i64(t->cx, 0), ir_i64(t->cx, t->vectors), UNROLLED(4));
    r->of_vector = &vectors->body;
    r->number = plus(t->cx, times(t, r->row, t->vectors), ir_var(t->cx, vectors->loop.counter));
    r->column = times(t, ir_var(t->cx, vectors->loop.counter), t->lanes);
}

static void move_state(const Tiler *t, Block *out, Exprs registers, Expr *first_row, bool is_load) {
    Context *cx = t->cx;
    Registers r = loop_of_rows(t, out);
    loop_of_vectors(t, &r);
    Expr *slot = plus(t->cx, times(t, plus(t->cx, first_row, r.row), t->width), r.column);
    EACH(var, t->tile.live) {
        Expr *vector = ir_at(cx, registers.items[var_index], r.number);
        Expr *held = ir_let(cx, r.of_vector, t->span, "held", is_load ? ir_zero(cx, vector->type) : vector);
        Expr *ends[] = {ir_address(cx, held),
                        ir_address(cx, ir_at(cx, ir_var(cx, map_get_at(&t->tile.arrays, var)), slot))};
        Exprs args = EXPRS(cx, ends[!is_load], ends[is_load], ir_int(cx, T_I32, type_size(vector->type)));
        ir_add(cx, r.of_vector, STMT_EVAL, t->span,
               EXPRS(cx, ir_c_call(cx, "__builtin_memcpy", T_VOID, EFFECT_WRITES, args)));
        if (is_load) ir_assign(cx, r.of_vector, t->span, vector, held);
    }
}

// gcc keeps the state in registers only if it is held in vector types. The step itself stays scalar code, in SIMD.
static void take_steps(const Tiler *t, Block *out, Exprs registers, Expr *first_row) {
    Context *cx = t->cx;
    Span span = t->span;
    Block loop = {0}, saves = {0};
    Registers r = loop_of_rows(t, &loop_of_steps(t, &loop)->body);
    Expr *last = ir_binary(cx, OP_SUB, t->stops[LEFT], ir_i64(cx, 1));
    ir_assign(cx, r.of_row, span, counter_of(t, LEFT),
              extreme_bound(cx, MEANS_MIN, plus(t->cx, t->firsts[LEFT], plus(t->cx, first_row, r.row)), last));
    EACH(factor, t->product->factors[LEFT]) ir_assign(cx, r.of_row, span, ir_var(cx, factor.var), factor.value);
    loop_of_vectors(t, &r);

    Block holder = {0}, updates = {0};
    Stmt *lanes = counted_loop(cx, &holder, span, "lane", ir_i64(cx, 0), ir_i64(cx, t->lanes), SIMD);
    Expr *lane = ir_var(cx, lanes->loop.counter);
    EACH(var, t->tile.live) {
        Expr *vector = ir_at(cx, registers.items[var_index], r.number);
        Expr *own =
            ir_lane(cx, ir_let(cx, r.of_vector, span, arena_format(&cx->arena, "%s_lanes", var->name), vector), lane);
        ir_assign(cx, &lanes->body, span, ir_var(cx, var), ir_cast(cx, var->type, own));
        ir_assign(cx, &saves, span, own, ir_cast(cx, own->type, ir_var(cx, var)));
        ir_assign(cx, &updates, span, vector, ARG(own, 0));
    }
    EACH(factor, t->product->factors[RIGHT])
        ir_assign(cx, &lanes->body, span, ir_var(cx, factor.var),
                  ir_cast(cx, factor.var->type, in_panel(t, factor_index, plus(t->cx, r.column, lane))));
    ir_extend(cx, &lanes->body, t->product->step);
    ir_extend(cx, &lanes->body, saves);
    ir_extend(cx, r.of_vector, holder);
    ir_extend(cx, r.of_vector, updates);
    add_instance(cx, out, loop);
}

static Expr *declare_buffer(const Tiler *t, Block *out, const char *name, const Type *element, int64_t length) {
    Expr *buffer = ir_var(t->cx, ir_new_var(t->cx, name, type_buffer(t->cx, element, length)));
    ir_add(t->cx, out, STMT_DECLARE, t->span, EXPRS(t->cx, buffer));
    return buffer;
}

static void take_steps_in_tiles(const Tiler *t, Block *out) {
    Context *cx = t->cx;
    pack(t, out);

    Stmt *rows =
        counted_loop(cx, out, t->span, "first_row", ir_i64(cx, 0), offset_in(t, LEFT, t->stops[LEFT]), UNSCHEDULED);
    LOOP_STEP(rows) = ir_i64(cx, t->rows);
    rows->loop.counter->bounds = (Interval){0, MOST_BLOCK_ROWS};
    Expr *first_row = ir_var(cx, rows->loop.counter);
    Exprs registers = {0};
    EACH(var, t->tile.live)
        PUSH(&cx->arena, registers,
             declare_buffer(t, &rows->body, arena_format(&cx->arena, "%s_registers", var->name),
                            type_vector(cx, lane_storage(var->type), t->lanes), (int64_t)t->rows * t->vectors));
    move_state(t, &rows->body, registers, first_row, true);
    take_steps(t, &rows->body, registers, first_row);
    move_state(t, &rows->body, registers, first_row, false);
}

static void compute_block(Tiler *t, Block *out) {
    Context *cx = t->cx;
    const Product *product = t->product;
    t->tile = start_tile(cx, out, product, (int64_t)(MOST_BLOCK_ROWS + t->rows) * t->width);
    EACH(factor, product->factors[RIGHT])
        PUSH(&cx->arena, t->panels,
             declare_buffer(t, out, "panel", lane_storage(factor.var->type), (int64_t)PANEL_STEPS * t->width));
    clear_spares(t, &ir_if(cx, out, t->span, ir_unary(cx, OP_NOT, t->is_thin))->body);
    run_on_results(t, out, t->tile.before, true);

    Stmt *depth = counted_loop(cx, out, t->span, "first_step", ir_i64(cx, 0), product->depth, UNSCHEDULED);
    LOOP_STEP(depth) = ir_i64(cx, PANEL_STEPS);
    t->first_step = ir_var(cx, depth->loop.counter);
    t->stop_step =
        bounded_let(cx, &depth->body, t->span, "stop_step",
                    extreme_bound(cx, MEANS_MIN, plus(t->cx, t->first_step, LOOP_STEP(depth)), product->depth));
    if (t->tile.carry.count)
        run_on_results(t, &ir_if(cx, &depth->body, t->span, is_carried_at(cx, t->first_step))->body, t->tile.carry,
                       false);
    Stmt *choice = ir_if(cx, &depth->body, t->span, t->is_thin);
    take_steps_along_strips(t, &choice->body);
    take_steps_in_tiles(t, &choice->orelse);
    run_on_results(t, out, t->tile.after, false);
}

// Sets `sizes` to the rows and the columns of a block.
static void size_blocks(Tiler *t, Block *out, Expr *const lengths[2], Expr *batches, Expr *sizes[2]) {
    Context *cx = t->cx;
    Expr *shortest = extreme_bound(cx, MEANS_MIN, lengths[LEFT], t->product->depth),
         *results = ir_i64(cx, STRIP_RESULTS < MOST_BLOCK_ROWS * t->width ? STRIP_RESULTS : MOST_BLOCK_ROWS * t->width);
    t->is_thin = ir_let(cx, out, t->span, "is_thin",
                        ir_and(cx, ir_binary(cx, OP_LT, shortest, ir_i64(cx, THIN_LENGTH)),
                               ir_unary(cx, OP_NOT, lies_along_depth(cx, t->product, RIGHT))));
    Expr *strip = ir_support_call(cx, "ndt_strip_width", T_I64, 0,
                                  EXPRS(cx, lengths[RIGHT], ir_i64(cx, (int64_t)results->integer / (THIN_LENGTH - 1))));
    sizes[RIGHT] = t->pitch = ir_let(cx, out, t->span, "width", ir_select(cx, t->is_thin, strip, ir_i64(cx, t->width)));
    t->pitch->var->bounded = true;
    t->pitch->var->bounds = (Interval){1, STRIP_RESULTS};

    Exprs args = EXPRS(cx, lengths[LEFT], lengths[RIGHT], t->pitch, batches, ir_i64(cx, MOST_BLOCK_ROWS));
    sizes[LEFT] = ir_let(cx, out, t->span, "height",
                         ir_select(cx, t->is_thin, ir_binary(cx, OP_FLOORDIV, results, t->pitch),
                                   ir_support_call(cx, "ndt_block_height", T_I64, 0, args)));
}

Work run_in_blocks(Lowerer *l, Block *out, const Product *product) {
    Context *cx = l->cx;
    Span span = product->nest.span;
    Tiler t = {cx, product, span};
    choose_tile(&t, l->program->vector_bytes);
    ir_extend(cx, out, product->prologue);

    Work work = {.nest = {.span = span}, .is_uneven = true};
    Expr *lengths[2], *sizes[2], *batches = ir_real(cx, T_F64, 1);
    for (int axis = 0; axis < product->nest.axes.count - 2; axis++) {
        Stmt *batch = product->nest.axes.items[axis];
        PUSH(&cx->arena, work.nest.axes, batch);
        Expr *count = ir_cast(cx, T_F64, ir_apply(cx, MEANS_RANGE_COUNT, T_I64, batch->exprs));
        batches = axis ? ir_binary(cx, OP_MUL, batches, count) : count;
    }
    for (int side = LEFT; side <= RIGHT; side++)
        lengths[side] = bounded_let(cx, out, span, side ? "columns" : "rows",
                                    ir_apply(cx, MEANS_RANGE_COUNT, T_I64, product_axis(product, side)->exprs));
    size_blocks(&t, out, lengths, batches, sizes);
    Expr *volume = ir_cast(cx, T_F64, product->depth);
    for (int side = LEFT; side <= RIGHT; side++)
        volume = ir_binary(cx, OP_MUL, volume, ir_cast(cx, T_F64, lengths[side]));
    Expr *is_large = ir_and(cx, ir_binary(cx, OP_GE, lengths[RIGHT], ir_i64(cx, LEAST_COLUMNS)),
                            ir_binary(cx, OP_GE, volume, ir_real(cx, T_F64, LEAST_STEPS)));
    Expr *is_tiled = ir_let(cx, out, span, "is_tiled", ir_and(cx, product->is_shallow, is_large));

    for (int side = LEFT; side <= RIGHT; side++) {
        const Stmt *axis = product_axis(product, side);
        Expr *count = ir_apply(cx, MEANS_RANGE_COUNT, T_I64, EXPRS(cx, ir_i64(cx, 0), lengths[side], sizes[side]));
        Stmt *blocks = counted_loop(cx, &work.nest.axes, span, side ? "column_block" : "row_block", ir_i64(cx, 0),
                                    count, UNSCHEDULED);
        const char *name = axis->loop.counter->name;
        Expr *first = plus(cx, LOOP_START(axis), ir_binary(cx, OP_MUL, ir_var(cx, blocks->loop.counter), sizes[side]));
        t.firsts[side] = ir_let(cx, &work.nest.body, span, arena_format(&cx->arena, "first_%s", name), first);
        t.stops[side] = ir_let(
            cx, &work.nest.body, span, arena_format(&cx->arena, "stop_%s", name),
            ir_support_call(cx, "ndt_block_stop", T_I64, 0, EXPRS(cx, t.firsts[side], LOOP_STOP(axis), sizes[side])));
        Interval bounds = axis->loop.counter->bounds;
        t.firsts[side]->var->bounded = t.stops[side]->var->bounded =
            axis->loop.counter->bounded && bounds.high < INT64_MAX;
        t.firsts[side]->var->bounds = bounds;
        t.stops[side]->var->bounds = (Interval){bounds.low + 1, bounds.high + 1};
    }

    Stmt *choice = ir_if(cx, &work.nest.body, span, is_tiled);
    compute_block(&t, &choice->body);
    Block plain = {0};
    loop_along(&t, &loop_along(&t, &plain, LEFT)->body, RIGHT)->body = product->nest.body;
    add_instance(cx, &choice->orelse, plain);
    ir_leave_plain(choice->orelse);

    Expr *steps =
        ir_binary(cx, OP_MUL, ir_cast(cx, T_F64, product->depth), ir_real(cx, T_F64, ir_cost(product->step) / t.lanes));
    Expr *results = ir_binary(cx, OP_MUL, ir_cast(cx, T_F64, sizes[LEFT]), ir_cast(cx, T_F64, sizes[RIGHT]));
    work.cost = ir_binary(cx, OP_MUL, results, plus(cx, steps, ir_real(cx, T_F64, 1)));
    note_product(l, product, t.rows, t.width, "in registers, from panels that stay in the cache");
    return work;
}
