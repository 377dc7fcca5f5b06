// The tests for a dependence that need no solver, which settle most pairs of accesses.
#include "analysis/dependence.h"

static Variance within(const Prange *prange, Variance variance) {
    LoopSet inside = loops_from(prange->depth);
    return (Variance){variance.varies & inside, variance.sources & inside, variance.opaque & inside,
                      variance.nonlinear & inside};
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

bool may_meet(const Pair *pair) {
    const Location *a = &pair->accesses[0]->at, *b = &pair->accesses[1]->at;
    if (a->offset >= b->offset + b->size || b->offset >= a->offset + a->size) return false;
    for (int axis = 0; axis < a->root->rank; axis++)
        if (keeps_apart(pair->prange, a->subscripts[axis], b->subscripts[axis])) return false;
    return can_solve(pair);
}

Segment separating_segment(Pair pair) {
    const Prange *prange = pair.prange;
    Form counter = form_of_atom(pair.algebra, prange->counter);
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
