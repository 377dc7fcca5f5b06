// The type checker: from a module that has run to one typed IR function for each instance.
#ifndef NDTC_CHECK_H
#define NDTC_CHECK_H

#include "eval/eval.h"
#include "ir/ir.h"

// Whether the file is written for CUDA, which is then its target unless the user names another.
bool asks_for_cuda(const Evaluator *ev);
// Checks every instance, and reports every error that it can before it unwinds.
Program *check_program(Evaluator *ev, Options options);

#endif
