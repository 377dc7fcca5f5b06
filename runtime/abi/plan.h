// A plan is what libndt tells a loop about one call: the lengths of the axes, and each operand's address and strides.
// The planners in plan/ fill it in. A loop gets a pointer to one of the three kinds of plan, and reads it as an array
// of i64, at the offsets that the compiler works out from these structs and offers as the module `ndt._abi`. Built
// modules hold such loops, so changing a layout here needs a new ABI version.
#ifndef NDT_PLAN_H
#define NDT_PLAN_H

#include "runtime/abi/element.h"
#include "runtime/abi/loop.h"

enum {
    NDT_MOST_OPERANDS = 32,    // inputs, options and outputs together
    NDT_FEW_AXES = 6,          // a plan is padded to this many axes, or on the CPU to 2, with length 1 and stride 0
    NDT_MOST_ON_GPU = 1 << 30, // elements in one element-wise plan
    NDT_WIDE_ACCESS = 16,      // bytes in a GPU's widest load. A vector has the lanes that the widest dtype has in it
};

// ---- Element-wise ops

// How a CPU loop should reach memory. It is advice, and changes no result.
typedef enum {
    NDT_CACHED,
    NDT_STREAMED, // prefetch the inputs, and write the outputs past the caches
    NDT_FETCHED,  // prefetch the outputs as well
} ndt_traffic;

typedef struct {
    int64_t address;  // for a number: on the CPU that of `value`, and on the GPU 0
    ndt_scalar value; // a number's bits, repeated to fill the slot
    int64_t strides[NDT_MAX_RANK];
} ndt_plan_operand;

// The plan of an element-wise op. Axes come innermost first. The first output's strides are positive and rising, except
// that a loop in tiles may get its second axis out of order.
typedef struct {
    int64_t rank;
    int64_t tasks;   // on the CPU: how many tasks the work is cut into, for the threads to share
    int64_t traffic; // on the CPU: an ndt_traffic
    int64_t shape[NDT_MAX_RANK];
    ndt_plan_operand operands[NDT_MOST_OPERANDS]; // the inputs, then the outputs
} ndt_plan;

// ---- Reductions, scans and spreads

// A loop's working memory, which is the first field of any plan that has it. A loop that needs more than `bytes` sets
// `wanted` and returns, and libndt calls it again with that much. So the planner need not know the size of a
// reduction's state.
typedef struct {
    int64_t address, bytes, wanted;
} ndt_scratch;

// The plan of a reduction. The axes that the result keeps and the axes that are reduced each have an ndt_plan, of at
// least one axis. After the outputs comes one more operand, whose "address" is the index of an element, as argmax
// needs.
typedef struct {
    ndt_scratch scratch;
    int64_t splits;           // the most splits to cut each result's elements into, to reduce them in parallel
    int64_t includes_initial; // a scan also writes the identity, one step before its output
    ndt_plan kept;            // this also holds the operands' addresses and values, the tasks and the traffic
    ndt_plan reduced;         // its first axis may be empty
} ndt_reduction_plan;

// ---- Matmul, convolution and attention

// In a product's plan each axis has a fixed place. Its stride is 0 in the operands that lack it, and in all of them if
// its length is 1.
//
//              matmul   convolution                    attention
//   COLUMN     n        output channel, in its group   a value's element
//   ROW        m        output x                       query
//   DEPTH      k        input channel, in its group    a query's or key's element
//   BATCH...   batches  group                          heads and batches
//
// A convolution's rows go on through IMAGE_ROW and IMAGE, and its depth through FILTER_COLUMN and FILTER_ROW.
// clang-format off
#define NDT_PRODUCT_AXIS_NAMES(X) \
    X(COLUMN) X(ROW) X(DEPTH) X(BATCH) X(SECOND_BATCH) X(THIRD_BATCH) X(IMAGE_ROW) X(IMAGE) X(FILTER_COLUMN) X(FILTER_ROW)
// clang-format on

typedef enum {
#define X(name) NDT_##name,
    NDT_PRODUCT_AXIS_NAMES(X)
#undef X
        NDT_PRODUCT_AXES
} ndt_product_axis;

#define NDT_KEY NDT_IMAGE_ROW // an attention has no images, so its keys take that axis

// The operands are the two factors, the epilogue's other inputs, and the output. An attention's are the queries, the
// keys, the values, the number of keys, and the output.
enum { NDT_LEFT, NDT_RIGHT, NDT_VALUES, NDT_KEY_COUNT };

// Along one axis of an image, output `o` and filter element `f` meet the input at o * stride + f * dilation - padding.
// The input's address is that of its first element, and its strides are those of `o` and `f`. `step` is the input's own
// stride.
#define NDT_WINDOW_FIELDS(X) X(size) X(stride) X(dilation) X(padding) X(step)

typedef struct {
#define X(name) int64_t name;
    NDT_WINDOW_FIELDS(X)
#undef X
} ndt_window;

typedef struct {
    ndt_scratch scratch;
    ndt_scalar alpha, beta; // each an f64, or for integers an i64. An attention's scale is `alpha`
    int64_t is_causal;
    ndt_window windows[2]; // x, then y
    ndt_plan axes;
} ndt_product_plan;

// How many multiply-adds a product takes. An attention counts only those of its scores.
static inline double ndt_count_products(ndt_loop_kind kind, const ndt_plan *axes) {
    double count = 1;
    for (int axis = 0; axis < NDT_PRODUCT_AXES; axis++)
        if (axis != NDT_COLUMN || kind != NDT_LOOP_ATTEND) count *= (double)axes->shape[axis];
    return count;
}

#endif
