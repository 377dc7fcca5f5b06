// Folds elements into states, by the steps of a reduction.
#include "prebuilt/folds.h"

enum { BUFFER_BYTES = TILE * sizeof(uint64_t), PAIR = 2 * NDT_FOLD_LANES };

// A thread has a buffer for each operand, a spare one, one for what it meets, and two rows of results.
static int64_t bytes_of_thread(const PrebuiltLoop *loop) {
    return (loop->count + 2) * (int64_t)BUFFER_BYTES + 2 * (int64_t)WIDEST * loop->result_bytes;
}

bool begin_folding(Folding *job, const PrebuiltLoop *loop, ndt_reduction_plan *plan, int64_t partials) {
    *job = (Folding){loop, plan, size_from(&plan->kept, 0), size_from(&plan->reduced, 0)};
    job->team = count_team(plan->kept.tasks, loop->pace * (double)job->results * (double)job->count);
    job->partials = job->team * (int64_t)OWN_SLOTS;
    job->slots = job->partials + ceiling(partials, 64) * 64;
    int64_t bytes = job->team * bytes_of_thread(loop);
    for (int stage = 0; stage < NDT_STAGE_COUNT; stage++) {
        job->states[stage] = plan->scratch.address + bytes;
        bytes += job->slots * loop->state_bytes[stage];
    }
    plan->scratch.wanted = bytes > plan->scratch.bytes ? bytes : 0;
    return !plan->scratch.wanted;
}

void begin_folder(Folder *f, const Folding *job, int task) {
    const PrebuiltLoop *loop = job->loop;
    f->job = job;
    f->kept = &job->plan->kept, f->reduced = &job->plan->reduced;
    f->w.loop = loop, f->w.plan = f->kept;
    f->w.buffers = (char *)job->plan->scratch.address + task * bytes_of_thread(loop), f->w.buffer_bytes = BUFFER_BYTES;
    f->met = buffer_of(&f->w, loop->count + 1);
    f->results[NDT_OWN_STAGE] = f->met + BUFFER_BYTES;
    f->results[NDT_EARLIER_STAGE] = f->results[NDT_OWN_STAGE] + (int64_t)WIDEST * loop->result_bytes;
    f->operand_count = loop->count + 1;
    f->own = task * (int64_t)OWN_SLOTS;
    f->across = strides_on(f->kept, f->operand_count, 0);
    f->along = strides_on(f->reduced, f->operand_count, 0);

    ndt_step *step = &f->w.step;
    enter_stage(f, NDT_OWN_STAGE);
    step->slots = job->slots;
    step->doubts = (intptr_t)f->doubts, step->plan = (intptr_t)job->plan;
}

Offsets offsets_of_result(const Folder *f, int64_t result) {
    Offsets base = {0};
    move_to(&base, f->kept, f->operand_count, 0, result);
    return base;
}

// ---- The steps

static void act(Folder *f, ndt_action action, int64_t width, int64_t height) {
    ndt_step *step = &f->w.step;
    step->action = action, step->width = width, step->height = height;
    if (width > 0 && height > 0) f->w.loop->step(step);
}

void clear_slots(Folder *f, int64_t first, int64_t count) {
    f->w.step.to = first;
    act(f, NDT_CLEAR, count, 1);
}

void combine_slots(Folder *f, Slots to, Slots left, Slots right, int64_t width, int64_t height) {
    ndt_step *step = &f->w.step;
    step->to = to.first, step->to_pitch = to.pitch;
    step->left = left.first, step->left_pitch = left.pitch;
    step->right = right.first, step->right_pitch = right.pitch;
    act(f, NDT_COMBINE, width, height);
}

void add_slots(Folder *f, int64_t to, Slots more, int64_t width, int64_t height) {
    combine_slots(f, (Slots){to}, (Slots){to}, more, width, height);
}

// Takes the first `count` inputs. A stage that comes after another meets that one's outputs in place of the first.
static void meet_tile(Folder *f, const Tile *tile, int count, bool in_columns) {
    const PrebuiltLoop *loop = f->w.loop;
    ndt_step *step = &f->w.step;
    take_input(&f->w, 0, loop->own[0], tile);
    if (step->stage == NDT_OWN_STAGE && has_stage(loop, NDT_EARLIER_STAGE)) {
        enter_stage(f, NDT_EARLIER_STAGE);
        step->places[1] = (intptr_t)f->met, step->pitches[1] = tile->width; // that stage has only one input
        act(f, in_columns ? NDT_SPREAD_COLUMNS : NDT_SPREAD, tile->width, tile->height);
        step->places[0] = step->places[1], step->pitches[0] = step->pitches[1];
        enter_stage(f, NDT_OWN_STAGE);
    }
    for (int k = 1; k < count; k++) take_input(&f->w, k, loop->own[k], tile);
}

void lift_tile(Folder *f, const Tile *tile, int64_t to, bool in_columns) {
    int index = f->operand_count - 1;
    ndt_step *step = &f->w.step;
    meet_tile(f, tile, f->w.loop->reduction.element_count, in_columns);
    step->to = to, step->to_pitch = tile->width;
    step->corner = f->kept->operands[index].address + tile->corner.of[index];
    step->across = tile->across.of[index], step->down = tile->down.of[index];
    act(f, NDT_LIFT, tile->width, tile->height);
}

void finish_slots(Folder *f, const Tile *tile, int64_t first) {
    ndt_step *step = &f->w.step;
    step->action = NDT_FINISH;
    step->left = first, step->left_pitch = 0;
    step->corner = f->job->count, step->across = step->down = 0;
    if (f->w.loop->reduction.spreads)
        act(f, NDT_FINISH, tile->width, 1);
    else
        run_into_outputs(&f->w, tile);
}

void spread_tile(Folder *f, const Tile *tile, bool in_columns) {
    const PrebuiltLoop *loop = f->w.loop;
    meet_tile(f, tile, loop->input_count - loop->reduction.number_count, in_columns);
    f->w.step.action = in_columns ? NDT_SPREAD_COLUMNS : NDT_SPREAD;
    run_into_outputs(&f->w, tile);
}

// Adds each column of a tile to its state, four rows at a time, and then the rest one by one.
static void fold_tile(Folder *f, Tile tile, int64_t to) {
    int64_t width = tile.width, lifted = f->own + LIFTED, most = TILE / width / 4 * 4;
    for (int64_t left = tile.height; left; left -= tile.height) {
        int64_t height = tile.height = lesser(left, most), fours = height / 4;
        lift_tile(f, &tile, lifted, true);
        move_by(&tile.corner, &tile.down, height);
        Slots pairs = {lifted, 2 * width}, sums = {lifted, 4 * width};
        combine_slots(f, pairs, pairs, (Slots){lifted + width, pairs.pitch}, width, 2 * fours);
        combine_slots(f, sums, sums, (Slots){lifted + 2 * width, sums.pitch}, width, fours);
        add_slots(f, to, sums, width, fours);
        add_slots(f, to, (Slots){lifted + fours * sums.pitch, width}, width, height % 4);
    }
}

// ---- Along rows

int64_t find_run(const Folder *f, const Offsets *base, int64_t at, int64_t most, Offsets *corner) {
    int64_t length = f->reduced->shape[0];
    *corner = *base;
    move_to(corner, f->reduced, f->operand_count, 0, at);
    return lesser(most, length - (at < length ? at : at % length));
}

void fold_streams(Folder *f, Tile streams) {
    int64_t count = streams.width, height = streams.height, most = TILE / PAIR / height * PAIR;
    int64_t lifted = f->own + LIFTED;
    Slots lanes = {f->own + LANES, NDT_FOLD_LANES};
    clear_slots(f, lanes.first, height * NDT_FOLD_LANES);
    for (int64_t left = count - count % PAIR; left; left -= streams.width) {
        int64_t width = streams.width = lesser(left, most), pairs = width / PAIR;
        lift_tile(f, &streams, lifted, false);
        move_by(&streams.corner, &streams.across, width);
        Slots firsts = {lifted, PAIR};
        combine_slots(f, firsts, firsts, (Slots){lifted + NDT_FOLD_LANES, PAIR}, NDT_FOLD_LANES, pairs * height);
        // Both of these add each stream's pairs in order. The one with fewer calls is taken.
        for (int64_t y = 0; pairs >= height && y < height; y++)
            add_slots(f, lanes.first + y * lanes.pitch, (Slots){lifted + y * width, PAIR}, NDT_FOLD_LANES, pairs);
        for (int64_t x = 0; pairs < height && x < width; x += PAIR)
            combine_slots(f, lanes, lanes, (Slots){lifted + x, width}, NDT_FOLD_LANES, height);
    }

    int64_t rest = streams.width = count % PAIR;
    if (rest) lift_tile(f, &streams, lifted, false);
    for (int64_t x = 0; x < rest; x += NDT_FOLD_LANES)
        combine_slots(f, lanes, lanes, (Slots){lifted + x, rest}, lesser(rest - x, NDT_FOLD_LANES), height);
    for (int64_t half = NDT_FOLD_LANES / 2; half; half /= 2)
        combine_slots(f, half > 1 ? lanes : (Slots){f->own + STREAMED, 1}, lanes,
                      (Slots){lanes.first + half, lanes.pitch}, half, height);
}

static void fold_run(Folder *f, const Offsets *corner, int64_t count, int64_t to) {
    int64_t each = count / NDT_STREAMS, streamed = f->own + STREAMED;
    Tile tile = {*corner, f->along, .width = each, .height = NDT_STREAMS};
    move_by(&tile.down, &f->along, each);
    fold_streams(f, tile);
    for (int64_t apart = 1; apart < NDT_STREAMS; apart *= 2) {
        Slots firsts = {streamed, 2 * apart};
        combine_slots(f, firsts, firsts, (Slots){streamed + apart, 2 * apart}, 1, NDT_STREAMS / 2 / apart);
    }

    move_by(&tile.corner, &tile.down, NDT_STREAMS);
    tile.width = count % NDT_STREAMS, tile.height = 1;
    if (tile.width) lift_tile(f, &tile, f->own + LIFTED, false);
    add_slots(f, streamed, (Slots){f->own + LIFTED, 1}, 1, tile.width);
    add_slots(f, to, (Slots){streamed}, 1, 1);
}

bool takes_wide_rows(const PrebuiltLoop *loop, int64_t count) {
    if (count < 2 * (int64_t)WIDEST) return false;
    for (int k = 0; k < loop->count; k++)
        if (ndt_dtypes[loop->own[k]].kind == 'f') return false;
    return true;
}

// Folds whole rows of WIDEST elements from the start of a run, and returns how many elements that is. Narrow integers
// need such rows to fill their vectors.
static int64_t fold_wide_rows(Folder *f, const Offsets *corner, int64_t count, int64_t to) {
    int64_t lanes = f->own + LANES;
    Tile tile = {*corner, f->along, .width = WIDEST, .height = count / WIDEST};
    move_by(&tile.down, &f->along, WIDEST);
    clear_slots(f, lanes, WIDEST);
    fold_tile(f, tile, lanes);
    for (int64_t half = WIDEST / 2; half; half /= 2) add_slots(f, lanes, (Slots){lanes + half}, half, 1);
    add_slots(f, to, (Slots){lanes}, 1, 1);
    return tile.height * WIDEST;
}

void fold_row(Folder *f, const Offsets *base, Range range, int64_t most, int64_t to) {
    int64_t state = f->own + TOTALS;
    clear_slots(f, to, 1);
    for (int64_t at = range.start; at < range.stop;) {
        clear_slots(f, state, 1);
        for (int runs = 0; runs < NDT_FLUSH && at < range.stop; runs++) {
            Offsets corner;
            int64_t count = find_run(f, base, at, lesser(most, range.stop - at), &corner);
            if (takes_wide_rows(f->w.loop, count))
                count = fold_wide_rows(f, &corner, count, state);
            else
                fold_run(f, &corner, count, state);
            at += count;
        }
        add_slots(f, to, (Slots){state}, 1, 1);
    }
}

void spread_row(Folder *f, const Offsets *base) {
    Tile tile = {.across = f->along, .height = 1};
    for (int64_t at = 0; at < f->job->count; at += tile.width) {
        tile.width = find_run(f, base, at, TILE, &tile.corner);
        spread_tile(f, &tile, false);
    }
}

int64_t longest_run(const Folder *f) {
    for (int k = 0; k < f->w.loop->reduction.element_count; k++)
        if (f->along.of[k] != 1) return NDT_RUN;
    return NDT_DIRECT_RUN;
}

// ---- Down columns

void fold_strip(Folder *f, const Offsets *base, int64_t width, Range range, int64_t to) {
    int64_t totals = f->own + TOTALS, tiles = 0;
    Tile tile = {.across = f->across, .down = f->along, .width = width};
    clear_slots(f, to, width);
    for (int64_t at = range.start; at < range.stop; at += tile.height, tiles++) {
        if (tiles && tiles % NDT_FLUSH == 0) {
            if (tiles == NDT_FLUSH) clear_slots(f, totals, width);
            add_slots(f, totals, (Slots){to}, width, 1);
            clear_slots(f, to, width);
        }
        tile.height = find_run(f, base, at, lesser(NDT_TILE_HEIGHT, range.stop - at), &tile.corner);
        fold_tile(f, tile, to);
    }
    if (tiles > NDT_FLUSH) add_slots(f, to, (Slots){totals}, width, 1);
}

int64_t count_strips(const ndt_plan *kept, int64_t most) {
    return ceiling(kept->shape[0], most) * size_from(kept, 1);
}

int64_t find_strip(const Folder *f, int64_t strip, int64_t most, Offsets *base) {
    int64_t width = f->kept->shape[0], across = ceiling(width, most), x = strip % across * most;
    *base = offsets_of_result(f, strip / across * width + x);
    return lesser(most, width - x);
}
