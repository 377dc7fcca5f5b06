// Turns the `range` loops that are provably independent into pranges.
//
//     for i in prange(1, n - 1):                              for i in prange(1, n - 1):
//         for j in range(1, m - 1):            becomes            for j in prange(1, m - 1):
//             b[i, j] = a[i, j - 1] + a[i, j + 1]                     b[i, j] = a[i, j - 1] + a[i, j + 1]
//
// An integer may be reduced, since that is exact. A float may be only where a prange around the loop already reduces
// it, so a sum that is written in order stays in order. Outside a prange, a loop that can fail is left as it is, since
// it must stop at its first error.
#include "analysis/updates.h"
#include "transform/schedule/scheduler.h"

enum {
    HEAVY_COST = 32, // of an iteration for which the CPU's threads are worth their code, though it holds no loop
    LEAST_NESTED_COST = 1024,  // of a nest that is run again and again, for it to gain from being cut into tiles
    LEAST_LAUNCHED_COST = 128, // of a loop that one GPU thread would take as long over as its launch takes
};

static const char USE_PRANGE[] = "if the iterations are independent, write prange";

// Where some code stands.
typedef struct {
    bool in_prange;
    bool repeats;           // a serial loop is around it
    bool is_device_steered; // on the GPU, a launch from here would make the host wait
    Reductions reductions;  // of the prange around it
} Setting;

typedef struct {
    Scheduler *s;
    Context *cx;
    bool is_inner; // the loops in pranges are being promoted, and not those outside
    Function *function;
    Map mentions;
    Map host_values; // the variables of which the host knows the value
    Map settings;    // from each function to the least free Setting of its calls
    Map unlaunched;  // the outermost loops that, as written, run in one GPU thread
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
    u->fits &= stmt->exprs.items[0]->kind == EXPR_VAR && match_update(stmt, &how);
    if (!u->updates++) u->reduction.how = how;
    u->fits &= combiner_join(&u->reduction.how, how);
    return true;
}

// Finds the loop's reductions, and says whether they account for all the variables that outlive an iteration.
static bool reduce_shared_variables(const Promoter *p, Stmt *loop, Setting at, Reductions *found) {
    Context *cx = p->cx;
    Map inside = count_mentions(cx, loop->body);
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
            note_serial(p, loop, "if that is a reduction, such as a greatest value, write prange",
                        arena_format(&cx->arena, "'%s' outlives an iteration", var->name));
            return false;
        }
    }
    return true;
}

static bool find_long_loop(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_WHILE || (stmt->kind == STMT_FOR && !is_tiny_loop(stmt));
    return true;
}

static bool is_nest(const Stmt *loop) {
    bool found = false;
    ir_visit_stmts(loop->body, find_long_loop, &found);
    return found;
}

// Gives the reason not to promote a loop that is in no prange, or NULL.
static const char *why_not_outermost(const Promoter *p, Stmt *loop, Setting at) {
    if (can_raise(loop->body)) return "it can raise an error, and must stop at the first";
    if (is_for_gpu(p->s) && at.is_device_steered && at.repeats)
        return "the host would have to wait for the GPU to launch it";
    if (!is_for_gpu(p->s) && !is_nest(loop) && (at.repeats || ir_cost(loop->body) < HEAVY_COST))
        return "it is too light for threads to be tried unasked";
    if (!(ir_block_effects(loop->body) & EFFECT_PARALLEL)) return NULL;
    bool joins = join_nest(p->cx, loop, &(Block){0}).axes.count > 1;
    return joins ? NULL : "the pranges inside it already take all the threads";
}

static void propose(Promoter *p, Stmt *loop, Setting at) {
    if (loop->loop.remark && (p->is_inner || !loop->loop.shares_updates))
        note_loop(p->cx, p->s->program, loop->span, NOTE_SERIAL,
                  "where you know that no element is shared, write prange(..., independent=True)", "%s",
                  loop->loop.remark);
    if (loop->loop.remark || loop->loop.shaped || loop->loop.unroll || is_tiny_loop(loop)) return;

    Reductions reductions = {0};
    const char *why = NULL;
    if (ir_escapes_by(loop->body, STMT_BREAK) || ir_has(loop->body, STMT_RETURN)) {
        note_serial(p, loop, NULL, "it can end early");
    } else if (has_outside_effects(p->cx, loop->body)) {
        note_serial(p, loop, USE_PRANGE, "it prints, calls C or uses an atomic");
    } else if (!reduce_shared_variables(p, loop, at, &reductions)) {
        return;
    } else if (!at.in_prange && (why = why_not_outermost(p, loop, at))) {
        note_serial(p, loop, ir_block_effects(loop->body) & EFFECT_PARALLEL ? NULL : USE_PRANGE, why);
    } else if (at.in_prange && !is_for_gpu(p->s) && reductions.count > at.reductions.count) {
        return; // the C compiler vectorises an integer's reduction by itself
    } else {
        loop->loop.reductions = reductions;
        PUSH(&p->cx->arena, p->proposed, loop);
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

static bool make_serial(Stmt *stmt, void *unused) {
    (void)unused;
    if (stmt->kind != STMT_FOR) return true;
    stmt->loop.parallel = false;
    stmt->loop.reductions = (Reductions){0};
    return true;
}

static bool demote(Stmt *stmt, void *proposed) {
    return !map_get_at(proposed, stmt) || make_serial(stmt, NULL);
}

// Copies a statement with no pranges in it, and with variables of its own for those that nothing else mentions.
static Block serial_copy(const Promoter *p, Stmt *stmt) {
    Context *cx = p->cx;
    Map renamed = {0}, inside = count_mentions(cx, ir_block_of(&stmt)), mentions = count_in_function(cx, p->function);
    EACH(entry, ir_assigned_vars(cx, ir_block_of(&stmt)).entries)
        if (count_of(&inside, entry.key) == count_of(&mentions, entry.key)) ir_rename(cx, &renamed, entry.value);
    Block copy = ir_copy_block(cx, ir_block_of(&stmt), &renamed);
    ir_visit_stmts(copy, make_serial, NULL);
    return copy;
}

// Makes the loop run `plain` in its place where `cost` is less than that.
static void keep_plain_copy(Context *cx, Stmt *loop, Block plain, Expr *cost, int least) {
    Block choice = {0};
    Stmt *test = ir_if(cx, &choice, loop->span, ir_binary(cx, OP_LT, cost, ir_int(cx, T_F64, least)));
    test->body = plain;
    PUSH(&cx->arena, test->orelse, NEW(&cx->arena, Stmt));
    *LAST(test->orelse) = *loop;
    *loop = *test;
}

// A small nest in a time loop would spend longer on finding its tiles than on its work.
static void spare_small_nest(const Promoter *p, Stmt *loop) {
    bool is_hidden = false;
    Expr *cost = typical_cost(p->cx, (Block){0}, ir_block_of(&loop), &is_hidden);
    if (is_hidden || cost->kind == EXPR_CONST) return;
    Block plain = serial_copy(p, loop);
    ir_leave_plain(plain);
    keep_plain_copy(p->cx, loop, plain, cost, LEAST_NESTED_COST);
}

// Sums the typical costs of the pranges in the block, which the loops `around` repeat. Sets `is_hidden` as that does.
static Expr *cost_of_launches(Context *cx, Block around, Block block, bool *is_hidden) {
    Expr *sum = ir_real(cx, T_F64, 0);
    EACH(stmt, block) {
        if (!(ir_block_effects(ir_block_of(&stmt)) & EFFECT_PARALLEL)) continue;
        bool is_own_hidden = !is_prange(stmt) && !stmt->body.count && !stmt->orelse.count;
        Block inside = {0};
        ir_extend(cx, &inside, around);
        if (stmt->kind == STMT_FOR) PUSH(&cx->arena, inside, stmt);
        Block both = {0};
        ir_extend(cx, &both, stmt->body);
        ir_extend(cx, &both, stmt->orelse);
        Expr *own = is_prange(stmt) ? typical_cost(cx, around, ir_block_of(&stmt), &is_own_hidden)
                                    : cost_of_launches(cx, inside, both, is_hidden);
        *is_hidden |= is_own_hidden;
        sum = sum->kind == EXPR_CONST && !sum->real ? own : ir_binary(cx, OP_ADD, sum, own);
    }
    return sum;
}

// A serial loop of small loops is done sooner by one GPU thread than by a launch for each of them.
static void spare_small_launches(const Promoter *p, Stmt *loop) {
    Context *cx = p->cx;
    bool is_hidden = false;
    Expr *cost = cost_of_launches(cx, (Block){0}, ir_block_of(&loop), &is_hidden);
    Map changing = ir_assigned_vars(cx, ir_block_of(&loop));
    if (!is_hidden && is_invariant(cost, &changing))
        keep_plain_copy(cx, loop, serial_copy(p, loop), cost, LEAST_LAUNCHED_COST);
}

// Settles each proposal. Outside pranges, a loop that is promoted takes the place of all that it holds.
static void decide_in(Promoter *p, Block block, Map *proposed, Setting at) {
    EACH(stmt, block) {
        Dependence found;
        bool is_proposed = map_get_at(proposed, stmt);
        if (is_proposed && is_independent(p->s, p->trace, stmt, &p->s->assumed, &found)) {
            stmt->loop.is_inferred = true;
            mark_changed(p->s, p->function);
            note_loop(p->cx, p->s->program, stmt->span, NOTE_INDEPENDENT, NULL,
                      "No iteration touches what another writes, so it runs as a prange.");
            if (!p->is_inner) {
                ir_visit_stmts(stmt->body, demote, proposed);
                if (at.repeats && !is_for_gpu(p->s) && !(ir_block_effects(stmt->body) & EFFECT_PARALLEL))
                    spare_small_nest(p, stmt);
                continue;
            }
        } else if (is_proposed) {
            note_dependence(p, stmt, found);
            demote(stmt, proposed);
        }
        Setting inside = {.repeats = at.repeats || stmt->kind != STMT_IF};
        decide_in(p, stmt->body, proposed, inside);
        decide_in(p, stmt->orelse, proposed, at);
        if (map_get_at(&p->unlaunched, stmt) && ir_block_effects(stmt->body) & EFFECT_PARALLEL)
            spare_small_launches(p, stmt);
    }
}

static Setting setting_of(const Promoter *p, const Function *function) {
    const Setting *known = map_get_at(&p->settings, function);
    return known ? *known : (Setting){.in_prange = function != p->s->kernel};
}

static void promote(Scheduler *s, bool is_inner) {
    Context *cx = s->cx;
    Promoter p = {s, cx, is_inner};
    for (int i = s->functions.count - 1; i >= 0; i--) {
        Function *function = p.function = s->functions.items[i];
        if (function != s->kernel && !map_get_at(&p.settings, function)) continue; // it has been inlined everywhere
        p.mentions = count_in_function(cx, function);
        p.host_values = ir_mentioned_vars(cx, function->body);
        while (is_for_gpu(s) && narrow_host_values(&p, function->body, false)) continue;
        propose_in(&p, function->body, setting_of(&p, function), false);
    }
    if (!p.proposed.count) return;

    Map proposed = {0};
    EACH(loop, p.proposed) {
        loop->loop.parallel = true;
        map_set_at(&cx->arena, &proposed, loop, loop);
    }
    p.trace = trace_kernel(s);
    EACH(function, s->functions) {
        p.function = function;
        decide_in(&p, function->body, &proposed, setting_of(&p, function));
    }
}

void promote_outer_loops(Scheduler *s) {
    promote(s, false);
}

void promote_inner_loops(Scheduler *s) {
    promote(s, true);
}
