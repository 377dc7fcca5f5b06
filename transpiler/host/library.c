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

static ndt_module *prebuilt;

static void open_once(void) {
    static ndt_supplier supplier = {supply};
    if ((prebuilt = open_prebuilt())) ndt_module_set_supplier(prebuilt, &supplier);
}

ndt_status open_library(ndt_module **library) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    if ((*library = prebuilt)) return NDT_OK;
    Request request = library_request(&(Request){0});
    request.wanted.kind = WANT_OPS;
    return load_module(request, library);
}
