// The declarations that the evaluator's files share. eval.h explains the stage as a whole.
#ifndef NDTC_EVAL_INTERNAL_H
#define NDTC_EVAL_INTERNAL_H

#include "base/diagnostics.h"
#include "eval/eval.h"

enum { MOST_STEPS = 20000000 };

// A Flow says how a statement ended.
typedef enum { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

// Counts work against the cap on steps.
void charge(Evaluator *ev, Span span, BigInt steps);

// table.c
typedef struct {
    Map map;     // it comes first, since a Value points at it
    int changes; // how often its size has changed, so that an iterator can notice
    bool frozen;
} Table;

static inline Table *table_of(Value table) {
    return (Table *)table.table;
}

Value value_table(Evaluator *ev, ValueKind kind);
void table_set(Evaluator *ev, Span span, Value table, Value key, Value value);
void table_update(Evaluator *ev, Span span, Value table, Value more);
// Removes a key, which must be in the table.
void table_remove(Evaluator *ev, Span span, Value table, Value key);

// iterator.c
typedef struct Iterator Iterator;
typedef enum { VIEW_KEYS, VIEW_VALUES, VIEW_ITEMS } View;
// Sets `item` and returns true, or returns false at the end.
typedef bool Advance(Evaluator *ev, Span span, Iterator *it, Value *item);

// The fields after `source` mean what `advance` takes them to mean.
struct Iterator {
    Advance *advance;
    Value source;
    BigInt position;
    Iterator **inner; // the iterators that this one draws from
    const AstExpr *expr;
    Scope *scope;
    int changes;
    View view;
    bool backward;
    bool running, done;
    bool spent_for_kernels; // module-level code made it, or it has been used, so a kernel may not use it
};

static inline Value value_iterator(Iterator *it) {
    return (Value){VALUE_ITERATOR, .iterator = it};
}

Iterator *iterator_new(Evaluator *ev, Advance *advance, Value source);
bool iterator_next(Evaluator *ev, Span span, Iterator *it, Value *item);
// Refuses a set whose order would not be CPython's.
void require_order(Evaluator *ev, Span span, Value value);
Iterator *iterate(Evaluator *ev, Span span, Value value);
Iterator *iterate_any_order(Evaluator *ev, Span span, Value value);
Iterator *iterate_backward(Evaluator *ev, Span span, Value value);
Value dict_view(Evaluator *ev, Value dict, View view);

// generator.c

// Starts the clauses of a generator expression or a comprehension.
Iterator *start_generator(Evaluator *ev, Scope *scope, const AstExpr *expr);
// Sets the variables in `it->scope` for the next element, if there is one.
bool next_binding(Evaluator *ev, Iterator *it);

// value.c
static inline bool is_dataclass(Value value) {
    return value.kind == VALUE_TUPLE && value.type && has_trait(value.type, TRAIT_DATACLASS);
}

// Returns a string's text, and charges for searching it or reading it a character at a time.
const char *scanned_text(Evaluator *ev, Span span, Value string);
Value value_pair(Evaluator *ev, Value first, Value second);
// Whether two values are equal as items of containers, which differs from value_equal for NaN.
bool same_item(Evaluator *ev, Span span, Value a, Value b);
// Returns -1, 0 or 1 as `a` is less than, equal to or greater than `b`, and 2 if they have no order, as with NaN.
int value_order(Evaluator *ev, Span span, Value a, Value b);
BigInt value_length(Evaluator *ev, Span span, Value value);
BigInt expect_int(Evaluator *ev, Span span, Value value);
const char *expect_string(Evaluator *ev, Span span, Value value);
double expect_real(Evaluator *ev, Span span, Value value);

// arithmetic.c
Value checked_integer(Evaluator *ev, Span span, BigInt integer);
Value exact_integer(Evaluator *ev, Span span, double whole);

// repr.c

// Applies the conversion !r, !s or !a. Unlike value_repr, which is for messages, it gives CPython's text or refuses.
const char *value_text(Evaluator *ev, Span span, Value value, char conversion);

// format.c
const char *percent_format(Evaluator *ev, Span span, const char *format, Value operand);

// access.c
BigInt sequence_position(Evaluator *ev, Span span, Value index, BigInt length);

// scope.c

// Returns a map whose keys are the names that these statements bind.
Map *names_bound_in(Evaluator *ev, AstBlock block);
// Makes `scope` that of a call to the function with this body.
void enter_function(Evaluator *ev, Scope *scope, AstBlock body);

// numbers.c
Value builtin_abs(const BuiltinCall *c);
Value builtin_round(const BuiltinCall *c);
Value builtin_divmod(const BuiltinCall *c);
Value builtin_pow(const BuiltinCall *c);
Value builtin_float(const BuiltinCall *c);
Value builtin_int(const BuiltinCall *c);
Value builtin_sum(const BuiltinCall *c);

// methods.c
void extend_list(Evaluator *ev, Span span, Value list, Value more);
void update_dict(const BuiltinCall *c, Value dict, Value source, Value named);

// recovery.c

// Runs a module's statements, and returns whether every one succeeded.
bool run_top_level(Evaluator *ev, Scope *globals, AstBlock block);

// statement.c
Flow run_block(Evaluator *ev, Scope *scope, AstBlock block, Value *result);
void assign_target(Evaluator *ev, Scope *scope, const AstExpr *target, Value value);
Value define_function(Evaluator *ev, Scope *scope, const AstDef *ast);

// members.c
extern const Builtin CLASS_BUILTINS[];
void add_member(Evaluator *ev, Span span, Scope *members, const char *name, Value value);
// These read a member of a struct or its class, and apply an operator's method. They return VALUE_MISSING if there is
// none.
Value struct_member(Evaluator *ev, Span span, Value object, const char *name);
Value struct_operation(Evaluator *ev, Span span, Operator op, Values operands);

// record.c
void run_class(Evaluator *ev, Scope *scope, const AstDef *ast);

// call.c
// Calls `callee` with a builtin's own *args and **keywords.
Value forward_call(const BuiltinCall *c, Value callee, Value rest, Value named);
Value call_with(Evaluator *ev, Span span, Value callee, Value argument);

// import.c
void run_import(Evaluator *ev, Scope *scope, const AstStmt *stmt);
// Returns the standard library's ops by name. `ndt` offers those whose names it has not taken, and loads them on
// demand.
Map library_ops(Evaluator *ev, Span span);
// Returns a module's global or submodule of this name.
Value module_member(Evaluator *ev, Span span, Module *module, const char *name);

// library.c

// Each of these tables ends with a row that has no name.
extern const Builtin BUILTINS[], INT_METHODS[], STRING_METHODS[], LIST_METHODS[], TUPLE_METHODS[], DICT_METHODS[],
    SET_METHODS[], MATH_FUNCTIONS[], DIALECT_FUNCTIONS[], PYTHON_MODULE_METHODS[];
static inline bool is_named(const BuiltinCall *c, const char *name) {
    return same_text(c->builtin->name, name);
}

// arrays.c

// Returns the expression as a VALUE_DEFERRED if it works on arrays, and otherwise VALUE_MISSING.
Value defer_arrays(Evaluator *ev, Scope *scope, const AstExpr *expr);
Value call_ufunc(Evaluator *ev, Span span, const Def *op, Values args, Strings keywords);
// Returns an attribute that NumPy gives a dtype or a ufunc, or VALUE_MISSING.
Value numpy_attribute(Evaluator *ev, Span span, Value object, const char *name);

// abi.c
void define_abi(Evaluator *ev, Scope *scope);

#endif
