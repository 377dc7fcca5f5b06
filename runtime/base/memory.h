// Everything that libndt allocates on the host comes from here. A failure returns NULL, and sets the error message.
#ifndef NDT_MEMORY_H
#define NDT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

// Whether the host has replaced malloc.
bool ndt_has_allocator(void);

// Releases the memory that is kept for later calls. Its keeper says how, with ndt_set_host_trimmer.
void ndt_trim_host(void);
void ndt_set_host_trimmer(void (*trim)(void));

// These are for libndt's own structs. ndt_allocate zeroes the memory, and ndt_allocate_unset does not.
void *ndt_allocate(size_t bytes);
void *ndt_allocate_unset(size_t bytes);
void ndt_free(void *memory);

// These are for the elements of arrays. The memory is not zeroed, and is aligned for any vector load.
void *ndt_host_allocate(size_t bytes);
// Allocates a header and then `bytes` more, and returns the header. Its size must be a multiple of 64.
void *ndt_host_allocate_after(size_t header, size_t bytes);
void ndt_host_free(void *memory);

#endif
