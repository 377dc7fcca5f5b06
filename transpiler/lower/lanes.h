// Runs a group of a loop's iterations in lockstep.
//
// The body is cut into segments, and each becomes a loop over the lanes. A variable that lives from one segment to
// another gets an array with an element for each lane. vectorize.c chooses the cuts for the CPU, and interleave.c for
// the GPU.
#ifndef NDTC_LANES_H
#define NDTC_LANES_H

#include "lower/passes.h"

typedef struct {
    Stmt *loop;
    bool repeats; // it is inside one of the user's loops
} Segment;

typedef struct {
    Context *cx;
    Stmt *loop;
    int count;
    Schedule schedule;
    Map varying; // what may differ between lanes
    Map arrays;  // from a variable to its lanes
    VEC(Segment) segments;
} Lanes;

// Whether the statement's own expressions, such as a loop's bounds, are the same in every lane.
bool is_uniform(const Lanes *lanes, const Stmt *stmt);
Lanes start_lanes(Context *cx, Stmt *loop, int count, Schedule schedule);
// Adds an empty loop over the lanes.
Stmt *lane_loop(const Lanes *lanes, Block *out);
// Moves the `pending` statements, if there are any, into a new loop over the lanes.
void add_segment(Lanes *lanes, Block *out, Block *pending, bool repeats);
// Declares an array with an element of `var` for each lane.
Var *lane_array(const Lanes *lanes, Block *out, const Var *var);
// Gives each segment scalars of its own, loaded from the lanes' arrays at its start and saved at its end.
void connect_segments(Lanes *lanes, Block *declarations, Expr *first);
// Makes a variable for the counter's value in the first lane, with bounds that leave room for the other lanes.
Var *first_lane(Context *cx, const Lanes *lanes);
// Computes where the loop's last whole group of lanes ends.
Expr *whole_groups(const Lanes *lanes, Block *out);

// batches.c
// Rewrites the loop's body so that each failure is a test at its top level, and says whether that can be done.
bool expose_failures(Context *cx, Stmt *loop);
bool is_failure_test(const Stmt *stmt);
// Ends the `pending` segment with such a test, for all lanes at once.
void add_failure_test(Lanes *lanes, Block *out, Block *pending, Stmt *test);

#endif
