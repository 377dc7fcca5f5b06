// libndt: load a module that ndtc built, and call it with checked arguments.
//
//     ndt_module *module;
//     const ndt_function *saxpy;
//     float a = 2, x[] = {1, 2}, y[] = {10, 20};
//     ndt_view args[] = {{.data = &a, .dtype = NDT_F32},
//                        {.data = x, .dtype = NDT_F32, .rank = 1, .shape = {2}, .strides = {1}},
//                        {.data = y, .dtype = NDT_F32, .rank = 1, .shape = {2}, .strides = {1}}};
//     if (ndt_module_open("./libblas.so", &module) || ndt_module_find(module, "saxpy", &saxpy) ||
//         ndt_function_call(saxpy, args, 3, NULL, 0, NULL))
//         fprintf(stderr, "%s\n", ndt_error_message());
//     ndt_module_close(module);
//
// Every function may be called from any thread. None prints, exits or aborts.
#ifndef NDT_H
#define NDT_H

#include "ndt_abi.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NDT_API __attribute__((visibility("default")))
#define NDT_MAX_RANK 16

typedef enum {
    NDT_OK,
    NDT_ERROR_ARGUMENT, // the call was refused, and nothing ran
    NDT_ERROR_KERNEL,   // an assert, a raise, a check or a launch failed
    NDT_ERROR_MODULE,   // not a module, or one for another ABI, CPU or GPU
    NDT_ERROR_DEVICE,
    NDT_ERROR_MEMORY,
    NDT_ERROR_FILE
} ndt_status;

// Why this thread's last failing call failed. The text lasts until its next failure.
NDT_API const char *ndt_error_message(void);

// Memory that the caller owns. A scalar is a view of rank 0 on the CPU, and a string one whose data is the text.
// Structs, and arrays of them, have the dtype NDT_STRUCT: that their layout is the parameter's is taken on trust.
typedef struct {
    void *data;
    ndt_dtype dtype;
    ndt_device device;
    bool read_only;
    int rank;
    int64_t shape[NDT_MAX_RANK];
    int64_t strides[NDT_MAX_RANK]; // in elements
} ndt_view;

typedef struct ndt_module ndt_module;
typedef struct ndt_function ndt_function; // owned by its module

// Opening a module runs its code, as with any shared library. On failure *module is NULL.
NDT_API ndt_status ndt_module_open(const char *path, ndt_module **module);
// Accepts NULL.
NDT_API void ndt_module_close(ndt_module *module);
// The list of functions, owned by the module.
NDT_API const ndt_module_info *ndt_module_describe(const ndt_module *module);
// `name` is an instance's: "dot_f32" for the generic kernel `dot`.
NDT_API ndt_status ndt_module_find(const ndt_module *module, const char *name, const ndt_function **function);

// Checks count, dtype, rank, device and writability, then calls. Each of `results` points to room for one result.
// On CUDA the work is queued on `stream` (NULL is the default stream), and only a call with results waits for it.
NDT_API ndt_status ndt_function_call(const ndt_function *function, const ndt_view *args, int arg_count,
                                     void *const *results, int result_count, void *stream);
// Waits for `stream`, and reports the first error that the module's device code raised on it. A no-op on the CPU.
NDT_API ndt_status ndt_module_synchronize(const ndt_module *module, void *stream);

#ifdef __cplusplus
}
#endif

#endif
