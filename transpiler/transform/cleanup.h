// Declares the small rewrites that both the transformations and lowering use to tidy up after themselves.
#ifndef NDTC_CLEANUP_H
#define NDTC_CLEANUP_H

#include "analysis/liveness.h"

// sweep.c
Block drop_dead_assignments(Context *cx, Block block);
// This one runs once expressions are lowered, and also drops the variables that are updated but never read.
void drop_dead_variables(Context *cx, Function *function);

// tests.c
// Puts a test that can fail before each operation that has a check.
Block with_tests(Context *cx, Block block);

// definitions.c
// Writes out the value of each variable that the block assigns once, if `is_wanted` agrees, wherever it is used. The
// caller makes sure that no code outside the block uses what the block assigns, and, if it wants values that read
// memory, that no store comes between.
Block substitute_definitions(Context *cx, Block block, bool (*is_wanted)(const Expr *value, const void *data),
                             const void *data);
// Whether the value is a little integer arithmetic that reads no memory. It suits `is_wanted`.
bool is_index_arithmetic(const Expr *value, const void *unused);

#endif
