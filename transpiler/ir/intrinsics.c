#include "ir/intrinsics.h"

#include <math.h>
#include <string.h>

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static double scale_by_power(double x, double exponent) {
    return ldexp(x, (int)fmin(fmax(exponent, -4096), 4096));
}

#define MATH1(name, modules, form, effects) {#name, modules, "FF", form, effects, name}
#define MATH2(name, modules, effects) {#name, modules, "FFF", FORM_LIBM, effects, NULL, name}
#define LIBRARY1(name) MATH1(name, "ndt math", FORM_LIBM, EFFECT_SCALAR)
#define INLINE1(name) {#name, "ndt math", "FF", FORM_INLINE, 0, name, .is_costly = true}
#define INLINE2(name) {#name, "ndt math", "FFF", FORM_INLINE, 0, NULL, name, .is_costly = true}
#define ATOMIC_EFFECTS (EFFECT_READS | EFFECT_WRITES | EFFECT_SCALAR)
#define ATOMIC(name, cuda_name, signature)                                                                             \
    {name, "ndt ndt.cuda", signature, FORM_SUPPORT, ATOMIC_EFFECTS, .meaning = MEANS_ATOMIC}, {                        \
        cuda_name, "ndt.cuda", signature, FORM_SUPPORT, ATOMIC_EFFECTS, .c_name = (name), .meaning = MEANS_ATOMIC      \
    }
#define ON_DEVICE(name, signature) {name, "ndt.cuda", signature, FORM_PLAIN, EFFECT_DEVICE | EFFECT_WRITES}
#define ON_HOST(name, signature) {name, "ndt ndt.cuda", signature, FORM_PLAIN, EFFECT_HOST | EFFECT_WRITES}
#define OUR_HOST(name, signature)                                                                                      \
    {name, "ndt.cuda", signature, FORM_PLAIN, EFFECT_HOST | EFFECT_WRITES, .c_name = "ndt_" name}

const Intrinsic INTRINSICS[] = {
    MATH1(exp, "ndt math", FORM_INLINE, 0),
    MATH1(log, "ndt math", FORM_INLINE, 0),
    MATH1(tanh, "ndt math", FORM_INLINE, 0),
    MATH1(sqrt, "ndt math", FORM_LIBM, 0),
    MATH1(fabs, "ndt math", FORM_LIBM, 0),
    // As in C, these give floats. The `math` module's give integers, and are built on them.
    MATH1(floor, "ndt", FORM_LIBM, 0),
    MATH1(ceil, "ndt", FORM_LIBM, 0),
    MATH1(trunc, "ndt", FORM_LIBM, 0),
    MATH1(rint, "ndt", FORM_LIBM, 0),
    MATH1(round, "", FORM_LIBM, EFFECT_SCALAR),
    MATH1(logb, "ndt", FORM_LIBM, EFFECT_SCALAR),
    MATH1(tgamma, "ndt", FORM_LIBM, EFFECT_SCALAR),
    {"gamma", "math", "FF", FORM_LIBM, EFFECT_SCALAR, tgamma, NULL, "tgamma"},
    {"rsqrt", "ndt", "FF", FORM_INLINE, 0, reciprocal_root},
    LIBRARY1(cbrt),
    INLINE1(exp2),
    INLINE1(expm1),
    INLINE1(log2),
    INLINE1(log10),
    INLINE1(log1p),
    INLINE1(sin),
    INLINE1(cos),
    INLINE1(tan),
    INLINE1(asin),
    INLINE1(acos),
    INLINE1(atan),
    INLINE1(sinh),
    INLINE1(cosh),
    LIBRARY1(asinh),
    LIBRARY1(acosh),
    LIBRARY1(atanh),
    INLINE1(erf),
    INLINE1(erfc),
    LIBRARY1(lgamma),
    MATH2(copysign, "ndt math", 0),
    INLINE2(atan2),
    INLINE2(hypot),
    INLINE2(pow),
    MATH2(fmod, "ndt math", EFFECT_SCALAR),
    MATH2(remainder, "math", EFFECT_SCALAR),
    MATH2(nextafter, "ndt math", EFFECT_SCALAR),
    MATH2(fmin, "ndt", EFFECT_SCALAR),
    MATH2(fmax, "ndt", EFFECT_SCALAR),
    {"ldexp", "ndt math", "FFc", FORM_LIBM, EFFECT_SCALAR, NULL, scale_by_power},
    {"fma", "ndt math", "FFFF", FORM_LIBM},
    {"isnan", "ndt math", "bF", FORM_PLAIN},
    {"isinf", "ndt math", "bF", FORM_SUPPORT},
    {"isfinite", "ndt math", "bF", FORM_PLAIN},

    // Python's builtins, after the checker has reduced them to two operands.
    {"abs", "", "NN", FORM_SUPPORT},
    {"min", "", "NNN", FORM_SUPPORT, .meaning = MEANS_MIN},
    {"max", "", "NNN", FORM_SUPPORT, .meaning = MEANS_MAX},
    {"bit_length", "", "lN", FORM_SUPPORT},
    {"bit_count", "", "lN", FORM_SUPPORT},
    {"range_count", "", "llll", FORM_SUPPORT, .meaning = MEANS_RANGE_COUNT},
    {"position", "", "lll", FORM_SUPPORT, .meaning = MEANS_POSITION}, // of an index that may count from a length's end
    // Of the positions that a start, a stop and a step pick from a length.
    {"slice_first", "", "lllll", FORM_SUPPORT, .meaning = MEANS_SLICE_FIRST},
    {"slice_count", "", "lllll", FORM_SUPPORT, .meaning = MEANS_SLICE_COUNT},
    {"minimum", "ndt", "NNN", FORM_SUPPORT, .meaning = MEANS_MIN, .spreads_nan = true},
    {"maximum", "ndt", "NNN", FORM_SUPPORT, .meaning = MEANS_MAX, .spreads_nan = true},

    // Behind the functions of `ndt` that work on vectors and on memory.
    {"where", "", "NNNN", FORM_SUPPORT},
    {"bitcast", "", "NN", FORM_SUPPORT},
    {"stream_bytes", "prelude", "vppz", FORM_PLAIN, EFFECT_READS | EFFECT_WRITES | EFFECT_STREAMS,
     .c_name = "ndt_stream"},

    ATOMIC("atomic_add", "atomicAdd", "EHE"),
    ATOMIC("atomic_sub", "atomicSub", "EPE"),
    ATOMIC("atomic_min", "atomicMin", "EPE"),
    ATOMIC("atomic_max", "atomicMax", "EPE"),
    ATOMIC("atomic_and", "atomicAnd", "EQE"),
    ATOMIC("atomic_or", "atomicOr", "EQE"),
    ATOMIC("atomic_xor", "atomicXor", "EQE"),
    ATOMIC("atomic_exchange", "atomicExch", "EPE"),
    ATOMIC("atomic_cas", "atomicCAS", "EPEE"),

    ON_DEVICE("__syncthreads", "v"),
    ON_DEVICE("__syncthreads_count", "ib"),
    ON_DEVICE("__syncthreads_and", "bb"),
    ON_DEVICE("__syncthreads_or", "bb"),
    ON_DEVICE("__syncwarp", "v?u"),
    ON_DEVICE("__threadfence", "v"),
    ON_DEVICE("__threadfence_block", "v"),
    ON_DEVICE("__threadfence_system", "v"),
    ON_DEVICE("__shfl_sync", "NuNi?i"),
    ON_DEVICE("__shfl_up_sync", "NuNu?i"),
    ON_DEVICE("__shfl_down_sync", "NuNu?i"),
    ON_DEVICE("__shfl_xor_sync", "NuNi?i"),
    ON_DEVICE("__ballot_sync", "uub"),
    ON_DEVICE("__all_sync", "bub"),
    ON_DEVICE("__any_sync", "bub"),
    ON_DEVICE("__match_any_sync", "uuN"),
    ON_DEVICE("__activemask", "u"),
    {"shared_address", "ndt.cuda", "up", FORM_PLAIN, EFFECT_DEVICE, .c_name = "ndt_shared_address"},

    ON_HOST("cudaMalloc", "iaz"),
    ON_HOST("cudaMallocHost", "iaz"),
    ON_HOST("cudaMallocAsync", "iazS"),
    ON_HOST("cudaFree", "ip"),
    ON_HOST("cudaFreeHost", "ip"),
    ON_HOST("cudaFreeAsync", "ipS"),
    ON_HOST("cudaMemcpy", "ippzk"),
    ON_HOST("cudaMemcpyAsync", "ippzkS"),
    ON_HOST("cudaMemset", "ipiz"),
    ON_HOST("cudaMemsetAsync", "ipizS"),
    ON_HOST("cudaDeviceSynchronize", "i"),
    ON_HOST("cudaStreamSynchronize", "iS"),
    ON_HOST("cudaSetDevice", "ii"),
    ON_HOST("cudaGetDevice", "iI"),
    ON_HOST("cudaGetDeviceCount", "iI"),
    ON_HOST("cudaGetLastError", "i"),
    ON_HOST("cudaPeekAtLastError", "i"),
    ON_HOST("cudaGetErrorName", "se"),
    ON_HOST("cudaGetErrorString", "se"),
    OUR_HOST("multiprocessor_count", "l"),
    OUR_HOST("cuTensorMapEncodeTiled", "ipiupppppiiii"),
    OUR_HOST("cuTensorMapEncodeIm2col", "ipiupppppuupiiii"),
    {0},
};

const Intrinsic *intrinsic_find(const char *name) {
    for (const Intrinsic *intrinsic = INTRINSICS; intrinsic->name; intrinsic++)
        if (!strcmp(intrinsic->name, name)) return intrinsic;
    return NULL;
}
