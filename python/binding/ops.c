// This file makes an @elementwise function or a @reduction callable, whether it is built in or the user's.
#include "binding.h"

#include <math.h>

PyTypeObject *OpType;
static PyObject *out_keyword;
ndt_array *(*array_of_sequence)(PyObject *object, ndt_device device);

typedef struct {
    OpObject *self;
    const ndt_op_info *info;
    const ndt_reducing *how; // This is NULL for an element-wise op.
    Argument *arguments;     // The inputs and the options come first, and then the outputs.
    int taken, first_output;
    bool has_array, has_real, has_only_bools, is_long;
    ndt_device device;
} Call;

bool find_op(OpObject *self) {
    if (self->names) return true;
    const ndt_op *op = self->op;
    if (!op && !succeeded(ndt_op_find(PyUnicode_AsUTF8AndSize(self->name, NULL), &op))) return false;
    int count = op->info->input_count + op->info->option_count;
    const char *texts[MOST_OP_NAMES];
    for (int k = 0; k < count; k++) texts[k] = op->info->params[k].name;
    if (op->reduction.element_count) count = add_reduction_names(op, texts);
    PyObject *names = PyTuple_New(count);
    for (int k = 0; names && k < count; k++) {
        PyObject *name = PyUnicode_InternFromString(texts[k]);
        if (!name || PyTuple_SetItem(names, k, name)) Py_CLEAR(names);
    }
    if (!names) return false;
    self->op = op;
    self->out_name = PySequence_Contains(names, out_keyword) ? NULL : out_keyword;
    if (self->names) Py_DECREF(names); // Another thread found the op while this one waited for the compiler.
    if (!self->names) self->names = names;
    return true;
}

static const char *param_name(const Call *call, int k) {
    return k < call->first_output ? call->info->params[k].name : "out";
}

static void note_argument(Call *call, const Argument *argument, int k) {
    bool is_input = k < call->info->input_count;
    if (argument->kind == ARGUMENT_ARRAY) {
        const ndt_view *view = &argument->operand.array->view;
        call->has_array = true;
        call->device |= view->device;
        call->is_long |= is_long(view);
        call->has_real |= is_input && view->dtype >= NDT_F16;
        call->has_only_bools &= !is_input || view->dtype == NDT_BOOL;
    } else if (argument->kind == ARGUMENT_NUMBER && is_input) {
        call->has_real |= argument->operand.kind >= NDT_OPERAND_REAL && !argument->is_huge;
        call->has_only_bools &= argument->operand.kind == NDT_OPERAND_BOOL;
    }
}

static bool take_argument(Call *call, PyObject *object) {
    int k = call->taken++;
    Argument *argument = &call->arguments[k];
    if (!argument_take(argument, object)) return blame(call->self->name, param_name(call, k));
    if (argument->kind == ARGUMENT_ARRAY && argument->dtype == NDT_STRUCT)
        return FAIL(PyExc_TypeError, "%U: '%s' holds structs, not numbers", call->self->name, param_name(call, k));
    note_argument(call, argument, k);
    return true;
}

bool is_sequence(PyObject *object) {
    return array_of_sequence && (PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object));
}

// NumPy can compare an array with any integer. An integer that no dtype could hold together with the array's elements
// is replaced by an infinity, which compares in the same way.
static void compare_beyond_range(Call *call, ndt_operand *operands) {
    const ndt_op_info *info = call->info;
    if (call->self->code || !info->ignores_width || info->input_count != 2 || call->has_real ||
        ndt_op_instance(info, 0)[2] != NDT_BOOL)
        return;
    for (int k = 0; k < 2; k++) {
        const Argument *number = &call->arguments[k], *other = &call->arguments[!k];
        if (number->kind != ARGUMENT_NUMBER || other->kind != ARGUMENT_ARRAY) continue;
        double value = ndt_operand_real(operands[k]);
        bool is_beyond =
            number->is_huge || (other->dtype == NDT_U64 ? value < 0 : operands[k].kind == NDT_OPERAND_UINT);
        if (is_beyond) operands[k] = ndt_real(value * INFINITY), call->has_real = true;
    }
}

// Fills `operands`. A list becomes an array only now, when the other arguments have shown the device. `given` has NULL
// where the default applies.
static bool complete_inputs(Call *call, PyObject *const *given, ndt_operand *operands) {
    PyObject *name = call->self->name;
    for (int k = 0; k < call->first_output; k++) {
        Argument *argument = &call->arguments[k];
        const ndt_op_param *param = &call->info->params[k];
        if (!given[k] && param->fallback_dtype == NDT_STRUCT)
            return FAIL(PyExc_TypeError, "%U: the argument '%s' is missing", name, param->name);
        if (given[k] && argument->kind == ARGUMENT_OTHER) {
            if (!is_sequence(given[k]))
                return FAIL(PyExc_TypeError, "%U: '%s' takes an array or a number, not %s", name, param->name,
                            type_name_of(given[k]));
            if (!(argument->owned = array_of_sequence(given[k], call->device))) return blame(name, param->name);
            argument->kind = ARGUMENT_ARRAY;
            argument->operand = ndt_of(argument->owned);
            note_argument(call, argument, k);
        }
        operands[k] = given[k] ? argument->operand : load_number(param->fallback_dtype, &param->fallback);
    }
    compare_beyond_range(call, operands);
    for (int k = 0; k < call->info->input_count && !call->has_real; k++)
        if (call->arguments[k].is_huge)
            return FAIL(PyExc_OverflowError, "%U: '%s': %R is out of range for any integer dtype", name,
                        param_name(call, k), given[k]);
    return !call->self->refuses_bools || !call->has_only_bools ||
           FAIL(PyExc_TypeError, "%U does not take bools; use ^ or ~, or convert them", name);
}

static bool take_outputs(Call *call, PyObject *out, ndt_array **outputs) {
    int count = call->info->output_count;
    bool is_tuple = out && PyTuple_Check(out);
    Py_ssize_t given_count = is_tuple ? Py_SIZE(out) : 1;
    if (out && given_count != count)
        return FAIL(PyExc_TypeError, "%U: 'out' must be %d array%s", call->self->name, count,
                    count == 1 ? "" : "s, in a tuple");
    for (int k = 0; k < count; k++) {
        PyObject *object = is_tuple ? PyTuple_GetItem(out, k) : out;
        if (!object) object = Py_None;
        if (!take_argument(call, object)) return false;
        const Argument *argument = &call->arguments[call->first_output + k];
        if (object != Py_None && argument->kind != ARGUMENT_ARRAY)
            return FAIL(PyExc_TypeError, "%U: 'out' takes an array, not %s", call->self->name, type_name_of(object));
        if (object != Py_None && argument->operand.array->view.read_only)
            return FAIL(PyExc_ValueError, "%U: 'out' is read-only", call->self->name);
        outputs[k] = object == Py_None ? NULL : (ndt_array *)argument->operand.array;
    }
    return true;
}

// Returns the object for output `k`, and takes ownership of a new array. If no argument was an array, the result is a
// number.
static PyObject *result_of(const Call *call, int k, ndt_array *output) {
    PyObject *given = call->arguments[call->first_output + k].object;
    if (given != Py_None) return Py_NewRef(given);
    if (call->has_array) return array_object(output);
    PyObject *number = array_to_python(output);
    ndt_array_release(output);
    return number;
}

static PyObject *run(Call *call, const ndt_operand *operands, ndt_array **outputs) {
    int count = call->info->output_count, inputs = 0;
    Work work;
    work_open(&work, call->device);
    for (int k = 0; k < call->taken; k++) {
        const Argument *argument = &call->arguments[k];
        if (argument->kind != ARGUMENT_ARRAY) continue;
        const ndt_view *view = &argument->operand.array->view;
        if (view->device != call->device)
            return PyErr_Format(PyExc_ValueError, "%U: '%s' is on the CPU, and another array on the GPU",
                                call->self->name, param_name(call, k));
        if (call->device) work_add(&work, argument->operand.array, argument->is_foreign);
        // Short inputs can broadcast to a long result.
        call->is_long |= inputs++ && view->rank > 1 && ndt_view_count(view) > 64;
    }
    if (call->device && call->self->code) call->self->code->has_run_on_gpu = true;
    ndt_status status = work_begin(&work, call->is_long);
    const ndt_op *op = call->self->op;
    if (!status)
        status = call->how ? ndt_op_run_over(op, operands, call->first_output, *call->how, outputs, count, work.stream)
                           : ndt_op_call(op, operands, call->first_output, outputs, count, work.stream);
    bool has_run = work_end(&work, status);
    for (int k = 0; k < count && status != NDT_ERROR_ARGUMENT; k++)
        note_argument_write(&call->arguments[call->first_output + k]);
    if (has_run && count == 1) return result_of(call, 0, outputs[0]);
    PyObject *results = has_run ? PyTuple_New(count) : NULL;
    for (int k = 0; k < count; k++) {
        if (!results && call->arguments[call->first_output + k].object == Py_None) ndt_array_release(outputs[k]);
        PyObject *result = results ? result_of(call, k, outputs[k]) : NULL;
        if (results && (!result || PyTuple_SetItem(results, k, result))) Py_CLEAR(results);
    }
    return results;
}

PyObject *call_op(OpObject *self, PyObject *const *given, PyObject *out, const ndt_reducing *how, bool is_operator) {
    const ndt_op_info *info = self->op->info;
    int count = info->input_count + info->option_count;
    Argument arguments[count + info->output_count];
    ndt_operand operands[count];
    ndt_array *outputs[info->output_count];
    Call call = {
        .self = self, .info = info, .how = how, .arguments = arguments, .first_output = count, .has_only_bools = true};
    PyObject *result = NULL;
    bool is_sound = true;
    for (int k = 0; is_sound && !result && k < count; k++) {
        is_sound = take_argument(&call, given[k] ? given[k] : Py_None);
        if (is_sound && is_operator && arguments[k].kind == ARGUMENT_OTHER && !is_sequence(arguments[k].object))
            result = Py_NewRef(Py_NotImplemented);
    }
    if (is_sound && !result && take_outputs(&call, out, outputs) && complete_inputs(&call, given, operands))
        result = run(&call, operands, outputs);
    while (call.taken--) argument_drop(&arguments[call.taken]);
    return result;
}

PyObject *apply_operator(PyObject *op, PyObject *const *operands, int count, PyObject *out) {
    OpObject *self = (OpObject *)op;
    if (!find_op(self)) return NULL;
    if (count != Py_SIZE(self->names)) return PyErr_Format(PyExc_TypeError, "%U is no operator", self->name);
    return call_op(self, operands, out, NULL, true);
}

static bool are_numbers(PyObject *const *args, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (is_array(args[i]) || !(PyLong_Check(args[i]) || PyFloat_Check(args[i]))) return false;
    return count;
}

static PyObject *call_on_numbers(PyObject *function, PyObject *const *args, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) PyTuple_SetItem(tuple, i, Py_NewRef(args[i]));
    PyObject *result = tuple ? PyObject_CallObject(function, tuple) : NULL;
    Py_XDECREF(tuple);
    return result;
}

static PyObject *op_call(PyObject *object, PyObject *const *args, size_t flagged_count, PyObject *keywords) {
    OpObject *self = (OpObject *)object;
    Py_ssize_t count = POSITIONAL_COUNT(flagged_count);
    if (self->on_numbers && !keywords && are_numbers(args, count))
        return call_on_numbers(self->on_numbers, args, count);
    PyObject *placed[NDT_MOST_OPERANDS + 1];
    if (!find_op(self)) return NULL;
    if (self->op->reduction.element_count) return call_reduction(self, false, args, count, keywords);
    if (!place_arguments(self->name, self->names, self->op->info->input_count, args, count, keywords, self->out_name,
                         placed))
        return NULL;
    PyObject *out = placed[Py_SIZE(self->names)];
    return call_op(self, placed, out == Py_None ? NULL : out, NULL, false);
}

// As an attribute of Array, an op is a method.
static PyObject *op_bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type)) {
    static PyObject *method_type;
    if (!instance || !is_array(instance)) return Py_NewRef(self);
    PyObject *types = method_type ? NULL : PyImport_ImportModule("types");
    if (types) method_type = PyObject_GetAttrString(types, "MethodType");
    Py_XDECREF(types);
    return method_type ? PyObject_CallFunctionObjArgs(method_type, self, instance, NULL) : NULL;
}

static PyObject *op_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *name = NULL;
    OpObject *self =
        PyArg_ParseTuple(args, "U", &name) && PyUnicode_AsUTF8AndSize(name, NULL) ? new_object(type) : NULL;
    if (self) self->callable.call = op_call, self->name = Py_NewRef(name);
    return (PyObject *)self;
}

PyObject *op_object(Code *code, const ndt_op *op) {
    OpObject *self = (OpObject *)PyObject_CallFunction((PyObject *)OpType, "s", op->info->name);
    if (!self) return NULL;
    self->op = op;
    self->code = (Code *)Py_NewRef((PyObject *)code);
    return (PyObject *)self;
}

static PyObject *op_repr(PyObject *self) {
    return PyUnicode_FromFormat("<op %U>", ((OpObject *)self)->name);
}

// A built-in op is pickled by its name.
static PyObject *op_reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    if (!((OpObject *)self)->code) return Py_NewRef(((OpObject *)self)->name);
    return PyErr_Format(PyExc_TypeError, "%R cannot be pickled; load its file in each process", self);
}

static void op_dealloc(PyObject *object) {
    OpObject *self = (OpObject *)object;
    Py_XDECREF((PyObject *)self->code), Py_XDECREF(self->name), Py_XDECREF(self->names), Py_XDECREF(self->dict);
    Py_XDECREF(self->on_numbers);
    free_object(self);
}

bool make_op_type(void) {
    static PyMemberDef members[] = {{"__name__", T_OBJECT, offsetof(OpObject, name), READONLY},
                                    {"__dictoffset__", T_PYSSIZET, offsetof(OpObject, dict), READONLY},
                                    {"_on_numbers", T_OBJECT, offsetof(OpObject, on_numbers)},
                                    {"_refuses_bools", T_BOOL, offsetof(OpObject, refuses_bools)},
                                    VECTORCALL_MEMBER,
                                    {0}};
    static PyMethodDef methods[] = {
        {"__reduce__", op_reduce, METH_NOARGS},
        {"scan", METHOD(op_scan), METH_FASTCALL | METH_KEYWORDS,
         "A reduction's result for each prefix along `axis`, after that for no elements if `include_initial`."},
        {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, op_new},      {Py_tp_call, call_with_tuple}, {Py_tp_descr_get, op_bind},  {Py_tp_repr, op_repr},
        {Py_tp_members, members}, {Py_tp_methods, methods},      {Py_tp_dealloc, op_dealloc}, {0}};
    return (out_keyword = PyUnicode_InternFromString("out")) &&
           (OpType = make_type("ndt.CompiledOp", sizeof(OpObject), Py_TPFLAGS_IMMUTABLETYPE | HAS_VECTORCALL, slots));
}
