// Support code: numbers held as the sum of two floats, where an elementary function needs more bits than one has.

//: ndt_pair_T
typedef struct {
    TYPE high, low;
} ndt_pair_T;

//: ndt_exact_sum_T
// Returns a + b and its rounding error. `a` must be the larger, or a multiple of b's last place. Neither may be an
// inexact product, which could be fused.
NDT_INLINE ndt_pair_T ndt_exact_sum_T(TYPE a, TYPE b) {
    TYPE sum = a + b;
    return (ndt_pair_T){sum, a - sum + b};
}

//: ndt_upper_half_T
// Rounds x to half its bits. The remainder fits in as many.
NDT_INLINE TYPE ndt_upper_half_T(TYPE x) {
    const WORD unit = (WORD)1 << (sizeof x == 4 ? 12 : 27);
    return ndt_from_bits_T((ndt_bits_T(x) + unit / 2) & -unit);
}

//: ndt_exact_product_T
NDT_INLINE ndt_pair_T ndt_exact_product_T(TYPE a, TYPE b) {
#if NDT_HAS_FMA
    // A plain product could be fused into a later sum, which would then count the low term twice.
    TYPE product = LIBM(fma)(a, b, 0);
    return (ndt_pair_T){product, LIBM(fma)(a, b, -product)};
#else
    TYPE product = a * b, a1 = ndt_upper_half_T(a), a2 = a - a1, b1 = ndt_upper_half_T(b), b2 = b - b1;
    return (ndt_pair_T){product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2};
#endif
}

//: ndt_pair_product_T
NDT_INLINE ndt_pair_T ndt_pair_product_T(ndt_pair_T a, ndt_pair_T b) {
    ndt_pair_T product = ndt_exact_product_T(a.high, b.high);
    return (ndt_pair_T){product.high, ndt_fused_T(a.low, b.high, ndt_fused_T(a.high, b.low, product.low))};
}

//: ndt_pair_quotient_T
NDT_INLINE ndt_pair_T ndt_pair_quotient_T(ndt_pair_T a, ndt_pair_T b) {
    TYPE inverse = 1 / b.high, quotient = a.high * inverse;
    ndt_pair_T back = ndt_exact_product_T(quotient, b.high);
    return (ndt_pair_T){quotient, (a.high - back.high - back.low + ndt_fused_T(-quotient, b.low, a.low)) * inverse};
}
