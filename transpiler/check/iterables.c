// Checks what a loop or a comprehension runs over: ranges, arrays, tuples, and enumerate, zip and reversed of those. No
// iterator exists at run time. An Iterable is a count, and item_at gives the item at any position:
//
//     zip(x, reversed(y))    has the count    min(len(x), len(y))
//                            and the items    (x[i], y[len(y) - 1 - i])
#include "check/checker.h"

static Expr *read_once(Checker *c, Span span, const char *name, Expr *value) {
    return value->kind == EXPR_CONST ? value : ir_let(c->cx, c->out, span, name, value);
}

// Returns the length of a range whose bounds and step are constants, or else NULL.
static Expr *constant_count(Checker *c, const Iterable *range) {
    EACH(bound, EXPRS(c->cx, range->start, range->stop, range->step))
        if (bound->kind != EXPR_CONST) return NULL;
    BigInt count = range_length(range->start->integer, range->stop->integer, range->step->integer);
    return ir_int(c->cx, T_I64, count < INT64_MAX ? count : INT64_MAX);
}

// Gives a range its `count`, so that item_at can walk it by position.
static void count_range(Checker *c, Iterable *range, Span span) {
    range->start = read_once(c, span, "start", range->start);
    range->step = read_once(c, span, "step", range->step);
    range->count = constant_count(c, range);
    if (!range->count)
        range->count =
            read_once(c, span, "count",
                      ir_apply(c->cx, MEANS_RANGE_COUNT, T_I64, EXPRS(c->cx, range->start, range->stop, range->step)));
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
    // The bounds' checks come before the step's.
    for (int i = 0; args.count == 3 && i < 2; i++) args.items[i] = keep_checks(c, args.items[i]);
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
        EACH(bound, *source.value.items) PUSH(c->arena, items, constant_operand(bound, source.span));
        set_range(c, it, source.span, items);
    } else if (source.kind == OPERAND_EXPR && source.expr->type->kind == TYPE_ARRAY) {
        const Local *local = source.expr->kind == EXPR_VAR ? find_local(c, source.expr->var->name) : NULL;
        *it = (Iterable){OVER_ARRAY, .source = local && local->bindings == 1 ? source : snapshot(c, source)};
        it->count = ir_shape(c->cx, it->source.expr, 0);
    } else if (is_local_array(source)) {
        *it = (Iterable){OVER_ARRAY, .source = snapshot(c, source), .count = ir_i64(c->cx, source.expr->type->length)};
    } else {
        if (is_constant(source))
            source.value = value_items(c->ev, VALUE_TUPLE, value_in_order(c->ev, source.span, source.value));
        if (!operand_items(c, snapshot(c, source), &items))
            fail_at(c->cx, source.span, "cannot loop over %s", operand_description(source));
        *it = (Iterable){OVER_ITEMS, .unrolls = true, .source = group_operand(c, OPERAND_TUPLE, items, source.span),
                         .count = ir_i64(c->cx, items.count)};
    }
}

static void add_inner(Checker *c, Iterable *it, const AstExpr *expr) {
    Iterable *inner = check_iterable(c, expr, false);
    PUSH(c->arena, it->inner, inner);
    it->unrolls |= inner->unrolls;
    if (it->count && (it->count->kind != EXPR_CONST || inner->count->kind != EXPR_CONST))
        it->count = ir_apply(c->cx, MEANS_MIN, T_I64, EXPRS(c->cx, it->count, inner->count));
    else if (!it->count || inner->count->integer < it->count->integer)
        it->count = inner->count;
}

static Iterable *check_unroll_hint(Checker *c, Span span, AstExprs args) {
    if (args.count != 1 && args.count != 2)
        fail_at(c->cx, span, "unroll() takes what to loop over, then optionally a count");
    Iterable *it = check_iterable(c, args.items[0], true);
    if (it->parallel) fail_at(c->cx, span, "a prange is unrolled as its device needs, and takes no hint");

    Operands given = check_exprs(c, (AstExprs){args.items + 1, args.count - 1, 0}, NULL);
    const Expr *count = given.count ? convert_index(c, given.items[0], "the count") : it->count;
    if (!count) count = constant_count(c, it);
    if (!count || count->kind != EXPR_CONST)
        fail_with_help(c->cx, span, "give a constant count, as in unroll(range(n), 4)",
                       "how far to unroll is not known at compile time");
    if (count->integer < given.count || count->integer > MOST_UNROLLED)
        fail_at(c->cx, span, "a loop can be unrolled from 1 to %d times", MOST_UNROLLED);
    it->hint = (int)count->integer;
    return it;
}

static bool constant_flag(Checker *c, const AstExpr *keyword) {
    Operand flag = check_exprs(c, keyword->args, NULL).items[0];
    if (!is_constant(flag) || flag.value.kind != VALUE_BOOL)
        fail_at(c->cx, keyword->span, "'%s' must be True or False, and known at compile time", keyword->text);
    return value_truth(flag.value);
}

Iterable *check_iterable(Checker *c, const AstExpr *expr, bool outermost) {
    Iterable *it = NEW(c->arena, Iterable);
    Value callee = expr->kind == AST_CALL ? peek_constant(c, expr->args.items[0]) : (Value){0};
    const char *name = callee.kind == VALUE_BUILTIN ? callee.builtin->name : "";
    AstExprs args = *name ? (AstExprs){expr->args.items + 1, expr->args.count - 1, 0} : (AstExprs){0};

    if (is_one_of(name, "range prange")) {
        it->parallel = same_text(name, "prange");
        if (it->parallel && args.count && LAST(args)->kind == AST_KEYWORD && same_text(LAST(args)->text, "independent"))
            it->is_independent = constant_flag(c, args.items[--args.count]);
        EACH(arg, args)
            if (arg->kind == AST_KEYWORD)
                fail_at(c->cx, arg->span, "%s() takes no keyword %s", name,
                        it->parallel ? "but independent" : "arguments");
        if (it->parallel && !outermost) fail_at(c->cx, expr->span, "prange() must be the whole of a loop's iterable");
        set_range(c, it, expr->span, check_exprs(c, args, NULL));
    } else if (same_text(name, "unroll") && outermost) {
        return check_unroll_hint(c, expr->span, args);
    } else if (same_text(name, "enumerate") && (args.count == 1 || args.count == 2)) {
        it->kind = OVER_ENUMERATE;
        add_inner(c, it, args.items[0]);
        Operands start = check_exprs(c, (AstExprs){args.items + 1, args.count - 1, 0}, NULL);
        it->start = read_once(c, expr->span, "start",
                              start.count ? convert_index(c, start.items[0], "the start") : ir_i64(c->cx, 0));
    } else if ((same_text(name, "zip") && args.count) || (same_text(name, "reversed") && args.count == 1)) {
        it->kind = same_text(name, "zip") ? OVER_ZIP : OVER_REVERSED;
        EACH(arg, args) {
            if (arg->kind != AST_KEYWORD)
                add_inner(c, it, arg);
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

// An integer literal counts as i64 in the variable that it goes into, whatever stands beside it in a tuple.
static Operand as_if_assigned(Checker *c, Operand operand) {
    Operands items, changed = {0};
    if (is_literal(operand) && operand_type(c, operand) == T_I64) operand.value.type = T_I64;
    if (operand.kind == OPERAND_EXPR || record_type(operand) || !operand_items(c, operand, &items)) return operand;
    EACH(item, items) PUSH(c->arena, changed, as_if_assigned(c, item));
    return group_operand(c, OPERAND_TUPLE, changed, operand.span);
}

Operand item_at(Checker *c, const Iterable *it, Span span, Expr *position) {
    Context *cx = c->cx;
    Operands items = {0};
    switch (it->kind) {
    case OVER_RANGE:
        return expr_operand(ir_binary(cx, OP_ADD, it->start, ir_binary(cx, OP_MUL, position, it->step)), span);
    case OVER_ARRAY:
    case OVER_ITEMS:
        return apply_subscript(c, span, position->kind == EXPR_CONST ? it->source : as_if_assigned(c, it->source),
                               expr_operand(position, span));
    case OVER_REVERSED:
        return item_at(c, it->inner.items[0], span,
                       ir_binary(cx, OP_SUB, ir_binary(cx, OP_SUB, it->count, ir_i64(cx, 1)), position));
    default:
        if (it->kind == OVER_ENUMERATE)
            PUSH(c->arena, items, expr_operand(ir_binary(cx, OP_ADD, it->start, position), span));
        EACH(inner, it->inner) PUSH(c->arena, items, item_at(c, inner, span, position));
        return group_operand(c, OPERAND_TUPLE, items, span);
    }
}
