// Fills in the table of device.h with calls of the CUDA driver. The driver is loaded with dlopen on first use, and the
// few functions and constants that are needed are declared here, so libndt builds and runs without CUDA.
//
// A function here that returns an int returns the driver's own status, which `outcome` converts to an ndt_status.
#include "runtime/device/device.h"
#include "runtime/device/spares.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MOST_GPUS = 64 };
// These constants have the values that cuda.h gives them.
enum { INVALID_DEVICE = 101, OUT_OF_MEMORY = 2, MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
enum { RELEASE_THRESHOLD = 4, RESERVED_NOW = 5, USED_NOW = 7, PINNED = 1, ON_DEVICE = 1, PORTABLE = 1 };
enum { HAS_POOLS = 115, NOT_SUPPORTED = 801 };
enum { NON_BLOCKING = 1, UNTIMED = 2, CAPTURE_RELAXED = 2, CAPTURE_IMPLICIT = 906, FREE_ON_LAUNCH = 1 };

typedef struct {
    int kind, handle_kinds, location_kind, location;
    void *reserved[9];
} PoolProperties;

#define DRIVER_CALLS(X)                                                                                                \
    X(init, cuInit, unsigned flags)                                                                                    \
    X(error_string, cuGetErrorString, int status, const char **text)                                                   \
    X(context_current, cuCtxGetCurrent, void **context)                                                                \
    X(context_set, cuCtxSetCurrent, void *context)                                                                     \
    X(context_device, cuCtxGetDevice, int *device)                                                                     \
    X(context_primary, cuDevicePrimaryCtxRetain, void **context, int device)                                           \
    X(context_wait, cuCtxSynchronize, void)                                                                            \
    X(device_name, cuDeviceGetName, char *name, int room, int device)                                                  \
    X(device_attribute, cuDeviceGetAttribute, int *value, int attribute, int device)                                   \
    X(device_memory, cuDeviceTotalMem_v2, size_t *bytes, int device)                                                   \
    X(pool_create, cuMemPoolCreate, void **pool, const PoolProperties *properties)                                     \
    X(pool_destroy, cuMemPoolDestroy, void *pool)                                                                      \
    X(pool_set, cuMemPoolSetAttribute, void *pool, int attribute, uint64_t *value)                                     \
    X(pool_get, cuMemPoolGetAttribute, void *pool, int attribute, size_t *value)                                       \
    X(pool_trim, cuMemPoolTrimTo, void *pool, size_t kept)                                                             \
    X(allocate, cuMemAllocFromPoolAsync, void **memory, size_t bytes, void *pool, void *stream)                        \
    X(release, cuMemFreeAsync, void *memory, void *stream)                                                             \
    X(allocate_host, cuMemAllocHost_v2, void **memory, size_t bytes)                                                   \
    X(pin, cuMemHostRegister_v2, void *memory, size_t bytes, unsigned flags)                                           \
    X(copy, cuMemcpyAsync, void *to, const void *from, size_t bytes, void *stream)                                     \
    X(fill, cuMemsetD8Async, void *memory, unsigned char byte, size_t bytes, void *stream)                             \
    X(stream_create, cuStreamCreate, void **stream, unsigned flags)                                                    \
    X(stream_wait, cuStreamSynchronize, void *stream)                                                                  \
    X(stream_follow, cuStreamWaitEvent, void *stream, void *event, unsigned flags)                                     \
    X(stream_is_captured, cuStreamIsCapturing, void *stream, int *state)                                               \
    X(swap_capture_mode, cuThreadExchangeStreamCaptureMode, int *mode)                                                 \
    X(capture_begin, cuStreamBeginCapture_v2, void *stream, int mode)                                                  \
    X(capture_end, cuStreamEndCapture, void *stream, void **graph)                                                     \
    X(graph_prepare, cuGraphInstantiateWithFlags, ndt_graph **prepared, void *graph, unsigned long long flags)         \
    X(graph_launch, cuGraphLaunch, const ndt_graph *prepared, void *stream)                                            \
    X(graph_destroy, cuGraphDestroy, void *graph)                                                                      \
    X(graph_release, cuGraphExecDestroy, ndt_graph *prepared)                                                          \
    X(event_create, cuEventCreate, void **event, unsigned flags)                                                       \
    X(event_record, cuEventRecord, void *event, void *stream)                                                          \
    X(event_destroy, cuEventDestroy_v2, void *event)

static struct {
#define X(name, symbol, ...) int (*name)(__VA_ARGS__);
    DRIVER_CALLS(X)
#undef X
    int (*allocate_plain)(void **memory, size_t bytes);
    int (*release_plain)(void *memory);
} driver;

// Some virtual GPUs have no pools. Their memory comes straight from the driver, and is counted here.
static struct {
    void *_Atomic pool;
    _Atomic bool lacks_pools;
    _Atomic size_t plain_bytes;
} gpus[MOST_GPUS];

static const char *unavailable;
static const ndt_device_api *_Atomic opened;

static const char *explain(int status) {
    const char *text = NULL;
    driver.error_string(status, &text);
    return text ? text : "unknown error";
}

static ndt_status outcome(int status, const char *what) {
    if (!status) return NDT_OK;
    return NDT_FAIL(status == OUT_OF_MEMORY ? NDT_ERROR_MEMORY : NDT_ERROR_DEVICE, "cannot %s: %s", what,
                    explain(status));
}

static int swap_mode(int mode) {
    driver.swap_capture_mode(&mode);
    return mode;
}

static void restore_mode(const int *mode) {
    swap_mode(*mode);
}

// While any stream is being captured in the global mode, as PyTorch does it, the driver refuses a wait or an allocation
// even on another stream, and drops the graph. This macro allows those calls until the end of the enclosing block.
#define BESIDE_CAPTURES __attribute__((cleanup(restore_mode), unused)) int hosts_mode = swap_mode(CAPTURE_RELAXED)

// Makes a GPU's primary context current. That is the context which the CUDA runtime in a module uses too.
static int enter_gpu(int gpu) {
    void *context = NULL;
    int status = driver.context_primary(&context, gpu);
    return status ? status : driver.context_set(context);
}

static int enter_context(void) {
    void *context = NULL;
    int status = driver.context_current(&context);
    return status || context ? status : enter_gpu(0);
}

static ndt_status describe(ndt_gpu_info *info) {
    int device = 0, major = 0, minor = 0;
    void *context = NULL;
    if (!driver.context_current(&context) && context) driver.context_device(&device);
    int status = driver.device_name(info->name, sizeof info->name, device);
    if (!status) status = driver.device_attribute(&major, CAPABILITY_MAJOR, device);
    if (!status) status = driver.device_attribute(&minor, CAPABILITY_MINOR, device);
    if (!status) status = driver.device_memory(&info->memory, device);
    info->arch = major * 10 + minor;
    return outcome(status, "query the GPU");
}

static ndt_status current(int *gpu) {
    int status = enter_context();
    return outcome(status ? status : driver.context_device(gpu), "start the GPU");
}

static ndt_status count_multiprocessors(int *count) {
    int gpu = 0;
    NDT_TRY(current(&gpu));
    return outcome(driver.device_attribute(count, MULTIPROCESSORS, gpu), "query the GPU");
}

// Makes a memory pool that keeps what is freed. The default pool hands its memory back to the driver at every
// synchronisation, which costs more than a kernel.
static int make_pool(int gpu) {
    BESIDE_CAPTURES;
    void *pool = NULL, *earlier = NULL;
    int has_pools = 0, status = driver.device_attribute(&has_pools, HAS_POOLS, gpu);
    PoolProperties properties = {.kind = PINNED, .location_kind = ON_DEVICE, .location = gpu};
    if (!status) status = has_pools ? driver.pool_create(&pool, &properties) : NOT_SUPPORTED;
    if (status == NOT_SUPPORTED && driver.allocate_plain && driver.release_plain) {
        gpus[gpu].lacks_pools = true;
        return 0;
    }
    if (!status) driver.pool_set(pool, RELEASE_THRESHOLD, &(uint64_t){UINT64_MAX});
    if (!status && !atomic_compare_exchange_strong(&gpus[gpu].pool, &earlier, pool)) driver.pool_destroy(pool);
    return status;
}

static ndt_status find_pool(int *gpu) {
    NDT_TRY(current(gpu));
    if (*gpu < MOST_GPUS && (gpus[*gpu].pool || gpus[*gpu].lacks_pools)) return NDT_OK;
    return outcome(*gpu < MOST_GPUS ? make_pool(*gpu) : INVALID_DEVICE, "make a memory pool");
}

static ndt_status measure(size_t *used, size_t *reserved) {
    int gpu = 0, status = 0;
    NDT_TRY(find_pool(&gpu));
    *used = *reserved = gpus[gpu].plain_bytes;
    if (!gpus[gpu].lacks_pools) status = driver.pool_get(gpus[gpu].pool, USED_NOW, used);
    if (!gpus[gpu].lacks_pools && !status) status = driver.pool_get(gpus[gpu].pool, RESERVED_NOW, reserved);
    size_t spare = ndt_spare_bytes(gpu);
    *used -= spare < *used ? spare : *used;
    return outcome(status, "measure the memory pool");
}

static ndt_status wait_for_all(void) {
    int status = enter_context();
    return outcome(status ? status : driver.context_wait(), "wait for the GPU");
}

// Frees the memory after the work that is queued on `stream`.
static void give_back(int gpu, void *memory, size_t bytes, void *stream) {
    BESIDE_CAPTURES;
    if (!gpus[gpu].lacks_pools) {
        driver.release(memory, stream);
        return;
    }
    driver.stream_wait(stream);
    driver.release_plain(memory);
    gpus[gpu].plain_bytes -= bytes;
}

static int trim_pool(int gpu) {
    return gpus[gpu].lacks_pools ? 0 : driver.pool_trim(gpus[gpu].pool, 0);
}

static ndt_status trim(void) {
    int gpu = 0;
    NDT_TRY(find_pool(&gpu));
    for (ndt_spare spare; (spare = ndt_spare_take(gpu, 0)).memory;) give_back(gpu, spare.memory, spare.bytes, NULL);
    NDT_TRY(wait_for_all());
    return outcome(trim_pool(gpu), "trim the memory pool");
}

// Asking about the default stream is an error while a stream that it waits for is being captured. That counts as yes.
static bool is_captured(void *stream) {
    int state = 0;
    return driver.stream_is_captured(stream, &state) == CAPTURE_IMPLICIT || state;
}

// An empty array still gets an address of its own.
static size_t at_least_one(size_t bytes) {
    return bytes ? bytes : 1;
}

static int take(int gpu, size_t bytes, void *stream, void **memory) {
    BESIDE_CAPTURES;
    if (!gpus[gpu].lacks_pools) return driver.allocate(memory, at_least_one(bytes), gpus[gpu].pool, stream);
    int status = is_captured(stream) ? NOT_SUPPORTED : driver.allocate_plain(memory, at_least_one(bytes));
    if (!status) gpus[gpu].plain_bytes += bytes;
    return status;
}

static ndt_status allocate(size_t bytes, void *stream, void **memory) {
    int gpu = 0;
    NDT_TRY(find_pool(&gpu));
    int status = take(gpu, bytes, stream, memory);
    // Memory that other streams have released is free only once they have got that far.
    if (status == OUT_OF_MEMORY && !is_captured(stream) && !trim()) status = take(gpu, bytes, stream, memory);
    if (status != OUT_OF_MEMORY) return outcome(status, "allocate GPU memory");
    if (!is_captured(stream)) trim_pool(gpu); // or the pool would keep all that it gathered in trying
    return NDT_FAIL(NDT_ERROR_MEMORY, "out of memory on the GPU, for %zu bytes", bytes);
}

static int order_streams(void *stream, void *earlier) {
    void *event = NULL;
    int status = driver.event_create(&event, UNTIMED);
    if (status) return status;
    status = driver.event_record(event, earlier);
    if (!status) status = driver.stream_follow(stream, event, 0);
    driver.event_destroy(event);
    return status;
}

static ndt_status follow(void *stream, void *earlier) {
    int status = enter_context();
    return outcome(status || stream == earlier ? status : order_streams(stream, earlier), "order the streams");
}

static void release(int gpu, void *memory, size_t bytes, void *const *streams, int count) {
    void *context = NULL;
    int device = -1;
    if (driver.context_current(&context) || (context && driver.context_device(&device))) return;
    bool visits = device != gpu;
    if (visits && enter_gpu(gpu)) return;
    void *last = count ? streams[count - 1] : NULL;
    bool ordered = count;
    for (int i = 0; i + 1 < count; i++) ordered &= !order_streams(last, streams[i]);
    if (!ordered) driver.context_wait();
    give_back(gpu, memory, bytes, last);
    if (visits) driver.context_set(context);
}

static ndt_status allocate_shared(size_t bytes, void **memory) {
    int status = enter_context();
    return outcome(status ? status : driver.allocate_host(memory, at_least_one(bytes)), "allocate pinned memory");
}

static void pin(void *memory, size_t bytes) {
    BESIDE_CAPTURES;
    if (!enter_context()) driver.pin(memory, bytes, PORTABLE);
}

static ndt_status copy(void *to, const void *from, size_t bytes, void *stream) {
    BESIDE_CAPTURES;
    int status = enter_context();
    return outcome(status || !bytes ? status : driver.copy(to, from, bytes, stream), "copy on the GPU");
}

static ndt_status zero(void *memory, size_t bytes, void *stream) {
    int status = enter_context();
    return outcome(status || !bytes ? status : driver.fill(memory, 0, bytes, stream), "clear GPU memory");
}

static ndt_status create_stream(void **stream) {
    int status = enter_context();
    return outcome(status ? status : driver.stream_create(stream, NON_BLOCKING), "make a stream");
}

// The relaxed mode of capture lets a loop be compiled or loaded during the capture.
static ndt_status begin_graph(void *stream) {
    int status = enter_context();
    return outcome(status ? status : driver.capture_begin(stream, CAPTURE_RELAXED), "begin a graph");
}

// An array that the graph makes and the host keeps is made again, at the same address, by each launch.
static ndt_status end_graph(void *stream, ndt_graph **graph) {
    void *captured = NULL;
    int status = driver.capture_end(stream, &captured);
    if (!status) status = driver.graph_prepare(graph, captured, FREE_ON_LAUNCH);
    if (captured) driver.graph_destroy(captured);
    return outcome(status, "end the graph");
}

static ndt_status launch_graph(const ndt_graph *graph, void *stream) {
    int status = enter_context();
    return outcome(status ? status : driver.graph_launch(graph, stream), "launch the graph");
}

static void release_graph(ndt_graph *graph) {
    driver.graph_release(graph);
}

static ndt_status wait_for(void *stream) {
    BESIDE_CAPTURES;
    int status = enter_context();
    return outcome(status ? status : driver.stream_wait(stream), "wait for the GPU");
}

static void load_driver(void) {
    static const ndt_device_api table = {
        .describe = describe,
        .current = current,
        .count_multiprocessors = count_multiprocessors,
        .allocate = allocate,
        .release = release,
        .allocate_shared = allocate_shared,
        .pin = pin,
        .measure = measure,
        .trim = trim,
        .copy = copy,
        .zero = zero,
        .create_stream = create_stream,
        .follow = follow,
        .is_captured = is_captured,
        .begin_graph = begin_graph,
        .end_graph = end_graph,
        .launch_graph = launch_graph,
        .release_graph = release_graph,
        .wait_for_all = wait_for_all,
        .wait = wait_for,
    };
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        unavailable = "the NVIDIA driver (libcuda.so.1) is not installed";
        return;
    }
#define X(name, symbol, ...)                                                                                           \
    if (!(*(void **)&driver.name = dlsym(library, #symbol))) unavailable = "the NVIDIA driver is too old";
    DRIVER_CALLS(X)
#undef X
    *(void **)&driver.allocate_plain = dlsym(library, "cuMemAlloc_v2");
    *(void **)&driver.release_plain = dlsym(library, "cuMemFree_v2");
    int status = unavailable ? 0 : driver.init(0);
    if (status) unavailable = explain(status);
    if (!unavailable) opened = &table;
}

ndt_status ndt_cuda_open(const ndt_device_api **api) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    *api = opened;
    return *api ? NDT_OK : NDT_FAIL(NDT_ERROR_DEVICE, "no CUDA GPU is available: %s", unavailable);
}

const ndt_device_api *ndt_cuda_if_open(void) {
    return opened;
}
