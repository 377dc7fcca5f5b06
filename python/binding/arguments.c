// This file finds the number or the array in a Python object, and copies nothing.
#include "binding.h"

#include <math.h>

// This buffer stands for any memory that a call only borrows. Its spare holder keeps a view from releasing it.
static ndt_buffer borrowed = {.holders = 2};

static bool take_integer(Argument *argument, PyObject *object) {
    int overflow = 0;
    argument->operand = ndt_int(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (!overflow) return true;
    argument->operand = ndt_uint(PyLong_AsUnsignedLongLong(object));
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    argument->is_huge = true;
    argument->operand = ndt_real(PyLong_AsDouble(object));
    return !PyErr_Occurred();
}

static bool take_number(Argument *argument, PyObject *object) {
    argument->kind = ARGUMENT_NUMBER;
    for (ndt_dtype dtype = NDT_I8; !PyFloat_CheckExact(object) && !PyLong_CheckExact(object) && dtype <= NDT_C128;
         dtype++)
        if ((PyObject *)Py_TYPE(object) == dtype_objects[dtype]) argument->dtype = dtype;
    if (!PyFloat_CheckExact(object) && PyFloat_Check(object) && is_numpy_scalar(object)) argument->dtype = NDT_F64;
    bool is_complex = !PyFloat_CheckExact(object) && !PyLong_Check(object) && PyComplex_Check(object);
    if (is_complex && !PyComplex_CheckExact(object) && is_numpy_scalar(object)) argument->dtype = NDT_C128;
    if (is_complex)
        argument->operand = ndt_complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
    else if (PyBool_Check(object) || !PyLong_Check(object))
        argument->operand = PyBool_Check(object) ? ndt_bool(object == Py_True) : ndt_real(PyFloat_AsDouble(object));
    else if (!take_integer(argument, object))
        return false;
    if (argument->dtype != NDT_STRUCT) argument->operand = ndt_typed(argument->operand, argument->dtype);
    return true;
}

static bool view_of_buffer(const Py_buffer *lent, ndt_view *view) {
    const char *format = lent->format ? lent->format : "B";
    view->data = lent->buf;
    view->dtype = dtype_of_format(format, lent->itemsize);
    view->device = NDT_CPU;
    view->read_only = lent->readonly;
    view->rank = lent->ndim;
    if (view->dtype == NDT_STRUCT && (!strstr(format, "T{") || lent->itemsize < 1))
        return FAIL(PyExc_TypeError,
                    "its elements, of the format '%s', are not numbers of any dtype in this machine's byte order",
                    format);
    if (lent->ndim > NDT_MAX_RANK) return FAIL(PyExc_ValueError, "an array can have at most %d axes", NDT_MAX_RANK);
    bool is_aligned = view->dtype == NDT_STRUCT || !((uintptr_t)lent->buf & (uintptr_t)(lent->itemsize - 1));
    for (int64_t axis = lent->ndim - 1, packed = 1; axis >= 0; packed *= view->shape[axis--]) {
        view->shape[axis] = lent->shape[axis];
        view->strides[axis] = lent->strides ? lent->strides[axis] / lent->itemsize : packed;
        is_aligned &=
            !lent->strides || view->shape[axis] < 2 || view->strides[axis] * lent->itemsize == lent->strides[axis];
        if (view->shape[axis] > NDT_LONGEST_AXIS)
            return FAIL(PyExc_ValueError, "an axis of %zd is too long", lent->shape[axis]);
    }
    if (!is_aligned && !lent->len) view->data = NULL;
    return is_aligned || !lent->len ||
           FAIL(PyExc_ValueError, "its elements are not aligned to their size; pass a copy");
}

static bool take_buffer(Argument *argument) {
    ndt_view *view = &argument->local.view;
    if (!check_numpy_object(argument->object, &argument->lent) || !view_of_buffer(&argument->lent, view)) return false;
    argument->dtype = view->dtype;
    argument->local.buffer = &borrowed;
    // NumPy's scalars lend their bytes too.
    bool is_scalar = !view->rank && view->read_only && view->dtype != NDT_STRUCT &&
                     !PyObject_HasAttrString(argument->object, "__dlpack__") && !PyMemoryView_Check(argument->object);
    argument->kind = is_scalar ? ARGUMENT_NUMBER : ARGUMENT_ARRAY;
    argument->operand =
        is_scalar ? ndt_typed(load_number(view->dtype, view->data), view->dtype) : ndt_of(&argument->local);
    return true;
}

static bool take_array(Argument *argument, const ndt_array *array) {
    argument->kind = ARGUMENT_ARRAY;
    argument->operand = (ndt_operand){NDT_OPERAND_ARRAY, array};
    argument->dtype = array->view.dtype;
    return true;
}

bool argument_take(Argument *argument, PyObject *object) {
    argument->object = object;
    argument->kind = ARGUMENT_OTHER;
    argument->dtype = NDT_STRUCT;
    argument->is_huge = argument->is_foreign = false;
    argument->owned = NULL;
    argument->lent.obj = NULL;
    if (is_array(object)) return take_array(argument, ARRAY(object));
    if (view_of_numpy(object, &argument->local.view)) {
        argument->local.buffer = &borrowed;
        return take_array(argument, &argument->local);
    }
    if (PyLong_Check(object) || PyFloat_Check(object)) return take_number(argument, object);
    if (PyTuple_Check(object) || PyList_CheckExact(object) || PyUnicode_Check(object) || object == Py_None) return true;
    if (PyComplex_Check(object)) return take_number(argument, object);
    if (BufferType && PyObject_TypeCheck(object, BufferType)) return take_array(argument, ARRAY(object));
    if (PyObject_CheckBuffer(object)) {
        if (!PyObject_GetBuffer(object, &argument->lent, PyBUF_RECORDS_RO)) return take_buffer(argument);
        argument->lent.obj = NULL;
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        bool has_other_way = PyObject_HasAttrString(object, "__dlpack__");
        PyErr_Restore(type, value, traceback);
        if (!has_other_way) return false;
        PyErr_Clear();
    }
    if (!import_dlpack(object, &argument->owned)) return false;
    if (argument->owned) take_array(argument, argument->owned);
    argument->is_foreign = argument->owned;
    return true;
}

void argument_drop(Argument *argument) {
    if (argument->lent.obj) PyBuffer_Release(&argument->lent);
    if (!argument->owned) return;
    PyObject *type, *value, *traceback; // Another library's deleter may run Python code.
    PyErr_Fetch(&type, &value, &traceback);
    ndt_array_release(argument->owned);
    PyErr_Restore(type, value, traceback);
}

// Releases a borrowed buffer. Any thread may call this, and so may a library that is unloaded after Python has ended.
static void give_back(void *lent) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        PyBuffer_Release(lent);
        PyGILState_Release(state);
    }
    free(lent);
}

PyObject *lender_of(const ndt_array *array) {
    return array->buffer->release == give_back ? ((Py_buffer *)array->buffer->context)->obj : NULL;
}

ndt_array *argument_keep(Argument *argument) {
    const ndt_array *given = argument->operand.array;
    ndt_array *array = NULL;
    if (given != &argument->local)
        return (!argument->is_foreign || hold_tensor(given)) && succeeded(ndt_array_share(given, &given->view, &array))
                   ? array
                   : NULL;
    ndt_view view;
    // The buffer is requested again, because a Py_buffer may point into itself and so cannot be moved.
    Py_buffer *lent = malloc(sizeof *lent);
    if (!lent || PyObject_GetBuffer(argument->object, lent, PyBUF_RECORDS_RO)) {
        if (!lent) PyErr_NoMemory();
        free(lent);
        return NULL;
    }
    bool is_kept = view_of_buffer(lent, &view) &&
                   (view.dtype != NDT_STRUCT || FAIL(PyExc_TypeError, "only a kernel takes an array of structs")) &&
                   succeeded(ndt_array_wrap(&view, give_back, lent, &array));
    if (!is_kept) give_back(lent);
    return array;
}

bool store_number(const Argument *number, ndt_dtype dtype, void *place) {
    if (number->is_huge && dtype != NDT_BOOL && !ndt_is_inexact(dtype))
        return FAIL(PyExc_OverflowError, "%R is out of range for %s", number->object, ndt_dtypes[dtype].name);
    return succeeded(ndt_operand_store(number->operand, dtype, place));
}

// Stores an object that converts itself to a number, such as a Fraction.
static bool store_by_protocol(PyObject *object, ndt_dtype dtype, void *place) {
    bool is_real = ndt_is_inexact(dtype);
    if (!PyIndex_Check(object) && !(is_real && PyType_GetSlot(Py_TYPE(object), Py_nb_float)))
        return FAIL(PyExc_TypeError, "it takes %s, not %s", ndt_dtypes[dtype].name, type_name_of(object));
    PyObject *plain = is_real ? PyNumber_Float(object) : PyNumber_Index(object);
    Argument number;
    bool is_stored = plain && argument_take(&number, plain) && store_parameter(&number, dtype, place);
    Py_XDECREF(plain);
    return is_stored;
}

static bool holds_real(ndt_dtype dtype, double real) {
    return !isfinite(real) || fabs(real) < 65504 || isfinite(ndt_round_real(dtype, real));
}

bool store_parameter(const Argument *argument, ndt_dtype dtype, void *place) {
    const char *name = ndt_dtypes[dtype].name;
    ndt_operand number = argument->operand;
    if (argument->kind == ARGUMENT_OTHER) return store_by_protocol(argument->object, dtype, place);
    if (argument->kind == ARGUMENT_ARRAY) {
        if (number.array->view.rank || argument->dtype == NDT_STRUCT)
            return FAIL(PyExc_TypeError, "it takes one %s, not an array", name);
        if (!read_only_element(number.array, &number)) return false;
    }
    if (number.kind == NDT_OPERAND_COMPLEX && !ndt_is_complex(dtype))
        return FAIL(PyExc_TypeError, "it takes %s, not a complex number", name);
    if (ndt_is_inexact(dtype)) {
        ndt_dtype part = ndt_part_dtype(dtype);
        ndt_operand_store(number, dtype, place);
        if (holds_real(part, ndt_operand_real(number)) && holds_real(part, ndt_operand_imag(number))) return true;
    } else if (!argument->is_huge) {
        if (number.kind == NDT_OPERAND_REAL) return FAIL(PyExc_TypeError, "it takes %s, not a float", name);
        ndt_store_integer(dtype, place, ndt_operand_integer(number));
        if (ndt_dtype_holds(dtype, ndt_operand_integer(number))) return true;
    }
    return FAIL(PyExc_OverflowError, "%S is out of range for %s", argument->object, name);
}
