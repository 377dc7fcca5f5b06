// Runs the parts of a product on the state of one result among the many that a tile holds.
//
//     total = 0.0          becomes      total = 0.0; total_tile[slot] = total
//     c[i, j] = total                   total = total_tile[slot]; c[i, j] = total
//
// A sum that must stay accurate has a second variable in the state, into which it carries as in sums.c.
#include "lower/tiles.h"

Vars live_state(Context *cx, const Product *product) {
    Vars live = {0};
    Map in_step = ir_mentioned_vars(cx, product->step);
    EACH(var, product->state)
        if (map_get_at(&in_step, var)) PUSH(&cx->arena, live, var);
    return live;
}

static void declare_array(Tile *tile, Block *out, const Var *var, int64_t slots) {
    Context *cx = tile->cx;
    Var *array =
        ir_new_var(cx, arena_format(&cx->arena, "%s_tile", var->name), type_buffer(cx, lane_storage(var->type), slots));
    ir_add(cx, out, STMT_DECLARE, tile->span, EXPRS(cx, ir_var(cx, array)));
    map_set_at(&cx->arena, &tile->arrays, var, array);
}

Tile start_tile(Context *cx, Block *out, const Product *product, int64_t slots) {
    Span span = product->nest.span;
    Tile tile = {cx, product, span, .live = live_state(cx, product)};
    EACH(var, product->state) declare_array(&tile, out, var, slots);
    ir_extend(cx, &tile.before, product->before);
    EACH(sum, product->sums) {
        Expr *high = ir_let(cx, &tile.before, span, arena_format(&cx->arena, "%s_high", sum->name),
                            ir_real(cx, sum->type, -0.0));
        declare_array(&tile, out, high->var, slots);
        carry_sum(cx, &tile.carry, span, sum, high->var);
        ir_assign(cx, &tile.after, span, ir_var(cx, sum), ir_binary(cx, OP_ADD, high, ir_var(cx, sum)));
    }
    ir_extend(cx, &tile.after, product->after);
    return tile;
}

void add_instance(Context *cx, Block *out, Block code) {
    Map renamed = {0};
    EACH(entry, ir_assigned_vars(cx, code).entries) ir_rename(cx, &renamed, entry.value);
    ir_extend(cx, out, ir_copy_block(cx, code, &renamed));
}

void run_on_slot(const Tile *tile, Block *out, Block first, Block code, Expr *slot, bool is_start) {
    Context *cx = tile->cx;
    Map mentioned = ir_mentioned_vars(cx, code), assigned = ir_assigned_vars(cx, code);
    bool is_end = code.items == tile->after.items;
    Block whole = {0}, saves = {0};
    ir_extend(cx, &whole, first);
    EACH(entry, tile->arrays.entries) {
        Expr *var = ir_var(cx, (Var *)entry.key), *element = ir_at(cx, ir_var(cx, entry.value), slot);
        if (!is_start && map_get_at(&mentioned, entry.key))
            ir_assign(cx, &whole, tile->span, var, ir_cast(cx, var->type, element));
        if (is_start && !map_get_at(&assigned, entry.key)) var = ir_zero(cx, var->type);
        if (is_start || (!is_end && map_get_at(&assigned, entry.key)))
            ir_assign(cx, &saves, tile->span, element, ir_cast(cx, element->type, var));
    }
    ir_extend(cx, &whole, code);
    ir_extend(cx, &whole, saves);
    add_instance(cx, out, whole);
}

Expr *is_carried_at(Context *cx, Expr *position) {
    Expr *rest = ir_binary(cx, OP_MOD, position, ir_i64(cx, SUM_BLOCK));
    return ir_and(cx, ir_binary(cx, OP_GE, position, ir_i64(cx, UNCARRIED_STEPS)),
                  ir_binary(cx, OP_EQ, rest, ir_i64(cx, 0)));
}

Expr *lies_along_depth(Context *cx, const Product *product, int side) {
    Block loops = {0}, values = {0};
    PUSH(&cx->arena, loops, product_axis(product, side));
    PUSH(&cx->arena, loops, LAST(product->loops));
    EACH(factor, product->factors[side]) ir_add(cx, &values, STMT_EVAL, product->nest.span, EXPRS(cx, factor.value));
    Sources sources = find_sources(cx, loops, values);
    EACH(axis, product->nest.axes) map_set_at(&cx->arena, &sources.changing, axis->loop.counter, axis);
    EACH(loop, product->loops) map_set_at(&cx->arena, &sources.changing, loop->loop.counter, loop);
    Exprs loads = {0};
    EACH(load, find_elements(cx, values))
        if (sources_of(&sources, load) == 3) PUSH(&cx->arena, loads, load);
    return ir_binary(cx, OP_LT, stride_cost(cx, &sources, loads, 1), stride_cost(cx, &sources, loads, 0));
}

void note_product(Lowerer *l, const Product *product, int rows, int columns, const char *where) {
    for (int side = LEFT; side <= RIGHT; side++)
        note_loop(l->cx, l->program, product_axis(product, side)->span, NOTE_TILED, NULL,
                  "It gives the %s of a product. A large one runs in tiles of %d by %d %s.", side ? "columns" : "rows",
                  rows, columns, where);
    EACH(loop, product->loops)
        note_loop(l->cx, l->program, loop->span, NOTE_TILED, NULL,
                  "It gives the depth of a product, whose results each take its steps in order.");
}
