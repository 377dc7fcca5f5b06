// Declares what loops.c and interior.c share as they find the conditions for a loop's fast version.
#ifndef NDTC_PROVER_H
#define NDTC_PROVER_H

#include "analysis/ranges/ranges.h"

enum { COUNTER_BITS = 52 };

typedef struct {
    Context *cx;
    Stmt *loop;
    bool per_thread;
    bool check;      // the index being proved is checked, so its bounds must be shown and not assumed
    Map changing;    // how often the loop assigns each variable
    Map definitions; // what the variables that are set once hold, from here to the end of their block
    Map counters;    // the loops whose bounds are known before this one starts
    Exprs conditions, lowest, stops;
    Exprs exact_conditions; // those whose arithmetic cannot wrap, so that one may stand for another
    bool is_peeled;
} Prover;

// loops.c
// Returns a loop-invariant upper or lower bound on `index`, or NULL. If `own` is given, it replaces the loop's counter.
Expr *extreme_of(const Prover *p, Expr *index, bool high, Expr *own);
// Returns how far the index moves when the counter moves by 1. If that is not plain to see, the result is neither 0 nor
// 1.
int slope_of(const Prover *p, const Expr *index);
void require_that(Prover *p, Operator op, Expr *left, Expr *right);
// These note that the counter must be at least `lowest`, or below `stop`.
void add_lowest(Prover *p, Expr *lowest);
void add_stop(Prover *p, Expr *stop);
// Requires each subexpression that changes in the loop to stay within 2^bits of zero. Checked code may rely on an
// index's extremes only if it cannot wrap all the way round 64 bits between them.
void require_modest(Prover *p, Expr *subexpr, int bits);

// interior.c
// Gives the expression as it is in the loop's interior, and adds the conditions for being there.
Expr *in_interior(Prover *p, Expr *expr);

#endif
