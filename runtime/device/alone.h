// The services of a CUDA module that stands alone. It has a memory pool of its own, and all else is the code that
// libndt uses too. libndt does not include this file: the compiler copies it, or links it, into such a module.
#ifndef NDT_ALONE_H
#define NDT_ALONE_H

#include "runtime/device/faults.h"

//: ndt_own_pools
// The module keeps a pool for each GPU until it is unloaded.
enum { NDT_MOST_GPUS = 64 };
static void *ndt_own_pools[NDT_MOST_GPUS];

//: ndt_find_own_pool
static int ndt_find_own_pool(void **pool) {
    int gpu = 0, status = ndt_driver.context_device(&gpu);
    if (status || gpu >= NDT_MOST_GPUS) return status ? status : NDT_CUDA_NOT_SUPPORTED;
    if (!__atomic_load_n(&ndt_own_pools[gpu], __ATOMIC_ACQUIRE)) status = ndt_create_pool(gpu, &ndt_own_pools[gpu]);
    *pool = __atomic_load_n(&ndt_own_pools[gpu], __ATOMIC_ACQUIRE);
    return status;
}

//: ndt_allocate_alone
// A GPU that has no pools gives plain memory, which a graph cannot own.
static int ndt_allocate_alone(uint64_t bytes, void *stream, void **memory) {
    void *pool = NULL;
    int status = ndt_enter_context();
    if (status) return status;
    NDT_BESIDE_CAPTURES;
    status = ndt_find_own_pool(&pool);
    if (!status) return ndt_driver.allocate(memory, bytes, pool, stream);
    if (status != NDT_CUDA_NOT_SUPPORTED || ndt_stream_is_captured(stream)) return status;
    return ndt_driver.allocate_plain(memory, bytes);
}

//: ndt_release_alone
static void ndt_release_alone(void *memory, uint64_t bytes, void *stream) {
    void *pool = NULL;
    NDT_BESIDE_CAPTURES;
    (void)bytes;
    if (!ndt_find_own_pool(&pool)) {
        ndt_driver.release(memory, stream);
        return;
    }
    ndt_driver.stream_wait(stream);
    ndt_driver.release_plain(memory);
}

//: ndt_unload_alone
NDT_SELDOM void ndt_unload_alone(ndt_gpu_code *code) {
    ndt_unload_code(code);
    for (int gpu = 0; gpu < NDT_MOST_GPUS && !ndt_driver.is_exiting; gpu++)
        if (ndt_own_pools[gpu]) ndt_driver.pool_destroy(ndt_own_pools[gpu]);
}

//: ndt_own_services
static const ndt_gpu_services ndt_own_services = {
    ndt_allocate_alone,        // allocate
    ndt_release_alone,         // release
    ndt_launch_kernel,         // launch
    ndt_fetch_bytes,           // fetch
    ndt_stream_is_captured,    // is_captured
    ndt_find_fault,            // find_fault
    ndt_collect_fault,         // collect_fault
    ndt_grow_gpu_stack,        // grow_stack
    ndt_count_multiprocessors, // count_multiprocessors
    ndt_find_driver_function,  // find_driver_function
    ndt_explain_status,        // explain
    ndt_unload_alone,          // unload
};

#endif
