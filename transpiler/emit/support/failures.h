// Support code: recording a failure, and reporting it to the caller.

//: ndt_fault
// The first failure of a call: its row in ndt_sites, or 0, and the values for that message.
typedef struct {
    int32_t site;
    int64_t values[4];
} ndt_fault;

//: ndt_fail_with
NDT_INLINE bool ndt_fail_with(ndt_fault *fault, int32_t site, int64_t a, int64_t b, int64_t c, int64_t d) {
#ifdef __CUDA_ARCH__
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

//: ndt_stack_floor
// An eighth of the thread's stack is kept for what the deepest frames call.
#include <pthread.h>
#ifndef __cplusplus
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes);
#endif
static __attribute__((noinline)) uintptr_t ndt_stack_floor(uintptr_t *bottom) {
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    *bottom = (uintptr_t)lowest;
    return size / 8 + 1;
}

//: ndt_stack_is_low
// A stack that is not the thread's own, such as a coroutine's, is never low.
static inline __attribute__((always_inline)) bool ndt_stack_is_low(int64_t frames) {
    static __thread uintptr_t bottom, margin;
    if (!margin) margin = ndt_stack_floor(&bottom);
    return (uintptr_t)__builtin_frame_address(0) - bottom < margin + 2 * (uintptr_t)frames;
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
// The driver takes this much for each thread that the GPU can hold, so only a recursive kernel asks. If that fails, so
// does its launch.
static __global__ void ndt_find_stack_bottom(int64_t size) {
    ndt_gpu_stack_bottom = ndt_stack_pointer() - size;
}
static void ndt_reserve_stack(int64_t frames, cudaStream_t stream) {
    size_t size = 0, wanted = 4096 + 2 * frames;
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
// Beside printf's conversions, %? is a bool, and %r0 to %r3 are floats from f16 to f64 in their shortest form.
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
            length += snprintf(end, room, conversion, real);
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

//: ndt_may_yet_fail
static __thread bool ndt_has_queued;
static int ndt_may_yet_fail(void) {
    bool answer = ndt_has_queued;
    ndt_has_queued = false;
    return answer;
}

//: ndt_device_faults
// Each stream has a record of its own, so that a failure on one neither stops another nor is reported to it.
// Streams past the 1023rd share the last.
static __device__ ndt_fault ndt_device_faults[1024];

//: ndt_fault_slot
// A stream takes a slot when a kernel that can fail is first launched on it. Until then its slot is -1.
static int ndt_fault_slot(cudaStream_t stream, bool launches) {
    static cudaStream_t streams[1023];
    static int count;
    int slot = 0;
    pthread_mutex_lock(&ndt_lock);
    while (slot < count && streams[slot] != stream) slot++;
    if (slot == count && count < 1023) {
        if (launches)
            streams[count++] = stream;
        else
            slot = -1;
    }
    pthread_mutex_unlock(&ndt_lock);
    return slot;
}

//: ndt_device_fault
static ndt_fault *ndt_device_fault(cudaStream_t stream) {
    ndt_fault *records = NULL;
    int slot = ndt_fault_slot(stream, true);
    ndt_has_queued = true; // for ndt_may_yet_fail
    return cudaGetSymbolAddress((void **)&records, ndt_device_faults) ? NULL : records + slot;
}

//: ndt_has_failed
// The whole block takes one answer, so that no thread is left waiting for another.
NDT_DEVICE bool ndt_has_failed(const ndt_fault *fault) {
    return __syncthreads_or(*(const volatile int32_t *)&fault->site);
}

//: ndt_wait sound
static bool ndt_wait(ndt_fault *fault, cudaStream_t stream) {
    cudaError_t status = cudaStreamSynchronize(stream);
    return status && ndt_fail(fault, -1, status, 0);
}

//: ndt_wait
// Waits for the stream and collects any failure of its device code, which comes before any that the host has seen.
// Reading the record takes several microseconds, which a stream that has none is spared.
static bool ndt_wait(ndt_fault *fault, cudaStream_t stream) {
    bool has_record = ndt_fault_slot(stream, false) >= 0;
    ndt_fault *record = has_record ? ndt_device_fault(stream) : NULL, found = {};
    cudaError_t status = !has_record ? cudaStreamSynchronize(stream)
                         : record    ? ndt_fetch(&found, record, stream)
                                     : cudaGetLastError();
    ndt_has_queued = false;
    if (!found.site) return status && ndt_fail(fault, -1, status, 0);
    *fault = found;
    cudaMemsetAsync(record, 0, sizeof *record, stream);
    return true;
}

//: ndt_report cuda
static int ndt_report(ndt_fault *fault, cudaStream_t stream) {
    ndt_wait(fault, stream);
    int site = fault->site < 0 ? 0 : fault->site;
    size_t length = ndt_describe(ndt_sites[site].message, fault->values);
    if (ndt_sites[site].from_cuda && length < sizeof ndt_message)
        snprintf(ndt_message + length, sizeof ndt_message - length, ": %s",
                 cudaGetErrorString((cudaError_t)fault->values[0]));
    return 1;
}

//: ndt_wait_unless_captured
static bool ndt_wait_unless_captured(ndt_fault *fault, cudaStream_t stream) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    return !cudaStreamIsCapturing(stream, &capture) && !capture && ndt_wait(fault, stream);
}

//: ndt_synchronize
static int ndt_synchronize(void *stream) {
    ndt_fault fault = {};
    return ndt_wait(&fault, (cudaStream_t)stream) && ndt_report(&fault, (cudaStream_t)stream);
}
