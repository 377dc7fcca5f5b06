// The prebuilt spreads, such as softmax, which follow stdlib/_loops/cpu/spread.py. They hold no row between passes, so
// each pass computes the earlier stage's outputs again.
#include "prebuilt/folds.h"

static ndt_stage first_stage(const PrebuiltLoop *loop) {
    return has_stage(loop, NDT_EARLIER_STAGE) ? NDT_EARLIER_STAGE : NDT_OWN_STAGE;
}

static void walk_rows(void *data, int task) {
    const Folding *job = data;
    Folder f;
    begin_folder(&f, job, task);
    Range share = cut_evenly(job->results, job->team, task, 1);
    Tile result = {.width = 1};
    for (int64_t row = share.start; row < share.stop; row++) {
        Offsets base = offsets_of_result(&f, row);
        for (int stage = first_stage(job->loop); stage >= NDT_OWN_STAGE; stage--) {
            enter_stage(&f, stage);
            fold_row(&f, &base, (Range){0, job->count}, stage == NDT_OWN_STAGE ? NDT_RUN : longest_run(&f),
                     f.own + STATES);
            finish_slots(&f, &result, f.own + STATES);
        }
        if (confirm_doubts(&f, &base, 1))
            redo_result(&f, &base, 0);
        else
            spread_row(&f, &base);
    }
}

static void walk_columns(void *data, int task) {
    const Folding *job = data;
    Folder f;
    begin_folder(&f, job, task);
    Range share = cut_evenly(count_strips(f.kept, NDT_REDONE_WIDTH), job->team, task, 1);
    Tile tile = {.across = f.across, .down = f.along};
    for (int64_t strip = share.start; strip < share.stop; strip++) {
        Offsets base;
        int64_t width = tile.width = find_strip(&f, strip, NDT_REDONE_WIDTH, &base);
        for (int stage = first_stage(job->loop); stage >= NDT_OWN_STAGE; stage--) {
            enter_stage(&f, stage);
            fold_strip(&f, &base, width, (Range){0, job->count}, f.own + STATES);
            finish_slots(&f, &tile, f.own + STATES);
        }
        if (confirm_doubts(&f, &base, width)) {
            for (int64_t x = 0; x < width; x++) redo_result(&f, &base, x);
            continue;
        }
        for (int64_t at = 0; at < job->count; at += tile.height) {
            tile.height = find_run(&f, &base, at, TILE / width, &tile.corner);
            spread_tile(&f, &tile, true);
        }
    }
}

bool run_spread(const PrebuiltLoop *loop, void *plan) {
    Folding job;
    if (begin_folding(&job, loop, plan, 0))
        run_team(job.team, loop->kind == NDT_LOOP_SPREAD_COLUMNS ? walk_columns : walk_rows, &job);
    return true;
}
