// Support code for a CUDA module's host: its launches, scratch memory and failures, which all go through its services.

//: NDT_GPU_ARCH
// These are the architectures that the module is built for, lowest first. ndtc tells a C compiler the only one.
#ifdef __CUDACC__
static constexpr uint32_t ndt_gpu_archs[] = {__CUDA_ARCH_LIST__};
#define NDT_GPU_ARCH (ndt_gpu_archs[0] / 10)
#else
static const uint32_t ndt_gpu_archs[] = {10 * NDT_GPU_ARCH};
#endif

//: NDT_LAST_GPU
//+ NDT_GPU_ARCH
// A build whose code runs on no later GPU, such as one for sm_90a, says so by NDT_LAST_GPU_ARCH.
#ifndef NDT_LAST_GPU_ARCH
#define NDT_LAST_GPU_ARCH 0
#endif
#define NDT_LAST_GPU (sizeof ndt_gpu_archs > sizeof *ndt_gpu_archs ? 0 : NDT_LAST_GPU_ARCH)

//: ndt_faults_of_nvcc sound
#define ndt_faults_of_nvcc NULL

//: ndt_faults_of_nvcc
#ifdef __CUDACC__
static int ndt_faults_of_nvcc(void **records) {
    return cudaGetSymbolAddress(records, ndt_device_faults) ? cudaGetLastError() : 0;
}
#endif

//: NDT_CAN_FAIL sound
#define NDT_CAN_FAIL 0

//: NDT_CAN_FAIL
#define NDT_CAN_FAIL 1

//: ndt_code
// ndtc links NVRTC's results to the module under these three names.
#ifdef __CUDACC__
static const int32_t ndt_cuda_version = CUDART_VERSION;
static int ndt_kernel_of_nvcc(void **function, const void *symbol) {
    return cudaGetFuncBySymbol((cudaFunction_t *)function, symbol) ? cudaGetLastError() : 0;
}
static ndt_gpu_code ndt_code = {NULL,         "",  &ndt_cuda_version, ndt_kernel_of_nvcc, ndt_faults_of_nvcc,
                                NDT_CAN_FAIL, NULL};
#else
extern const char ndt_cubin[], ndt_ptx[];
extern const int32_t ndt_cuda_version;
static ndt_gpu_code ndt_code = {ndt_cubin, ndt_ptx, &ndt_cuda_version, NULL, NULL, NDT_CAN_FAIL, NULL};
#endif

//: ndt_default_gpu linked
// ndtc links this in.
extern const ndt_gpu_services *const ndt_default_gpu;

//: ndt_default_gpu
static const ndt_gpu_services *const ndt_default_gpu = &ndt_own_services;

//: ndt_gpu loaded
// Only libndt opens this module, so it always has libndt's services.
static inline const ndt_gpu_services *ndt_gpu(void) {
    return ndt_host->gpu;
}
static __attribute__((destructor, unused)) void ndt_leave_gpu(void) {
    if (ndt_host) ndt_gpu()->unload(&ndt_code);
}

//: ndt_gpu
// The module keeps to the services that it first uses: libndt's if that has opened it by then, and otherwise its own.
static const ndt_gpu_services *ndt_chosen_gpu;
static const ndt_gpu_services *ndt_gpu(void) {
    const ndt_gpu_services *chosen = __atomic_load_n(&ndt_chosen_gpu, __ATOMIC_ACQUIRE);
    if (chosen) return chosen;
    __sync_bool_compare_and_swap(&ndt_chosen_gpu, chosen, ndt_host ? ndt_host->gpu : ndt_default_gpu);
    return __atomic_load_n(&ndt_chosen_gpu, __ATOMIC_ACQUIRE);
}
static __attribute__((destructor, unused)) void ndt_leave_gpu(void) {
    if (ndt_chosen_gpu) ndt_chosen_gpu->unload(&ndt_code);
}

//: ndt_stream_handle
// To the driver, NULL is always the legacy stream. nvcc's --default-stream per-thread gives it another meaning.
static inline void *ndt_stream_handle(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (!stream) return cudaStreamPerThread;
#endif
    return stream;
}

//: NDT_KERNEL
// NDT_KERNEL describes a kernel to ndt_launch. Code for GPUs before sm_90 has no wait, so it is never launched early.
#ifdef __CUDACC__
#define NDT_SYMBOL(name) (const void *)name
#else
#define NDT_SYMBOL(name) NULL
#endif
#define NDT_KERNEL(name, is_early) {&ndt_code, #name, NDT_SYMBOL(name), (is_early) && NDT_GPU_ARCH >= 90, 0, 0, NULL}

//: ndt_launch
// A size of shared memory that does not fit becomes one that the launch refuses.
static inline int32_t ndt_launch(ndt_gpu_kernel *kernel, dim3 grid, dim3 block, int64_t shared, cudaStream_t stream,
                                 void **arguments) {
    uint32_t bytes = (uint64_t)shared < INT32_MAX ? (uint32_t)shared : INT32_MAX;
    ndt_gpu_launch launch = {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, bytes, ndt_stream_handle(stream)};
    return ndt_gpu()->launch(kernel, &launch, arguments);
}

//: ndt_reserve_stack
// Reserves a larger stack for a kernel. The driver takes that much for each thread that the GPU can hold, so only a
// recursive kernel asks. If the request fails, so does the kernel's launch.
static void ndt_reserve_stack(int64_t frames, cudaStream_t stream) {
    static ndt_gpu_kernel kernel = NDT_KERNEL(ndt_find_stack_bottom, false);
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    uint64_t size = ndt_gpu()->grow_stack(4096 + 2 * frames);
    void *arguments[] = {&size};
    ndt_launch(&kernel, ndt_dim3(1, 1, 1), ndt_dim3(1, 1, 1), 0, stream, arguments);
    pthread_mutex_unlock(&lock);
}

//: ndt_multiprocessor_count
// Returns 1 if there is no GPU, which the launch that follows reports.
static inline int64_t ndt_multiprocessor_count(void) {
    int count = 1;
    ndt_gpu()->count_multiprocessors(&count);
    return count;
}

//: ndt_plan_tiles
// Cuts a product into a tile for each block. The plan has no blocks if a thread for each result would be sooner done,
// as it is where the tiles are few or mostly empty. A tile does a step about NDT_TILE_GAIN times as fast as those.
#ifndef NDT_TILE_GAIN
#define NDT_TILE_GAIN 5
#endif
static inline ndt_grid ndt_plan_tiles(ndt_box space, int rank, int height, int width, int64_t depth) {
    ndt_grid grid = ndt_cut_grid(space, rank, space.start[rank - 1], width, height, ndt_dim3(256, 1, 1), INT32_MAX);
    double results = 1, least_tiles = (double)ndt_multiprocessor_count();
    for (int axis = 0; axis < rank; axis++) results *= ndt_range_count_i64(space.start[axis], space.stop[axis], 1);
    double slots = (grid.count < least_tiles ? least_tiles : grid.count) * height * width;
    if (!depth || (depth < 12 ? depth / 12.0 : 1) * NDT_TILE_GAIN * results < slots) grid.blocks = 0;
    return grid;
}

//: ndt_copies
typedef struct {
    int64_t count; // in each block, or 0 if the updates go to the arrays themselves
    int64_t most_blocks;
} ndt_copies;

//: ndt_plan_copies
// Each block must have enough of the `work` to repay merging its copies, and there must be enough such blocks to fill
// much of the GPU, unless the work is so little that it could not.
static inline ndt_copies ndt_plan_copies(double work, int64_t elements, int64_t bytes) {
    enum { MOST_BYTES = 47 << 10, REPLICATED_BYTES = 16 << 10, WORK_PER_ELEMENT = 32, WORK_OF_A_BLOCK = 1 << 15 };
    ndt_copies plan = {0, INT32_MAX};
    if (bytes <= 0 || bytes > MOST_BYTES) return plan;
    double multiprocessors = (double)ndt_multiprocessor_count(), blocks = work / WORK_PER_ELEMENT / (double)elements;
    if (blocks < 1 || (blocks < multiprocessors / 2 && blocks < work / WORK_OF_A_BLOCK)) return plan;
    double resident = multiprocessors * (bytes > 24 << 10 ? 4 : 8);
    plan.most_blocks = (int64_t)(blocks < resident ? blocks : resident);
    for (plan.count = 1; plan.count < 32 && 2 * plan.count * bytes <= REPLICATED_BYTES; plan.count *= 2) continue;
    return plan;
}

//: ndt_scratch
// This holds the device memory that one call keeps its state in.
typedef struct {
    void *memory, *stream;
    size_t bytes;
} ndt_scratch;

//: ndt_allocate
static int32_t ndt_take_scratch(ndt_scratch *owner, void **state, size_t bytes, cudaStream_t stream) {
    owner->bytes = bytes;
    owner->stream = ndt_stream_handle(stream);
    int status = ndt_gpu()->allocate(bytes, owner->stream, state);
    owner->memory = status ? NULL : *state;
    return status;
}
#define ndt_allocate(owner, state, stream) ndt_take_scratch(owner, (void **)(state), sizeof **(state), stream)

//: ndt_release
static __attribute__((unused)) void ndt_release(ndt_scratch *owner) {
    if (owner->memory) ndt_gpu()->release(owner->memory, owner->bytes, owner->stream);
}

//: ndt_fetch
#define ndt_fetch(to_host, from_device, stream)                                                                        \
    ndt_gpu()->fetch(to_host, from_device, sizeof *(to_host), ndt_stream_handle(stream))

//: ndt_has_queued
// Whether this thread has queued device code that can fail, since it last asked or waited.
static __thread bool ndt_has_queued;

//: ndt_may_yet_fail
static int ndt_may_yet_fail(void) {
    bool answer = ndt_has_queued;
    ndt_has_queued = false;
    return answer;
}

//: ndt_device_fault
static ndt_fault *ndt_device_fault(cudaStream_t stream) {
    int is_in_graph = false;
    ndt_fault *record = ndt_gpu()->find_fault(&ndt_code, ndt_stream_handle(stream), &is_in_graph);
    if (record && !is_in_graph) ndt_has_queued = true;
    return record;
}

//: ndt_wait sound
static bool ndt_wait(ndt_fault *fault, cudaStream_t stream) {
    int status = ndt_gpu()->fetch(NULL, NULL, 0, ndt_stream_handle(stream));
    return status && ndt_fail(fault, -1, status, 0);
}

//: ndt_wait
// Waits for the stream and collects any failure of its device code, or of a graph's, which comes before any that the
// host has seen.
static bool ndt_wait(ndt_fault *fault, cudaStream_t stream) {
    ndt_fault found = {0, 0, {0}, NULL};
    int status = ndt_gpu()->collect_fault(&ndt_code, ndt_stream_handle(stream), &found);
    ndt_has_queued = false;
    if (found.site) *fault = found;
    return found.site || (status && ndt_fail(fault, -1, status, 0));
}

//: ndt_wait_unless_captured
static bool ndt_wait_unless_captured(ndt_fault *fault, cudaStream_t stream) {
    return !ndt_gpu()->is_captured(ndt_stream_handle(stream)) && ndt_wait(fault, stream);
}

//: ndt_report cuda
static __attribute__((cold, noinline)) int ndt_report(ndt_fault *fault, cudaStream_t stream) {
    ndt_wait(fault, stream);
    int site = fault->site < 0 ? 0 : fault->site;
    size_t length = ndt_describe(ndt_sites[site].message, fault->values);
    if (!ndt_sites[site].from_cuda || length + 2 >= sizeof ndt_message) return 1;
    ndt_message[length++] = ':';
    ndt_message[length++] = ' ';
    ndt_gpu()->explain(&ndt_code, (int)fault->values[0], ndt_message + length, sizeof ndt_message - length);
    return 1;
}

//: ndt_synchronize
static int ndt_synchronize(void *stream) {
    ndt_fault fault = {0, 0, {0}, NULL};
    return ndt_wait(&fault, (cudaStream_t)stream) && ndt_report(&fault, (cudaStream_t)stream);
}

//: NDT_CALL_DRIVER
// Passes on a function's arguments to the driver's function of the same type, which is looked up once.
#define NDT_CALL_DRIVER(name, ...)                                                                                     \
    static void *known;                                                                                                \
    void *function = __atomic_load_n(&known, __ATOMIC_RELAXED);                                                        \
    if (!function) __atomic_store_n(&known, function = ndt_gpu()->find_driver_function(#name), __ATOMIC_RELAXED);      \
    return function ? ((__typeof__(&ndt_##name))function)(__VA_ARGS__) : 801 /* CUDA_ERROR_NOT_SUPPORTED */

//: ndt_cuTensorMapEncodeTiled
static int ndt_cuTensorMapEncodeTiled(void *map, int dtype, unsigned rank, void *data, void *shape, void *strides,
                                      void *box, void *gaps, int interleave, int swizzle, int promotion, int fill) {
    NDT_CALL_DRIVER(cuTensorMapEncodeTiled, map, dtype, rank, data, shape, strides, box, gaps, interleave, swizzle,
                    promotion, fill);
}

//: ndt_cuTensorMapEncodeIm2col
static int ndt_cuTensorMapEncodeIm2col(void *map, int dtype, unsigned rank, void *data, void *shape, void *strides,
                                       void *lower, void *upper, unsigned channels, unsigned pixels, void *gaps,
                                       int interleave, int swizzle, int promotion, int fill) {
    NDT_CALL_DRIVER(cuTensorMapEncodeIm2col, map, dtype, rank, data, shape, strides, lower, upper, channels, pixels,
                    gaps, interleave, swizzle, promotion, fill);
}
