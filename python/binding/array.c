// This file has the part of the Array type that reads an array and hands it to other libraries. The package adds the
// rest.
#include "binding.h"

PyTypeObject *ArrayType, *BufferType;

PyObject *array_object(ndt_array *array) {
    ArrayObject *object = array ? PyObject_Malloc(sizeof *object) : NULL;
    if (!object) {
        ndt_array_release(array);
        return array ? PyErr_NoMemory() : NULL;
    }
    object->array = array;
    object->weak_references = NULL;
    return PyObject_Init((PyObject *)object, ArrayType);
}

void clear_array(PyObject *self) {
    if (((ArrayObject *)self)->weak_references) PyObject_ClearWeakRefs(self);
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    bool is_foreign = ARRAY(self)->buffer->release; // Another library's deleter may run Python code.
    if (is_foreign) PyErr_Fetch(&type, &value, &traceback);
    ndt_array_release(ARRAY(self));
    if (is_foreign) PyErr_Restore(type, value, traceback);
}

static void array_dealloc(PyObject *self) {
    clear_array(self);
    PyObject_Free(self);
    Py_DECREF((PyObject *)ArrayType);
}

ndt_array *convert_array(const ndt_array *array, ndt_dtype dtype, ndt_device device) {
    if (array->view.device == NDT_CUDA && device == NDT_CPU && !settle_errors()) return NULL;
    ndt_array *result = NULL;
    Work work;
    work_open(&work, device);
    work_add(&work, array, false);
    ndt_status status = work_begin(&work, is_long(&array->view));
    if (!status) status = ndt_array_convert(array, (ndt_target){dtype, device, work.stream}, &result);
    if (work_end(&work, status)) return result;
    ndt_array_release(result);
    return NULL;
}

PyObject *tuple_of(const int64_t *items, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(items[i]);
        if (!item || PyTuple_SetItem(tuple, i, item)) Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *device_object(ndt_device device) {
    return PyUnicode_InternFromString(device == NDT_CPU ? "cpu" : "cuda");
}

typedef enum { SHAPE, STRIDES, OFFSET, NDIM, SIZE, DTYPE, DEVICE, IS_CONTIGUOUS, IS_READ_ONLY } Attribute;

static PyObject *get_attribute(PyObject *self, void *which) {
    const ndt_view *view = &ARRAY(self)->view;
    switch ((Attribute)(intptr_t)which) {
    case SHAPE: return tuple_of(view->shape, view->rank);
    case STRIDES: return tuple_of(view->strides, view->rank);
    case OFFSET: return PyLong_FromLongLong(ndt_array_offset(ARRAY(self)));
    case NDIM: return PyLong_FromLong(view->rank);
    case SIZE: return PyLong_FromLongLong(ndt_view_count(view));
    case DTYPE: return dtype_object(view->dtype);
    case DEVICE: return device_object(view->device);
    case IS_CONTIGUOUS: return PyBool_FromLong(ndt_view_is_packed(view));
    case IS_READ_ONLY: return PyBool_FromLong(view->read_only);
    }
    return NULL;
}

static int refuse_layout(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(value), void *Py_UNUSED(which)) {
    PyErr_SetString(PyExc_AttributeError,
                    "an array's shape, strides and offset are read-only; as_strided gives a view with others");
    return -1;
}

static PyObject *array_repr(PyObject *self) {
    PyObject *text = array_to_text(ARRAY(self)), *shown = NULL;
    PyObject *shape = text ? get_attribute(self, (void *)SHAPE) : NULL;
    PyObject *strides = shape ? get_attribute(self, (void *)STRIDES) : NULL;
    if (strides)
        shown = PyUnicode_FromFormat("Array(%U, shape=%R, strides=%R, offset=%lld%s)", text, shape, strides,
                                     (long long)ndt_array_offset(ARRAY(self)),
                                     ARRAY(self)->view.device == NDT_CPU ? "" : ", device='cuda'");
    Py_XDECREF(text), Py_XDECREF(shape), Py_XDECREF(strides);
    return shown;
}

static PyObject *to_python(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return array_to_python(ARRAY(self));
}

// Returns the order of contiguity that a request for a buffer needs, as PyBuffer_IsContiguous spells it, or 0 for none.
static char order_needed(int flags) {
    if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES || (flags & PyBUF_C_CONTIGUOUS) == PyBUF_C_CONTIGUOUS) return 'C';
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS) return 'F';
    if ((flags & PyBUF_ANY_CONTIGUOUS) == PyBUF_ANY_CONTIGUOUS) return 'A';
    return 0;
}

// NumPy tells long from long long, and its int64 is the first.
static const char *format_of(ndt_dtype dtype) {
    if (dtype == NDT_I64) return "l";
    if (dtype == NDT_U64) return "L";
    if (ndt_is_complex(dtype)) return dtype == NDT_C64 ? "Zf" : "Zd";
    return ndt_dtypes[dtype].typecode;
}

static const char *why_not_lent(const ndt_view *view, const Py_buffer *lent, int flags) {
    if (view->device != NDT_CPU) return "the array is on the GPU; use .to('cpu') or DLPack";
    if (view->dtype == NDT_BF16) return "the buffer protocol has no bf16; use DLPack, or .astype('f32')";
    if (view->read_only && flags & PyBUF_WRITABLE) return "the array is read-only";
    char order = order_needed(flags);
    return order && !PyBuffer_IsContiguous(lent, order) ? "the array is not contiguous" : NULL;
}

int lend_array(PyObject *self, Py_buffer *lent, int flags) {
    const ndt_view *view = &ARRAY(self)->view;
    const ndt_dtype_info *info = &ndt_dtypes[view->dtype];
    Py_ssize_t *sizes = PyMem_Malloc(2 * sizeof *sizes * NDT_MAX_RANK);
    *lent = (Py_buffer){
        .buf = view->data,
        .len = (Py_ssize_t)ndt_view_bytes(view),
        .itemsize = info->size,
        .readonly = view->read_only,
        .ndim = view->rank,
        .shape = sizes,
        .strides = sizes ? sizes + NDT_MAX_RANK : NULL,
        .internal = sizes,
    };
    if (flags & PyBUF_FORMAT) lent->format = (char *)format_of(view->dtype);
    for (int axis = 0; sizes && axis < view->rank; axis++) {
        lent->shape[axis] = view->shape[axis];
        if (__builtin_mul_overflow(view->strides[axis], info->size, &lent->strides[axis])) lent->strides[axis] = 0;
    }
    const char *refusal = sizes ? why_not_lent(view, lent, flags) : "out of memory";
    if (refusal) {
        PyMem_Free(sizes);
        PyErr_SetString(sizes ? PyExc_BufferError : PyExc_MemoryError, refusal);
        return -1;
    }
    if (!(flags & PyBUF_ND)) lent->ndim = 1;
    if (!(flags & PyBUF_ND) || !view->rank) lent->shape = NULL;
    if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES || !view->rank) lent->strides = NULL;
    lent->obj = Py_NewRef(self);
    return 0;
}

void end_loan(PyObject *Py_UNUSED(self), Py_buffer *lent) {
    PyMem_Free(lent->internal);
}

// NumPy calls __array__ only after the buffer protocol has refused. Without it, NumPy would read the elements one by
// one.
static PyObject *to_numpy(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"dtype", "copy", NULL};
    PyObject *dtype = Py_None, *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:__array__", names, &dtype, &copy)) return NULL;
    const char *refusal = why_not_lent(&ARRAY(self)->view, NULL, PyBUF_STRIDES);
    if (refusal) return PyErr_Format(PyExc_TypeError, "%s", refusal);
    PyObject *numpy = PyImport_ImportModule("numpy");
    if (!numpy) return NULL;
    PyObject *result = PyObject_CallMethod(numpy, copy == Py_True ? "array" : "asarray", "OO", self, dtype);
    Py_DECREF(numpy);
    return result;
}

enum { MOST_ROWS = 96 };

// This macro appends the rows of `more` to `table`. Each ends with a row whose `key` is zero.
#define APPEND(table, more, key)                                                                                       \
    for (int end = 0; (more) && (more)->key; (more)++) {                                                               \
        while ((table)[end].key) end++;                                                                                \
        (table)[end] = *(more);                                                                                        \
    }

bool make_array_type(const PyType_Slot *slots, const PyMethodDef *methods, const PyGetSetDef *attributes) {
    static PyMethodDef all_methods[MOST_ROWS] = {
        {"to_python", to_python, METH_NOARGS, "The elements as nested lists, or as a number for rank 0."},
        {"tolist", to_python, METH_NOARGS, "NumPy's name for to_python."},
        {"__array__", METHOD(to_numpy), METH_VARARGS | METH_KEYWORDS},
        {"__dlpack__", METHOD(array_dlpack), METH_VARARGS | METH_KEYWORDS},
        {"__ndt_written__", array_written, METH_NOARGS},
        {"__dlpack_device__", array_dlpack_device, METH_NOARGS},
    };
    static PyGetSetDef all_attributes[MOST_ROWS] = {
        {"shape", get_attribute, refuse_layout, NULL, (void *)SHAPE},
        {"strides", get_attribute, refuse_layout, "In elements.", (void *)STRIDES},
        {"offset", get_attribute, refuse_layout, "In elements from the buffer's start.", (void *)OFFSET},
        {"ndim", get_attribute, NULL, NULL, (void *)NDIM},
        {"size", get_attribute, NULL, NULL, (void *)SIZE},
        {"dtype", get_attribute, NULL, NULL, (void *)DTYPE},
        {"device", get_attribute, NULL, NULL, (void *)DEVICE},
        {"is_contiguous", get_attribute, NULL, NULL, (void *)IS_CONTIGUOUS},
        {"is_read_only", get_attribute, NULL, NULL, (void *)IS_READ_ONLY},
    };
    static PyMemberDef members[] = {
        {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references), READONLY}, {0}};
    PyType_Slot all_slots[MOST_ROWS] = {{Py_tp_dealloc, array_dealloc}, {Py_tp_repr, array_repr},
                                        {Py_tp_methods, all_methods},   {Py_tp_getset, all_attributes},
                                        {Py_tp_members, members},       {Py_bf_getbuffer, lend_array},
                                        {Py_bf_releasebuffer, end_loan}};
    unsigned flags = slots ? 0 : Py_TPFLAGS_DISALLOW_INSTANTIATION;
    APPEND(all_slots, slots, slot)
    APPEND(all_methods, methods, ml_name)
    APPEND(all_attributes, attributes, name)
    return (ArrayType = make_type("ndt.Array", sizeof(ArrayObject), flags, all_slots));
}
