// Saves an array of any layout and device as a .npy file, which may take a copy first.
#include "runtime/apply/apply.h"
#include "runtime/array/npy.h"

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
