// Inlines the helpers that a prange calls, and sees through its views, so that each loop and each access of the nest is
// in one body.
//
//     for i in prange(n):                          for i in prange(n):
//         y[i] = dot(a[i], x)       becomes            total = 0.0
//                                                      for k in range(a.shape[1]): total += a[i, k] * x[k]
//                                                      y[i] = total
//
// A short helper that only computes on floats stays a call, which reads better, and the C compiler inlines it.
#include "transform/inline.h"
#include "transform/schedule/scheduler.h"

enum {
    MOST_INLINED_NODES = 4096, // into one prange
    LONG_HELPER_COST = 100,    // from here gcc may leave a call, and so a scalar loop
    LONGEST_ARGUMENT = 12,     // in nodes, for one that is written out wherever its parameter is used
};

typedef struct {
    Scheduler *s;
    Context *cx;
    const Stmt *loop;
    int nodes_left;
    bool has_inlined;
} Inliner;

static bool count_node(Expr *expr, void *count) {
    (void)expr;
    ++*(int *)count;
    return true;
}

static bool is_wanted(const Inliner *in, const Function *callee) {
    if (callee->inlining != INLINE_ALLOWED || callee->is_builtin || ir_is_library(callee) || callee->attributes.count ||
        callee->effects & (EFFECT_RECURSES | EFFECT_HOST | EFFECT_DEVICE))
        return false;
    EACH(entry, ir_mentioned_vars(in->cx, callee->body).entries)
        if (ir_lives_in_memory(entry.value) || !is_plain_storage(&((Var *)entry.value)->storage)) return false;
    return callee->effects & (EFFECT_READS | EFFECT_WRITES | EFFECT_LOOPS | EFFECT_FAILS) || callee->result == T_I64 ||
           callee->result == T_BOOL || (!is_for_gpu(in->s) && ir_cost(callee->body) >= LONG_HELPER_COST);
}

static bool is_short_argument(const Expr *arg) {
    return arg->kind == EXPR_VAR
               ? !ir_lives_in_memory(arg->var)
               : is_invariant(arg, &(Map){0}) && !ir_has_check(arg) && ir_size(arg) <= LONGEST_ARGUMENT &&
                     (!is_float(arg->type) || arg->kind == EXPR_CONST);
}

static Block inline_in(Inliner *in, Block block);

// Inlines the calls in an expression. One that may be skipped can be inlined only if it is itself an expression.
static void inline_calls(Inliner *in, Block *out, Span span, Expr **place, bool is_conditional) {
    Context *cx = in->cx;
    Expr *call = *place;
    guard_stack(cx, span);
    for (int i = 0; i < call->args.count; i++) {
        inline_calls(in, out, span, &ARG(call, i), is_conditional || (i && ir_is_conditional(call)));
        is_conditional |= call->kind != EXPR_CALL && ir_has_check(ARG(call, i)); // that check comes first
    }
    if (call->kind != EXPR_CALL || in->nodes_left <= 0 || !is_wanted(in, call->function)) return;

    Function *callee = ir_private_copy(cx, call->function);
    callee->body = drop_dead_assignments(cx, callee->body);
    bool is_expression = callee->body.count == 1 && callee->body.items[0]->kind == STMT_RETURN &&
                         call->type != T_VOID && !(callee->effects & EFFECTS_ORDERED);
    EACH(arg, call->args) is_expression &= is_short_argument(arg);
    int nodes = 1;
    ir_visit_exprs(callee->body, count_node, &nodes);
    if ((is_conditional && !is_expression) || nodes > in->nodes_left) return;
    in->nodes_left -= nodes;
    in->has_inlined = true;
    note_loop(cx, in->s->program, in->loop->span, NOTE_INLINED, NULL,
              "The helpers that it calls, such as '%s', are written out in it.", callee->name);

    if (is_expression) {
        Map arguments = {0};
        EACH(param, callee->params) map_set_at(&cx->arena, &arguments, param, ARG(call, param_index));
        *place = ir_copy_expr(cx, callee->body.items[0]->exprs.items[0], &arguments);
        inline_calls(in, out, span, place, is_conditional);
        return;
    }
    Block body = {0};
    EACH(arg, call->args)
        if (!is_short_argument(arg))
            ARG(call, arg_index) = ir_let(cx, out, span, callee->params.items[arg_index]->name, arg);
    *place = inline_call(cx, &body, span, call, callee, &(Map){0});
    ir_extend(cx, out, inline_in(in, body));
}

static Block inline_in(Inliner *in, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        bool follows_check = stmt->kind == STMT_WHILE || stmt->kind == STMT_ASM;
        for (int i = 0; i < stmt->exprs.count; i++) {
            Expr **expr = &stmt->exprs.items[stmt->kind == STMT_ASSIGN ? 1 - i : i]; // Python's order
            inline_calls(in, &out, stmt->span, expr, follows_check);
            follows_check |= *expr && ir_has_check(*expr);
        }
        if (stmt->kind == STMT_EVAL && (!stmt->exprs.items[0] || stmt->exprs.items[0]->kind == EXPR_VAR)) continue;
        stmt->body = inline_in(in, stmt->body);
        stmt->orelse = inline_in(in, stmt->orelse);
        PUSH(&in->cx->arena, out, stmt);
    }
    return out;
}

// Whether the view only fixes some of its array's indices, as `a[i]`, `a[:, j]` and `a.T` do.
static bool only_indexes(const Expr *view) {
    if (view->type->kind != TYPE_ARRAY || ir_has_check(view)) return false;
    if (view->kind != EXPR_VIEW) return view->kind == EXPR_ELEMENT;
    if (view->type->length != __builtin_popcount(view->view.kept)) return false;
    for (int axis = 0; axis < ARG(view, 0)->type->length; axis++) {
        const Expr *count = VIEW_COUNT(view, axis);
        bool is_whole = ir_is_int(VIEW_FIRST(view, axis), 0) && ir_is_int(VIEW_STEP(view, axis), 1) &&
                        ir_is_shape(count) && count->field.index == axis && ir_same(ARG(count, 0), ARG(view, 0));
        if (view->view.kept >> axis & 1 && !is_whole) return false;
    }
    return true;
}

static bool is_view_or_position(const Expr *value, const void *unused) {
    (void)unused;
    bool is_view = only_indexes(value) || (value->kind == EXPR_VAR && value->type->kind == TYPE_ARRAY);
    return (is_view || ir_means(value, MEANS_POSITION)) && is_invariant(value, &(Map){0});
}

static int source_axis(const Expr *view, int axis) {
    return view->kind == EXPR_VIEW ? ir_view_source(view, axis) : axis + view->args.count - 1;
}

// Rewrites an element or a length of such a view as one of its array.
static bool see_through_view(Expr *expr, void *data) {
    Inliner *in = data;
    Context *cx = in->cx;
    while ((ir_is_element(expr) || ir_is_shape(expr)) && only_indexes(ARG(expr, 0))) {
        const Expr *view = ARG(expr, 0);
        Expr *array = ARG(view, 0);
        in->has_inlined = true;
        if (ir_is_shape(expr)) {
            *expr = *ir_shape(cx, array, source_axis(view, expr->field.index));
            continue;
        }
        Exprs args = EXPRS(cx, array);
        for (int axis = 0; axis < array->type->length; axis++) {
            Expr *index = view->kind == EXPR_VIEW       ? VIEW_FIRST(view, axis)
                          : axis + 1 < view->args.count ? ARG(view, axis + 1)
                                                        : NULL;
            PUSH(&cx->arena, args, index && ir_means(index, MEANS_POSITION) ? ARG(index, 0) : index);
        }
        unsigned checks = 0;
        for (int axis = 0; axis + 1 < expr->args.count; axis++) {
            args.items[1 + source_axis(view, axis)] = ARG(expr, axis + 1);
            checks |= (ir_pending_checks(expr) >> axis & 1) << source_axis(view, axis);
        }
        expr->args = args;
        expr->checks = (uint8_t)checks;
        expr->in_range = 0;
    }
    return true;
}

typedef struct {
    Scheduler *s;
    Function *function;
} Visit;

static bool open_prange(Stmt *stmt, void *data) {
    const Visit *v = data;
    if (stmt->kind != STMT_FOR || !(stmt->loop.parallel || stmt->loop.shares_updates)) return true;
    Inliner in = {v->s, v->s->cx, stmt, MOST_INLINED_NODES};
    stmt->body = substitute_definitions(in.cx, inline_in(&in, stmt->body), is_view_or_position, NULL);
    ir_visit_exprs(stmt->body, see_through_view, &in);
    if (in.has_inlined) mark_changed(v->s, v->function);
    return false;
}

void inline_into_pranges(Scheduler *s, Function *function) {
    ir_visit_stmts(function->body, open_prange, &(Visit){s, function});
    if (map_get_at(&s->changed, function)) give_loops_own_variables(s->cx, function);
}
