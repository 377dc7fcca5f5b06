// Implements ends.h. An index whose sign is unknown becomes an atom that chooses between the two ends of its axis.
#include "analysis/ends.h"

Form from_either_end(Algebra *algebra, Form index, Form from_start, Form from_end) {
    if (form_sign(algebra, index) == SIGN_NATURAL) return from_start;
    Form chosen = form_choice(algebra, condition_compare(algebra, OP_GE, index, (Form){0}), from_start, from_end);
    if (!same_form(chosen, from_start) && !same_form(chosen, from_end))
        form_atom(chosen)->is_presumed = rises_with_symbol(algebra, index);
    return chosen;
}

bool is_position(const Atom *atom) {
    return atom->kind == ATOM_CHOICE && same_form(atom->test->form, atom->operands[0]);
}

// A position that is still negative is an error, so the result is marked as not negative.
Form index_position(Algebra *algebra, Form index, Form length) {
    Form position = from_either_end(algebra, index, index, form_add(algebra, index, length));
    if (form_atom(position) && is_position(form_atom(position))) form_atom(position)->sign = SIGN_NATURAL;
    return position;
}

Form counted_from_start(Algebra *algebra, Form subscript) {
    for (const Term *term = subscript.terms; term < subscript.terms + subscript.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            Form step, rest;
            if (atom->is_presumed && is_position(atom) && form_split(algebra, subscript, atom, &step, &rest))
                return counted_from_start(algebra,
                                          form_add(algebra, rest, form_multiply(algebra, atom->operands[0], step)));
        }
    return subscript;
}

static void find_in_form(Algebra *algebra, Form form, Map *seen, Presumptions *found);

static void find_in_condition(Algebra *algebra, const Condition *condition, Map *seen, Presumptions *found) {
    if (!condition) return;
    find_in_form(algebra, condition->form, seen, found);
    for (int side = 0; side < 2; side++) find_in_condition(algebra, condition->operands[side], seen, found);
}

static void find_in_form(Algebra *algebra, Form form, Map *seen, Presumptions *found) {
    Context *cx = algebra->cx;
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            Atom *atom = term->atoms[i];
            if (atom->kind == ATOM_COUNTER || atom->is_length || map_get_at(seen, atom)) continue;
            guard_stack(cx, cx->latest);
            map_set_at(&cx->arena, seen, atom, atom);
            if (atom->is_presumed) PUSH(&cx->arena, *found, atom);
            for (int side = 0; side < 2; side++) find_in_form(algebra, atom->operands[side], seen, found);
            find_in_condition(algebra, atom->kind == ATOM_UNKNOWN ? atom->definition : atom->test, seen, found);
        }
}

static void find_in_access(Algebra *algebra, const Access *access, Map *seen, Presumptions *found) {
    for (int axis = 0; axis < access->at.root->rank; axis++)
        find_in_form(algebra, access->positions[axis], seen, found);
    find_in_condition(algebra, access->at.in_bounds, seen, found);
    for (const Fact *fact = access->facts; fact; fact = fact->earlier)
        find_in_condition(algebra, fact->condition, seen, found);
}

Presumptions form_presumptions(Algebra *algebra, Form form) {
    Presumptions found = {0};
    find_in_form(algebra, form, &(Map){0}, &found);
    return found;
}

Presumptions access_presumptions(Algebra *algebra, const Access *a, const Access *b) {
    Presumptions found = {0};
    Map seen = {0};
    find_in_access(algebra, a, &seen, &found);
    find_in_access(algebra, b, &seen, &found);
    return found;
}

bool is_spelled(const Atom *atom, const void *unused) {
    (void)unused;
    return atom->expr;
}

Expr *test_presumptions(Algebra *algebra, Presumptions presumptions) {
    Expr *any = NULL;
    EACH(atom, presumptions) {
        const Condition *wraps = may_be_negative(algebra, atom->test->form, (Bounding){is_spelled});
        Expr *test = condition_expr(algebra->cx, wraps, NULL, NULL);
        if (!test || !wraps) return ir_int(algebra->cx, T_BOOL, true);
        any = either_test(algebra->cx, any, test);
    }
    return any;
}
