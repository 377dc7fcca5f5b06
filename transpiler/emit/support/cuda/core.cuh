// Support code for CUDA: what every CUDA module may need: the marks of its functions, its lock, and the GPUs that it is
// built for.

//: NDT_DEVICE
#define NDT_DEVICE static __forceinline__ __attribute__((unused)) __device__

//: ndt_lock
static pthread_mutex_t ndt_lock = PTHREAD_MUTEX_INITIALIZER;

//: ndt_shared_address
NDT_DEVICE uint32_t ndt_shared_address(const volatile void *pointer) {
    return (uint32_t)__cvta_generic_to_shared((const void *)pointer);
}

//: ndt_gpu_archs
// These are the architectures that the module was built for, lowest first.
static constexpr uint32_t ndt_gpu_archs[] = {__CUDA_ARCH_LIST__};

//: ndt_last_gpu_arch
// A build whose code runs on no later GPU, such as one for sm_90a, says so by this macro.
#ifndef NDT_LAST_GPU_ARCH
#define NDT_LAST_GPU_ARCH 0
#endif
static constexpr uint32_t ndt_last_gpu_arch = sizeof ndt_gpu_archs > sizeof *ndt_gpu_archs ? 0 : NDT_LAST_GPU_ARCH;
