// What the binding's types have in common.
#include "binding.h"

bool binding_start(void) {
    return make_kernel_type() && make_op_type();
}

PyTypeObject *make_type(const char *name, int size, unsigned flags, PyType_Slot *slots) {
    return (PyTypeObject *)PyType_FromSpec(&(PyType_Spec){name, size, 0, Py_TPFLAGS_DEFAULT | flags, slots});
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

bool place_arguments(PyObject *callee, PyObject *names, Py_ssize_t most_positional, PyObject *args, PyObject *keywords,
                     const char *extra, PyObject **placed) {
    Py_ssize_t count = Py_SIZE(names), given = Py_SIZE(args), position = 0;
    if (given > most_positional)
        return FAIL(PyExc_TypeError, "%U takes %zd positional argument%s, not %zd", callee, most_positional,
                    most_positional == 1 ? "" : "s", given);
    for (Py_ssize_t i = 0; i <= count; i++) placed[i] = i < given ? PyTuple_GetItem(args, i) : NULL;
    for (PyObject *key, *value; keywords && PyDict_Next(keywords, &position, &key, &value);) {
        if (!PyUnicode_Check(key)) return FAIL(PyExc_TypeError, "%U: keywords must be strings", callee);
        Py_ssize_t i = extra && !PyUnicode_CompareWithASCIIString(key, extra) ? count : -1;
        for (Py_ssize_t k = 0; i < 0 && k < count; k++)
            if (!PyUnicode_Compare(key, PyTuple_GetItem(names, k))) i = k;
        if (i < 0) return FAIL(PyExc_TypeError, "%U has no parameter %R", callee, key);
        if (placed[i]) return FAIL(PyExc_TypeError, "%U: %R is given twice", callee, key);
        placed[i] = value;
    }
    return true;
}
