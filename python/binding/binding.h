// The binding calls built modules from CPython, through the stable ABI. The ndt package is built on it, and so is each
// extension that `ndtc build --bind python` makes, which links it with libndt and needs nothing else.
//
// A function that returns false or NULL has set a Python exception.
#ifndef NDT_BINDING_H
#define NDT_BINDING_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
// Python's symbols are weak, so that the wheel's ndtc command can load the package's extension with no Python in the
// process. The command never reaches the code that uses them.
#define PyAPI_FUNC(type) __attribute__((weak)) type
#define PyAPI_DATA(type) extern __attribute__((weak)) type
#include <Python.h>

#include "runtime/abi/hint.h"
#include "runtime/apply/apply.h"

#include <stdlib.h>
#include <string.h>
#include <structmember.h>

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define FAIL(exception, ...) (PyErr_Format(exception, __VA_ARGS__), false)

// objects.c has what the binding's types have in common.

bool binding_start(void);
PyTypeObject *make_type(const char *name, int size, unsigned flags, PyType_Slot *slots);
void *new_object(PyTypeObject *type);
// Frees an object and releases its type. Every deallocator ends with this call.
void free_object(void *object);
// Returns the attribute, or NULL with no exception set.
PyObject *find_attribute(PyObject *object, const char *name);
// Returns the name of the object's type. The text is valid until the next call.
const char *type_name_of(PyObject *object);

// The vectorcall protocol joined the stable ABI in 3.12, just as 3.11 has it. It spares a call a tuple and a dict.
#define HAS_VECTORCALL (1U << 11)
#define POSITIONAL_COUNT(flagged) ((Py_ssize_t)((flagged) & (SIZE_MAX >> 1)))
#define VECTORCALL_MEMBER {"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, call), READONLY}

typedef struct {
    PyObject_HEAD
    // In `args`, the keywords' values follow the positional arguments. `keywords` is a tuple of their names, or NULL.
    PyObject *(*call)(PyObject *self, PyObject *const *args, size_t flagged_count, PyObject *keywords);
} Callable;

// This function is the tp_call slot of every Callable.
PyObject *call_with_tuple(PyObject *self, PyObject *args, PyObject *keywords);
// Puts each argument in `placed` at the index of its name in `names`, and NULL for each name that has no argument. An
// unknown keyword is refused, unless it is `extra`, whose value goes after the others.
bool place_arguments(PyObject *callee, PyObject *names, Py_ssize_t most_positional, PyObject *const *args,
                     Py_ssize_t count, PyObject *keywords, PyObject *extra, PyObject **placed);

// interpreter.c checks which Python is importing the module `name`. A check that fails raises ImportError.

// A module's PyInit function calls this before any other function of Python's.
bool is_supported_python(const char *name);
// The slot that creates or fills a module calls this.
bool is_main_interpreter(const char *name);

// errors.c turns libndt's statuses into exceptions.

extern PyObject *CompileError, *AxisError; // The package sets these classes.

// Returns true for NDT_OK. For any other status it raises the exception that NumPy would.
bool succeeded(ndt_status status);
// Adds the parameter's name to the exception that is set, and returns false.
bool blame(PyObject *callee, const char *param);

// numbers.c converts dtypes and single elements.

// The package sets these objects. In an extension that stands alone, a dtype is shown as its name.
extern PyObject *dtype_objects[NDT_DTYPE_COUNT];

PyObject *dtype_object(ndt_dtype dtype);
// Returns the dtype that ndt, NumPy or PyTorch calls `name`, or that has this typecode. An unknown name gives
// NDT_STRUCT.
ndt_dtype dtype_named(const char *name);
// Returns the dtype of a format of the buffer protocol, or NDT_STRUCT if the format is not one number.
ndt_dtype dtype_of_format(const char *format, Py_ssize_t size);
// Returns the dtype of one letter of such a format, with this machine's sizes.
ndt_dtype dtype_of_code(char code);
ndt_operand load_number(ndt_dtype dtype, const void *place);
PyObject *number_object(ndt_operand number);

// parse.c has converters for PyArg_Parse's "O&". Given None, the converters of a dtype, a device and axes leave their
// result as it was.

#define NO_DEVICE ((ndt_device)2)

typedef struct {
    int count; // The count is -1 for None.
    int64_t items[NDT_MAX_RANK];
} Dims;

#define DIMS(dims) ((ndt_dims){(dims).count, (dims).items})

int parse_dtype(PyObject *object, void *dtype);
int parse_device(PyObject *object, void *device);
// A shape is an integer, or a sequence of integers.
int parse_shape(PyObject *object, void *dims);
int parse_axes(PyObject *object, void *dims);
// A choice is 1 for a true object, 0 for a false one, and -1 for None.
int parse_choice(PyObject *object, void *choice);

// arguments.c finds the number or the array in a Python object.

typedef struct {
    PyObject *object; // This reference is borrowed.
    enum { ARGUMENT_OTHER, ARGUMENT_NUMBER, ARGUMENT_ARRAY } kind;
    ndt_operand operand;
    ndt_dtype dtype; // The dtype is NDT_STRUCT for structs, and for a number that has no dtype of its own.
    bool is_huge;    // The object is an integer beyond 64 bits, and the operand is the nearest float.
    bool is_foreign; // The array came from another library, through DLPack.
    ndt_array *owned;
    ndt_array local; // This array describes borrowed memory, so no view of it may outlive the argument.
    Py_buffer lent;  // This buffer is in use if its `obj` is set.
} Argument;

// Fills the argument from the object. The caller must drop the argument even if this fails.
bool argument_take(Argument *argument, PyObject *object);
void argument_drop(Argument *argument);
// Returns a new array that keeps the argument's memory alive.
ndt_array *argument_keep(Argument *argument);
// Returns a borrowed reference to the object that a kept array holds by the buffer protocol, or NULL if there is none.
PyObject *lender_of(const ndt_array *array);
// Stores a number as NumPy assigns one: a float is truncated, and an integer that does not fit is refused.
bool store_number(const Argument *number, ndt_dtype dtype, void *place);
// Stores a number for a kernel's parameter, and refuses one that would be truncated or overflow. An array of rank 0
// counts as a number.
bool store_parameter(const Argument *argument, ndt_dtype dtype, void *place);

// numpy.c recognises NumPy's objects.

// Describes a plain NumPy array in `view`. For any other object it returns false and sets no exception.
bool view_of_numpy(PyObject *object, ndt_view *view);
// Refuses an object of NumPy's whose bytes are not its values. `lent` may be NULL.
bool check_numpy_object(PyObject *object, const Py_buffer *lent);
bool is_numpy_scalar(PyObject *object);

// torch.c works with PyTorch's autograd and CUDA graphs.

bool is_tensor(PyObject *object);
// Returns the tensor to export through DLPack, which may be a detached one. It refuses a tensor whose gradient or
// negation would be lost.
PyObject *tensor_values(PyObject *tensor);
// Whether the tensor stands for the conjugates of the numbers in its memory.
bool is_conjugated(PyObject *tensor);
// Makes an imported array hold its tensor, so that the array can outlive the call.
bool hold_tensor(const ndt_array *array);
// Tells autograd that the array may have changed, if its memory is a tensor's. A NULL array is ignored.
void note_write(const ndt_array *array);
void note_argument_write(const Argument *argument);
PyObject *array_written(PyObject *self, PyObject *unused);
// Returns the stream that PyTorch is capturing in this thread, or NULL.
void *find_torch_capture(void);

// exchange.c imports and exports arrays through DLPack.

// Since DLPack 1.2 a type may offer this table as __dlpack_c_exchange_api__. It is many times faster than the methods.
typedef struct {
    uint32_t major, minor;
    void *older, *allocate;
    int (*export)(void *object, struct DLManagedTensorVersioned **tensor);
    void *import, *describe;
    int (*current_stream)(int32_t device, int32_t device_number, void **stream);
} Exchange;

// Returns the type's table, or NULL if it offers none.
const Exchange *exchange_of(PyObject *type);
// Imports an object's memory. If the object does not support DLPack, this succeeds and sets `*array` to NULL. The array
// can outlive the object only after hold_tensor.
bool import_dlpack(PyObject *object, ndt_array **array);
ndt_array *import_capsule(PyObject *capsule);
PyObject *array_dlpack(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *array_dlpack_device(PyObject *self, PyObject *unused);

// streams.c orders work on the GPU. Each buffer there has a home stream, which waits for all work on that buffer.

enum { MOST_HOMES = 8 };
enum { LONG_WORK = 4096 }; // Work on up to this many elements ends too soon for another thread to gain from the GIL.

// A Work tracks the streams that one call into libndt involves.
typedef struct {
    void *stream;
    bool on_gpu, is_chosen, is_shared, must_wait, is_from_graph;
    unsigned home_count; // With more than MOST_HOMES, the call waits for the whole GPU.
    void *homes[MOST_HOMES];
} Work;

void work_open(Work *work, ndt_device device);
void work_add(Work *work, const ndt_array *array, bool is_foreign);
// Makes the work's stream wait for its arrays, and releases the GIL if the work is long or on the GPU. A signal can end
// long work on the CPU. The caller must call work_end even if this fails, and must not touch Python until then.
ndt_status work_begin(Work *work, bool is_long);
bool work_end(Work *work, ndt_status status);
bool is_long(const ndt_view *view);

// Releases the GIL, unless this thread has already released it. The result is for resume_python.
void *pause_python(void);
void resume_python(void *state);

// Waits for any device code that can fail and has not been waited for, and raises its error.
bool settle_errors(void);
PyObject *synchronize(PyObject *self, PyObject *unused);
PyObject *set_threads(PyObject *self, PyObject *count);
PyObject *get_threads(PyObject *self, PyObject *unused);
// Finds the stream that PyTorch or CuPy is using. That stream is then kept alive until the process ends, since it may
// become any buffer's home.
bool find_library_stream(const char *library, void **stream);
// Says whether the stream is sure to stay alive, so that it can be a buffer's home.
bool is_lasting_stream(void *stream);
// Sets the stream for this thread's calls, given a handle or None and the object that owns it. It returns the previous
// handle.
PyObject *set_stream(PyObject *self, PyObject *args);

// array.c defines the Array type.

typedef struct {
    PyObject_HEAD
    ndt_array *array;
    PyObject *weak_references;
} ArrayObject;

extern PyTypeObject *ArrayType;
extern PyTypeObject *BufferType; // The package sets this type. Its objects are ArrayObjects too.

#define ARRAY(object) (((ArrayObject *)(object))->array)

static inline bool is_array(PyObject *object) {
    return Py_TYPE(object) == ArrayType;
}

// Creates ArrayType, which can read an array and hand it to other libraries. Each argument is NULL, or a table of more
// to add.
bool make_array_type(const PyType_Slot *slots, const PyMethodDef *methods, const PyGetSetDef *attributes);
// Wraps the array in an object, and takes ownership of it even on failure. A NULL array gives NULL.
PyObject *array_object(ndt_array *array);
int lend_array(PyObject *self, Py_buffer *lent, int flags);
void end_loan(PyObject *self, Py_buffer *lent);
// Releases the object's array, whose memory may be another library's.
void clear_array(PyObject *self);
// Returns a row-major copy. A copy from the GPU to the CPU waits, and raises any error of device code.
ndt_array *convert_array(const ndt_array *array, ndt_dtype dtype, ndt_device device);
PyObject *tuple_of(const int64_t *items, int count);
PyObject *device_object(ndt_device device);

// lists.c converts an array's elements to Python's numbers and lists.

PyObject *array_to_python(const ndt_array *array);
// Returns the elements as text, which is abridged if the array is long.
PyObject *array_to_text(const ndt_array *array);
bool read_only_element(const ndt_array *array, ndt_operand *number);

// changes.c copies a kernel's changes to a dataclass back into the caller's object.

// Says whether the function may change the parameter, and the argument is an object that can receive the change.
bool shows_changes(const ndt_param_info *param, const Argument *argument);
// The function works on copies of its arguments. This check raises ValueError where that would not give Python's
// result.
bool can_show_changes(PyObject *name, const ndt_function *function, const Argument *arguments);
// Sets each field of `object` that differs in `changed`. With `replaces`, a nested object is replaced by a changed
// copy.
bool show_changes(PyObject *object, PyObject *changed, const ndt_layout *layout, bool replaces);

// structs.c converts structs and tuples.

bool store_struct(PyObject *value, const ndt_layout *layout, char *place);
PyObject *field_of(PyObject *value, const ndt_layout *layout, int index);
// Turns the argument's `view` into a view of these structs, if its elements have their layout.
bool view_as_structs(const Argument *argument, const ndt_layout *layout, ndt_view *view);
// Groups a function's flat results into tuples and structs. `classes` maps a struct's name and field names to its
// class.
PyObject *nest_results(const ndt_layout *layout, PyObject *const **next, PyObject *classes);

// code.c keeps the modules that have been built from one source.

// A Code stands for a kernel file or a script's functions, and holds what has been built from that source so far.
typedef struct Code {
    PyObject_HEAD
    ndt_module *whole[2]; // For each device, this is the module with every export, if it has been built.
    ndt_module **modules;
    int module_count;
    ndt_device device;   // A call with no arrays runs on this device.
    bool is_pinned;      // Every call runs on `device`.
    bool has_run_on_gpu; // The modules are then never unloaded, since a stream or a graph may still hold their work.
    PyObject *classes;
    // This hook builds the instances of `function` that best suit the type hints. It is NULL where there is no
    // compiler.
    ndt_module *(*build)(struct Code *code, ndt_device device, const char *function, const ndt_type_hint *hints,
                         int count);
} Code;

// Adds the module, and takes ownership of it even on failure.
bool code_add(Code *code, ndt_module *module);
void code_clear(Code *code);
// Says whether the function at `index` is the companion of the one before it: the same function, in a form that also
// returns its changed arguments.
bool is_companion(const ndt_function_info *functions, int index);
// Puts each function and op of the module into the dict.
bool add_exports(Code *code, const ndt_module *module, PyObject *dict);

// call.c calls one instance of a kernel.

// Calls the function with one argument for each parameter. `name` is used in messages.
PyObject *call_function(PyObject *name, const ndt_function *function, const Argument *arguments, PyObject *classes);
// Says whether the arguments fit the function's struct parameters. It sets no exception.
bool takes_structs(const ndt_function *function, const Argument *arguments);

// kernel.c makes a kernel callable.

bool make_kernel_type(void);
// Returns the callable for the function or the instance `name`. `defaults` is a dict.
PyObject *kernel_object(Code *code, const char *name, PyObject *param_names, PyObject *defaults);
// Calls what kernel_object has returned, with an argument for each of its parameters.
PyObject *call_kernel(PyObject *kernel, const Argument *arguments, int count);

// ops.c makes an op callable.

enum { MOST_OP_NAMES = NDT_MOST_OPERANDS + 4 }; // A reduction has keywords besides its inputs.

typedef struct {
    Callable callable;
    const ndt_op *op; // A built-in op is found on its first call, so that importing compiles nothing.
    Code *code;       // This is NULL for a built-in op.
    PyObject *name, *names, *dict;
    PyObject *out_name;   // This is the keyword `out`, or NULL if a parameter has that name.
    PyObject *on_numbers; // If this is set, it is called in place of the op when every argument is a number.
    char refuses_bools;   // The op refuses inputs that are all bools, as NumPy's subtract does.
} OpObject;

extern PyTypeObject *OpType;
// The package sets this hook, which makes an array on the device from nested sequences.
extern ndt_array *(*array_of_sequence)(PyObject *object, ndt_device device);

// Says whether array_of_sequence can take the object.
bool is_sequence(PyObject *object);
bool make_op_type(void);
PyObject *op_object(Code *code, const ndt_op *op);
// Calls the op behind an operator, and returns NotImplemented if an operand has an unusable type. `out` may be NULL.
PyObject *apply_operator(PyObject *op, PyObject *const *operands, int count, PyObject *out);
bool find_op(OpObject *self);
// `given` has an item for each input and option, or NULL for its default. `how` is NULL for an element-wise op.
PyObject *call_op(OpObject *self, PyObject *const *given, PyObject *out, const ndt_reducing *how, bool is_operator);

// reductions.c reads the arguments of reductions and scans.

// Adds a reduction's keywords to the names of its inputs, and returns the new number of names.
int add_reduction_names(const ndt_op *op, const char **names);
PyObject *call_reduction(OpObject *self, bool scans, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *op_scan(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords);

#endif
