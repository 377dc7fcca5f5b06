// A Source is the text of a kernel file or of a script's functions, from which the compiler builds what calls need.
#include "core.h"

#include "host/host.h"
#include "lower/lower.h"
#include "runtime/base/cpu.h"
#include "syntax/syntax.h"

typedef struct SourceObject {
    Code code;
    Request request; // The request's strings point into the objects of `given`.
    PyObject *given;
    const struct SourceObject *file; // For an instance of a loaded file's open kernel, this is the file's source.
} SourceObject;

static ndt_module *load(SourceObject *self, Request request) {
    ndt_module *module = NULL;
    const Code *first = self->file ? &self->file->code : &self->code;
    ndt_status status =
        first->module_count ? load_more(request, first->modules[0], &module) : load_module(request, &module);
    return succeeded(status) && code_add(&self->code, module) ? module : NULL;
}

static ndt_module *build(Code *code, ndt_device device, const char *function, const ndt_type_hint *hints, int count) {
    Request request = ((SourceObject *)code)->request;
    request.options.target = device;
    request.target_given = true;
    request.function = function;
    request.hints = (Hints){(ndt_type_hint *)hints, count, count};
    return load((SourceObject *)code, request);
}

static int parse_bytes(PyObject *object, void *place) {
    char *data = NULL;
    Py_ssize_t length = 0;
    if (PyBytes_AsStringAndSize(object, &data, &length)) return 0;
    *(Bytes *)place = (Bytes){data, (size_t)length};
    return (size_t)length <= SOURCE_LIMIT ||
           FAIL(CompileError, "the text is too large: a kernel file can have at most %zu MiB", SOURCE_LIMIT >> 20);
}

static bool read_lists(Request *request, PyObject *fragments, PyObject *include_dirs) {
    int count = (int)Py_SIZE(fragments), directories = (int)Py_SIZE(include_dirs);
    request->fragments = (Fragments){PyMem_Calloc((size_t)count + 1, sizeof(Fragment)), count, count};
    request->include_dirs =
        (Strings){(const char **)PyMem_Calloc((size_t)directories + 1, sizeof(char *)), directories, directories};
    if (!request->fragments.items || !request->include_dirs.items) return PyErr_NoMemory();
    for (int i = 0; i < count; i++) {
        Fragment *fragment = &request->fragments.items[i];
        if (!PyArg_ParseTuple(PyTuple_GetItem(fragments, i), "syO&", &fragment->module, &fragment->path, parse_bytes,
                              &fragment->text))
            return false;
    }
    for (int i = 0; i < directories; i++)
        if (!PyArg_Parse(PyTuple_GetItem(include_dirs, i), "y", &request->include_dirs.items[i])) return false;
    return true;
}

static bool read_descriptions(Strings *descriptions, PyObject *tuple) {
    int count = tuple ? (int)Py_SIZE(tuple) : 0;
    *descriptions = (Strings){(const char **)PyMem_Calloc((size_t)count + 1, sizeof(char *)), count, count};
    if (!descriptions->items) return PyErr_NoMemory();
    for (int i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &descriptions->items[i])) return false;
    return true;
}

static PyObject *new_source(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    Request request = {.wanted = {WANT_NO_LOOPS, .skips_open = true}, .will_run = true};
    PyObject *fragments = NULL, *include_dirs = NULL, *classes = NULL, *arguments = NULL, *file = NULL;
    ndt_device target = NO_DEVICE;
    int check = -1, strict_fp = 0, debug = 0;
    if (!PyArg_ParseTuple(args, "yO&O!O!O!O&O&pp|O!O!", &request.path, parse_bytes, &request.content, &PyTuple_Type,
                          &fragments, &PyTuple_Type, &include_dirs, &PyDict_Type, &classes, parse_device, &target,
                          parse_choice, &check, &strict_fp, &debug, &PyTuple_Type, &arguments, type, &file))
        return NULL;
    SourceObject *self = new_object(type);
    if (!self) return NULL;
    request.target_given = target != NO_DEVICE;
    request.options = (Options){
        .no_check = !check,
        .strict_fp = strict_fp,
        .debug = debug,
        .target = request.target_given ? target : NDT_CPU,
    };
    self->code.device = request.options.target;
    self->code.is_pinned = request.target_given;
    self->code.classes = Py_NewRef(classes);
    self->code.build = build;
    self->request = request;
    self->given = Py_NewRef(args);
    if ((self->file = (SourceObject *)file)) {
        self->code.device = self->file->code.device;
        self->code.is_pinned = self->file->code.is_pinned;
    }
    if (!read_lists(&self->request, fragments, include_dirs) || !read_descriptions(&self->request.arguments, arguments))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void source_dealloc(PyObject *object) {
    SourceObject *self = (SourceObject *)object;
    code_clear(&self->code);
    PyMem_Free(self->request.fragments.items);
    PyMem_Free((void *)self->request.include_dirs.items);
    PyMem_Free((void *)self->request.arguments.items);
    Py_XDECREF(self->given);
    free_object(self);
}

// Builds the whole file, and returns its exports. The list of its open kernels, if it has any, is under the key None.
static PyObject *exports(PyObject *object, PyObject *Py_UNUSED(unused)) {
    SourceObject *self = (SourceObject *)object;
    ndt_module *module = NULL;
    char *text = NULL;
    if (!succeeded(load_file(self->request, &module, &text))) return NULL;
    PyObject *dict = *text ? Py_BuildValue("{Os}", Py_None, text) : PyDict_New();
    free(text);
    if (!code_add(&self->code, module)) Py_CLEAR(dict);
    if (!dict) return NULL;
    if (module->info.function_count) {
        self->code.whole[self->code.device = module->info.device] = module;
        self->code.is_pinned |= module->info.device == NDT_CUDA; // The file itself has asked for CUDA.
    }
    if (!add_exports(&self->code, module, dict)) Py_CLEAR(dict);
    return dict;
}

static PyObject *kernel(PyObject *self, PyObject *args) {
    const char *name = NULL;
    PyObject *names = NULL, *defaults = NULL;
    if (!PyArg_ParseTuple(args, "sO!O!", &name, &PyTuple_Type, &names, &PyDict_Type, &defaults)) return NULL;
    return kernel_object((Code *)self, name, names, defaults);
}

typedef struct {
    Context cx;
    Request request;
    const char *text; // This is what emit_step or explain_step writes, or the name of the module that list_step reads.
    const Module *module;
} Job;

static void emit_step(void *data) {
    Job *job = data;
    Program *program = check_kernel_file(&job->cx, &job->request, job->request.content).program;
    lower_program(&job->cx, program);
    job->text = emit_program(&job->cx, program).source;
}

static void explain_step(void *data) {
    Job *job = data;
    Program *program = check_kernel_file(&job->cx, &job->request, job->request.content).program;
    lower_program(&job->cx, program);
    job->text = explain_loops(&job->cx, program);
}

static PyObject *text_from(PyObject *self, PyObject *args, void (*step)(void *)) {
    Job job = {.request = ((SourceObject *)self)->request};
    if (!PyArg_ParseTuple(args, "|s", &job.request.function)) return NULL;
    job.request.will_run = false;
    job.request.wanted.kind = WANT_FAULTS;
    PyObject *text = succeeded(run_compiler(&job.cx, step, &job))
                         ? PyUnicode_DecodeUTF8(job.text, (Py_ssize_t)strlen(job.text), "replace")
                         : NULL;
    context_free(&job.cx);
    return text;
}

static PyObject *emit(PyObject *self, PyObject *args) {
    return text_from(self, args, emit_step);
}

static PyObject *explain(PyObject *self, PyObject *args) {
    return text_from(self, args, explain_step);
}

static void list_step(void *data) {
    Job *job = data;
    Evaluator *ev = evaluator_new(&job->cx, (Strings){0});
    ev->machine.vector_bytes = ndt_cpu_vector_bytes();
    job->module = library_module(ev, job->text);
    if (job->module) return;
    Value member = eval_import(ev, NO_SPAN, "ndt", job->text);
    if (member.kind != VALUE_MODULE) fail_at(&job->cx, NO_SPAN, "no module '%s' is built in", job->text);
    job->module = member.module;
}

// Returns the Python object for a number, a dtype, or a tuple or list of those. Any other value gives None.
static PyObject *value_object(const Value *value) {
    if (value->kind == VALUE_INT) return PyLong_FromLongLong((long long)value->integer);
    if (value->kind == VALUE_FLOAT) return PyFloat_FromDouble(value->real);
    if (value->kind == VALUE_TYPE && is_real_or_complex_type(value->type)) return dtype_object(value->type->dtype);
    if (value->kind != VALUE_TUPLE && value->kind != VALUE_LIST) return Py_NewRef(Py_None);

    PyObject *list = PyList_New(value->items->count);
    for (int i = 0; list && i < value->items->count; i++) {
        PyObject *item = value_object(&value->items->items[i]);
        if (!item || PyList_SetItem(list, i, item)) Py_CLEAR(list);
    }
    if (!list || value->kind == VALUE_LIST) return list;
    PyObject *tuple = PyList_AsTuple(list);
    Py_DECREF(list);
    return tuple;
}

PyObject *language_names(PyObject *Py_UNUSED(self), PyObject *module_name) {
    Job job = {.text = PyUnicode_AsUTF8AndSize(module_name, NULL)};
    if (!job.text) return NULL;
    PyObject *names = succeeded(run_compiler(&job.cx, list_step, &job)) ? PyDict_New() : NULL;
    for (int i = 0; names && i < job.module->globals->names.entries.count; i++) {
        MapEntry entry = job.module->globals->names.entries.items[i];
        PyObject *shown = value_object(entry.value);
        if (!shown || PyDict_SetItemString(names, entry.key, shown)) Py_CLEAR(names);
        Py_XDECREF(shown);
    }
    context_free(&job.cx);
    return names;
}

bool add_source_type(PyObject *module) {
    static PyMethodDef methods[] = {{"exports", exports, METH_NOARGS},
                                    {"kernel", kernel, METH_VARARGS},
                                    {"emit", emit, METH_VARARGS},
                                    {"explain", explain, METH_VARARGS},
                                    {0}};
    PyType_Slot slots[] = {{Py_tp_new, new_source}, {Py_tp_dealloc, source_dealloc}, {Py_tp_methods, methods}, {0}};
    PyTypeObject *type = make_type("ndt.Source", sizeof(SourceObject), 0, slots);
    return type && !PyModule_AddType(module, type);
}
