// The steps that every call of an op takes: it checks the operands, makes the missing outputs, copies any input that
// aliases an output, and runs a loop.
#include "runtime/apply/apply.h"
#include "runtime/module/interrupt.h"

#include <string.h>

enum { NEAR_SCRATCH = 4096 }; // bytes of the stack that a CPU loop gets as scratch memory without asking

enum {
    COMPLEX_COST = 4
}; // an op's cost is that of its real instances, and a complex one takes about this many times more

// The default value of a parameter that the caller left out.
static ndt_operand fallback_of(const ndt_op_param *param) {
    double real = 0;
    memcpy(&real, &param->fallback, sizeof real);
    switch (param->fallback_dtype) {
    case NDT_F64: return ndt_real(real);
    case NDT_BOOL: return ndt_bool(param->fallback);
    case NDT_U64: return ndt_uint(param->fallback);
    default: return ndt_int((int64_t)param->fallback);
    }
}

ndt_status ndt_op_complete(const ndt_op_info *op, const ndt_operand *given, int count, ndt_operand *args) {
    int all = op->input_count + op->option_count;
    if (count < 0 || count > all)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "it takes %d argument%s, not %d", all, all == 1 ? "" : "s", count);
    NDT_NEED_LIST(given, count, "inputs");
    for (int k = 0; k < all; k++) {
        if (k >= count && op->params[k].fallback_dtype == NDT_STRUCT)
            return NDT_REFUSE_AS(NDT_BAD_TYPE, "the argument '%s' is missing", op->params[k].name);
        args[k] = k < count ? given[k] : fallback_of(&op->params[k]);
        if (args[k].kind || !args[k].array) NDT_TRY(ndt_operand_check(args[k]));
    }
    return NDT_OK;
}

static void set_array(ndt_call *call, int k, const ndt_array *array) {
    call->arrays[k] = array;
    call->job.views[k] = array ? &array->view : NULL;
    if (array) call->job.dtypes[k] = (uint8_t)array->view.dtype;
}

// NumPy's "same_kind" casting rule: a result never goes from complex to real, from a float to an integer, from signed
// to unsigned, or from a number to a bool.
static bool may_store(ndt_dtype result, ndt_dtype output) {
    static const char kinds[] = "buifc";
    return result == output || strchr(kinds, ndt_dtypes[result].kind) <= strchr(kinds, ndt_dtypes[output].kind);
}

ndt_status ndt_call_take_operands(ndt_call *call, const ndt_operand *args, const ndt_array *const *outputs) {
    const ndt_op_info *op = call->op->info;
    const uint8_t *results = ndt_op_instance(op, call->instance) + op->option_count;
    if (call->widens_halves) call->instance = ndt_op_widen_halves(op, args, call->instance);
    const uint8_t *dtypes = ndt_op_instance(op, call->instance);
    ndt_job *job = &call->job;
    for (int k = 0; k < job->count; k++) {
        bool is_input = k < job->input_count;
        ndt_dtype dtype = job->dtypes[k] = (is_input ? dtypes : results)[k];
        if (is_input)
            set_array(call, k, args[k].kind == NDT_OPERAND_ARRAY ? args[k].array : NULL);
        else
            set_array(call, k, outputs[k - job->input_count]);
        job->numbers[k] = (ndt_scalar){0};
        if (is_input && args[k].kind) NDT_TRY(ndt_operand_store(args[k], dtype, &job->numbers[k]));
        if (ndt_is_complex(dtype) != ndt_is_complex(job->dtypes[k]))
            NDT_TRY(is_input ? ndt_check_conversion(job->dtypes[k], dtype)
                             : ndt_check_conversion(dtype, job->dtypes[k]));
        if (!is_input && !call->converts_freely && !may_store(dtype, job->dtypes[k]))
            return NDT_REFUSE_AS(NDT_BAD_TYPE, "its result is %s, which cannot be stored in an output of %s",
                                 ndt_dtypes[dtype].name, ndt_dtypes[job->dtypes[k]].name);
    }
    if (ndt_is_complex(dtypes[0])) job->cost *= COMPLEX_COST;
    return NDT_OK;
}

static ndt_status check_output(const ndt_call *call, int k) {
    const ndt_view *view = call->job.views[k], *result = &call->result;
    if (!ndt_same_shape(view, result))
        return NDT_REFUSE("the output has the shape %s, and the result %s", NDT_SHOW_SHAPE(view),
                          NDT_SHOW_SHAPE(result));
    if (view->read_only) return NDT_REFUSE("the output is read-only");
    if (call->is_empty) return NDT_OK;
    if (ndt_view_overlaps_itself(view))
        return NDT_REFUSE("the output overlaps itself: its shape is %s and its strides are %s", NDT_SHOW_SHAPE(view),
                          ndt_show_dims((ndt_dims){view->rank, view->strides}).text);
    for (int other = call->job.input_count; other < k; other++)
        if (call->job.views[other] && ndt_views_overlap(view, call->job.views[other]))
            return NDT_REFUSE("two outputs overlap");
    return NDT_OK;
}

// Whether the input is exactly the output's elements. That is safe without a copy, since each element is read before it
// is written, by the same thread.
static bool is_in_place(const ndt_view *input, const ndt_view *output) {
    int added = output->rank - input->rank;
    bool same = input->data == output->data && input->dtype == output->dtype;
    for (int axis = 0; same && axis < output->rank; axis++)
        same = output->shape[axis] == 1 || (axis >= added && input->shape[axis - added] > 1 &&
                                            input->strides[axis - added] == output->strides[axis]);
    return same;
}

static bool aliases_output(const ndt_call *call, int which) {
    const ndt_view *input = call->job.views[which];
    for (int k = call->job.input_count; k < call->job.count; k++) {
        const ndt_view *output = call->job.views[k];
        if (output && !(which >= call->first_in_place && is_in_place(input, output)) &&
            ndt_views_overlap(input, output))
            return true;
    }
    return false;
}

// Copies an input that aliases an output. Copying all the bytes that it spans needs no compiled loop, so that is done
// unless the span is mostly gaps and the compiler is there to build a strided copy.
static ndt_status copy_input(const ndt_array *input, void *stream, ndt_array **copy) {
    ndt_span span = ndt_view_span(&input->view);
    ndt_array whole = *input;
    if (ndt_has_compiler() && (size_t)(span.high - span.low) / 2 > ndt_view_bytes(&input->view))
        return ndt_array_convert(input, ndt_target_like(input, stream), copy);
    whole.view.data = (char *)whole.view.data + span.low;
    NDT_TRY(ndt_view_shape(&whole.view, NDT_DIMS((span.high - span.low) / ndt_dtypes[whole.view.dtype].size)));
    NDT_TRY(ndt_array_convert(&whole, ndt_target_like(input, stream), copy));
    char *start = (*copy)->view.data;
    (*copy)->view = input->view;
    (*copy)->view.data = start - span.low;
    return NDT_OK;
}

ndt_status ndt_call_make_arrays(ndt_call *call) {
    const ndt_job *job = &call->job;
    for (int k = job->input_count; k < job->count; k++)
        if (job->views[k]) NDT_TRY(check_output(call, k));
    if (job->device == NDT_CUDA) NDT_TRY(ndt_use_arrays(call->arrays, job->count, call->stream));
    for (int k = 0; k < job->count; k++) {
        ndt_array *made = NULL;
        if (k >= job->input_count && !job->views[k])
            NDT_TRY(ndt_array_empty(NDT_SHAPE_OF(&call->result),
                                    (ndt_target){job->dtypes[k], job->device, call->stream}, &made));
        else if (k < job->input_count && job->views[k] && !call->is_empty && aliases_output(call, k))
            NDT_TRY(copy_input(call->arrays[k], call->stream, &made));
        if (!made) continue;
        set_array(call, k, made);
        call->made |= 1U << k;
    }
    return NDT_OK;
}

typedef struct {
    const ndt_loop *loop;
    void *plan, *stream;
} Launch;

static bool launch(void *data) {
    const Launch *l = data;
    return l->loop->call(l->loop, l->plan, l->stream);
}

static ndt_status call_loop(Launch l) {
    return ndt_run_code(l.loop->module, l.loop->info->entry, launch, &l);
}

ndt_status ndt_run_loop(const ndt_loop *loop, ndt_scratch *scratch, void *stream) {
    ndt_device device = loop->module->device;
    _Alignas(64) char near[NEAR_SCRATCH];
    *scratch = (ndt_scratch){(intptr_t)near, device == NDT_CPU ? sizeof near : 0};
    ndt_buffer *buffer = NULL;
    ndt_status status = call_loop((Launch){loop, scratch, stream});
    if (!status && scratch->wanted) status = ndt_buffer_create((size_t)scratch->wanted, device, stream, &buffer);
    if (buffer) {
        *scratch = (ndt_scratch){(intptr_t)buffer->memory.data, scratch->wanted};
        status = call_loop((Launch){loop, scratch, stream});
    }
    scratch->address = 0;
    ndt_buffer_release(buffer);
    return status;
}

// This sets only the fields that need it. Zeroing the whole ndt_call would take a tenth of a small call's time.
ndt_status ndt_call_begin(ndt_call *call, const ndt_op *op, ndt_array **outputs, int output_count, void *stream) {
    const ndt_op_info *info = op->info;
    call->op = op;
    call->stream = stream;
    call->converts_freely = false;
    call->widens_halves = op->module->info.tuning->widens_halves;
    call->first_in_place = 0;
    call->made = 0;
    call->job.input_count = info->input_count;
    call->job.count = info->input_count + info->output_count;
    call->job.cost = info->cost;
    call->job.tuning = op->module->info.tuning;
    if (output_count != info->output_count)
        return NDT_REFUSE("it has %d output%s, not %d", info->output_count, info->output_count == 1 ? "" : "s",
                          output_count);
    NDT_NEED(outputs, "the list of outputs");
    return NDT_OK;
}

void ndt_call_hand_over(const ndt_call *call, ndt_status status, ndt_array **outputs) {
    for (unsigned left = call->made; left; left &= left - 1) {
        int k = __builtin_ctz(left);
        if (status || k < call->job.input_count)
            ndt_array_release((ndt_array *)call->arrays[k]);
        else
            outputs[k - call->job.input_count] = (ndt_array *)call->arrays[k];
    }
}

// An error from a kernel file already starts with that file's name and line, so it is left as it is.
ndt_status ndt_name_failure(const char *name, ndt_status status) {
    if (!status || status == NDT_ERROR_KERNEL || status == NDT_ERROR_COMPILE) return status;
    return NDT_FAIL(status, "%s: %s", name, ndt_error_message());
}

ndt_status ndt_call_end(const ndt_call *call, ndt_status status, ndt_array **outputs) {
    ndt_call_hand_over(call, status, outputs);
    return !status || call->converts_freely ? status : ndt_name_failure(call->op->info->name, status);
}
