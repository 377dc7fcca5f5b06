// Declares what races.c finds out about each prange, for shared.c to act on.
#ifndef NDTC_RACES_H
#define NDTC_RACES_H

#include "analysis/dependence.h"
#include "transform/passes.h"

// A verdict says what one loop needs in order to be free of races, over all the ways in which it is reached.
typedef struct Verdict {
    const Prange *prange; // the first of those ways
    const char *in_order; // why its iterations must run in order, or NULL
    Expr *stores_meet;    // a test before the loop of whether they must, or NULL
    Expr *ends_meet; // a test of whether it and the pranges in it must, for an index that counts from the end; or NULL
    VEC(const CallPath *) callers; // calls of the loop's function whose arguments that test needs
    Expr *offsets;        // an array that keeps the iterations apart if it never falls where they read it, or NULL
    int64_t first_offset; // the position that an iteration reads there, less its counter
    Expr *ends[2];        // variables for one of those offsets and for the next
    Expr *offset_wraps;   // a test of whether those make an index negative or a value wrap, or NULL
    VEC(struct Shared) shared;
    Expr *updates_meet;     // a test of whether the updates in `shared` are shared in this run
    bool is_outermost;      // it is reached from outside any prange
    bool has_inner_verdict; // a prange inside it has something to be done
} Verdict;

// An update of an element that two iterations may both make.
typedef struct Shared {
    const Access *access;
    const CallPath *call; // the loop's own call that leads to it, or NULL
    Variance variance;    // how its subscripts vary
    int depth;            // the depth of the prange
} Shared;

typedef VEC(Verdict *) Verdicts;

// races.c
// Reports the certain races, and gives a verdict for each other loop that needs one, outer loops first.
Verdicts judge_pranges(Algebra *algebra, Pranges pranges);

// overlap.c
// Describes an array parameter as the support code's ndt_argument.
Expr *argument_expr(Context *cx, Var *param);
// Declares a local array of a struct that the support code has.
Expr *declare_list(Context *cx, Block *out, Span span, const char *name, const char *type, Exprs items);
// Builds the export's test for overlapping arguments. `pranges` are those that the export reaches.
void test_overlap(Algebra *algebra, Export *export, Pranges pranges);

#endif
