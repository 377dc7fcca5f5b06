// Searches the cases of a system, from system.h, for one in which two iterations meet.
//
// Where a counter is multiplied by a symbol, so is each constraint, once the symbol's sign is known. For a[i*n + j]
// that gives i1*n + n <= i2*n, and the system has no solution.
#include "analysis/system.h"

enum { MOST_CASES = 300, MOST_DISJUNCTS = 8, MOST_WORK = 1 << 22 };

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
        multiply_by(varies_in(s, product->atoms[i]) ? varying : symbols, product->atoms[i], product->ids[i]);
    return varying->ids[0] && !varying->ids[1] && symbols->ids[0];
}

static int factor_of(const System *s, const Monomial *symbols) {
    int factor = 0;
    while (factor < s->used.factors && !same_monomial(&s->factors[factor].monomial, symbols)) factor++;
    return factor;
}

// Splits on each product that the question itself has: first on the sign of its symbols, then on the order of its
// varying atom in the two iterations. Says whether the search is over.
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

// Searches the remaining cases by backtracking. Says whether the search is over, which it is at the first case with a
// solution unless it projects.
static bool search(System *s, int next_pending, int next_column) {
    if (++s->cases > MOST_CASES || s->work > MOST_WORK) {
        s->projection = NULL;
        return true;
    }

    if (!is_consistent(s, NULL)) return false;
    for (int side = 0; !s->skips_choices && next_pending < s->used.pending && side < 2; side++) {
        Extent before = s->used;
        add_condition(s, s->pending[next_pending].condition->operands[side], s->pending[next_pending].iteration);
        bool is_done = search(s, next_pending + 1, 0);
        s->used = before;
        if (is_done || side) return is_done;
    }

    if (!next_column) s->given_columns = s->used.columns;
    bool is_leaf = false, is_done = search_products(s, next_column ? next_column : 1, &is_leaf);
    if (is_leaf && s->projects) project(s);
    return is_leaf ? !s->projects || !s->projection : is_done;
}

static bool solve(const Pair *pair, bool projects, bool skips_choices) {
    System *s = start_question(pair);
    if (!s) return true;
    s->projects = projects;
    s->skips_choices = skips_choices;
    s->projection = condition_never(pair->algebra);
    s->disjuncts = 0;
    for (int later = 0; later < 2 - (pair->accesses[0] == pair->accesses[1]); later++) {
        pose_meeting(s, later);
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
