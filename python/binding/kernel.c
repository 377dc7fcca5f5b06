// This file makes a @kernel or an exported function callable. A call finds the device and the instance, and then runs
// it.
#include "binding.h"

// A Choice caches the instance that was chosen for one set of dtypes on one device.
typedef struct Choice {
    struct Choice *next;
    const ndt_function *function;
    ndt_device device;
    uint16_t keys[];
} Choice;

typedef struct {
    Callable callable;
    Code *code;
    PyObject *name, *names, *defaults;
    Choice *choices;
} Kernel;

static PyTypeObject *KernelType;

static ndt_type_hint hint_of(const Argument *argument) {
    bool is_number = argument->kind == ARGUMENT_NUMBER;
    if (!is_number || argument->dtype != NDT_STRUCT)
        return (ndt_type_hint){.dtype = argument->dtype, .exact = true, .is_number = is_number};
    if (PyComplex_Check(argument->object)) return (ndt_type_hint){.dtype = NDT_C128, .is_number = true};
    static const ndt_dtype usual[] = {[NDT_OPERAND_BOOL] = NDT_BOOL, NDT_I64, NDT_U64, NDT_F64};
    return (ndt_type_hint){.dtype = usual[argument->operand.kind], .is_number = true};
}

static uint16_t key_of(const Argument *argument) {
    ndt_type_hint hint = hint_of(argument);
    return (uint16_t)(hint.dtype << 2 | hint.exact << 1 | hint.is_number);
}

// Returns the device that a call runs on. An array of rank 0 may be meant as a number, so it counts only if there is no
// other array.
static ndt_device device_of(const Code *code, const Argument *arguments, int count) {
    unsigned devices[2] = {0};
    for (int i = 0; i < count && !code->is_pinned; i++) {
        const ndt_view *view = arguments[i].kind == ARGUMENT_ARRAY ? &arguments[i].operand.array->view : NULL;
        if (view) devices[view->rank > 0] |= 1U << view->device;
    }
    unsigned seen = devices[1] ? devices[1] : devices[0];
    if (!seen) return code->device;
    return seen >> NDT_CUDA ? NDT_CUDA : NDT_CPU;
}

static int suitability(const ndt_function_info *info, const char *name, const ndt_type_hint *hints, int count) {
    if (info->param_count != count) return -1;
    if (!strcmp(info->name, name)) return INT_MAX;
    int score = strcmp(info->family, name) ? -1 : 0;
    for (int i = 0; score >= 0 && i < count; i++)
        if (info->params[i].kind <= NDT_PARAM_POINTER)
            score += ndt_hint_score(hints[i], info->params[i].dtype, info->params[i].kind == NDT_PARAM_SCALAR);
    return score;
}

// Chooses among the instances that share the best score. They differ only in their structs, or in nothing that a call
// shows.
static const ndt_function *break_tie(const Kernel *self, const ndt_module *module, const ndt_type_hint *hints, int best,
                                     const Argument *arguments) {
    const ndt_function *chosen = NULL, *first = NULL;
    int count = (int)Py_SIZE(self->names);
    for (const ndt_function *f = module->functions; f < module->functions + module->info.function_count; f++) {
        if (suitability(f->info, PyUnicode_AsUTF8AndSize(self->name, NULL), hints, count) != best) continue;
        if (!first) first = f;
        if (!takes_structs(f, arguments)) continue;
        if (chosen) {
            PyErr_Format(PyExc_TypeError,
                         "the arguments suit several instances of '%U'; call one by name, such as %s or %s", self->name,
                         chosen->info->name, f->info->name);
            return NULL;
        }
        chosen = f;
    }
    return chosen ? chosen : first; // If no instance fits, calling the first one reports what is wrong.
}

static const ndt_function *choose(Kernel *self, ndt_device device, const Argument *arguments, int count) {
    const char *name = PyUnicode_AsUTF8AndSize(self->name, NULL);
    ndt_type_hint hints[NDT_MOST_PARAMS];
    for (int i = 0; i < count; i++) hints[i] = hint_of(&arguments[i]);
    const ndt_module *module = self->code->whole[device];
    if (!module && !(module = self->code->build(self->code, device, name, hints, count))) return NULL;
    const ndt_function *chosen = NULL;
    int best = -1, ties = 0;
    for (int i = 0; i < module->info.function_count; i++) {
        int score = suitability(module->functions[i].info, name, hints, count);
        ties = score > best ? 0 : ties + (score == best);
        if (score > best) chosen = &module->functions[i], best = score;
    }
    if (!chosen)
        return (void *)PyErr_Format(PyExc_TypeError, "'%s' has another form on the %s, or none", name,
                                    ndt_device_name(device));
    if (ties) return break_tie(self, module, hints, best, arguments);
    Choice *choice = PyMem_Malloc(sizeof *choice + (size_t)count * sizeof *choice->keys);
    if (!choice) return (void *)PyErr_NoMemory();
    *choice = (Choice){self->choices, chosen, device};
    for (int i = 0; i < count; i++) choice->keys[i] = key_of(&arguments[i]);
    self->choices = choice;
    return chosen;
}

PyObject *call_kernel(PyObject *object, const Argument *arguments, int count) {
    Kernel *self = (Kernel *)object;
    ndt_device device = device_of(self->code, arguments, count);
    const ndt_function *function = NULL;
    for (const Choice *choice = self->choices; choice && !function; choice = choice->next) {
        int i = 0;
        while (i < count && choice->keys[i] == key_of(&arguments[i])) i++;
        if (i == count && choice->device == device) function = choice->function;
    }
    if (!function && !(function = choose(self, device, arguments, count))) return NULL;
    self->code->has_run_on_gpu |= device == NDT_CUDA;
    return call_function(self->name, function, arguments, self->code->classes);
}

static PyObject *kernel_call(PyObject *object, PyObject *const *args, size_t flagged_count, PyObject *keywords) {
    Kernel *self = (Kernel *)object;
    int count = (int)Py_SIZE(self->names), taken = 0;
    PyObject *placed[count + 1], *result = NULL;
    Argument arguments[count + 1];
    bool is_sound =
        place_arguments(self->name, self->names, count, args, POSITIONAL_COUNT(flagged_count), keywords, NULL, placed);
    for (; is_sound && taken < count; taken++) {
        PyObject *name = PyTuple_GetItem(self->names, taken),
                 *value = placed[taken] ? placed[taken] : PyDict_GetItem(self->defaults, name);
        if (!value) {
            is_sound = FAIL(PyExc_TypeError, "%U: the argument %R is missing", self->name, name);
            break;
        }
        is_sound = argument_take(&arguments[taken], value) || blame(self->name, PyUnicode_AsUTF8AndSize(name, NULL));
    }
    if (is_sound) result = call_kernel(object, arguments, count);
    while (taken--) argument_drop(&arguments[taken]);
    return result;
}

// Returns what a type argument adds to the name of an instance. `text` is how the argument prints.
static const char *instance_suffix(PyObject *type, const char *text) {
    if (type == (PyObject *)&PyLong_Type) return ndt_dtypes[NDT_I64].name;
    if (type == (PyObject *)&PyFloat_Type) return ndt_dtypes[NDT_F64].name;
    if (type == (PyObject *)&PyComplex_Type) return ndt_dtypes[NDT_C128].name;
    // A single letter is a typecode only in a string. Otherwise it may be the name of a class.
    ndt_dtype dtype = PyUnicode_Check(type) || strlen(text) > 1 ? dtype_named(text) : NDT_STRUCT;
    return dtype == NDT_STRUCT ? text : ndt_dtypes[dtype].name;
}

// Subscripting a kernel picks an instance: dot[f32] is dot_f32.
static PyObject *kernel_instance(PyObject *object, PyObject *types) {
    Kernel *self = (Kernel *)object;
    PyObject *name = Py_NewRef(self->name);
    for (Py_ssize_t i = 0; name && i < (PyTuple_Check(types) ? Py_SIZE(types) : 1); i++) {
        PyObject *type = PyTuple_Check(types) ? PyTuple_GetItem(types, i) : types;
        PyObject *suffix = PyType_Check(type) ? PyType_GetName((PyTypeObject *)type) : PyObject_Str(type);
        const char *text = suffix ? PyUnicode_AsUTF8AndSize(suffix, NULL) : NULL;
        PyObject *longer = text ? PyUnicode_FromFormat("%U_%s", name, instance_suffix(type, text)) : NULL;
        Py_DECREF(name), Py_XDECREF(suffix);
        name = longer;
    }
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    const ndt_module *whole = self->code->whole[self->code->device];
    bool exists = text && (!whole || succeeded(ndt_module_find(whole, text, &(const ndt_function *){0})));
    PyObject *kernel = exists ? kernel_object(self->code, text, self->names, self->defaults) : NULL;
    Py_XDECREF(name);
    return kernel;
}

static PyObject *kernel_repr(PyObject *object) {
    PyObject *comma = PyUnicode_FromString(", "),
             *names = comma ? PyUnicode_Join(comma, ((Kernel *)object)->names) : NULL;
    PyObject *shown = names ? PyUnicode_FromFormat("<kernel %U(%U)>", ((Kernel *)object)->name, names) : NULL;
    Py_XDECREF(comma), Py_XDECREF(names);
    return shown;
}

static void kernel_dealloc(PyObject *object) {
    Kernel *self = (Kernel *)object;
    for (Choice *choice = self->choices, *next; choice; choice = next) {
        next = choice->next;
        PyMem_Free(choice);
    }
    Py_XDECREF((PyObject *)self->code), Py_XDECREF(self->name), Py_XDECREF(self->names), Py_XDECREF(self->defaults);
    free_object(self);
}

PyObject *kernel_object(Code *code, const char *name, PyObject *param_names, PyObject *defaults) {
    if (Py_SIZE(param_names) > NDT_MOST_PARAMS)
        return PyErr_Format(PyExc_TypeError, "'%s' has too many parameters", name);
    Kernel *self = new_object(KernelType);
    if (!self) return NULL;
    self->callable.call = kernel_call;
    self->code = (Code *)Py_NewRef((PyObject *)code);
    self->names = Py_NewRef(param_names);
    self->defaults = Py_NewRef(defaults);
    if (!(self->name = PyUnicode_FromString(name))) Py_CLEAR(self);
    return (PyObject *)self;
}

bool make_kernel_type(void) {
    static PyMemberDef members[] = {{"__name__", T_OBJECT, offsetof(Kernel, name), READONLY}, VECTORCALL_MEMBER, {0}};
    PyType_Slot slots[] = {{Py_tp_call, call_with_tuple}, {Py_mp_subscript, kernel_instance},
                           {Py_tp_repr, kernel_repr},     {Py_tp_dealloc, kernel_dealloc},
                           {Py_tp_members, members},      {0}};
    return (KernelType =
                make_type("ndt.CompiledKernel", sizeof(Kernel),
                          Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE | HAS_VECTORCALL, slots));
}
