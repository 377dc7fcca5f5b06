// Stands in for both NVML and the CUDA driver. $MOCK_GPUS lists what NVML finds, as two digits and a space for each
// GPU, with 00 for one that it may not open. The driver always finds an sm_89.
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
    enum { MAJOR = 75 };
    *value = attribute == MAJOR ? 8 : 9;
    return device;
}

#define SUCCEEDS(name)                                                                                                 \
    int name(void) {                                                                                                   \
        return 0;                                                                                                      \
    }

SUCCEEDS(nvmlShutdown)
SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuCtxGetCurrent)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxGetDevice)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDeviceTotalMem_v2)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuMemPoolCreate)
SUCCEEDS(cuMemPoolDestroy)
SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemPoolGetAttribute)
SUCCEEDS(cuMemPoolTrimTo)
SUCCEEDS(cuMemAllocFromPoolAsync)
SUCCEEDS(cuMemFreeAsync)
SUCCEEDS(cuMemAllocHost_v2)
SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuMemcpyAsync)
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
