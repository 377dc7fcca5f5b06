// Support code for the device: the marks of its functions, its fault records and its stack.

//: NDT_DEVICE
#define NDT_DEVICE static __forceinline__ __attribute__((unused)) __device__

//: NDT_NAMED
// The host finds NVRTC's kernels and variables by their names. nvcc's must not clash with those of another module.
#ifdef __CUDACC_RTC__
#define NDT_NAMED extern "C"
#else
#define NDT_NAMED static
#endif

//: ndt_shared_address
NDT_DEVICE uint32_t ndt_shared_address(const volatile void *pointer) {
    return (uint32_t)__cvta_generic_to_shared((const void *)pointer);
}

//: ndt_prefetch cuda
NDT_DEVICE void ndt_prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

//: ndt_await_earlier
// Opens a kernel that is launched early: waits until those before it have ended, and their stores can be seen.
NDT_DEVICE void ndt_await_earlier() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

//: ndt_device_faults
NDT_NAMED __device__ ndt_fault ndt_device_faults[NDT_GRAPH_FAULTS + NDT_STREAM_FAULTS] = {};

//: ndt_has_failed
// Whether an earlier failure stops this kernel. The whole block takes one answer, so that no thread is left waiting for
// another. The load may be cached, since one address in L2 cannot serve every warp of a short kernel in time.
NDT_DEVICE bool ndt_has_failed(const ndt_fault *fault) {
    return __syncthreads_or(fault->stops);
}

//: ndt_gpu_stack_bottom
static __device__ int64_t ndt_gpu_stack_bottom;
NDT_DEVICE int64_t ndt_stack_pointer() {
    uint32_t address;
    asm volatile("stacksave.u32 %0;" : "=r"(address));
    return address;
}

//: ndt_find_stack_bottom
NDT_NAMED __global__ void ndt_find_stack_bottom(int64_t size) {
    ndt_gpu_stack_bottom = ndt_stack_pointer() - size;
}
