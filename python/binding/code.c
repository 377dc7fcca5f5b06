// This file keeps the modules behind a set of kernels, and makes the objects that stand for their exports.
#include "binding.h"

#include <math.h>

bool code_add(Code *code, ndt_module *module) {
    ndt_module **longer =
        (ndt_module **)PyMem_Realloc((void *)code->modules, ((size_t)code->module_count + 1) * sizeof *longer);
    if (!longer) {
        ndt_module_close(module);
        return PyErr_NoMemory();
    }
    code->modules = longer;
    longer[code->module_count++] = module;
    return true;
}

void code_clear(Code *code) {
    for (int i = 0; i < code->module_count && !code->has_run_on_gpu; i++) ndt_module_close(code->modules[i]);
    PyMem_Free((void *)code->modules);
    Py_XDECREF(code->classes);
}

// Sets an item of the dict, and steals the reference to `value`, which may be NULL.
static bool put(PyObject *dict, const char *name, PyObject *value) {
    bool is_put = value && !PyDict_SetItemString(dict, name, value);
    Py_XDECREF(value);
    return is_put;
}

// Evaluates a parameter's default. The compiler wrote the literal, from a number, a string, None or a tuple of those.
static PyObject *evaluate(const char *literal) {
    PyObject *names = Py_BuildValue("{sdsds{}}", "inf", INFINITY, "nan", NAN, "__builtins__");
    PyObject *code = names ? Py_CompileString(literal, "<default>", Py_eval_input) : NULL;
    PyObject *value = code ? PyEval_EvalCode(code, names, names) : NULL;
    Py_XDECREF(names), Py_XDECREF(code);
    return value;
}

static PyObject *describe_kernel(Code *code, const char *name, const ndt_function_info *info) {
    PyObject *names = PyTuple_New(info->param_count), *defaults = PyDict_New(), *kernel = NULL;
    bool is_sound = names && defaults;
    for (int i = 0; is_sound && i < info->param_count; i++) {
        const ndt_param_info *param = &info->params[i];
        PyObject *item = PyUnicode_InternFromString(param->name);
        is_sound = item && !PyTuple_SetItem(names, i, item) &&
                   (!param->fallback || put(defaults, param->name, evaluate(param->fallback)));
    }
    if (is_sound) kernel = kernel_object(code, name, names, defaults);
    Py_XDECREF(names), Py_XDECREF(defaults);
    return kernel;
}

static bool add_to_family(Code *code, const ndt_function_info *info, PyObject *dict) {
    if (!PyDict_GetItemString(dict, info->family) &&
        !put(dict, info->family, describe_kernel(code, info->family, info)))
        return false;
    PyObject *key = PyUnicode_FromFormat("DISPATCH_DICT_%s", info->family), *fresh = PyDict_New();
    PyObject *table = key && fresh ? PyObject_CallMethod(dict, "setdefault", "OO", key, fresh) : NULL;
    bool is_added = table && !PyMapping_SetItemString(table, info->name, PyDict_GetItemString(dict, info->name));
    Py_XDECREF(key), Py_XDECREF(fresh), Py_XDECREF(table);
    return is_added;
}

bool is_companion(const ndt_function_info *functions, int index) {
    size_t length = index ? strlen(functions[index - 1].name) : 0;
    return index && !strncmp(functions[index].name, functions[index - 1].name, length) &&
           !strcmp(functions[index].name + length, NDT_ARGUMENTS_SUFFIX);
}

bool add_exports(Code *code, const ndt_module *module, PyObject *dict) {
    const ndt_function_info *functions = module->info.functions;
    for (int i = 0; i < module->info.op_count; i++)
        if (!put(dict, module->ops[i].info->name, op_object(code, &module->ops[i]))) return false;
    for (int i = 0; i < module->info.function_count; i++)
        if (!is_companion(functions, i) &&
            !put(dict, functions[i].name, describe_kernel(code, functions[i].name, &functions[i])))
            return false;
    for (int i = 0; i < module->info.function_count; i++)
        if (strcmp(functions[i].name, functions[i].family) != 0 && !add_to_family(code, &functions[i], dict))
            return false;
    return true;
}
