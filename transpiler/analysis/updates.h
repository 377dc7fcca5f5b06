// Recognises the statements that combine a value into a variable or an element, in an order that does not matter.
#ifndef NDTC_UPDATES_H
#define NDTC_UPDATES_H

#include "ir/ir.h"

bool holds_expr(const Expr *whole, const Expr *part);

// Whether the assignment is `place = place + x`, or the like with another Combiner. The place may stand anywhere in a
// chain of one operation, and be converted to wider types on the way. In `max(x, place)` a NaN takes the place's value,
// so that counts as the form that spreads NaN.
bool match_update(const Stmt *assignment, Combiner *combiner);
// Makes each such `max(x, place)` keep a NaN that the place already holds, so that the order no longer matters.
void spread_nan(Stmt *update);
// The x of an update, in the place's type.
Expr *update_operand(Context *cx, const Stmt *update, Combiner combiner);

// For `if x > place: place = x` or `place = x if x > place else place`, and their mirror images: the same with min or
// max, under any other conditions that the `if` has. NULL for other statements.
Stmt *choice_as_update(Context *cx, const Stmt *stmt);

#endif
