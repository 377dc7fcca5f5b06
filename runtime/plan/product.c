// The planner of matmul, convolution and attention. It coalesces the batch axes, orients the matrices, and picks the
// loop.
//
// For example, in (8, 128, 64) @ (64, 32) all 8 batches share the right factor. If the left factor and the output are
// contiguous, the batch axis merges with the rows, and the plan is one matmul with 1,024 rows, a depth of 64 and 32
// columns.
#include "runtime/plan/axes.h"

#include <stdlib.h>

// Merges a batch axis into `axis` of the plan, if every operand is evenly spaced across the two. Says whether it did.
static bool absorb(const ndt_job *job, ndt_plan *plan, int axis, ndt_plan *batches, int batch) {
    int64_t length = plan->shape[axis];
    for (int k = 0; k < job->count && length > 1; k++)
        if (stride_of(batches, k, batch) != stride_of(plan, k, axis) * length) return false;
    for (int k = 0; k < job->count && length == 1; k++) plan->operands[k].strides[axis] = stride_of(batches, k, batch);
    plan->shape[axis] *= batches->shape[batch];
    batches->shape[batch] = 1;
    return true;
}

// A batch of products that share a factor is one larger product.
static void widen_matrices(const ndt_job *job, ndt_plan *plan, ndt_plan *batches) {
    for (int batch = 0; batch < batches->rank; batch++) {
        if (batches->shape[batch] == 1) continue;
        if (!stride_of(batches, NDT_RIGHT, batch) && absorb(job, plan, NDT_ROW, batches, batch)) continue;
        if (!stride_of(batches, NDT_LEFT, batch)) absorb(job, plan, NDT_COLUMN, batches, batch);
    }
}

// Moves batch axes into the plan's three places for them, merging them where it can.
static void take_batches(const ndt_job *job, ndt_plan *plan, ndt_plan *batches) {
    for (int batch = 0; batch < batches->rank; batch++)
        for (int axis = NDT_BATCH; axis < NDT_IMAGE_ROW && batches->shape[batch] > 1; axis++)
            absorb(job, plan, axis, batches, batch);
}

static void exchange_factors(ndt_plan *plan) {
    ndt_plan_operand left = plan->operands[NDT_LEFT];
    plan->operands[NDT_LEFT] = plan->operands[NDT_RIGHT];
    plan->operands[NDT_RIGHT] = left;
}

// Since (A @ B).T is B.T @ A.T, the factors can be exchanged. This does so where it makes a vector the left factor, or
// makes each row of the result run along the output's memory.
static void orient(ndt_job *job, ndt_plan *plan, ndt_plan *batches) {
    const int64_t *out = plan->operands[job->input_count].strides;
    if (plan->shape[NDT_ROW] == 1 || (plan->shape[NDT_COLUMN] > 1 && llabs(out[NDT_COLUMN]) < llabs(out[NDT_ROW])))
        return;
    uint8_t left = job->dtypes[NDT_LEFT];
    job->dtypes[NDT_LEFT] = job->dtypes[NDT_RIGHT], job->dtypes[NDT_RIGHT] = left;
    exchange_factors(plan), exchange_factors(batches);
    swap_axes(job, plan, NDT_ROW, NDT_COLUMN);
}

ndt_status ndt_plan_product(ndt_job *job, ndt_loop_kind kind, bool allows_tf32, ndt_product_plan *plan,
                            ndt_plan *batches, int *chosen) {
    ndt_plan *axes = &plan->axes;
    if (kind == NDT_LOOP_MATMUL) widen_matrices(job, axes, batches);
    if (kind == NDT_LOOP_MATMUL) orient(job, axes, batches);
    take_batches(job, axes, batches);
    if (job->device == NDT_CUDA) return ndt_choose_on_gpu(job, kind, allows_tf32, plan, batches, chosen);
    double work = ndt_count_products(kind, axes);
    bool is_thin = kind == NDT_LOOP_MATMUL && axes->shape[NDT_ROW] == 1 && has_kind(job, NDT_LOOP_MATVEC);
    axes->tasks = count_tasks(is_thin ? work : work / 8, false);
    *chosen = (int)(is_thin ? NDT_LOOP_MATVEC : kind);
    return NDT_OK;
}
