#ifndef NDT_MODULE_H
#define NDT_MODULE_H

#include "ndt.h"

#include <ffi.h>

// Parameters and results together. The compiler refuses more.
enum { NDT_MOST_PARAMS = 127, NDT_ARRAY_RANKS = 6 };

struct ndt_function {
    const ndt_module_info *module;
    const ndt_function_info *info;
    ffi_cif interface;
    ffi_type **types;
};

// Prepares the call interface for `info`. The caller frees `types`.
ndt_status ndt_function_prepare(ndt_function *function, const ndt_module_info *module, const ndt_function_info *info);

#endif
