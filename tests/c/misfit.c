// Shared objects with made-up descriptors, one for each macro.
#include "ndt.h"

#if defined(NO_FUNCTIONS)
NDT_API const ndt_module_info ndt_module_descriptor = {
    .abi_version = NDT_ABI_VERSION, .name = "empty", .cpu_features = ""};
#elif defined(EARLIER_ABI)
NDT_API const ndt_module_info ndt_module_descriptor = {.abi_version = 4};
#elif defined(LATER_ABI)
NDT_API const ndt_module_info ndt_module_descriptor = {.abi_version = NDT_ABI_VERSION + 1};
#elif defined(UNKNOWN_FEATURE)
NDT_API const ndt_module_info ndt_module_descriptor = {
    .abi_version = NDT_ABI_VERSION, .name = "misfit", .cpu_features = "abacus "};
#else
NDT_API const int something_else = 1;
#endif
