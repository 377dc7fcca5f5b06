// Declares the steps of scheduling, in the order in which schedule.c takes them.
//
// A step proposes a change, traces the kernel as it would then be, and keeps the change if the loops that it has made
// parallel are proved independent. So one proof, in analysis/independence.h, stands behind them all.
#ifndef NDTC_SCHEDULER_H
#define NDTC_SCHEDULER_H

#include "analysis/independence.h"
#include "analysis/liveness.h"
#include "transform/cleanup.h"
#include "transform/nest.h"

typedef struct {
    Context *cx;
    Program *program;
    Function *kernel;    // a copy of the export's function
    Functions functions; // that, and copies of the helpers with loops that it reaches, callees first
    Map changed;         // those of them that differ from their originals
    Map repeated;        // those that are called from a serial loop, and from no prange
    Algebra algebra;
    Assumptions assumed;
    int traces_left;
} Scheduler;

static inline bool is_for_gpu(const Scheduler *s) {
    return s->program->options.target == NDT_CUDA;
}

// A loop with so few iterations, all known, is left for the C compiler to unroll.
static inline bool is_tiny_loop(const Stmt *stmt) {
    enum { TINY_TRIPS = 8 };
    return constant_trips(stmt) >= 0 && constant_trips(stmt) <= TINY_TRIPS;
}

// schedule.c
// Traces the kernel as it now stands. The result is empty once the budget of traces is spent.
Pranges trace_kernel(Scheduler *s);
// Proves the loop independent wherever the trace reaches it. `assumed` is changed only if it is. `found` may be NULL.
bool is_independent(Scheduler *s, Pranges trace, const Stmt *loop, Assumptions *assumed, Dependence *found);
void mark_changed(Scheduler *s, Function *function);
// Replaces so many statements from this position on with others.
void splice_block(Context *cx, Block *block, int position, int removed, Block added);
// Whether the block can raise an error.
bool can_raise(Block block);
// Whether the block calls C, uses an atomic or is tied to one device, so that its effects have an order that no trace
// shows.
bool has_outside_effects(Context *cx, Block block);

// locals.c
void give_loops_own_variables(Context *cx, Function *function);
// Counts the function's mentions of each variable, with one more for each parameter.
Map count_in_function(Context *cx, const Function *function);
// Gives a block that holds a copy of one of the function's loops, as copy_loop makes it.
Block own_copy(Context *cx, const Function *function, Stmt *loop);

// promote.c
// The first promotes `range` loops that are in no prange, and the second those that are.
void promote_outer_loops(Scheduler *s);
void promote_inner_loops(Scheduler *s);

// rehearse.c
typedef struct Rehearsal Rehearsal;
// Plans one for a loop that is still as written and would have these reductions. Returns NULL if it can have none.
Rehearsal *plan_rehearsal(Scheduler *s, const Function *function, Stmt *loop, Reductions reductions);
// Whether its tests read nothing that the loop has stored. It may add to the assumptions even if they do.
bool is_rehearsal_true(Scheduler *s, Pranges trace, const Stmt *loop, const Rehearsal *rehearsal, Assumptions *assumed);
// Adds the rehearsal and both forms of the loop, which is now a prange.
void add_rehearsal(Scheduler *s, Block *out, Stmt *loop, const Rehearsal *rehearsal);

// tallies.c
// Whether the block's only outside effects are atomic updates, all in one way, whose results are dropped.
bool has_only_atomic_updates(Context *cx, Block block);
// Gives the updates of this kind that alone keep the loop from being independent, or none. `assumed` is changed only if
// there are some.
Accesses find_tallies(Scheduler *s, Pranges trace, const Stmt *loop, AccessKind kind, Assumptions *assumed);
void make_tallies_atomic(Context *cx, Accesses tallies);

// helpers.c
void inline_into_pranges(Scheduler *s, Function *function);

// interchange.c
void interchange_loops(Scheduler *s, Function *function);

// registers.c
void keep_in_registers(Scheduler *s, Function *function);

// distribute.c
void perfect_nests(Scheduler *s, Function *function);

// triangles.c
// Gives a rectangular copy of a prange whose one statement is a prange with a bound that follows its counter, if that
// makes a product. Otherwise it gives NULL. The function's variables must have their bounds.
Stmt *as_rectangle(Context *cx, const Stmt *loop, ndt_device target);

// privates.c
// Gives the array variable whose element the access is, if the loop's own body names that.
const Expr *array_of(const Prange *prange, const Access *access);
void find_privates(Scheduler *s, Function *function);

// edges.c
// Says whether it has marked any.
bool mark_edges(Scheduler *s, Function *function);

// unroll.c
void unroll_taps(Scheduler *s, Function *function);

// rows.c
void find_own_elements(Scheduler *s, Function *function);

// small.c
// The first is for the CPU's pranges in serial loops, and the second for a GPU's serial loop that holds pranges.
void spare_small_nests(Scheduler *s, Function *function);
void spare_small_launches(Context *cx, const Function *function, Stmt *loop);
// Whether the loop's only pranges are array operations, none of them a product, so that it may be a prange around them.
bool holds_light_array_ops(const Scheduler *s, const Stmt *loop);
// Adds a choice that runs the loop if it has too few iterations to keep the threads busy. Gives the other side.
Block *unless_few_iterations(const Scheduler *s, Block *out, Stmt *loop);
// Makes a `range` loop of a prange. It suits ir_visit_stmts.
bool make_serial(Stmt *stmt, void *unused);

// assumptions.c
// Builds the body of a function of the kernel's parameters, which returns whether they meet the assumptions. It is
// empty if there are none.
Block test_assumptions(Context *cx, const Function *kernel, const Assumptions *assumed);

#endif
