// The prebuilt scans, which follow stdlib/_loops/cpu/scan.py. Threads take whole rows, or whole strips of columns.
#include "prebuilt/folds.h"

enum { SQUARE = NDT_SCAN_SIDE * NDT_SCAN_SIDE, RESULTS = LIFTED + 2 * TILE, BASES = STATES, BEFORE = TOTALS };

_Static_assert(NDT_CHUNK / NDT_SCAN_SIDE + SQUARE / NDT_SCAN_GROUP + NDT_SCAN_GROUP < STATES - LANES,
               "a chunk's carries fit");

// A scan has a result for every element, so it cannot redo any, and is careful from the start.
static void begin_scanner(Folder *f, const Folding *job, int task) {
    begin_folder(f, job, task);
    if (has_stage(job->loop, NDT_CAREFUL_STAGE)) enter_stage(f, NDT_CAREFUL_STAGE);
    f->along.of[job->loop->count] =
        1; // so that the index of an element is its position, whether the op takes it or not
}

// Writes a tile's outputs from the states at RESULTS. Each holds one more element than its index says.
static void write_tile(Folder *f, const Tile *tile) {
    int index = f->operand_count - 1;
    ndt_step *step = &f->w.step;
    step->action = NDT_FINISH;
    step->left = f->own + RESULTS, step->left_pitch = tile->width;
    step->corner = tile->corner.of[index] + 1, step->across = tile->across.of[index], step->down = tile->down.of[index];
    run_into_outputs(&f->w, tile);
}

// Writes the result for no elements one step before a strip's first row. If there are no rows, the outputs start there.
static void write_initial(Folder *f, const Offsets *base, int64_t width) {
    if (!f->job->plan->includes_initial) return;
    Tile tile = {*base, f->across, .width = width, .height = 1};
    if (f->job->count) move_by(&tile.corner, &f->along, -1);
    tile.corner.of[f->operand_count - 1] = -1;
    clear_slots(f, f->own + RESULTS, width);
    write_tile(f, &tile);
}

// Scans `count` groups of `length` elements, from `corner` on. Each group is a column of a tile, so the steps scan all
// of them at once. The carry before the first is in the slot `carry`, and those after each go in the next slots.
static void scan_groups(Folder *f, const Offsets *corner, int64_t length, int64_t count, int64_t carry) {
    int64_t lifted = f->own + LIFTED, before = f->own + BEFORE;
    Tile tile = {*corner, .down = f->along, .width = count, .height = length};
    move_by(&tile.across, &f->along, length);
    lift_tile(f, &tile, lifted, false);
    Slots own = {lifted, count}, below = {lifted + count, count}, carries = {carry, 1};
    combine_slots(f, below, own, below, count, length - 1);
    combine_slots(f, (Slots){carry + 1, 1}, carries, (Slots){lifted + (length - 1) * count, 1}, 1, count);
    combine_slots(f, (Slots){before, 1}, (Slots){f->own + BASES}, carries, 1, count);
    combine_slots(f, (Slots){f->own + RESULTS, count}, (Slots){before}, own, count, length);
    write_tile(f, &tile);
}

// As scan_groups for the last few elements, which go into the carry one by one.
static void scan_rest(Folder *f, const Offsets *corner, int64_t count, int64_t carry) {
    Tile tile = {*corner, f->along, .width = count, .height = 1};
    lift_tile(f, &tile, f->own + LIFTED, false);
    combine_slots(f, (Slots){carry + 1, 1}, (Slots){carry, 1}, (Slots){f->own + LIFTED, 1}, 1, count);
    combine_slots(f, (Slots){f->own + RESULTS, 1}, (Slots){f->own + BASES}, (Slots){carry + 1, 1}, 1, count);
    write_tile(f, &tile);
}

// Scans a chunk, moves `corner` past it, and adds its total to the base.
static void scan_chunk(Folder *f, Offsets *corner, int64_t left) {
    int64_t carry = f->own + LANES;
    clear_slots(f, carry, 1);
    while (left) {
        int64_t length = left >= SQUARE ? NDT_SCAN_SIDE : NDT_SCAN_GROUP;
        int64_t count = left >= SQUARE ? lesser(left, TILE) / SQUARE * NDT_SCAN_SIDE : left / NDT_SCAN_GROUP;
        if (count)
            scan_groups(f, corner, length, count, carry);
        else
            length = 1, count = left, scan_rest(f, corner, count, carry);
        move_by(corner, &f->along, length * count);
        carry += count, left -= length * count;
    }
    add_slots(f, f->own + BASES, (Slots){carry}, 1, 1);
}

static void walk_rows(void *data, int task) {
    const Folding *job = data;
    Folder f;
    begin_scanner(&f, job, task);
    Range share = cut_evenly(job->results, job->team, task, 1);
    for (int64_t row = share.start; row < share.stop; row++) {
        Offsets corner = offsets_of_result(&f, row);
        write_initial(&f, &corner, 1);
        clear_slots(&f, f.own + BASES, 1);
        for (int64_t left = job->count; left > 0; left -= NDT_CHUNK) scan_chunk(&f, &corner, lesser(left, NDT_CHUNK));
    }
}

// Scans a chunk of a strip's rows, and moves the tile past it. Two tiles of slots take turns, since the last row of
// each is the carry into the next.
static void scan_strip(Folder *f, Tile *tile, int64_t left) {
    int64_t width = tile->width, carries = f->own + LANES, bases = f->own + BASES;
    clear_slots(f, carries, width);
    for (int64_t turn = 0; left; left -= tile->height, turn = !turn) {
        int64_t height = tile->height = lesser(left, TILE / width), lifted = f->own + LIFTED + turn * TILE;
        Slots own = {lifted, width}, below = {lifted + width, width};
        lift_tile(f, tile, lifted, true);
        combine_slots(f, own, (Slots){carries}, own, width, 1);
        combine_slots(f, below, own, below, width, height - 1);
        combine_slots(f, (Slots){f->own + RESULTS, width}, (Slots){bases}, own, width, height);
        write_tile(f, tile);
        move_by(&tile->corner, &tile->down, height);
        carries = lifted + (height - 1) * width;
    }
    add_slots(f, bases, (Slots){carries}, width, 1);
}

static void walk_columns(void *data, int task) {
    const Folding *job = data;
    Folder f;
    begin_scanner(&f, job, task);
    Range share = cut_evenly(count_strips(f.kept, WIDEST), job->team, task, 1);
    Tile tile = {.across = f.across, .down = f.along};
    for (int64_t strip = share.start; strip < share.stop; strip++) {
        tile.width = find_strip(&f, strip, WIDEST, &tile.corner);
        write_initial(&f, &tile.corner, tile.width);
        clear_slots(&f, f.own + BASES, tile.width);
        for (int64_t left = job->count; left > 0; left -= NDT_CHUNK) scan_strip(&f, &tile, lesser(left, NDT_CHUNK));
    }
}

bool run_scan(const PrebuiltLoop *loop, void *plan) {
    Folding job;
    if (begin_folding(&job, loop, plan, 0))
        run_team(job.team, loop->kind == NDT_LOOP_SCAN_COLUMNS ? walk_columns : walk_rows, &job);
    return true;
}
