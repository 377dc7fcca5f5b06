// What the passes that find memory for new arrays share: which variables hold such arrays, and how one is laid out.
#ifndef NDTC_HOLDERS_H
#define NDTC_HOLDERS_H

#include "analysis/liveness.h"
#include "lower/passes.h"

// A holder is a variable that may point into a new array.
typedef struct {
    Context *cx;
    Vars vars;
    Liveness liveness;
} Holders;

// holders.c
// Finds the holders of the arrays that `site` makes. If that is NULL, it finds those of all that the block or its
// callees make outside any prange.
Holders find_holders(Context *cx, Block block, const Stmt *site);
// Gives the addresses in the holders that must stay valid while the statement allocates.
Exprs live_addresses(const Holders *holders, const Stmt *stmt);
// Gives the addresses that the function can store through its pointers to structs. It adds to `out` what saves those
// pointers as the function starts.
Exprs addresses_behind_params(Context *cx, Block *out, const Function *function);
// Whether the block keeps pointers in memory where they cannot be listed.
bool hides_addresses(Context *cx, Block block);

// Gives the allocation that is the statement's whole value, or NULL.
static inline Expr *allocation_of(const Stmt *stmt) {
    bool has_value = stmt->kind == STMT_ASSIGN || stmt->kind == STMT_EVAL;
    return has_value && ir_means(LAST(stmt->exprs), MEANS_ALLOCATE) ? LAST(stmt->exprs) : NULL;
}

static inline bool calls_allocator(const Stmt *stmt) {
    return ir_called(stmt) && ir_called(stmt)->function->effects & EFFECT_ALLOCATES;
}

// Gives the allocation's lengths as constants or variables, and adds to `out` what sets those.
Exprs settled_lengths(Context *cx, Block *out, const Stmt *site);
// Makes an array of those lengths at `data`, in C's order.
Expr *dense_array(Context *cx, const Type *type, Expr *data, Exprs lengths);

// bounds.c
// Gives an expression that the block does not change, and that is at least the length wherever the block computes that.
// It gives NULL if it finds none. `block` holds the loops whose counters the length may depend on.
Expr *bound_of_length(Context *cx, Block block, const Expr *length);

#endif
