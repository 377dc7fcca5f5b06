// This file starts the extension ndt._core.
#include "core.h"

#include "build/toolchain.h"
#include "host/host.h"
#include "ndtc.h"

// ndt/__init__.py calls this once, before anything else.
static PyObject *configure(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *dtypes = NULL, *ops = NULL, *compile_error = NULL, *axis_error = NULL;
    if (!PyArg_ParseTuple(args, "O!O!OO", &PyTuple_Type, &dtypes, &PyDict_Type, &ops, &compile_error, &axis_error) ||
        !set_operators(ops))
        return NULL;
    for (int i = 0; i < NDT_DTYPE_COUNT; i++)
        if (!(dtype_objects[i] = Py_XNewRef(PyTuple_GetItem(dtypes, i)))) return NULL;
    CompileError = Py_NewRef(compile_error);
    AxisError = Py_NewRef(axis_error);
    return Py_NewRef(Py_None);
}

static PyObject *dtype_table(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
    PyObject *rows = PyTuple_New(NDT_DTYPE_COUNT);
    for (int i = 0; rows && i < NDT_DTYPE_COUNT; i++) {
        const ndt_dtype_info *info = &ndt_dtypes[i];
        PyObject *row = Py_BuildValue("(ssCiss)", info->name, info->numpy_name, info->kind, info->size, info->typecode,
                                      info->ctype);
        if (!row || PyTuple_SetItem(rows, i, row)) Py_CLEAR(rows);
    }
    return rows;
}

static PyObject *round_real(PyObject *Py_UNUSED(self), PyObject *args) {
    ndt_dtype dtype = NDT_F64;
    double value = 0;
    return PyArg_ParseTuple(args, "O&d", parse_dtype, &dtype, &value) ? PyFloat_FromDouble(ndt_round_real(dtype, value))
                                                                      : NULL;
}

static PyObject *gpu_arch(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromLong(installed_gpu_arch(false));
}

static PyObject *has_gpu(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
    void *state = pause_python();
    ndt_status status = ndt_cuda_open(&(const ndt_device_api *){0});
    resume_python(state);
    return PyBool_FromLong(!status);
}

static PyObject *pool_bytes(PyObject *Py_UNUSED(self), PyObject *trims) {
    size_t used = 0, reserved = 0;
    void *state = pause_python();
    ndt_status status = trims == Py_True ? ndt_pool_trim() : NDT_OK;
    if (!status) status = ndt_pool_measure(&used, &reserved);
    resume_python(state);
    return succeeded(status) ? Py_BuildValue("(nn)", (Py_ssize_t)used, (Py_ssize_t)reserved) : NULL;
}

static ndt_array *sequence_array(PyObject *object, ndt_device device) {
    return array_from_nested(object, NDT_STRUCT, device);
}

// NVIDIA's wheel of NVRTC may be in any folder that this Python imports from. If the list cannot be read, the compiler
// still looks beside the package.
static void offer_package_folders(void) {
    PyObject *path = PySys_GetObject("path"), *colon = PyUnicode_FromString(":");
    PyObject *joined = path && colon ? PyUnicode_Join(colon, path) : NULL;
    PyObject *bytes = joined ? PyUnicode_EncodeFSDefault(joined) : NULL; // kept for the life of the process
    if (bytes) set_package_folders(PyBytes_AsString(bytes));
    PyErr_Clear();
    Py_XDECREF(joined);
    Py_XDECREF(colon);
}

// The process has one module, which is returned again if it has been dropped from sys.modules.
static PyObject *make_core(PyObject *Py_UNUSED(spec), PyModuleDef *Py_UNUSED(definition)) {
    static PyObject *module;
    if (!is_main_interpreter("ndt")) return NULL;
    if (module) return Py_NewRef(module);
    ndtc_init();
    offer_package_folders();
    show_long_waits();
    set_waiting_hooks(pause_python, resume_python);
    array_of_sequence = sequence_array;
    module = PyModule_New("ndt._core");
    bool is_made = module && binding_start() && make_array_type(ARRAY_SLOTS, ARRAY_METHODS, ARRAY_ATTRIBUTES) &&
                   !PyModule_AddType(module, ArrayType) && !PyModule_AddType(module, OpType) &&
                   add_buffer_types(module) && add_source_type(module) && add_live_type(module) &&
                   add_specializer_type(module) && !PyModule_AddFunctions(module, MAKING_FUNCTIONS) &&
                   !PyModule_AddFunctions(module, ROUTINES) && !PyModule_AddFunctions(module, PRODUCTS) &&
                   !PyModule_AddStringConstant(module, "version", NDT_VERSION);
    if (!is_made) Py_CLEAR(module);
    return Py_XNewRef(module);
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {
        {"configure", configure, METH_VARARGS},
        {"dtype_table", dtype_table, METH_NOARGS},
        {"round_real", round_real, METH_VARARGS},
        {"language_names", language_names, METH_O},
        {"gpu_arch", gpu_arch, METH_NOARGS},
        {"has_gpu", has_gpu, METH_NOARGS,
         "has_gpu()\n--\n\nWhether there is a CUDA driver and a GPU. Asking starts the driver."},
        {"pool_bytes", pool_bytes, METH_O},
        {"set_stream", set_stream, METH_VARARGS},
        {"set_threads", set_threads, METH_O,
         "set_threads(count, /)\n--\n\nSets how many threads share the work on the CPU. None restores the default."},
        {"get_threads", get_threads, METH_NOARGS, "get_threads()\n--\n\nHow many threads share the work on the CPU."},
        {"synchronize", synchronize, METH_NOARGS,
         "synchronize()\n--\n\nWaits for the GPU, and raises what its code has."},
        {0},
    };
    static PyModuleDef_Slot slots[] = {{Py_mod_create, make_core}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ndt._core", .m_methods = functions, .m_slots = slots};
    return is_supported_python("ndt") ? PyModuleDef_Init(&definition) : NULL;
}
