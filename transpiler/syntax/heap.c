// tree-sitter's memory. Its own allocator aborts when there is none. This one unwinds, which leaves tree-sitter's
// structures half built, so every block is on a list that can be freed without them.
#include "syntax/parser.h"

#include <pthread.h>
#include <stdlib.h>

static _Thread_local Heap *current;

static HeapBlock *link_block(HeapBlock *block) {
    *block = (HeapBlock){&current->ring, current->ring.next};
    return block->previous->next = block->next->previous = block;
}

static HeapBlock *unlink_block(HeapBlock *block) {
    block->previous->next = block->next;
    block->next->previous = block->previous;
    return block;
}

static void *resize(void *memory, size_t bytes) {
    HeapBlock *old = memory ? unlink_block((HeapBlock *)memory - 1) : NULL;
    HeapBlock *block = realloc(old, sizeof *block + bytes);
    if (block) return link_block(block) + 1;
    if (old) link_block(old);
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
    if (memory) free(unlink_block((HeapBlock *)memory - 1));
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
