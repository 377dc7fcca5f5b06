// Turns operations on whole arrays into the loops that one would write by hand. check/arrays.h says what comes in.
//
//     t = u[:-2] + u[2:]                 for i in prange(len(u) - 2):
//     v[1:-1] = 0.5 * t          to          v[1 + i] = 0.5 * (u[i] + u[2 + i])
//
// That is right only if u and v have one length and are apart. The export's entry tests such assumptions, and a call
// that breaks one runs a second form of the kernel, which was made with none. The steps are declared in their order.
#ifndef NDTC_TRANSFORM_ARRAYS_H
#define NDTC_TRANSFORM_ARRAYS_H

#include "analysis/independence.h"
#include "transform/cleanup.h"

enum { SMALL_AXIS = 4, SMALL_ARRAY = 36 }; // in elements

// Two integers that are known to be equal, of which the second is written for the first.
typedef struct {
    Expr *from, *to;
} Equality;

typedef struct {
    Context *cx;
    ndt_device target;
    Function *function;
    Assumptions *assumed;     // NULL if nothing may be assumed of the arguments
    bool is_cold;             // it is the form for calls that break those assumptions, so it should be small
    bool is_export;           // it is the usual form of a kernel that only a host calls
    VEC(Equality) equalities; // those that have been assumed
} Fuser;

// shapes.c
typedef enum {
    LEARN_SHAPES, // a length may yet turn out to be constant
    FIX_SHAPES,
    UNROLL_SMALL, // short loops along arrays are written out
} ShapeRound;

// Works out the arrays' lengths, drops the tests and the broadcasting that those make needless, and reads through
// views.
void simplify_shapes(Fuser *f, ShapeRound round);

// roots.c
typedef struct Roots Roots;

typedef enum { APART, APART_IF_ARGUMENTS_ARE, MAY_ALIAS } Aliasing;

// Finds the memory that each variable may lead to.
Roots *find_roots(Fuser *f);
Aliasing aliasing_of(const Roots *roots, const Expr *one, const Expr *other);
// Assumes that the arguments behind the two are apart, or with `may_be_same` the very same view. Says whether it could.
bool assume_apart(const Roots *roots, const Expr *written, const Expr *read, bool may_be_same);
// Lists the arrays and pointers that the block may write through.
Exprs written_in(Context *cx, Block block);
// Whether the array is surely one that the function has made, and cannot be an argument.
bool is_own_array(const Roots *roots, const Expr *array);
// Gives the new arrays that this may lead to, as a map from each one's variable to the expression that makes it.
Map arrays_made_for(const Roots *roots, const Expr *array);

// tables.c
void guard_read_only_arrays(Fuser *f);

// nests.c
typedef struct {
    Block loops; // outermost first
    Block *body; // of the innermost
} ArrayLoops;

// Gives the perfect nest of array loops that starts at the statement, which has no loops if that is not one.
ArrayLoops array_loops(Context *cx, Stmt *stmt);
// Gives the number of elements for these lengths, or -1 if one is not constant or they are very many.
int64_t constant_size(Exprs lengths);
Exprs lengths_of_loops(Context *cx, Block loops);
Exprs counters_of(Context *cx, Block loops);
// Gives the variable that the statement assigns a new array to, or NULL.
Var *allocated_var(const Stmt *stmt);
// Adds a new array and a nest like `loops` that runs `before` and then stores `value` in it. Gives its element there.
Expr *tabulate(Context *cx, Block *out, Block loops, Block before, Expr *value);
Expr *unchecked_element(Context *cx, Expr *array, Exprs indices);
// Lists the elements of arrays that the block reads.
Exprs elements_read(Context *cx, Block block);
// Drops the assignments of arrays, and of anything else, that nothing reads.
void drop_dead_arrays(Fuser *f);

// fuse.c
void fuse_producers(Fuser *f);

// stores.c
// Gives an assignment to an array a temporary where it could overwrite what it has yet to read.
void separate_stores(Fuser *f);

// joins.c
void join_rows(Fuser *f);

// scalars.c
void scalarize_small_arrays(Fuser *f);

#endif
