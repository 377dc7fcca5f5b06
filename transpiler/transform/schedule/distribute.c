// Makes perfect nests of imperfect ones, so that their inner pranges can join the index space.
//
//     for i in prange(n):                              for i in prange(n):
//         for j in prange(m): c[i, j] *= beta              for j in prange(m): c[i, j] *= beta
//         w = weight[i]                    becomes     for i in prange(n):
//         for j in prange(m): ...                          for j in prange(m):
//                                                              w = weight[i]
//                                                              ...
//
// A prange can be distributed over its statements wherever no variable crosses from one part to the next. A load can
// sink into the inner prange if that is still independent with it. Both cost a pass or a load, so the CPU takes them
// only to reach a product, and the GPU also where every part fills a grid.
#include "analysis/ranges/ranges.h"
#include "transform/products.h"
#include "transform/schedule/scheduler.h"

typedef struct {
    Scheduler *s;
    Context *cx;
    Function *function;
    Block around; // the pranges of which the statement is the whole body, outermost first
} Distributor;

static Stmt *with_body(Context *cx, const Stmt *loop, Block body) {
    Stmt *copy = NEW(&cx->arena, Stmt);
    *copy = *loop;
    copy->body = body;
    return copy;
}

// Whether all of the block but its last statement sets variables that nothing else does, and cannot fail.
static bool only_defines(Context *cx, Block block) {
    Map assignments = count_assignments(cx, block);
    EACH(stmt, block) {
        const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
        if (stmt == LAST(block)) break;
        if (!place || place->kind != EXPR_VAR || ir_lives_in_memory(place->var) ||
            count_of(&assignments, place->var) != 1 || ir_has_check(LAST(stmt->exprs)) ||
            ir_expr_effects(LAST(stmt->exprs)) & (EFFECTS_ORDERED | EFFECT_LOOPS))
            return false;
    }
    return true;
}

// Gives a copy of the prange with its definitions moved into the prange that ends it, from the first that loads.
// Returns the prange itself if none loads, and NULL if it has another form.
static Stmt *with_loads_sunk(Context *cx, Stmt *loop) {
    Block body = loop->body;
    if (!body.count || !is_prange(LAST(body)) || !only_defines(cx, body)) return NULL;
    int kept = 0;
    while (kept < body.count - 1 && is_plain_assignment(body.items[kept])) kept++;
    if (kept == body.count - 1) return loop;

    Block outer = {0}, inner = {0};
    ir_extend(cx, &inner, (Block){body.items + kept, body.count - 1 - kept, 0});
    EACH(entry, ir_assigned_vars(cx, inner).entries)
        EACH(bound, LAST(body)->exprs)
            if (mentions_var(bound, entry.key)) return NULL;
    ir_extend(cx, &inner, LAST(body)->body);
    ir_extend(cx, &outer, (Block){body.items, kept, 0});
    PUSH(&cx->arena, outer, with_body(cx, LAST(body), inner));
    return with_body(cx, loop, outer);
}

typedef enum { GAINS_NOTHING, GAINS_AXIS, GAINS_PRODUCT } Gain;

static Gain gain_of(const Distributor *d, Stmt *loop) {
    Context *cx = d->cx;
    Stmt *sunk = with_loads_sunk(cx, loop);
    Nest nest = sunk ? join_nest(cx, sunk, &(Block){0}) : (Nest){0};
    if (nest.axes.count < 2) return GAINS_NOTHING;
    Block axes = {0};
    ir_extend(cx, &axes, d->around);
    ir_extend(cx, &axes, nest.axes);
    nest.axes = axes;
    return axes.count <= MOST_AXES && find_product(cx, &nest, d->s->program->options.target) ? GAINS_PRODUCT
                                                                                             : GAINS_AXIS;
}

static void sink_loads(Distributor *d, Stmt *loop) {
    Scheduler *s = d->s;
    Stmt *sunk = with_loads_sunk(d->cx, loop);
    if (!sunk || sunk == loop || has_outside_effects(d->cx, loop->body)) return;
    if (gain_of(d, loop) < (is_for_gpu(s) ? GAINS_AXIS : GAINS_PRODUCT)) return;
    Block original = loop->body;
    loop->body = sunk->body;
    if (is_independent(s, trace_kernel(s), LAST(loop->body), &s->assumed, NULL))
        mark_changed(s, d->function);
    else
        loop->body = original;
}

// Cuts the body after each inner prange, and before the definitions that lead up to one. Plain definitions at its start
// are repeated in every part. Returns no parts if a variable would cross from one to another.
static Block cut_into_parts(Context *cx, const Stmt *loop) {
    Block body = loop->body, parts = {0};
    Map assignments = count_assignments(cx, body);
    int first = 0;
    while (first < body.count && is_plain_assignment(body.items[first]) &&
           count_of(&assignments, body.items[first]->exprs.items[0]->var) == 1)
        first++;
    Block common = {body.items, first, 0}, rest = {body.items + first, body.count - first, 0};
    Map mentions = count_mentions(cx, rest);

    for (int start = 0, end = 1; end <= rest.count; end++) {
        Block part = {rest.items + start, end - start, 0}, next = {rest.items + end, 1, 0};
        while (end + next.count < rest.count && !is_prange(LAST(next))) next.count++;
        bool leads_to_prange = end < rest.count && is_prange(LAST(next)) && only_defines(cx, next);
        bool is_cut =
            is_prange(LAST(part)) || (leads_to_prange && ir_block_effects(ir_block_of(&LAST(part))) & EFFECT_WRITES);
        if (end < rest.count && !is_cut) continue;
        Map here = count_mentions(cx, part), renamed = {0};
        EACH(entry, ir_assigned_vars(cx, part).entries)
            if (count_of(&here, entry.key) != count_of(&mentions, entry.key) || ir_lives_in_memory(entry.key))
                return (Block){0};

        Block whole = {0};
        ir_extend(cx, &whole, common);
        ir_extend(cx, &whole, part);
        Stmt *own = with_body(cx, loop, whole);
        EACH(entry, ir_assigned_vars(cx, ir_block_of(&own)).entries) ir_rename(cx, &renamed, entry.value);
        ir_extend(cx, &parts, drop_dead_assignments(cx, ir_copy_block(cx, ir_block_of(&own), &renamed)));
        start = end;
    }
    return parts;
}

static Block distribute(Distributor *d, Stmt *loop) {
    Context *cx = d->cx;
    bool is_free =
        !loop->loop.reductions.count && !loop->loop.privates.count && !ir_escapes_by(loop->body, STMT_CONTINUE);
    EACH(bound, loop->exprs) is_free &= is_invariant(bound, &(Map){0});
    Block parts = is_free && ir_block_effects(loop->body) & EFFECT_PARALLEL ? cut_into_parts(cx, loop) : (Block){0};
    if (parts.count < 2 || has_outside_effects(cx, loop->body)) return (Block){0};

    Gain least = GAINS_PRODUCT, most = GAINS_NOTHING;
    EACH(part, parts) {
        Gain gain = gain_of(d, part);
        least = gain < least ? gain : least;
        most = gain > most ? gain : most;
    }
    if (most < GAINS_PRODUCT && (!is_for_gpu(d->s) || least < GAINS_AXIS)) return (Block){0};
    mark_changed(d->s, d->function);
    note_loop(cx, d->s->program, loop->span, NOTE_SPLIT, NULL,
              "It is split into %d loops, so that the pranges inside it can join them.", parts.count);
    return parts;
}

static void perfect_in(Distributor *d, Block *block) {
    Context *cx = d->cx;
    for (int i = 0; i < block->count; i++) {
        Stmt *stmt = block->items[i];
        Block around = d->around;
        d->around = (Block){0};
        if (is_prange(stmt)) {
            ir_extend(cx, &d->around, around);
            PUSH(&cx->arena, d->around, stmt);
        }
        perfect_in(d, &stmt->body);
        perfect_in(d, &stmt->orelse);
        d->around = around;
        if (!is_prange(stmt)) continue;

        Stmt *rectangle = as_rectangle(cx, stmt, d->s->program->options.target);
        if (rectangle) {
            *stmt = *rectangle;
            mark_changed(d->s, d->function);
        }
        Block parts = distribute(d, stmt);
        if (parts.count) splice_block(cx, block, i, 1, parts);
        EACH(part, parts.count ? parts : ir_block_of(&stmt)) sink_loads(d, part);
        i += parts.count ? parts.count - 1 : 0;
    }
}

void perfect_nests(Scheduler *s, Function *function) {
    find_bounds(s->cx, function);
    perfect_in(&(Distributor){s, s->cx, function}, &function->body);
}
