// Copies between arrays of any two layouts, dtypes and devices. Packed elements of one dtype move as plain bytes, and
// any other copy on a device runs the op `copy`.
#include "runtime/apply/apply.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALL_COPY = 256 << 10 }; // the size in bytes past which a threaded copy beats memmove
enum { LANDING = 4 << 10 };      // the size of the pinned page that receives small copies from the GPU

static bool is_byte_copy(const ndt_view *to, const ndt_view *from) {
    return to->dtype == from->dtype && ndt_view_count(to) == ndt_view_count(from) && ndt_view_is_packed(to) &&
           ndt_view_is_packed(from);
}

static ndt_status record_copy(const ndt_view *view) {
    uint8_t dtype = (uint8_t)view->dtype;
    ndt_op_info copy = {.name = "copy",
                        .input_count = 1,
                        .output_count = 1,
                        .instance_count = 1,
                        .instances = (uint8_t[]){dtype, dtype}};
    ndt_part loop = {.name = "copy", .operand_count = 2, .kind = NDT_LOOP_ROWS, .dtypes = {dtype, dtype}};
    return ndt_record_part(view->device, NDT_LIBRARY_NAME, &copy, &loop);
}

ndt_status ndt_record_packing(const ndt_view *view) {
    return view->rank > 1 || (view->rank && view->strides[0] != 1) ? record_copy(view) : NDT_OK;
}

static ndt_status copy_through_driver(const ndt_array *to, const ndt_array *from, void *stream) {
    NDT_TRY(ndt_use_arrays((const ndt_array *[]){to, from}, 2, stream));
    return ndt_cuda_if_open()->copy(to->view.data, from->view.data, ndt_view_bytes(&to->view), stream);
}

static ndt_status copy_by_op(const ndt_array *to, ndt_operand from, void *stream) {
    const ndt_op *copy = NULL;
    NDT_TRY(ndt_op_find("copy", &copy));
    return ndt_op_store(copy, from, to, stream);
}

// Copies within one device. Plain bytes need no compiled loop, so they can be copied without a compiler or a bundle.
static ndt_status copy_on_device(const ndt_array *to, const ndt_array *from, void *stream) {
    size_t bytes = ndt_view_bytes(&to->view);
    if (!is_byte_copy(&to->view, &from->view)) return copy_by_op(to, ndt_of(from), stream);
    NDT_TRY(ndt_record_packing(&from->view));
    NDT_TRY(ndt_record_packing(&to->view));
    if (to->view.device == NDT_CUDA)
        return ndt_views_overlap(&to->view, &from->view) ? copy_by_op(to, ndt_of(from), stream)
                                                         : copy_through_driver(to, from, stream);
    if (bytes > SMALL_COPY && ndt_has_compiler()) return copy_by_op(to, ndt_of(from), stream);
    memmove(to->view.data, from->view.data, bytes);
    return NDT_OK;
}

// The pinned page that receives small copies from the GPU, or NULL if there is none. It is mapped here, and not
// allocated by the driver, so that it outlives any CUDA context.
static void *landing_page(void) {
    static void *page;
    if (!page) {
        page = mmap(NULL, LANDING, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (page != MAP_FAILED) ndt_cuda_if_open()->pin(page, LANDING);
    }
    return page == MAP_FAILED ? NULL : page;
}

// Copies plain bytes between devices, and waits for the stream. A copy to pinned memory is only queued, so a small one
// goes through the landing page, and one wait serves both it and the reading of the stream's errors.
static ndt_status copy_and_wait(const ndt_array *to, const ndt_array *from, void *stream) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    size_t bytes = ndt_view_bytes(&to->view);
    bool is_locked = to->view.device == NDT_CPU && bytes <= LANDING && !pthread_mutex_trylock(&lock);
    ndt_array landed = *to;
    void *page = is_locked ? landing_page() : NULL;
    if (page) landed.view.data = page;
    ndt_status status = copy_through_driver(&landed, from, stream);
    if (!status) status = ndt_stream_synchronize(stream);
    if (page && (!status || status == NDT_ERROR_KERNEL)) memcpy(to->view.data, page, bytes);
    if (is_locked) pthread_mutex_unlock(&lock);
    return status;
}

// Copies between devices. Only plain bytes can cross, so either side may need a packed temporary array.
static ndt_status copy_across(const ndt_array *to, const ndt_array *from, void *stream) {
    ndt_array *sent = NULL, *received = NULL;
    ndt_status status = NDT_OK;
    NDT_TRY(ndt_record_packing(&from->view));
    NDT_TRY(ndt_record_packing(&to->view));
    if (!ndt_view_is_packed(&from->view)) status = ndt_array_convert(from, ndt_target_like(from, stream), &sent);
    if (sent) from = sent;
    if (!status && !is_byte_copy(&to->view, &from->view))
        status = ndt_array_empty(NDT_SHAPE_OF(&from->view), (ndt_target){from->view.dtype, to->view.device, stream},
                                 &received);
    if (!status) status = copy_and_wait(received ? received : to, from, stream);
    if (!status && received) status = copy_on_device(to, received, stream);
    ndt_array_release(sent);
    ndt_array_release(received);
    return status;
}

ndt_status ndt_array_clear(const ndt_array *array, void *stream) {
    const ndt_view *view = &array->view;
    if (!ndt_view_count(view)) return NDT_OK;
    if (view->device == NDT_CPU) {
        memset(view->data, 0, ndt_view_bytes(view));
        return NDT_OK;
    }
    NDT_TRY(ndt_use_arrays(&array, 1, stream));
    return ndt_cuda_if_open()->zero(view->data, ndt_view_bytes(view), stream);
}

static ndt_status fill(const ndt_array *to, ndt_operand number, void *stream) {
    const ndt_view *view = &to->view;
    ndt_scalar bits = {0};
    NDT_TRY(ndt_operand_store(number, view->dtype, &bits));
    if (ndt_view_count(view) && (bits.low || bits.high || !ndt_view_is_packed(view)))
        return copy_by_op(to, number, stream);
    NDT_TRY(record_copy(view)); // another run may fill with a number that is not 0
    return ndt_array_clear(to, stream);
}

ndt_status ndt_array_assign(const ndt_array *to, ndt_operand from, void *stream) {
    NDT_TRY(ndt_array_begin(to, NULL));
    NDT_TRY(ndt_operand_check(from));
    if (to->view.read_only) return NDT_REFUSE("the array to assign to is read-only");
    if (from.kind != NDT_OPERAND_ARRAY) return fill(to, from, stream);
    // As in NumPy, spare leading axes of length 1 are dropped.
    ndt_array source = *from.array;
    ndt_view *view = &source.view;
    while (view->rank > to->view.rank && view->shape[0] == 1) {
        memmove(view->shape, view->shape + 1, (size_t)--view->rank * sizeof *view->shape);
        memmove(view->strides, view->strides + 1, (size_t)view->rank * sizeof *view->strides);
    }
    ndt_view trial = *view;
    if (!ndt_view_broadcast(&trial, NDT_SHAPE_OF(&to->view)))
        return NDT_REFUSE("the shape %s does not broadcast to %s", NDT_SHOW_SHAPE(&from.array->view),
                          NDT_SHOW_SHAPE(&to->view));
    if (!ndt_view_count(&to->view)) return NDT_OK;
    return (view->device == to->view.device ? copy_on_device : copy_across)(to, &source, stream);
}

ndt_status ndt_array_convert(const ndt_array *array, ndt_target target, ndt_array **result) {
    NDT_TRY(ndt_array_begin(array, result));
    NDT_TRY(ndt_array_empty(NDT_SHAPE_OF(&array->view), target, result));
    return ndt_array_end(ndt_array_assign(*result, ndt_of(array), target.stream), result);
}
