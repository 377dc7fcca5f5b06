// The steps of a matmul, convolution or attention, which product.h lists.
#include "runtime/apply/product.h"

#include "runtime/plan/axes.h"

#include <string.h>

void ndt_product_begin(ndt_product *p, const char *name, ndt_loop_kind kind, void *stream) {
    p->name = name;
    p->kind = kind;
    p->allows_tf32 = false;
    p->call.stream = stream;
    p->call.made = 0;
    p->batches.rank = 0;
    memset(&p->plan, 0, offsetof(ndt_product_plan, axes.operands));
}

static ndt_status promote_factors(ndt_product *p, const ndt_array *const *factors, int count) {
    unsigned dtypes = 0;
    for (int k = 0; k < count; k++) {
        NDT_TRY(ndt_array_begin(factors[k], NULL));
        dtypes |= 1U << factors[k]->view.dtype;
    }
    p->is_mixed = dtypes & (dtypes - 1);
    return ndt_promote(dtypes, &p->dtype);
}

// Picks the epilogue's instance, and the output's dtype, which is what the epilogue would give for a product stored as
// `dtype`. Halves are summed in f32, so an epilogue that has an f32 instance gets the sums unrounded.
static ndt_status choose_instance(ndt_call *call, ndt_operand *args, ndt_dtype dtype, uint8_t *result) {
    const ndt_op_info *info = call->op->info;
    ndt_view *product = (ndt_view *)&args[0].array->view;
    product->dtype = dtype;
    NDT_TRY(ndt_op_resolve(info, args, &call->instance));
    *result = ndt_op_instance(info, call->instance)[info->input_count + info->option_count];
    if ((dtype != NDT_F16 && dtype != NDT_BF16) || !(ndt_param_dtypes(&info->params[0]) >> NDT_F32 & 1)) return NDT_OK;
    int wider = 0;
    product->dtype = NDT_F32;
    if (!ndt_op_resolve(info, args, &wider)) call->instance = wider;
    return NDT_OK;
}

// Puts the factors in the place of the epilogue's first input, and moves the other operands up.
static void insert_factors(ndt_call *call, const ndt_array *const *factors, int count) {
    ndt_job *job = &call->job;
    job->count += count - 1, job->input_count += count - 1;
    for (int k = job->count - 1; k >= 0; k--) {
        int from = k - (count - 1);
        job->dtypes[k] = k < count ? (uint8_t)factors[k]->view.dtype : job->dtypes[from];
        job->numbers[k] = k < count ? (ndt_scalar){0} : job->numbers[from];
        call->arrays[k] = k < count ? factors[k] : call->arrays[from];
        job->views[k] = call->arrays[k] ? &call->arrays[k]->view : NULL;
    }
    call->first_in_place = count;
}

ndt_status ndt_check_epilogue(ndt_epilogue epilogue, int factor_count) {
    if (!epilogue.op && epilogue.arg_count) return NDT_REFUSE("there are arguments for an epilogue, but no epilogue");
    if (!epilogue.op) return NDT_OK;
    const ndt_op_info *info = epilogue.op->info;
    if (epilogue.op->reduction.element_count || info->output_count != 1 ||
        info->input_count + factor_count > NDT_MOST_OPERANDS)
        return NDT_REFUSE_AS(NDT_BAD_TYPE,
                             "an epilogue is element-wise, with one result and at most %d inputs, unlike %s",
                             NDT_MOST_OPERANDS - factor_count, info->name);
    if (epilogue.arg_count < 0 || epilogue.arg_count >= info->input_count + info->option_count)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "the epilogue %s takes %d arguments after the product, not %d", info->name,
                             info->input_count + info->option_count - 1, epilogue.arg_count);
    NDT_NEED_LIST(epilogue.args, epilogue.arg_count, "the epilogue's arguments");
    return NDT_OK;
}

ndt_status ndt_product_take(ndt_product *p, const ndt_array *const *factors, int count, ndt_epilogue epilogue,
                            ndt_array **output) {
    ndt_call *call = &p->call;
    NDT_NEED(output, "the place for the output");
    NDT_TRY(promote_factors(p, factors, count));
    NDT_TRY(ndt_check_epilogue(epilogue, count));
    if (!epilogue.op) NDT_TRY(ndt_op_find("copy", &epilogue.op));
    const ndt_op_info *info = epilogue.op->info;
    ndt_array product = *factors[0];
    ndt_operand args[NDT_MOST_OPERANDS] = {ndt_of(&product)};
    for (int k = 0; k < epilogue.arg_count; k++) args[k + 1] = epilogue.args[k];
    uint8_t result = 0;
    NDT_TRY(ndt_call_begin(call, epilogue.op, output, 1, call->stream));
    NDT_TRY(ndt_op_complete(info, args, epilogue.arg_count + 1, args));
    NDT_TRY(choose_instance(call, args, p->dtype, &result));
    for (int k = 0; k < count && call->widens_halves; k++)
        if (k != NDT_KEY_COUNT && ndt_half_would_round(ndt_of(factors[k]), p->dtype)) p->dtype = NDT_F32;
    NDT_TRY(ndt_call_take_operands(call, args, (const ndt_array *const *)output));
    if (!*output) call->job.dtypes[call->job.input_count] = result;
    insert_factors(call, factors, count);
    for (int k = 0; k < call->job.count; k++)
        if (ndt_is_complex(call->job.dtypes[k]))
            return NDT_REFUSE_AS(NDT_BAD_TYPE, "it takes real numbers, not %s", ndt_dtypes[call->job.dtypes[k]].name);
    return NDT_OK;
}

static ndt_status check_arrays(ndt_product *p, int factor_count) {
    ndt_job *job = &p->call.job;
    const ndt_view *result = &p->call.result;
    job->device = job->views[0]->device;
    for (int k = 1; k < job->count; k++) {
        if (!job->views[k]) continue;
        ndt_view view = *job->views[k];
        NDT_TRY(ndt_check_devices("", job->device, view.device));
        if (p->kind != NDT_LOOP_ATTEND && k >= factor_count && k < job->input_count &&
            !ndt_view_broadcast(&view, NDT_SHAPE_OF(result)))
            return NDT_REFUSE("'%s' has the shape %s, which does not broadcast to the result's, %s",
                              p->call.op->info->params[k - factor_count + 1].name, NDT_SHOW_SHAPE(job->views[k]),
                              NDT_SHOW_SHAPE(result));
    }
    p->call.is_empty = false;
    for (int axis = 0; axis < result->rank; axis++) p->call.is_empty |= !result->shape[axis];
    return NDT_OK;
}

ndt_status ndt_product_make_arrays(ndt_product *p, int factor_count) {
    const ndt_job *job = &p->call.job;
    NDT_TRY(check_arrays(p, factor_count));
    NDT_TRY(ndt_call_make_arrays(&p->call));
    place_operands(job, &p->plan.axes);
    pad_axes(job, &p->plan.axes, NDT_PRODUCT_AXES);
    p->plan.axes.rank = NDT_PRODUCT_AXES;
    return NDT_OK;
}

static void set_axis(const ndt_job *job, ndt_plan *plan, int64_t axis, int64_t length, const int64_t *strides) {
    plan->shape[axis] = length;
    for (int k = 0; k < job->count; k++) plan->operands[k].strides[axis] = length > 1 ? strides[k] : 0;
}

void ndt_product_set_axis(ndt_product *p, ndt_product_axis axis, int64_t length, const int64_t *strides) {
    set_axis(&p->call.job, &p->plan.axes, axis, length, strides);
}

void ndt_product_add_batch(ndt_product *p, int64_t length, const int64_t *strides) {
    if (length > 1) set_axis(&p->call.job, &p->batches, p->batches.rank++, length, strides);
}

// Runs the loop once for each position on the batch axes that the plan had no room for. `left` counts the axes that are
// still to be walked.
static ndt_status run_batches(ndt_product *p, const ndt_loop *loop, int64_t left) {
    if (!left) return ndt_run_loop(loop, &p->plan.scratch, p->call.stream);
    const ndt_job *job = &p->call.job;
    int64_t length = p->batches.shape[left - 1];
    for (int64_t i = 1; i <= length; i++) {
        NDT_TRY(run_batches(p, loop, left - 1));
        for (int k = 0; k < job->count; k++)
            p->plan.axes.operands[k].address += (i < length ? 1 : 1 - length) *
                                                p->batches.operands[k].strides[left - 1] *
                                                ndt_dtypes[job->dtypes[k]].size;
    }
    return NDT_OK;
}

ndt_status ndt_product_run(ndt_product *p) {
    const ndt_loop *loop = NULL;
    int kind = 0;
    if (p->call.is_empty) return NDT_OK;
    bool rounds = p->allows_tf32 && p->dtype == NDT_F32;
    NDT_TRY(ndt_plan_product(&p->call.job, p->kind, rounds, &p->plan, &p->batches, &kind));
    if (p->is_mixed) kind += NDT_FIRST_VARIANT * NDT_FIRST_DTYPE * (int)p->dtype;
    double size = ndt_count_products(p->kind, &p->plan.axes) * (double)count_elements(&p->batches);
    NDT_TRY(ndt_find_loop(p->call.op, p->call.instance, kind, &p->call.job, size, &loop));
    return run_batches(p, loop, p->batches.rank);
}

ndt_status ndt_product_end(const ndt_product *p, ndt_status status, ndt_array **output) {
    ndt_call_hand_over(&p->call, status, output);
    return ndt_name_failure(p->name, status);
}

bool ndt_broadcast_batches(const ndt_view *a, int a_own, const ndt_view *b, int b_own, ndt_view *result) {
    ndt_view other = *b;
    *result = *a;
    result->rank -= a_own, other.rank -= b_own;
    return ndt_broadcast_shapes(result, &other);
}
