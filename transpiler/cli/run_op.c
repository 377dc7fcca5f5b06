// The commands run and bench, for an @elementwise or @reduction function.
#include "cli/cli.h"
#include "eval/complex.h"
#include "runtime/apply/apply.h"

#include <stdio.h>

static void require(const OpCall *call, ndt_status status) {
    Context *cx = call->in->cx;
    if (status == NDT_ERROR_ARGUMENT) fail_at(cx, NO_SPAN, "%s: %s", call->in->request.path, ndt_error_message());
    if (status == NDT_ERROR_COMPILE) {
        fprintf(stderr, "%s\n", ndt_error_message());
        unwind(cx);
    }
    if (status) fail_at(cx, NO_SPAN, "%s", ndt_error_message());
}

static bool is_number_literal(const Argument *arg) {
    return arg->kind == ARG_LITERAL && !arg->hint.exact && value_is_real_or_complex(arg->literal);
}

static ndt_operand number_operand(const OpCall *call, const Argument *arg) {
    Value value = arg->literal;
    if (value_is_complex(value)) return ndt_complex(value_part(value, 0).real, value_part(value, 1).real);
    if (value.kind == VALUE_FLOAT) return ndt_real(value.real);
    if (value.kind == VALUE_BOOL) return ndt_bool(value.integer);
    if (!type_of_literal(value.integer, NULL))
        fail_at(call->in->cx, NO_SPAN, "argument '%s': it does not fit in 64 bits", arg->text);
    return value.integer < 0 ? ndt_int((int64_t)value.integer) : ndt_uint((uint64_t)value.integer);
}

// Returns the widest of f64, i64 and bool whose kind is in the set of dtypes.
static ndt_dtype widest_kind(uint32_t dtypes) {
    if (dtypes >> NDT_F16) return NDT_F64;
    return dtypes > 1 ? NDT_I64 : NDT_BOOL;
}

// Returns a number that stands for an untyped array in type promotion. A literal array promotes as its numbers would.
// An array with no numbers of its own, such as zeros(3), takes the dtype of the typed arrays beside it, or else holds
// floats if the op allows them.
static ndt_operand stand_in(const OpCall *call, int index) {
    const Argument *arg = &call->args[index];
    const ndt_op_param *params = call->op->info->params;
    ndt_dtype dtype = arg->hint.dtype;
    if (arg->kind != ARG_LITERAL || !ndt_view_count(&arg->view)) {
        dtype = widest_kind(ndt_param_dtypes(&params[index]));
        for (int k = 0; k < call->count; k++)
            if (params[index].group == NDT_NO_GROUP ||
                (params[k].group == params[index].group && call->args[k].hint.exact))
                dtype = NDT_BOOL; // A bool gives way to every other dtype.
    }
    if (dtype == NDT_BOOL) return ndt_bool(false);
    if (ndt_is_complex(dtype)) return ndt_complex(0, 0);
    return dtype == NDT_F64 ? ndt_real(0) : ndt_int(0);
}

static const uint8_t *choose_dtypes(OpCall *call) {
    const ndt_op_info *op = call->op->info;
    ndt_array *typed = NEW_ARRAY(&call->in->cx->arena, ndt_array, call->count);
    ndt_operand all[NDT_MOST_OPERANDS];
    int instance = 0;
    for (int k = 0; k < call->count && call->count <= op->input_count + op->option_count; k++) {
        const Argument *arg = &call->args[k];
        if (arg->stored.count)
            fail_at(call->in->cx, NO_SPAN, "argument '%s': its dtype is structured, but an op takes numbers",
                    arg->text);
        typed[k].view.dtype = arg->hint.dtype;
        if (arg->hint.exact)
            call->inputs[k] = ndt_of(&typed[k]);
        else if (is_number_literal(arg))
            call->inputs[k] = number_operand(call, arg);
        else
            call->inputs[k] = stand_in(call, k);
    }
    if (ndt_op_complete(op, call->inputs, call->count, all) || ndt_op_resolve(op, all, &instance))
        require(call, NDT_REFUSE("%s: %s", op->name, ndt_error_message()));
    return ndt_op_instance(op, instance);
}

void prepare_op(OpCall *call, Evaluator *ev) {
    const uint8_t *dtypes = choose_dtypes(call);
    bool has_array = false;
    for (int k = 0; k < call->count; k++) has_array |= !is_number_literal(&call->args[k]);
    for (int k = 0; k < call->count; k++) {
        Argument *arg = &call->args[k];
        // A call with only numbers would run on the CPU whatever the target, so its numbers become arrays.
        bool may_be_array = k < call->op->info->input_count - call->op->reduction.number_count;
        if (is_number_literal(arg) && k >= call->op->reduction.element_count && (has_array || !may_be_array)) continue;
        ndt_param_info param = {
            .name = call->op->info->params[k].name,
            .kind = NDT_PARAM_ARRAY,
            .dtype = arg->hint.exact ? arg->hint.dtype : dtypes[k],
            .rank = (uint8_t)arg->view.rank,
        };
        argument_fill(ev, arg, &param, ndt_element_layout(NULL, &param), (uint64_t)k + 1);
        ndt_array *host = NULL, *moved = NULL;
        require(call, ndt_array_wrap(&arg->view, NULL, NULL, &host));
        call->inputs[k] = ndt_of(host);
        if (call->device == NDT_CPU) continue;
        require(call, ndt_array_convert(host, (ndt_target){param.dtype, call->device}, &moved));
        ndt_array_release(host);
        call->inputs[k] = ndt_of(moved);
    }
}

static void invoke(void *data, int64_t times) {
    OpCall *call = data;
    const Invocation *in = call->in;
    const ndt_op *op = call->op;
    int count = op->info->output_count;
    ndt_dims axes = in->axes.count ? (ndt_dims){in->axes.count, in->axes.items} : ndt_usual_axes(op);
    ndt_reducing how = {.axes = axes, .scans = in->scans, .dtype = NDT_STRUCT};
    while (times--)
        require(call, in->axes.count || in->scans
                          ? ndt_op_run_over(op, call->inputs, call->count, how, call->outputs, count, NULL)
                          : ndt_op_call(op, call->inputs, call->count, call->outputs, count, NULL));
    require(call, ndt_stream_synchronize(NULL));
}

// Returns the position of the output that a --save names. One output is `result`, and several are `result_0` and so on.
static int output_to_save(const OpCall *call, const char *save) {
    Context *cx = call->in->cx;
    const ndt_op_info *op = call->op->info;
    for (int k = 0; k < op->output_count; k++)
        if (starts_with(save, op->output_count > 1 ? arena_format(&cx->arena, "result_%d=", k) : "result=")) return k;
    if (op->output_count == 1) fail_at(cx, NO_SPAN, "--save: %s is an op, and has only 'result' to save", op->name);
    fail_at(cx, NO_SPAN, "--save: %s has 'result_0' to 'result_%d' to save", op->name, op->output_count - 1);
}

void run_op_once(OpCall *call) {
    Text shown = {&call->in->cx->arena};
    int count = call->op->info->output_count;
    EACH(save, call->in->saves) output_to_save(call, save); // A wrong name is reported before a long run.
    invoke(call, 1);
    for (int k = 0; k < count; k++) {
        ndt_dtype dtype = call->outputs[k]->view.dtype;
        call->results[k] = call->outputs[k];
        if (call->device != NDT_CPU)
            require(call, ndt_array_convert(call->outputs[k], (ndt_target){dtype}, &call->results[k]));
        ndt_layout element = ndt_element_layout(NULL, &(ndt_param_info){.dtype = dtype});
        text_format(&shown, "%s%s", k ? ", " : "", show_view(shown.arena, &call->results[k]->view, &element));
    }
    printf(count > 1 ? "(%s)\n" : "%s\n", shown.data);
    EACH(save, call->in->saves)
        require(call, ndt_array_save(call->results[output_to_save(call, save)], strchr(save, '=') + 1, NULL));
}

void run_op_many(OpCall *call) {
    size_t bytes = 0;
    invoke(call, 1);
    for (int k = 0; k < call->count; k++)
        bytes += call->inputs[k].array ? ndt_view_bytes(&call->inputs[k].array->view) : 0;
    for (int k = 0; k < call->op->info->output_count; k++) bytes += ndt_view_bytes(&call->outputs[k]->view);
    report_timing(invoke, call, (double)bytes);
}
