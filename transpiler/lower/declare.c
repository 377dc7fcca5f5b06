// Declares each variable in the innermost block that holds all its uses, at its first assignment if that is there.
//
//     if c: t = 1                   int64_t t = 0;
//     else: t = 2       becomes     if (c) t = 1; else t = 2;
//     u = t + 1                     int64_t u = t + 1;
//
// The checker has made sure that no path reads a variable before setting it, so no value is lost between a loop's
// iterations.
#include "lower/passes.h"

typedef struct Level {
    struct Level *outer;
    int position; // of the statement in `outer` that holds this block
    int depth;
    Block *block;
    Vars *first_used; // for each statement, the variables to declare at it
} Level;

typedef struct {
    Level *level;
    int position;
} Spot;

typedef struct {
    Context *cx;
    Spot here;
    Map spots;
    Map fixed; // parameters and counters
    VEC(Level *) levels;
} Placer;

static Spot enclosing(Spot spot) {
    return (Spot){spot.level->outer, spot.level->position};
}

// Moves the variable's declaration out to the innermost block that also holds the present statement.
static void note_use(Placer *p, const Var *var, bool outlives_block) {
    Spot *spot = map_get_at(&p->spots, var), here = p->here;
    if (!spot) {
        map_set_at(&p->cx->arena, &p->spots, var, spot = NEW(&p->cx->arena, Spot));
        *spot = here;
    }
    while (spot->level != here.level || (outlives_block && here.level->outer)) {
        if (spot->level->depth > here.level->depth)
            *spot = enclosing(*spot);
        else
            here = enclosing(here);
    }
}

// A pointer to a variable stays valid to the end of the function, as a Python variable does.
static bool note_uses(Expr *expr, void *data) {
    if (expr->kind == EXPR_VAR)
        note_use(data, expr->var, expr->var->addressed && is_plain_storage(&expr->var->storage));
    const Expr *place = expr->kind == EXPR_ADDRESS ? ir_place_root(ARG(expr, 0)) : NULL;
    const Expr *base = expr->kind == EXPR_CAST ? ARG(expr, 0) : NULL;
    if (place && place->kind == EXPR_AT) base = ARG(place, 0);
    if (base && base->kind == EXPR_VAR && base->type->kind == TYPE_BUFFER && base->span.source)
        note_use(data, base->var, true);
    return true;
}

static void survey(Placer *p, Block *block, Spot outer) {
    Level *level = NEW(&p->cx->arena, Level);
    *level = (Level){.outer = outer.level,
                     .position = outer.position,
                     .depth = outer.level ? outer.level->depth + 1 : 0,
                     .block = block,
                     .first_used = NEW_ARRAY(&p->cx->arena, Vars, block->count)};
    PUSH(&p->cx->arena, p->levels, level);
    EACH(stmt, *block) {
        Spot here = p->here = (Spot){level, stmt_index};
        if (stmt->kind == STMT_FOR) map_set_at(&p->cx->arena, &p->fixed, stmt->loop.counter, stmt);
        EACH(expr, stmt->exprs) ir_visit_expr(expr, note_uses, p);
        if (stmt->body.count) survey(p, &stmt->body, here);
        if (stmt->orelse.count) survey(p, &stmt->orelse, here);
    }
}

void store_buffer(Context *cx, Block *out, Span span, Expr *buffer, Expr *value) {
    const Type *element = buffer->type->element;
    if (value->args.count < buffer->type->length) {
        Var *index = ir_new_var(cx, "index", T_I64);
        Stmt *loop = ir_for(cx, out, span, index, ir_i64(cx, value->args.count), ir_i64(cx, buffer->type->length),
                            ir_i64(cx, 1));
        Expr *zero =
            is_half(element) ? ir_expr(cx, EXPR_MAKE, element, EXPRS(cx, ir_zero(cx, T_I32))) : ir_zero(cx, element);
        ir_assign(cx, &loop->body, span, ir_at(cx, buffer, ir_var(cx, index)), zero);
    }
    EACH(item, value->args) ir_assign(cx, out, span, ir_at(cx, buffer, ir_i64(cx, item_index)), item);
}

static void declare_at(Context *cx, Block *out, Stmt *stmt, Vars vars) {
    bool sets = stmt->kind == STMT_ASSIGN || stmt->kind == STMT_DECLARE, declares = false;
    Expr *place = sets && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0] : NULL;
    EACH(var, vars) {
        bool here = place && place->var == var &&
                    (stmt->kind == STMT_DECLARE || (!var->heap_alignment && !mentions_var(LAST(stmt->exprs), var)));
        declares |= here;
        if (!here && (var->type->kind == TYPE_BUFFER || ir_is_shared(var)))
            ir_add(cx, out, STMT_DECLARE, stmt->span, EXPRS(cx, ir_var(cx, var)));
        else if (!here)
            ir_assign(cx, out, stmt->span, ir_var(cx, var), ir_zero(cx, var->type))->assign.declares = true;
    }

    if (stmt->kind == STMT_ASSIGN) stmt->assign.declares = declares;
    if (stmt->kind == STMT_ASSIGN && place && !declares && place->type->kind == TYPE_BUFFER)
        store_buffer(cx, out, stmt->span, place, LAST(stmt->exprs));
    else if (stmt->kind != STMT_DECLARE || declares)
        PUSH(&cx->arena, *out, stmt);
}

void place_declarations(Context *cx, Function *function) {
    Placer p = {cx};
    EACH(param, function->params) map_set_at(&cx->arena, &p.fixed, param, param);
    survey(&p, &function->body, (Spot){0});

    EACH(entry, p.spots.entries) {
        const Spot *spot = entry.value;
        if (!map_get_at(&p.fixed, entry.key))
            PUSH(&cx->arena, spot->level->first_used[spot->position], (Var *)entry.key);
    }

    EACH(level, p.levels) {
        Block out = {0};
        EACH(stmt, *level->block) declare_at(cx, &out, stmt, level->first_used[stmt_index]);
        *level->block = out;
    }
}
