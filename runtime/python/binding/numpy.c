// Reads a NumPy array's own fields, which is five times faster than the buffer protocol. They are part of NumPy's ABI
// in versions 1 and 2. Any other version, and any array that is not plain, is left to that protocol.
#include "binding.h"

typedef struct {
    PyObject_HEAD
    PyObject *scalar_type;
    char kind, code, byte_order;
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

static PyObject *array_type;
static uint8_t dtypes[128]; // by NumPy's code, plus one

void look_for_numpy(void) {
    static bool has_looked;
    PyObject *numpy = has_looked ? NULL : PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
    PyObject *version = numpy ? find_attribute(numpy, "__version__") : NULL;
    const char *text = version && PyUnicode_Check(version) ? PyUnicode_AsUTF8AndSize(version, NULL) : NULL;
    has_looked |= text != NULL;
    if (text && (!strncmp(text, "1.", 2) || !strncmp(text, "2.", 2))) array_type = find_attribute(numpy, "ndarray");
    Py_XDECREF(version);
    for (const char *code = "?bBhHiIlLqQefd"; text && *code; code++)
        dtypes[(int)*code] = (uint8_t)(dtype_of_code(*code) + 1);
}

bool view_of_numpy(PyObject *object, ndt_view *view) {
    const NumpyArray *array = (NumpyArray *)object;
    if ((PyObject *)Py_TYPE(object) != array_type || array->rank > NDT_MAX_RANK || !(array->flags & ALIGNED))
        return false;
    unsigned code = (unsigned char)array->dtype->code;
    if (code >= sizeof dtypes || !dtypes[code] || array->dtype->byte_order == '>') return false;
    view->data = array->data;
    view->dtype = dtypes[code] - 1;
    view->device = NDT_CPU;
    view->read_only = (array->flags & (WRITEABLE | WARNS_ON_WRITE)) != WRITEABLE;
    view->rank = array->rank;
    int shift = __builtin_ctz((unsigned)ndt_dtypes[view->dtype].size);
    for (int axis = 0; axis < array->rank; axis++) {
        view->strides[axis] = array->strides[axis] >> shift;
        if ((view->shape[axis] = array->shape[axis]) > NDT_LONGEST_AXIS) return false;
    }
    return !((uintptr_t)view->data & ((1U << shift) - 1)); // an empty array counts as aligned wherever it is
}
