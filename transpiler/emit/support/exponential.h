// Support code: exponential and hyperbolic functions. On the CPU libm's are calls, which stop a loop from vectorising;
// these, and those of the other families, have no branches. Each polynomial is a near-minimax fit on the range that the
// reduction before it leaves. A long one is split into even and odd terms, which halves the wait for its result.

//: ndt_two_to_f32
// Returns 2^k. Only the low bits of k count.
NDT_INLINE float ndt_two_to_f32(uint32_t k) {
    return ndt_from_bits_f32((k + 127) << 23);
}

//: ndt_two_to_f64
// Returns 2^k. Only the low bits of k count.
NDT_INLINE double ndt_two_to_f64(uint64_t k) {
    return ndt_from_bits_f64((k + 1023) << 52);
}

//: ndt_times_two_to_T
// Returns x * 2^k. The power comes as two factors, since it may be too large or too small for one.
NDT_INLINE TYPE ndt_times_two_to_T(TYPE x, WORD k) {
    return x * ndt_two_to_T(k >> 1) * ndt_two_to_T(k - (k >> 1));
}

//: ndt_exp_parts_T
// These terms give exp(x) = 2^k (1 + r + odd + even), and exp(-x) = 2^-k (1 - r - odd + even).
typedef struct {
    WORD k;
    TYPE r, odd, even;
} ndt_exp_parts_T;

//: ndt_split_exp_f32
// Splits exp(x - less) into its terms, where `less` is tiny. Adding `shift` rounds to a whole number, and leaves it in
// the low bits.
NDT_INLINE ndt_exp_parts_f32 ndt_split_exp_f32(float x, float less) {
    const float shift = 0x1.8p23f;
    float shifted = ndt_fused_f32(x, 1.442695f, shift), k = shifted - shift;
    float high = ndt_fused_f32(-k, 0.693145751953125f, x), low = ndt_fused_f32(k, -1.4286068e-06f, -less);
    float r = high + low, z = r * r;
    float odd = ndt_fused_f32(0.008366697f, z, 0.16666542f);
    float even = ndt_quadratic_f32(z, 0.0013935775f, 0.041666456f, 0.5f);
    return (ndt_exp_parts_f32){ndt_bits_f32(shifted), high, ndt_fused_f32(r * z, odd, low), z * even};
}

//: ndt_split_exp_f64
// Splits exp(x - less) into its terms, where `less` is tiny. Adding `shift` rounds to a whole number, and leaves it in
// the low bits.
NDT_INLINE ndt_exp_parts_f64 ndt_split_exp_f64(double x, double less) {
    const double shift = 0x1.8p52;
    double shifted = ndt_fused_f64(x, 1.4426950408889634, shift), k = shifted - shift;
    double high = ndt_fused_f64(-k, 0x1.62e42feep-1, x), low = ndt_fused_f64(k, -1.9082149292705877e-10, -less);
    double r = high + low, z = r * r;
    double odd = ndt_quadratic_f64(z, 2.510921430391722e-08, 2.755724370260274e-06, 0.00019841269886631266);
    odd = ndt_quadratic_f64(z, odd, 0.008333333333321428, 0.16666666666666677);
    double even = ndt_quadratic_f64(z, 2.092174613244908e-09, 2.755725188052323e-07, 2.4801587349152196e-05);
    even = ndt_cubic_f64(z, even, 0.0013888888888873296, 0.041666666666666685, 0.5);
    return (ndt_exp_parts_f64){ndt_bits_f64(shifted), high, ndt_fused_f64(r * z, odd, low), z * even};
}

//: ndt_exp_f32
// Computes exp(x) as 2^k exp(r). Adding `shift` rounds to a whole number, and leaves it in the low bits. Those bits
// hold k and the biases of its two factors, so that they become exponents with no addition.
NDT_INLINE float ndt_exp_f32(float x) {
    const float shift = 0x1.8p23f + 2 * 127;
    float shifted = ndt_fused_f32(x, 1.442695f, shift), k = shifted - shift;
    float r = ndt_fused_f32(-k, 1.4286068e-06f, ndt_fused_f32(-k, 0.693145751953125f, x));
    float p = ndt_quartic_f32(r, 0.0013926184f, 0.008363179f, 0.041666556f, 0.16666576f, 0.5f);
    float reduced = ndt_quadratic_f32(r, p, 1, 1);
    uint32_t power = ndt_bits_f32(shifted);
    float y = reduced * ndt_from_bits_f32(power >> 1 << 23) * ndt_from_bits_f32((power - (power >> 1)) << 23);
    y = x > 89 ? INFINITY : y;
    return x < -104 ? 0 : y;
}

//: ndt_exp_f64
NDT_INLINE double ndt_exp_f64(double x) {
    ndt_exp_parts_f64 e = ndt_split_exp_f64(x, 0);
    ndt_pair_f64 sum = ndt_exact_sum_f64(1, e.r);
    double y = ndt_times_two_to_f64(sum.high + (sum.low + e.odd + e.even), e.k);
    y = x > 710 ? INFINITY : y;
    return x < -746 ? 0 : y;
}

//: ndt_exp2_f32
NDT_INLINE float ndt_exp2_f32(float x) {
    const float shift = 0x1.8p23f;
    float shifted = x + shift, r = x - (shifted - shift);
    float p = ndt_quartic_f32(r, 0.00015199561f, 0.001339147f, 0.009618996f, 0.055503584f, 0.24022643f);
    p = ndt_fused_f32(p, r, 0.6931472f);
    float y = ndt_times_two_to_f32(ndt_fused_f32(r, p, 1), ndt_bits_f32(shifted));
    y = x > 128 ? INFINITY : y;
    return x < -151 ? 0 : y;
}

//: ndt_exp2_f64
NDT_INLINE double ndt_exp2_f64(double x) {
    const double shift = 0x1.8p52;
    double shifted = x + shift, r = x - (shifted - shift), z = r * r;
    double even = ndt_quadratic_f64(z, 7.07330687309453e-09, 1.321543836501088e-06, 0.0001540353045008732);
    even = ndt_quadratic_f64(z, even, 0.009618129107600657, 0.2402265069591011);
    double odd = ndt_quadratic_f64(z, 4.439609954747177e-10, 1.0178155420226235e-07, 1.5252733643838616e-05);
    odd = ndt_quadratic_f64(z, odd, 0.001333355814653808, 0.05550410866482174);
    double rest = ndt_fused_f64(r, 0.6931471805599453, z * ndt_fused_f64(r, odd, even));
    double y = ndt_times_two_to_f64(1 + rest, ndt_bits_f64(shifted));
    y = x > 1024 ? INFINITY : y;
    return x < -1076 ? 0 : y;
}

//: ndt_expm1_T
// Half the result is computed first, since 2^k may overflow where the result does not.
NDT_INLINE TYPE ndt_expm1_T(TYPE x) {
    ndt_exp_parts_T e = ndt_split_exp_T(x, 0);
    TYPE half = ndt_two_to_T(e.k - 1);
    ndt_pair_T sum = ndt_exact_sum_T(half - 0.5f, half * e.r);
    TYPE y = 2 * (sum.high + ndt_fused_T(half, e.odd + e.even, sum.low));
    y = x > (sizeof x == 4 ? 89 : 710) ? INFINITY : y;
    y = x < -40 ? -1 : y;
    return LIBM(fabs)(x) < 0x1p-60f ? x : y;
}

//: ndt_sinh_T
// Half the result is computed first, since 2^(k - 1) may overflow where the result does not.
NDT_INLINE TYPE ndt_sinh_T(TYPE x) {
    TYPE a = LIBM(fabs)(x);
    ndt_exp_parts_T e = ndt_split_exp_T(a, 0);
    TYPE up = ndt_two_to_T(e.k - 2), down = a < 40 ? ndt_two_to_T(-e.k - 2) : 0;
    ndt_pair_T sum = ndt_exact_sum_T(up - down, up * e.r);
    TYPE rest = ndt_fused_T(up - down, e.even, ndt_fused_T(up + down, e.odd, sum.low));
    TYPE y = 2 * (sum.high + ndt_fused_T(down, e.r, rest));
    y = a > (sizeof x == 4 ? 89.5f : 710.5f) ? INFINITY : y;
    return LIBM(copysign)(a < 0x1p-60f ? a : y, x);
}

//: ndt_cosh_T
// Half the result is computed first, since 2^(k - 1) may overflow where the result does not.
NDT_INLINE TYPE ndt_cosh_T(TYPE x) {
    TYPE a = LIBM(fabs)(x);
    ndt_exp_parts_T e = ndt_split_exp_T(a, 0);
    TYPE up = ndt_two_to_T(e.k - 2), down = a < 40 ? ndt_two_to_T(-e.k - 2) : 0;
    TYPE rest = down + ndt_fused_T(up - down, e.odd, (up + down) * e.even);
    TYPE y = 2 * (up + ndt_fused_T(up - down, e.r, rest));
    return a > (sizeof x == 4 ? 89.5f : 710.5f) ? INFINITY : y;
}

//: ndt_tanh_f32
// Away from zero tanh is 1 - 2 / (exp(2a) + 1), with exp(2a) = 2^k up / down, so that one division serves for both.
NDT_INLINE float ndt_tanh_f32(float x) {
    float a = fabsf(x), z = x * x;
    float p = ndt_quartic_f32(z, -0.006096714f, 0.02099718f, -0.053850908f, 0.1333277f, -0.33333328f);
    const float shift = 0x1.8p23f + 127; // leaves the exponent of 2^k in the low bits
    float shifted = ndt_fused_f32(a, 2.88539f, shift), r = ndt_fused_f32(shifted - shift, -0.34657359f, a), w = r * r;
    float odd = ndt_fused_f32(0.066581644f, w, 1), even = ndt_fused_f32(0.39991468f, w, 1);
    float up = ndt_fused_f32(r, odd, even), down = ndt_fused_f32(-r, odd, even);
    float far = ndt_fused_f32(-2, down / ndt_fused_f32(ndt_from_bits_f32(ndt_bits_f32(shifted) << 23), up, down), 1);
    far = a > 10 ? 1 : far;
    return copysignf(a < 0.625f ? ndt_fused_f32(a * z, p, a) : far, x);
}

//: ndt_tanh_f64
NDT_INLINE double ndt_tanh_f64(double x) {
    double a = fabs(x), z = x * x;
    double p = ndt_quadratic_f64(z, 6.485163482793113e-06, -3.12011014257974e-05, 9.257116129556769e-05);
    p = ndt_cubic_f64(z, p, -0.0002375906496055562, 0.0005896606577757043, -0.0014557754120478055);
    p = ndt_cubic_f64(z, p, 0.0035921217511549622, -0.008863235103240878, 0.021869488519008305);
    p = ndt_cubic_f64(z, p, -0.05396825396789699, 0.13333333333333042, -0.3333333333333333);
    double near_zero = ndt_fused_f64(a * z, p, a), far = 1 - 2 / (ndt_exp_f64(2 * a) + 1);
    return copysign(a < 0.625 ? near_zero : far, x);
}
