// The range analysis: what values an integer can have. Every pass that drops a check, a wrap of a negative index or
// an unsigned cast asks here.
//
//     def shift(x, y):                  The range of `i + 1` can be asked for in three scopes:
//         for i in prange(len(y)):          anywhere, as constants       1 ... NDT_LONGEST_AXIS
//             y[i] = x[i + 1]               in this loop                 start + 1 ... stop
//                                           in this call of `shift`      1 ... len(y)
//
// A constant range costs nothing at run time. The other two come with a test, which runs once before the loop or the
// call and picks a version with fewer checks. Comparing two iterations of a loop takes more than ranges, and is done on
// the polynomials of analysis/affine.h.
#ifndef NDTC_RANGES_H
#define NDTC_RANGES_H

#include "ir/ir.h"

// intervals.c: constant ranges.

// Gives the function's variables their `bounds`, on which the other functions here rely.
void find_bounds(Context *cx, const Function *function);
Interval interval_of(const Expr *expr);
// Returns the interval on the assumption that the outermost +, - and * do not wrap.
Interval ideal_interval(const Expr *expr);
// Works as ir_let does, and gives the new variable the value's interval.
Expr *bounded_let(Context *cx, Block *out, Span span, const char *name, Expr *value);
// Whether this one integer operation can leave its type's range.
bool may_overflow(const Expr *expr);

// verdicts.c: what constant ranges decide.

// Returns the outcome of a comparison: 1 or 0, or -1 if the ranges leave it open.
int decided_comparison(const Expr *expr);
// Whether a loop with this body can start a second iteration.
bool may_repeat(Block body);
// Returns an upper bound on a loop's trip count, which is infinite for a `while`.
double most_iterations(const Stmt *loop);
// Returns the bits of the operation's `checks` that its operands can never fail.
unsigned needless_checks(const Expr *expr);

// loops.c: ranges within one loop.

// Guards are what must hold before a loop for its fast version to be right.
typedef struct {
    Expr *condition; // NULL if there is none
    Exprs lowest;    // the counter must be at least each of these
    Exprs stops;     // and below each of these
    bool is_peeled;  // the fast version has lost some edge tests, clamps or wraps
} Guards;

// Rewrites the loop for its interior, marks its accesses as unit-stride and in range, and returns what must hold for
// that. With `per_thread` the loop is a CUDA thread's few iterations, and everything goes into the condition.
Guards assume_fast_accesses(Context *cx, Stmt *loop, bool per_thread);

// calls.c: ranges within one call of an exported function.

// A CallProof has the checks that a test of the function's arguments can stand for, in the function and in all that it
// calls.
typedef struct {
    Map verdicts;  // empty if there are no checks
    Block test;    // the body of a function of the same parameters that gives a bool; empty if no test is needed
    bool is_loose; // the test may fail for a call that would raise no error
} CallProof;

CallProof prove_checks(Context *cx, const Function *function);
// Returns the bits of an expression's `checks` that have been proved, or 1 for a proved `if` that has an
// ir_vector_failure.
unsigned proved_checks(const CallProof *proof, const void *operation);

#endif
