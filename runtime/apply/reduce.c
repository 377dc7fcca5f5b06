// One call of a @reduction, as a reduction, a scan or a spread: checks its axes and shapes, works out the shape of the
// result, and plans and runs the loop.
#include "runtime/apply/apply.h"

typedef struct {
    ndt_call call;
    ndt_reduction_info op;
    ndt_reducing how;
    ndt_form form;
    unsigned axes;
} Reduction;

static ndt_status check_kinds(const Reduction *r, const ndt_operand *args) {
    const ndt_op_info *info = r->call.op->info;
    if (!r->op.element_count) return NDT_REFUSE_AS(NDT_BAD_TYPE, "it is element-wise, and takes no axes");
    if (r->op.spreads && r->how.scans) return NDT_REFUSE_AS(NDT_BAD_TYPE, "it spreads its result, so it has no scan");
    if (r->op.needs_elements && r->how.includes_initial)
        return NDT_REFUSE("it has no result for no elements to start with");
    for (int k = 0; k < info->input_count; k++) {
        bool is_array = args[k].kind == NDT_OPERAND_ARRAY;
        if (is_array && k >= info->input_count - r->op.number_count)
            return NDT_REFUSE_AS(NDT_BAD_TYPE, "'%s' must be a number, not an array", info->params[k].name);
        if (!is_array && k < r->op.element_count)
            return NDT_REFUSE_AS(NDT_BAD_TYPE, "'%s' must be an array, not a number", info->params[k].name);
    }
    return NDT_OK;
}

// The dtype to reduce in, or NDT_STRUCT for the op's own choice. As in NumPy, a float output that is wider than the
// elements is also what they are summed in.
static ndt_dtype wanted_dtype(const Reduction *r, const ndt_array *output) {
    const ndt_op_info *info = r->call.op->info;
    const uint8_t *dtypes = ndt_op_instance(info, r->call.instance);
    if (r->how.dtype != NDT_STRUCT || !output || output->view.dtype < NDT_F32) return r->how.dtype;
    ndt_dtype given = output->view.dtype;
    bool widens = dtypes[0] >= NDT_F16 && dtypes[0] < given && dtypes[info->input_count] == dtypes[0] &&
                  (dtypes[0] != NDT_F64 || given != NDT_C64);
    return widens && ndt_param_dtypes(&info->params[0]) >> given & 1 ? given : NDT_STRUCT;
}

static ndt_status choose_instance(Reduction *r, const ndt_operand *args, const ndt_array *output) {
    const ndt_op_info *info = r->call.op->info;
    NDT_TRY(ndt_op_resolve(info, args, &r->call.instance));
    ndt_dtype dtype = wanted_dtype(r, output);
    if (dtype == NDT_STRUCT) return NDT_OK;
    if (r->op.takes_index && r->how.dtype != NDT_STRUCT)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "it takes no dtype, which would convert the elements along with an index");
    if (dtype < NDT_F16 && output && output->view.dtype != dtype)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "the dtype is %s, so the output cannot be %s", ndt_dtypes[dtype].name,
                             ndt_dtypes[output->view.dtype].name);
    for (r->call.instance = 0; r->call.instance < info->instance_count; r->call.instance++)
        if (*ndt_op_instance(info, r->call.instance) == dtype) return NDT_OK;
    return NDT_REFUSE_AS(NDT_BAD_TYPE, "it cannot compute in %s", ndt_dtypes[dtype].name);
}

static ndt_status check_shapes(Reduction *r) {
    ndt_job *job = &r->call.job;
    const ndt_op_param *params = r->call.op->info->params;
    const ndt_view *first = job->views[0];
    job->device = first->device;
    for (int k = 1; k < job->count; k++) {
        if (!job->views[k]) continue;
        ndt_view view = *job->views[k];
        NDT_TRY(ndt_check_devices("", job->device, view.device));
        if (k < r->op.element_count && !ndt_same_shape(first, &view))
            return NDT_REFUSE("'%s' has the shape %s, and '%s' has %s", params[0].name, NDT_SHOW_SHAPE(first),
                              params[k].name, NDT_SHOW_SHAPE(&view));
        if (k < job->input_count && !ndt_view_broadcast(&view, NDT_SHAPE_OF(first)))
            return NDT_REFUSE("'%s' has the shape %s, which does not broadcast to %s", params[k].name,
                              NDT_SHOW_SHAPE(job->views[k]), NDT_SHOW_SHAPE(first));
    }
    return NDT_OK;
}

static ndt_status find_result(Reduction *r) {
    const ndt_view *first = r->call.job.views[0];
    ndt_view *result = &r->call.result;
    NDT_TRY(ndt_find_axes(r->how.axes, first->rank, &r->axes));
    if (r->how.scans && __builtin_popcount(r->axes) != 1)
        return NDT_REFUSE("a scan runs along one axis, which must be named for the shape %s", NDT_SHOW_SHAPE(first));
    result->rank = 0;
    r->call.is_empty = false;
    for (int axis = 0; axis < first->rank; axis++) {
        int64_t length = first->shape[axis];
        bool is_named = r->axes >> axis & 1, is_lost = is_named && r->form == NDT_REDUCES;
        if (is_lost && !length && r->op.needs_elements)
            return NDT_REFUSE("it has no result for no elements, and axis %d of the shape %s is empty", axis,
                              NDT_SHOW_SHAPE(first));
        length = is_lost ? 1 : length + (is_named && r->how.includes_initial);
        if (!is_lost || r->how.keeps_axes) result->shape[result->rank++] = length;
        r->call.is_empty |= !length;
    }
    return NDT_OK;
}

// Gives an output the rank of the inputs, as the planner expects. A scan that includes the initial value starts one
// step in, and its loop writes that value one step back.
static void align_output(const Reduction *r, const ndt_view *output, ndt_view *aligned) {
    const ndt_view *first = r->call.job.views[0];
    *aligned = *output;
    aligned->rank = first->rank;
    for (int axis = 0, own = 0; axis < first->rank; axis++) {
        bool is_named = r->axes >> axis & 1, is_absent = is_named && output->rank < first->rank;
        aligned->shape[axis] = is_absent ? 1 : output->shape[own];
        aligned->strides[axis] = is_absent ? 0 : output->strides[own++];
        if (is_named && r->how.includes_initial && aligned->shape[axis] > 1)
            aligned->data = (char *)aligned->data + aligned->strides[axis] * ndt_dtypes[aligned->dtype].size;
    }
}

static ndt_status run_plan(const Reduction *r) {
    ndt_job job = r->call.job;
    ndt_view outputs[job.count - job.input_count];
    for (int k = job.input_count; k < job.count; k++) {
        align_output(r, job.views[k], &outputs[k - job.input_count]);
        job.views[k] = &outputs[k - job.input_count];
    }
    ndt_reduction_plan plan;
    ndt_loop_kind kind = ndt_plan_reduction(&job, r->op, r->form, r->axes, &plan);
    plan.includes_initial = r->how.includes_initial;
    const ndt_loop *loop = NULL;
    NDT_TRY(ndt_find_loop(r->call.op, r->call.instance, kind, &job, (double)ndt_view_count(job.views[0]), &loop));
    return ndt_run_loop(loop, &plan.scratch, r->call.stream);
}

static ndt_status run(Reduction *r, const ndt_operand *inputs, int input_count, const ndt_array *const *outputs) {
    ndt_call *call = &r->call;
    ndt_operand args[NDT_MOST_OPERANDS];
    NDT_TRY(ndt_op_complete(call->op->info, inputs, input_count, args));
    NDT_TRY(check_kinds(r, args));
    NDT_TRY(choose_instance(r, args, outputs[0]));
    // A narrow integer is summed in a wider state, which wraps to the same bits when it is stored.
    call->converts_freely = r->how.dtype != NDT_STRUCT && outputs[0] && outputs[0]->view.dtype == r->how.dtype;
    call->widens_halves &= r->how.dtype == NDT_STRUCT;
    ndt_status status = ndt_call_take_operands(call, args, outputs);
    call->converts_freely = false;
    NDT_TRY(status);
    if (r->how.dtype != NDT_STRUCT && !outputs[0]) call->job.dtypes[call->job.input_count] = (uint8_t)r->how.dtype;
    NDT_TRY(check_shapes(r));
    NDT_TRY(find_result(r));
    if (r->form == NDT_REDUCES || r->how.includes_initial) call->first_in_place = call->job.input_count;
    NDT_TRY(ndt_call_make_arrays(call));
    return call->is_empty ? NDT_OK : run_plan(r);
}

ndt_status ndt_op_run_over(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_reducing how,
                           ndt_array **outputs, int output_count, void *stream) {
    NDT_NEED(op, "an op");
    Reduction r;
    r.op = op->reduction;
    r.how = how;
    if (how.scans)
        r.form = NDT_SCANS;
    else
        r.form = r.op.spreads ? NDT_SPREADS : NDT_REDUCES;
    ndt_status status = ndt_call_begin(&r.call, op, outputs, output_count, stream);
    if (!status) status = run(&r, inputs, input_count, (const ndt_array *const *)outputs);
    return ndt_call_end(&r.call, status, outputs);
}

ndt_dims ndt_usual_axes(const ndt_op *op) {
    static const int64_t last = -1;
    return op->reduction.spreads ? (ndt_dims){1, &last} : NDT_ALL_AXES;
}

ndt_status ndt_op_reduce(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_dims axes, bool keeps_axes,
                         ndt_array **outputs, int output_count, void *stream) {
    ndt_reducing how = {axes, .keeps_axes = keeps_axes, .dtype = NDT_STRUCT};
    return ndt_op_run_over(op, inputs, input_count, how, outputs, output_count, stream);
}

ndt_status ndt_op_scan(const ndt_op *op, const ndt_operand *inputs, int input_count, int axis, bool includes_initial,
                       ndt_array **outputs, int output_count, void *stream) {
    ndt_reducing how = {NDT_DIMS(axis), .scans = true, .includes_initial = includes_initial, .dtype = NDT_STRUCT};
    return ndt_op_run_over(op, inputs, input_count, how, outputs, output_count, stream);
}
