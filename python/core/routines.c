// This file wraps libndt's functions that update arrays in place, for ndt.halo and ndt.blas. Each takes a tuple of
// arrays first.
#include "core.h"

enum { MOST_ARRAYS = 5 };

typedef struct {
    Argument arguments[MOST_ARRAYS];
    const ndt_array *arrays[MOST_ARRAYS];
    int count;
    unsigned written; // This mask has a bit for each array that the routine writes.
    bool has_begun;
    Work work;
    ndt_status status;
} Routine;

// Converts the arrays, and says whether libndt may be called. The caller must call end_routine in either case.
static bool begin_routine(Routine *r, const char *name, PyObject *objects) {
    bool is_long_work = false;
    work_open(&r->work, NDT_CPU);
    while (r->count < Py_SIZE(objects) && r->count < MOST_ARRAYS) {
        Argument *argument = &r->arguments[r->count];
        if (!argument_take(argument, PyTuple_GetItem(objects, r->count++))) return false;
        if (argument->kind != ARGUMENT_ARRAY || argument->dtype == NDT_STRUCT)
            return FAIL(PyExc_TypeError, "%s takes arrays of numbers, not %s", name, type_name_of(argument->object));
        r->arrays[r->count - 1] = argument->operand.array;
        work_add(&r->work, argument->operand.array, argument->is_foreign);
        is_long_work |= is_long(&argument->operand.array->view);
    }
    r->has_begun = true;
    return !(r->status = work_begin(&r->work, is_long_work));
}

static PyObject *end_routine(Routine *r) {
    bool has_run = r->has_begun && work_end(&r->work, r->status);
    for (int k = 0; k < r->count; k++) {
        if (r->has_begun && r->status != NDT_ERROR_ARGUMENT && r->written >> k & 1) note_write(r->arrays[k]);
        argument_drop(&r->arguments[k]);
    }
    return has_run ? Py_NewRef(Py_None) : NULL;
}

static ndt_status call_halo(const Routine *r, bool packs, int64_t offset, int rotate) {
    const ndt_array *const *a = r->arrays;
    void *stream = r->work.stream;
    if (r->count == 3) return (packs ? ndt_halo_pack_scalar : ndt_halo_unpack_scalar)(a[0], a[1], a[2], offset, stream);
    if (packs) return ndt_halo_pack_vector(a[0], a[1], a[2], a[3], a[4], offset, rotate, stream);
    return ndt_halo_unpack_vector(a[0], a[1], a[2], a[3], a[4], offset, stream);
}

// Packs or unpacks a halo. The arrays are in the order of libndt's function: three for a scalar field, and five for a
// vector field.
static PyObject *halo(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *objects = NULL;
    int packs = 0, rotate = 0;
    long long offset = 0;
    Routine r = {0};
    if (PyArg_ParseTuple(args, "O!pL|i", &PyTuple_Type, &objects, &packs, &offset, &rotate) &&
        begin_routine(&r, packs ? "packing a halo" : "unpacking a halo", objects))
        r.status = call_halo(&r, packs, offset, rotate);
    // The last array is written, and unpacking a vector field writes the last two.
    r.written = r.count == 3 ? 1 << 2 : 1 << 4;
    if (r.count != 3 && !packs) r.written |= 1 << 3;
    return end_routine(&r);
}

#define MATRIX_ROUTINE(name)                                                                                           \
    static PyObject *name(PyObject *Py_UNUSED(self), PyObject *args) {                                                 \
        Routine r = {.written = 1};                                                                                    \
        if (begin_routine(&r, #name, args)) r.status = ndt_matrix_##name(r.arrays[0], r.work.stream);                  \
        return end_routine(&r);                                                                                        \
    }

MATRIX_ROUTINE(set_identity)
MATRIX_ROUTINE(symmetrize)
MATRIX_ROUTINE(transpose)

// If the tuple has a second array, that array is alpha and the number is ignored.
static PyObject *add_identity(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *objects = NULL, *number = NULL;
    long long count = NDT_NONE;
    Routine r = {.written = 1};
    Argument alpha;
    if (!PyArg_ParseTuple(args, "O!O|L", &PyTuple_Type, &objects, &number, &count)) return NULL;
    if (argument_take(&alpha, number) &&
        (alpha.kind == ARGUMENT_NUMBER ||
         FAIL(PyExc_TypeError, "add_identity: 'alpha' takes a number or an array, not %s", type_name_of(number))) &&
        begin_routine(&r, "add_identity", objects))
        r.status = ndt_matrix_add_identity(r.arrays[0], r.count > 1 ? ndt_of(r.arrays[1]) : alpha.operand, count,
                                           r.work.stream);
    argument_drop(&alpha);
    return end_routine(&r);
}

PyMethodDef ROUTINES[] = {
    {"halo", halo, METH_VARARGS},
    {"set_identity", set_identity, METH_VARARGS},
    {"symmetrize", symmetrize, METH_VARARGS},
    {"transpose", transpose, METH_VARARGS},
    {"add_identity", add_identity, METH_VARARGS},
    {0},
};
