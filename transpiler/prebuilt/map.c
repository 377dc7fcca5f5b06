// The prebuilt loop of an element-wise op. It cuts the plan's first two axes into tiles, and shares those among
// threads.
#include "prebuilt/walk.h"

#include <stdlib.h>

enum {
    BUFFER_BYTES = 4 << 10,
    DIRECT_TILE = 8 << 10, // the elements in a tile that needs no buffer
    TRANSPOSED_WIDTH = 32, // of a tile in which some input is closer together down a column than along a row
};

typedef struct {
    const PrebuiltLoop *loop;
    const ndt_plan *plan;
    int64_t width, height;        // of a whole tile
    int64_t columns, rows, tiles; // how many tiles there are on the first axis, on the second, and in all
    int team;
} Job;

static void choose_tiles(Job *job) {
    const PrebuiltLoop *loop = job->loop;
    const ndt_plan *plan = job->plan;
    int64_t most = DIRECT_TILE, widest = DIRECT_TILE;
    for (int k = 0; k < loop->count; k++) {
        const int64_t *strides = plan->operands[k].strides;
        if (strides[0] == 1 && loop->held[k] == loop->own[k]) continue;
        most = lesser(most, BUFFER_BYTES >> __builtin_ctzll(greater(ndt_dtypes[loop->held[k]].size,
                                                                    ndt_dtypes[loop->own[k]].size)));
        if (strides[1] && llabs(strides[1]) < llabs(strides[0]) && plan->shape[1] > 8) widest = TRANSPOSED_WIDTH;
    }
    job->width = lesser(plan->shape[0], lesser(most, widest));
    job->height = job->width * plan->shape[1] <= most ? plan->shape[1] : most / job->width;
    job->columns = ceiling(plan->shape[0], job->width);
    job->rows = ceiling(plan->shape[1], job->height);
    job->tiles = job->columns * job->rows * size_from(plan, 2);
}

static void walk_tiles(void *data, int task) {
    const Job *job = data;
    const PrebuiltLoop *loop = job->loop;
    const ndt_plan *plan = job->plan;
    _Alignas(64) char buffers[(loop->count + 1) * BUFFER_BYTES];
    Walker w;
    w.loop = loop, w.plan = plan, w.buffers = buffers, w.buffer_bytes = BUFFER_BYTES;
    Tile tile = {.across = strides_on(plan, loop->count, 0), .down = strides_on(plan, loop->count, 1)};
    int64_t filled = 0; // how many times the buffer of each input that is one number holds it

    Range share = cut_evenly(job->tiles, job->team, task, 1);
    for (int64_t at = share.start; at < share.stop; at++) {
        int64_t line = at < job->columns ? 0 : at / job->columns, x = (at - line * job->columns) * job->width;
        int64_t slab = line < job->rows ? 0 : line / job->rows, y = (line - slab * job->rows) * job->height;
        for (int k = 0; k < loop->count; k++) tile.corner.of[k] = x * tile.across.of[k] + y * tile.down.of[k];
        move_to(&tile.corner, plan, loop->count, 2, slab);
        tile.width = lesser(job->width, plan->shape[0] - x);
        tile.height = lesser(job->height, plan->shape[1] - y);

        for (int k = 0; k < loop->input_count; k++) {
            bool is_number = plan->rank <= 2 && !tile.across.of[k] && !tile.down.of[k];
            if (!is_number || tile.width > filled) take_input(&w, k, loop->own[k], &tile);
        }
        filled = greater(filled, tile.width);
        run_into_outputs(&w, &tile);
    }
}

// Runs a short row that needs no buffer, which is what most small calls are, and says whether the plan was such a row.
static bool run_at_once(const PrebuiltLoop *loop, const ndt_plan *plan) {
    if (plan->rank > 1 || plan->tasks > 1) return false;
    ndt_step step;
    for (int k = 0; k < loop->count; k++) {
        if (loop->held[k] != loop->own[k] || (plan->rank && plan->operands[k].strides[0] != 1)) return false;
        step.places[k] = plan->operands[k].address, step.pitches[k] = 0;
    }
    step.width = plan->shape[0], step.height = 1;
    return !loop->step(&step);
}

bool run_map(const PrebuiltLoop *loop, void *plan) {
    if (run_at_once(loop, plan)) return true;
    Job job = {loop, plan};
    choose_tiles(&job);
    job.team = count_team(lesser(job.plan->tasks, job.tiles), loop->pace * (double)size_from(plan, 0));
    run_team(job.team, walk_tiles, &job);
    return true;
}
