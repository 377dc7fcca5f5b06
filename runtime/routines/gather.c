// Makes new arrays from the elements of others: concat, take and broadcast_axes.
#include "runtime/apply/apply.h"

#include <stdio.h>

static ndt_status find_joined(const ndt_array *const *arrays, int count, int axis, ndt_view *joined) {
    const ndt_view *first = &arrays[0]->view;
    unsigned dtypes = 0;
    int64_t length = 0;
    *joined = *first;
    for (int i = 0; i < count; i++) {
        NDT_TRY(ndt_array_begin(arrays[i], NULL));
        const ndt_view *view = &arrays[i]->view;
        NDT_TRY(ndt_check_devices("concat: ", first->device, view->device));
        if (axis < view->rank) joined->shape[axis] = view->shape[axis];
        if (!ndt_same_shape(view, joined))
            return NDT_REFUSE("concat: the shapes %s and %s may differ only on axis %d", NDT_SHOW_SHAPE(first),
                              NDT_SHOW_SHAPE(view), axis);
        if (length <= NDT_LONGEST_AXIS) length += view->shape[axis];
        dtypes |= 1U << view->dtype;
    }
    joined->shape[axis] = length;
    return ndt_promote(dtypes, &joined->dtype);
}

ndt_status ndt_array_concat(const ndt_array *const *arrays, int count, int axis, void *stream, ndt_array **result) {
    *result = NULL;
    if (count < 1) return NDT_REFUSE("concat: it needs at least one array");
    NDT_NEED(arrays, "concat: the list of arrays");
    NDT_TRY(ndt_array_begin(arrays[0], NULL));
    NDT_TRY(ndt_find_axis(axis, arrays[0]->view.rank, &axis));
    ndt_view joined;
    NDT_TRY(find_joined(arrays, count, axis, &joined));
    NDT_TRY(ndt_array_empty(NDT_SHAPE_OF(&joined), (ndt_target){joined.dtype, joined.device, stream}, result));
    ndt_array slice = **result;
    ndt_view *view = &slice.view;
    ndt_status status = NDT_OK;
    for (int i = 0; i < count && !status && ndt_view_count(&joined); i++) {
        view->shape[axis] = arrays[i]->view.shape[axis];
        status = ndt_array_assign(&slice, ndt_of(arrays[i]), stream);
        view->data = (char *)view->data + view->shape[axis] * view->strides[axis] * ndt_dtypes[view->dtype].size;
    }
    return ndt_array_end(status, result);
}

// Calls the library's kernel `take`, which sees three axes: those before `axis` as one, `axis`, and those after it as
// one.
static ndt_status take_into(const ndt_array *out, const ndt_array *array, const ndt_array *indices, int axis,
                            void *stream) {
    int64_t shape[] = {1, 1, 1};
    for (int i = 0; i < array->view.rank; i++) shape[(i >= axis) + (i > axis)] *= array->view.shape[i];
    ndt_array *source = NULL, *widened = NULL, *positions = NULL, target = *out;
    const ndt_function *kernel = NULL;
    char name[32];
    ndt_status status = ndt_array_reshape(array, (ndt_dims){3, shape}, stream, &source);
    if (!status && ndt_dtypes[indices->view.dtype].size < 4)
        status = ndt_array_convert(indices, (ndt_target){NDT_I32, indices->view.device, stream}, &widened);
    if (!status) status = ndt_array_reshape(widened ? widened : indices, NDT_DIMS(-1), stream, &positions);
    if (!status) status = ndt_view_shape(&target.view, NDT_DIMS(shape[0], positions->view.shape[0], shape[2]));
    if (!status) {
        snprintf(name, sizeof name, "take_%s_%s", ndt_dtypes[out->view.dtype].name,
                 ndt_dtypes[positions->view.dtype].name);
        status = ndt_find_library_function(name, array->view.device, ndt_view_count(&out->view), &kernel);
    }
    ndt_operand args[] = {ndt_of(source), ndt_of(positions), ndt_of(&target)};
    if (!status) status = ndt_function_apply(kernel, args, 3, NULL, 0, stream);
    ndt_array_release(source);
    ndt_array_release(widened);
    ndt_array_release(positions);
    return status;
}

// Checks the indices for a result with no elements, whose kernel would read none of them. It does so by taking from a
// broadcast array of the same length.
static ndt_status check_indices(const ndt_array *array, const ndt_array *indices, int axis, void *stream) {
    ndt_array *element = NULL, *line = NULL, *taken = NULL;
    for (int i = 0; i < axis; i++)
        if (!array->view.shape[i]) return NDT_OK; // as in NumPy
    if (!ndt_view_count(&indices->view)) return NDT_OK;
    ndt_status status = ndt_array_zeros(NDT_DIMS(1), ndt_target_like(array, stream), &element);
    if (!status) status = ndt_array_broadcast_to(element, NDT_DIMS(array->view.shape[axis]), &line);
    if (!status) status = ndt_array_take(line, indices, 0, stream, &taken);
    ndt_array_release(element);
    ndt_array_release(line);
    ndt_array_release(taken);
    return status;
}

ndt_status ndt_array_take(const ndt_array *array, const ndt_array *indices, int axis, void *stream,
                          ndt_array **result) {
    NDT_TRY(ndt_array_begin(array, result));
    NDT_TRY(ndt_array_begin(indices, NULL));
    const ndt_view *from = &array->view, *picks = &indices->view;
    NDT_TRY(ndt_check_devices("take: ", from->device, picks->device));
    NDT_TRY(ndt_find_axis(axis, from->rank, &axis));
    if (picks->dtype == NDT_BOOL || ndt_is_inexact(picks->dtype))
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "take: the indices must be integers, not %s", ndt_dtypes[picks->dtype].name);
    int64_t shape[2 * NDT_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < from->rank; i++) {
        if (i != axis) shape[rank++] = from->shape[i];
        for (int j = 0; i == axis && j < picks->rank; j++) shape[rank++] = picks->shape[j];
    }
    NDT_TRY(ndt_array_empty((ndt_dims){rank, shape}, ndt_target_like(array, stream), result));
    if (!ndt_view_count(&(*result)->view)) return ndt_array_end(check_indices(array, indices, axis, stream), result);
    return ndt_array_end(take_into(*result, array, indices, axis, stream), result);
}

ndt_status ndt_array_broadcast_axes(const ndt_array *array, ndt_dims shape, ndt_dims reduced, void *stream,
                                    ndt_array **result) {
    NDT_TRY(ndt_array_begin(array, result));
    const ndt_view *from = &array->view;
    ndt_array spread = *array;
    unsigned repeated = 0;
    NDT_TRY(ndt_view_shape(&spread.view, shape));
    NDT_TRY(ndt_find_axes(reduced, shape.count, &repeated));
    bool fits = from->rank == shape.count - __builtin_popcount(repeated);
    for (int axis = 0, kept = 0; fits && axis < shape.count; axis++) {
        bool is_repeated = repeated >> axis & 1;
        fits = is_repeated || from->shape[kept] == shape.items[axis];
        spread.view.strides[axis] = is_repeated ? 0 : from->strides[kept++];
    }
    if (!fits && reduced.count < 0)
        return NDT_REFUSE("broadcast_axes: %s is not the shape %s without any axis", NDT_SHOW_SHAPE(from),
                          ndt_show_dims(shape).text);
    if (!fits)
        return NDT_REFUSE("broadcast_axes: %s is not the shape %s without the axes %s", NDT_SHOW_SHAPE(from),
                          ndt_show_dims(shape).text, ndt_show_dims(reduced).text);
    return ndt_array_convert(&spread, ndt_target_like(array, stream), result);
}
