// What the files that choose a loop's final form share. shape.c starts them.
#ifndef NDTC_SHAPE_H
#define NDTC_SHAPE_H

#include "lower/passes.h"

typedef struct {
    Lowerer *l;
    Function *function;
    Map mentions; // how often the function mentions each variable
    int loops;    // how many are around the one being shaped
} Shaper;

// shape.c
Block shape_block(Shaper *s, Block block);

// prepare.c
// Makes the loop run from 0 to its trip count, and compute the user's variable from that.
void count_iterations(Context *cx, Stmt *loop, Block *out);

// versions.c
// Adds the innermost loop `general` to `out`, with a fast version if it can have one.
void add_versions(Shaper *s, Block *out, Stmt *general);
// Makes `general` run the iterations that the guards leave out of the fast version, and adds it to `out`. Sets the
// bounds of `fast`, and returns the block in which that must run, between the two ends. If `fast` takes only whole
// groups of iterations, `group` is their size, and otherwise 1.
Block *run_around(Context *cx, Block *out, Stmt *general, Stmt *fast, Guards guards, int group);

// hoist.c
// Moves to `out` what the loop works out in the same way in each iteration, if that cannot be done in SIMD.
void hoist_scalar_code(Context *cx, Block *out, Stmt *loop);
// These move the loads that do not change out of one loop, and out of each loop in a block, where no store forbids it.
void hoist_loads_of(Context *cx, Block *out, Stmt *loop);
Block hoist_loads(Context *cx, Block block);

// explain.c
// Notes what an innermost loop has become, or what has kept it from SIMD.
void note_innermost(const Shaper *s, const Stmt *loop, bool is_simd);

// cpu/divide.c
enum { PIECE_ACCESSES = 32 }; // the accesses of memory that a piece of a long body aims for
typedef VEC(Block) Blocks;

// Counts the accesses of memory in the block, as they will be once the C compiler has unrolled and inlined it.
int64_t count_accesses(Block block);
// In a loop's body, makes what follows each `if c: continue` its `else`, so that no exit keeps that from a piece.
Block skip_by_branches(Context *cx, Block body);
// Cuts the block into runs of statements with about PIECE_ACCESSES each, and divides any statement that has more.
Blocks divide_block(Lowerer *l, Block block);

// cpu/pieces.c
// If the innermost loop has a long body, adds a form of it that calls pieces of that body, and returns true.
bool run_in_pieces(Shaper *s, Block *out, Stmt *loop);

// cpu/scalar.c
// Tunes an innermost loop that will not be vectorised. It may add to `out` what must come before the loop.
void tune_scalar_loop(Context *cx, Block *out, Stmt *loop);

// cpu/simd.c
// May add vector loops to `out`, and leaves `loop` to run the remaining iterations.
void vectorise_fast_loop(Shaper *s, Block *out, Stmt *loop);
// If a prange that holds loops gains from running its iterations in step, adds all its forms to `out` and returns true.
bool vectorise_outer_loop(Shaper *s, Block *out, Stmt *loop);
// Asks for SIMD in a loop whose strides are unknown, if its arithmetic outweighs the gathers.
void vectorise_general_loop(const Shaper *s, Stmt *loop);

#endif
