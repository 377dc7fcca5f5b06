// Works out how large a form can be from its atoms' types, by interval arithmetic in f64.
//
//     2*k + 1,  where k is a u8      lies in      1 ... 511
#include "analysis/overflow.h"

#include <math.h>

static double largest(Spread spread) {
    return fmax(-spread.least, spread.most);
}

static Spread operation_spread(const Atom *atom) {
    Spread a = spread_of(atom->operands[0]), b = spread_of(atom->operands[1]);
    if (atom->kind == ATOM_CHOICE) { // a choice with a lower bound is a max, and one with an upper bound is a min
        double least = atom->low ? fmax(a.least, b.least) : fmin(a.least, b.least);
        double most = atom->high ? fmin(a.most, b.most) : fmax(a.most, b.most);
        return (Spread){least, most};
    }

    double divisor = form_is_constant(atom->operands[1]) ? fmax(1, largest(b)) : 1, size = 0;
    switch (atom->op) {
    case OP_ADD: return a;
    case OP_MUL: size = largest(a) * largest(b); break;
    case OP_SHL: size = largest(a) * exp2(fmin(b.most, 128)); break;
    case OP_SHR: size = largest(a) / exp2(fmax(0, fmin(b.least, 128))) + 1; break;
    case OP_FLOORDIV: size = ceil(largest(a) / divisor); break;
    case OP_MOD: size = largest(b) - 1; break;
    default:
        if (atom->op == OP_BIT_AND && (a.least >= 0 || b.least >= 0)) {
            double most_by_a = a.least >= 0 ? a.most : INFINITY;
            double most_by_b = b.least >= 0 ? b.most : INFINITY;
            return (Spread){0, fmin(most_by_a, most_by_b)};
        }
        size = exp2(ceil(log2(fmax(fmax(-a.least, -b.least), fmax(a.most, b.most) + 1))));
        return (Spread){-size, size - 1};
    }
    return (Spread){-size, size};
}

static Spread counter_spread(const Atom *counter) {
    Spread start = spread_of(counter->range[0]), stop = spread_of(counter->range[1]);
    Spread most = counter->high ? spread_of(*counter->high) : (Spread){0, largest(start) + largest(stop)};
    Spread least = spread_of(*counter->low);
    return (Spread){least.least, fmin(most.most, least.most + MOST_ITERATIONS)};
}

// Returns the spread that follows from the atom's kind, before its sign is allowed for.
static Spread first_spread(const Atom *atom) {
    if (atom->kind == ATOM_COUNTER) return counter_spread(atom);
    if (atom->kind != ATOM_UNKNOWN) return operation_spread(atom);
    return atom->is_length ? (Spread){0, NDT_LONGEST_AXIS} : type_spread(T_I64);
}

static Spread atom_spread(Atom *atom) {
    if (!atom->has_spread) {
        Spread spread = first_spread(atom);
        if (atom->sign == SIGN_NATURAL) spread.least = fmax(spread.least, 0);
        set_spread(atom, (Spread){fmax(spread.least, -0x1p200), fmin(spread.most, 0x1p200)});
    }
    return atom->spread;
}

Spread spread_of(Form form) {
    Spread sum = {0};
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        Spread product = {(double)term->factor, (double)term->factor};
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            Spread a = product, b = atom_spread(term->atoms[i]);
            product.least = fmin(fmin(a.least * b.least, a.least * b.most), fmin(a.most * b.least, a.most * b.most));
            product.most = fmax(fmax(a.least * b.least, a.least * b.most), fmax(a.most * b.least, a.most * b.most));
        }
        sum = (Spread){sum.least + product.least, sum.most + product.most};
    }
    return sum;
}
