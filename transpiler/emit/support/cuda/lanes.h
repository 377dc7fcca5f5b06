// Support code for CUDA: correctly rounded roots and quotients of several numbers, which share one branch to the slow
// path.

//: ndt_sqrt_lanes
// One Newton step from the hardware's estimate is correctly rounded while nothing in it underflows or overflows.
NDT_INLINE void ndt_sqrt_lanes(float *root, const float *x, int count) {
#ifdef __CUDA_ARCH__
    bool ordinary = true;
    for (int i = 0; i < count; i++) {
        float inverse;
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x[i]));
        float guess = __fmul_rn(x[i], inverse);
        root[i] = fmaf(fmaf(-guess, guess, x[i]), 0.5f * inverse, guess);
        ordinary &= (x[i] >= 0x1p-100f) & (x[i] < INFINITY);
    }
    if (ordinary) return;
#endif
    for (int i = 0; i < count; i++) root[i] = sqrtf(x[i]);
}

//: ndt_divide_lanes
// A refined reciprocal and one correction are correctly rounded while nothing in them underflows or overflows.
NDT_INLINE void ndt_divide_lanes(float *quotient, const float *a, const float *b, int count) {
#ifdef __CUDA_ARCH__
    bool ordinary = true;
    for (int i = 0; i < count; i++) {
        float inverse;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b[i]));
        inverse = fmaf(inverse, fmaf(-b[i], inverse, 1.0f), inverse);
        float guess = __fmul_rn(a[i], inverse);
        quotient[i] = fmaf(inverse, fmaf(-b[i], guess, a[i]), guess);
        ordinary &= (fabsf(a[i]) >= 0x1p-60f) & (fabsf(guess) >= 0x1p-60f) & (fabsf(guess) <= 0x1p60f);
    }
    if (ordinary) return;
#endif
    for (int i = 0; i < count; i++) quotient[i] = a[i] / b[i];
}
