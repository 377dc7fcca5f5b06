// The dtype table that dtype.h declares, and the look-ups in it.
#include "runtime/abi/dtype.h"

#include <string.h>

const ndt_dtype_info ndt_dtypes[NDT_DTYPE_COUNT] = {
#define X(id, ...) [NDT_##id] = {"NDT_" #id, __VA_ARGS__},
    NDT_REAL_DTYPES(X) NDT_COMPLEX_DTYPES(X)
#undef X
};

int ndt_dtype_named(const char *name) {
    int dtype = NDT_DTYPE_COUNT - 1;
    while (dtype >= 0 && strcmp(name, ndt_dtypes[dtype].name) != 0) dtype--;
    return dtype;
}

ndt_layout ndt_element_layout(const ndt_module_info *module, const ndt_param_info *param) {
    if (param->dtype == NDT_STRUCT) return module->layouts[param->layout];
    const ndt_dtype_info *number = &ndt_dtypes[param->dtype];
    return (ndt_layout){.name = number->name, .dtype = param->dtype, .size = (uint32_t)number->size};
}
