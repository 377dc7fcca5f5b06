// What the files of the checker share.
//
// A function's body is checked in passes until the types of its unannotated locals stop changing, and the IR of the
// last pass is kept. An error abandons one statement, so that a run can report several.
#ifndef NDTC_CHECKER_H
#define NDTC_CHECKER_H

#include "base/diagnostics.h"
#include "check/check.h"

// The result of checking an expression. Constants and tuples stay open until their use gives them a type.
typedef struct Operand Operand;
typedef VEC(Operand) Operands;

typedef enum { OPERAND_CONSTANT, OPERAND_EXPR, OPERAND_TUPLE, OPERAND_LIST, OPERAND_SLICE } OperandKind;

struct Operand {
    OperandKind kind;
    bool is_literal; // an f64 expression of nothing but float literals, which takes the other operand's type as they do
    bool is_passed;  // such a one that came through a helper's parameter: see literals.c
    Span span;
    union {
        Value value;
        Expr *expr;
        Operands items;
    };
};

typedef struct {
    const char *name;
    int index;
    int bindings;   // how many places assign it
    bool unsteady;  // it can change in the middle of an expression
    bool is_passed; // it holds a literal that came through a parameter, and each T_WEAK in its type reads as one
    bool hardened;  // only float literals reach it, so it is f64
    bool poisoned;  // its assignment had an error, which uses should not repeat
    bool is_const;
    bool starts_at_zero; // a bare `x: T` comes before anything is assigned to it
    bool was_private;    // to a prange
    bool is_copy;        // of a vector that was passed
    Span unread_store;   // to one of its lanes
    const Type *declared;
    const Type *type;     // as inferred so far
    const Type *assigned; // the mix of what this pass has assigned
    Storage storage;
    Var *var;
    Var *counter; // read in its place, inside a loop that it counts
} Local;

// What is known at one point of a function.
typedef struct {
    bool reachable;
    uint64_t *assigned; // a bit for each local that every path has set
} Flow;

typedef struct Loop {
    struct Loop *outer;
    Stmt *parallel; // the statement, for a prange
    Flow entry, at_break, at_continue;
    Var *broke; // set by `break`, where an `else` or unrolling needs to know
    bool unrolled;
} Loop;

// One function with everything that varies between its instances fixed.
typedef struct {
    const Def *def;
    const char *name;   // for C, or NULL to make one
    Values type_args;   // one for each type parameter
    Values params;      // a constant, or VALUE_RUNTIME with a type in which T_WEAK stands for a float literal
    const Type *result; // NULL to infer
} Signature;

typedef struct {
    Evaluator *ev;
    Context *cx;
    Program *program;
    Simplifier *simplify;
    Map instances, spec_args;
    Map literal_results; // from a function to its result's type with T_WEAK for each passed literal, if it has any
    Span prelude_caller; // the user's call, which answers for what a prelude function raises
    Scope *library;      // the names that a mapped string can use
    Functions functions;
    int depth;
    bool recurses;
} Unit;

typedef struct {
    Unit *unit;
    Evaluator *ev;
    Context *cx;
    Arena *arena;
    const Def *def;
    Function *function;
    Scope *scope; // constants; run-time locals are VALUE_RUNTIME here
    Map locals;
    Local result;
    bool c_numbers;
    bool is_library; // so its numbers and local arrays are C's, and nothing in it is checked
    bool checks;
    bool changed; // a type did, so another pass is needed
    int64_t shared_bytes;
    Block *out;
    Flow flow;
    Loop *loop;
    const AstExpr *consumed; // the generator that is about to be read,
    const char *consumer;    // and the function that reads it
} Checker;

typedef struct {
    Expr *test;
    Flow if_true, if_false;
} Condition;

// operand.c
Operand constant_operand(Value value, Span span);
Operand expr_operand(Expr *expr, Span span);
bool is_constant(Operand operand);
bool is_list(Operand operand);
// Whether it is one, or a pointer that is known to lead to one.
bool is_local_array(Operand operand);
bool all_constant(Operands operands);
// A tuple or list of operands, as a constant if they all are.
Operand group_operand(Checker *c, OperandKind kind, Operands items, Span span);
// Whether the operand is a tuple or list of any sort; if so, its items.
bool operand_items(Checker *c, Operand operand, Operands *items);
// The same, but a dataclass gives its fields too.
bool operand_members(Checker *c, Operand operand, Operands *items);
// The NamedTuple or dataclass that the operand is one of, or NULL.
const Type *record_type(Operand operand);
// Float literals are T_WEAK. NULL for what exists only at compile time.
const Type *operand_type(Checker *c, Operand operand);
const char *operand_description(Operand operand);
const Type *harden(Context *cx, const Type *type);
// Converts as assigning, passing and returning do.
Expr *convert(Checker *c, Operand operand, const Type *type);
// Converts as a store to an array's element does, which also turns a float into an integer.
Expr *convert_element(Checker *c, Operand operand, const Type *type);
Expr *materialize(Checker *c, Operand operand);
Expr *convert_index(Checker *c, Operand operand, const char *what);
// The same, but a value beyond i64 is cut off where it would have wrapped.
Expr *convert_bound(Checker *c, Operand operand, const char *what);
Expr *convert_subscript(Checker *c, Operand operand);
Expr *operand_truth(Checker *c, Operand operand);
// Keeps the operand's present value safe from the statements that an expression can emit.
Operand pin(Checker *c, Operand operand);
// Gives the operation these checks, unless they are off.
Expr *with_checks(const Checker *c, Expr *operation, unsigned checks);
// Whether something in it is checked.
bool may_fail(Operand operand);
// Makes the operand's checks happen now, in case its value is never used.
Operand keep_checks(Checker *c, Operand operand);
// Copies the operand to temporaries.
Operand snapshot(Checker *c, Operand operand);
// Makes the operand cheap to use twice.
Operand share(Checker *c, Operand operand);
// Makes a call a statement of its own if it has effects.
Operand sequence_call(Checker *c, Expr *call, Span span);

// literals.c
// Whether it is a number with no type of its own.
bool is_literal(Operand operand);
// Whether it is a literal, or a tuple that holds one.
bool holds_literal(Operand operand);
// Whether it is a passed literal, or a tuple that holds one.
bool holds_passed(Operand operand);
// `value` as an operand in which each part that is T_WEAK in `pattern` is a passed literal.
Operand with_literals(Checker *c, Operand value, const Type *pattern);
// The result of an operation on `operands`, as a passed literal if they are all literals and one of them is passed.
Operand derived_from(Operand result, Operands operands);

// expression.c. `want` is the destination's type, or NULL. It only gives a type to C's names.
Operand check_expr(Checker *c, const AstExpr *expr, const Type *want);
// Left to right, with starred items expanded. `wants` may be NULL.
Operands check_exprs(Checker *c, AstExprs exprs, const Type *const *wants);
Condition check_condition(Checker *c, const AstExpr *expr);
// Checks into a block of its own.
Operand check_apart(Checker *c, const AstExpr *expr, const Type *want, Block *block);
// The constant that a name or dotted name stands for, or VALUE_MISSING.
Value peek_constant(Checker *c, const AstExpr *expr);

// numbers.c
// The type in which these numbers are computed together.
const Type *common_type(Checker *c, Operands operands);
// The same, but narrow types stay narrow.
const Type *narrowest_type(Checker *c, Operands operands);
Expr *as_number(Checker *c, Operand operand, const Type *type);
// As Python's int() gives it, with the error for a float that is not finite or is too large.
Operand python_integer(Checker *c, Span span, Operand number);
// An operator on numbers or vectors, with the checks that it needs.
Expr *checked_binary(const Checker *c, Operator op, Expr *left, Expr *right);
Operand apply_unary(Checker *c, Span span, Operator op, Operand operand);
Operand apply_binary(Checker *c, Span span, Operator op, Operand left, Operand right);
Operand apply_comparison(Checker *c, Span span, Operator op, Operand left, Operand right);
// The type of a choice between two operands.
const Type *choice_type(Checker *c, Span span, Operand a, Operand b);

// access.c
Operand check_attribute(Checker *c, const AstExpr *expr);
Operand check_subscript(Checker *c, const AstExpr *expr);
Operand apply_subscript(Checker *c, Span span, Operand object, Operand index);

// views.c
Operand array_attribute(Checker *c, Span span, Operand array, const char *name);
Expr *index_array(Checker *c, Span span, Operand array, Operands indices);
// Where an index that may count from the end points.
Expr *find_position(Checker *c, Span span, Operand index, Expr *length);

// vectors.c
// The type of the first vector among them, or NULL.
const Type *vector_among(Operands operands);
// `op` has one or two operands, of which one is a vector.
Operand apply_to_lanes(Checker *c, Span span, Operator op, Operands operands);
Operand call_on_lanes(Checker *c, Span span, const Intrinsic *intrinsic, Operands args);
Operand make_vector(Checker *c, Span span, const Type *type, Operands args);
Operand index_vector(Checker *c, Span span, Operand vector, Operand index);
Operand slice_vector(Checker *c, Span span, Operand vector, Value slice);
// sum, min, max, any or all.
Operand fold_integer_lanes(Checker *c, Span span, const char *name, Operand vector);
// A warp's shuffle of narrow lanes that fill whole registers.
Operand shuffle_as_words(Checker *c, Span span, Value callee, Operands args);
Operand call_shuffle(Checker *c, Span span, Operands args);
Operand call_where(Checker *c, Span span, Operands args);

// memory.c. `type` is what stands in brackets after the function's name, or NULL.
Operand call_bitcast(Checker *c, Span span, const Type *type, Operands args);
// load, store, stream or prefetch.
Operand call_access(Checker *c, Span span, const char *name, const Type *type, Operands args);

// ptx.c
Operand call_ptx(Checker *c, Span span, Fields results, Operands args, Strings keywords);

// places.c
// An element or a field, to store to.
__attribute__((returns_nonnull)) Expr *check_place(Checker *c, const AstExpr *expr);
void refuse_const_target(Checker *c, Span span, const Expr *pointer, const char *writer);
// Keeps the place the same one, whatever the statements in `before` do ahead of the store.
Expr *pin_target(Checker *c, Expr *place, Block before);
void store_to(Checker *c, Span span, Expr *place, Operand value);
Operand check_ref(Checker *c, const AstExpr *call);
void refuse_lost_store(Checker *c, Local *local);

// locals.c
Flow flow_copy(const Checker *c, Flow flow);
Flow flow_join(const Checker *c, Flow a, Flow b);
bool flow_has(Flow flow, const Local *local);
void flow_set(Flow flow, const Local *local, bool assigned);
Local *find_local(const Checker *c, const char *name);
Operand read_local(Checker *c, Local *local, const AstExpr *name);
// Widens an inferred type to hold `value`, and converts it.
Expr *absorb(Checker *c, Local *local, Operand value);
void assign_local(Checker *c, Local *local, Span span, Operand value);
void declare_local(Checker *c, Local *local, const AstStmt *stmt);
Loop *nearest_prange(Loop *loop);

// statement.c
void check_block(Checker *c, AstBlock block, Block *out);
void check_assignment(Checker *c, const AstExpr *target, Operand value);

// iterables.c
enum { MOST_UNROLLED = 4096 };

typedef struct Iterable {
    enum { OVER_RANGE, OVER_ARRAY, OVER_ITEMS, OVER_ENUMERATE, OVER_ZIP, OVER_REVERSED } kind;
    bool parallel, is_independent;
    int hint;       // the count given to unroll()
    bool unrolls;   // it holds a tuple, whose items may differ in type
    Operand source; // an array or tuple
    Expr *start, *stop, *step, *count;
    VEC(struct Iterable *) parts;
} Iterable;

// Only the outermost may be a prange, or a range with no `count`.
Iterable *check_iterable(Checker *c, const AstExpr *expr, bool outermost);
Operand item_at(Checker *c, const Iterable *it, Span span, Expr *position);
// Refuses, or fails at run time on, a step of zero.
void require_step(Checker *c, Span span, const char *of, Expr *step);

// loops.c
void check_for(Checker *c, const AstStmt *stmt);
void check_while(Checker *c, const AstStmt *stmt);
void check_jump(Checker *c, const AstStmt *stmt);

// call.c
Operand check_call(Checker *c, const AstExpr *expr, const Type *want);
// `keywords` gets the name of each, or NULL. `wants` may be NULL.
Operands check_call_arguments(Checker *c, const AstExpr *call, const Type *const *wants, Strings *keywords);
// Calls a function of the prelude. `keywords` may be empty, and `type` may be NULL or its first type argument.
Operand call_prelude_function(Checker *c, Span span, const char *name, const Type *type, Operands args,
                              Strings keywords);
// One operand for each parameter.
Operand *arrange_arguments(Checker *c, Span span, const Def *def, Operands args, Strings keywords);
Spec *find_spec(Evaluator *ev, const Def *from, const char *name);

// provided.c
Operand call_provided(Checker *c, const AstExpr *expr, Value value);
Operand call_method(Checker *c, const AstExpr *expr, const char *name);
Operand make_struct(Checker *c, Span span, const Type *record, Operands fields);

// generics.c
// Binds a spec's mapping to its function's type parameters.
Values spec_type_args(Unit *unit, const Spec *spec);
// Fills in the missing type arguments from `args`, one a parameter. Says whether a weak float decided one.
bool infer_type_args(Checker *c, Span span, const Def *def, Values type_args, const Operand *args);
// `args` may be NULL for a function that nothing calls.
Signature resolve_signature(Unit *unit, Checker *caller, const Def *def, Values type_args, const Operand *args);
Scope *type_scope(Evaluator *ev, const Def *def, Values type_args);
// The types that a type parameter's bound lists; none if it is not a list of types.
Values bound_types(Evaluator *ev, const Def *def, AstParam param);

// One list of type arguments for each combination of the types that the bounds list, the last changing fastest.
typedef VEC(Values) Combinations;
Combinations type_combinations(Evaluator *ev, const Def *def);

// elementwise.c and reduction.c. Each adds the op to the program, with the loops that are wanted.
void check_elementwise(Unit *unit, const Def *def, const char *name, Wanted wanted);
void check_reduction(Unit *unit, const Def *def, const char *name, Wanted wanted);

// halves.c
// `carried` has a bit for each f16 parameter that is to be an f32, and after those one for the result.
void carry_halves(Context *cx, Function *function, unsigned carried);

// instance.c
// Checks the instance on first use. Its errors are reported at each use, with a note at `use`.
Function *instantiate(Unit *unit, Signature signature, Span use);

// builtins.c
Operand call_builtin(Checker *c, Span span, Value callee, Operands args);
// any or all, by its name.
Expr *fold_truths(Checker *c, const char *name, Operands items);
Operand call_conversion(Checker *c, Span span, const Type *type, Operands args);

// intrinsics.c
void require_count(Checker *c, Span span, const char *name, Operands args, int count);
Operand call_intrinsic(Checker *c, Span span, Value callee, Operands args);
Operand apply_intrinsic(Checker *c, Span span, const char *name, Operands args);
// The same for a function of one float, which folds if that is a constant.
Operand apply_function(Checker *c, Span span, const char *name, Operand arg);

// text.c
Operand call_print(Checker *c, const AstExpr *call);
// Fails at run time with `lead`, which is a printf format, and then the message, which may be NULL.
void emit_failure(Checker *c, Span span, const char *lead, const AstExpr *message);

// comprehension.c
Operand check_comprehension(Checker *c, const AstExpr *expr);
// Says that `expr` is read at once, in case it is a generator.
void consume_next(Checker *c, const AstExpr *expr, const char *consumer);

// foreign.c
bool allows_c_names(const Checker *c);
// What the operands of arithmetic should be, if they are C's, when its result is wanted as `want`.
const Type *operand_want(const Type *want);
Operand foreign_name(Checker *c, const AstExpr *name, const Type *want);
Operand foreign_call(Checker *c, Span span, const char *name, const Type *result, Exprs args);
Operand call_stub(Checker *c, Span span, const Def *def, Values type_args, Operands args, Strings keywords);
Operand call_printf(Checker *c, const AstExpr *call, bool has_stream);

#endif
