// Finds which of the risks of overflow.h a proof about two accesses relies on.
//
//     for i in prange(n):
//         for j in range(w):
//             if j < k * m:             The stores are apart whatever this test gives, so k * m need not fit its type.
//                 a[i * w + j] = 0      The proof does rely on the subscript, so i * w + j must fit.
#include "analysis/dependence.h"

#include <math.h>

// Returns the risks of the access's subscripts. `seen` gains those, and the atoms that the subscripts are made from.
static Risks risks_of_subscripts(Algebra *algebra, const Access *access, Map *seen) {
    Risks found = {0};
    for (int axis = 0; axis < access->at.root->rank; axis++) find_risks(algebra, access->positions[axis], seen, &found);
    find_risks_in(algebra, access->at.in_bounds, seen, &found);
    return found;
}

static Risks risks_of_fact(Algebra *algebra, const Fact *fact) {
    Risks found = {0};
    find_risks_in(algebra, fact->condition, &(Map){0}, &found);
    return found;
}

// Whether the value can wrap round to a small one. Data plus a constant cannot.
static bool may_wrap_back(Form value) {
    int addends = 0;
    for (const Term *term = value.terms; term < value.terms + value.count && term->atoms[0]; term++) {
        if (term->atoms[1] || (term->factor != 1 && term->factor != -1)) return true;
        addends += term->atoms[0]->kind != ATOM_COUNTER;
    }
    return addends > 1;
}

// Whether a comparison says something of the value's data other than by way of the value.
static bool constrains_data(Algebra *algebra, const Condition *condition, Form value) {
    if (!condition) return false;
    if (condition->kind >= HOLD_BOTH)
        return constrains_data(algebra, condition->operands[0], value) ||
               constrains_data(algebra, condition->operands[1], value);
    Risks risks = {0};
    Map seen = {0};
    find_risks(algebra, condition->form, &seen, &risks);
    EACH(risk, risks)
        if (form_is_constant(form_subtract(algebra, risk->value, value))) return false;
    return has_data(value, &seen, true);
}

static bool is_doubtful(Algebra *algebra, const Access *access, const Risk *risk, const Map *subscripts) {
    if (!risk->is_data || has_data(risk->value, subscripts, false)) return risk->is_data;
    for (const Fact *fact = access->facts; fact && may_wrap_back(risk->value); fact = fact->earlier)
        if (constrains_data(algebra, fact->condition, risk->value)) return true;
    return false;
}

const Map *doubtful_facts(const Pair *pair) {
    Algebra *algebra = pair->algebra;
    if (!algebra->risks.count || separating_axis(pair) >= 0) return NULL;
    Map *doubtful = NEW(&algebra->cx->arena, Map);
    for (int side = 0; side < 2; side++) {
        Map seen = {0};
        risks_of_subscripts(algebra, pair->accesses[side], &seen);
        for (const Fact *fact = pair->accesses[side]->facts; fact; fact = fact->earlier) {
            Risks risks = risks_of_fact(algebra, fact);
            EACH(risk, risks)
                if (is_doubtful(algebra, pair->accesses[side], risk, &seen))
                    map_set_at(&algebra->cx->arena, doubtful, fact, doubtful);
        }
    }
    return doubtful;
}

static bool needs_test(const Access *access, const Risk *risk) {
    return !risk->is_data && !is_out_of_reach(access, risk);
}

// On an axis that keeps the two apart at a glance, a 64-bit offset wraps alike in every iteration.
static Risks risks_on_axis(const Pair *pair, int axis) {
    Algebra *algebra = pair->algebra;
    Risks kept = {0};
    for (int side = 0; side < 2; side++) {
        Risks found = {0};
        Map seen = {0};
        map_set_at(&algebra->cx->arena, &seen, pair->prange->counter, &seen);
        find_risks(algebra, pair->accesses[side]->positions[axis], &seen, &found);
        EACH(risk, found) {
            Form slope, rest;
            bool is_gentle = type_bits(risk->type) == 64 &&
                             form_split(algebra, risk->value, pair->prange->counter, &slope, &rest) &&
                             form_is_constant(slope) && fabs((double)form_constant(slope)) * MOST_ITERATIONS < 0x1p64;
            if (!is_gentle && needs_test(pair->accesses[side], risk)) PUSH(&algebra->cx->arena, kept, risk);
        }
    }
    return kept;
}

Risks pair_risks(Pair *pair) {
    Algebra *algebra = pair->algebra;
    Arena *arena = &algebra->cx->arena;
    if (!algebra->risks.count || !share_bytes(pair)) return (Risks){0};
    if (separating_axis(pair) >= 0) return risks_on_axis(pair, separating_axis(pair));

    Risks needed = {0}, of_facts = {0};
    Map *ignored = NEW(arena, Map);
    for (int side = 0; side < 2; side++) {
        const Access *access = pair->accesses[side];
        Map seen = {0};
        Risks own = risks_of_subscripts(algebra, access, &seen);
        EACH(risk, own)
            if (needs_test(access, risk)) PUSH(arena, needed, risk);
        for (const Fact *fact = access->facts; fact; fact = fact->earlier) {
            bool is_ignored = pair->ignored && map_get_at(pair->ignored, fact);
            Risks risks = is_ignored ? (Risks){0} : risks_of_fact(algebra, fact);
            int count = of_facts.count;
            EACH(risk, risks)
                if (!map_get_at(&seen, risk) && needs_test(access, risk)) PUSH(arena, of_facts, risk);
            if (is_ignored || of_facts.count > count) map_set_at(arena, ignored, fact, ignored);
        }
    }

    Pair blind = *pair;
    blind.ignored = ignored;
    blind.unproved = NULL;
    if (of_facts.count && (!can_solve(&blind) || (pair->unproved && (blind.unproved = deduced_condition(&blind))))) {
        *pair = blind;
        return needed;
    }
    EACH(risk, of_facts) PUSH(arena, needed, risk);
    return needed;
}

// Whether the value lies between 0 and the segment's stop, but for a constant: `stop - start - 1`.
static bool is_like_an_end(Form value) {
    int64_t total = 0;
    for (const Term *term = value.terms; term < value.terms + value.count && term->atoms[0]; term++) {
        if (term->atoms[1] || (term->atoms[0]->kind != ATOM_COUNTER && !term->atoms[0]->variance.opaque)) return false;
        if (term->atoms[0]->kind != ATOM_COUNTER && term->factor > 0) total += term->factor;
    }
    return total <= 1;
}

Expr *segment_overflows(const Pair *pair, Expr *const *ends) {
    Algebra *algebra = pair->algebra;
    Arena *arena = &algebra->cx->arena;
    Prange inside = {algebra->cx, .depth = pair->prange->depth + 1};
    map_update_at(arena, &inside.spellings, &pair->prange->spellings);
    map_set_at(arena, &inside.spellings, form_atom(pair->segment.start->value), ends[0]);
    map_set_at(arena, &inside.spellings, form_atom(pair->segment.stop->value), ends[1]);

    Risks found = {0}, tested = {0};
    Map seen = {0};
    for (int side = 0; side < 2; side++) {
        const Access *access = pair->accesses[side];
        for (int axis = 0; axis < access->at.root->rank; axis++)
            find_risks(algebra, access->positions[axis], &seen, &found);
        for (const Fact *fact = access->facts; fact != pair->prange->facts; fact = fact->earlier)
            find_risks_in(algebra, fact->condition, &seen, &found);
    }

    EACH(atom, found.wrapped) {
        Risk *risk = NEW(arena, Risk);
        *risk = (Risk){atom->operands[0], atom->type};
        if (!has_large_factor(risk->value)) PUSH(arena, found, risk);
    }
    EACH(risk, found)
        if (!is_like_an_end(risk->value) && !risk->needs_lookups && is_testable(&inside, risk))
            PUSH(arena, tested, risk);
    return overflow_test(&inside, tested);
}
