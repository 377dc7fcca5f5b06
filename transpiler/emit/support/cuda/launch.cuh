// Support code for CUDA: the extents, the shared memory and the early start of a kernel's launch.

//: ndt_dim3
// An extent that does not fit becomes one that the launch refuses, and never a smaller one.
NDT_INLINE dim3 ndt_dim3(int64_t x, int64_t y, int64_t z) {
    return dim3((uint64_t)x < UINT32_MAX ? x : UINT32_MAX, (uint64_t)y < UINT32_MAX ? y : UINT32_MAX,
                (uint64_t)z < UINT32_MAX ? z : UINT32_MAX);
}

//: ndt_has_blocks
NDT_INLINE bool ndt_has_blocks(dim3 grid) {
    return grid.x && grid.y && grid.z;
}

//: ndt_allow_shared
// A kernel must ask for any shared memory beyond 48 KiB. If it cannot have that much, its launch fails and says so.
template <class Kernel> static void ndt_allow_shared(Kernel *kernel, int64_t bytes) {
    cudaFuncAttributes now;
    pthread_mutex_lock(&ndt_lock);
    if (!cudaFuncGetAttributes(&now, kernel) && bytes > now.maxDynamicSharedSizeBytes && bytes <= INT32_MAX)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes);
    pthread_mutex_unlock(&ndt_lock);
}

//: ndt_await_earlier
// Opens a kernel that is launched early: waits until those before it have ended, and their stores can be seen.
NDT_DEVICE void ndt_await_earlier() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

//: ndt_early
// Launches a kernel early (a programmatic dependent launch). Such a launch takes the host a quarter less time, and one
// that goes straight to the driver a little less again. The driver refuses on any GPU but the first that it ran on.
// Then the runtime tries, and keeps any error.
// No kernel lets the next one start sooner still, since such an early trigger makes a GPT-2 token slower. Fewer bytes
// of parameters, a packed parameter buffer and a non-blocking stream make the launch no cheaper.
template <class Kernel, Kernel *kernel> struct ndt_early;
template <class... Params, void (*kernel)(Params...)> struct ndt_early<void(Params...), kernel> {
    static void launch(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, Params... args) {
        void *values[] = {&args..., nullptr};
        cudaLaunchAttribute early = {};
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
        unsigned count = ndt_gpu_archs[0] >= 900; // code for older GPUs has no wait, so it is not launched early
#if CUDART_VERSION >= 12050
        struct Config {
            dim3 grid, block;
            unsigned shared;
            cudaStream_t stream;
            cudaLaunchAttribute *attributes;
            unsigned count;
        } direct = {grid, block, (unsigned)shared, stream, &early, count};
        static auto driver =
            (int (*)(const Config *, cudaFunction_t, void **, void **))ndt_driver_function("cuLaunchKernelEx");
        static cudaFunction_t handle;
        static const bool is_direct = driver && !cudaGetFuncBySymbol(&handle, (const void *)kernel);
        static size_t allowed; // remembered, since asking for shared memory takes longer than the launch
        if (shared > __atomic_load_n(&allowed, __ATOMIC_ACQUIRE)) {
            ndt_allow_shared(kernel, (int64_t)shared);
            __atomic_store_n(&allowed, shared, __ATOMIC_RELEASE);
        }
        if (is_direct && !driver(&direct, handle, values, nullptr)) return;
#endif
        if (shared) ndt_allow_shared(kernel, (int64_t)shared);
        cudaLaunchConfig_t config = {grid, block, shared, stream, &early, count};
        cudaLaunchKernelExC(&config, (const void *)kernel, values);
    }
};

//: ndt_multiprocessor_count
// Returns 1 if there is no GPU, which the launch that follows reports.
static int64_t ndt_multiprocessor_count() {
    int gpu = 0, count = 1;
    if (!cudaGetDevice(&gpu)) cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, gpu);
    return count;
}
