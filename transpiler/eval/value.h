// Compile-time values: Python's own, and the types, functions and modules that kernels are made from.
#ifndef NDTC_VALUE_H
#define NDTC_VALUE_H

#include "ir/ir.h"
#include "syntax/ast.h"

typedef struct Value Value;
typedef struct Evaluator Evaluator;
typedef VEC(Value) Values;

// Each kind's comment gives its payload.
typedef enum {
    VALUE_MISSING, // an argument that was not given
    VALUE_NONE,
    VALUE_ELLIPSIS,
    VALUE_BOOL,          // integer
    VALUE_INT,           // integer
    VALUE_FLOAT,         // real
    VALUE_STRING,        // text
    VALUE_TUPLE,         // items
    VALUE_LIST,          // items
    VALUE_RANGE,         // items: start, stop, step
    VALUE_SLICE,         // items: start, stop, step
    VALUE_GENERIC,       // items: what was subscripted, then the subscripts, as in list[f32]
    VALUE_BOUND,         // items: a builtin, then its first arguments
    VALUE_DICT,          // table
    VALUE_SET,           // table
    VALUE_TYPE,          // only `type`
    VALUE_TYPE_VARIABLE, // integer: which of a function's type parameters, while they are inferred
    VALUE_FUNCTION,      // def
    VALUE_BUILTIN,       // builtin; `type` is what `int` or `float` is in the C dialect under a name such as `double`
    VALUE_INTRINSIC,     // intrinsic; `type` is f32 for a name such as sqrtf
    VALUE_MODULE,        // module
    VALUE_PYTHON_MODULE, // python_module
    VALUE_SPEC,          // spec
    VALUE_ITERATOR,      // iterator
    VALUE_VIEW,          // the template for iterators over a dict's keys, values or items
    VALUE_SYNTAX,        // syntax: a mapped expression that names something of C's
    VALUE_DEFERRED,      // deferred
    VALUE_RUNTIME,       // a kernel's variable, which has no value yet; operand, for a comprehension's; facts, for a
                         // parameter
} ValueKind;

struct Value {
    ValueKind kind;
    const Type *type; // of a fixed-width number or a NamedTuple; NULL for Python's own numbers and tuples
    union {
        BigInt integer;
        double real;
        const char *text;
        Values *items;
        Map *table; // from value_key to a Pair
        struct Def *def;
        const struct Builtin *builtin;
        const Intrinsic *intrinsic;
        struct Module *module;
        struct PythonModule *python_module;
        struct Spec *spec;
        struct Iterator *iterator;
        const AstExpr *syntax;
        const struct Deferred *deferred;
        const struct Operand *operand;
        ArgumentFacts facts;
    };
};

typedef struct {
    Value key, value;
} Pair;

typedef struct Scope {
    Map names; // to a Value
    struct Scope *parent;
    struct Module *module;
    bool is_comprehension;
    bool holds_variables; // it is that of a function that the checker is reading
    const Map *locals;    // in a call's scope: the names that are local even before they are set
} Scope;

// An expression of arrays at module level. It is not evaluated there, but checked in each kernel that reads it.
typedef struct Deferred {
    const AstExpr *expr;
    Scope *scope; // has the values that its names had
} Deferred;

enum { ANY_ROOT = -1, LIBRARY_ROOT = -2 };

typedef struct Module {
    const char *name;
    Scope *globals;
    const Source *source; // NULL for a built-in module, or a package with no __init__.py
    int root;             // which search directory holds it; LIBRARY_ROOT for the standard library
    const char *stem;     // its path from there, with no ".py"
    bool built_in, running, failed;
    Map imported; // the globals that an import bound
} Module;

typedef enum {
    ROLE_HELPER,
    ROLE_KERNEL,
    ROLE_ELEMENTWISE,
    ROLE_REDUCTION,
    ROLE_COMPILED,
    ROLE_RECORD,
    ROLE_ALIAS
} Role;

// The arguments of @reduction. A function that was not given is None.
typedef struct {
    Span span;
    Value identity, map, finish, spread, after, fold, doubt, careful;
    int inputs;
    bool needs_elements;
} Reducer;

// A function, or the constructor of a struct, with what its decorators have said about it.
typedef struct Def {
    const AstDef *ast;
    Scope *closure;
    Values defaults; // one for each parameter; VALUE_MISSING where there is no default
    Role role;
    const char *c_name;         // set for a stub, whose body is `...` and which declares a C function
    const Type *record;         // ROLE_RECORD
    const Reducer *reducer;     // ROLE_REDUCTION
    struct PythonModule *owner; // ROLE_COMPILED, with the next two
    Strings c_attrs;
    bool pybind;
    enum { BINDS_SELF, BINDS_PROPERTY, BINDS_NOTHING } binding; // what reading it from a struct does
    bool is_lifted; // it is `nested`, with the variables that that captures as its first parameters
    const struct Def *nested;
    bool is_ufunc;    // ROLE_ELEMENTWISE: it is NumPy's name for an op, and promotes numbers as it does arrays
    bool no_check;    // ROLE_KERNEL: it was given check=False
    unsigned carried; // in the copy that an op's loop calls: see check/halves.c
} Def;

// A SpecItem of the C dialect: it names one instance of a generic function, and maps its type parameters to values.
typedef struct Spec {
    const char *name;
    Value mapping;
    Span span;
    Def *def; // set once compile_fn has taken it
} Spec;

// A PythonModule(...) of the C dialect, which collects functions to compile and the C options that they need.
typedef struct PythonModule {
    Span span;
    Strings includes, cflags, ldflags;
    const char *name; // may be NULL
    Map specs;
    bool wants_cuda;
    bool in_main; // the file being compiled adds to it or compiles it
} PythonModule;

typedef struct {
    Evaluator *ev;
    Span span;
    const struct Builtin *builtin;
    Value *args; // one for each name in the builtin's `params`
} BuiltinCall;

typedef struct Builtin {
    const char *name;
    // The parameters' names. `x?` may be left out, and is then VALUE_MISSING. `*x` takes the remaining positional
    // arguments as a tuple, and `**x` the remaining keyword arguments as a dict.
    const char *params;
    Value (*call)(const BuiltinCall *); // NULL for a name that has meaning only to the checker
} Builtin;

static inline Value value_none(void) {
    return (Value){VALUE_NONE};
}

static inline Value value_bool(bool truth) {
    return (Value){VALUE_BOOL, .integer = truth};
}

static inline Value value_int(BigInt integer) {
    return (Value){VALUE_INT, .integer = integer};
}

static inline Value value_float(double real) {
    return (Value){VALUE_FLOAT, .real = real};
}

static inline Value value_string(const char *text) {
    return (Value){VALUE_STRING, .text = text};
}

static inline Value value_type(const Type *type) {
    return (Value){VALUE_TYPE, type};
}

static inline bool value_is_int(Value value) {
    return value.kind == VALUE_INT || value.kind == VALUE_BOOL;
}

static inline bool value_is_number(Value value) {
    return value_is_int(value) || value.kind == VALUE_FLOAT;
}

static inline bool value_is_sequence(Value value) {
    return value.kind == VALUE_TUPLE || value.kind == VALUE_LIST;
}

static inline bool value_is_builtin(Value value, const char *name) {
    return value.kind == VALUE_BUILTIN && same_text(value.builtin->name, name);
}

static inline double value_real(Value number) {
    return number.kind == VALUE_FLOAT ? number.real : (double)number.integer;
}

#define ITEM(value, index) ((value).items->items[index])

#endif
