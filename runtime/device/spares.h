// A small cache of GPU memory blocks that the default stream has just released, for its next requests of the same size.
// Going through the driver's pool costs half as much as a launch. Reuse needs no wait, since the stream runs its work
// in order.
#ifndef NDT_SPARES_H
#define NDT_SPARES_H

#include <stddef.h>

typedef struct {
    void *memory; // NULL if there is no block
    size_t bytes;
    int gpu;
} ndt_spare;

// Offers a block to the cache, and returns the one that the caller must free instead. That is the same block if it is
// too large, the oldest if the cache is full, and otherwise none.
ndt_spare ndt_spare_keep(ndt_spare spare);
// Takes a block of exactly this size, or with 0 bytes any of that GPU's. The result's memory is NULL if there is none.
ndt_spare ndt_spare_take(int gpu, size_t bytes);
size_t ndt_spare_bytes(int gpu);

#endif
