// Blocks of GPU memory that the default stream has just released, kept for its next requests of the same size. Going
// through the driver's pool costs half as much as a launch, and stream order makes this as safe.
#ifndef NDT_SPARES_H
#define NDT_SPARES_H

#include <stddef.h>

typedef struct {
    void *memory; // NULL if there is no block
    size_t bytes;
    int gpu;
} ndt_spare;

// Gives back the one that must go to the driver: this one if it is large, or else the oldest, or none.
ndt_spare ndt_spare_keep(ndt_spare spare);
// Its memory is NULL if there is none. With 0 bytes, any of that GPU's will do.
ndt_spare ndt_spare_take(int gpu, size_t bytes);
size_t ndt_spare_bytes(int gpu);

#endif
