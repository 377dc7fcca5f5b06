// A Specializer calls an open kernel, which has an instance for each combination of its arguments' types. A call writes
// those types down as a key, and asks the subclass's _instance for a callable when it meets a key for the first time.
//
// The key is made of the same descriptions that the compiler gets, which check/specialize.c lists. So an instance is
// only ever called with arguments of the kind that it was compiled for.
//
// A group is a tuple, a list or a struct that holds arrays. The instance takes each of its members on its own.
#include "core.h"

enum { HIGHEST_RANK = 6, DEEPEST_TUPLE = 32 };

typedef struct {
    Callable callable;
    PyObject *name, *names, *defaults;
    PyObject *open;                // This has a byte for each parameter, which is not zero if the parameter is open.
    PyObject *instances;           // This dict maps a key to its callable.
    PyObject *latest, *latest_key; // These are the latest call's instance and key, or NULL.
} Specializer;

typedef struct {
    char *text;
    size_t length, room;
    // This function spells a struct for the compiler. If it is NULL, the address of the struct's class stands for it.
    PyObject *spell_struct;
    char first_room[512];
} Description;

static void start_description(Description *d, PyObject *spell_struct) {
    d->text = d->first_room;
    d->length = 0;
    d->room = sizeof d->first_room;
    d->spell_struct = spell_struct;
}

static void end_description(Description *d) {
    if (d->text != d->first_room) PyMem_Free(d->text);
}

static bool grow(Description *d) {
    char *larger = PyMem_Malloc(2 * d->room);
    if (!larger) return PyErr_NoMemory();
    memcpy(larger, d->text, d->length);
    end_description(d);
    d->text = larger;
    d->room *= 2;
    return true;
}

// The pieces of a description are so short that a call of memcpy for each would be most of the work.
static inline bool add_char(Description *d, char c) {
    if (d->length == d->room && !grow(d)) return false;
    d->text[d->length++] = c;
    return true;
}

static inline bool add(Description *d, const char *text) {
    while (*text)
        if (!add_char(d, *text++)) return false;
    return true;
}

static bool add_address(Description *d, const void *object) {
    bool is_added = add_char(d, '#');
    for (unsigned shift = 0; is_added && shift < 8 * sizeof object; shift += 8)
        is_added = add_char(d, (char)((uintptr_t)object >> shift));
    return is_added;
}

// Adds a str, and steals the reference to it, which may be NULL.
static bool add_object(Description *d, PyObject *string) {
    const char *text = string ? PyUnicode_AsUTF8AndSize(string, NULL) : NULL;
    bool is_added = text && add(d, text);
    Py_XDECREF(string);
    return is_added;
}

static bool describe_array(Description *d, const ndt_view *view) {
    if (view->dtype == NDT_STRUCT)
        return FAIL(PyExc_TypeError, "a structured array needs an annotation that names its struct, as Array1[Point]");
    if (view->rank > HIGHEST_RANK)
        return FAIL(PyExc_TypeError, "an array can have at most %d axes here, not %d", HIGHEST_RANK, view->rank);
    bool is_added = add(d, ndt_dtypes[view->dtype].name);
    for (int axis = 0; is_added && axis < view->rank; axis++)
        is_added = add_char(d, axis ? ',' : '[') && add_char(d, (char)('0' + ndt_hint_length(view, axis)));
    return is_added && (!view->rank || add_char(d, ']'));
}

static bool describe_number(Description *d, const Argument *argument) {
    if (argument->dtype != NDT_STRUCT) return add(d, ndt_dtypes[argument->dtype].name);
    if (argument->operand.kind == NDT_OPERAND_BOOL) return add(d, "bool");
    if (PyComplex_Check(argument->object)) return add(d, "complex");
    return add(d, PyLong_Check(argument->object) ? "int" : "float");
}

static bool is_struct(PyObject *object) {
    if (PyTuple_CheckExact(object)) return false;
    PyObject *fields =
        find_attribute((PyObject *)Py_TYPE(object), PyTuple_Check(object) ? "_fields" : "__dataclass_fields__");
    Py_XDECREF(fields);
    return fields;
}

static bool describe_plain(Description *d, const Argument *argument, int depth);

static bool describe_items(Description *d, PyObject *tuple, int depth) {
    if (depth == DEEPEST_TUPLE) return FAIL(PyExc_TypeError, "its tuples are nested too deeply");
    bool is_sound = add(d, "(");
    for (Py_ssize_t i = 0; is_sound && i < Py_SIZE(tuple); i++) {
        Argument item;
        is_sound =
            argument_take(&item, PyTuple_GetItem(tuple, i)) && describe_plain(d, &item, depth + 1) && add(d, ",");
        argument_drop(&item);
    }
    return is_sound && add(d, ")");
}

// Describes a number, a tuple or a struct.
static bool describe_plain(Description *d, const Argument *argument, int depth) {
    PyObject *object = argument->object;
    if (argument->kind == ARGUMENT_NUMBER) return describe_number(d, argument);
    if (argument->kind == ARGUMENT_ARRAY && !argument->operand.array->view.rank)
        return describe_array(d, &argument->operand.array->view);
    if (argument->kind == ARGUMENT_OTHER && is_struct(object)) {
        if (d->spell_struct) return add_object(d, PyObject_CallFunctionObjArgs(d->spell_struct, object, NULL));
        // The instance keeps the class alive. A named tuple's fields may have no types but those of their values.
        return add_address(d, Py_TYPE(object)) && (!PyTuple_Check(object) || describe_items(d, object, depth));
    }
    if (PyTuple_Check(object) && (!depth || Py_SIZE(object))) return describe_items(d, object, depth);
    if (depth)
        return FAIL(PyExc_TypeError, "it can hold only numbers and arrays, not %s; pass that as an argument of its own",
                    PyTuple_Check(object) ? "()" : type_name_of(object));
    return FAIL(PyExc_TypeError,
                "it takes an array, a number, a tuple or struct of those, a dtype, a str or None, not %s%s",
                type_name_of(object), PyList_Check(object) ? "; make an array or a tuple of it" : "");
}

// NumPy's and PyTorch's dtypes are objects of classes whose names end so.
static bool may_be_dtype(PyObject *object) {
    if (PyType_Check(object)) return true;
    const char *name = type_name_of(object);
    size_t length = strlen(name);
    return length >= 5 && !strcasecmp(name + length - 5, "dtype") && !is_struct(object);
}

static bool describe_dtype(Description *d, PyObject *object) {
    // NumPy's dtype is slow to print its name, which its class of scalars has too.
    PyObject *scalars = PyType_Check(object) ? NULL : find_attribute(object, "type");
    ndt_dtype dtype = NDT_STRUCT;
    bool is_known = scalars && PyType_Check(scalars) && parse_dtype(scalars, &dtype);
    Py_XDECREF(scalars);
    if (!is_known) PyErr_Clear();
    return (is_known || parse_dtype(object, &dtype)) && add(d, "dtype(") && add(d, ndt_dtypes[dtype].name) &&
           add(d, ")");
}

// Describes an argument, and says in `is_passed` whether the instance takes it when it runs.
static bool describe(Description *d, const Argument *argument, bool *is_passed) {
    PyObject *object = argument->object;
    *is_passed = true;
    if (argument->kind == ARGUMENT_ARRAY) return describe_array(d, &argument->operand.array->view);
    if (argument->kind == ARGUMENT_NUMBER) return describe_number(d, argument);
    *is_passed = false;
    if (object == Py_None) return add(d, "None");
    if (PyUnicode_Check(object)) return add_object(d, ((reprfunc)PyType_GetSlot(&PyUnicode_Type, Py_tp_repr))(object));
    if (!PyTuple_Check(object) && may_be_dtype(object)) return describe_dtype(d, object);
    *is_passed = !PyTuple_Check(object) || Py_SIZE(object);
    return describe_plain(d, argument, 0);
}

// A class may have the methods of its instances, and is never an array or a number. Nor is `...`, which is common
// enough to be spared the search for those methods.
static bool take(Argument *argument, PyObject *object) {
    bool is_taken = argument_take(argument, PyType_Check(object) || object == Py_Ellipsis ? Py_None : object);
    argument->object = object;
    return is_taken;
}

// Returns a tuple of the names of a dataclass's fields.
static PyObject *field_names(PyObject *type) {
    enum { MOST_KNOWN = 256 };
    static PyObject *known; // Finding the names takes several times as long as a call, so this dict keeps them.
    if (!known && !(known = PyDict_New())) return NULL;
    PyObject *names = PyDict_GetItem(known, type);
    if (names) return Py_NewRef(names);
    if (PyDict_Size(known) == MOST_KNOWN) PyDict_Clear(known);
    PyObject *module = PyImport_ImportModule("ndt._values");
    PyObject *list = module ? PyObject_CallMethod(module, "fields_of", "O", type) : NULL;
    names = list ? PySequence_Tuple(list) : NULL;
    Py_XDECREF(module), Py_XDECREF(list);
    if (names && PyDict_SetItem(known, type, names)) Py_CLEAR(names);
    return names;
}

// Gives a new tuple of the members of a tuple, a list or a dataclass, or NULL for any other object.
static bool find_members(const Argument *argument, PyObject **members) {
    PyObject *object = argument->object;
    *members = NULL;
    if (argument->kind != ARGUMENT_OTHER || object == Py_None || PyUnicode_Check(object) || PyType_Check(object))
        return true;
    if (PyTuple_Check(object)) return (*members = Py_NewRef(object));
    if (PyList_Check(object)) return (*members = PyList_AsTuple(object));
    if (!is_struct(object)) return true;
    PyObject *names = field_names((PyObject *)Py_TYPE(object));
    *members = names ? PyTuple_New(Py_SIZE(names)) : NULL;
    for (Py_ssize_t i = 0; *members && i < Py_SIZE(names); i++) {
        PyObject *member = PyObject_GetAttr(object, PyTuple_GetItem(names, i));
        if (!member || PyTuple_SetItem(*members, i, member)) Py_CLEAR(*members);
    }
    Py_XDECREF(names);
    return *members;
}

// Says whether the argument is or holds an array that has an axis, or returns -1 on an error.
static int holds_array(const Argument *argument, int depth) {
    if (argument->kind == ARGUMENT_ARRAY) return argument->operand.array->view.rank > 0;
    PyObject *members = NULL;
    if (depth >= DEEPEST_TUPLE) return FAIL(PyExc_TypeError, "its members are nested too deeply") - 1;
    int found = find_members(argument, &members) - 1;
    for (Py_ssize_t i = 0; members && !found && i < Py_SIZE(members); i++) {
        Argument member;
        found = take(&member, PyTuple_GetItem(members, i)) ? holds_array(&member, depth + 1) : -1;
        argument_drop(&member);
    }
    Py_XDECREF(members);
    return found;
}

// The state of one call.
typedef struct {
    int count, passed_count;
    PyObject **values;   // This has a value for each parameter.
    Argument *arguments; // These are the arguments that the instance takes.
    const char *is_open; // This has a byte for each parameter.
    char *is_passed;     // This has a byte for each parameter.
    Description key;
    PyObject *held; // If there are groups, this list keeps their members alive.
} Call;

static Argument *next_argument(Call *call) {
    if (call->passed_count < NDT_MOST_PARAMS) return &call->arguments[call->passed_count++];
    return (void *)PyErr_Format(PyExc_TypeError, "a call can pass at most %d arrays and numbers", NDT_MOST_PARAMS);
}

// Replaces the call's last argument, which is a group, with its members.
static bool spread_group(Call *call, int depth) {
    if (depth == DEEPEST_TUPLE) return FAIL(PyExc_TypeError, "its members are nested too deeply");
    Argument *group = &call->arguments[--call->passed_count];
    PyObject *members = NULL;
    bool is_sound = (call->held || (call->held = PyList_New(0))) && find_members(group, &members) &&
                    !PyList_Append(call->held, members) && add_address(&call->key, Py_TYPE(group->object)) &&
                    add(&call->key, "{");
    for (Py_ssize_t i = 0; is_sound && i < Py_SIZE(members); i++) {
        Argument *member = next_argument(call);
        int holds = member && take(member, PyTuple_GetItem(members, i)) ? holds_array(member, depth + 1) : -1;
        if (holds <= 0)
            is_sound = !holds && describe_plain(&call->key, member, 1);
        else if (member->kind == ARGUMENT_ARRAY)
            is_sound = describe_array(&call->key, &member->operand.array->view);
        else
            is_sound = spread_group(call, depth + 1);
        is_sound = is_sound && add(&call->key, ",");
    }
    Py_XDECREF(members);
    return is_sound && add(&call->key, "}");
}

static bool take_argument(const Specializer *self, Call *call, int index) {
    bool is_left_out = !call->values[index], is_passed = true;
    if (is_left_out && !(call->values[index] = PyDict_GetItem(self->defaults, PyTuple_GetItem(self->names, index))))
        return FAIL(PyExc_TypeError, "%U: the argument %R is missing", self->name, PyTuple_GetItem(self->names, index));
    Argument *argument = next_argument(call);
    if (!argument) return false;
    bool is_sound = (call->is_open[index] ? take : argument_take)(argument, call->values[index]);
    if (is_sound && call->is_open[index]) {
        // The compiler has a default of its own for what `...` stands for.
        is_passed = !is_left_out || call->values[index] != Py_Ellipsis;
        int is_group = is_passed && argument->kind == ARGUMENT_OTHER ? holds_array(argument, 0) : 0;
        if (is_group)
            is_sound = is_group > 0 && spread_group(call, 0);
        else
            is_sound = !is_passed || describe(&call->key, argument, &is_passed);
        is_sound = is_sound && add(&call->key, "\n");
    }
    call->is_passed[index] = (char)is_passed;
    if (!is_passed) argument_drop(&call->arguments[--call->passed_count]);
    return is_sound || blame(self->name, PyUnicode_AsUTF8AndSize(PyTuple_GetItem(self->names, index), NULL));
}

static PyObject *tuple_of_objects(PyObject *const *objects, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) PyTuple_SetItem(tuple, i, Py_NewRef(objects[i]));
    return tuple;
}

// Returns a new reference to the call's instance.
static PyObject *find_instance(Specializer *self, const Call *call) {
    bool is_repeated = self->latest && (size_t)Py_SIZE(self->latest_key) == call->key.length &&
                       !memcmp(PyBytes_AsString(self->latest_key), call->key.text, call->key.length);
    if (is_repeated) return Py_NewRef(self->latest);
    PyObject *key = PyBytes_FromStringAndSize(call->key.text, (Py_ssize_t)call->key.length);
    if (!key) return NULL;
    PyObject *instance = Py_XNewRef(PyDict_GetItem(self->instances, key));
    if (!instance) {
        instance =
            PyObject_CallMethod((PyObject *)self, "_instance", "Ny#", tuple_of_objects(call->values, call->count),
                                call->is_passed, (Py_ssize_t)call->count);
        if (instance && PyDict_SetItem(self->instances, key, instance)) Py_CLEAR(instance);
    }
    if (instance) {
        PyObject *earlier = self->latest, *earlier_key = self->latest_key;
        self->latest = Py_NewRef(instance);
        self->latest_key = Py_NewRef(key);
        Py_XDECREF(earlier), Py_XDECREF(earlier_key);
    }
    Py_DECREF(key);
    return instance;
}

static PyObject *specializer_call(PyObject *object, PyObject *const *args, size_t flagged_count, PyObject *keywords) {
    Specializer *self = (Specializer *)object;
    int count = (int)Py_SIZE(self->names);
    PyObject *values[count + 1];
    Argument arguments[NDT_MOST_PARAMS];
    char is_passed[count + 1];
    Call call;
    call.count = count, call.passed_count = 0, call.held = NULL;
    call.values = values, call.arguments = arguments, call.is_passed = is_passed;
    call.is_open = PyBytes_AsString(self->open);
    start_description(&call.key, NULL);

    bool is_sound =
        place_arguments(self->name, self->names, count, args, POSITIONAL_COUNT(flagged_count), keywords, NULL, values);
    for (int i = 0; is_sound && i < count; i++) is_sound = take_argument(self, &call, i);
    PyObject *instance = is_sound ? find_instance(self, &call) : NULL;
    PyObject *kernel = instance ? current_callable(instance) : NULL;
    PyObject *result = kernel ? call_kernel(kernel, arguments, call.passed_count) : NULL;
    if (result && call.held && PyTuple_Check(result) && !strcmp(type_name_of(result), NDT_CHANGES_NAME))
        result = PyObject_CallMethod(object, "_show_changes", "NNy#", result, tuple_of_objects(values, count),
                                     is_passed, (Py_ssize_t)count);

    Py_XDECREF(kernel), Py_XDECREF(instance);
    while (call.passed_count--) argument_drop(&arguments[call.passed_count]);
    end_description(&call.key);
    Py_XDECREF(call.held);
    return result;
}

static PyObject *new_specializer(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *name = NULL, *names = NULL, *defaults = NULL, *open = NULL;
    if (!PyArg_ParseTuple(args, "UO!O!S", &name, &PyTuple_Type, &names, &PyDict_Type, &defaults, &open)) return NULL;
    if (Py_SIZE(names) > NDT_MOST_PARAMS || Py_SIZE(names) != Py_SIZE(open))
        return PyErr_Format(PyExc_TypeError, "'%U' has too many parameters", name);
    Specializer *self = new_object(type);
    if (!self) return NULL;
    self->callable.call = specializer_call;
    self->name = Py_NewRef(name);
    self->names = Py_NewRef(names);
    self->defaults = Py_NewRef(defaults);
    self->open = Py_NewRef(open);
    if (!(self->instances = PyDict_New())) Py_CLEAR(self);
    return (PyObject *)self;
}

// _describe(value, spell_struct) returns the text that tells the compiler of an argument's type.
static PyObject *describe_value(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *value = NULL, *spell_struct = NULL, *text = NULL;
    if (!PyArg_ParseTuple(args, "OO", &value, &spell_struct)) return NULL;
    Argument argument;
    Description d;
    start_description(&d, spell_struct);
    if (take(&argument, value) && describe(&d, &argument, &(bool){false}))
        text = PyUnicode_FromStringAndSize(d.text, (Py_ssize_t)d.length);
    argument_drop(&argument);
    end_description(&d);
    return text;
}

static PyObject *value_holds_array(PyObject *Py_UNUSED(self), PyObject *value) {
    Argument argument;
    int holds = take(&argument, value) ? holds_array(&argument, 0) : -1;
    argument_drop(&argument);
    return holds < 0 ? NULL : PyBool_FromLong(holds);
}

static int specializer_traverse(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(((Specializer *)object)->defaults);
    Py_VISIT(((Specializer *)object)->instances);
    Py_VISIT(((Specializer *)object)->latest);
    Py_VISIT((PyObject *)Py_TYPE(object));
    return 0;
}

static void specializer_dealloc(PyObject *object) {
    Specializer *self = (Specializer *)object;
    PyObject_GC_UnTrack(object);
    Py_XDECREF(self->name), Py_XDECREF(self->names), Py_XDECREF(self->defaults);
    Py_XDECREF(self->open), Py_XDECREF(self->instances), Py_XDECREF(self->latest), Py_XDECREF(self->latest_key);
    free_object(self);
}

bool add_specializer_type(PyObject *module) {
    static PyMethodDef methods[] = {{"_describe", describe_value, METH_VARARGS | METH_STATIC},
                                    {"_holds_array", value_holds_array, METH_O | METH_STATIC},
                                    {0}};
    static PyMemberDef members[] = {{"_latest", T_OBJECT, offsetof(Specializer, latest), READONLY}, {0}};
    PyType_Slot slots[] = {{Py_tp_new, new_specializer},
                           {Py_tp_call, call_with_tuple},
                           {Py_tp_traverse, specializer_traverse},
                           {Py_tp_dealloc, specializer_dealloc},
                           {Py_tp_methods, methods},
                           {Py_tp_members, members},
                           {0}};
    PyTypeObject *type =
        make_type("ndt.Specializer", sizeof(Specializer), Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots);
    return type && !PyModule_AddType(module, type);
}
