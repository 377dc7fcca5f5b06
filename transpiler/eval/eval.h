// The evaluator, an interpreter for the Python that runs at compile time.
//
// It walks the syntax tree and gives Values (value.h). Its first job is to run a kernel file's module-level code,
// imports included, as Python would. A `def` only makes a function value, and a decorator such as @kernel only marks
// one:
//
//     SIZES = [2**n for n in range(3)]       the global SIZES is the list [1, 2, 4]
//     @kernel                           to
//     def f(x: Array1[f32]): ...             the global f is a Def with ROLE_KERNEL, whose body has not been checked
//
// The checker starts from those globals, and calls back here for annotations and for the constants inside kernels.
// Arguments on the command line are evaluated here too.
//
// Python's own values behave as they do in CPython, and what cannot be matched, such as the order of a set of numbers,
// is refused. Fixed-width numbers, such as f32(0.1), follow the rules of kernels. There are no exceptions to catch: an
// error is reported with fail_at(), which does not return, and recovery.c goes on with the module's next statement.
//
// Evaluation reads no files but the ones that are imported, and records those for the cache key. It always ends,
// because all work is charged against a limit on steps.
#ifndef NDTC_EVAL_H
#define NDTC_EVAL_H

#include "base/files.h"
#include "eval/value.h"

// A file that an import looked for. The cache key covers each probe, whether or not the file was found.
typedef struct {
    int root;
    const char *name;
    Bytes content;
} Probe;

typedef VEC(Probe) Probes;

// What a file can ask about the hardware that it is compiled for.
typedef struct {
    ndt_device target;
    int vector_bytes;
    int (*gpu_arch)(Context *cx, const void *data); // called only when needed, since it may start the driver
    const void *gpu_arch_data;
} Machine;

struct Evaluator {
    Context *cx;
    Arena *arena;
    Strings roots;      // where imports are looked for: the main file's directory, then each -I
    Machine machine;    // set by whoever runs a kernel file
    const char *sought; // unless it is NULL, the main file needs only the library's file that defines this op
    Probes probes;
    Module *main;
    Map modules;
    Map classes; // from a struct's type to the Scope of its methods and constants, if it has any
    VEC(PythonModule *) python_modules;
    int64_t steps_left;
    bool out_of_steps;
    bool has_numpy; // stdlib/numpy/ has been imported
    int depth, import_depth, failures;
    int64_t names_compared; // the work spent on suggestions for misspelt names
    Map locals;             // the local names of each function that has been called, by its body
    Text key;               // scratch space for table.c
};

Evaluator *evaluator_new(Context *cx, Strings roots);
// Runs the file being compiled.
Module *eval_main(Evaluator *ev, const char *name, const Source *source);
// Runs more text in the scope of the module `name`, which this makes if it is new.
void eval_fragment(Evaluator *ev, const char *name, const Source *source);
// Returns what `from module import name` would bind.
Value eval_import(Evaluator *ev, Span span, const char *module, const char *name);
// Returns the built-in module of this name, such as "ndt.cuda", or NULL.
Module *library_module(Evaluator *ev, const char *name);
// Returns the text of a file of the standard library, such as "ndt/ops/logic.py", or NULL. The compiler embeds them.
const char *library_file(const char *name);
Value eval_expr(Evaluator *ev, Scope *scope, const AstExpr *expr);

Scope *scope_new(Evaluator *ev, Scope *parent);
void scope_set(Evaluator *ev, Scope *scope, const char *name, Value value);
// Looks a name up in the enclosing scopes, then in the builtins. Returns VALUE_MISSING if there is none.
Value scope_find(const Scope *scope, const char *name);
const Builtin *builtin_find(const Builtin *table, const char *name);
// Reports an undefined name. `last_help` is shown if there is no better advice, and may be NULL.
_Noreturn void refuse_unknown_name(Evaluator *ev, const Scope *scope, const AstExpr *name, const char *last_help);
// Returns a scope that offers all of `ndt`'s and `math`'s names, then those of `parent`, which may be NULL.
Scope *scope_with_library(Evaluator *ev, Scope *parent);

// value.c

// Makes a tuple, a list or another kind that has `items`, from a copy of these.
Value value_items(Evaluator *ev, ValueKind kind, Values items);
const char *value_kind_name(Value value);
bool value_truth(Value value);
bool value_equal(Evaluator *ev, Span span, Value a, Value b);
BigInt range_length(BigInt start, BigInt stop, BigInt step);

// table.c

// Returns text that is the same for equal values. If `strict`, 1 and 1.0 differ, and lists are allowed.
const char *value_key(Evaluator *ev, Span span, Value value, bool strict);
Value *table_find(Evaluator *ev, Span span, Value table, Value key);

// iterator.c

// Returns all of an iterable's items, for a use in which a set's order does not matter.
Values value_iterate(Evaluator *ev, Span span, Value value);
// Like value_iterate, but it refuses a set whose order would not be CPython's.
Values value_in_order(Evaluator *ev, Span span, Value value);

// arithmetic.c
Value value_unary(Evaluator *ev, Span span, Operator op, Value operand);
// Applies any binary operator or comparison but `and` and `or`.
Value value_binary(Evaluator *ev, Span span, Operator op, Value left, Value right);
// Converts a number to a fixed-width type.
Value value_convert(Evaluator *ev, Span span, const Type *type, Value number);
// Refuses a constant that is declared with a type too small for it.
void require_fit(Evaluator *ev, Span span, const Type *type, Value number);

// repr.c
const char *value_repr(Evaluator *ev, Value value);
const char *value_str(Evaluator *ev, Value value);

// format.c
const char *value_format(Evaluator *ev, Span span, Value value, const char *specifier);

// access.c
Value value_attribute(Evaluator *ev, Span span, Value object, const char *name);
// Returns `index` as value_subscript should get it. In `f[x]`, a tuple x is one type argument if it is a struct or f
// has one type parameter, unless it is written out as in `f[a, b]`.
Value subscript_of(Evaluator *ev, Value object, const AstExpr *written, Value index);
Value value_subscript(Evaluator *ev, Span span, Value object, Value index);

// call.c

// Returns, for each argument, the position of the parameter that takes it. `keywords` holds NULL for a positional one.
int *match_arguments(Context *cx, Span span, const char *callee, AstParams params, Strings keywords);
Value value_call(Evaluator *ev, Span span, Value callee, Values args, Strings keywords);

// prelude.c

// Returns the prelude's function of this name, or VALUE_MISSING.
Value prelude_function(Evaluator *ev, const char *name);
bool is_prelude(Span span);
// This is the `call` of each Builtin that stands for a function of the prelude.
Value call_prelude(const BuiltinCall *c);
// Defines in `module` the prelude's public functions that belong to it.
void offer_prelude(Evaluator *ev, Module *module);

// arrays.c
#define NUMPY_HELP "the manual's page on NumPy code lists what is supported; for anything else, write a loop"
extern const Builtin ARRAY_PRIMITIVES[];
// Whether the annotation is np.ndarray or NDArray[...], which leave the rank open.
bool is_any_array(Value annotation);
// Whether the code is in stdlib/numpy/.
bool is_array_library(Span span);
// Returns a global of stdlib/numpy/_syntax.py, which says what Python's syntax means for arrays.
Value array_syntax(Evaluator *ev, Span span, const char *name);
// Returns np.NAME, or VALUE_MISSING.
Value numpy_name(Evaluator *ev, Span span, const char *name);

// members.c

// The type of a field that is annotated np.ndarray. Each struct that is made has that of its own array there.
extern const Type ANY_ARRAY_TYPE;
#define T_ANY_ARRAY (&ANY_ARRAY_TYPE)
bool has_open_fields(const Type *type);
// Returns the struct of that class whose fields have these types.
const Type *specialized_record(Evaluator *ev, const Type *record, Fields fields);
// Returns a method, a property or a constant of the class, or VALUE_MISSING.
Value class_member(Evaluator *ev, const Type *record, const char *name);
// Returns the name of an operator's method without its underscores, or NULL. The reflected one is the right operand's.
const char *special_name(Operator op, bool is_reflected);

// statement.c
void run_def(Evaluator *ev, Scope *scope, const AstDef *ast);

// record.c
extern const Builtin DATACLASS_NAMES[], NAMED_TUPLE_REPLACE;
int field_position(Context *cx, Span span, const Type *record, const char *name);
// Converts a tuple's items to the fields of `type`.
Value make_record(Evaluator *ev, Span span, const Type *type, Value fields);

// annotation.c
typedef struct {
    const Type *type;
    bool is_const, is_uninitialized;
    Storage storage;
} Annotation;

// With `c_numbers`, `int` and `float` are 32 bits wide.
Annotation annotation_from_value(Evaluator *ev, Span span, Value value, bool c_numbers);
Annotation eval_annotation(Evaluator *ev, Scope *scope, const AstExpr *expr, bool c_numbers);
Value annotation_value(Evaluator *ev, Scope *scope, const AstExpr *expr);
const Type *checked_vector_type(Evaluator *ev, Span span, const Type *element, BigInt lanes);
// Returns the number type that a value names, or NULL.
const Type *value_number_type(Value value, bool c_numbers);
// Returns the type that C spells this way, as in "unsigned long", or NULL.
const Type *type_from_c(Evaluator *ev, const char *spelling);
// Refuses text that is more than one C attribute.
void require_c_attribute(Evaluator *ev, Span span, const char *text);

#endif
