// The table of intrinsics, with one row for each name. intrinsics.h explains the columns.
#include "ir/intrinsics.h"

#include <math.h>
#include <string.h>

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static double scale_by_power(double x, double exponent) {
    return ldexp(x, (int)fmin(fmax(exponent, -4096), 4096));
}

#define MATH1(name, modules, form, effects, ...) {#name, modules, "FF", form, effects, name, __VA_ARGS__}
#define MATH2(name, modules, effects) {#name, modules, "FFF", FORM_LIBM, effects, NULL, name}
#define LIBRARY1(name) MATH1(name, "ndt math", FORM_LIBM, EFFECT_SCALAR)
#define INLINE1(name, ...) {#name, "ndt math", "FF", FORM_INLINE, 0, name, .is_costly = true, __VA_ARGS__}
#define INLINE2(name, ...) {#name, "ndt math", "FFF", FORM_INLINE, 0, NULL, name, .is_costly = true, __VA_ARGS__}
#define ATOMIC_EFFECTS (EFFECT_READS | EFFECT_WRITES | EFFECT_SCALAR)
#define ATOMIC(name, cuda_name, signature, means, ...)                                                                 \
    {name, "ndt ndt.cuda", signature, FORM_TYPED, ATOMIC_EFFECTS, .meaning = (means), __VA_ARGS__}, {                  \
        cuda_name, "ndt.cuda", signature, FORM_TYPED, ATOMIC_EFFECTS, .c_name = (name), .meaning = (means)             \
    }
#define ON_DEVICE(name, signature, ...)                                                                                \
    {name, "ndt.cuda", signature, FORM_PLAIN, EFFECT_DEVICE | EFFECT_WRITES, __VA_ARGS__}
#define ON_HOST(name, signature) {name, "ndt ndt.cuda", signature, FORM_PLAIN, EFFECT_HOST | EFFECT_WRITES}
#define OUR_HOST(name, signature) {name, "ndt.cuda", signature, FORM_SUPPORT, EFFECT_HOST | EFFECT_WRITES}
#define NOT_C .is_not_c = true
#define LONG_ON_GPU .is_long_on_gpu = true

const Intrinsic INTRINSICS[] = {
    MATH1(exp, "ndt math", FORM_INLINE, 0),
    MATH1(log, "ndt math", FORM_INLINE, 0, .meaning = MEANS_LOG),
    MATH1(tanh, "ndt math", FORM_INLINE, 0),
    MATH1(sqrt, "ndt math", FORM_LIBM, 0, .meaning = MEANS_SQRT),
    MATH1(fabs, "ndt math", FORM_LIBM, 0),
    // As in C, these give floats. The `math` module's give integers, and are built on them.
    MATH1(floor, "ndt", FORM_LIBM, 0),
    MATH1(ceil, "ndt", FORM_LIBM, 0),
    MATH1(trunc, "ndt", FORM_LIBM, 0),
    MATH1(rint, "ndt", FORM_LIBM, 0),
    MATH1(round, "", FORM_LIBM, EFFECT_SCALAR),
    MATH1(logb, "ndt", FORM_LIBM, EFFECT_SCALAR),
    MATH1(tgamma, "ndt", FORM_LIBM, EFFECT_SCALAR, LONG_ON_GPU),
    {"gamma", "math", "FF", FORM_LIBM, EFFECT_SCALAR, tgamma, NULL, "tgamma", NOT_C, LONG_ON_GPU},
    {"rsqrt", "ndt", "FF", FORM_INLINE, 0, reciprocal_root},
    LIBRARY1(cbrt),
    INLINE1(exp2, .meaning = MEANS_EXP2),
    INLINE1(expm1),
    INLINE1(log2),
    INLINE1(log10),
    INLINE1(log1p),
    INLINE1(sin, LONG_ON_GPU),
    INLINE1(cos, LONG_ON_GPU),
    INLINE1(tan, LONG_ON_GPU),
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
    MATH1(lgamma, "ndt math", FORM_LIBM, EFFECT_SCALAR, LONG_ON_GPU),
    MATH2(copysign, "ndt math", 0),
    INLINE2(atan2),
    INLINE2(hypot, .meaning = MEANS_HYPOT),
    INLINE2(pow, .meaning = MEANS_POW),
    MATH2(fmod, "ndt math", EFFECT_SCALAR),
    MATH2(remainder, "math", EFFECT_SCALAR),
    MATH2(nextafter, "ndt math", EFFECT_SCALAR),
    MATH2(fmin, "ndt", EFFECT_SCALAR),
    MATH2(fmax, "ndt", EFFECT_SCALAR),
    {"ldexp", "ndt math", "FFc", FORM_LIBM, EFFECT_SCALAR, NULL, scale_by_power},
    {"fma", "ndt math", "FFFF", FORM_LIBM},
    {"isnan", "ndt math", "bF", FORM_PLAIN, .meaning = MEANS_ISNAN},
    {"isinf", "ndt math", "bF", FORM_TYPED},
    {"isfinite", "ndt math", "bF", FORM_PLAIN},

    // Python's builtins, after the checker has reduced them to two operands.
    {"abs", "", "NN", FORM_TYPED, .meaning = MEANS_ABS},
    {"min", "", "NNN", FORM_TYPED, .meaning = MEANS_MIN},
    {"max", "", "NNN", FORM_TYPED, .meaning = MEANS_MAX},
    {"bit_length", "", "lN", FORM_TYPED, NOT_C},
    {"bit_count", "", "lN", FORM_TYPED, NOT_C},
    {"minimum", "ndt", "NNN", FORM_TYPED, .meaning = MEANS_MIN, .spreads_nan = true, NOT_C},
    {"maximum", "ndt", "NNN", FORM_TYPED, .meaning = MEANS_MAX, .spreads_nan = true, NOT_C},

    // The compiler's own, which no kernel file can name.
    {"range_count", "", "llll", FORM_TYPED, .meaning = MEANS_RANGE_COUNT, NOT_C},
    {"quotient", "", "", FORM_TYPED, EFFECT_SCALAR, .meaning = MEANS_QUOTIENT, NOT_C},
    {"rest", "", "", FORM_TYPED, EFFECT_SCALAR, .meaning = MEANS_REMAINDER, NOT_C},
    {"position", "", "lll", FORM_TYPED, .meaning = MEANS_POSITION, NOT_C},
    {"slice_first", "", "lllll", FORM_TYPED, .meaning = MEANS_SLICE_FIRST, NOT_C},
    {"slice_count", "", "lllll", FORM_TYPED, .meaning = MEANS_SLICE_COUNT, NOT_C},
    {"allocate", "", "", FORM_SUPPORT, EFFECT_ALLOCATES | EFFECT_FAILS | EFFECT_SCALAR, .meaning = MEANS_ALLOCATE,
     NOT_C},
    {"can_reshape", "", "", FORM_SUPPORT, .meaning = MEANS_CAN_RESHAPE, NOT_C},
    {"reshape", "", "", FORM_SUPPORT, .meaning = MEANS_RESHAPE, NOT_C},
    {"may_overlap", "", "", FORM_SUPPORT, .meaning = MEANS_MAY_OVERLAP, NOT_C},
    {"is_small", "", "bl", FORM_SUPPORT, .meaning = MEANS_IS_SMALL, NOT_C},
    {"is_transposed", "", "", FORM_SUPPORT, .meaning = MEANS_IS_TRANSPOSED, NOT_C},
    {"can_launch", "", "", FORM_SUPPORT, .meaning = MEANS_CAN_LAUNCH, NOT_C},
    {"address_of", "", "", FORM_SUPPORT, .meaning = MEANS_ADDRESS_OF, NOT_C},
    {"lengths_clash", "", "bll", FORM_SUPPORT, .meaning = MEANS_CLASH, NOT_C},
    {"length_misfits", "", "bll", FORM_SUPPORT, .meaning = MEANS_MISFIT, NOT_C},
    {"pack_shape", "", "", FORM_SUPPORT, NOT_C},
    {"broadcast_length", "", "lll", FORM_SUPPORT, .meaning = MEANS_BROADCAST, NOT_C},
    {"stretch", "", "lll", FORM_SUPPORT, .meaning = MEANS_STRETCH, NOT_C},
    {"dim3", "", "Dlll", FORM_SUPPORT, .is_costly = true, .meaning = MEANS_DIM3, NOT_C},
    {"stack_is_low", "", "bl", FORM_SUPPORT, EFFECT_RECURSES, .is_costly = true, .meaning = MEANS_STACK_TEST, NOT_C},

    // Behind the functions of `ndt` that work on vectors and on memory.
    {"where", "", "NNNN", FORM_TYPED, .meaning = MEANS_WHERE, NOT_C},
    {"bitcast", "", "NN", FORM_TYPED, .meaning = MEANS_BITCAST, NOT_C},
    {"stream_bytes", "prelude", "vppz", FORM_SUPPORT, EFFECT_READS | EFFECT_WRITES | EFFECT_STREAMS, .c_name = "stream",
     NOT_C},

    ATOMIC("atomic_add", "atomicAdd", "EHE", MEANS_ATOMIC_ADD),
    ATOMIC("atomic_sub", "atomicSub", "EPE", MEANS_OTHER_ATOMIC, NOT_C),
    ATOMIC("atomic_min", "atomicMin", "EPE", MEANS_ATOMIC_MIN),
    ATOMIC("atomic_max", "atomicMax", "EPE", MEANS_ATOMIC_MAX),
    ATOMIC("atomic_and", "atomicAnd", "EQE", MEANS_ATOMIC_AND, NOT_C),
    ATOMIC("atomic_or", "atomicOr", "EQE", MEANS_ATOMIC_OR, NOT_C),
    ATOMIC("atomic_xor", "atomicXor", "EQE", MEANS_ATOMIC_XOR, NOT_C),
    ATOMIC("atomic_exchange", "atomicExch", "EPE", MEANS_OTHER_ATOMIC, NOT_C),
    ATOMIC("atomic_cas", "atomicCAS", "EPEE", MEANS_OTHER_ATOMIC, NOT_C),

    ON_DEVICE("__syncthreads", "v"),
    ON_DEVICE("__syncthreads_count", "ib"),
    ON_DEVICE("__syncthreads_and", "bb"),
    ON_DEVICE("__syncthreads_or", "bb"),
    ON_DEVICE("__syncwarp", "v?u"),
    ON_DEVICE("__threadfence", "v"),
    ON_DEVICE("__threadfence_block", "v"),
    ON_DEVICE("__threadfence_system", "v"),
    ON_DEVICE("__shfl_sync", "NuNi?i", .meaning = MEANS_WARP_SHUFFLE),
    ON_DEVICE("__shfl_up_sync", "NuNu?i", .meaning = MEANS_WARP_SHUFFLE),
    ON_DEVICE("__shfl_down_sync", "NuNu?i", .meaning = MEANS_WARP_SHUFFLE),
    ON_DEVICE("__shfl_xor_sync", "NuNi?i", .meaning = MEANS_WARP_SHUFFLE),
    ON_DEVICE("__ballot_sync", "uub"),
    ON_DEVICE("__all_sync", "bub"),
    ON_DEVICE("__any_sync", "bub"),
    ON_DEVICE("__match_any_sync", "uuN"),
    ON_DEVICE("__activemask", "u"),
    {"shared_address", "ndt.cuda", "up", FORM_SUPPORT, EFFECT_DEVICE},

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

const Intrinsic *intrinsic_for(Meaning meaning) {
    const Intrinsic *intrinsic = INTRINSICS;
    while (intrinsic->meaning != meaning) intrinsic++;
    return intrinsic;
}
