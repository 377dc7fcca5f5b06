// What the files of the evaluator share.
#ifndef NDTC_EVAL_INTERNAL_H
#define NDTC_EVAL_INTERNAL_H

#include "base/diagnostics.h"
#include "eval/eval.h"

enum { MOST_STEPS = 20000000 };

typedef enum { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

// Counts work against the cap on steps.
void charge(Evaluator *ev, Span span, BigInt steps);

// value.c
Value value_table(Evaluator *ev, ValueKind kind);
void table_set(Evaluator *ev, Span span, Value table, Value key, Value value);
// -1, 0 or 1; 2 if there is no order, as with NaN.
int value_order(Evaluator *ev, Span span, Value a, Value b);
BigInt value_length(Evaluator *ev, Span span, Value value);
BigInt expect_int(Evaluator *ev, Span span, Value value);
const char *expect_string(Evaluator *ev, Span span, Value value);
double expect_real(Evaluator *ev, Span span, Value value);

// arithmetic.c
Value exact_integer(Evaluator *ev, Span span, double whole);

// format.c
const char *percent_format(Evaluator *ev, Span span, const char *format, Value operand);

// access.c
int sequence_position(Evaluator *ev, Span span, Value index, int length);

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
// A module's global or submodule.
Value module_member(Evaluator *ev, Span span, Module *module, const char *name);

// library.c
// The built-in module of this name, or NULL.
Module *library_module(Evaluator *ev, const char *name);

// Tables that end with a row that has no name.
extern const Builtin BUILTINS[], INT_METHODS[], STRING_METHODS[], LIST_METHODS[], TUPLE_METHODS[], DICT_METHODS[],
    SET_METHODS[], MATH_FUNCTIONS[], DIALECT_FUNCTIONS[], PYTHON_MODULE_METHODS[];
static inline bool is_named(const BuiltinCall *c, const char *name) {
    return same_text(c->builtin->name, name);
}

const Builtin *builtin_find(const Builtin *table, const char *name);

#endif
