// libndtc is the compiler as a library, for a host that takes kernels at run time or uses the standard library's ops.
//
//     const char *source = "from ndt import Float, elementwise\n"
//                          "@elementwise\n"
//                          "def blend[T: Float](a: T, b: T, t: T) -> T:\n"
//                          "    return a + t * (b - a)\n";
//     ndt_module *module;
//     const ndt_op *blend;
//     if (ndtc_load_string("blends", source, NDT_CPU, 0, NULL, &module) ||
//         ndt_module_find_op(module, "blend", &blend) ||
//         ndt_op_call(blend, (ndt_operand[]){ndt_of(a), ndt_of(b), ndt_real(0.25)}, 3, &out, 1, NULL))
//         fprintf(stderr, "%s\n", ndt_error_message());
//     ndt_module_close(module);
//
// It runs the same C and CUDA compilers as the ndtc command, and shares its cache. What ndt.h says of threads and of
// errors holds here too. A fault in a kernel file is NDT_ERROR_COMPILE, and the message has its lines.
#ifndef NDTC_H
#define NDTC_H

#include "ndt.h"

#ifdef __cplusplus
extern "C" {
#endif

// Lets libndt compile the standard library's ops as they are first used. It does no work itself, and may be repeated.
// Loading a file calls it too.
NDT_API void ndtc_init(void);

// These flags mean the same as the command's --check, which is the default, --strict-fp, -g and --no-check.
enum { NDTC_CHECK = 1, NDTC_STRICT_FP = 2, NDTC_DEBUG = 4, NDTC_NO_CHECK = 8 };

// Checks the file, builds its kernels for `device` unless the cache has them, and opens the result. Its ops run on
// either device, and compile when they first meet each combination of dtypes and class of layout. `include_dirs` is
// NULL, or a list that ends with NULL of the directories where imports and headers may also be.
NDT_API ndt_status ndtc_load_file(const char *path, ndt_device device, unsigned flags, const char *const *include_dirs,
                                  ndt_module **module);
// Does the same as ndtc_load_file for the text `source`, as if it were the file `name`.py.
NDT_API ndt_status ndtc_load_string(const char *name, const char *source, ndt_device device, unsigned flags,
                                    const char *const *include_dirs, ndt_module **module);

#ifdef __cplusplus
}
#endif

#endif
