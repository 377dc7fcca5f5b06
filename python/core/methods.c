// This file has Array's constructor, and its methods that give views and copies.
#include "core.h"

#define PARSE(format, ...) PyArg_ParseTupleAndKeywords(args, keywords, format, names, __VA_ARGS__)

static PyObject *view_object(ndt_status status, ndt_array *const *view) {
    return succeeded(status) ? array_object(*view) : NULL;
}

static bool check_strides(const Dims *shape, const Dims *strides) {
    return strides->count < 0 || strides->count == shape->count ||
           FAIL(PyExc_ValueError, "the shape has %d axes, and there are %d strides", shape->count, strides->count);
}

PyObject *array_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords) {
    static char *names[] = {"buffer", "shape", "strides", "offset", NULL};
    PyObject *buffer = NULL;
    Dims shape, strides = {-1};
    Py_ssize_t offset = 0;
    ndt_array *array = NULL;
    if (!PARSE("O!O&|O&n:Array", BufferType, &buffer, parse_shape, &shape, parse_axes, &strides, &offset) ||
        !check_strides(&shape, &strides))
        return NULL;
    return view_object(ndt_array_create(ARRAY(buffer)->buffer, ARRAY(buffer)->view.dtype, DIMS(shape),
                                        strides.count < 0 ? NULL : strides.items, offset, &array),
                       &array);
}

static PyObject *as_strided(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"shape", "strides", "offset", NULL};
    Dims shape, strides;
    Py_ssize_t offset = 0;
    ndt_array *view = NULL;
    if (!PARSE("O&O&|n:as_strided", parse_shape, &shape, parse_shape, &strides, &offset) ||
        !check_strides(&shape, &strides))
        return NULL;
    return view_object(ndt_array_as_strided(ARRAY(self), DIMS(shape), strides.items, offset, &view), &view);
}

// Unwraps a lone argument, so that f(2, 3) and f((2, 3)) are the same.
static PyObject *spread(PyObject *args) {
    return Py_SIZE(args) == 1 ? PyTuple_GetItem(args, 0) : args;
}

static PyObject *transpose(PyObject *self, PyObject *args) {
    Dims axes = {-1};
    ndt_array *view = NULL;
    if (args && Py_SIZE(args) && !parse_axes(spread(args), &axes)) return NULL;
    return view_object(ndt_array_permute(ARRAY(self), DIMS(axes), &view), &view);
}

static PyObject *get_transpose(PyObject *self, void *Py_UNUSED(unused)) {
    return transpose(self, NULL);
}

static PyObject *get_matrix_transpose(PyObject *self, void *Py_UNUSED(unused)) {
    Dims axes = {ARRAY(self)->view.rank};
    ndt_array *view = NULL;
    if (axes.count < 2) return PyErr_Format(PyExc_ValueError, "a matrix transpose with ndim < 2 is undefined");
    for (int axis = 0; axis < axes.count; axis++)
        axes.items[axis] = axis < axes.count - 2 ? axis : 2 * axes.count - 3 - axis;
    return view_object(ndt_array_permute(ARRAY(self), DIMS(axes), &view), &view);
}

#define VIEW_METHOD(name, format, keyword, parse)                                                                      \
    static PyObject *name(PyObject *self, PyObject *args, PyObject *keywords) {                                        \
        static char *names[] = {keyword, NULL};                                                                        \
        Dims dims = {-1};                                                                                              \
        ndt_array *view = NULL;                                                                                        \
        if (!PARSE(format ":" #name, parse, &dims)) return NULL;                                                       \
        return view_object(ndt_array_##name(ARRAY(self), DIMS(dims), &view), &view);                                   \
    }

VIEW_METHOD(squeeze, "|O&", "axis", parse_axes)
VIEW_METHOD(unsqueeze, "O&", "axis", parse_shape)
VIEW_METHOD(flip, "|O&", "axis", parse_axes)
VIEW_METHOD(broadcast_to, "O&", "shape", parse_shape)

static ndt_status begin_on(Work *work, const ndt_array *array, bool is_long_work) {
    work_open(work, NDT_CPU);
    work_add(work, array, false);
    return work_begin(work, is_long_work);
}

static PyObject *reshape(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"copy", NULL};
    Dims shape;
    int copy = -1;
    PyObject *none = PyTuple_New(0);
    bool is_parsed = none && PyArg_ParseTupleAndKeywords(none, keywords, "|O&:reshape", names, parse_choice, &copy);
    Py_XDECREF(none);
    if (!is_parsed || !parse_shape(spread(args), &shape)) return NULL;
    const ndt_array *array = ARRAY(self);
    ndt_array *result = NULL, *packed = NULL;
    if (copy > 0 && !(array = packed = convert_array(array, array->view.dtype, array->view.device))) return NULL;
    Work work;
    ndt_status status = begin_on(&work, array, is_long(&array->view) && !ndt_view_is_packed(&array->view));
    if (!status) status = ndt_array_reshape(array, DIMS(shape), work.stream, &result);
    if (!status && !copy && result->buffer != array->buffer) status = NDT_REFUSE("this shape needs a copy");
    PyObject *reshaped = finish(&work, status, result);
    ndt_array_release(packed);
    return reshaped;
}

static PyObject *broadcast_axes(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"shape", "reduced_axes", NULL};
    Dims shape, reduced = {-1};
    if (!PARSE("O&O&:broadcast_axes", parse_shape, &shape, parse_axes, &reduced)) return NULL;
    Work work;
    ndt_array *result = NULL;
    ndt_status status = begin_on(&work, ARRAY(self), true);
    if (!status) status = ndt_array_broadcast_axes(ARRAY(self), DIMS(shape), DIMS(reduced), work.stream, &result);
    return finish(&work, status, result);
}

static PyObject *take(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"indices", "axis", NULL};
    PyObject *given = NULL, *along = Py_None;
    int axis = 0;
    if (!PARSE("O|O:take", &given, &along) || (along != Py_None && !PyArg_Parse(along, "i", &axis))) return NULL;
    bool is_list = PyList_Check(given) || PyTuple_Check(given) || PyRange_Check(given) || PyLong_Check(given);
    bool is_empty = is_list && !PyLong_Check(given) && !PyObject_IsTrue(given);
    ndt_dtype dtype = is_empty ? NDT_I64 : NDT_STRUCT;
    ndt_device device = is_list ? ARRAY(self)->view.device : NO_DEVICE;
    ndt_array *indices = as_array(given, dtype, device, -1);
    ndt_array *flat = NULL, *result = NULL;
    if (!indices) return NULL;
    Work work;
    work_open(&work, NDT_CPU);
    work_add(&work, ARRAY(self), false);
    work_add(&work, indices, !is_array(given));
    ndt_status status = work_begin(&work, true);
    if (!status && along == Py_None) status = ndt_array_reshape(ARRAY(self), NDT_DIMS(-1), work.stream, &flat);
    if (!status) status = ndt_array_take(flat ? flat : ARRAY(self), indices, axis, work.stream, &result);
    PyObject *taken = finish(&work, status, result);
    ndt_array_release(flat), ndt_array_release(indices);
    return taken;
}

static PyObject *converted(PyObject *self, ndt_dtype dtype, ndt_device device, bool copy) {
    const ndt_view *view = &ARRAY(self)->view;
    if (!copy && dtype == view->dtype && device == view->device) return Py_NewRef(self);
    return array_object(convert_array(ARRAY(self), dtype, device));
}

static PyObject *astype(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"dtype", "copy", "device", NULL};
    ndt_dtype dtype = NDT_F64;
    ndt_device device = ARRAY(self)->view.device;
    int copy = 1;
    return PARSE("O&|$pO&:astype", parse_dtype, &dtype, &copy, parse_device, &device)
               ? converted(self, dtype, device, copy)
               : NULL;
}

static PyObject *to(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"device", NULL};
    ndt_device device = ARRAY(self)->view.device;
    return PARSE("O&:to", parse_device, &device) ? converted(self, ARRAY(self)->view.dtype, device, false) : NULL;
}

static PyObject *copy(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return converted(self, ARRAY(self)->view.dtype, ARRAY(self)->view.device, true);
}

static PyObject *fill(PyObject *self, PyObject *value) {
    return assign(ARRAY(self), value) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *format(PyObject *self, PyObject *specifier) {
    PyObject *plain = ARRAY(self)->view.rank ? PyObject_Repr(self) : array_item(self, NULL);
    PyObject *text = plain ? PyObject_Format(plain, specifier) : NULL;
    Py_XDECREF(plain);
    return text;
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    const ndt_view *view = &ARRAY(self)->view;
    ndt_array *packed = convert_array(ARRAY(self), view->dtype, view->device);
    PyObject *buffer = packed ? buffer_of(packed) : NULL;
    ndt_array_release(packed);
    return buffer ? Py_BuildValue("O(NN)", ArrayType, buffer, tuple_of(view->shape, view->rank)) : NULL;
}

// As in NumPy, the imaginary part of a real array is read-only zeros.
static PyObject *get_part(PyObject *self, void *is_imag) {
    const ndt_view *own = &ARRAY(self)->view;
    ndt_array *view = NULL;
    if (ndt_is_complex(own->dtype))
        return view_object((is_imag ? ndt_array_imag : ndt_array_real)(ARRAY(self), &view), &view);
    if (!is_imag) return Py_NewRef(self);
    PyObject *number = PyLong_FromLong(0);
    ndt_array *zero = number ? array_from_nested(number, own->dtype, own->device) : NULL;
    PyObject *zeros = zero ? view_object(ndt_array_broadcast_to(zero, NDT_SHAPE_OF(own), &view), &view) : NULL;
    ndt_array_release(zero);
    Py_XDECREF(number);
    return zeros;
}

static int set_part(PyObject *self, PyObject *value, void *is_imag) {
    PyObject *part = value ? get_part(self, is_imag) : PyErr_Format(PyExc_AttributeError, "a part cannot be deleted");
    bool is_set = part && assign(ARRAY(part), value);
    Py_XDECREF(part);
    return is_set ? 0 : -1;
}

static PyObject *get_data(PyObject *self, void *Py_UNUSED(unused)) {
    return buffer_of(ARRAY(self));
}

// With this priority NumPy's scalars leave an operator to ndt. NumPy's arrays do not, so `numpy_array += ndt_array`
// works in place.
static PyObject *get_priority(PyObject *Py_UNUSED(self), void *Py_UNUSED(unused)) {
    return PyFloat_FromDouble(-1);
}

#define WITH_KEYWORDS(function) METHOD(function), METH_VARARGS | METH_KEYWORDS

const PyMethodDef ARRAY_METHODS[] = {
    {"from_iterable", WITH_KEYWORDS(array_from_iterable) | METH_CLASS,
     "from_iterable($type, data, dtype=None, device='cpu')\n--\n\nA new array from nested iterables."},
    {"empty", WITH_KEYWORDS(array_empty) | METH_CLASS,
     "empty($type, numel, dtype=None, device='cpu')\n--\n\nSo many elements, or that shape, not set."},
    {"arange", WITH_KEYWORDS(array_arange) | METH_CLASS,
     "arange($type, numel, dtype=None, device='cpu')\n--\n\n0, 1, 2 and so on."},
    {"reshape", WITH_KEYWORDS(reshape), "reshape($self, *shape, copy=None)\n--\n\nA view where NumPy would give one."},
    {"transpose", transpose, METH_VARARGS, "transpose($self, *axes)\n--\n\nWith no axes, reverses them."},
    {"squeeze", WITH_KEYWORDS(squeeze), "squeeze($self, axis=None)\n--\n\nDrops axes of length 1."},
    {"unsqueeze", WITH_KEYWORDS(unsqueeze), "unsqueeze($self, axis)\n--\n\nAdds axes of length 1."},
    {"flip", WITH_KEYWORDS(flip), "flip($self, axis=None)\n--\n\nA view in reverse order."},
    {"broadcast_to", WITH_KEYWORDS(broadcast_to), "broadcast_to($self, shape)\n--\n\nA read-only view."},
    {"as_strided", WITH_KEYWORDS(as_strided),
     "as_strided($self, shape, strides, offset=0)\n--\n\nAny view inside the buffer. The offset is from this array's "
     "first element."},
    {"broadcast_axes", WITH_KEYWORDS(broadcast_axes),
     "broadcast_axes($self, shape, reduced_axes)\n--\n\nUndoes a reduction's loss of axes."},
    {"take", WITH_KEYWORDS(take), "take($self, indices, axis=None)\n--\n\nThe elements at those positions."},
    {"astype", WITH_KEYWORDS(astype),
     "astype($self, dtype, *, copy=True, device=None)\n--\n\nThe elements, converted."},
    {"to", WITH_KEYWORDS(to), "to($self, device)\n--\n\nThis array if it is on that device, or else a copy there."},
    {"to_device", WITH_KEYWORDS(to), "to_device($self, device)\n--\n\nThe array API's name for `to`."},
    {"fill", fill, METH_O, "fill($self, value, /)\n--\n\nSets every element."},
    {"item", array_item, METH_NOARGS, "item($self)\n--\n\nThe only element, as a number."},
    {"__complex__", array_to_complex, METH_NOARGS},
    {"__copy__", copy, METH_NOARGS},
    {"__deepcopy__", copy, METH_O},
    {"__format__", format, METH_O},
    {"__reduce__", reduce, METH_NOARGS},
    {0},
};

const PyGetSetDef ARRAY_ATTRIBUTES[] = {
    {"T", get_transpose, NULL, "A view with the axes reversed."},
    {"mT", get_matrix_transpose, NULL, "A view with the last two axes swapped."},
    {"real", get_part, set_part, "A view of the real parts."},
    {"imag", get_part, set_part, "A view of the imaginary parts.", "imag"},
    {"data", get_data, NULL, "The Buffer that holds the elements."},
    {"__array_priority__", get_priority},
    {0},
};
