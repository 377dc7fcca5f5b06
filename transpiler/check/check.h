// The type checker's entry point. It takes a kernel file whose module-level code the evaluator has run, and gives one
// typed IR function for each instance. checker.h explains how it works.
#ifndef NDTC_CHECK_H
#define NDTC_CHECK_H

#include "eval/eval.h"
#include "ir/ir.h"

// Whether the file is written for CUDA, which is then its target unless the user names another.
bool asks_for_cuda(const Evaluator *ev);

typedef VEC(ndt_part) Parts;

// What the checker has found of a call to an open kernel, which is one that takes its types from its arguments.
typedef struct {
    const char *arguments; // the descriptions that its instance depends on, or NULL if no open kernel is called
    ParamSet passed;       // the parameters that the instance takes when it runs
} Specialized;

// A Wanted says how much of a file to compile.
typedef struct {
    enum {
        WANT_ALL,      // everything, with each op's instances in place of its loops, which add no errors
        WANT_FAULTS,   // with each op's instances in place of its loops, which would find no other fault
        WANT_NO_LOOPS, // the functions, and the ops' descriptions
        WANT_OPS,      // only the ops' descriptions
        WANT_PARTS     // only the kernel instances and loops that `parts` lists
    } kind;
    Parts parts;
    bool with_imports; // what the file imports counts as its own
    bool skips_open;   // an open kernel that is not called is left out, and is otherwise an error
    // If this names an open kernel, only that is compiled, for arguments that are described as specialize.c says.
    const char *callee;
    Strings arguments;
    Specialized *specialized; // set with `callee`, and filled in by the checker
} Wanted;

// Rewrites a function that has just been checked. How a call is checked depends on whether the callee can fail, so this
// cannot wait until the whole program has been.
typedef void Simplifier(Context *cx, Function *function);

// Checks every instance that `wanted` selects, and reports as many errors as it can. The program holds the instances
// that had no error, so that the next stage can add its own errors to the same report.
Program *check_program(Evaluator *ev, Options options, Wanted wanted, Simplifier *simplify);
// Lists the open kernels of a file that has been checked, or gives "" if it has none. The list is a Python literal that
// maps each name to its parameters, as in {'f': (('x', 'any', None), ('n', '', '2'), ), }. A parameter has its name,
// what it takes, and its default as a literal. An open one takes "any", "group", "array" or an array of the dtype that
// is named. The kernels' names are also added to `names`.
const char *open_kernels_text(Evaluator *ev, Strings *names);
// Describes the loop of this kind whose operands have the instance's own dtypes, so that it converts nothing.
ndt_part plain_loop(const ndt_op_info *op, int instance, int kind);

#endif
