// Support code: the error function and its complement, without branches.

//: ndt_erf_f32
// From 1 up, the polynomial is log2(erfc(a)). From 4 up the result is 1.
NDT_INLINE float ndt_erf_f32(float x) {
    float a = fabsf(x), z = x * x, u = a - 1;
    float p = ndt_quartic_f32(z, 7.9241305e-05f, -0.0008031836f, 0.0051908446f, -0.026855174f, 0.11283619f);
    p = ndt_quadratic_f32(z, p, -0.3761263f, 0.12837917f);
    float q = ndt_quartic_f32(u, 0.0002390345f, -0.0025327248f, 0.014141109f, -0.059802108f, -1.2163795f);
    q = ndt_quadratic_f32(u, q, -3.8072228f, -2.6684167f);
    float y = a < 1 ? ndt_fused_f32(a, p, a) : 1 - ndt_exp2_f32(q);
    return copysignf(a > 4 ? 1 : y, x);
}

//: ndt_erf_near
// Approximates erf(a) / a - 1, where z is the square of a and at most 1.
NDT_INLINE double ndt_erf_near(double z) {
    double w = z * z;
    double even = ndt_quadratic_f64(w, 1.3714790159179239e-08, 1.6447225932035717e-06, 0.00012055293796124618);
    even = ndt_cubic_f64(w, even, 0.005223977605988264, 0.11283791670943444, 0.12837916709551256);
    double odd = ndt_quadratic_f64(w, -7.786953178772011e-10, -1.6207129090001437e-07, -1.4924718548865741e-05);
    odd = ndt_cubic_f64(w, odd, -0.0008548325931348774, -0.026866170643060284, -0.37612638903183476);
    return ndt_fused_f64(z, odd, even);
}

//: ndt_erf_f64
// From 1 up, the polynomial is log2(erfc(a)). From 6 up the result is 1.
NDT_INLINE double ndt_erf_f64(double x) {
    double a = fabs(x), u = a - 1, w = u * u;
    double even = ndt_quadratic_f64(w, 1.72634538804152e-10, 1.2315881656012429e-08, 8.394755262030792e-08);
    even = ndt_cubic_f64(w, even, -3.0750667269447088e-06, -3.9239301512121654e-05, 0.0003423753559551841);
    even = ndt_cubic_f64(w, even, 0.014475749832561112, -1.2163466576871873, -2.6684166967815997);
    double odd = ndt_quadratic_f64(w, -7.0416397622535625e-12, -1.90765231096708e-09, -4.8270339661189624e-08);
    odd = ndt_cubic_f64(w, odd, 2.949982738187927e-07, 1.3952157155722016e-05, 3.7937293886165396e-05);
    odd = ndt_cubic_f64(w, odd, -0.00285350830594571, -0.05995999001529354, -3.807225345853587);
    double y = a < 1 ? ndt_fused_f64(a, ndt_erf_near(x * x), a) : 1 - ndt_exp2_f64(ndt_fused_f64(u, odd, even));
    return copysign(a > 6 ? 1 : y, x);
}

//: ndt_erfc_tail_f32
// Approximates (1 + 2 a) exp(a^2) erfc(a) - 1, which stays below 0.3.
NDT_INLINE float ndt_erfc_tail_f32(float a) {
    float u = 2 * a / (a + 2), t = u - 1;
    float p = ndt_quartic_f32(t, 3.02118e-05f, -0.00038391826f, -0.0008638814f, 0.0021285226f, 0.0065023894f);
    p = ndt_quintic_f32(t, p, -0.014544957f, -0.039657563f, 0.20371062f, -0.3697423f, 0.2769784f);
    return u * p;
}

//: ndt_erfc_tail_f64
// Approximates (1 + 2 a) exp(a^2) erfc(a) - 1, which stays below 0.3.
NDT_INLINE double ndt_erfc_tail_f64(double a) {
    double u = 2 * a / (a + 4), t = u - 1, w = t * t;
    double even = ndt_quadratic_f64(w, -1.1771461589030286e-08, 1.1098331140294686e-07, -7.86366157480507e-07);
    even = ndt_cubic_f64(w, even, 4.629682703454785e-06, -8.54841563361689e-06, -0.0003584262701704593);
    even = ndt_cubic_f64(w, even, 0.005431316850642637, 0.05879656646912621, 0.21885976727764825);
    even = ndt_quadratic_f64(w, even, 0.3879958875687365, 0.2329951186255525);
    double odd = ndt_quadratic_f64(w, -1.773458446288602e-09, 4.018839126591945e-09, -4.839033695638606e-08);
    odd = ndt_cubic_f64(w, odd, 1.0879426158752841e-06, -1.5854650773604924e-05, 0.00015917073714148073);
    odd = ndt_cubic_f64(w, odd, -0.000399347090716068, -0.021629050907038667, -0.1251269322808294);
    odd = ndt_quadratic_f64(w, odd, -0.31989883331399993, -0.3726162354661154);
    return u * ndt_fused_f64(t, odd, even);
}

//: ndt_erfc_T
// exp would magnify any error in the square of x, so the square is computed exactly.
NDT_INLINE TYPE ndt_erfc_T(TYPE x) {
    TYPE a = LIBM(fabs)(x), tail = ndt_erfc_tail_T(a);
    ndt_pair_T square = ndt_exact_product_T(a, a);
    ndt_exp_parts_T e = ndt_split_exp_T(-square.high, square.low);
    TYPE rest = e.odd + e.even, above = 1 + (e.r + ndt_fused_T(tail, 1 + e.r + rest, rest));
    TYPE y = ndt_times_two_to_T(above / ndt_fused_T(2, a, 1), e.k);
    y = a > (sizeof x == 4 ? 10.5f : 28) ? 0 : y;
    return x < 0 ? 2 - y : y;
}
