// Support code: recording a failure, and reporting it to the caller.

//: ndt_fault
// A fault records the first failure of a call: its row in ndt_sites, or 0, and the values for that message.
typedef struct {
    int32_t site;
    int32_t stops; // on the device: later kernels are to do nothing
    int64_t values[4];
} ndt_fault;

//: ndt_fail_with
NDT_INLINE bool ndt_fail_with(ndt_fault *fault, int32_t site, int64_t a, int64_t b, int64_t c, int64_t d) {
#ifdef __CUDA_ARCH__
    fault->stops = 1;
    if (atomicCAS(&fault->site, 0, site)) return true;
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

//: ndt_gpu_stack_bottom
static __device__ int64_t ndt_gpu_stack_bottom;
NDT_DEVICE int64_t ndt_stack_pointer() {
    uint32_t address;
    asm volatile("stacksave.u32 %0;" : "=r"(address));
    return address;
}

//: ndt_either_stack_is_low
NDT_INLINE bool ndt_either_stack_is_low(int64_t next_frames) {
#ifdef __CUDA_ARCH__
    return ndt_stack_pointer() - ndt_gpu_stack_bottom < next_frames;
#else
    return ndt_stack_is_low(next_frames);
#endif
}

//: ndt_reserve_stack
// Reserves a larger stack for a kernel. The driver takes that much for each thread that the GPU can hold, so only a
// recursive kernel asks. If the request fails, so does the kernel's launch.
static __global__ void ndt_find_stack_bottom(int64_t size) {
    ndt_gpu_stack_bottom = ndt_stack_pointer() - size;
}
static void ndt_reserve_stack(int64_t frames, cudaStream_t stream) {
    size_t size = 0, wanted = 4096 + 2 * frames;
    ndt_beside_captures allowed;
    pthread_mutex_lock(&ndt_lock);
    if (!cudaDeviceGetLimit(&size, cudaLimitStackSize) && size < wanted &&
        !cudaDeviceSetLimit(cudaLimitStackSize, wanted))
        size = wanted;
    ndt_find_stack_bottom<<<1, 1, 0, stream>>>(size);
    pthread_mutex_unlock(&ndt_lock);
}

//: ndt_message
static __thread char ndt_message[1024];

//: ndt_describe rich
// Formats a failure's message. Beside printf's conversions, %? is a bool, and %r0 to %r3 are floats from f16 to f64 in
// their shortest form.
static size_t ndt_describe(const char *format, const int64_t *values) {
    size_t length = 0;
    while (*format && length + 1 < sizeof ndt_message) {
        if (*format != '%' || *++format == '%') {
            ndt_message[length++] = *format++;
            continue;
        }
        char conversion[16] = "%", *last = conversion + 1, *end = ndt_message + length;
        while (*format < '?' || *format == 'l') *last++ = *format++;
        char letter = *format++;
        *last = letter == '?' || letter == 'r' ? 's' : letter;
        int64_t word = *values++;
        double real = ndt_from_bits_f64(word);
        size_t room = sizeof ndt_message - length;
        if (letter == 'r')
            length += snprintf(end, room, conversion, ndt_repr(real, NDT_F16 + *format++ - '0').text);
        else if (letter == '?')
            length += snprintf(end, room, conversion, word ? "True" : "False");
        else if (letter == 'd' || letter == 'u')
            length += snprintf(end, room, conversion, (long long)word);
        else
            length += ndt_in_c_locale(snprintf(end, room, conversion, real));
    }
    if (length < sizeof ndt_message) ndt_message[length] = 0;
    return length;
}

//: ndt_describe
static size_t ndt_describe(const char *format, const int64_t *values) {
    return snprintf(ndt_message, sizeof ndt_message, format, (long long)values[0], (long long)values[1],
                    (long long)values[2], (long long)values[3]);
}

//: ndt_report cpu
static int ndt_report(const ndt_fault *fault) {
    ndt_describe(ndt_sites[fault->site].message, fault->values);
    return 1;
}
