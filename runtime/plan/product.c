// The planner of products: merges their batch axes, and picks the loop.
#include "runtime/plan/axes.h"

#include <stdlib.h>

// Makes `axis` take in that of `batches`, if the two are evenly spaced together.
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

// The transpose of a product is that of the transposes. So a vector is the left factor, and rows run along the output.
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
    double work = 1;
    for (int axis = 0; axis < NDT_PRODUCT_AXES; axis++)
        if (axis != NDT_COLUMN || kind != NDT_LOOP_ATTEND) work *= (double)axes->shape[axis];
    bool is_thin = kind == NDT_LOOP_MATMUL && axes->shape[NDT_ROW] == 1 && has_kind(job, NDT_LOOP_MATVEC);
    axes->tasks = count_tasks(is_thin ? work : work / 8, false);
    *chosen = (int)(is_thin ? NDT_LOOP_MATVEC : kind);
    return NDT_OK;
}
