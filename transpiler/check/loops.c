// Checks loops: while, range, prange, iteration over arrays, and unrolling.
#include "check/checker.h"

enum { MOST_UNROLLED = 4096 };

struct Iterable {
    enum { OVER_RANGE, OVER_ARRAY, OVER_ITEMS, OVER_ENUMERATE, OVER_ZIP, OVER_REVERSED } kind;
    bool parallel;
    int hint;       // the count given to unroll()
    bool unrolls;   // it holds a tuple, whose items may differ in type
    Operand source; // an array or tuple
    Expr *start, *stop, *step, *count;
    VEC(struct Iterable *) parts;
};

static Expr *call_support(Checker *c, const char *name, Exprs args) {
    return ir_intrinsic(c->cx, intrinsic_find(name), T_I64, args);
}

static Expr *read_once(Checker *c, Span span, const char *name, Expr *value) {
    return value->kind == EXPR_CONST ? value : ir_let(c->cx, c->out, span, name, value);
}

// NULL unless all of the range is constant.
static Expr *constant_count(Checker *c, const Iterable *range) {
    EACH(bound, EXPRS(c->cx, range->start, range->stop, range->step))
        if (bound->kind != EXPR_CONST) return NULL;
    BigInt count = range_length(range->start->integer, range->stop->integer, range->step->integer);
    return ir_int(c->cx, T_I64, count < INT64_MAX ? count : INT64_MAX);
}

// For a range that is walked by position.
static void count_range(Checker *c, Iterable *range, Span span) {
    range->start = read_once(c, span, "start", range->start);
    range->step = read_once(c, span, "step", range->step);
    range->count = constant_count(c, range);
    if (!range->count)
        range->count = read_once(c, span, "count",
                                 call_support(c, "range_count", EXPRS(c->cx, range->start, range->stop, range->step)));
}

// Between two u64 bounds, flipping the top bit keeps their order and distance.
static Expr *range_bound(Checker *c, Operand bound, bool both_unsigned) {
    if (both_unsigned) return ir_binary(c->cx, OP_BIT_XOR, as_number(c, bound, T_I64), ir_i64(c->cx, INT64_MIN));
    return convert_bound(c, bound, "a range's bound");
}

void require_step(Checker *c, Span span, const char *of, Expr *step) {
    Context *cx = c->cx;
    if (ir_is_int(step, 0)) fail_at(cx, span, "a %s's step must not be zero", of);
    if (step->kind != EXPR_CONST)
        ir_fail(cx, &ir_if(cx, c->out, span, ir_binary(cx, OP_EQ, step, ir_i64(cx, 0)))->body, span,
                arena_format(c->arena, "ValueError: the step of a %s must not be zero", of), NO_EXPRS);
}

static void set_range(Checker *c, Iterable *range, Span span, Operands args) {
    Context *cx = c->cx;
    if (args.count < 1 || args.count > 3) fail_at(cx, span, "a range takes 1 to 3 arguments, not %d", args.count);
    range->kind = OVER_RANGE;
    bool is_unsigned =
        args.count > 1 && operand_type(c, args.items[0]) == T_U64 && operand_type(c, args.items[1]) == T_U64;
    range->start = args.count > 1 ? range_bound(c, args.items[0], is_unsigned) : ir_i64(cx, 0);
    range->stop = range_bound(c, args.items[args.count > 1], is_unsigned);
    range->step = args.count > 2 ? convert_bound(c, share(c, args.items[2]), "a range's step") : ir_i64(cx, 1);
    require_step(c, span, "range", range->step);
    if (!is_unsigned) return;
    count_range(c, range, span);
    range->start = ir_binary(cx, OP_BIT_XOR, range->start, ir_i64(cx, INT64_MIN));
}

static void iterate_operand(Checker *c, Iterable *it, Operand source) {
    Operands items = {0};
    if (is_constant(source) && source.value.kind == VALUE_RANGE) {
        EACH(part, *source.value.items) PUSH(c->arena, items, constant_operand(part, source.span));
        set_range(c, it, source.span, items);
    } else if (source.kind == OPERAND_EXPR && source.expr->type->kind == TYPE_ARRAY) {
        const Local *local = source.expr->kind == EXPR_VAR ? find_local(c, source.expr->var->name) : NULL;
        *it = (Iterable){OVER_ARRAY, .source = local && local->bindings == 1 ? source : snapshot(c, source)};
        it->count = ir_shape(c->cx, it->source.expr, 0);
    } else if (source.kind == OPERAND_EXPR && source.expr->type->kind == TYPE_BUFFER && source.expr->type->length) {
        *it = (Iterable){OVER_ARRAY, .source = source, .count = ir_i64(c->cx, source.expr->type->length)};
    } else {
        if (is_constant(source))
            source.value = value_items(c->ev, VALUE_TUPLE, value_in_order(c->ev, source.span, source.value));
        if (!operand_items(c, snapshot(c, source), &items))
            fail_at(c->cx, source.span, "cannot loop over %s", operand_description(source));
        *it = (Iterable){OVER_ITEMS, .unrolls = true, .source = group_operand(c, OPERAND_TUPLE, items, source.span),
                         .count = ir_i64(c->cx, items.count)};
    }
}

static Iterable *check_iterable(Checker *c, const AstExpr *expr, bool outermost);

static void add_part(Checker *c, Iterable *it, const AstExpr *expr) {
    Iterable *part = check_iterable(c, expr, false);
    PUSH(c->arena, it->parts, part);
    it->unrolls |= part->unrolls;
    if (it->count && (it->count->kind != EXPR_CONST || part->count->kind != EXPR_CONST))
        it->count = call_support(c, "min", EXPRS(c->cx, it->count, part->count));
    else if (!it->count || part->count->integer < it->count->integer)
        it->count = part->count;
}

static Iterable *check_unroll_hint(Checker *c, Span span, AstExprs args) {
    if (args.count != 1 && args.count != 2)
        fail_at(c->cx, span, "unroll() takes what to loop over, then optionally a count");
    Iterable *it = check_iterable(c, args.items[0], true);
    if (it->parallel) fail_at(c->cx, span, "a prange is unrolled as its device needs, and takes no hint");
    Operands given = check_exprs(c, (AstExprs){args.items + 1, args.count - 1, 0}, NULL);
    const Expr *count = given.count ? convert_index(c, given.items[0], "the count")
                        : it->count ? it->count
                                    : constant_count(c, it);
    if (!count || count->kind != EXPR_CONST)
        fail_with_help(c->cx, span, "give a constant count, as in unroll(range(n), 4)",
                       "how far to unroll is not known at compile time");
    if (count->integer < given.count || count->integer > MOST_UNROLLED)
        fail_at(c->cx, span, "a loop can be unrolled from 1 to %d times", MOST_UNROLLED);
    it->hint = (int)count->integer;
    return it;
}

static Iterable *check_iterable(Checker *c, const AstExpr *expr, bool outermost) {
    Iterable *it = NEW(c->arena, Iterable);
    Value callee = expr->kind == AST_CALL ? peek_constant(c, expr->args.items[0]) : (Value){0};
    const char *name = callee.kind == VALUE_BUILTIN ? callee.builtin->name : "";
    AstExprs args = *name ? (AstExprs){expr->args.items + 1, expr->args.count - 1, 0} : (AstExprs){0};
    if (is_one_of(name, "range prange")) {
        EACH(arg, args)
            if (arg->kind == AST_KEYWORD) fail_at(c->cx, arg->span, "%s() takes no keyword arguments", name);
        it->parallel = same_text(name, "prange");
        if (it->parallel && !outermost) fail_at(c->cx, expr->span, "prange() must be the whole of a loop's iterable");
        set_range(c, it, expr->span, check_exprs(c, args, NULL));
    } else if (same_text(name, "unroll") && outermost) {
        return check_unroll_hint(c, expr->span, args);
    } else if (same_text(name, "enumerate") && (args.count == 1 || args.count == 2)) {
        it->kind = OVER_ENUMERATE;
        add_part(c, it, args.items[0]);
        Operands start = check_exprs(c, (AstExprs){args.items + 1, args.count - 1, 0}, NULL);
        it->start = read_once(c, expr->span, "start",
                              start.count ? convert_index(c, start.items[0], "the start") : ir_i64(c->cx, 0));
    } else if ((same_text(name, "zip") && args.count) || (same_text(name, "reversed") && args.count == 1)) {
        it->kind = same_text(name, "zip") ? OVER_ZIP : OVER_REVERSED;
        EACH(arg, args) {
            if (arg->kind != AST_KEYWORD)
                add_part(c, it, arg);
            else if (!arg_index || !same_text(arg->text, "strict") ||
                     value_truth(eval_expr(c->ev, c->scope, arg->args.items[0])))
                fail_with_help(c->cx, arg->span, "assert that the lengths are equal",
                               "%s() takes no keyword in a kernel but strict=False", name);
        }
    } else {
        iterate_operand(c, it, check_expr(c, expr, NULL));
    }
    if (it->kind == OVER_RANGE && !outermost && !it->count) count_range(c, it, expr->span);
    return it;
}

const Iterable *fixed_iterable(Checker *c, const AstExpr *expr, int64_t *count) {
    const Iterable *it = check_iterable(c, expr, false);
    if (it->count->kind != EXPR_CONST)
        fail_with_help(c->cx, expr->span, "write a for loop, and add to a variable or store into an array",
                       "this length is not known at compile time, and a comprehension's must be");
    *count = (int64_t)it->count->integer;
    return it;
}

Operand item_at(Checker *c, const Iterable *it, Span span, Expr *position) {
    Context *cx = c->cx;
    Operands items = {0};
    switch (it->kind) {
    case OVER_RANGE:
        return expr_operand(ir_binary(cx, OP_ADD, it->start, ir_binary(cx, OP_MUL, position, it->step)), span);
    case OVER_ARRAY:
    case OVER_ITEMS: return apply_subscript(c, span, it->source, expr_operand(position, span));
    case OVER_REVERSED:
        return item_at(c, it->parts.items[0], span,
                       ir_binary(cx, OP_SUB, ir_binary(cx, OP_SUB, it->count, ir_i64(cx, 1)), position));
    default:
        if (it->kind == OVER_ENUMERATE)
            PUSH(c->arena, items, expr_operand(ir_binary(cx, OP_ADD, it->start, position), span));
        EACH(part, it->parts) PUSH(c->arena, items, item_at(c, part, span, position));
        return group_operand(c, OPERAND_TUPLE, items, span);
    }
}

static bool binds(AstExprs names, const char *name) {
    EACH(bound, names)
        if (same_text(bound->text, name)) return true;
    return false;
}

// A prange leaves its variable unset, and the next turn of a loop around it would see that.
static void unset_prange_target(const AstStmt *stmt, void *data) {
    Checker *c = data;
    if (stmt->kind != AST_FOR || stmt->flow.target->kind != AST_NAME || stmt->flow.value->kind != AST_CALL) return;
    if (value_is_builtin(peek_constant(c, stmt->flow.value->args.items[0]), "prange"))
        flow_set(c->flow, find_local(c, stmt->flow.target->text), false);
}

static void enter_loop(Checker *c, Loop *loop, const AstStmt *stmt) {
    ast_visit_statements(stmt->flow.body, unset_prange_target, c);
    *loop = (Loop){c->loop, .entry = flow_copy(c, c->flow)};
    if (stmt->flow.orelse.count)
        loop->broke = ir_let(c->cx, c->out, stmt->span, "broke", ir_int(c->cx, T_BOOL, false))->var;
    c->loop = loop;
}

static Block *unless_broken(Checker *c, const Loop *loop, Span span) {
    if (!loop->at_break.reachable) return c->out;
    return &ir_if(c->cx, c->out, span, ir_unary(c->cx, OP_NOT, ir_var(c->cx, loop->broke)))->body;
}

// `exhausted` holds where the loop ends without a `break`.
static void leave_loop(Checker *c, Loop *loop, const AstStmt *stmt, Flow exhausted) {
    c->loop = loop->outer;
    c->flow = exhausted;
    if (stmt->flow.orelse.count) check_block(c, stmt->flow.orelse, unless_broken(c, loop, stmt->span));
    c->flow = flow_join(c, c->flow, loop->at_break);
}

void check_jump(Checker *c, const AstStmt *stmt) {
    Loop *loop = c->loop;
    bool breaks = stmt->kind == AST_BREAK;
    if (!loop) fail_at(c->cx, stmt->span, "'%s' outside a loop", breaks ? "break" : "continue");
    if (breaks && loop->parallel)
        fail_at(c->cx, stmt->span, "'break' cannot leave a prange, whose iterations have no order");
    Flow *arrivals = breaks ? &loop->at_break : &loop->at_continue;
    *arrivals = flow_join(c, *arrivals, c->flow);
    if (breaks && loop->broke)
        ir_assign(c->cx, c->out, stmt->span, ir_var(c->cx, loop->broke), ir_int(c->cx, T_BOOL, true));
    ir_add(c->cx, c->out, breaks || loop->unrolled ? STMT_BREAK : STMT_CONTINUE, stmt->span, NO_EXPRS);
    c->flow.reachable = false;
}

void check_while(Checker *c, const AstStmt *stmt) {
    Loop loop;
    Span span = stmt->flow.value->span;
    enter_loop(c, &loop, stmt);
    Block body = {0}, *outer = c->out;
    c->out = &body;
    Condition condition = check_condition(c, stmt->flow.value);
    c->out = outer;
    Expr *test = condition.test;
    if (body.count) {
        ir_break_unless(c->cx, &body, span, test);
        test = ir_int(c->cx, T_BOOL, true);
    }
    c->flow = condition.if_true;
    if (!ir_is_int(condition.test, 0)) check_block(c, stmt->flow.body, &body);
    ir_add(c->cx, c->out, STMT_WHILE, span, EXPRS(c->cx, test))->body = body;
    condition.if_false.reachable = !ir_is_int(condition.test, 1);
    leave_loop(c, &loop, stmt, condition.if_false);
}

// Constant items stay constants in the body, unless it assigns them.
static void bind_unrolled(Checker *c, const AstExpr *target, Operand item, AstExprs rebound) {
    Operands items;
    if (target->kind == AST_NAME && is_constant(item) && !binds(rebound, target->text) &&
        !find_local(c, target->text)->declared) {
        Local *local = find_local(c, target->text);
        if (value_is_number(item.value)) assign_local(c, local, target->span, item, NULL);
        scope_set(c->ev, c->scope, target->text, item.value);
        flow_set(c->flow, local, true);
    } else if (target->kind == AST_TUPLE && operand_items(c, item, &items) && items.count == target->args.count) {
        EACH(part, target->args) bind_unrolled(c, part, items.items[part_index], rebound);
    } else {
        check_assignment(c, target, item);
    }
}

static void unbind_unrolled(Checker *c, const AstExpr *target, Flow *broken) {
    EACH(part, target->kind == AST_TUPLE ? target->args : (AstExprs){0}) unbind_unrolled(c, part, broken);
    if (target->kind != AST_NAME) return;
    Value value = scope_find(c->scope, target->text);
    if (value.kind != VALUE_RUNTIME && !value_is_number(value)) {
        flow_set(c->flow, find_local(c, target->text), false);
        if (broken->reachable) flow_set(*broken, find_local(c, target->text), false);
    }
    scope_set(c->ev, c->scope, target->text, (Value){VALUE_RUNTIME});
}

// Each turn that can jump is a loop that runs once, so that `continue` has something to break out of.
static void unroll(Checker *c, const AstStmt *stmt, const Iterable *it) {
    Span span = stmt->flow.value->span;
    if (it->count->integer > MOST_UNROLLED)
        fail_at(c->cx, span, "a loop over a tuple unrolls, so it can have at most %d items", MOST_UNROLLED);
    Loop loop;
    enter_loop(c, &loop, stmt);
    loop.unrolled = true;
    if (!loop.broke) loop.broke = ir_let(c->cx, c->out, span, "broke", ir_int(c->cx, T_BOOL, false))->var;
    AstExprs rebound = ast_bound_names(c->arena, stmt->flow.body);
    Block *outer = c->out;
    for (int i = 0; i < it->count->integer && c->flow.reachable; i++) {
        Block turn = {0}, *place = unless_broken(c, &loop, span);
        c->out = &turn;
        bind_unrolled(c, stmt->flow.target, item_at(c, it, span, ir_i64(c->cx, i)), rebound);
        check_block(c, stmt->flow.body, &turn);
        c->out = outer;
        c->flow = flow_join(c, c->flow, loop.at_continue);
        loop.at_continue.reachable = false;
        unbind_unrolled(c, stmt->flow.target, &loop.at_break);
        if (ir_escapes_by(turn, STMT_BREAK)) {
            if (ir_falls_through(turn)) ir_add(c->cx, &turn, STMT_BREAK, span, NO_EXPRS);
            ir_add(c->cx, place, STMT_WHILE, span, EXPRS(c->cx, ir_int(c->cx, T_BOOL, true)))->body = turn;
        } else {
            ir_extend(c->cx, place, turn);
        }
    }
    leave_loop(c, &loop, stmt, c->flow);
}

// Gives each local that the prange sets, and that has no value yet, a variable for this loop alone.
static Map privatize(Checker *c, Loop *loop, const AstStmt *stmt) {
    if (stmt->flow.target->kind != AST_NAME)
        fail_at(c->cx, stmt->flow.target->span, "a prange needs a plain name to count with");
    if (stmt->flow.orelse.count)
        fail_at(c->cx, stmt->flow.orelse.items[0]->span, "a prange cannot break, so it takes no 'else'");
    Local *counted = find_local(c, stmt->flow.target->text);
    flow_set(loop->entry, counted, false);
    flow_set(c->flow, counted, false);
    Map outer_vars = {0};
    EACH(name, ast_bound_names(c->arena, (AstBlock){(AstStmt **)&stmt, 1, 1})) {
        Local *local = find_local(c, name->text);
        if (flow_has(c->flow, local) || (!local->var && map_get_at(&outer_vars, local))) continue;
        map_set_at(c->arena, &outer_vars, local, local->var);
        local->var = NULL;
    }
    return outer_vars;
}

static void refuse_reads_of_reductions(Checker *c, const Loop *loop) {
    EACH(reduction, loop->parallel->loop.reductions) {
        const AstExpr *read = map_get_at(&loop->reads, find_local(c, reduction.var->name));
        if (read)
            report_at(c->cx, read->span, "'%s' is being reduced by this prange, so it has no value until the loop ends",
                      read->text);
    }
}

void check_for(Checker *c, const AstStmt *stmt) {
    Context *cx = c->cx;
    const AstExpr *target = stmt->flow.target;
    Span span = stmt->flow.value->span;
    Iterable *it = check_iterable(c, stmt->flow.value, true);
    if (it->unrolls && it->count->kind == EXPR_CONST) {
        unroll(c, stmt, it);
        return;
    }
    bool is_range = it->kind == OVER_RANGE && !it->count;
    const AstExpr *counted =
        is_range ? target
        : it->kind == OVER_ENUMERATE && target->kind == AST_TUPLE && target->args.count && ir_is_int(it->start, 0)
            ? target->args.items[0]
            : NULL;
    Local *local = counted && counted->kind == AST_NAME ? find_local(c, counted->text) : NULL;
    Loop loop;
    enter_loop(c, &loop, stmt);
    Var *counter = ir_new_var(cx, local ? local->name : "index", T_I64);
    Stmt *result = is_range ? ir_for(cx, c->out, span, counter, it->start, it->stop, it->step)
                            : ir_for(cx, c->out, span, counter, ir_i64(cx, 0), it->count, ir_i64(cx, 1));
    result->loop.parallel = it->parallel;
    result->loop.unroll = it->hint;
    Map outer_vars = it->parallel ? privatize(c, &loop, stmt) : (Map){0};
    if (it->parallel) loop.parallel = result;

    // The target is assigned as Python would, and lowering drops that if nothing outside the body reads it.
    Block *outer = c->out;
    c->out = &result->body;
    check_assignment(c, target,
                     is_range ? expr_operand(ir_var(cx, counter), span) : item_at(c, it, span, ir_var(cx, counter)));
    c->out = outer;
    bool direct = local && local->type == T_I64 && !local->unsteady &&
                  !binds(ast_bound_names(c->arena, stmt->flow.body), local->name);
    if (direct) local->counter = counter;
    check_block(c, stmt->flow.body, &result->body);
    if (direct) local->counter = NULL;

    EACH(entry, outer_vars.entries) ((Local *)entry.key)->var = entry.value;
    if (it->parallel) refuse_reads_of_reductions(c, &loop);
    Expr *enters =
        ir_binary(cx, LOOP_STEP(result)->kind == EXPR_CONST && LOOP_STEP(result)->integer < 0 ? OP_GT : OP_LT,
                  LOOP_START(result), LOOP_STOP(result));
    bool always_runs = !it->parallel && LOOP_STEP(result)->kind == EXPR_CONST && ir_is_int(enters, 1);
    Flow finished = flow_join(c, c->flow, loop.at_continue);
    leave_loop(c, &loop, stmt, always_runs && finished.reachable ? finished : flow_copy(c, loop.entry));
}
