// Opens and closes built modules, and finds their functions and ops by name.
//
// A module is a shared object that exports `ndt_module_descriptor`, an ndt_module_info. Loading it takes these steps:
// - dlopen the file, and migrate a descriptor of an older ABI version (migrate.c);
// - refuse a module that needs a CPU feature or a GPU that this machine lacks;
// - give the module libndt's table of services (services.c);
// - prepare each kernel for calls (call.c), and list each op's loops (loops.c).
//
// For example, a file with `@kernel def dot[T: (f32, f64)]` and `@elementwise def gate` gives an ndt_module with the
// ndt_functions "dot_f32" and "dot_f64", and the ndt_op "gate".
#include "runtime/base/cpu.h"
#include "runtime/base/memory.h"
#include "runtime/base/threads.h"
#include "runtime/device/device.h"
#include "runtime/module/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static ndt_status check_machine(const ndt_module_info *info) {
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
    if (!status && info->last_gpu_arch && gpu.arch > (int)info->last_gpu_arch)
        return NDT_FAIL(NDT_ERROR_MODULE, "module '%s' has code for sm_%u that no later GPU runs, and the %s is sm_%d",
                        info->name, info->gpu_arch, gpu.name, gpu.arch);
    return status;
}

// dlopen answers a path that it has seen with the library that is already loaded, even if the file has since been
// replaced. So such a path is given another spelling that is unique to the file: its device and inode numbers are
// inserted in binary, with "/" for 0 and "./" for 1.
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

static ndt_status read_descriptor(const char *path, const ndt_module_info *info, ndt_module *module) {
    if (!info) return NDT_FAIL(NDT_ERROR_MODULE, "%s is not an ndt module: it has no descriptor", path);
    if (info->abi_version == NDT_OLDEST_ABI) {
        ndt_migrate(info, module);
        return NDT_OK;
    }
    if (info->abi_version != NDT_ABI_VERSION)
        return NDT_FAIL(NDT_ERROR_MODULE, "%s has ABI version %u, and this runtime reads versions %d to %d", path,
                        info->abi_version, NDT_OLDEST_ABI, NDT_ABI_VERSION);
    module->info = *info;
    module->call_loop = ndt_call_loop;
    return NDT_OK;
}

// `descriptor` is that of a module which is linked into the caller, or NULL to load the file at `path`.
static ndt_status load(const char *path, const ndt_module_info *descriptor, ndt_module *module) {
    const ndt_module_info *info = &module->info;
    ndt_count_cores(); // before the module loads OpenMP, which may bind this thread to one core
    if (!descriptor) NDT_TRY(open_library(path, &module->library));
    if (!descriptor) descriptor = dlsym(module->library, "ndt_module_descriptor");
    NDT_TRY(read_descriptor(path, descriptor, module));
    NDT_TRY(check_machine(info));

    if (info->services)
        __atomic_compare_exchange_n(info->services, &(const ndt_services *){NULL}, &ndt_module_services, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    module->functions = ndt_allocate((size_t)info->function_count * sizeof *module->functions);
    if (!module->functions) return NDT_ERROR_MEMORY;
    for (int i = 0; i < info->function_count; i++)
        NDT_TRY(ndt_function_prepare(&module->functions[i], info, &info->functions[i]));
    NDT_TRY(ndt_prepare_ops(module));
    ndt_watch_faults(module);
    return NDT_OK;
}

static ndt_status open_module(const char *path, const ndt_module_info *info, ndt_stand_in *stand_in,
                              ndt_module **module) {
    *module = ndt_allocate(sizeof **module);
    if (!*module) return NDT_ERROR_MEMORY;
    (*module)->stand_in = stand_in;
    ndt_status status = load(path, info, *module);
    if (status) {
        ndt_module_close(*module);
        *module = NULL;
    }
    return status;
}

ndt_status ndt_module_open(const char *path, ndt_module **module) {
    return open_module(path, NULL, NULL, module);
}

ndt_status ndt_module_adopt(const ndt_module_info *info, ndt_stand_in *stand_in, ndt_module **module) {
    return open_module(info->name, info, stand_in, module);
}

void ndt_module_close(ndt_module *module) {
    if (!module) return;
    ndt_unwatch_faults(module);
    for (ndt_module *each = module->supplied, *next; each; each = next) {
        next = each->next_supplied;
        ndt_module_close(each);
    }
    if (module->supplier) module->supplier->release(module->supplier);
    for (int i = 0; module->functions && i < module->info.function_count; i++) ndt_free(module->functions[i].types);
    for (int i = 0; module->ops && i < module->info.op_count; i++) ndt_free((void *)module->ops[i].loops);
    ndt_free(module->functions);
    ndt_free(module->ops);
    ndt_free(module->loops);
    if (module->library) {
        ndt_adopt_threads(module->library);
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

ndt_status ndt_module_find_op(const ndt_module *module, const char *name, const ndt_op **op) {
    *op = NULL;
    NDT_NEED(module, "a module");
    NDT_NEED(name, "a name");
    *op = ndt_op_named(module, name);
    return *op ? NDT_OK : NDT_REFUSE("module '%s' has no op '%s'", module->info.name, name);
}

const ndt_op_info *ndt_op_describe(const ndt_op *op) {
    return op->info;
}

const ndt_reduction_info *ndt_op_describe_reduction(const ndt_op *op) {
    return op->reduction.element_count ? &op->reduction : NULL;
}
