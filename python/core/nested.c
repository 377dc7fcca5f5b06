// This file makes arrays from nested iterables.
#include "core.h"

typedef struct {
    PyObject *leaves; // This list has the numbers that have been read, in row-major order.
    int64_t shape[NDT_MAX_RANK];
    int known;       // This many lengths of `shape` have been seen.
    int rank;        // The rank is -1 until a number or an empty list shows it.
    unsigned dtypes; // This mask has a bit for each dtype that some leaf has.
    bool has_int;    // Some leaf is a Python int, which suits any integer dtype.
} Reader;

static bool refuse_jagged(int axis) {
    return FAIL(PyExc_ValueError, "Jagged array: the items on axis %d do not all have one shape", axis ? axis - 1 : 0);
}

static bool reach_bottom(Reader *r, int depth) {
    if (r->rank < 0) r->rank = depth;
    return r->rank == depth || refuse_jagged(depth < r->rank ? depth : r->rank);
}

static bool reach_axis(Reader *r, int depth, int64_t length) {
    if (depth == NDT_MAX_RANK) return FAIL(PyExc_ValueError, "an array can have at most %d axes", NDT_MAX_RANK);
    if (r->rank >= 0 && depth >= r->rank) return refuse_jagged(depth);
    if (depth == r->known) r->shape[r->known++] = length;
    return r->shape[depth] == length || refuse_jagged(depth);
}

// Reads an empty array's shape directly, because its nested lists would not show the axes after an empty one.
static bool read_empty(Reader *r, const ndt_view *view, int depth) {
    for (int axis = 0; axis < view->rank; axis++)
        if (!reach_axis(r, depth + axis, view->shape[axis])) return false;
    return reach_bottom(r, depth + view->rank);
}

// Returns the least dtype that an array with such a Python number can have. An int sets `has_int` instead.
static ndt_dtype least_dtype(ndt_operand_kind kind) {
    if (kind == NDT_OPERAND_COMPLEX) return NDT_C128;
    if (kind == NDT_OPERAND_REAL) return NDT_F64;
    return kind == NDT_OPERAND_UINT ? NDT_U64 : NDT_BOOL;
}

static bool read_nested(Reader *r, PyObject *object, int depth, bool is_typed);

static bool read_items(Reader *r, PyObject *object, int depth, bool is_typed) {
    if (PyUnicode_Check(object) || !(PyType_GetSlot(Py_TYPE(object), Py_tp_iter) || PySequence_Check(object)))
        return FAIL(PyExc_TypeError, "an array holds numbers, not %s", type_name_of(object));
    PyObject *items = PySequence_Tuple(object);
    if (!items) return false;
    Py_ssize_t count = Py_SIZE(items);
    bool is_read = reach_axis(r, depth, count) && (count || reach_bottom(r, depth + 1));
    for (Py_ssize_t i = 0; is_read && i < count; i++)
        is_read = read_nested(r, PyTuple_GetItem(items, i), depth + 1, is_typed);
    Py_DECREF(items);
    return is_read;
}

// `is_typed` says that the object holds an array's elements, whose dtype has already been noted.
static bool read_nested(Reader *r, PyObject *object, int depth, bool is_typed) {
    Argument item;
    bool is_read = argument_take(&item, object);
    if (is_read && item.kind == ARGUMENT_ARRAY && item.dtype == NDT_STRUCT)
        is_read = FAIL(PyExc_TypeError, "an array holds numbers, not structs");
    if (is_read && item.dtype != NDT_STRUCT) r->dtypes |= 1U << item.dtype;
    if (is_read && item.kind == ARGUMENT_OTHER) is_read = read_items(r, object, depth, is_typed);
    if (is_read && item.kind == ARGUMENT_ARRAY && !ndt_view_count(&item.operand.array->view)) {
        is_read = read_empty(r, &item.operand.array->view, depth);
    } else if (is_read && item.kind == ARGUMENT_ARRAY) {
        PyObject *elements = array_to_python(item.operand.array);
        is_read = elements && read_nested(r, elements, depth, true);
        Py_XDECREF(elements);
    }
    if (is_read && item.kind == ARGUMENT_NUMBER) {
        ndt_operand_kind kind = item.is_huge ? NDT_OPERAND_INT : item.operand.kind;
        if (item.dtype == NDT_STRUCT && !is_typed) {
            r->has_int |= kind == NDT_OPERAND_INT;
            r->dtypes |= 1U << least_dtype(kind);
        }
        is_read = reach_bottom(r, depth) && !PyList_Append(r->leaves, object);
    }
    argument_drop(&item);
    return is_read;
}

static ndt_array *store_leaves(const Reader *r, ndt_dtype dtype) {
    unsigned dtypes = r->dtypes | (r->has_int && !(r->dtypes >> NDT_U64 & 1) ? 1U << NDT_I64 : 0);
    if (dtype == NDT_STRUCT && !succeeded(ndt_promote(dtypes ? dtypes : 1U << NDT_F64, &dtype))) return NULL;
    ndt_array *array = empty_array((ndt_dims){r->rank, r->shape}, dtype, NDT_CPU);
    for (int64_t i = 0; array && i < ndt_view_count(&array->view); i++) {
        Argument number;
        PyObject *leaf = PyList_GetItem(r->leaves, i);
        if (!leaf || !argument_take(&number, leaf) ||
            !store_number(&number, dtype, (char *)array->view.data + i * ndt_dtypes[dtype].size)) {
            ndt_array_release(array);
            array = NULL;
        }
        if (leaf) argument_drop(&number);
    }
    return array;
}

ndt_array *array_from_nested(PyObject *object, ndt_dtype dtype, ndt_device device) {
    Reader r = {PyList_New(0), .rank = -1};
    ndt_array *array = r.leaves && read_nested(&r, object, 0, false) ? store_leaves(&r, dtype) : NULL;
    Py_XDECREF(r.leaves);
    if (!array || device != NDT_CUDA) return array;
    ndt_array *moved = convert_array(array, array->view.dtype, device);
    ndt_array_release(array);
    return moved;
}
