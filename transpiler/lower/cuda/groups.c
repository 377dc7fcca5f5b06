// Gives each iteration of a prange a group of GPU threads, where it walks along a row of its own.
//
//     for i in prange(n):                              i = this group's row
//         for j in prange(m): total += x[i, j]    to   for j in range(threadIdx.x, m, blockDim.x): partial += x[i, j]
//         y[i] = total                                 total += the group's partials
//                                                      if threadIdx.x == 0: y[i] = total
//
// The threads split each inner prange, and run a serial loop along the row in relay. They all repeat the rest.
#include "lower/passes.h"

enum { SHORTEST_RELAY = 64, SHORTEST_STORED_RELAY = 16 };

typedef struct {
    Lowerer *l;
    Context *cx;
    const Nest *nest;
    Map changing, mentions;

    const Stmt *walker; // the first inner prange that walks a row which belongs to one outer iteration
    bool possible;
    bool is_asked;     // the user wrote an inner prange
    bool repeats_loop; // every thread of a group would run the same long loop
    bool may_fail, may_relay, relay_stores;
    Map relays;            // from each serial loop that runs in relay to its OrderedParts
    Expr *is_along_memory; // a test of whether the strides suit the first of those
} Grouping;

typedef struct {
    Sources sources;  // of the inner prange, then the nest's last axis, then its others
    const Var *outer; // the counter of that last axis
    bool is_ragged, found;
} RowWalk;

static bool find_row_walk(Expr *expr, void *data) {
    RowWalk *walk = data;
    if (expr->kind != EXPR_ELEMENT && expr->kind != EXPR_AT) return true;
    const Expr *last = LAST(expr->args);
    bool is_own_row = walk->is_ragged || sources_of(&walk->sources, expr) > 1;
    bool is_coalesced = expr->kind == EXPR_ELEMENT && mentions_var(last, walk->outer);
    walk->found |= is_own_row && sources_of(&walk->sources, last) & 1 && !is_coalesced;
    return true;
}

static Sources sources_within(const Grouping *g, Stmt *inner) {
    Context *cx = g->cx;
    Block loops = {0};
    PUSH(&cx->arena, loops, inner);
    PUSH(&cx->arena, loops, LAST(g->nest->axes));
    ir_extend(cx, &loops, (Block){g->nest->axes.items, g->nest->axes.count - 1, 0});
    return find_sources(cx, loops, g->nest->body);
}

// Whether the inner prange is worth a group: it walks along a row that is the outer iteration's own, or holds a loop.
static bool walks_row(const Grouping *g, Stmt *inner) {
    RowWalk walk = {sources_within(g, inner), LAST(g->nest->axes)->loop.counter,
                    .is_ragged = !is_invariant(LOOP_START(inner), &g->changing)};

    ir_visit_exprs(inner->body, find_row_walk, &walk);
    return walk.found || (ir_has(inner->body, STMT_FOR) && !is_invariant(LOOP_STOP(inner), &g->changing));
}

static bool is_reduced(Reductions reductions, const Var *var) {
    EACH(reduction, reductions)
        if (reduction.var == var) return true;
    return false;
}

// Lists the loop as a relay if it can be one, and if with a thread for each row, none of its accesses would coalesce.
static bool add_relay(Grouping *g, Stmt *loop) {
    enum { INNER = 1, OUTER = 2 };
    Context *cx = g->cx;
    if (!g->may_relay || loop->kind != STMT_FOR ||
        (constant_trips(loop) >= 0 && constant_trips(loop) < SHORTEST_STORED_RELAY) ||
        (ir_block_effects(loop->body) & EFFECT_WRITES && !loop->loop.has_own_elements))
        return false;
    EACH(bound, loop->exprs)
        if (!is_invariant(bound, &g->changing)) return false;
    OrderedParts *parts = find_ordered_parts(cx, loop, &g->mentions);
    if (!parts) return false;
    EACH(entry, ir_assigned_vars(cx, loop->body).entries)
        if (is_reduced(g->nest->reductions, entry.key)) return false;

    Sources sources = sources_within(g, loop);
    Exprs walking = {0};
    EACH(access, find_elements(cx, loop->body)) {
        if ((sources_of(&sources, access) & (INNER | OUTER)) != (INNER | OUTER)) continue;
        if ((sources_of(&sources, LAST(access->args)) & (INNER | OUTER)) != INNER) return false;
        PUSH(&cx->arena, walking, access);
    }
    if (!walking.count) return false;
    if (!g->is_along_memory)
        g->is_along_memory =
            ir_binary(cx, OP_LE, stride_cost(cx, &sources, walking, 0), stride_cost(cx, &sources, walking, 1));
    map_set_at(&cx->arena, &g->relays, loop, parts);
    g->relay_stores |= loop->loop.has_own_elements;
    return true;
}

// Outside the inner pranges and the relays every thread of a group runs the same code, so that must be harmless to
// repeat.
static bool judge_grouping(Stmt *stmt, void *data) {
    Grouping *g = data;
    if (is_prange(stmt)) {
        if (!g->walker && walks_row(g, stmt)) g->walker = stmt;
        g->is_asked |= !stmt->loop.is_inferred;
        return false;
    }
    if (add_relay(g, stmt)) return false;
    bool loops = stmt->kind == STMT_WHILE || (stmt->kind == STMT_FOR && !is_short_loop(stmt));
    g->repeats_loop |= loops && !(ir_block_effects(stmt->body) & EFFECT_PARALLEL);
    EACH(expr, stmt->exprs) g->possible &= !(ir_expr_effects(expr) & EFFECT_WRITES);
    const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    g->possible &= !var || !ir_lives_in_memory(var);
    return true;
}

// A thread that fails leaves the kernel, and the others of its group follow it once they next meet.
static void synchronize_group(const Grouping *g, Block *out, Span span) {
    Context *cx = g->cx;
    if (!g->may_fail) {
        ir_add(cx, out, STMT_EVAL, span,
               EXPRS(cx, ir_support_call(cx, "ndt_group_sync", T_VOID, EFFECT_WRITES, NO_EXPRS)));
        return;
    }
    Expr *is_whole =
        ir_let(cx, out, span, "is_whole", ir_support_call(cx, "ndt_group_is_whole", T_BOOL, EFFECT_WRITES, NO_EXPRS));
    ir_add(cx, &ir_if(cx, out, span, ir_unary(cx, OP_NOT, is_whole))->body, STMT_RETURN, span, NO_EXPRS);
}

// Splits an inner prange among the threads of a group, and combines their partial results after it.
static void split_inner(const Grouping *g, Block *out, Stmt *loop) {
    Context *cx = g->cx;
    Map partials = {0};
    Block after = {0};
    EACH(reduction, loop->loop.reductions) {
        if (is_reduced(g->nest->reductions, reduction.var)) continue; // each thread keeps its share to the end
        Expr *partial = ir_let(cx, out, loop->span, arena_format(&cx->arena, "%s_partial", reduction.var->name),
                               reduction_identity(cx, reduction));
        map_set_at(&cx->arena, &partials, reduction.var, partial);
        Expr *total = ir_var(cx, reduction.var),
             *all = ir_let(cx, &after, loop->span, "combined",
                           reduce_across(g->l, loop->span, "group", reduction, partial));
        add_partial(cx, &after, loop->span, reduction, total, all);
    }

    Stmt *split = ir_copy_block(cx, ir_block_of(&loop), &partials).items[0];
    int count = iterations_per_thread(cx, split->body, false, &g->changing);
    Expr *width = launch_x(cx, BLOCK_SIZE), *reach = ir_binary(cx, OP_MUL, ir_i64(cx, count), width);
    Expr *first = ir_var(cx, ir_rename(cx, &(Map){0}, split->loop.counter));
    first->var->name = "batch";
    Stmt *batches =
        ir_for(cx, out, loop->span, first->var, ir_binary(cx, OP_ADD, LOOP_START(split), launch_x(cx, THREAD_INDEX)),
               LOOP_STOP(split), reach);
    batches->loop.shaped = true;
    Expr *stop = ir_apply(cx, MEANS_MIN, T_I64, EXPRS(cx, ir_binary(cx, OP_ADD, first, reach), LOOP_STOP(split)));
    split->exprs = EXPRS(cx, first, ir_let(cx, &batches->body, loop->span, "batch_stop", stop), width);
    split->loop.parallel = false;
    add_thread_loop(g->l, &batches->body, split, count, NULL);
    if (g->may_fail && after.count) synchronize_group(g, out, loop->span);
    note_loop(cx, g->l->program, loop->span, NOTE_GROUPED, NULL,
              "Part of a warp, or a whole block, shares its iterations.");
    ir_extend(cx, out, after);
}

static Block share_in_group(const Grouping *g, Block block) {
    Context *cx = g->cx;
    Block out = {0};
    EACH(stmt, block) {
        const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        const OrderedParts *parts = map_get_at(&g->relays, stmt);
        bool writes = (stmt->kind == STMT_ASSIGN || is_prange(stmt) || parts) &&
                      ir_block_effects(ir_block_of(&stmt)) & EFFECT_WRITES;
        if (writes) synchronize_group(g, &out, stmt->span);
        if (is_prange(stmt)) {
            split_inner(g, &out, stmt);
        } else if (parts) {
            run_in_relay(g->l, &out, stmt, parts);
        } else if (writes || (var && is_reduced(g->nest->reductions, var))) {
            Stmt *once = ir_if(cx, &out, stmt->span, ir_binary(cx, OP_EQ, launch_x(cx, THREAD_INDEX), ir_i64(cx, 0)));
            PUSH(&cx->arena, once->body, stmt);
        } else {
            stmt->body = share_in_group(g, stmt->body);
            stmt->orelse = share_in_group(g, stmt->orelse);
            PUSH(&cx->arena, out, stmt);
        }
        if (writes) synchronize_group(g, &out, stmt->span);
    }
    return out;
}

// Judges the nest, and says whether groups can run it.
static bool start_grouping(Grouping *g, Lowerer *l, const Nest *nest, bool may_relay) {
    Context *cx = l->cx;
    *g = (Grouping){l,
                    cx,
                    nest,
                    nest_sources(cx, nest).changing,
                    count_mentions(cx, nest->body),
                    .possible = !makes_local_array(nest->body),
                    .may_relay = may_relay};
    g->may_fail = ir_block_has_check(nest->body) || ir_block_effects(nest->body) & EFFECT_FAILS;
    ir_visit_stmts(nest->body, judge_grouping, g);
    return g->possible && (g->is_asked || !g->repeats_loop);
}

static Expr *length_of(const Grouping *g, const Stmt *loop) {
    Expr *length = ir_binary(g->cx, OP_SUB, LOOP_STOP(loop), LOOP_START(loop));
    return is_invariant(length, &g->changing) ? ir_copy_expr(g->cx, length, NULL) : ir_i64(g->cx, -1);
}

Expr *suits_relays(Lowerer *l, const Nest *nest) {
    Grouping g;
    if (!start_grouping(&g, l, nest, true) || !g.relays.entries.count) return NULL;
    // One thread's loads along a row mostly hit the cache, but each of its stores takes a transaction.
    Expr *shortest = ir_i64(l->cx, g.relay_stores ? SHORTEST_STORED_RELAY : SHORTEST_RELAY);
    return ir_and(l->cx, ir_binary(l->cx, OP_GE, length_of(&g, g.relays.entries.items[0].key), shortest),
                  g.is_along_memory);
}

Expr *share_among_groups(Lowerer *l, Nest *nest, GridOptions options) {
    Context *cx = l->cx;
    Grouping g;
    if (!start_grouping(&g, l, nest, options.has_relays) || !(g.walker || options.has_relays)) return NULL;
    Exprs args = EXPRS(cx, nest_space(cx, nest), ir_int(cx, T_I32, nest->axes.count));
    if (!options.has_relays) PUSH(&cx->arena, args, length_of(&g, g.walker));
    PUSH(&cx->arena, args, options.most_blocks);
    nest->body = share_in_group(&g, nest->body);
    const char *plan = options.has_relays ? "ndt_plan_relays" : "ndt_plan_groups";
    return ir_support_call(cx, plan, type_support(cx, "ndt_grid"), 0, args);
}
