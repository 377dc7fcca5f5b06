// Tests for loop-carried dependences. Two accesses to one root "meet" if different iterations of a prange touch the
// same memory through them.
//
//     a[2 * i] and a[2 * i + 1]      never meet
//     a[i] and a[i + k]              meet for some values of k
//     a[i] and a[i - 1]              meet whenever the loop is long enough
//
// A proof that they never meet comes from dependence.c, solver.c or deduction.c. Evidence that they do comes from
// trials.c, which runs the subscripts on small numbers, and says whether they meet for some sizes or for all.
#ifndef NDTC_DEPENDENCE_H
#define NDTC_DEPENDENCE_H

#include "analysis/overflow.h"

// A segment is the run of elements that one iteration owns, as in `range(offsets[i], offsets[i + 1])`.
typedef struct {
    const Lookup *start, *stop;
} Segment;

// A Pair is two accesses, with what may be assumed in a question about them.
typedef struct {
    Algebra *algebra;
    const Prange *prange;
    const Access *accesses[2];
    const Fact *also;          // facts that may be added to those of a read, or NULL
    Segment segment;           // if given, an iteration's segment is taken to stop no later than the next one starts
    const Condition *assumed;  // what is assumed of the symbols
    bool is_about_parity;      // the solver knows of `x % n` only that it has x's parity if the symbol n is even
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
// Says how the subscripts vary within the prange. A bit for a loop around it is never set.
Variance subscript_variance(const Prange *prange, const Access *access);
// Says how the conditions that guard the access inside the prange vary.
Variance guard_variance(const Prange *prange, const Access *access);
bool same_subscripts(const Access *a, const Access *b);
// Whether the subscripts have a product, a quotient by a symbol or an operation on bits, of which the solver knows only
// some facts.
bool is_nonlinear(const Pair *pair);
// Whether a presumed position has no bearing on the pair, as when it picks the one row that both use.
bool is_idle(const Pair *pair, const Atom *presumed);
// Whether the bytes that the two accesses use within an element overlap.
bool share_bytes(const Pair *pair);
// Returns an axis on which the ZIV or the strong SIV test shows that the two subscripts differ, or -1.
int separating_axis(const Pair *pair);
// Returns false only if the two accesses are proved never to meet.
bool may_meet(const Pair *pair);
// Whether two iterations take their subscripts from the same data, as in `a[order[i // 2]]`.
bool meet_whatever_the_data(const Pair *pair);

// Finds two lookups, at the counter plus a constant and at the next position, that bound a segment to which both
// accesses are proved to keep. The segment is empty if there are none.
Segment separating_segment(Pair pair);

// racing.c
// Whether a subscript has a symbol that no variable holds at the prange's start.
bool lacks_spelling(const Pair *pair);
// This Spelling gives an atom's value at the start of a Prange.
Expr *spelled_in(const Atom *atom, const void *prange);
// Copies the loop, with spellings for the integers that it reads from one place in every iteration. A test that reads
// one costs the GPU a launch, so they serve only where iterations may well meet.
const Prange *with_lookups(const Prange *prange);
// Returns a condition on the prange's `spellings` under which the two may meet, if indices are as ends.h presumes.
const Condition *racing_condition(const Pair *pair);

// Returns the condition that some length is odd, if the two accesses meet only then. Otherwise returns NULL.
const Condition *needed_parity(const Pair *pair);

// wrapping.c
// A Wrapping says when two accesses meet because an index counts from the end, against what ends.h presumes.
typedef struct {
    const Condition *condition;
    int unspelled; // how many of its subconditions had to be left out, since they have no spelling
    bool is_loose; // it cannot tell whether some index is negative, and so may hold for most values
} Wrapping;

// Without `is_refined`, the condition says only that such an index may be negative.
Wrapping wrapping_condition(Pair pair, bool is_refined);

// Returns a test of whether an index counts from the end in the pair's segment, which starts at `start`.
Expr *segment_wraps(const Pair *pair, Expr *start);

// reliance.c
// Returns the facts that a proof may not use, since they compute with data that may wrap. Data in the subscripts is
// exempt where wrapping would take it out of bounds.
const Map *doubtful_facts(const Pair *pair);
// Returns the values that must fit their types for what is proved of the pair to hold. Facts that bring risks of their
// own are added to the pair's `ignored` if it stays apart without them.
Risks pair_risks(Pair *pair);
// Returns a test of whether arithmetic on the ends of the pair's segment may wrap, given their values. Returns NULL if
// it cannot.
Expr *segment_overflows(const Pair *pair, Expr *const *ends);

// solver.c
// Returns false only if the pair's linear system is proved to have no solution.
bool can_solve(const Pair *pair);
// Returns a condition on the prange's `spellings` that holds whenever the two can meet.
const Condition *meeting_condition(const Pair *pair);

// deduction.c
// Tries to prove that two nonlinear accesses meet only if some symbols are negative. Returns that condition, or NULL.
const Condition *deduced_condition(const Pair *pair);

// trials.c
typedef enum {
    MET_NEVER,     // they met in no trial, which proves nothing
    MET_SOMETIMES, // they met in some trials, or in all if conditions on data allow it
    MET_ALWAYS,    // they met in every trial in which the loop was long enough
} Evidence;

// Runs the trials. The subscripts must not be opaque.
Evidence try_meeting(const Pair *pair);

#endif
