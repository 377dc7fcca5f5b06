// Support code for CUDA: values that nvcc and NVRTC cannot see through. lower/cuda/barriers.c and exits.c list the
// faults that they avoid.

//: ndt_hidden
// Returns its test unchanged, at no cost. nvcc gets the trip count wrong for some loops whose exit test it can see.
NDT_INLINE bool ndt_hidden(bool test) {
    int bits = test;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 1000
    asm("" : "+r"(bits));
#endif
    return bits;
}

//: ndt_opaque_i32
// Returns its integer unchanged, at no cost. nvcc gets some arithmetic wrong if it can see where the integer comes
// from.
NDT_INLINE int32_t ndt_opaque_i32(int32_t value) {
#ifdef __CUDA_ARCH__
    asm("" : "+r"(value));
#endif
    return value;
}

//: ndt_plus_zero_T
// Returns its integer unchanged. nvcc's assembler mishandles a negation that it can see, as in abs(a) < 0 or min(-a, b,
// c).
NDT_INLINE TYPE ndt_plus_zero_T(TYPE value) {
#ifdef __CUDA_ARCH__
    uint32_t size; // a __constant__ zero would serve too, but adds about 0.1 us to a launch
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    value = (TYPE)((WRAPPING)value + (size >> 31));
#endif
    return value;
}

//: ndt_copy_of
// Returns its struct unchanged. CUDA's compilers crash on a choice between structs that stands bare inside braces.
#ifdef __cplusplus
template <class T> NDT_INLINE T ndt_copy_of(T value) {
    return value;
}
#else
#define ndt_copy_of(...) (__VA_ARGS__)
#endif
