// Compile-time Python. One evaluator runs module-level code, annotations, constants inside kernels and command-line
// arguments. It reaches no file but the ones that are imported, and its steps are capped.
#ifndef NDTC_EVAL_H
#define NDTC_EVAL_H

#include "base/files.h"
#include "eval/value.h"

// A file that an import looked for. The cache key covers each, found or not.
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
    int (*gpu_arch)(Context *cx, const void *data); // asked only on need, since it may start the driver
    const void *gpu_arch_data;
} Machine;

struct Evaluator {
    Context *cx;
    Arena *arena;
    Strings roots;   // where imports are looked for: the main file's directory, then each -I
    Machine machine; // set by whoever runs a kernel file
    Probes probes;
    Module *main;
    Map modules;
    VEC(PythonModule *) python_modules;
    int64_t steps_left;
    bool out_of_steps;
    int depth, import_depth, failures;
    int64_t names_compared; // to suggest one
    Map locals;             // of each function that has been called, by its body
    Text key;
};

Evaluator *evaluator_new(Context *cx, Strings roots);
// Runs the file being compiled.
Module *eval_main(Evaluator *ev, const char *name, const Source *source);
// Runs more text in the scope of the module `name`, which this makes if it is new.
void eval_fragment(Evaluator *ev, const char *name, const Source *source);
// As `from module import name`.
Value eval_import(Evaluator *ev, Span span, const char *module, const char *name);
// One that is built in, such as "ndt.cuda"; or NULL.
Module *library_module(Evaluator *ev, const char *name);
// The text of a file of the standard library, such as "ndt/ops/logic.py", which is built in; or NULL.
const char *library_file(const char *name);
Value eval_expr(Evaluator *ev, Scope *scope, const AstExpr *expr);

Scope *scope_new(Evaluator *ev, Scope *parent);
void scope_set(Evaluator *ev, Scope *scope, const char *name, Value value);
// Looks through the enclosing scopes, then the builtins. VALUE_MISSING if there is no such name.
Value scope_find(const Scope *scope, const char *name);
_Noreturn void refuse_unknown_name(Evaluator *ev, const Scope *scope, const AstExpr *name, const char *last_help);
// A scope that offers all of `ndt`'s and `math`'s names, then those of `parent`, which may be NULL.
Scope *scope_with_library(Evaluator *ev, Scope *parent);

// value.c
Value value_items(Evaluator *ev, ValueKind kind, Values items);
const char *value_kind_name(Value value);
bool value_truth(Value value);
bool value_equal(Evaluator *ev, Span span, Value a, Value b);
BigInt range_length(BigInt start, BigInt stop, BigInt step);

// table.c
// Text that is the same for equal values. If `strict`, 1 and 1.0 differ, and lists are allowed.
const char *value_key(Evaluator *ev, Span span, Value value, bool strict);
Value *table_find(Evaluator *ev, Span span, Value table, Value key);

// iterator.c
// All the items, for a use in which a set's order does not matter.
Values value_iterate(Evaluator *ev, Span span, Value value);
// All the items. Refuses a set whose order would not be CPython's.
Values value_in_order(Evaluator *ev, Span span, Value value);

// arithmetic.c
Value value_unary(Evaluator *ev, Span span, Operator op, Value operand);
// Any binary operator or comparison but `and` and `or`.
Value value_binary(Evaluator *ev, Span span, Operator op, Value left, Value right);
// A number converted to a fixed-width type.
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
// A struct is one type argument, and so is any tuple for a sole type parameter unless it is written out.
Value subscript_of(Evaluator *ev, Value object, const AstExpr *written, Value index);
Value value_subscript(Evaluator *ev, Span span, Value object, Value index);

// call.c
// For each argument, the parameter that takes it. `keywords` holds NULL for a positional argument.
int *match_arguments(Context *cx, Span span, const char *callee, AstParams params, Strings keywords);
Value value_call(Evaluator *ev, Span span, Value callee, Values args, Strings keywords);

// prelude.c
// VALUE_MISSING if there is none of this name.
Value prelude_function(Evaluator *ev, const char *name);
bool is_prelude(Span span);
// What the builtins that stand for those functions call.
Value call_prelude(const BuiltinCall *c);
void offer_prelude(Evaluator *ev, Module *module);

// record.c
extern const Builtin DATACLASS_NAMES[], NAMED_TUPLE_REPLACE;
int field_position(Context *cx, Span span, const Type *record, const char *name);
// A tuple's items, converted to the fields of `type`.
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
// The number type that a value names, or NULL.
const Type *value_number_type(Value value, bool c_numbers);
// The type that C spells so, or NULL.
const Type *type_from_c(Evaluator *ev, const char *spelling);
// Refuses text that is more than one C attribute.
void require_c_attribute(Evaluator *ev, Span span, const char *text);

#endif
