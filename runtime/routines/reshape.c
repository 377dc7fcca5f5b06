// ndt_array_reshape, which gives the same elements in row-major order a new shape. The result is a view wherever
// strides can express it, and otherwise a copy.
#include "runtime/apply/apply.h"

// Gives `view` the shape that was asked for, with any -1 worked out, or refuses one that has the wrong number of
// elements.
static ndt_status complete_shape(const ndt_view *from, ndt_dims asked, ndt_view *view) {
    int64_t lengths[NDT_MAX_RANK], count = ndt_view_count(from);
    int unknown = -1;
    if ((unsigned)asked.count > NDT_MAX_RANK) return ndt_view_shape(view, asked);
    NDT_NEED_LIST(asked.items, asked.count, "lengths");
    for (int axis = 0; axis < asked.count; axis++) {
        if (asked.items[axis] == -1 && unknown >= 0)
            return NDT_REFUSE("the shape %s has more than one unknown length", ndt_show_dims(asked).text);
        if (asked.items[axis] < -1) return NDT_REFUSE("the shape %s has a negative length", ndt_show_dims(asked).text);
        if (asked.items[axis] == -1) unknown = axis;
        lengths[axis] = asked.items[axis] == -1 ? 1 : asked.items[axis];
    }
    NDT_TRY(ndt_view_shape(view, (ndt_dims){asked.count, lengths}));
    int64_t known = ndt_view_count(view);
    if (unknown < 0 ? known != count : !known || count % known)
        return NDT_REFUSE("the shape %s cannot be reshaped to %s", NDT_SHOW_SHAPE(from), ndt_show_dims(asked).text);
    if (unknown >= 0) lengths[unknown] = count / known;
    return ndt_view_shape(view, (ndt_dims){asked.count, lengths});
}

// Finds strides for the new shape, or returns false if there are none. The old axes fall into runs that are evenly
// spaced in memory, and each run must divide into whole new axes.
static bool find_strides(const ndt_view *from, ndt_view *view) {
    int64_t left = 1, stride = 1; // what remains of the run, and the stride between its steps
    for (int axis = view->rank - 1, old = from->rank - 1; axis >= 0; axis--) {
        int64_t length = view->shape[axis];
        for (; left % length; old--) {
            if (from->shape[old] == 1) continue;
            if (left > 1 && from->strides[old] != stride * left) return false;
            if (left == 1) stride = from->strides[old];
            left *= from->shape[old];
        }
        view->strides[axis] = stride;
        stride *= length;
        left /= length;
    }
    return true;
}

ndt_status ndt_array_reshape(const ndt_array *array, ndt_dims shape, void *stream, ndt_array **result) {
    NDT_TRY(ndt_array_begin(array, result));
    ndt_view packed = array->view;
    NDT_TRY(complete_shape(&array->view, shape, &packed));
    NDT_TRY(ndt_record_packing(&array->view));
    ndt_view strided = packed;
    if (!ndt_view_count(&packed) || find_strides(&array->view, &strided))
        return ndt_array_share(array, &strided, result);
    NDT_TRY(ndt_array_convert(array, ndt_target_like(array, stream), result));
    packed.data = (*result)->view.data;
    packed.read_only = false;
    (*result)->view = packed;
    return NDT_OK;
}
