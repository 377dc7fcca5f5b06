// Proves that the iterations of a loop are independent, where the user has not said so.
//
//     for j in range(lo, m):          They are, if `lo` is not negative, `out` does not repeat its elements, and `x` is
//         out[i, j] = 2 * x[i, j]     either apart from `out` or the very same view.
//
// A prange may rest on the user's word, but here nothing is taken on trust. What a proof needs of the arguments is
// gathered as assumptions, which one test at the start of the call can check.
#ifndef NDTC_INDEPENDENCE_H
#define NDTC_INDEPENDENCE_H

#include "analysis/accesses.h"

enum { MOST_ASSUMED_PARAMS = 64 };

// Each mask has a bit for each parameter, and is indexed by a parameter that is written.
typedef struct {
    Expr *unless;                           // a test of the arguments that must be false, or NULL
    uint64_t apart[MOST_ASSUMED_PARAMS];    // those that share no byte with it, unless they are the very same view
    uint64_t distinct[MOST_ASSUMED_PARAMS]; // those of them that must not be the same view either
} Assumptions;

typedef struct {
    const Access *write, *other; // NULL if the accesses are too many to compare
    bool is_unknown;             // one of them goes where the trace cannot follow, as through a pointer
} Dependence;

// Says whether the loop, which has been traced as a prange, is independent, and adds to the assumptions. If it is not,
// `found` has two accesses that may meet, and the assumptions are to be dropped.
bool prove_independent(Algebra *algebra, const Prange *loop, Assumptions *assumed, Dependence *found);
// Whether every access in the loop that may touch the element `place`, which the loop leaves in one place, is written
// just like it and is no atomic.
bool prove_sole_name(Algebra *algebra, const Prange *loop, const Expr *place, Assumptions *assumed);
// Assumes that no other array in the loop shares any memory with this root, and says whether that can be tested.
bool assume_distinct(const Prange *loop, const Root *root, Assumptions *assumed);

#endif
