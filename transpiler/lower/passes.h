// The passes of lowering: those for both targets, then the CPU's, then CUDA's. Each group is in the order in which
// lower.c runs it, and a file that only helps a pass follows that pass. With the groups merged, the order is:
//
//     prepare, iterations, divisors
//     cpu/threads; or cuda/predicate, the first step of heap, and cuda/offload
//     shape, sums, squares, transform/tests, heap
//     cuda/unrolling, cuda/exits
//     arithmetic, sweep, convention
//     cpu/polls, stack
//     declare, tidy
//     sides for each root, cpu/units, and entry for each export
#ifndef NDTC_PASSES_H
#define NDTC_PASSES_H

#include "analysis/ranges/ranges.h"
#include "lower/lower.h"
#include "transform/cleanup.h"
#include "transform/ordered.h"
#include "transform/products.h"

// Where a function is called from, which decides what its pranges become.
typedef enum {
    PLACE_TOP,     // serial host code: threads, or launches
    PLACE_GUARDED, // the same, after device code that can fail: its launches do nothing once that has
    PLACE_INNER,   // already parallel: vector loops at most
    PLACE_COUNT,
} Place;

typedef struct {
    Context *cx;
    Program *program;
    Map variants[PLACE_COUNT];
    Map helpers; // the functions that vectors.c and tuples.c have made, by name
    Map results; // from the type of an array to the struct in which an entry returns it
    Functions lowered;
    const Source *file; // of the statement whose expressions are being lowered
} Lowerer;

static inline bool is_cuda(const Lowerer *l) {
    return l->program->options.target == NDT_CUDA;
}

// Code with these effects is lowered for its place. On CUDA only the host can make an array.
static inline unsigned placed_effects(const Lowerer *l) {
    return is_cuda(l) ? EFFECT_PARALLEL | EFFECT_ALLOCATES : EFFECT_PARALLEL;
}

// Gives the type in which an array of lanes holds a number. A bool takes 32 bits, so that it shares a vector's shape
// with what it selects.
static inline const Type *lane_storage(const Type *type) {
    return type == T_BOOL ? T_I32 : type;
}

// lower.c
// Gives the lowered form of a function for calls from `place`, and makes it the first time.
Function *lower_function(Lowerer *l, Function *checked, Place place);

// ---- Both targets ----

// prepare.c
// Makes a private copy in which loop bounds do not change, steps cannot overflow, and variables have their ranges.
Function *prepared_copy(Lowerer *l, const Function *function);

// Adds a loop with a new counter and a step of 1, which no later pass reshapes.
Stmt *counted_loop(Context *cx, Block *out, Span span, const char *name, Expr *start, Expr *stop, Schedule schedule);
// The smaller or the larger of two bounds of loops.
Expr *extreme_bound(Context *cx, Meaning which, Expr *a, Expr *b);

// iterations.c
// Gives the arrays that a prange makes local memory or, where the function `offloads` it, slices of a slab.
void serve_iterations(Lowerer *l, Function *function, bool offloads);
// Whether the block makes an array in a local buffer, which each lane and each thread would need a copy of.
bool makes_local_array(Block block);

// divisors.c
void multiply_by_reciprocals(Lowerer *l, Function *function);

// outline.c
// Makes a function of `body`, whose parameters are `first` and then the variables that it reads but never sets.
Function *outline(Lowerer *l, const Function *parent, const char *suffix, Vars first, Block body);
// Gives the arguments for a call of an outlined function: `first`, then those variables.
Exprs outline_arguments(Context *cx, const Function *outlined, Exprs first);

// inline.c
// Replaces calls of functions that only loop and compute with their bodies, where they are sure to run.
Block inline_looping_calls(Lowerer *l, Block block);
// Replaces the calls, outside pranges, of functions that hold one.
Block inline_parallel_calls(Lowerer *l, Block block);
// Replaces the calls of functions that make arrays, unless they are recursive.
Block inline_allocating_calls(Lowerer *l, Block block);

// shape.c
// Whether the loop has so few iterations that the C compiler will unroll it.
bool is_short_loop(const Stmt *stmt);
void shape_loops(Lowerer *l, Function *function);

// sums.c
// Compensates the long float sums in a block. With `on_host` a prange is left for its kernel, and counts as one term.
Block compensate_sums(Context *cx, Block block, bool on_host);
// Adds the statements that move `low` into `high`, and leave the rounding error of that in `low`.
void carry_sum(Context *cx, Block *out, Span span, Var *low, Var *high);
enum { LANE_TERMS = 256 }; // the iterations that a vector lane adds up before its sum is taken
// Where an iteration of a prange adds many terms to a sum, has it add them up first. The prange must have no
// `continue`.
void sum_each_iteration(Context *cx, Stmt *loop);
// Adds a loop over blocks of so many iterations of `loop`, whose step is a positive constant, and makes `loop` run one
// block. The caller puts it in the new loop's body.
Stmt *cut_into_blocks(Context *cx, Block *out, Stmt *loop, int64_t iterations);

// explain.c
void note_peeled(Lowerer *l, const Stmt *loop);
void note_reordered(Lowerer *l, const Nest *nest, int axis);
void note_batched(Lowerer *l, const Stmt *loop, int iterations);

// squares.c
void protect_squares(Context *cx, Function *function);

// heap.c
// Notes at each allocation which arrays are live, and says whether that can be done.
bool list_live_arrays(Context *cx, Function *function);
// Turns each allocation into a call of the heap. Gives the heap that the function's callees get, or NULL if it has
// none.
Expr *take_from_heap(Lowerer *l, Function *function, const Function *lowered, bool is_listed);

// arithmetic.c
void lower_expressions(Lowerer *l, Function *function);

// tuples.c
Function *tuple_extreme(Lowerer *l, Span span, const Intrinsic *extreme, const Type *type);

// vectors.c. `args` are the expression's, lowered.
// Whether this applies an operator, a cast or an intrinsic to each lane, or makes a vector from lanes.
bool is_vector_operation(const Expr *expr);
Expr *lower_vector_operation(Lowerer *l, const Expr *expr, Exprs args);
// Lowers a * b + c as one operation, given those three.
Expr *lower_fused_vectors(Lowerer *l, const Expr *sum, Exprs args);
Expr *lower_bitcast(Lowerer *l, Span span, const Type *type, Expr *value);

// convention.c
// Makes the signature that C sees: a fault record, a stream and a heap first, and a result pointer last, as each is
// needed.
Function *lowered_signature(Context *cx, const Function *function, unsigned effects);
void apply_convention(Lowerer *l, const Function *prepared, Function *lowered, Place place, Expr *heap);

// The arguments that a lowered function may take before its own.
typedef struct {
    Expr *fault, *stream, *heap;
} Hidden;

// Gives the arguments for a lowered function: the hidden ones that it takes, and then `given`.
Exprs call_arguments(Context *cx, const Function *callee, Hidden hidden, Exprs given);
// Adds a fence if the function stores past the cache. It goes where a thread's share of the work ends.
void fence_streams(Lowerer *l, Block *out, const Function *function);

static inline const Type *fault_type(Context *cx) {
    return type_pointer(cx, type_support(cx, "ndt_fault"));
}

static inline const Type *heap_type(Context *cx) {
    return type_pointer(cx, type_opaque(cx, "ndt_heap"));
}

static inline bool takes_heap(const Function *function) {
    return function->effects & EFFECT_ALLOCATES && !function->is_global;
}

static inline bool takes_stream(const Function *function) {
    return function->effects & EFFECT_HOST && !function->is_global;
}

static inline bool returns_status(const Function *function) {
    return function->effects & EFFECT_FAILS && !function->is_global;
}

// stack.c
// Gives the most bytes that one frame of the function and one of each that it reaches can take.
Expr *stack_bound(Context *cx, const Function *function);
// If a copy of the function opens with the test of a recursive one, makes that test allow for its frames.
void size_stack_guard(Lowerer *l, Function *copy, const Function *function);
// For the CPU: marks the local arrays that go to the heap where a thread's stack is small.
void find_large_arrays(Context *cx, Function *function);

// declare.c
void place_declarations(Context *cx, Function *function);
void store_buffer(Context *cx, Block *out, Span span, Expr *buffer, Expr *value);

// tidy.c
void tidy(Context *cx, Function *function);

// sides.c
// Marks the function and all that it calls or launches with the side that runs them.
void run_on(Lowerer *l, Function *function, Side side);

// entry.c
// Makes the entry that calls `lowered`. With `is_suspect` the call is likely to fail, so on CUDA the entry waits, and
// itself reports the error.
Function *make_entry(Lowerer *l, const Export *export, Function *lowered, bool is_suspect);
// Makes `entry` do as `other`, which has its signature, where `test` of its parameters is false.
void divert_entry(Context *cx, Function *entry, Function *test, const Function *other);
// Makes `entry` fail at once where `test` of its parameters is true. The test leaves the message.
void fail_entry_if(Context *cx, Function *entry, Function *test);

// ---- The CPU ----

// cpu/panels.c
typedef struct {
    Var *first;      // the counter's value in a group's first lane, or NULL if nothing is packed
    Expr *condition; // under which the loop may run so
    Block declarations;
} Panels;

// Rewrites a prange to read its reused rows from panels, if that lets it run in vector lanes.
Panels pack_rows(Context *cx, Stmt *loop);

// cpu/threads.c
void share_among_threads(Lowerer *l, Function *function);

// The work that threads share: an index space, and what is known of its iterations.
typedef struct {
    Nest nest;
    Expr *cost;     // of a typical one, as an f64
    bool is_hidden; // they may cost far more than that
    bool is_uneven;
    int unit; // the last axis is best cut at multiples of this, if it is not 0
} Work;

// cpu/tiles.c and cpu/copies.c. These add to `out` what must come before the work, and to `after` what must follow it.
Work run_in_blocks(Lowerer *l, Block *out, const Product *product);
Work run_on_copies(Lowerer *l, Block *out, Stmt *loop, Block *after);

// cpu/simd.c
// Puts a copy of a prange in the form that choose_lockstep judges, and returns it.
Stmt *in_lane_form(Lowerer *l, Stmt *copy);

// cpu/fusion.c
// Whether the expression is a sum of numbers or vectors that is to be fused with a product among its operands.
bool is_fused_sum(const Lowerer *l, const Expr *expr);
// Gives a, b and c such that the sum is a * b + c.
Exprs fused_operands(Context *cx, const Expr *sum);

// cpu/vectorize.c
enum { VECTOR_LANES = 32, JAMMED_ITERATIONS = 4 };

// How the iterations of a prange that holds loops can run in step.
typedef enum {
    LOCKSTEP_NONE,
    LOCKSTEP_SIMD,    // VECTOR_LANES of them, so that the C compiler can vectorise the inner loops
    LOCKSTEP_SCALARS, // JAMMED_ITERATIONS of them, so that their recurrences overlap
} Lockstep;

// Chooses for a copy of the prange, from whose inner loops it also hoists the loads that do not change.
Lockstep choose_lockstep(Context *cx, Stmt *copy);
// Runs the whole groups of lanes from the loop's start, and returns where they end. `schedule` is SIMD or UNROLLED.
// `first` is the variable for the counter's value in a group's first lane, if the body already uses one.
Expr *run_in_lanes(Context *cx, Block *out, Stmt *loop, Schedule schedule, Var *first);
// These do the same for a long loop that only streams through memory. The first runs it until its output is aligned,
// and in the second its two halves advance together.
Expr *run_to_cache_line(Context *cx, Block *out, Stmt *loop);
Expr *run_in_two_streams(Context *cx, Block *out, Stmt *loop);
// Runs `copy` on the loop's whole vectors of `count` lanes, and turns the loop into an `if` that runs the rest as one.
void run_with_masked_end(Context *cx, Block *out, Stmt *loop, Stmt *copy, int count);
// Whether neighbouring iterations of the loop touch one element, or neighbouring ones.
bool is_dense_access(const Expr *expr, const Stmt *loop, const Map *varying);

// cpu/units.c
// Returns the lowered functions, with those that the calls between two units need.
Functions unpack_crossing_tuples(Context *cx, Functions functions);

// cpu/polls.c
// Lets the host interrupt a call that spends its time in C functions.
void add_polls(Context *cx, Function *function);

// ---- CUDA ----

// cuda/offload.c, with cuda/launches.c
// Turns a function into host code that launches kernels. Returns the place that its calls are made from.
Place offload(Lowerer *l, Function *function, Place place);
// Adds two statements: one that keeps `status`, and one that fails with CUDA's message unless it is success.
void check_cuda_status(Context *cx, Block *out, Span span, const char *what, Expr *status);

// cuda/predicate.c
void avoid_waits(Lowerer *l, Function *function);

// cuda/residence.c. `on_device` holds the variables that device code sets.
bool needs_host(Stmt *stmt);
bool needs_device(Context *cx, const Map *on_device, Block block);
bool is_device_value(Context *cx, const Map *on_device, Expr *expr);
// Gives the variables that are on the device from the start.
Map vars_in_memory(Context *cx, Block block);
// Adds to `on_device` the variables that the block would move there.
void predict_device_vars(Context *cx, Map *on_device, Block block);

// cuda/grid.c
enum { REDUCTION_BLOCKS = 2048, REDUCTION_THREADS = 256 };
enum { MOST_GRID_THREADS = 256 }; // in a block of any prange
// Unless it is told that so few blocks will do, ptxas saves registers by issuing each load just before its use.
enum { BLOCKS_OF_MANY_LOADS = 3 };

typedef struct {
    Expr *plan; // the support code's ndt_grid, for the host to compute
    Block body; // of a kernel that takes it as `grid`
} GridShape;

typedef struct {
    Expr *most_blocks;   // they share the tiles, if there are more of those
    bool is_plain;       // the kernel is seldom run, so it should be small
    bool fills_blocks;   // each block has work of its own to do, so they should be large
    bool has_relays;     // the test of suits_relays holds
    bool is_quiet;       // another form of the nest has the notes
    Expr *is_transposed; // a test, on the host, of whether threads should lie along `transposed_axis`; or NULL
    int transposed_axis;
} GridOptions;

// Makes a kernel's body, which leaves each thread's partial results in the reductions' variables.
GridShape shape_grid(Lowerer *l, Nest *nest, Var *grid, GridOptions options);
// A thread whose iterations are all there, and all plain, runs them unrolled; those at the edges run a general loop.
// With `across`, an empty loop, that general loop runs for each of its iterations.
void add_thread_loop(Lowerer *l, Block *out, Stmt *general, int count, Stmt *across);
int iterations_per_thread(Context *cx, Block body, bool has_rows, const Map *changing);
// Adds the loop in which a block takes its tiles of the grid.
Stmt *loop_of_tiles(Context *cx, Block *out, Span span, Var *grid);
void synchronize_block(Context *cx, Block *out, Span span);
// Combines a value over `scope`. For "block" the result is valid in the first thread. For "group", the threads that
// share an iteration, it is valid in all.
Expr *reduce_across(Lowerer *l, Span span, const char *scope, Reduction reduction, Expr *value);
// Gives threadIdx.x or the like, as an i64.
Expr *launch_x(Context *cx, LaunchValue which);

// cuda/groups.c
// If the nest has serial loops that groups can run in relay, builds the test of whether that is faster. Otherwise it
// gives NULL.
Expr *suits_relays(Lowerer *l, const Nest *nest);
// If a group of threads should share each iteration, rewrites the nest's body for that and gives the plan of its grid.
// Otherwise it gives NULL.
Expr *share_among_groups(Lowerer *l, Nest *nest, GridOptions options);

// cuda/relay.c
// Adds the forms of a serial loop for the groups of ndt_plan_relays.
void run_in_relay(Lowerer *l, Block *out, Stmt *loop, const OrderedParts *parts);

// cuda/tiles.c
// The plan has no blocks where the product is too small for tiles.
GridShape shape_tiles(Lowerer *l, const Product *product, Var *grid);

// cuda/copies.c
typedef struct {
    Block before, after;       // the start and the end of the kernel
    Expr *bytes, *most_blocks; // for the launch
} BlockCopies;

// Makes the nest, which is the prange's, update the copies. Adds to `host` the code that plans them.
BlockCopies update_in_shared_memory(Lowerer *l, Block *host, Stmt *loop, Nest *nest);

// cuda/interleave.c
void prefetch_stencils(Context *cx, Block *out, const Stmt *loop, int count);
// Runs exactly `count` iterations with all their loads before their stores. Returns whether the body allows it.
// The `carried` variables pass from each iteration to the next.
bool run_interleaved(Lowerer *l, Block *out, Stmt *loop, int count, Vars carried);

// If a serial loop on the GPU takes roots, divides or, `in_prange`, has checks, runs whole batches of `copy`'s
// iterations with those steps side by side, and returns where they end. `original` shows which variables outlive an
// iteration.
Expr *run_batched(Lowerer *l, Block *out, Stmt *copy, Stmt *original, bool in_prange);

// cuda/unrolling.c
// Works round a fault in how ptxas unrolls.
void limit_unrolling(Function *function);

// cuda/exits.c
// Works round a fault in how nvcc finds a loop's trip count.
void guard_loop_exits(Context *cx, Function *function);
Expr *hide_from_nvcc(Context *cx, Expr *test);

// cuda/barriers.c
// Gives `lowered`, which was made from `expr` of `file`, in a form that nvcc compiles correctly.
Expr *add_barriers(Context *cx, const Source *file, const Expr *expr, Expr *lowered);

#endif
