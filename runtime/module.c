// Loads a built module, and refuses one that this machine cannot run.
#include "module.h"
#include "cpu.h"
#include "device.h"
#include "lock.h"
#include "memory.h"
#include "threads.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

static ndt_module *fallible; // under the lock
static void *_Atomic pause_openmp;
static _Thread_local bool may_yet_fail;

static ndt_status check_fit(const char *path, const ndt_module_info *info) {
    if (!info) return NDT_FAIL(NDT_ERROR_MODULE, "%s is not an ndt module: it has no descriptor", path);
    if (info->abi_version < 1 || info->abi_version > NDT_ABI_VERSION)
        return NDT_FAIL(NDT_ERROR_MODULE, "%s has ABI version %u, and this runtime reads versions 1 to %d", path,
                        info->abi_version, NDT_ABI_VERSION);
    for (const char *name = info->cpu_features; *name; name += strspn(name, " ")) {
        size_t length = strcspn(name, " ");
        if (!ndt_cpu_offers(name, length))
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
    if (!status && info->abi_version >= 6 && info->last_gpu_arch && gpu.arch > (int)info->last_gpu_arch)
        return NDT_FAIL(NDT_ERROR_MODULE, "module '%s' has code for sm_%u that no later GPU runs, and the %s is sm_%d",
                        info->name, info->gpu_arch, gpu.name, gpu.arch);
    return status;
}

// dlopen answers a name that it has seen with the same library, though the file may be another by now. So such a name
// is spelt anew, with the file's identity in binary, as "/" and "./".
static ndt_status open_library(const char *path, void **library) {
    enum { BITS = 128 };
    char name[PATH_MAX + 2 * BITS + 2];
    struct stat file;
    NDT_NEED(path, "a path");
    if (stat(path, &file)) return NDT_FAIL(NDT_ERROR_MODULE, "cannot load the module: %s: %s", path, strerror(errno));
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    // dlopen would look for a bare name among the system's libraries.
    char *end = slash ? mempcpy(name, path, (size_t)(base - path)) : stpcpy(name, "./");
    stpcpy(end, base);
    void *known = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    for (unsigned __int128 bits = (unsigned __int128)file.st_dev << 64 | file.st_ino; known && bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : "/");
    stpcpy(end, base);
    if (known) dlclose(known);
    *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return *library ? NDT_OK : NDT_FAIL(NDT_ERROR_MODULE, "cannot load the module: %s", dlerror());
}

static ndt_status load(const char *path, const ndt_module_info *info, ndt_module *module) {
    ndt_count_cores();
    if (!info) NDT_TRY(open_library(path, &module->library));
    if (!info) info = dlsym(module->library, "ndt_module_descriptor");
    NDT_TRY(check_fit(path, info));
    module->functions = ndt_allocate((size_t)info->function_count * sizeof *module->functions);
    if (!module->functions) return NDT_ERROR_MEMORY;
    static const size_t sizes[] = {offsetof(ndt_module_info, layouts),       offsetof(ndt_module_info, op_count),
                                   offsetof(ndt_module_info, may_yet_fail),  offsetof(ndt_module_info, reductions),
                                   offsetof(ndt_module_info, last_gpu_arch), sizeof *info};
    memcpy(&module->info, info, sizes[info->abi_version - 1]);
    if (module->info.services)
        __atomic_compare_exchange_n(info->services, &(const ndt_services *){NULL}, &ndt_module_services, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    for (int i = 0; i < info->function_count; i++)
        NDT_TRY(ndt_function_prepare(&module->functions[i], &module->info, &info->functions[i]));
    NDT_TRY(ndt_prepare_ops(module));
    if (info->device == NDT_CUDA && (info->abi_version < 3 || info->device_can_fail)) {
        ndt_lock();
        module->next_fallible = fallible;
        fallible = module;
        ndt_unlock();
    }
    return NDT_OK;
}

static ndt_status open_module(const char *path, const ndt_module_info *info, ndt_module **module) {
    *module = ndt_allocate(sizeof **module);
    if (!*module) return NDT_ERROR_MEMORY;
    ndt_status status = load(path, info, *module);
    if (status) {
        ndt_module_close(*module);
        *module = NULL;
    }
    return status;
}

ndt_status ndt_module_open(const char *path, ndt_module **module) {
    return open_module(path, NULL, module);
}

ndt_status ndt_module_adopt(const ndt_module_info *info, ndt_module **module) {
    return open_module(info->name, info, module);
}

void ndt_note_call(const ndt_module_info *module) {
    if (module->may_yet_fail && module->may_yet_fail()) may_yet_fail = true;
}

bool ndt_may_yet_fail(void) {
    bool answer = may_yet_fail;
    may_yet_fail = false;
    return answer;
}

static void stop_threads(void) {
    enum { SOFT = 1 };
    ((int (*)(int))pause_openmp)(SOFT);
}

// OpenMP's idle threads outlive the module that started them. So must their library, and the handler that stops GNU's
// before a fork. LLVM's has its own.
static void adopt_threads(void *library) {
    Dl_info owner;
    void *symbol = dlsym(library, "omp_pause_resource_all");
    if (!symbol || !dladdr(symbol, &owner)) return;
    dlopen(owner.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    if (!dlsym(library, "__kmpc_fork_call") && !atomic_exchange(&pause_openmp, symbol))
        pthread_atfork(stop_threads, NULL, NULL);
}

static void stop_asking(ndt_module *module) {
    ndt_lock();
    while (module->visitors) {
        ndt_unlock();
        sched_yield();
        ndt_lock();
    }
    for (ndt_module **link = &fallible; *link; link = &(*link)->next_fallible) {
        if (*link != module) continue;
        *link = module->next_fallible;
        break;
    }
    ndt_unlock();
}

void ndt_module_close(ndt_module *module) {
    if (!module) return;
    stop_asking(module);
    for (ndt_module *part = module->parts, *next; part; part = next) {
        next = part->next_part;
        ndt_module_close(part);
    }
    if (module->supplier) module->supplier->release(module->supplier);
    for (int i = 0; i < module->info.function_count; i++) ndt_free(module->functions[i].types);
    for (int i = 0; module->ops && i < module->info.op_count; i++) ndt_free((void *)module->ops[i].loops);
    ndt_free(module->functions);
    ndt_free(module->ops);
    ndt_free(module->loops);
    if (module->library) {
        adopt_threads(module->library);
        dlclose(module->library);
    }
    ndt_free(module);
}

void ndt_module_set_supplier(ndt_module *module, ndt_supplier *supplier) {
    module->supplier = supplier;
}

const ndt_supplier *ndt_module_supplier(const ndt_module *module) {
    return module->supplier;
}

const ndt_module_info *ndt_module_describe(const ndt_module *module) {
    return &module->info;
}

ndt_status ndt_module_find(const ndt_module *module, const char *name, const ndt_function **function) {
    const char *relative = NULL;
    *function = NULL;
    NDT_NEED(module, "a module");
    NDT_NEED(name, "a name");
    for (int i = 0; i < module->info.function_count; i++) {
        *function = &module->functions[i];
        if (!strcmp((*function)->info->name, name)) return NDT_OK;
        if (!relative && !strcmp((*function)->info->family, name)) relative = (*function)->info->name;
    }
    *function = NULL;
    if (relative) return NDT_REFUSE("'%s' is generic: name an instance, such as '%s'", name, relative);
    for (int i = 0; i < module->info.op_count; i++)
        if (!strcmp(module->info.ops[i].name, name))
            return NDT_REFUSE("'%s' is an op, which ndt_module_find_op finds", name);
    return NDT_REFUSE("module '%s' exports no function '%s'", module->info.name, name);
}

ndt_status ndt_module_synchronize(const ndt_module *module, void *stream) {
    NDT_NEED(module, "a module");
    if (module->info.synchronize && module->info.synchronize(stream))
        return NDT_FAIL(NDT_ERROR_KERNEL, "%s", module->info.error());
    return NDT_OK;
}

// Every module is asked, since one that has failed does nothing on the stream until it is.
ndt_status ndt_collect_device_errors(void *stream) {
    ndt_status status = NDT_OK;
    ndt_lock();
    for (ndt_module *module = fallible; module; module = module->next_fallible) {
        module->visitors++;
        ndt_unlock();
        if (status)
            module->info.synchronize(stream);
        else
            status = ndt_module_synchronize(module, stream);
        ndt_lock();
        module->visitors--;
    }
    ndt_unlock();
    return status;
}
