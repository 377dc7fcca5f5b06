// These functions make arrays. ndt/_functions.py gives them their public signatures.
#include "core.h"

PyObject *finish(Work *work, ndt_status status, ndt_array *result) {
    if (work_end(work, status)) return array_object(result);
    ndt_array_release(result);
    return NULL;
}

// Begins work that has no inputs.
static ndt_target begin(Work *work, ndt_dtype dtype, ndt_device device, bool is_long_work) {
    work_open(work, device);
    work_begin(work, is_long_work);
    return (ndt_target){dtype, device, work->stream};
}

static bool is_long_shape(const Dims *shape) {
    double count = 1;
    for (int axis = 0; axis < shape->count; axis++) count *= (double)shape->items[axis];
    return count > LONG_WORK;
}

ndt_array *empty_array(ndt_dims shape, ndt_dtype dtype, ndt_device device) {
    Work work;
    ndt_array *array = NULL;
    if (work_end(&work, ndt_array_empty(shape, begin(&work, dtype, device, false), &array))) return array;
    ndt_array_release(array);
    return NULL;
}

// Copies an array that strides in elements cannot describe, such as a packed record's field or one in another byte
// order.
static ndt_array *copy_by_elements(PyObject *object, ndt_dtype dtype, ndt_device device) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *own = find_attribute(object, "dtype"), *name = own ? find_attribute(own, "name") : NULL;
    ndt_dtype found = NDT_STRUCT;
    PyObject *elements = name && parse_dtype(name, &found) ? PyObject_CallMethod(object, "tolist", NULL) : NULL;
    Py_XDECREF(own), Py_XDECREF(name);
    PyErr_Restore(type, value, traceback);
    if (!elements) return NULL;
    PyErr_Clear();
    ndt_array *array = array_from_nested(elements, found, NDT_CPU);
    Py_DECREF(elements);
    PyObject *copy = array_object(array);
    array = copy ? as_array(copy, dtype, device, -1) : NULL;
    Py_XDECREF(copy);
    return array;
}

ndt_array *as_array(PyObject *object, ndt_dtype dtype, ndt_device device, int copy) {
    Argument given;
    ndt_array *array = NULL;
    if (!argument_take(&given, object)) {
        if (copy && given.lent.obj && check_numpy_object(object, &given.lent))
            array = copy_by_elements(object, dtype, device);
    } else if (given.kind != ARGUMENT_ARRAY) {
        if (copy) array = array_from_nested(object, dtype, device);
        if (!copy) PyErr_Format(PyExc_ValueError, "%s cannot become an array without a copy", type_name_of(object));
    } else if ((array = argument_keep(&given))) {
        const ndt_view *view = &array->view;
        if (dtype == NDT_STRUCT) dtype = view->dtype;
        if (device == NO_DEVICE) device = view->device;
        if (copy > 0 || dtype != view->dtype || device != view->device) {
            ndt_array *converted = copy ? convert_array(array, dtype, device) : NULL;
            ndt_array_release(array);
            array = converted;
            if (!copy) PyErr_SetString(PyExc_ValueError, "another dtype or device needs a copy");
        }
    }
    argument_drop(&given);
    return array;
}

static PyObject *asarray(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *object = NULL;
    ndt_dtype dtype = NDT_STRUCT;
    ndt_device device = NO_DEVICE;
    int copy = -1;
    if (!PyArg_ParseTuple(args, "OO&O&O&", &object, parse_dtype, &dtype, parse_device, &device, parse_choice, &copy))
        return NULL;
    const ndt_view *view = is_array(object) ? &ARRAY(object)->view : NULL;
    if (view && copy <= 0 && (dtype == NDT_STRUCT || dtype == view->dtype) &&
        (device == NO_DEVICE || device == view->device))
        return Py_NewRef(object);
    return array_object(as_array(object, dtype, device, copy));
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(self), PyObject *object) {
    ndt_array *array = NULL;
    if (PyCapsule_CheckExact(object)) return array_object(import_capsule(object));
    if (is_array(object)) return array_object(as_array(object, NDT_STRUCT, NO_DEVICE, -1));
    if (!import_dlpack(object, &array)) return NULL;
    if (array && !hold_tensor(array)) return ndt_array_release(array), NULL;
    return array ? array_object(array)
                 : PyErr_Format(PyExc_AttributeError, "%s has no __dlpack__", type_name_of(object));
}

PyObject *array_from_iterable(PyObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
    static char *names[] = {"data", "dtype", "device", NULL};
    PyObject *data = NULL;
    ndt_dtype dtype = NDT_STRUCT;
    ndt_device device = NDT_CPU;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O&O&:from_iterable", names, &data, parse_dtype, &dtype,
                                     parse_device, &device))
        return NULL;
    return array_object(array_from_data(data, dtype, device));
}

PyObject *array_empty(PyObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
    static char *names[] = {"numel", "dtype", "device", NULL};
    Dims shape;
    ndt_dtype dtype = NDT_F64;
    ndt_device device = NDT_CPU;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|O&O&:empty", names, parse_shape, &shape, parse_dtype, &dtype,
                                     parse_device, &device))
        return NULL;
    return array_object(empty_array(DIMS(shape), dtype, device));
}

static PyObject *count_up(const ndt_operand *numbers, ndt_dtype dtype, ndt_device device) {
    Work work;
    ndt_array *array = NULL;
    ndt_status status = ndt_array_arange(numbers[0], numbers[1], numbers[2], begin(&work, dtype, device, true), &array);
    return finish(&work, status, array);
}

PyObject *array_arange(PyObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
    static char *names[] = {"numel", "dtype", "device", NULL};
    Py_ssize_t count = 0;
    ndt_dtype dtype = NDT_I64;
    ndt_device device = NDT_CPU;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "n|O&O&:arange", names, &count, parse_dtype, &dtype, parse_device,
                                     &device))
        return NULL;
    if (count < 0) return PyErr_Format(PyExc_ValueError, "an array cannot have %zd elements", count);
    return count_up((ndt_operand[]){ndt_int(0), ndt_int(count), ndt_int(1)}, dtype, device);
}

static int parse_number(PyObject *object, void *place) {
    Argument given;
    bool is_read = argument_take(&given, object);
    *(ndt_operand *)place = given.operand;
    if (is_read && given.kind != ARGUMENT_NUMBER)
        is_read = given.kind == ARGUMENT_ARRAY && !given.operand.array->view.rank && given.dtype != NDT_STRUCT
                      ? read_only_element(given.operand.array, place)
                      : FAIL(PyExc_TypeError, "a number is needed, not %s", type_name_of(object));
    argument_drop(&given);
    return is_read;
}

static PyObject *arange(PyObject *Py_UNUSED(self), PyObject *args) {
    ndt_operand numbers[3];
    ndt_dtype dtype = NDT_STRUCT;
    ndt_device device = NDT_CPU;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&", parse_number, numbers, parse_number, numbers + 1, parse_number,
                          numbers + 2, parse_dtype, &dtype, parse_device, &device))
        return NULL;
    bool has_real = false;
    for (int i = 0; i < 3; i++) has_real |= numbers[i].kind == NDT_OPERAND_REAL;
    if (ndt_operand_real(numbers[2]) == 0)
        return PyErr_Format(PyExc_ZeroDivisionError, "arange: the step cannot be zero");
    if (dtype == NDT_STRUCT) dtype = has_real ? NDT_F64 : NDT_I64;
    return count_up(numbers, dtype, device);
}

static PyObject *full(PyObject *Py_UNUSED(self), PyObject *args) {
    Dims shape;
    PyObject *value = NULL;
    ndt_dtype dtype = NDT_F64;
    ndt_device device = NDT_CPU;
    if (!PyArg_ParseTuple(args, "O&OO&O&", parse_shape, &shape, &value, parse_dtype, &dtype, parse_device, &device))
        return NULL;
    PyObject *array = array_object(empty_array(DIMS(shape), dtype, device));
    if (array && !assign(ARRAY(array), value)) Py_CLEAR(array);
    return array;
}

static PyObject *eye(PyObject *Py_UNUSED(self), PyObject *args) {
    Py_ssize_t rows = 0, columns = 0, diagonal = 0;
    ndt_dtype dtype = NDT_F64;
    ndt_device device = NDT_CPU;
    if (!PyArg_ParseTuple(args, "nnnO&O&", &rows, &columns, &diagonal, parse_dtype, &dtype, parse_device, &device))
        return NULL;
    Work work;
    ndt_array *array = NULL;
    ndt_status status = ndt_array_eye(rows, columns, diagonal, begin(&work, dtype, device, true), &array);
    return finish(&work, status, array);
}

static PyObject *draw(PyObject *Py_UNUSED(self), PyObject *args) {
    Dims shape;
    int is_normal = 0;
    PyObject *object = NULL;
    ndt_dtype dtype = NDT_F64;
    ndt_device device = NDT_CPU;
    if (!PyArg_ParseTuple(args, "pO&OO&O&", &is_normal, parse_shape, &shape, &object, parse_dtype, &dtype, parse_device,
                          &device))
        return NULL;
    uint64_t seed = 0;
    Argument given;
    bool has_seed = argument_take(&given, object) && store_parameter(&given, NDT_U64, &seed);
    argument_drop(&given);
    if (!has_seed) return NULL;
    Work work;
    ndt_array *array = NULL;
    ndt_target target = begin(&work, dtype, device, is_long_shape(&shape));
    ndt_status status = (is_normal ? ndt_array_normal : ndt_array_uniform)(DIMS(shape), seed, target, &array);
    return finish(&work, status, array);
}

static PyObject *concat(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *tuple = NULL, *result = NULL;
    int axis = 0;
    if (!PyArg_ParseTuple(args, "O!i", &PyTuple_Type, &tuple, &axis)) return NULL;
    Py_ssize_t count = Py_SIZE(tuple), taken = 0;
    ndt_array **arrays = count < INT_MAX ? (ndt_array **)PyMem_Calloc((size_t)count + 1, sizeof *arrays) : NULL,
              *joined = NULL;
    if (!arrays) return PyErr_NoMemory();
    Work work;
    work_open(&work, NDT_CPU);
    while (taken < count && (arrays[taken] = as_array(PyTuple_GetItem(tuple, taken), NDT_STRUCT, NO_DEVICE, -1)))
        work_add(&work, arrays[taken++], false);
    if (taken == count) {
        ndt_status status = work_begin(&work, true);
        if (!status)
            status = ndt_array_concat((const ndt_array *const *)arrays, (int)count, axis, work.stream, &joined);
        result = finish(&work, status, joined);
    }
    while (taken--) ndt_array_release(arrays[taken]);
    PyMem_Free((void *)arrays);
    return result;
}

static PyObject *promote(PyObject *Py_UNUSED(self), PyObject *args) {
    unsigned dtypes = 0;
    ndt_dtype dtype = NDT_STRUCT;
    for (Py_ssize_t i = 0; i < Py_SIZE(args); i++) {
        dtype = NDT_F64;
        if (!parse_dtype(PyTuple_GetItem(args, i), &dtype)) return NULL;
        dtypes |= 1U << dtype;
    }
    return succeeded(ndt_promote(dtypes, &dtype)) ? dtype_object(dtype) : NULL;
}

PyMethodDef MAKING_FUNCTIONS[] = {
    {"asarray", asarray, METH_VARARGS}, {"from_dlpack", from_dlpack, METH_O}, {"arange", arange, METH_VARARGS},
    {"full", full, METH_VARARGS},       {"eye", eye, METH_VARARGS},           {"draw", draw, METH_VARARGS},
    {"concat", concat, METH_VARARGS},   {"promote", promote, METH_VARARGS},   {0},
};
