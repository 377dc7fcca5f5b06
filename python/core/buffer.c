// A Buffer or a BufferCuda is a run of elements. It is held as an array of one axis over the whole of libndt's buffer.
#include "core.h"

// A buffer that wraps a Python object holds a Wrapped, whose array keeps that object alive.
typedef struct {
    ndt_array *array;
    PyObject *source; // This is the object, or NULL if its elements have another dtype than the buffer's.
} Wrapped;

static PyTypeObject *CudaType;

// A buffer has one object at a time, so that `a.data is b.data` tells whether two arrays share memory. Only
// the parts of a complex array see it with another dtype, and get an object of their own.
static PyObject *buffer_object(ndt_buffer *memory, ndt_dtype dtype) {
    PyObject *known = memory->host_object;
    if (known && ARRAY(known)->view.dtype == dtype) return Py_NewRef(known);
    ndt_array *whole = NULL;
    int64_t count = (int64_t)memory->memory.bytes / ndt_dtypes[dtype].size;
    if (!succeeded(ndt_array_create(memory, dtype, NDT_DIMS(count), NULL, 0, &whole))) return NULL;
    ArrayObject *self = new_object(memory->memory.device == NDT_CPU ? BufferType : CudaType);
    if (!self) ndt_array_release(whole);
    if (self) self->array = whole;
    if (!known) memory->host_object = self;
    return (PyObject *)self;
}

PyObject *buffer_of(const ndt_array *array) {
    return buffer_object(array->buffer, array->view.dtype);
}

static PyObject *buffer_taking(ndt_array *array) {
    PyObject *buffer = array ? buffer_of(array) : NULL;
    ndt_array_release(array);
    return buffer;
}

static void buffer_dealloc(PyObject *self) {
    if (ARRAY(self)->buffer->host_object == self) ARRAY(self)->buffer->host_object = NULL;
    clear_array(self);
    free_object(self);
}

static bool is_in_array_module(ndt_dtype dtype) {
    return dtype != NDT_BOOL && dtype != NDT_F16 && dtype != NDT_BF16 && !ndt_is_complex(dtype);
}

// Copies the elements into an array.array, or into a memoryview if that class lacks their dtype.
static PyObject *host_copy(const ndt_array *array) {
    ndt_dtype dtype = array->view.dtype;
    ndt_array *packed = convert_array(array, dtype, NDT_CPU);
    if (!packed || !is_in_array_module(dtype)) {
        PyObject *buffer = buffer_taking(packed), *data = buffer ? PyObject_GetAttrString(buffer, "data") : NULL;
        Py_XDECREF(buffer);
        return data;
    }
    PyObject *module = PyImport_ImportModule("array");
    PyObject *copy = module ? PyObject_CallMethod(module, "array", "sy#", ndt_dtypes[dtype].typecode, packed->view.data,
                                                  (Py_ssize_t)ndt_view_bytes(&packed->view))
                            : NULL;
    Py_XDECREF(module);
    ndt_array_release(packed);
    return copy;
}

static void let_go(void *wrapped) {
    ndt_array_release(((Wrapped *)wrapped)->array);
    free(wrapped);
}

static ndt_status check_wrappable(const ndt_view *view, ndt_dtype dtype) {
    if (view->device != NDT_CPU || !ndt_view_is_packed(view))
        return NDT_REFUSE("a Buffer wraps contiguous memory on the CPU");
    size_t bytes = ndt_view_bytes(view);
    if (bytes % (size_t)ndt_dtypes[dtype].size)
        return NDT_REFUSE("%zu bytes are not a whole number of %s", bytes, ndt_dtypes[dtype].name);
    return NDT_OK;
}

// Returns a Buffer over the object's bytes. Its elements are of `dtype`, or of the object's own if that is NDT_STRUCT.
static PyObject *wrap(PyObject *source, ndt_dtype dtype) {
    ndt_array *array = as_array(source, NDT_STRUCT, NO_DEVICE, 0);
    if (!array) return NULL;
    const ndt_view *view = &array->view;
    if (dtype == NDT_STRUCT) dtype = view->dtype;
    ndt_memory memory = {
        .data = view->data, .bytes = ndt_view_bytes(view), .device = NDT_CPU, .read_only = view->read_only};
    ndt_buffer *buffer = NULL;
    ndt_status status = check_wrappable(view, dtype);
    if (!memory.bytes) memory.data = NULL;
    Wrapped *wrapped = status ? NULL : malloc(sizeof *wrapped);
    bool is_held = dtype == view->dtype && lender_of(array) == source;
    if (wrapped) *wrapped = (Wrapped){array, is_held ? source : NULL};
    if (!status)
        status =
            wrapped ? ndt_buffer_wrap(&memory, let_go, wrapped, &buffer) : NDT_FAIL(NDT_ERROR_MEMORY, "out of memory");
    if (status) ndt_array_release(array), free(wrapped);
    if (!status) buffer->lender = array->buffer->lender;
    PyObject *object = succeeded(status) ? buffer_object(buffer, dtype) : NULL;
    ndt_buffer_release(buffer);
    return object;
}

// A pickle holds a bytearray and the dtype's short name. That may be a name such as "i8", which parse_dtype refuses.
static bool read_pickled_dtype(PyObject *data, PyObject *name, ndt_dtype *dtype) {
    for (ndt_dtype each = NDT_BOOL; each <= NDT_C128 && PyByteArray_CheckExact(data) && PyUnicode_Check(name); each++)
        if (!PyUnicode_CompareWithASCIIString(name, ndt_dtypes[each].name)) *dtype = each;
    return *dtype != NDT_STRUCT;
}

static PyObject *buffer_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"data", "dtype", NULL};
    PyObject *data = NULL;
    ndt_dtype dtype = NDT_STRUCT;
    ndt_device device = PyType_IsSubtype(type, CudaType) ? NDT_CUDA : NDT_CPU;
    Dims size;
    PyObject *given = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O", names, &data, &given)) return NULL;
    if (!read_pickled_dtype(data, given, &dtype) && !parse_dtype(given, &dtype)) return NULL;
    if (PyLong_Check(data)) {
        if (!parse_shape(data, &size)) return NULL;
        return buffer_taking(empty_array(DIMS(size), dtype == NDT_STRUCT ? NDT_F64 : dtype, device));
    }
    PyObject *host = wrap(data, dtype);
    if (!host || device == NDT_CPU) return host;
    PyObject *moved = buffer_taking(convert_array(ARRAY(host), ARRAY(host)->view.dtype, device));
    Py_DECREF(host);
    return moved;
}

static PyObject *empty(PyObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"size", "dtype", NULL};
    Py_ssize_t size = 0;
    PyObject *dtype = NULL;
    return PyArg_ParseTupleAndKeywords(args, keywords, "nO:empty", names, &size, &dtype)
               ? PyObject_CallFunction(type, "nO", size, dtype)
               : NULL;
}

// On the CPU the buffer's `data` is an array.array, as SimpleNDArray's is.
ndt_array *array_from_data(PyObject *data, ndt_dtype dtype, ndt_device device) {
    ndt_array *array = as_array(data, dtype, device, 1), *moved = NULL;
    if (!array || device == NDT_CUDA || !is_in_array_module(array->view.dtype)) return array;
    PyObject *host = host_copy(array), *buffer = host ? wrap(host, NDT_STRUCT) : NULL;
    if (buffer)
        succeeded(
            ndt_array_create(ARRAY(buffer)->buffer, array->view.dtype, NDT_SHAPE_OF(&array->view), NULL, 0, &moved));
    Py_XDECREF(host), Py_XDECREF(buffer);
    ndt_array_release(array);
    return moved;
}

static PyObject *from_iterable(PyObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"data", "dtype", NULL};
    PyObject *data = NULL;
    ndt_dtype dtype = NDT_STRUCT;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O&:from_iterable", names, &data, parse_dtype, &dtype))
        return NULL;
    bool on_gpu = PyType_IsSubtype((PyTypeObject *)type, CudaType);
    return buffer_taking(array_from_data(data, dtype, on_gpu ? NDT_CUDA : NDT_CPU));
}

static PyObject *copy_to_host(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return host_copy(ARRAY(self));
}

static PyObject *copy_from_host(PyObject *self, PyObject *data) {
    const ndt_view *view = &ARRAY(self)->view;
    PyObject *host = wrap(data, NDT_STRUCT);
    bool fits = host && ARRAY(host)->view.shape[0] == view->shape[0];
    if (host && !fits)
        PyErr_Format(PyExc_ValueError, "Buffer size mismatch: it has %lld elements, not %lld",
                     (long long)view->shape[0], (long long)ARRAY(host)->view.shape[0]);
    bool is_done = fits && assign(ARRAY(self), host);
    Py_XDECREF(host);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    ndt_array *host = convert_array(ARRAY(self), ARRAY(self)->view.dtype, NDT_CPU);
    PyObject *bytes =
        host ? PyByteArray_FromStringAndSize(host->view.data, (Py_ssize_t)ndt_view_bytes(&host->view)) : NULL;
    ndt_array_release(host);
    return bytes ? Py_BuildValue("O(Ns)", Py_TYPE(self), bytes, ndt_dtypes[ARRAY(self)->view.dtype].name) : NULL;
}

static PyObject *get_data(PyObject *self, void *Py_UNUSED(unused)) {
    ndt_array bits = *ARRAY(self);
    const Wrapped *wrapped = bits.buffer->release == let_go ? bits.buffer->context : NULL;
    if (wrapped && wrapped->source) return Py_NewRef(wrapped->source);
    if (bits.view.device == NDT_CUDA) return host_copy(&bits);
    if (bits.view.dtype == NDT_BF16) bits.view.dtype = NDT_U16;
    ndt_array *shared = NULL;
    PyObject *array = succeeded(ndt_array_share(&bits, &bits.view, &shared)) ? array_object(shared) : NULL;
    PyObject *data = array ? PyMemoryView_FromObject(array) : NULL;
    Py_XDECREF(array);
    return data;
}

typedef enum { ADDRESS, TYPECODE, NUM_BYTES, SIZE, DTYPE, DEVICE } Attribute;

static PyObject *get_attribute(PyObject *self, void *which) {
    const ndt_view *view = &ARRAY(self)->view;
    switch ((Attribute)(intptr_t)which) {
    case ADDRESS: return PyLong_FromVoidPtr(view->data);
    case TYPECODE: return PyUnicode_FromString(ndt_dtypes[view->dtype].typecode);
    case NUM_BYTES: return PyLong_FromSize_t(ndt_view_bytes(view));
    case SIZE: return PyLong_FromLongLong(view->shape[0]);
    case DTYPE: return dtype_object(view->dtype);
    case DEVICE: return device_object(view->device);
    }
    return NULL;
}

static PyObject *buffer_repr(PyObject *self) {
    const ndt_view *view = &ARRAY(self)->view;
    PyObject *text = array_to_text(ARRAY(self));
    if (!text) return NULL;
    const char *class_name = view->device == NDT_CPU ? "Buffer" : "BufferCuda";
    PyObject *shown = PyUnicode_FromFormat("%s(%U, '%s')", class_name, text, ndt_dtypes[view->dtype].typecode);
    Py_DECREF(text);
    return shown;
}

bool add_buffer_types(PyObject *module) {
    static PyMethodDef methods[] = {
        {"empty", METHOD(empty), METH_VARARGS | METH_KEYWORDS | METH_CLASS,
         "empty($type, size, dtype)\n--\n\nSo many elements, not set."},
        {"from_iterable", METHOD(from_iterable), METH_VARARGS | METH_KEYWORDS | METH_CLASS,
         "from_iterable($type, data, dtype=None)\n--\n\nA copy of the numbers."},
        {"copy_to_host", copy_to_host, METH_NOARGS, "copy_to_host($self)\n--\n\nThe elements in a new array.array."},
        {"copy_from_host", copy_from_host, METH_O, "copy_from_host($self, data, /)\n--\n\nSets every element."},
        {"__dlpack__", METHOD(array_dlpack), METH_VARARGS | METH_KEYWORDS},
        {"__dlpack_device__", array_dlpack_device, METH_NOARGS},
        {"__reduce__", reduce, METH_NOARGS},
        {0}};
    static PyGetSetDef attributes[] = {
        {"data", get_data, NULL, "The elements: in place on the CPU, and a copy from the GPU."},
        {"address", get_attribute, NULL, NULL, (void *)ADDRESS},
        {"typecode", get_attribute, NULL, NULL, (void *)TYPECODE},
        {"num_bytes", get_attribute, NULL, NULL, (void *)NUM_BYTES},
        {"size", get_attribute, NULL, NULL, (void *)SIZE},
        {"dtype", get_attribute, NULL, NULL, (void *)DTYPE},
        {"device", get_attribute, NULL, NULL, (void *)DEVICE},
        {0}};
    static PyMemberDef members[] = {
        {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references), READONLY}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, buffer_new},
        {Py_tp_dealloc, buffer_dealloc},
        {Py_tp_repr, buffer_repr},
        {Py_tp_methods, methods},
        {Py_tp_getset, attributes},
        {Py_tp_members, members},
        {Py_bf_getbuffer, lend_array},
        {Py_bf_releasebuffer, end_loan},
        {Py_tp_doc, "Buffer(data, dtype=None)\n--\n\nAn object's memory, with no copy; or so many new elements."},
        {0}};
    if (!(BufferType = make_type("ndt.Buffer", sizeof(ArrayObject), Py_TPFLAGS_BASETYPE, slots))) return false;
    PyType_Slot more[] = {
        {Py_tp_base, BufferType},
        {Py_tp_dealloc, buffer_dealloc},
        {Py_tp_doc,
         "BufferCuda(data, dtype=None)\n--\n\nA copy of an object's memory on the GPU; or so many new elements."},
        {0}};
    return (CudaType = make_type("ndt.BufferCuda", sizeof(ArrayObject), 0, more)) &&
           !PyModule_AddType(module, BufferType) && !PyModule_AddType(module, CudaType);
}
