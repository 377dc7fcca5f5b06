// The allocator that tree-sitter uses. Its default allocator aborts when memory runs out. This one unwinds, which
// leaves tree-sitter's structures half built, so every block is on a list that can be freed without them.
#include "syntax/parser.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static _Thread_local Heap *current;

static void *resize(void *memory, size_t bytes) {
    HeapBlock *old = memory ? (HeapBlock *)memory - 1 : NULL;
    if (old) remque(old);
    HeapBlock *block = realloc(old, sizeof *block + bytes);
    if (block) {
        insque(block, &current->ring);
        return block + 1;
    }
    if (old) insque(old, &current->ring);
    current->arena->exhausted(current->arena);
    __builtin_unreachable();
}

static void *allocate(size_t bytes) {
    return resize(NULL, bytes);
}

static void *allocate_zeroed(size_t count, size_t size) {
    return memset(allocate(count * size), 0, count * size);
}

static void release(void *memory) {
    if (!memory) return;
    HeapBlock *block = (HeapBlock *)memory - 1;
    remque(block);
    free(block);
}

static void install(void) {
    ts_set_allocator(allocate, allocate_zeroed, resize, release);
}

void heap_open(Heap *heap, Arena *arena) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    *heap = (Heap){{&heap->ring, &heap->ring}, arena};
    current = heap;
}

void heap_close(Heap *heap) {
    for (HeapBlock *block = heap->ring.next, *next; block != &heap->ring; block = next) {
        next = block->next;
        free(block);
    }
    current = NULL;
}
