// This file makes one call of one instance: it converts the arguments, runs the function, and converts its results.
#include "binding.h"

#include "runtime/module/heap.h"

// A Room holds a parameter's value during the call.
typedef struct {
    ndt_scalar number;
    void *structure;
} Room;

static bool pass_struct(const Argument *argument, const ndt_layout *layout, Room *room, ndt_view *view) {
    // libffi reads a struct in whole words.
    if (!(view->data = room->structure = PyMem_Calloc(1, layout->size + sizeof(uint64_t)))) return PyErr_NoMemory();
    return store_struct(argument->object, layout, view->data);
}

static bool pass_string(PyObject *object, ndt_view *view) {
    Py_ssize_t length = 0;
    if (!PyUnicode_Check(object)) return FAIL(PyExc_TypeError, "it takes a str, not %s", type_name_of(object));
    return (view->data = (void *)PyUnicode_AsUTF8AndSize(object, &length)) &&
           (strlen(view->data) == (size_t)length || FAIL(PyExc_ValueError, "the string holds a NUL"));
}

static bool pass_address(const ndt_param_info *param, const Argument *argument, ndt_view *view) {
    if (argument->object == Py_None && param->fallback) return true;
    if (argument->kind != ARGUMENT_NUMBER || argument->operand.kind == NDT_OPERAND_BOOL ||
        (argument->operand.kind == NDT_OPERAND_REAL && !argument->is_huge))
        return FAIL(PyExc_TypeError, "it takes an array or an integer address, not %s", type_name_of(argument->object));
    return store_parameter(argument, NDT_U64, (void *)&view->data);
}

static bool pass(const ndt_function *function, const ndt_param_info *param, const Argument *argument, Room *room,
                 ndt_view *view) {
    const ndt_layout *layout = param->dtype == NDT_STRUCT ? &function->module->layouts[param->layout] : NULL;
    bool on_host = param->kind == NDT_PARAM_SCALAR || param->flags & NDT_PARAM_ON_HOST;
    view->data = param->kind == NDT_PARAM_SCALAR ? &room->number : NULL;
    view->dtype = param->dtype;
    view->device = on_host ? NDT_CPU : function->module->device;
    view->read_only = false;
    view->rank = 0;
    if (param->kind == NDT_PARAM_SCALAR)
        return layout ? pass_struct(argument, layout, room, view) : store_parameter(argument, param->dtype, view->data);
    if (param->kind == NDT_PARAM_STRING) return pass_string(argument->object, view);
    if (argument->kind != ARGUMENT_ARRAY)
        return param->kind != NDT_PARAM_ARRAY
                   ? pass_address(param, argument, view)
                   : FAIL(PyExc_TypeError, "it takes an array, with DLPack or the buffer protocol, not %s",
                          type_name_of(argument->object));
    ndt_device wanted = view->device;
    *view = argument->operand.array->view;
    if (param->kind != NDT_PARAM_ADDRESS) return !layout || view_as_structs(argument, layout, view);
    // libndt does not check an address, so the checks are here. A CUDA module's pointer may be to either device's
    // memory, unless its host code reads it.
    if (view->device == NDT_CUDA && wanted == NDT_CPU)
        return FAIL(PyExc_ValueError, "it must be on the CPU, not the GPU");
    if (view->read_only && param->flags & NDT_PARAM_WRITTEN)
        return FAIL(PyExc_ValueError, "it is written to, but is read-only");
    return ndt_view_is_packed(view) || FAIL(PyExc_ValueError, "it is a pointer, so it must be contiguous");
}

bool takes_structs(const ndt_function *function, const Argument *arguments) {
    bool takes = true;
    for (int i = 0; takes && i < function->info->param_count; i++) {
        const ndt_param_info *param = &function->info->params[i];
        PyObject *object = arguments[i].object;
        if (param->dtype != NDT_STRUCT) continue;
        Room room = {0};
        ndt_view view;
        bool is_named = param->kind == NDT_PARAM_SCALAR && !PyTuple_CheckExact(object) && !PyList_CheckExact(object);
        takes = pass(function, param, &arguments[i], &room, &view) &&
                (!is_named || !strcmp(type_name_of(object), function->module->layouts[param->layout].name));
        PyMem_Free(room.structure);
    }
    PyErr_Clear();
    return takes;
}

typedef union {
    ndt_scalar number;
    ndt_result array;
} Result;

// A Call is one that has returned.
typedef struct {
    const ndt_function *function;
    const Argument *arguments;
    const Result *results;
    void *stream;
} Call;

static bool lies_in(const ndt_view *view, const Argument *argument) {
    if (argument->kind != ARGUMENT_ARRAY || argument->dtype == NDT_STRUCT) return false;
    const ndt_view *whole = &argument->operand.array->view;
    if (whole->device != view->device || !ndt_view_count(whole)) return false;
    ndt_span inner = ndt_view_span(view), outer = ndt_view_span(whole);
    intptr_t offset = (intptr_t)view->data - (intptr_t)whole->data;
    return offset + inner.low >= outer.low && offset + inner.high <= outer.high;
}

// Returns an array that shares the argument's memory, and keeps it alive.
static ndt_array *view_of_argument(const Argument *argument, ndt_view view) {
    ndt_array *whole = argument_keep((Argument *)argument), *array = NULL;
    if (!whole) return NULL;
    view.read_only = whole->view.read_only;
    succeeded(ndt_array_share(whole, &view, &array));
    ndt_array_release(whole);
    return array;
}

static ndt_array *result_array(const Call *call, const ndt_param_info *info, const ndt_result *result) {
    ndt_view view = ndt_view_of_result(call->function->module, info, result);
    ndt_array *array = NULL;
    if (!ndt_view_count(&view)) {
        succeeded(ndt_array_empty(NDT_SHAPE_OF(&view), (ndt_target){view.dtype, view.device, call->stream}, &array));
        return array;
    }
    if (result->owner) return succeeded(ndt_array_of_owner(result->owner, &view, &array)) ? array : NULL;
    for (int i = 0; i < call->function->info->param_count; i++)
        if (lies_in(&view, &call->arguments[i])) return view_of_argument(&call->arguments[i], view);

    // Nothing here can keep other memory alive, such as a constant of the module, so it is copied.
    if (!succeeded(ndt_array_wrap(&view, NULL, NULL, &array))) return NULL;
    array->buffer->home = call->stream;
    ndt_array *copy = convert_array(array, view.dtype, view.device);
    ndt_array_release(array);
    return copy;
}

static PyObject *result_object(const Call *call, int index) {
    const ndt_function_info *info = call->function->info;
    const ndt_param_info *result = &info->params[info->param_count + index];
    const ndt_scalar *value = &call->results[index].number;
    if (result->kind == NDT_PARAM_ARRAY) return array_object(result_array(call, result, &call->results[index].array));
    if (result->kind == NDT_PARAM_SCALAR) return number_object(load_number(result->dtype, value));
    if (result->kind != NDT_PARAM_STRING) return PyLong_FromUnsignedLongLong(value->low);
    const char *text = (const char *)value->low;
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape") : Py_NewRef(Py_None);
}

static PyObject *results_object(const Call *call, PyObject *classes) {
    const ndt_function *function = call->function;
    const ndt_param_info *results = function->info->params + function->info->param_count;
    int count = function->info->result_count, made = 0;
    if (!count) return Py_NewRef(Py_None);
    if (*function->info->result_layout != '(') return result_object(call, 0);
    PyObject *items[count], *const *next = items;
    while (made < count && (items[made] = result_object(call, made))) made++;
    PyObject *whole = made == count ? nest_results(&function->module->layouts[results->layout], &next, classes) : NULL;
    while (made--) Py_DECREF(items[made]);
    return whole;
}

static PyObject *call_once(PyObject *name, const ndt_function *function, const Argument *arguments, PyObject *classes) {
    const ndt_function_info *info = function->info;
    int count = info->param_count, passed = 0, used = 0;
    ndt_view views[count + 1];
    Room rooms[count + 1];
    const ndt_array *arrays[count + 1];
    const ndt_param_info *given = info->params + count;
    Result values[info->result_count + 1];
    void *results[info->result_count + 1];
    bool is_sound = true, gives_numbers = false;
    Work work;
    work_open(&work, function->module->device);
    for (; is_sound && passed < count; passed++) {
        const ndt_param_info *param = &info->params[passed];
        const Argument *argument = &arguments[passed];
        rooms[passed].structure = NULL;
        is_sound = pass(function, param, argument, &rooms[passed], &views[passed]) || blame(name, param->name);
        if (!work.on_gpu || argument->kind != ARGUMENT_ARRAY || param->kind == NDT_PARAM_SCALAR) continue;
        work_add(&work, arrays[used++] = argument->operand.array, argument->is_foreign);
    }
    for (int i = 0; i < info->result_count; i++) {
        results[i] = &values[i];
        values[i].array.owner = NULL;
        gives_numbers |= given[i].kind != NDT_PARAM_ARRAY;
    }
    // A call that returns a number waits for the GPU, so the errors of earlier calls are raised first.
    if (is_sound && (!work.on_gpu || !gives_numbers || settle_errors())) {
        ndt_status status = work_begin(&work, true); // nothing tells how long a kernel takes
        if (!status) status = ndt_use_arrays(arrays, used, work.stream);
        if (!status) status = ndt_function_call(function, views, count, results, info->result_count, work.stream);
        is_sound = work_end(&work, status);
        for (int i = 0; i < count && status != NDT_ERROR_ARGUMENT; i++)
            if (info->params[i].flags & NDT_PARAM_WRITTEN) note_argument_write(&arguments[i]);
    } else {
        is_sound = false;
    }
    while (passed--) PyMem_Free(rooms[passed].structure);
    PyObject *result = is_sound ? results_object(&(Call){function, arguments, values, work.stream}, classes) : NULL;
    for (int i = 0; i < info->result_count; i++)
        if (given[i].kind == NDT_PARAM_ARRAY) ndt_owner_release(values[i].array.owner);
    return result;
}

PyObject *call_function(PyObject *name, const ndt_function *function, const Argument *arguments, PyObject *classes) {
    const ndt_function_info *info = function->info;
    int shown = 0;
    while (shown < info->param_count && !shows_changes(&info->params[shown], &arguments[shown])) shown++;
    if (shown == info->param_count) return call_once(name, function, arguments, classes);
    if (!can_show_changes(name, function, arguments)) return NULL;
    const ndt_function *companion = function + 1;
    if (info + 1 == function->module->functions + function->module->function_count || !is_companion(info, 1))
        return PyErr_Format(PyExc_TypeError, "%U: '%s' has too many fields for its changes to come back; pass a tuple",
                            name, info->params[shown].name);
    PyObject *results = call_once(name, companion, arguments, classes);
    int next = info->result_count > 0;
    bool is_sound = results;
    for (int i = 0; is_sound && i < info->param_count; i++) {
        const ndt_param_info *param = &info->params[i];
        if (shows_changes(param, &arguments[i]))
            is_sound = show_changes(arguments[i].object, PyTuple_GetItem(results, next),
                                    &function->module->layouts[param->layout], param->flags & NDT_PARAM_INNER_REPLACED);
        next += (param->flags & NDT_PARAM_CHANGED) != 0;
    }
    PyObject *result = NULL;
    if (is_sound) result = Py_NewRef(info->result_count ? PyTuple_GetItem(results, 0) : Py_None);
    Py_XDECREF(results);
    return result;
}
