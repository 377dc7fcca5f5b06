// Support code: recording a failure.

//: ndt_fail_with
NDT_INLINE bool ndt_fail_with(ndt_fault *fault, int32_t site, int64_t a, int64_t b, int64_t c, int64_t d) {
#ifdef __CUDA_ARCH__
    fault->stops = 1;
    if (atomicCAS(&fault->site, 0, site)) return true;
    __threadfence(); // so that a host which is setting the alarm just now finds the site
    volatile int32_t *alarm = *(int32_t *volatile *)&fault->alarm;
    if (alarm) *alarm = 1;
#else
    if (__sync_val_compare_and_swap(&fault->site, 0, site)) return true;
#endif
    fault->values[0] = a;
    fault->values[1] = b;
    fault->values[2] = c;
    fault->values[3] = d;
    return true;
}

//: ndt_fail
NDT_INLINE bool ndt_fail(ndt_fault *fault, int32_t site, int64_t a, int64_t b) {
    return ndt_fail_with(fault, site, a, b, 0, 0);
}

//: ndt_either_stack_is_low
NDT_INLINE bool ndt_either_stack_is_low(int64_t next_frames) {
#ifdef __CUDA_ARCH__
    return ndt_stack_pointer() - ndt_gpu_stack_bottom < next_frames;
#else
    return ndt_stack_is_low(next_frames);
#endif
}
