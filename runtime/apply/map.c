// One call of an element-wise op: broadcasts its operands, plans their layout, and runs the loop.
#include "runtime/apply/apply.h"
#include "runtime/module/interrupt.h"
#include "runtime/plan/axes.h"

static ndt_status broadcast(ndt_view *result, const ndt_view *view) {
    if (ndt_broadcast_shapes(result, view)) return NDT_OK;
    return NDT_REFUSE("the shapes %s and %s do not broadcast", NDT_SHOW_SHAPE(result), NDT_SHOW_SHAPE(view));
}

static ndt_status find_shape_and_device(ndt_call *call) {
    ndt_job *job = &call->job;
    bool is_first = true;
    call->result.rank = 0;
    job->device = NDT_CPU;
    for (int k = 0; k < job->count; k++) {
        const ndt_view *view = job->views[k];
        if (!view) continue;
        if (!is_first) NDT_TRY(ndt_check_devices("", job->device, view->device));
        is_first = false;
        job->device = view->device;
        ndt_status status = ndt_same_shape(view, &call->result) ? NDT_OK : broadcast(&call->result, view);
        if (k < job->input_count) NDT_TRY(status); // for an output, check_output gives a better message
    }
    call->is_empty = false;
    for (int axis = 0; axis < call->result.rank; axis++) call->is_empty |= !call->result.shape[axis];
    return NDT_OK;
}

typedef struct {
    const ndt_loop *loop;
    const ndt_job *job;
    ndt_plan *plan;
    void *stream;
} Launch;

// Runs the loop. A very large job on the GPU is halved, recursively, until the loop can count its elements in 32 bits.
static bool launch(void *data) {
    const Launch *l = data;
    ndt_plan *plan = l->plan;
    if (l->job->device == NDT_CPU || count_elements(plan) <= NDT_MOST_ON_GPU)
        return l->loop->call(l->loop, plan, l->stream);

    // Cut the longest axis. In a job with few axes that one is long, so both halves can stay aligned.
    int longest = 0;
    for (int axis = 1; axis < plan->rank; axis++)
        if (plan->shape[axis] > plan->shape[longest]) longest = axis;
    int64_t length = plan->shape[longest], half = length / 2;
    if (half > NDT_WIDE_ACCESS) half -= half % NDT_WIDE_ACCESS;

    plan->shape[longest] = half;
    if (!launch(data)) return false;
    advance(l->job, plan, longest, half);
    plan->shape[longest] = length - half;
    bool has_run = launch(data);
    advance(l->job, plan, longest, -half);
    plan->shape[longest] = length;
    return has_run;
}

// Where a half meets an integer number, another run may pass an integer that the half cannot hold, and then need the
// f32 instance. This adds that instance's loop to the NDT_RECORD file too.
static ndt_status record_widened(const ndt_call *call, ndt_operand *args, int kind) {
    const ndt_op_info *op = call->op->info;
    bool has_integer = false;
    for (int k = 0; k < op->input_count; k++)
        if (args[k].kind == NDT_OPERAND_INT || args[k].kind == NDT_OPERAND_UINT)
            args[k] = ndt_int(INT32_MAX), has_integer = true;
    int wider = has_integer && call->widens_halves ? ndt_op_widen_halves(op, args, call->instance) : call->instance;
    if (wider == call->instance) return NDT_OK;
    ndt_part part = {op->name, call->job.count, wider, kind};
    for (int k = 0; k < part.operand_count; k++)
        part.dtypes[k] = k < op->input_count && args[k].kind ? ndt_op_instance(op, wider)[k] : call->job.dtypes[k];
    return ndt_record_part(call->job.device, call->op->module->info.name, op, &part);
}

static ndt_status run(ndt_call *call, const ndt_operand *inputs, int input_count, const ndt_array *const *outputs) {
    ndt_operand args[NDT_MOST_OPERANDS];
    ndt_job *job = &call->job;
    NDT_TRY(ndt_op_complete(call->op->info, inputs, input_count, args));
    bool takes_output_dtype = call->converts_freely && args[0].kind != NDT_OPERAND_ARRAY;
    NDT_TRY(ndt_op_resolve(call->op->info, takes_output_dtype ? (ndt_operand[]){ndt_of(outputs[0])} : args,
                           &call->instance));
    NDT_TRY(ndt_call_take_operands(call, args, outputs));
    NDT_TRY(find_shape_and_device(call));
    NDT_TRY(ndt_call_make_arrays(call));
    if (call->is_empty) return NDT_OK;
    ndt_plan plan;
    const ndt_loop *loop = NULL;
    int kind = ndt_plan_map(job, &plan);
    NDT_TRY(ndt_find_loop(call->op, call->instance, kind, job, (double)count_elements(&plan), &loop));
    NDT_TRY(record_widened(call, args, kind));
    return ndt_run_code(loop->module, loop->info->entry, launch, &(Launch){loop, job, &plan, call->stream});
}

ndt_status ndt_op_map(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_array **outputs,
                      int output_count, void *stream) {
    ndt_call call;
    ndt_status status = ndt_call_begin(&call, op, outputs, output_count, stream);
    if (!status) status = run(&call, inputs, input_count, (const ndt_array *const *)outputs);
    return ndt_call_end(&call, status, outputs);
}

ndt_status ndt_op_store(const ndt_op *op, ndt_operand input, const ndt_array *output, void *stream) {
    ndt_call call;
    ndt_status status = ndt_call_begin(&call, op, (ndt_array **)&output, 1, stream);
    call.converts_freely = true;
    call.widens_halves = false;
    if (!status) status = run(&call, &input, 1, &output);
    return ndt_call_end(&call, status, (ndt_array **)&output);
}
