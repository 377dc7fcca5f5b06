// This file has Array's operators, which call the standard library's ops, and its conversions to Python's numbers.
#include "core.h"

// Each row has the suffix of Python's slot and the name of the op.
// clang-format off
#define ARITHMETIC(X) \
    X(add, add) X(subtract, subtract) X(multiply, multiply) X(true_divide, divide) X(floor_divide, floor_divide) \
    X(remainder, remainder) X(lshift, bitwise_left_shift) X(rshift, bitwise_right_shift) \
    X(and, bitwise_and) X(or, bitwise_or) X(xor, bitwise_xor)
// clang-format on
#define UNARY(X) X(negative, negative) X(positive, copy) X(absolute, abs) X(invert, bitwise_invert)
// The comparisons are in the order of Py_LT and its kin.
#define OTHERS(X)                                                                                                      \
    X(, less) X(, less_equal) X(, equal) X(, not_equal) X(, greater) X(, greater_equal) X(, pow) X(, divmod)

#define X(slot, op) OP_##op,
enum { OTHERS(X) ARITHMETIC(X) UNARY(X) OP_COUNT };
#undef X

static PyObject *ops[OP_COUNT];

bool set_operators(PyObject *by_name) {
#define X(slot, op) #op,
    static const char *const names[] = {OTHERS(X) ARITHMETIC(X) UNARY(X)};
#undef X
    for (int i = 0; i < OP_COUNT; i++) {
        PyObject *op = PyDict_GetItemString(by_name, names[i]);
        if (!op || Py_TYPE(op) != OpType) return FAIL(PyExc_TypeError, "the op '%s' is missing", names[i]);
        ops[i] = Py_NewRef(op);
    }
    return true;
}

static PyObject *binary(int op, PyObject *a, PyObject *b, PyObject *out) {
    return apply_operator(ops[op], (PyObject *[]){a, b}, 2, out);
}

#define X(slot, op)                                                                                                    \
    static PyObject *slot_##slot(PyObject *a, PyObject *b) {                                                           \
        return binary(OP_##op, a, b, NULL);                                                                            \
    }                                                                                                                  \
    static PyObject *update_##slot(PyObject *a, PyObject *b) {                                                         \
        return binary(OP_##op, a, b, a);                                                                               \
    }
ARITHMETIC(X)
#undef X

#define X(slot, op)                                                                                                    \
    static PyObject *slot_##slot(PyObject *a) {                                                                        \
        return apply_operator(ops[OP_##op], &a, 1, NULL);                                                              \
    }
UNARY(X)
#undef X

static PyObject *slot_divmod(PyObject *a, PyObject *b) {
    return binary(OP_divmod, a, b, NULL);
}

static PyObject *slot_power(PyObject *a, PyObject *b, PyObject *modulus) {
    return modulus == Py_None ? binary(OP_pow, a, b, NULL) : Py_NewRef(Py_NotImplemented);
}

static PyObject *update_power(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
    return binary(OP_pow, a, b, a);
}

static PyObject *slot_matrix_multiply(PyObject *a, PyObject *b) {
    return multiply_matrices(a, b, Py_None);
}

static PyObject *update_matrix_multiply(PyObject *a, PyObject *b) {
    return multiply_matrices(a, b, a);
}

static PyObject *compare(PyObject *a, PyObject *b, int which) {
    return binary(OP_less + which, a, b, NULL);
}

PyObject *array_item(PyObject *self, PyObject *Py_UNUSED(unused)) {
    ndt_operand number;
    if (ndt_view_count(&ARRAY(self)->view) != 1)
        return PyErr_Format(PyExc_ValueError, "an array of the shape %s is not one number",
                            NDT_SHOW_SHAPE(&ARRAY(self)->view));
    return read_only_element(ARRAY(self), &number) ? number_object(number) : NULL;
}

static int truth(PyObject *self) {
    PyObject *number = array_item(self, NULL);
    int answer = number ? PyObject_IsTrue(number) : -1;
    Py_XDECREF(number);
    return answer;
}

static PyObject *convert(PyObject *self, PyObject *(*to)(PyObject *)) {
    if (ARRAY(self)->view.rank) return PyErr_Format(PyExc_TypeError, "only an array of rank 0 converts to a number");
    PyObject *number = array_item(self, NULL), *converted = number ? to(number) : NULL;
    Py_XDECREF(number);
    return converted;
}

static PyObject *to_int(PyObject *self) {
    return convert(self, PyNumber_Long);
}

static PyObject *to_float(PyObject *self) {
    return convert(self, PyNumber_Float);
}

static PyObject *as_complex(PyObject *number) {
    return PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, number, NULL);
}

PyObject *array_to_complex(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return convert(self, as_complex);
}

static PyObject *to_index(PyObject *self) {
    ndt_dtype dtype = ARRAY(self)->view.dtype;
    if (dtype == NDT_BOOL || ndt_is_inexact(dtype))
        return PyErr_Format(PyExc_TypeError, "an array of %s is no index", ndt_dtypes[dtype].name);
    return to_int(self);
}

static Py_ssize_t length(PyObject *self) {
    if (ARRAY(self)->view.rank) return ARRAY(self)->view.shape[0];
    PyErr_SetString(PyExc_TypeError, "an array of rank 0 has no length");
    return -1;
}

static PyObject *row(PyObject *self, Py_ssize_t position) {
    PyObject *index = PyLong_FromSsize_t(position), *item = index ? array_getitem(self, index) : NULL;
    Py_XDECREF(index);
    return item;
}

static int contains(PyObject *self, PyObject *value) {
    PyObject *equal = binary(OP_equal, self, value, NULL);
    ndt_array *found = equal && is_array(equal) ? convert_array(ARRAY(equal), NDT_BOOL, NDT_CPU) : NULL;
    int answer = PyErr_Occurred() ? -1 : 0;
    if (found) answer = memchr(found->view.data, 1, ndt_view_bytes(&found->view)) != NULL;
    Py_XDECREF(equal);
    ndt_array_release(found);
    return answer;
}

static PyObject *iterate(PyObject *self) {
    return length(self) < 0 ? NULL : PySeqIter_New(self);
}

#define BOTH(slot, op) {Py_nb_##slot, slot_##slot}, {Py_nb_inplace_##slot, update_##slot},
#define ONE(slot, op) {Py_nb_##slot, slot_##slot},
// clang-format off
const PyType_Slot ARRAY_SLOTS[] = {
    ARITHMETIC(BOTH) BOTH(power, ) BOTH(matrix_multiply, ) UNARY(ONE) ONE(divmod, )
    {Py_tp_richcompare, compare}, {Py_tp_hash, PyObject_HashNotImplemented},
    {Py_nb_bool, truth}, {Py_nb_int, to_int}, {Py_nb_float, to_float}, {Py_nb_index, to_index},
    {Py_mp_subscript, array_getitem}, {Py_mp_ass_subscript, array_setitem},
    {Py_sq_length, length}, {Py_sq_item, row}, {Py_sq_contains, contains}, {Py_tp_iter, iterate},
    {Py_tp_new, array_new},
    {Py_tp_doc, "Array(buffer, shape, strides=None, offset=0)\n--\n\nElements of a buffer, with strides and an offset in elements."},
    {0},
};
// clang-format on
