// Stands in for both NVML and the CUDA driver. $MOCK_GPUS lists what NVML finds, as two digits and a space for each
// GPU, with 00 for one that it may not open. The driver finds an sm_89, or $MOCK_ARCH. With $MOCK_NO_POOLS that
// has no pools, which it says either by an "attribute" or by a "refusal" to make one. Its memory is the host's.
// $MOCK_CURRENT is the number of the current GPU.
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
    enum { MAJOR = 75, HAS_POOLS = 115 };
    const char *named = getenv("MOCK_ARCH"), *lack = getenv("MOCK_NO_POOLS");
    int arch = named ? (int)strtol(named, NULL, 10) : 89;
    *value = attribute == MAJOR ? arch / 10 : attribute == HAS_POOLS ? !lack || *lack != 'a' : arch % 10;
    (void)device;
    return 0;
}

int cuCtxGetDevice(int *device) {
    const char *number = getenv("MOCK_CURRENT");
    *device = number ? (int)strtol(number, NULL, 10) : 0;
    return 0;
}

int cuCtxGetCurrent(void **context) {
    *context = (void *)context;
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

#define SUCCEEDS(name)                                                                                                 \
    int name(void) {                                                                                                   \
        return 0;                                                                                                      \
    }

SUCCEEDS(nvmlShutdown)
SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDeviceTotalMem_v2)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuMemPoolDestroy)
SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemPoolGetAttribute)
SUCCEEDS(cuMemPoolTrimTo)
SUCCEEDS(cuMemAllocFromPoolAsync)
SUCCEEDS(cuMemFreeAsync)
SUCCEEDS(cuMemAllocHost_v2)
SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuStreamCreate)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuStreamIsCapturing)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(cuStreamBeginCapture_v2)
SUCCEEDS(cuStreamEndCapture)
SUCCEEDS(cuGraphInstantiateWithFlags)
SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphExecDestroy)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventDestroy_v2)
