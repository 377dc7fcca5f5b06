// What the files of the evaluator share.
#ifndef NDTC_EVAL_INTERNAL_H
#define NDTC_EVAL_INTERNAL_H

#include "base/diagnostics.h"
#include "eval/eval.h"

enum { MOST_STEPS = 20000000 };

typedef enum { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

// Counts work against the cap on steps.
void charge(Evaluator *ev, Span span, BigInt steps);

// table.c
typedef struct {
    Map map;     // first, since a Value points at it
    int changes; // of size
    bool frozen;
} Table;

static inline Table *table_of(Value table) {
    return (Table *)table.table;
}

Value value_table(Evaluator *ev, ValueKind kind);
void table_set(Evaluator *ev, Span span, Value table, Value key, Value value);
void table_update(Evaluator *ev, Span span, Value table, Value more);
// The key must be there.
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
    Iterator **parts;
    const AstExpr *expr;
    Scope *scope;
    int changes;
    View view;
    bool backward;
    bool running, done, spent_for_kernels;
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
// For a generator expression or a comprehension.
Iterator *start_generator(Evaluator *ev, Scope *scope, const AstExpr *expr);
// Sets the variables in `it->scope` for the next element, if there is one.
bool next_binding(Evaluator *ev, Iterator *it);

// value.c
static inline bool is_dataclass(Value value) {
    return value.kind == VALUE_TUPLE && value.type && has_trait(value.type, TRAIT_DATACLASS);
}

// A string that is to be searched or read a character at a time, which takes more steps than copying it.
const char *scanned_text(Evaluator *ev, Span span, Value string);
Value value_pair(Evaluator *ev, Value first, Value second);
// As a container compares its items.
bool same_item(Evaluator *ev, Span span, Value a, Value b);
// -1, 0 or 1; 2 if there is no order, as with NaN.
int value_order(Evaluator *ev, Span span, Value a, Value b);
BigInt value_length(Evaluator *ev, Span span, Value value);
BigInt expect_int(Evaluator *ev, Span span, Value value);
const char *expect_string(Evaluator *ev, Span span, Value value);
double expect_real(Evaluator *ev, Span span, Value value);

// arithmetic.c
Value checked_integer(Evaluator *ev, Span span, BigInt integer);
Value exact_integer(Evaluator *ev, Span span, double whole);

// repr.c
// What the conversion !r, !s or !a gives. Unlike value_repr, which is for messages, it gives CPython's text or refuses.
const char *value_text(Evaluator *ev, Span span, Value value, char conversion);

// format.c
const char *percent_format(Evaluator *ev, Span span, const char *format, Value operand);

// access.c
BigInt sequence_position(Evaluator *ev, Span span, Value index, BigInt length);

// scope.c
// The names that these statements bind, as keys.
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
// Says whether every statement ran.
bool run_top_level(Evaluator *ev, Scope *globals, AstBlock block);

// statement.c
Flow run_block(Evaluator *ev, Scope *scope, AstBlock block, Value *result);
void assign_target(Evaluator *ev, Scope *scope, const AstExpr *target, Value value);
Value define_function(Evaluator *ev, Scope *scope, const AstDef *ast);

// record.c
void run_class(Evaluator *ev, Scope *scope, const AstDef *ast);

// call.c
Value call_with(Evaluator *ev, Span span, Value callee, Value argument);

// import.c
void run_import(Evaluator *ev, Scope *scope, const AstStmt *stmt);
// The standard library's ops by name. `ndt` offers those whose names it has not taken, and reads them only when asked.
Map library_ops(Evaluator *ev, Span span);
// A module's global or submodule.
Value module_member(Evaluator *ev, Span span, Module *module, const char *name);

// library.c

// Tables that end with a row that has no name.
extern const Builtin BUILTINS[], INT_METHODS[], STRING_METHODS[], LIST_METHODS[], TUPLE_METHODS[], DICT_METHODS[],
    SET_METHODS[], MATH_FUNCTIONS[], DIALECT_FUNCTIONS[], PYTHON_MODULE_METHODS[];
static inline bool is_named(const BuiltinCall *c, const char *name) {
    return same_text(c->builtin->name, name);
}

const Builtin *builtin_find(const Builtin *table, const char *name);

// abi.c
void define_abi(Evaluator *ev, Scope *scope);

#endif
