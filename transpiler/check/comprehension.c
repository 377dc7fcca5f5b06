// Checks comprehensions and generator expressions. One that needs no run-time value is left to the evaluator. Any other
// must have a constant length, and is unrolled:
//
//     [x[i] * k for i in range(3)]    to    [x[0] * k, x[1] * k, x[2] * k]
#include "check/checker.h"

typedef struct {
    Checker *c;
    const AstExpr *expr;
    Block *out;
    const char *search; // "any" or "all", which stop at the item that decides; or NULL
    Operands items;
    int pinned; // how many of the items are safe from later statements
    int iterations;
} Unroller;

// Emits the statements in `pending`. They must not change earlier items, nor run once any() or all() is decided.
static void emit_pending(Unroller *u, Block *pending) {
    Checker *c = u->c;
    Block *out = c->out = u->out;
    Span span = u->expr->span;

    if (u->search && pending->count && u->items.count) {
        Expr *so_far = ir_let(c->cx, out, span, u->search, fold_truths(c, u->search, u->items));
        u->items.items[0] = expr_operand(so_far, span);
        u->items.count = 1;
        out = &ir_if(c->cx, out, span, same_text(u->search, "all") ? so_far : ir_unary(c->cx, OP_NOT, so_far))->body;
    }

    for (; !u->search && pending->count && u->pinned < u->items.count; u->pinned++)
        u->items.items[u->pinned] = pin(c, u->items.items[u->pinned]);

    ir_extend(c->cx, out, *pending);
    *pending = (Block){0};
}

static void bind_target(Checker *c, const AstExpr *target, Operand item) {
    Operands members;
    if (target->kind == AST_NAME) {
        Operand *bound = NEW(c->arena, Operand);
        *bound = share(c, item);
        scope_set(c->ev, c->scope, target->text,
                  is_constant(item) ? item.value : (Value){VALUE_RUNTIME, .operand = bound});
    } else if (target->kind == AST_TUPLE && operand_items(c, item, &members) && members.count == target->args.count) {
        EACH(subtarget, target->args) bind_target(c, subtarget, members.items[subtarget_index]);
    } else {
        fail_at(c->cx, target->span, "%s cannot be unpacked into this", operand_description(item));
    }
}

static void unroll_clauses(Unroller *u, int index) {
    Checker *c = u->c;
    const AstExpr *clause = index < u->expr->args.count ? u->expr->args.items[index] : NULL;
    Block pending = {0};
    c->out = &pending;
    guard_stack(c->cx, u->expr->span);

    if (!clause) {
        Operand item = check_expr(c, u->expr->args.items[0], NULL);
        emit_pending(u, &pending);
        PUSH(c->arena, u->items, item);
    } else if (clause->kind == AST_IF_CLAUSE) {
        Expr *test = operand_truth(c, check_expr(c, clause->args.items[0], NULL));
        if (test->kind != EXPR_CONST)
            fail_with_help(c->cx, clause->span, "write a loop, or choose in the item, as in `x if c else 0`",
                           "this condition is not known at compile time, and a comprehension's length must be");
        emit_pending(u, &pending);
        if (test->integer) unroll_clauses(u, index + 1);
    } else {
        const Iterable *iterable = check_iterable(c, clause->args.items[1], false);
        if (iterable->count->kind != EXPR_CONST)
            fail_with_help(c->cx, clause->args.items[1]->span,
                           "write a for loop, and add to a variable or store into an array",
                           "this length is not known at compile time, and a comprehension's must be");
        for (int i = 0; i < iterable->count->integer; i++) {
            if (++u->iterations > MOST_UNROLLED)
                fail_with_help(c->cx, clause->span, "write a loop",
                               "a comprehension unrolls, so it can have at most %d iterations", MOST_UNROLLED);
            c->out = &pending;
            bind_target(c, clause->args.items[0], item_at(c, iterable, clause->span, ir_i64(c->cx, i)));
            emit_pending(u, &pending);
            unroll_clauses(u, index + 1);
        }
        emit_pending(u, &pending);
    }
}

static bool mentions(const AstExpr *expr, const char *name) {
    EACH(arg, expr->args)
        if (arg && mentions(arg, name)) return true;
    return expr->kind == AST_NAME && same_text(expr->text, name);
}

// Whether `expr`, a subexpression of the comprehension `whole`, reads a kernel's variable or calls a helper or print.
static bool needs_run_time(Checker *c, const AstExpr *whole, const AstExpr *expr) {
    EACH(arg, expr->args)
        if (arg && needs_run_time(c, whole, arg)) return true;

    // A helper must do here what it does when it is called anywhere else in a kernel.
    Value named = expr->kind == AST_CALL ? peek_constant(c, expr->args.items[0]) : (Value){0};
    if (named.kind == VALUE_FUNCTION || value_is_builtin(named, "print")) return true;

    if (expr->kind != AST_NAME || scope_find(c->scope, expr->text).kind != VALUE_RUNTIME) return false;
    EACH(clause, whole->args)
        if (clause->kind == AST_FOR_CLAUSE && mentions(clause->args.items[0], expr->text) &&
            !mentions(clause->args.items[1], expr->text))
            return false;
    return true;
}

typedef struct {
    Checker *c;
    const AstExpr *expr;
    Value value;
} Trial;

static void evaluate(void *data) {
    Trial *t = data;
    Evaluator *ev = t->c->ev;
    t->value = eval_expr(ev, t->c->scope, t->expr);
    if (t->expr->kind == AST_GENERATOR)
        t->value = value_items(ev, VALUE_LIST, value_iterate(ev, t->expr->span, t->value));
}

Operand check_comprehension(Checker *c, const AstExpr *expr) {
    bool is_lazy = expr->kind == AST_GENERATOR;
    if (!needs_run_time(c, expr, expr)) {
        // The evaluator can still fail, on something that only a kernel has, such as a vector or threadIdx.
        Trial trial = {c, expr};
        int errors = c->cx->diagnostics.count;
        if (attempt(c->cx, evaluate, &trial)) return constant_operand(trial.value, expr->span);
        if (!is_lazy && expr->collection != AST_LIST) unwind(c->cx);
        c->cx->diagnostics.count = errors;
    }

    if (!is_lazy && expr->collection != AST_LIST)
        fail_with_help(c->cx, expr->span, "use a tuple or an array",
                       "a set or dict of run-time values is not supported");
    if (is_lazy && expr != c->consumed)
        fail_with_help(c->cx, expr->span, "wrap it in tuple(...)",
                       "a generator of run-time values cannot be kept for later");

    bool stops_early = is_lazy && is_one_of(c->consumer, "any all");
    Unroller u = {.c = c, .expr = expr, .out = c->out, .search = stops_early ? c->consumer : NULL};
    Flow before = flow_copy(c, c->flow);
    c->scope = scope_new(c->ev, c->scope);
    c->scope->is_comprehension = true;
    unroll_clauses(&u, 1);
    c->scope = c->scope->parent;
    if (u.search) c->flow = before;
    return group_operand(c, OPERAND_LIST, u.items, expr->span);
}

void consume_next(Checker *c, const AstExpr *expr, const char *consumer) {
    c->consumed = expr;
    c->consumer = consumer;
}
