// Buffers: their reference counts, and their return to the GPU's memory pool.
//
// Work on a GPU runs after the call that queued it has returned, so a buffer may be released while it is still in use.
// Each buffer therefore lists the streams that it has been used on, and its memory goes back to the pool after their
// work.
#include "runtime/array/array.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/device/spares.h"

#include <stdatomic.h>

// The CPU's bytes follow their buffer in one allocation.
enum { HEADER_BYTES = (sizeof(ndt_buffer) + 63) / 64 * 64 };

// cudaStreamPerThread is another stream in each thread, so it cannot be tracked.
#define PER_THREAD_STREAM ((void *)2)

// Released buffers that cannot go back to the pool until a graph's capture has ended.
static ndt_buffer *_Atomic waiting;

// Makes a buffer with no data yet, and `room` bytes after it. The caller sets its data in place, because a copy of a
// struct that has just been written field by field stalls the CPU, for a tenth of a small op's time.
static ndt_status new_buffer(size_t bytes, ndt_device device, size_t room, ndt_buffer **buffer) {
    const ndt_device_api *cuda = NULL;
    int gpu = 0;
    *buffer = NULL;
    if ((unsigned)device > NDT_CUDA) return NDT_REFUSE("there is no device %d", device);
    if (device == NDT_CUDA) {
        NDT_TRY(ndt_cuda_open(&cuda));
        NDT_TRY(cuda->current(&gpu));
    }
    ndt_buffer *made = *buffer = ndt_host_allocate_after(HEADER_BYTES, room);
    if (!made) return NDT_ERROR_MEMORY;
    made->memory = (ndt_memory){.bytes = bytes, .device = device, .gpu = (int16_t)gpu};
    made->release = NULL;
    made->is_pooled = made->is_in_graph = false;
    made->home = made->host_object = made->lender = NULL;
    made->sharing = NDT_UNSHARED;
    atomic_init(&made->holders, 1);
    atomic_init(&made->stream_count, 0);
    return NDT_OK;
}

ndt_status ndt_buffer_wrap(const ndt_memory *memory, ndt_release_fn *release, void *context, ndt_buffer **buffer) {
    *buffer = NULL;
    NDT_NEED(memory, "the memory's description");
    if (memory->bytes > PTRDIFF_MAX || (uintptr_t)memory->data + memory->bytes < memory->bytes ||
        (memory->bytes && !memory->data))
        return NDT_REFUSE("there cannot be %zu bytes at the address %p", memory->bytes, memory->data);
    NDT_TRY(new_buffer(memory->bytes, memory->device, 0, buffer));
    (*buffer)->memory.data = memory->data;
    (*buffer)->memory.read_only = memory->read_only;
    (*buffer)->release = release;
    (*buffer)->context = context;
    return NDT_OK;
}

static void wait_for_capture(ndt_buffer *buffer) {
    buffer->next_waiting = waiting;
    while (!atomic_compare_exchange_weak(&waiting, &buffer->next_waiting, buffer)) continue;
}

// Frees a buffer's GPU memory, or puts that off during a capture: a graph can free only what it allocated, and waiting
// for the whole GPU, as a buffer with unknown streams needs, would break any capture.
static void return_to_pool(ndt_buffer *buffer) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    int count = buffer->stream_count > NDT_TRACKED_STREAMS ? 0 : buffer->stream_count;
    // A block that only the default stream has used is kept as a spare. The buffer then stands for the block that this
    // displaces, if any.
    if (count == 1 && !buffer->streams[0] && buffer->memory.bytes) {
        ndt_spare block = ndt_spare_keep((ndt_spare){buffer->memory.data, buffer->memory.bytes, buffer->memory.gpu});
        buffer->memory.data = block.memory, buffer->memory.bytes = block.bytes, buffer->memory.gpu = (int16_t)block.gpu;
    }
    bool must_wait = !count && ndt_is_capturing();
    for (int i = 0; i < count && buffer->memory.data && !buffer->is_in_graph; i++)
        must_wait |= cuda->is_captured(buffer->streams[i]);
    if (must_wait) {
        wait_for_capture(buffer);
        return;
    }
    if (buffer->memory.data)
        cuda->release(buffer->memory.gpu, buffer->memory.data, buffer->memory.bytes, buffer->streams, count);
    ndt_host_free(buffer);
}

void ndt_release_waiting(void) {
    for (ndt_buffer *buffer = waiting ? atomic_exchange(&waiting, NULL) : NULL, *next; buffer; buffer = next) {
        next = buffer->next_waiting;
        return_to_pool(buffer);
    }
}

ndt_status ndt_buffer_create(size_t bytes, ndt_device device, void *stream, ndt_buffer **buffer) {
    NDT_TRY(new_buffer(bytes, device, device == NDT_CPU ? bytes : 0, buffer));
    ndt_buffer *made = *buffer;
    if (device == NDT_CPU) {
        made->memory.data = (char *)made + HEADER_BYTES;
        return NDT_OK;
    }
    ndt_release_waiting();
    if (!stream && bytes) made->memory.data = ndt_spare_take(made->memory.gpu, bytes).memory;
    ndt_status status = made->memory.data ? NDT_OK : ndt_cuda_if_open()->allocate(bytes, stream, &made->memory.data);
    if (status) {
        ndt_buffer_release(made);
        *buffer = NULL;
        return status;
    }
    made->is_pooled = true;
    made->is_in_graph = stream && ndt_cuda_if_open()->is_captured(stream);
    made->streams[0] = made->home = stream;
    made->stream_count = stream == PER_THREAD_STREAM && !made->is_in_graph ? NDT_TRACKED_STREAMS + 1 : 1;
    return NDT_OK;
}

const ndt_memory *ndt_buffer_describe(const ndt_buffer *buffer) {
    return &buffer->memory;
}

// Calls the release function of wrapped memory. Its owner may hold another of our buffers, and so on for as long as a
// host has passed an array back and forth. Such nested releases are queued, because recursion could overflow the stack.
static void give_back(ndt_buffer *buffer) {
    static _Thread_local ndt_buffer *pending;
    static _Thread_local bool is_busy;
    buffer->next_waiting = pending;
    pending = buffer;
    if (is_busy) return;
    for (is_busy = true; (buffer = pending); ndt_host_free(buffer)) {
        pending = buffer->next_waiting;
        buffer->release(buffer->context);
    }
    is_busy = false;
}

void ndt_buffer_release(ndt_buffer *buffer) {
    if (!buffer) return;
    if (buffer->holders > 1 && atomic_fetch_sub(&buffer->holders, 1) > 1) return; // a sole holder has nobody to race
    if (buffer->is_pooled)
        return_to_pool(buffer);
    else if (buffer->release)
        give_back(buffer);
    else
        ndt_host_free(buffer);
}

// A buffer's list of streams only grows, so it can be read without the lock.
static bool knows_stream(const ndt_buffer *buffer, const void *stream) {
    int count = buffer->stream_count;
    for (int i = 0; i < count; i++)
        if (i == NDT_TRACKED_STREAMS || buffer->streams[i] == stream) return true;
    return false;
}

static void note_stream(ndt_buffer *buffer, void *stream) {
    if (knows_stream(buffer, stream)) return;
    ndt_lock();
    if (!knows_stream(buffer, stream)) {
        if (buffer->stream_count < NDT_TRACKED_STREAMS) buffer->streams[buffer->stream_count] = stream;
        buffer->stream_count = stream == PER_THREAD_STREAM ? NDT_TRACKED_STREAMS + 1 : buffer->stream_count + 1;
    }
    ndt_unlock();
}

void ndt_lose_track(ndt_buffer *buffer) {
    note_stream(buffer, PER_THREAD_STREAM);
}

ndt_status ndt_use_arrays(const ndt_array *const *arrays, int count, void *stream) {
    for (int i = 0, gpu = -1; i < count; i++) {
        ndt_buffer *buffer = arrays[i] ? arrays[i]->buffer : NULL;
        if (!buffer || buffer->memory.device == NDT_CPU) continue;
        if (gpu < 0) NDT_TRY(ndt_cuda_if_open()->current(&gpu));
        if (gpu != buffer->memory.gpu)
            return NDT_REFUSE("an array is on GPU %d, but GPU %d is current", buffer->memory.gpu, gpu);
        note_stream(buffer, stream);
    }
    return NDT_OK;
}

ndt_status ndt_hand_over(const ndt_array *array, void *stream) {
    const ndt_buffer *buffer = array->buffer;
    if (buffer->memory.device == NDT_CPU) return NDT_OK;
    const ndt_device_api *cuda = ndt_cuda_if_open();
    NDT_TRY(ndt_use_arrays(&array, 1, stream));
    int count = buffer->stream_count;
    if (count > NDT_TRACKED_STREAMS) return ndt_is_capturing() ? NDT_OK : cuda->wait_for_all();
    for (int i = 0; i < count; i++) NDT_TRY(ndt_order_streams(stream, buffer->streams[i]));
    return NDT_OK;
}

ndt_status ndt_pool_measure(size_t *used, size_t *reserved) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    *used = *reserved = 0;
    return cuda ? cuda->measure(used, reserved) : NDT_OK;
}

ndt_status ndt_pool_trim(void) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    ndt_trim_host();
    ndt_release_waiting();
    return cuda ? cuda->trim() : NDT_OK;
}
