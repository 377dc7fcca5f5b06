// Runs a step on a tile of any layout and dtypes. An operand that is not dense rows of the step's own dtype goes
// through a buffer: an input is gathered and then converted, and an output is converted and then scattered.
#include "prebuilt/walk.h"

Offsets strides_on(const ndt_plan *plan, int count, int axis) {
    Offsets strides = {0};
    for (int k = 0; k < count; k++) strides.of[k] = plan->operands[k].strides[axis];
    return strides;
}

void move_to(Offsets *offsets, const ndt_plan *plan, int count, int first_axis, int64_t position) {
    for (int axis = first_axis; position && axis < plan->rank; axis++) {
        int64_t rest = axis + 1 < plan->rank ? position / plan->shape[axis] : 0;
        int64_t steps = position - rest * plan->shape[axis];
        for (int k = 0; k < count; k++) offsets->of[k] += steps * plan->operands[k].strides[axis];
        position = rest;
    }
}

// Where a tile's rows are: the address of the first, and the distance between two.
typedef struct {
    int64_t place, pitch;
} Rows;

static Rows rows_in_memory(const Walker *w, int k, const Tile *tile) {
    return (Rows){w->plan->operands[k].address + tile->corner.of[k] * ndt_dtypes[w->loop->held[k]].size,
                  tile->down.of[k]};
}

static Rows rows_in_buffer(const Walker *w, int k, const Tile *tile) {
    return (Rows){(intptr_t)buffer_of(w, k), tile->width};
}

// Runs a step of `copy`, whose width and height are set, and returns `to`.
static Rows copy_rows(Step *copy, ndt_step *step, Rows from, Rows to) {
    step->places[0] = from.place, step->pitches[0] = from.pitch;
    step->places[1] = to.place, step->pitches[1] = to.pitch;
    copy(step);
    return to;
}

// This sets only the fields that a step of `copy` reads, since zeroing the rest would be much of a small call's time.
static void begin_copy(ndt_step *step, ndt_action action, int k, const Tile *tile) {
    step->action = action;
    step->width = tile->width, step->height = tile->height;
    step->across = tile->across.of[k], step->down = tile->down.of[k];
}

void take_input(Walker *w, int k, ndt_dtype dtype, const Tile *tile) {
    ndt_dtype held = w->loop->held[k];
    Rows rows = rows_in_memory(w, k, tile);
    ndt_step copy;
    begin_copy(&copy, NDT_LIFT, k, tile);
    bool repeats_row = !copy.down;
    if (repeats_row) copy.height = 1;
    if (copy.across != 1)
        rows = copy_rows(copies.move[ndt_dtypes[held].size], &copy, rows,
                         rows_in_buffer(w, held == dtype ? k : w->loop->count, tile));
    if (held != dtype) rows = copy_rows(copies.convert[held][dtype], &copy, rows, rows_in_buffer(w, k, tile));
    w->step.places[k] = rows.place;
    w->step.pitches[k] = repeats_row ? 0 : rows.pitch;
}

static void store_output(const Walker *w, int k, const Tile *tile) {
    ndt_dtype held = w->loop->held[k], own = w->loop->own[k];
    Rows rows = rows_in_buffer(w, k, tile), to = rows_in_memory(w, k, tile);
    ndt_step copy;
    begin_copy(&copy, NDT_FINISH, k, tile);
    if (held != own)
        rows = copy_rows(copies.convert[own][held], &copy, rows,
                         copy.across == 1 ? to : rows_in_buffer(w, w->loop->count, tile));
    if (copy.across != 1) copy_rows(copies.move[ndt_dtypes[held].size], &copy, rows, to);
}

void run_into_outputs(Walker *w, const Tile *tile) {
    const PrebuiltLoop *loop = w->loop;
    unsigned staged = 0;
    for (int k = loop->input_count; k < loop->count; k++) {
        bool is_direct = loop->held[k] == loop->own[k] && tile->across.of[k] == 1;
        Rows rows = is_direct ? rows_in_memory(w, k, tile) : rows_in_buffer(w, k, tile);
        w->step.places[k] = rows.place, w->step.pitches[k] = rows.pitch;
        staged |= (unsigned)!is_direct << k;
    }
    w->step.width = tile->width, w->step.height = tile->height;
    loop->step(&w->step);
    for (; staged; staged &= staged - 1) store_output(w, __builtin_ctz(staged), tile);
}
