// Live is the base class of a decorated function. Each call checks that the values which the function was compiled from
// are unchanged, and otherwise asks the subclass's _refresh for another callable.
#include "core.h"

typedef struct {
    PyObject_HEAD
    PyObject *state; // This is NULL, or a pair of the callable and a tuple of guards.
} Live;

static bool have_same_bytes(const ndt_view *now, const char *at, const ndt_view *then, const char *kept, int axis) {
    int64_t size = ndt_dtypes[now->dtype].size;
    if (axis == now->rank) return !memcmp(at, kept, (size_t)size);
    for (int64_t i = 0; i < now->shape[axis]; i++)
        if (!have_same_bytes(now, at + i * now->strides[axis] * size, then, kept + i * then->strides[axis] * size,
                             axis + 1))
            return false;
    return true;
}

// Says whether an array still has the dtype, the shape and the bits of `then`, which is a packed copy of it.
static bool is_unchanged(PyObject *array, const ndt_view *then) {
    Argument argument;
    const ndt_view *now =
        argument_take(&argument, array) && argument.kind == ARGUMENT_ARRAY ? &argument.operand.array->view : NULL;
    bool is_same = now && now->device == NDT_CPU && now->dtype == then->dtype && now->rank == then->rank &&
                   !memcmp(now->shape, then->shape, (size_t)now->rank * sizeof *now->shape);
    size_t bytes = (size_t)(ndt_view_count(then) * ndt_dtypes[then->dtype].size);
    if (is_same && bytes)
        is_same = ndt_view_is_packed(now) ? !memcmp(now->data, then->data, bytes)
                                          : have_same_bytes(now, now->data, then, then->data, 0);
    argument_drop(&argument);
    return is_same;
}

// Says whether a guard still holds, or returns -1 on an error. A guard is (dict, key, value), or (dict, key) for a key
// that is absent, or (object, attribute, value, None), or (container, None, copy), where the container may be an array.
static int holds(PyObject *guard) {
    PyObject *owner = PyTuple_GetItem(guard, 0), *key = PyTuple_GetItem(guard, 1);
    if (!key) return -1;
    PyObject *value = Py_SIZE(guard) > 2 ? PyTuple_GetItem(guard, 2) : NULL;
    if (key == Py_None && value && is_array(value)) return is_unchanged(owner, &ARRAY(value)->view);
    if (key == Py_None && value) return PyObject_RichCompareBool(owner, value, Py_EQ);
    if (Py_SIZE(guard) < 4 || !value) return PyDict_GetItemWithError(owner, key) == value;
    PyObject *now = PyObject_GetAttr(owner, key);
    // A property may make its number anew each time.
    bool is_same =
        now == value || (now && Py_TYPE(now) == Py_TYPE(value) && (PyFloat_CheckExact(now) || PyLong_CheckExact(now)) &&
                         PyObject_IsTrue(now) && PyObject_RichCompareBool(now, value, Py_EQ) > 0);
    // So does an array its shape.
    if (now && !is_same && PyTuple_CheckExact(now) && !PyUnicode_CompareWithASCIIString(key, "shape"))
        is_same = PyObject_RichCompareBool(now, value, Py_EQ) > 0;
    Py_XDECREF(now);
    return is_same;
}

static bool is_fresh(PyObject *state) {
    PyObject *guards = PyTuple_GetItem(state, 1);
    for (Py_ssize_t i = 0; i < Py_SIZE(guards); i++) {
        if (holds(PyTuple_GetItem(guards, i)) > 0) continue;
        PyErr_Clear();
        return false;
    }
    return true;
}

PyObject *current_callable(PyObject *object) {
    Live *self = (Live *)object;
    PyObject *state = Py_XNewRef(self->state), *callable = NULL, *guards = NULL;
    if (!state || !is_fresh(state)) {
        Py_XDECREF(state);
        if (!(state = PyObject_CallMethod(object, "_refresh", NULL))) return NULL;
        if (!PyArg_ParseTuple(state, "OO!", &callable, &PyTuple_Type, &guards)) {
            Py_DECREF(state);
            return NULL;
        }
        PyObject *earlier = self->state;
        self->state = Py_NewRef(state);
        Py_XDECREF(earlier);
    }
    callable = Py_NewRef(PyTuple_GetItem(state, 0));
    Py_DECREF(state);
    return callable;
}

static PyObject *current(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return current_callable(self);
}

static PyObject *live_call(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *callable = current_callable(self), *result = callable ? PyObject_Call(callable, args, keywords) : NULL;
    Py_XDECREF(callable);
    return result;
}

static int live_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Live *)self)->state);
    Py_VISIT((PyObject *)Py_TYPE(self));
    return 0;
}

static int live_clear(PyObject *self) {
    Py_CLEAR(((Live *)self)->state);
    return 0;
}

static void live_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    live_clear(self);
    free_object(self);
}

bool add_live_type(PyObject *module) {
    static PyMethodDef methods[] = {{"_current", current, METH_NOARGS}, {0}};
    PyType_Slot slots[] = {{Py_tp_call, live_call},       {Py_tp_traverse, live_traverse}, {Py_tp_clear, live_clear},
                           {Py_tp_dealloc, live_dealloc}, {Py_tp_methods, methods},        {0}};
    PyTypeObject *type = make_type("ndt.Live", sizeof(Live), Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots);
    return type && !PyModule_AddType(module, type);
}
