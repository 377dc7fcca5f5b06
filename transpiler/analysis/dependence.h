// Whether two iterations of a prange can touch the same memory through two of its accesses.
//
// A proof comes from solver.c, and says that they never do. Evidence comes from trials.c, which runs the subscripts on
// small numbers, and says whether they do for some sizes or for all. The accesses are taken to have one root.
#ifndef NDTC_DEPENDENCE_H
#define NDTC_DEPENDENCE_H

#include "analysis/accesses.h"

// The ends of an iteration's segment, as in `range(offsets[i], offsets[i + 1])`.
typedef struct {
    const Lookup *start, *stop;
} Segment;

typedef struct {
    Algebra *algebra;
    const Prange *prange;
    const Access *accesses[2];
    const Fact *also;         // facts that may be added to those of a read, or NULL
    Segment segment;          // if it is given, an iteration's is taken to stop where a later one's starts, or before
    const Condition *assumed; // of the symbols, in trials
} Pair;

// dependence.c
// How the subscripts vary within the prange. A bit for a loop around it is never set.
Variance subscript_variance(const Prange *prange, const Access *access);
// The same for the conditions inside the prange under which the access is made.
Variance guard_variance(const Prange *prange, const Access *access);
bool same_subscripts(const Access *a, const Access *b);
// False only if it is proved that they cannot.
bool may_meet(const Pair *pair);

// Lookups at the counter plus a constant, and at the next position, under which the two are proved not to meet.
Segment separating_segment(Pair pair);

// racing.c
// Whether a subscript has a symbol that no variable holds at the prange's start.
bool lacks_spelling(const Pair *pair);
// The Spelling of the atoms at the start of a Prange.
Expr *spelled_in(const Atom *atom, const void *prange);
// A condition on the prange's `spellings` under which the two are to be taken to meet.
const Condition *racing_condition(const Pair *pair);

// solver.c
bool can_solve(const Pair *pair);
// A condition on the prange's `spellings` that holds whenever the two can meet.
const Condition *meeting_condition(const Pair *pair);

// trials.c
typedef enum {
    MET_NEVER,     // in no trial
    MET_UNTRIED,   // the trials could not tell
    MET_SOMETIMES, // in some, or in all if conditions on data allow it
    MET_ALWAYS,    // in every trial in which the loop is long enough
} Evidence;

// The subscripts must not be opaque.
Evidence try_meeting(const Pair *pair);

#endif
