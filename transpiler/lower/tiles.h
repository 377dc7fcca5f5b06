// Declares what the CPU's and the GPU's tiles of a product have in common.
#ifndef NDTC_TILES_H
#define NDTC_TILES_H

#include "lower/passes.h"
#include "transform/products.h"

// A sum carries its rounding error before each block of this many steps, once it has had the second number of them.
enum { SUM_BLOCK = 256, UNCARRIED_STEPS = 1024 };

// A tile keeps the state of each of its results in arrays, with one slot for each.
typedef struct {
    Context *cx;
    const Product *product;
    Span span;
    Map arrays;                 // from a variable of the state to its array
    Vars live;                  // the state that the step mentions, which stays in registers meanwhile
    Block before, carry, after; // the product's, with what keeps its sums accurate
} Tile;

static inline Expr *plus(Context *cx, Expr *a, Expr *b) {
    return ir_binary(cx, OP_ADD, a, b);
}

// Declares the arrays in `out`.
Tile start_tile(Context *cx, Block *out, const Product *product, int64_t slots);
// Gives the variables of the state that the product's step mentions.
Vars live_state(Context *cx, const Product *product);
// Adds a copy of the code to `out`, with variables of its own. Of the tile's counters, it has those that it assigns.
void add_instance(Context *cx, Block *out, Block code);
// Adds `first` and then `code`, which works on the state in that slot. With `is_start` the slot holds nothing yet.
void run_on_slot(const Tile *tile, Block *out, Block first, Block code, Expr *slot, bool is_start);
// Builds the test of whether the sums carry before the step at this position.
Expr *is_carried_at(Context *cx, Expr *position);
// Builds the test of whether the factor's loads lie closer together along the depth than along its own axis.
Expr *lies_along_depth(Context *cx, const Product *product, int side);
void note_product(Lowerer *l, const Product *product, int rows, int columns, const char *where);

#endif
