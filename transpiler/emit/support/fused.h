// Support code: multiply-adds that are spelled out. A C compiler that is left to fuse products with sums chooses by its
// version, its flags and the code around them, so two builds of one function could round differently.

//: NDT_HAS_FMA
#if defined(__FMA__) || defined(__aarch64__)
#define NDT_HAS_FMA 1
#else
#define NDT_HAS_FMA 0
#endif

//: ndt_fused_T fusing
// Returns a * b + c, rounded only once if the CPU has an instruction for that.
#if NDT_HAS_FMA
#define ndt_fused_T(a, b, c) LIBM(__builtin_fma)(a, b, c)
#else
#define ndt_fused_T(a, b, c) ((a) * (b) + (c))
#endif

//: ndt_fused_T
#define ndt_fused_T(a, b, c) ((a) * (b) + (c))

//: ndt_fused_lanes_T fusing
// The same for vectors that each fit in a register. It names the instruction, since C compilers do not reliably find it
// in a loop over the lanes.
#if defined(__FMA__) && BITS == 32
#define ndt_fuse_into_T(sum, a, b) __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(__FMA__)
#define ndt_fuse_into_T(sum, a, b) __asm__("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(__aarch64__) && BITS == 32
#define ndt_fuse_into_T(sum, a, b) __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b))
#elif defined(__aarch64__)
#define ndt_fuse_into_T(sum, a, b) __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(sum) : "w"(a), "w"(b))
#else
#define ndt_fuse_into_T(sum, a, b) (sum += (a) * (b))
#endif
#define ndt_fused_lanes_T(a, b, c)                                                                                     \
    ({                                                                                                                 \
        __typeof__(c) sum = c;                                                                                         \
        ndt_fuse_into_T(sum, a, b);                                                                                    \
        sum;                                                                                                           \
    })

//: ndt_fused_lanes_T
#define ndt_fused_lanes_T(a, b, c) ((a) * (b) + (c))

//: ndt_fused_wide_lanes_T fusing
// The same for vectors of 64 bytes, for which a C compiler that has been told of an older CPU has no register.
#ifdef __AVX512F__
#define ndt_fused_wide_lanes_T ndt_fused_lanes_T
#else
#define ndt_fused_wide_lanes_T(a, b, c)                                                                                \
    ({                                                                                                                 \
        __typeof__(c) sum = c;                                                                                         \
        for (int lane = 0; lane < 512 / BITS; lane++) sum[lane] = ndt_fused_T((a)[lane], (b)[lane], sum[lane]);        \
        sum;                                                                                                           \
    })
#endif

//: ndt_fused_wide_lanes_T
#define ndt_fused_wide_lanes_T ndt_fused_lanes_T

//: ndt_quadratic_T
// This and the polynomials of higher degree use Horner's rule, and take the highest term's coefficient first.
#define ndt_quadratic_T(x, a, b, c) ndt_fused_T(ndt_fused_T(a, x, b), x, c)

//: ndt_cubic_T
#define ndt_cubic_T(x, a, b, c, d) ndt_fused_T(ndt_quadratic_T(x, a, b, c), x, d)

//: ndt_quartic_T
#define ndt_quartic_T(x, a, b, c, d, e) ndt_fused_T(ndt_cubic_T(x, a, b, c, d), x, e)

//: ndt_quintic_T
#define ndt_quintic_T(x, a, b, c, d, e, f) ndt_fused_T(ndt_quartic_T(x, a, b, c, d, e), x, f)
