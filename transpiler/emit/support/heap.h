// Support code for the host: the arrays that a kernel makes. runtime/base/heap.h has the heap itself.

//: ndt_fill_alone cpu
#include <stdlib.h>
#include <sys/mman.h>
static int ndt_fill_alone(ndt_block *block, size_t bytes) {
    enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };
    char *memory = malloc(bytes + ALIGNMENT);
    if (!memory) return NDT_LACKS_MEMORY;
    block->memory = memory;
    block->data = memory + -(uintptr_t)memory % ALIGNMENT;
#ifdef MADV_HUGEPAGE
    size_t skip = -(uintptr_t)memory % HUGE_PAGE;
    if (bytes >= 2 * HUGE_PAGE) madvise(memory + skip, bytes - skip, MADV_HUGEPAGE);
#endif
    return 0;
}
static void ndt_empty_alone(ndt_block *block) {
    free(block->memory);
}

//: ndt_fill_alone cuda
static int ndt_fill_alone(ndt_block *block, size_t bytes) {
    return block->gpu->allocate(bytes, block->stream, (void **)&block->data);
}
static void ndt_empty_alone(ndt_block *block) {
    block->gpu->release(block->data, block->bytes + NDT_BLOCK_MARGIN, block->stream);
}

//: ndt_heap_in_use loaded
#define ndt_heap_in_use() ndt_host->heap

//: ndt_heap_in_use
//+ ndt_heap_state
static void ndt_open_alone(ndt_heap *heap, const ndt_gpu_services *gpu, void *stream) {
    static const ndt_heap_source source = {malloc, free, ndt_fill_alone, ndt_empty_alone};
    ndt_begin_heap(heap, &source, gpu, stream);
}
static int ndt_close_alone(const ndt_heap *heap) {
    return ndt_end_heap((ndt_heap_state *)heap->call, true);
}
static const ndt_heap_services ndt_own_heap = {ndt_open_alone, ndt_enter_frame, ndt_sweep_heap,
                                               ndt_take_block, ndt_keep_block,  ndt_close_alone};
#define ndt_heap_in_use() (ndt_host ? ndt_host->heap : &ndt_own_heap)

//: ndt_open_heap cpu
static inline ndt_heap ndt_open_heap(void) {
    ndt_heap heap = {ndt_heap_in_use(), NULL, NULL, 0, 0};
    heap.services->open(&heap, NULL, NULL);
    return heap;
}

//: ndt_open_heap cuda
static inline ndt_heap ndt_open_heap(cudaStream_t stream) {
    ndt_heap heap = {ndt_heap_in_use(), NULL, NULL, 0, 0};
    heap.services->open(&heap, ndt_gpu(), ndt_stream_handle(stream));
    return heap;
}

//: ndt_close_heap
// Gives the entry's `status`, or the one that says that it has failed for lack of memory.
static inline int32_t ndt_close_heap(const ndt_heap *heap, int32_t status) {
    return heap->services->close(heap) && status ? NDT_OUT_OF_MEMORY : status;
}

//: ndt_enter_heap
// Gives a function its own part of its caller's heap.
static inline ndt_heap ndt_enter_heap(const ndt_heap *caller) {
    ndt_heap heap = *caller;
    heap.services->enter(&heap, -1);
    return heap;
}

//: ndt_enter_thread_heap
//+ ndt_thread_count
// Gives a tile of a parallel loop its thread's heap.
static inline ndt_heap ndt_enter_thread_heap(const ndt_heap *caller) {
    ndt_heap heap = *caller;
    heap.services->enter(&heap, ndt_thread_number());
    return heap;
}

//: ndt_take
// Gives a block of that many bytes, or NULL. The other arguments point into the blocks that are still needed.
#define ndt_take(heap, bytes, ...)                                                                                     \
    ({                                                                                                                 \
        const volatile void *const ndt_live[] = {__VA_ARGS__};                                                         \
        (heap)->services->take(heap, bytes, ndt_live, sizeof ndt_live / sizeof *ndt_live);                             \
    })

//: ndt_sweep
// Lets a callee use the function's blocks, apart from those that the arguments point into.
#define ndt_sweep(heap, ...)                                                                                           \
    ({                                                                                                                 \
        const volatile void *const ndt_kept[] = {__VA_ARGS__};                                                         \
        (heap)->services->sweep(heap, ndt_kept, sizeof ndt_kept / sizeof *ndt_kept);                                   \
    })

//: ndt_keep
// Gives a result the owner of its block, or NULL if it lies in none.
#define ndt_keep(heap, data, owner) (heap)->services->keep(heap, data, owner)

//: ndt_times
// Multiplies a size by an axis's length. It gives -1 if either is too large for an array, or is -1 already.
static inline int64_t ndt_times(int64_t size, int64_t length) {
    int64_t product = 0;
    bool overflows = __builtin_mul_overflow(size, length, &product) || product > INT64_MAX / 16;
    return overflows || size < 0 || (uint64_t)length > (uint64_t)1 << 48 ? -1 : product;
}
