// Buffers and arrays, as the rest of the library sees them.
#ifndef NDT_ARRAY_H
#define NDT_ARRAY_H

#include "runtime/abi/element.h"
#include "runtime/array/view.h"
#include "runtime/device/device.h"

enum { NDT_TRACKED_STREAMS = 4 };

struct ndt_buffer {
    ndt_memory memory;
    _Atomic long holders;
    ndt_release_fn *release;
    void *context;
    bool is_pooled, is_in_graph; // the second: a graph that was being captured allocates it
    ndt_buffer *next_waiting;
    // The streams that have had work on it. One more than there is room for means that any may have.
    _Atomic int stream_count;
    void *streams[NDT_TRACKED_STREAMS];
    // For a host that orders its users' work for them, as the Python binding does.
    void *home; // a stream that follows all the work on it; at first the one that allocated it
    enum { NDT_UNSHARED, NDT_SHARED, NDT_SHARED_BLINDLY } sharing; // with a library, whose stream may be unknown
    void *host_object, *lender; // the second: another library's object, which must be told of a write
};

struct ndt_array {
    ndt_view view;
    ndt_buffer *buffer;
};

// buffer.c
// Notes that work on the buffers that are a GPU's is about to be queued on `stream`, or refuses one that another GPU
// holds. Any of `arrays` may be NULL.
ndt_status ndt_use_arrays(const ndt_array *const *arrays, int count, void *stream);
// Gives the pool the buffers that were released while one of their streams was being captured.
void ndt_release_waiting(void);
// For a buffer that a stream is using which may not outlive it.
void ndt_lose_track(ndt_buffer *buffer);
// Makes `stream` follow all the work that has been queued on the array's buffer.
ndt_status ndt_hand_over(const ndt_array *array, void *stream);

// array.c
// Sets the shape and row-major strides of a view that has a dtype, or says why no array can have them.
ndt_status ndt_view_shape(ndt_view *view, ndt_dims shape);
// Another array in the buffer of `array`. The caller answers for `view` being inside it.
ndt_status ndt_array_share(const ndt_array *array, const ndt_view *view, ndt_array **shared);
// Refuses NULL, which is what a failed call leaves, and clears `*result` unless that is NULL.
ndt_status ndt_array_begin(const ndt_array *array, ndt_array **result);
// Passes `status` on, after releasing and clearing `*result` if it is a failure.
ndt_status ndt_array_end(ndt_status status, ndt_array **result);

static inline ndt_target ndt_target_like(const ndt_array *array, void *stream) {
    return (ndt_target){array->view.dtype, array->view.device, stream};
}

static inline bool ndt_same_shape(const ndt_view *a, const ndt_view *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++) same = a->shape[axis] == b->shape[axis];
    return same;
}

// 1 for an axis that it lacks.
static inline int64_t length_at(const ndt_view *view, int from_end) {
    return from_end < view->rank ? view->shape[view->rank - 1 - from_end] : 1;
}

// Whether the two shapes broadcast together; if so, `result` gets the shape that they make.
static inline bool ndt_broadcast_shapes(ndt_view *result, const ndt_view *view) {
    int rank = view->rank > result->rank ? view->rank : result->rank;
    for (int i = 0; i < rank; i++) {
        int64_t a = length_at(result, i), b = length_at(view, i);
        if (a != b && a != 1 && b != 1) return false;
    }
    for (int i = 0; i < rank; i++)
        result->shape[rank - 1 - i] = length_at(length_at(result, i) == 1 ? view : result, i);
    result->rank = rank;
    return true;
}

// `opening` starts the message.
static inline ndt_status ndt_check_devices(const char *opening, ndt_device a, ndt_device b) {
    if (a == b) return NDT_OK;
    return NDT_REFUSE("%sone array is on the %s, and another on the %s", opening, ndt_device_name(a),
                      ndt_device_name(b));
}

// indexing.c
// `axis` counted from the start.
ndt_status ndt_find_axis(int64_t axis, int rank, int *found);
// A bit for each.
ndt_status ndt_find_axes(ndt_dims axes, int rank, unsigned *found);
// Whether `view` broadcasts to `shape`; if so, it is made to.
bool ndt_view_broadcast(ndt_view *view, ndt_dims shape);

// overlap.c. Where the search for a shared element is too long, these say yes.
typedef struct {
    int64_t low, high; // in bytes from `data`: the first that it holds, and the one after the last
} ndt_span;

// Of a view that has elements.
ndt_span ndt_view_span(const ndt_view *view);
bool ndt_views_overlap(const ndt_view *a, const ndt_view *b);
bool ndt_view_overlaps_itself(const ndt_view *view);

// operand.c
// Refuses an operand that is neither an array nor a number.
ndt_status ndt_operand_check(ndt_operand operand);
// A number with a dtype of its own, such as NumPy's. It promotes as an array would, where the op allows that.
ndt_operand ndt_typed(ndt_operand number, ndt_dtype dtype);
// An array's, or such a number's; or NDT_STRUCT.
ndt_dtype ndt_operand_dtype(ndt_operand operand);
__int128 ndt_operand_integer(ndt_operand number);
double ndt_operand_real(ndt_operand number);
// Converts a number, or refuses one that an integer type cannot hold. A float is truncated.
ndt_status ndt_operand_store(ndt_operand number, ndt_dtype dtype, void *place);

#endif
