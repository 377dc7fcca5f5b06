// Declares nests of pranges, and what is known of how their accesses move through memory.
#ifndef NDTC_NEST_H
#define NDTC_NEST_H

#include "ir/ir.h"

// sources.c

// A SourceSet has a bit for each of some loops, in their order, whose counter flows into a value.
typedef uint32_t SourceSet;

typedef struct {
    Map sets;     // from a variable to its SourceSet
    Map changing; // the counters, and all that the body assigns
} Sources;

// Follows the counters of `loops` through the assignments of `body`.
Sources find_sources(Context *cx, Block loops, Block body);
SourceSet sources_of(const Sources *sources, const Expr *expr);
// These list the elements of arrays that a block names, and those of them that it stores to.
Exprs find_elements(Context *cx, Block block);
Exprs find_stores(Context *cx, Block block);
// Gives the variables that the block sets from elements of arrays, directly or through earlier ones.
Map loaded_vars(Context *cx, Block block);
// Whether the value holds an element of an array, or one of those variables.
bool is_from_data(const Expr *value, const Map *loaded);

// nest.c
enum { MOST_AXES = 6 };

// A perfect, rectangular nest of pranges as one index space.
typedef struct {
    Block axes;
    Block body;
    Reductions reductions;
    Span span;
} Nest;

// Joins the pranges of a nest, in the order written, and changes no code. Adds to `before` what the nest computes the
// same way in every iteration and needs for its bounds.
Nest join_nest(Context *cx, Stmt *loop, Block *before);
// Does the same, and puts last the axis that walks through arrays in C's order.
Nest collect_nest(Context *cx, Stmt *loop, Block *before);
void move_axis_last(Nest *nest, int axis);
Sources nest_sources(Context *cx, const Nest *nest);
// Builds a measure of how far the accesses move in memory when the counter with this bit does, from their strides.
Expr *stride_cost(Context *cx, const Sources *sources, Exprs accesses, int source);
// Gives the axis that would walk through arrays in Fortran's order, or -1 if that is none but the last.
int transposed_axis(Context *cx, const Nest *nest);
// Builds the test of whether the arrays' strides make that axis a better last one.
Expr *prefers_axis(Context *cx, const Nest *nest, int axis);
// Gives the nest's bounds as the support code's ndt_box.
Expr *nest_space(Context *cx, const Nest *nest);
Expr *box_bound(Context *cx, Expr *box, const char *which, int axis);

#endif
