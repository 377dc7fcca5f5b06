// This file reads dtypes, devices and shapes in the forms that users write them.
#include "binding.h"

static bool means_the_same_to_numpy(PyObject *name) {
    static const char *const clashes[][3] = {
        {"i8", "int64", "int8"}, {"u8", "uint64", "uint8"}, {"float", "float64", "float32"}};
    for (int i = 0; i < 3; i++)
        if (!PyUnicode_CompareWithASCIIString(name, clashes[i][0]))
            return FAIL(PyExc_TypeError, "the dtype %R is ambiguous, since to NumPy it is %s; write '%s' or '%s'", name,
                        clashes[i][1], clashes[i][2], clashes[i][1]);
    return true;
}

// NumPy's and PyTorch's dtypes are recognised by how they print, and NumPy's scalar types by their names.
int parse_dtype(PyObject *object, void *dtype) {
    if (object == Py_None) return 1;
    if (PyUnicode_Check(object) && !means_the_same_to_numpy(object)) return 0;
    ndt_dtype found = NDT_STRUCT;
    if (object == (PyObject *)&PyFloat_Type) found = NDT_F64;
    if (object == (PyObject *)&PyComplex_Type) found = NDT_C128;
    if (object == (PyObject *)&PyLong_Type) found = NDT_I64;
    for (ndt_dtype each = NDT_BOOL; each <= NDT_C128; each++)
        if (object == dtype_objects[each]) found = each;
    if (found == NDT_STRUCT) {
        PyObject *name = PyType_Check(object) ? PyType_GetName((PyTypeObject *)object) : PyObject_Str(object);
        Py_ssize_t length = 0;
        const char *text = name ? PyUnicode_AsUTF8AndSize(name, &length) : NULL;
        if (text && strlen(text) == (size_t)length && (length > 1 || PyUnicode_Check(object)))
            found = dtype_named(text);
        Py_XDECREF(name);
        if (!text) return 0;
    }
    if (found == NDT_STRUCT)
        return FAIL(
            PyExc_TypeError,
            "%R is not a dtype; use an object such as ndt.f32, a name such as 'float32', or a typecode such as 'f'",
            object);
    *(ndt_dtype *)dtype = found;
    return 1;
}

int parse_device(PyObject *object, void *device) {
    if (object == Py_None) return 1;
    PyObject *name = PyObject_Str(object); // PyTorch's devices print as their names.
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    const ndt_device_api *cuda = NULL;
    char current[32] = "cuda";
    int gpu = 0;
    if (text && !strncmp(text, "cuda:", 5) && !ndt_cuda_open(&cuda) && !cuda->current(&gpu))
        PyOS_snprintf(current, sizeof current, "cuda:%d", gpu);
    bool is_cpu = text && !strcmp(text, "cpu"), is_gpu = text && (!strcmp(text, "gpu") || !strcmp(text, current));
    Py_XDECREF(name);
    if (is_cpu || is_gpu) *(ndt_device *)device = is_gpu;
    if (is_cpu || is_gpu || !text) return text != NULL;
    return FAIL(PyExc_ValueError, "a device is 'cpu', 'cuda' or 'gpu' for the current GPU, not %R", object);
}

static bool add_dim(Dims *dims, PyObject *item) {
    if (dims->count == NDT_MAX_RANK) return FAIL(PyExc_ValueError, "an array can have at most %d axes", NDT_MAX_RANK);
    return (dims->items[dims->count++] = PyNumber_AsSsize_t(item, PyExc_ValueError)) != -1 || !PyErr_Occurred();
}

int parse_shape(PyObject *object, void *place) {
    Dims *dims = place;
    dims->count = 0;
    PyObject *iterator = PyLong_Check(object) ? NULL : PyObject_GetIter(object);
    if (!iterator) {
        PyErr_Clear();
        return add_dim(dims, object);
    }
    for (PyObject *item; !PyErr_Occurred() && (item = PyIter_Next(iterator)); Py_DECREF(item)) add_dim(dims, item);
    Py_DECREF(iterator);
    return !PyErr_Occurred();
}

int parse_axes(PyObject *object, void *dims) {
    return object == Py_None || parse_shape(object, dims);
}

int parse_choice(PyObject *object, void *choice) {
    return (*(int *)choice = object == Py_None ? -1 : PyObject_IsTrue(object)) >= 0 || object == Py_None;
}
