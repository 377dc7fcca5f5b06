// Recognises a nest of a product's shape, whatever its arithmetic: two parallel axes around a serial loop, in which
// each load depends on at most one of those axes. products.c shows an example.
#ifndef NDTC_PRODUCTS_H
#define NDTC_PRODUCTS_H

#include "transform/nest.h"

// A factor is a value that many iterations of the nest share, so it is worked out once for them all.
typedef struct {
    Var *var; // stands for it in the step
    Expr *value;
} Factor;

typedef VEC(Factor) Factors;

enum { LEFT, RIGHT }; // a left factor does not depend on the column, and a right one does not depend on the row

typedef struct {
    Nest nest;        // its last two axes are the rows and the columns, and any others are a batch
    Block loops;      // the serial loops, which are flattened into one
    Block prologue;   // works out `depth` and the serial loops' lengths, before the nest
    Expr *depth;      // the flattened loop's trip count
    Expr *is_shallow; // a test of whether that count is from 1 to 2^30, without which it means nothing
    Var *position;    // the flattened loop's counter, which starts at 0
    Block counters;   // sets the counters of the serial loops from `position`
    Factors factors[2];
    Block before, step, after; // `step` is the serial loops' body. Only `after` stores to memory
    Vars state;                // the variables that live from one of those three, or one step, to another
    Vars sums;                 // those of them that must not lose accuracy with the depth
} Product;

static inline Stmt *product_axis(const Product *product, int side) {
    return product->nest.axes.items[product->nest.axes.count - 2 + side];
}

// Returns NULL if the nest has another shape. It changes no code, and the result has copies of the nest's statements.
Product *find_product(Context *cx, const Nest *nest, ndt_device target);

#endif
