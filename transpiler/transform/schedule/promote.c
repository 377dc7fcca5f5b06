// Turns the `range` loops that are provably independent into pranges.
//
//     for i in prange(1, n - 1):                              for i in prange(1, n - 1):
//         for j in range(1, m - 1):            becomes            for j in prange(1, m - 1):
//             b[i, j] = a[i, j - 1] + a[i, j + 1]                     b[i, j] = a[i, j - 1] + a[i, j + 1]
//
// An integer may be reduced, since that is exact. A float may be only where a prange around the loop already reduces
// it, so a sum that is written in order stays in order. Outside a prange, a loop that can fail must stop at its first
// error, so it is left as it is, unless the GPU can rehearse it.
#include "analysis/updates.h"
#include "transform/schedule/scheduler.h"

enum { HEAVY_COST = 32 }; // of an iteration for which the CPU's threads are worth their code, though it holds no loop

static const char USE_PRANGE[] = "if the iterations are independent, write prange";
static const char CAN_RAISE[] = "it can raise an error, and must stop at the first";

// Where some code stands.
typedef struct {
    bool in_prange;
    bool repeats;           // a serial loop is around it
    bool is_device_steered; // on the GPU, a launch from here would make the host wait
    const Stmt *wrapper;    // the `for` loop of which it is the whole body, or NULL
    Reductions reductions;  // of the prange around it
} Setting;

typedef struct {
    Scheduler *s;
    Context *cx;
    bool is_inner; // the loops in pranges are being promoted, and not those outside
    Function *function;
    Map mentions;
    Map host_values;  // the variables of which the host knows the value
    Map settings;     // from each function to the least free Setting of its calls
    Map unlaunched;   // the outermost loops that, as written, run in one GPU thread
    Map declined;     // from each loop that would not repay threads to the reason
    Map holders;      // the proposed loops that hold a prange of the user's
    Map rehearsals;   // from each proposed loop that can raise an error to its Rehearsal
    Map alternatives; // from each proposed loop around array operations to its copy, for calls with few iterations
    Block proposed;
    Pranges trace;
} Promoter;

static void note_serial(const Promoter *p, const Stmt *loop, const char *help, const char *why) {
    note_loop(p->cx, p->s->program, loop->span, NOTE_SERIAL, help, "It runs in order, since %s.", why);
}

typedef struct {
    Reduction reduction;
    int updates;
    bool fits;
} Updates;

static bool note_update(Stmt *stmt, void *data) {
    Updates *u = data;
    if (stmt->kind != STMT_ASSIGN || ir_place_var(stmt->exprs.items[0]) != u->reduction.var) return true;
    Combiner how = {0};
    u->fits &= stmt->exprs.items[0]->kind == EXPR_VAR && match_update(stmt, &how) &&
               (!extreme_may_wrap(stmt, how) || LAST(stmt->exprs)->checks);
    if (!u->updates++) u->reduction.how = how;
    u->fits &= combiner_join(&u->reduction.how, how);
    return true;
}

// Writes an integer variable's `if x > m: m = x` as `m = max(m, x)`, which can be a reduction.
static void spell_as_extreme(Stmt *stmt, Block *out, void *cx) {
    Stmt *update = stmt->kind == STMT_IF && !can_raise(ir_block_of(&stmt)) ? choice_as_update(cx, stmt) : NULL;
    bool fits = update && update->kind == STMT_ASSIGN && update->exprs.items[0]->kind == EXPR_VAR &&
                is_integer(update->exprs.items[0]->type);
    ir_extend(cx, out, fits ? ir_block_of(&update) : ir_block_of(&stmt));
}

// Finds the loop's reductions, and says whether they account for all the variables that outlive an iteration.
static bool reduce_shared_variables(const Promoter *p, Stmt *loop, Setting at, Reductions *found) {
    Context *cx = p->cx;
    Map inside = count_mentions(cx, loop->body), exposed = exposed_vars(cx, loop->body);
    EACH(entry, shared_variables(cx, loop, &p->mentions).entries) {
        Var *var = entry.value;
        Updates u = {{var}, .fits = is_number(var->type) && !var->addressed};
        ir_visit_stmts(loop->body, note_update, &u);
        bool is_reduction = u.fits && count_of(&inside, var) == 2 * (intptr_t)u.updates;
        bool is_free = is_integer(var->type) && var->type != T_BOOL;
        EACH(outer, at.reductions)
            if (outer.var == var) is_free = true, u.reduction = outer;

        if (is_reduction && is_free) {
            PUSH(&cx->arena, *found, u.reduction);
        } else if (is_reduction) {
            note_serial(p, loop, "write prange to let the terms be taken in any order",
                        arena_format(&cx->arena, "the order of the terms of '%s' can change its value", var->name));
            return false;
        } else {
            note_serial(p, loop,
                        is_float(var->type) && map_get_at(&exposed, var)
                            ? "if that is a reduction, such as a greatest value, write prange"
                            : NULL,
                        arena_format(&cx->arena, "'%s' outlives an iteration", var->name));
            return false;
        }
    }
    return true;
}

// Whether the loop stores down columns while the loop around it walks along their rows, so that the two may do better
// the other way round.
static bool walks_columns(Context *cx, Stmt *loop, const Stmt *wrapper) {
    enum { OWN = 1, OUTER = 2 };
    if (!wrapper) return false;
    Stmt *both[] = {loop, (Stmt *)wrapper};
    Sources sources = find_sources(cx, (Block){both, 2, 0}, loop->body);
    Exprs stores = find_stores(cx, loop->body);
    EACH(store, stores)
        if (sources_of(&sources, store) != (OWN | OUTER) || sources_of(&sources, LAST(store->args)) != OUTER)
            return false;
    return stores.count;
}

// Gives the reason not to promote a loop that is in no prange, or NULL.
static const char *why_not_outermost(const Promoter *p, Stmt *loop, Setting at) {
    if (is_for_gpu(p->s) && at.is_device_steered && at.repeats)
        return "the host would have to wait for the GPU to launch it";
    bool is_light = !has_long_loop(loop->body, is_tiny_loop) && (at.repeats || ir_cost(loop->body) < HEAVY_COST);
    if (!is_for_gpu(p->s) && is_light && !walks_columns(p->cx, loop, at.wrapper))
        return "it is too light for threads to be tried unasked";
    if (!(ir_block_effects(loop->body) & EFFECT_PARALLEL)) return NULL;
    bool joins = join_nest(p->cx, loop, &(Block){0}).axes.count > 1;
    return joins || holds_light_array_ops(p->s, loop) ? NULL : "the pranges inside it already take all the threads";
}

// On the CPU, a pass that only tests would cost about as much as threads gain.
static bool plan_for_errors(Promoter *p, Stmt *loop, Setting at, Reductions reductions) {
    if (!is_for_gpu(p->s) || p->function->is_cold || why_not_outermost(p, loop, at)) return false;
    Rehearsal *rehearsal = plan_rehearsal(p->s, p->function, loop, reductions);
    map_set_at(&p->cx->arena, &p->rehearsals, loop, rehearsal);
    return rehearsal;
}

static void propose(Promoter *p, Stmt *loop, Setting at) {
    if (loop->loop.remark && !loop->loop.shaped && (p->is_inner || !loop->loop.shares_updates))
        note_loop(p->cx, p->s->program, loop->span, NOTE_SERIAL,
                  "where you know that no element is shared, write prange(..., independent=True)", "%s",
                  loop->loop.remark);
    if (is_tiny_loop(loop) && !loop->loop.shaped) note_unrolled(p->cx, p->s->program, loop);
    if (loop->loop.remark || loop->loop.shaped || loop->loop.unroll || is_tiny_loop(loop)) return;

    Reductions reductions = {0};
    const char *why = NULL;
    if (ir_escapes_by(loop->body, STMT_BREAK) || ir_has(loop->body, STMT_RETURN)) {
        note_serial(p, loop, NULL, "it can end early");
        return;
    }
    bool may_tally = is_for_gpu(p->s) && at.in_prange;
    if (may_tally ? !has_only_atomic_updates(p->cx, loop->body) : has_outside_effects(p->cx, loop->body)) {
        note_serial(p, loop, USE_PRANGE, "it prints, calls C or uses an atomic");
        return;
    }
    if (!reduce_shared_variables(p, loop, at, &reductions)) return;
    if (!at.in_prange && can_raise(loop->body) && !plan_for_errors(p, loop, at, reductions)) {
        note_serial(p, loop, USE_PRANGE, CAN_RAISE);
    } else if (!at.in_prange && (why = why_not_outermost(p, loop, at))) {
        map_set_at(&p->cx->arena, &p->declined, loop, (void *)why);
    } else if (at.in_prange && !is_for_gpu(p->s) && reductions.count > at.reductions.count) {
        note_loop(p->cx, p->s->program, loop->span, NOTE_SIMD, NULL,
                  "It reduces integers, which the C compiler vectorises.");
    } else {
        loop->loop.reductions = reductions;
        PUSH(&p->cx->arena, p->proposed, loop);
        if (!(ir_block_effects(loop->body) & EFFECT_PARALLEL)) return;
        map_set_at(&p->cx->arena, &p->holders, loop, loop);
        if (!at.in_prange && join_nest(p->cx, loop, &(Block){0}).axes.count == 1)
            map_set_at(&p->cx->arena, &p->alternatives, loop, own_copy(p->cx, p->function, loop).items[0]);
    }
}

static bool is_host_value(const Promoter *p, const Expr *expr) {
    EACH(arg, expr->args)
        if (!is_host_value(p, arg)) return false;
    return expr->kind == EXPR_VAR ? map_get_at(&p->host_values, expr->var) != NULL
                                  : !(ir_expr_effects(expr) & EFFECT_READS);
}

// Finds the variables that no memory flows into, by data or by control, and says whether the set shrank.
static bool narrow_host_values(Promoter *p, Block block, bool is_steered) {
    bool shrank = false;
    EACH(stmt, block) {
        bool is_known = !is_steered && !(stmt->kind == STMT_FOR && stmt->loop.parallel);
        EACH(expr, stmt->exprs) is_known &= is_host_value(p, expr);
        Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        if (stmt->kind == STMT_FOR) var = stmt->loop.counter;
        if (var && !is_known && map_get_at(&p->host_values, var)) {
            map_set_at(&p->cx->arena, &p->host_values, var, NULL);
            shrank = true;
        }
        shrank |= narrow_host_values(p, stmt->body, !is_known);
        shrank |= narrow_host_values(p, stmt->orelse, !is_known);
    }
    return shrank;
}

static Setting setting_within(const Promoter *p, Stmt *stmt, Setting at) {
    if (is_prange(stmt) || (stmt->kind == STMT_FOR && stmt->loop.shares_updates && !p->is_inner))
        return (Setting){.in_prange = true, .reductions = stmt->loop.reductions};
    at.repeats |= stmt->kind != STMT_IF;
    at.wrapper = stmt->kind == STMT_FOR && stmt->body.count == 1 ? stmt : NULL;
    if (stmt->kind != STMT_IF && ir_block_effects(stmt->body) & EFFECT_PARALLEL) { // the host steers it already
        at.is_device_steered = false;
        return at;
    }
    EACH(expr, stmt->exprs) at.is_device_steered |= !is_host_value(p, expr);
    at.is_device_steered |=
        stmt->kind != STMT_IF && (can_leave(stmt->body, true) || ir_escapes_by(stmt->body, STMT_CONTINUE));
    return at;
}

typedef struct {
    Promoter *p;
    Setting at;
} Call;

static bool note_call(Expr *expr, void *data) {
    const Call *call = data;
    Promoter *p = call->p;
    if (expr->kind != EXPR_CALL) return true;
    Setting *known = map_get_at(&p->settings, expr->function);
    if (!known) map_set_at(&p->cx->arena, &p->settings, expr->function, known = NEW(&p->cx->arena, Setting));
    known->in_prange |= call->at.in_prange;
    known->repeats |= call->at.repeats;
    known->is_device_steered |= call->at.is_device_steered;
    EACH(arg, expr->args) known->is_device_steered |= !is_host_value(p, arg);
    return true;
}

// A call that launches must be a statement of its own, so a helper that is called inside an expression, or whose result
// a loop goes on with, keeps its loops as they are.
static void note_calls(Promoter *p, Stmt *stmt, Setting at) {
    Expr *whole = ir_called(stmt);
    bool stands_alone = whole && whole->function->effects & EFFECTS_ORDERED && (whole->type == T_VOID || !at.repeats);
    EACH(expr, stmt->exprs) {
        ir_visit_expr(expr, note_call, &(Call){p, expr == whole && stands_alone ? at : (Setting){.in_prange = true}});
    }
}

static void propose_in(Promoter *p, Block block, Setting at, bool in_own_prange) {
    EACH(stmt, block) {
        bool is_candidate = p->is_inner ? in_own_prange : !at.in_prange;
        if (stmt->kind == STMT_FOR && !stmt->loop.parallel && is_candidate) propose(p, stmt, at);
        if (stmt->kind == STMT_WHILE && is_candidate) note_serial(p, stmt, NULL, "a while loop has no known length");
        bool was_one_thread = is_for_gpu(p->s) && !at.in_prange && !at.repeats &&
                              !(ir_block_effects(ir_block_of(&stmt)) & EFFECT_PARALLEL);
        if (stmt->kind == STMT_FOR && was_one_thread && !p->is_inner)
            map_set_at(&p->cx->arena, &p->unlaunched, stmt, stmt);
        note_calls(p, stmt, at);
        Setting inside = stmt->body.count || stmt->orelse.count ? setting_within(p, stmt, at) : at;
        propose_in(p, stmt->body, inside, in_own_prange || is_prange(stmt));
        propose_in(p, stmt->orelse, inside, in_own_prange);
        // What follows a `return` that the GPU decides on is a branch of it.
        at.is_device_steered |= inside.is_device_steered && ir_has(ir_block_of(&stmt), STMT_RETURN);
    }
}

static void note_dependence(const Promoter *p, const Stmt *loop, Dependence found) {
    Context *cx = p->cx;
    if (found.is_unknown) {
        note_serial(p, loop, USE_PRANGE, "ndtc cannot follow all that it reads and writes");
        return;
    }
    const char *name = found.write->at.root->name, *verb = found.other->kind == ACCESS_READ ? "read" : "write";
    if (found.write->at.root->is_local)
        note_serial(p, loop, NULL, arena_format(&cx->arena, "it stores to the local array '%s'", name));
    else
        note_serial(p, loop, NULL,
                    arena_format(&cx->arena,
                                 "one iteration writes an element of '%s' on line %d that another may %s on line %d",
                                 name, span_line(found.write->span), verb, span_line(found.other->span)));
}

static bool demote(Stmt *stmt, void *proposed) {
    return !map_get_at(proposed, stmt) || make_serial(stmt, NULL);
}

// A loop that has come to be inside a prange is judged afresh.
static bool forget_refusal(Stmt *stmt, void *promoter) {
    Promoter *p = promoter;
    if (stmt->kind != STMT_FOR) return true;
    forget_notes(p->s->program, stmt->span, NOTE_SERIAL);
    map_set_at(&p->cx->arena, &p->declined, stmt, NULL);
    return true;
}

// Says whether the proposed loop can be a prange, and notes why.
static bool accept(Promoter *p, Stmt *loop) {
    Scheduler *s = p->s;
    Dependence found;
    Assumptions assumed = s->assumed;
    Accesses tallies = {0};
    if (!is_independent(s, p->trace, loop, &assumed, &found)) {
        if (is_for_gpu(s) && (p->is_inner || !map_get_at(&p->holders, loop)))
            tallies = find_tallies(s, p->trace, loop, p->is_inner ? ACCESS_ATOMIC : ACCESS_UPDATE, &assumed);
        if (!tallies.count) {
            note_dependence(p, loop, found);
            return false;
        }
    }
    const Rehearsal *rehearsal = map_get_at(&p->rehearsals, loop);
    if (rehearsal && !is_rehearsal_true(s, p->trace, loop, rehearsal, &assumed)) {
        note_serial(p, loop, USE_PRANGE, CAN_RAISE);
        return false;
    }

    s->assumed = assumed;
    loop->loop.is_inferred = true;
    make_tallies_atomic(p->cx, tallies);
    mark_changed(s, p->function);
    note_loop(p->cx, s->program, loop->span, NOTE_INDEPENDENT, NULL,
              tallies.count ? "Its iterations meet only in updates whose order is free, so it runs as a prange."
                            : "No iteration touches what another writes, so it runs as a prange.");
    return true;
}

// Settles each proposal. Outside pranges, a loop that is promoted takes the place of all that it holds.
static void decide_in(Promoter *p, Block block, Map *proposed) {
    EACH(stmt, block) {
        bool is_proposed = map_get_at(proposed, stmt), is_accepted = is_proposed && accept(p, stmt);
        if (is_accepted && !p->is_inner) {
            ir_visit_stmts(stmt->body, demote, proposed);
            ir_visit_stmts(stmt->body, forget_refusal, p);
            continue;
        }
        if (is_proposed && !is_accepted) demote(stmt, proposed);
        decide_in(p, stmt->body, proposed);
        decide_in(p, stmt->orelse, proposed);
        if (map_get_at(&p->unlaunched, stmt) && ir_block_effects(stmt->body) & EFFECT_PARALLEL)
            spare_small_launches(p->cx, p->function, stmt);
    }
}

static void finish_if_promoted(Stmt *stmt, Block *out, void *promoter) {
    const Promoter *p = promoter;
    Stmt *alternative = is_prange(stmt) ? map_get_at(&p->alternatives, stmt) : NULL;
    if (alternative) out = unless_few_iterations(p->s, out, alternative);
    const Rehearsal *rehearsal = is_prange(stmt) ? map_get_at(&p->rehearsals, stmt) : NULL;
    if (rehearsal)
        add_rehearsal(p->s, out, stmt, rehearsal);
    else
        PUSH(&p->cx->arena, *out, stmt);
}

static Setting setting_of(const Promoter *p, const Function *function) {
    const Setting *known = map_get_at(&p->settings, function);
    return known ? *known : (Setting){.in_prange = function != p->s->kernel};
}

// Says of each declined loop whether it could be a prange at all.
static void explain_declined(Promoter *p) {
    Block loops = {0};
    EACH(entry, p->declined.entries)
        if (entry.value && !p->s->program->is_quiet) PUSH(&p->cx->arena, loops, (Stmt *)entry.key);
    if (!loops.count) return;
    EACH(loop, loops) loop->loop.parallel = true;
    Pranges trace = trace_kernel(p->s);
    EACH(loop, loops) {
        Dependence found;
        Assumptions assumed = p->s->assumed;
        if (is_independent(p->s, trace, loop, &assumed, &found))
            note_serial(p, loop, "its iterations are independent, so write prange if they are many",
                        map_get_at(&p->declined, loop));
        else
            note_dependence(p, loop, found);
    }
    EACH(loop, loops) loop->loop.parallel = false;
}

static void promote(Scheduler *s, bool is_inner) {
    Context *cx = s->cx;
    Promoter p = {s, cx, is_inner};
    for (int i = s->functions.count - 1; i >= 0; i--) {
        Function *function = p.function = s->functions.items[i];
        if (function != s->kernel && !map_get_at(&p.settings, function)) continue; // it has been inlined everywhere
        Setting at = setting_of(&p, function);
        map_set_at(&cx->arena, &s->repeated, function, at.repeats && !at.in_prange ? function : NULL);
        if (is_for_gpu(s)) function->body = ir_rewrite(cx, function->body, spell_as_extreme, cx);
        p.mentions = count_in_function(cx, function);
        p.host_values = ir_mentioned_vars(cx, function->body);
        while (is_for_gpu(s) && narrow_host_values(&p, function->body, false)) continue;
        propose_in(&p, function->body, at, false);
    }

    Map proposed = {0};
    EACH(loop, p.proposed) {
        loop->loop.parallel = true;
        map_set_at(&cx->arena, &proposed, loop, loop);
    }
    if (p.proposed.count) {
        p.trace = trace_kernel(s);
        EACH(function, s->functions) decide_in(&p, (p.function = function)->body, &proposed);
    }
    explain_declined(&p);
    EACH(function, p.rehearsals.entries.count || p.alternatives.entries.count ? s->functions : (Functions){0})
        function->body = ir_rewrite(cx, function->body, finish_if_promoted, &p);
}

void promote_outer_loops(Scheduler *s) {
    promote(s, false);
}

void promote_inner_loops(Scheduler *s) {
    promote(s, true);
}
