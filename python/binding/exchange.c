// This file imports and exports arrays through DLPack's Python protocol.
#include "binding.h"

#include "runtime/array/dlpack.h"

enum { LEGACY_STREAM = 1, PER_THREAD_STREAM = 2, NO_ORDER = -1 };

static const char VERSIONED[] = "dltensor_versioned", LEGACY[] = "dltensor";

static ndt_array *imported(ndt_status status, ndt_array *array) {
    if (status == NDT_ERROR_ARGUMENT) PyErr_SetString(PyExc_BufferError, ndt_error_message());
    if (status == NDT_ERROR_ARGUMENT || !succeeded(status)) return NULL;
    array->buffer->sharing = NDT_SHARED_BLINDLY;
    return array;
}

ndt_array *import_capsule(PyObject *capsule) {
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!is_versioned && !PyCapsule_IsValid(capsule, LEGACY)) {
        PyErr_Format(PyExc_ValueError, "%R is not a DLPack capsule, or has been used already", capsule);
        return NULL;
    }
    ndt_array *array = NULL;
    void *tensor = PyCapsule_GetPointer(capsule, is_versioned ? VERSIONED : LEGACY);
    ndt_status status =
        is_versioned ? ndt_array_from_dlpack(tensor, &array) : ndt_array_from_legacy_dlpack(tensor, &array);
    if (!status) PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    return imported(status, array);
}

static void settle_at(const ndt_array *array, void *stream) {
    array->buffer->home = stream;
    array->buffer->sharing = NDT_SHARED;
}

const Exchange *exchange_of(PyObject *type) {
    static const char name[] = "dlpack_exchange_api";
    static PyObject *last_type;
    static const Exchange *last;
    if (type == last_type) return last;
    PyObject *capsule = find_attribute(type, "__dlpack_c_exchange_api__");
    const Exchange *exchange = capsule && PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    Py_XDECREF(capsule);
    if (exchange && (exchange->major != NDT_DL_MAJOR || !exchange->export || !exchange->current_stream))
        exchange = NULL;
    PyObject *earlier = last_type;
    last_type = Py_NewRef(type);
    last = exchange;
    Py_XDECREF(earlier);
    return exchange;
}

// Finds the stream that the owner of an array is using, which only PyTorch and CuPy can tell. It returns false if the
// stream is unknown.
static bool find_producer_stream(PyObject *object, void **stream) {
    PyObject *modules = PyImport_GetModuleDict();
    static const char *const libraries[][2] = {{"cupy", "ndarray"}, {"torch", "Tensor"}};
    for (int i = 0; i < 2; i++) {
        PyObject *library = PyDict_GetItemString(modules, libraries[i][0]);
        PyObject *type = library ? find_attribute(library, libraries[i][1]) : NULL;
        bool is_its = type && PyType_Check(type) && PyType_IsSubtype(Py_TYPE(object), (PyTypeObject *)type);
        Py_XDECREF(type);
        if (is_its) return find_library_stream(libraries[i][0], stream);
    }
    return false;
}

static bool import_by_exchange(PyObject *object, const Exchange *exchange, ndt_array **array) {
    ndt_dl_versioned *tensor = NULL;
    void *stream = NULL;
    if (exchange->export(object, &tensor)) return false;
    bool on_gpu = tensor->major == NDT_DL_MAJOR && tensor->tensor.device == NDT_DL_ON_CUDA;
    bool has_stream = !on_gpu || !exchange->current_stream(NDT_DL_ON_CUDA, tensor->tensor.device_number, &stream);
    ndt_status status = has_stream ? ndt_array_from_dlpack(tensor, array) : NDT_OK;
    if (!*array && tensor->deleter) tensor->deleter(tensor);
    if (!has_stream || !imported(status, *array) || !*array) return false;
    if (!on_gpu || is_lasting_stream(stream)) {
        settle_at(*array, stream);
        return true;
    }
    if (succeeded(ndt_order_streams(NULL, stream))) return true;
    ndt_array_release(*array);
    *array = NULL;
    return false;
}

static PyObject *ask_for_capsule(PyObject *method, bool on_gpu, void *stream) {
    PyObject *none = PyTuple_New(0), *keywords = Py_BuildValue("{s(ii)}", "max_version", NDT_DL_MAJOR, 0),
             *capsule = NULL;
    PyObject *handle = stream ? PyLong_FromVoidPtr(stream) : PyLong_FromLong(LEGACY_STREAM);
    if (none && keywords && handle && !(on_gpu && PyDict_SetItemString(keywords, "stream", handle))) {
        capsule = PyObject_Call(method, none, keywords);
        if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { // Before DLPack 1, the method had no max_version.
            PyErr_Clear();
            capsule = PyDict_DelItemString(keywords, "max_version") ? NULL : PyObject_Call(method, none, keywords);
        }
    }
    Py_XDECREF(none), Py_XDECREF(keywords), Py_XDECREF(handle);
    return capsule;
}

static bool import_object(PyObject *object, ndt_array **array) {
    const Exchange *exchange = exchange_of((PyObject *)Py_TYPE(object));
    if (exchange) return import_by_exchange(object, exchange, array);
    PyObject *method = PyType_Check(object) ? NULL : find_attribute(object, "__dlpack__");
    if (!method) return true;
    PyObject *place = PyObject_CallMethod(object, "__dlpack_device__", NULL), *capsule = NULL;
    int device = 0, number = 0;
    void *stream = NULL;
    if (place && PyArg_Parse(place, "(ii)", &device, &number)) {
        bool on_gpu = device == NDT_DL_ON_CUDA || device == NDT_DL_MANAGED;
        bool is_known = !on_gpu || find_producer_stream(object, &stream);
        capsule = ask_for_capsule(method, on_gpu, stream);
        *array = capsule ? import_capsule(capsule) : NULL;
        if (*array && is_known) settle_at(*array, stream);
    }
    Py_DECREF(method), Py_XDECREF(place), Py_XDECREF(capsule);
    return *array;
}

bool import_dlpack(PyObject *object, ndt_array **array) {
    *array = NULL;
    if (!is_tensor(object)) return check_numpy_object(object, NULL) && import_object(object, array);
    PyObject *values = tensor_values(object);
    bool is_imported = values && import_object(values, array);
    if (*array && ndt_is_complex((*array)->view.dtype) && is_conjugated(object)) {
        ndt_array_release(*array);
        *array = NULL;
        is_imported = FAIL(PyExc_BufferError, "the tensor is a conjugated view; pass its resolve_conj()");
    }
    if (*array) (*array)->buffer->lender = object;
    Py_XDECREF(values);
    return is_imported;
}

// A capsule that nobody took still owns its tensor.
static void delete_unused(PyObject *capsule) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    ndt_dl_versioned *versioned =
        PyCapsule_IsValid(capsule, VERSIONED) ? PyCapsule_GetPointer(capsule, VERSIONED) : NULL;
    ndt_dl_legacy *legacy = PyCapsule_IsValid(capsule, LEGACY) ? PyCapsule_GetPointer(capsule, LEGACY) : NULL;
    if (versioned) versioned->deleter(versioned);
    if (legacy) legacy->deleter(legacy);
    PyErr_Restore(type, value, traceback);
}

// Orders the consumer's stream after the array's work. That stream becomes the home of memory from ndt's pool, so that
// what either side queues later stays in order.
static bool hand_over(const ndt_array *array, PyObject *asked) {
    ndt_buffer *buffer = array->buffer;
    intptr_t handle = asked == Py_None ? LEGACY_STREAM : PyLong_AsSsize_t(asked);
    if (PyErr_Occurred()) return false;
    if (array->view.device == NDT_CPU)
        return asked == Py_None || handle == NO_ORDER || FAIL(PyExc_ValueError, "an array on the CPU takes no stream");
    if (handle != NO_ORDER && handle < LEGACY_STREAM)
        return FAIL(PyExc_ValueError, "%zd is no stream in DLPack; the default one is 1 or None", handle);
    // CUDA itself orders each thread's own default stream with the legacy one.
    void *stream = handle <= PER_THREAD_STREAM ? NULL : (void *)handle;
    const ndt_device_api *cuda = ndt_cuda_if_open();
    bool is_captured = cuda->is_captured(stream) || cuda->is_captured(buffer->home);
    if (!is_captured && !settle_errors()) return false;
    if (handle != NO_ORDER && !succeeded(ndt_order_streams(stream, buffer->home))) return false;
    bool lasts = handle != NO_ORDER && is_lasting_stream(stream);
    if (lasts && buffer->is_pooled && !is_captured) buffer->home = stream;
    if (!lasts && buffer->is_pooled) ndt_lose_track(buffer);
    if (buffer->sharing != NDT_SHARED_BLINDLY) buffer->sharing = lasts ? NDT_SHARED : NDT_SHARED_BLINDLY;
    return true;
}

static PyObject *export_capsule(const ndt_array *array, bool is_versioned, bool is_copy) {
    ndt_dl_versioned *versioned = NULL;
    ndt_dl_legacy *legacy = NULL;
    ndt_status status = is_versioned ? ndt_array_to_dlpack(array, array->buffer->home, &versioned)
                                     : ndt_array_to_legacy_dlpack(array, array->buffer->home, &legacy);
    if (status == NDT_ERROR_ARGUMENT) return PyErr_Format(PyExc_BufferError, "%s", ndt_error_message());
    if (!succeeded(status)) return NULL;
    if (versioned && is_copy) versioned->flags |= NDT_DL_COPIED;
    PyObject *capsule =
        versioned ? PyCapsule_New(versioned, VERSIONED, delete_unused) : PyCapsule_New(legacy, LEGACY, delete_unused);
    if (!capsule && versioned) versioned->deleter(versioned);
    if (!capsule && legacy) legacy->deleter(legacy);
    return capsule;
}

// Says whether the array can be exported to a DLPack device. The only GPU in reach is the array's own, or the current
// one for a copy from the CPU.
static bool can_reach(const ndt_array *array, int device, int number) {
    const ndt_device_api *cuda = NULL;
    int gpu = array->buffer->memory.gpu;
    if (device == NDT_DL_ON_CUDA && array->view.device == NDT_CPU && (ndt_cuda_open(&cuda) || cuda->current(&gpu)))
        return false;
    return device == NDT_DL_ON_CUDA ? number == gpu : device == NDT_DL_ON_CPU && !number;
}

PyObject *array_dlpack(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *version = Py_None, *place = Py_None, *copy = Py_None;
    const ndt_array *array = ARRAY(self);
    int major = 0, minor = 0, own = array->view.device == NDT_CPU ? NDT_DL_ON_CPU : NDT_DL_ON_CUDA, device = own,
        number = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version, &place, &copy) ||
        (version != Py_None && !PyArg_Parse(version, "(ii)", &major, &minor)) ||
        (place != Py_None && !PyArg_Parse(place, "(ii)", &device, &number)))
        return NULL;
    int must_copy = PyObject_IsTrue(copy);
    if (must_copy < 0) return NULL;
    if (place != Py_None && !can_reach(array, device, number))
        return PyErr_Format(PyExc_BufferError, "the array cannot be exported to the device %R", place);
    if (device != own && !must_copy && copy != Py_None)
        return PyErr_Format(PyExc_BufferError, "the array cannot reach the device %R without a copy", place);
    ndt_array *made = NULL;
    if ((must_copy || device != own) &&
        !(array = made = convert_array(array, array->view.dtype, device == NDT_DL_ON_CUDA)))
        return NULL;
    PyObject *capsule = hand_over(array, stream) ? export_capsule(array, major >= NDT_DL_MAJOR, made) : NULL;
    ndt_array_release(made);
    return capsule;
}

PyObject *array_dlpack_device(PyObject *self, PyObject *Py_UNUSED(unused)) {
    const ndt_array *array = ARRAY(self);
    return Py_BuildValue("(ii)", array->view.device == NDT_CPU ? NDT_DL_ON_CPU : NDT_DL_ON_CUDA,
                         array->buffer->memory.gpu);
}
