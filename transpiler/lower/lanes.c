// Runs a group of a prange's iterations in step, which their independence allows.
//
// The body is cut into segments, and each becomes a loop over the lanes. A variable that lives from one segment to
// another gets an array with an element for each lane. On the CPU the cuts are at the user's inner loops, which move
// outside the lanes, so that the innermost loops are ones that a C compiler can vectorise; each lane still does its
// own arithmetic in the order written. On the GPU the cuts are before stores, so that a thread's loads overlap.
#include "lower/passes.h"

typedef struct {
    Stmt *loop;
    bool repeats; // it is inside one of the user's loops
} Segment;

typedef struct {
    Context *cx;
    Stmt *loop;
    int count;
    const char *pragma;
    Map varying; // what may differ between lanes
    Map arrays;  // from a variable to its lanes
    VEC(Segment) segments;
} Lanes;

static bool holds_loop(Stmt *stmt) {
    return ir_has(ir_block_of(&stmt), STMT_FOR) || ir_has(ir_block_of(&stmt), STMT_WHILE);
}

static bool is_uniform(const Lanes *lanes, const Stmt *stmt) {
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

static Lanes start_lanes(Context *cx, Stmt *loop, int count, const char *pragma) {
    Lanes lanes = {cx, loop, count, pragma, ir_assigned_vars(cx, ir_block_of(&loop))};
    ir_visit_stmts(loop->body, keep_uniform_counter, &lanes);
    return lanes;
}

typedef struct {
    Lanes lanes;
    bool suits;
} Judge;

// Lanes should read one element, or neighbouring ones.
static bool judge_access(Expr *expr, void *data) {
    Judge *judge = data;
    const Lanes *lanes = &judge->lanes;
    if (expr->kind != EXPR_ELEMENT && expr->kind != EXPR_AT) return true;
    EACH(arg, expr->args) {
        bool is_last = arg_index + 1 == expr->args.count;
        while (is_last && arg->kind == EXPR_BINARY && (arg->op == OP_ADD || arg->op == OP_SUB) &&
               !is_invariant(arg, &lanes->varying)) {
            int side = arg->op == OP_ADD && is_invariant(ARG(arg, 0), &lanes->varying);
            if (!is_invariant(ARG(arg, !side), &lanes->varying)) break;
            arg = ARG(arg, side);
        }
        judge->suits &= is_invariant(arg, &lanes->varying) ||
                        (is_last && arg->kind == EXPR_VAR && arg->var == lanes->loop->loop.counter);
    }
    return true;
}

static void judge_block(Judge *judge, Block block, bool masked) {
    EACH(stmt, block) {
        if (!holds_loop(stmt)) continue;
        bool uniform = is_uniform(&judge->lanes, stmt);
        if (stmt->kind == STMT_IF) {
            judge->suits &= !ir_escapes_by(ir_block_of(&stmt), STMT_BREAK);
            judge_block(judge, stmt->body, masked || !uniform);
            judge_block(judge, stmt->orelse, masked || !uniform);
        } else if (masked || stmt->kind == STMT_WHILE || ir_escapes_by(stmt->body, STMT_BREAK)) {
            // Lanes that have finished must be blended out, which only pays for plain arithmetic.
            judge->suits &= (uniform || stmt->kind == STMT_WHILE) &&
                            !(ir_block_effects(stmt->body) & (EFFECT_LOOPS | EFFECT_READS | EFFECT_WRITES));
            EACH(expr, stmt->exprs) judge->suits &= !(ir_expr_effects(expr) & EFFECT_READS);
        } else {
            judge->suits &= uniform;
            ir_visit_exprs(stmt->body, judge_access, judge);
            judge_block(judge, stmt->body, false);
        }
    }
}

static bool judge_call(Expr *expr, void *judge) {
    ((Judge *)judge)->suits &=
        expr->kind != EXPR_CALL || !(expr->function->effects & (EFFECT_LOOPS | EFFECT_READS | EFFECT_WRITES));
    return true;
}

static bool find_long_loop(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_WHILE || (stmt->kind == STMT_FOR && !is_short_loop(stmt));
    return true;
}

bool suits_lanes(Context *cx, Stmt *loop) {
    Judge judge = {start_lanes(cx, loop, VECTOR_LANES, NULL), false};
    ir_visit_stmts(loop->body, find_long_loop, &judge.suits);
    if (ir_block_effects(loop->body) & (EFFECT_FAILS | EFFECT_SCALAR) || ir_has(loop->body, STMT_CONTINUE))
        return false;
    EACH(entry, judge.lanes.varying.entries) {
        const Var *var = entry.key;
        judge.suits &= !var->addressed && var->type->kind != TYPE_BUFFER && !type_refers(var->type);
    }
    ir_visit_exprs(loop->body, judge_call, &judge);
    judge_block(&judge, loop->body, false);
    return judge.suits;
}

static Stmt *lane_loop(const Lanes *lanes, Block *out) {
    Context *cx = lanes->cx;
    Var *lane = ir_new_var(cx, "lane", T_I64);
    lane->bounded = true;
    lane->bounds = (Interval){0, lanes->count - 1};
    Stmt *loop = ir_for(cx, out, lanes->loop->span, lane, ir_i64(cx, 0), ir_i64(cx, lanes->count), ir_i64(cx, 1));
    loop->loop.shaped = true;
    return loop;
}

static void add_segment(Lanes *lanes, Block *out, Block *pending, bool repeats) {
    if (!pending->count) return;
    Stmt *loop = lane_loop(lanes, out);
    loop->body = *pending;
    loop->loop.pragma = lanes->pragma;
    PUSH(&lanes->cx->arena, lanes->segments, {loop, repeats});
    *pending = (Block){0};
}

static Var *new_mask(Lanes *lanes, Block *pending, Span span, const char *name, Var *outer, Expr *condition) {
    Var *mask =
        ir_let(lanes->cx, pending, span, name, ir_and(lanes->cx, outer ? ir_var(lanes->cx, outer) : NULL, condition))
            ->var;
    map_set_at(&lanes->cx->arena, &lanes->varying, mask, mask);
    return mask;
}

// The loop runs while any lane is live in it.
static void spread_divergent(Lanes *lanes, Block *out, Block *pending, Stmt *loop, Var *mask, bool repeats) {
    Context *cx = lanes->cx;
    Span span = loop->span;
    Var *live = new_mask(lanes, pending, span, "live", mask, ir_int(cx, T_BOOL, true));
    add_segment(lanes, out, pending, repeats);
    Block turn = {0};
    if (loop->kind == STMT_WHILE && !ir_is_int(loop->exprs.items[0], 1)) {
        ir_add(cx, &ir_if(cx, &turn, span, ir_unary(cx, OP_NOT, loop->exprs.items[0]))->body, STMT_BREAK, span,
               NO_EXPRS);
        loop->exprs.items[0] = ir_int(cx, T_BOOL, true);
    }
    ir_extend(cx, &turn, loop->body);
    loop->body = (Block){0};
    ir_if(cx, pending, span, ir_var(cx, live))->body = break_by_flag(cx, turn, live);
    add_segment(lanes, &loop->body, pending, true);
    Expr *any = ir_let(cx, &loop->body, span, "any_live", ir_zero(cx, T_I32));
    ir_assign(cx, pending, span, any, ir_binary(cx, OP_BIT_OR, any, ir_cast(cx, T_I32, ir_var(cx, live))));
    add_segment(lanes, &loop->body, pending, true);
    LAST(loop->body)->loop.pragma = NULL;
    ir_add(cx, &ir_if(cx, &loop->body, span, ir_binary(cx, OP_EQ, any, ir_zero(cx, T_I32)))->body, STMT_BREAK, span,
           NO_EXPRS);
    PUSH(&cx->arena, *out, loop);
}

static Block spread_apart(Lanes *lanes, Block block, Var *mask, bool repeats);

static void spread(Lanes *lanes, Block *out, Block *pending, Block block, Var *mask, bool repeats) {
    Context *cx = lanes->cx;
    EACH(stmt, block) {
        if (!holds_loop(stmt)) {
            ir_extend(cx, mask ? &ir_if(cx, pending, stmt->span, ir_var(cx, mask))->body : pending, ir_block_of(&stmt));
        } else if (stmt->kind == STMT_IF && !is_uniform(lanes, stmt)) {
            Var *taken = new_mask(lanes, pending, stmt->span, "taken", mask, stmt->exprs.items[0]);
            Var *other = new_mask(lanes, pending, stmt->span, "other", mask, ir_unary(cx, OP_NOT, ir_var(cx, taken)));
            spread(lanes, out, pending, stmt->body, taken, repeats);
            spread(lanes, out, pending, stmt->orelse, other, repeats);
        } else if (stmt->kind != STMT_IF &&
                   (mask || stmt->kind == STMT_WHILE || ir_escapes_by(stmt->body, STMT_BREAK))) {
            spread_divergent(lanes, out, pending, stmt, mask, repeats);
        } else {
            add_segment(lanes, out, pending, repeats);
            stmt->body = spread_apart(lanes, stmt->body, mask, repeats || stmt->kind == STMT_FOR);
            stmt->orelse = spread_apart(lanes, stmt->orelse, mask, repeats);
            PUSH(&cx->arena, *out, stmt);
        }
    }
}

static Block spread_apart(Lanes *lanes, Block block, Var *mask, bool repeats) {
    Block out = {0}, pending = {0};
    spread(lanes, &out, &pending, block, mask, repeats);
    add_segment(lanes, &out, &pending, repeats);
    return out;
}

// A bool is kept in 32 bits, so that it shares a vector's shape with what it selects.
static Var *lane_array(const Lanes *lanes, Block *out, const Var *var) {
    Context *cx = lanes->cx;
    const Type *type = type_buffer(cx, var->type == T_BOOL ? T_I32 : var->type, lanes->count);
    Var *array = ir_new_var(cx, arena_format(&cx->arena, "%s_lanes", var->name), type);
    ir_assign(cx, out, lanes->loop->span, ir_var(cx, array), ir_zero(cx, type))->assign.declares = true;
    return array;
}

// Gives each segment scalars of its own, loaded from the lanes' arrays at its start and saved at its end.
static void connect_segments(Lanes *lanes, Block *declarations, Expr *first) {
    Context *cx = lanes->cx;
    Map *arrays = &lanes->arrays;
    Span span = lanes->loop->span;
    Var *counter = lanes->loop->loop.counter;
    Map seen = {0}, loaded = {0};
    EACH(entry, arrays->entries) map_set_at(&cx->arena, &loaded, entry.key, entry.value);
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

// Stands for a counter's value in the first lane, which leaves room for the others.
static Var *first_lane(Context *cx, const Lanes *lanes) {
    const Var *counter = lanes->loop->loop.counter;
    Var *first = ir_new_var(cx, arena_format(&cx->arena, "first_%s", counter->name), T_I64);
    first->bounded = true;
    first->bounds = counter->bounded ? counter->bounds : (Interval){type_lowest(T_I64), type_highest(T_I64)};
    BigInt highest = type_highest(T_I64) - lanes->count * interval_of(LOOP_STEP(lanes->loop)).high;
    if (first->bounds.high > highest) first->bounds.high = highest;
    return first;
}

static Expr *whole_groups(const Lanes *lanes, Block *out) {
    Context *cx = lanes->cx;
    Exprs args = EXPRS(cx, LOOP_START(lanes->loop), LOOP_STOP(lanes->loop), ir_i64(cx, lanes->count));
    return ir_let(cx, out, lanes->loop->span, "lanes_stop", ir_c_call(cx, "ndt_whole_groups", T_I64, 0, args));
}

Expr *run_in_lanes(Context *cx, Block *out, Stmt *loop) {
    Lanes lanes = start_lanes(cx, loop, VECTOR_LANES, "omp simd");
    Span span = loop->span;
    Expr *width = ir_i64(cx, lanes.count), *end = whole_groups(&lanes, out);
    if (loop->loop.reductions.count) out = &ir_if(cx, out, span, ir_binary(cx, OP_LT, LOOP_START(loop), end))->body;
    Block after = {0};
    EACH(reduction, loop->loop.reductions) {
        Expr *array = ir_var(cx, lane_array(&lanes, out, reduction.var)), *total = ir_var(cx, reduction.var);
        map_set_at(&cx->arena, &lanes.arrays, reduction.var, array->var);
        Stmt *fill = lane_loop(&lanes, out);
        ir_assign(cx, &fill->body, span, ir_at(cx, array, ir_var(cx, fill->loop.counter)),
                  ir_cast(cx, array->type->element, reduction_identity(cx, reduction)));
        // Folding by halves is itself a few vector operations.
        for (int half = lanes.count / 2; half; half /= 2) {
            Stmt *fold = lane_loop(&lanes, &after);
            LOOP_STOP(fold) = ir_i64(cx, half);
            Expr *lane = ir_var(cx, fold->loop.counter), *low = ir_at(cx, array, lane);
            ir_assign(
                cx, &fold->body, span, low,
                reduction_combine(cx, reduction, low, ir_at(cx, array, ir_binary(cx, OP_ADD, lane, LOOP_STOP(fold)))));
        }
        ir_assign(cx, &after, span, total, reduction_combine(cx, reduction, total, ir_at(cx, array, ir_i64(cx, 0))));
    }
    Stmt *groups = ir_for(cx, out, span, first_lane(cx, &lanes), LOOP_START(loop), end, width);
    Block segments = spread_apart(&lanes, drop_dead_assignments(cx, loop->body, true), NULL, false);
    connect_segments(&lanes, &groups->body, ir_var(cx, groups->loop.counter));
    ir_extend(cx, &groups->body, segments);
    ir_extend(cx, out, after);
    return end;
}

typedef struct {
    Lanes *lanes;
    Block *declarations;
    Block segments, pending;
    Map in_order; // what one iteration may take from the one before
} Batcher;

static bool needs_order(const Batcher *b, const Expr *expr) {
    EACH(arg, expr->args)
        if (needs_order(b, arg)) return true;
    return expr->kind == EXPR_VAR && map_get_at(&b->in_order, expr->var);
}

static Expr *batch_array(Batcher *b, Var *var) {
    Lanes *lanes = b->lanes;
    Var *array = lane_array(lanes, b->declarations, var);
    map_set_at(&lanes->cx->arena, &lanes->varying, var, var);
    map_set_at(&lanes->cx->arena, &lanes->arrays, var, array);
    return ir_var(lanes->cx, array);
}

// An exact f32 root or quotient has a branch to a slow path, which stops the GPU from overlapping anything across it.
// Done for all lanes at once, they share one branch.
static void batch_operations(Batcher *b, Expr *expr) {
    Context *cx = b->lanes->cx;
    Span span = b->lanes->loop->span;
    bool conditional = expr->kind == EXPR_SELECT || (expr->kind == EXPR_BINARY && is_logical(expr->op));
    EACH(arg, expr->args)
        if (!conditional || !arg_index) batch_operations(b, arg);
    bool is_root = expr->kind == EXPR_INTRINSIC && same_text(expr->intrinsic->name, "sqrt");
    if (expr->type != T_F32 || !(is_root || (expr->kind == EXPR_BINARY && expr->op == OP_DIV)) ||
        needs_order(b, expr) || is_invariant(expr, &b->lanes->varying))
        return;
    Var *result = ir_new_var(cx, is_root ? "root" : "quotient", T_F32);
    Exprs arrays = EXPRS(cx, batch_array(b, result));
    EACH(arg, expr->args) PUSH(&cx->arena, arrays, batch_array(b, ir_let(cx, &b->pending, span, "operand", arg)->var));
    add_segment(b->lanes, &b->segments, &b->pending, false);
    ir_add(cx, &b->segments, STMT_EVAL, span,
           EXPRS(cx, ir_c_call(cx, is_root ? "ndt_sqrt_lanes" : "ndt_divide_lanes", T_VOID, EFFECT_WRITES, arrays)));
    *expr = *ir_var(cx, result);
}

Expr *run_batched(Context *cx, Block *out, Stmt *copy, Stmt *original) {
    enum { BATCH = 4 };
    Lanes lanes = start_lanes(cx, copy, BATCH, "unroll");
    Block declarations = {0}, ordered = {0};
    Batcher b = {&lanes, &declarations};
    if (!ir_is_int(LOOP_STEP(copy), 1) ||
        ir_block_effects(copy->body) & (EFFECT_LOOPS | EFFECT_DEVICE | EFFECTS_ORDERED))
        return LOOP_START(original);
    for (StmtKind jump = STMT_BREAK; jump <= STMT_RETURN; jump++)
        if (ir_has(copy->body, jump)) return LOOP_START(original);
    Map assignments = count_assignments(cx, copy->body), outliving = ir_assigned_vars(cx, original->body);
    EACH(entry, assignments.entries) {
        const Var *var = entry.key;
        if (var->addressed || var->type->kind == TYPE_BUFFER) return LOOP_START(original);
        if (map_get_at(&outliving, var) || count_of(&assignments, var) > 1)
            map_set_at(&cx->arena, &b.in_order, var, &b);
    }
    EACH(stmt, copy->body) {
        if (stmt->kind == STMT_ASSIGN) batch_operations(&b, LAST(stmt->exprs));
        if (stmt->kind == STMT_ASSIGN && !needs_order(&b, stmt->exprs.items[0]) &&
            !needs_order(&b, LAST(stmt->exprs))) {
            PUSH(&cx->arena, b.pending, stmt);
            continue;
        }
        PUSH(&cx->arena, ordered, stmt);
        EACH(entry, ir_assigned_vars(cx, ir_block_of(&stmt)).entries)
            map_set_at(&cx->arena, &b.in_order, entry.key, &b);
    }
    if (!b.segments.count) return LOOP_START(original);
    ir_extend(cx, &b.pending, ordered);
    add_segment(&lanes, &b.segments, &b.pending, false);
    Expr *end = whole_groups(&lanes, out);
    Stmt *batches = ir_for(cx, out, copy->span, first_lane(cx, &lanes), LOOP_START(copy), end, ir_i64(cx, BATCH));
    connect_segments(&lanes, &declarations, ir_var(cx, batches->loop.counter));
    ir_extend(cx, &declarations, b.segments);
    batches->body = declarations;
    original->loop.pragma = "unroll 1";
    return end;
}

bool run_interleaved(Context *cx, Block *out, Stmt *loop, int count) {
    Lanes lanes = start_lanes(cx, loop, count, "unroll");
    if (ir_escapes_by(loop->body, STMT_CONTINUE)) return false;
    EACH(entry, lanes.varying.entries)
        if (((const Var *)entry.key)->addressed || ((const Var *)entry.key)->type->kind == TYPE_BUFFER) return false;
    Batcher b = {&lanes, out};
    EACH(reduction, loop->loop.reductions) { // one variable serves all lanes
        map_set_at(&cx->arena, &lanes.varying, reduction.var, NULL);
        map_set_at(&cx->arena, &b.in_order, reduction.var, &b);
    }
    EACH(stmt, loop->body) {
        bool stores = stmt->kind == STMT_ASSIGN && !ir_place_var(stmt->exprs.items[0]);
        if (stmt->kind == STMT_ASSIGN) batch_operations(&b, LAST(stmt->exprs));
        if (stores && LAST(stmt->exprs)->kind != EXPR_VAR) {
            LAST(stmt->exprs) = ir_let(cx, &b.pending, stmt->span, "stored", LAST(stmt->exprs));
            map_set_at(&cx->arena, &lanes.varying, LAST(stmt->exprs)->var, stmt);
        }
        if (ir_block_effects(ir_block_of(&stmt)) & EFFECT_WRITES) add_segment(&lanes, &b.segments, &b.pending, false);
        PUSH(&cx->arena, b.pending, stmt);
        if (stores) add_segment(&lanes, &b.segments, &b.pending, false);
    }
    add_segment(&lanes, &b.segments, &b.pending, false);
    Var *first = first_lane(cx, &lanes);
    ir_assign(cx, out, loop->span, ir_var(cx, first), LOOP_START(loop));
    connect_segments(&lanes, out, ir_var(cx, first));
    ir_extend(cx, out, b.segments);
    return true;
}
