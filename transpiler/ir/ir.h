// The typed, structured IR that the checker builds, lowering rewrites and the printer prints.
//
// Every conversion is a node. Expressions have no effects, so their order never matters: a call with an effect is the
// whole value of an EVAL, or of an ASSIGN to a variable. As checked, operators mean what they mean in Python; once
// lowered, they mean what they mean in C, and the nodes marked "checked only" are gone.
//
// An operator, cast or intrinsic that gives a vector applies to each lane, and a number cast to a vector fills it.
#ifndef NDTC_IR_H
#define NDTC_IR_H

#include "base/operators.h"
#include "ir/intrinsics.h"
#include "ir/types.h"
#include "runtime/abi/part.h"

typedef struct Expr Expr;
typedef struct Stmt Stmt;
typedef struct Function Function;
typedef VEC(Expr *) Exprs;
typedef VEC(Stmt *) Block;
typedef VEC(Function *) Functions;

typedef struct {
    BigInt low, high;
} Interval;

// What an instance knows of an argument, beyond its type.
typedef struct {
    uint8_t lengths[HIGHEST_RANK]; // of an array's axes, with 0 for each that may have any length
    bool is_numpy_number;          // see Var
} ArgumentFacts;

typedef struct {
    const char *name;
    const Type *type;
    Storage storage;
    // With `is_numpy_number`, an i64 or an f64 is NumPy's and not Python's, so it widens an array that it meets.
    ArgumentFacts facts;
    bool addressed;         // ref() names it, so any store or call may change it
    bool starts_as_literal; // it has no annotation and is given a bare literal, so a long sum into it is compensated
    bool is_field;          // it stands for one field of a struct that has been split up
    bool is_nameless;   // it is an array that the checker has made, and takes the name of the first variable to hold it
    int heap_alignment; // once lowered: set for a buffer that goes to the heap where the stack is small
    bool bounded;       // whether the range analysis has found its `bounds`
    Interval bounds;
} Var;

typedef VEC(Var *) Vars;

// Each kind's comment gives its `args`, then its payload.
typedef enum {
    EXPR_CONST,        // ; integer or real. Of any other type, all zeros
    EXPR_STRING,       // ; text
    EXPR_VAR,          // ; var
    EXPR_UNARY,        // operand; op
    EXPR_BINARY,       // left, right; op. Only a count, an exponent and the sides of an exact comparison differ in type
    EXPR_SELECT,       // condition, value if true, value if false
    EXPR_CAST,         // value; implicit, when C makes the same conversion unasked
    EXPR_MAKE,         // the members of a struct, buffer or vector; is_global, for a dataclass made at module level
    EXPR_FIELD,        // array, struct or pointer to a struct; field
    EXPR_AT,           // pointer or buffer, offset
    EXPR_LANE,         // vector, position
    EXPR_ADDRESS,      // place
    EXPR_ELEMENT,      // array, indices; unit_axes. Fewer indices than axes give a view. Checked only
    EXPR_VIEW,         // array, then the first position, count and step on each of its axes; view. Checked only
    EXPR_INTRINSIC,    // arguments; intrinsic. Checked only
    EXPR_CALL,         // arguments; function
    EXPR_FUNCTION,     // ; function, whose address it is
    EXPR_LAUNCH,       // as for STMT_LAUNCH, which lowering turns into this; function. It gives CUDA's status
    EXPR_C_CALL,       // arguments; c
    EXPR_C_NAME,       // ; c
    EXPR_LAUNCH_VALUE, // ; launch_value. It is a dim3
    EXPR_SHARED_MEMORY, // the start of the shared memory whose size the launch gives
    EXPR_STREAM,        // the CUDA stream that the function's caller works on, until it becomes a parameter
} ExprKind;

typedef enum {
    FIELD_MEMBER, // of a tuple or a struct; `index` is its position
    FIELD_DATA,   // an array's pointer to its first element
    FIELD_SHAPE,  // an array's length on axis `index`, or with WHOLE_LIST a pointer to all of them
    FIELD_STRIDE, // the same for an array's strides
    FIELD_EXTENT, // of a dim3; `index` is 0 for x, 1 for y and 2 for z
    FIELD_OPAQUE, // of a struct that only the support code declares; `index` is a subscript after its name, or
                  // WHOLE_LIST
} FieldKind;

enum { WHOLE_LIST = -1 };
enum { NEW_AXIS = -1 }; // an axis of length 1, which `None` adds to a view

// What CUDA tells a thread about its launch.
typedef enum { THREAD_INDEX, BLOCK_INDEX, BLOCK_SIZE, GRID_SIZE, LAUNCH_VALUE_COUNT } LaunchValue;

// The names of the launch values, as CUDA and kernel files spell them.
extern const char *const LAUNCH_VALUE_NAMES[LAUNCH_VALUE_COUNT];

static inline bool is_size(LaunchValue which) {
    return which == BLOCK_SIZE || which == GRID_SIZE;
}

// Whether the launch value counts the threads of a block, and not the blocks of the grid.
static inline bool is_of_block(LaunchValue which) {
    return which == THREAD_INDEX || which == BLOCK_SIZE;
}

// Who defines a C function or name.
typedef enum {
    FROM_LIBRARY, // C's or CUDA's library
    FROM_SUPPORT, // emit/support/, from which the printer adds it to the module
    FROM_USER,    // the kernel file names it, so the C compiler's complaints about it are the user's
} Definer;

// What the passes need to know of a C function, beyond its effects.
typedef enum {
    CALL_PRINTS = 1,     // it is one of the printf family
    CALL_BLOCKS = 2,     // it is a system call that may wait for long, such as sleep
    CALL_NEEDS_HOST = 4, // device code has no such function
    CALL_HIDES_TEST = 8, // it gives back its argument, which nvcc cannot see through it
    CALL_TESTS_RARELY =
        16, // it is a test that is true only on the way to an error, or for an index that counts from the end
} CallTrait;

typedef enum {
    CHECK_OPERAND = 1,  // an index, a divisor, a shift's count, an exponent, or a float that int() converts
    CHECK_OVERFLOW = 2, // of an integer power, or of the conversion of a prange's min or max to a narrower integer
} Check;

// How an operation on a loop's counter comes out everywhere but near the ends of the loop's range.
typedef enum {
    INTERIOR_UNKNOWN,
    INTERIOR_LEFT_LARGER, // for a comparison, a min or a max
    INTERIOR_RIGHT_LARGER,
    INTERIOR_UNWRAPPED, // for `x % n`: x is from 0 to n - 1, leaving out any n that is added to it
} Interior;

struct Expr {
    ExprKind kind;
    // What Python would raise an exception for: a bit for each index of an element, or else some of Check.
    uint8_t checks;
    uint8_t in_range; // the same bits, for the indices that are known to need neither wrapping nor a check
    uint8_t interior; // an Interior. It is a guess, which lowering tests before it relies on it
    const Type *type;
    Span span;
    Exprs args;
    union {
        BigInt integer;
        double real;
        const char *text;
        Var *var;
        Operator op;
        bool implicit;
        bool is_global;
        struct {
            FieldKind kind;
            int index;
            const char *name; // for the printer and the dump alone
        } field;
        uint8_t unit_axes; // a bit for each axis of an element's array whose stride is known to be 1
        struct {
            uint8_t kept;                 // a bit for each axis that is sliced, and not indexed
            int8_t sources[HIGHEST_RANK]; // for each axis of the view: that of its array, or NEW_AXIS
        } view;
        struct {
            const Intrinsic *intrinsic;
            bool is_table;     // of an allocation: the array is a global, which the kernel may only read
            bool is_asked_for; // of an allocation: its lengths are numbers of the user's, and not those of other arrays
            bool is_packed;    // of a reshape: its array is known to have no gaps, and to be in C's order
        };
        Function *function;
        struct {
            const char *name;
            unsigned effects;
            uint8_t origin; // a Definer
            uint8_t traits; // some of CallTrait
        } c;
        LaunchValue launch_value;
    };
};

// An operation whose operands may be taken in any order.
typedef struct {
    Operator op;              // +, *, &, | or ^; ignored if `extreme` is set
    const Intrinsic *extreme; // min, max, minimum or maximum, or NULL
} Combiner;

typedef struct {
    Var *var;
    Combiner how;
} Reduction;

typedef VEC(Reduction) Reductions;

// An array that a loop only updates, in one way, so that each thread or block can update a copy of its own.
typedef struct {
    Var *array;
    Combiner how;
    bool is_atomic; // the updates are atomics. If they are plain, only the copies keep the loop from racing
} Private;

typedef VEC(Private) Privates;

// A failure carries at most this many values for its message.
enum { MOST_FAULT_VALUES = 4 };

// A place in the code that can fail, and what it reports.
typedef struct {
    const char *message; // a printf format that takes long longs
    bool is_rich;        // the message also has the conversions that only the support code's ndt_describe reads
    bool from_cuda;      // the first value is a CUDA error code
    int number;          // from 1, once lowered
    int elements;        // if it checks the run of elements that a vector covers: how many they are
} Site;

// Each kind's comment gives its `exprs`, then its payload.
typedef enum {
    STMT_ASSIGN,  // place, value; assign
    STMT_DECLARE, // variable, then any run-time length. Buffers are always declared; other variables once lowered
    STMT_EVAL,    // call
    STMT_IF,      // condition
    STMT_WHILE,   // condition
    STMT_FOR,     // start, stop, step, which are read once; loop. Only the loop sets its counter
    STMT_BREAK,
    STMT_CONTINUE,
    STMT_RETURN, // value, if any
    STMT_FAIL,   // the message's values, as i64; site. Checked only
    STMT_LAUNCH, // grid, block, shared bytes, stream, then the arguments; kernel. Checked only
    STMT_ASM,    // the places that it sets, then its inputs; assembly
    STMT_WAIT,   // the host waits for its stream, and fails if device code has. Only while a function is being lowered
} StmtKind;

enum { LAUNCH_GRID, LAUNCH_BLOCK, LAUNCH_SHARED, LAUNCH_STREAM, LAUNCH_ARGUMENTS };

// How the C compiler is asked to run a loop. The printer writes it as a pragma.
typedef struct {
    enum {
        SCHEDULE_DEFAULT,
        SCHEDULE_SIMD,
        SCHEDULE_UNROLLED, // `copies` times, where 1 forbids unrolling and 0 asks for all of it
        SCHEDULE_THREADS,  // OpenMP's threads each take an equal share
    } kind;
    int copies;
} Schedule;

#define SIMD ((Schedule){SCHEDULE_SIMD})
#define UNROLLED(copies) ((Schedule){SCHEDULE_UNROLLED, (copies)})
#define FULLY_UNROLLED UNROLLED(0)
#define NOT_UNROLLED UNROLLED(1)
#define UNSCHEDULED ((Schedule){SCHEDULE_DEFAULT})

// Whether OpenMP's threads share the loop. Nothing may jump out of such a loop, and its `orelse` runs after it even if
// it fails.
static inline bool uses_threads(Schedule schedule) {
    return schedule.kind == SCHEDULE_THREADS;
}

struct Stmt {
    StmtKind kind;
    Span span;
    Exprs exprs;
    Block body, orelse;
    union {
        struct {
            bool declares; // it also declares the variable that it sets
            bool is_term;  // it adds to a float sum that must not lose accuracy with its length
            bool compound; // the value is `place op x`, and C's `op=` does the same
        } assign;
        struct {
            Var *counter;
            bool parallel;
            bool is_independent; // the user promises that no element is shared
            bool is_array_op;    // it runs along one axis of an operation on whole arrays

            bool reads_first; // it assigns to an array, and all that it reads is to be as it was before. Checked only
            bool is_inferred; // it was written as a `range` loop, and has been proved independent
            bool shares_updates;   // it is a prange that runs in order only so that its updates need no atomics
            bool is_rehearsal;     // it only runs the checks of another loop, which has the notes
            bool has_own_elements; // it runs in order, but only for its variables: no two iterations meet in memory
            bool is_transposed;    // its fast version is for arrays whose first axis has the stride of 1
            int most_iterations;   // a limit on the trip count that the bounds do not show, or 0
            int unroll;            // how many iterations the user asks to have unrolled, or 0
            Reductions reductions;
            Privates privates;
            bool is_normalized; // the counter runs from 0 by 1, and the body computes the variable as written
            bool saturates;     // a step stops at the highest i64 where it would overflow
            bool shaped;        // lowering has chosen its final form
            const char *remark; // a comment for the reader of the C, or NULL
            Schedule schedule;  // the one field that a `while` has too
        } loop;
        struct {
            const char *text;
            int outputs;
            bool updates;      // it also reads the places that it sets
            bool needs_hopper; // no other GPU has its instruction
            unsigned effects;
        } assembly;
        Site *site;
        Function *kernel;
    };
};

#define LOOP_START(stmt) ((stmt)->exprs.items[0])
#define LOOP_STOP(stmt) ((stmt)->exprs.items[1])
#define LOOP_STEP(stmt) ((stmt)->exprs.items[2])
#define ARG(expr, index) ((expr)->args.items[index])
#define VIEW_FIRST(view, axis) ARG(view, 1 + 3 * (axis))
#define VIEW_COUNT(view, axis) ARG(view, 2 + 3 * (axis))
#define VIEW_STEP(view, axis) ARG(view, 3 + 3 * (axis))

typedef unsigned __int128 ParamSet; // a bit for each parameter
enum { MOST_PARAMS = 120 };

typedef enum { SIDE_HOST = 1, SIDE_DEVICE = 2, SIDE_BOTH = SIDE_HOST | SIDE_DEVICE } Side;

typedef enum {
    INLINE_ALLOWED,
    INLINE_FORCED,
    INLINE_NEVER,
    INLINE_AS_WRITTEN, // one of the function's `attributes` decides
} Inlining;

struct Function {
    const char *name;
    Span span;
    Vars params;
    const Type *result;
    Block body;
    Strings attributes; // the user's, which go into the C as they are written
    Inlining inlining;
    int most_threads;   // in a block of a kernel that lowering has made, or 0
    int least_blocks;   // how many of those blocks a multiprocessor must have registers for, or 0
    bool is_kernel;     // a @kernel
    bool no_check;      // it is compiled with no run-time checks
    bool is_global;     // a __global__ function
    bool is_early;      // a __global__ function whose launch overlaps the end of the kernel before it
    bool is_builtin;    // the language provides it, so its caller answers for its errors
    bool is_table;      // it gives an item of a constant table
    bool never_inlined; // one of its `attributes` says so
    bool is_outlined;   // lowering made it from a piece of another
    bool calls_itself;  // it recurses, maybe indirectly. At least one function of each cycle is marked
    bool is_cold;       // it runs only on the way to an error, so it should be small and need not be fast
    unsigned sides;     // where it runs in a CUDA module: as declared, and once lowered as called
    unsigned effects;
    ParamSet written, dereferenced; // what it stores through, and what it reaches through other than by a launch
};

typedef struct {
    const char *name, *family;
    Function *function;    // the body, without the checks that `guard` stands for
    Strings defaults;      // as Python literals, with NULL where a parameter has none
    Function *entry;       // once lowered: the wrapper that C calls
    const ndt_part *loop;  // set for a loop of an op, which only the descriptor names
    int op;                // that op's position in the program
    Function *guard;       // tests whether `function` may run on the arguments; NULL if it always may
    Function *fallback;    // runs, with every check, where the guard fails
    Function *assumptions; // tests whether the arguments are as the schedules of those two assume; or NULL
    Function *as_written;  // runs, with every check and no schedule, where they are not
    Function *overlaps;    // tests whether the arguments overlap so as to race, and leaves a message; or NULL
    Vars leaves;           // the parameters that are to stand for the members of those that hold arrays, in order
    ParamSet changed;      // the dataclass parameters whose fields it may assign
    ParamSet inner_changed, inner_replaced; // those of them that hold a dataclass which it may change, or replace
    bool is_companion;                      // it repeats the export before it, and also returns the changed parameters
} Export;

// An @elementwise or @reduction function.
typedef struct {
    ndt_op_info info;
    ndt_reduction_info reduction;
    Functions instances; // each runs all of the user's code that a loop would
} Op;

typedef struct {
    bool no_check, strict_fp, debug;
    ndt_device target;
    // On the CPU, ndtc chooses which products are fused with sums, and the C compiler fuses no others. So all builds of
    // the code give the same bits, whatever compiler and flags made them.
    bool fixes_fusion;
    // The code is for the prebuilt library: an op gets steps in place of loops, and no prange starts threads.
    bool is_prebuilt;
} Options;

// What a note says of a loop. The kinds from NOTE_SERIAL on say what held it back.
// clang-format off
#define NOTE_KINDS(X)                                                                                                  \
    X(INLINED, inlined) X(INDEPENDENT, independent) X(INTERCHANGED, interchanged) X(SPLIT, split)                      \
    X(REGISTER, register) X(THREADS, threads) X(GRID, grid) X(GROUPED, grouped) X(HOST, host) X(TILED, tiled)          \
    X(REORDERED, reordered) X(PRIVATE, private) X(SIMD, simd) X(JAMMED, jammed) X(UNROLLED, unrolled)                  \
    X(PEELED, peeled) X(DIVISOR, divisor) X(BATCHED, batched) X(REHEARSED, rehearsed)                                                          \
    X(SERIAL, serial) X(SCALAR, scalar) X(UNCOALESCED, uncoalesced) X(CHECKED, checked)
// clang-format on

typedef enum {
#define X(kind, word) NOTE_##kind,
    NOTE_KINDS(X)
#undef X
        NOTE_KIND_COUNT
} NoteKind;

// A note is one thing that `ndtc explain` says of a loop.
typedef struct {
    Span loop;
    NoteKind kind;
    const char *text;
    const char *help; // what to change, or NULL
} Note;

// The stages whose result is a Program. Each has a dump and a verifier.
typedef enum { STAGE_CHECKED, STAGE_TRANSFORMED, STAGE_LOWERED } ProgramStage;

typedef struct Program {
    const char *name;
    const Source *source;
    Options options;
    ProgramStage stage;
    Functions functions; // checked: the roots to keep beside the exports. Lowered: all, callees first
    VEC(Export) exports;
    VEC(Op) ops;
    const ndt_tuning_info *tuning; // the loops that the ops can have; NULL if there are no ops
    Functions prototypes;
    VEC(Site *) sites;
    VEC(Note) notes;
    bool is_quiet;    // the code being worked on is a second form of a kernel, whose loops get no notes
    int vector_bytes; // the width of the CPU's vectors
    Strings includes, cflags, ldflags;
    Span includes_span;   // where the last of them was written
    int shared_alignment; // the most that is asked of dynamic shared memory; 0 if there is none
    bool includes_openmp; // the C that the user put among the includes starts threads
    bool changes_fields;  // some code assigns to a dataclass's field, so aliasing between names matters
    bool device_can_fail;
    bool is_built_here;  // ndtc builds it, so -g may name the sources by their full paths
    bool is_only_loaded; // only libndt opens it, so it needs no export but its descriptor, and no services of its own
    // Its text is compiled twice, at the same time: once for the library's functions that are `never_inlined`, which
    // touch the elements, and once for the rest.
    bool has_two_units;
    bool links_services; // its own services for the GPU are linked in, and are not in its text
} Program;

// Whether the program describes ops and holds no code.
static inline bool only_describes(const Program *program) {
    return program->ops.count && !program->exports.count && !program->functions.count;
}

// build.c: constructors. Those for operators fold constants and drop identities.

Var *ir_new_var(Context *cx, const char *name, const Type *type);
Exprs ir_exprs(Context *cx, int count, Expr *const *items);
#define EXPRS(cx, ...) ir_exprs(cx, (int)(sizeof((Expr *[]){__VA_ARGS__}) / sizeof(Expr *)), (Expr *[]){__VA_ARGS__})
#define NO_EXPRS ((Exprs){0})

Expr *ir_expr(Context *cx, ExprKind kind, const Type *type, Exprs args);
// Makes a constant of any number type, by converting `value`.
Expr *ir_int(Context *cx, const Type *type, BigInt value);
Expr *ir_real(Context *cx, const Type *type, double value);
Expr *ir_i64(Context *cx, int64_t value);
Expr *ir_zero(Context *cx, const Type *type);
Expr *ir_string(Context *cx, const char *text);
Expr *ir_var(Context *cx, Var *var);
Expr *ir_unary(Context *cx, Operator op, Expr *operand);
Expr *ir_binary(Context *cx, Operator op, Expr *left, Expr *right);
// Makes `left && right`, or just `right` if `left` is NULL.
Expr *ir_and(Context *cx, Expr *left, Expr *right);
Expr *ir_select(Context *cx, Expr *condition, Expr *if_true, Expr *if_false);
Expr *ir_cast(Context *cx, const Type *type, Expr *value);
// Selects a member of a tuple or a struct, or of one that `tuple` points to.
Expr *ir_member(Context *cx, Expr *tuple, int index);
Expr *ir_opaque_field(Context *cx, const Type *type, Expr *base, const char *name, int index);
// Selects the same field as `field` does, from another value of the same type.
Expr *ir_same_field(Context *cx, const Expr *field, Expr *base);
// Selects a dim3's x, y or z, as an i64.
Expr *ir_extent(Context *cx, Expr *dim3, int axis);
Expr *ir_launch_value(Context *cx, LaunchValue which);
Expr *ir_stream(Context *cx);
Expr *ir_shape(Context *cx, Expr *array, int axis);
Expr *ir_stride(Context *cx, Expr *array, int axis);
// Gives the length of an array's axis, as the view or the allocation states it if the array is one.
Expr *ir_length(Context *cx, Expr *array, int axis);
// Makes the view whose first element is `offset` elements from the first of `array`.
Expr *ir_view(Context *cx, Expr *array, Expr *offset, Exprs shape, Exprs strides);
// Makes the test of whether an index, which may count from the end, is in bounds.
Expr *ir_is_inside(Context *cx, Expr *index, Expr *length);
Expr *ir_data(Context *cx, Expr *array);
Expr *ir_at(Context *cx, Expr *pointer, Expr *offset);
Expr *ir_lane(Context *cx, Expr *vector, Expr *position);
Expr *ir_address(Context *cx, Expr *place);
Expr *ir_intrinsic(Context *cx, const Intrinsic *intrinsic, const Type *type, Exprs args);
// Makes a call of the intrinsic with that meaning.
Expr *ir_apply(Context *cx, Meaning meaning, const Type *type, Exprs args);
Expr *ir_call(Context *cx, Function *function, Exprs args);
Expr *ir_c_call(Context *cx, const char *name, const Type *type, unsigned effects, Exprs args);
Expr *ir_c_name(Context *cx, const char *name, const Type *type, Definer origin);
Expr *ir_support_call(Context *cx, const char *name, const Type *type, unsigned effects, Exprs args);

bool ir_is_int(const Expr *expr, BigInt value);
bool ir_is_power_of_two(const Expr *expr);

// These add a statement to `block` and return it.
Stmt *ir_add(Context *cx, Block *block, StmtKind kind, Span span, Exprs exprs);
Stmt *ir_assign(Context *cx, Block *block, Span span, Expr *place, Expr *value);
Stmt *ir_if(Context *cx, Block *block, Span span, Expr *condition);
void ir_break_unless(Context *cx, Block *block, Span span, Expr *condition);
Stmt *ir_for(Context *cx, Block *block, Span span, Var *counter, Expr *start, Expr *stop, Expr *step);
// Adds a failure, whose message `what` is a printf format for `values`.
Stmt *ir_fail(Context *cx, Block *block, Span span, const char *what, Exprs values);
#define INDEX_ERROR "IndexError: index %lld is out of bounds for a length of %lld"
// Assigns `value` to a new variable, and returns that.
Expr *ir_let(Context *cx, Block *block, Span span, const char *name, Expr *value);
void ir_extend(Context *cx, Block *block, Block more);
// Gives `text` with each % doubled.
const char *ir_escape_format(Context *cx, const char *text);

// walk.c: traversal, copying and comparison.

// These visit each node, outermost first. The visitor returns whether to go inside it.
void ir_visit_expr(Expr *expr, bool (*visit)(Expr *, void *), void *data);
void ir_visit_exprs(Block block, bool (*visit)(Expr *, void *), void *data);
void ir_visit_stmts(Block block, bool (*visit)(Stmt *, void *), void *data);
// Visits the place where each call or launch in the block names its function.
void ir_visit_callees(Block block, void (*visit)(Function **, void *), void *data);
// Lists the functions that a program starts from before lowering: its ops' instances, its exports in all their forms,
// and its `functions`.
Functions ir_roots(Context *cx, const Program *program);
// Lists the roots and all that they reach, callees first.
Functions ir_reachable(Context *cx, Functions roots);
// Rebuilds a block, innermost first. `rewrite` adds what replaces a statement to the block that it is given.
Block ir_rewrite(Context *cx, Block block, void (*rewrite)(Stmt *, Block *, void *), void *data);

static inline Block ir_block_of(Stmt **stmt) {
    return (Block){stmt, 1, 0};
}

// Whether this is one element of an array, and not a view of several.
static inline bool ir_is_element(const Expr *expr) {
    return expr->kind == EXPR_ELEMENT && expr->type->kind != TYPE_ARRAY;
}

static inline bool ir_is_field(const Expr *expr, FieldKind kind) {
    return expr->kind == EXPR_FIELD && expr->field.kind == kind;
}

// Whether this is the length of an array's axis, which is its field's `index`.
static inline bool ir_is_shape(const Expr *expr) {
    return ir_is_field(expr, FIELD_SHAPE) && expr->field.index != WHOLE_LIST;
}

// Whether this is threadIdx.x or the like.
static inline bool ir_is_launch_extent(const Expr *expr) {
    return ir_is_field(expr, FIELD_EXTENT) && ARG(expr, 0)->kind == EXPR_LAUNCH_VALUE;
}

// Whether the value comes from C or from the launch, so that the IR does not show how it is made.
static inline bool ir_is_external(const Expr *expr) {
    return expr->kind == EXPR_C_CALL || expr->kind == EXPR_C_NAME || expr->kind == EXPR_LAUNCH_VALUE ||
           expr->kind == EXPR_SHARED_MEMORY || expr->kind == EXPR_STREAM;
}

// Whether this calls a C function that has one of these traits.
static inline bool ir_calls(const Expr *expr, unsigned traits) {
    return expr->kind == EXPR_C_CALL && expr->c.traits & traits;
}

// Whether this is one number in every lane of a vector.
static inline bool ir_fills_vector(const Expr *expr) {
    return expr->kind == EXPR_CAST && is_vector(expr->type) && is_number(ARG(expr, 0)->type);
}

// Whether only the first operand is sure to be evaluated.
static inline bool ir_is_conditional(const Expr *expr) {
    return expr->kind == EXPR_SELECT || (expr->kind == EXPR_BINARY && is_logical(expr->op));
}

// Whether a pointer can reach the variable, so that a copy cannot stand in for it.
static inline bool ir_lives_in_memory(const Var *var) {
    return var->addressed || var->type->kind == TYPE_BUFFER;
}

static inline bool ir_is_shared(const Var *var) {
    return var->storage.qualifiers & QUALIFIER_SHARED;
}

static inline bool ir_means(const Expr *expr, Meaning meaning) {
    return expr->kind == EXPR_INTRINSIC && expr->intrinsic->meaning == meaning;
}

static inline bool ir_is_extreme(const Expr *expr) {
    return ir_means(expr, MEANS_MIN) || ir_means(expr, MEANS_MAX);
}

static inline bool ir_is_library(const Function *function) {
    return function->span.source && function->span.source->is_library;
}

// Whether the function belongs to the inner unit, if its module has two. See Program.has_two_units.
static inline bool is_inner_function(const Function *function) {
    return function->never_inlined && ir_is_library(function);
}

// Gives the axis of a view's array that becomes the view's own axis `axis`, or NEW_AXIS.
static inline int ir_view_source(const Expr *view, int axis) {
    return view->view.sources[axis];
}
// Gives the variable or the element of memory that a place is, or is a field or a lane of.
Expr *ir_place_root(const Expr *place);
// Gives the variable at the root of a place, or NULL for memory.
Var *ir_place_var(const Expr *place);
// Whether the value is in a variable or in memory, and so has an address.
static inline bool ir_is_stored(const Expr *value) {
    const Expr *root = ir_place_root(value);
    return root->kind == EXPR_VAR || root->kind == EXPR_AT || ir_is_element(root);
}
// Gives the call that is the whole value of an assignment or of an EVAL, or NULL.
static inline Expr *ir_called(const Stmt *stmt) {
    bool has_value = stmt->kind == STMT_ASSIGN || stmt->kind == STMT_EVAL;
    return has_value && LAST(stmt->exprs)->kind == EXPR_CALL ? LAST(stmt->exprs) : NULL;
}
// These give a set of variables, as a map from each to itself.
Map ir_assigned_vars(Context *cx, Block block);
Map ir_mentioned_vars(Context *cx, Block block);
bool ir_has(Block block, StmtKind kind);

static inline bool ir_has_loop(Block block) {
    return ir_has(block, STMT_FOR) || ir_has(block, STMT_WHILE);
}

// Whether a `break` or `continue` in the block belongs to a loop around it.
bool ir_escapes_by(Block block, StmtKind kind);
bool ir_falls_through(Block block);

// These make deep copies. `replacements` maps variables to expressions, and may be NULL.
Expr *ir_copy_expr(Context *cx, const Expr *expr, const Map *replacements);
Block ir_copy_block(Context *cx, Block block, const Map *replacements);
// Copies a loop, with new variables for those that only it mentions. `outside` counts the whole function's mentions.
Stmt *copy_loop(Context *cx, Stmt *loop, const Map *outside);
// Copies a function, so that its body can be changed without changing the original's. The two share their variables.
Function *ir_copy_function(Context *cx, const Function *function);
// Copies a function, and gives the copy variables of its own.
Function *ir_private_copy(Context *cx, const Function *function);
// Maps `var` to a new variable like it.
Var *ir_rename(Context *cx, Map *replacements, Var *var);
// Marks the loops of a block that is seldom run, or already in its final form, so that they get no faster versions.
void ir_leave_plain(Block block);
// Counts the nodes of an expression.
int ir_size(const Expr *expr);
bool ir_same(const Expr *a, const Expr *b);

static inline bool is_prange(const Stmt *stmt) {
    return stmt->kind == STMT_FOR && stmt->loop.parallel;
}

// effects.c

unsigned ir_expr_effects(const Expr *expr);
unsigned ir_block_effects(Block block);
// Gives the effects of the block's expressions alone, without those of its stores, loops and failures.
unsigned ir_effects_of_exprs(Block block);
// Widens what is known of a function's effects and parameters from its body, and says whether anything changed.
bool ir_summarize(Context *cx, Function *function);
// Summarizes functions that may call each other, until nothing changes.
void ir_summarize_all(Context *cx, Functions functions);

// checks.c

// Gives the bits of `checks` that this operation still has to test.
static inline unsigned ir_pending_checks(const Expr *expr) {
    return expr->checks & ~expr->in_range;
}

// Whether the expression or any subexpression has a pending check.
bool ir_has_check(const Expr *expr);
bool ir_block_has_check(Block block);
// Gives the operand that CHECK_OPERAND is about. If that is a vector filled with one number, it gives the number.
Expr *ir_checked_operand(const Expr *expr);
bool ir_power_fits(const Type *type, BigInt base, BigInt exponent);
// For an integer power with a constant on one side, gives the other operand, and in `limits` the values of it that do
// not overflow. For any other power it gives NULL.
Expr *ir_power_limits(const Expr *power, Interval *limits);
// Gives the failure inside an `if` that tests whether all of a vector's elements are in an array, or NULL.
const Stmt *ir_vector_failure(const Stmt *stmt);

// facts.c

// Whether the value is the same, and safe to compute early, while only these variables change.
bool is_invariant(const Expr *expr, const Map *changing);
// Whether the statement sets a variable to a value that reads no memory and can neither fail nor loop, so that it may
// run early.
bool is_plain_assignment(const Stmt *stmt);
// Whether the statement is a user's `if`, with no loop or jump, whose body is so heavy that vector lanes should skip it
// when none of them takes it.
bool is_costly_branch(const Stmt *stmt);
// Gives the trip count of a `for` loop whose bounds are all constant, and -1 for any other statement.
int64_t constant_trips(const Stmt *stmt);
// Gives the x of an integer variable's `n = n + x` or `n = n - x`, or NULL.
const Expr *step_of_update(const Stmt *assignment);
// Whether the block can leave its loop. `break` does only if no other loop is between.
bool can_leave(Block block, bool by_break);
bool mentions_var(const Expr *expr, const Var *var);
bool mentions_any(const Expr *expr, const Map *vars);
bool mentions_expr(const Expr *whole, const Expr *part);
// Whether the block holds a `while` loop, or a `for` loop that `is_short` does not pass.
bool has_long_loop(Block block, bool (*is_short)(const Stmt *));
// These count how often each variable is mentioned or assigned.
Map count_mentions(Context *cx, Block block);
Map count_assignments(Context *cx, Block block);
static inline intptr_t count_of(const Map *counts, const Var *var) {
    return (intptr_t)map_get_at(counts, var);
}

// reductions.c

// Gives the operation's identity, such as 0 for a sum.
Expr *combiner_identity(Context *cx, Combiner combiner, const Type *type);
Expr *combiner_apply(Context *cx, Combiner combiner, const Expr *so_far, Expr *more);
// Says whether results of the two operations can be combined, and leaves in `all` the one that does it.
bool combiner_join(Combiner *all, Combiner one);
Expr *reduction_identity(Context *cx, Reduction reduction);
// Adds the statement that combines a partial result into `so_far`.
void add_partial(Context *cx, Block *out, Span span, Reduction reduction, Expr *so_far, Expr *partial);

static inline bool is_float_sum(Reduction reduction) {
    return is_float(reduction.var->type) && !reduction.how.extreme && reduction.how.op == OP_ADD;
}

// If the statement is an atomic update of an array's element whose result is dropped, gives that element and sets
// `how`. Otherwise it gives NULL.
Expr *atomic_update_place(const Stmt *stmt, Combiner *how);
// Gives the atomic that makes this update of a number of that type, or NULL if there is none.
const Intrinsic *native_atomic(Combiner how, const Type *type);
// Gives the operation's name, as the support code spells it.
const char *combiner_name(Combiner combiner);
const Intrinsic *extreme_intrinsic(Meaning meaning, bool spreads_nan);

// cost.c

// Estimates how many operations one run of the block takes. A loop counts as a fixed number of iterations.
double ir_cost(Block block);
// Builds that estimate as an f64 expression, which uses the bounds of loops where those depend on no variable in
// `changing`.
Expr *estimate_cost(Context *cx, Block block, const Map *changing);
// Builds the estimate for a typical iteration of the loops `around` the block, with every counter at the middle of its
// range. Sets `is_hidden` if a `while`, data or a helper decides how long some loop runs.
Expr *typical_cost(Context *cx, Block around, Block block, bool *is_hidden);

// notes.c

// Records a note, unless the loop is the library's. `help` may be NULL.
PRINTF_LIKE(6, 7)
void note_loop(Context *cx, Program *program, Span loop, NoteKind kind, const char *help, const char *format, ...);
void note_unrolled(Context *cx, Program *program, const Stmt *loop);
void forget_notes(Program *program, Span loop, NoteKind kind);
// Prints the notes of each loop, in the order of the source.
const char *explain_loops(Context *cx, const Program *program);

// dump.c and verify.c

const char *ir_dump(Context *cx, const Program *program);
// Checks the rules of this stage, and reports a broken one as an internal error.
void ir_verify(Context *cx, const Function *function, ProgramStage stage);

#endif
