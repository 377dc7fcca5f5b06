// Support code: hints to the caches, and the memory of an array that one iteration makes.

//: ndt_prefetch_any cpu
#define ndt_prefetch_any __builtin_prefetch

//: ndt_prefetch_any cuda
NDT_INLINE void ndt_prefetch_any(const void *address) {
#ifdef __CUDA_ARCH__
    if (__isGlobal(address)) ndt_prefetch(address);
#endif
}

//: ndt_stream cuda
// Stores past the cache. `to` must be aligned to `size`, or to 16 bytes.
NDT_INLINE void ndt_stream(void *to, const void *from, size_t size) {
#ifdef __CUDA_ARCH__
    for (size_t at = 0; at < size / 16; at++) __stcs((uint4 *)to + at, ((const uint4 *)from)[at]);
    if (size == 8) __stcs((uint2 *)to, *(const uint2 *)from);
    if (size >= 8) return;
#endif
    __builtin_memcpy(to, from, size);
}

//: ndt_stream cpu
// Stores past the cache, for which gcc has no builtin. The instruction needs an aligned address, so any other gets a
// plain store.
NDT_INLINE void ndt_stream(void *to, const void *from, size_t size) {
#define NDT_STREAM_BY(bytes, instruction)                                                                              \
    if (size % bytes == 0 && (uintptr_t)to % bytes == 0) {                                                             \
        typedef float piece __attribute__((vector_size(bytes), aligned(1), may_alias));                                \
        for (size_t at = 0; at < size / bytes; at++)                                                                   \
            __asm__(instruction " %1, %0" : "=m"(((piece *)to)[at]) : "x"(((const piece *)from)[at]));                 \
        return;                                                                                                        \
    }
#ifdef __AVX512F__
    NDT_STREAM_BY(64, "vmovntps")
#endif
#if defined(__AVX__)
    NDT_STREAM_BY(32, "vmovntps")
    NDT_STREAM_BY(16, "vmovntps")
#elif defined(__x86_64__)
    NDT_STREAM_BY(16, "movntps")
#endif
    __builtin_memcpy(to, from, size);
}

//: ndt_stream_fence
NDT_INLINE void ndt_stream_fence(void) {
#ifdef __x86_64__
    __asm__ volatile("sfence" ::: "memory");
#endif
}

//: ndt_find_unused_part
// Cuts memory into parts of `bytes` each, and gives the first that none of the addresses points into. There must
// be more parts than addresses.
NDT_INLINE void *ndt_find_unused_part(void *memory, int64_t bytes, const volatile void *const *live, int count) {
    char *part = (char *)memory;
    for (int round = 0; round < count; round++)
        for (int i = 0; i < count; i++)
            if ((uintptr_t)live[i] - (uintptr_t)part < (uintptr_t)bytes) part += bytes;
    return part;
}

//: ndt_unused_part cuda
template <typename... Addresses> NDT_DEVICE void *ndt_unused_part(void *memory, int64_t bytes, Addresses... addresses) {
    const volatile void *const live[] = {addresses...};
    return ndt_find_unused_part(memory, bytes, live, sizeof...(addresses));
}

//: ndt_unused_part cpu
#define ndt_unused_part(memory, bytes, ...)                                                                            \
    ({                                                                                                                 \
        const volatile void *const ndt_in_use[] = {__VA_ARGS__};                                                       \
        ndt_find_unused_part(memory, bytes, ndt_in_use, sizeof ndt_in_use / sizeof *ndt_in_use);                       \
    })
