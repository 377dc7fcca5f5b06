// This file has what the binding's types have in common.
#include "binding.h"

bool binding_start(void) {
    return make_kernel_type() && make_op_type();
}

PyTypeObject *make_type(const char *name, int size, unsigned flags, PyType_Slot *slots) {
    PyType_Spec spec = {.name = name, .basicsize = size, .flags = Py_TPFLAGS_DEFAULT | flags, .slots = slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}

void *new_object(PyTypeObject *type) {
    return PyType_GenericAlloc(type, 0);
}

void free_object(void *object) {
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF((PyObject *)type);
}

PyObject *find_attribute(PyObject *object, const char *name) {
    PyObject *key = PyUnicode_InternFromString(name), *value = key ? PyObject_GetAttr(object, key) : NULL;
    Py_XDECREF(key);
    if (!value) PyErr_Clear();
    return value;
}

const char *type_name_of(PyObject *object) {
    static PyObject *kept;
    Py_XDECREF(kept);
    kept = PyType_GetName(Py_TYPE(object));
    const char *name = kept ? PyUnicode_AsUTF8AndSize(kept, NULL) : NULL;
    return name ? name : "this object";
}

PyObject *call_with_tuple(PyObject *self, PyObject *args, PyObject *keywords) {
    Py_ssize_t count = Py_SIZE(args), named = keywords ? PyDict_Size(keywords) : 0, position = 0;
    if (count + named > NDT_MOST_PARAMS)
        return PyErr_Format(PyExc_TypeError, "%zd arguments are too many", count + named);
    PyObject *items[NDT_MOST_PARAMS], *names = PyTuple_New(named);
    if (!names) return NULL;
    for (Py_ssize_t i = 0; i < count; i++) items[i] = PyTuple_GetItem(args, i);
    PyObject *key = NULL;
    for (Py_ssize_t i = 0; i < named && PyDict_Next(keywords, &position, &key, &items[count + i]); i++)
        PyTuple_SetItem(names, i, Py_NewRef(key));
    PyObject *result = ((Callable *)self)->call(self, items, (size_t)count, named ? names : NULL);
    Py_DECREF(names);
    return result;
}

// Returns the index of a keyword in `names`, or -1. Names are nearly always interned, so their addresses are compared
// first.
static Py_ssize_t place_of(PyObject *key, PyObject *names, PyObject *extra) {
    for (int is_thorough = 0; is_thorough < 2 && (!is_thorough || PyUnicode_Check(key)); is_thorough++) {
        for (Py_ssize_t i = Py_SIZE(names) - !extra; i >= 0; i--) {
            PyObject *name = i == Py_SIZE(names) ? extra : PyTuple_GetItem(names, i);
            if (key == name || (is_thorough && !PyUnicode_Compare(key, name))) return i;
        }
    }
    return -1;
}

bool place_arguments(PyObject *callee, PyObject *names, Py_ssize_t most_positional, PyObject *const *args,
                     Py_ssize_t count, PyObject *keywords, PyObject *extra, PyObject **placed) {
    if (count > most_positional)
        return FAIL(PyExc_TypeError, "%U takes %zd positional argument%s, not %zd", callee, most_positional,
                    most_positional == 1 ? "" : "s", count);
    for (Py_ssize_t i = 0; i <= Py_SIZE(names); i++) placed[i] = i < count ? args[i] : NULL;
    for (Py_ssize_t k = 0; keywords && k < Py_SIZE(keywords); k++) {
        PyObject *key = PyTuple_GetItem(keywords, k);
        Py_ssize_t i = place_of(key, names, extra);
        if (i < 0) return FAIL(PyExc_TypeError, "%U has no parameter %R", callee, key);
        if (placed[i]) return FAIL(PyExc_TypeError, "%U: %R is given twice", callee, key);
        placed[i] = args[count + k];
    }
    return true;
}
