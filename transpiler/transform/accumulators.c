// Rewrites a loop so that each update of an accumulator is one plain statement, whatever it was written through.
//
//     total = add(total, (x, y))      becomes      total_0 = total_0 + x
//                                                  total_1 = total_1 + y
//
// Short helpers on the way from an accumulator back to itself are inlined, tuples and structs there are split, and the
// temporaries are substituted. The loop's meaning does not change.
#include "analysis/updates.h"
#include "transform/inline.h"
#include "transform/passes.h"

enum { MOST_ROUNDS = 16, COSTLIEST_HELPER = 400 };

typedef struct {
    Context *cx;
    Stmt *loop;
    Map *accumulators;
    Map carriers; // the other variables that carry an accumulator's value to an accumulator
    Map assignments, mentions;
    bool changed;
} Exposer;

static bool carries(const Exposer *e, const Expr *expr) {
    return mentions_any(expr, e->accumulators) || mentions_any(expr, &e->carriers);
}

static void collect_assignments(Context *cx, Block *all, Block block) {
    EACH(stmt, block) {
        if (stmt->kind == STMT_ASSIGN && ir_place_var(stmt->exprs.items[0])) PUSH(&cx->arena, *all, stmt);
        collect_assignments(cx, all, stmt->body);
        collect_assignments(cx, all, stmt->orelse);
    }
}

typedef struct {
    Exposer *e;
    const Map *derived;
} Feeding;

static bool note_carrier(Expr *expr, void *data) {
    const Feeding *f = data;
    if (expr->kind == EXPR_VAR && map_get_at(f->derived, expr->var) && !ir_lives_in_memory(expr->var))
        map_set_at(&f->e->cx->arena, &f->e->carriers, expr->var, expr->var);
    return true;
}

// Finds the variables that are both derived from an accumulator and fed back into one: a forward pass finds the first,
// and a backward pass the second.
static void find_carriers(Exposer *e) {
    Block all = {0};
    Map derived = {0};
    collect_assignments(e->cx, &all, e->loop->body);
    EACH(stmt, all) {
        Var *var = ir_place_var(stmt->exprs.items[0]);
        bool is_derived = mentions_any(LAST(stmt->exprs), e->accumulators) || mentions_any(LAST(stmt->exprs), &derived);
        if (is_derived && !map_get_at(e->accumulators, var)) map_set_at(&e->cx->arena, &derived, var, var);
    }

    e->carriers = (Map){0};
    for (int i = all.count - 1; derived.entries.count && i >= 0; i--)
        if (carries(e, ir_place_root(all.items[i]->exprs.items[0])))
            ir_visit_expr(LAST(all.items[i]->exprs), note_carrier, &(Feeding){e, &derived});
}

static bool assigns_carried(const Exposer *e, const Stmt *stmt) {
    return stmt->kind == STMT_ASSIGN && ir_place_var(stmt->exprs.items[0]) &&
           carries(e, ir_place_root(stmt->exprs.items[0]));
}

static void inline_carrier(Stmt *stmt, Block *out, void *data) {
    Exposer *e = data;
    Expr *call = assigns_carried(e, stmt) ? LAST(stmt->exprs) : NULL;
    while (call && call->kind == EXPR_CAST) call = ARG(call, 0);
    if (call && call->kind == EXPR_CALL && carries(e, call) && !ir_is_library(call->function) &&
        !(call->function->effects & (EFFECT_RECURSES | EFFECT_PARALLEL)) &&
        (is_prange(e->loop) || ir_cost(call->function->body) <= COSTLIEST_HELPER)) {
        *call = *inline_call(e->cx, out, stmt->span, call, ir_private_copy(e->cx, call->function), NULL);
        e->changed = true;
    }
    PUSH(&e->cx->arena, *out, stmt);
}

// Keeps a variable from being split if it takes the min or max of tuples, which compares them as wholes.
static void keep_extremes_whole(const Exposer *e, Map *splittable) {
    Block all = {0};
    collect_assignments(e->cx, &all, e->loop->body);
    EACH(stmt, all) {
        const Expr *place = stmt->exprs.items[0], *value = LAST(stmt->exprs);
        bool is_whole =
            value->kind == EXPR_INTRINSIC ||
            (value->kind == EXPR_VAR && map_get_at(&e->carriers, value->var) && !map_get_at(splittable, value->var));
        if (place->kind == EXPR_VAR && is_whole) map_set_at(&e->cx->arena, splittable, place->var, NULL);
    }
}

static void split_carriers(Exposer *e, Function *function) {
    Context *cx = e->cx;
    Map splittable = {0};
    for (int own = 0; own < 2; own++)
        EACH(entry, (own ? e->accumulators : &e->carriers)->entries) {
            Var *var = entry.value;
            if (var && var->type->kind == TYPE_TUPLE && !var->addressed) map_set_at(&cx->arena, &splittable, var, var);
        }
    if (splittable.entries.count) keep_extremes_whole(e, &splittable);

    Vars accumulators = {0}, carriers = {0};
    EACH(entry, splittable.entries) {
        Vars *list = map_get_at(e->accumulators, entry.key) ? &accumulators : &carriers;
        if (entry.value) PUSH(&cx->arena, *list, entry.value);
    }
    EACH(var, accumulators) map_set_at(&cx->arena, e->accumulators, var, NULL);
    if (accumulators.count)
        EACH(member, split_variables(cx, function, accumulators))
            map_set_at(&cx->arena, e->accumulators, member, member);
    if (carriers.count) split_variables(cx, function, carriers);
    e->changed |= accumulators.count || carriers.count;
}

static const Stmt *lone_assignment(Block block) {
    const Stmt *only = block.count == 1 ? block.items[0] : NULL;
    bool is_plain = only && only->kind == STMT_ASSIGN && only->exprs.items[0]->kind == EXPR_VAR;
    return is_plain && !(ir_expr_effects(LAST(only->exprs)) & EFFECTS_ORDERED) ? only : NULL;
}

// Turns an `if` whose branches each assign one carrier into a conditional expression. An inlined helper that returns
// one value or another leaves such an `if`.
static void join_branches(Stmt *stmt, Block *out, void *data) {
    const Exposer *e = data;
    const Stmt *yes = stmt->kind == STMT_IF ? lone_assignment(stmt->body) : NULL, *no = lone_assignment(stmt->orelse);
    Expr *place = yes ? yes->exprs.items[0] : NULL;
    if (place && no && ir_same(place, no->exprs.items[0]) && map_get_at(&e->carriers, place->var))
        ir_assign(e->cx, out, stmt->span, place,
                  ir_select(e->cx, stmt->exprs.items[0], LAST(yes->exprs), LAST(no->exprs)));
    else
        PUSH(&e->cx->arena, *out, stmt);
}

// Whether the value is the same after `changing` has been assigned, once its unconditional operands are set aside.
static bool can_wait(const Exposer *e, const Expr *value, const Map *changing, bool is_conditional) {
    if (!mentions_any(value, e->accumulators))
        return !is_conditional || (is_invariant(value, changing) && !ir_has_check(value));
    if (value->kind == EXPR_VAR) return !map_get_at(changing, value->var);
    EACH(arg, value->args)
        if (!can_wait(e, arg, changing, is_conditional || (arg_index && ir_is_conditional(value)))) return false;
    return !value->checks && value->kind != EXPR_CALL && !ir_is_stored(value);
}

static void set_operands_aside(const Exposer *e, Block *out, Span span, Expr *value, const Map *changing) {
    EACH(arg, value->args) {
        if (mentions_any(arg, e->accumulators))
            set_operands_aside(e, out, span, arg, changing);
        else if (!is_invariant(arg, changing) || ir_has_check(arg))
            ARG(value, arg_index) = ir_let(e->cx, out, span, "term", arg);
    }
}

// Does forward substitution: moves the value of a carrier into the one later statement of its block that reads it. Says
// whether it did.
static bool forward(Exposer *e, Block *out, const Stmt *stmt, Block rest) {
    Context *cx = e->cx;
    const Var *var =
        stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
    if (!var || !map_get_at(&e->carriers, var) || count_of(&e->assignments, var) != 1) return false;

    Expr *value = LAST(stmt->exprs);
    Block between = {rest.items, 0, 0};
    while (between.count < rest.count && !(rest.items[between.count]->kind == STMT_ASSIGN &&
                                           mentions_var(LAST(rest.items[between.count]->exprs), var)))
        between.count++;
    if (between.count == rest.count || ir_expr_effects(value) & EFFECTS_ORDERED) return false;

    Stmt *user = rest.items[between.count];
    Map uses = count_mentions(cx, ir_block_of(&user)), changing = ir_assigned_vars(cx, between), replacement = {0};
    bool is_sole_use = count_of(&uses, var) + 1 == count_of(&e->mentions, var);
    if (!is_sole_use || (count_of(&uses, var) > 1 && value->kind != EXPR_VAR) || !can_wait(e, value, &changing, false))
        return false;

    set_operands_aside(e, out, stmt->span, value, &changing);
    map_set_at(&cx->arena, &replacement, var, value);
    EACH(expr, user->exprs) user->exprs.items[expr_index] = ir_copy_expr(cx, expr, &replacement);
    return true;
}

static Block forward_in(Exposer *e, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        if (forward(e, &out, stmt, (Block){block.items + stmt_index + 1, block.count - stmt_index - 1, 0})) continue;
        stmt->body = forward_in(e, stmt->body);
        stmt->orelse = forward_in(e, stmt->orelse);
        PUSH(&e->cx->arena, out, stmt);
    }
    return out;
}

bool expose_updates(Context *cx, Function *function, Stmt *loop, Map *accumulators) {
    Exposer e = {cx, loop, accumulators};
    bool changed = false;
    for (int round = 0; round < MOST_ROUNDS && (!round || e.changed); round++) {
        e.changed = false;
        find_carriers(&e);
        loop->body = ir_rewrite(cx, loop->body, inline_carrier, &e);
        if (!e.changed) split_carriers(&e, function);
        changed |= e.changed;
    }

    if (!e.carriers.entries.count) return changed;
    loop->body = ir_rewrite(cx, loop->body, join_branches, &e);
    e.assignments = count_assignments(cx, loop->body);
    e.mentions = count_mentions(cx, is_prange(loop) ? loop->body : function->body);
    loop->body = forward_in(&e, loop->body);
    return true;
}
