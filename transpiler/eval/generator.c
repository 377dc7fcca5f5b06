// Runs the `for` and `if` clauses of generator expressions and comprehensions, one element at a time. The iterator's
// `position` is the clause to resume at, and `inner` holds the iterator of each `for` clause that is under way.
#include "eval/internal.h"

// Returns the position of the nearest `for` before this clause, or 0.
static int enclosing_loop(const AstExpr *expr, int clause) {
    do {
        clause--;
    } while (clause && expr->args.items[clause]->kind != AST_FOR_CLAUSE);
    return clause;
}

bool next_binding(Evaluator *ev, Iterator *it) {
    const AstExpr *expr = it->expr;
    int at = (int)it->position;
    while (at && at < expr->args.count) {
        const AstExpr *clause = expr->args.items[at];
        bool passes = false;
        if (clause->kind == AST_IF_CLAUSE) {
            passes = value_truth(eval_expr(ev, it->scope, clause->args.items[0]));
        } else {
            Value item;
            if (!it->inner[at])
                it->inner[at] = iterate(ev, clause->span, eval_expr(ev, it->scope, clause->args.items[1]));
            passes = iterator_next(ev, clause->span, it->inner[at], &item);
            if (passes)
                assign_target(ev, it->scope, clause->args.items[0], item);
            else
                it->inner[at] = NULL;
        }
        at = passes ? at + 1 : enclosing_loop(expr, at);
    }
    it->position = at ? enclosing_loop(expr, at) : 0;
    return at;
}

static bool advance_generator(Evaluator *ev, Span span, Iterator *it, Value *item) {
    (void)span;
    if (!next_binding(ev, it)) return false;
    *item = eval_expr(ev, it->scope, it->expr->args.items[0]);
    return true;
}

// Only the first iterable is evaluated at once, and in the scope outside.
Iterator *start_generator(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    const AstExpr *first = expr->args.items[1];
    Iterator *it = iterator_new(ev, advance_generator, value_none());
    it->expr = expr;
    it->position = 1;
    it->scope = scope_new(ev, scope);
    it->scope->is_comprehension = true;
    it->inner = NEW_ARRAY(ev->arena, Iterator *, expr->args.count);
    it->inner[1] = (expr->collection == AST_SET ? iterate_any_order
                                                : iterate)(ev, first->span, eval_expr(ev, scope, first->args.items[1]));
    return it;
}
