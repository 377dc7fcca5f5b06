// Loop interchange: moves a serial loop inside the pranges that it holds.
//
//     for k in range(d):                                    for j in prange(m):
//         scale = a[i, k]                    becomes            for k in range(d):
//         for j in prange(m):                                       scale = a[i, k]
//             c[i, j] += scale * b[k, j]                            c[i, j] += scale * b[k, j]
//
// That is right if the pranges are still independent with the whole serial loop inside them. The GPU always gains,
// since more of the nest joins its grid. The CPU already walks the pranges in SIMD, so it gains only from reuse or
// locality.
#include "transform/schedule/scheduler.h"

typedef struct {
    Scheduler *s;
    Function *function;
    Block around; // the pranges around the statement
} Interchanger;

// Whether the statement only sets a variable, so that it may be repeated in an inner loop.
static bool may_sink(const Stmt *stmt, const Map *assignments) {
    const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    return place && place->kind == EXPR_VAR && !ir_lives_in_memory(place->var) &&
           count_of(assignments, place->var) == 1 &&
           !(ir_expr_effects(LAST(stmt->exprs)) & (EFFECTS_ORDERED | EFFECT_LOOPS));
}

// Finds the pranges that each end the body of the last, and gives the body with them all taken out. A statement that
// none of the loops' counters flow into goes to `hoisted`, since a bound may need it.
static Block find_pranges(Context *cx, Stmt *serial, Block *pranges, Block *hoisted) {
    Map changing = count_assignments(cx, ir_block_of(&serial));
    Block sunk = {0};
    for (Block body = serial->body;; body = LAST(body)->body) {
        Stmt *last = body.count ? LAST(body) : NULL;
        bool joins = last && is_prange(last) && !last->loop.reductions.count && !last->loop.privates.count;
        EACH(stmt, body) joins = joins && (stmt == last || may_sink(stmt, &changing));
        Block own = {0}, outside = {0};
        Map varying = {0};
        map_update_at(&cx->arena, &varying, &changing);
        EACH(stmt, body) {
            if (!joins || stmt == last) break;
            bool stays_out = is_invariant(LAST(stmt->exprs), &varying);
            if (stays_out) map_set_at(&cx->arena, &varying, stmt->exprs.items[0]->var, NULL);
            ir_extend(cx, stays_out ? &outside : &own, ir_block_of(&stmt));
        }
        EACH(bound, joins ? last->exprs : NO_EXPRS) joins &= is_invariant(bound, &varying);
        ir_extend(cx, &sunk, joins ? own : body);
        if (!joins) return sunk;
        changing = varying;
        ir_extend(cx, hoisted, outside);
        PUSH(&cx->arena, *pranges, last);
    }
}

enum { DEPTH = 1, INNERMOST = 2 }; // the bits of the serial loop and of the last prange in a SourceSet

// Whether all that the body does is under a test that the innermost prange does not change, as when a product skips the
// zeros of a sparse factor. As written, such a test skips a whole row.
static bool skips_rows(const Sources *sources, Block body) {
    EACH(stmt, body)
        if (stmt != LAST(body) && ir_block_effects(ir_block_of(&stmt)) & EFFECT_WRITES) return false;
    const Stmt *last = body.count ? LAST(body) : NULL;
    return last && last->kind == STMT_IF && !last->orelse.count &&
           ir_expr_effects(last->exprs.items[0]) & EFFECT_READS &&
           !(sources_of(sources, last->exprs.items[0]) & INNERMOST);
}

// Builds the test of whether the accesses lie closer along the serial loop than along the prange. As written, a few
// rows are a few streams, which do well enough.
static Expr *suits_rows(Context *cx, const Sources *sources, Exprs accesses, const Stmt *prange) {
    enum { FEWEST_ROWS = 8 };
    Expr *is_closer =
        ir_binary(cx, OP_LT, stride_cost(cx, sources, accesses, 0), stride_cost(cx, sources, accesses, 1));
    Expr *rows = ir_copy_expr(cx, ir_apply(cx, MEANS_RANGE_COUNT, T_I64, prange->exprs), NULL);
    if (is_closer->kind == EXPR_CONST || !is_invariant(rows, &sources->changing)) return is_closer;
    return ir_and(cx, is_closer, ir_binary(cx, OP_GE, rows, ir_i64(cx, FEWEST_ROWS)));
}

// Builds the test of whether the CPU gains, which may be a constant. It does if the serial loop updates elements that
// stay put, and one of these holds: nothing else moves either, the loads are those of a product, or the serial loop is
// the one that walks along rows. Where the stores move too, it gains if the strides show that last.
static Expr *gain_on_cpu(const Interchanger *in, Stmt *serial, Block pranges, Block body) {
    Context *cx = in->s->cx;
    Block loops = {0};
    PUSH(&cx->arena, loops, serial);
    PUSH(&cx->arena, loops, LAST(pranges));
    ir_extend(cx, &loops, (Block){pranges.items, pranges.count - 1, 0});
    ir_extend(cx, &loops, in->around);
    Sources sources = find_sources(cx, loops, body);
    Map assigned = ir_assigned_vars(cx, serial->body); // the test comes before what the interchange hoists
    map_update_at(&cx->arena, &sources.changing, &assigned);
    SourceSet with_innermost = 0, without = 0;
    Exprs crossing = {0};
    bool moves = false, walks_rows = true, stores_move = false;
    EACH(store, find_stores(cx, body)) stores_move |= sources_of(&sources, store) & DEPTH;
    EACH(access, find_elements(cx, body)) {
        SourceSet own = sources_of(&sources, access);
        if (!(own & DEPTH)) continue;
        moves = true;
        *(own & INNERMOST ? &with_innermost : &without) |= own;
        if (!(own & INNERMOST)) continue;
        walks_rows &= (sources_of(&sources, LAST(access->args)) & (DEPTH | INNERMOST)) == DEPTH;
        PUSH(&cx->arena, crossing, access);
    }

    if (stores_move && walks_rows && crossing.count && !(ir_block_effects(body) & EFFECT_LOOPS))
        return suits_rows(cx, &sources, crossing, LAST(pranges));
    bool gains = moves ? with_innermost && (walks_rows || (without & ~with_innermost && !skips_rows(&sources, body)))
                       : !(ir_block_effects(body) & (EFFECT_LOOPS | EFFECT_SCALAR));
    return ir_int(cx, T_BOOL, gains && !stores_move);
}

// Tries the interchange in place, and adds to `out` what must come before the nest.
static void interchange(Interchanger *in, Stmt *serial, Block *out) {
    Scheduler *s = in->s;
    Context *cx = s->cx;
    Block pranges = {0}, hoisted = {0};
    if (serial->loop.remark || serial->loop.shaped || serial->loop.unroll) return;
    Block body = find_pranges(cx, serial, &pranges, &hoisted);
    if (!pranges.count || can_raise(ir_block_of(&serial)) || ir_escapes_by(body, STMT_BREAK) ||
        has_outside_effects(cx, serial->body))
        return;
    Map mentions = count_in_function(cx, in->function), changing = ir_assigned_vars(cx, serial->body);
    EACH(bound, serial->exprs)
        if (!is_invariant(bound, &changing)) return;
    if (shared_variables(cx, serial, &mentions).entries.count) return;
    Expr *gains = is_for_gpu(s) ? ir_int(cx, T_BOOL, true) : gain_on_cpu(in, serial, pranges, body);
    if (ir_is_int(gains, 0)) return;
    Block as_written = gains->kind == EXPR_CONST ? (Block){0} : own_copy(cx, in->function, serial);

    Stmt original = *serial, *inner = NEW(&cx->arena, Stmt);
    *inner = original;
    inner->body = body;
    Block moved = {0};
    for (int level = pranges.count - 1; level >= 0; level--) {
        Stmt *outer = level ? NEW(&cx->arena, Stmt) : serial;
        *outer = *pranges.items[level];
        outer->body = (Block){0};
        PUSH(&cx->arena, outer->body, inner);
        inner = outer;
        if (level) PUSH(&cx->arena, moved, outer);
    }

    // The trace must see the hoisted statements too, so an `if` that always holds stands in for the loop meanwhile.
    Stmt nest = *serial, *holder = NEW(&cx->arena, Stmt);
    *holder = nest;
    PUSH(&cx->arena, moved, holder);
    *serial = (Stmt){STMT_IF, nest.span, EXPRS(cx, ir_int(cx, T_BOOL, true))};
    ir_extend(cx, &serial->body, hoisted);
    PUSH(&cx->arena, serial->body, holder);

    Block tried = serial->body;
    Pranges trace = trace_kernel(s);
    Assumptions assumed = s->assumed;
    bool is_legal = true;
    EACH(loop, moved) is_legal = is_legal && is_independent(s, trace, loop, &assumed, NULL);
    *serial = is_legal ? nest : original;
    if (!is_legal) return;
    s->assumed = assumed;
    if (as_written.count)
        *serial = (Stmt){STMT_IF, nest.span, EXPRS(cx, gains), tried, as_written};
    else
        ir_extend(cx, out, hoisted);
    mark_changed(s, in->function);
    note_loop(cx, s->program, original.span, NOTE_INTERCHANGED, NULL, "It has moved inside the loop on line %d%s.",
              span_line(LAST(pranges)->span), as_written.count ? ", in calls whose strides favour that" : "");
}

static void interchange_in(Interchanger *in, Block *block) {
    for (int i = 0; i < block->count; i++) {
        Stmt *stmt = block->items[i];
        bool is_parallel = is_prange(stmt);
        if (is_parallel) PUSH(&in->s->cx->arena, in->around, stmt);
        interchange_in(in, &stmt->body);
        interchange_in(in, &stmt->orelse);
        in->around.count -= is_parallel;

        Block hoisted = {0};
        if (stmt->kind == STMT_FOR && !is_parallel) interchange(in, stmt, &hoisted);
        splice_block(in->s->cx, block, i, 0, hoisted);
        i += hoisted.count;
    }
}

void interchange_loops(Scheduler *s, Function *function) {
    interchange_in(&(Interchanger){s, function}, &function->body);
}
