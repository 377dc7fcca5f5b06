// Arithmetic on forms. What is no polynomial, or too large a one, becomes an atom that remembers how it was made.
#include "analysis/affine.h"

#include <stdlib.h>

enum { MOST_TERMS = 24, LARGEST_PLAIN_FACTOR = 1 << 24, LARGEST_EXPR = 64 };
#define LARGEST_FACTOR ((BigInt)1 << 56)

Variance variance_join(Variance a, Variance b) {
    return (Variance){a.varies | b.varies, a.sources | b.sources, a.opaque | b.opaque, a.nonlinear | b.nonlinear,
                      a.loaded | b.loaded};
}

Atom *new_atom(Algebra *algebra, int kind, Variance variance) {
    Atom *atom = NEW(&algebra->cx->arena, Atom);
    *atom = (Atom){kind, ++algebra->atoms, variance, .type = T_I64,
                   .sign = kind == ATOM_UNKNOWN ? SIGN_PRESUMED : SIGN_ANY};
    return atom;
}

Form form_of_term(Algebra *algebra, Term term) {
    Term *only = NEW(&algebra->cx->arena, Term);
    *only = term;
    return (Form){only, term.factor != 0};
}

Form form_of_atom(Algebra *algebra, Atom *atom) {
    return form_of_term(algebra, (Term){1, {atom}});
}

Form unknown_form(Algebra *algebra, Variance variance) {
    variance.opaque = variance.varies;
    return form_of_atom(algebra, new_atom(algebra, ATOM_UNKNOWN, variance));
}

// A constant too large to compute with is as good as infinite, since no array is that long.
Form form_of_int(Algebra *algebra, BigInt value) {
    if (value > LARGEST_FACTOR || value < -LARGEST_FACTOR) value = value > 0 ? LARGEST_FACTOR : -LARGEST_FACTOR;
    return value ? form_of_term(algebra, (Term){(int64_t)value}) : (Form){0};
}

Variance form_variance(Form form) {
    Variance all = {0};
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            all = variance_join(all, term->atoms[i]->variance);
            if (term->atoms[1]) all.nonlinear |= term->atoms[i]->variance.varies;
        }
    return all;
}

bool form_is_constant(Form form) {
    return !form.count || !form.terms[0].atoms[0];
}

int64_t form_constant(Form form) {
    return form.count && !form.terms[form.count - 1].atoms[0] ? form.terms[form.count - 1].factor : 0;
}

bool same_form(Form a, Form b) {
    return a.count == b.count && (!a.count || !memcmp(a.terms, b.terms, sizeof(Term) * (size_t)a.count));
}

Atom *form_atom(Form form) {
    return form.count == 1 && form.terms[0].factor == 1 && !form.terms[0].atoms[1] ? form.terms[0].atoms[0] : NULL;
}

void add_form_key(Text *key, Form form) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        text_format(key, "%+lld", (long long)term->factor);
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) text_format(key, "*%d", term->atoms[i]->id);
    }
    text_add_char(key, ';');
}

// Negative if `a` comes first. The constant term comes last.
static int term_order(const Term *a, const Term *b) {
    for (int i = 0; i < HIGHEST_DEGREE; i++)
        if (a->atoms[i] != b->atoms[i])
            return (b->atoms[i] ? b->atoms[i]->id : 0) - (a->atoms[i] ? a->atoms[i]->id : 0);
    return 0;
}

typedef struct {
    Term terms[MOST_TERMS];
    int count;
    bool overflows;
} Sum;

static void add_term(Sum *sum, Term term, BigInt factor) {
    int at = 0;
    while (at < sum->count && term_order(&sum->terms[at], &term) < 0) at++;
    bool joins = at < sum->count && !term_order(&sum->terms[at], &term);
    if (joins) factor += sum->terms[at].factor;
    sum->overflows |=
        factor > 4 * LARGEST_FACTOR || factor < -4 * LARGEST_FACTOR || (!joins && sum->count == MOST_TERMS);
    if (sum->overflows) return;
    Term *rest = &sum->terms[at + joins];
    memmove(&sum->terms[at + (factor != 0)], rest, sizeof term * (size_t)(sum->count - at - joins));
    sum->count += (factor != 0) - joins;
    term.factor = (int64_t)factor;
    if (factor) sum->terms[at] = term;
}

static Form finish_sum(Algebra *algebra, const Sum *sum, Form a, Form b) {
    if (sum->overflows) return unknown_form(algebra, variance_join(form_variance(a), form_variance(b)));
    Term *terms = NEW_ARRAY(&algebra->cx->arena, Term, sum->count);
    return (Form){memcpy(terms, sum->terms, sizeof *terms * (size_t)sum->count), sum->count};
}

static Form add_scaled(Algebra *algebra, Form a, Form b, int sign) {
    if (!b.count) return a;
    Sum sum;
    sum.count = sum.overflows = 0;
    for (int i = 0; i < a.count; i++) add_term(&sum, a.terms[i], a.terms[i].factor);
    for (int i = 0; i < b.count; i++) add_term(&sum, b.terms[i], (BigInt)sign * b.terms[i].factor);
    return finish_sum(algebra, &sum, a, b);
}

Form form_add(Algebra *algebra, Form a, Form b) {
    return a.count ? add_scaled(algebra, a, b, 1) : b;
}

Form form_subtract(Algebra *algebra, Form a, Form b) {
    return add_scaled(algebra, a, b, -1);
}

Form form_plus(Algebra *algebra, Form a, int64_t constant) {
    return add_scaled(algebra, a, (Form){&(Term){constant}, constant != 0}, 1);
}

static Form operation(Algebra *algebra, Operator op, const Type *type, Form a, Form b);

Form form_whole(Algebra *algebra, Form form) {
    return operation(algebra, OP_ADD, T_I64, form, (Form){0});
}

static bool share_a_counter(Form a, Form b) {
    for (const Term *x = a.terms; x < a.terms + a.count; x++)
        for (const Term *y = b.terms; y < b.terms + b.count; y++)
            if (x->atoms[0] && x->atoms[0] == y->atoms[0] && x->atoms[0]->kind == ATOM_COUNTER) return true;
    return false;
}

// A sum that multiplies a counter stays whole, so that the solver can reason from its sign: i * (n + 1) is i * w.
// A square is better seen as one.
static Form as_coefficient(Algebra *algebra, Form form, Form other) {
    bool stays_whole =
        form.count > 1 && !form_is_constant(other) && form_variance(form).varies <= form_variance(other).varies;
    return stays_whole && !share_a_counter(form, other) ? form_whole(algebra, form) : form;
}

static int degree_of(Form form) {
    int degree = 0;
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        while (degree < HIGHEST_DEGREE && term->atoms[degree]) degree++;
    return degree;
}

Form form_multiply(Algebra *algebra, Form left, Form right) {
    if (form_is_constant(right) && form_constant(right) == 1) return left;
    Form a = as_coefficient(algebra, left, right), b = as_coefficient(algebra, right, left);
    if (degree_of(a) + degree_of(b) > HIGHEST_DEGREE) {
        if (degree_of(a) > 1) a = form_whole(algebra, a);
        if (degree_of(b) > 1) b = form_whole(algebra, b);
    }
    Sum sum;
    sum.count = sum.overflows = 0;
    for (const Term *x = a.terms; x < a.terms + a.count; x++)
        for (const Term *y = b.terms; y < b.terms + b.count; y++) {
            Term product = {0};
            int i = 0, j = 0;
            while (i + j < HIGHEST_DEGREE && (x->atoms[i] || y->atoms[j])) {
                bool from_x = x->atoms[i] && (!y->atoms[j] || x->atoms[i]->id >= y->atoms[j]->id);
                product.atoms[i + j] = from_x ? x->atoms[i] : y->atoms[j];
                *(from_x ? &i : &j) += 1;
            }
            add_term(&sum, product, (BigInt)x->factor * y->factor);
        }
    return finish_sum(algebra, &sum, a, b);
}

static bool count_node(Expr *expr, void *count) {
    return expr && ++*(int *)count <= LARGEST_EXPR;
}

static Expr *if_small(Expr *expr) {
    int count = 0;
    ir_visit_expr(expr, count_node, &count);
    return count <= LARGEST_EXPR ? expr : NULL;
}

const Form *form_kept(Algebra *algebra, Form form) {
    Form *copy = NEW(&algebra->cx->arena, Form);
    *copy = form;
    return copy;
}

// The same operation on the same forms is the same atom. Says whether it is new.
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

// What a remainder can be, which has the divisor's sign.
static const Condition *is_remainder(Algebra *algebra, Form rest, Form divisor) {
    const Condition *of_positive = lies_between(algebra, (Form){0}, rest, form_plus(algebra, divisor, -1));
    if (form_is_constant(divisor) && form_constant(divisor) > 0) return of_positive;
    return condition_or(algebra, of_positive, lies_between(algebra, form_plus(algebra, divisor, 1), rest, (Form){0}));
}

static Form operation(Algebra *algebra, Operator op, const Type *type, Form a, Form b) {
    Context *cx = algebra->cx;
    Form quotient = op == OP_MOD ? operation(algebra, OP_FLOORDIV, type, a, b) : (Form){0};
    Atom *atom = NULL;
    bool is_new = intern(algebra, ATOM_OPERATION, op, a, b, &atom), divides = op == OP_FLOORDIV || op == OP_MOD;
    Form own = form_of_atom(algebra, atom);
    if (!is_new) return own;
    Expr *left = form_expr(cx, a, NULL, NULL), *right = left ? form_expr(cx, b, NULL, NULL) : NULL;
    if (right && (divides || type == T_I64)) atom->expr = if_small(ir_binary(cx, op, left, right));
    atom->type = divides ? T_I64 : type;
    Sign first = form_sign(algebra, a), second = form_sign(algebra, b);
    atom->sign = op == OP_MOD       ? second
                 : is_shift(op)     ? first
                 : op == OP_BIT_AND ? stronger_sign(first, second)
                                    : weaker_sign(first, second);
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

static bool has_large_factor(Form form) {
    for (int i = 0; i < form.count; i++)
        if (llabs(form.terms[i].factor) > LARGEST_PLAIN_FACTOR) return true;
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

Form form_wrapped(Algebra *algebra, const Type *type, Form form) {
    Context *cx = algebra->cx;
    Atom *atom = NULL;
    if (intern(algebra, ATOM_UNKNOWN, OP_ADD, form, form_of_int(algebra, type->dtype), &atom)) {
        Expr *value = form_expr(cx, form, NULL, NULL);
        atom->expr = value ? if_small(ir_cast(cx, T_I64, ir_cast(cx, type, value))) : NULL;
        atom->sign = is_signed(type) ? SIGN_ANY : SIGN_NATURAL;
    }
    return form_of_atom(algebra, atom);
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
    case OP_BIT_AND:
        if (constant >= 0 && !(constant & (constant + 1)))
            return divide(algebra, OP_MOD, type, a, form_plus(algebra, b, 1));
        return operation(algebra, op, type, a, b);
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
    if (!test || same_form(if_true, if_false)) return if_true;
    if (is_never(test)) return if_false;
    Atom *atom = NULL;
    bool is_simple = test->kind == IS_NATURAL; // as in a min, a max, or an index that may count from the end
    Text key = {&algebra->cx->arena};
    for (int i = 0; is_simple && i < 3; i++) add_form_key(&key, i == 0 ? test->form : i == 1 ? if_true : if_false);
    if (is_simple && (atom = map_get(&algebra->interned, key.data))) return form_of_atom(algebra, atom);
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

Expr *form_expr(Context *cx, Form form, Spelling *spelling, const void *data) {
    Expr *sum = NULL;
    for (int sign = 1; sign >= -1; sign -= 2)
        for (const Term *term = form.terms; term < form.terms + form.count; term++) {
            if (term->factor * sign < 0) continue;
            Expr *product = ir_i64(cx, sum ? llabs(term->factor) : term->factor);
            for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
                Expr *atom = spelling ? spelling(term->atoms[i], data) : term->atoms[i]->expr;
                if (!atom) return NULL;
                product = ir_binary(cx, OP_MUL, product, atom);
            }
            sum = sum ? ir_binary(cx, sign > 0 ? OP_ADD : OP_SUB, sum, product) : product;
        }
    return sum ? sum : ir_i64(cx, 0);
}
