// The prebuilt reductions, which follow stdlib/_loops/cpu/reduce.py.
#include "prebuilt/folds.h"

static void finish_results(Folder *f, const Offsets *base, int64_t width, int64_t first) {
    finish_slots(f, &(Tile){*base, f->across, .width = width, .height = 1}, first);
    if (!confirm_doubts(f, base, width)) return;
    for (int64_t x = 0; x < width; x++)
        if (f->doubts[x]) redo_result(f, base, x);
}

// Each split's partial states are a row of slots, with one for each result.
static int64_t partial_slot(const Folding *job, int64_t split, int64_t result) {
    return job->partials + split * job->results + result;
}

static void walk_rows(void *data, int task) {
    const Folding *job = data;
    int64_t splits = job->plan->splits;
    Folder f;
    begin_folder(&f, job, task);
    Range share = cut_evenly(job->results * splits, job->team, task, 1);
    for (int64_t item = share.start; item < share.stop; item++) {
        int64_t split = splits > 1 ? item / job->results : 0, result = item - split * job->results;
        int64_t state = splits > 1 ? partial_slot(job, split, result) : f.own + STATES;
        Offsets base = offsets_of_result(&f, result);
        fold_row(&f, &base, cut_evenly(job->count, splits, split, NDT_RUN), longest_run(&f), state);
        if (splits == 1) finish_results(&f, &base, 1, state);
    }
}

static bool has_row_groups(const Folding *job) {
    const ndt_plan *reduced = &job->plan->reduced;
    bool is_dense = reduced->rank == 1;
    for (int k = 0; k < job->loop->reduction.element_count; k++) is_dense &= reduced->operands[k].strides[0] == 1;
    return is_dense && job->count <= NDT_RUN && job->plan->kept.shape[0] >= NDT_GROUPED_ROWS &&
           !takes_wide_rows(job->loop, job->count);
}

static void walk_row_groups(void *data, int task) {
    const Folding *job = data;
    int64_t most = greater(TILE / greater(job->count, TILE / MOST_STREAMS), NDT_STREAMS);
    Folder f;
    begin_folder(&f, job, task);
    Range share = cut_evenly(count_strips(f.kept, most), job->team, task, 1);
    Tile rows = {.across = f.along, .down = f.across, .width = job->count};
    for (int64_t group = share.start; group < share.stop; group++) {
        rows.height = find_strip(&f, group, most, &rows.corner);
        fold_streams(&f, rows);
        finish_results(&f, &rows.corner, rows.height, f.own + STREAMED);
    }
}

// The flat position of a strip's first result.
static int64_t first_of_strip(const ndt_plan *kept, int64_t strip, int64_t most) {
    int64_t across = ceiling(kept->shape[0], most);
    return strip / across * kept->shape[0] + strip % across * most;
}

static void walk_columns(void *data, int task) {
    const Folding *job = data;
    Folder f;
    begin_folder(&f, job, task);
    // A tile that is transposed as it is gathered should be tall.
    int64_t most = f.across.of[0] == 1 ? WIDEST : TILE / lesser(greater(job->count, 4), NDT_TILE_HEIGHT) / 8 * 8;
    int64_t splits = job->plan->splits, strips = count_strips(f.kept, most);
    Range share = cut_evenly(strips * splits, job->team, task, 1);
    for (int64_t item = share.start; item < share.stop; item++) {
        int64_t split = item / strips, strip = item % strips;
        int64_t states = splits > 1 ? partial_slot(job, split, first_of_strip(f.kept, strip, most)) : f.own + STATES;
        Offsets base;
        int64_t width = find_strip(&f, strip, most, &base);
        fold_strip(&f, &base, width, cut_evenly(job->count, splits, split, NDT_TILE_HEIGHT), states);
        if (splits == 1) finish_results(&f, &base, width, states);
    }
}

// The splits of rows are merged as a tree, and those of columns in order.
static void merge_splits(const Folding *job, bool in_columns) {
    int64_t splits = job->plan->splits, results = job->results;
    Folder f;
    begin_folder(&f, job, 0);
    if (in_columns) add_slots(&f, job->partials, (Slots){partial_slot(job, 1, 0), results}, results, splits - 1);
    for (int64_t apart = 1; !in_columns && apart < splits; apart *= 2) {
        Slots firsts = {job->partials, 2 * apart * results}, seconds = {partial_slot(job, apart, 0), firsts.pitch};
        combine_slots(&f, firsts, firsts, seconds, results, ceiling(splits - apart, 2 * apart));
    }
    for (int64_t strip = 0; strip < count_strips(f.kept, WIDEST); strip++) {
        Offsets base;
        int64_t width = find_strip(&f, strip, WIDEST, &base);
        finish_results(&f, &base, width, partial_slot(job, 0, first_of_strip(f.kept, strip, WIDEST)));
    }
}

bool run_reduction(const PrebuiltLoop *loop, void *data) {
    ndt_reduction_plan *plan = data;
    bool in_columns = loop->kind == NDT_LOOP_REDUCE_COLUMNS;
    Folding job;
    if (!begin_folding(&job, loop, plan, plan->splits > 1 ? plan->splits * size_from(&plan->kept, 0) : 0)) return true;
    if (in_columns)
        run_team(job.team, walk_columns, &job);
    else
        run_team(job.team, has_row_groups(&job) ? walk_row_groups : walk_rows, &job);
    if (plan->splits > 1) merge_splits(&job, in_columns);
    return true;
}
