// Proves that two accesses with nonlinear subscripts never meet, by learning linear facts until they contradict.
//
//     w*i1 + j1 = w*i2 + j2,  0 <= j < w      In the multiples of w alone, that says w * (i1 - i2 + 1) >= 1.
//                                             So i1 - i2 + 1 >= 1, which contradicts i1 < i2.
//
// Facts pass in both directions between the multiples of an atom and their quotients, if the atom is not negative. A
// case is split off only when nothing more can be learnt.
#include "analysis/ends.h"
#include "analysis/system.h"

enum {
    LONGEST_ROW = 12, // in columns
    MOST_ROUNDS = 24, // in one case
    LONGEST_WAIT = 6, // in rounds, for the laws. Products alone may go on giving ever stronger bounds
    DEEPEST_SPLIT = 8,
    DEEPEST_OPERAND = 6,
    MOST_WORK = 1 << 27, // in comparisons of rows, which is about a third of a second
    WORK_OF_A_QUESTION = 1 << 18,
    COST_OF_FAILURE = 8, // a loop in which proofs fail will seldom stay parallel, so it soon gets no more
};

// A Case records which splits have been made on the way to the case being tried.
typedef struct {
    bool settled[MOST_PENDING]; // the pending conditions of which one alternative has been added
    int orders;                 // how many pairs of squares have had their roots put in order
    int depth;
} Case;

// Counts the columns that an inequality uses. An equation counts as none, since it says the most.
static int row_length(const Row *row, int columns) {
    int length = 0;
    for (int column = 1; column < columns && !row->is_equation; column++) length += row->factors[column] != 0;
    return length;
}

// Finds what the system says of the `kept` columns alone. Short rows come first, since the long ones often follow from
// them.
static void project_onto(System *s, Matrix *projection, const bool *kept) {
    const Matrix *m = &s->scratch;
    int count = is_consistent(s, kept) ? m->count : 0;
    projection->count = 0;
    projection->columns = m->columns;
    for (int length = 0; length <= LONGEST_ROW; length++)
        for (const Row *row = m->rows; row < m->rows + count; row++)
            if (row_length(row, m->columns) == length) projection->rows[projection->count++] = *row;
}

// Moves each factor of a row to the column that `places` gives, and learns the result unless `known` implies it.
static void learn_moved(System *s, Matrix *known, const Row *row, const int *places, int constant) {
    Row moved = {{constant}, row->is_equation};
    for (int column = 0; column < known->columns; column++) moved.factors[places[column]] += row->factors[column];
    if (known->count + 1 >= MOST_ROWS || follows_from(known, &moved, &s->scratch)) return;
    known->rows[known->count++] = moved;
    keep_row(s, &moved);
}

static bool is_at_least(System *s, int column, int64_t least) {
    Row row = {{-least}};
    row.factors[column] = 1;
    return implies(s, &row);
}

// Returns the column of a product without one of its atoms, or -1 if it lacks that atom or there is no room.
static int quotient_column(System *s, int column, int id) {
    Monomial product = s->columns[column], rest = {0};
    bool is_found = false;
    for (int i = 0; i < HIGHEST_DEGREE && product.ids[i]; i++)
        if (product.ids[i] == id && !is_found)
            is_found = true;
        else
            multiply_by(&rest, product.atoms[i], product.ids[i]);
    return is_found ? column_of(s, &rest) : -1;
}

// Whether another column, which is the same product in the other iteration, has the opposite factor.
static bool has_twin(const System *s, const Row *row, int columns, int column) {
    for (int twin = 1; twin < columns; twin++)
        if (row->factors[twin] == -row->factors[column] &&
            !memcmp(s->columns[twin].atoms, s->columns[column].atoms, sizeof s->columns->atoms))
            return true;
    return false;
}

// Most proofs need only the rows that bound a product of symbols, a sum's change from one iteration to the other, or
// as many products that vary as `most_varying` says.
static bool is_often_needed(const System *s, const Row *row, int columns, int most_varying) {
    int varying = 0, twins = 0;
    for (int column = 1; column < columns; column++) {
        if (!row->factors[column] || !count_varying(s, &s->columns[column])) continue;
        varying++;
        twins += has_twin(s, row, columns, column);
    }
    return varying ? twins == varying || varying <= most_varying : row_length(row, columns) == 1;
}

// Divides what is known of the multiples of the atom in column `factor` by it, and multiplies what is known of their
// quotients by it.
static void learn_from_factor(System *s, int factor, bool is_thorough) {
    int quotients[MOST_COLUMNS] = {0}, multiples[MOST_COLUMNS] = {0}, products = 0;
    bool is_multiple[MOST_COLUMNS] = {0}, is_quotient[MOST_COLUMNS] = {0};
    for (int column = 1; column < s->used.columns; column++) {
        int quotient = quotient_column(s, column, s->columns[factor].ids[0]);
        if (quotient < 0) continue;
        quotients[column] = quotient;
        multiples[quotient] = column;
        is_multiple[column] = is_quotient[quotient] = true;
        products += quotient > 0;
    }
    if (!products) return;

    bool is_positive = is_at_least(s, factor, 1), is_natural = is_positive || is_at_least(s, factor, 0);
    Matrix *of_multiples = &s->spare, *of_quotients = &s->other_spare;
    project_onto(s, of_multiples, is_multiple);
    project_onto(s, of_quotients, is_quotient);

    // From f*x + c >= 0 follows x >= 1 if c is negative, and x >= 0 if c is less than f.
    for (int i = 0; is_natural && i < of_multiples->count; i++)
        for (int sign = 1; sign >= (of_multiples->rows[i].is_equation ? -1 : 1); sign -= 2) {
            Row row = {0};
            for (int column = 1; column < of_multiples->columns; column++)
                row.factors[column] = sign * of_multiples->rows[i].factors[column];
            int64_t constant = sign * of_multiples->rows[i].factors[0];
            if (!is_thorough && !is_often_needed(s, &row, of_multiples->columns, 1)) continue;
            if (constant < 0 || (is_positive && (!constant || is_at_least(s, factor, constant + 1))))
                learn_moved(s, of_quotients, &row, quotients, -(constant < 0));
        }

    for (const Row *row = of_quotients->rows; row < of_quotients->rows + of_quotients->count; row++)
        if (row->is_equation || (is_natural && (is_thorough || is_often_needed(s, row, of_quotients->columns, 0))))
            learn_moved(s, of_multiples, row, multiples, 0);
}

static int atom_column(System *s, Atom *atom, int id) {
    return column_of(s, &(Monomial){{id}, {atom}});
}

static void learn_from_products(System *s, bool is_thorough) {
    for (int column = 1; column < s->used.columns; column++)
        for (int i = 0; s->columns[column].ids[1] && i < HIGHEST_DEGREE && s->columns[column].ids[i]; i++)
            atom_column(s, s->columns[column].atoms[i], s->columns[column].ids[i]);
    for (int column = 1; column < s->used.columns && s->scratch.comparisons < MOST_WORK; column++)
        if (!s->columns[column].ids[1] && (is_thorough || !varies_in(s, s->columns[column].atoms[0])))
            learn_from_factor(s, column, is_thorough);
}

static bool allows(System *s, const Condition *condition, int iteration) {
    Extent before = s->used;
    add_condition(s, condition, iteration);
    bool is_possible = is_consistent(s, NULL);
    s->used = before;
    return is_possible;
}

// A choice's first comparison is made whichever way it goes, so its products may be learnt about before it is settled.
static void add_test_columns(System *s, Pending choice) {
    const Condition *test = choice.condition;
    while (test->kind >= HOLD_BOTH) test = test->operands[0];
    add_form(s, &(Row){0}, test->form, choice.iteration, 1);
}

// Settles each pending `or` of which one alternative contradicts the system, by adding the other.
static void settle_choices(System *s, Case *state) {
    for (int i = 0; i < s->used.pending; i++)
        for (int side = 0; side < 2 && !state->settled[i]; side++) {
            Pending choice = s->pending[i];
            add_test_columns(s, choice);
            state->settled[i] = !allows(s, choice.condition->operands[side], choice.iteration);
            if (state->settled[i]) add_condition(s, choice.condition->operands[!side], choice.iteration);
        }
}

// Adds a column times one of a single atom to the row. Says whether there was room.
static bool add_product(System *s, Row *row, int column, int atom, int64_t factor) {
    Monomial product = s->columns[column];
    bool fits = multiply_by(&product, s->columns[atom].atoms[0], s->columns[atom].ids[0]);
    int place = fits ? column_of(s, &product) : -1;
    if (place >= 0) row->factors[place] += factor;
    return place >= 0;
}

// Adds the row times `high - low - step`, where the first two are columns of single atoms.
static void add_times_gap(System *s, const Row *row, int columns, int high, int low, int step) {
    Row product = {.is_equation = row->is_equation || !step};
    for (int column = 0; column < columns; column++) {
        int64_t factor = row->factors[column];
        if (!factor) continue;
        if (!add_product(s, &product, column, high, factor) || !add_product(s, &product, column, low, -factor)) return;
        product.factors[column] -= step * factor;
    }
    keep_row(s, &product);
}

// Takes one column to exceed the other by at least `step`, or with a step of 0 to equal it. What is known of all that
// the two multiply is then multiplied by their gap, which tells how far apart their squares are.
static void assume_gap(System *s, int high, int low, int step) {
    bool is_quotient[MOST_COLUMNS] = {true};
    for (int column = 1; column < s->used.columns; column++)
        for (int side = 0; side < 2; side++) {
            int quotient = quotient_column(s, column, s->columns[side ? high : low].ids[0]);
            if (quotient > 0) is_quotient[quotient] = true;
        }

    add_times_gap(s, &(Row){{1}}, 1, high, low, step);
    project_onto(s, &s->spare, is_quotient);
    for (const Row *row = s->spare.rows; step && row < s->spare.rows + s->spare.count; row++)
        add_times_gap(s, row, s->spare.columns, high, low, step);
    for (int column = 1; !step && column < MOST_COLUMNS; column++) {
        Row alone = {0};
        alone.factors[column] = 1;
        if (is_quotient[column]) add_times_gap(s, &alone, column + 1, high, low, 0);
    }
}

static bool refutes(System *s, Case state);

// If the column is the square of an atom, returns that atom's column. Otherwise returns 0 or less.
static int root_column(System *s, int column) {
    const Monomial *square = &s->columns[column];
    return square->ids[0] == square->ids[1] && !square->ids[2] ? atom_column(s, square->atoms[0], square->ids[0]) : 0;
}

static bool refutes_each_order(System *s, const Case *state, int first, int second) {
    Extent before = s->used;
    bool is_refuted = true;
    for (int order = 0; order < 3 && is_refuted; order++) {
        int high = order ? first : second;
        int low = order ? second : first;
        assume_gap(s, high, low, order < 2);
        is_refuted = refutes(s, *state);
        s->used = before;
    }
    return is_refuted;
}

// Splits on the order of two atoms that are squared, or else on a pending `or`, and says whether every case is refuted.
static bool refutes_each_case(System *s, Case state) {
    if (++state.depth > DEEPEST_SPLIT) return false;
    for (int pairs = 0, later = 2; later < s->used.columns; later++)
        for (int earlier = 1, second = root_column(s, later); second > 0 && earlier < later; earlier++) {
            int first = root_column(s, earlier);
            bool varies = count_varying(s, &s->columns[earlier]) || count_varying(s, &s->columns[later]);
            if (first <= 0 || !varies || pairs++ < state.orders) continue;
            state.orders++;
            return refutes_each_order(s, &state, first, second);
        }

    int open = 0;
    while (open < s->used.pending && state.settled[open]) open++;
    Extent before = s->used;
    bool is_refuted = open < s->used.pending;
    for (int side = 0; side < 2 && is_refuted; side++) {
        state.settled[open] = true;
        add_condition(s, s->pending[open].condition->operands[side], s->pending[open].iteration);
        is_refuted = refutes(s, state);
        s->used = before;
    }
    return is_refuted;
}

// Says whether the system leads to a contradiction. The cheaper steps are repeated until they bring nothing, before a
// dearer one is taken.
static bool refutes(System *s, Case state) {
    for (int round = 0, rows = -1; is_consistent(s, NULL); round++) {
        if (s->scratch.comparisons >= MOST_WORK) return false;
        if (s->used.rows == rows || round == MOST_ROUNDS) return refutes_each_case(s, state);
        rows = s->used.rows;
        settle_choices(s, &state);
        if (s->used.rows == rows) learn_from_products(s, false);
        if (s->used.rows == rows || round % LONGEST_WAIT == LONGEST_WAIT - 1) learn_from_laws(s);
        if (s->used.rows == rows) learn_from_products(s, true);
    }
    return true;
}

static bool refutes_meeting(const Pair *pair) {
    System *s = start_question(pair);
    if (!s) return false;
    s->scratch.comparisons = 0;
    bool is_refuted = true;
    for (int later = 0; is_refuted && later < 2 - (pair->accesses[0] == pair->accesses[1]); later++) {
        pose_meeting(s, later);
        is_refuted = refutes(s, (Case){0});
    }
    pair->algebra->questions_left -=
        (int)(s->scratch.comparisons / WORK_OF_A_QUESTION) * (is_refuted ? 1 : COST_OF_FAILURE);
    return is_refuted;
}

static const Condition *if_testable(const Pair *pair, Form form) {
    bool is_fixed = !(form_variance(form).varies & loops_from(pair->prange->depth));
    if (!is_fixed || form_sign(pair->algebra, form) == SIGN_NATURAL ||
        !form_expr(pair->algebra->cx, form, spelled_in, pair->prange))
        return NULL;
    return condition_compare(pair->algebra, OP_GE, form, (Form){0});
}

// Adds to `all` that each symbol in the form's products and operations is not negative, if a test can reach that
// symbol.
static const Condition *natural_symbols(const Pair *pair, const Condition *all, Form form, bool is_operand, int depth) {
    Algebra *algebra = pair->algebra;
    for (const Term *term = form.terms; depth && term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            Atom *atom = term->atoms[i];
            bool is_operation = atom->kind == ATOM_OPERATION && !atom->is_wrapped;
            if (is_operand || term->atoms[1])
                all = condition_and(algebra, all, if_testable(pair, form_of_atom(algebra, atom)));
            if (is_operation && atom->op == OP_SHL)
                all = condition_and(algebra, all, if_testable(pair, atom->operands[1]));
            if (!(atom->variance.varies & loops_from(pair->prange->depth))) continue;
            int operands = is_operation ? 2 : is_position(atom);
            for (int side = 0; side < operands; side++)
                all = natural_symbols(pair, all, atom->operands[side], is_operation, depth - 1);
        }
    return all;
}

const Condition *deduced_condition(const Pair *pair) {
    Variance guards =
        variance_join(guard_variance(pair->prange, pair->accesses[0]), guard_variance(pair->prange, pair->accesses[1]));
    if (!is_nonlinear(pair) && !guards.nonlinear) return NULL;

    Pair natural = *pair;
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < pair->accesses[side]->at.root->rank; axis++)
            natural.assumed =
                natural_symbols(pair, natural.assumed, pair_subscripts(pair, side)[axis], false, DEEPEST_OPERAND);

    Variance subscripts = variance_join(subscript_variance(pair->prange, pair->accesses[0]),
                                        subscript_variance(pair->prange, pair->accesses[1]));
    // A trial that finds a meeting is far quicker than a proof that fails.
    if (!subscripts.opaque && try_meeting(&natural) != MET_NEVER) return NULL;
    return refutes_meeting(&natural) ? condition_not(pair->algebra, natural.assumed) : NULL;
}
