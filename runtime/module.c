// Loads a built module, and refuses one that this machine cannot run.
#include "module.h"
#include "cpu.h"
#include "device.h"
#include "status.h"

#include <dlfcn.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ndt_module {
    void *library;
    ndt_module_info info; // a copy, since an older module's is shorter
    ndt_function *functions;
};

static bool cpu_offers(const char *name, size_t length) {
    for (const ndt_cpu_feature *feature = ndt_cpu_features; feature->name; feature++)
        if (strlen(feature->name) == length && !strncmp(feature->name, name, length)) return ndt_cpu_has(feature);
    return false;
}

static ndt_status check_fit(const char *path, const ndt_module_info *info) {
    if (!info) return NDT_FAIL(NDT_ERROR_MODULE, "%s is not an ndt module: it has no descriptor", path);
    if (info->abi_version < 1 || info->abi_version > NDT_ABI_VERSION)
        return NDT_FAIL(NDT_ERROR_MODULE, "%s has ABI version %u, and this runtime reads versions 1 to %d", path,
                        info->abi_version, NDT_ABI_VERSION);
    for (const char *name = info->cpu_features; *name; name += strspn(name, " ")) {
        size_t length = strcspn(name, " ");
        if (!cpu_offers(name, length))
            return NDT_FAIL(NDT_ERROR_MODULE, "module '%s' needs the CPU feature %.*s, which this machine lacks",
                            info->name, (int)length, name);
        name += length;
    }
    if (info->device == NDT_CPU) return NDT_OK;
    const ndt_device_api *cuda = NULL;
    ndt_gpu_info gpu;
    ndt_status status = ndt_cuda_open(&cuda);
    if (!status) status = cuda->describe(&gpu);
    if (!status && gpu.arch < (int)info->gpu_arch)
        return NDT_FAIL(NDT_ERROR_MODULE, "module '%s' needs sm_%u, and the %s is sm_%d", info->name, info->gpu_arch,
                        gpu.name, gpu.arch);
    return status;
}

static ndt_status load(const char *path, ndt_module *module) {
    char local[PATH_MAX]; // dlopen would look for a bare name among the system's libraries
    snprintf(local, sizeof local, "%s%s", strchr(path, '/') ? "" : "./", path);
    module->library = dlopen(local, RTLD_NOW | RTLD_LOCAL);
    if (!module->library) return NDT_FAIL(NDT_ERROR_MODULE, "cannot load the module: %s", dlerror());
    const ndt_module_info *info = dlsym(module->library, "ndt_module_descriptor");
    ndt_status status = check_fit(path, info);
    if (status) return status;
    module->functions = calloc((size_t)info->function_count + 1, sizeof *module->functions);
    if (!module->functions) return NDT_FAIL(NDT_ERROR_MEMORY, "out of memory");
    memcpy(&module->info, info, info->abi_version == 1 ? offsetof(ndt_module_info, layouts) : sizeof *info);
    for (int i = 0; i < info->function_count && !status; i++)
        status = ndt_function_prepare(&module->functions[i], &module->info, &info->functions[i]);
    return status;
}

ndt_status ndt_module_open(const char *path, ndt_module **module) {
    *module = calloc(1, sizeof **module);
    if (!*module) return NDT_FAIL(NDT_ERROR_MEMORY, "out of memory");
    ndt_status status = load(path, *module);
    if (status) {
        ndt_module_close(*module);
        *module = NULL;
    }
    return status;
}

// OpenMP's idle threads outlive the module that started them, so their library must too.
static void keep_openmp_loaded(void *library) {
    Dl_info owner;
    void *symbol = dlsym(library, "omp_get_max_threads");
    if (symbol && dladdr(symbol, &owner)) dlopen(owner.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

void ndt_module_close(ndt_module *module) {
    if (!module) return;
    for (int i = 0; i < module->info.function_count; i++) free(module->functions[i].types);
    free(module->functions);
    if (module->library) {
        keep_openmp_loaded(module->library);
        dlclose(module->library);
    }
    free(module);
}

const ndt_module_info *ndt_module_describe(const ndt_module *module) {
    return &module->info;
}

ndt_status ndt_module_find(const ndt_module *module, const char *name, const ndt_function **function) {
    const char *relative = NULL;
    for (int i = 0; i < module->info.function_count; i++) {
        *function = &module->functions[i];
        if (!strcmp((*function)->info->name, name)) return NDT_OK;
        if (!relative && !strcmp((*function)->info->family, name)) relative = (*function)->info->name;
    }
    *function = NULL;
    if (relative)
        return NDT_FAIL(NDT_ERROR_ARGUMENT, "'%s' is generic: name an instance, such as '%s'", name, relative);
    return NDT_FAIL(NDT_ERROR_ARGUMENT, "module '%s' exports no function '%s'", module->info.name, name);
}

ndt_status ndt_module_synchronize(const ndt_module *module, void *stream) {
    if (module->info.synchronize && module->info.synchronize(stream))
        return NDT_FAIL(NDT_ERROR_KERNEL, "%s", module->info.error());
    return NDT_OK;
}
