// What the planner tells the loop of a matmul, a convolution or an attention. stdlib/_products/plan.py reads it, and it
// is part of the module ABI as plan.h is.
#ifndef NDT_PRODUCT_PLAN_H
#define NDT_PRODUCT_PLAN_H

#include "plan.h"

// Each axis has a fixed place, and a stride of 0 in the operands that lack it, or in all if its length is 1.
//
//              matmul   convolution                    attention
//   COLUMN     n        output channel, in its group   a value's element
//   ROW        m        output x                       query
//   DEPTH      k        input channel, in its group    a query's or key's element
//   BATCH...   batches  group                          heads and batches
typedef enum {
    NDT_COLUMN,
    NDT_ROW,
    NDT_DEPTH,
    NDT_BATCH,
    NDT_SECOND_BATCH,
    NDT_THIRD_BATCH,
    NDT_IMAGE_ROW, // a convolution's rows go on through these two,
    NDT_IMAGE,
    NDT_FILTER_COLUMN, // and its depth through these
    NDT_FILTER_ROW,
    NDT_PRODUCT_AXES,
} ndt_product_axis;

#define NDT_KEY NDT_IMAGE_ROW // an attention has no images

// The operands are the two factors, the epilogue's other inputs, and the output. An attention's are the queries, the
// keys, the values, the number of keys, and the output.
enum { NDT_LEFT, NDT_RIGHT, NDT_VALUES, NDT_KEY_COUNT };

// What a loop is compiled for, besides its kind. The CPU's have only the last.
enum {
    NDT_LEFT_DEEP = 1, // its elements are nearest along the depth
    NDT_RIGHT_DEEP = 2,
    NDT_ALIGNED = 4,        // each factor is runs of elements along that axis or the other, which start at 16 bytes
    NDT_BULK = 8,           // and they are 16-bit floats that a tensor map can describe
    NDT_OUT_ALIGNED = 16,   // the output's rows are whole, aligned runs of 16 bytes
    NDT_OUT_BULK = 32,      // and they are evenly spaced, in the factors' dtype, and a tensor map can describe them
    NDT_READS_OUTPUT = 64,  // beta is not 0
    NDT_TF32 = 128,         // f32 factors may be rounded
    NDT_FIRST_SHAPE = 256,  // times an ndt_tile; for an attention, the next two
    NDT_NARROW_HEADS = 256, // heads have at most 64 elements
    NDT_FEW_QUERIES = 512,  // one or two
    NDT_FIRST_DTYPE = 2048, // times what the factors are promoted to, if they differ. That is never bool
};

// The last is only for NDT_BULK.
typedef enum { NDT_LARGE, NDT_TALL, NDT_MEDIUM, NDT_SMALL, NDT_UNEVEN } ndt_tile;

// Along one axis of an image, output `o` and filter element `f` meet the input at o * stride + f * dilation - padding.
// The input's address is that of its first element, and its strides are those of `o` and `f`.
typedef struct {
    int64_t size, stride, dilation, padding, step; // `step` is the input's own stride
} ndt_window;

typedef struct {
    uint64_t alpha, beta; // the bits of an f64, or for integers of an i64. An attention's scale is `alpha`
    ndt_scratch scratch;
    int64_t is_causal;
    ndt_window windows[2]; // x, then y
    ndt_plan axes;
} ndt_product_plan;

static inline int64_t stride_of(const ndt_plan *plan, int k, int axis) {
    return plan->operands[k].strides[axis];
}

// Picks the loop, and perhaps exchanges the factors. `batches` has the job's other axes, of which it takes what fit.
ndt_status ndt_plan_product(ndt_job *job, ndt_loop_kind kind, bool allows_tf32, ndt_product_plan *plan,
                            ndt_plan *batches, int *chosen);
// product_gpu.c: the last step of that, which adds the variant to the kind.
ndt_status ndt_choose_on_gpu(const ndt_job *job, ndt_loop_kind kind, bool allows_tf32, const ndt_product_plan *plan,
                             const ndt_plan *batches, int *chosen);

#endif
