// This file converts an array's elements to Python's numbers and lists.
#include "binding.h"

enum { MOST_SHOWN = 1000, EDGE = 3 };

// With `is_abridged`, Ellipsis stands for all but the ends of a long axis.
static PyObject *nest(const ndt_view *view, int axis, const char *place, bool is_abridged) {
    if (axis == view->rank) return number_object(load_number(view->dtype, place));
    int64_t length = view->shape[axis], count = is_abridged && length > 2 * EDGE ? 2 * EDGE + 1 : length;
    // The strides of an axis that is never stepped along may be anything.
    int64_t step = length > 1 && ndt_view_count(view) ? view->strides[axis] * ndt_dtypes[view->dtype].size : 0;
    PyObject *list = PyErr_CheckSignals() ? NULL : PyList_New(count);
    for (int64_t i = 0; list && i < count; i++) {
        bool is_cut = is_abridged && length > 2 * EDGE;
        int64_t index = is_cut && i > EDGE ? length - count + i : i;
        const char *inner = step ? place + index * step : place;
        PyObject *item = is_cut && i == EDGE ? Py_NewRef(Py_Ellipsis) : nest(view, axis + 1, inner, is_abridged);
        if (!item || PyList_SetItem(list, i, item)) Py_CLEAR(list);
    }
    return list;
}

static PyObject *elements_of(const ndt_array *array, bool is_abridged) {
    ndt_array *copy = NULL;
    if (array->view.device != NDT_CPU && !(array = copy = convert_array(array, array->view.dtype, NDT_CPU)))
        return NULL;
    PyObject *elements = nest(&array->view, 0, array->view.data, is_abridged);
    ndt_array_release(copy);
    return elements;
}

PyObject *array_to_python(const ndt_array *array) {
    return elements_of(array, false);
}

PyObject *array_to_text(const ndt_array *array) {
    int64_t lists = 1;
    for (int axis = 0; axis < array->view.rank && array->view.shape[axis]; axis++) lists *= array->view.shape[axis];
    PyObject *elements = elements_of(array, lists > MOST_SHOWN), *text = elements ? PyObject_Repr(elements) : NULL;
    PyObject *shown = text ? PyObject_CallMethod(text, "replace", "ss", "Ellipsis", "...") : NULL;
    Py_XDECREF(elements), Py_XDECREF(text);
    return shown;
}

bool read_only_element(const ndt_array *array, ndt_operand *number) {
    ndt_array *copy = NULL;
    if (array->view.device != NDT_CPU && !(array = copy = convert_array(array, array->view.dtype, NDT_CPU)))
        return false;
    *number = load_number(array->view.dtype, array->view.data);
    ndt_array_release(copy);
    return true;
}
