// Creates streams. A stream that is released is never destroyed, since buffers may still name it. It is kept for the
// next caller instead.
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/device/device.h"

typedef struct Stream {
    struct Stream *next;
    void *handle;
    int gpu;
    bool is_free;
} Stream;

static Stream *streams;

ndt_status ndt_stream_create(void **stream) {
    const ndt_device_api *cuda = NULL;
    int gpu = 0;
    *stream = NULL;
    NDT_TRY(ndt_cuda_open(&cuda));
    NDT_TRY(cuda->current(&gpu));
    ndt_lock();
    for (Stream *kept = streams; kept && !*stream; kept = kept->next) {
        if (!kept->is_free || kept->gpu != gpu) continue;
        kept->is_free = false;
        *stream = kept->handle;
    }
    ndt_unlock();
    if (*stream) return NDT_OK;
    Stream *made = ndt_allocate(sizeof *made);
    ndt_status status = made ? cuda->create_stream(stream) : NDT_ERROR_MEMORY;
    if (status) {
        ndt_free(made);
        return status;
    }
    ndt_lock();
    *made = (Stream){streams, *stream, gpu};
    streams = made;
    ndt_unlock();
    return NDT_OK;
}

void ndt_stream_recycle(void *stream) {
    ndt_lock();
    for (Stream *kept = streams; kept; kept = kept->next) kept->is_free |= kept->handle == stream;
    ndt_unlock();
}

ndt_status ndt_stream_follow(void *stream, void *earlier) {
    const ndt_device_api *cuda = NULL;
    NDT_TRY(ndt_cuda_open(&cuda));
    return cuda->follow(stream, earlier);
}
