// Applies the operations on forms whose result is no polynomial. Each result is an atom that remembers how it was made,
// and is defined by linear facts where it can be.
//
//     j // 4         gives the atom q, with 0 <= j - 4*q <= 3
//     j & 3          gives the atom r, with r = j - 4*q
//     min(j, n)      gives an atom that chooses j if j <= n, and otherwise n
#include "analysis/affine.h"

#include <stdlib.h>

enum { LARGEST_PLAIN_FACTOR = 1 << 24, LARGEST_EXPR = 64 };

static bool count_node(Expr *expr, void *count) {
    return expr && ++*(int *)count <= LARGEST_EXPR;
}

static Expr *if_small(Expr *expr) {
    int count = 0;
    ir_visit_expr(expr, count_node, &count);
    return count <= LARGEST_EXPR ? expr : NULL;
}

// Finds or makes the atom for an operation on two forms, so that equal operations share one. Says whether it is new.
static bool intern(Algebra *algebra, int kind, Operator op, Form a, Form b, Atom **atom) {
    Text key = {&algebra->cx->arena};
    text_format(&key, "%d %d ", kind, op);
    add_form_key(&key, a);
    add_form_key(&key, b);
    if ((*atom = map_get(&algebra->interned, key.data))) return false;
    *atom = new_atom(algebra, kind, variance_join(form_variance(a), form_variance(b)));
    (*atom)->op = op;
    (*atom)->operands[0] = a;
    (*atom)->operands[1] = b;
    map_set(&algebra->cx->arena, &algebra->interned, key.data, *atom);
    return true;
}

static const Condition *lies_between(Algebra *algebra, Form low, Form value, Form high) {
    return condition_and(algebra, condition_compare(algebra, OP_LE, low, value),
                         condition_compare(algebra, OP_LE, value, high));
}

// Returns the condition that `rest` is a possible remainder, which has the divisor's sign.
static const Condition *is_remainder(Algebra *algebra, Form rest, Form divisor) {
    const Condition *of_positive = lies_between(algebra, (Form){0}, rest, form_plus(algebra, divisor, -1));
    if (form_is_constant(divisor) && form_constant(divisor) > 0) return of_positive;
    return condition_or(algebra, of_positive, lies_between(algebra, form_plus(algebra, divisor, 1), rest, (Form){0}));
}

static Sign sign_of_result(Operator op, Sign first, Sign second) {
    if (op == OP_MOD) return second;
    if (is_shift(op)) return first;
    return op == OP_BIT_AND ? stronger_sign(first, second) : weaker_sign(first, second);
}

static Form operation(Algebra *algebra, Operator op, const Type *type, Form a, Form b) {
    Context *cx = algebra->cx;
    Form quotient = op == OP_MOD ? operation(algebra, OP_FLOORDIV, type, a, b) : (Form){0};
    Atom *atom = NULL;
    bool is_new = intern(algebra, ATOM_OPERATION, op, a, b, &atom), divides = op == OP_FLOORDIV || op == OP_MOD;
    Form own = with_risks(algebra, with_risks(algebra, form_of_atom(algebra, atom), a), b);
    if (!is_new) return own;

    Expr *left = form_expr(cx, a, NULL, NULL), *right = left ? form_expr(cx, b, NULL, NULL) : NULL;
    if (right && (divides || type == T_I64)) atom->expr = if_small(ir_binary(cx, op, left, right));
    atom->type = divides ? T_I64 : type;
    Sign first = form_sign(algebra, a), second = form_sign(algebra, b);
    atom->sign = sign_of_result(op, first, second);

    if (op == OP_ADD) {
        atom->definition = condition_compare(algebra, OP_EQ, own, a);
        atom->low = atom->high = &atom->operands[0];
        return own;
    }
    if (!divides || !form_is_constant(b)) atom->variance.nonlinear |= atom->variance.varies;
    if (op == OP_FLOORDIV)
        atom->definition = is_remainder(algebra, form_subtract(algebra, a, form_multiply(algebra, own, b)), b);
    if (op == OP_MOD)
        atom->definition =
            condition_compare(algebra, OP_EQ, own, form_subtract(algebra, a, form_multiply(algebra, quotient, b)));
    if ((op == OP_MOD || op == OP_BIT_AND) && form_is_constant(b) && form_constant(b) > 0) {
        atom->low = form_kept(algebra, (Form){0});
        atom->high = form_kept(algebra, form_plus(algebra, b, -(op == OP_MOD)));
        if (op == OP_BIT_AND) atom->definition = lies_between(algebra, *atom->low, own, *atom->high);
    }
    return own;
}

Form form_whole(Algebra *algebra, Form form) {
    return operation(algebra, OP_ADD, T_I64, form, (Form){0});
}

bool has_large_factor(Form form) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE; i++)
            if (llabs(term->factor) > LARGEST_PLAIN_FACTOR || (term->atoms[i] && term->atoms[i]->is_huge)) return true;
    return false;
}

static Form divide(Algebra *algebra, Operator op, const Type *type, Form a, Form b) {
    int64_t divisor = form_is_constant(b) ? form_constant(b) : 0;
    const Atom *atom = form_atom(a);
    if (divisor == 1) return op == OP_MOD ? (Form){0} : a;
    if (divisor == 2 && op == OP_MOD && atom && atom->kind == ATOM_OPERATION && atom->op == OP_BIT_XOR)
        return divide(algebra, op, type, form_add(algebra, atom->operands[0], atom->operands[1]), b);
    if (!divisor || !form_is_constant(a)) return operation(algebra, op, type, a, b);
    int64_t rest = (form_constant(a) % divisor + divisor) % divisor;
    return form_of_int(algebra, op == OP_MOD ? rest : (form_constant(a) - rest) / divisor);
}

// The atom is recorded as a product with 1 in that type, so that code which evaluates atoms needs no case for it.
Form form_wrapped(Algebra *algebra, const Type *type, Form form) {
    Context *cx = algebra->cx;
    Atom *atom = NULL;
    bool is_new = intern(algebra, ATOM_UNKNOWN, OP_MUL, form, form_of_int(algebra, type->dtype), &atom);
    Form own = form_of_atom(algebra, atom);
    if (!is_new) return own;

    Expr *value = form_expr(cx, form, NULL, NULL);
    atom->expr = value ? if_small(ir_cast(cx, T_I64, ir_cast(cx, type, value))) : NULL;
    atom->kind = ATOM_OPERATION;
    atom->operands[1] = form_of_int(algebra, 1);
    atom->type = type;
    atom->is_wrapped = true;
    atom->variance.nonlinear |= atom->variance.varies & ~atom->variance.opaque;
    set_spread(atom, type_spread(type));
    if (atom->spread.least < 0) return own;
    atom->sign = SIGN_NATURAL;
    atom->definition = condition_compare(algebra, OP_GE, own, (Form){0});
    return own;
}

bool is_power_of_two(const Atom *atom) {
    return atom && atom->kind == ATOM_OPERATION && atom->op == OP_SHL && form_is_constant(atom->operands[0]) &&
           form_constant(atom->operands[0]) == 1;
}

Form power_in(Algebra *algebra, const Term *term) {
    Term power = {term->factor & -term->factor};
    for (int i = 0, count = 0; i < HIGHEST_DEGREE; i++)
        if (is_power_of_two(term->atoms[i])) power.atoms[count++] = term->atoms[i];
    return form_of_term(algebra, power);
}

bool form_is_power(Algebra *algebra, Form form) {
    return form.count == 1 && same_form(form, power_in(algebra, form.terms));
}

// Works out `a & b`. A mask of the lowest bits takes a remainder, and a mask of all the other bits rounds down.
static Form masked(Algebra *algebra, const Type *type, Form a, Form b) {
    for (int side = 0; side < 2; side++) {
        Form value = side ? b : a;
        Form mask = side ? a : b;
        Form next = form_plus(algebra, mask, 1), unit = form_subtract(algebra, (Form){0}, mask);
        if (form_is_power(algebra, next)) return divide(algebra, OP_MOD, type, value, next);
        if (form_is_power(algebra, unit) && !has_large_factor(unit))
            return form_multiply(algebra, divide(algebra, OP_FLOORDIV, type, value, unit), unit);
    }
    return operation(algebra, OP_BIT_AND, type, a, b);
}

Form form_binary(Algebra *algebra, Operator op, const Type *type, Form a, Form b) {
    if (is_bitwise(op) && form_is_constant(a) && !form_is_constant(b)) return form_binary(algebra, op, type, b, a);
    int64_t constant = form_is_constant(b) ? form_constant(b) : -1;
    switch (op) {
    case OP_ADD: return form_add(algebra, a, b);
    case OP_SUB: return form_subtract(algebra, a, b);
    case OP_MUL: {
        Form product = form_multiply(algebra, a, b);
        return has_large_factor(product) && !form_is_constant(product) ? operation(algebra, op, type, a, b) : product;
    }
    case OP_FLOORDIV:
    case OP_MOD: return divide(algebra, op, type, a, b);
    case OP_SHL:
    case OP_SHR: {
        if (constant >= 31) return operation(algebra, op, type, a, b);
        Form power = constant >= 0 ? form_of_int(algebra, 1 << constant)
                                   : operation(algebra, OP_SHL, T_I64, form_of_int(algebra, 1), b);
        return form_binary(algebra, op == OP_SHL ? OP_MUL : OP_FLOORDIV, type, a, power);
    }
    case OP_BIT_AND: return masked(algebra, type, a, b);
    case OP_POW:
        if (constant == 2) return form_binary(algebra, OP_MUL, type, a, a);
        if (form_is_constant(a) && form_constant(a) == 2)
            return operation(algebra, OP_SHL, T_I64, form_of_int(algebra, 1), b);
        return unknown_form(algebra, variance_join(form_variance(a), form_variance(b)));
    default: return operation(algebra, op, type, a, b);
    }
}

static void define_choice(Algebra *algebra, Atom *atom, const Condition *test) {
    Context *cx = algebra->cx;
    Form own = form_of_atom(algebra, atom), *operands = atom->operands;
    Variance steering = test->variance;
    steering.sources = 0;
    atom->test = test;
    atom->variance = variance_join(atom->variance, steering);
    atom->sign = weaker_sign(form_sign(algebra, operands[0]), form_sign(algebra, operands[1]));
    atom->definition = condition_or(
        algebra, condition_and(algebra, test, condition_compare(algebra, OP_EQ, own, operands[0])),
        condition_and(algebra, condition_not(algebra, test), condition_compare(algebra, OP_EQ, own, operands[1])));

    Expr *holds = condition_expr(cx, test, NULL, NULL), *first = holds ? form_expr(cx, operands[0], NULL, NULL) : NULL;
    Expr *second = first ? form_expr(cx, operands[1], NULL, NULL) : NULL;
    if (second) atom->expr = if_small(ir_select(cx, holds, first, second));
}

Form form_choice(Algebra *algebra, const Condition *test, Form if_true, Form if_false) {
    if (!test) return if_true;
    if (same_form(if_true, if_false)) return with_risks(algebra, if_true, if_false);
    if (is_never(test)) return if_false;

    Atom *atom = NULL;
    bool is_simple = test->kind == IS_NATURAL; // as in a min, a max, or an index that may count from the end
    Text key = {&algebra->cx->arena};
    if (is_simple) {
        add_form_key(&key, test->form);
        add_form_key(&key, if_true);
        add_form_key(&key, if_false);
    }
    if (is_simple && (atom = map_get(&algebra->interned, key.data))) {
        Form known = with_risks(algebra, form_of_atom(algebra, atom), test->form);
        return with_risks(algebra, with_risks(algebra, known, if_true), if_false);
    }

    atom = new_atom(algebra, ATOM_CHOICE, variance_join(form_variance(if_true), form_variance(if_false)));
    atom->operands[0] = if_true;
    atom->operands[1] = if_false;
    define_choice(algebra, atom, test);
    if (is_simple) map_set(&algebra->cx->arena, &algebra->interned, key.data, atom);
    return form_of_atom(algebra, atom);
}

Form form_extreme(Algebra *algebra, Meaning which, Form a, Form b) {
    Form result = form_choice(algebra, condition_compare(algebra, which == MEANS_MIN ? OP_LE : OP_GE, a, b), a, b);
    Atom *atom = form_atom(result);
    if (!atom || same_form(result, a) || same_form(result, b)) return result;

    Operator op = which == MEANS_MIN ? OP_LE : OP_GE;
    if (!atom->low && !atom->high) // these hold whichever is chosen, so they serve a solver that tries neither case
        atom->definition = condition_and(algebra, atom->definition,
                                         condition_and(algebra, condition_compare(algebra, op, result, a),
                                                       condition_compare(algebra, op, result, b)));
    if (which == MEANS_MAX) atom->sign = stronger_sign(form_sign(algebra, a), form_sign(algebra, b));
    const Form *bound = &atom->operands[form_variance(b).varies > form_variance(a).varies]; // the more local one
    *(which == MEANS_MIN ? &atom->high : &atom->low) = bound;
    return result;
}
