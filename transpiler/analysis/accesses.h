// The accesses to memory in each prange that a function reaches, with their subscripts as forms (affine.h).
//
//     def scale(row, s):                     The prange has one access, an update of `a` at (2*i, 1 + j), under the
//         for j in range(len(row)):          facts 0 <= i < n and 0 <= j < a.shape[1] - 1.
//             row[j] *= s
//     for i in prange(n):
//         scale(a[2 * i, 1:], s)
//
// The function is executed symbolically, through its helpers, so each access is in terms of the array that its view
// came from.
#ifndef NDTC_ACCESSES_H
#define NDTC_ACCESSES_H

#include "analysis/affine.h"
#include "analysis/updates.h"

// A root is the array or variable that a view or a pointer leads back to. Two roots are taken not to alias.
typedef struct {
    const char *name;
    int rank;
    int depth;       // how many loops surround its declaration. Each of their iterations has its own copy
    ParamSet params; // the array parameters that it is, or that it may lie within
    bool is_param;   // it is exactly one of those parameters
    bool is_local;   // it is a local array or variable
    bool is_written; // some code writes it, so two loads from one place may differ
    int stores;      // how many stores to it have been seen so far
} Root;

// A list of facts is a path condition: what is known to hold where some code runs, latest first.
typedef struct Fact {
    const struct Fact *earlier;
    const Condition *condition;
    Atom *counter; // set if the condition is a loop's range. The counter starts at its `low`
} Fact;

// A location is an element of a root, or a member of such an element.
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
    const Form *positions; // its subscripts for indices of either sign. Those in `at` presume as ends.h says
    const Fact *facts;
    const Expr *place; // as it is written, or NULL
    Span span;
    const CallPath *path;
    Function *function;   // the function whose body holds it
    Stmt *innermost;      // the loop around it
    Update update;        // set for ACCESS_UPDATE
    const Expr *constant; // the constant that a store writes, or NULL
    Variance value;       // how the value that a store writes varies
    bool relaxes;         // it is made under a test that a value is better than the one in memory
    bool only_probes;     // it is the read in such a test, and all that depends on the test is an update and some flags
} Access;

typedef VEC(Access *) Accesses;

// A lookup is a load of an integer from an array of one axis, such as `offsets[i]`.
typedef struct {
    const Root *root;
    Form subscript, position; // as an Access has them in `at` and in `positions`
    Form value;
} Lookup;

// A Prange describes one parallel loop, as it is reached by one path of calls.
typedef struct Prange {
    Context *cx;
    Stmt *stmt;
    Function *function;
    const CallPath *path;
    const struct Prange *outer;
    const struct Prange *entry; // stands for the start of the traced function, whose parameters are its spellings
    int depth;
    Atom *counter;     // the loop's variable if the step is 1, and otherwise the number of the iteration
    const Fact *facts; // what holds at the loop's start
    Accesses accesses;
    VEC(Lookup) lookups;
    Map looked_up; // the set of the symbols that the lookups load
    Map spellings; // from an atom, or a root of one axis, to an expression that has its value at the loop's start
} Prange;

typedef VEC(Prange *) Pranges;

// Returns one Prange for each way in which the function reaches a prange of the user's, outer loops first. Launched
// kernels are left out.
Pranges find_accesses(Algebra *algebra, Function *function);

#endif
