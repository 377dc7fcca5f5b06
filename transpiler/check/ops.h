// What the checkers of @elementwise and @reduction share.
#ifndef NDTC_OPS_H
#define NDTC_OPS_H

#include "check/checker.h"

typedef struct OpChecker {
    Unit *unit;
    const Def *def;
    const char *what; // for messages
    // The type arguments of a loop, given tuples of the dtypes in memory. The loop takes as many as it has room for.
    Values (*loop_arguments)(const struct OpChecker *o, const ndt_part *part, Value inputs, Value outputs);
    Op op;
    ndt_op_param *params;
    VEC(uint8_t) rows;
    Values callees;   // for each instance, what a loop calls
    Values type_args; // of the instance being checked
    unsigned options; // likewise, a bit each
} OpChecker;

void describe_default(const OpChecker *o, ndt_op_param *param, Span span, Value value);
// `function` gives the outputs. `params` are the types of the inputs and the options.
void add_op_instance(OpChecker *o, Function *function, Fields params, Value callee);
// Adds the op to the program, with the loops that are wanted.
void add_op(OpChecker *o, Wanted wanted);

// tuning.c
const ndt_tuning_info *read_tuning(Evaluator *ev, Span span);

#endif
