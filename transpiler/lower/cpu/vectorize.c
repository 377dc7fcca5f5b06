// Runs a prange in vector lanes on the CPU. The user's inner loops move outside the lanes, so that the innermost loops
// are ones that a C compiler can vectorise. Each lane still does its own arithmetic in the order written.
//
//     for i in prange(n):                     for first_i in range(0, lanes_stop, 32):
//         s = 0                                   for lane in range(32): s_lanes[lane] = 0
//         for k in range(m):      becomes         for k in range(m):
//             s += a[k, i]                            for lane in range(32): s_lanes[lane] += a[k, first_i + lane]
//         y[i] = s                                for lane in range(32): y[first_i + lane] = s_lanes[lane]
#include "lower/lanes.h"
#include "lower/shape.h"
#include "transform/inline.h"

typedef struct {
    Lanes lanes;
    bool suits;
    int scattered; // how many accesses in the inner loops would move each lane on its own
    bool is_divergent, is_scalar, has_recurrence, has_prange;
    double cost; // of one iteration of each of the innermost loops
} Judge;

bool is_dense_access(const Expr *expr, const Stmt *loop, const Map *varying) {
    bool is_dense = true;
    EACH(arg, expr->args) {
        bool is_last =
            expr->kind == EXPR_ELEMENT && loop->loop.is_transposed ? arg_index == 1 : arg_index + 1 == expr->args.count;
        while (is_last && arg->kind == EXPR_BINARY && (arg->op == OP_ADD || arg->op == OP_SUB) &&
               !is_invariant(arg, varying)) {
            int side = arg->op == OP_ADD && is_invariant(ARG(arg, 0), varying);
            if (!is_invariant(ARG(arg, !side), varying)) break;
            arg = ARG(arg, side);
        }
        is_dense &= is_invariant(arg, varying) || (is_last && arg->kind == EXPR_VAR && arg->var == loop->loop.counter);
    }
    return is_dense;
}

static bool judge_access(Expr *expr, void *data) {
    Judge *judge = data;
    if (expr->kind == EXPR_ELEMENT || expr->kind == EXPR_AT)
        judge->scattered += !is_dense_access(expr, judge->lanes.loop, &judge->lanes.varying);
    return true;
}

// Whether each iteration of a serial loop waits for a float from the one before, in a variable or in memory. The C
// compiler vectorises a reduction of integers by itself.
static bool has_recurrence(Context *cx, const Stmt *loop) {
    EACH(entry, exposed_vars(cx, loop->body).entries)
        if (is_float(((const Var *)entry.key)->type)) return !loop->loop.parallel;
    return !loop->loop.parallel && ir_block_effects(loop->body) & EFFECT_WRITES;
}

static void judge_block(Judge *judge, Block block, bool masked) {
    EACH(stmt, block) {
        if (!ir_has_loop(ir_block_of(&stmt))) continue;
        bool uniform = is_uniform(&judge->lanes, stmt);
        if (stmt->kind != STMT_IF) judge->is_scalar |= (ir_block_effects(ir_block_of(&stmt)) & EFFECT_SCALAR) != 0;
        if (stmt->kind == STMT_IF) {
            judge->suits &= !ir_escapes_by(ir_block_of(&stmt), STMT_BREAK);
            judge_block(judge, stmt->body, masked || !uniform);
            judge_block(judge, stmt->orelse, masked || !uniform);
        } else if (masked || stmt->kind == STMT_WHILE || ir_escapes_by(stmt->body, STMT_BREAK)) {
            judge->is_divergent = true;
            // A loop of a fixed length under a test of the data may be rare, and then nearly all its lanes are idle.
            judge->suits &= stmt->kind == STMT_WHILE || ir_escapes_by(stmt->body, STMT_BREAK) || is_short_loop(stmt);
            // Lanes that have finished must be blended out, which only pays for plain arithmetic.
            judge->suits &= (uniform || stmt->kind == STMT_WHILE) &&
                            !(ir_block_effects(stmt->body) & (EFFECT_LOOPS | EFFECT_READS | EFFECT_WRITES));
            EACH(expr, stmt->exprs) judge->suits &= !(ir_expr_effects(expr) & EFFECT_READS);
        } else {
            judge->suits &= uniform;
            bool is_innermost = !(ir_block_effects(stmt->body) & EFFECT_LOOPS);
            EACH(inner, stmt->body)
                if (!ir_has(ir_block_of(&inner), STMT_FOR) || inner->kind == STMT_IF)
                    ir_visit_exprs(ir_block_of(&inner), judge_access, judge);
            judge->has_prange |= stmt->loop.parallel && !is_short_loop(stmt);
            judge->has_recurrence |= !is_short_loop(stmt) && has_recurrence(judge->lanes.cx, stmt);
            if (is_innermost) judge->cost += ir_cost(stmt->body);
            judge_block(judge, stmt->body, false);
        }
    }
}

static bool judge_call(Expr *expr, void *judge) {
    ((Judge *)judge)->suits &=
        expr->kind != EXPR_CALL || !(expr->function->effects & (EFFECT_LOOPS | EFFECT_READS | EFFECT_WRITES));
    return true;
}

Lockstep choose_lockstep(Context *cx, Stmt *loop) {
    enum { COST_OF_A_GATHER = 24, LONGEST_JAMMED = 64 };
    loop->body = hoist_loads(cx, loop->body);
    Judge judge = {start_lanes(cx, loop, VECTOR_LANES, UNSCHEDULED), has_long_loop(loop->body, is_short_loop)};
    if (ir_block_effects(loop->body) & EFFECT_FAILS || ir_has(loop->body, STMT_CONTINUE) ||
        makes_local_array(loop->body))
        return LOCKSTEP_NONE;
    EACH(entry, judge.lanes.varying.entries) {
        const Var *var = entry.key;
        judge.suits &= !ir_lives_in_memory(var) && !type_refers(var->type);
    }
    ir_visit_exprs(loop->body, judge_call, &judge);
    judge_block(&judge, loop->body, false);
    if (!judge.suits) return LOCKSTEP_NONE;

    bool gathers_pay = !judge.has_prange && judge.cost >= COST_OF_A_GATHER * judge.scattered;
    if (!judge.is_scalar && (!judge.scattered || gathers_pay)) return LOCKSTEP_SIMD;
    bool jams = judge.has_recurrence && !judge.is_divergent && !judge.has_prange && !judge.is_scalar &&
                judge.cost <= LONGEST_JAMMED;
    return jams ? LOCKSTEP_SCALARS : LOCKSTEP_NONE;
}

static Var *new_mask(Lanes *lanes, Block *pending, Span span, const char *name, Var *outer, Expr *condition) {
    Var *mask =
        ir_let(lanes->cx, pending, span, name, ir_and(lanes->cx, outer ? ir_var(lanes->cx, outer) : NULL, condition))
            ->var;
    map_set_at(&lanes->cx->arena, &lanes->varying, mask, mask);
    return mask;
}

// Ends the `pending` segment, and gives an i32 that is 0 if the mask holds in no lane.
static Expr *any_lane(Lanes *lanes, Block *out, Block *pending, Span span, Var *mask, bool repeats) {
    Context *cx = lanes->cx;
    add_segment(lanes, out, pending, repeats);
    Expr *any = ir_let(cx, out, span, arena_format(&cx->arena, "any_%s", mask->name), ir_zero(cx, T_I32));
    ir_assign(cx, pending, span, any, ir_binary(cx, OP_BIT_OR, any, ir_cast(cx, T_I32, ir_var(cx, mask))));
    add_segment(lanes, out, pending, repeats);
    LAST(*out)->loop.schedule = UNSCHEDULED;
    return any;
}

// Spreads a loop whose trip count differs between lanes. It runs while any lane is live in it.
static void spread_divergent(Lanes *lanes, Block *out, Block *pending, Stmt *loop, Var *mask, bool repeats) {
    Context *cx = lanes->cx;
    Span span = loop->span;
    Var *live = new_mask(lanes, pending, span, "live", mask, ir_int(cx, T_BOOL, true));
    add_segment(lanes, out, pending, repeats);

    Block iteration = {0};
    if (loop->kind == STMT_WHILE && !ir_is_int(loop->exprs.items[0], 1)) {
        ir_break_unless(cx, &iteration, span, loop->exprs.items[0]);
        loop->exprs.items[0] = ir_int(cx, T_BOOL, true);
    }
    ir_extend(cx, &iteration, loop->body);
    loop->body = (Block){0};
    ir_if(cx, pending, span, ir_var(cx, live))->body = break_by_flag(cx, iteration, live);
    Expr *any = any_lane(lanes, &loop->body, pending, span, live, true);
    ir_add(cx, &ir_if(cx, &loop->body, span, ir_binary(cx, OP_EQ, any, ir_zero(cx, T_I32)))->body, STMT_BREAK, span,
           NO_EXPRS);
    PUSH(&cx->arena, *out, loop);
}

static Block spread_apart(Lanes *lanes, Block block, Var *mask, bool repeats);

// Adds code that runs in the lanes of `mask`, and is skipped where that has none.
static void add_skippable(Lanes *lanes, Block *out, Block *pending, Span span, Block code, Var *mask, bool repeats) {
    Context *cx = lanes->cx;
    Expr *any = any_lane(lanes, out, pending, span, mask, repeats);
    Block *taken = &ir_if(cx, out, span, ir_cast(cx, T_BOOL, any))->body;
    ir_if(cx, pending, span, ir_var(cx, mask))->body = code;
    add_segment(lanes, taken, pending, repeats);
}

// Cuts a block into segments at its loops. `mask`, if there is one, says which lanes run the block.
static void spread(Lanes *lanes, Block *out, Block *pending, Block block, Var *mask, bool repeats) {
    Context *cx = lanes->cx;
    EACH(stmt, block) {
        if (is_failure_test(stmt)) {
            add_failure_test(lanes, out, pending, stmt);
        } else if (is_costly_branch(stmt) && !is_uniform(lanes, stmt)) {
            Var *taken = new_mask(lanes, pending, stmt->span, "taken", mask, stmt->exprs.items[0]);
            add_skippable(lanes, out, pending, stmt->span, stmt->body, taken, repeats);
        } else if (!ir_has_loop(ir_block_of(&stmt))) {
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

// Combines the lanes of `array` into the first. Folding by halves is itself a few vector operations, once it is
// unrolled.
static void fold_lanes(const Lanes *lanes, Block *out, Reduction reduction, Expr *array) {
    Context *cx = lanes->cx;
    Span span = lanes->loop->span;
    int levels = __builtin_ctz((unsigned)lanes->count);
    Expr *level = ir_var(cx, ir_new_var(cx, "level", T_I64)), *width = ir_i64(cx, lanes->count / 2);
    level->var->bounded = true;
    level->var->bounds = (Interval){0, levels - 1};
    Stmt *halving = ir_for(cx, out, span, level->var, ir_i64(cx, 0), ir_i64(cx, levels), ir_i64(cx, 1));
    halving->loop.shaped = true;
    halving->loop.unroll = levels;
    Expr *half = bounded_let(cx, &halving->body, span, "half", ir_binary(cx, OP_SHR, width, level));
    Stmt *fold = lane_loop(lanes, &halving->body);
    LOOP_STOP(fold) = half;
    Expr *lane = ir_var(cx, fold->loop.counter), *low = ir_at(cx, array, lane);
    ir_assign(cx, &fold->body, span, low,
              combiner_apply(cx, reduction.how, low, ir_at(cx, array, ir_binary(cx, OP_ADD, lane, half))));
}

Expr *run_in_lanes(Context *cx, Block *out, Stmt *loop, Schedule schedule, Var *first) {
    sum_each_iteration(cx, loop);
    loop->body = compensate_sums(cx, loop->body, false);
    Lanes lanes = start_lanes(cx, loop, schedule.copies ? schedule.copies : VECTOR_LANES, schedule);
    Span span = loop->span;
    Expr *width = ir_i64(cx, lanes.count), *end = whole_groups(&lanes, out);
    if (loop->loop.reductions.count) out = &ir_if(cx, out, span, ir_binary(cx, OP_LT, LOOP_START(loop), end))->body;

    // A lane's sum is cut into blocks as any other, and the lanes are added up after each.
    Stmt *groups = ir_for(cx, &(Block){0}, span, first ? first : first_lane(cx, &lanes), LOOP_START(loop), end, width);
    bool has_sum = false;
    EACH(reduction, loop->loop.reductions) has_sum |= is_float_sum(reduction);
    if (has_sum) out = &cut_into_blocks(cx, out, groups, LANE_TERMS)->body;

    Block after = {0};
    EACH(reduction, loop->loop.reductions) {
        Expr *array = ir_var(cx, lane_array(&lanes, out, reduction.var)), *total = ir_var(cx, reduction.var);
        map_set_at(&cx->arena, &lanes.arrays, reduction.var, array->var);
        Stmt *fill = lane_loop(&lanes, out);
        ir_assign(cx, &fill->body, span, ir_at(cx, array, ir_var(cx, fill->loop.counter)),
                  ir_cast(cx, array->type->element, reduction_identity(cx, reduction)));
        fold_lanes(&lanes, &after, reduction, array);
        add_partial(cx, &after, span, reduction, total, ir_at(cx, array, ir_i64(cx, 0)));
    }

    PUSH(&cx->arena, *out, groups);
    Block segments = spread_apart(&lanes, drop_dead_assignments(cx, loop->body), NULL, false);
    connect_segments(&lanes, &groups->body, ir_var(cx, groups->loop.counter));
    ir_extend(cx, &groups->body, segments);
    ir_extend(cx, out, after);
    return end;
}

// Gives the first array or pointer that every iteration stores to at its own index, or NULL.
static Expr *find_output(Context *cx, Stmt *loop) {
    Map assigned = ir_assigned_vars(cx, loop->body);
    EACH(stmt, loop->body) {
        const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
        if (!place || (place->kind != EXPR_AT && !ir_is_element(place)) || place->args.count != 2) continue;
        Expr *base = ARG(place, 0), *index = ARG(place, 1);
        if (base->kind == EXPR_VAR && base->type->kind != TYPE_BUFFER && !map_get_at(&assigned, base->var) &&
            index->kind == EXPR_VAR && index->var == loop->loop.counter && is_number(place->type))
            return ir_copy_expr(cx, base, NULL);
    }
    return NULL;
}

// In the caches, vectors that straddle two lines cost a quarter more.
Expr *run_to_cache_line(Context *cx, Block *out, Stmt *loop) {
    Expr *output = find_output(cx, loop), *start = LOOP_START(loop);
    if (!output) return start;
    Exprs args = EXPRS(cx, start, LOOP_STOP(loop), output->type->kind == TYPE_ARRAY ? ir_data(cx, output) : output,
                       ir_i64(cx, type_size(output->type->element)));
    LOOP_STOP(loop) = ir_let(cx, out, loop->span, "aligned", ir_support_call(cx, "ndt_line_start", T_I64, 0, args));
    PUSH(&cx->arena, *out, loop);
    return LOOP_STOP(loop);
}

// Some cores' prefetchers keep too few lines in flight when each array is read as one stream.
Expr *run_in_two_streams(Context *cx, Block *out, Stmt *loop) {
    Lanes lanes = start_lanes(cx, loop, VECTOR_LANES, SIMD);
    Span span = loop->span;
    Expr *start = LOOP_START(loop), *width = ir_i64(cx, lanes.count);
    Expr *half = ir_let(cx, out, span, "half",
                        ir_support_call(cx, "ndt_stream_half", T_I64, 0, EXPRS(cx, start, LOOP_STOP(loop), width)));
    Expr *middle = ir_let(cx, out, span, "middle", ir_binary(cx, OP_ADD, start, half));
    Stmt *groups = ir_for(cx, out, span, first_lane(cx, &lanes), start, middle, width);
    Expr *side = ir_var(cx, ir_new_var(cx, "side", T_I64)), *first = ir_var(cx, first_lane(cx, &lanes));
    Stmt *sides = ir_for(cx, &groups->body, span, side->var, ir_i64(cx, 0), ir_i64(cx, 2), ir_i64(cx, 1));
    groups->loop.counter->name = "group";
    ir_assign(cx, &sides->body, span, first,
              ir_binary(cx, OP_ADD, ir_var(cx, groups->loop.counter), ir_binary(cx, OP_MUL, side, half)));
    add_segment(&lanes, &sides->body, &loop->body, false);
    connect_segments(&lanes, out, first);
    return ir_binary(cx, OP_ADD, middle, half);
}

// gcc would end each row with a shorter vector and some scalars, which for a row of 50 take a quarter of its time.
void run_with_masked_end(Context *cx, Block *out, Stmt *loop, Stmt *copy, int count) {
    Span span = loop->span;
    Lanes whole = start_lanes(cx, copy, count, SIMD);
    Expr *end = whole_groups(&whole, out);
    Stmt *groups = ir_for(cx, out, span, first_lane(cx, &whole), LOOP_START(copy), end, ir_i64(cx, count));
    add_segment(&whole, &groups->body, &copy->body, false);
    connect_segments(&whole, out, ir_var(cx, groups->loop.counter));

    Block rest = {0}, masked = {0};
    Lanes last = start_lanes(cx, loop, count, SIMD);
    const Type *word = count == 8 ? T_I64 : T_I32; // as wide as the elements, so that one vector holds the test
    Expr *left = ir_let(cx, &rest, span, "left", ir_cast(cx, word, ir_binary(cx, OP_SUB, LOOP_STOP(loop), end)));
    Expr *first = ir_var(cx, first_lane(cx, &last));
    ir_assign(cx, &rest, span, first, end);
    Stmt *lanes = lane_loop(&last, &rest);
    lanes->loop.schedule = SIMD;
    Expr *lane = ir_var(cx, lanes->loop.counter);
    ir_assign(cx, &masked, span, ir_var(cx, loop->loop.counter), ir_binary(cx, OP_ADD, first, lane));
    ir_extend(cx, &masked, loop->body);
    ir_if(cx, &lanes->body, span, ir_binary(cx, OP_LT, ir_cast(cx, word, lane), left))->body = masked;
    *loop = (Stmt){STMT_IF, span, EXPRS(cx, ir_binary(cx, OP_LT, end, LOOP_STOP(loop))), ir_copy_block(cx, rest, NULL)};
}
