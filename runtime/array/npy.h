// Reads and writes NumPy's .npy files as plain views, with no buffer. The command uses these too.
#ifndef NDT_NPY_H
#define NDT_NPY_H

#include "ndt.h"

// One number of a structured dtype.
typedef struct {
    char name[128]; // of the innermost field that holds it
    ndt_dtype dtype;
    bool is_swapped; // in the file
    int64_t offset;
} ndt_npy_field;

// A structured dtype, flattened to its numbers in order. The caller releases `fields` with ndt_free.
typedef struct {
    ndt_npy_field *fields;
    int count;
    int64_t size;
} ndt_npy_struct;

// Reads format versions 1 to 3 in either order and byte order, into a packed row-major view whose data the caller
// gives to ndt_host_free. A structured dtype is NDT_STRUCT, and is refused if `element` is NULL.
ndt_status ndt_npy_read(const char *path, ndt_view *view, ndt_npy_struct *element);

typedef struct {
    void *start;
    size_t bytes;
} ndt_mapping;

// As ndt_npy_read, but maps the file where it can, and then sets `mapping` for the caller to unmap.
ndt_status ndt_npy_map(const char *path, ndt_view *view, ndt_mapping *mapping);
// Writes a packed row-major view as version 1, or 3 for a name beyond ASCII. `element` is for NDT_STRUCT, and otherwise
// may be NULL. A failure leaves any file that was there as it was.
ndt_status ndt_npy_write(const char *path, const ndt_view *view, const ndt_layout *element);

#endif
