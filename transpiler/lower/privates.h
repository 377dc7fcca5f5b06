// Declares what the CPU's and the GPU's private copies of an updated array have in common.
#ifndef NDTC_PRIVATES_H
#define NDTC_PRIVATES_H

#include "lower/passes.h"

// A target is the part of an array that a loop's updates can reach. Each copy of it is dense.
typedef struct {
    Private private;
    Expr *fixed[HIGHEST_RANK]; // the index that every update has on an axis, or NULL where they differ
    Expr *size;                // how many elements that leaves
} Target;

typedef struct {
    VEC(Target) all;
    Expr *elements, *bytes; // of one copy of them all. Both are 0 if a fixed index is out of bounds
    bool has_plain, has_atomic;
} Targets;

// Adds the statements that work out the sizes to `out`.
Targets find_targets(Context *cx, Block *out, Stmt *loop);
// Makes an array of the target's shape at `data`, whose elements are `spacing` apart.
Expr *private_view(Context *cx, const Target *target, Expr *data, Expr *spacing);
// Makes the block update `own` in place of the target. A plain update always does. An atomic does where `is_private`,
// and becomes a plain update unless it `stays_atomic`.
Block update_copy(Context *cx, Block block, const Target *target, Expr *own, Expr *is_private, bool stays_atomic);
// Adds code that combines `value` into the target's element at that position of a copy, unless no update has reached
// it.
void merge_element(Context *cx, Block *out, Span span, const Target *target, Expr *position, Expr *value);

// Gives their names in quotes, for a note.
const char *target_names(Context *cx, const Targets *targets);

#endif
