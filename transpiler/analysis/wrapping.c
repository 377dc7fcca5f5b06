// Says for which values at a loop's start two accesses may meet because an index counts from the end, against what
// ends.h presumes.
//
//     for i in prange(low, high):      Two iterations meet if low < 0 and high - low > len(a).
//         a[i] = i
#include "analysis/dependence.h"
#include "analysis/ends.h"

enum { LONGEST_REFINED = 40 }; // in comparisons

static bool is_fixed_in(const Atom *atom, const void *prange) {
    return !(atom->variance.varies & loops_from(((const Prange *)prange)->depth));
}

// Returns the condition if it can be spelled, with a variable for a sum whose atoms cannot. Otherwise returns NULL.
static const Condition *if_spelled(const Pair *pair, const Condition *condition) {
    Algebra *algebra = pair->algebra;
    if (!condition || condition_expr(algebra->cx, condition, spelled_in, tested_loop(pair))) return condition;
    if (condition->kind == HOLDS_EITHER)
        return condition_or(algebra, if_spelled(pair, condition->operands[0]),
                            if_spelled(pair, condition->operands[1]));
    if (condition->kind != IS_NATURAL) return NULL;
    Form constant = form_of_int(algebra, form_constant(condition->form));
    Form sum = form_whole(algebra, form_subtract(algebra, constant, condition->form));
    return spelled_in(form_atom(sum), tested_loop(pair)) ? condition_compare(algebra, OP_LE, sum, constant) : NULL;
}

static const Condition *becomes_negative(const Pair *pair, const Atom *presumed) {
    Bounding how = {is_fixed_in, tested_loop(pair)};
    return if_spelled(pair, may_be_negative(pair->algebra, presumed->test->form, how));
}

// Whatever its offset is, an index comes round to itself only if it ranges over more than the length.
static const Condition *outruns_length(const Pair *pair, const Atom *presumed) {
    Algebra *algebra = pair->algebra;
    Bounding how = {is_fixed_in, tested_loop(pair)};
    Form index = presumed->test->form, low, high;
    if (!is_position(presumed) || !form_bound(algebra, index, false, &how, &low) ||
        !form_bound(algebra, index, true, &how, &high))
        return NULL;
    const Condition *outruns = condition_compare(algebra, OP_GE, form_subtract(algebra, high, low),
                                                 form_subtract(algebra, presumed->operands[1], index));
    return if_spelled(pair, condition_or(algebra, condition_not(algebra, how.provided), outruns));
}

// Returns the one presumed index that both accesses have on an axis which keeps them apart, or NULL.
static const Atom *sole_index(const Pair *pair) {
    int axis = separating_axis(pair);
    if (axis < 0 || !same_form(pair->accesses[0]->positions[axis], pair->accesses[1]->positions[axis])) return NULL;
    Presumptions presumptions = form_presumptions(pair->algebra, pair->accesses[0]->positions[axis]);
    return presumptions.count == 1 ? presumptions.items[0] : NULL;
}

static Wrapping any_index_wraps(const Pair *pair, Presumptions presumptions, bool is_sole) {
    Algebra *algebra = pair->algebra;
    Wrapping wrapping = {condition_never(algebra)};
    EACH(presumed, presumptions) {
        if (is_idle(pair, presumed)) continue;
        const Condition *wraps = becomes_negative(pair, presumed);
        wrapping.unspelled += !wraps;
        if (is_sole || (!wraps && same_subscripts(pair->accesses[0], pair->accesses[1])))
            wraps = condition_and(algebra, wraps, outruns_length(pair, presumed));
        wrapping.unspelled += !wraps;
        wrapping.condition = condition_or(algebra, wrapping.condition, wraps);
    }
    return wrapping;
}

Wrapping wrapping_condition(Pair pair, bool is_refined) {
    Algebra *algebra = pair.algebra;
    const Atom *sole = sole_index(&pair);
    pair.follows_ends = true;
    if (!share_bytes(&pair) || separating_axis(&pair) >= 0) return (Wrapping){condition_never(algebra)};
    Presumptions presumptions =
        sole ? (Presumptions){&sole, 1, 1} : access_presumptions(algebra, pair.accesses[0], pair.accesses[1]);
    Wrapping wrapping = any_index_wraps(&pair, presumptions, sole);
    if (pair.unproved) {
        const Condition *unproved = if_spelled(&pair, pair.unproved);
        wrapping.unspelled += !unproved;
        wrapping.condition = condition_or(algebra, wrapping.condition, unproved);
    }
    wrapping.is_loose = !wrapping.condition;
    if (is_never(wrapping.condition) || (wrapping.condition && !is_refined)) return wrapping;

    Pair wrapped = pair;
    wrapped.assumed = wrapping.condition;
    if (!can_solve(&wrapped)) return (Wrapping){condition_never(algebra)};
    const Condition *deduced = is_refined && !pair.unproved ? deduced_condition(&pair) : NULL;
    if (deduced && (deduced = if_spelled(&pair, deduced))) return (Wrapping){deduced};
    if (wrapping.condition && sole) return wrapping;

    wrapping.condition = condition_and(algebra, wrapping.condition, needed_parity(&pair));
    const Condition *both = condition_and(algebra, wrapping.condition, meeting_condition(&pair));
    bool is_long = wrapping.condition && both->size > LONGEST_REFINED;
    if (!is_long && condition_expr(algebra->cx, both, spelled_in, tested_loop(&pair))) wrapping.condition = both;
    return wrapping;
}

typedef struct {
    const Pair *pair;
    Expr *start;
} InSegment;

static bool is_segment_end(const InSegment *in, const Atom *atom) {
    return atom == form_atom(in->pair->segment.start->value) || atom == form_atom(in->pair->segment.stop->value);
}

static bool is_fixed_in_segment(const Atom *atom, const void *in) {
    return is_segment_end(in, atom) || is_fixed_in(atom, ((const InSegment *)in)->pair->prange);
}

// Spells both ends of the segment by its start, since it stops no sooner than it starts.
static Expr *spelled_in_segment(const Atom *atom, const void *data) {
    const InSegment *in = data;
    return is_segment_end(in, atom) ? in->start : spelled_in(atom, in->pair->prange);
}

Expr *segment_wraps(const Pair *pair, Expr *start) {
    Algebra *algebra = pair->algebra;
    InSegment in = {pair, start};
    const Condition *any = condition_never(algebra);
    Presumptions presumptions = access_presumptions(algebra, pair->accesses[0], pair->accesses[1]);
    EACH(presumed, presumptions) {
        if (is_idle(pair, presumed)) continue;
        Form index = presumed->test->form;
        const Condition *wraps = may_be_negative(algebra, index, (Bounding){is_fixed_in_segment, &in});
        bool is_spelled = wraps && condition_expr(algebra->cx, wraps, spelled_in_segment, &in);
        any = condition_or(algebra, any, is_spelled ? wraps : NULL);
    }
    Expr *test = condition_expr(algebra->cx, any, spelled_in_segment, &in);
    return test ? test : ir_int(algebra->cx, T_BOOL, true);
}
