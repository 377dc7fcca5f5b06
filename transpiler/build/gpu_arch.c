// Finds the architecture of this machine's GPU.
#include "build/toolchain.h"
#include "runtime/device/device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

// The oldest architecture that current toolkits build for. The module also holds PTX, so it runs on every later GPU.
enum { PORTABLE_GPU = 75 };

// The architecture of every GPU in the machine, or 0 if they differ or it is not known.
static int common_arch;

// NVML answers in a tenth of the time that CUDA takes to start, but it orders the GPUs differently, and
// ignores CUDA_VISIBLE_DEVICES. So its answer is used only if all GPUs are alike and that variable is not set.
static void survey_gpus(void) {
    void *nvml = getenv("CUDA_VISIBLE_DEVICES") ? NULL : dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!nvml) return;
    int (*start)(void) = NULL, (*stop)(void) = NULL, (*count_gpus)(unsigned *count) = NULL;
    int (*find_gpu)(unsigned index, void **gpu) = NULL, (*capability)(void *gpu, int *major, int *minor) = NULL;
    *(void **)&start = dlsym(nvml, "nvmlInit_v2");
    *(void **)&stop = dlsym(nvml, "nvmlShutdown");
    *(void **)&count_gpus = dlsym(nvml, "nvmlDeviceGetCount_v2");
    *(void **)&find_gpu = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
    *(void **)&capability = dlsym(nvml, "nvmlDeviceGetCudaComputeCapability");
    if (!start || !stop || !count_gpus || !find_gpu || !capability || start()) return;
    unsigned count = 0;
    bool alike = !count_gpus(&count);
    int arch = 0;
    for (unsigned i = 0; alike && i < count; i++) {
        void *gpu = NULL;
        int major = 0, minor = 0;
        alike = !find_gpu(i, &gpu) && !capability(gpu, &major, &minor) && (!i || arch == major * 10 + minor);
        arch = major * 10 + minor;
    }
    common_arch = alike ? arch : 0;
    stop();
}

int installed_gpu_arch(bool will_run) {
    static pthread_once_t surveyed = PTHREAD_ONCE_INIT;
    if (!will_run && !pthread_once(&surveyed, survey_gpus) && common_arch) return common_arch;
    const ndt_device_api *cuda = NULL;
    ndt_gpu_info gpu;
    return ndt_cuda_open(&cuda) || cuda->describe(&gpu) ? PORTABLE_GPU : gpu.arch;
}
