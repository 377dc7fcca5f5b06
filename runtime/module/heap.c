// Lends modules the heap of runtime/base/heap.h. Each block is a buffer, so that a result becomes an array with no copy
// and outlives its module.
//
// A Python extension holds libndt's code beside the module's, so an interruption cannot tell the two apart by address.
// Each function here therefore says when it is at work.
#include "runtime/module/heap.h"
#include "runtime/base/heap.h"
#include "runtime/base/memory.h"

#include <stdatomic.h>

enum { UNKNOWN_ERROR = 999 }; // CUDA's code

static _Thread_local volatile bool is_changing;
static _Thread_local void *open_heap;

static void set_changing(bool value) {
    atomic_signal_fence(memory_order_seq_cst);
    is_changing = value;
    atomic_signal_fence(memory_order_seq_cst);
}

bool ndt_is_changing_heap(void) {
    return is_changing;
}

static int fill(ndt_block *block, size_t bytes) {
    ndt_buffer *buffer = NULL;
    ndt_status status = ndt_buffer_create(bytes, block->gpu ? NDT_CUDA : NDT_CPU, block->stream, &buffer);
    if (status) return status == NDT_ERROR_MEMORY ? NDT_LACKS_MEMORY : UNKNOWN_ERROR;
    block->memory = buffer;
    block->data = buffer->memory.data;
    return 0;
}

static void empty(ndt_block *block) {
    ndt_buffer_release(block->memory);
}

__attribute__((constructor)) static void allow_trimming(void) {
    ndt_set_host_trimmer(ndt_drop_retained_heap);
}

static void open_for_call(ndt_heap *heap, const ndt_gpu_services *gpu, void *stream) {
    static const ndt_heap_source source = {ndt_allocate_unset, ndt_free, fill, empty};
    set_changing(true);
    ndt_begin_heap(heap, &source, gpu, stream);
    if (!open_heap) open_heap = heap->call;
    set_changing(false);
}

static void enter(ndt_heap *heap, int thread) {
    set_changing(true);
    ndt_enter_frame(heap, thread);
    set_changing(false);
}

static void sweep(const ndt_heap *heap, const volatile void *const *live, int count) {
    set_changing(true);
    ndt_sweep_heap(heap, live, count);
    set_changing(false);
}

static void *take(ndt_heap *heap, int64_t bytes, const volatile void *const *live, int count) {
    set_changing(true);
    void *data = ndt_take_block(heap, bytes, live, count);
    set_changing(false);
    return data;
}

static void keep(const ndt_heap *heap, const volatile void *data, ndt_owner **owner) {
    set_changing(true);
    ndt_keep_block(heap, data, owner);
    set_changing(false);
}

// A host that has set an allocator gets all its memory back at once, and may keep it as it sees fit.
static int close_for_call(const ndt_heap *heap) {
    set_changing(true);
    if (open_heap == heap->call) open_heap = NULL;
    bool lacks_memory = ndt_end_heap(heap->call, !ndt_has_allocator());
    set_changing(false);
    return lacks_memory;
}

const ndt_heap_services ndt_lent_heap = {
    .open = open_for_call,
    .enter = enter,
    .sweep = sweep,
    .take = take,
    .keep = keep,
    .close = close_for_call,
};

void *ndt_swap_open_heap(void *heap) {
    void *previous = open_heap;
    open_heap = heap;
    return previous;
}

void ndt_abandon_heap(void *heap) {
    ndt_end_heap(heap, false);
}

ndt_status ndt_array_of_owner(const ndt_owner *owner, const ndt_view *view, ndt_array **array) {
    return ndt_array_share(&(ndt_array){.buffer = ((const ndt_block *)owner)->memory}, view, array);
}
