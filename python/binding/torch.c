// This file does what PyTorch needs beyond DLPack: it keeps autograd informed, and joins PyTorch's CUDA graphs.
#include "binding.h"

#include "runtime/array/dlpack.h"

static PyObject *tensor_type, *is_grad_enabled, *increment_version;
static const Exchange *_Atomic exchange;

// Says whether PyTorch has been imported, and finds its objects if so.
static bool find_torch(void) {
    static PyObject *name;
    if (tensor_type) return true;
    if (!name) name = PyUnicode_InternFromString("torch");
    PyObject *torch = name ? PyDict_GetItem(PyImport_GetModuleDict(), name) : NULL;
    PyObject *graph = torch ? PyDict_GetItemString(PyImport_GetModuleDict(), "torch.autograd.graph") : NULL;
    if (!graph || !(increment_version = find_attribute(graph, "increment_version")) ||
        !(is_grad_enabled = find_attribute(torch, "is_grad_enabled")) ||
        !(tensor_type = find_attribute(torch, "Tensor")))
        return false;
    exchange = exchange_of(tensor_type);
    return true;
}

bool is_tensor(PyObject *object) {
    return find_torch() && PyType_Check(tensor_type) && PyObject_TypeCheck(object, (PyTypeObject *)tensor_type);
}

// Says whether a call returned True. It releases the result, and clears any exception.
static bool is_true(PyObject *answer) {
    Py_XDECREF(answer);
    if (!answer) PyErr_Clear();
    return answer == Py_True;
}

PyObject *tensor_values(PyObject *tensor) {
    static PyObject *is_neg, *requires_grad;
    if (!requires_grad && !((is_neg = PyUnicode_InternFromString("is_neg")) &&
                            (requires_grad = PyUnicode_InternFromString("requires_grad"))))
        return NULL;
    // A negated view would export its memory without the negation.
    if (is_true(PyObject_CallMethodObjArgs(tensor, is_neg, NULL)))
        return PyErr_Format(PyExc_BufferError, "the tensor is a negated view; pass its resolve_neg()");
    if (!is_true(PyObject_GetAttr(tensor, requires_grad))) return Py_NewRef(tensor);
    if (is_true(PyObject_CallNoArgs(is_grad_enabled)))
        return PyErr_Format(PyExc_BufferError,
                            "the tensor requires a gradient, which ndt would lose; pass its detach()");
    return PyObject_CallMethod(tensor, "detach", NULL);
}

bool is_conjugated(PyObject *tensor) {
    return is_true(PyObject_CallMethod(tensor, "is_conj", NULL));
}

// A Held wraps a buffer's release function, so that releasing the buffer also releases the tensor.
typedef struct {
    ndt_release_fn *release;
    void *context;
    PyObject *tensor;
} Held;

static void let_go(void *data) {
    Held *held = data;
    held->release(held->context);
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(held->tensor);
        PyGILState_Release(state);
    }
    free(held);
}

bool hold_tensor(const ndt_array *array) {
    ndt_buffer *buffer = array->buffer;
    if (!buffer->lender) return true;
    Held *held = malloc(sizeof *held);
    if (!held) return PyErr_NoMemory();
    *held = (Held){buffer->release, buffer->context, Py_NewRef(buffer->lender)};
    buffer->release = let_go;
    buffer->context = held;
    return true;
}

// A tensor that was made in inference mode has no version. Some releases of PyTorch raise an exception for it, which is
// ignored.
void note_write(const ndt_array *array) {
    if (!array || !array->buffer->lender) return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    is_true(PyObject_CallFunctionObjArgs(increment_version, array->buffer->lender, NULL));
    PyErr_Restore(type, value, traceback);
}

PyObject *array_written(PyObject *self, PyObject *Py_UNUSED(unused)) {
    note_write(ARRAY(self));
    Py_RETURN_NONE;
}

// An extension that stands alone has its own copy of this code, and sees the package's arrays as another library's. It
// reports a write through their method __ndt_written__.
void note_argument_write(const Argument *argument) {
    if (argument->kind != ARGUMENT_ARRAY) return;
    PyTypeObject *type = Py_TYPE(argument->object);
    if (argument->operand.array->buffer->lender || type == ArrayType ||
        !(PyType_GetFlags(type) & Py_TPFLAGS_HEAPTYPE)) {
        note_write(argument->operand.array);
        return;
    }
    PyObject *kind, *value, *traceback;
    PyErr_Fetch(&kind, &value, &traceback);
    is_true(PyObject_CallMethod(argument->object, "__ndt_written__", NULL));
    PyErr_Restore(kind, value, traceback);
}

// Returns PyTorch's current stream if that is being captured. It can be called without the GIL.
static void *captured_stream(void) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    void *stream = NULL;
    int gpu = 0;
    if (!exchange || !cuda || cuda->current(&gpu) || exchange->current_stream(NDT_DL_ON_CUDA, gpu, &stream))
        return NULL;
    return stream && cuda->is_captured(stream) ? stream : NULL;
}

static bool is_capturing(void) {
    return captured_stream();
}

void *find_torch_capture(void) {
    static int has_cuda = -1;
    if (has_cuda < 0 && find_torch()) {
        PyObject *cuda = PyDict_GetItemString(PyImport_GetModuleDict(), "torch.backends.cuda");
        has_cuda = cuda && is_true(PyObject_CallMethod(cuda, "is_built", NULL));
        if (has_cuda) ndt_set_capture_test(is_capturing);
    }
    return has_cuda > 0 ? captured_stream() : NULL;
}
