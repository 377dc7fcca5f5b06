// Support code: powers and roots. Those for the CPU have no branches.

//: ndt_rsqrt_T
NDT_INLINE TYPE ndt_rsqrt_T(TYPE x) {
    return 1 / LIBM(sqrt)(x);
}

//: ndt_hypot_f32
NDT_INLINE float ndt_hypot_f32(float x, float y) {
    float length = (float)sqrt(ndt_fused_f64((double)x, x, (double)y * y));
    length = fabsf(x) == INFINITY ? INFINITY : length;
    return fabsf(y) == INFINITY ? INFINITY : length;
}

//: ndt_hypot_f64
// Scaling keeps the squares in range. One step of Newton's method makes the root exact where it can be.
NDT_INLINE double ndt_hypot_f64(double x, double y) {
    double a = fabs(x), b = fabs(y), large = a > b ? a : b, small = a > b ? b : a;
    double scale = large > 0x1p400 ? 0x1p-600 : 1;
    scale = large < 0x1p-400 ? 0x1p600 : scale;
    ndt_pair_f64 first = ndt_exact_product_f64(large * scale, large * scale);
    ndt_pair_f64 second = ndt_exact_product_f64(small * scale, small * scale);
    double root = sqrt(first.high + second.high);
    ndt_pair_f64 square = ndt_exact_product_f64(root, root);
    double lack = first.high - square.high + second.high + (first.low + second.low - square.low);
    double length = root + lack / ndt_fused_f64(2, root, 0x1p-1000); // never 0 / 0
    length *= ndt_from_bits_f64(2 * ndt_bits_f64(1) - ndt_bits_f64(scale));
    length = a == INFINITY ? INFINITY : length;
    return b == INFINITY ? INFINITY : length;
}

//: ndt_plain_power_T
// Returns x ** n by squaring. n is a constant from -16 to 16, so that the tests fold. A negative power starts from the
// inverse, which overflows only if the result does.
NDT_INLINE TYPE ndt_plain_power_T(TYPE x, int32_t n) {
    TYPE first = n < 0 ? 1 / x : x, second = first * first, fourth = second * second, eighth = fourth * fourth;
    n = n < 0 ? -n : n;
    TYPE power = (n & 1 ? first : 1) * (n & 2 ? second : 1) * (n & 4 ? fourth : 1) * (n & 8 ? eighth : 1);
    return n & 16 ? eighth * eighth : power;
}

//: ndt_whole_power_f32
// Returns x ** n. n is a small constant, so that the loop unrolls.
NDT_INLINE float ndt_whole_power_f32(float x, int32_t n) {
    double power = 1;
    for (int32_t i = 0; i < (n < 0 ? -n : n); i++) power *= x;
    return (float)(n < 0 ? 1 / power : power);
}

//: ndt_whole_power_f64
// Returns x ** n. n is a small constant of -1 or more, so that the loop unrolls.
NDT_INLINE double ndt_whole_power_f64(double x, int32_t n) {
    if (n <= 0) return n ? 1 / x : 1;
    ndt_pair_f64 power = {fabs(x), 0};
    for (int32_t i = 1; i < n; i++) {
        ndt_pair_f64 product = ndt_exact_product_f64(power.high, fabs(x));
        double low = i > 1 ? ndt_fused_f64(power.low, fabs(x), product.low) : product.low;
        power = ndt_exact_sum_f64(product.high, fabs(low) < INFINITY ? low : 0); // an overflow leaves no valid low term
    }
    return n & 1 ? copysign(power.high, x) : power.high;
}

//: ndt_pow_edges_T
// Returns x ** y, given size = exp(y log |x|), by applying the sign and the edge cases.
NDT_INLINE TYPE ndt_pow_edges_T(TYPE x, TYPE y, TYPE size) {
    size = LIBM(fabs)(x) == 1 ? 1 : size;
    size = y == 0 ? 1 : size;
    TYPE whole = LIBM(rint)(y / 2) == y / 2 ? size : LIBM(copysign)(size, x);
    TYPE fractional = x < 0 ? NAN : size;
    fractional = x == -INFINITY ? size : fractional;
    return LIBM(rint)(y) == y ? whole : fractional;
}

//: ndt_pow_f32 cpu
// Computes 2^(y log2 |x|) in doubles, to about 33 bits, so a power that is a float comes out exact.
NDT_INLINE float ndt_pow_f32(float x, float y) {
    ndt_log_parts_f32 l = ndt_split_log_f32(fabsf(x));
    double f = l.f, s = f / (2 + f), z = s * s;
    double p = ndt_cubic_f64(z, 0.28291029768211035, 0.31990495717200884, 0.412209271321618, 0.5770779421656776);
    p = ndt_quadratic_f64(z, p, 0.9617966941140876, 2.8853900817778495);
    const double shift = 0x1.8p52;
    double t = y * ndt_fused_f64(s, p, ndt_log_edges_f32(fabsf(x), l.e));
    double shifted = t + shift, r = t - (shifted - shift), w = r * r;
    double even = ndt_quadratic_f64(w, 1.5196003370972807e-05, 0.0013333935769576253, 0.055504103650200635);
    even = ndt_fused_f64(even, w, 0.6931471807048691);
    double odd = ndt_quadratic_f64(w, 0.000154667700944319, 0.009618038080499498, 0.24022651067010486);
    float size = (float)(ndt_fused_f64(r, ndt_fused_f64(r, odd, even), 1) * ndt_two_to_f64(ndt_bits_f64(shifted)));
    size = (float)t > 200 ? INFINITY : size;
    return ndt_pow_edges_f32(x, y, (float)t < -200 ? 0 : size);
}

//: ndt_long_log
// Computes log(x) to about 66 bits, as e log(2) + 2 s + s^3 (2/3 + s^2 (2/5 + ...)), where s = f / (2 + f).
NDT_INLINE ndt_pair_f64 ndt_long_log(double x) {
    ndt_log_parts_f64 l = ndt_split_log_f64(x);
    ndt_pair_f64 s = ndt_pair_quotient_f64((ndt_pair_f64){l.f, 0}, ndt_exact_sum_f64(2, l.f));
    ndt_pair_f64 square = ndt_exact_product_f64(s.high, s.high), cube = ndt_exact_product_f64(square.high, s.high);
    double z = square.high, w = z * z;
    double even = ndt_cubic_f64(w, 0.11911163657568336, 0.1333576437978633, 0.1818181860593497, 0.2857142857143317);
    double odd = ndt_quadratic_f64(w, 0.11685017485844665, 0.15384572865054597, 0.2222222222000875);
    ndt_pair_f64 fifths = ndt_exact_product_f64(z, 0.4), series = ndt_exact_sum_f64(2.0 / 3, fifths.high);
    double lost = ndt_fused_f64(0.4, square.low, series.low + fifths.low);
    lost += ndt_fused_f64(-2.2204460492503132e-17, z, 3.700743415417188e-17);
    series = ndt_exact_sum_f64(series.high, ndt_fused_f64(w, ndt_fused_f64(z, odd, even), lost));
    cube.low = ndt_fused_f64(square.low, s.high, cube.low);
    ndt_pair_f64 tail = ndt_pair_product_f64(cube, series);
    ndt_pair_f64 head = ndt_exact_sum_f64(l.e * 0x1.62e42fefa38p-1, 2 * s.high);
    ndt_pair_f64 sum = ndt_exact_sum_f64(head.high, tail.high);
    // The series was of s.high alone, so s.low counts at its slope.
    double rest = ndt_fused_f64(2 * s.low, 1 + z + w, ndt_fused_f64(l.e, 5.497923018708371e-14, head.low));
    return (ndt_pair_f64){ndt_log_edges_f64(x, sum.high), rest + sum.low + tail.low};
}

//: ndt_long_exp
// Computes exp(high + low), with little more error than that of the last rounding.
NDT_INLINE double ndt_long_exp(ndt_pair_f64 x) {
    const double shift = 0x1.8p52;
    double shifted = ndt_fused_f64(x.high, 1.4426950408889634, shift), k = shifted - shift;
    double r = ndt_fused_f64(-k, 0x1.62e42fefa38p-1, x.high), low = ndt_fused_f64(-k, 5.497923018708371e-14, x.low);
    ndt_pair_f64 square = ndt_exact_product_f64(r, r), line = ndt_exact_sum_f64(1, r);
    ndt_pair_f64 sum = ndt_exact_sum_f64(line.high, 0.5 * square.high);
    double z = square.high;
    double even = ndt_quadratic_f64(z, 2.511272162828701e-08, 2.755723270815302e-06, 0.00019841269898789667);
    even = ndt_quadratic_f64(z, even, 0.008333333333315922, 0.16666666666666685);
    double odd = ndt_quadratic_f64(z, 2.0922109791113383e-09, 2.755725086669372e-07, 2.480158735006643e-05);
    odd = ndt_quadratic_f64(z, odd, 0.0013888888888873032, 0.041666666666666685);
    double rest = ndt_fused_f64(r * z, ndt_fused_f64(r, odd, even), ndt_fused_f64(0.5, square.low, line.low + sum.low));
    double y = ndt_times_two_to_f64(sum.high + ndt_fused_f64(sum.high + rest, low, rest), ndt_bits_f64(shifted));
    y = x.high > 710 ? INFINITY : y;
    return x.high < -746 ? 0 : y;
}

//: ndt_pow_f64 cpu
// The error is little over half a last place, so a power that is a double comes out exact.
NDT_INLINE double ndt_pow_f64(double x, double y) {
    ndt_pair_f64 logarithm = ndt_long_log(fabs(x)), product = ndt_exact_product_f64(y, logarithm.high);
    product.low = ndt_fused_f64(y, logarithm.low, product.low);
    return ndt_pow_edges_f64(x, y, ndt_long_exp(product));
}

//: ndt_multiply_pairs
// Multiplies high + low, in place, by another such sum, to about 100 bits.
NDT_DEVICE void ndt_multiply_pairs(double *high, double *low, double other_high, double other_low) {
    double product = __dmul_rn(*high, other_high);
    double lost = fma(*high, other_high, -product) + fma(*high, other_low, *low * other_high);
    *high = product + lost;
    *low = lost - (*high - product);
}

//: ndt_pow_f64 cuda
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

//: ndt_pow_f32 cuda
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
