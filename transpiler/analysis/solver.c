// Sets up the question whether two iterations can meet as systems of linear constraints, one for each case.
//
//     a[i*n + j] in iterations 1 and 2, with j < n:      i1 < i2,  i1*n + j1 = i2*n + j2,  0 <= j1 < n,  0 <= j2 < n
//
// Whatever varies within the prange has a column for each of the two iterations, and a product is a column of its own.
// Where a counter is multiplied by a symbol, so is each constraint, once the symbol's sign is known: here that gives
// i1*n + n <= i2*n, and the system has no solution.
#include "analysis/dependence.h"
#include "analysis/elimination.h"

enum { MOST_CASES = 300, MOST_PENDING = 256, MOST_FACTORS = 6, MOST_DISJUNCTS = 8, MOST_WORK = 1 << 22 };

// A product of atoms, each as its id times two plus its iteration, in falling order.
typedef struct {
    int ids[HIGHEST_DEGREE];
    Atom *atoms[HIGHEST_DEGREE];
} Monomial;

typedef struct {
    const Condition *condition;
    int iteration;
} Pending;

// The part of the search's state that is put back when it tries another case.
typedef struct {
    int rows, columns, pending, defined, factors;
} Extent;

typedef struct System {
    const Pair *pair;
    Extent used;
    Row rows[MOST_ROWS / 2];
    Monomial columns[MOST_COLUMNS];
    Pending pending[MOST_PENDING]; // conditions with an `or` at the top
    int defined[MOST_PENDING];     // the atoms whose definitions are in
    struct {
        Monomial monomial;
        int sign;
    } factors[MOST_FACTORS]; // that each row is multiplied by
    Matrix scratch, spare;
    int given_columns; // those that the question has, before any row is multiplied
    int cases, disjuncts;
    int64_t work;
    bool projects;
    bool skips_choices; // it leaves out the pending conditions, whose cases multiply
    const Condition *projection;
} System;

static bool varies(const System *s, const Atom *atom) {
    return atom->variance.varies & loops_from(s->pair->prange->depth);
}

static bool same_monomial(const Monomial *a, const Monomial *b) {
    return !memcmp(a->ids, b->ids, sizeof a->ids);
}

static bool multiply_by(Monomial *monomial, Atom *atom, int id) {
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

// -1 if there is no room for it.
static int column_of(System *s, const Monomial *monomial) {
    for (int column = 0; column < s->used.columns; column++)
        if (same_monomial(&s->columns[column], monomial)) return column;
    if (s->used.columns == MOST_COLUMNS) return -1;
    s->columns[s->used.columns] = *monomial;
    return s->used.columns++;
}

static int count_varying(const System *s, const Monomial *monomial) {
    int count = 0;
    for (int i = 0; i < HIGHEST_DEGREE && monomial->ids[i]; i++) count += varies(s, monomial->atoms[i]);
    return count;
}

// Leaving a constraint out is always safe, so one is dropped wherever there is no room for it.
static void keep_row(System *s, const Row *row) {
    if (s->used.rows < COUNT_OF(s->rows)) s->rows[s->used.rows++] = *row;
}

static void add_multiple(System *s, const Row *row, int factor) {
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

static void add_row(System *s, const Row *row) {
    keep_row(s, row);
    for (int factor = 0; factor < s->used.factors; factor++)
        if (s->factors[factor].sign) add_multiple(s, row, factor);
}

static void add_condition(System *s, const Condition *condition, int iteration);

static const Condition *keeps_parity(Algebra *algebra, const Atom *remainder) {
    Form gap = form_subtract(algebra, form_of_atom(algebra, (Atom *)remainder), remainder->operands[0]);
    return condition_or(algebra, condition_is_odd(algebra, remainder->operands[1]),
                        condition_not(algebra, condition_is_odd(algebra, gap)));
}

static void define(System *s, const Atom *atom, int id) {
    if (!atom->definition && !atom->is_length) return;
    for (int i = 0; i < s->used.defined; i++)
        if (s->defined[i] == id) return;
    if (s->used.defined == MOST_PENDING) return;
    s->defined[s->used.defined++] = id;
    const Condition is_natural = {IS_NATURAL, {&(Term){1, {(Atom *)atom}}, 1}};
    const Condition *known = atom->is_length ? &is_natural : atom->definition;
    if (s->pair->is_about_parity && atom->op == OP_MOD && !form_is_constant(atom->operands[1]))
        known = keeps_parity(s->pair->algebra, atom);
    if (atom->is_presumed && is_idle(s->pair, atom)) return;
    if (atom->is_presumed && !s->pair->follows_ends) known = known->parts[0]; // the case in which its test holds
    add_condition(s, known, id % 2);
}

// Says whether there was room.
static bool add_form(System *s, Row *row, Form form, int iteration, int sign) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        Monomial monomial = {0};
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
            multiply_by(&monomial, term->atoms[i], 2 * term->atoms[i]->id + (iteration && varies(s, term->atoms[i])));
        int column = column_of(s, &monomial);
        if (column < 0) return false;
        row->factors[column] += sign * term->factor;
        for (int i = 0; i < HIGHEST_DEGREE && monomial.ids[i]; i++) define(s, monomial.atoms[i], monomial.ids[i]);
    }
    return true;
}

static void add_condition(System *s, const Condition *condition, int iteration) {
    if (!condition || s->used.rows == COUNT_OF(s->rows)) return;
    guard_stack(s->pair->algebra->cx, s->pair->prange->stmt->span);
    if (condition->kind == HOLD_BOTH) {
        add_condition(s, condition->parts[0], iteration);
        add_condition(s, condition->parts[1], iteration);
    } else if (condition->kind == HOLDS_EITHER) {
        if (s->used.pending < MOST_PENDING) s->pending[s->used.pending++] = (Pending){condition, iteration};
    } else {
        Row row = {.is_equation = condition->kind == IS_ZERO};
        if (add_form(s, &row, condition->form, iteration, 1)) add_row(s, &row);
    }
}

static bool is_consistent(System *s, const bool *kept) {
    s->scratch.count = s->used.rows;
    s->scratch.columns = s->used.columns;
    memcpy(s->scratch.rows, s->rows, sizeof(Row) * (size_t)s->used.rows);
    s->work += (int64_t)s->used.rows * s->used.columns;
    return eliminate(&s->scratch, kept);
}

static Form row_form(System *s, const Row *row) {
    Algebra *algebra = s->pair->algebra;
    Form sum = {0};
    for (int column = 0; column < s->used.columns; column++) {
        Term term = {row->factors[column]};
        memcpy(term.atoms, s->columns[column].atoms, sizeof term.atoms);
        if (term.factor) sum = form_subtract(algebra, sum, (Form){&term, 1});
    }
    return form_subtract(algebra, (Form){0}, sum);
}

// Whether the row holds for any arrays that have elements, or has a product that a test for negative indices can spare.
static bool says_little(const System *s, const Row *row) {
    int64_t least = row->factors[0];
    bool is_of_lengths = !row->is_equation;
    for (int column = 1; column < s->used.columns; column++) {
        if (!row->factors[column]) continue;
        const Monomial *monomial = &s->columns[column];
        if (monomial->ids[1] && s->pair->follows_ends) return true;
        is_of_lengths &= row->factors[column] > 0 && !monomial->ids[1] && monomial->atoms[0]->is_length;
        if (is_of_lengths) least += row->factors[column] > 0;
    }
    return is_of_lengths && least >= 0;
}

static void shorten_projection(System *s) {
    Matrix *m = &s->scratch;
    for (int i = m->count - 1; i >= 0; i--)
        if (says_little(s, &m->rows[i])) m->rows[i] = m->rows[--m->count];
    drop_implied_rows(m, &s->spare);
}

// Adds what this case says of the variables at the prange's start to the projection.
static void project(System *s) {
    Algebra *algebra = s->pair->algebra;
    bool kept[MOST_COLUMNS] = {0};
    for (int column = 1; column < s->used.columns; column++) {
        const Monomial *monomial = &s->columns[column];
        kept[column] = !count_varying(s, monomial);
        for (int i = 0; i < HIGHEST_DEGREE && monomial->ids[i]; i++)
            kept[column] &= map_get_at(&tested_loop(s->pair)->spellings, monomial->atoms[i]) != NULL;
    }
    if (!is_consistent(s, kept)) return;
    shorten_projection(s);
    const Condition *all = NULL;
    for (const Row *row = s->scratch.rows; row < s->scratch.rows + s->scratch.count; row++)
        all = condition_and(algebra, all,
                            condition_compare(algebra, row->is_equation ? OP_EQ : OP_GE, row_form(s, row), (Form){0}));
    s->projection = ++s->disjuncts > MOST_DISJUNCTS ? NULL : condition_or(algebra, s->projection, all);
}

static bool search(System *s, int next_pending, int next_column);

// Tries the difference of two columns below zero, at zero and above. The second may be 0, for none.
static bool search_signs(System *s, int column, int other, int next_column) {
    Extent before = s->used;
    for (int sign = 1; sign >= -1; sign--) {
        Row row = {.is_equation = !sign};
        row.factors[column] = sign ? sign : 1;
        row.factors[other] = other ? -row.factors[column] : 0;
        row.factors[0] = -(sign != 0);
        add_row(s, &row);
        if (!other) {
            s->factors[s->used.factors].monomial = s->columns[column];
            s->factors[s->used.factors++].sign = sign;
        }
        for (int i = 0; !other && sign && i < before.rows; i++) add_multiple(s, &s->rows[i], before.factors);
        bool is_done = search(s, s->used.pending, next_column);
        s->used = before;
        if (is_done) return true;
    }
    return false;
}

// Splits a column that is one varying atom times symbols into those two. False for any other column.
static bool split_product(const System *s, int column, Monomial *varying, Monomial *symbols) {
    const Monomial *product = &s->columns[column];
    *varying = *symbols = (Monomial){0};
    for (int i = 0; i < HIGHEST_DEGREE && product->ids[i]; i++)
        multiply_by(varies(s, product->atoms[i]) ? varying : symbols, product->atoms[i], product->ids[i]);
    return varying->ids[0] && !varying->ids[1] && symbols->ids[0];
}

static int factor_of(const System *s, const Monomial *symbols) {
    int factor = 0;
    while (factor < s->used.factors && !same_monomial(&s->factors[factor].monomial, symbols)) factor++;
    return factor;
}

// For each product that the question itself has: first the sign of its symbols, then the order of its varying atom in
// the two iterations. Says whether the search is over.
static bool search_products(System *s, int column, bool *is_leaf) {
    Monomial varying, symbols;
    for (int other = 1; other < s->given_columns && s->used.factors < MOST_FACTORS; other++) {
        if (!split_product(s, other, &varying, &symbols) || factor_of(s, &symbols) < s->used.factors) continue;
        int place = column_of(s, &symbols);
        if (place > 0) return search_signs(s, place, 0, column);
    }
    for (; column < s->given_columns; column++) {
        if (!split_product(s, column, &varying, &symbols)) continue;
        int factor = factor_of(s, &symbols);
        if (factor < s->used.factors && !s->factors[factor].sign) {
            Row is_zero = {.is_equation = true};
            is_zero.factors[column] = 1;
            keep_row(s, &is_zero);
            return search(s, s->used.pending, column + 1);
        }
        if (varying.ids[0] % 2 || varying.atoms[0] == s->pair->prange->counter) continue;
        int first = column_of(s, &varying);
        varying.ids[0]++;
        int second = column_of(s, &varying);
        if (first > 0 && second > 0) return search_signs(s, first, second, column + 1);
    }
    *is_leaf = true;
    return false;
}

// Says whether the search is over, which it is at the first case with a solution unless it projects.
static bool search(System *s, int next_pending, int next_column) {
    if (++s->cases > MOST_CASES || s->work > MOST_WORK) {
        s->projection = NULL;
        return true;
    }
    if (!is_consistent(s, NULL)) return false;
    for (int part = 0; !s->skips_choices && next_pending < s->used.pending && part < 2; part++) {
        Extent before = s->used;
        add_condition(s, s->pending[next_pending].condition->parts[part], s->pending[next_pending].iteration);
        bool is_done = search(s, next_pending + 1, 0);
        s->used = before;
        if (is_done || part) return is_done;
    }
    if (!next_column) s->given_columns = s->used.columns;
    bool is_leaf = false, is_done = search_products(s, next_column ? next_column : 1, &is_leaf);
    if (is_leaf && s->projects) project(s);
    return is_leaf ? !s->projects || !s->projection : is_done;
}

static void add_facts(System *s, const Fact *facts, const Fact *end, int iteration) {
    for (const Fact *fact = facts; fact != end; fact = fact->earlier) add_condition(s, fact->condition, iteration);
}

static bool solve(const Pair *pair, bool projects, bool skips_choices) {
    Algebra *algebra = pair->algebra;
    const Prange *prange = pair->prange;
    if (--algebra->questions_left < 0) return true;
    if (!algebra->system) algebra->system = NEW(&algebra->cx->arena, System);
    System *s = algebra->system;
    s->pair = pair;
    s->projects = projects;
    s->skips_choices = skips_choices;
    s->projection = condition_never(algebra);
    s->cases = s->disjuncts = 0;
    s->work = 0;
    Form counter = form_of_atom(algebra, prange->counter);
    for (int later = 0; later < 2 - (pair->accesses[0] == pair->accesses[1]); later++) {
        s->used = (Extent){.columns = 1};
        add_condition(s, pair->assumed, 0);
        Row order = {{-1}};
        add_form(s, &order, counter, later, 1);
        add_form(s, &order, counter, !later, -1);
        add_row(s, &order);
        Row gap = {0};
        if (pair->segment.start && add_form(s, &gap, pair->segment.start->value, later, 1) &&
            add_form(s, &gap, pair->segment.stop->value, !later, -1))
            add_row(s, &gap);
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
        if (search(s, 0, 0)) return true;
    }
    return false;
}

bool can_solve(const Pair *pair) {
    if (!solve(pair, false, false)) return false;
    const System *s = pair->algebra->system;
    bool gave_up = s && (s->cases > MOST_CASES || s->work > MOST_WORK);
    return !gave_up || solve(pair, false, true);
}

const Condition *meeting_condition(const Pair *pair) {
    solve(pair, true, false);
    return pair->algebra->questions_left < 0 ? NULL : pair->algebra->system->projection;
}
