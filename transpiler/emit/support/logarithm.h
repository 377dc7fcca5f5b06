// Support code: logarithms, without branches.

//: ndt_log_parts_T
// A number is split as x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
typedef struct {
    TYPE e, f;
} ndt_log_parts_T;

//: ndt_split_log_f32
NDT_INLINE ndt_log_parts_f32 ndt_split_log_f32(float x) {
    const uint32_t root_half = 0x3f3504f3;
    float scale = x < 0x1p-126f ? 0x1p23f : 1;
    uint32_t bits = ndt_bits_f32(x * scale) + (0x3f800000 - root_half);
    float e = (float)(int32_t)((bits >> 23) - (ndt_bits_f32(scale) >> 23));
    return (ndt_log_parts_f32){e, ndt_from_bits_f32((bits & 0x7fffff) + root_half) - 1};
}

//: ndt_split_log_f64
NDT_INLINE ndt_log_parts_f64 ndt_split_log_f64(double x) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd;
    double scale = x < 0x1p-1022 ? 0x1p52 : 1;
    uint64_t bits = ndt_bits_f64(x * scale) + (0x3ff0000000000000 - root_half);
    double e = ndt_from_bits_f64(ndt_bits_f64(0x1.8p52) + (bits >> 52) - (ndt_bits_f64(scale) >> 52)) - 0x1.8p52;
    return (ndt_log_parts_f64){e, ndt_from_bits_f64((bits & 0xfffffffffffff) + root_half) - 1};
}

//: ndt_log_tail_f32
// Approximates log(1 + f) - f.
NDT_INLINE float ndt_log_tail_f32(float f) {
    float p = ndt_quartic_f32(f, 0.06971612f, -0.11479734f, 0.1168542f, -0.12425687f, 0.14249058f);
    p = ndt_quartic_f32(f, p, -0.16667803f, 0.20000716f, -0.24999997f, 0.3333333f);
    return f * f * ndt_fused_f32(f, p, -0.5f);
}

//: ndt_log_tail_f64
// Approximates log(1 + f) - f, where log(1 + f) = 2 atanh(s) and s = f / (2 + f).
NDT_INLINE double ndt_log_tail_f64(double f) {
    double s = f / (2 + f), z = s * s, half_square = 0.5 * f * f;
    double p = ndt_cubic_f64(z, 0.13086767009948175, 0.13268759668560612, 0.15386240205813478, 0.18181795630884753);
    p = ndt_quartic_f64(z, p, 0.2222222239180047, 0.2857142857080323, 0.4000000000000088, 0.6666666666666666);
    return ndt_fused_f64(s, ndt_fused_f64(z, p, half_square), -half_square);
}

//: ndt_log_edges_T
// Handles a logarithm's edge cases: returns y where x is positive and finite, and elsewhere the logarithm of x, which
// is then the same in any base.
NDT_INLINE TYPE ndt_log_edges_T(TYPE x, TYPE y) {
    y = x < INFINITY ? y : x;
    y = x < 0 ? NAN : y;
    return x == 0 ? -INFINITY : y;
}

//: ndt_log_less_f32
// Returns log(x) - less, where `less` is tiny.
NDT_INLINE float ndt_log_less_f32(float x, float less) {
    ndt_log_parts_f32 l = ndt_split_log_f32(x);
    float rest = ndt_log_tail_f32(l.f) + ndt_fused_f32(l.e, 1.4286068e-06f, -less);
    return ndt_log_edges_f32(x, ndt_fused_f32(l.e, 0.693145751953125f, l.f + rest));
}

//: ndt_log_less_f64
// Returns log(x) - less, where `less` is tiny.
NDT_INLINE double ndt_log_less_f64(double x, double less) {
    ndt_log_parts_f64 l = ndt_split_log_f64(x);
    ndt_pair_f64 sum = ndt_exact_sum_f64(l.e * 0x1.62e42feep-1, l.f);
    double rest = sum.low + ndt_fused_f64(l.e, 1.9082149292705877e-10, -less);
    return ndt_log_edges_f64(x, sum.high + (rest + ndt_log_tail_f64(l.f)));
}

//: ndt_log_T
NDT_INLINE TYPE ndt_log_T(TYPE x) {
    return ndt_log_less_T(x, 0);
}

//: ndt_log1p_T
// What rounding added to 1 + x is taken off again, at the logarithm's slope.
NDT_INLINE TYPE ndt_log1p_T(TYPE x) {
    TYPE sum = 1 + x, y = ndt_log_less_T(sum, (sum - 1 - x) / sum);
    return x == 0 ? x : y;
}

//: ndt_log2_T
// 1 / log(2) is taken as 1.5 less a little, and 1.5 f as f + f / 2, so that the large terms are exact.
NDT_INLINE TYPE ndt_log2_T(TYPE x) {
    ndt_log_parts_T l = ndt_split_log_T(x);
    ndt_pair_T sum = ndt_exact_sum_T(l.e, l.f);
    TYPE rest = ndt_fused_T(l.f, (TYPE)-0.05730495911103659, sum.low);
    rest = ndt_fused_T(ndt_log_tail_T(l.f), (TYPE)1.4426950408889634, rest);
    return ndt_log_edges_T(x, sum.high + ndt_fused_T(l.f, 0.5f, rest));
}

//: ndt_log10_T
// 1 / log(10) is taken as a half less a little, and log10(2) as a sum of two terms, so that the large terms are exact.
NDT_INLINE TYPE ndt_log10_T(TYPE x) {
    ndt_log_parts_T l = ndt_split_log_T(x);
    ndt_pair_T sum = ndt_exact_sum_T(l.e * 0x1.344p-2f, l.f / 2);
    TYPE rest = ndt_fused_T(l.e, (TYPE)4.605038981195214e-06, sum.low);
    rest = ndt_fused_T(l.f, (TYPE)-0.06570551809674817, rest);
    return ndt_log_edges_T(x, sum.high + ndt_fused_T(ndt_log_tail_T(l.f), (TYPE)0.4342944819032518, rest));
}
