// A step is a small function that does one thing to a dense tile: it applies an op, makes or combines a reduction's
// states, or moves elements. The steps of the whole standard library are compiled when ndtc itself is built, and the
// walks in transpiler/prebuilt/ put them together into loops. stdlib/_loops/cpu/steps.py has their source.
//
// Steps are installed with the code that calls them, so nothing here is part of a module's ABI.
#ifndef NDT_STEP_H
#define NDT_STEP_H

#include <stdint.h>

// These numbers fix the order in which the CPU combines a reduction's elements, and so the bits of its result. The
// tuned loops of stdlib/_loops/cpu/ and the prebuilt ones both follow them.
// clang-format off
#define NDT_ORDER(X)                                                                                                   \
    X(RUN,          8192)  /* the most elements of a strided row that are folded at once */                            \
    X(DIRECT_RUN,   32768) /* the same for a dense row */                                                              \
    X(STREAMS,      4)     /* the parts of a run, which are read side by side to keep more cache lines in flight */    \
    X(FOLD_LANES,   16)    /* the accumulators of each stream */                                                       \
    X(GROUPED_ROWS, 16)    /* so many dense rows, each within a run, are folded as one stream each */                  \
    X(TILE_HEIGHT,  32)    /* the rows of a strip of columns that are folded at once, in fours */                      \
    X(FLUSH,        32)    /* the runs or tiles that are summed apart, so that no sum takes many far smaller terms */  \
    X(REDONE_WIDTH, 64)    /* the neighbouring columns of a spread that are redone if any one is doubted */            \
    X(CHUNK,        4096)  /* the elements that a scan takes apart from the total of those before them */              \
    X(SCAN_SIDE,    16)    /* a chunk is scanned in squares of this side, each row apart from the carry */             \
    X(SCAN_GROUP,   8)     /* and what is left over, in groups of this length */
// clang-format on

// What a reduction's step does. Its states are in numbered slots, and `to`, `left` and `right` are tiles of slots.
// clang-format off
#define NDT_ACTIONS(X)                                                                                                 \
    X(DESCRIBE)       /* stores the size of a state, and of what `finish` gives, at `results` */                       \
    X(CLEAR)          /* to = the identity, for one row */                                                             \
    X(LIFT)           /* to = the state of each element */                                                             \
    X(COMBINE)        /* to = combine(left, right), a row at a time, so a row may read what the one above wrote */     \
    X(FINISH)         /* the outputs, or for a spread `results`, = finish(left); and `doubts` says which to redo */    \
    X(SPREAD)         /* the outputs = spread(each element, the one result) */                                         \
    X(SPREAD_COLUMNS) /* the same, with a result for each column */
// clang-format on

// The reductions that make up an op: itself, the one that it comes after, and the one that redoes doubted results.
#define NDT_STAGES(X) X(OWN_STAGE) X(EARLIER_STAGE) X(CAREFUL_STAGE)

#define NDT_VALUED(name, value) NDT_##name = (value),
#define NDT_LISTED(name) NDT_##name,
enum { NDT_ORDER(NDT_VALUED) };
typedef enum { NDT_ACTIONS(NDT_LISTED) } ndt_action;
typedef enum { NDT_STAGES(NDT_LISTED) NDT_STAGE_COUNT } ndt_stage;
#undef NDT_VALUED
#undef NDT_LISTED

enum { NDT_STEP_OPERANDS = 8 }; // the most that any op of the standard library has, with an element's index

// A `pitch` is the distance from one row of a tile to the next, in elements or slots.
// clang-format off
#define NDT_STEP_FIELDS(X)                                                                                             \
    X(action) X(stage) X(width) X(height)                                                                              \
    X(states) X(slots)                 /* the address of the states, and how many there is room for */                 \
    X(to) X(to_pitch) X(left) X(left_pitch) X(right) X(right_pitch)                                                    \
    X(corner) X(across) X(down)        /* the tile's first index or count, and how that or a strided side moves */     \
    X(results) X(doubts) X(plan)       /* addresses */                                                                 \
    X(task) X(taken)                   /* a product's task, or -1 to ask for scratch memory; and a shared counter */
// clang-format on

// The one argument of a step.
typedef struct {
#define X(name) int64_t name;
    NDT_STEP_FIELDS(X)
#undef X
    int64_t places[NDT_STEP_OPERANDS], pitches[NDT_STEP_OPERANDS]; // of the inputs, and then the outputs
} ndt_step;

#endif
