// How the checker treats NumPy's operations on whole arrays, and the declarations of the files that do so.
//
// Each operation becomes a new array and a nest of loops that fills it. That is right as it stands, and
// transform/arrays/ then fuses the nests and removes the arrays between them:
//
//     y = 2 * x + 1    to    t = allocate(len(x));  for i in prange(len(x)): t[i] = 2 * x[i]
//                            y = allocate(len(t));  for i in prange(len(t)): y[i] = t[i] + 1
//
// The checker knows only how to broadcast, index and assign. An operator applies the op of that meaning in stdlib/ops/
// to each element. All other functions are written in stdlib/numpy/, on the primitives of primitives.c.
#ifndef NDTC_CHECK_ARRAYS_H
#define NDTC_CHECK_ARRAYS_H

#include "check/complex.h"

static inline bool is_array(Operand operand) {
    return operand.kind == OPERAND_EXPR && operand.expr->type->kind == TYPE_ARRAY;
}

static inline bool is_value(Operand operand, ValueKind kind) {
    return is_constant(operand) && operand.value.kind == kind;
}

#define OPERANDS(c, ...)                                                                                               \
    copy_operands(c, (Operands){(Operand[]){__VA_ARGS__}, (int)(sizeof((Operand[]){__VA_ARGS__}) / sizeof(Operand)), 0})

// nests.c
typedef struct {
    Block *outer; // where statements went before the nest was opened
    Stmt *first;  // its outermost loop, or NULL if it has no axis
    Exprs at;     // its counters
} ArrayNest;

Operands copy_operands(Checker *c, Operands operands);
bool has_array(Operands operands);
// Puts an array in a variable, and a number in a temporary, so that a nest can read either many times.
Operand hold(Checker *c, Operand operand);
// Returns the lengths of an array that is held, or none for a number.
Exprs shape_of(Checker *c, Operand held);
Operand tuple_operand(Checker *c, Span span, Exprs items);
// Converts a tuple of integers. `what` names them in the error for anything else.
Exprs integers_of(Checker *c, Operand tuple, const char *what);
void require_rank(Checker *c, Span span, int rank);
Expr *allocate_array(Checker *c, Span span, const Type *element, Exprs shape);
// Opens a loop for each axis. Statements go into the innermost until close_nest.
ArrayNest open_nest(Checker *c, Span span, Exprs shape, bool is_parallel);
void close_nest(Checker *c, ArrayNest nest);
// Selects an element whose indices are known to be in range.
Expr *element_at(Checker *c, Expr *array, Exprs at);
// Adds a ValueError for when `test` holds. `text` has a {} for each of the two shapes.
void fail_on_shapes(Checker *c, Span span, Expr *test, const char *text, Exprs first, Exprs second);
// Returns the shape that two shapes broadcast to, and adds the test that they do.
Exprs broadcast_pair(Checker *c, Span span, Exprs first, Exprs second);
// Returns the index in `shape` that stands for `at`, which is in a shape that it is broadcast to.
Exprs stretched_index(Checker *c, Exprs shape, Exprs at);
// Reads a held operand at a position of the shape that it is broadcast to.
Operand read_broadcast(Checker *c, Span span, Operand held, Exprs at);

// promotion.c

// Returns the dtype that NumPy gives the result of these arrays, numbers and dtypes.
const Type *result_type(Checker *c, Operands operands);
// Returns the first of the `allowed` types, from the smallest, that holds every value of `type`; or NULL.
const Type *smallest_holder(Checker *c, const Type *type, Values allowed);
// Whether NumPy lets an operation's result be stored in place, which it does within a kind or to a higher one.
bool is_same_kind(const Type *from, const Type *to);
// Converts a held number to the dtype of an operation. A Python integer that does not fit is an error.
Operand fit_number(Checker *c, Operand number, const Type *type);

// Applies an arithmetic operator to numbers as NumPy does, if their types call for that. Says whether it did.
bool apply_as_numpy(Checker *c, Span span, Operator op, Operands operands, Operand *result);

// broadcasting.c

// Makes an array of a tuple or a list, whose dtype is `type` unless that is NULL. Any other operand stays as it is.
Operand array_from(Checker *c, Operand operand, const Type *type);
// Applies an @elementwise function to arrays or numbers, with NumPy's promotion.
Operand apply_op(Checker *c, Span span, const Def *op, Operands args);
Operand call_elementwise(Checker *c, Span span, const Def *op, Operands args, Strings keywords);
// Applies an operator to one or two operands, of which one is an array.
Operand apply_to_arrays(Checker *c, Span span, Operator op, Operands operands);

// subscripts.c
Operand subscript_array(Checker *c, Span span, Operand array, Operand index);
// Checks `array[index] = value`, or with `op` an augmented assignment, where the target is more than one element.
void assign_subscript(Checker *c, Span span, Operand array, Operand index, const Operator *op, Operand value);
// Whether the subscript picks an array, and not one element.
bool picks_array(Checker *c, Operand array, Operand index);
// Checks `view[...] = value`, or with `op` an augmented assignment.
void assign_array(Checker *c, Span span, Operand view, const Operator *op, Operand value);
// Returns the items of an array that is unpacked into so many targets.
Operands unpack_array(Checker *c, Span span, Operand array, int count);

// lives.c
// Returns the local that a statement whose target is one name assigns the value to.
Local *local_for_assignment(Checker *c, const AstStmt *stmt, Operand value);

// Returns the local to hold a value of the name's, before these statements of the same block.
Local *local_for_value(Checker *c, Local *local, AstBlock following, Operand value);

// masks.c
// Checks an assignment or an augmented one whose two sides pick by one mask, and says whether it was such.
bool check_masked_assignment(Checker *c, const AstStmt *stmt);

// expansion.c
bool is_array_function(const Def *def);
// Writes out a call of a function of stdlib/numpy/.
Operand expand_call(Checker *c, Span span, const Def *def, Values type_args, Operands args, Strings keywords);
// Calls such a function by its name in stdlib/numpy/_syntax.py.
Operand call_array_function(Checker *c, Span span, const char *name, Operands args);
// Binds a local of such a function to the operand itself, and says whether it could.
bool bind_operand(Checker *c, Local *local, Operand value);
// Makes code of the library report its errors at the user's `span`.
void move_expr_to_caller(Expr *expr, Span span);
// Gives an array that transform/arrays/ lets nothing store to. A number stays as it is.
Operand read_only_copy(Checker *c, Span span, Operand value);
// Gives an f-string of such a function, which may name constants such as `a.ndim` of its run-time operands.
Operand library_message(Checker *c, const AstExpr *expr);
Operand check_deferred(Checker *c, Span span, const Deferred *deferred);

// primitives.c
bool is_primitive(Value callee);
Operand call_primitive(Checker *c, Span span, const char *name, Operands args, Strings keywords);
// Checks a loop over indices() or in_order(), and says whether it was one.
bool check_nest_loop(Checker *c, const AstStmt *stmt);

#endif
