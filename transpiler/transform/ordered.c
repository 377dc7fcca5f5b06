// Takes apart a loop that only a few variables keep in order, so that several threads can share all the rest of it.
//
//     for j in range(m):                   own          term = exp(x[i, j])
//         total += exp(x[i, j])            ordered      total += term; result = total
//         y[i, j] = total                  stores       y[i, j] = result
//
// The state never reaches a subscript, or a test around a load or a store. So the accesses are those of a loop without
// it.
#include "transform/ordered.h"

#include "analysis/liveness.h"

enum { MOST_TERMS = 4, MOST_ORDERED_COST = 12 };

typedef struct {
    Context *cx;
    OrderedParts *parts;
    Map state, own; // together, the variables that the body assigns
    Exprs known;    // pairs of a value and the term that is sure to hold it here
    Block defaults;
    bool fits;
} Splitter;

static bool touches_state(const Splitter *s, const Stmt *stmt) {
    bool touches = false;
    EACH(expr, stmt->exprs) touches |= mentions_any(expr, &s->state);
    EACH(inner, stmt->body) touches |= touches_state(s, inner);
    EACH(inner, stmt->orelse) touches |= touches_state(s, inner);
    return touches;
}

// Moves to the state each variable that it flows into, by data or by control, and says whether there was one.
static bool spread_state(Splitter *s, Block block, bool is_steered) {
    bool grew = false;
    EACH(stmt, block) {
        bool follows = is_steered;
        EACH(expr, stmt->exprs) follows |= mentions_any(expr, &s->state);
        Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        if (var && follows && map_get_at(&s->own, var)) {
            map_set_at(&s->cx->arena, &s->own, var, NULL);
            map_set_at(&s->cx->arena, &s->state, var, var);
            grew = true;
        }
        grew |= spread_state(s, stmt->body, follows);
        grew |= spread_state(s, stmt->orelse, follows);
    }
    return grew;
}

// Gives the expression with terms in place of what an iteration works out by itself, and adds their definitions to
// `own`. With `is_speculative` they run where the loop as written may skip them, so they must load nothing new.
static Expr *with_terms(Splitter *s, Block *own, Span span, Expr *expr, bool is_speculative) {
    Context *cx = s->cx;
    unsigned effects = ir_expr_effects(expr);
    if (!(effects & EFFECT_READS) && !mentions_any(expr, &s->own)) return expr;
    if (mentions_any(expr, &s->state) || !is_number(expr->type)) {
        EACH(arg, expr->args)
            ARG(expr, arg_index) =
                with_terms(s, own, span, arg, is_speculative || (arg_index && ir_is_conditional(expr)));
        s->fits &= expr->kind != EXPR_VAR && !(ir_expr_effects(expr) & EFFECT_READS);
        return expr;
    }

    for (int i = 0; i < s->known.count; i += 2)
        if (ir_same(s->known.items[i], expr)) return ir_var(cx, s->known.items[i + 1]->var);
    s->fits &= !(s->parts->stores.count && effects & EFFECT_READS) &&
               !(is_speculative && effects & (EFFECT_READS | EFFECT_SCALAR));
    Expr *term = ir_let(cx, own, span, "term", expr);
    PUSH(&cx->arena, s->parts->terms, term->var);
    // A term that is set under a test needs a value without it, since every term is passed on.
    if (own != &s->parts->own) ir_assign(cx, &s->defaults, span, ir_var(cx, term->var), ir_zero(cx, term->type));
    PUSH(&cx->arena, s->known, expr);
    PUSH(&cx->arena, s->known, term);
    return ir_var(cx, term->var);
}

static void split_block(Splitter *s, Block block, Block *own, Block *ordered, bool is_speculative);

static void split_branch(Splitter *s, Stmt *stmt, Block *own, Block *ordered, bool is_speculative) {
    Context *cx = s->cx;
    is_speculative |= mentions_any(stmt->exprs.items[0], &s->state);
    Stmt *in_order = ir_if(cx, ordered, stmt->span, stmt->exprs.items[0]);
    Stmt *by_itself = is_speculative ? NULL : ir_if(cx, own, stmt->span, ir_copy_expr(cx, stmt->exprs.items[0], NULL));
    for (int is_else = 0; is_else < 2; is_else++) {
        Block *own_branch = !by_itself ? own : is_else ? &by_itself->orelse : &by_itself->body;
        int known = s->known.count;
        split_block(s, is_else ? stmt->orelse : stmt->body, own_branch, is_else ? &in_order->orelse : &in_order->body,
                    is_speculative);
        if (by_itself) s->known.count = s->known.count < known || own_branch->count ? 0 : known;
    }
    if (by_itself && !by_itself->body.count && !by_itself->orelse.count) own->count--;
}

static void split_block(Splitter *s, Block block, Block *own, Block *ordered, bool is_speculative) {
    Context *cx = s->cx;
    OrderedParts *parts = s->parts;
    EACH(stmt, block) {
        s->fits &= stmt->kind == STMT_ASSIGN || stmt->kind == STMT_IF;
        if (!s->fits) return;
        if (!is_speculative && !touches_state(s, stmt)) {
            s->fits &= !parts->stores.count;
            s->known.count = 0;
            PUSH(&cx->arena, *own, stmt);
            continue;
        }

        Expr *place = stmt->exprs.items[0];
        LAST(stmt->exprs) = with_terms(s, own, stmt->span, LAST(stmt->exprs), is_speculative);
        if (stmt->kind == STMT_IF) {
            split_branch(s, stmt, own, ordered, is_speculative);
        } else if (ir_place_var(place)) {
            s->fits &= !mentions_any(place, &s->own) && !(ir_expr_effects(place) & EFFECT_READS);
            PUSH(&cx->arena, *ordered, stmt);
        } else {
            s->fits &= ordered == &parts->ordered && is_number(place->type) && !mentions_any(place, &s->state);
            s->known.count = 0;
            LAST(stmt->exprs) = ir_let(cx, ordered, stmt->span, "result", LAST(stmt->exprs));
            PUSH(&cx->arena, parts->results, LAST(stmt->exprs)->var);
            PUSH(&cx->arena, parts->stores, stmt);
        }
    }
}

OrderedParts *find_ordered_parts(Context *cx, Stmt *loop, const Map *mentions) {
    const unsigned unfit = EFFECT_LOOPS | EFFECT_FAILS | EFFECT_HOST | EFFECT_DEVICE | EFFECT_RECURSES | EFFECT_STREAMS;
    if (loop->kind != STMT_FOR || loop->loop.parallel || loop->loop.shaped || loop->loop.unroll ||
        !ir_is_int(LOOP_STEP(loop), 1) || ir_block_effects(loop->body) & unfit ||
        ir_block_has_check(ir_block_of(&loop)) || can_leave(loop->body, true) || ir_has(loop->body, STMT_CONTINUE))
        return NULL;

    Splitter s = {cx, NEW(&cx->arena, OrderedParts), shared_variables(cx, loop, mentions), .fits = true};
    EACH(entry, ir_assigned_vars(cx, loop->body).entries) {
        s.fits &= !ir_lives_in_memory(entry.key);
        if (!map_get_at(&s.state, entry.key)) map_set_at(&cx->arena, &s.own, entry.key, entry.value);
    }
    s.parts->outliving = s.state.entries.count;
    s.fits &= !(ir_effects_of_exprs(loop->body) & EFFECT_WRITES);
    while (spread_state(&s, loop->body, false)) continue;

    OrderedParts *parts = s.parts;
    split_block(&s, ir_copy_block(cx, loop->body, NULL), &parts->own, &parts->ordered, false);
    ir_extend(cx, &s.defaults, parts->own);
    parts->own = s.defaults;
    EACH(entry, s.state.entries) PUSH(&cx->arena, parts->state, (Var *)entry.key);
    bool is_light = parts->terms.count <= MOST_TERMS && ir_cost(parts->ordered) <= MOST_ORDERED_COST;
    return s.fits && is_light && parts->terms.count ? parts : NULL;
}
