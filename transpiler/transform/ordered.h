// Separates a serial loop's body into the part that each iteration can run by itself and the part that must run in
// order. ordered.c shows an example.
#ifndef NDTC_ORDERED_H
#define NDTC_ORDERED_H

#include "ir/ir.h"

typedef struct {
    Block own;     // needs nothing of another iteration, and sets the terms
    Vars terms;    // the values that `ordered` takes from `own`
    Block ordered; // touches no memory, and sets the state and the results
    Vars state;    // the variables that outlive an iteration, and those that follow from them
    int outliving; // how many of them, from the first, outlive it
    Vars results;  // the values that `stores` takes from `ordered`
    Block stores;
} OrderedParts;

// Returns NULL if the loop has no such parts, or if the ordered one is heavy. It changes no code. `mentions` counts the
// mentions of each variable in all the code that can see it. Whether the iterations meet in memory is not looked at.
OrderedParts *find_ordered_parts(Context *cx, Stmt *loop, const Map *mentions);

#endif
