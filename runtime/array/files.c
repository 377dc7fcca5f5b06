// Makes arrays from .npy files, by reading them or by mapping them. routines/save.c is the other direction.
#include "runtime/array/array.h"
#include "runtime/array/npy.h"
#include "runtime/base/memory.h"

#include <sys/mman.h>

ndt_status ndt_array_load(const char *path, ndt_array **array) {
    ndt_view view;
    *array = NULL;
    NDT_NEED(path, "a path");
    NDT_TRY(ndt_npy_read(path, &view, NULL));
    ndt_status status = ndt_array_wrap(&view, ndt_host_free, view.data, array);
    if (status) ndt_host_free(view.data);
    return status;
}

// Releases a mapped array's memory. A mapping of no bytes means that the file had to be read into a copy.
static void unmap(void *context) {
    ndt_mapping *mapping = context;
    if (mapping->bytes)
        munmap(mapping->start, mapping->bytes);
    else
        ndt_host_free(mapping->start);
    ndt_free(mapping);
}

ndt_status ndt_array_map(const char *path, ndt_array **array) {
    ndt_view view;
    *array = NULL;
    NDT_NEED(path, "a path");
    ndt_mapping *mapping = ndt_allocate(sizeof *mapping);
    if (!mapping) return NDT_ERROR_MEMORY;
    ndt_status status = ndt_npy_map(path, &view, mapping);
    if (!mapping->bytes) mapping->start = view.data;
    view.read_only = true;
    if (!status) status = ndt_array_wrap(&view, unmap, mapping, array);
    if (status) unmap(mapping);
    return status;
}
