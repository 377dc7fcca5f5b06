// Host memory, from malloc or from the allocator that the host has set with ndt_set_allocator.
#include "runtime/base/memory.h"
#include "runtime/base/status.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

static void *(*allocate_bytes)(size_t) = malloc;
static void (*release_bytes)(void *) = free;

void ndt_set_allocator(void *(*allocate)(size_t bytes), void (*release)(void *memory)) {
    allocate_bytes = allocate ? allocate : malloc;
    release_bytes = release ? release : free;
}

bool ndt_has_allocator(void) {
    return allocate_bytes != malloc;
}

static void (*trim_kept)(void);

void ndt_set_host_trimmer(void (*trim)(void)) {
    trim_kept = trim;
}

void ndt_trim_host(void) {
    if (trim_kept) trim_kept();
}

static void *take(size_t bytes, size_t spare) {
    void *memory = bytes <= PTRDIFF_MAX - spare ? allocate_bytes(bytes + spare) : NULL;
    if (!memory) ndt_set_error("out of memory on the CPU, for %zu bytes", bytes);
    return memory;
}

void *ndt_allocate_unset(size_t bytes) {
    return take(bytes, !bytes);
}

void *ndt_allocate(size_t bytes) {
    void *memory = ndt_allocate_unset(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void ndt_free(void *memory) {
    if (memory) release_bytes(memory);
}

// The allocator's own pointer is kept just before the aligned memory, where ndt_host_free finds it.
void *ndt_host_allocate_after(size_t header, size_t bytes) {
    char *block = take(bytes, header + ALIGNMENT + sizeof(void *));
    if (!block) return NULL;
    char *memory = block + sizeof(void *);
    memory += -(uintptr_t)memory & (ALIGNMENT - 1);
    ((void **)memory)[-1] = block;
    // Ask for huge pages, as NumPy does. Small ones cost a large array a fault every 4 KB, and many TLB misses.
    size_t skip = -(uintptr_t)memory & (HUGE_PAGE - 1);
    if (bytes >= 2 * (size_t)HUGE_PAGE) madvise(memory + skip, bytes - skip, MADV_HUGEPAGE);
    return memory;
}

void *ndt_host_allocate(size_t bytes) {
    return ndt_host_allocate_after(0, bytes);
}

void ndt_host_free(void *memory) {
    if (memory) release_bytes(((void **)memory)[-1]);
}
