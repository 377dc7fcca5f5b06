// Holds the dependence tests that need no solver, which settle most pairs of accesses.
//
//     a[i, 0] and a[j, 1]            The ZIV test: the second subscripts are different constants.
//     a[2 * i] and a[2 * i + 1]      The strong SIV test: the distance 1 is no multiple of the slope 2.
#include "analysis/dependence.h"

#include "analysis/ends.h"

static Variance within(const Prange *prange, Variance variance) {
    LoopSet inside = loops_from(prange->depth);
    return (Variance){.varies = variance.varies & inside,
                      .sources = variance.sources & inside,
                      .opaque = variance.opaque & inside,
                      .nonlinear = variance.nonlinear & inside,
                      .loaded = variance.loaded & inside};
}

Variance subscript_variance(const Prange *prange, const Access *access) {
    Variance variance = {0};
    for (int axis = 0; axis <= access->at.root->rank; axis++)
        variance = variance_join(variance, form_variance(access->at.subscripts[axis]));
    return within(prange, variance);
}

Variance guard_variance(const Prange *prange, const Access *access) {
    Variance variance = {0};
    for (const Fact *fact = access->facts; fact != prange->facts; fact = fact->earlier)
        variance = variance_join(variance, condition_variance(fact->condition));
    return within(prange, variance);
}

bool same_subscripts(const Access *a, const Access *b) {
    for (int axis = 0; axis <= a->at.root->rank; axis++)
        if (!same_form(a->at.subscripts[axis], b->at.subscripts[axis])) return false;
    return true;
}

// Two subscripts that differ by a constant, and in which nothing varies but the counter times a constant, are equal
// only where the iterations are a whole number of such steps apart.
static bool keeps_apart(const Prange *prange, Form a, Form b) {
    int count = a.count - (form_constant(a) != 0);
    if (count != b.count - (form_constant(b) != 0) || !same_form((Form){a.terms, count}, (Form){b.terms, count}))
        return false;

    int64_t slope = 0, distance = form_constant(a) - form_constant(b);
    for (const Term *term = a.terms; term < a.terms + count; term++) {
        if (term->atoms[0] == prange->counter && !term->atoms[1])
            slope = term->factor;
        else if (within(prange, form_variance((Form){term, 1})).varies)
            return false;
    }
    return slope ? !distance || distance % slope : distance != 0;
}

int separating_axis(const Pair *pair) {
    for (int axis = 0; axis < pair->accesses[0]->at.root->rank; axis++)
        if (keeps_apart(pair->prange, pair_subscripts(pair, 0)[axis], pair_subscripts(pair, 1)[axis])) return axis;
    return -1;
}

// Whether the form has a nonlinear term that the solver cannot decide. A remainder by a symbol is not one, since the
// solver can tell when it repeats.
static bool has_hard_term(Form form, int depth) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        const Atom *atom = term->atoms[0];
        if (!form_variance((Form){term, 1}).nonlinear) continue;
        bool is_plain = atom->kind != ATOM_OPERATION || atom->op == OP_MOD || atom->op == OP_ADD ||
                        (atom->op == OP_FLOORDIV && form_is_constant(atom->operands[1]));
        if (term->atoms[1] || !is_plain || !depth || has_hard_term(atom->operands[0], depth - 1) ||
            has_hard_term(atom->operands[1], depth - 1))
            return true;
    }
    return false;
}

bool is_nonlinear(const Pair *pair) {
    enum { DEEPEST_OPERAND = 6 };
    for (int axis = 0; axis < pair->accesses[0]->at.root->rank; axis++) {
        Form a = pair->accesses[0]->at.subscripts[axis], b = pair->accesses[1]->at.subscripts[axis];
        if (has_hard_term(a, DEEPEST_OPERAND) || has_hard_term(b, DEEPEST_OPERAND)) return true;
    }
    return false;
}

bool is_idle(const Pair *pair, const Atom *presumed) {
    const Access *a = pair->accesses[0], *b = pair->accesses[1];
    if (!is_position(presumed) || within(pair->prange, presumed->variance).varies) return false;
    for (int axis = 0; axis < a->at.root->rank; axis++) {
        Form steps[2], rest;
        for (int side = 0; side < 2; side++)
            if (!form_split(pair->algebra, (side ? b : a)->positions[axis], presumed, &steps[side], &rest))
                return false;
        if (!same_form(steps[0], steps[1]) || !form_is_constant(steps[0])) return false;
    }
    return true;
}

bool share_bytes(const Pair *pair) {
    const Location *a = &pair->accesses[0]->at, *b = &pair->accesses[1]->at;
    return a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

bool may_meet(const Pair *pair) {
    return share_bytes(pair) && separating_axis(pair) < 0 && can_solve(pair);
}

Segment separating_segment(Pair pair) {
    const Prange *prange = pair.prange;
    Form counter = form_of_atom(pair.algebra, prange->counter);
    pair.ignored = NULL;
    EACH(start, prange->lookups) {
        if (!form_is_constant(form_subtract(pair.algebra, start.subscript, counter))) continue;
        Form next = form_plus(pair.algebra, start.subscript, 1);
        EACH(stop, prange->lookups) {
            pair.segment = (Segment){&prange->lookups.items[start_index], &prange->lookups.items[stop_index]};
            if (stop.root == start.root && same_form(stop.subscript, next) && !can_solve(&pair)) return pair.segment;
        }
    }
    return (Segment){0};
}

static const Lookup *lookup_of(const Prange *prange, Form value) {
    for (const Lookup *lookup = prange->lookups.items; lookup < prange->lookups.items + prange->lookups.count; lookup++)
        if (same_form(lookup->value, value)) return lookup;
    return NULL;
}

// Subscripts that are read from one place of one array are equal, so the places stand in for them.
bool meet_whatever_the_data(const Pair *pair) {
    Access copies[2] = {*pair->accesses[0], *pair->accesses[1]};
    for (int axis = 0; axis < copies[0].at.root->rank; axis++) {
        const Lookup *mine = lookup_of(pair->prange, copies[0].at.subscripts[axis]);
        const Lookup *theirs = lookup_of(pair->prange, copies[1].at.subscripts[axis]);
        if (!mine || !theirs || mine->root != theirs->root) continue;
        copies[0].at.subscripts[axis] = mine->subscript;
        copies[1].at.subscripts[axis] = theirs->subscript;
    }

    copies[0].at.in_bounds = copies[1].at.in_bounds = NULL;
    Pair places = {pair->algebra, pair->prange, {&copies[0], &copies[1]}};
    return !subscript_variance(pair->prange, &copies[0]).opaque &&
           !subscript_variance(pair->prange, &copies[1]).opaque && may_meet(&places) &&
           try_meeting(&places) == MET_ALWAYS;
}
