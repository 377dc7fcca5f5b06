// The device table for CUDA, over the few driver calls that it needs.
#include "device.h"
#include "status.h"

#include <dlfcn.h>
#include <pthread.h>

enum { OUT_OF_MEMORY = 2, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static struct {
    int (*init)(unsigned flags);
    int (*error_string)(int status, const char **text);
    int (*context_current)(void **context);
    int (*context_set)(void *context);
    int (*context_device)(int *device);
    int (*context_primary)(void **context, int device);
    int (*device_name)(char *name, int room, int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*device_memory)(size_t *bytes, int device);
    int (*allocate)(void **memory, size_t bytes);
    int (*allocate_host)(void **memory, size_t bytes);
    int (*release)(void *memory);
    int (*release_host)(void *memory);
    int (*copy)(void *to, const void *from, size_t bytes);
} driver;

static const char *unavailable;

static const char *explain(int status) {
    const char *text = NULL;
    driver.error_string(status, &text);
    return text ? text : "unknown error";
}

static void load_driver(void) {
    const struct {
        void *slot;
        const char *symbol;
    } calls[] = {
        {&driver.init, "cuInit"},
        {&driver.error_string, "cuGetErrorString"},
        {&driver.context_current, "cuCtxGetCurrent"},
        {&driver.context_set, "cuCtxSetCurrent"},
        {&driver.context_device, "cuCtxGetDevice"},
        {&driver.context_primary, "cuDevicePrimaryCtxRetain"},
        {&driver.device_name, "cuDeviceGetName"},
        {&driver.device_attribute, "cuDeviceGetAttribute"},
        {&driver.device_memory, "cuDeviceTotalMem_v2"},
        {&driver.allocate, "cuMemAlloc_v2"},
        {&driver.allocate_host, "cuMemAllocHost_v2"},
        {&driver.release, "cuMemFree_v2"},
        {&driver.release_host, "cuMemFreeHost"},
        {&driver.copy, "cuMemcpy"},
    };
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) unavailable = "the NVIDIA driver (libcuda.so.1) is not installed";
    for (size_t i = 0; i < sizeof calls / sizeof *calls && !unavailable; i++) {
        *(void **)calls[i].slot = dlsym(library, calls[i].symbol);
        if (!*(void **)calls[i].slot) unavailable = "the NVIDIA driver is too old";
    }
    int status = unavailable ? 0 : driver.init(0);
    if (status) unavailable = explain(status);
}

static ndt_status outcome(int status, const char *what) {
    if (!status) return NDT_OK;
    return NDT_FAIL(status == OUT_OF_MEMORY ? NDT_ERROR_MEMORY : NDT_ERROR_DEVICE, "cannot %s: %s", what,
                    explain(status));
}

// The primary context is the one that a module's CUDA runtime uses too.
static int enter_context(void) {
    void *context = NULL;
    int status = driver.context_current(&context);
    if (status || context) return status;
    status = driver.context_primary(&context, 0);
    return status ? status : driver.context_set(context);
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

static ndt_status allocate(size_t bytes, bool host_visible, void **memory) {
    int status = enter_context();
    if (!status) status = (host_visible ? driver.allocate_host : driver.allocate)(memory, bytes ? bytes : 1);
    return outcome(status, "allocate GPU memory");
}

static void release(void *memory, bool host_visible) {
    (host_visible ? driver.release_host : driver.release)(memory);
}

static ndt_status copy(void *to, const void *from, size_t bytes) {
    int status = enter_context();
    if (!status && bytes) status = driver.copy(to, from, bytes);
    return outcome(status, "copy between host and GPU");
}

ndt_status ndt_cuda_open(const ndt_device_api **api) {
    static const ndt_device_api table = {describe, allocate, release, copy};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    *api = &table;
    return unavailable ? NDT_FAIL(NDT_ERROR_DEVICE, "no CUDA GPU is available: %s", unavailable) : NDT_OK;
}
