// Declares the transformations, in the order that a program meets them.
#ifndef NDTC_TRANSFORM_PASSES_H
#define NDTC_TRANSFORM_PASSES_H

#include "analysis/independence.h"
#include "transform/transform.h"

// arguments.c
void export_changed_arguments(Context *cx, Program *program);

// objects.c
void share_dataclasses(Context *cx, Functions roots);

// flatten.c
void flatten_arguments(Context *cx, Program *program);

// arrays/arrays.c
// Makes plain loops of the operations on whole arrays. `assumed` has what that assumes of each export's arguments. An
// export for which it assumes anything gets an `as_written` that does not.
void fuse_arrays(Context *cx, Program *program, Assumptions *assumed);

// repeats.c
void merge_repeats(Context *cx, Function *function);

// split.c
// Replaces each of the variables, which are tuples or structs that nothing points to, with one for each member. Returns
// those.
Vars split_variables(Context *cx, Function *function, Vars vars);

// accumulators.c
// Rewrites the loop so that each update of an accumulator is one statement. `accumulators` is a set of variables, in
// which members take the place of any that is split. Says whether anything changed. The loop's expressions must share
// no nodes.
bool expose_updates(Context *cx, Function *function, Stmt *loop, Map *accumulators);

// reductions.c
void find_reductions(Context *cx, Function *function);

// narrowing.c
// Gives a min or max of integers a check, if its conversion to its place could wrap.
void check_narrowing(Context *cx, Stmt *update, Combiner how);
void check_narrowed_reductions(Context *cx, Function *function);

// terms.c
void mark_terms(Context *cx, Function *function);

// shared.c
// Makes each prange free of races, or refuses it. The first roots are the functions of the exports, in their order.
void remove_races(Context *cx, Program *program, Functions roots);

// guard.c
// Drops the checks that one test of the export's arguments can stand for. `copies` is kept from export to export.
void guard_export(Context *cx, Export *export, Map *copies);
// Gives the export the test of what its schedule assumes, and a cold copy of `original` for the calls that fail that.
void guard_schedule(Context *cx, Export *export, Function *original, Block test);

// schedule/schedule.c
void schedule_export(Context *cx, Program *program, Export *export, Assumptions assumed);

#endif
