// Fills in the table of device.h, and the services that modules have on the GPU, with calls of the CUDA driver.
// driver.h loads that, and declares the functions that a module may need too. Those that only libndt needs are declared
// here.
//
// A function here that returns an int returns the driver's own status, which `outcome` converts to an ndt_status.
#include "runtime/device/device.h"
#include "runtime/device/faults.h"
#include "runtime/device/spares.h"

#include <stdatomic.h>

enum { MOST_GPUS = 64 };
// These constants have the values that cuda.h gives them.
enum { INVALID_DEVICE = 101, UNKNOWN_ERROR = 999, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
enum { RESERVED_NOW = 5, USED_NOW = 7, PORTABLE = 1 };
enum { NON_BLOCKING = 1, UNTIMED = 2, CAPTURE_RELAXED = 2, FREE_ON_LAUNCH = 1 };

#define FURTHER_CALLS(X)                                                                                               \
    X(context_wait, cuCtxSynchronize, void)                                                                            \
    X(device_name, cuDeviceGetName, char *name, int room, int device)                                                  \
    X(device_memory, cuDeviceTotalMem_v2, size_t *bytes, int device)                                                   \
    X(pool_get, cuMemPoolGetAttribute, void *pool, int attribute, size_t *value)                                       \
    X(pool_trim, cuMemPoolTrimTo, void *pool, size_t kept)                                                             \
    X(allocate_host, cuMemAllocHost_v2, void **memory, size_t bytes)                                                   \
    X(stream_create, cuStreamCreate, void **stream, unsigned flags)                                                    \
    X(stream_follow, cuStreamWaitEvent, void *stream, void *event, unsigned flags)                                     \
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
    FURTHER_CALLS(NDT_DRIVER_MEMBER)
} driver;

// Some virtual GPUs have no pools. Their memory comes straight from the driver, and is counted here.
static struct {
    void *pool; // set once, by ndt_create_pool
    _Atomic bool lacks_pools;
    _Atomic size_t plain_bytes;
} gpus[MOST_GPUS];

static const char *unavailable;
static const ndt_device_api *_Atomic opened;

static ndt_status outcome(int status, const char *what) {
    if (!status) return NDT_OK;
    return NDT_FAIL(status == NDT_CUDA_NO_MEMORY ? NDT_ERROR_MEMORY : NDT_ERROR_DEVICE, "cannot %s: %s", what,
                    ndt_status_text(status));
}

static ndt_status describe(ndt_gpu_info *info) {
    int device = 0, major = 0, minor = 0;
    void *context = NULL;
    if (!ndt_driver.context_current(&context) && context) ndt_driver.context_device(&device);
    int status = driver.device_name(info->name, sizeof info->name, device);
    if (!status) status = ndt_driver.device_attribute(&major, CAPABILITY_MAJOR, device);
    if (!status) status = ndt_driver.device_attribute(&minor, CAPABILITY_MINOR, device);
    if (!status) status = driver.device_memory(&info->memory, device);
    if (!status) status = ndt_driver.version(&info->cuda_version);
    info->arch = major * 10 + minor;
    return outcome(status, "query the GPU");
}

static ndt_status current(int *gpu) {
    int status = ndt_enter_context();
    return outcome(status ? status : ndt_driver.context_device(gpu), "start the GPU");
}

static ndt_status count_multiprocessors(int *count) {
    return outcome(ndt_count_multiprocessors(count), "query the GPU");
}

static ndt_status find_pool(int *gpu) {
    NDT_TRY(current(gpu));
    if (*gpu < MOST_GPUS && (__atomic_load_n(&gpus[*gpu].pool, __ATOMIC_ACQUIRE) || gpus[*gpu].lacks_pools))
        return NDT_OK;
    int status = *gpu < MOST_GPUS ? ndt_create_pool(*gpu, &gpus[*gpu].pool) : INVALID_DEVICE;
    if (status != NDT_CUDA_NOT_SUPPORTED) return outcome(status, "make a memory pool");
    gpus[*gpu].lacks_pools = true;
    return NDT_OK;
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
    int status = ndt_enter_context();
    return outcome(status ? status : driver.context_wait(), "wait for the GPU");
}

// Frees the memory after the work that is queued on `stream`.
static void give_back(int gpu, void *memory, size_t bytes, void *stream) {
    NDT_BESIDE_CAPTURES;
    if (!gpus[gpu].lacks_pools) {
        ndt_driver.release(memory, stream);
        return;
    }
    ndt_driver.stream_wait(stream);
    ndt_driver.release_plain(memory);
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

static bool is_captured(void *stream) {
    return ndt_stream_is_captured(stream);
}

// An empty array still gets an address of its own.
static size_t at_least_one(size_t bytes) {
    return bytes ? bytes : 1;
}

static int take(int gpu, size_t bytes, void *stream, void **memory) {
    NDT_BESIDE_CAPTURES;
    if (!gpus[gpu].lacks_pools) return ndt_driver.allocate(memory, at_least_one(bytes), gpus[gpu].pool, stream);
    int status = is_captured(stream) ? NDT_CUDA_NOT_SUPPORTED : ndt_driver.allocate_plain(memory, at_least_one(bytes));
    if (!status) gpus[gpu].plain_bytes += bytes;
    return status;
}

static ndt_status allocate(size_t bytes, void *stream, void **memory) {
    int gpu = 0;
    NDT_TRY(find_pool(&gpu));
    int status = take(gpu, bytes, stream, memory);
    // Memory that other streams have released is free only once they have got that far.
    if (status == NDT_CUDA_NO_MEMORY && !is_captured(stream) && !trim()) status = take(gpu, bytes, stream, memory);
    if (status != NDT_CUDA_NO_MEMORY) return outcome(status, "allocate GPU memory");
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
    int status = ndt_enter_context();
    return outcome(status || stream == earlier ? status : order_streams(stream, earlier), "order the streams");
}

static void release(int gpu, void *memory, size_t bytes, void *const *streams, int count) {
    void *context = NULL;
    int device = -1;
    if (ndt_driver.context_current(&context) || (context && ndt_driver.context_device(&device))) return;
    bool visits = device != gpu;
    if (visits && ndt_enter_gpu(gpu)) return;
    void *last = count ? streams[count - 1] : NULL;
    bool ordered = count;
    for (int i = 0; i + 1 < count; i++) ordered &= !order_streams(last, streams[i]);
    if (!ordered) driver.context_wait();
    give_back(gpu, memory, bytes, last);
    if (visits) ndt_driver.context_set(context);
}

static ndt_status allocate_shared(size_t bytes, void **memory) {
    int status = ndt_enter_context();
    return outcome(status ? status : driver.allocate_host(memory, at_least_one(bytes)), "allocate pinned memory");
}

static void pin(void *memory, size_t bytes) {
    NDT_BESIDE_CAPTURES;
    if (!ndt_enter_context()) ndt_driver.host_register(memory, bytes, PORTABLE);
}

static ndt_status copy(void *to, const void *from, size_t bytes, void *stream) {
    NDT_BESIDE_CAPTURES;
    int status = ndt_enter_context();
    return outcome(status || !bytes ? status : ndt_driver.copy(to, from, bytes, stream), "copy on the GPU");
}

static ndt_status zero(void *memory, size_t bytes, void *stream) {
    int status = ndt_enter_context();
    return outcome(status || !bytes ? status : ndt_driver.fill(memory, 0, bytes, stream), "clear GPU memory");
}

static ndt_status create_stream(void **stream) {
    int status = ndt_enter_context();
    return outcome(status ? status : driver.stream_create(stream, NON_BLOCKING), "make a stream");
}

// The relaxed mode of capture lets a loop be compiled or loaded during the capture.
static ndt_status begin_graph(void *stream) {
    int status = ndt_enter_context();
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
    int status = ndt_enter_context();
    return outcome(status ? status : driver.graph_launch(graph, stream), "launch the graph");
}

static void release_graph(ndt_graph *graph) {
    driver.graph_release(graph);
}

static ndt_status wait_for(void *stream) {
    NDT_BESIDE_CAPTURES;
    int status = ndt_enter_context();
    return outcome(status ? status : ndt_driver.stream_wait(stream), "wait for the GPU");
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
    int status = ndt_start_driver();
    if (status) {
        unavailable = ndt_status_text(status);
        return;
    }
#define X(name, symbol, ...)                                                                                           \
    if (!(*(void **)&driver.name = ndt_find_driver_function(#symbol))) unavailable = "the NVIDIA driver is too old";
    FURTHER_CALLS(X)
#undef X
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

static int lend_memory(uint64_t bytes, void *stream, void **memory) {
    ndt_status status = allocate(bytes, stream, memory);
    if (!status) return 0;
    return status == NDT_ERROR_MEMORY ? NDT_CUDA_NO_MEMORY : UNKNOWN_ERROR;
}

static void take_back_memory(void *memory, uint64_t bytes, void *stream) {
    int gpu = 0;
    if (!current(&gpu)) release(gpu, memory, bytes, &stream, 1);
}

const ndt_gpu_services ndt_cuda_services = {
    .allocate = lend_memory,
    .release = take_back_memory,
    .launch = ndt_launch_kernel,
    .fetch = ndt_fetch_bytes,
    .is_captured = ndt_stream_is_captured,
    .find_fault = ndt_find_fault,
    .collect_fault = ndt_collect_fault,
    .grow_stack = ndt_grow_gpu_stack,
    .count_multiprocessors = ndt_count_multiprocessors,
    .find_driver_function = ndt_find_driver_function,
    .explain = ndt_explain_status,
    .unload = ndt_unload_code,
};
