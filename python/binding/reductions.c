// This file reads the arguments of a reduction or its scan. The arrays and `axis` may be positional, and the rest are
// keywords.
#include "binding.h"

enum { KEEPDIMS, DTYPE, INCLUDE_INITIAL, OUT };

static int count_arrays(const ndt_op *op) {
    return op->info->input_count - op->reduction.number_count;
}

int add_reduction_names(const ndt_op *op, const char **names) {
    int arrays = count_arrays(op), count = op->info->input_count + 1;
    memmove((void *)(names + arrays + 1), (void *)(names + arrays), op->reduction.number_count * sizeof *names);
    names[arrays] = "axis";
    names[count + KEEPDIMS] = "keepdims";
    names[count + DTYPE] = "dtype";
    names[count + INCLUDE_INITIAL] = "include_initial";
    return count + OUT;
}

static bool take_flag(PyObject *given, bool *flag) {
    int truth = given ? PyObject_IsTrue(given) : 0;
    *flag = truth > 0;
    return truth >= 0;
}

PyObject *call_reduction(OpObject *self, bool scans, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    int arrays = count_arrays(self->op), inputs = self->op->info->input_count;
    PyObject *placed[MOST_OP_NAMES + 1], **rest = placed + inputs + 1, *given[NDT_MOST_OPERANDS];
    if (!place_arguments(self->name, self->names, arrays + 1, args, count, keywords, self->out_name, placed))
        return NULL;
    if (scans && rest[KEEPDIMS]) return PyErr_Format(PyExc_TypeError, "%U: a scan takes no 'keepdims'", self->name);
    if (!scans && rest[INCLUDE_INITIAL])
        return PyErr_Format(PyExc_TypeError, "%U: only a scan takes 'include_initial'", self->name);
    Dims axes = {-1};
    ndt_reducing how = {.scans = scans, .dtype = NDT_STRUCT};
    if (placed[arrays] && !parse_axes(placed[arrays], &axes)) return blame(self->name, "axis"), NULL;
    if (rest[DTYPE] && !parse_dtype(rest[DTYPE], &how.dtype)) return blame(self->name, "dtype"), NULL;
    if (!take_flag(rest[KEEPDIMS], &how.keeps_axes) || !take_flag(rest[INCLUDE_INITIAL], &how.includes_initial))
        return NULL;
    how.axes = placed[arrays] ? DIMS(axes) : ndt_usual_axes(self->op);
    for (int k = 0; k < inputs; k++) {
        given[k] = placed[k + (k >= arrays)];
        if (given[k] == Py_None && self->op->info->params[k].fallback_dtype != NDT_STRUCT) given[k] = NULL;
    }
    return call_op(self, given, rest[OUT] == Py_None ? NULL : rest[OUT], &how, false);
}

PyObject *op_scan(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    OpObject *op = (OpObject *)self;
    if (!find_op(op)) return NULL;
    if (!op->op->reduction.element_count)
        return PyErr_Format(PyExc_TypeError, "%U is element-wise, so it has no scan", op->name);
    return call_reduction(op, true, args, count, keywords);
}
