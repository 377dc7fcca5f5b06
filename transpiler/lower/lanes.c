// Runs a group of a loop's iterations in lockstep, as lanes.h describes. With a cut between the two statements:
//
//     t = x[i]                  for lane in range(4): i = first_i + lane; t = x[i]; t_lanes[lane] = t
//     y[i] = t      becomes     for lane in range(4): i = first_i + lane; t = t_lanes[lane]; y[i] = t
#include "lower/lanes.h"

bool is_uniform(const Lanes *lanes, const Stmt *stmt) {
    EACH(expr, stmt->exprs)
        if (!is_invariant(expr, &lanes->varying)) return false;
    return true;
}

static bool keep_uniform_counter(Stmt *stmt, void *data) {
    Lanes *lanes = data;
    if (stmt->kind == STMT_FOR && is_uniform(lanes, stmt))
        map_set_at(&lanes->cx->arena, &lanes->varying, stmt->loop.counter, NULL);
    return true;
}

Lanes start_lanes(Context *cx, Stmt *loop, int count, Schedule schedule) {
    Lanes lanes = {.cx = cx,
                   .loop = loop,
                   .count = count,
                   .schedule = schedule,
                   .varying = ir_assigned_vars(cx, ir_block_of(&loop))};
    ir_visit_stmts(loop->body, keep_uniform_counter, &lanes);
    return lanes;
}

Stmt *lane_loop(const Lanes *lanes, Block *out) {
    Context *cx = lanes->cx;
    return counted_loop(cx, out, lanes->loop->span, "lane", ir_i64(cx, 0), ir_i64(cx, lanes->count), UNSCHEDULED);
}

void add_segment(Lanes *lanes, Block *out, Block *pending, bool repeats) {
    if (!pending->count) return;
    Stmt *loop = lane_loop(lanes, out);
    loop->body = *pending;
    bool resists_simd = lanes->schedule.kind == SCHEDULE_SIMD && ir_block_effects(*pending) & EFFECT_SCALAR;
    loop->loop.schedule = resists_simd ? UNSCHEDULED : lanes->schedule;
    PUSH(&lanes->cx->arena, lanes->segments, {loop, repeats});
    *pending = (Block){0};
}

Var *lane_array(const Lanes *lanes, Block *out, const Var *var) {
    Context *cx = lanes->cx;
    const Type *type = type_buffer(cx, lane_storage(var->type), lanes->count);
    Var *array = ir_new_var(cx, arena_format(&cx->arena, "%s_lanes", var->name), type);
    ir_assign(cx, out, lanes->loop->span, ir_var(cx, array), ir_zero(cx, type))->assign.declares = true;
    return array;
}

void connect_segments(Lanes *lanes, Block *declarations, Expr *first) {
    Context *cx = lanes->cx;
    Map *arrays = &lanes->arrays;
    Span span = lanes->loop->span;
    Var *counter = lanes->loop->loop.counter;
    Map seen = {0}, loaded = {0};
    map_update_at(&cx->arena, &loaded, arrays);

    // A variable that two segments mention needs an array.
    EACH(segment, lanes->segments) {
        EACH(entry, ir_mentioned_vars(cx, segment.loop->body).entries) {
            if (!map_get_at(&lanes->varying, entry.key) || entry.key == counter) continue;
            if (map_get_at(&seen, entry.key) && !map_get_at(arrays, entry.key))
                map_set_at(&cx->arena, arrays, entry.key, lane_array(lanes, declarations, entry.key));
            map_set_at(&cx->arena, &seen, entry.key, entry.value);
        }
    }

    EACH(segment, lanes->segments) {
        Expr *lane = ir_var(cx, segment.loop->loop.counter);
        Map assigned = ir_assigned_vars(cx, segment.loop->body), own = {0};
        Block body = {0}, saves = {0};
        EACH(entry, ir_mentioned_vars(cx, segment.loop->body).entries) {
            Var *var = entry.value, *array = map_get_at(arrays, var);
            if (!array && var != counter) continue;
            Expr *scalar = ir_var(cx, ir_rename(cx, &own, var));
            if (!array) {
                ir_assign(cx, &body, span, scalar,
                          ir_binary(cx, OP_ADD, first, ir_binary(cx, OP_MUL, lane, LOOP_STEP(lanes->loop))));
                continue;
            }
            Expr *element = ir_at(cx, ir_var(cx, array), lane);
            if (segment.repeats || map_get_at(&loaded, var))
                ir_assign(cx, &body, span, scalar, ir_cast(cx, var->type, element));
            if (map_get_at(&assigned, var)) ir_assign(cx, &saves, span, element, ir_cast(cx, element->type, scalar));
            map_set_at(&cx->arena, &loaded, var, var);
        }
        ir_extend(cx, &body, ir_copy_block(cx, segment.loop->body, &own));
        ir_extend(cx, &body, saves);
        segment.loop->body = ir_copy_block(cx, body, NULL);
    }
}

Var *first_lane(Context *cx, const Lanes *lanes) {
    const Var *counter = lanes->loop->loop.counter;
    Var *first = ir_new_var(cx, arena_format(&cx->arena, "first_%s", counter->name), T_I64);
    first->bounded = true;
    first->bounds = counter->bounded ? counter->bounds : (Interval){type_lowest(T_I64), type_highest(T_I64)};
    BigInt highest = type_highest(T_I64) - lanes->count * interval_of(LOOP_STEP(lanes->loop)).high;
    if (first->bounds.high > highest) first->bounds.high = highest;
    return first;
}

Expr *whole_groups(const Lanes *lanes, Block *out) {
    Context *cx = lanes->cx;
    Exprs args = EXPRS(cx, LOOP_START(lanes->loop), LOOP_STOP(lanes->loop), ir_i64(cx, lanes->count));
    return ir_let(cx, out, lanes->loop->span, "lanes_stop", ir_support_call(cx, "ndt_whole_groups", T_I64, 0, args));
}
