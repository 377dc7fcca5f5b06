// libndt: strided arrays on the CPU and on CUDA, ops and reductions over them, and modules that ndtc has built.
//
//     float rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
//     ndt_view mine = {rows, NDT_F32, NDT_CPU, .rank = 2, .shape = {2, 3}, .strides = {3, 1}};
//     ndt_array *a = NULL, *transposed = NULL, *doubled = NULL;
//     const ndt_op *multiply;
//     ndtc_init(); // from ndtc.h: lets the built-in ops compile on first use. Or call ndt_bundle_use
//     if (ndt_array_wrap(&mine, NULL, NULL, &a) || ndt_array_permute(a, NDT_ALL_AXES, &transposed) ||
//         ndt_op_find("multiply", &multiply) ||
//         ndt_op_call(multiply, (ndt_operand[]){ndt_of(transposed), ndt_real(2)}, 2, &doubled, 1, NULL))
//         fprintf(stderr, "%s\n", ndt_error_message());
//     ndt_array_release(a), ndt_array_release(transposed), ndt_array_release(doubled);
//
// What holds throughout:
// - Every function may be called from any thread. None prints, exits or aborts. The CPU's side works in a forked child.
// - A function that makes something stores it through its last parameter, or stores NULL if it fails. The caller
//   releases it. Every function that releases accepts NULL.
// - A function with a status refuses NULL for a handle, name, description or list that it needs. The place for its
//   result is not checked, nor is the handle of a function with no status.
// - `stream` is a cudaStream_t, or NULL for the default one. Work on the GPU is queued there, and can be captured in a
//   CUDA graph unless it is said to wait. Work on the CPU ignores it, and is done when the call returns.
// - The GPU is the one that is current in the calling thread, or else the first.
#ifndef NDT_H
#define NDT_H

#include "ndt_abi.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NDT_API __attribute__((visibility("default")))
#define NDT_MAX_RANK 16

// The release that this header is of.
#define NDT_VERSION_MAJOR 0
#define NDT_VERSION_MINOR 1
#define NDT_VERSION_PATCH 0
#define NDT_VERSION "0.1.0"

// The release of the library that is running, which may be later than the header's.
NDT_API const char *ndt_version(void);

// ---- Errors

typedef enum {
    NDT_OK,
    NDT_ERROR_ARGUMENT, // the call was refused, and nothing ran
    NDT_ERROR_KERNEL,   // an assert, a raise, a check or a launch failed
    NDT_ERROR_MODULE,   // not a module, one for another ABI, CPU or GPU, or one that lacks a kernel
    NDT_ERROR_DEVICE,
    NDT_ERROR_MEMORY,
    NDT_ERROR_FILE,
    NDT_ERROR_COMPILE
} ndt_status;

// Why this thread's last failing call failed. The text lasts until its next failure.
NDT_API const char *ndt_error_message(void);

// ---- Memory
//
// A buffer is a run of bytes. Whoever makes one holds it until ndt_buffer_release, and so does each array in it. The
// memory goes when the last of them lets go.

typedef struct ndt_buffer ndt_buffer;

typedef struct {
    void *data;
    size_t bytes;
    ndt_device device;
    bool read_only;
    int16_t gpu; // the number of the GPU that holds it, or 0 on the CPU. libndt sets this, and ignores what it is given
} ndt_memory;

// Gives wrapped memory back to its owner, from whichever thread lets go last. Work on it may still be queued on a GPU.
typedef void ndt_release_fn(void *context);

// The bytes are not set. The GPU's come from a pool, in `stream`'s order, and go back after the work that was queued on
// them. So a stream of the host's own must outlive the buffers that were used on it.
NDT_API ndt_status ndt_buffer_create(size_t bytes, ndt_device device, void *stream, ndt_buffer **buffer);
// Copies nothing. `release` may be NULL, and is not called if this fails.
NDT_API ndt_status ndt_buffer_wrap(const ndt_memory *memory, ndt_release_fn *release, void *context,
                                   ndt_buffer **buffer);
NDT_API const ndt_memory *ndt_buffer_describe(const ndt_buffer *buffer);
NDT_API void ndt_buffer_release(ndt_buffer *buffer);

// The bytes that the GPU's buffers hold, and those that the pool has taken from the driver.
NDT_API ndt_status ndt_pool_measure(size_t *used, size_t *reserved);
// Waits for the GPU, and gives the driver what no buffer holds. It also frees the CPU's blocks that the last kernel
// left for the next.
NDT_API ndt_status ndt_pool_trim(void);

// Replaces malloc and free for all that libndt allocates on the host. Call it before anything else.
NDT_API void ndt_set_allocator(void *(*allocate)(size_t bytes), void (*release)(void *memory));

// ---- Threads

// How many threads share the CPU's work from now on, in every thread's calls: up to 1024, or 0 for the default. That is
// OMP_NUM_THREADS, or else one for each core that the process may use, within its control group's quota.
NDT_API ndt_status ndt_set_threads(int count);
NDT_API int ndt_get_threads(void);

// ---- Streams
//
// As in CUDA, work on different streams has no order until the host gives it one.

NDT_API ndt_status ndt_stream_create(void **stream);
// Waits for it. Buffers that were used on it may outlive it.
NDT_API void ndt_stream_release(void *stream);
// What is queued on `stream` from now on runs after what `earlier` holds now.
NDT_API ndt_status ndt_stream_follow(void *stream, void *earlier);
// Waits, and reports the first error that device code has raised on the stream, or in a graph on any stream. Does
// nothing if no GPU is in use.
NDT_API ndt_status ndt_stream_synchronize(void *stream);

// ---- Graphs
//
// A CUDA graph holds the work of many calls, and queues it all again in one launch: the same arrays, shapes and
// numbers, with whatever the arrays hold by then. Their modules must outlive it, and so must the arrays that it did not
// make.

typedef struct ndt_graph ndt_graph;

// Until ndt_graph_end, in the same thread, work for `stream` is kept and not run. It cannot be the default stream, and
// no call may wait for it.
NDT_API ndt_status ndt_graph_begin(void *stream);
// Call it even if some of that work failed.
NDT_API ndt_status ndt_graph_end(void *stream, ndt_graph **graph);
// On another stream than it was captured from, keep its arrays until that stream is done.
NDT_API ndt_status ndt_graph_launch(const ndt_graph *graph, void *stream);
// Launches that are queued still run.
NDT_API void ndt_graph_release(ndt_graph *graph);

// ---- Arrays
//
// An array is a buffer, a dtype, a shape, strides and an offset. Those never change, and never reach outside the
// buffer.

typedef struct ndt_array ndt_array;

// Where some elements are. It owns nothing.
typedef struct {
    void *data; // the element whose indices are all 0
    ndt_dtype dtype;
    ndt_device device;
    bool read_only;
    int rank;
    int64_t shape[NDT_MAX_RANK];
    int64_t strides[NDT_MAX_RANK]; // in elements
} ndt_view;

// A shape, strides, or axes. A negative axis counts from the end.
typedef struct {
    int count;
    const int64_t *items;
} ndt_dims;

#ifdef __cplusplus
#define NDT_ALL_AXES (ndt_dims{-1, nullptr})
#else
#define NDT_ALL_AXES ((ndt_dims){-1, NULL})
#define NDT_DIMS(...) ((ndt_dims){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__}})
#endif

// `strides` has one for each axis, or is NULL for row-major order. `offset` is in elements from the buffer's start.
NDT_API ndt_status ndt_array_create(ndt_buffer *buffer, ndt_dtype dtype, ndt_dims shape, const int64_t *strides,
                                    int64_t offset, ndt_array **array);
// The same in one step for the host's own memory, as ndt_buffer_wrap takes it. The buffer is what `view` spans.
NDT_API ndt_status ndt_array_wrap(const ndt_view *view, ndt_release_fn *release, void *context, ndt_array **array);
NDT_API void ndt_array_release(ndt_array *array);

// What these give lasts as long as the array.
NDT_API const ndt_view *ndt_array_describe(const ndt_array *array);
NDT_API ndt_buffer *ndt_array_buffer(const ndt_array *array);
NDT_API int64_t ndt_array_offset(const ndt_array *array);
// The number of the GPU that holds it, as CUDA counts them, or 0 on the CPU.
NDT_API int ndt_array_gpu(const ndt_array *array);
NDT_API bool ndt_array_is_contiguous(const ndt_array *array);

typedef enum {
    NDT_OPERAND_ARRAY,
    NDT_OPERAND_BOOL,
    NDT_OPERAND_INT,
    NDT_OPERAND_UINT,
    NDT_OPERAND_REAL,
    NDT_OPERAND_COMPLEX
} ndt_operand_kind;

// An array or a number. A number has no dtype of its own, and takes that of the arrays beside it.
typedef struct {
    ndt_operand_kind kind;
    const ndt_array *array;
    int64_t integer; // a bool or an integer, or the bits of an unsigned one or of an imaginary part
    double real;
} ndt_operand;

NDT_API ndt_operand ndt_of(const ndt_array *array);
NDT_API ndt_operand ndt_bool(bool value);
NDT_API ndt_operand ndt_int(int64_t value);
NDT_API ndt_operand ndt_uint(uint64_t value);
NDT_API ndt_operand ndt_real(double value);
NDT_API ndt_operand ndt_complex(double real, double imag);

// ---- Views: new arrays in the same buffer, as NumPy makes them

#define NDT_NONE INT64_MIN // a slice's bound that is left out

typedef enum { NDT_AT, NDT_SLICE, NDT_NEW_AXIS, NDT_ELLIPSIS } ndt_subscript_kind;

// a[2, ::-1, None, ...] is {NDT_AT, 2}, {NDT_SLICE, NDT_NONE, NDT_NONE, -1}, {NDT_NEW_AXIS}, {NDT_ELLIPSIS}. As in
// Python, a step cannot be 0.
typedef struct {
    ndt_subscript_kind kind;
    int64_t start, stop, step;
} ndt_subscript;

NDT_API ndt_status ndt_array_index(const ndt_array *array, const ndt_subscript *items, int count, ndt_array **view);
// NDT_ALL_AXES reverses them, which is the transpose.
NDT_API ndt_status ndt_array_permute(const ndt_array *array, ndt_dims axes, ndt_array **view);
// NDT_ALL_AXES drops every axis of length 1.
NDT_API ndt_status ndt_array_squeeze(const ndt_array *array, ndt_dims axes, ndt_array **view);
// `axes` are the new axes' places in the view.
NDT_API ndt_status ndt_array_unsqueeze(const ndt_array *array, ndt_dims axes, ndt_array **view);
NDT_API ndt_status ndt_array_flip(const ndt_array *array, ndt_dims axes, ndt_array **view);
// The view is read-only.
NDT_API ndt_status ndt_array_broadcast_to(const ndt_array *array, ndt_dims shape, ndt_array **view);
// Any elements of the buffer. `offset` is from the array's first element.
NDT_API ndt_status ndt_array_as_strided(const ndt_array *array, ndt_dims shape, const int64_t *strides, int64_t offset,
                                        ndt_array **view);
// The real parts and the imaginary parts of an array of NDT_C64 or NDT_C128.
NDT_API ndt_status ndt_array_real(const ndt_array *array, ndt_array **view);
NDT_API ndt_status ndt_array_imag(const ndt_array *array, ndt_array **view);
// One length may be -1. It copies only where no strides can give that shape.
NDT_API ndt_status ndt_array_reshape(const ndt_array *array, ndt_dims shape, void *stream, ndt_array **result);

// ---- Making and moving. A new array is row-major.

// What kind of array to make, and in which stream's order.
typedef struct {
    ndt_dtype dtype;
    ndt_device device;
    void *stream;
} ndt_target;

NDT_API ndt_status ndt_array_empty(ndt_dims shape, ndt_target target, ndt_array **array);
NDT_API ndt_status ndt_array_zeros(ndt_dims shape, ndt_target target, ndt_array **array);
NDT_API ndt_status ndt_array_ones(ndt_dims shape, ndt_target target, ndt_array **array);
NDT_API ndt_status ndt_array_full(ndt_dims shape, ndt_operand value, ndt_target target, ndt_array **array);
NDT_API ndt_status ndt_array_arange(ndt_operand start, ndt_operand stop, ndt_operand step, ndt_target target,
                                    ndt_array **array);
// Ones on a diagonal, which is above the main one if positive.
NDT_API ndt_status ndt_array_eye(int64_t rows, int64_t columns, int64_t diagonal, ndt_target target, ndt_array **array);
// Floats in [0, 1), and standard normal ones. Each depends on the seed, the dtype and its flat position alone, and has
// the same bits on both devices.
NDT_API ndt_status ndt_array_uniform(ndt_dims shape, uint64_t seed, ndt_target target, ndt_array **array);
NDT_API ndt_status ndt_array_normal(ndt_dims shape, uint64_t seed, ndt_target target, ndt_array **array);

// Sets every element of `to` from a number, or from an array of any layout, dtype and device that broadcasts to it.
// A copy between devices waits for the stream. Complex numbers convert to no real dtype but bool.
NDT_API ndt_status ndt_array_assign(const ndt_array *to, ndt_operand from, void *stream);
// A new array with the same elements: NumPy's astype, and a move to another device.
NDT_API ndt_status ndt_array_convert(const ndt_array *array, ndt_target target, ndt_array **result);
NDT_API ndt_status ndt_array_concat(const ndt_array *const *arrays, int count, int axis, void *stream,
                                    ndt_array **result);
// `indices` are integers of any shape, and may count from the end. One that is out of bounds is a kernel's error.
NDT_API ndt_status ndt_array_take(const ndt_array *array, const ndt_array *indices, int axis, void *stream,
                                  ndt_array **result);
// Undoes a reduction's loss of axes: repeats `array`, which has `shape` without `reduced`, along those axes.
NDT_API ndt_status ndt_array_broadcast_axes(const ndt_array *array, ndt_dims shape, ndt_dims reduced, void *stream,
                                            ndt_array **result);

// ---- Exchange

// Reads a .npy file of any version, order and byte order, onto the CPU.
NDT_API ndt_status ndt_array_load(const char *path, ndt_array **array);
// The same, but read-only. Where the elements need no converting it maps the file, which takes no time and shares its
// memory among processes. The file may then be replaced, as ndt_array_save does, but not written over or cut short.
NDT_API ndt_status ndt_array_map(const char *path, ndt_array **array);
// Waits for the stream. A failure leaves any file that was there as it was.
NDT_API ndt_status ndt_array_save(const ndt_array *array, const char *path, void *stream);

// As dlpack.h declares them. Nothing is copied either way.
struct DLManagedTensorVersioned;
struct DLManagedTensor;

// On success the array owns the tensor, and calls its deleter. On failure the caller still does.
NDT_API ndt_status ndt_array_from_dlpack(struct DLManagedTensorVersioned *tensor, ndt_array **array);
NDT_API ndt_status ndt_array_from_legacy_dlpack(struct DLManagedTensor *tensor, ndt_array **array);
// The tensor holds the buffer until its deleter is called. `stream` is the consumer's, and is made to follow the work
// that is queued on the array. The legacy form cannot mark memory read-only, so it refuses such an array.
NDT_API ndt_status ndt_array_to_dlpack(const ndt_array *array, void *stream, struct DLManagedTensorVersioned **tensor);
NDT_API ndt_status ndt_array_to_legacy_dlpack(const ndt_array *array, void *stream, struct DLManagedTensor **tensor);

// ---- Modules

typedef struct ndt_module ndt_module;
typedef struct ndt_function ndt_function; // a @kernel, owned by its module
typedef struct ndt_op ndt_op;             // an @elementwise or @reduction function, likewise

// Opening a module runs its code, as with any shared library. A file that `ndtc build` has replaced gives its new code,
// even while the old is open. Writing over an open one in place, as cp does, damages it.
NDT_API ndt_status ndt_module_open(const char *path, ndt_module **module);
// No other thread may be using it, and its work on a GPU must be done.
NDT_API void ndt_module_close(ndt_module *module);
// The lists of functions and ops, owned by the module.
NDT_API const ndt_module_info *ndt_module_describe(const ndt_module *module);
// `name` is an instance's: "dot_f32" for the generic kernel `dot`.
NDT_API ndt_status ndt_module_find(const ndt_module *module, const char *name, const ndt_function **function);
NDT_API ndt_status ndt_module_find_op(const ndt_module *module, const char *name, const ndt_op **op);
// As ndt_stream_synchronize, for the errors of this module's functions alone.
NDT_API ndt_status ndt_module_synchronize(const ndt_module *module, void *stream);

// Checks count, dtype, rank, device and writability, then calls. Each of `results` points to room for one result,
// which for an array is an ndt_result, whose `owner` the caller passes to ndt_owner_release. Only a call that gives
// numbers waits for the stream. A kernel that cannot make an array gives NDT_ERROR_MEMORY.
NDT_API ndt_status ndt_function_apply(const ndt_function *function, const ndt_operand *args, int arg_count,
                                      void *const *results, int result_count, void *stream);
// The same on bare memory. A scalar is a view of rank 0 on the CPU, and a string one whose data is the text. Structs,
// and arrays of them, have the dtype NDT_STRUCT: that their layout is the parameter's is taken on trust.
NDT_API ndt_status ndt_function_call(const ndt_function *function, const ndt_view *args, int arg_count,
                                     void *const *results, int result_count, void *stream);

// ---- Bundles
//
// `ndtc bundle` writes a folder of compiled ops and kernel files, which runs with no compiler. Its files are opened
// when they are first needed, for the best of its CPU levels and GPU architectures that this machine can run.

// Takes the standard library's ops from the bundle, for the rest of the process. Several may be in use, and libndtc,
// if it has been started, compiles what they all lack. It may be repeated.
NDT_API ndt_status ndt_bundle_use(const char *folder);
// Does that, and opens one of its kernel files, with the kernels for `device`. `name` is the module's: "my_ops" for
// my-ops.py.
NDT_API ndt_status ndt_bundle_load(const char *folder, const char *name, ndt_device device, ndt_module **module);

// ---- Ops

// One of the standard library's, which lasts as long as the process.
NDT_API ndt_status ndt_op_find(const char *name, const ndt_op **op);
NDT_API const ndt_op_info *ndt_op_describe(const ndt_op *op);
// NULL for an element-wise op.
NDT_API const ndt_reduction_info *ndt_op_describe_reduction(const ndt_op *op);

// Broadcasts the inputs, promotes their dtypes, and runs the op on the arrays' device. The op's options follow its
// inputs, and those with defaults may be left off the end. An output that is NULL becomes a new array, unless the call
// fails. Any other is written to, and may overlap the inputs but not itself or another output.
NDT_API ndt_status ndt_op_call(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_array **outputs,
                               int output_count, void *stream);
// The same for a reduction, such as "sum" or "dot", whose arrays must have one shape. The outputs lose `axes`, or keep
// them with a length of 1. One that spreads its result, such as "softmax", gives outputs of the arrays' shape.
// ndt_op_call runs a reduction over all axes, and one that spreads over the last.
NDT_API ndt_status ndt_op_reduce(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_dims axes,
                                 bool keeps_axes, ndt_array **outputs, int output_count, void *stream);
// A reduction's result up to each element along `axis`: that of "sum" is the cumulative sum. `includes_initial` puts
// the result for no elements first, which makes the axis one longer.
NDT_API ndt_status ndt_op_scan(const ndt_op *op, const ndt_operand *inputs, int input_count, int axis,
                               bool includes_initial, ndt_array **outputs, int output_count, void *stream);

// ---- Products
//
// The factors are promoted to one dtype, and f16 and bf16 are summed in f32. `*output` is written to, and may overlap
// the inputs; if it is NULL it becomes a new array. `options` may be NULL, and a field that is zeroed has its default.

// An element-wise op with one result. Its first input is the product, and `args` are the rest, which broadcast to that.
typedef struct {
    const ndt_op *op;
    const ndt_operand *args;
    int arg_count;
} ndt_epilogue;

typedef struct {
    ndt_operand alpha, beta; // numbers: by default 1, and 0, with which the output is not read
    bool allows_tf32;        // the GPU may round f32 factors to 11 bits
    ndt_epilogue epilogue;
} ndt_matmul_options;

// output = epilogue(alpha * (a @ b) + beta * output, args...), with NumPy's rules for vectors and batches.
NDT_API ndt_status ndt_matmul(const ndt_array *a, const ndt_array *b, const ndt_matmul_options *options,
                              ndt_array **output, void *stream);

typedef struct {
    int64_t stride[2], padding[2], dilation[2]; // down, then across: by default 1, 0 and 1
    int64_t groups;                             // by default 1
    bool channels_last;                         // in the input, the filters and the output
    bool allows_tf32;
} ndt_conv_options;

// As PyTorch's: `x` is (images, channels, height, width), or one image, and `weight` is (filters, channels in a group,
// height, width). `bias` has a number for each filter, or is NULL.
NDT_API ndt_status ndt_conv2d(const ndt_array *x, const ndt_array *weight, const ndt_array *bias,
                              const ndt_conv_options *options, ndt_array **output, void *stream);

typedef struct {
    bool is_causal;    // the last query sees every key, and each one before it a key fewer
    ndt_operand scale; // by default 1 / sqrt(size)
    // How many of the keys count, by default all. An array of i32 or i64 broadcasts to the batches, is read when the
    // work runs, and is clamped to the keys that there are.
    ndt_operand key_length;
} ndt_attention_options;

// softmax(scale * q @ k.T) @ v, for floats of the shapes (batches..., heads, queries or keys, size). Neighbouring heads
// of `q` share one of `k` and `v` if those have fewer. A query that sees no key gives zeros.
NDT_API ndt_status ndt_attention(const ndt_array *q, const ndt_array *k, const ndt_array *v,
                                 const ndt_attention_options *options, ndt_array **output, void *stream);

// ---- Matrices. Each updates the last two axes of an array in place. The rest of level-1 BLAS is ops, such as "axpy".

NDT_API ndt_status ndt_matrix_set_identity(const ndt_array *matrix, void *stream);
// Adds `alpha` to the first `count` entries of the diagonal, or with NDT_NONE to all.
NDT_API ndt_status ndt_matrix_add_identity(const ndt_array *matrix, ndt_operand alpha, int64_t count, void *stream);
// These two need a square matrix. The first sets it to the mean of itself and its transpose.
NDT_API ndt_status ndt_matrix_symmetrize(const ndt_array *matrix, void *stream);
NDT_API ndt_status ndt_matrix_transpose(const ndt_array *matrix, void *stream);

// ---- Halos. Indexes are i32 or i64 row-major positions in a field, and one outside it is a kernel's error. The buffer
// has one axis and the fields' dtype.

// buffer[offset + k] = src[indexes[k]], and its inverse.
NDT_API ndt_status ndt_halo_pack_scalar(const ndt_array *src, const ndt_array *indexes, const ndt_array *buffer,
                                        int64_t offset, void *stream);
NDT_API ndt_status ndt_halo_unpack_scalar(const ndt_array *buffer, const ndt_array *indexes, const ndt_array *dst,
                                          int64_t offset, void *stream);
// Writes two runs, each gathered by its own indexes: (x, y), (y, -x), (-x, -y) or (-y, x) for `rotate` mod 4 = 0 to 3.
NDT_API ndt_status ndt_halo_pack_vector(const ndt_array *x, const ndt_array *y, const ndt_array *indexes_x,
                                        const ndt_array *indexes_y, const ndt_array *buffer, int64_t offset, int rotate,
                                        void *stream);
// Scatters the first run to x, and the second to y.
NDT_API ndt_status ndt_halo_unpack_vector(const ndt_array *buffer, const ndt_array *indexes_x,
                                          const ndt_array *indexes_y, const ndt_array *x, const ndt_array *y,
                                          int64_t offset, void *stream);

#ifdef __cplusplus
}
#endif

#endif
