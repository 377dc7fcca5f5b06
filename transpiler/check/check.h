// The type checker: from a module that has run to one typed IR function for each instance.
#ifndef NDTC_CHECK_H
#define NDTC_CHECK_H

#include "eval/eval.h"
#include "ir/ir.h"

// Checks every instance, and reports every error that it can before it unwinds. Unless `target_given`, the file
// chooses the target.
Program *check_program(Evaluator *ev, Options options, bool target_given);

#endif
