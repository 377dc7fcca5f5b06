// This file turns libndt's statuses into Python's exceptions.
#include "binding.h"

#include <ctype.h>

PyObject *CompileError, *AxisError;

static PyObject *text_of(const char *message) {
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
}

// A kernel's message is "FILE:LINE: Exception: text". This function returns the built-in exception that it names, or
// NULL.
static PyObject *kernel_exception(const char *message) {
    const char *name = message;
    while ((name = strstr(name, ": ")) && !(name > message && isdigit((unsigned char)name[-1]))) name++;
    if (!name) return NULL;
    name += strlen(": ");
    const char *end = name + strcspn(name, ":");
    PyObject *key = PyUnicode_DecodeUTF8(name, end - name, "replace");
    PyObject *type = key ? PyDict_GetItem(PyEval_GetBuiltins(), key) : NULL;
    Py_XDECREF(key);
    if (!type || !PyExceptionClass_Check(type) || !PyErr_GivenExceptionMatches(type, PyExc_Exception)) return NULL;
    PyObject *place = PyUnicode_DecodeUTF8(message, name - 2 - message, "replace");
    PyObject *shorter = place ? PyUnicode_FromFormat("%U%s", place, end) : NULL;
    PyObject *exception = shorter ? PyObject_CallFunctionObjArgs(type, shorter, NULL) : NULL;
    Py_XDECREF(place), Py_XDECREF(shorter);
    PyErr_Clear();
    return exception;
}

static PyObject *exception_type(ndt_status status) {
    PyObject *refusals[] = {[NDT_BAD_VALUE] = PyExc_ValueError,
                            [NDT_BAD_TYPE] = PyExc_TypeError,
                            [NDT_BAD_INDEX] = PyExc_IndexError,
                            [NDT_BAD_AXIS] = AxisError ? AxisError : PyExc_ValueError,
                            [NDT_BAD_RANGE] = PyExc_OverflowError};
    switch (status) {
    case NDT_ERROR_ARGUMENT: return refusals[ndt_last_refusal()];
    case NDT_ERROR_MEMORY: return PyExc_MemoryError;
    case NDT_ERROR_FILE: return PyExc_OSError;
    case NDT_ERROR_COMPILE: return CompileError ? CompileError : PyExc_RuntimeError;
    default: return PyExc_RuntimeError;
    }
}

bool succeeded(ndt_status status) {
    if (!status) return true;
    bool may_be_kernels = status == NDT_ERROR_KERNEL || status == NDT_ERROR_MEMORY;
    PyObject *exception = may_be_kernels ? kernel_exception(ndt_error_message()) : NULL;
    PyObject *type = exception ? (PyObject *)Py_TYPE(exception) : exception_type(status);
    if (!exception) exception = text_of(ndt_error_message());
    if (exception) PyErr_SetObject(type, exception);
    Py_XDECREF(exception);
    return false;
}

bool blame(PyObject *callee, const char *param) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (!traceback && (type == PyExc_TypeError || type == PyExc_ValueError || type == PyExc_OverflowError ||
                       type == PyExc_BufferError)) {
        PyErr_Format(type, "%U: '%s': %S", callee, param, value);
        Py_DECREF(type), Py_DECREF(value);
        return false;
    }
    // Another library's exception keeps its message, and gains a note.
    Py_XDECREF(PyObject_CallMethod(value, "add_note", "N", PyUnicode_FromFormat("in '%s' of %U", param, callee)));
    PyErr_Restore(type, value, traceback);
    return false;
}
