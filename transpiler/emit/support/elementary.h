// Support code: elementary functions. On the CPU libm's are calls, which stop a loop from vectorising; these have no
// branches and no tables. Each polynomial is a Chebyshev fit on the range that the reduction before it leaves.

//: ndt_rsqrt_T
NDT_INLINE TYPE ndt_rsqrt_T(TYPE x) {
    return 1 / LIBM(sqrt)(x);
}

//: ndt_exp_f32
// exp(x) = 2^k exp(r). Adding `shift` rounds to a whole number, and leaves it in the low bits.
NDT_INLINE float ndt_exp_f32(float x) {
    const float shift = 0x1.8p23f;
    float shifted = x * 1.442695f + shift, k = shifted - shift;
    float r = x - k * 0.693145751953125f - k * 1.4286068e-06f;
    float p = (((0.0013926184f * r + 0.008363179f) * r + 0.041666556f) * r + 0.16666576f) * r + 0.5f;
    // 2^k comes as two factors, since it may be too large or too small for one float.
    uint32_t biased = ndt_bits_f32(shifted) - ndt_bits_f32(shift) + 2 * 127, half = biased >> 1;
    float y = (1 + (r + r * r * p)) * ndt_from_bits_f32(half << 23) * ndt_from_bits_f32((biased - half) << 23);
    y = x > 89 ? INFINITY : y;
    return x < -104 ? 0 : y;
}

//: ndt_exp_f64
// exp(x) = 2^k exp(r). Adding `shift` rounds to a whole number, and leaves it in the low bits.
NDT_INLINE double ndt_exp_f64(double x) {
    const double shift = 0x1.8p52;
    double shifted = x * 1.4426950408889634 + shift, k = shifted - shift;
    double high = x - k * 0x1.62e42feep-1, low = k * -1.9082149292705877e-10, r = high + low;
    double p = (2.0914686968086876e-09 * r + 2.5105217004720745e-08) * r + 2.75572736431103e-07;
    p = ((p * r + 2.7557255400206422e-06) * r + 2.4801587325547743e-05) * r + 0.00019841269874820627;
    p = ((p * r + 0.0013888888888883748) * r + 0.008333333333326136) * r + 0.04166666666666667;
    p = (p * r + 0.1666666666666667) * r + 0.5;
    double sum = 1 + high, lost = 1 - sum + high;
    // 2^k comes as two factors, since it may be too large or too small for one double.
    uint64_t biased = ndt_bits_f64(shifted) - ndt_bits_f64(shift) + 2 * 1023, half = biased >> 1;
    double y =
        (sum + (lost + (low + r * r * p))) * ndt_from_bits_f64(half << 52) * ndt_from_bits_f64((biased - half) << 52);
    y = x > 710 ? INFINITY : y;
    return x < -746 ? 0 : y;
}

//: ndt_log_f32
// x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
NDT_INLINE float ndt_log_f32(float x) {
    const uint32_t root_half = 0x3f3504f3;
    float scale = x < 0x1p-126f ? 0x1p23f : 1;
    uint32_t bits = ndt_bits_f32(x * scale) + (0x3f800000 - root_half);
    float e = (float)(int32_t)((bits >> 23) - (ndt_bits_f32(scale) >> 23));
    float f = ndt_from_bits_f32((bits & 0x7fffff) + root_half) - 1;
    float p = (((0.06971612f * f - 0.11479734f) * f + 0.1168542f) * f - 0.12425687f) * f + 0.14249058f;
    p = (((p * f - 0.16667803f) * f + 0.20000716f) * f - 0.24999997f) * f + 0.3333333f;
    float y = e * 0.693145751953125f + (f + (f * f * (f * p - 0.5f) + e * 1.4286068e-06f));
    y = x < INFINITY ? y : x;
    y = x < 0 ? NAN : y;
    return x == 0 ? -INFINITY : y;
}

//: ndt_log_f64
// x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2); and log(1 + f) = 2 atanh(s), where s = f / (2 + f).
NDT_INLINE double ndt_log_f64(double x) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd;
    double scale = x < 0x1p-1022 ? 0x1p52 : 1;
    uint64_t bits = ndt_bits_f64(x * scale) + (0x3ff0000000000000 - root_half);
    double e = ndt_from_bits_f64(ndt_bits_f64(0x1.8p52) + (bits >> 52) - (ndt_bits_f64(scale) >> 52)) - 0x1.8p52;
    double f = ndt_from_bits_f64((bits & 0xfffffffffffff) + root_half) - 1;
    double s = f / (2 + f), z = s * s, half_square = 0.5 * f * f;
    double p = ((0.13086767009948175 * z + 0.13268759668560612) * z + 0.15386240205813478) * z + 0.18181795630884753;
    p = (((p * z + 0.2222222239180047) * z + 0.2857142857080323) * z + 0.4000000000000088) * z + 0.6666666666666666;
    double high = e * 0x1.62e42feep-1, sum = high + f, lost = high - sum + f;
    double y = sum + (lost + (s * (half_square + z * p) + e * 1.9082149292705877e-10) - half_square);
    y = x < INFINITY ? y : x;
    y = x < 0 ? NAN : y;
    return x == 0 ? -INFINITY : y;
}

//: ndt_tanh_f32
NDT_INLINE float ndt_tanh_f32(float x) {
    float a = fabsf(x), z = x * x;
    float p = (((-0.006096714f * z + 0.02099718f) * z - 0.053850908f) * z + 0.1333277f) * z - 0.33333328f;
    float near_zero = a + a * z * p, far = 1 - 2 / (ndt_exp_f32(2 * a) + 1);
    return copysignf(a < 0.625f ? near_zero : far, x);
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

//: ndt_multiply_pairs
// high + low becomes its product with another such sum, to about 100 bits.
NDT_DEVICE void ndt_multiply_pairs(double *high, double *low, double other_high, double other_low) {
    double product = __dmul_rn(*high, other_high);
    double lost = fma(*high, other_high, -product) + fma(*high, other_low, *low * other_high);
    *high = product + lost;
    *low = lost - (*high - product);
}

//: ndt_pow_f64
// CUDA's pow can miss a power that is exact, such as 128 ** -2. So a small whole exponent is multiplied out.
NDT_INLINE double ndt_pow_f64(double x, double y) {
#ifdef __CUDA_ARCH__
    if (fabs(y) <= 1024 && y == rint(y)) {
        double high = 1, low = 0;
        for (int count = (int)fabs(y), bit = 31 - __clz(count); bit >= 0; bit--) {
            ndt_multiply_pairs(&high, &low, high, low);
            if (count >> bit & 1) ndt_multiply_pairs(&high, &low, x, 0);
        }
        double inverse = 1 / high;
        if (fabs(high) > 0x1p-900 && fabs(high) < 0x1p900)
            return y >= 0 ? high : fma(inverse, fma(-inverse, high, 1.0) - inverse * low, inverse);
    }
#endif
    return pow(x, y);
}

//: ndt_pow_f32
NDT_INLINE float ndt_pow_f32(float x, float y) {
#ifdef __CUDA_ARCH__
    if (fabsf(y) <= 1024 && y == rintf(y)) {
        double power = 1, factor = x;
        for (int count = (int)fabsf(y); count; count >>= 1, factor *= factor)
            if (count & 1) power *= factor;
        return (float)(y >= 0 ? power : 1 / power);
    }
#endif
    return powf(x, y);
}
