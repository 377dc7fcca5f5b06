// Shared objects that libndt must refuse, one for each macro.
#include "ndt.h"

#if defined(OTHER_ABI)
NDT_API const ndt_module_info ndt_module_descriptor = {.abi_version = NDT_ABI_VERSION + 1};
#elif defined(UNKNOWN_FEATURE)
NDT_API const ndt_module_info ndt_module_descriptor = {
    .abi_version = NDT_ABI_VERSION, .name = "misfit", .cpu_features = "abacus "};
#else
NDT_API const int something_else = 1;
#endif
