// Support code: multiply-adds that are spelled out. A C compiler that is left to fuse products with sums chooses by its
// version, its flags and the code around them, so two builds of one function could round differently.

//: NDT_HAS_FMA
#if defined(__FP_FAST_FMA) || defined(__FMA__) || defined(__FMA4__) || defined(__ARM_FEATURE_FMA)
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

//: ndt_quadratic_T
// This and the polynomials of higher degree use Horner's rule, and take the highest term's coefficient first.
#define ndt_quadratic_T(x, a, b, c) ndt_fused_T(ndt_fused_T(a, x, b), x, c)

//: ndt_cubic_T
#define ndt_cubic_T(x, a, b, c, d) ndt_fused_T(ndt_quadratic_T(x, a, b, c), x, d)

//: ndt_quartic_T
#define ndt_quartic_T(x, a, b, c, d, e) ndt_fused_T(ndt_cubic_T(x, a, b, c, d), x, e)

//: ndt_quintic_T
#define ndt_quintic_T(x, a, b, c, d, e, f) ndt_fused_T(ndt_quartic_T(x, a, b, c, d, e), x, f)
