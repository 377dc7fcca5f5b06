// Says whether values that are presumed to fit their types may overflow in a prange, from what is known at its start.
//
//     for i in prange(n):              i * pitch fits unless |n| * |pitch| is near 2^63. The test works that out in
//         a[i * pitch] = 0             f64, which cannot itself overflow.
#include "analysis/dependence.h"

#include <math.h>

enum { MOST_STEPS = 256, MOST_QUANTITIES = 32, MOST_PRODUCTS = 64 };

typedef struct {
    Context *cx;
    const Prange *prange;
    int steps_left;
    bool has_failed;
    Exprs quantities; // in f64, and never negative
} Measure;

typedef struct {
    double factor;
    uint8_t powers[MOST_QUANTITIES];
} Product;

// A Size bounds the magnitude of a value, as a sum of products of the quantities.
typedef VEC(Product) Size;

static Size constant_size(Measure *m, double value) {
    Size size = {0};
    if (value) PUSH(&m->cx->arena, size, {value});
    return size;
}

static Size quantity_size(Measure *m, Expr *quantity) {
    int at = 0;
    while (at < m->quantities.count && !ir_same(m->quantities.items[at], quantity)) at++;
    m->has_failed |= at == MOST_QUANTITIES;
    if (m->has_failed) return (Size){0};
    if (at == m->quantities.count) PUSH(&m->cx->arena, m->quantities, quantity);
    Size size = constant_size(m, 1);
    size.items[0].powers[at] = 1;
    return size;
}

// Adds the product to the size, or with `is_cover` makes the size at least as large.
static void join_product(Measure *m, Size *size, Product product, bool is_cover) {
    for (Product *known = size->items; known < size->items + size->count; known++) {
        if (memcmp(known->powers, product.powers, sizeof product.powers) != 0) continue;
        known->factor = is_cover ? fmax(known->factor, product.factor) : known->factor + product.factor;
        return;
    }
    m->has_failed |= size->count == MOST_PRODUCTS;
    if (!m->has_failed) PUSH(&m->cx->arena, *size, product);
}

static Size joined(Measure *m, Size a, Size b, bool is_cover) {
    EACH(product, b) join_product(m, &a, product, is_cover);
    return a;
}

static Size multiplied(Measure *m, Size a, Size b) {
    Size size = {0};
    EACH(left, a)
        EACH(right, b) {
            Product product = {left.factor * right.factor};
            for (int i = 0; i < MOST_QUANTITIES; i++) product.powers[i] = left.powers[i] + right.powers[i];
            join_product(m, &size, product, false);
        }
    return size;
}

static Expr *real(const Measure *m, double value) {
    return ir_real(m->cx, T_F64, value);
}

// Builds a sum or a product. Either operand may be NULL, for a value with no spelling.
static Expr *combine(const Measure *m, Operator op, Expr *a, Expr *b) {
    if (!a || !b) return NULL;
    double neutral = op == OP_MUL;
    if (a->kind == EXPR_CONST && b->kind == EXPR_CONST)
        return real(m, op == OP_MUL ? a->real * b->real : a->real + b->real);
    if (a->kind == EXPR_CONST && a->real == neutral) return b;
    if (b->kind == EXPR_CONST && b->real == neutral) return a;
    return op == OP_ADD && b->kind == EXPR_CONST && b->real < 0 ? ir_binary(m->cx, OP_SUB, a, real(m, -b->real))
                                                                : ir_binary(m->cx, op, a, b);
}

static Expr *size_expr(const Measure *m, Size size) {
    Expr *sum = real(m, 0);
    EACH(product, size) {
        Expr *addend = real(m, product.factor);
        EACH(quantity, m->quantities)
            for (int i = 0; i < product.powers[quantity_index]; i++) addend = combine(m, OP_MUL, addend, quantity);
        sum = combine(m, OP_ADD, sum, addend);
    }
    return sum;
}

// Whether the atom is a sum or a product of its operands, whose spelling would have wrapped already.
static bool is_compound(const Atom *atom) {
    return atom->kind == ATOM_OPERATION && !atom->is_wrapped &&
           (atom->op == OP_ADD || atom->op == OP_MUL || (atom->op == OP_SHL && !is_power_of_two(atom)));
}

// Spells an atom that is the same in every iteration, in f64. A power of two that has overflowed is 0 or negative.
static Expr *value_of_atom(const Measure *m, const Atom *atom) {
    Context *cx = m->cx;
    bool is_fixed = !(atom->variance.varies & loops_from(m->prange->depth));
    Expr *value = is_fixed && !is_compound(atom) ? spelled_in(atom, m->prange) : NULL;
    if (!value || !is_power_of_two(atom)) return value ? ir_cast(cx, T_F64, value) : NULL;
    return ir_select(cx, ir_binary(cx, OP_GT, value, ir_i64(cx, 0)), ir_cast(cx, T_F64, value), real(m, 0x1p63));
}

static Size size_of_atom(Measure *m, Atom *atom);

// If the atom numbers the iterations of a loop that steps by a multiple of one symbol, returns that symbol.
static const Atom *step_of(const Atom *atom) {
    const Form *step = atom->range && !atom->high ? &atom->range[2] : NULL;
    return step && step->count == 1 && !step->terms[0].atoms[1] ? step->terms[0].atoms[0] : NULL;
}

static Size size_of(Measure *m, Form form) {
    Size sum = {0};
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        Size product = constant_size(m, fabs((double)term->factor));
        // An iteration's number times its loop's step is within the loop's range, so that step adds no factor.
        const Atom *step = NULL;
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            Atom *atom = term->atoms[i];
            if (atom != step) product = multiplied(m, product, size_of_atom(m, atom));
            if (atom == step)
                step = NULL;
            else if (!step)
                step = step_of(atom);
        }
        sum = joined(m, sum, product, false);
    }
    return sum;
}

static Size size_of_operation(Measure *m, const Atom *atom) {
    const Form *operands = atom->operands;
    if (atom->kind == ATOM_CHOICE)
        return atom->high && atom->sign == SIGN_NATURAL
                   ? size_of(m, *atom->high)
                   : joined(m, size_of(m, operands[0]), size_of(m, operands[1]), true);
    Size first = size_of(m, operands[atom->op == OP_MOD]);
    switch (atom->op) {
    case OP_ADD:
    case OP_MOD:
    case OP_SHR: return first;
    case OP_FLOORDIV: {
        double divisor = form_is_constant(operands[1]) ? fmax(1, fabs((double)form_constant(operands[1]))) : 1;
        return joined(m, multiplied(m, first, constant_size(m, 1 / divisor)), constant_size(m, 1), false);
    }
    case OP_MUL: return multiplied(m, first, size_of(m, operands[1]));
    case OP_SHL: {
        Exprs count = EXPRS(m->cx, size_expr(m, size_of(m, operands[1])));
        return multiplied(m, first, quantity_size(m, ir_apply(m->cx, MEANS_EXP2, T_F64, count)));
    }
    default: return multiplied(m, constant_size(m, 2), joined(m, first, size_of(m, operands[1]), true));
    }
}

static Size size_of_counter(Measure *m, const Atom *counter) {
    const Form *range = counter->range;
    bool is_by_one = form_is_constant(range[2]) && form_constant(range[2]) == 1;
    if (is_by_one && counter->sign == SIGN_NATURAL) return size_of(m, range[1]);
    if (!is_by_one && counter->high) return size_of(m, *counter->high);
    return joined(m, size_of(m, range[0]), size_of(m, range[1]), is_by_one);
}

static Size size_of_atom(Measure *m, Atom *atom) {
    Spread spread = spread_of((Form){&(Term){1, {atom}}, 1});
    double most = fmax(-spread.least, spread.most);
    m->has_failed |= --m->steps_left < 0;
    if (m->has_failed || most <= SMALL) return constant_size(m, most);
    Expr *value = value_of_atom(m, atom);
    if (value && spread.least < 0) value = ir_apply(m->cx, MEANS_ABS, T_F64, EXPRS(m->cx, value));
    if (value) return quantity_size(m, value);
    m->has_failed |= atom->kind == ATOM_UNKNOWN || atom->is_wrapped;
    if (m->has_failed) return (Size){0};
    return atom->kind == ATOM_COUNTER ? size_of_counter(m, atom) : size_of_operation(m, atom);
}

// Spells the form's highest value for a direction of 1, and its lowest for -1.
static Expr *bound_of(Measure *m, Form form, int direction) {
    Expr *sum = real(m, 0);
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        Expr *addend = real(m, (double)term->factor);
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
            addend = combine(m, OP_MUL, addend, value_of_atom(m, term->atoms[i]));
        Spread spread = spread_of((Form){term, 1});
        if (!addend && (direction > 0 ? spread.most <= 0 : spread.least >= 0)) continue;
        if (!addend) addend = combine(m, OP_MUL, real(m, direction), size_expr(m, size_of(m, (Form){term, 1})));
        sum = combine(m, OP_ADD, sum, addend);
    }
    return sum;
}

static Expr *passes(const Measure *m, Expr *value, Operator op, double limit) {
    if (value->kind != EXPR_CONST) return ir_binary(m->cx, op, value, real(m, limit));
    return ir_int(m->cx, T_BOOL, op == OP_GT ? value->real > limit : value->real < limit);
}

static Expr *narrow_test(Measure *m, const Risk *risk) {
    Spread safe = safe_spread(risk), spread = spread_of(risk->value);
    Expr *most = spread.most > safe.most ? bound_of(m, risk->value, 1) : real(m, 0);
    Expr *least = spread.least < safe.least ? bound_of(m, risk->value, -1) : real(m, 0);
    return ir_binary(m->cx, OP_OR, passes(m, most, OP_GT, safe.most), passes(m, least, OP_LT, safe.least));
}

bool is_testable(const Prange *prange, const Risk *risk) {
    Measure m = {prange->cx, risk->needs_lookups ? with_lookups(prange) : prange, MOST_STEPS};
    if (type_bits(risk->type) == 64) size_of(&m, risk->value);
    if (type_bits(risk->type) < 64) narrow_test(&m, risk);
    return !m.has_failed;
}

// Drops a small constant term from a size, since the margin of a 64-bit test allows for one.
static Size shortened(Measure *m, Size size) {
    Size kept = {0};
    EACH(product, size)
        if (memcmp(product.powers, (Product){0}.powers, sizeof product.powers) != 0 || product.factor > MOST_ITERATIONS)
            PUSH(&m->cx->arena, kept, product);
    return kept;
}

Expr *overflow_test(const Prange *prange, Risks risks) {
    bool needs_lookups = false;
    EACH(risk, risks) needs_lookups |= risk->needs_lookups;
    Measure m = {prange->cx, needs_lookups ? with_lookups(prange) : prange};
    Size wide = {0};
    Expr *test = NULL;
    EACH(risk, risks) {
        m.steps_left = MOST_STEPS;
        if (type_bits(risk->type) < 64)
            test = either_test(m.cx, test, narrow_test(&m, risk));
        else if (is_testable(prange, risk))
            wide = joined(&m, wide, size_of(&m, risk->value), true);
    }
    test = either_test(m.cx, test, passes(&m, size_expr(&m, shortened(&m, wide)), OP_GT, LARGEST_SAFE));
    return m.has_failed ? ir_int(m.cx, T_BOOL, true) : test;
}
