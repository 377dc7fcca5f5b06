// Shows a kernel's changes to a dataclass argument in the caller's object.
//
//     @kernel                             rng = Rng(1)
//     def draw(rng: Rng) -> None:         draw(rng)
//         rng.state += 1                  assert rng.state == 2
#include "binding.h"

// Says whether the object is one element of a NumPy structured array. Such a record is a view of that array.
static bool is_record(PyObject *object) {
    PyObject *dtype = PyObject_CheckBuffer(object) ? find_attribute(object, "dtype") : NULL;
    PyObject *names = dtype ? find_attribute(dtype, "names") : NULL;
    bool has_names = names && names != Py_None;
    Py_XDECREF(names), Py_XDECREF(dtype);
    return has_names;
}

// Says whether the object has named fields. A tuple, a list or an array of numbers only supplies a struct's values.
static bool has_fields(PyObject *object) {
    return !PyTuple_Check(object) && !PyList_Check(object) && (!PyObject_CheckBuffer(object) || is_record(object));
}

static bool is_mutable(PyObject *object) {
    PyObject *options = find_attribute(object, "__dataclass_params__");
    PyObject *frozen = options ? find_attribute(options, "frozen") : NULL;
    bool is_frozen = frozen == Py_True;
    Py_XDECREF(frozen), Py_XDECREF(options);
    return !is_frozen && has_fields(object);
}

bool shows_changes(const ndt_param_info *param, const Argument *argument) {
    return param->flags & NDT_PARAM_CHANGED && has_fields(argument->object);
}

typedef struct {
    PyObject *name;
    const ndt_param_info *param;
    PyObject *seen; // This dict maps each mutable object's address to that object and whether it may change.
} Survey;

static bool survey(const Survey *s, PyObject *object, const ndt_layout *layout, bool is_inner) {
    enum { OWN_REFERENCES = 2 }; // The outer object and this function each hold a reference.
    const unsigned both = NDT_PARAM_INNER_CHANGED | NDT_PARAM_INNER_REPLACED;
    bool is_sound = true, may_change = s->param->flags & (is_inner ? NDT_PARAM_INNER_CHANGED : NDT_PARAM_CHANGED);
    if (layout->field_count && is_mutable(object) && !is_record(object)) {
        PyObject *address = PyLong_FromVoidPtr(object), *earlier = address ? PyDict_GetItem(s->seen, address) : NULL;
        bool is_twice = earlier && (may_change || PyTuple_GetItem(earlier, 1) == Py_True);
        bool is_held = is_inner && (s->param->flags & both) == both && Py_REFCNT(object) > OWN_REFERENCES;
        if (is_twice || is_held)
            PyErr_Format(PyExc_ValueError,
                         "%U: the kernel changes a %s in '%s' that is also %s; pass copy.deepcopy(%s)", s->name,
                         type_name_of(object), s->param->name,
                         is_twice ? "passed in another place" : "held elsewhere, and may replace it", s->param->name);
        PyObject *entry = NULL;
        if (address && !is_twice && !is_held) entry = PyTuple_Pack(2, object, may_change ? Py_True : Py_False);
        is_sound = entry && !PyDict_SetItem(s->seen, address, entry);
        Py_XDECREF(entry), Py_XDECREF(address);
    }
    for (int i = 0; is_sound && i < layout->field_count; i++) {
        if (!layout->fields[i].field_count) continue;
        PyObject *field = field_of(object, layout, i);
        if (!field) PyErr_Clear(); // The call itself reports what is wrong with the argument.
        is_sound = !field || survey(s, field, &layout->fields[i], true);
        Py_XDECREF(field);
    }
    return is_sound;
}

bool can_show_changes(PyObject *name, const ndt_function *function, const Argument *arguments) {
    Survey s = {.name = name, .seen = PyDict_New()};
    bool is_sound = s.seen;
    for (int i = 0; is_sound && i < function->info->param_count; i++) {
        s.param = &function->info->params[i];
        if (s.param->kind == NDT_PARAM_SCALAR && s.param->dtype == NDT_STRUCT)
            is_sound = survey(&s, arguments[i].object, &function->module->layouts[s.param->layout], false);
    }
    Py_XDECREF(s.seen);
    return is_sound;
}

static PyObject *shallow_copy(PyObject *object) {
    PyObject *module = PyImport_ImportModule("copy");
    PyObject *copy = module ? PyObject_CallMethod(module, "copy", "(O)", object) : NULL;
    Py_XDECREF(module);
    return copy;
}

// Returns the object that a changed field is to hold. A number, a tuple or a frozen dataclass is replaced as a whole.
// Any other object is kept or copied, for the caller to update its fields.
static PyObject *object_for_field(const ndt_layout *field, PyObject *old, PyObject *changed, bool copies) {
    if (!field->field_count || !is_mutable(old)) return Py_NewRef(changed);
    return copies ? shallow_copy(old) : Py_NewRef(old);
}

// `before` and `after` are the stored forms of `object` and `changed`.
static bool write_back(PyObject *object, PyObject *changed, const ndt_layout *layout, const char *before,
                       const char *after, bool replaces) {
    bool is_written = true, is_view = is_record(object);
    for (int i = 0; is_written && i < layout->field_count; i++) {
        const ndt_layout *field = &layout->fields[i];
        if (!memcmp(before + field->offset, after + field->offset, field->size)) continue;
        PyObject *value = field_of(changed, layout, i), *old = value ? field_of(object, layout, i) : NULL;
        PyObject *target = old ? object_for_field(field, old, value, replaces && !is_view) : NULL;
        is_written = target && (target == value || write_back(target, value, field, before + field->offset,
                                                              after + field->offset, replaces));
        if (is_written && target != old)
            is_written = !(is_view ? PySequence_SetItem(object, i, target)
                                   : PyObject_SetAttrString(object, field->name, target));
        Py_XDECREF(target), Py_XDECREF(value), Py_XDECREF(old);
    }
    return is_written;
}

bool show_changes(PyObject *object, PyObject *changed, const ndt_layout *layout, bool replaces) {
    char *bytes = PyMem_Calloc(2, layout->size);
    if (!bytes) return PyErr_NoMemory();
    bool is_shown = store_struct(object, layout, bytes) && store_struct(changed, layout, bytes + layout->size) &&
                    write_back(object, changed, layout, bytes, bytes + layout->size, replaces);
    PyMem_Free(bytes);
    return is_shown;
}
