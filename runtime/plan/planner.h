// The planners. Each takes a call's operands, simplifies their layout, fills in a plan (see abi/plan.h), and picks the
// best kind of loop among those that the op's module has. A planner reads no elements and allocates nothing.
#ifndef NDT_PLANNER_H
#define NDT_PLANNER_H

#include "runtime/abi/plan.h"

// A call whose outputs have elements, as a planner sees it.
typedef struct {
    ndt_device device;
    int input_count, count;                   // the operands are the inputs and then the outputs, `count` in all
    int cost;                                 // roughly, the op's operations for one element
    const ndt_tuning_info *tuning;            // the loops and tiles that the op's module has
    const ndt_view *views[NDT_MOST_OPERANDS]; // each broadcasts to the job's shape; NULL for a number
    uint8_t dtypes[NDT_MOST_OPERANDS];
    ndt_scalar numbers[NDT_MOST_OPERANDS];
} ndt_job;

static inline bool has_kind(const ndt_job *job, ndt_loop_kind kind) {
    return ndt_has_kind(job->tuning, job->device, kind);
}

static inline int64_t stride_of(const ndt_plan *plan, int k, int axis) {
    return plan->operands[k].strides[axis];
}

// map.c
ndt_loop_kind ndt_plan_map(const ndt_job *job, ndt_plan *plan);

// reduce.c
// `axes` has a bit for each reduced axis. The inputs have the job's shape. So do the outputs, except for a length of 1
// on the axes that they lose.
ndt_loop_kind ndt_plan_reduction(const ndt_job *job, ndt_reduction_info op, ndt_form form, unsigned axes,
                                 ndt_reduction_plan *plan);

// product.c
// Picks a product's loop, and may exchange its factors. The plan absorbs as many axes of `batches` as it has room for,
// and leaves those with a length of 1. The caller runs the loop once for each position on the rest.
ndt_status ndt_plan_product(ndt_job *job, ndt_loop_kind kind, bool allows_tf32, ndt_product_plan *plan,
                            ndt_plan *batches, int *chosen);

// product_gpu.c
// The last step of ndt_plan_product on the GPU, which adds the variant to the kind.
ndt_status ndt_choose_on_gpu(const ndt_job *job, ndt_loop_kind kind, bool allows_tf32, const ndt_product_plan *plan,
                             const ndt_plan *batches, int *chosen);

#endif
