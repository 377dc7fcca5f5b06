// The type checker: from a module that has run to one typed IR function for each instance.
#ifndef NDTC_CHECK_H
#define NDTC_CHECK_H

#include "eval/eval.h"
#include "ir/ir.h"

// Whether the file is written for CUDA, which is then its target unless the user names another.
bool asks_for_cuda(const Evaluator *ev);

typedef VEC(ndt_part) Parts;

// How much of a file to compile.
typedef struct {
    enum {
        WANT_ALL,      // with every loop of every op, for operands of its instances' own dtypes
        WANT_FAULTS,   // with each op's instances in place of its loops, which would find no other fault
        WANT_NO_LOOPS, // the functions, and the ops' descriptions
        WANT_OPS,      // only those descriptions
        WANT_PARTS
    } kind;
    Parts parts;
    bool with_imports; // what the file imports counts as its own
} Wanted;

// Rewrites a function that has just been checked. How a call is checked depends on whether the callee can fail, so this
// cannot wait until the whole program has been.
typedef void Simplifier(Context *cx, Function *function);

// Checks every instance that is wanted, and reports every error that it can. The program holds the rest, so that the
// next stage can add its own errors to the same report.
Program *check_program(Evaluator *ev, Options options, Wanted wanted, Simplifier *simplify);
// The loop of this kind for operands of the instance's own dtypes.
ndt_part plain_loop(const ndt_op_info *op, int instance, int kind);

#endif
