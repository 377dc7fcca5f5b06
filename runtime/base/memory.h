// All that libndt allocates on the host. A failure gives NULL, and sets the message.
#ifndef NDT_MEMORY_H
#define NDT_MEMORY_H

#include <stddef.h>

// Zeroed.
void *ndt_allocate(size_t bytes);
void *ndt_allocate_unset(size_t bytes);
void ndt_free(void *memory);

// For elements: not zeroed, and aligned for any vector load.
void *ndt_host_allocate(size_t bytes);
// The same after a header, whose size is a multiple of 64.
void *ndt_host_allocate_after(size_t header, size_t bytes);
void ndt_host_free(void *memory);

#endif
