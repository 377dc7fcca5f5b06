// What shapes.c, which follows statements, shares with lengths.c, which simplifies expressions, and with views.c.
//
// A variable is "stable" if it is assigned in one place, so it keeps its value wherever that assignment is in scope.
// All that is known is in terms of stable variables. Any other array is read through a stable copy.
#ifndef NDTC_LENGTHS_H
#define NDTC_LENGTHS_H

#include "transform/arrays/arrays.h"

typedef struct {
    Expr *value;      // what is written for the variable, or NULL
    Expr *definition; // what a stable variable was assigned, or NULL
    Exprs lengths;    // of an array, or none if they are unknown
    bool is_packed;
    Expr *first, *stop; // of the counter of a loop that steps by 1
} Knowledge;

typedef struct {
    const Var *var;
    Knowledge *earlier;
} Change;

typedef struct {
    Fuser *f;
    Context *cx;
    ShapeRound round;
    Map unstable, mentions;
    Map known;            // from a variable to its Knowledge
    VEC(Change) changes;  // to that, so that the end of a block can undo them
    VEC(Equality) learnt; // from tests that have passed, in the blocks that are open
    Map rewriting;        // the set of the first sides of the equalities that are being applied
    Map expected;         // from an array that a loop rebinds to the Knowledge whose lengths it is taken to keep
    Map misjudged;        // the set of those that have been found not to
    Block *out;           // where copies and temporaries go, or NULL where there can be none
    int branches, loops, pranges; // around the present statement
    int unrolled;                 // how many statements unrolling has made
} Shaper;

static inline const Knowledge *knowledge_of(const Shaper *s, const Expr *expr) {
    return expr->kind == EXPR_VAR ? map_get_at(&s->known, expr->var) : NULL;
}

static inline bool is_int(const Expr *expr) {
    return expr->kind == EXPR_CONST && is_integer(expr->type);
}

static inline const Expr *defined_as(const Shaper *s, const Expr *expr) {
    const Knowledge *known = knowledge_of(s, expr);
    return known && known->definition ? known->definition : expr;
}

// shapes.c
// Gives the stable variable that holds this array now, or NULL if there can be none here.
Expr *stable_array(Shaper *s, Expr *var);

// lengths.c
bool is_stable(const Shaper *s, const Expr *expr);
// Whether the value follows from the function's arguments alone, so that its entry can test it.
bool is_of_arguments(const Shaper *s, const Expr *expr);
bool is_natural(const Shaper *s, const Expr *expr);
// Gives a copy of the expression, with all that is known put in and folded.
Expr *simplified(Shaper *s, const Expr *expr);
Expr *known_length(Shaper *s, Expr *array, int axis);
// These say whether the two are equal from here on. The first may add to what is assumed of the arguments.
bool assume_equal(Shaper *s, Expr *a, Expr *b);
bool learn_equal(Shaper *s, Expr *a, Expr *b);

// views.c
bool is_known_packed(const Shaper *s, const Expr *array);
bool is_transposed_view(const Shaper *s, const Expr *matrix);
// Whether the array is one of a stack. A loop over those does better as one nest than as a launch for each.
bool is_one_of_stack(const Shaper *s, const Expr *array);
// Gives the view that a reshape is if it only adds or drops axes of length 1, and otherwise NULL.
Expr *as_plain_view(Shaper *s, const Expr *reshape);
// Gives the first position of a view's axis as it is if the view has any elements.
Expr *first_position(Shaper *s, const Expr *view, int axis);
// Gives the indices in the array that a view was made from, for these of the view. It has none if they cannot be told.
Exprs indices_beneath(Shaper *s, const Expr *view, Expr *const *indices);

#endif
