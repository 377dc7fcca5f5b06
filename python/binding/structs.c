// This file converts structs and tuples on their way to and from a kernel.
#include "binding.h"

#include <ctype.h>

static bool is_plain_tuple(const ndt_layout *layout) {
    return !strcmp(layout->fields[0].name, "item0");
}

PyObject *field_of(PyObject *value, const ndt_layout *layout, int index) {
    const char *name = layout->fields[index].name;
    bool has_names = !is_plain_tuple(layout) && PyObject_HasAttrString(value, "_fields");
    if (!has_names && (PyTuple_Check(value) || PyList_Check(value) || PyObject_CheckBuffer(value))) {
        Py_ssize_t count = PySequence_Size(value);
        if (count == layout->field_count) return PySequence_GetItem(value, index);
        return count < 0 ? NULL
                         : PyErr_Format(PyExc_TypeError, "it takes %d fields, not %zd", layout->field_count, count);
    }
    if (is_plain_tuple(layout)) return PyErr_Format(PyExc_TypeError, "it takes a tuple, not %s", type_name_of(value));
    PyObject *field = find_attribute(value, name);
    if (field) return field;
    // A named tuple that stands for a struct cannot have a field whose name starts so, and has its position instead.
    char position[16];
    PyOS_snprintf(position, sizeof position, "_%d", index);
    if (has_names && *name == '_' && (field = find_attribute(value, position))) return field;
    return PyErr_Format(PyExc_TypeError, "it takes a tuple or an object with the field %s, not %s", name,
                        type_name_of(value));
}

bool store_struct(PyObject *value, const ndt_layout *layout, char *place) {
    if (!layout->field_count) {
        Argument number;
        bool is_stored = argument_take(&number, value) && store_parameter(&number, layout->dtype, place);
        argument_drop(&number);
        return is_stored;
    }
    for (int i = 0; i < layout->field_count; i++) {
        PyObject *field = field_of(value, layout, i);
        bool is_stored = field && store_struct(field, &layout->fields[i], place + layout->fields[i].offset);
        Py_XDECREF(field);
        if (!is_stored) return false;
    }
    return true;
}

// A Format reads the numbers in a format of the buffer protocol, such as "T{f:x:xxxx(2)d:y:}", however they are
// grouped.
typedef struct {
    const char *at;
    int64_t offset, repeats;
    ndt_dtype dtype;
} Format;

static void read_item(Format *f) {
    for (int64_t count = 1; *f->at && !f->repeats; f->at++) {
        char code = *f->at;
        if (isdigit((unsigned char)code)) {
            char *end = NULL;
            long factor = strtol(f->at, &end, 10);
            count = factor <= INT32_MAX && count <= INT32_MAX ? count * factor : INT32_MAX;
            f->at = end - 1;
        } else if (code == ':' && strchr(f->at + 1, ':')) {
            f->at = strchr(f->at + 1, ':');
        } else if (code == 'x') {
            f->offset += count;
            count = 1;
        } else if (!strchr("@=<{}(), ", code) && !(code == 'T' && count == 1)) {
            bool is_complex = code == 'Z' && (f->at[1] == 'f' || f->at[1] == 'd');
            f->dtype = dtype_of_code(code);
            if (is_complex) f->dtype = *++f->at == 'f' ? NDT_C64 : NDT_C128;
            f->repeats = count;
            count = 1;
        }
    }
}

// An array's field may have any name, except the name of a different field of the struct.
static bool is_named_as_another(const ndt_layout *layout, int field, const Format *f) {
    for (int i = 0; *f->at == ':' && i < layout->field_count; i++) {
        size_t length = strlen(layout->fields[i].name);
        if (i != field && !strncmp(f->at + 1, layout->fields[i].name, length) && f->at[length + 1] == ':') return true;
    }
    return false;
}

static bool matches_format(const ndt_layout *layout, int64_t offset, Format *f) {
    for (int i = 0; i < layout->field_count; i++) {
        const ndt_layout *field = &layout->fields[i];
        if (!matches_format(field, offset + field->offset, f) ||
            (!field->field_count && is_named_as_another(layout, i, f)))
            return false;
    }
    if (layout->field_count) return true;
    read_item(f);
    bool matches = f->repeats-- > 0 && f->dtype == layout->dtype && f->offset == offset;
    f->offset += layout->size;
    return matches;
}

static bool is_all_of(const ndt_layout *layout, ndt_dtype dtype) {
    for (int i = 0; i < layout->field_count; i++)
        if (!is_all_of(&layout->fields[i], dtype)) return false;
    return layout->field_count || layout->dtype == dtype;
}

// Turns a last axis that holds the fields into one struct. This is the only form of struct that DLPack can carry.
static bool fold_last_axis(const ndt_layout *layout, ndt_view *view) {
    int64_t fields = layout->size / (uint32_t)ndt_dtypes[view->dtype].size, last = view->rank - 1;
    bool fits = is_all_of(layout, view->dtype) && view->rank && view->shape[last] == fields &&
                (view->strides[last] == 1 || fields == 1 || !ndt_view_count(view));
    for (int axis = 0; fits && axis < last; axis++) {
        fits = view->shape[axis] < 2 || view->strides[axis] % fields == 0;
        view->strides[axis] /= fields;
    }
    view->rank--;
    view->dtype = NDT_STRUCT;
    return fits;
}

bool view_as_structs(const Argument *argument, const ndt_layout *layout, ndt_view *view) {
    if (view->dtype != NDT_STRUCT)
        return fold_last_axis(layout, view) || FAIL(PyExc_TypeError,
                                                    "it takes an array of %s: a structured one, or numbers of its "
                                                    "fields' one dtype with the fields side by side on a last axis",
                                                    layout->name);
    Format format = {argument->lent.format};
    bool matches = argument->lent.itemsize == (Py_ssize_t)layout->size && matches_format(layout, 0, &format);
    if (matches) read_item(&format);
    return (matches && !format.repeats) ||
           FAIL(PyExc_TypeError,
                "its elements, '%s' in %zd bytes, are not laid out as %s, in %u; NumPy's align=True gives C's layout",
                argument->lent.format, argument->lent.itemsize, layout->name, layout->size);
}

// A struct whose class Python has not seen comes back as a named tuple.
static PyObject *class_of(const ndt_layout *layout, PyObject *classes) {
    PyObject *names = PyTuple_New(layout->field_count), *collections = NULL, *made = NULL;
    for (int i = 0; names && i < layout->field_count; i++) {
        PyObject *field = PyUnicode_FromString(layout->fields[i].name);
        if (!field || PyTuple_SetItem(names, i, field)) Py_CLEAR(names);
    }
    const char *type_name = layout->name + strlen(layout->name) + 1;
    PyObject *key = names ? Py_BuildValue("(sN)", type_name, names) : NULL;
    if (!key) return NULL;
    if ((made = PyDict_GetItem(classes, key))) Py_INCREF(made);
    if (!made && (collections = PyImport_ImportModule("collections"))) {
        PyObject *make = find_attribute(collections, "namedtuple"),
                 *keywords = Py_BuildValue("{sO}", "rename", Py_True);
        made = make && keywords ? PyObject_Call(make, key, keywords) : NULL;
        if (made && PyDict_SetItem(classes, key, made)) Py_CLEAR(made);
        Py_XDECREF(make), Py_XDECREF(keywords);
    }
    Py_DECREF(key), Py_XDECREF(collections);
    return made;
}

PyObject *nest_results(const ndt_layout *layout, PyObject *const **next, PyObject *classes) {
    if (!layout->field_count) return Py_NewRef(*(*next)++);
    PyObject *tuple = PyTuple_New(layout->field_count);
    for (int i = 0; tuple && i < layout->field_count; i++) {
        PyObject *item = nest_results(&layout->fields[i], next, classes);
        if (!item || PyTuple_SetItem(tuple, i, item)) Py_CLEAR(tuple);
    }
    if (!tuple || is_plain_tuple(layout)) return tuple;
    PyObject *class = class_of(layout, classes), *made = class ? PyObject_CallObject(class, tuple) : NULL;
    Py_DECREF(tuple), Py_XDECREF(class);
    return made;
}
