// Finds which of the risks of overflow.h a proof about two accesses relies on.
#include "analysis/dependence.h"

#include <math.h>

// `seen` gains the atoms and the risks that the subscripts are made from.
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

static bool has_other_data(Form form, const Map *seen) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
            if (term->atoms[i]->kind == ATOM_UNKNOWN && term->atoms[i]->variance.opaque &&
                !map_get_at(seen, term->atoms[i]))
                return true;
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
                if (risk->is_data && has_other_data(risk->value, &seen))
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
                             form_is_constant(slope) && fabs((double)form_constant(slope)) * MOST_TURNS < 0x1p64;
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
