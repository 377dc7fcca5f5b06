// Support code for CUDA: launches, reductions and scratch memory.

//: NDT_DEVICE
#define NDT_DEVICE static __forceinline__ __attribute__((unused)) __device__

//: ndt_hidden
// The same test, at no cost. nvcc miscounts the turns of some loops whose way out it can see.
NDT_INLINE bool ndt_hidden(bool test) {
    int bits = test;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 1000
    asm("" : "+r"(bits));
#endif
    return bits;
}

//: ndt_opaque_i32
// The same integer, at no cost. nvcc gets some arithmetic wrong if it can see where this one comes from.
NDT_INLINE int32_t ndt_opaque_i32(int32_t value) {
#ifdef __CUDA_ARCH__
    asm("" : "+r"(value));
#endif
    return value;
}

//: ndt_plus_zero_T
// The same integer. nvcc's assembler mishandles a negation that it can see, as in abs(a) < 0 or min(-a, b, c).
NDT_INLINE TYPE ndt_plus_zero_T(TYPE value) {
#ifdef __CUDA_ARCH__
    uint32_t size; // a __constant__ zero would serve too, but adds about 0.1 us to a launch
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    value = (TYPE)((WRAPPING)value + (size >> 31));
#endif
    return value;
}

//: ndt_dim3
// An extent that does not fit becomes one that the launch refuses, and never a smaller one.
NDT_INLINE dim3 ndt_dim3(int64_t x, int64_t y, int64_t z) {
    return dim3((uint64_t)x < UINT32_MAX ? x : UINT32_MAX, (uint64_t)y < UINT32_MAX ? y : UINT32_MAX,
                (uint64_t)z < UINT32_MAX ? z : UINT32_MAX);
}

//: ndt_has_blocks
NDT_INLINE bool ndt_has_blocks(dim3 grid) {
    return grid.x && grid.y && grid.z;
}

//: ndt_grid
// A prange's index space, cut into tiles that each suit one block.
struct ndt_grid {
    ndt_box space;
    int64_t origin; // where the last axis's first tile starts
    int64_t count, cuts[6];
    uint64_t reciprocals[6]; // 2^64 / cuts, rounded up, where multiplying by that divides exactly; else 0
    int32_t blocks, width, height;
    dim3 threads;
};

//: ndt_cut_grid
// A tile is `width` long on the last axis, `height` on the one before, and 1 on the rest.
static __host__ __device__ ndt_grid ndt_cut_grid(ndt_box space, int rank, int64_t origin, int width, int height,
                                                 dim3 threads, int64_t most_blocks) {
    ndt_grid grid = {space, origin, 1, {}, {}, 0, width, height, threads};
    for (int axis = 0; axis < rank; axis++) {
        int64_t start = axis == rank - 1 ? origin : space.start[axis];
        grid.cuts[axis] = ndt_range_count_i64(start, space.stop[axis],
                                              axis == rank - 1   ? width
                                              : axis == rank - 2 ? height
                                                                 : 1);
        grid.count =
            grid.cuts[axis] && grid.count > INT64_MAX / grid.cuts[axis] ? INT64_MAX : grid.count * grid.cuts[axis];
    }
    for (int axis = 0; axis < rank && grid.count <= UINT32_MAX; axis++)
        if (grid.cuts[axis]) grid.reciprocals[axis] = UINT64_MAX / grid.cuts[axis] + 1;
    grid.blocks = (int32_t)ndt_min_i64(grid.count, most_blocks);
    return grid;
}

//: ndt_recut_grid
// The same tiles over the space that the device has found, or none of them.
NDT_DEVICE ndt_grid ndt_recut_grid(const ndt_grid &plan, ndt_box space, int rank, bool runs) {
    if (!runs) space = {};
    return ndt_cut_grid(space, rank, space.start[rank - 1], plan.width, plan.height, plan.threads, plan.blocks);
}

//: ndt_plan_threads
// Each thread takes `each` iterations: rows below one another, or with one axis, items a block's width apart.
static ndt_grid ndt_plan_threads(ndt_box space, int rank, int each, int threads, int64_t most_blocks) {
    int64_t start = space.start[rank - 1], columns = ndt_range_count_i64(start, space.stop[rank - 1], 1);
    // Warps that start at a multiple of 32 touch the fewest cache lines.
    int64_t origin = columns >= 256 ? start & ~(int64_t)31 : start;
    if (rank == 1) {
        while (each == 1 && threads > 32 && columns / threads < 512) threads /= 2; // to reach every multiprocessor
        return ndt_cut_grid(space, rank, origin, threads * each, 1, dim3(threads), most_blocks);
    }
    int64_t rows = ndt_range_count_i64(space.start[rank - 2], space.stop[rank - 2], 1);
    int width = 1;
    while (width < threads && width < columns && (width < (each > 1 ? 128 : 16) || threads / width * each / 2 >= rows))
        width *= 2;
    return ndt_cut_grid(space, rank, origin, width, threads / width * each, dim3(width, threads / width), most_blocks);
}

//: ndt_plan_groups
// Each iteration gets a group of threads to walk its row of `length`: part of a warp, or a whole block.
static ndt_grid ndt_plan_groups(ndt_box space, int rank, int64_t length, int64_t most_blocks) {
    double rows = 1;
    for (int axis = 0; axis < rank; axis++) rows *= ndt_range_count_i64(space.start[axis], space.stop[axis], 1);
    int width = 1;
    while (width < 32 && width * 4 < length) width *= 2;
    if (length >= (rows < 4096 ? 512 : 4096)) width = 256;
    return ndt_cut_grid(space, rank, space.start[rank - 1], 256 / width, 1, dim3(width, 256 / width), most_blocks);
}

//: ndt_tile_position
// The tile's position on each axis, in `start`.
NDT_DEVICE ndt_box ndt_tile_position(const ndt_grid &grid, uint64_t tile, int rank) {
    ndt_box box = {};
#pragma unroll
    for (int axis = 5; axis > 0; axis--) {
        if (axis >= rank) continue;
        uint64_t rest =
            grid.reciprocals[axis] ? __umul64hi((uint32_t)tile, grid.reciprocals[axis]) : tile / grid.cuts[axis];
        box.start[axis] = tile - rest * grid.cuts[axis];
        box.start[axis] += axis < rank - 2 ? grid.space.start[axis] : 0;
        tile = rest;
    }
    box.start[0] = tile + (rank > 2 ? grid.space.start[0] : 0);
    return box;
}

//: ndt_thread_box
// This thread's iterations in a tile. Only the axis that it walks has a stop.
NDT_DEVICE ndt_box ndt_thread_box(const ndt_grid &grid, int64_t tile, int rank, int each) {
    ndt_box box = ndt_tile_position(grid, tile, rank);
    int last = rank - 1, reach = rank == 1 ? blockDim.x * each : blockDim.x;
    int64_t column = box.start[last] = grid.origin + box.start[last] * reach + threadIdx.x;
    if (rank == 1) {
        box.start[0] += column < grid.space.start[0] ? blockDim.x : 0;
        box.stop[0] = ndt_min_i64(column + reach - blockDim.x + 1, grid.space.stop[0]);
        return box;
    }
    int64_t row = grid.space.start[last - 1] + (box.start[last - 1] * blockDim.y + threadIdx.y) * each;
    bool inside = column >= grid.space.start[last] && column < grid.space.stop[last];
    box.start[last - 1] = row;
    box.stop[last - 1] = inside ? ndt_min_i64(row + each, grid.space.stop[last - 1]) : row;
    return box;
}

//: ndt_group_box
// This group's one iteration in a tile, if it has one.
NDT_DEVICE ndt_box ndt_group_box(const ndt_grid &grid, int64_t tile, int rank) {
    ndt_box box = ndt_tile_position(grid, tile, rank);
    if (rank > 1) box.start[rank - 2] += grid.space.start[rank - 2];
    box.start[rank - 1] = grid.origin + box.start[rank - 1] * blockDim.y + threadIdx.y;
    box.stop[rank - 1] = ndt_min_i64(box.start[rank - 1] + 1, grid.space.stop[rank - 1]);
    return box;
}

//: ndt_sqrt_lanes
// One Newton step from the hardware's estimate is correctly rounded while nothing in it underflows or overflows.
template <int N> NDT_INLINE void ndt_sqrt_lanes(float (&root)[N], const float (&x)[N]) {
#ifdef __CUDA_ARCH__
    bool ordinary = true;
    for (int i = 0; i < N; i++) {
        float inverse;
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x[i]));
        float guess = __fmul_rn(x[i], inverse);
        root[i] = fmaf(fmaf(-guess, guess, x[i]), 0.5f * inverse, guess);
        ordinary &= (x[i] >= 0x1p-100f) & (x[i] < INFINITY);
    }
    if (ordinary) return;
#endif
    for (int i = 0; i < N; i++) root[i] = sqrtf(x[i]);
}

//: ndt_divide_lanes
// A refined reciprocal and one correction are correctly rounded while nothing in them underflows or overflows.
template <int N> NDT_INLINE void ndt_divide_lanes(float (&quotient)[N], const float (&a)[N], const float (&b)[N]) {
#ifdef __CUDA_ARCH__
    bool ordinary = true;
    for (int i = 0; i < N; i++) {
        float inverse;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b[i]));
        inverse = fmaf(inverse, fmaf(-b[i], inverse, 1.0f), inverse);
        float guess = __fmul_rn(a[i], inverse);
        quotient[i] = fmaf(inverse, fmaf(-b[i], guess, a[i]), guess);
        ordinary &= (fabsf(a[i]) >= 0x1p-60f) & (fabsf(guess) >= 0x1p-60f) & (fabsf(guess) <= 0x1p60f);
    }
    if (ordinary) return;
#endif
    for (int i = 0; i < N; i++) quotient[i] = a[i] / b[i];
}

//: ndt_by_words
// Applies a shuffle to each 32 bits of a number or a struct.
template <class T, class Shuffle> NDT_DEVICE T ndt_by_words(T value, Shuffle shuffle) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (unsigned &word : words) word = shuffle(word);
    memcpy(&value, words, sizeof value);
    return value;
}

//: ndt_warp_reduce
// Combines the values of `width` neighbouring lanes, and gives each of them the same bits.
template <class T, class Combine> NDT_DEVICE T ndt_warp_reduce(T value, Combine combine, unsigned lanes, int width) {
    for (int distance = width / 2; distance; distance /= 2)
        value = combine(
            value, ndt_by_words(value, [=](unsigned word) { return __shfl_down_sync(lanes, word, distance, width); }));
    return ndt_by_words(value, [=](unsigned word) { return __shfl_sync(lanes, word, 0, width); });
}

//: ndt_block_reduce
template <class T, class Combine> NDT_DEVICE T ndt_block_reduce(T value, Combine combine) {
    __shared__ T of_warps[8];
    unsigned thread = threadIdx.y * blockDim.x + threadIdx.x, warps = blockDim.x * blockDim.y / 32;
    value = ndt_warp_reduce(value, combine, ~0U, 32);
    if (thread % 32 == 0) of_warps[thread / 32] = value;
    __syncthreads();
    value = ndt_warp_reduce(of_warps[thread & (warps - 1)], combine, ~0U, warps);
    __syncthreads();
    return value;
}

//: ndt_group_lanes
NDT_DEVICE unsigned ndt_group_lanes() {
    return ~0U >> (32 - blockDim.x) << (threadIdx.y * blockDim.x % 32);
}

//: ndt_group_reduce
template <class T, class Combine> NDT_DEVICE T ndt_group_reduce(T value, Combine combine) {
    return blockDim.x > 32 ? ndt_block_reduce(value, combine)
                           : ndt_warp_reduce(value, combine, ndt_group_lanes(), blockDim.x);
}

//: ndt_group_sync
NDT_DEVICE void ndt_group_sync() {
    if (blockDim.x > 32)
        __syncthreads();
    else
        __syncwarp(ndt_group_lanes());
}

//: ndt_lock
static pthread_mutex_t ndt_lock = PTHREAD_MUTEX_INITIALIZER;

//: ndt_allow_shared
// A kernel must ask for more than 48 KiB. If it cannot have them, its launch fails and says so.
template <class Kernel> static void ndt_allow_shared(Kernel *kernel, int64_t bytes) {
    cudaFuncAttributes now;
    pthread_mutex_lock(&ndt_lock);
    if (!cudaFuncGetAttributes(&now, kernel) && bytes > now.maxDynamicSharedSizeBytes && bytes <= INT32_MAX)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes);
    pthread_mutex_unlock(&ndt_lock);
}

//: ndt_await_earlier
// Opens a kernel that is launched early: waits until those before it have ended, and their stores can be seen.
NDT_DEVICE void ndt_await_earlier() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

//: ndt_early
// A launch that need not wait for the kernel before it takes the host a quarter less time, and one that goes straight
// to the driver a little less again. The driver refuses on any GPU but the first that it ran on. Then the runtime
// tries, and keeps any error.
template <class Kernel, Kernel *kernel> struct ndt_early;
template <class... Params, void (*kernel)(Params...)> struct ndt_early<void(Params...), kernel> {
    static void launch(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, Params... args) {
        void *values[] = {&args..., nullptr};
        cudaLaunchAttribute early = {};
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
        unsigned count = ndt_gpu_archs[0] >= 900; // older code has no wait
#if CUDART_VERSION >= 12050
        struct Config {
            dim3 grid, block;
            unsigned shared;
            cudaStream_t stream;
            cudaLaunchAttribute *attributes;
            unsigned count;
        } direct = {grid, block, (unsigned)shared, stream, &early, count};
        static auto driver =
            (int (*)(const Config *, cudaFunction_t, void **, void **))ndt_driver_function("cuLaunchKernelEx");
        static cudaFunction_t handle;
        static const bool is_direct = driver && !cudaGetFuncBySymbol(&handle, (const void *)kernel);
        static size_t allowed; // asking takes longer than the launch
        if (shared > __atomic_load_n(&allowed, __ATOMIC_ACQUIRE)) {
            ndt_allow_shared(kernel, (int64_t)shared);
            __atomic_store_n(&allowed, shared, __ATOMIC_RELEASE);
        }
        if (is_direct && !driver(&direct, handle, values, nullptr)) return;
#endif
        if (shared) ndt_allow_shared(kernel, (int64_t)shared);
        cudaLaunchConfig_t config = {grid, block, shared, stream, &early, count};
        cudaLaunchKernelExC(&config, (const void *)kernel, values);
    }
};

//: ndt_shared_address
NDT_DEVICE uint32_t ndt_shared_address(const volatile void *pointer) {
    return (uint32_t)__cvta_generic_to_shared((const void *)pointer);
}

//: ndt_multiprocessor_count
// If there is no GPU, the launch that follows says so.
static int64_t ndt_multiprocessor_count() {
    int gpu = 0, count = 1;
    if (!cudaGetDevice(&gpu)) cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, gpu);
    return count;
}

//: ndt_TensorMap
struct alignas(64) ndt_TensorMap {
    uint64_t words[16];
};

//: ndt_driver_function
// A module does not link to the driver, so that it loads without one.
static inline void *ndt_driver_function(const char *name) {
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
    return function;
}

//: ndt_cuTensorMapEncodeTiled
static int ndt_cuTensorMapEncodeTiled(void *map, int dtype, unsigned rank, void *data, void *shape, void *strides,
                                      void *box, void *gaps, int interleave, int swizzle, int promotion, int fill) {
    static auto encode = (decltype(&ndt_cuTensorMapEncodeTiled))ndt_driver_function("cuTensorMapEncodeTiled");
    return encode ? encode(map, dtype, rank, data, shape, strides, box, gaps, interleave, swizzle, promotion, fill)
                  : cudaErrorNotSupported;
}

//: ndt_cuTensorMapEncodeIm2col
static int ndt_cuTensorMapEncodeIm2col(void *map, int dtype, unsigned rank, void *data, void *shape, void *strides,
                                       void *lower, void *upper, unsigned channels, unsigned pixels, void *gaps,
                                       int interleave, int swizzle, int promotion, int fill) {
    static auto encode = (decltype(&ndt_cuTensorMapEncodeIm2col))ndt_driver_function("cuTensorMapEncodeIm2col");
    return encode ? encode(map, dtype, rank, data, shape, strides, lower, upper, channels, pixels, gaps, interleave,
                           swizzle, promotion, fill)
                  : cudaErrorNotSupported;
}

//: ndt_beside_captures
// While any stream is captured as PyTorch does it, CUDA refuses a wait or an allocation even on another, and drops the
// graph. For as long as one of these lasts, it allows them.
struct ndt_beside_captures {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    ndt_beside_captures() {
        cudaThreadExchangeStreamCaptureMode(&mode);
    }
    ~ndt_beside_captures() {
        cudaThreadExchangeStreamCaptureMode(&mode);
    }
};

//: ndt_find_pool
// For a module that stands alone, until it is unloaded. The default pool hands its memory back to the driver at every
// synchronisation, which costs more than a kernel. It gives NULL on a GPU that has no pools.
struct ndt_pools {
    cudaMemPool_t of_gpu[64];
    ~ndt_pools() {
        for (cudaMemPool_t pool : of_gpu)
            if (pool) cudaMemPoolDestroy(pool);
    }
};
static cudaError_t ndt_find_pool(cudaMemPool_t *pool) {
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice}};
    int &gpu = properties.location.id, has_pools = 0;
    cudaError_t status = cudaGetDevice(&gpu);
    if (!status) status = cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, gpu);
    if (status || !has_pools || gpu >= 64) return status;
    static ndt_pools pools;
    uint64_t everything = UINT64_MAX;
    pthread_mutex_lock(&ndt_lock);
    if (!pools.of_gpu[gpu] && !(status = cudaMemPoolCreate(&pools.of_gpu[gpu], &properties)))
        status = cudaMemPoolSetAttribute(pools.of_gpu[gpu], cudaMemPoolAttrReleaseThreshold, &everything);
    *pool = pools.of_gpu[gpu];
    pthread_mutex_unlock(&ndt_lock);
    return status;
}

//: ndt_scratch
// Device memory that one call owns, and gives back in stream order however it returns.
struct ndt_scratch {
    void *memory;
    size_t bytes;
    cudaStream_t stream;
    const ndt_services *lender;
    cudaMemPool_t pool;
    ~ndt_scratch() {
        if (memory && lender) lender->release(memory, bytes, stream);
        if (!memory || lender) return;
        ndt_beside_captures allowed;
        pool ? cudaFreeAsync(memory, stream) : cudaFree(memory);
    }
};

//: ndt_allocate
static cudaError_t ndt_allocate_alone(ndt_scratch *owner) {
    ndt_beside_captures allowed;
    cudaError_t status = ndt_find_pool(&owner->pool);
    if (status) return status;
    if (owner->pool) return cudaMallocFromPoolAsync(&owner->memory, owner->bytes, owner->pool, owner->stream);
    return ndt_is_captured(owner->stream) ? cudaErrorNotSupported : cudaMalloc(&owner->memory, owner->bytes);
}
template <class T> static cudaError_t ndt_allocate(ndt_scratch *owner, T **state, cudaStream_t stream) {
    owner->bytes = sizeof(T);
    owner->stream = stream;
    owner->lender = ndt_host;
    int status = owner->lender ? owner->lender->allocate(sizeof(T), stream, &owner->memory) : ndt_allocate_alone(owner);
    *state = (T *)owner->memory;
    return (cudaError_t)status;
}

//: ndt_gpu_archs
// The first is the lowest that the module was built for.
static constexpr uint32_t ndt_gpu_archs[] = {__CUDA_ARCH_LIST__};

//: ndt_last_gpu_arch
// Whoever builds for one GPU alone, as for sm_90a, says so by a macro.
#ifndef NDT_LAST_GPU_ARCH
#define NDT_LAST_GPU_ARCH 0
#endif
static constexpr uint32_t ndt_last_gpu_arch = sizeof ndt_gpu_archs > sizeof *ndt_gpu_archs ? 0 : NDT_LAST_GPU_ARCH;
