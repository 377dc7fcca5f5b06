// Arrays to and from .npy files.
#include "array.h"
#include "memory.h"
#include "npy.h"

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

// With no bytes, it is a copy.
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

ndt_status ndt_array_save(const ndt_array *array, const char *path, void *stream) {
    NDT_TRY(ndt_array_begin(array, NULL));
    NDT_NEED(path, "a path");
    NDT_TRY(ndt_record_packing(&array->view));
    if (array->view.device == NDT_CPU && ndt_view_is_packed(&array->view))
        return ndt_npy_write(path, &array->view, NULL);
    ndt_array *packed = NULL;
    NDT_TRY(ndt_array_convert(array, (ndt_target){array->view.dtype, NDT_CPU, stream}, &packed));
    ndt_status status = ndt_npy_write(path, &packed->view, NULL);
    ndt_array_release(packed);
    return status;
}
