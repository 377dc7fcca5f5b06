// This file implements NumPy's basic indexing, and assignment through it.
#include "core.h"

enum { MOST_SUBSCRIPTS = 2 * NDT_MAX_RANK + 1 };

static bool read_subscript(PyObject *item, ndt_subscript *subscript) {
    *subscript = (ndt_subscript){.kind = NDT_AT};
    if (item == Py_None) subscript->kind = NDT_NEW_AXIS;
    if (item == Py_Ellipsis) subscript->kind = NDT_ELLIPSIS;
    if (subscript->kind != NDT_AT) return true;
    if (PySlice_Check(item)) {
        Py_ssize_t start = 0, stop = 0, step = 0;
        if (PySlice_Unpack(item, &start, &stop, &step)) return false;
        // NDT_NONE is the lowest integer and means that a bound is left out, so a bound with that value moves up by
        // one.
        *subscript = (ndt_subscript){
            .kind = NDT_SLICE, .start = start + (start == NDT_NONE), .stop = stop + (stop == NDT_NONE), .step = step};
        return true;
    }
    PyObject *index = PyBool_Check(item) ? NULL : PyNumber_Index(item);
    if (!index) {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_TypeError)) return false;
        PyErr_Clear();
        return FAIL(PyExc_IndexError,
                    "an index is made of integers, slices, ... and None, not %s; take and where select by arrays",
                    type_name_of(item));
    }
    subscript->start = PyNumber_AsSsize_t(index, PyExc_IndexError);
    Py_DECREF(index);
    return !PyErr_Occurred();
}

// `is_element` says that the index is one integer for each axis.
static ndt_array *view_at(const ndt_array *array, PyObject *index, bool *is_element) {
    ndt_subscript items[MOST_SUBSCRIPTS];
    bool is_tuple = PyTuple_Check(index);
    Py_ssize_t count = is_tuple ? Py_SIZE(index) : 1;
    if (count > MOST_SUBSCRIPTS) return (void *)PyErr_Format(PyExc_IndexError, "%zd indices are too many", count);
    *is_element = count == array->view.rank;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_subscript(is_tuple ? PyTuple_GetItem(index, i) : index, &items[i])) return NULL;
        *is_element &= items[i].kind == NDT_AT;
    }
    ndt_array *view = NULL;
    return succeeded(ndt_array_index(array, items, (int)count, &view)) ? view : NULL;
}

// A single element is a copy, as a NumPy scalar is, so that `a[i], a[j] = a[j], a[i]` swaps.
PyObject *array_getitem(PyObject *self, PyObject *index) {
    bool is_element = false;
    ndt_array *view = view_at(ARRAY(self), index, &is_element);
    if (!view || !is_element) return array_object(view);
    ndt_array *copy = convert_array(view, view->view.dtype, view->view.device);
    ndt_array_release(view);
    return array_object(copy);
}

// `a[i] += x` ends by assigning a view to itself.
static bool is_same_view(const ndt_view *a, const ndt_view *b) {
    return a->data == b->data && a->dtype == b->dtype && a->device == b->device && !a->read_only &&
           ndt_same_shape(a, b) && !memcmp(a->strides, b->strides, (size_t)a->rank * sizeof *a->strides);
}

static bool assign_operand(const ndt_array *to, ndt_operand from, bool is_foreign) {
    bool leaves_gpu = from.kind == NDT_OPERAND_ARRAY && from.array->view.device > to->view.device;
    if (from.kind == NDT_OPERAND_ARRAY && is_same_view(&to->view, &from.array->view)) return true;
    if (leaves_gpu && !settle_errors()) return false;
    Work work;
    work_open(&work, NDT_CPU);
    work_add(&work, to, false);
    if (from.kind == NDT_OPERAND_ARRAY) work_add(&work, from.array, is_foreign);
    ndt_status status = work_begin(&work, is_long(&to->view));
    return work_end(&work, status ? status : ndt_array_assign(to, from, work.stream));
}

bool assign(const ndt_array *to, PyObject *value) {
    Argument given;
    bool is_done = argument_take(&given, value);
    if (!is_done || given.kind == ARGUMENT_OTHER || (given.kind == ARGUMENT_ARRAY && given.dtype == NDT_STRUCT)) {
        PyErr_Clear(); // as_array either converts the value in another way, or raises the same error.
        is_done = (given.owned = as_array(value, to->view.dtype, NO_DEVICE, -1));
        given.operand = ndt_of(given.owned);
    } else if (given.is_huge) {
        is_done = store_number(&given, to->view.dtype, &(ndt_scalar){0});
    }
    ndt_scalar element = {0};
    if (is_done && given.operand.kind != NDT_OPERAND_ARRAY && !to->view.rank && to->view.device == NDT_CPU &&
        !to->view.read_only) {
        if ((is_done = store_number(&given, to->view.dtype, &element))) // Storing one element needs no compiled op.
            memcpy(to->view.data, &element, ndt_view_bytes(&to->view));
    } else if (is_done) {
        is_done = assign_operand(to, given.operand, given.is_foreign);
    }
    if (is_done) note_write(to);
    argument_drop(&given);
    return is_done;
}

int array_setitem(PyObject *self, PyObject *index, PyObject *value) {
    if (!value) PyErr_SetString(PyExc_ValueError, "an array's elements cannot be deleted");
    ndt_array *view = value ? view_at(ARRAY(self), index, &(bool){0}) : NULL;
    bool is_done = view && assign(view, value);
    ndt_array_release(view);
    return is_done ? 0 : -1;
}
