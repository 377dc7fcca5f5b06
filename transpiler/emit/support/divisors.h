// Support code: dividing integers without a division.

//: ndt_wrap
// Returns a % n, where a is seldom more than one length outside 0 to n - 1. A stencil repeats each wrap for several
// taps, so the C compiler is left to merge the calls before it inlines them, which halves the time of a build.
#ifdef __CUDACC__
NDT_INLINE
#else
static inline __attribute__((const, unused))
#endif
int64_t ndt_wrap(int64_t a, int64_t n) {
    uint64_t near = (uint64_t)a + (a < 0 ? (uint64_t)n : a >= n ? 0 - (uint64_t)n : 0);
    return __builtin_expect(n > 0 && near < (uint64_t)n, 1) ? (int64_t)near : ndt_modulo_i64(a, n);
}

//: ndt_divisor
// The reciprocal of an unsigned 64-bit divisor, in Granlund and Montgomery's form.
typedef struct {
    uint64_t multiplier;
    int32_t first_shift, last_shift;
} ndt_divisor;

//: ndt_make_divisor
NDT_INLINE ndt_divisor ndt_make_divisor(uint64_t b) {
    ndt_divisor by = {0, 0, 0};
    if (b < 2) return by;
#ifdef __CUDA_ARCH__
    int bits = 64 - __clzll((long long)(b - 1));
    uint64_t rest = ((uint64_t)2 << (bits - 1)) - b;
    for (int i = 0; i < 64; i++) {
        bool fits = rest >> 63 || 2 * rest >= b;
        rest = 2 * rest - (fits ? b : 0);
        by.multiplier = 2 * by.multiplier + fits;
    }
#else
    int bits = 64 - __builtin_clzll(b - 1);
    by.multiplier = (uint64_t)(((unsigned __int128)(((uint64_t)2 << (bits - 1)) - b) << 64) / b);
#endif
    by.multiplier++;
    by.first_shift = 1;
    by.last_shift = bits - 1;
    return by;
}

//: ndt_divide_by
NDT_INLINE uint64_t ndt_divide_by(ndt_divisor by, uint64_t a) {
#ifdef __CUDA_ARCH__
    uint64_t high = __umul64hi(a, by.multiplier);
#else
    uint64_t high = (uint64_t)((unsigned __int128)a * by.multiplier >> 64);
#endif
    return (high + ((a - high) >> by.first_shift)) >> by.last_shift;
}

//: ndt_quotient_T signed
// Returns a // b. For a negative a, that is ~(~a // b).
NDT_INLINE TYPE ndt_quotient_T(ndt_divisor by, TYPE a, TYPE b) {
    if (__builtin_expect(b <= 0, 0)) return ndt_floor_divide_T(a, b);
    uint64_t flip = (uint64_t)((int64_t)a >> 63);
    return (TYPE)(ndt_divide_by(by, (uint64_t)(int64_t)a ^ flip) ^ flip);
}

//: ndt_quotient_T unsigned
NDT_INLINE TYPE ndt_quotient_T(ndt_divisor by, TYPE a, TYPE b) {
    return b ? (TYPE)ndt_divide_by(by, a) : 0;
}

//: ndt_rest_T
// Returns a % b.
NDT_INLINE TYPE ndt_rest_T(ndt_divisor by, TYPE a, TYPE b) {
    return b ? (TYPE)((WRAPPING)a - (WRAPPING)ndt_quotient_T(by, a, b) * (WRAPPING)b) : 0;
}
