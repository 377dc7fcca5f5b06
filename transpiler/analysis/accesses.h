// The accesses to memory in each prange that a function reaches, with their subscripts as forms.
//
//     def scale(row, s):                     The prange has one access, an update of `a` at (2*i, 1 + j), under the
//         for j in range(len(row)):          facts 0 <= i < n and 0 <= j < a.shape[1] - 1.
//             row[j] *= s
//     for i in prange(n):
//         scale(a[2 * i, 1:], s)
//
// The function is run on symbols, through its helpers, so each access is in terms of the array that its view came from.
#ifndef NDTC_ACCESSES_H
#define NDTC_ACCESSES_H

#include "analysis/affine.h"
#include "analysis/updates.h"

// Memory that is taken to be apart from every other root's.
typedef struct {
    const char *name;
    int rank;
    int depth;       // of the loops around its declaration, each of whose turns has one of its own
    ParamSet params; // the array parameters that it is, or that it may be part of
    bool is_param;   // it is exactly one of them
    bool is_local;   // a local array or variable
    bool is_written; // anywhere, so that two loads from one place may differ
    int stores;      // seen so far
} Root;

// What holds where some code runs, latest first.
typedef struct Fact {
    const struct Fact *earlier;
    const Condition *condition;
    Atom *counter; // if the condition is a loop's range, whose counter starts at its `low`
} Fact;

// An element, or a part of one.
typedef struct {
    Root *root;
    Form subscripts[HIGHEST_RANK + 1]; // the last says which array it is, for a root that may be one of several
    int64_t offset, size;              // in bytes, within the element
    const Condition *in_bounds;
    bool is_vague; // it is reached by way of an address, so its subscripts are unknown or a guess
} Location;

typedef enum { ACCESS_READ, ACCESS_STORE, ACCESS_UPDATE, ACCESS_ATOMIC } AccessKind;

// The calls that lead to some code, innermost first.
typedef struct CallPath {
    const struct CallPath *outer;
    Stmt *stmt; // NULL for a call within an expression
    const Function *callee;
    Function *caller;
} CallPath;

typedef struct {
    AccessKind kind;
    Location at;           // its root is NULL for an assignment to a variable that a prange reduces
    const Form *positions; // its subscripts for indices of either sign. Those of `at` are as ends.h presumes
    const Fact *facts;
    Span span;
    const CallPath *path;
    Function *function;   // that it stands in
    Stmt *innermost;      // the loop around it
    Update update;        // of an update
    const Expr *constant; // that a store writes, or NULL
    Variance value;       // of what a store writes
    bool relaxes;         // it is made under a test that a value is better than the one in memory
    bool only_probes;     // it is the read in such a test, and all that depends on the test is an update and some flags
} Access;

// An integer that is read from an array of one axis.
typedef struct {
    const Root *root;
    Form subscript, position; // as those of an Access
    Form value;
} Lookup;

typedef struct Prange {
    Context *cx;
    Stmt *stmt;
    Function *function;
    const CallPath *path;
    const struct Prange *outer;
    int depth;
    Atom *counter;     // its turns, which are its variable's values if the step is 1
    const Fact *facts; // at its start
    VEC(Access *) accesses;
    VEC(Lookup) lookups;
    Map looked_up; // the symbols of their values
    Map spellings; // from an atom, or a root of one axis, to an expression that has its value there
} Prange;

typedef VEC(Prange *) Pranges;

// One for each way that each prange of the user's is reached, outer ones first. Launched kernels are left out.
Pranges find_accesses(Algebra *algebra, Function *function);

#endif
