// The heap that holds the arrays which one call of a kernel makes. libndt includes this file, and the compiler also
// copies the pieces that start with `//:` into generated code, for a module that runs without libndt.
//
// Nothing counts references. The blocks in use form a stack, and each function of the kernel notes how deep that was
// when it began. Whenever it asks for a block, it says where its live variables point. Those of its blocks that none of
// them points into become idle, and a request takes an idle block if one fits. So a loop soon stops allocating.
#ifndef NDT_HEAP_H
#define NDT_HEAP_H

#include "ndt_abi.h"

#include <stdbool.h>
#include <stddef.h>

//: NDT_SMALL
// This marks a function that no hot loop calls, so that a module spends little of its build on it.
#define NDT_SMALL static __attribute__((cold, noinline))

//: ndt_heap_state
typedef struct ndt_block ndt_block;
typedef struct ndt_heap_state ndt_heap_state;
// A source says where a heap's records and its blocks' memory come from.
typedef struct {
    void *(*allocate)(size_t bytes);
    void (*release)(void *record);
    // Sets the block's `data`, and gives CUDA's error code on either device.
    int (*fill)(ndt_block *block, size_t bytes);
    void (*empty)(ndt_block *block);
} ndt_heap_source;
struct ndt_block {
    ndt_owner owner;
    ndt_block *next;
    char *data;
    size_t bytes;
    long holders; // the heap, and each result that lies in the block
    const ndt_heap_source *source;
    const ndt_gpu_services *gpu; // NULL on the CPU
    void *stream;
    void *memory; // the source's own
};
struct ndt_heap_state {
    const ndt_heap_source *source;
    const ndt_gpu_services *gpu;
    void *stream;
    ndt_block *used, *idle; // each list starts with the block that joined it last
    int64_t depth;          // how many blocks are in use
    size_t used_bytes, peak_bytes;
    // Each thread of a parallel loop has a heap of its own, in a list that the call's heap holds.
    ndt_heap_state *threads, *next;
    int thread; // -1 for the call's heap
    bool lacks_memory;
};
enum {
    NDT_LACKS_MEMORY = 2,         // CUDA's code for that
    NDT_BLOCK_MARGIN = 64,        // follows each block, so that the address just past it is in no other
    NDT_MOST_IDLE = 32,           // blocks, when the heap has to grow
    NDT_SLACK = 16 << 20,         // the idle bytes that a call's heap may keep beyond its needs
    NDT_THREAD_SLACK = 1 << 20,   // the same for a thread's
    NDT_MOST_RETAINED = 256 << 20 // the bytes that are kept from one call on the CPU for the next
};

//: ndt_release_block
NDT_SMALL void ndt_release_block(ndt_owner *owner) {
    ndt_block *block = (ndt_block *)owner;
    if (__atomic_sub_fetch(&block->holders, 1, __ATOMIC_ACQ_REL)) return;
    block->source->empty(block);
    block->source->release(block);
}

//: ndt_trim_heap
// Releases idle blocks until at most `room` bytes of them are left, and returns how many bytes that is.
NDT_SMALL size_t ndt_trim_heap(ndt_heap_state *state, size_t room) {
    size_t bytes = 0;
    int count = 0;
    for (ndt_block **link = &state->idle, *block; (block = *link) != NULL;) {
        if (count < NDT_MOST_IDLE && block->bytes <= room - bytes) {
            count++;
            bytes += block->bytes;
            link = &block->next;
        } else {
            *link = block->next;
            ndt_release_block(&block->owner);
        }
    }
    return bytes;
}

//: ndt_sweep_blocks
// Makes idle each block above `floor` that none of the addresses points into.
static __attribute__((noinline)) void ndt_sweep_blocks(ndt_heap_state *state, int64_t floor,
                                                       const volatile void *const *live, int count) {
    ndt_block **link = &state->used;
    for (int64_t left = state->depth - floor; left > 0; left--) {
        ndt_block *block = *link;
        bool is_live = false;
        for (int i = 0; i < count; i++) is_live |= (uintptr_t)live[i] - (uintptr_t)block->data <= block->bytes;
        if (is_live) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        block->next = state->idle;
        state->idle = block;
        state->depth--;
        state->used_bytes -= block->bytes;
    }
}

//: ndt_make_block
NDT_SMALL int ndt_make_block(ndt_heap_state *state, size_t bytes, ndt_block **made) {
    ndt_block block = {{ndt_release_block}, NULL, NULL, bytes, 1, state->source, state->gpu, state->stream, NULL};
    ndt_block *record = (ndt_block *)state->source->allocate(sizeof block);
    if (!record) return NDT_LACKS_MEMORY;
    *record = block;
    int status = state->source->fill(record, bytes + NDT_BLOCK_MARGIN);
    if (status) state->source->release(record);
    *made = status ? NULL : record;
    return status;
}

//: ndt_grow_heap
// Makes a block, after releasing the idle ones that would take the heap far past the most that it has ever had in use.
// The size is rounded up by as much as a sixteenth, so that the block also serves an array that grows slowly.
NDT_SMALL int ndt_grow_heap(ndt_heap_state *state, size_t bytes, ndt_block **made) {
    size_t step = bytes < 1024 ? 64 : (size_t)1 << (59 - __builtin_clzll(bytes));
    size_t rounded = (bytes + step - 1) / step * step, needed = state->used_bytes + rounded;
    size_t room = state->peak_bytes > needed ? state->peak_bytes - needed : 0;
    ndt_trim_heap(state, room + (state->thread < 0 ? NDT_SLACK : NDT_THREAD_SLACK));
    for (ndt_heap_state *own = state->threads; own && bytes > NDT_SLACK; own = own->next) {
        ndt_sweep_blocks(own, 0, NULL, 0);
        ndt_trim_heap(own, NDT_THREAD_SLACK);
    }
    int status = ndt_make_block(state, rounded, made);
    if (status != NDT_LACKS_MEMORY) return status;
    ndt_trim_heap(state, 0);
    return ndt_make_block(state, bytes, made);
}

//: ndt_sweep_heap
static void ndt_sweep_heap(const ndt_heap *heap, const volatile void *const *live, int count) {
    if (heap->state) ndt_sweep_blocks((ndt_heap_state *)heap->state, heap->floor, live, count);
}

//: ndt_take_block
static void *ndt_take_block(ndt_heap *heap, int64_t size, const volatile void *const *live, int count) {
    ndt_heap_state *state = (ndt_heap_state *)heap->state;
    ndt_block *block = NULL;
    heap->status = NDT_LACKS_MEMORY;
    if (state && size >= 0) {
        size_t bytes = (size_t)size;
        ndt_block **link = &state->idle;
        ndt_sweep_blocks(state, heap->floor, live, count);
        while (*link && (*link)->bytes - bytes > bytes / 2 + 256) link = &(*link)->next;
        block = *link;
        if (block) *link = block->next;
        heap->status = block ? 0 : ndt_grow_heap(state, bytes, &block);
    }
    if (!block) {
        if (heap->call && heap->status == NDT_LACKS_MEMORY)
            __atomic_store_n(&((ndt_heap_state *)heap->call)->lacks_memory, true, __ATOMIC_RELAXED);
        return NULL;
    }
    block->next = state->used;
    state->used = block;
    state->depth++;
    state->used_bytes += block->bytes;
    if (state->used_bytes > state->peak_bytes) state->peak_bytes = state->used_bytes;
    return block->data;
}

//: ndt_new_heap_state
NDT_SMALL ndt_heap_state *ndt_new_heap_state(const ndt_heap_source *source, int thread) {
    ndt_heap_state *state = (ndt_heap_state *)source->allocate(sizeof *state);
    if (!state) return NULL;
    __builtin_memset(state, 0, sizeof *state);
    state->source = source;
    state->thread = thread;
    return state;
}

//: ndt_enter_frame
// No array outlives an iteration of a parallel loop, so a thread's blocks are all idle when it starts another tile.
static void ndt_enter_frame(ndt_heap *heap, int thread) {
    ndt_heap_state *call = (ndt_heap_state *)heap->call, *state = (ndt_heap_state *)heap->state;
    if (call && thread >= 0) {
        state = __atomic_load_n(&call->threads, __ATOMIC_ACQUIRE);
        while (state && state->thread != thread) state = state->next;
        if (state)
            ndt_sweep_blocks(state, 0, NULL, 0);
        else if ((state = ndt_new_heap_state(call->source, thread)))
            while (!__atomic_compare_exchange_n(&call->threads, &state->next, state, true, __ATOMIC_ACQ_REL,
                                                __ATOMIC_ACQUIRE))
                continue;
    }
    heap->state = state;
    heap->floor = state ? state->depth : 0;
}

//: ndt_keep_block
static void ndt_keep_block(const ndt_heap *heap, const volatile void *data, ndt_owner **owner) {
    ndt_block *block = heap->state ? ((ndt_heap_state *)heap->state)->used : NULL;
    while (block && (uintptr_t)data - (uintptr_t)block->data > block->bytes) block = block->next;
    if (block) block->holders++;
    *owner = block ? &block->owner : NULL;
}

//: ndt_free_heap_state
NDT_SMALL void ndt_free_heap_state(ndt_heap_state *state) {
    for (ndt_heap_state *next = NULL; state; state = next) {
        next = state->thread < 0 ? state->threads : state->next;
        while (state->idle) {
            ndt_block *block = state->idle;
            state->idle = block->next;
            ndt_release_block(&block->owner);
        }
        state->source->release(state);
    }
}

//: ndt_retained_heap
// The last call on the CPU leaves its heap here, so that the next one need not fault the same pages in again.
static ndt_heap_state *ndt_retained_heap;
static __attribute__((destructor)) void ndt_drop_retained_heap(void) {
    ndt_free_heap_state(__atomic_exchange_n(&ndt_retained_heap, NULL, __ATOMIC_ACQ_REL));
}

//: ndt_begin_heap
static void ndt_begin_heap(ndt_heap *heap, const ndt_heap_source *source, const ndt_gpu_services *gpu, void *stream) {
    ndt_heap_state *state = gpu ? NULL : __atomic_exchange_n(&ndt_retained_heap, NULL, __ATOMIC_ACQ_REL);
    heap->call = heap->state = state = state ? state : ndt_new_heap_state(source, -1);
    if (!state) return;
    state->gpu = gpu;
    state->stream = stream;
    state->lacks_memory = false;
}

//: ndt_end_heap
// Leaves the blocks that hold results to their owners. The rest are released, unless the heap `may_stay` for the next
// call. Returns whether an allocation has failed for lack of memory.
NDT_SMALL bool ndt_end_heap(ndt_heap_state *state, bool may_stay) {
    if (!state) return true;
    bool lacks_memory = state->lacks_memory;
    for (ndt_block **link = &state->used, *block; (block = *link) != NULL;) {
        if (block->holders == 1) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        block->holders--;
        state->depth--;
        state->used_bytes -= block->bytes;
    }
    size_t room = NDT_MOST_RETAINED;
    for (ndt_heap_state *own = state; own; own = own == state ? state->threads : own->next) {
        ndt_sweep_blocks(own, 0, NULL, 0);
        size_t kept = ndt_trim_heap(own, room);
        own->peak_bytes = kept;
        room -= kept;
    }
    if (may_stay && !state->gpu) state = __atomic_exchange_n(&ndt_retained_heap, state, __ATOMIC_ACQ_REL);
    ndt_free_heap_state(state);
    return lacks_memory;
}

#endif
