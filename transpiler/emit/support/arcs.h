// Support code: the inverse trigonometric functions, without branches.

//: ndt_add_eighths_f32
// Returns eighths * pi / 4 + high + low. The product of `eighths` with the leading bits of pi / 4 is exact.
NDT_INLINE float ndt_add_eighths_f32(float eighths, float high, float low) {
    ndt_pair_f32 sum = ndt_exact_sum_f32(eighths * 0x1.921fbp-1f, high);
    return sum.high + (ndt_fused_f32(eighths, 1.5695824e-07f, sum.low) + low);
}

//: ndt_add_eighths_f64
// Returns eighths * pi / 4 + high + low. The product of `eighths` with the leading bits of pi / 4 is exact.
NDT_INLINE double ndt_add_eighths_f64(double eighths, double high, double low) {
    ndt_pair_f64 sum = ndt_exact_sum_f64(eighths * 0x1.921fb54442d18p-1, high);
    return sum.high + (ndt_fused_f64(eighths, 3.061616997868383e-17, sum.low) + low);
}

//: ndt_asin_tail_f32
// Approximates asin(s) / s - 1, where z is the square of s and at most a quarter.
NDT_INLINE float ndt_asin_tail_f32(float z) {
    float p = ndt_quartic_f32(z, 0.042208955f, 0.02415365f, 0.04547577f, 0.074952535f, 0.16666754f);
    return z * p;
}

//: ndt_asin_tail_f64
// Approximates asin(s) / s - 1, where z is the square of s and at most a quarter.
NDT_INLINE double ndt_asin_tail_f64(double z) {
    double w = z * z;
    double even = ndt_quadratic_f64(w, 0.03267673553305758, 0.02176374151056528, 0.010786621825604163);
    even = ndt_cubic_f64(w, even, 0.013980965720628097, 0.02237221569770274, 0.04464285717517366);
    even = ndt_fused_f64(even, w, 0.16666666666666763);
    double odd = ndt_quadratic_f64(w, -0.02107731415229957, 0.003682829638572528, 0.011397751325061605);
    odd = ndt_cubic_f64(w, odd, 0.017351599600254276, 0.030381942681797842, 0.07499999999970182);
    return z * ndt_fused_f64(z, odd, even);
}

//: ndt_asin_T
// Above a half, asin(a) = pi / 2 - 2 asin(sqrt((1 - a) / 2)).
NDT_INLINE TYPE ndt_asin_T(TYPE x) {
    TYPE a = LIBM(fabs)(x), z = a > 0.5f ? (1 - a) / 2 : a * a, root = LIBM(sqrt)(z);
    TYPE s = a > 0.5f ? -2 * root : a;
    return LIBM(copysign)(ndt_add_eighths_T(a > 0.5f ? 2 : 0, s, s * ndt_asin_tail_T(z)), x);
}

//: ndt_acos_T
// Above a half, acos(a) = 2 asin(sqrt((1 - a) / 2)); and acos(-a) = pi - acos(a).
NDT_INLINE TYPE ndt_acos_T(TYPE x) {
    TYPE a = LIBM(fabs)(x), z = a > 0.5f ? (1 - a) / 2 : a * a, root = LIBM(sqrt)(z), two = LIBM(copysign)(2, x);
    TYPE s = a > 0.5f ? two * root : -x;
    return ndt_add_eighths_T(a > 0.5f ? 2 - two : 2, s, s * ndt_asin_tail_T(z));
}

//: ndt_atan_tail_f32
// Approximates atan(t) / t - 1, where z is the square of t and at most a quarter.
NDT_INLINE float ndt_atan_tail_f32(float z) {
    float p = ndt_quartic_f32(z, -0.051396154f, 0.101642326f, -0.14175878f, 0.19994296f, -0.33333236f);
    return z * p;
}

//: ndt_atan_tail_f64
// Approximates atan(t) / t - 1, where z is the square of t and at most a quarter.
NDT_INLINE double ndt_atan_tail_f64(double z) {
    double w = z * z;
    double even = ndt_quadratic_f64(w, -0.027463809643802073, -0.05122713371183708, -0.06663836955285163);
    even = ndt_cubic_f64(w, even, -0.09090896432352831, -0.14285714276587944, -0.33333333333332993);
    double odd = ndt_cubic_f64(w, 0.01013615348217454, 0.04188390562062871, 0.05858467037221639, 0.07692076658001418);
    odd = ndt_quadratic_f64(w, odd, 0.11111110667707097, 0.1999999999990564);
    return z * ndt_fused_f64(z, odd, even);
}

//: ndt_atan_T
// The angle is measured from the nearest of 0, pi / 4 and pi / 2.
NDT_INLINE TYPE ndt_atan_T(TYPE x) {
    TYPE a = LIBM(fabs)(x), above = a > 0.5f ? a - 1 : a, below = a > 0.5f ? a + 1 : 1, eighths = a > 0.5f ? 1 : 0;
    TYPE t = (a > 2 ? -1 : above) / (a > 2 ? a : below);
    return LIBM(copysign)(ndt_add_eighths_T(a > 2 ? 2 : eighths, t, t * ndt_atan_tail_T(t * t)), x);
}

//: ndt_atan2_T
// The angle is measured from the nearest axis or diagonal. Two infinities lie on a diagonal, and two zeros on an axis.
NDT_INLINE TYPE ndt_atan2_T(TYPE y, TYPE x) {
    TYPE across = LIBM(fabs)(x), up = LIBM(fabs)(y), side = LIBM(copysign)(1, x);
    TYPE small = up > across ? across : up, large = up > across ? up : across;
    TYPE scale = large > 1 ? 0.5f : 1; // so that the sum neither overflows nor loses a subnormal's last bit
    TYPE above = small <= large - small ? small : (small - large) * scale;
    TYPE below = small <= large - small ? large : ndt_fused_T(small, scale, large * scale);
    TYPE eighths = small <= large - small ? 0 : 1, t = above / below, turn = up > across ? -side : side;
    t = (small == large ? 0 : t) * turn;
    eighths = ndt_fused_T(eighths, turn, up > across ? 2 : ndt_fused_T(-2, side, 2));
    return LIBM(copysign)(ndt_add_eighths_T(eighths, t, t * ndt_atan_tail_T(t * t)), y);
}
