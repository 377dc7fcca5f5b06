// Stands in for both NVML and the CUDA driver. $MOCK_GPUS lists what NVML finds, as two digits and a space for each
// GPU, with 00 for one that it may not open. The driver finds an sm_89, or $MOCK_ARCH. With $MOCK_NO_POOLS that
// has no pools, which it says either by an "attribute" or by a "refusal" to make one. Its memory is the host's.
// $MOCK_CURRENT is the number of the current GPU, and stands for its context too. The driver is for CUDA 13.0, or for
// $MOCK_DRIVER, such as 12040.
//
// It runs no device code, but adds a line to the file $MOCK_LOG for what is loaded, launched, allocated and freed. It
// refuses a cubin if $MOCK_OTHER_GPU is set, and with $MOCK_OLD_PTX it refuses PTX too.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *gpus(void) {
    return getenv("MOCK_GPUS");
}

int nvmlInit_v2(void) {
    return !gpus();
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = (unsigned)(strlen(gpus()) + 1) / 3;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **gpu) {
    *gpu = gpus() + (size_t)index * 3;
    return **gpu == '0';
}

int nvmlDeviceGetCudaComputeCapability(const char *gpu, int *major, int *minor) {
    *major = gpu[0] - '0';
    *minor = gpu[1] - '0';
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    enum { MULTIPROCESSORS = 16, MAJOR = 75, HAS_POOLS = 115 };
    const char *named = getenv("MOCK_ARCH"), *lack = getenv("MOCK_NO_POOLS");
    int arch = named ? (int)strtol(named, NULL, 10) : 89;
    *value = attribute == MAJOR ? arch / 10 : attribute == HAS_POOLS ? !lack || *lack != 'a' : arch % 10;
    if (attribute == MULTIPROCESSORS) *value = 132;
    (void)device;
    return 0;
}

int cuCtxGetDevice(int *device) {
    const char *number = getenv("MOCK_CURRENT");
    *device = number ? (int)strtol(number, NULL, 10) : 0;
    return 0;
}

static __attribute__((format(printf, 1, 2))) void note(const char *format, ...) {
    const char *path = getenv("MOCK_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log) return;
    va_list values;
    va_start(values, format);
    vfprintf(log, format, values);
    va_end(values);
    fclose(log);
}

static _Thread_local void *current_context;

int cuCtxGetCurrent(void **context) {
    *context = current_context;
    return 0;
}

int cuCtxSetCurrent(void *context) {
    current_context = context;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context) {
    static int primary;
    *context = &primary;
    return 0;
}

int cuCtxGetId(void *context, uint64_t *id) {
    enum { INVALID_CONTEXT = 201 };
    int gpu = 0;
    cuCtxGetDevice(&gpu);
    *id = 1 + (uint64_t)gpu;
    return context || current_context ? 0 : INVALID_CONTEXT;
}

int cuDriverGetVersion(int *version) {
    const char *given = getenv("MOCK_DRIVER");
    *version = given ? (int)strtol(given, NULL, 10) : 13000;
    return 0;
}

int cuGetErrorString(int status, const char **text) {
    *text = status == 1 ? "invalid argument" : "the mock refuses";
    return 0;
}

// A library and a module are both the address of their code.
int cuLibraryLoadData(const void **library, const void *code) {
    *library = code;
    return 0;
}

static const char *kind_of_code(const char *code) {
    if (!strncmp(code, "\177ELF", 4)) return "cubin";
    return strstr(code, ".target sm_") ? "ptx" : "rubbish";
}

int cuLibraryGetModule(const char **module, const char *library) {
    enum { NO_BINARY_FOR_GPU = 209, UNSUPPORTED_PTX_VERSION = 222 };
    if (*library == '\177' && getenv("MOCK_OTHER_GPU")) return NO_BINARY_FOR_GPU;
    if (*library != '\177' && getenv("MOCK_OLD_PTX")) return UNSUPPORTED_PTX_VERSION;
    note("load %s\n", kind_of_code(library));
    *module = library;
    return 0;
}

int cuLibraryUnload(const char *library) {
    note("unload %s\n", kind_of_code(library));
    return 0;
}

// A cubin's table of names comes before its section headers, whose offset is at byte 40.
static int find_name(const char *module, const char *name) {
    enum { NOT_FOUND = 500 };
    size_t size = strlen(module);
    if (*module == '\177') memcpy(&size, module + 40, sizeof size);
    return memmem(module, size, name, strlen(name)) ? 0 : NOT_FOUND;
}

// A function is its name.
int cuModuleGetFunction(const char **function, const char *module, const char *name) {
    *function = name;
    return find_name(module, name);
}

int cuModuleGetGlobal_v2(void **address, const size_t *bytes, const char *module, const char *name) {
    static int64_t memory[1 << 13];
    *address = memory;
    (void)bytes;
    return find_name(module, name);
}

int cuFuncGetAttribute(int *value) {
    *value = 48 << 10;
    return 0;
}

int cuFuncSetAttribute(const char *function, int attribute, int value) {
    note("set %s %d %d\n", function, attribute, value);
    return 0;
}

// This is a CUlaunchConfig.
typedef struct {
    unsigned grid[3], block[3], shared;
    uintptr_t stream;
    const int *attributes;
    unsigned attribute_count;
} Launch;

int cuLaunchKernelEx(const Launch *launch, const char *function) {
    enum { INVALID_VALUE = 1, EARLY = 6 };
    const unsigned *grid = launch->grid, *block = launch->block;
    if (!current_context || block[0] > 1024) return INVALID_VALUE;
    note("launch %s %u,%u,%u %u,%u,%u shared %u stream %zu%s\n", function, grid[0], grid[1], grid[2], block[0],
         block[1], block[2], launch->shared, launch->stream,
         launch->attribute_count && launch->attributes[0] == EARLY && launch->attributes[2] ? " early" : "");
    return 0;
}

int cuMemAllocFromPoolAsync(void **memory, size_t bytes) {
    note("allocate\n");
    return !(*memory = calloc(1, bytes));
}

int cuMemFreeAsync(void *memory) {
    note("free\n");
    free(memory);
    return 0;
}

int cuMemPoolDestroy(void) {
    note("destroy the pool\n");
    return 0;
}

int cuMemPoolCreate(void **pool) {
    enum { NOT_SUPPORTED = 801 };
    *pool = (void *)pool;
    return getenv("MOCK_NO_POOLS") ? NOT_SUPPORTED : 0;
}

int cuMemAlloc_v2(void **memory, size_t bytes) {
    return !(*memory = malloc(bytes));
}

int cuMemFree_v2(void *memory) {
    free(memory);
    return 0;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
    return 0;
}

int cuMemHostGetDevicePointer_v2(void **on_device, void *memory) {
    *on_device = memory;
    return 0;
}

#define SUCCEEDS(name)                                                                                                 \
    int name(void) {                                                                                                   \
        return 0;                                                                                                      \
    }

SUCCEEDS(nvmlShutdown)
SUCCEEDS(cuInit)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDeviceTotalMem_v2)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuCtxGetLimit)
SUCCEEDS(cuCtxSetLimit)
SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemPoolGetAttribute)
SUCCEEDS(cuMemPoolTrimTo)
SUCCEEDS(cuMemAllocHost_v2)
SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuMemHostUnregister)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuStreamCreate)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuStreamIsCapturing)
SUCCEEDS(cuStreamGetCaptureInfo_v2)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(cuStreamBeginCapture_v2)
SUCCEEDS(cuStreamEndCapture)
SUCCEEDS(cuGraphInstantiateWithFlags)
SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphExecDestroy)
SUCCEEDS(cuTensorMapEncodeTiled)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventDestroy_v2)
