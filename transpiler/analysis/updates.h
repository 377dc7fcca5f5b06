// Recognises the statements that combine a value into a variable or an element, in an order that does not matter.
//
//     total = total - x[i]           is an update by +, with the operand -x[i]
//     if x > h[k]: h[k] = x          is an update by max, with the operand x
#ifndef NDTC_UPDATES_H
#define NDTC_UPDATES_H

#include "ir/ir.h"

// Whether the assignment is `place = place + x`, or the like with another Combiner. The place may stand anywhere in a
// chain of one operation, and be converted to wider types on the way. In `max(x, place)` a NaN takes the place's value,
// so that counts as the form that spreads NaN.
bool match_update(const Stmt *assignment, Combiner *combiner);
// Makes each such `max(x, place)` keep a NaN that the place already holds, so that the order no longer matters.
void spread_nan(Stmt *update);
// Whether the update is a min or a max of integers whose result may not fit its place. The order of such updates
// matters.
bool extreme_may_wrap(const Stmt *update, Combiner combiner);
// Returns a copy of the expression with `value` wherever the place is.
Expr *with_place_as(Context *cx, const Expr *expr, const Expr *place, Expr *value);
// Returns the x of `place = place + x` or of a like update, in the place's type.
Expr *update_operand(Context *cx, const Stmt *update, Combiner combiner);

// Rewrites `if x > place: place = x`, `place = x if x > place else place` and their mirror images with min or max,
// under any other conditions that the `if` has. Returns NULL for other statements.
Stmt *choice_as_update(Context *cx, const Stmt *stmt);

// An update of a place in memory, however it is written.
typedef struct {
    Stmt *stmt;  // NULL if there is none
    Stmt *load;  // an earlier statement that reads the old value for it and for nothing else, or NULL
    Stmt *plain; // what the two do, as one assignment or an `if` around one. It is in no block
    Combiner how;
    bool commutes; // its order does not matter, so `how` applies. Converting a float to an integer rules that out
} Update;

static inline Stmt *update_store(Update update) {
    return update.plain->kind == STMT_IF ? update.plain->body.items[0] : update.plain;
}

static inline Expr *update_place(Update update) {
    return update_store(update)->exprs.items[0];
}

bool may_start_update(const Stmt *stmt);
// Finds the update that the block's first statement is, or loads for. `mentions` counts over the whole function.
Update find_update(Context *cx, Block block, const Map *mentions);

// A relaxation, as in a search for shortest paths, is an `if` that tests whether a value is better than the one in
// memory, stores it there, and does more besides.
typedef struct {
    const Expr *place; // NULL if it is none
    Update update;     // the store, as a min or a max
    bool only_flags;   // all that it does besides is set flags
} Relaxation;

Relaxation match_relaxation(Context *cx, const Stmt *branch);
// Whether the assignment stores a constant, or combines one into a bool.
bool is_flag_update(const Stmt *assignment);

#endif
