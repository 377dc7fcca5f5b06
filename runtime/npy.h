// NumPy's .npy files.
#ifndef NDT_NPY_H
#define NDT_NPY_H

#include "ndt.h"

// Reads format versions 1 to 3 in either order and byte order, into a packed row-major view whose data the caller
// gives to ndt_host_free.
ndt_status ndt_npy_read(const char *path, ndt_view *view);

typedef struct {
    void *start;
    size_t bytes;
} ndt_mapping;

// The same, but if it can it maps the file instead, and sets `mapping` for the caller to unmap.
ndt_status ndt_npy_map(const char *path, ndt_view *view, ndt_mapping *mapping);
// Writes a packed row-major view as version 1. A failure leaves any file that was there as it was.
ndt_status ndt_npy_write(const char *path, const ndt_view *view);

#endif
