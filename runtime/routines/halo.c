// Packs the halo of a field, which is the border that neighbouring domains exchange, into a message, and unpacks one.
// This file checks the call, and reshapes or copies the arrays into the forms that the kernels in stdlib/ops/halo.py
// take.
#include "runtime/apply/apply.h"

#include <stdio.h>

enum { FIELD_RANK = 3, MOST_MADE = 8 };

// One field and the positions in it that a message holds. A scalar field's message has one run, and a vector field's
// two.
typedef struct {
    const ndt_array *field, *indexes;
    bool negates;
} Run;

typedef struct {
    const char *name;
    bool packs;
    int run_count;
    Run runs[2];
    void *stream;
    ndt_array message, fields[2], indexes[2]; // as the kernel takes them
    ndt_array *made[MOST_MADE];               // temporary copies, to be released
    ndt_array *stand_ins[2];                  // the copies of fields among those, which an unpacking must write back
    int made_count;
} Halo;

static ndt_status check_run(const Halo *h, Run run, const ndt_view *buffer) {
    NDT_TRY(ndt_array_begin(run.field, NULL));
    NDT_TRY(ndt_array_begin(run.indexes, NULL));
    const ndt_view *field = &run.field->view, *indexes = &run.indexes->view;
    NDT_TRY(ndt_check_devices("", field->device, buffer->device));
    NDT_TRY(ndt_check_devices("", field->device, indexes->device));
    if (indexes->dtype != NDT_I32 && indexes->dtype != NDT_I64)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "the indexes must be i32 or i64, not %s", ndt_dtypes[indexes->dtype].name);
    if (field->dtype != buffer->dtype)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "the field holds %s, and the buffer %s", ndt_dtypes[field->dtype].name,
                             ndt_dtypes[buffer->dtype].name);
    char kind = ndt_dtypes[field->dtype].kind;
    if (kind == 'c')
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "a field holds real numbers, not %s", ndt_dtypes[field->dtype].name);
    if (run.negates && (kind == 'b' || kind == 'u'))
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "this rotation negates a field, which %s cannot hold",
                             ndt_dtypes[field->dtype].name);
    const ndt_view *written = h->packs ? buffer : field;
    if (written->read_only) return NDT_REFUSE("the %s is read-only", h->packs ? "buffer" : "field");
    if (ndt_view_count(written) && ndt_view_overlaps_itself(written))
        return NDT_REFUSE("the %s overlaps itself", h->packs ? "buffer" : "field");
    return NDT_OK;
}

static ndt_status find_message(Halo *h, const ndt_array *buffer, int64_t offset) {
    NDT_TRY(ndt_array_begin(buffer, NULL));
    int64_t count = 0;
    h->message = *buffer;
    ndt_view *message = &h->message.view;
    if (message->rank != 1)
        return NDT_REFUSE("the buffer must have one axis, and has the shape %s", NDT_SHOW_SHAPE(message));
    for (int i = 0; i < h->run_count; i++) {
        NDT_TRY(check_run(h, h->runs[i], message));
        count += ndt_view_count(&h->runs[i].indexes->view);
    }
    if (offset < 0) return NDT_REFUSE("the offset is negative, %lld", (long long)offset);
    if (count > message->shape[0] - offset)
        return NDT_REFUSE("the buffer is too short: it has %lld elements, and %lld are needed from the offset %lld",
                          (long long)message->shape[0], (long long)count, (long long)offset);
    if (count) message->data = (char *)message->data + offset * message->strides[0] * ndt_dtypes[message->dtype].size;
    message->shape[0] = count;
    return NDT_OK;
}

// Coalesces the view's axes into `rank` of them, keeping the elements' order and padding at the front. If that is
// impossible it returns false, and changes nothing.
static bool fold_axes(ndt_view *view, int rank) {
    int64_t shape[NDT_MAX_RANK + 1] = {ndt_view_count(view) > 0}, strides[NDT_MAX_RANK + 1] = {1}; // innermost first
    int last = 0;
    for (int axis = view->rank - 1; axis >= 0 && shape[0]; axis--) {
        if (view->shape[axis] == 1) continue;
        if (shape[last] > 1 && view->strides[axis] != strides[last] * shape[last]) shape[++last] = 1;
        if (shape[last] == 1) strides[last] = view->strides[axis];
        shape[last] *= view->shape[axis];
    }
    if (last >= rank) return false;
    view->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        view->shape[rank - 1 - axis] = axis > last ? 1 : shape[axis];
        view->strides[rank - 1 - axis] = strides[axis];
    }
    return true;
}

// Whether the view aliases memory that this call writes.
static bool is_written(const Halo *h, const ndt_view *view) {
    bool overlaps = false;
    for (int i = 0; i < (h->packs ? 1 : h->run_count) && ndt_view_count(view); i++) {
        const ndt_view *written = h->packs ? &h->message.view : &h->runs[i].field->view;
        overlaps |= ndt_view_count(written) && ndt_views_overlap(view, written);
    }
    return overlaps;
}

// Gives the array that rank and dtype. It becomes a temporary copy if a view cannot do that, or if it is aliased.
static ndt_status fit(Halo *h, ndt_array *array, int rank, ndt_dtype dtype, bool is_aliased) {
    if (!is_aliased && array->view.dtype == dtype && fold_axes(&array->view, rank)) return NDT_OK;
    NDT_TRY(ndt_array_convert(array, (ndt_target){dtype, array->view.device, h->stream}, &h->made[h->made_count]));
    *array = *h->made[h->made_count++];
    fold_axes(&array->view, rank);
    return NDT_OK;
}

static ndt_status fit_arrays(Halo *h) {
    bool is_wide = false;
    for (int i = 0; i < h->run_count; i++) is_wide |= h->runs[i].indexes->view.dtype == NDT_I64;
    for (int i = 0; i < h->run_count; i++) {
        ndt_array *field = &h->fields[i], *indexes = &h->indexes[i];
        *field = *h->runs[i].field, *indexes = *h->runs[i].indexes;
        NDT_TRY(fit(h, indexes, 1, is_wide ? NDT_I64 : NDT_I32, is_written(h, &indexes->view)));
        NDT_TRY(fit(h, field, FIELD_RANK, field->view.dtype, h->packs && is_written(h, &field->view)));
        if (!h->packs && field->buffer != h->runs[i].field->buffer) h->stand_ins[i] = h->made[h->made_count - 1];
    }
    bool has_stand_in = h->run_count > 1 && (h->stand_ins[0] || h->stand_ins[1]);
    if (has_stand_in && ndt_view_count(&h->fields[0].view) && ndt_view_count(&h->fields[1].view) &&
        ndt_views_overlap(&h->runs[0].field->view, &h->runs[1].field->view))
        return NDT_REFUSE("the fields overlap, and the axes of one do not merge into three");
    if (h->run_count == 1) {
        h->fields[1] = h->fields[0], h->indexes[1] = h->indexes[0];
        h->indexes[1].view.shape[0] = 0;
    }
    return h->packs ? NDT_OK : fit(h, &h->message, 1, h->message.view.dtype, is_written(h, &h->message.view));
}

static ndt_status run(Halo *h, const ndt_array *buffer, int64_t offset) {
    NDT_TRY(find_message(h, buffer, offset));
    if (!h->message.view.shape[0]) return NDT_OK;
    NDT_TRY(fit_arrays(h));
    char name[32];
    const ndt_function *kernel = NULL;
    snprintf(name, sizeof name, "halo_%s_%s_%s", h->packs ? "pack" : "unpack", ndt_dtypes[buffer->view.dtype].name,
             ndt_dtypes[h->indexes->view.dtype].name);
    NDT_TRY(ndt_find_library_function(name, buffer->view.device, h->message.view.shape[0], &kernel));
    ndt_operand args[] = {ndt_of(&h->fields[0]),       ndt_of(&h->indexes[0]), ndt_of(&h->fields[1]),
                          ndt_of(&h->indexes[1]),      ndt_of(&h->message),    ndt_bool(h->runs[0].negates),
                          ndt_bool(h->runs[1].negates)};
    NDT_TRY(ndt_function_apply(kernel, args, h->packs ? 7 : 5, NULL, 0, h->stream));
    for (int i = 0; i < h->run_count; i++)
        if (h->stand_ins[i]) NDT_TRY(ndt_array_assign(h->runs[i].field, ndt_of(h->stand_ins[i]), h->stream));
    return NDT_OK;
}

static ndt_status exchange(Halo *h, const ndt_array *buffer, int64_t offset) {
    ndt_status status = run(h, buffer, offset);
    while (h->made_count--) ndt_array_release(h->made[h->made_count]);
    return status == NDT_ERROR_ARGUMENT ? NDT_FAIL(status, "%s: %s", h->name, ndt_error_message()) : status;
}

ndt_status ndt_halo_pack_scalar(const ndt_array *src, const ndt_array *indexes, const ndt_array *buffer, int64_t offset,
                                void *stream) {
    Halo h = {.name = "pack_scalar", .packs = true, .run_count = 1, .runs = {{src, indexes}}, .stream = stream};
    return exchange(&h, buffer, offset);
}

ndt_status ndt_halo_unpack_scalar(const ndt_array *buffer, const ndt_array *indexes, const ndt_array *dst,
                                  int64_t offset, void *stream) {
    Halo h = {.name = "unpack_scalar", .run_count = 1, .runs = {{dst, indexes}}, .stream = stream};
    return exchange(&h, buffer, offset);
}

ndt_status ndt_halo_pack_vector(const ndt_array *x, const ndt_array *y, const ndt_array *indexes_x,
                                const ndt_array *indexes_y, const ndt_array *buffer, int64_t offset, int rotate,
                                void *stream) {
    unsigned quarter_turns = (unsigned)rotate % 4;
    Run runs[] = {{x, indexes_x, quarter_turns == 1 || quarter_turns == 2}, {y, indexes_y, quarter_turns >= 2}};
    bool swaps = quarter_turns % 2;
    Halo h = {
        .name = "pack_vector", .packs = true, .run_count = 2, .runs = {runs[swaps], runs[!swaps]}, .stream = stream};
    return exchange(&h, buffer, offset);
}

ndt_status ndt_halo_unpack_vector(const ndt_array *buffer, const ndt_array *indexes_x, const ndt_array *indexes_y,
                                  const ndt_array *x, const ndt_array *y, int64_t offset, void *stream) {
    Halo h = {.name = "unpack_vector", .run_count = 2, .runs = {{x, indexes_x}, {y, indexes_y}}, .stream = stream};
    return exchange(&h, buffer, offset);
}
