// The extension ndt._core is the binding, with the compiler and the rest of libndt. ndt/_core.pyi lists what it gives
// Python.
#ifndef NDT_CORE_H
#define NDT_CORE_H

#include "binding.h"

// Python uses these names for kinds of member, and the compiler uses them for its types.
#undef T_BOOL
#undef T_STRING

// nested.c reads nested iterables.

// Makes an array from the numbers and arrays in nested iterables. If `dtype` is NDT_STRUCT, it is inferred from them.
ndt_array *array_from_nested(PyObject *object, ndt_dtype dtype, ndt_device device);

// making.c makes new arrays.

extern PyMethodDef MAKING_FUNCTIONS[];

// Converts an object as ndt.asarray does. `copy` is 1 to copy always, 0 never, and -1 if needed.
ndt_array *as_array(PyObject *object, ndt_dtype dtype, ndt_device device, int copy);
ndt_array *empty_array(ndt_dims shape, ndt_dtype dtype, ndt_device device);
PyObject *array_from_iterable(PyObject *type, PyObject *args, PyObject *keywords);
PyObject *array_empty(PyObject *type, PyObject *args, PyObject *keywords);
PyObject *array_arange(PyObject *type, PyObject *args, PyObject *keywords);
// Ends work that makes an array, and returns that array's object.
PyObject *finish(Work *work, ndt_status status, ndt_array *result);

// routines.c and products.c wrap libndt's larger functions.

extern PyMethodDef ROUTINES[], PRODUCTS[];

// Computes `a @ b`. `out` may be None.
PyObject *multiply_matrices(PyObject *a, PyObject *b, PyObject *out);

// indexing.c reads and assigns through subscripts.

PyObject *array_getitem(PyObject *self, PyObject *index);
int array_setitem(PyObject *self, PyObject *index, PyObject *value);
bool assign(const ndt_array *to, PyObject *value);

// methods.c, operators.c and buffer.c complete the Array and Buffer types.

extern const PyMethodDef ARRAY_METHODS[];
extern const PyGetSetDef ARRAY_ATTRIBUTES[];
extern const PyType_Slot ARRAY_SLOTS[];

PyObject *array_new(PyTypeObject *type, PyObject *args, PyObject *keywords);
// Finds the ops behind the operators, in a dict of all the built-in ops.
bool set_operators(PyObject *ops);
PyObject *array_to_complex(PyObject *self, PyObject *unused);
PyObject *array_item(PyObject *self, PyObject *unused);
bool add_buffer_types(PyObject *module);
// Makes the array that from_iterable returns.
ndt_array *array_from_data(PyObject *data, ndt_dtype dtype, ndt_device device);
PyObject *buffer_of(const ndt_array *array);

// source.c, live.c and specialize.c connect Python to the compiler.

bool add_source_type(PyObject *module);
PyObject *language_names(PyObject *self, PyObject *module_name);
bool add_live_type(PyObject *module);
// Returns what a Live object stands for now.
PyObject *current_callable(PyObject *live);
bool add_specializer_type(PyObject *module);

#endif
