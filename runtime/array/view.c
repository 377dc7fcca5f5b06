// Counts a view's elements and bytes, and gives it row-major strides.
#include "runtime/array/view.h"

int64_t ndt_view_pack(ndt_view *view) {
    int64_t count = 1, bytes = 0;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = count;
        if (view->shape[axis] < 0 || __builtin_mul_overflow(count, view->shape[axis] ? view->shape[axis] : 1, &count))
            return -1;
    }
    if (__builtin_mul_overflow(count, view->dtype == NDT_STRUCT ? 1 : ndt_dtypes[view->dtype].size, &bytes)) return -1;
    return ndt_view_count(view) ? bytes : 0;
}

int64_t ndt_view_count(const ndt_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++) count *= view->shape[axis];
    return count;
}

bool ndt_view_is_packed(const ndt_view *view) {
    ndt_view packed = *view;
    int64_t bytes = ndt_view_pack(&packed);
    for (int axis = 0; axis < view->rank && bytes > 0; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] != packed.strides[axis]) return false;
    return bytes >= 0;
}

size_t ndt_view_bytes(const ndt_view *view) {
    return (size_t)ndt_view_count(view) * (size_t)ndt_dtypes[view->dtype].size;
}
