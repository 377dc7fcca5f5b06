// Which variables may still be read, before and after each statement.
#ifndef NDTC_LIVENESS_H
#define NDTC_LIVENESS_H

#include "ir/ir.h"

typedef struct {
    Map positions; // of each variable in the sets, plus one
    Map before, after;
} Liveness;

// Only `vars` are followed. A store to a part of a variable counts as a read of it.
Liveness find_liveness(Context *cx, Block body, Vars vars);
bool is_live_before(const Liveness *liveness, const Stmt *stmt, const Var *var);
bool is_live_after(const Liveness *liveness, const Stmt *stmt, const Var *var);

#endif
