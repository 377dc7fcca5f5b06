// Finds the 64-bit values that need no test for overflow, since their loops would have to run for days to reach one.
//
//     for i in prange(h):              The store is made h * w times, and its subscript is less than that.
//         for j in range(w):
//             a[i * w + j] = 0
#include "analysis/overflow.h"

#include <math.h>

// Returns the one atom that a form grows with, which is n for `(n - 2) // 4`. Returns NULL if there is no such atom.
static const Atom *core_of(Form form) {
    const Term *term = form.terms;
    if (form.count - (form_constant(form) != 0) != 1 || term->atoms[1] || term->factor < 0 || term->factor > SMALL)
        return NULL;
    const Atom *atom = term->atoms[0];
    bool is_scaled = atom->kind == ATOM_OPERATION && (atom->op == OP_ADD || atom->op == OP_FLOORDIV) &&
                     form_is_constant(atom->operands[1]) && form_constant(atom->operands[1]) >= 0 &&
                     form_constant(atom->operands[1]) <= SMALL;
    return is_scaled && core_of(atom->operands[0]) ? core_of(atom->operands[0]) : atom;
}

static bool is_small(Form form) {
    Spread spread = spread_of(form);
    return spread.least >= -SMALL && spread.most <= SMALL;
}

// Whether the trip count of the counter's loop is about as large as the atom.
static bool counts_out(const Atom *counter, Atom *atom) {
    const Atom *core = core_of((Form){&(Term){1, {atom}}, 1});
    if (!is_small(*counter->low)) return false;
    if (core == counter) return true;
    if (counter->may_stop || !form_is_constant(counter->range[2]) || !is_small(counter->range[2])) return false;
    bool rises = form_constant(counter->range[2]) > 0;
    return is_small(counter->range[!rises]) && core_of(counter->range[rises]) == core;
}

// The access is made as often as the product of the trip counts of the loops around it, which bounds a term that has
// each of its atoms counted out by a loop of its own.
bool is_out_of_reach(const Access *access, const Risk *risk) {
    if (type_bits(risk->type) < 64) return false;
    for (const Term *term = risk->value.terms; term < risk->value.terms + risk->value.count; term++) {
        Spread spread = spread_of((Form){term, 1});
        if (fmax(-spread.least, spread.most) <= SMALL * MOST_ITERATIONS / 8) continue;
        const Atom *used[HIGHEST_DEGREE] = {0};
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            for (const Fact *fact = access->facts; fact && !used[i]; fact = fact->earlier) {
                bool is_free = fact->counter;
                for (int k = 0; k < i; k++) is_free &= used[k] != fact->counter;
                if (is_free && counts_out(fact->counter, term->atoms[i])) used[i] = fact->counter;
            }
            if (!used[i] || fabs((double)term->factor) > SMALL) return false;
        }
    }
    return true;
}
