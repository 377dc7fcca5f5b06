// Computes again the results that a prebuilt reduction doubts, as stdlib/_loops/cpu/careful.py does.
#include "prebuilt/folds.h"

#include <math.h>
#include <string.h>

static bool has_doubts(const Folder *f, int64_t width) {
    return memchr(f->doubts, true, (size_t)width);
}

static void drop_doubts_with_nans(Folder *f, int k, const Tile *tile, bool in_columns) {
    take_input(&f->w, k, NDT_F64, tile);
    for (int64_t y = 0; y < tile->height; y++) {
        const double *row = (const double *)f->w.step.places[k] + y * f->w.step.pitches[k];
        for (int64_t x = 0; x < tile->width; x++)
            if (isnan(row[x])) f->doubts[in_columns ? x : 0] = false;
    }
}

bool confirm_doubts(Folder *f, const Offsets *base, int64_t width) {
    if (!has_stage(f->w.loop, NDT_CAREFUL_STAGE) || !has_doubts(f, width)) return false;
    bool in_columns = width > 1;
    Tile tile = {.across = in_columns ? f->across : f->along, .down = f->along, .width = width, .height = 1};
    int64_t *length = in_columns ? &tile.height : &tile.width;
    for (int64_t at = 0; at < f->job->count && has_doubts(f, width); at += *length) {
        *length = find_run(f, base, at, TILE / width, &tile.corner);
        for (int k = 0; k < f->w.loop->reduction.element_count; k++) drop_doubts_with_nans(f, k, &tile, in_columns);
    }
    return has_doubts(f, width);
}

void redo_result(Folder *f, const Offsets *base, int64_t x) {
    int64_t lifted = f->own + LIFTED, total = f->own + LANES, state = total + 1;
    Tile result = {*base, f->across, .width = 1, .height = 1}, tile = {.across = f->along, .height = 1};
    move_by(&result.corner, &f->across, x);
    enter_stage(f, NDT_CAREFUL_STAGE);
    clear_slots(f, total, 1);
    for (int64_t at = 0; at < f->job->count;) {
        clear_slots(f, state, 1);
        for (int64_t stop = at + find_run(f, &result.corner, at, NDT_RUN, &tile.corner); at < stop; at += tile.width) {
            tile.width = lesser(stop - at, TILE);
            lift_tile(f, &tile, lifted, false);
            add_slots(f, state, (Slots){lifted, 1}, 1, tile.width);
            move_by(&tile.corner, &f->along, tile.width);
        }
        add_slots(f, total, (Slots){state}, 1, 1);
    }
    finish_slots(f, &result, total);
    if (f->w.loop->reduction.spreads) spread_row(f, &result.corner);
    enter_stage(f, NDT_OWN_STAGE);
}
