// Marks the serial loops in a prange that store along a row, and that only their variables keep in order. A group of
// GPU threads may then share their loads and stores.
//
//     for j in range(m):
//         y[i, j] = exp(x[i, j])       No iteration touches an element that another writes, though each needs the
//         total += y[i, j]             `total` of the last.
#include "transform/ordered.h"
#include "transform/schedule/scheduler.h"

static bool stores_along_row(Context *cx, Stmt *loop) {
    Sources sources = find_sources(cx, ir_block_of(&loop), loop->body);
    EACH(store, find_stores(cx, loop->body))
        if (store->args.count > 2 && sources_of(&sources, LAST(store->args))) return true;
    return false;
}

static void mark_in(Scheduler *s, Function *function, const Map *mentions, Block block, bool in_prange) {
    EACH(stmt, block) {
        mark_in(s, function, mentions, stmt->body, in_prange || is_prange(stmt));
        mark_in(s, function, mentions, stmt->orelse, in_prange);
        if (!in_prange || stmt->kind != STMT_FOR || !stores_along_row(s->cx, stmt) ||
            !find_ordered_parts(s->cx, stmt, mentions) || has_outside_effects(s->cx, stmt->body))
            continue;
        stmt->loop.parallel = true; // so that the trace lists its accesses
        stmt->loop.has_own_elements = is_independent(s, trace_kernel(s), stmt, &s->assumed, NULL);
        stmt->loop.parallel = false;
        if (stmt->loop.has_own_elements) mark_changed(s, function);
    }
}

void find_own_elements(Scheduler *s, Function *function) {
    Map mentions = count_in_function(s->cx, function);
    mark_in(s, function, &mentions, function->body, false);
}
