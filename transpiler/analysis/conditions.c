// Builds conditions on forms in negation normal form: comparisons with zero, joined by `and` and `or`.
//
//     not (i < n and k == 0)      gives      i - n >= 0  or  -k - 1 >= 0  or  k - 1 >= 0
#include "analysis/affine.h"

enum { LARGEST_CONDITION = 96 };

static const Condition *comparison(Algebra *algebra, int kind, Form form) {
    if (form_is_constant(form)) {
        if (kind == IS_ZERO ? !form_constant(form) : form_constant(form) >= 0) return NULL;
        kind = IS_NATURAL;
        form = form_of_int(algebra, -1);
    }
    Condition *condition = NEW(&algebra->cx->arena, Condition);
    *condition = (Condition){kind, form, .variance = form_variance(form), .size = 1};
    return condition;
}

const Condition *condition_never(Algebra *algebra) {
    return comparison(algebra, IS_NATURAL, form_of_int(algebra, -1));
}

bool is_never(const Condition *condition) {
    return condition && condition->kind == IS_NATURAL && form_is_constant(condition->form);
}

const Condition *unknown_condition(Algebra *algebra, Variance variance) {
    return comparison(algebra, IS_NATURAL, form_plus(algebra, unknown_form(algebra, variance), -1));
}

const Condition *condition_compare(Algebra *algebra, Operator op, Form a, Form b) {
    Form excess = op == OP_LT || op == OP_LE ? form_subtract(algebra, b, a) : form_subtract(algebra, a, b);
    if (op == OP_EQ) return comparison(algebra, IS_ZERO, excess);
    if (op == OP_NE) return condition_not(algebra, comparison(algebra, IS_ZERO, excess));
    return comparison(algebra, IS_NATURAL, form_plus(algebra, excess, -(op == OP_LT || op == OP_GT)));
}

// Whether the comparison is the condition, or one of the operands that `kind` joins into it.
static bool has_comparison(const Condition *condition, int kind, const Condition *comparison) {
    if (comparison->kind >= HOLD_BOTH) return false;
    if ((int)condition->kind == kind)
        return has_comparison(condition->operands[0], kind, comparison) ||
               has_comparison(condition->operands[1], kind, comparison);
    return condition->kind == comparison->kind && same_form(condition->form, comparison->form);
}

static const Condition *joined(Algebra *algebra, int kind, const Condition *a, const Condition *b) {
    if (has_comparison(a, kind, b)) return a;
    Variance variance = variance_join(a->variance, b->variance);
    if (a->size + b->size > LARGEST_CONDITION) return unknown_condition(algebra, variance);
    Condition *condition = NEW(&algebra->cx->arena, Condition);
    *condition = (Condition){.kind = kind, .operands = {a, b}, .variance = variance, .size = a->size + b->size};
    return condition;
}

const Condition *condition_and(Algebra *algebra, const Condition *a, const Condition *b) {
    if (!a || is_never(b)) return b;
    return !b || is_never(a) ? a : joined(algebra, HOLD_BOTH, a, b);
}

const Condition *condition_or(Algebra *algebra, const Condition *a, const Condition *b) {
    if (!a || is_never(b)) return a;
    return !b || is_never(a) ? b : joined(algebra, HOLDS_EITHER, a, b);
}

const Condition *condition_not(Algebra *algebra, const Condition *condition) {
    if (!condition) return condition_never(algebra);
    if (condition->kind >= HOLD_BOTH)
        return (condition->kind == HOLD_BOTH ? condition_or : condition_and)(
            algebra, condition_not(algebra, condition->operands[0]), condition_not(algebra, condition->operands[1]));
    const Condition *below = condition_compare(algebra, OP_LT, condition->form, (Form){0});
    if (condition->kind == IS_NATURAL) return below;
    return condition_or(algebra, below, condition_compare(algebra, OP_GT, condition->form, (Form){0}));
}

const Condition *condition_is_odd(Algebra *algebra, Form number) {
    Form parity = form_binary(algebra, OP_MOD, T_I64, number, form_of_int(algebra, 2));
    return condition_compare(algebra, OP_GT, parity, (Form){0});
}

Expr *condition_expr(Context *cx, const Condition *condition, Spelling *spelling, const void *data) {
    if (!condition) return ir_int(cx, T_BOOL, true);
    if (condition->kind < HOLD_BOTH) {
        Term *sides[2] = {NEW_ARRAY(&cx->arena, Term, condition->form.count),
                          NEW_ARRAY(&cx->arena, Term, condition->form.count)};
        int counts[2] = {0};
        bool is_strict = condition->kind == IS_NATURAL && form_constant(condition->form) == -1; // a > b, for a >= b + 1
        for (const Term *term = condition->form.terms; term < condition->form.terms + condition->form.count - is_strict;
             term++) {
            int side = term->factor < 0;
            sides[side][counts[side]] = *term;
            sides[side][counts[side]++].factor = side ? -term->factor : term->factor;
        }

        Expr *left = form_expr(cx, (Form){sides[0], counts[0]}, spelling, data);
        Expr *right = left ? form_expr(cx, (Form){sides[1], counts[1]}, spelling, data) : NULL;
        if (!right) return NULL;
        if (is_strict && !counts[0]) return ir_binary(cx, OP_LT, right, left);
        if (is_strict) return ir_binary(cx, OP_GT, left, right);
        return ir_binary(cx, condition->kind == IS_ZERO ? OP_EQ : OP_GE, left, right);
    }

    Expr *first = condition_expr(cx, condition->operands[0], spelling, data);
    Expr *second = first ? condition_expr(cx, condition->operands[1], spelling, data) : NULL;
    if (!second) return NULL;
    return ir_binary(cx, condition->kind == HOLD_BOTH ? OP_AND : OP_OR, first, second);
}

static bool has_case(const Expr *test, const Expr *disjunct) {
    if (ir_same(test, disjunct)) return true;
    return test->kind == EXPR_BINARY && test->op == OP_OR &&
           (has_case(ARG(test, 0), disjunct) || has_case(ARG(test, 1), disjunct));
}

Expr *either_test(Context *cx, Expr *a, Expr *b) {
    if (!b || ir_is_int(b, 0) || (a && has_case(a, b))) return a;
    return a && !ir_is_int(b, 1) ? ir_binary(cx, OP_OR, a, b) : b;
}
