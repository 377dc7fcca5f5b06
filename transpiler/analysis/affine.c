// Adds and multiplies forms, and turns them back into IR. A polynomial that grows too large becomes an atom.
//
//     (2*i + 1) * 3 - i      gives      5*i + 3
#include "analysis/affine.h"

#include <stdlib.h>

enum { MOST_TERMS = 24 };
#define LARGEST_FACTOR ((BigInt)1 << 56)

Variance variance_join(Variance a, Variance b) {
    return (Variance){.varies = a.varies | b.varies,
                      .sources = a.sources | b.sources,
                      .opaque = a.opaque | b.opaque,
                      .nonlinear = a.nonlinear | b.nonlinear,
                      .loaded = a.loaded | b.loaded};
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

Form form_of_int(Algebra *algebra, BigInt value) {
    int64_t bits = (int64_t)value;
    if (bits <= LARGEST_FACTOR && bits >= -LARGEST_FACTOR)
        return bits ? form_of_term(algebra, (Term){bits}) : (Form){0};

    const char *key = arena_format(&algebra->cx->arena, "%lld", (long long)bits);
    Atom *atom = map_get(&algebra->interned, key);
    if (!atom) {
        map_set(&algebra->cx->arena, &algebra->interned, key, atom = new_atom(algebra, ATOM_UNKNOWN, (Variance){0}));
        Form own = form_of_atom(algebra, atom),
             limit = form_of_int(algebra, bits > 0 ? LARGEST_FACTOR : -LARGEST_FACTOR);
        atom->definition = condition_compare(algebra, bits > 0 ? OP_GE : OP_LE, own, limit);
        atom->sign = bits > 0 ? SIGN_NATURAL : SIGN_ANY;
        atom->expr = ir_i64(algebra->cx, bits);
        atom->is_huge = true;
        set_spread(atom, (Spread){(double)bits, (double)bits});
    }
    return form_of_atom(algebra, atom);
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

static int id_or_zero(const Atom *atom) {
    return atom ? atom->id : 0;
}

// Compares two terms, and is negative if `a` comes first. The constant term comes last.
static int term_order(const Term *a, const Term *b) {
    for (int i = 0; i < HIGHEST_DEGREE; i++)
        if (a->atoms[i] != b->atoms[i]) return id_or_zero(b->atoms[i]) - id_or_zero(a->atoms[i]);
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
    memcpy(terms, sum->terms, sizeof *terms * (size_t)sum->count);
    return with_risks(algebra, (Form){terms, sum->count, a.risks}, b);
}

static Form add_scaled(Algebra *algebra, Form a, Form b, int sign) {
    if (!b.count) return with_risks(algebra, a, b);
    Sum sum;
    sum.count = sum.overflows = 0;
    for (int i = 0; i < a.count; i++) add_term(&sum, a.terms[i], a.terms[i].factor);
    for (int i = 0; i < b.count; i++) add_term(&sum, b.terms[i], (BigInt)sign * b.terms[i].factor);
    return finish_sum(algebra, &sum, a, b);
}

Form form_add(Algebra *algebra, Form a, Form b) {
    return a.count ? add_scaled(algebra, a, b, 1) : with_risks(algebra, b, a);
}

Form form_subtract(Algebra *algebra, Form a, Form b) {
    return add_scaled(algebra, a, b, -1);
}

Form form_plus(Algebra *algebra, Form a, int64_t constant) {
    return add_scaled(algebra, a, (Form){&(Term){constant}, constant != 0}, 1);
}

static bool share_a_counter(Form a, Form b) {
    for (const Term *x = a.terms; x < a.terms + a.count; x++)
        for (const Term *y = b.terms; y < b.terms + b.count; y++)
            if (x->atoms[0] && x->atoms[0] == y->atoms[0] && x->atoms[0]->kind == ATOM_COUNTER &&
                (x->factor > 0 || y->factor > 0))
                return true;
    return false;
}

// Prepares `form` to be multiplied by `other`. A sum that multiplies a counter becomes one atom, so that the solver can
// reason from its sign: i * (n + 1) is i * w. A square is multiplied out, unless both factors count down, when their
// signs say more than its terms do.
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
    if (form_is_constant(right) && form_constant(right) == 1) return with_risks(algebra, left, right);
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

const Form *form_kept(Algebra *algebra, Form form) {
    Form *copy = NEW(&algebra->cx->arena, Form);
    *copy = form;
    return copy;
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
            Operator op = sign > 0 ? OP_ADD : OP_SUB;
            sum = sum ? ir_binary(cx, op, sum, product) : product;
        }
    return sum ? sum : ir_i64(cx, 0);
}
