// Calls from CPython into built modules, through the stable ABI. The ndt package is built on this, and so is each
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

// objects.c

bool binding_start(void);
PyTypeObject *make_type(const char *name, int size, unsigned flags, PyType_Slot *slots);
void *new_object(PyTypeObject *type);
// The end of every deallocator.
void free_object(void *object);
// The attribute, or NULL with no exception.
PyObject *find_attribute(PyObject *object, const char *name);
// Lasts until the next call.
const char *type_name_of(PyObject *object);

// The vectorcall protocol joined the stable ABI in 3.12, just as 3.11 has it. It spares a call a tuple and a dict.
#define HAS_VECTORCALL (1U << 11)
#define POSITIONAL_COUNT(flagged) ((Py_ssize_t)((flagged) & (SIZE_MAX >> 1)))
#define VECTORCALL_MEMBER {"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, call), READONLY}

typedef struct {
    PyObject_HEAD
    // The keywords' values follow the positional arguments. Their names are a tuple, or NULL.
    PyObject *(*call)(PyObject *self, PyObject *const *args, size_t flagged_count, PyObject *keywords);
} Callable;

// The tp_call of a Callable.
PyObject *call_with_tuple(PyObject *self, PyObject *args, PyObject *keywords);
// Gives each argument the place of its name, with NULL where there is none. A keyword that has no place is refused,
// unless it is `extra`, whose value goes after them.
bool place_arguments(PyObject *callee, PyObject *names, Py_ssize_t most_positional, PyObject *const *args,
                     Py_ssize_t count, PyObject *keywords, PyObject *extra, PyObject **placed);

// interpreter.c: each of these checks raises ImportError for the module `name` if it fails.

// A module's PyInit function calls this before any other function of Python's.
bool is_supported_python(const char *name);
// The slot that creates or fills a module calls this.
bool is_main_interpreter(const char *name);

// errors.c

extern PyObject *CompileError, *AxisError; // the package sets them

// Raises the exception that NumPy would, unless the status is NDT_OK.
bool succeeded(ndt_status status);
// Makes the exception that is set name the parameter. Returns false.
bool blame(PyObject *callee, const char *param);

// numbers.c

// The package sets these. Without it a dtype is its name.
extern PyObject *dtype_objects[NDT_DTYPE_COUNT];

PyObject *dtype_object(ndt_dtype dtype);
// Ours, NumPy's, PyTorch's or a typecode; or NDT_STRUCT.
ndt_dtype dtype_named(const char *name);
// The dtype of a format of the buffer protocol, or NDT_STRUCT.
ndt_dtype dtype_of_format(const char *format, Py_ssize_t size);
// That of one of its letters, in this machine's sizes.
ndt_dtype dtype_of_code(char code);
ndt_operand load_number(ndt_dtype dtype, const void *place);
PyObject *number_object(ndt_operand number);

// parse.c: converters for PyArg_Parse's "O&". None leaves a dtype, a device or axes as they were.

#define NO_DEVICE ((ndt_device)2)

typedef struct {
    int count; // -1 for None
    int64_t items[NDT_MAX_RANK];
} Dims;

#define DIMS(dims) ((ndt_dims){(dims).count, (dims).items})

int parse_dtype(PyObject *object, void *dtype);
int parse_device(PyObject *object, void *device);
// An integer, or a sequence of them.
int parse_shape(PyObject *object, void *dims);
int parse_axes(PyObject *object, void *dims);
// A truth, or -1 for None.
int parse_choice(PyObject *object, void *choice);

// arguments.c: what a Python object is to a call.

typedef struct {
    PyObject *object; // borrowed
    enum { ARGUMENT_OTHER, ARGUMENT_NUMBER, ARGUMENT_ARRAY } kind;
    ndt_operand operand;
    ndt_dtype dtype; // NDT_STRUCT for structs, and for a number that has none of its own
    bool is_huge;    // an integer beyond 64 bits, whose operand is the nearest float
    bool is_foreign; // another library's array
    ndt_array *owned;
    ndt_array local; // for memory that is only borrowed, so no view of it may outlive the argument
    Py_buffer lent;  // if `obj` is set
} Argument;

// Whatever this returns, the argument must be dropped.
bool argument_take(Argument *argument, PyObject *object);
void argument_drop(Argument *argument);
// An array that holds the argument's memory for as long as it lasts.
ndt_array *argument_keep(Argument *argument);
// The object that such an array holds by the buffer protocol, or NULL. It is borrowed.
PyObject *lender_of(const ndt_array *array);
// As NumPy assigns a number: a float is truncated, and an integer that does not fit is refused.
bool store_number(const Argument *number, ndt_dtype dtype, void *place);
// As a parameter takes one: nothing is truncated or overflows. An array of rank 0 will do.
bool store_parameter(const Argument *argument, ndt_dtype dtype, void *place);

// numpy.c

// Says whether it could. Sets no exception.
bool view_of_numpy(PyObject *object, ndt_view *view);
// Refuses an object of NumPy's whose bytes are not its values. `lent` may be NULL.
bool check_numpy_object(PyObject *object, const Py_buffer *lent);
bool is_numpy_scalar(PyObject *object);

// torch.c

bool is_tensor(PyObject *object);
// What to ask for the tensor's memory, if that will do for it.
PyObject *tensor_values(PyObject *tensor);
// Makes an array that was imported for one call fit to outlive it.
bool hold_tensor(const ndt_array *array);
// If its memory is a tensor's, tells autograd that it may have changed. NULL is ignored.
void note_write(const ndt_array *array);
void note_argument_write(const Argument *argument);
PyObject *array_written(PyObject *self, PyObject *unused);
// The stream that PyTorch is capturing in this thread, or NULL.
void *find_torch_capture(void);

// exchange.c

// What a type offers as __dlpack_c_exchange_api__, since DLPack 1.2. It is many times faster than the methods.
typedef struct {
    uint32_t major, minor;
    void *older, *allocate;
    int (*export)(void *object, struct DLManagedTensorVersioned **tensor);
    void *import, *describe;
    int (*current_stream)(int32_t device, int32_t device_number, void **stream);
} Exchange;

// NULL if it offers none.
const Exchange *exchange_of(PyObject *type);
// Sets `*array` to NULL, with no exception, if the object does not speak DLPack. The array needs hold_tensor to outlive
// the object.
bool import_dlpack(PyObject *object, ndt_array **array);
ndt_array *import_capsule(PyObject *capsule);
PyObject *array_dlpack(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *array_dlpack_device(PyObject *self, PyObject *unused);

// streams.c: each buffer on the GPU has a home stream, which follows all the work on it.

enum { MOST_HOMES = 8 };
enum { LONG_WORK = 4096 }; // elements: less than this is over before another thread could gain

// One call into libndt.
typedef struct {
    void *stream;
    bool on_gpu, is_chosen, is_shared, must_wait, is_from_graph;
    unsigned home_count; // past MOST_HOMES, the whole GPU is waited for
    void *homes[MOST_HOMES];
} Work;

void work_open(Work *work, ndt_device device);
void work_add(Work *work, const ndt_array *array, bool is_foreign);
// Orders the stream, and lets other threads run if the work is long or on the GPU. Signals can end long work on the
// CPU. Python must not be touched until work_end, which must follow whatever this returns.
ndt_status work_begin(Work *work, bool is_long);
bool work_end(Work *work, ndt_status status);
bool is_long(const ndt_view *view);

// Lets other threads run, unless they can already.
void *pause_python(void);
void resume_python(void *state);

// Raises what device code has, if any that can fail has not been waited for.
bool settle_errors(void);
PyObject *synchronize(PyObject *self, PyObject *unused);
PyObject *set_threads(PyObject *self, PyObject *count);
PyObject *get_threads(PyObject *self, PyObject *unused);
// The stream that PyTorch or CuPy is using. It is kept alive for good, since any buffer may come to name it.
bool find_library_stream(const char *library, void **stream);
// Whether buffers may name it.
bool is_lasting_stream(void *stream);
// Sets the stream for this thread's calls, from a handle or None and what owns it. Returns the one before.
PyObject *set_stream(PyObject *self, PyObject *args);

// array.c

typedef struct {
    PyObject_HEAD
    ndt_array *array;
    PyObject *weak_references;
} ArrayObject;

extern PyTypeObject *ArrayType;
extern PyTypeObject *BufferType; // the package sets it. Its objects start as an Array does

#define ARRAY(object) (((ArrayObject *)(object))->array)

static inline bool is_array(PyObject *object) {
    return Py_TYPE(object) == ArrayType;
}

// The type has what it takes to read an array and hand it on, and whatever these add. Each may be NULL.
bool make_array_type(const PyType_Slot *slots, const PyMethodDef *methods, const PyGetSetDef *attributes);
// Takes the array over, even if it fails. NULL gives NULL.
PyObject *array_object(ndt_array *array);
int lend_array(PyObject *self, Py_buffer *lent, int flags);
void end_loan(PyObject *self, Py_buffer *lent);
// Releases the object's array, whose memory may be another library's.
void clear_array(PyObject *self);
// A row-major copy. One that leaves the GPU waits, and raises any error of device code.
ndt_array *convert_array(const ndt_array *array, ndt_dtype dtype, ndt_device device);
PyObject *tuple_of(const int64_t *items, int count);
PyObject *device_object(ndt_device device);

// lists.c

PyObject *array_to_python(const ndt_array *array);
// The same as text, abridged if it is long.
PyObject *array_to_text(const ndt_array *array);
bool read_only_element(const ndt_array *array, ndt_operand *number);

// changes.c

// Whether the function may change the parameter, and the argument is an object that can show it.
bool shows_changes(const ndt_param_info *param, const Argument *argument);
// Raises ValueError where the function, which works on copies, could not give what Python would.
bool can_show_changes(PyObject *name, const ndt_function *function, const Argument *arguments);
// Gives `object` those fields of `changed` that differ. With `replaces`, an object within it gives way to a new one.
bool show_changes(PyObject *object, PyObject *changed, const ndt_layout *layout, bool replaces);

// structs.c

bool store_struct(PyObject *value, const ndt_layout *layout, char *place);
PyObject *field_of(PyObject *value, const ndt_layout *layout, int index);
// Makes `view`, which is the argument's, one of these structs, if its elements are laid out as they are.
bool view_as_structs(const Argument *argument, const ndt_layout *layout, ndt_view *view);
// Puts a function's results together. `classes` maps a struct's name and field names to its class.
PyObject *nest_results(const ndt_layout *layout, PyObject *const **next, PyObject *classes);

// code.c

// A kernel file, or functions of a script, and what has been built from it so far.
typedef struct Code {
    PyObject_HEAD
    ndt_module *whole[2]; // by device, where every export has been built
    ndt_module **modules;
    int module_count;
    ndt_device device;   // for a call with no arrays
    bool is_pinned;      // to that device
    bool has_run_on_gpu; // so it is never unloaded: a stream or a graph may still hold its work
    PyObject *classes;
    // Builds the instances of `function` that best suit the hints. NULL if nothing more can be built.
    ndt_module *(*build)(struct Code *code, ndt_device device, const char *function, const ndt_type_hint *hints,
                         int count);
} Code;

// Takes the module over, even if it fails.
bool code_add(Code *code, ndt_module *module);
void code_clear(Code *code);
// Whether that function is the one before it again, in the form that returns its changed arguments too.
bool is_companion(const ndt_function_info *functions, int index);
// Puts each function and op of the module into the dict.
bool add_exports(Code *code, const ndt_module *module, PyObject *dict);

// call.c

// There is an argument for each parameter. `name` is for messages.
PyObject *call_function(PyObject *name, const ndt_function *function, const Argument *arguments, PyObject *classes);
// Whether those for its structs fit them. Sets no exception.
bool takes_structs(const ndt_function *function, const Argument *arguments);

// kernel.c

bool make_kernel_type(void);
// `name` is a function's or one instance's. `defaults` is a dict.
PyObject *kernel_object(Code *code, const char *name, PyObject *param_names, PyObject *defaults);

// ops.c

enum { MOST_OP_NAMES = NDT_MOST_OPERANDS + 4 }; // a reduction has keywords besides its inputs

typedef struct {
    Callable callable;
    const ndt_op *op; // the library's are found on their first call, so that importing compiles nothing
    Code *code;       // NULL for the library's
    PyObject *name, *names, *dict;
    PyObject *out_name;   // NULL if a parameter has taken it
    PyObject *on_numbers; // may be NULL: what is called where no argument is an array
    char refuses_bools;   // as NumPy's subtract and negative do
} OpObject;

extern PyTypeObject *OpType;
// The package sets this: an array on the device from nested sequences.
extern ndt_array *(*array_of_sequence)(PyObject *object, ndt_device device);

// Whether that can take it.
bool is_sequence(PyObject *object);
bool make_op_type(void);
PyObject *op_object(Code *code, const ndt_op *op);
// Gives NotImplemented where an operand is of no use. `out` may be NULL.
PyObject *apply_operator(PyObject *op, PyObject *const *operands, int count, PyObject *out);
bool find_op(OpObject *self);
// `given` has an item for each input and option, or NULL for its default. `how` is NULL for an element-wise op.
PyObject *call_op(OpObject *self, PyObject *const *given, PyObject *out, const ndt_reducing *how, bool is_operator);

// reductions.c

// Adds to the names of its inputs, and gives their new number.
int add_reduction_names(const ndt_op *op, const char **names);
PyObject *call_reduction(OpObject *self, bool scans, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *op_scan(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords);

#endif
