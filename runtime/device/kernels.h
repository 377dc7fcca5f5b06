// Loads a module's device code and launches its kernels. driver.h says how this file is used.
//
// The code is loaded at its first launch, once for each context. NVRTC's code is a cubin for one family of GPUs, and
// PTX that the driver compiles for any later one. Code that nvcc has built is held by CUDA's runtime library instead,
// and the module has functions that ask that library for it.
#ifndef NDT_KERNELS_H
#define NDT_KERNELS_H

#include "runtime/device/driver.h"

//: ndt_code_state
// An alarm is a page of the host's memory that the GPU can write. faults.h says what it is for.
typedef struct {
    int32_t has_rung;
    int32_t *on_device;
    bool is_set[NDT_STREAM_FAULTS]; // whether each stream's record points to it
} ndt_alarm;
// What is known of a module's code in one context.
typedef struct ndt_loaded_code {
    struct ndt_loaded_code *next;
    uint64_t context; // an id, which the driver never uses again
    void *module;     // NULL if nvcc built the code
    ndt_fault *faults;
    ndt_alarm *alarm;
    uint64_t reads; // of the fault records
} ndt_loaded_code;
typedef struct {
    void *libraries[2]; // of the cubin and of the PTX, once the driver has been given them
    ndt_loaded_code *contexts;
    // These say which fault records are taken.
    int stream_count;
    unsigned graph_count;
    void *streams[NDT_STREAM_FAULTS - 1];
    struct {
        void *stream;
        uint64_t capture;
    } graphs[NDT_GRAPH_FAULTS];
} ndt_code_state;
static pthread_mutex_t ndt_code_lock = PTHREAD_MUTEX_INITIALIZER; // guards every ndt_code_state

//: ndt_find_code
// Code runs on any driver of its CUDA's major release, or of a later one.
NDT_SELDOM int ndt_load_image(const ndt_gpu_code *code, ndt_code_state *state, void **module) {
    const void *images[] = {code->cubin, *code->ptx ? code->ptx : NULL};
    int version = 0, status = ndt_driver.version(&version);
    if (status || version / 1000 < *code->cuda_version / 1000) return status ? status : NDT_CUDA_OLD_DRIVER;
    for (int i = 0; i < 2 && images[i]; i++) {
        void *library = state->libraries[i];
        status = library ? 0 : ndt_driver.library_load(&library, images[i], NULL, NULL, 0, NULL, NULL, 0);
        if (!status) status = ndt_driver.library_module(module, state->libraries[i] = library);
        if (!status || status == NDT_CUDA_NO_MEMORY) break;
    }
    return status;
}
NDT_SELDOM int ndt_load_code(ndt_gpu_code *code, uint64_t context, ndt_loaded_code **loaded) {
    NDT_BESIDE_CAPTURES;
    if (!code->state) code->state = calloc(1, sizeof(ndt_code_state));
    ndt_code_state *state = (ndt_code_state *)code->state;
    ndt_loaded_code *made = state ? (ndt_loaded_code *)calloc(1, sizeof *made) : NULL;
    if (!made) return NDT_CUDA_NO_MEMORY;
    void **faults = (void **)&made->faults;
    int status = code->cubin ? ndt_load_image(code, state, &made->module) : 0;
    if (!status && code->can_fail)
        status = code->cubin ? ndt_driver.module_variable(faults, NULL, made->module, "ndt_device_faults")
                             : code->find_faults(faults);
    if (status) {
        free(made);
        return status;
    }
    made->context = context;
    made->next = state->contexts;
    *loaded = state->contexts = made;
    return 0;
}
// Finds the code in the current context, and loads it if it is not yet there. The caller holds ndt_code_lock.
static int ndt_find_code(ndt_gpu_code *code, ndt_loaded_code **loaded) {
    uint64_t context = 0;
    int gpu = 0, status = ndt_enter_context();
    if (!status) status = ndt_driver.context_id(NULL, &context);
    if (status == NDT_CUDA_CONTEXT_DESTROYED) { // as cudaDeviceReset leaves it
        ndt_driver.context_device(&gpu);
        if (!(status = ndt_enter_gpu(gpu))) status = ndt_driver.context_id(NULL, &context);
    }
    if (status) return status;
    *loaded = code->state ? ((ndt_code_state *)code->state)->contexts : NULL;
    while (*loaded && (*loaded)->context != context) *loaded = (*loaded)->next;
    return *loaded ? 0 : ndt_load_code(code, context, loaded);
}

//: ndt_unload_code
// Nothing is unloaded as the process exits, when other threads may still be launching.
NDT_SELDOM void ndt_unload_code(ndt_gpu_code *code) {
    ndt_code_state *state = (ndt_code_state *)code->state;
    if (!state || ndt_driver.is_exiting) return;
    NDT_BESIDE_CAPTURES;
    for (int i = 0; i < 2; i++)
        if (state->libraries[i]) ndt_driver.library_unload(state->libraries[i]);
    for (ndt_loaded_code *loaded = state->contexts, *next; loaded; loaded = next) {
        next = loaded->next;
        if (loaded->alarm) ndt_driver.host_unregister(loaded->alarm);
        free(loaded->alarm);
        free(loaded);
    }
    free(state);
    code->state = NULL;
}

//: ndt_launch_kernel
// Finds the kernel in the current context, and asks for its shared memory, as it must beyond 48 KiB. If it cannot have
// that much, its launch fails and says so. The kernel remembers the answers for the first context that it runs in.
NDT_SELDOM int ndt_prepare_kernel(ndt_gpu_kernel *kernel, uint32_t shared, void **function) {
    enum { NDT_MOST_DYNAMIC_SHARED = 8 };
    ndt_loaded_code *loaded = NULL;
    int allowed = 0, status = ndt_start_driver();
    if (status) return status;
    NDT_BESIDE_CAPTURES;
    pthread_mutex_lock(&ndt_code_lock);
    status = ndt_find_code(kernel->code, &loaded);
    if (!status)
        status = loaded->module ? ndt_driver.module_kernel(function, loaded->module, kernel->name)
                                : kernel->code->find_kernel(function, kernel->symbol);
    if (!status && shared && !ndt_driver.kernel_get(&allowed, NDT_MOST_DYNAMIC_SHARED, *function) &&
        (int)shared > allowed && !ndt_driver.kernel_set(*function, NDT_MOST_DYNAMIC_SHARED, (int)shared))
        allowed = (int)shared;
    if (!status && !kernel->function) {
        kernel->context = loaded->context;
        __atomic_store_n(&kernel->function, *function, __ATOMIC_RELEASE);
    }
    if (!status && allowed && kernel->context == loaded->context)
        __atomic_store_n(&kernel->most_shared, (uint32_t)allowed, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&ndt_code_lock);
    return status;
}
// An early launch (a programmatic dependent launch) takes the host a quarter less time than a plain one. No kernel lets
// the next one start sooner still, since such an early trigger makes a GPT-2 token slower. Fewer bytes of parameters, a
// packed parameter buffer and a non-blocking stream make a launch no cheaper.
static int ndt_launch_kernel(ndt_gpu_kernel *kernel, const ndt_gpu_launch *launch, void **arguments) {
    static const struct {
        int64_t id;
        int32_t value[16];
    } early = {6, {1}}; // CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
    void *function = __atomic_load_n(&kernel->function, __ATOMIC_ACQUIRE);
    uint64_t context = 0;
    bool is_ready = function && !ndt_driver.context_id(NULL, &context) && context == kernel->context &&
                    launch->shared <= __atomic_load_n(&kernel->most_shared, __ATOMIC_ACQUIRE);
    int status = is_ready ? 0 : ndt_prepare_kernel(kernel, launch->shared, &function);
    struct {
        ndt_gpu_launch launch;
        const void *attributes;
        uint32_t attribute_count;
    } configuration = {*launch, &early, kernel->is_early}; // a CUlaunchConfig
    return status ? status : ndt_driver.launch(&configuration, function, arguments, NULL);
}

//: ndt_grow_gpu_stack
NDT_SELDOM uint64_t ndt_grow_gpu_stack(uint64_t wanted) {
    enum { NDT_STACK_SIZE = 0 };
    size_t size = 0;
    if (ndt_enter_context()) return 0;
    NDT_BESIDE_CAPTURES;
    pthread_mutex_lock(&ndt_code_lock);
    if (!ndt_driver.limit_get(&size, NDT_STACK_SIZE) && size < wanted && !ndt_driver.limit_set(NDT_STACK_SIZE, wanted))
        size = wanted;
    pthread_mutex_unlock(&ndt_code_lock);
    return size;
}

//: ndt_explain_status
NDT_SELDOM void ndt_explain_status(const ndt_gpu_code *code, int status, char *text, uint64_t room) {
    int version = 0, built = *code->cuda_version;
    ndt_start_driver();
    if ((status == NDT_CUDA_OLD_DRIVER || status == NDT_CUDA_NEW_PTX) && !ndt_driver.absence &&
        !ndt_driver.version(&version))
        snprintf(text, room,
                 "the code was built with CUDA %d.%d, and the driver is for CUDA %d.%d: install a later NVIDIA driver, "
                 "or build with a toolkit or an NVRTC that is no later than the driver",
                 built / 1000, built % 1000 / 10, version / 1000, version % 1000 / 10);
    else if (status == NDT_CUDA_CAPTURED)
        snprintf(text, room, "the call must wait for the GPU, so it cannot be captured in a graph");
    else
        snprintf(text, room, "%s", ndt_status_text(status));
}

#endif
