// Reaches the CUDA driver. It is loaded with dlopen on first use, and the few functions and constants that are needed
// are declared here, so that code builds without CUDA's headers and loads on a machine with no driver.
//
// libndt includes this file, kernels.h and faults.h. The compiler also copies the pieces that start with `//:` into
// generated code, for a module that runs without libndt, so they are valid as C and as C++. A function that returns an
// int returns the driver's own status.
#ifndef NDT_DRIVER_H
#define NDT_DRIVER_H

#include "ndt_abi.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define NDT_SELDOM static inline

//: ndt_driver
// These statuses have the values that CUDA gives them.
enum {
    NDT_CUDA_NO_MEMORY = 2,
    NDT_CUDA_OLD_DRIVER = 35,
    NDT_CUDA_NEW_PTX = 222,
    NDT_CUDA_CONTEXT_DESTROYED = 709,
    NDT_CUDA_NOT_SUPPORTED = 801,
    NDT_CUDA_CAPTURED = 900,
    NDT_CUDA_IMPLICITLY_CAPTURED = 906
};
#define NDT_DRIVER_CALLS(X)                                                                                            \
    X(init, cuInit, unsigned flags)                                                                                    \
    X(version, cuDriverGetVersion, int *version)                                                                       \
    X(error_string, cuGetErrorString, int status, const char **text)                                                   \
    X(device_attribute, cuDeviceGetAttribute, int *value, int attribute, int device)                                   \
    X(context_primary, cuDevicePrimaryCtxRetain, void **context, int device)                                           \
    X(context_current, cuCtxGetCurrent, void **context)                                                                \
    X(context_set, cuCtxSetCurrent, void *context)                                                                     \
    X(context_device, cuCtxGetDevice, int *device)                                                                     \
    X(context_id, cuCtxGetId, void *context, uint64_t *id)                                                             \
    X(limit_get, cuCtxGetLimit, size_t *value, int limit)                                                              \
    X(limit_set, cuCtxSetLimit, int limit, size_t value)                                                               \
    X(library_load, cuLibraryLoadData, void **library, const void *code, void *, void *, int, void *, void *, int)     \
    X(library_module, cuLibraryGetModule, void **module, void *library)                                                \
    X(library_unload, cuLibraryUnload, void *library)                                                                  \
    X(module_kernel, cuModuleGetFunction, void **function, void *module, const char *name)                             \
    X(module_variable, cuModuleGetGlobal_v2, void **address, size_t *bytes, void *module, const char *name)            \
    X(kernel_get, cuFuncGetAttribute, int *value, int attribute, void *function)                                       \
    X(kernel_set, cuFuncSetAttribute, void *function, int attribute, int value)                                        \
    X(launch, cuLaunchKernelEx, const void *configuration, void *function, void **arguments, void **extra)             \
    X(pool_create, cuMemPoolCreate, void **pool, const void *properties)                                               \
    X(pool_destroy, cuMemPoolDestroy, void *pool)                                                                      \
    X(pool_set, cuMemPoolSetAttribute, void *pool, int attribute, uint64_t *value)                                     \
    X(allocate, cuMemAllocFromPoolAsync, void **memory, size_t bytes, void *pool, void *stream)                        \
    X(release, cuMemFreeAsync, void *memory, void *stream)                                                             \
    X(allocate_plain, cuMemAlloc_v2, void **memory, size_t bytes)                                                      \
    X(release_plain, cuMemFree_v2, void *memory)                                                                       \
    X(host_register, cuMemHostRegister_v2, void *memory, size_t bytes, unsigned flags)                                 \
    X(host_address, cuMemHostGetDevicePointer_v2, void **on_device, void *memory, unsigned flags)                      \
    X(host_unregister, cuMemHostUnregister, void *memory)                                                              \
    X(copy, cuMemcpyAsync, void *to, const void *from, size_t bytes, void *stream)                                     \
    X(fill, cuMemsetD8Async, void *memory, unsigned char byte, size_t bytes, void *stream)                             \
    X(stream_wait, cuStreamSynchronize, void *stream)                                                                  \
    X(stream_is_captured, cuStreamIsCapturing, void *stream, int *state)                                               \
    X(stream_capture, cuStreamGetCaptureInfo_v2, void *stream, int *state, uint64_t *id, void *, void *, void *)       \
    X(swap_capture_mode, cuThreadExchangeStreamCaptureMode, int *mode)
#define NDT_DRIVER_MEMBER(name, symbol, ...) int (*name)(__VA_ARGS__);
static struct {
    NDT_DRIVER_CALLS(NDT_DRIVER_MEMBER)
    void *library;
    const char *absence; // why the functions above cannot be called, or NULL
    int status;          // of starting the driver
    bool is_exiting;     // the process is
} ndt_driver;

//: ndt_start_driver
NDT_SELDOM void ndt_note_exit(void) {
    ndt_driver.is_exiting = true;
}
NDT_SELDOM void ndt_load_driver(void) {
#define NDT_DRIVER_ROW(name, symbol, ...) {(void **)&ndt_driver.name, #symbol},
    static const struct {
        void **place;
        const char *symbol;
    } calls[] = {NDT_DRIVER_CALLS(NDT_DRIVER_ROW)};
    ndt_driver.library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!ndt_driver.library) ndt_driver.absence = "the NVIDIA driver (libcuda.so.1) is not installed";
    for (size_t i = 0; i < sizeof calls / sizeof *calls && !ndt_driver.absence; i++)
        if (!(*calls[i].place = dlsym(ndt_driver.library, calls[i].symbol)))
            ndt_driver.absence = "the NVIDIA driver is too old: install version 525 or later";
    ndt_driver.status = ndt_driver.absence ? NDT_CUDA_OLD_DRIVER : ndt_driver.init(0);
    atexit(ndt_note_exit);
}
static int ndt_start_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ndt_load_driver);
    return ndt_driver.status;
}

//: ndt_find_driver_function
NDT_SELDOM void *ndt_find_driver_function(const char *name) {
    return ndt_start_driver() ? NULL : dlsym(ndt_driver.library, name);
}

//: ndt_status_text
NDT_SELDOM const char *ndt_status_text(int status) {
    const char *text = ndt_driver.absence;
    if (!text) ndt_driver.error_string(status, &text);
    return text ? text : "unknown error";
}

//: ndt_enter_gpu
// Makes a GPU's primary context current. That is the context which CUDA's runtime library uses too.
NDT_SELDOM int ndt_enter_gpu(int gpu) {
    void *context = NULL;
    int status = ndt_driver.context_primary(&context, gpu);
    return status ? status : ndt_driver.context_set(context);
}

//: ndt_enter_context
// A thread that has no current context gets that of the first GPU.
static int ndt_enter_context(void) {
    void *context = NULL;
    int status = ndt_start_driver();
    if (!status) status = ndt_driver.context_current(&context);
    return status || context ? status : ndt_enter_gpu(0);
}

//: NDT_BESIDE_CAPTURES
// While any stream is being captured in the global mode, as PyTorch does it, the driver refuses a wait or an allocation
// even on another stream, and drops the graph. This macro allows those calls until the end of the enclosing block.
static int ndt_relax_capture_mode(void) {
    int mode = 2; // CU_STREAM_CAPTURE_MODE_RELAXED
    ndt_driver.swap_capture_mode(&mode);
    return mode;
}
static __attribute__((unused)) void ndt_restore_capture_mode(int *mode) {
    ndt_driver.swap_capture_mode(mode);
}
#define NDT_BESIDE_CAPTURES                                                                                            \
    __attribute__((cleanup(ndt_restore_capture_mode), unused)) int hosts_mode = ndt_relax_capture_mode()

//: ndt_stream_is_captured
// Asking about the default stream is an error while a stream that it waits for is being captured. That counts as yes.
static int ndt_stream_is_captured(void *stream) {
    int state = 0;
    if (ndt_start_driver()) return false;
    return ndt_driver.stream_is_captured(stream, &state) == NDT_CUDA_IMPLICITLY_CAPTURED || state;
}

//: ndt_count_multiprocessors
static int ndt_count_multiprocessors(int *count) {
    enum { NDT_MULTIPROCESSORS = 16 };
    int gpu = 0, status = ndt_enter_context();
    if (!status) status = ndt_driver.context_device(&gpu);
    return status ? status : ndt_driver.device_attribute(count, NDT_MULTIPROCESSORS, gpu);
}

//: ndt_create_pool
// Makes a memory pool that keeps what is freed, unless `*place` has one by then. The default pool hands its memory back
// to the driver at every synchronisation, which costs more than a kernel. Some virtual GPUs have no pools, and there
// the status is NDT_CUDA_NOT_SUPPORTED.
NDT_SELDOM int ndt_create_pool(int gpu, void **place) {
    enum { NDT_HAS_POOLS = 115, NDT_PINNED = 1, NDT_ON_DEVICE = 1, NDT_RELEASE_THRESHOLD = 4 };
    NDT_BESIDE_CAPTURES;
    struct {
        int kind, handle_kinds, location_kind, location;
        void *reserved[9];
    } properties = {NDT_PINNED, 0, NDT_ON_DEVICE, gpu, {NULL}};
    void *pool = NULL, *earlier = NULL;
    uint64_t everything = UINT64_MAX;
    int has_pools = 0, status = ndt_driver.device_attribute(&has_pools, NDT_HAS_POOLS, gpu);
    if (!status) status = has_pools ? ndt_driver.pool_create(&pool, &properties) : NDT_CUDA_NOT_SUPPORTED;
    if (status) return status;
    ndt_driver.pool_set(pool, NDT_RELEASE_THRESHOLD, &everything);
    if (!__atomic_compare_exchange_n(place, &earlier, pool, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        ndt_driver.pool_destroy(pool);
    return 0;
}

#endif
