// Support code: Python's arithmetic on fixed-width numbers.

//: ndt_add_T
NDT_INLINE TYPE ndt_add_T(TYPE a, TYPE b) {
    return (TYPE)((WRAPPING)a + b);
}

//: ndt_subtract_T
NDT_INLINE TYPE ndt_subtract_T(TYPE a, TYPE b) {
    return a - b;
}

//: ndt_multiply_T
NDT_INLINE TYPE ndt_multiply_T(TYPE a, TYPE b) {
    return (TYPE)((WRAPPING)a * b);
}

//: ndt_and_T
NDT_INLINE TYPE ndt_and_T(TYPE a, TYPE b) {
    return a & b;
}

//: ndt_or_T
NDT_INLINE TYPE ndt_or_T(TYPE a, TYPE b) {
    return a | b;
}

//: ndt_xor_T
NDT_INLINE TYPE ndt_xor_T(TYPE a, TYPE b) {
    return a ^ b;
}

//: ndt_sum_error_T
// Returns exactly what rounding a + b loses, by Knuth's two-sum. With nothing lost it is -0.0, which changes no sum.
NDT_INLINE TYPE ndt_sum_error_T(TYPE a, TYPE b) {
    TYPE sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b), size = LIBM(fabs)(error);
    return ((size > 0) & (size < INFINITY)) ? error : -(TYPE)0;
}

//: ndt_block_stop
NDT_INLINE int64_t ndt_block_stop(int64_t start, int64_t stop, int64_t length) {
    return (uint64_t)stop - (uint64_t)start > (uint64_t)length ? start + length : stop;
}

//: ndt_stay_scalar
// Keeps the loop that calls it scalar, since gcc 12 would vectorise that loop wrongly.
NDT_INLINE void ndt_stay_scalar(void) {
#if !defined(__clang__) && !defined(__CUDA_ARCH__)
    __asm__ volatile("");
#endif
}

//: ndt_square_T
NDT_INLINE TYPE ndt_square_T(TYPE x) {
    return (TYPE)((WRAPPING)x * x);
}

//: ndt_root_T
// Returns x ** 0.5, which differs from sqrt at -0.0 and at minus infinity.
NDT_INLINE TYPE ndt_root_T(TYPE x) {
    return x == -INFINITY ? INFINITY : LIBM(sqrt)(x) + 0;
}

//: ndt_floor_divide_T signed
NDT_INLINE TYPE ndt_floor_divide_T(TYPE a, TYPE b) {
    if (b == 0 || b == -1) return (TYPE)((WRAPPING)a * b);
#ifndef __CUDA_ARCH__
    if (__builtin_constant_p(b)) { // gcc 12 moves a negation out of a signed quotient, which is wrong for the lowest a
        WRAPPING flip = 0 - (WRAPPING)(b < 0 ? a > 0 : a < 0), top = b < 0 ? 0 - (WRAPPING)a : (WRAPPING)a;
        return (TYPE)(((top ^ flip) / (b < 0 ? 0 - (WRAPPING)b : (WRAPPING)b)) ^ flip);
    }
#endif
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

//: ndt_modulo_T signed
NDT_INLINE TYPE ndt_modulo_T(TYPE a, TYPE b) {
    if (b == 0 || b == -1) return 0;
#ifndef __CUDA_ARCH__
    // This form of the remainder shares its work with the quotient, where both are wanted.
    if (__builtin_constant_p(b)) return (TYPE)((WRAPPING)a - (WRAPPING)ndt_floor_divide_T(a, b) * (WRAPPING)b);
#endif
    TYPE rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

//: ndt_floor_divide_T unsigned
NDT_INLINE TYPE ndt_floor_divide_T(TYPE a, TYPE b) {
    return b ? a / b : 0;
}

//: ndt_modulo_T unsigned
NDT_INLINE TYPE ndt_modulo_T(TYPE a, TYPE b) {
    return b ? a % b : 0;
}

//: ndt_floor_divide_T float
// Python's a // b is not floor(a / b), whose division can round up to a whole number.
NDT_INLINE TYPE ndt_floor_divide_T(TYPE a, TYPE b) {
    if (b == 0) return a / b;
    TYPE rest = LIBM(fmod)(a, b), quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    TYPE whole = LIBM(floor)(quotient);
    return quotient == 0 ? LIBM(copysign)((TYPE)0, a / b) : whole + (2 * (quotient - whole) > 1);
}

//: ndt_modulo_T float
NDT_INLINE TYPE ndt_modulo_T(TYPE a, TYPE b) {
    TYPE rest = LIBM(fmod)(a, b);
    return rest == 0 ? LIBM(copysign)((TYPE)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

//: ndt_natural_power_T
NDT_INLINE TYPE ndt_natural_power_T(TYPE base, uint64_t exponent) {
    WRAPPING result = 1;
    for (WRAPPING factor = base; exponent; exponent >>= 1, factor *= factor)
        if (exponent & 1) result *= factor;
    return (TYPE)result;
}

//: ndt_power_T signed
// A negative exponent truncates: only 1 and -1 give anything but 0.
NDT_INLINE TYPE ndt_power_T(TYPE base, int64_t exponent) {
    return exponent < 0 && base != 1 && base != -1 ? 0 : ndt_natural_power_T(base, exponent);
}

//: ndt_power_T unsigned
NDT_INLINE TYPE ndt_power_T(TYPE base, int64_t exponent) {
    return exponent < 0 ? base == 1 : ndt_natural_power_T(base, exponent);
}

//: ndt_power_overflows_T
// Wrapping moves a result by the type's whole range, which is far more than rounding moves an estimate of it.
NDT_INLINE bool ndt_power_overflows_T(TYPE base, uint64_t exponent) {
    double estimate = 1, factor = (double)base;
    for (uint64_t rest = exponent; rest; rest >>= 1, factor *= factor)
        if (rest & 1) estimate *= factor;
    return fabs(estimate - (double)ndt_natural_power_T(base, exponent)) > (double)HIGHEST / 2;
}

//: ndt_shift_left_T
NDT_INLINE TYPE ndt_shift_left_T(TYPE x, int64_t count) {
    return (uint64_t)count < BITS ? (TYPE)((WRAPPING)x << count) : 0;
}

//: ndt_shift_right_T signed
NDT_INLINE TYPE ndt_shift_right_T(TYPE x, int64_t count) {
    return x >> ((uint64_t)count < BITS ? count : BITS - 1);
}

//: ndt_shift_right_T unsigned
NDT_INLINE TYPE ndt_shift_right_T(TYPE x, int64_t count) {
    return x >> (count & (BITS - 1)) & (TYPE)((uint64_t)count < BITS ? -1 : 0);
}

//: ndt_compare
NDT_INLINE int32_t ndt_compare(int64_t a, uint64_t b) {
    return a < 0 || (uint64_t)a < b ? -1 : (uint64_t)a > b;
}

//: ndt_excess_over_float_T
// The result has the sign of the exact n - x.
NDT_INLINE float ndt_excess_over_float_T(TYPE n, float x) {
    if ((float)n != x) return (float)n - x;
    return x >= (float)HIGHEST ? -1 : (n > (TYPE)x) - (n < (TYPE)x);
}

//: ndt_excess_over_double_T
// The result has the sign of the exact n - x, for an integer of 64 bits.
NDT_INLINE double ndt_excess_over_double_T(TYPE n, double x) {
    if ((double)n != x) return (double)n - x;
    return x >= (double)HIGHEST ? -1 : (n > (TYPE)x) - (n < (TYPE)x);
}

//: ndt_abs_T unsigned
NDT_INLINE TYPE ndt_abs_T(TYPE x) {
    return x;
}

//: ndt_abs_T float
NDT_INLINE TYPE ndt_abs_T(TYPE x) {
    return LIBM(fabs)(x);
}

//: ndt_abs_T cuda
NDT_INLINE TYPE ndt_abs_T(TYPE x) {
    return x < 0 ? ndt_plus_zero_T((TYPE)(0 - (WRAPPING)x)) : x;
}

//: ndt_abs_T signed
NDT_INLINE TYPE ndt_abs_T(TYPE x) {
    return x < 0 ? (TYPE)(0 - (WRAPPING)x) : x;
}

//: ndt_bit_length_T
NDT_INLINE int64_t ndt_bit_length_T(TYPE x) {
    uint64_t size = (WRAPPING)ndt_abs_T(x);
#ifdef __CUDA_ARCH__
    return 64 - __clzll(size);
#else
    return size ? 64 - __builtin_clzll(size) : 0;
#endif
}

//: ndt_bit_count_T
NDT_INLINE int64_t ndt_bit_count_T(TYPE x) {
    uint64_t size = (WRAPPING)ndt_abs_T(x);
#ifdef __CUDA_ARCH__
    return __popcll(size);
#else
    return __builtin_popcountll(size);
#endif
}

//: ndt_min_T
NDT_INLINE TYPE ndt_min_T(TYPE a, TYPE b) {
    return b < a ? b : a;
}

//: ndt_max_T
NDT_INLINE TYPE ndt_max_T(TYPE a, TYPE b) {
    return b > a ? b : a;
}

//: ndt_minimum_T float
// For the CPU this and ndt_maximum make two choices, since gcc 12 does not vectorise a tree of the form with one.
NDT_INLINE TYPE ndt_minimum_T(TYPE a, TYPE b) {
#ifdef __CUDA_ARCH__
    return ((b < a) | (b != b)) ? b : a;
#else
    TYPE smaller = b < a ? b : a;
    return b != b ? b : smaller;
#endif
}

//: ndt_maximum_T float
NDT_INLINE TYPE ndt_maximum_T(TYPE a, TYPE b) {
#ifdef __CUDA_ARCH__
    return ((b > a) | (b != b)) ? b : a;
#else
    TYPE larger = b > a ? b : a;
    return b != b ? b : larger;
#endif
}

//: ndt_minimum_T
#define ndt_minimum_T ndt_min_T

//: ndt_maximum_T
#define ndt_maximum_T ndt_max_T

//: ndt_isinf_T
NDT_INLINE bool ndt_isinf_T(TYPE x) {
    return LIBM(fabs)(x) == INFINITY;
}

//: ndt_to_float
// gcc 12 skips the rounding of two neighbouring doubles that go to float and straight back. It cannot see that adding
// zero and restoring the sign changes nothing.
NDT_INLINE float ndt_to_float(double x) {
#if __GNUC__ < 14 && !defined(__clang__) && !defined(__CUDA_ARCH__)
    return __builtin_copysignf((float)x + 0.0f, (float)x);
#else
    return (float)x;
#endif
}

//: ndt_truncate_float_T
// Truncates and saturates. The last test catches NaN. It also keeps -0.5 from the cast, since gcc 12 would make -0.0 of
// that on its way back to a float.
NDT_INLINE TYPE ndt_truncate_float_T(float x) {
    return x >= (float)HIGHEST ? HIGHEST : x <= (float)LOWEST ? LOWEST : fabsf(x) >= 1 ? (TYPE)x : 0;
}

//: ndt_truncate_double_T
// Truncates and saturates. The last test catches NaN. It also keeps -0.5 from the cast, since gcc 12 would make -0.0 of
// that on its way back to a float.
NDT_INLINE TYPE ndt_truncate_double_T(double x) {
    return x >= (double)HIGHEST ? HIGHEST : x <= (double)LOWEST ? LOWEST : fabs(x) >= 1 ? (TYPE)x : 0;
}

//: ndt_unfused_sum_T
// Adds two floats, neither of which is fused with the product that gave it.
NDT_INLINE TYPE ndt_unfused_sum_T(TYPE a, TYPE b) {
#ifdef __CUDA_ARCH__
    return sizeof a == 4 ? (TYPE)__fadd_rn((float)a, (float)b) : (TYPE)__dadd_rn(a, b);
#else
    volatile TYPE rounded[] = {a, b};
    return rounded[0] + rounded[1];
#endif
}

//: ndt_convert_T
// Truncates a float that fits. The minimum changes nothing, but keeps gcc 12 from making -0.0 of -0.5 on its way back
// to a float.
NDT_INLINE int64_t ndt_convert_T(TYPE x) {
    return ndt_min_i64((int64_t)x, INT64_MAX - 1);
}

//: ndt_bits_T
NDT_INLINE WORD ndt_bits_T(TYPE x) {
    union {
        TYPE value;
        WORD bits;
    } both = {x};
    return both.bits;
}

//: ndt_from_bits_T
NDT_INLINE TYPE ndt_from_bits_T(WORD bits) {
    union {
        WORD bits;
        TYPE value;
    } both = {bits};
    return both.value;
}

//: ndt_index_value
// Converts an index below 2^51 in size to a double. Before AVX-512 the plain cast keeps a loop from vectorising.
NDT_INLINE double ndt_index_value(int64_t index) {
    return ndt_from_bits_f64(ndt_bits_f64(0x1.8p52) + index) - 0x1.8p52;
}

//: ndt_round_to_odd
// Rounds x to odd, so that one more rounding, to 16 bits, gives what rounding x directly would.
NDT_INLINE float ndt_round_to_odd(double x) {
    float nearest = (float)x;
    if (nearest == x || x != x) return nearest;
    return ndt_from_bits_f32((ndt_bits_f32(nearest) - (fabsf(nearest) > fabs(x))) | 1);
}

//: ndt_keep_53_bits_T
// Rounds an integer to odd on its way through a double: the lowest bit that is kept stands for those that are not.
NDT_INLINE TYPE ndt_keep_53_bits_T(TYPE x) {
    return x >> 53 == 0 || x >> 53 == (TYPE)-1 || !(x & 2047) ? x : (x & ~(TYPE)2047) | 2048;
}

//: ndt_widen_bf16
NDT_INLINE float ndt_widen_bf16(ndt_bf16 x) {
    return ndt_from_bits_f32((uint32_t)x.bits << 16);
}

//: ndt_narrow_bf16
NDT_INLINE ndt_bf16 ndt_narrow_bf16(float x) {
    ndt_bf16 rounded;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(x));
#else
    // A NaN gets the bits that a GPU gives it. A mask does that, since gcc would tangle a choice with those that made
    // x.
    uint32_t bits = ndt_bits_f32(x), is_nan = 0u - (x != x);
    rounded.bits = (uint16_t)((((bits + 0x7fff + (bits >> 16 & 1)) & ~is_nan) | is_nan >> 1) >> 16);
#endif
    return rounded;
}

//: ndt_widen_f16
NDT_INLINE float ndt_widen_f16(ndt_f16 x) {
#ifdef __CUDA_ARCH__
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
#else
    uint32_t size = x.bits & 0x7fff;
    uint32_t bits = size < 0x400 ? ndt_bits_f32((int32_t)size * 0x1p-24f)
                                 : (size << 13) + (size < 0x7c00 ? 112U << 23 : 224U << 23);
    return ndt_from_bits_f32(bits | (uint32_t)(x.bits >> 15) << 31);
#endif
}

//: ndt_narrow_f16
NDT_INLINE ndt_f16 ndt_narrow_f16(float x) {
    ndt_f16 rounded;
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(x));
#else
    float size = fabsf(x);
    uint32_t bits = ndt_bits_f32(size);
    uint32_t normal = (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    uint32_t subnormal = ndt_bits_f32(size + 0.5f) & 0x7ff; // at 0.5 a float's last place is f16's smallest
    uint32_t half = size < 0x1p-14f ? subnormal : size < 65520 ? normal : size == size ? 0x7c00 : 0x7e00;
    rounded.bits = (uint16_t)(half | (ndt_bits_f32(x) >> 16 & 0x8000));
#endif
    return rounded;
}

//: ndt_widen_f16_lanes
// Widens f16 lanes with the instruction itself, since no compiler finds it in a loop. `count` is a multiple of 8.
NDT_INLINE void ndt_widen_f16_lanes(void *to, const void *from, int count) {
#ifdef __AVX512F__
    typedef float wider __attribute__((vector_size(64), aligned(1), may_alias));
    typedef short half __attribute__((vector_size(32), aligned(1), may_alias));
    for (int i = 0; i < count / 16; i++)
        __asm__("vcvtph2ps %1, %0" : "=v"(((wider *)to)[i]) : "v"(((const half *)from)[i]));
    if (count % 16 == 0) return;
#endif
#ifdef __F16C__
    typedef float wide __attribute__((vector_size(32), aligned(1), may_alias));
    typedef short narrow __attribute__((vector_size(16), aligned(1), may_alias));
    for (int i = 0; i < count / 8; i++)
        __asm__("vcvtph2ps %1, %0" : "=x"(((wide *)to)[i]) : "x"(((const narrow *)from)[i]));
#else
    for (int i = 0; i < count; i++) ((float *)to)[i] = ndt_widen_f16(((const ndt_f16 *)from)[i]);
#endif
}

//: ndt_narrow_f16_lanes
NDT_INLINE void ndt_narrow_f16_lanes(void *to, const void *from, int count) {
#ifdef __F16C__
    typedef float wide __attribute__((vector_size(32), aligned(1), may_alias));
    typedef short narrow __attribute__((vector_size(16), aligned(1), may_alias));
    for (int i = 0; i < count / 8; i++)
        __asm__("vcvtps2ph $0, %1, %0" : "=x"(((narrow *)to)[i]) : "x"(((const wide *)from)[i]));
#else
    for (int i = 0; i < count; i++) ((ndt_f16 *)to)[i] = ndt_narrow_f16(((const float *)from)[i]);
#endif
}
