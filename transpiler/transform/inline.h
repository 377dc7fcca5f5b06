// Declares the inliner, which transformations and lowering both use. inline.c shows an example.
#ifndef NDTC_INLINE_H
#define NDTC_INLINE_H

#include "ir/ir.h"

// Adds the body of `callee`, a private copy of the function called, to `out`, and gives its result or NULL. An argument
// that is a variable, or that is invariant under `changing`, is written in its parameter's place. `changing` may be
// NULL.
Expr *inline_call(Context *cx, Block *out, Span span, const Expr *call, Function *callee, const Map *changing);
// Makes whatever follows a `break` in the block depend on `flag`, which the break clears in its place.
Block break_by_flag(Context *cx, Block block, Var *flag);
// Adds the block to `out` with a flag in place of each `return`, whose value goes to `result`.
void return_by_flag(Context *cx, Block *out, Span span, Block block, Var *result);

#endif
