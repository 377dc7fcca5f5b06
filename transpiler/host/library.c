// Opens the standard library for libndt, and supplies its parts. On the CPU a part starts as prebuilt code, for which
// tuner.c may later find or compile a tuned loop. The GPU's parts are compiled when they are first needed, and so are
// the CPU's where there is no prebuilt library.
#include "host/tuner.h"

#include <pthread.h>
#include <stdlib.h>

static ndt_status read_mode(TuningMode *mode) {
    static const char *const names[] = {[TUNE_AUTO] = "auto", [TUNE_ALWAYS] = "always", [TUNE_NEVER] = "never"};
    const char *text = getenv("NDT_TUNE");
    *mode = TUNE_AUTO;
    if (!text || !*text) return NDT_OK;
    for (*mode = 0; *mode < COUNT_OF(names); ++*mode)
        if (same_text(text, names[*mode])) return NDT_OK;
    return NDT_REFUSE("NDT_TUNE=%s is none of auto, always and never", text);
}

static ndt_status supply(const ndt_supplier *self, const ndt_part *part, ndt_device device, ndt_module **module) {
    (void)self;
    TuningMode mode = TUNE_AUTO;
    *module = NULL;
    NDT_TRY(read_mode(&mode));
    if (device == NDT_CPU && mode != TUNE_ALWAYS) NDT_TRY(open_stand_in(part, mode, module));
    return *module ? NDT_OK : load_part(library_part_request(part, device), module);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // held while the prebuilt library is opened, and across a fork

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static ndt_status share_prebuilt(ndt_module **library) {
    static ndt_supplier supplier = {supply};
    static ndt_module *prebuilt;
    ndt_status status = NDT_OK;
    take_lock();
    if (!prebuilt && !(status = open_prebuilt(&prebuilt)) && prebuilt) ndt_module_set_supplier(prebuilt, &supplier);
    *library = prebuilt;
    drop_lock();
    return status;
}

ndt_status open_library(ndt_module **library) {
    NDT_TRY(share_prebuilt(library));
    if (*library) return NDT_OK;
    Request request = library_request(&(Request){0});
    request.wanted.kind = WANT_OPS;
    return load_module(request, library);
}
