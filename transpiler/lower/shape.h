// What the files that choose a loop's final form share. shape.c starts them.
#ifndef NDTC_SHAPE_H
#define NDTC_SHAPE_H

#include "lower/passes.h"

typedef struct {
    Lowerer *l;
    Map mentions; // how often the function mentions each variable
    int loops;    // how many are around the one being shaped
} Shaper;

// versions.c
// Adds the innermost loop `general` to `out`, with a fast version if it can have one.
void add_versions(Shaper *s, Block *out, Stmt *general);
// The smaller or the larger of two bounds of loops.
Expr *extreme_bound(Context *cx, Meaning which, Expr *a, Expr *b);

// cpu/simd.c
// Each of these may add vector loops to `out`, and leaves `loop` to run the remaining iterations.
void vectorise_fast_loop(Shaper *s, Block *out, Stmt *loop);
void vectorise_outer_loop(Shaper *s, Block *out, Stmt *loop);
// Asks for SIMD in a loop whose strides are unknown, if its arithmetic outweighs the gathers.
void vectorise_general_loop(const Shaper *s, Stmt *loop);

#endif
