// Buffers and arrays as the rest of libndt sees them. A buffer is a reference-counted run of bytes on one device. An
// array is a view (an address, dtype, shape and strides) that holds a reference to its buffer.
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
    bool is_pooled;   // the memory came from the GPU's pool, and goes back there
    bool is_in_graph; // it was allocated during the capture of a graph, so that graph allocates it
    ndt_buffer *next_waiting;
    // The streams that have had work on this buffer. A count above NDT_TRACKED_STREAMS means that any stream may have.
    _Atomic int stream_count;
    void *streams[NDT_TRACKED_STREAMS];
    // The remaining fields are for a host that orders its users' work for them, as the Python binding does.
    void *home; // a stream that follows all the work on it; at first the one that allocated it
    // Whether another library also has this memory. "Blindly" means that its stream is unknown.
    enum { NDT_UNSHARED, NDT_SHARED, NDT_SHARED_BLINDLY } sharing;
    void *host_object;
    void *lender; // another library's object, which must be told of a write
};

struct ndt_array {
    ndt_view view;
    ndt_buffer *buffer;
};

// buffer.c
// Notes that work on these arrays is about to be queued on `stream`, and refuses an array on a GPU that is not the
// current one. It skips arrays on the CPU, and NULL.
ndt_status ndt_use_arrays(const ndt_array *const *arrays, int count, void *stream);
// Gives the pool the buffers that were released while one of their streams was being captured.
void ndt_release_waiting(void);
// Stops tracking the buffer's streams, so that releasing it waits for the whole GPU. This is for a buffer that is used
// on a stream which may be destroyed first.
void ndt_lose_track(ndt_buffer *buffer);
// Makes `stream` follow all the work that has been queued on the array's buffer.
ndt_status ndt_hand_over(const ndt_array *array, void *stream);

// array.c
// Sets the shape and row-major strides of a view that has a dtype, or says why no array can have them.
ndt_status ndt_view_shape(ndt_view *view, ndt_dims shape);
// Makes another array in the buffer of `array`. The caller must ensure that `view` lies inside that buffer.
ndt_status ndt_array_share(const ndt_array *array, const ndt_view *view, ndt_array **shared);
// Starts a public function: refuses a NULL array, which is what a failed call leaves, and clears `*result` if there is
// one.
ndt_status ndt_array_begin(const ndt_array *array, ndt_array **result);
// Ends a public function: returns `status`, and if that is a failure first releases and clears `*result`.
ndt_status ndt_array_end(ndt_status status, ndt_array **result);

static inline ndt_target ndt_target_like(const ndt_array *array, void *stream) {
    return (ndt_target){array->view.dtype, array->view.device, stream};
}

static inline bool ndt_same_shape(const ndt_view *a, const ndt_view *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++) same = a->shape[axis] == b->shape[axis];
    return same;
}

// The length of an axis counted from the last, or 1 for an axis that the view lacks, as in broadcasting.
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

// Refuses two different devices, with a message that starts with `opening`.
static inline ndt_status ndt_check_devices(const char *opening, ndt_device a, ndt_device b) {
    if (a == b) return NDT_OK;
    return NDT_REFUSE("%sone array is on the %s, and another on the %s", opening, ndt_device_name(a),
                      ndt_device_name(b));
}

// indexing.c
// Checks an axis that may be negative, and counts it from the start.
ndt_status ndt_find_axis(int64_t axis, int rank, int *found);
// Checks a list of axes, and gives a mask with a bit for each.
ndt_status ndt_find_axes(ndt_dims axes, int rank, unsigned *found);
// Whether `view` broadcasts to `shape`. If it does, it is given that shape, with strides of 0 on the repeated axes.
bool ndt_view_broadcast(ndt_view *view, ndt_dims shape);
// Views the real parts of a complex array, or with `part` 1 the imaginary ones, without holding its buffer. A real
// array is its own view.
ndt_array ndt_array_part(const ndt_array *array, int part);

// overlap.c
// The bytes from a view's lowest element to its highest.
typedef struct {
    int64_t low, high; // offsets from `data`: of the first byte, and of the one after the last
} ndt_span;

// The view must have elements.
ndt_span ndt_view_span(const ndt_view *view);
// These tell whether an element is aliased. If the search for one takes too long, they answer yes.
bool ndt_views_overlap(const ndt_view *a, const ndt_view *b);
bool ndt_view_overlaps_itself(const ndt_view *view);

// operand.c
// Refuses an operand that is neither an array nor a number.
ndt_status ndt_operand_check(ndt_operand operand);
// Gives a number a dtype of its own, as a NumPy scalar has. It then promotes as an array would, where the op allows
// that.
ndt_operand ndt_typed(ndt_operand number, ndt_dtype dtype);
// The dtype of an array or of a typed number, or NDT_STRUCT for a plain number.
ndt_dtype ndt_operand_dtype(ndt_operand operand);
__int128 ndt_operand_integer(ndt_operand number);
double ndt_operand_real(ndt_operand number);
double ndt_operand_imag(ndt_operand number);
// Whether the operand is a complex number, or an array of them.
bool ndt_operand_is_complex(ndt_operand operand);
// Refuses to convert complex numbers to a real dtype other than bool.
ndt_status ndt_check_conversion(ndt_dtype from, ndt_dtype to);
// Converts a number, or refuses one that an integer type cannot hold. A float is truncated.
ndt_status ndt_operand_store(ndt_operand number, ndt_dtype dtype, void *place);

#endif
