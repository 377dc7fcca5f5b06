// This file starts an extension that `ndtc build --bind python` has made.
#include "binding.h"

static const ndt_module_info *linked;

// Wraps the module that is linked into the extension. It is never freed, since Python never unloads an extension.
static Code *adopt_module(void) {
    if (!ArrayType && !(binding_start() && make_array_type(NULL, NULL, NULL))) return NULL;
    ndt_module *module = NULL;
    if (ndt_module_adopt(linked, NULL, &module))
        return (void *)PyErr_Format(PyExc_ImportError, "%s", ndt_error_message());
    PyTypeObject *type = make_type("ndt.Code", sizeof(Code), Py_TPFLAGS_DISALLOW_INSTANTIATION, (PyType_Slot[]){{0}});
    Code *code = type ? new_object(type) : NULL;
    if (!code || !(code->classes = PyDict_New())) return NULL;
    code->whole[code->device = linked->device] = module;
    code->is_pinned = true;
    return code;
}

static int fill_extension(PyObject *extension) {
    static Code *code;
    if (!is_main_interpreter(linked->name)) return -1;
    if (!code && !(code = adopt_module())) return -1;
    return add_exports(code, code->whole[code->device], PyModule_GetDict(extension)) ? 0 : -1;
}

// The module's own PyInit function calls this.
void *ndt_python_start(const ndt_module_info *info);

void *ndt_python_start(const ndt_module_info *info) {
    static PyMethodDef functions[] = {
        {"synchronize", synchronize, METH_NOARGS, "Waits for the GPU, and raises what its code has."},
        {"set_threads", set_threads, METH_O, "Sets how many threads share its work on the CPU; None is the default."},
        {0}};
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_extension}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_methods = functions, .m_slots = slots};
    linked = info;
    definition.m_name = info->name;
    return is_supported_python(info->name) ? PyModuleDef_Init(&definition) : NULL;
}
