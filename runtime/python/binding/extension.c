// Starts an extension that `ndtc build --bind python` has made.
#include "binding.h"

static bool add_module(PyObject *extension, const ndt_module_info *info) {
    PyTypeObject *type = make_type("ndt.Code", sizeof(Code), Py_TPFLAGS_DISALLOW_INSTANTIATION, (PyType_Slot[]){{0}});
    Code *code = type ? new_object(type) : NULL; // it lasts as the extension does, which is for good
    if (!code || !(code->classes = PyDict_New())) return false;
    code->device = info->device;
    code->is_pinned = true;
    if (ndt_module_adopt(info, &code->whole[info->device])) return FAIL(PyExc_ImportError, "%s", ndt_error_message());
    return add_exports(code, code->whole[info->device], PyModule_GetDict(extension));
}

// The module's own PyInit function calls this.
void *ndt_python_start(const ndt_module_info *info);

void *ndt_python_start(const ndt_module_info *info) {
    static PyMethodDef functions[] = {
        {"synchronize", synchronize, METH_NOARGS, "Waits for the GPU, and raises what its code has."}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_methods = functions};
    definition.m_name = info->name;
    if (!ArrayType && !(binding_start() && make_array_type(NULL, NULL, NULL))) return NULL;
    PyObject *extension = PyModule_Create(&definition);
    if (extension && !add_module(extension, info)) Py_CLEAR(extension);
    return extension;
}
