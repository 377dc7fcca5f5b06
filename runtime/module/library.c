// Finds the standard library's ops and kernels. It looks in each bundle that is in use, newest first, and then asks the
// compiler, if libndtc has been started. The bundles and the compiler may be of different releases.
#include "runtime/module/module.h"

#include <stdatomic.h>
#include <string.h>

static ndt_module *_Atomic bundled, *_Atomic compiled;
static ndt_status (*_Atomic open_compiled)(ndt_module **library);

void ndt_set_library(ndt_status (*open)(ndt_module **)) {
    open_compiled = open;
}

bool ndt_has_compiler(void) {
    return open_compiled;
}

void ndt_add_library(ndt_module *library) {
    library->is_library = true;
    while (!atomic_compare_exchange_weak(&bundled, &library->next_library, library)) continue;
}

ndt_module *ndt_next_library(const ndt_module *library) {
    ndt_module *next = library ? library->next_library : bundled;
    return next || (library && library == compiled) ? next : compiled;
}

static ndt_status need_compiled(void) {
    ndt_module *opened = NULL, *earlier = NULL;
    if (compiled || !open_compiled) return NDT_OK;
    NDT_TRY(open_compiled(&opened));
    opened->is_library = true; // several threads may be given the same module
    if (!atomic_compare_exchange_strong(&compiled, &earlier, opened) && earlier != opened) ndt_module_close(opened);
    return NDT_OK;
}

static ndt_status refuse_without_library(const char *name) {
    return NDT_FAIL(NDT_ERROR_MODULE,
                    "the built-in op '%s' needs a bundle or the compiler: call ndt_bundle_use, or libndtc's ndtc_init",
                    name);
}

ndt_status ndt_op_find(const char *name, const ndt_op **op) {
    *op = NULL;
    NDT_NEED(name, "a name");
    for (const ndt_module *library = bundled; library; library = library->next_library)
        if ((*op = ndt_op_named(library, name))) return NDT_OK;
    NDT_TRY(need_compiled());
    if (compiled && (*op = ndt_op_named(compiled, name))) return NDT_OK;
    return compiled || bundled ? NDT_REFUSE("the standard library has no op '%s'", name) : refuse_without_library(name);
}

ndt_status ndt_add_library_part(ndt_module *owner, const ndt_part *part, ndt_device device) {
    ndt_status status = NDT_ERROR_MODULE;
    for (const ndt_module *library = bundled; library && status == NDT_ERROR_MODULE; library = library->next_library)
        status = ndt_add_part(owner, library, part, device);
    if (status != NDT_ERROR_MODULE || !open_compiled) return status;
    NDT_TRY(need_compiled());
    return ndt_add_part(owner, compiled, part, device);
}

// Finds the kernel among those that have been supplied, and lets a stand-in count the call.
static const ndt_function *listed_function(const char *name, ndt_device device, int64_t size) {
    for (ndt_module *library = ndt_next_library(NULL); library; library = ndt_next_library(library)) {
        for (const ndt_module *each = library->supplied; each; each = each->next_supplied) {
            for (int i = 0; each->info.device == device && i < each->info.function_count; i++) {
                if (strcmp(each->functions[i].info->name, name) != 0) continue;
                ndt_module *faster = each->stand_in ? each->stand_in->count_call(each->stand_in, (double)size) : NULL;
                if (!faster) return &each->functions[i];
                ndt_list_parts(library, faster);
                return listed_function(name, device, size);
            }
        }
    }
    return NULL;
}

ndt_status ndt_find_library_function(const char *name, ndt_device device, int64_t size, const ndt_function **function) {
    NDT_TRY(ndt_record_part(device, NDT_LIBRARY_NAME, NULL, &(ndt_part){name}));
    if ((*function = listed_function(name, device, size))) return NDT_OK;
    if (!bundled) NDT_TRY(need_compiled());
    if (!ndt_next_library(NULL)) return refuse_without_library(name);
    NDT_TRY(ndt_add_library_part(ndt_next_library(NULL), &(ndt_part){name}, device));
    *function = listed_function(name, device, size);
    return *function ? NDT_OK : NDT_FAIL(NDT_ERROR_MODULE, "the standard library has no kernel '%s'", name);
}
