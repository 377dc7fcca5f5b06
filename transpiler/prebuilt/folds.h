// What the prebuilt reductions, spreads and scans share. They follow stdlib/_loops/cpu/, which explains the order in
// which elements are combined, and tests/arrays/test_prebuilt.py holds the two to the same bits.
//
// A state lives in a numbered slot, and only steps know what is in it. Each thread has the slots named below, and after
// all of those come the partial states that threads leave for one another.
#ifndef NDTC_FOLDS_H
#define NDTC_FOLDS_H

#include "prebuilt/walk.h"

enum {
    TILE = 1024,       // the most elements that are lifted at once
    WIDEST = TILE / 4, // the most columns in a strip
    MOST_STREAMS = TILE / (2 * NDT_FOLD_LANES),

    LIFTED = 0,                // three tiles
    LANES = LIFTED + 3 * TILE, // the accumulators of the streams, or the carries of a scan
    STATES = LANES + MOST_STREAMS * NDT_FOLD_LANES,
    TOTALS = STATES + WIDEST,
    STREAMED = TOTALS + WIDEST, // the result of each stream
    OWN_SLOTS = STREAMED + MOST_STREAMS,
};

// One call of a loop.
typedef struct {
    const PrebuiltLoop *loop;
    ndt_reduction_plan *plan;
    int64_t results, count; // how many results there are, and how many elements each has
    int team;
    int64_t slots, partials;         // how many slots there are, and the first for partial states
    int64_t states[NDT_STAGE_COUNT]; // the address of each stage's slots
} Folding;

// One thread's share of that call.
typedef struct {
    Walker w;
    const Folding *job;
    const ndt_plan *kept, *reduced;
    int operand_count;     // with the index
    int64_t own;           // its first slot
    Offsets across, along; // the strides of the first kept axis, and of the first reduced one
    char *met;             // a buffer for the outputs of the earlier stage
    char *results[2];      // a spread's results for each column, by stage. The careful stage uses the first
    uint8_t doubts[WIDEST];
} Folder;

// A tile of slots. Each row starts `pitch` after the one above.
typedef struct {
    int64_t first, pitch;
} Slots;

static inline bool has_stage(const PrebuiltLoop *loop, ndt_stage stage) {
    return loop->state_bytes[stage];
}

// Makes the steps that follow those of this stage.
static inline void enter_stage(Folder *f, ndt_stage stage) {
    f->w.step.stage = stage;
    f->w.step.states = f->job->states[stage];
    f->w.step.results = (intptr_t)f->results[stage == NDT_EARLIER_STAGE];
}

// folds.c
// Says whether the plan has the scratch memory for the call, with room for `partials` more states. If not, it asks.
bool begin_folding(Folding *job, const PrebuiltLoop *loop, ndt_reduction_plan *plan, int64_t partials);
void begin_folder(Folder *f, const Folding *job, int task);
// Returns the offsets of the first element of the result at this flat position.
Offsets offsets_of_result(const Folder *f, int64_t result);

// These run the step of the folder's stage.
void clear_slots(Folder *f, int64_t first, int64_t count);
void combine_slots(Folder *f, Slots to, Slots left, Slots right, int64_t width, int64_t height);
// Adds `height` rows of states to one row, in order.
void add_slots(Folder *f, int64_t to, Slots more, int64_t width, int64_t height);
// Lifts a tile's elements into rows of slots that follow one another. Unless `in_columns`, it is all of one result.
void lift_tile(Folder *f, const Tile *tile, int64_t to, bool in_columns);
// Finishes a row of states, whose outputs are the tile's one row. A spread's results go to `results` instead.
void finish_slots(Folder *f, const Tile *tile, int64_t first);
// Writes a tile of a spread's outputs.
void spread_tile(Folder *f, const Tile *tile, bool in_columns);

// Sets `corner` to the reduced element at the flat position `at`, and returns how many more are on its line, up to
// `most`.
int64_t find_run(const Folder *f, const Offsets *base, int64_t at, int64_t most, Offsets *corner);
// Folds each row of the tile apart, which may be wider than a tile that is lifted. The states are left from STREAMED
// on.
void fold_streams(Folder *f, Tile streams);
// Whether fold_row takes a run this long in wide rows. It may where the library's reduction takes and gives only
// integers, since the result is then the same in any order.
bool takes_wide_rows(const PrebuiltLoop *loop, int64_t count);
// Folds a range of one result's elements into the slot `to`, in runs of at most `most`.
void fold_row(Folder *f, const Offsets *base, Range range, int64_t most, int64_t to);
// Writes the outputs of a spread for one result.
void spread_row(Folder *f, const Offsets *base);
// Returns the length of the runs in which a reduction takes a row.
int64_t longest_run(const Folder *f);
// Folds a range of the elements of `width` neighbouring results into the slots from `to` on.
void fold_strip(Folder *f, const Offsets *base, int64_t width, Range range, int64_t to);
// Returns the width of one of the strips, `most` wide, that the first kept axis is cut into, and sets its offsets.
int64_t find_strip(const Folder *f, int64_t strip, int64_t most, Offsets *base);
int64_t count_strips(const ndt_plan *kept, int64_t most);

// careful.c
// Keeps, of the doubts about `width` neighbouring results, those that no NaN explains. Says whether there are any.
bool confirm_doubts(Folder *f, const Offsets *base, int64_t width);
// Computes the result that is `x` columns from `base` by the careful stage, and writes its outputs.
void redo_result(Folder *f, const Offsets *base, int64_t x);

#endif
