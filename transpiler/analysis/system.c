// Implements system.h: turns forms and conditions into rows, and adds the definition of each atom when it first
// appears.
#include "analysis/system.h"

bool varies_in(const System *s, const Atom *atom) {
    return atom->variance.varies & loops_from(s->pair->prange->depth);
}

bool same_monomial(const Monomial *a, const Monomial *b) {
    return !memcmp(a->ids, b->ids, sizeof a->ids);
}

bool multiply_by(Monomial *monomial, Atom *atom, int id) {
    if (monomial->ids[HIGHEST_DEGREE - 1]) return false;
    int at = HIGHEST_DEGREE - 1;
    for (; at && monomial->ids[at - 1] < id; at--) {
        monomial->ids[at] = monomial->ids[at - 1];
        monomial->atoms[at] = monomial->atoms[at - 1];
    }
    monomial->ids[at] = id;
    monomial->atoms[at] = atom;
    return true;
}

int column_of(System *s, const Monomial *monomial) {
    for (int column = 0; column < s->used.columns; column++)
        if (same_monomial(&s->columns[column], monomial)) return column;
    if (s->used.columns == MOST_COLUMNS) return -1;
    s->columns[s->used.columns] = *monomial;
    return s->used.columns++;
}

int count_varying(const System *s, const Monomial *monomial) {
    int count = 0;
    for (int i = 0; i < HIGHEST_DEGREE && monomial->ids[i]; i++) count += varies_in(s, monomial->atoms[i]);
    return count;
}

void keep_row(System *s, const Row *row) {
    if (s->used.rows < COUNT_OF(s->rows)) s->rows[s->used.rows++] = *row;
}

void add_multiple(System *s, const Row *row, int factor) {
    const Monomial *by = &s->factors[factor].monomial;
    Row product = {.is_equation = row->is_equation};
    bool has_varying = false;
    for (int column = 1, columns = s->used.columns; column < columns; column++) {
        int varying = row->factors[column] ? count_varying(s, &s->columns[column]) : 0;
        if (varying && s->columns[column].ids[1]) return;
        has_varying |= varying;
    }

    for (int column = 0, columns = s->used.columns; has_varying && column < columns; column++) {
        if (!row->factors[column]) continue;
        Monomial monomial = s->columns[column];
        for (int i = 0; i < HIGHEST_DEGREE && by->ids[i]; i++)
            if (!multiply_by(&monomial, by->atoms[i], by->ids[i])) return;
        int place = column_of(s, &monomial);
        if (place < 0) return;
        product.factors[place] += row->factors[column] * s->factors[factor].sign;
    }
    if (has_varying) keep_row(s, &product);
}

void add_row(System *s, const Row *row) {
    keep_row(s, row);
    for (int factor = 0; factor < s->used.factors; factor++)
        if (s->factors[factor].sign) add_multiple(s, row, factor);
}

static const Condition *keeps_parity(Algebra *algebra, const Atom *remainder) {
    Form gap = form_subtract(algebra, form_of_atom(algebra, (Atom *)remainder), remainder->operands[0]);
    return condition_or(algebra, condition_is_odd(algebra, remainder->operands[1]),
                        condition_not(algebra, condition_is_odd(algebra, gap)));
}

// Whether all the data in the form is the ends of the pair's segment, whose test covers its wrapping.
static bool follows_from_segment(const System *s, Form form) {
    const Segment *segment = &s->pair->segment;
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            if (atom->kind != ATOM_UNKNOWN || !varies_in(s, atom) || atom->is_iteration_count || atom->definition)
                continue;
            if (atom != form_atom(segment->start->value) && atom != form_atom(segment->stop->value)) return false;
        }
    return !has_large_factor(form);
}

// Adds what is known of the atom in one iteration, unless the system has it already.
static void define(System *s, const Atom *atom, int id) {
    bool is_unsigned = atom->kind == ATOM_UNKNOWN && atom->sign == SIGN_NATURAL;
    bool is_trusted = s->pair->segment.start && atom->is_wrapped && follows_from_segment(s, atom->operands[0]);
    if (!atom->definition && !is_unsigned && !is_trusted) return;
    for (int i = 0; i < s->used.defined; i++)
        if (s->defined[i] == id) return;
    if (s->used.defined == MOST_PENDING) return;
    s->defined[s->used.defined++] = id;

    const Condition is_natural = {IS_NATURAL, {&(Term){1, {(Atom *)atom}}, 1}};
    const Condition *known = atom->definition ? atom->definition : &is_natural;
    if (s->pair->is_about_parity && atom->op == OP_MOD && !form_is_constant(atom->operands[1]))
        known = keeps_parity(s->pair->algebra, atom);
    if (is_trusted) known = condition_compare(s->pair->algebra, OP_EQ, is_natural.form, atom->operands[0]);
    if (atom->is_presumed && is_idle(s->pair, atom)) return;
    if (atom->is_presumed && !s->pair->follows_ends) known = known->operands[0]; // the case in which its test holds
    add_condition(s, known, id % 2);
}

bool add_form(System *s, Row *row, Form form, int iteration, int factor) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        Monomial monomial = {0};
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
            multiply_by(&monomial, term->atoms[i],
                        2 * term->atoms[i]->id + (iteration && varies_in(s, term->atoms[i])));
        int column = column_of(s, &monomial);
        if (column < 0) return false;
        row->factors[column] += factor * term->factor;
        for (int i = 0; i < HIGHEST_DEGREE && monomial.ids[i]; i++) define(s, monomial.atoms[i], monomial.ids[i]);
    }
    return true;
}

void add_condition(System *s, const Condition *condition, int iteration) {
    if (!condition || s->used.rows == COUNT_OF(s->rows)) return;
    guard_stack(s->pair->algebra->cx, s->pair->prange->stmt->span);
    if (condition->kind == HOLD_BOTH) {
        add_condition(s, condition->operands[0], iteration);
        add_condition(s, condition->operands[1], iteration);
    } else if (condition->kind == HOLDS_EITHER) {
        if (s->used.pending < MOST_PENDING) s->pending[s->used.pending++] = (Pending){condition, iteration};
    } else {
        Row row = {.is_equation = condition->kind == IS_ZERO};
        if (add_form(s, &row, condition->form, iteration, 1)) add_row(s, &row);
    }
}

bool is_consistent(System *s, const bool *kept) {
    s->scratch.count = s->used.rows;
    s->scratch.columns = s->used.columns;
    memcpy(s->scratch.rows, s->rows, sizeof(Row) * (size_t)s->used.rows);
    s->work += (int64_t)s->used.rows * s->used.columns;
    return eliminate(&s->scratch, kept);
}

bool implies(System *s, const Row *row) {
    if (!memcmp(row->factors, (Row){0}.factors, sizeof row->factors)) return true;
    for (int sign = 1; sign >= (row->is_equation ? -1 : 1); sign -= 2) {
        Row opposite = {{-1}};
        for (int column = 0; column < s->used.columns; column++)
            opposite.factors[column] -= sign * row->factors[column];
        int rows = s->used.rows;
        keep_row(s, &opposite);
        bool may_fail = is_consistent(s, NULL);
        s->used.rows = rows;
        if (may_fail) return false;
    }
    return true;
}

void learn(System *s, const Row *row) {
    for (const Row *known = s->rows; known < s->rows + s->used.rows; known++)
        if (known->is_equation >= row->is_equation && !memcmp(known->factors, row->factors, sizeof row->factors))
            return;
    if (!implies(s, row)) keep_row(s, row);
}

static void add_facts(System *s, const Fact *facts, const Fact *end, int iteration) {
    for (const Fact *fact = facts; fact != end; fact = fact->earlier)
        if (!s->pair->ignored || !map_get_at(s->pair->ignored, fact)) add_condition(s, fact->condition, iteration);
}

System *start_question(const Pair *pair) {
    Algebra *algebra = pair->algebra;
    if (--algebra->questions_left < 0) return NULL;
    if (!algebra->system) algebra->system = NEW(&algebra->cx->arena, System);
    System *s = algebra->system;
    s->pair = pair;
    s->cases = 0;
    s->work = 0;
    return s;
}

void pose_meeting(System *s, int later) {
    const Pair *pair = s->pair;
    const Prange *prange = pair->prange;
    Form counter = form_of_atom(pair->algebra, prange->counter);
    s->used = (Extent){.columns = 1};
    add_condition(s, pair->assumed, 0);

    // One iteration comes after the other.
    Row order = {{-1}};
    add_form(s, &order, counter, later, 1);
    add_form(s, &order, counter, !later, -1);
    add_row(s, &order);

    // The later iteration's segment starts no sooner than the earlier one's stops.
    Row gap = {0};
    if (pair->segment.start && add_form(s, &gap, pair->segment.start->value, later, 1) &&
        add_form(s, &gap, pair->segment.stop->value, !later, -1))
        add_row(s, &gap);

    // The two accesses have equal subscripts.
    for (int axis = 0; axis <= pair->accesses[0]->at.root->rank; axis++) {
        Row same = {.is_equation = true};
        if (add_form(s, &same, pair_subscripts(pair, 0)[axis], 0, 1) &&
            add_form(s, &same, pair_subscripts(pair, 1)[axis], 1, -1))
            add_row(s, &same);
    }

    for (int side = 0; side < 2; side++) {
        const Access *access = pair->accesses[side];
        add_facts(s, access->facts, prange->facts, side);
        if (access->kind == ACCESS_READ && pair->also) add_facts(s, pair->also, prange->facts, side);
    }
    for (int side = 0; side < 2; side++) add_condition(s, pair->accesses[side]->at.in_bounds, side);
    add_facts(s, prange->facts, NULL, 0);
}
