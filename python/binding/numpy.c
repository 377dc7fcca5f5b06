// This file reads a NumPy array's own fields, which is five times faster than the buffer protocol. Those fields are
// part of NumPy's ABI in versions 1 and 2. Any other version, and any array that is not plain, is left to that
// protocol.
#include "binding.h"

typedef struct {
    PyObject_HEAD
    PyObject *scalar_type;
    char kind, code, byte_order, flags;
    int number;
} NumpyDtype;

typedef struct {
    PyObject_HEAD
    char *data;
    int rank;
    const Py_ssize_t *shape, *strides;
    PyObject *base;
    const NumpyDtype *dtype;
    unsigned flags;
} NumpyArray;

#define ALIGNED 0x100U
#define WRITEABLE 0x400U
#define WARNS_ON_WRITE 0x80000000U

static PyObject *array_type, *scalar_type;
static bool is_known_abi;

// This table maps NumPy's number for a dtype to ndt's plus one, so that 0 means none. The dtype's letter would not do,
// since another package's dtype may have the same letter.
static const uint8_t DTYPES[] = {NDT_BOOL + 1, NDT_I8 + 1,         NDT_U8 + 1,   NDT_I16 + 1,
                                 NDT_U16 + 1,  NDT_I32 + 1,        NDT_U32 + 1,  NDT_I64 + 1,
                                 NDT_U64 + 1,  NDT_I64 + 1,        NDT_U64 + 1,  NDT_F32 + 1,
                                 NDT_F64 + 1,  [14] = NDT_C64 + 1, NDT_C128 + 1, [23] = NDT_F16 + 1};

// Says whether NumPy has been imported, and finds its types if so.
static bool find_numpy(void) {
    PyObject *numpy = scalar_type ? NULL : PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
    PyObject *version = numpy ? find_attribute(numpy, "__version__") : NULL;
    const char *text = version && PyUnicode_Check(version) ? PyUnicode_AsUTF8AndSize(version, NULL) : NULL;
    if (text && (array_type = find_attribute(numpy, "ndarray"))) {
        is_known_abi = !strncmp(text, "1.", 2) || !strncmp(text, "2.", 2);
        scalar_type = find_attribute(numpy, "generic");
    }
    Py_XDECREF(version);
    return scalar_type;
}

bool is_numpy_scalar(PyObject *object) {
    return find_numpy() && PyObject_TypeCheck(object, (PyTypeObject *)scalar_type);
}

// A scalar of a dtype that the buffer protocol lacks lends its bytes as an array of them.
bool check_numpy_object(PyObject *object, const Py_buffer *lent) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (!find_numpy()) return true;
    if (lent && lent->ndim && is_numpy_scalar(object) && !PyBytes_Check(object))
        return FAIL(PyExc_TypeError, "%s is not a number of any dtype", type_name_of(object));
    if (type == array_type || !PyObject_TypeCheck(object, (PyTypeObject *)array_type) ||
        !PyObject_HasAttrString(type, "mask"))
        return true;
    return FAIL(PyExc_TypeError, "a masked array would lose its mask; pass its filled() or compressed()");
}

bool view_of_numpy(PyObject *object, ndt_view *view) {
    const NumpyArray *array = (NumpyArray *)object;
    if ((PyObject *)Py_TYPE(object) != array_type || !is_known_abi || array->rank > NDT_MAX_RANK ||
        !(array->flags & ALIGNED))
        return false;
    unsigned number = (unsigned)array->dtype->number;
    if (number >= sizeof DTYPES || !DTYPES[number] || array->dtype->byte_order == '>') return false;
    view->data = array->data;
    view->dtype = DTYPES[number] - 1;
    view->device = NDT_CPU;
    view->read_only = (array->flags & (WRITEABLE | WARNS_ON_WRITE)) != WRITEABLE;
    view->rank = array->rank;
    int shift = __builtin_ctz((unsigned)ndt_dtypes[view->dtype].size);
    for (int axis = 0; axis < array->rank; axis++) {
        view->strides[axis] = array->strides[axis] >> shift;
        // NumPy asks of a complex array only that its parts be aligned.
        if (array->strides[axis] & ((1 << shift) - 1) && array->shape[axis] > 1) return false;
        if ((view->shape[axis] = array->shape[axis]) > NDT_LONGEST_AXIS) return false;
    }
    // NumPy marks an empty array as aligned whatever its address is.
    return !((uintptr_t)view->data & ((1U << shift) - 1));
}
