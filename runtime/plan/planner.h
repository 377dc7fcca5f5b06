// The planners. Each takes a call's operands, simplifies their layout, fills in a plan, and picks the best kind of loop
// among those that the op's module has.
#ifndef NDT_PLANNER_H
#define NDT_PLANNER_H

#include "runtime/abi/plan.h"

// A call whose outputs have elements, as a planner sees it.
typedef struct {
    ndt_device device;
    int input_count, count, cost;
    const ndt_tuning_info *tuning;            // that of the op's module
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
// The inputs have the job's shape, and the outputs too but for a length of 1 on the axes that they lose.
ndt_loop_kind ndt_plan_reduction(const ndt_job *job, ndt_reduction_info op, ndt_form form, unsigned axes,
                                 ndt_reduction_plan *plan);

// product.c
// Picks the loop, and perhaps exchanges the factors. `batches` has the job's other axes, of which it takes what fit.
ndt_status ndt_plan_product(ndt_job *job, ndt_loop_kind kind, bool allows_tf32, ndt_product_plan *plan,
                            ndt_plan *batches, int *chosen);

// product_gpu.c
// The last step of ndt_plan_product on the GPU, which adds the variant to the kind.
ndt_status ndt_choose_on_gpu(const ndt_job *job, ndt_loop_kind kind, bool allows_tf32, const ndt_product_plan *plan,
                             const ndt_plan *batches, int *chosen);

#endif
