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
    float shifted = x * 1.442695f + shift, k = shifted - shift;
    float high = x - k * 0.693145751953125f, low = k * -1.4286068e-06f - less, r = high + low, z = r * r;
    float odd = 0.008366697f * z + 0.16666542f;
    float even = (0.0013935775f * z + 0.041666456f) * z + 0.5f;
    return (ndt_exp_parts_f32){ndt_bits_f32(shifted), high, low + r * z * odd, z * even};
}

//: ndt_split_exp_f64
// Splits exp(x - less) into its terms, where `less` is tiny. Adding `shift` rounds to a whole number, and leaves it in
// the low bits.
NDT_INLINE ndt_exp_parts_f64 ndt_split_exp_f64(double x, double less) {
    const double shift = 0x1.8p52;
    double shifted = x * 1.4426950408889634 + shift, k = shifted - shift;
    double high = x - k * 0x1.62e42feep-1, low = k * -1.9082149292705877e-10 - less, r = high + low, z = r * r;
    double odd = (2.510921430391722e-08 * z + 2.755724370260274e-06) * z + 0.00019841269886631266;
    odd = (odd * z + 0.008333333333321428) * z + 0.16666666666666677;
    double even = (2.092174613244908e-09 * z + 2.755725188052323e-07) * z + 2.4801587349152196e-05;
    even = ((even * z + 0.0013888888888873296) * z + 0.041666666666666685) * z + 0.5;
    return (ndt_exp_parts_f64){ndt_bits_f64(shifted), high, low + r * z * odd, z * even};
}

//: ndt_exp_f32
// Computes exp(x) as 2^k exp(r). Adding `shift` rounds to a whole number, and leaves it in the low bits. Those bits
// hold k and the biases of its two factors, so that they become exponents with no addition.
NDT_INLINE float ndt_exp_f32(float x) {
    const float shift = 0x1.8p23f + 2 * 127;
    float shifted = x * 1.442695f + shift, k = shifted - shift;
    float r = x - k * 0.693145751953125f - k * 1.4286068e-06f;
    float p = (((0.0013926184f * r + 0.008363179f) * r + 0.041666556f) * r + 0.16666576f) * r + 0.5f;
    float reduced = (p * r + 1) * r + 1;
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
    float p = (((0.00015199561f * r + 0.001339147f) * r + 0.009618996f) * r + 0.055503584f) * r + 0.24022643f;
    p = p * r + 0.6931472f;
    float y = ndt_times_two_to_f32(1 + r * p, ndt_bits_f32(shifted));
    y = x > 128 ? INFINITY : y;
    return x < -151 ? 0 : y;
}

//: ndt_exp2_f64
NDT_INLINE double ndt_exp2_f64(double x) {
    const double shift = 0x1.8p52;
    double shifted = x + shift, r = x - (shifted - shift), z = r * r;
    double even = (7.07330687309453e-09 * z + 1.321543836501088e-06) * z + 0.0001540353045008732;
    even = (even * z + 0.009618129107600657) * z + 0.2402265069591011;
    double odd = (4.439609954747177e-10 * z + 1.0178155420226235e-07) * z + 1.5252733643838616e-05;
    odd = (odd * z + 0.001333355814653808) * z + 0.05550410866482174;
    double y = ndt_times_two_to_f64(1 + (r * 0.6931471805599453 + z * (even + r * odd)), ndt_bits_f64(shifted));
    y = x > 1024 ? INFINITY : y;
    return x < -1076 ? 0 : y;
}

//: ndt_expm1_T
// Half the result is computed first, since 2^k may overflow where the result does not.
NDT_INLINE TYPE ndt_expm1_T(TYPE x) {
    ndt_exp_parts_T e = ndt_split_exp_T(x, 0);
    TYPE half = ndt_two_to_T(e.k - 1);
    ndt_pair_T sum = ndt_exact_sum_T(half - 0.5f, half * e.r);
    TYPE y = 2 * (sum.high + (sum.low + half * (e.odd + e.even)));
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
    TYPE y = 2 * (sum.high + (down * e.r + (sum.low + (up + down) * e.odd + (up - down) * e.even)));
    y = a > (sizeof x == 4 ? 89.5f : 710.5f) ? INFINITY : y;
    return LIBM(copysign)(a < 0x1p-60f ? a : y, x);
}

//: ndt_cosh_T
// Half the result is computed first, since 2^(k - 1) may overflow where the result does not.
NDT_INLINE TYPE ndt_cosh_T(TYPE x) {
    TYPE a = LIBM(fabs)(x);
    ndt_exp_parts_T e = ndt_split_exp_T(a, 0);
    TYPE up = ndt_two_to_T(e.k - 2), down = a < 40 ? ndt_two_to_T(-e.k - 2) : 0;
    TYPE y = 2 * (up + ((up - down) * e.r + (down + ((up - down) * e.odd + (up + down) * e.even))));
    return a > (sizeof x == 4 ? 89.5f : 710.5f) ? INFINITY : y;
}

//: ndt_tanh_f32
// Away from zero tanh is 1 - 2 / (exp(2a) + 1), with exp(2a) = 2^k up / down, so that one division serves for both.
NDT_INLINE float ndt_tanh_f32(float x) {
    float a = fabsf(x), z = x * x;
    float p = (((-0.006096714f * z + 0.02099718f) * z - 0.053850908f) * z + 0.1333277f) * z - 0.33333328f;
    const float shift = 0x1.8p23f + 127; // leaves the exponent of 2^k in the low bits
    float shifted = a * 2.88539f + shift, r = a - (shifted - shift) * 0.34657359f, w = r * r;
    float odd = 0.066581644f * w + 1, even = 0.39991468f * w + 1, up = even + r * odd, down = even - r * odd;
    float far = 1 - 2 * (down / (ndt_from_bits_f32(ndt_bits_f32(shifted) << 23) * up + down));
    far = a > 10 ? 1 : far;
    return copysignf(a < 0.625f ? a + a * z * p : far, x);
}

//: ndt_tanh_f64
NDT_INLINE double ndt_tanh_f64(double x) {
    double a = fabs(x), z = x * x;
    double p = (6.485163482793113e-06 * z - 3.12011014257974e-05) * z + 9.257116129556769e-05;
    p = ((p * z - 0.0002375906496055562) * z + 0.0005896606577757043) * z - 0.0014557754120478055;
    p = ((p * z + 0.0035921217511549622) * z - 0.008863235103240878) * z + 0.021869488519008305;
    p = ((p * z - 0.05396825396789699) * z + 0.13333333333333042) * z - 0.3333333333333333;
    double near_zero = a + a * z * p, far = 1 - 2 / (ndt_exp_f64(2 * a) + 1);
    return copysign(a < 0.625 ? near_zero : far, x);
}
