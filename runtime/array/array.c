// Makes and releases arrays. This is the one place that checks a shape, strides and offset against a buffer, so the
// rest of libndt can trust that every element of an array is inside its buffer.
#include "runtime/array/array.h"
#include "runtime/base/memory.h"

ndt_status ndt_view_shape(ndt_view *view, ndt_dims shape) {
    if ((unsigned)view->dtype >= NDT_DTYPE_COUNT) return NDT_REFUSE("there is no dtype %d", view->dtype);
    if ((unsigned)shape.count > NDT_MAX_RANK)
        return NDT_REFUSE("an array has from 0 to %d axes, not %d", NDT_MAX_RANK, shape.count);
    NDT_NEED_LIST(shape.items, shape.count, "lengths");
    bool is_long = false;
    view->rank = shape.count;
    for (int axis = 0; axis < shape.count; axis++) {
        if (shape.items[axis] < 0) return NDT_REFUSE("the shape %s has a negative length", ndt_show_dims(shape).text);
        is_long |= (view->shape[axis] = shape.items[axis]) > NDT_LONGEST_AXIS;
    }
    if (is_long || ndt_view_pack(view) < 0)
        return NDT_REFUSE("the shape %s is too large for %s: its size overflows", ndt_show_dims(shape).text,
                          ndt_dtypes[view->dtype].name);
    return NDT_OK;
}

// Refuses strides whose span, even with no elements, would overflow later arithmetic.
static ndt_status set_strides(ndt_view *view, const int64_t *strides) {
    __int128 reach = 0;
    for (int axis = 0; strides && axis < view->rank; axis++) {
        view->strides[axis] = strides[axis];
        if (view->shape[axis] > 1)
            reach += (strides[axis] < 0 ? -(__int128)strides[axis] : strides[axis]) * (view->shape[axis] - 1);
    }
    if (reach * ndt_dtypes[view->dtype].size <= INT64_MAX / 8) return NDT_OK;
    return NDT_REFUSE("the strides %s are too large for the shape %s: their reach overflows",
                      ndt_show_dims((ndt_dims){view->rank, strides}).text, NDT_SHOW_SHAPE(view));
}

static ndt_status check_alignment(const ndt_view *view) {
    if ((uintptr_t)view->data % (unsigned)ndt_dtypes[view->dtype].size == 0) return NDT_OK;
    return NDT_REFUSE("the address %p is not aligned for %s", view->data, ndt_dtypes[view->dtype].name);
}

ndt_status ndt_array_share(const ndt_array *array, const ndt_view *view, ndt_array **shared) {
    if (!(*shared = ndt_allocate_unset(sizeof **shared))) return NDT_ERROR_MEMORY;
    (*shared)->view = *view;
    (*shared)->buffer = array->buffer;
    array->buffer->holders++;
    return NDT_OK;
}

ndt_status ndt_array_create(ndt_buffer *buffer, ndt_dtype dtype, ndt_dims shape, const int64_t *strides, int64_t offset,
                            ndt_array **array) {
    *array = NULL;
    NDT_NEED(buffer, "a buffer");
    const ndt_memory *memory = &buffer->memory;
    ndt_array made = {{memory->data, dtype, memory->device, memory->read_only}, buffer};
    ndt_view *view = &made.view;
    NDT_TRY(ndt_view_shape(view, shape));
    NDT_TRY(set_strides(view, strides));
    NDT_TRY(check_alignment(view));
    __int128 start = (__int128)offset * ndt_dtypes[dtype].size;
    ndt_span span = ndt_view_count(view) ? ndt_view_span(view) : (ndt_span){0};
    if (start + span.low < 0 || start + span.high > (__int128)memory->bytes)
        return NDT_REFUSE("the shape %s with strides %s and offset %lld reaches outside a buffer of %zu %s",
                          NDT_SHOW_SHAPE(view), ndt_show_dims((ndt_dims){view->rank, view->strides}).text,
                          (long long)offset, memory->bytes / (size_t)ndt_dtypes[dtype].size, ndt_dtypes[dtype].name);
    if (start) view->data = (char *)view->data + start;
    return ndt_array_share(&made, view, array);
}

ndt_status ndt_array_wrap(const ndt_view *view, ndt_release_fn *release, void *context, ndt_array **array) {
    *array = NULL;
    NDT_NEED(view, "a view");
    ndt_view checked = *view;
    ndt_buffer *buffer = NULL;
    NDT_TRY(ndt_view_shape(&checked, NDT_SHAPE_OF(view)));
    NDT_TRY(set_strides(&checked, view->strides));
    NDT_TRY(check_alignment(view));
    ndt_span span = ndt_view_count(view) ? ndt_view_span(view) : (ndt_span){0};
    ndt_memory memory = {view->data ? (void *)((uintptr_t)view->data + (uintptr_t)span.low) : NULL,
                         (size_t)(span.high - span.low), view->device, view->read_only};
    NDT_TRY(ndt_buffer_wrap(&memory, NULL, context, &buffer));
    ndt_status status = ndt_array_share(&(ndt_array){.buffer = buffer}, view, array);
    if (!status) buffer->release = release;
    ndt_buffer_release(buffer);
    return status;
}

ndt_status ndt_array_empty(ndt_dims shape, ndt_target target, ndt_array **array) {
    ndt_array *made = *array = ndt_allocate_unset(sizeof *made); // zeroing would be a fifth of a small op's time
    if (!made) return NDT_ERROR_MEMORY;
    ndt_view *view = &made->view;
    made->buffer = NULL;
    view->dtype = target.dtype;
    view->device = target.device;
    view->read_only = false;
    ndt_status status = ndt_view_shape(view, shape);
    if (!status) status = ndt_buffer_create(ndt_view_bytes(view), target.device, target.stream, &made->buffer);
    if (status == NDT_ERROR_MEMORY)
        ndt_set_error("%s: %s of shape %s", ndt_error_message(), ndt_dtypes[view->dtype].name, NDT_SHOW_SHAPE(view));
    if (!status) view->data = made->buffer->memory.data;
    return ndt_array_end(status, array);
}

void ndt_array_release(ndt_array *array) {
    if (array) ndt_buffer_release(array->buffer);
    ndt_free(array);
}

ndt_status ndt_array_begin(const ndt_array *array, ndt_array **result) {
    if (result) *result = NULL;
    return array ? NDT_OK : NDT_REFUSE("an array is NULL");
}

ndt_status ndt_array_end(ndt_status status, ndt_array **result) {
    if (!status) return NDT_OK;
    ndt_array_release(*result);
    *result = NULL;
    return status;
}

const ndt_view *ndt_array_describe(const ndt_array *array) {
    return &array->view;
}

ndt_buffer *ndt_array_buffer(const ndt_array *array) {
    return array->buffer;
}

int ndt_array_gpu(const ndt_array *array) {
    return array->buffer->memory.gpu;
}

int64_t ndt_array_offset(const ndt_array *array) {
    return ((intptr_t)array->view.data - (intptr_t)array->buffer->memory.data) / ndt_dtypes[array->view.dtype].size;
}

bool ndt_array_is_contiguous(const ndt_array *array) {
    return ndt_view_is_packed(&array->view);
}
