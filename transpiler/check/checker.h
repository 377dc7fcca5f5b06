// How the checker works, and the declarations that its files share.
//
// The checker walks a function's syntax tree, gives each expression a type, and builds the IR as it goes. It hands
// whatever is known at compile time to the evaluator (eval/eval.h).
//
// Instances. A function is checked once for each Signature that it is used with: its type arguments, the types of its
// run-time arguments and the values of its compile-time ones. Each such instance becomes one IR function. program.c
// starts from the file's kernels and ops, and a call has its callee's instance checked on first use (instance.c).
//
// Operands. Checking an expression gives an Operand: a compile-time constant, an IR expression, or a tuple, list or
// slice of other operands. Constants and tuples get a type only where they are used, so in `x * 0.5` the literal is an
// f32 if x is. Until then a float literal has the placeholder type T_WEAK, which "hardens" to f64 if nothing decides.
//
// Order of evaluation. IR expressions have no effects, so checking an expression may also append statements to the
// current block, `Checker.out`. An operand that was checked earlier must then be saved in a temporary if those
// statements could change it: see pin() and its neighbours.
//
// Passes. A local has one type for the whole function. With no annotation, that is the common type of all that is
// assigned to it, which a later line can change:
//
//     total = 0             # the first pass takes total for an i64 here,
//     for v in x:
//         total += v        # and learns here that it must hold x's floats
//
// So the body is checked again until no local's type changes. Only the last pass's IR and errors are kept.
//
// Errors. fail_at() does not return. It abandons the current statement, and check_block() goes on with the next, so
// that one run can report several errors.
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
    // Whether this is an f64 expression of nothing but float literals, which takes the other operand's type as they do.
    bool is_literal;
    // Whether it is a "passed literal": one that came through a helper's parameter. See literals.c.
    bool is_passed;
    // Whether an i64 or an f64 is NumPy's number, as an element is, and not Python's. See promotion.c.
    bool is_numpy_number;
    // Whether one of NumPy's functions gave the number, so that its arithmetic keeps to NumPy's dtypes.
    bool is_from_numpy;
    Span span;
    union {
        Value value;
        Expr *expr;
        Operands items;
    };
};

// A local variable or a parameter. Its `type` lasts from one pass to the next, and its `var` is made anew in each.
typedef struct Local {
    const char *name;
    int index;      // its bit in Flow.assigned
    int bindings;   // how many places assign it
    bool unsteady;  // `:=` or a pointer from ref() can change it in the middle of an expression
    bool is_passed; // it holds a literal that came through a parameter, and each T_WEAK in its type reads as one
    bool hardened;  // only float literals reach it, so it is f64
    bool poisoned;  // its assignment had an error, which uses should not repeat
    bool is_const;
    bool starts_at_zero;  // a bare `x: T` comes before anything is assigned to it
    bool was_private;     // it was private to the iterations of a prange
    bool is_copy;         // it is a parameter that still holds its copy of the caller's vector
    Span unread_store;    // the last store to one of its lanes, if nothing has read it since
    const Type *declared; // its annotation, or NULL
    const Type *type;     // its type as inferred so far
    const Type *assigned; // the common type of what this pass has assigned
    Storage storage;
    Var *var;
    Var *counter;          // the loop counter that is read in its place, inside a loop that it counts
    bool is_numpy_number;  // some assignment gives it one
    bool is_from_numpy;    // likewise
    const Type *item_type; // if it is given a list: the common type of the items, and of all that is stored in them
    bool is_retyped;       // it holds arrays of several types, one after another
    Map forms;             // from each of those types to its variable
    bool follows_loop;     // a loop that has ended may have set it
    bool may_be_unset;     // it is read there, so `is_set` says at run time whether it has a value
    Var *is_set;
    // For lives.c: the local that holds the name's value for now, and in that one the statement that replaces it.
    struct Local *stand_in;
    const AstStmt *end;
    // For expansion.c: the operand that it stands for and the block that assigns it, unless it needs a variable.
    Operand *bound;
    const Block *bound_in;
    bool is_variable;
} Local;

// A Holding says which type a local that `is_retyped` has at one point: NULL for no array, or T_VOID if paths differ.
typedef struct Holding {
    const Local *local;
    const Type *type;
    const struct Holding *next;
} Holding;

// The state of definite assignment at one point of a function.
typedef struct {
    bool reachable;
    uint64_t *assigned; // a bit for each local that every path has set
    const Holding *holdings;
} Flow;

// A loop around the statement being checked, with the flow at its entry and at its jumps.
typedef struct Loop {
    struct Loop *outer;
    Stmt *parallel; // the statement, for a prange
    Flow entry, at_break, at_continue;
    Var *broke; // set by `break`, where an `else` or unrolling needs to know
    bool unrolled;
} Loop;

// A Signature identifies an instance: it is a function, with everything that varies between its instances fixed.
typedef struct {
    const Def *def;
    const char *name;   // the name in C, or NULL to derive one
    Values type_args;   // one for each type parameter
    Values params;      // a constant, or VALUE_RUNTIME with a type in which T_WEAK stands for a float literal
    const Type *result; // NULL if it is to be inferred
} Signature;

// The state that all the instances of one program share.
typedef struct {
    Evaluator *ev;
    Context *cx;
    Program *program;
    Simplifier *simplify;
    Map instances;       // by a key made from the signature; also holds table readers and ptx() functions
    Map spec_args;       // from a Spec to its type arguments
    Map literal_results; // from a function to its result's type with T_WEAK for each passed literal, if it has any
    Map numpy_results;   // the set of the functions that return one of NumPy's numbers
    Map closures;        // from a struct's type to its Closure
    Span prelude_caller; // the user's call, which answers for what a prelude function raises
    Scope *library;      // the names that a mapped string can use
    Functions functions;
    int depth; // how many instances are being checked, one inside another
    bool recurses;
    bool no_check; // the root that is being checked has no run-time checks, and nor has what it calls
} Unit;

// The state of checking one instance.
typedef struct {
    Unit *unit;
    Evaluator *ev;
    Context *cx;
    Arena *arena;
    const Def *def;
    Function *function;
    Scope *scope; // constants; run-time locals are VALUE_RUNTIME here
    Map locals;
    Local result;      // the return value, whose type is inferred as a local's is
    bool c_numbers;    // the function is in the C dialect, where `int` and `float` are 32 bits wide
    bool is_library;   // it is in the standard library, whose numbers and local arrays follow C's rules
    bool checks;       // run-time checks, such as those of indices, are on
    bool is_expansion; // it is being written out in its caller: see expansion.c
    Operand returned;  // its result, in that case
    Map unsettled;     // from each loop to the set of the locals whose arrays change type in it
    bool changed;      // a local's type changed, so another pass is needed
    int64_t shared_bytes;
    Block *out;              // where statements are appended
    AstBlock following;      // the rest of the block that is being checked
    bool may_need_stand_ins; // it does if the function turns out to work on whole arrays
    Flow flow;
    Loop *loop;
    const AstExpr *consumed; // the generator expression that is about to be read
    const char *consumer;    // the name of the function that reads it
} Checker;

// A checked test, with the flow on each of its outcomes.
typedef struct {
    Expr *test;
    Flow if_true, if_false;
} Condition;

// operand.c
Operand constant_operand(Value value, Span span);
Operand expr_operand(Expr *expr, Span span);
bool is_constant(Operand operand);
bool is_list(Operand operand);
// Whether the operand is a local array, or a pointer that is known to lead to one.
bool is_local_array(Operand operand);
bool all_constant(Operands operands);
// Makes a tuple, list or slice of `items`. It is a constant if they all are.
Operand group_operand(Checker *c, OperandKind kind, Operands items, Span span);
// Whether the operand is a tuple, list or vector, constant or not. If so, this sets `items`.
bool operand_items(Checker *c, Operand operand, Operands *items);
// Like operand_items, but it also splits a dataclass into its fields.
bool operand_members(Checker *c, Operand operand, Operands *items);
// Returns the operand's type if that is a NamedTuple or a dataclass, or else NULL.
const Type *record_type(Operand operand);
// Returns T_WEAK for a float literal, and NULL for an operand that exists only at compile time.
const Type *operand_type(Checker *c, Operand operand);
const char *operand_description(Operand operand);
// Replaces T_WEAK with f64, inside tuples too.
const Type *harden(Context *cx, const Type *type);
// Converts as assigning, passing and returning do.
Expr *convert(Checker *c, Operand operand, const Type *type);
// Converts as a store to an array's element does, which also turns a float into an integer.
Expr *convert_element(Checker *c, Operand operand, const Type *type);
// Gives the operand as an IR expression of its own type, for a use that expects no particular type.
Expr *materialize(Checker *c, Operand operand);
// Converts an integer to i64. `what` names it in the error for any other operand.
Expr *convert_index(Checker *c, Operand operand, const char *what);
// Like convert_index, but a value beyond i64 saturates where it would have wrapped.
Expr *convert_bound(Checker *c, Operand operand, const char *what);
Expr *convert_subscript(Checker *c, Operand operand);
Expr *operand_truth(Checker *c, Operand operand);
// Keeps the operand's present value safe from the statements that an expression can emit.
Operand pin(Checker *c, Operand operand);
// Marks the operation as needing these run-time checks, unless checks are off.
Expr *with_checks(const Checker *c, Expr *operation, unsigned checks);
// Whether the operand is an expression that holds a run-time check.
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

// Whether the operand is a number with no type of its own.
bool is_literal(Operand operand);
// Whether the operand is a literal, or a tuple that holds one.
bool holds_literal(Operand operand);
// Whether the operand is a passed literal, or a tuple that holds one.
bool holds_passed(Operand operand);
// Returns `value` with each member whose type in `pattern` is T_WEAK marked as a passed literal.
Operand with_literals(Checker *c, Operand value, const Type *pattern);
// Returns `result`, marked as a passed literal if `operands` are all literals and one of them is passed.
Operand derived_from(Operand result, Operands operands);

// expression.c. `expected` is the destination's type, or NULL. It converts nothing: it only gives a type to names that
// come from a C header, whose own types the checker cannot see.
Operand check_expr(Checker *c, const AstExpr *expr, const Type *expected);
// Checks expressions from left to right, and expands starred ones. `expected` is NULL or has a type for each.
Operands check_exprs(Checker *c, AstExprs exprs, const Type *const *expected);
Condition check_condition(Checker *c, const AstExpr *expr);
// Applies a unary or binary operator, or a comparison, to operands of any kind.
Operand apply_to_operands(Checker *c, Span span, Operator op, Operands operands);
// Like check_expr, but any statements go to `block`, for the caller to place.
Operand check_apart(Checker *c, const AstExpr *expr, const Type *expected, Block *block);
// Returns the constant that a name or dotted name stands for, or VALUE_MISSING. It emits nothing.
Value peek_constant(Checker *c, const AstExpr *expr);

// numbers.c

// Returns the type in which arithmetic on these numbers is done.
const Type *common_type(Checker *c, Operands operands);
// Like common_type, but narrow types are not promoted.
const Type *narrowest_type(Checker *c, Operands operands);
Expr *as_number(Checker *c, Operand operand, const Type *type);
// Converts as Python's int() does, with the error for a float that is not finite or is too large.
Operand python_integer(Checker *c, Span span, Operand number);
// Builds an operator on numbers or vectors, with the run-time checks that it needs.
Expr *checked_binary(const Checker *c, Operator op, Expr *left, Expr *right);
Operand apply_unary(Checker *c, Span span, Operator op, Operand operand);
Operand apply_binary(Checker *c, Span span, Operator op, Operand left, Operand right);
Operand apply_comparison(Checker *c, Span span, Operator op, Operand left, Operand right);
// Returns the type of a value that may be either operand, as in `a if c else b`.
const Type *choice_type(Checker *c, Span span, Operand a, Operand b);

// access.c
Operand check_attribute(Checker *c, const AstExpr *expr);
Operand attribute_of(Checker *c, Span span, Operand object, const char *name);
// Selects the item at a position that is known to be in range.
Operand pick_item(Checker *c, Span span, Operands items, Expr *position);
Operand check_subscript(Checker *c, const AstExpr *expr);
Operand apply_subscript(Checker *c, Span span, Operand object, Operand index);

// views.c
Operand array_attribute(Checker *c, Span span, Operand array, const char *name);
// Finds an array's attribute or method in a table of stdlib/numpy/_syntax.py.
Value array_member(Checker *c, Span span, const Type *type, const char *table, const char *name);
bool is_slice(Operand operand);
Operand whole_slice(Checker *c, Span span);
Expr *index_array(Checker *c, Span span, Operand array, Operands indices);
// Returns the view whose axes are these of the array, which are constants.
Expr *permute_array(Checker *c, Operand array, Exprs axes);
// Turns an index, which may count from the end, into a checked position from the start.
Expr *find_position(Checker *c, Span span, Operand index, Expr *length);

// vectors.c

// Returns the type of the first operand that is a vector, or NULL.
const Type *vector_among(Operands operands);
// `op` has one or two operands, of which one is a vector.
Operand apply_to_lanes(Checker *c, Span span, Operator op, Operands operands);
Operand call_on_lanes(Checker *c, Span span, const Intrinsic *intrinsic, Operands args);
Operand make_vector(Checker *c, Span span, const Type *type, Operands args);
Operand index_vector(Checker *c, Span span, Operand vector, Operand index);
Operand slice_vector(Checker *c, Span span, Operand vector, Value slice);
// Reduces an integer vector to one value. `name` is sum, min, max, any or all.
Operand fold_integer_lanes(Checker *c, Span span, const char *name, Operand vector);
// Does a warp shuffle of narrow lanes by packing them into 32-bit words.
Operand shuffle_as_words(Checker *c, Span span, Value callee, Operands args);
Operand call_shuffle(Checker *c, Span span, Operands args);
Operand call_where(Checker *c, Span span, Operands args);

// memory.c. `type` is what stands in brackets after the function's name, or NULL.
Operand call_bitcast(Checker *c, Span span, const Type *type, Operands args);
// Checks a call of load, store, stream or prefetch, as `name` says.
Operand call_access(Checker *c, Span span, const char *name, const Type *type, Operands args);

// ptx.c
Operand call_ptx(Checker *c, Span span, Fields results, Operands args, Strings keywords);

// places.c

// Checks that an element or a field can be stored to.
// `operand` is what the target `expr` gives when it is read.
__attribute__((returns_nonnull)) Expr *as_place(Checker *c, const AstExpr *expr, Operand operand);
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
// Widens the local's inferred type to hold `value`, and returns `value` converted to the local's type.
Expr *absorb(Checker *c, Local *local, Operand value);
void assign_local(Checker *c, Local *local, Span span, Operand value);
void declare_local(Checker *c, Local *local, const AstStmt *stmt);
Loop *nearest_prange(Loop *loop);
// Gives the local, which a loop may leave unset, its flag and a first value at the start of `block`.
void start_unset(Checker *c, Local *local, Block *block, Span span);
// Widens the items of a list that is stored to, if `place` is one of them.
void widen_list(Checker *c, const Expr *place, Operand value);

// retyping.c
const Type *held_type(Flow flow, const Local *local);
const Holding *join_holdings(const Checker *c, Flow a, Flow b);
// Assigns to a local that holds arrays of several types, and says whether it has.
bool assign_retyped(Checker *c, Local *local, Span span, Operand value);
// Returns the variable that holds such a local's array here, or NULL.
Var *retyped_var(Checker *c, Local *local, Span span);
// These two bracket a loop. A local whose type the loop changes has no one type at its start.
void unsettle_holdings(Checker *c, const AstStmt *loop);
void compare_holdings(Checker *c, const AstStmt *loop, Flow entry, Flow end);

// statement.c
void check_block(Checker *c, AstBlock block, Block *out);
void check_assignment(Checker *c, const AstExpr *target, Operand value);

// iterables.c
enum { MOST_UNROLLED = 4096 };

// What a loop or a comprehension runs over.
typedef struct Iterable {
    enum { OVER_RANGE, OVER_ARRAY, OVER_ITEMS, OVER_ENUMERATE, OVER_ZIP, OVER_REVERSED } kind;
    bool parallel, is_independent;
    int hint;       // the count given to unroll()
    bool unrolls;   // it holds a tuple, whose items may differ in type
    Operand source; // an array or tuple
    Expr *start, *stop, *step, *count;
    VEC(struct Iterable *) inner; // the arguments of enumerate, zip or reversed
} Iterable;

// Only a loop's `outermost` iterable may be a prange, or a range whose `count` is left NULL.
Iterable *check_iterable(Checker *c, const AstExpr *expr, bool outermost);
Operand item_at(Checker *c, const Iterable *it, Span span, Expr *position);
// Refuses, or fails at run time on, a step of zero.
void require_step(Checker *c, Span span, const char *of, Expr *step);

// loops.c
void check_for(Checker *c, const AstStmt *stmt);
void check_while(Checker *c, const AstStmt *stmt);
void check_jump(Checker *c, const AstStmt *stmt);

// call.c
Operand check_call(Checker *c, const AstExpr *expr, const Type *expected);
// Checks a call's arguments. `keywords` gets each one's keyword, or NULL. `expected` is as for check_exprs.
Operands check_call_arguments(Checker *c, const AstExpr *call, const Type *const *expected, Strings *keywords);
// Does the same, and puts `self` first.
Operands check_method_arguments(Checker *c, const AstExpr *call, Operand self, Strings *keywords);
// Calls a function that is written in the kernel language. `keywords` may be empty.
Operand call_value(Checker *c, Span span, Value callee, Operands args, Strings keywords);
// Calls a function of the prelude. `keywords` may be empty, and `type` may be NULL or its first type argument.
Operand call_prelude_function(Checker *c, Span span, const char *name, const Type *type, Operands args,
                              Strings keywords);
// Returns one operand for each parameter, in the parameters' order and with defaults filled in.
Operand *arrange_arguments(Checker *c, Span span, const Def *def, Operands args, Strings keywords);
Spec *find_spec(Evaluator *ev, const Def *from, const char *name);

// methods.c
Value method_of(Checker *c, Operand object, const char *name);
// Each of these three says whether the class has what it needs, and if so sets `result`.
// `name` is that of a special method of the first argument, without its underscores.
bool call_special(Checker *c, Span span, const char *name, Operands args, Operand *result);
bool apply_struct_operator(Checker *c, Span span, Operator op, Operands operands, Operand *result);
bool member_of_class(Checker *c, Span span, Operand object, const char *name, Operand *result);
// Returns the type of the struct that these fields make, which differs from its class's if that has open fields.
const Type *record_for(Checker *c, const Type *record, Operands fields);

// closures.c

// A Closure stands for a type of struct that holds the variables which a nested function captures.
typedef struct {
    Def *lifted;
    Operands values; // as they were where the first such struct was made
} Closure;

void check_nested_def(Checker *c, const AstStmt *stmt);
// Puts the variables that a function captures before the arguments, and returns the function that takes them.
const Def *pass_captures(Checker *c, Span span, const Def *def, Operands *args, Strings *keywords);
// Makes a struct of a function that captures variables, and sets `may_change` if one of them is assigned again. Any
// other operand stays as it is.
Operand close_over(Checker *c, Operand function, bool *may_change);
Operand call_closure(Checker *c, Span span, Operand callee, Operands args, Strings keywords);

// provided.c
Operand call_provided(Checker *c, const AstExpr *expr, Value value);
Operand call_method(Checker *c, const AstExpr *expr, Operand self, const char *name);
Operand make_struct(Checker *c, Span span, const Type *record, Operands fields);

// generics.c

// Binds a spec's mapping to its function's type parameters.
Values spec_type_args(Unit *unit, const Spec *spec);
// Fills in the missing type arguments from `args`, which has an operand for each parameter. Returns whether a float
// literal decided one.
bool infer_type_args(Checker *c, Span span, const Def *def, Values type_args, const Operand *args);
// Works out an instance's parameter and result types. `caller` and `args` are NULL if no call asks for it.
Signature resolve_signature(Unit *unit, Checker *caller, const Def *def, Values type_args, const Operand *args);
// Works out the signature of a kernel that has open parameters: those with no annotation, or with np.ndarray. `given`
// has a value for each parameter, of which only the open ones' are read. Those are as in Signature.params.
Signature specialize_signature(Unit *unit, const Def *def, Values type_args, Values given);
Scope *type_scope(Evaluator *ev, const Def *def, Values type_args);
// Returns the types that a type parameter's bound lists, or none if the bound is not a list of types.
Values bound_types(Evaluator *ev, const Def *def, AstParam param);

// One list of type arguments for each combination of the types that the bounds list, the last changing fastest.
typedef VEC(Values) Combinations;
Combinations type_combinations(Evaluator *ev, const Def *def);

// elementwise.c and reduction.c. Each adds the op to the program, with the loops that `wanted` selects.
void check_elementwise(Unit *unit, const Def *def, const char *name, Wanted wanted);
void check_reduction(Unit *unit, const Def *def, const char *name, Wanted wanted);

// halves.c

// `carried` has a bit for each f16 parameter that is to be an f32, and after those one for the result.
void carry_halves(Context *cx, Function *function, unsigned carried);

// instance.c

// Checks the instance on first use. Its errors are reported at each use, with a note at `use`.
Function *instantiate(Unit *unit, Signature signature, Span use);
// These are the steps of checking a body. `changed` then says whether it needs another pass.
void add_bindings(Checker *c);
void start_pass(Checker *c, Block *body);
void end_pass(Checker *c, int pass);

// builtins.c
Operand call_builtin(Checker *c, Span span, Value callee, Operands args);
// Joins the items' truth values with `or` if `name` is "any", and with `and` if it is "all".
Expr *fold_truths(Checker *c, const char *name, Operands items);
Operand call_conversion(Checker *c, Span span, const Type *type, Operands args);

// intrinsics.c
void require_count(Checker *c, Span span, const char *name, Operands args, int count);
Operand call_intrinsic(Checker *c, Span span, Value callee, Operands args);
Operand apply_intrinsic(Checker *c, Span span, const char *name, Operands args);
// Applies the intrinsic of this name to one float, and folds it if that is a constant.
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
// Returns the type to expect of C names that are operands of arithmetic, given the type expected of its result.
const Type *expected_operand_type(const Type *expected);
Operand foreign_name(Checker *c, const AstExpr *name, const Type *expected);
Operand foreign_call(Checker *c, Span span, const char *name, const Type *result, Exprs args);
Operand call_stub(Checker *c, Span span, const Def *def, Values type_args, Operands args, Strings keywords);
Operand call_printf(Checker *c, const AstExpr *call, bool has_stream);

#endif
