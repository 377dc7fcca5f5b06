// Support code for CUDA: the calls that go straight to CUDA's driver, such as those that describe an array to the TMA.

//: ndt_TensorMap
struct alignas(64) ndt_TensorMap {
    uint64_t words[16];
};

//: ndt_driver_function
// Looks up a function of the driver. A module does not link to the driver, so that it loads without one.
static inline void *ndt_driver_function(const char *name) {
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
    return function;
}

//: ndt_cuTensorMapEncodeTiled
static int ndt_cuTensorMapEncodeTiled(void *map, int dtype, unsigned rank, void *data, void *shape, void *strides,
                                      void *box, void *gaps, int interleave, int swizzle, int promotion, int fill) {
    static auto encode = (decltype(&ndt_cuTensorMapEncodeTiled))ndt_driver_function("cuTensorMapEncodeTiled");
    return encode ? encode(map, dtype, rank, data, shape, strides, box, gaps, interleave, swizzle, promotion, fill)
                  : cudaErrorNotSupported;
}

//: ndt_cuTensorMapEncodeIm2col
static int ndt_cuTensorMapEncodeIm2col(void *map, int dtype, unsigned rank, void *data, void *shape, void *strides,
                                       void *lower, void *upper, unsigned channels, unsigned pixels, void *gaps,
                                       int interleave, int swizzle, int promotion, int fill) {
    static auto encode = (decltype(&ndt_cuTensorMapEncodeIm2col))ndt_driver_function("cuTensorMapEncodeIm2col");
    return encode ? encode(map, dtype, rank, data, shape, strides, lower, upper, channels, pixels, gaps, interleave,
                           swizzle, promotion, fill)
                  : cudaErrorNotSupported;
}
