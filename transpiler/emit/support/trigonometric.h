// Support code: sine, cosine and tangent, without branches. An angle is reduced as a number of turns, x / 2 pi. The
// larger x is, the more leading bits of 1 / 2 pi give only whole turns, so each size of x has its own window of bits.

//: ndt_angle
// A reduced angle is a count of quarter turns, of which the low two bits matter, and the rest in radians, up to about
// pi / 4 either way.
typedef struct {
    uint64_t quarters;
    ndt_pair_f64 rest;
} ndt_angle;

//: ndt_reduce_angle_f32
// All terms of a window but the last have 29 bits, so their products with a float are exact.
NDT_INLINE ndt_angle ndt_reduce_angle_f32(float size) {
    double a = size;
    bool large = (int64_t)ndt_bits_f64(a) >= (int64_t)ndt_bits_f64(0x1p84); // gcc would compare floats, and widen that
    double first = large ? 0x1.3f84ebp-63 : 0x1.45f306ep-3, second = large ? -0x1.7056591p-93 : -0x1.b1bbeaep-34;
    double third = large ? -0x1.f924eb4p-125 : 0x1.3f84ebp-63,
           fourth = large ? -0x1.3361de37df00dp-153 : -0x1.70565911f924fp-93;
    double high = ndt_fused_f64(a, first, -rint(a * first)), low = ndt_fused_f64(a, second, -rint(a * second));
    const double shift = 0x1.8p50; // adding it rounds to quarters, and leaves them in the low bits
    double shifted = ndt_fused_f64(a, third, high + low) + shift;
    double turns = ndt_fused_f64(a, fourth, ndt_fused_f64(a, third, high - (shifted - shift) + low));
    return (ndt_angle){ndt_bits_f64(shifted), {turns * 6.283185307179586, 0}};
}

//: ndt_turn_windows
// Row n is 2^(32 n) / 2 pi, less a multiple of 2^52, in four terms that each have the next 53 bits.
static const double ndt_turn_windows[32 * 4] = {
    0,
    0x1.45f306dc9c882p-3,
    0x1.4a7f09d5f47d4p-56,
    0x1.a6ee06db14acdp-109,
    0x1.45f306dcp29,
    0x1.391054a7f09d4p-4,
    0x1.f47d4d377036ep-56,
    -0x1.d6a66c3bc6fbep-110,
    -0x1.9f246c6efab58p48,
    -0x1.ec541705659p-9,
    -0x1.1f924eb53361cp-57,
    -0x1.e37df00d74e2ap-109,
    0x1.054a7f09d5f48p48,
    -0x1.596447e493aep-7,
    0x1.664f10e4107fap-56,
    -0x1.74e2a10a21d4fp-109,
    -0x1.8a82e0acb224p50,
    0x1.b6c52b3278872p-3,
    0x1.07f9458eaf7ap-60,
    0x1.de2b0db92371dp-109,
    -0x1.6447e493ad4ccp49,
    -0x1.8778df7c035d4p-3,
    0x1.d5ef5de2b0db8p-57,
    0x1.2371d2126e97p-109,
    -0x1.d6a66c3bc6fbep50,
    -0x1.ae9c5421444p-10,
    0x1.586dc91b8e90ap-56,
    -0x1.9168ffcdb688bp-109,
    0x1.c820ff28b1d6p47,
    -0x1.0a21d4f246dc8p-5,
    -0x1.c5bdb22d1ff98p-58,
    -0x1.b688afb1736f2p-109,
    0x1.163abdebbc562p50,
    -0x1.236e4716f6c8cp-4,
    0x1.700324977505p-57,
    -0x1.736f180f10a72p-109,
    -0x1.0ea79236e4718p48,
    0x1.09374b801924cp-4,
    -0x1.15f62e6de302p-58,
    0x1.deb1cb129a73fp-110,
    -0x1.b91c5bdb22d2p50,
    0x1.924bba827464p-8,
    0x1.0e7f0ef58e588p-57,
    0x1.4d39f74411afbp-109,
    0x1.ba5c00c925dd4p49,
    0x1.3a32439fc3bep-7,
    -0x1.38d3b5963045ep-56,
    0x1.1afa975da2427p-113,
    0x1.25dd413a32438p49,
    0x1.fc3bd63962534p-3,
    0x1.cfba208d7d4bap-56,
    0x1.da24274ce3813p-109,
    0x1.1921cfe1deb1cp50,
    0x1.62534e7dd1046p-3,
    0x1.7d4baed1213a6p-56,
    0x1.c7026b45f7e41p-110,
    0x1.deb1cb129a73ep50,
    0x1.d1046bea5d768p-3,
    0x1.213a671c09ad2p-56,
    -0x1.040df633714e3p-109,
    -0x1.658c1177dca0ap50,
    -0x1.a28976f62cc72p-3,
    0x1.35a2fbf209ccp-61,
    0x1.1d639835339f5p-110,
    0x1.1afa975da242p47,
    0x1.d338e04d68bfp-3,
    -0x1.bec66e29c67c8p-58,
    -0x1.66305b1bdd03ap-109,
    -0x1.2edec598e3f68p48,
    0x1.68befc827323ap-3,
    0x1.8e60d4ce7d272p-56,
    0x1.17e2ef7e4a0ecp-112,
    0x1.c7026b45f7e42p50,
    -0x1.8cdc538cf9598p-3,
    -0x1.82d8dee81d108p-56,
    -0x1.b5f13801da001p-112,
    0x1.f7e413991d63ap50,
    -0x1.f2b3182d8dee8p-4,
    -0x1.d1081b5f138p-60,
    -0x1.da00087e99fcp-112,
    0x1.1d639835339f4p50,
    0x1.3908bf177bf26p-3,
    -0x1.f13801da00088p-56,
    0x1.6603fbcbc462dp-112,
    0x1.339f49c845f8cp50,
    -0x1.081b5f13801dcp-4,
    0x1.fff7816603fbcp-56,
    0x1.788c5ad05369p-109,
    0x1.17e2ef7e4a0fp48,
    -0x1.c00ed00043f4cp-3,
    -0x1.fc04343b9d298p-56,
    0x1.4da3eda6cfd9ep-111,
    -0x1.b5f13801dap48,
    -0x1.0fd33f8086878p-5,
    0x1.8b5a0a6d1f6dp-58,
    0x1.b3f6793e584dcp-109,
    -0x1.da00087e99fcp48,
    -0x1.0d0ee74a5f59p-6,
    -0x1.704964c0986cp-57,
    -0x1.a7b24585ce04dp-109,
    0x1.6603fbcbc463p48,
    -0x1.4beb25c12593p-3,
    -0x1.30d834f648b08p-58,
    -0x1.ce04cb0d00ae9p-109,
    -0x1.0ee74a5f592ep50,
    -0x1.25930261b069ep-3,
    -0x1.922c2e7026586p-56,
    -0x1.00ae9456c229cp-109,
    0x1.4da3eda6cfdap49,
    -0x1.b069ec9161738p-3,
    -0x1.32c3402ba516p-59,
    0x1.3dd63f5f2f8bep-109,
    -0x1.30261b069ec9p49,
    -0x1.61738132c3402p-3,
    -0x1.74a2b6114e05p-56,
    -0x1.a0e84c2f8c608p-110,
    0x1.6136e9e8c7eccp49,
    0x1.3cbfd45aea4f8p-3,
    -0x1.4e050683a130cp-56,
    0x1.ce7de294a4baap-112,
    0x1.8fd9a797fa8b8p48,
    -0x1.15b08a7028342p-3,
    0x1.7b3d0739f78a8p-58,
    -0x1.6b68aca025027p-109,
    0x1.fea2d7527bac8p50,
    -0x1.41a0e84c2f8cp-6,
    -0x1.821d6b5b4565p-56,
    -0x1.2813b81ca8bdfp-112,
};

//: ndt_reduce_angle_f64
// A double can come within 2^-64 of a quarter turn, so the sums keep what they lose.
NDT_INLINE ndt_angle ndt_reduce_angle_f64(double size) {
    uint64_t row = ndt_bits_f64(size + 2) >> 57 & 31;
    double a = size * ndt_two_to_f64(-32 * row);
    ndt_pair_f64 first = ndt_exact_product_f64(a, ndt_turn_windows[4 * row]);
    ndt_pair_f64 second = ndt_exact_product_f64(a, ndt_turn_windows[4 * row + 1]);
    ndt_pair_f64 third = ndt_exact_product_f64(a, ndt_turn_windows[4 * row + 2]);
    const double shift = 0x1.8p50; // adding it rounds to quarters, and leaves them in the low bits
    double turns = first.high - rint(first.high), shifted = turns + (first.low + second.high) + shift;
    ndt_pair_f64 s1 = ndt_exact_sum_f64(turns - (shifted - shift), first.low);
    ndt_pair_f64 s2 = ndt_exact_sum_f64(s1.high, second.high), s3 = ndt_exact_sum_f64(s2.high, second.low);
    ndt_pair_f64 s4 = ndt_exact_sum_f64(s3.high, third.high), turn = {6.283185307179586, 2.4492935982947064e-16};
    s4.low += ndt_fused_f64(a, ndt_turn_windows[4 * row + 3], third.low) + s1.low + s2.low + s3.low;
    return (ndt_angle){ndt_bits_f64(shifted), ndt_pair_product_f64(s4, turn)};
}

//: ndt_small_sine
NDT_INLINE ndt_pair_f64 ndt_small_sine(ndt_pair_f64 angle) {
    double r = angle.high, z = r * r;
    double p = ndt_quadratic_f64(z, 1.58968991816997e-10, -2.5050760110008493e-08, 2.755731370644973e-06);
    p = ndt_cubic_f64(z, p, -0.00019841269829857058, 0.00833333333332249, -0.16666666666666632);
    return ndt_exact_sum_f64(r, ndt_fused_f64(angle.low, ndt_fused_f64(-0.5, z, 1), r * z * p));
}

//: ndt_small_cosine
NDT_INLINE ndt_pair_f64 ndt_small_cosine(ndt_pair_f64 angle) {
    double r = angle.high, z = r * r;
    double p = ndt_quadratic_f64(z, -1.1359957020434114e-11, 2.0875729727241178e-09, -2.7557314404215645e-07);
    p = ndt_cubic_f64(z, p, 2.4801587289681322e-05, -0.0013888888888874485, 0.0416666666666666);
    ndt_pair_f64 square = ndt_exact_product_f64(r, r), sum = ndt_exact_sum_f64(1, -0.5 * square.high);
    double slope = -r * ndt_fused_f64(-z, 1.0 / 6, 1);
    double rest = ndt_fused_f64(slope, angle.low, ndt_fused_f64(-0.5, square.low, sum.low));
    return ndt_exact_sum_f64(sum.high, ndt_fused_f64(z * z, p, rest));
}

//: ndt_pick_T
// Returns `odd` or `even`, as n is. A mask leaves a scalar loop no branch to mispredict.
NDT_INLINE TYPE ndt_pick_T(WORD n, TYPE odd, TYPE even) {
    return ndt_from_bits_T(ndt_bits_T(even) ^ ((ndt_bits_T(odd) ^ ndt_bits_T(even)) & -(n & 1)));
}

//: ndt_negate_T
// Returns -x if n is odd, and otherwise x.
NDT_INLINE TYPE ndt_negate_T(WORD n, TYPE x) {
    return ndt_from_bits_T(ndt_bits_T(x) ^ n << (BITS - 1));
}

//: ndt_turned_sine_f32
// Returns the sine of `size` plus `more` quarter turns.
NDT_INLINE float ndt_turned_sine_f32(float size, uint32_t more) {
    ndt_angle angle = ndt_reduce_angle_f32(size);
    uint32_t quarters = (uint32_t)angle.quarters + more;
    float r = (float)angle.rest.high, z = r * r;
    float s = ndt_quadratic_f32(z, -0.00019518787f, 0.008332192f, -0.16666655f);
    float c = ndt_quadratic_f32(z, 2.443297e-05f, -0.0013887313f, 0.041666646f);
    float sine = ndt_fused_f32(r * z, s, r), cosine = ndt_fused_f32(z, ndt_fused_f32(z, c, -0.5f), 1);
    return ndt_negate_f32(quarters >> 1, quarters << 31 >= 0x80000000 ? cosine : sine); // one shift and a blend
}

//: ndt_turned_sine_f64
// Returns the sine of `size` plus `more` quarter turns.
NDT_INLINE double ndt_turned_sine_f64(double size, uint64_t more) {
    ndt_angle angle = ndt_reduce_angle_f64(size);
    uint64_t quarters = angle.quarters + more;
    double y = ndt_pick_f64(quarters, ndt_small_cosine(angle.rest).high, ndt_small_sine(angle.rest).high);
    return ndt_negate_f64(quarters >> 1, y);
}

//: ndt_sin_f32
NDT_INLINE float ndt_sin_f32(float x) {
    return ndt_negate_f32(ndt_bits_f32(x) >> 31, ndt_turned_sine_f32(fabsf(x), 0));
}

//: ndt_sin_f64
NDT_INLINE double ndt_sin_f64(double x) {
    double y = ndt_negate_f64(ndt_bits_f64(x) >> 63, ndt_turned_sine_f64(fabs(x), 0));
    return ndt_pick_f64(fabs(x) < 0x1p-27, x, y); // the reduction of a tiny angle underflows
}

//: ndt_cos_T
NDT_INLINE TYPE ndt_cos_T(TYPE x) {
    return ndt_turned_sine_T(LIBM(fabs)(x), 1);
}

//: ndt_tan_f32
// The fraction is the fifth convergent of tan's continued fraction, r / (1 - z / (3 - z / (5 - ...))).
NDT_INLINE float ndt_tan_f32(float x) {
    ndt_angle angle = ndt_reduce_angle_f32(fabsf(x));
    double r = angle.rest.high, z = r * r, above = r * ndt_fused_f64(z - 105, z, 945),
           below = ndt_quadratic_f64(z, 15, -420, 945);
    double y = ndt_pick_f64(angle.quarters, -below, above) / ndt_pick_f64(angle.quarters, above, below);
    return ndt_negate_f32(ndt_bits_f32(x) >> 31, (float)y);
}

//: ndt_tan_f64
NDT_INLINE double ndt_tan_f64(double x) {
    ndt_angle angle = ndt_reduce_angle_f64(fabs(x));
    uint64_t n = angle.quarters;
    ndt_pair_f64 s = ndt_small_sine(angle.rest), c = ndt_small_cosine(angle.rest);
    ndt_pair_f64 above = {ndt_pick_f64(n, c.high, s.high), ndt_pick_f64(n, c.low, s.low)};
    ndt_pair_f64 below = {ndt_pick_f64(n, s.high, c.high), ndt_pick_f64(n, s.low, c.low)};
    ndt_pair_f64 ratio = ndt_pair_quotient_f64(above, below);
    double y = ndt_negate_f64(n + (ndt_bits_f64(x) >> 63), ratio.high + ratio.low);
    return ndt_pick_f64(fabs(x) < 0x1p-27, x, y); // the reduction of a tiny angle underflows
}
