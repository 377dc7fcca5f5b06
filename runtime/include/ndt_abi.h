// The descriptor by which a built module tells a loader what it holds. A module carries its own copy of this text.
#ifndef NDT_ABI_H
#define NDT_ABI_H

#ifndef __CUDACC_RTC__ // NVRTC has no headers
#include <stdint.h>
#endif

// A program that reads a descriptor itself must first compare its `abi_version` with this. libndt also hands these
// structs to programs that were compiled for version 5, so those that come in arrays keep their sizes.
#define NDT_ABI_VERSION 6

typedef enum {
    NDT_BOOL = 0,
    NDT_I8 = 1,
    NDT_I16 = 2,
    NDT_I32 = 3,
    NDT_I64 = 4,
    NDT_U8 = 5,
    NDT_U16 = 6,
    NDT_U32 = 7,
    NDT_U64 = 8,
    NDT_F16 = 9,
    NDT_BF16 = 10,
    NDT_F32 = 11,
    NDT_F64 = 12,
    NDT_C64 = 13,    // two f32: the real part, then the imaginary part
    NDT_C128 = 14,   // two f64
    NDT_STRUCT = 255 // laid out as the parameter's ndt_layout says
} ndt_dtype;

typedef enum { NDT_CPU, NDT_CUDA } ndt_device;

typedef enum {
    NDT_PARAM_SCALAR,
    NDT_PARAM_ARRAY,   // passed by value as {data, shape[rank], strides[rank]}, with strides in elements
    NDT_PARAM_POINTER, // to elements of the dtype
    NDT_PARAM_ADDRESS, // a pointer to anything else
    NDT_PARAM_STRING
} ndt_param_kind;

enum {
    NDT_PARAM_WRITTEN = 1,        // the function may store through it
    NDT_PARAM_ON_HOST = 2,        // host code in a CUDA module reads or writes through it
    NDT_PARAM_CHANGED = 8,        // the function may assign to the fields of its copy of this struct,
    NDT_PARAM_INNER_CHANGED = 16, // to those of a dataclass within it,
    NDT_PARAM_INNER_REPLACED = 32 // or put another dataclass in such a one's place
};

// A function with such a parameter has a companion, whose name ends so. Its results are a tuple of the function's own,
// if it has one, and then of each changed struct as the function leaves it.
#define NDT_ARGUMENTS_SUFFIX "__arguments"

// A struct or tuple as C lays it out, or one of its fields.
typedef struct ndt_layout {
    const char *name;             // the field's, or for a whole struct its type's. The type's name follows the NUL
    uint32_t dtype, offset, size; // the offset is in bytes from the start of the struct around it
    int32_t field_count;
    const struct ndt_layout *fields;
} ndt_layout;

typedef struct {
    const char *name;
    uint8_t kind, dtype, rank, flags;
    uint32_t layout;      // for NDT_STRUCT, its row in the module's `layouts`
    const char *fallback; // the default value as a Python literal, or NULL
} ndt_param_info;

#ifndef NDT_OWNER_DEFINED // a module's header has this too
#define NDT_OWNER_DEFINED
// An owner keeps the memory of an array that a function has returned. A view of an argument has NULL for its owner.
typedef struct ndt_owner {
    void (*release)(struct ndt_owner *owner);
} ndt_owner;

#ifndef __CUDACC_RTC__
// Call this once for each array that is returned, from any thread. It accepts NULL.
static inline __attribute__((unused)) void ndt_owner_release(ndt_owner *owner) {
    if (owner) owner->release(owner);
}
#endif

enum { NDT_OUT_OF_MEMORY = 5 }; // what a function returns if it cannot make an array
#endif

// An array that ndt_function_call gives. Its dtype and rank are those that the descriptor has for the result.
typedef struct {
    void *data;
    int64_t shape[6], strides[6]; // strides are in elements
    ndt_owner *owner;
} ndt_result;

// The entry takes the parameters, a pointer for each result, and on CUDA a stream. It returns 0 on success. An array
// comes back as {data, shape[rank], strides[rank], owner}. Where the results make up a tuple or a struct, the first
// one's `layout` is that of the whole.
typedef struct {
    const char *name;   // of this instance
    const char *family; // of the Python function, which a generic kernel's instances share
    void (*entry)(void);
    int32_t param_count, result_count;
    const ndt_param_info *params; // the parameters, then the results
    const char *result_layout;    // how the results nest in Python, with a `_` for each: "(_, (_, _))"
} ndt_function_info;

typedef struct {
    const char *name;
    uint16_t dtypes;        // a bit for each of dtypes 0 to 15 that the parameter takes
    uint8_t group;          // the first input that has the same type parameter; 255 if its type is no type parameter
    uint8_t fallback_dtype; // of the default: bool, i64, u64 or f64; or NDT_STRUCT if there is none
    uint16_t high_dtypes;   // the bits for dtypes 16 to 31
    uint64_t fallback;      // the default's bits
} ndt_op_param;

// An @elementwise or @reduction function. Its options are keyword-only bools that pick an instance.
typedef struct {
    const char *name;
    int32_t input_count, option_count, output_count, instance_count;
    int32_t cost;               // roughly, in operations an element
    int32_t ignores_width;      // it only compares and divides, so a wider integer type changes no result
    const ndt_op_param *params; // the inputs, then the options
    const uint8_t *instances;   // a row for each: the inputs' dtypes, the options' values, the outputs' dtypes
} ndt_op_info;

// What a @reduction adds to that. Its inputs are the arrays that it reduces, then those of `spread`, and then the
// numbers of `finish`.
typedef struct {
    uint8_t element_count; // 0 for an element-wise op
    uint8_t number_count;
    uint8_t takes_index, needs_elements, spreads;
} ndt_reduction_info;

// One instance of an op, compiled for one class of layouts. Only libndt's planner calls it.
typedef struct {
    int32_t op, instance, kind;
    const uint8_t *dtypes; // in memory, of the inputs and then the outputs
    void (*entry)(void);
} ndt_loop_info;

// Whether a module's ops come in one kind of loop.
typedef struct {
    uint32_t devices;    // a bit for each ndt_device that has this kind
    int32_t longest_row; // in bytes, for a kind that keeps a row in registers; otherwise 0
} ndt_kind_info;

// A shape of tile for the GPU's matrix products, as it is for 16-bit floats. Other dtypes' tiles are in proportion.
typedef struct {
    int32_t rows, columns;
    int32_t cluster_blocks;   // how many blocks share their loads, in the kernel that loads by TMA
    int32_t speed, tma_speed; // in percent of the best tile's, without TMA and with it; 0 if there is no such kernel
} ndt_tile_info;

// The loops that a module's ops can be run with. libndt's planners choose among these and assume no others, so loops
// and tiles can be added, dropped and retuned with no new ABI version.
typedef struct {
    int32_t kind_count, tile_count;
    const ndt_kind_info *kinds; // by the kind's number
    const ndt_tile_info *tiles;
    uint32_t widens_halves; // whether f16 and bf16 may go through f32 loops, to meet an integer that they cannot hold
} ndt_tuning_info;

// A fault records the first failure of a call: the number of its message in the module, or 0, and that message's
// values.
typedef struct {
    int32_t site;
    int32_t stops; // on the device: later kernels are to do nothing
    int64_t values[4];
    int32_t *alarm; // on the device: a word of the host's memory that a failure sets, or NULL
} ndt_fault;

// Device code that can fail has an array `ndt_device_faults`, with this many records for graphs and then for streams.
enum { NDT_GRAPH_FAULTS = 256, NDT_STREAM_FAULTS = 1024 };

// A module's device code. If nvcc built it, `cubin` is NULL, and the two functions ask CUDA's runtime library for it.
typedef struct {
    const void *cubin;
    const char *ptx;             // for later GPUs, or ""
    const int32_t *cuda_version; // of the compiler: 13020 for 13.2
    int (*find_kernel)(void **function, const void *symbol);
    int (*find_faults)(void **records);
    uint32_t can_fail;
    void *state; // the services' own
} ndt_gpu_code;

typedef struct {
    ndt_gpu_code *code;
    const char *name;
    const void *symbol; // for `find_kernel`
    uint32_t is_early;  // 1 if it may start before the kernel ahead of it has ended, since it waits for that itself
    // The rest are the services' own, and start as zeros.
    uint32_t most_shared;
    uint64_t context;
    void *function;
} ndt_gpu_kernel;

typedef struct {
    uint32_t grid[3], block[3];
    uint32_t shared; // bytes
    void *stream;
} ndt_gpu_launch;

// What a module does on the GPU. Each function works in the thread's current context, or else on the first GPU. Apart
// from `is_captured`, those that give an int give a CUDA error code.
typedef struct {
    // These two work in the stream's order.
    int (*allocate)(uint64_t bytes, void *stream, void **memory);
    void (*release)(void *memory, uint64_t bytes, void *stream);
    // `arguments` has the address of each of the kernel's arguments.
    int (*launch)(ndt_gpu_kernel *kernel, const ndt_gpu_launch *launch, void **arguments);
    // Copies to the host, and waits for the stream.
    int (*fetch)(void *to_host, const void *from_device, uint64_t bytes, void *stream);
    int (*is_captured)(void *stream);
    // Gives the record for a kernel that is about to be launched on the stream, or NULL if that launch will fail.
    ndt_fault *(*find_fault)(ndt_gpu_code *code, void *stream, int *is_in_graph);
    // Waits for the stream. If its device code or a graph's has failed, moves that record to `fault`.
    int (*collect_fault)(ndt_gpu_code *code, void *stream, ndt_fault *fault);
    // Raises the size of each thread's stack to `bytes` if it can, and gives the size.
    uint64_t (*grow_stack)(uint64_t bytes);
    int (*count_multiprocessors)(int *count);
    void *(*find_driver_function)(const char *name);
    void (*explain)(const ndt_gpu_code *code, int status, char *text, uint64_t room);
    // The module calls this as it is unloaded.
    void (*unload)(ndt_gpu_code *code);
} ndt_gpu_services;

// One function's part of the heap that holds the arrays which a call makes.
typedef struct {
    const struct ndt_heap_services *services;
    void *call, *state; // the heap of the whole call, and that of this thread. Either is NULL if it could not be made
    int64_t floor;      // how many blocks its callers have in use
    int32_t status;     // CUDA's error code for its last allocation
} ndt_heap;

// `live` has `count` addresses. Each of the function's blocks that none of them points into may be used again.
typedef struct ndt_heap_services {
    // `gpu` is NULL on the CPU. On the GPU, the blocks are taken and released in the stream's order.
    void (*open)(ndt_heap *heap, const ndt_gpu_services *gpu, void *stream);
    // Turns a copy of a caller's part into its callee's. `thread` is -1, unless the callee is a tile of a shared loop.
    void (*enter)(ndt_heap *heap, int thread);
    void (*sweep)(const ndt_heap *heap, const volatile void *const *live, int count);
    // Sweeps, and gives a block or NULL. A negative size stands for one that has overflowed.
    void *(*take)(ndt_heap *heap, int64_t bytes, const volatile void *const *live, int count);
    // Makes the block that holds `data` outlive the heap, and gives its owner, or NULL if there is no such block.
    void (*keep)(const ndt_heap *heap, const volatile void *data, ndt_owner **owner);
    // Says whether an allocation has failed for lack of memory.
    int (*close)(const ndt_heap *heap);
} ndt_heap_services;

// What libndt does for the modules that it opens. A module that stands alone has small defaults.
typedef struct {
    const ndt_gpu_services *gpu;
    // The size of this thread's stack, and its lowest address.
    uintptr_t (*measure_stack)(uintptr_t *bottom);
    // How many threads share a loop, given OpenMP's own number.
    int (*count_threads)(int usual);
    // The next six let a call be interrupted. A shared loop lies between the first two. If the first gives true, each
    // tile lies between the next two, and may be left by a longjmp to `landing`. It is skipped if `enter_tile` gives
    // false.
    int (*begin_team)(void);
    void (*end_team)(void);
    int (*enter_tile)(int thread, void *landing);
    void (*leave_tile)(int thread);
    // After a call into C, `attend` is called if this is set.
    const volatile int *wants_attention;
    void (*attend)(void);
    const ndt_heap_services *heap;
} ndt_services;

// Exported as `ndt_module_descriptor`.
typedef struct {
    uint32_t abi_version;
    uint32_t device;
    const char *name;
    const char *cpu_features; // each followed by a space
    uint32_t gpu_arch;        // the lowest compute capability that it runs on: 90 for sm_90
    int32_t function_count;
    const ndt_function_info *functions;
    const char *(*error)(void);
    int (*synchronize)(void *stream); // NULL on the CPU
    const ndt_layout *layouts;
    int32_t op_count, loop_count;
    const ndt_op_info *ops;
    const ndt_loop_info *loops;
    const ndt_services **services; // where the loader puts them
    // Whether this thread has queued device code that can fail, since it last asked or waited. NULL if the module has
    // no such code, so that `synchronize` never has an error of the module's own to report.
    int (*may_yet_fail)(void);
    const ndt_reduction_info *reductions; // one for each op, or NULL if all are element-wise
    const ndt_tuning_info *tuning;        // NULL if there are no ops
    uint32_t last_gpu_arch;               // the highest compute capability that it runs on, or 0 for any
    uint32_t calls_c;                     // whether it calls C of the user's choosing, which may sleep or hold a lock
    int (*parallel_level)(void);          // OpenMP's omp_get_level, or NULL
} ndt_module_info;

#endif
