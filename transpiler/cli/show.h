// Reads and formats what a kernel has returned.
#ifndef NDTC_SHOW_H
#define NDTC_SHOW_H

#include "cli/cli.h"

// A Result has room for any one of a function's results.
typedef union {
    ndt_scalar number;
    const char *text;
    ndt_result array;
} Result;

// Describes the result in the host's memory, and copies an array there from the GPU. A number has rank 0. `info` is the
// result's row of the descriptor.
ndt_view result_on_host(Context *cx, const ndt_module_info *module, const ndt_param_info *info, Result *result);
// Formats all of a function's results as one Python literal.
const char *results_text(Context *cx, const ndt_module_info *module, const ndt_function_info *function,
                         Result *results);
// Releases the arrays among them. It does nothing to results that are zeros, or that it has released already.
void release_results(const ndt_function_info *function, Result *results);

#endif
