// Puts a copy of a checked function in the form that the other passes expect: a loop's bounds are cheap and invariant,
// its step cannot overflow, a prange steps by 1, and reductions of 16-bit floats accumulate in f32.
//
//     for i in prange(a, b, 3):                 count = len(range(a, b, 3))
//         x[i] = 0                  becomes     for i_iteration in prange(count):
//                                                   i = a + i_iteration * 3
//                                                   x[i] = 0
#include "lower/shape.h"

static bool is_cheap(const Expr *expr) {
    EACH(arg, expr->args)
        if (!is_cheap(arg)) return false;
    return expr->kind != EXPR_INTRINSIC &&
           (expr->kind != EXPR_BINARY || expr->op == OP_ADD || expr->op == OP_SUB || expr->op == OP_MUL);
}

// This serves where C's `i += step` could overflow, and for a prange, which is divided by position.
void count_iterations(Context *cx, Stmt *loop, Block *out) {
    Var *iteration = ir_new_var(cx, arena_format(&cx->arena, "%s_iteration", loop->loop.counter->name), T_I64);
    Expr *count = bounded_let(cx, out, loop->span, "count", ir_apply(cx, MEANS_RANGE_COUNT, T_I64, loop->exprs));
    iteration->bounded = true;
    iteration->bounds = (Interval){0, interval_of(count).high - 1};

    Block body = {0};
    ir_assign(cx, &body, loop->span, ir_var(cx, loop->loop.counter),
              ir_binary(cx, OP_ADD, LOOP_START(loop), ir_binary(cx, OP_MUL, ir_var(cx, iteration), LOOP_STEP(loop))));
    ir_extend(cx, &body, loop->body);
    loop->body = ir_copy_block(cx, body, NULL);
    loop->loop.counter = iteration;
    loop->loop.is_normalized = true;
    loop->exprs = EXPRS(cx, ir_i64(cx, 0), count, ir_i64(cx, 1));
}

static bool skip_narrowing(Expr *expr, void *unused) {
    (void)unused;
    while (expr->kind == EXPR_CAST && ARG(expr, 0)->type == expr->type) *expr = *ARG(expr, 0);
    return true;
}

static bool widen_update(Stmt *stmt, void *data) {
    Expr **exprs = stmt->exprs.items;
    if (stmt->kind == STMT_ASSIGN && exprs[0]->type != exprs[1]->type)
        exprs[1] = ir_cast(data, T_F32, exprs[1]->kind == EXPR_CAST ? ARG(exprs[1], 0) : exprs[1]);
    return true;
}

// f16 and bf16 accumulate in f32, and are rounded once at the end.
static void widen_reductions(Context *cx, Stmt *loop, Block *out) {
    Map wide = {0};
    Block after = {0};
    EACH(reduction, loop->loop.reductions) {
        if (!is_half(reduction.var->type)) continue;
        Expr *var = ir_let(cx, out, loop->span, reduction.var->name, ir_cast(cx, T_F32, ir_var(cx, reduction.var)));
        map_set_at(&cx->arena, &wide, reduction.var, var);
        ir_assign(cx, &after, loop->span, ir_var(cx, reduction.var), ir_cast(cx, reduction.var->type, var));
    }

    Block widened = after.count ? ir_copy_block(cx, ir_block_of(&loop), &wide) : ir_block_of(&loop);
    if (after.count) {
        ir_visit_stmts(widened, widen_update, cx);
        ir_visit_exprs(widened, skip_narrowing, NULL);
    }
    ir_extend(cx, out, widened);
    ir_extend(cx, out, after);
}

static Block widen_outermost(Context *cx, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        if (stmt->kind == STMT_FOR)
            widen_reductions(cx, stmt, &out);
        else
            PUSH(&cx->arena, out, stmt);
    }
    EACH(stmt, out) {
        stmt->body = widen_outermost(cx, stmt->body);
        stmt->orelse = widen_outermost(cx, stmt->orelse);
    }
    return out;
}

static void normalize_loop(Stmt *stmt, Block *out, void *data) {
    static const char *const names[] = {"start", "stop", "step"};
    const Lowerer *l = data;
    Context *cx = l->cx;
    if (stmt->kind == STMT_FOR) {
        Map changing = ir_assigned_vars(cx, stmt->body);
        EACH(bound, stmt->exprs)
            if (!is_cheap(bound) || !is_invariant(bound, &changing))
                stmt->exprs.items[bound_index] = bounded_let(cx, out, stmt->span, names[bound_index], bound);

        const Expr *step = LOOP_STEP(stmt);
        Interval stop = interval_of(LOOP_STOP(stmt));
        Interval steps = interval_of(step);
        bool steps_safely = steps.low > 0 ? type_holds(T_I64, stop.high - 1 + steps.high)
                                          : step->kind == EXPR_CONST && type_holds(T_I64, stop.low + 1 + step->integer);
        // The trip count for a step that is not constant would take a division, so such a loop saturates instead.
        stmt->loop.saturates = !steps_safely && !stmt->loop.parallel && steps.low > 0 && step->kind != EXPR_CONST;
        // A grid reaches past the end of its range, so it needs room there.
        bool cramped = is_cuda(l) && interval_of(LOOP_START(stmt)).high >> 62 > 0 && stop.high >> 62 > 0;
        bool needs_count =
            stmt->loop.parallel ? !ir_is_int(step, 1) || cramped : !steps_safely && !stmt->loop.saturates;
        if (needs_count) count_iterations(cx, stmt, out);
    }
    PUSH(&cx->arena, *out, stmt);
}

Function *prepared_copy(Lowerer *l, const Function *function) {
    Context *cx = l->cx;
    Function *copy = ir_private_copy(cx, function);
    if (function->is_outlined) return copy;
    size_stack_guard(l, copy, function);
    copy->body = widen_outermost(cx, drop_dead_assignments(cx, copy->body));
    find_bounds(cx, copy);
    copy->body = ir_rewrite(cx, copy->body, normalize_loop, l);
    return copy;
}

Expr *extreme_bound(Context *cx, Meaning which, Expr *a, Expr *b) {
    return ir_apply(cx, which, T_I64, EXPRS(cx, ir_copy_expr(cx, a, NULL), ir_copy_expr(cx, b, NULL)));
}

Stmt *counted_loop(Context *cx, Block *out, Span span, const char *name, Expr *start, Expr *stop, Schedule schedule) {
    Var *counter = ir_new_var(cx, name, T_I64);
    counter->bounded = true;
    counter->bounds = (Interval){interval_of(start).low, interval_of(stop).high - 1};
    Stmt *loop = ir_for(cx, out, span, counter, start, stop, ir_i64(cx, 1));
    loop->loop.shaped = true;
    loop->loop.schedule = schedule;
    return loop;
}
