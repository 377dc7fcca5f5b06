// NumPy's views: indexing, permuting, squeezing, flipping and broadcasting. Each changes only the address, shape and
// strides. It picks from the elements of an existing array, so it stays inside the buffer with no further check.
#include "runtime/array/array.h"

ndt_status ndt_find_axis(int64_t axis, int rank, int *found) {
    if (axis < -rank || axis >= rank)
        return NDT_REFUSE_AS(NDT_BAD_AXIS, "axis %lld is out of bounds for an array of rank %d", (long long)axis, rank);
    *found = (int)(axis < 0 ? axis + rank : axis);
    return NDT_OK;
}

ndt_status ndt_find_axes(ndt_dims axes, int rank, unsigned *found) {
    NDT_NEED_LIST(axes.items, axes.count, "axes");
    *found = axes.count < 0 ? (1U << rank) - 1 : 0;
    for (int i = 0, axis = 0; i < axes.count; i++) {
        NDT_TRY(ndt_find_axis(axes.items[i], rank, &axis));
        if (*found >> axis & 1) return NDT_REFUSE("axis %d is repeated in %s", axis, ndt_show_dims(axes).text);
        *found |= 1U << axis;
    }
    return NDT_OK;
}

static ndt_view without_axes(const ndt_array *array) {
    ndt_view view = array->view;
    view.rank = 0;
    return view;
}

static ndt_status add_axis(ndt_view *view, int64_t length, int64_t stride) {
    if (view->rank == NDT_MAX_RANK) return NDT_REFUSE("an array can have at most %d axes", NDT_MAX_RANK);
    view->shape[view->rank] = length;
    view->strides[view->rank++] = stride;
    return NDT_OK;
}

// Moves the view's address along an axis. An array with no elements stays where it is, because its strides were never
// checked against its buffer.
static void advance(ndt_view *view, const ndt_view *from, int axis, int64_t steps) {
    if (steps && ndt_view_count(from))
        view->data = (char *)view->data + steps * from->strides[axis] * ndt_dtypes[view->dtype].size;
}

// Clamps the start or the stop of a slice to the axis, as Python's slice.indices does.
static int64_t slice_bound(int64_t bound, int64_t length, bool backward, bool is_start) {
    if (bound == NDT_NONE) return (is_start == backward ? length : 0) - backward;
    if (bound < 0) bound += length;
    if (bound < 0) return -backward;
    return bound >= length ? length - backward : bound;
}

static ndt_status add_slice(ndt_view *view, const ndt_view *from, int axis, ndt_subscript slice) {
    int64_t step = slice.step == NDT_NONE ? 1 : slice.step;
    if (!step) return NDT_REFUSE("a slice's step cannot be zero");
    bool backward = step < 0;
    int64_t start = slice_bound(slice.start, from->shape[axis], backward, true);
    int64_t distance = slice_bound(slice.stop, from->shape[axis], backward, false) - start;
    int64_t length = 0;
    if (distance && (distance < 0) == backward) {
        length = (distance + (backward ? 1 : -1)) / step + 1;
        advance(view, from, axis, start);
    }
    return add_axis(view, length, from->strides[axis] * (length > 1 ? step : 1));
}

static ndt_status take_position(ndt_view *view, const ndt_view *from, int axis, int64_t index) {
    int64_t length = from->shape[axis];
    if (index < -length || index >= length)
        return NDT_REFUSE_AS(NDT_BAD_INDEX, "index %lld is out of bounds for axis %d of the shape %s", (long long)index,
                             axis, NDT_SHOW_SHAPE(from));
    advance(view, from, axis, index < 0 ? index + length : index);
    return NDT_OK;
}

ndt_status ndt_array_index(const ndt_array *array, const ndt_subscript *items, int count, ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    const ndt_view *from = &array->view;
    ndt_view made = without_axes(array);
    int used = 0, ellipses = 0, axis = 0;
    if (count < 0) return NDT_REFUSE("an index cannot have %d subscripts", count);
    NDT_NEED_LIST(items, count, "subscripts");
    for (int i = 0; i < count; i++) {
        if ((unsigned)items[i].kind > NDT_ELLIPSIS)
            return NDT_REFUSE("there is no kind of subscript %d", items[i].kind);
        used += items[i].kind <= NDT_SLICE;
        ellipses += items[i].kind == NDT_ELLIPSIS;
    }
    if (used > from->rank)
        return NDT_REFUSE_AS(NDT_BAD_INDEX, "%d indices are too many for the shape %s", used, NDT_SHOW_SHAPE(from));
    if (ellipses > 1) return NDT_REFUSE_AS(NDT_BAD_INDEX, "an index can have only one ellipsis");
    for (int i = 0; i < count; i++) {
        if (items[i].kind == NDT_AT) NDT_TRY(take_position(&made, from, axis++, items[i].start));
        if (items[i].kind == NDT_SLICE) NDT_TRY(add_slice(&made, from, axis++, items[i]));
        if (items[i].kind == NDT_NEW_AXIS) NDT_TRY(add_axis(&made, 1, 0));
        for (int left = from->rank - used; items[i].kind == NDT_ELLIPSIS && left; left--, axis++)
            NDT_TRY(add_axis(&made, from->shape[axis], from->strides[axis]));
    }
    for (; axis < from->rank; axis++) NDT_TRY(add_axis(&made, from->shape[axis], from->strides[axis]));
    return ndt_array_share(array, &made, view);
}

ndt_status ndt_array_permute(const ndt_array *array, ndt_dims axes, ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    const ndt_view *from = &array->view;
    ndt_view made = without_axes(array);
    NDT_NEED_LIST(axes.items, axes.count, "axes");
    if (axes.count >= 0 && axes.count != from->rank)
        return NDT_REFUSE("the axes %s do not match the shape %s", ndt_show_dims(axes).text, NDT_SHOW_SHAPE(from));
    NDT_TRY(ndt_find_axes(axes, from->rank, &(unsigned){0}));
    for (int i = 0; i < from->rank; i++) {
        int64_t axis = axes.count < 0 ? from->rank - 1 - i : (axes.items[i] + from->rank) % from->rank;
        add_axis(&made, from->shape[axis], from->strides[axis]);
    }
    return ndt_array_share(array, &made, view);
}

ndt_status ndt_array_squeeze(const ndt_array *array, ndt_dims axes, ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    const ndt_view *from = &array->view;
    ndt_view made = without_axes(array);
    unsigned dropped = 0;
    NDT_TRY(ndt_find_axes(axes, from->rank, &dropped));
    for (int axis = 0; axis < from->rank; axis++) {
        bool is_named = dropped >> axis & 1;
        if (is_named && from->shape[axis] == 1) continue;
        if (is_named && axes.count >= 0)
            return NDT_REFUSE("axis %d of the shape %s cannot be squeezed: its length is not 1", axis,
                              NDT_SHOW_SHAPE(from));
        add_axis(&made, from->shape[axis], from->strides[axis]);
    }
    return ndt_array_share(array, &made, view);
}

ndt_status ndt_array_unsqueeze(const ndt_array *array, ndt_dims axes, ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    const ndt_view *from = &array->view;
    ndt_view made = without_axes(array);
    unsigned added = 0;
    if (axes.count < 0 || axes.count > NDT_MAX_RANK - from->rank)
        return NDT_REFUSE("an array of rank %d can gain from 0 to %d axes", from->rank, NDT_MAX_RANK - from->rank);
    NDT_TRY(ndt_find_axes(axes, from->rank + axes.count, &added));
    for (int axis = 0; made.rank < from->rank + axes.count;) {
        bool is_new = added >> made.rank & 1;
        if (is_new)
            add_axis(&made, 1, 0);
        else
            add_axis(&made, from->shape[axis], from->strides[axis]);
        axis += !is_new;
    }
    return ndt_array_share(array, &made, view);
}

ndt_status ndt_array_flip(const ndt_array *array, ndt_dims axes, ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    ndt_view made = array->view;
    unsigned flipped = 0;
    NDT_TRY(ndt_find_axes(axes, made.rank, &flipped));
    for (int axis = 0; axis < made.rank; axis++) {
        if (!(flipped >> axis & 1) || made.shape[axis] < 2) continue;
        advance(&made, &array->view, axis, made.shape[axis] - 1);
        made.strides[axis] = -made.strides[axis];
    }
    return ndt_array_share(array, &made, view);
}

ndt_array ndt_array_part(const ndt_array *array, int part) {
    ndt_array parts = *array;
    ndt_view *view = &parts.view;
    if (!ndt_is_complex(view->dtype)) return parts;
    view->dtype = ndt_part_dtype(view->dtype);
    if (part && ndt_view_count(view)) view->data = (char *)view->data + ndt_dtypes[view->dtype].size;
    // The stride of an axis that is never stepped along may be anything, so it may wrap.
    for (int axis = 0; axis < view->rank; axis++) view->strides[axis] = (int64_t)(2 * (uint64_t)view->strides[axis]);
    return parts;
}

static ndt_status share_part(const ndt_array *array, int part, ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    if (!ndt_is_complex(array->view.dtype))
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "only a complex array has parts, and this is of %s",
                             ndt_dtypes[array->view.dtype].name);
    ndt_array parts = ndt_array_part(array, part);
    return ndt_array_share(array, &parts.view, view);
}

ndt_status ndt_array_real(const ndt_array *array, ndt_array **view) {
    return share_part(array, 0, view);
}

ndt_status ndt_array_imag(const ndt_array *array, ndt_array **view) {
    return share_part(array, 1, view);
}

bool ndt_view_broadcast(ndt_view *view, ndt_dims shape) {
    int added = shape.count - view->rank;
    if (added < 0) return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] != 1 && view->shape[axis] != shape.items[added + axis]) return false;
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        bool is_kept = axis >= added && view->shape[axis - added] == shape.items[axis];
        view->strides[axis] = is_kept ? view->strides[axis - added] : 0;
        view->shape[axis] = shape.items[axis];
    }
    view->rank = shape.count;
    return true;
}

ndt_status ndt_array_broadcast_to(const ndt_array *array, ndt_dims shape, ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    ndt_view made = array->view;
    NDT_TRY(ndt_view_shape(&(ndt_view){.dtype = made.dtype}, shape));
    if (!ndt_view_broadcast(&made, shape))
        return NDT_REFUSE("the shape %s does not broadcast to %s", NDT_SHOW_SHAPE(&made), ndt_show_dims(shape).text);
    made.read_only = true;
    return ndt_array_share(array, &made, view);
}

ndt_status ndt_array_as_strided(const ndt_array *array, ndt_dims shape, const int64_t *strides, int64_t offset,
                                ndt_array **view) {
    NDT_TRY(ndt_array_begin(array, view));
    if (__builtin_add_overflow(offset, ndt_array_offset(array), &offset)) offset = INT64_MAX;
    NDT_TRY(ndt_array_create(array->buffer, array->view.dtype, shape, strides, offset, view));
    (*view)->view.read_only = array->view.read_only;
    return NDT_OK;
}
