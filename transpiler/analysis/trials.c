// Runs the loops around two accesses with small numbers for the symbols, and sees whether two iterations meet.
//
//     a[i] = a[i - 1]      meets in every trial          MET_ALWAYS
//     a[i] = a[i + k]      meets unless k is 0 or large  MET_SOMETIMES
//
// A meeting that is found is real, whatever the subscripts compute, so this is the ground for refusing a loop. The
// numbers come from a fixed sequence, so a program gets the same verdict on every run.
#include "analysis/dependence.h"

#include <stdlib.h>

enum {
    MOST_TRIALS = 256,
    ENOUGH_TRIALS = 24, // counting only those whose sizes suit the code
    FEWEST_TRIALS = 3,
    MOST_POINTS = 4096, // of one access in one trial
    SHORTEST_LOOP = 8,
    LONGEST_LOOP = 1024,
    MOST_FACTS = 64,
    DEEPEST_CONSTANT = 4, // among the operations of a subscript
    COST_IN_QUESTIONS = 8,
    AMPLE_LENGTH = 1 << 24,
    SLOTS = 2 * MOST_POINTS,
};

// A slot of the hash table holds an element that the first access has touched, and the first and last iteration to do
// so.
typedef struct Slot {
    uint64_t element;
    int64_t first, last;
    int trial;
} Slot;

typedef struct {
    const Pair *pair;
    Slot *slots;
    int trial;  // tells this trial's slots from those of all others
    int number; // picks the symbols' values
    int side;
    int point;    // changes whenever a counter does, so that what depends on one is computed again
    int64_t size; // a typical length
    const Fact *facts[MOST_FACTS];
    int fact_count, points;
    LoopSet relevant;
    int64_t trip_count; // how many iterations the prange made
    bool is_unsuited, is_cut_short, have_met;
    bool has_room; // every array is long, as it must be for a product of several sizes or for a far offset
    bool is_loose; // its values need not fit together, so only a miss counts
} Trial;

static uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15;
    return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
}

static int64_t form_value(Trial *t, Form form);
static bool holds(Trial *t, const Condition *condition);

// Symbols are numbered as they are met, so that other code in the file has no effect on their values.
static int64_t symbol_value(const Trial *t, Atom *atom) {
    Algebra *algebra = t->pair->algebra;
    if (atom->question != algebra->question) atom->ordinal = algebra->tried++;
    atom->question = algebra->question;
    uint64_t bits = mixed(mixed((uint64_t)t->number) + (uint64_t)atom->ordinal);
    int64_t size = t->size, lengths[] = {1, 2, size, size, size, size, 2 * size + 1, 4 * size * size};
    int64_t numbers[] = {0,        1,        2,    3,
                         size / 2, size - 1, size, (int64_t)(bits % (uint64_t)(t->has_room ? 8 * size : size))};
    int choice = (int)(bits >> 61);
    if (!atom->is_length) return numbers[choice];
    return t->has_room ? AMPLE_LENGTH : lengths[choice];
}

static int64_t operation_value(Trial *t, Atom *atom) {
    int64_t a = form_value(t, atom->operands[0]), b = form_value(t, atom->operands[1]);
    bool divides = atom->op == OP_FLOORDIV || atom->op == OP_MOD;
    t->is_unsuited |= divides ? !b || a == INT64_MIN : is_shift(atom->op) && (b < 0 || b > 40);
    if (t->is_unsuited) return 0;
    // A few sizes give only a few of a remainder's values, so in every other trial it is a symbol of its own.
    if (atom->op == OP_MOD && t->number % 2 && !(atom->variance.varies & loops_from(t->pair->prange->depth))) {
        a = symbol_value(t, atom);
        t->is_loose = true;
    }

    int64_t rest = divides ? (int64_t)(((BigInt)(a % b) + b) % b) : 0;
    switch (atom->op) {
    case OP_FLOORDIV: return (int64_t)(((BigInt)a - rest) / b);
    case OP_MOD: return rest;
    case OP_ADD: return a;
    case OP_MUL: return (int64_t)type_wrap(atom->type, (BigInt)a * b);
    case OP_SHL: return (int64_t)type_wrap(atom->type, (BigInt)a * ((int64_t)1 << b));
    case OP_SHR: return a >> b;
    case OP_BIT_AND: return a & b;
    case OP_BIT_OR: return a | b;
    default: return a ^ b;
    }
}

static int64_t atom_value(Trial *t, Atom *atom) {
    bool is_running = atom->kind == ATOM_COUNTER && atom->variance.varies & loops_from(t->pair->prange->depth);
    if (is_running || atom->trial == t->point) return atom->sample;
    if (atom->is_huge) return (int64_t)atom->expr->integer;
    guard_stack(t->pair->algebra->cx, t->pair->prange->stmt->span);
    switch (atom->kind) {
    case ATOM_OPERATION: atom->sample = operation_value(t, atom); break;
    case ATOM_CHOICE: atom->sample = form_value(t, atom->operands[!holds(t, atom->test)]); break;
    default: atom->sample = symbol_value(t, atom);
    }
    atom->trial = t->point;
    if (atom->kind == ATOM_UNKNOWN && !atom->variance.opaque) t->is_unsuited |= !holds(t, atom->definition);
    return atom->sample;
}

static int64_t form_value(Trial *t, Form form) {
    uint64_t sum = 0;
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        uint64_t product = (uint64_t)term->factor;
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) product *= (uint64_t)atom_value(t, term->atoms[i]);
        sum += product;
    }
    return (int64_t)sum;
}

// A comparison of data within the prange is taken to come out as needed.
static bool holds(Trial *t, const Condition *condition) {
    if (!condition) return true;
    if (condition->kind == HOLD_BOTH) return holds(t, condition->operands[0]) && holds(t, condition->operands[1]);
    if (condition->kind == HOLDS_EITHER) return holds(t, condition->operands[0]) || holds(t, condition->operands[1]);
    if (condition->variance.opaque & loops_from(t->pair->prange->depth)) return true;
    int64_t value = form_value(t, condition->form);
    return condition->kind == IS_ZERO ? !value : value >= 0;
}

static void touch(Trial *t) {
    const Location *at = &t->pair->accesses[t->side]->at;
    uint64_t element = 0;
    t->is_unsuited |= !holds(t, at->in_bounds);
    for (int axis = 0; axis <= at->root->rank; axis++)
        element = mixed(element + 1) + (uint64_t)form_value(t, pair_subscripts(t->pair, t->side)[axis]);

    Slot *slot = &t->slots[(mixed(element) >> 32) % SLOTS];
    while (slot->trial == t->trial && slot->element != element)
        slot = slot + 1 < t->slots + SLOTS ? slot + 1 : t->slots;
    int64_t iteration = t->pair->prange->counter->sample;
    if (t->side)
        t->have_met |= slot->trial == t->trial && (slot->first != iteration || slot->last != iteration);
    else
        *slot = (Slot){element, slot->trial == t->trial ? slot->first : iteration, iteration, t->trial};
    t->points++;
}

// Runs the facts from position `next` down, which is from the outside in. `budget` is in points.
static void run_facts(Trial *t, int next, int budget) {
    while (next >= 0 && !t->facts[next]->counter)
        if (!holds(t, t->facts[next--]->condition)) return;
    if (next < 0) {
        touch(t);
        return;
    }

    const Fact *range = t->facts[next];
    Atom *counter = range->counter;
    bool is_own = counter == t->pair->prange->counter;
    LoopSet own_bit = (LoopSet)1 << (63 - __builtin_clzll(counter->variance.varies));
    int64_t most = 1; // one iteration is enough for a loop on which nothing depends
    if (is_own)
        most = 2 * t->size + 1;
    else if (t->relevant & own_bit)
        most = budget < t->size ? budget : t->size;

    int64_t trips = 0;
    for (counter->sample = form_value(t, *counter->low); !t->is_unsuited && !(t->have_met && !is_own);
         counter->sample++) {
        t->point = ++t->pair->algebra->trials;
        if (!holds(t, range->condition)) break;
        if (trips == most) {
            t->is_cut_short |= is_own || t->relevant & own_bit;
            break;
        }
        trips++;
        if (!t->have_met) run_facts(t, next - 1, budget / most > 1 ? (int)(budget / most) : 1);
    }
    if (is_own) t->trip_count = trips;
}

// Runs the loops around one of the two accesses, and says whether the access was made at all.
static bool run_side(Trial *t, int side) {
    const Prange *prange = t->pair->prange;
    const Access *access = t->pair->accesses[side];
    const Fact *also = access->kind == ACCESS_READ && t->pair->also ? t->pair->also : prange->facts;
    t->side = side;
    t->fact_count = t->points = 0;
    t->relevant = subscript_variance(prange, access).varies;
    for (int own = 0; own < 2; own++)
        for (const Fact *fact = own ? access->facts : also; fact != prange->facts; fact = fact->earlier) {
            if (!own && fact->counter) continue;
            t->is_unsuited |= t->fact_count == MOST_FACTS;
            if (t->is_unsuited) return false;
            t->facts[t->fact_count++] = fact;
            LoopSet loops = condition_variance(fact->condition).varies;
            t->relevant |= fact->counter && loops ? loops & ~((LoopSet)1 << (63 - __builtin_clzll(loops))) : loops;
        }
    run_facts(t, t->fact_count - 1, MOST_POINTS);
    return t->points;
}

static int64_t largest_constant(Form form, int depth) {
    int64_t largest = 0;
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        if (!term->atoms[0] || depth) largest = llabs(term->factor) > largest ? llabs(term->factor) : largest;
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i] && depth < DEEPEST_CONSTANT; i++) {
            const Atom *atom = term->atoms[i];
            const Form operands[] = {atom->operands[0], atom->operands[1], atom->test ? atom->test->form : (Form){0}};
            for (int k = 0; k < COUNT_OF(operands); k++) {
                int64_t inner = largest_constant(operands[k], depth + 1);
                if (inner > largest) largest = inner;
            }
        }
    }
    return largest;
}

static int64_t largest_in_condition(const Condition *condition) {
    if (!condition || condition->variance.opaque) return 0;
    if (condition->kind < HOLD_BOTH) return largest_constant(condition->form, 0);
    int64_t first = largest_in_condition(condition->operands[0]), second = largest_in_condition(condition->operands[1]);
    return first > second ? first : second;
}

// A loop has to be longer than the constants in the subscripts, and in the tests around them, for a meeting to show.
static int64_t shortest_loop(const Pair *pair) {
    int64_t largest = 0;
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < pair->accesses[side]->at.root->rank; axis++) {
            int64_t constant = largest_constant(pair->accesses[side]->at.subscripts[axis], 0);
            if (constant > largest) largest = constant;
        }
    for (int side = 0; side < 2; side++)
        for (const Fact *fact = pair->accesses[side]->facts; fact; fact = fact->earlier) {
            int64_t constant = fact->counter ? 0 : largest_in_condition(fact->condition);
            if (constant > largest && constant < LONGEST_LOOP / 4) largest = constant;
        }
    return SHORTEST_LOOP + (largest < LONGEST_LOOP / 2 ? 2 * largest : LONGEST_LOOP);
}

static bool run_trial(Trial *t) {
    t->point = t->trial = ++t->pair->algebra->trials;
    t->is_unsuited = !holds(t, t->pair->assumed);
    for (const Fact *fact = t->pair->prange->facts; fact; fact = fact->earlier)
        t->is_unsuited |= !holds(t, fact->condition);
    return !t->is_unsuited && run_side(t, 0) && run_side(t, 1) && !t->is_unsuited;
}

// A loop that is too short to meet says nothing, unless one as short has met or no trial makes it longer.
Evidence try_meeting(const Pair *pair) {
    Algebra *algebra = pair->algebra;
    const Prange *prange = pair->prange;
    if ((algebra->questions_left -= COST_IN_QUESTIONS) < 0) return MET_NEVER;
    if (!algebra->slots) algebra->slots = NEW_ARRAY(&algebra->cx->arena, Slot, SLOTS);
    algebra->question++;
    algebra->tried = 0;

    int met = 0, missed = 0, long_trials = 0;
    bool needs_room = is_nonlinear(pair);
    int64_t shortest = shortest_loop(pair), shortest_met = shortest / 2, longest_missed = 0;
    for (int number = 1; number <= MOST_TRIALS; number++) {
        if (long_trials >= ENOUGH_TRIALS && !met && missed >= FEWEST_TRIALS) break;
        Trial t = {pair, algebra->slots, .number = number, .size = shortest + 4 + number % 5};
        t.has_room = number % 4 > 1 && (needs_room || long_trials >= ENOUGH_TRIALS);
        if (!run_trial(&t) || (t.have_met && t.is_loose)) continue;
        bool is_miss = !t.have_met && !t.is_cut_short;
        met += t.have_met;
        missed += is_miss && t.trip_count > 1;
        long_trials += t.have_met || t.trip_count >= shortest_met;
        if (t.have_met && t.trip_count < shortest_met) shortest_met = t.trip_count;
        if (is_miss && t.trip_count > longest_missed) longest_missed = t.trip_count;
        if (met && longest_missed >= shortest_met) return MET_SOMETIMES;
    }

    if (!met) return MET_NEVER;
    bool is_guarded =
        guard_variance(prange, pair->accesses[0]).opaque || guard_variance(prange, pair->accesses[1]).opaque;
    return met < FEWEST_TRIALS || is_guarded ? MET_SOMETIMES : MET_ALWAYS;
}
