// Finds the risks of overflow that a form or a condition carries.
//
//     (k * m) // 4 + j      carries the risk that k * m does not fit its type, by way of its quotient's operand
#include "analysis/overflow.h"

static bool is_first_sight(Algebra *algebra, Map *seen, const void *key) {
    if (map_get_at(seen, key)) return false;
    guard_stack(algebra->cx, algebra->cx->latest);
    map_set_at(&algebra->cx->arena, seen, key, seen);
    return true;
}

void find_risks(Algebra *algebra, Form form, Map *seen, Risks *found) {
    const Risk *risk = form.risks ? algebra->risks.items[form.risks - 1] : NULL;
    if (risk && is_first_sight(algebra, seen, risk)) {
        if (risk->type) PUSH(&algebra->cx->arena, *found, risk);
        for (int i = 0; i < 2; i++) find_risks(algebra, (Form){.risks = risk->subsets[i]}, seen, found);
    }
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            if (!is_first_sight(algebra, seen, atom)) continue;
            if (atom->is_wrapped) {
                PUSH(&algebra->cx->arena, found->wrapped, atom);
                continue;
            }
            for (int k = 0; k < (atom->range ? 3 : 2); k++)
                find_risks(algebra, (atom->range ? atom->range : atom->operands)[k], seen, found);
            find_risks_in(algebra, atom->kind == ATOM_UNKNOWN ? atom->definition : atom->test, seen, found);
        }
}

void find_risks_in(Algebra *algebra, const Condition *condition, Map *seen, Risks *found) {
    if (!condition) return;
    find_risks(algebra, condition->form, seen, found);
    for (int side = 0; side < 2; side++) find_risks_in(algebra, condition->operands[side], seen, found);
}

bool has_data(Form form, const Map *atoms, bool is_among) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
            if (term->atoms[i]->variance.opaque && (map_get_at(atoms, term->atoms[i]) != NULL) == is_among) return true;
    return false;
}

const Condition *choosing_test(Algebra *algebra, const Condition *test, Form if_true, Form if_false) {
    Risks risks = {0}, unused = {0};
    Map chosen = {0};
    find_risks_in(algebra, test, &(Map){0}, &risks);
    for (int side = 0; side < 2 && risks.count; side++)
        find_risks(algebra, side ? if_false : if_true, &chosen, &unused);
    EACH(risk, risks)
        if (risk->is_data && has_data(risk->value, &chosen, false)) return unknown_condition(algebra, test->variance);
    return test;
}
