// Reports the errors that device code raises. A launch returns before its code runs, so each module keeps such an error
// on the GPU, and whoever waits for a stream asks every module that could have one.
#include "runtime/array/array.h"
#include "runtime/base/lock.h"
#include "runtime/module/module.h"

#include <sched.h>

static ndt_module *fallible; // the open modules whose device code can fail; under the lock
static _Thread_local bool may_yet_fail;

void ndt_watch_faults(ndt_module *module) {
    if (!module->info.may_yet_fail) return;
    ndt_lock();
    module->next_fallible = fallible;
    fallible = module;
    ndt_unlock();
}

void ndt_unwatch_faults(ndt_module *module) {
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

void ndt_note_call(const ndt_module_info *module) {
    if (module->may_yet_fail && module->may_yet_fail()) may_yet_fail = true;
}

bool ndt_may_yet_fail(void) {
    bool answer = may_yet_fail;
    may_yet_fail = false;
    return answer;
}

ndt_status ndt_module_synchronize(const ndt_module *module, void *stream) {
    NDT_NEED(module, "a module");
    if (module->info.synchronize && module->info.synchronize(stream))
        return NDT_FAIL(NDT_ERROR_KERNEL, "%s", module->info.error());
    return NDT_OK;
}

// Returns the first module's error, but asks them all: a module that has failed does nothing more on the stream until
// it has been asked.
static ndt_status collect_faults(void *stream) {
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

ndt_status ndt_stream_synchronize(void *stream) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    if (!cuda) return NDT_OK;
    ndt_release_waiting();
    ndt_status status = collect_faults(stream); // first, so that its reads queue behind the work
    NDT_TRY(cuda->wait(stream));
    return status;
}

void ndt_stream_release(void *stream) {
    if (stream) ndt_stream_synchronize(stream); // so that its next owner does not get its errors
    ndt_stream_recycle(stream);
}
