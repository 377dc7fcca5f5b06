// What the checkers of @elementwise and @reduction share. Each describes its op's parameters, calls add_op_instance for
// every combination of types, and ends with add_op.
#ifndef NDTC_OPS_H
#define NDTC_OPS_H

#include "check/checker.h"

typedef struct OpChecker {
    Unit *unit;
    const Def *def;
    const char *what; // the kind of op, as messages name it
    // Returns a loop's type arguments, given tuples of the dtypes in memory. A loop with fewer type parameters ignores
    // the rest.
    Values (*loop_arguments)(const struct OpChecker *o, const ndt_part *loop, Value inputs, Value outputs);
    Op op;
    ndt_op_param *params;
    VEC(uint8_t) rows; // becomes ndt_op_info.instances
    Values callees;    // for each instance, what a loop calls
    Values outlined;   // on the GPU, the same for a loop that has time for a call
    Values type_args;  // the type arguments of the instance being checked
    unsigned options;  // the values of that instance's options, a bit each
} OpChecker;

void describe_default(const OpChecker *o, ndt_op_param *param, Span span, Value value);
// Records one instance. The result of `function` gives the outputs' types, and `params` those of the inputs and
// options.
void add_op_instance(OpChecker *o, Function *function, Fields params, Value callee);
// Adds the op to the program, with the loops that `wanted` selects.
void add_op(OpChecker *o, Wanted wanted);

// tuning.c
const ndt_tuning_info *read_tuning(Evaluator *ev, Span span);

#endif
