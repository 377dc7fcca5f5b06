// Whether two iterations of a prange can touch the same memory through two of its accesses.
//
// A proof comes from solver.c or deduction.c, and says that they never do. Evidence comes from trials.c, which runs the
// subscripts on small numbers, and says whether they do for some sizes or for all. The accesses are taken to have one
// root.
#ifndef NDTC_DEPENDENCE_H
#define NDTC_DEPENDENCE_H

#include "analysis/overflow.h"

// The ends of an iteration's segment, as in `range(offsets[i], offsets[i + 1])`.
typedef struct {
    const Lookup *start, *stop;
} Segment;

typedef struct {
    Algebra *algebra;
    const Prange *prange;
    const Access *accesses[2];
    const Fact *also;          // facts that may be added to those of a read, or NULL
    Segment segment;           // if it is given, an iteration's is taken to stop where a later one's starts, or before
    const Condition *assumed;  // of the symbols
    bool is_about_parity;      // of a remainder by a symbol, the solver is told only that an even one keeps the parity
    const Condition *unproved; // values of the symbols that a proof has left out, or NULL for none
    bool follows_ends;         // indices count from either end, where otherwise they are as ends.h presumes
    const Map *ignored;        // the facts that a proof may not use, or NULL
    const Prange *tested;      // the loop around the prange at whose start a condition is to be spelled, or NULL
} Pair;

static inline const Form *pair_subscripts(const Pair *pair, int side) {
    return pair->follows_ends ? pair->accesses[side]->positions : pair->accesses[side]->at.subscripts;
}

static inline const Prange *tested_loop(const Pair *pair) {
    return pair->tested ? pair->tested : pair->prange;
}

// dependence.c
// How the subscripts vary within the prange. A bit for a loop around it is never set.
Variance subscript_variance(const Prange *prange, const Access *access);
// The same for the conditions inside the prange under which the access is made.
Variance guard_variance(const Prange *prange, const Access *access);
bool same_subscripts(const Access *a, const Access *b);
// Whether the subscripts have a product, a quotient by a symbol or an operation on bits, of which the solver knows only
// some facts.
bool is_nonlinear(const Pair *pair);
// Whether a presumed position has no bearing on the pair, as when it picks the one row that both use.
bool is_idle(const Pair *pair, const Atom *presumed);
// Whether the parts of an element that the two use overlap.
bool share_bytes(const Pair *pair);
// An axis on which a glance at the two subscripts shows that they differ, or -1.
int separating_axis(const Pair *pair);
// False only if it is proved that they cannot.
bool may_meet(const Pair *pair);
// Whether two iterations take their subscripts from the same data, as in `a[order[i // 2]]`.
bool meet_whatever_the_data(const Pair *pair);

// Lookups at the counter plus a constant, and at the next position, under which the two are proved not to meet.
Segment separating_segment(Pair pair);

// racing.c
// Whether a subscript has a symbol that no variable holds at the prange's start.
bool lacks_spelling(const Pair *pair);
// The Spelling of the atoms at the start of a Prange.
Expr *spelled_in(const Atom *atom, const void *prange);
// The loop, with spellings for the integers that it reads from one place in every iteration. A test that reads one
// costs the GPU a launch, so they serve only where iterations may well meet.
const Prange *with_lookups(const Prange *prange);
// A condition on the prange's `spellings` under which the two are to be taken to meet, as ends.h presumes them to be.
const Condition *racing_condition(const Pair *pair);

// That some length is odd, if the two meet only then. Otherwise NULL.
const Condition *needed_parity(const Pair *pair);

// wrapping.c
// When two accesses meet because an index counts from the end that is presumed not to.
typedef struct {
    const Condition *condition;
    int unspelled; // how many of its parts had to be left out, since they have no spelling
    bool is_loose; // it cannot tell whether some index is negative, and so may hold for most values
} Wrapping;

// Without `is_refined`, the condition says only that such an index may be negative.
Wrapping wrapping_condition(Pair pair, bool is_refined);

// A test of whether an index counts from the end in the pair's segment, which starts at `start`.
Expr *segment_wraps(const Pair *pair, Expr *start);

// reliance.c
// The facts that a proof may not use, since data that they compute with may wrap. That of the subscripts is exempt
// where it would then be out of bounds.
const Map *doubtful_facts(const Pair *pair);
// The values that must fit their types for what is proved of the pair to hold. Facts that bring risks of their own
// are added to the pair's `ignored` if it stays apart without them.
Risks pair_risks(Pair *pair);
// A test of whether arithmetic on the ends of the pair's segment may wrap, given their values; or NULL if it cannot.
Expr *segment_overflows(const Pair *pair, Expr *const *ends);

// solver.c
bool can_solve(const Pair *pair);
// A condition on the prange's `spellings` that holds whenever the two can meet.
const Condition *meeting_condition(const Pair *pair);

// deduction.c
// For nonlinear subscripts: that some symbols are negative, if the two are proved to meet only then. Otherwise NULL.
const Condition *deduced_condition(const Pair *pair);

// trials.c
typedef enum {
    MET_NEVER,     // in no trial, which proves nothing
    MET_SOMETIMES, // in some, or in all if conditions on data allow it
    MET_ALWAYS,    // in every trial in which the loop is long enough
} Evidence;

// The subscripts must not be opaque.
Evidence try_meeting(const Pair *pair);

#endif
