// Finds the least and the most that an integer can be anywhere in a call, as expressions of the exported function's
// parameters. The bounds are f64, and are exact because every step is required to stay below 2^52.
//
//     def f(x, n):
//         for i in range(n):      The range of `i + 1` is 1 ... n.
//             x[i + 1] = 0
#ifndef NDTC_SYMBOLIC_H
#define NDTC_SYMBOLIC_H

#include "analysis/ranges/ranges.h"

typedef struct {
    Expr *low, *high; // each NULL if it is unknown
} Range;

// This list holds what is known at one place, latest first. An entry never changes, so each stands for the place where
// it was learnt.
typedef struct Known {
    struct Known *earlier;
    struct Known *last_order; // the latest order at or before this entry, or NULL
    enum { KNOWN_NOTHING, KNOWN_PARAMETER, KNOWN_VALUE, KNOWN_COUNTER, KNOWN_ORDER } kind;
    const Var *var;      // the variable that the entry is about, unless it is an order
    Expr *value, *limit; // an order says that value + gap <= limit
    int gap;
    const Stmt *loop;
    struct Known *where; // the place at which those expressions were computed
    bool has_range;
    Range range;
} Known;

// A requirement says that smaller + gap <= larger, where a side that is NULL stands for 0. All the taps of a filter
// differ only in the gap, so they share one requirement, which has the widest.
typedef struct {
    Expr *smaller, *larger;
    double gap;
    Stmt *test;
} Requirement;

typedef struct {
    Requirement *requirement;
    double gap; // as it was before
} Widening;

typedef struct {
    Context *cx;
    Span span;
    Block test; // computes the ranges, and returns False if something that they rest on does not hold
    VEC(Requirement *) required;
    VEC(Widening) widened;
    Map values;    // what each variable of the test holds
    Map shortcuts; // for a variable of the function, the last long search for its entry
    int steps_left;
    bool is_loose;          // the test may fail for a call that would raise no error
    const Stmt *launch;     // the launch whose kernel is being read, or NULL
    struct Known *launcher; // the place of that statement
    VEC(Known *) ranged;    // the entries that have their range
} Proof;

// A mark is a point that a proof can go back to, so that an attempt that fails leaves no requirement behind.
typedef struct {
    int statements, required, widened, ranged;
    bool is_loose;
} ProofMark;

ProofMark mark_proof(const Proof *p);
// Whether the test asks for more now than it did at the mark.
bool has_required_more(const Proof *p, ProofMark mark);
void rewind_proof(Proof *p, ProofMark mark);

Known *know(Proof *p, Known *earlier, Known entry);
// Adds what follows from `test` having that outcome.
Known *know_outcome(Proof *p, Known *known, Expr *test, bool outcome);
// Returns what is known on entry to the callee, whose arguments are computed at the caller's place.
Known *know_arguments(Proof *p, Known *caller, const Function *callee, Expr *const *args);

// Whether the variable is a parameter, or may have been assigned by here.
bool has_value(Proof *p, Known *known, const Var *var);
Range range_of(Proof *p, Known *known, Expr *expr);
Range length_of(Proof *p, Known *known, Expr *array, int axis);
// Whether the index counts up to the length of that axis and no further, whatever the arguments.
bool counts_along(Proof *p, Known *known, Expr *index, Expr *array, int axis);
// Adds `smaller + gap <= larger` to the test. Returns false if either side is unknown, or if it never holds.
bool require_at_most(Proof *p, Expr *smaller, int gap, Expr *larger);

#endif
