// Liveness analysis: finds which variables may still be read, before and after each statement.
//
//     p = ps[i]      After this statement p is live.
//     x = p.x        After this one x is live, and p is dead.
//     return x
#ifndef NDTC_LIVENESS_H
#define NDTC_LIVENESS_H

#include "ir/ir.h"

typedef struct {
    Map positions;     // from each variable to its position in the sets, plus one
    Map before, after; // from each statement to a bit set of variables
} Liveness;

// Only `vars` are followed. A store to a member of a variable counts as a read of it.
Liveness find_liveness(Context *cx, Block body, Vars vars);
bool is_live_before(const Liveness *liveness, const Stmt *stmt, const Var *var);
bool is_live_after(const Liveness *liveness, const Stmt *stmt, const Var *var);
// Returns the set of the variables that the block assigns and may read first.
Map exposed_vars(Context *cx, Block block);
// Returns the set of the variables that the loop assigns and that are not private to one of its iterations.
// `mentions` counts each variable's mentions in all the code that can see it.
Map shared_variables(Context *cx, Stmt *loop, const Map *mentions);

#endif
