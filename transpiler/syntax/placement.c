// Checks that each form of expression stands where Python allows it, since the grammar takes any form almost anywhere.
// For example, `x = y := 1` is refused here, and `x = (y := 1)` is not.
#include "syntax/parser.h"

static int needs(const AstExpr *expr) {
    switch (expr->kind) {
    case AST_UNARY: return expr->op == OP_NOT ? ALLOW_LOGIC : 0;
    case AST_BINARY: return is_logical(expr->op) ? ALLOW_LOGIC : 0;
    case AST_COMPARE: return ALLOW_LOGIC;
    case AST_CONDITIONAL:
    case AST_LAMBDA: return ALLOW_CONDITIONAL;
    case AST_WALRUS: return ALLOW_WALRUS;
    case AST_STARRED: return ALLOW_STAR;
    case AST_TUPLE: return ALLOW_TUPLE;
    case AST_UNSUPPORTED: return same_text(expr->text, "'yield'") ? ALLOW_YIELD : 0;
    default: return 0;
    }
}

static void check_each(Parser *p, AstExprs exprs, int allowed) {
    EACH(expr, exprs) check_placement(p, expr, allowed);
}

void check_arguments(Parser *p, AstExprs args) {
    EACH(arg, args) {
        if (arg && (arg->kind == AST_STARRED || arg->kind == AST_DOUBLE_STARRED))
            check_each(p, arg->args, PLACE_PLAIN);
        else
            check_placement(p, arg, PLACE_TEST);
    }
}

// Returns the forms that the operands of `expr` may have, for the kinds where that is the same for all of them.
static int allowed_inside(const AstExpr *expr) {
    switch (expr->kind) {
    case AST_UNARY:
    case AST_BINARY: return needs(expr);
    case AST_TUPLE: return ALLOW_STAR | (expr->parenthesized ? PLACE_TEST : PLACE_PLAIN);
    case AST_LIST:
    case AST_SET: return ALLOW_STAR | PLACE_TEST;
    case AST_GENERATOR:
    case AST_COMPREHENSION: return PLACE_TEST;
    case AST_IF_CLAUSE: return ALLOW_LOGIC;
    case AST_PAIR:
    case AST_KEYWORD:
    case AST_SLICE:
    case AST_WALRUS: return PLACE_PLAIN;
    case AST_FORMAT: return PLACE_VALUE;
    case AST_UNSUPPORTED: return needs(expr) ? PLACE_PLAIN | ALLOW_TUPLE : 0;
    default: return 0;
    }
}

static const char *misplacement(const AstExpr *expr) {
    if (expr->kind == AST_STARRED) return "a starred expression cannot stand here";
    return expr->kind == AST_WALRUS ? "':=' needs parentheses here" : "this needs parentheses here";
}

void check_placement(Parser *p, const AstExpr *expr, int allowed) {
    if (!expr) return;
    guard_stack(p->cx, expr->span);
    if (!expr->parenthesized && needs(expr) & ~allowed)
        fail_at(p->cx, expr->span, "invalid syntax: %s", misplacement(expr));
    AstExpr *const *args = expr->args.items;
    switch (expr->kind) {
    case AST_CONDITIONAL:
        EACH(arg, expr->args) check_placement(p, arg, arg_index < 2 ? ALLOW_LOGIC : PLACE_PLAIN);
        break;
    case AST_FOR_CLAUSE:
        check_target(p, args[0]);
        check_placement(p, args[1], ALLOW_LOGIC);
        break;
    case AST_CALL:
    case AST_SUBSCRIPT:
        check_placement(p, args[0], 0);
        check_arguments(p, expr->kind == AST_SUBSCRIPT && args[1]->kind == AST_TUPLE && !args[1]->parenthesized
                               ? args[1]->args
                               : (AstExprs){expr->args.items + 1, expr->args.count - 1, 0});
        break;
    case AST_LAMBDA: check_placement(p, expr->def->body.items[0]->value, PLACE_PLAIN); break;
    default: check_each(p, expr->args, allowed_inside(expr));
    }
}

static void check_assignable(Parser *p, const AstExpr *target) {
    if (target->kind == AST_TUPLE || target->kind == AST_LIST || target->kind == AST_STARRED) {
        EACH(item, target->args) check_assignable(p, item);
    } else if (target->kind != AST_NAME && target->kind != AST_SUBSCRIPT && target->kind != AST_ATTRIBUTE) {
        fail_at(p->cx, target->span, "invalid syntax: cannot assign to this");
    }
}

void check_target(Parser *p, const AstExpr *target) {
    check_assignable(p, target);
    check_placement(p, target, ALLOW_TUPLE);
}
