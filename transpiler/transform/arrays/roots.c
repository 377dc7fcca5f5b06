// Finds the memory that each variable may lead to: the function's arguments, and the arrays that it makes.
//
//     t = allocate(n)
//     a, b = x[1:], t        a and b each lead to x or to t, if the loop below runs
//     for ...: a, b = b, a
//
// The sets hold anywhere in the function. An array is also known to be apart from all that was there before it was
// made.
#include "transform/arrays/arrays.h"

typedef struct {
    ParamSet params;
    Map made;        // from each variable that is given a new array, or is a local array, to that expression
    bool is_unknown; // it comes from memory, so it may be anything
} Origins;

struct Roots {
    Fuser *f;
    Map origins;   // of each variable
    Map positions; // of the one assignment to a variable, from 1 in the order of the text; or -1 if there are several
    Map allocations;
    int count;
    bool has_grown;
};

static bool add_origins(Context *cx, Origins *to, const Origins *more) {
    Origins before = *to;
    to->params |= more->params;
    to->is_unknown |= more->is_unknown;
    EACH(entry, more->made.entries) map_set_at(&cx->arena, &to->made, entry.key, entry.value);
    return to->params != before.params || to->is_unknown != before.is_unknown ||
           to->made.entries.count != before.made.entries.count;
}

static void gather(const Roots *roots, const Expr *expr, Origins *found) {
    Context *cx = roots->f->cx;
    if (expr->kind == EXPR_ADDRESS) {
        const Expr *place = ir_place_root(ARG(expr, 0));
        if (place->kind == EXPR_VAR) map_set_at(&cx->arena, &found->made, place->var, (void *)place);
        if (place->kind != EXPR_VAR) gather(roots, ARG(place, 0), found);
        return;
    }
    if (!type_refers(expr->type)) return;
    bool is_loaded = expr->kind == EXPR_AT || (expr->kind == EXPR_FIELD && ARG(expr, 0)->type->kind == TYPE_POINTER);
    found->is_unknown |= is_loaded || ir_is_external(expr) || (expr->kind == EXPR_VAR && expr->var->addressed) ||
                         (expr->kind == EXPR_CAST && !type_refers(ARG(expr, 0)->type));
    if (expr->kind == EXPR_VAR && expr->type->kind == TYPE_BUFFER)
        map_set_at(&cx->arena, &found->made, expr->var, (void *)expr);
    const Origins *known = expr->kind == EXPR_VAR ? map_get_at(&roots->origins, expr->var) : NULL;
    if (known) add_origins(cx, found, known);
    EACH(arg, expr->args) gather(roots, arg, found);
}

static Origins origins_of(const Roots *roots, const Expr *expr) {
    Origins found = {0};
    gather(roots, expr, &found);
    return found;
}

static Origins *origins_of_var(Roots *roots, const Var *var) {
    Origins *known = map_get_at(&roots->origins, var);
    if (!known) map_set_at(&roots->f->cx->arena, &roots->origins, var, known = NEW(&roots->f->cx->arena, Origins));
    return known;
}

static bool follow(Stmt *stmt, void *data) {
    Roots *roots = data;
    Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (!var || !type_refers(var->type)) return true;
    Expr *value = LAST(stmt->exprs);
    Origins found = origins_of(roots, value);
    if (ir_expr_effects(value) & EFFECT_ALLOCATES) map_set_at(&roots->f->cx->arena, &found.made, var, value);
    roots->has_grown |= add_origins(roots->f->cx, origins_of_var(roots, var), &found);
    return true;
}

static bool number(Stmt *stmt, void *data) {
    Roots *roots = data;
    Arena *arena = &roots->f->cx->arena;
    Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (var)
        map_set_at(arena, &roots->positions, var,
                   (void *)(intptr_t)(map_get_at(&roots->positions, var) ? -1 : ++roots->count));
    if (allocated_var(stmt)) map_set_at(arena, &roots->allocations, var, stmt);
    return true;
}

Roots *find_roots(Fuser *f) {
    Roots *roots = NEW(&f->cx->arena, Roots);
    roots->f = f;
    EACH(param, f->function->params) {
        origins_of_var(roots, param)->params = (ParamSet)1 << param_index;
        map_set_at(&f->cx->arena, &roots->positions, param, (void *)(intptr_t)++roots->count);
    }
    ir_visit_stmts(f->function->body, number, roots);
    do {
        roots->has_grown = false;
        ir_visit_stmts(f->function->body, follow, roots);
    } while (roots->has_grown);
    return roots;
}

static bool is_made_after(const Roots *roots, const Expr *made, const Expr *other) {
    if (made->kind != EXPR_VAR || other->kind != EXPR_VAR || !map_get_at(&roots->allocations, made->var) ||
        other->var->addressed)
        return false;
    intptr_t position = count_of(&roots->positions, other->var);
    return position > 0 && position < count_of(&roots->positions, made->var);
}

Aliasing aliasing_of(const Roots *roots, const Expr *one, const Expr *other) {
    if (is_made_after(roots, one, other) || is_made_after(roots, other, one)) return APART;
    Origins a = origins_of(roots, one), b = origins_of(roots, other);
    if (a.is_unknown || b.is_unknown || a.params & b.params) return MAY_ALIAS;
    EACH(entry, a.made.entries)
        if (map_get_at(&b.made, entry.key)) return MAY_ALIAS;
    return a.params && b.params ? APART_IF_ARGUMENTS_ARE : APART;
}

bool assume_apart(const Roots *roots, const Expr *written, const Expr *read, bool may_be_same) {
    Assumptions *assumed = roots->f->assumed;
    ParamSet stored = origins_of(roots, written).params, loaded = origins_of(roots, read).params;
    if (!assumed || (stored | loaded) >> MOST_ASSUMED_PARAMS) return false;
    EACH(param, roots->f->function->params) {
        if ((stored | loaded) >> param_index & 1 && param->type->kind != TYPE_ARRAY) return false;
        bool is_whole = mentions_var(written, param) || mentions_var(read, param);
        if ((stored | loaded) >> param_index & 1 && !is_whole) may_be_same = false;
    }
    for (int param = 0; param < MOST_ASSUMED_PARAMS; param++) {
        if (!(stored >> param & 1)) continue;
        assumed->apart[param] |= (uint64_t)loaded | (uint64_t)1 << param;
        if (!may_be_same) assumed->distinct[param] |= (uint64_t)loaded;
    }
    return true;
}

Map arrays_made_for(const Roots *roots, const Expr *array) {
    return origins_of(roots, array).made;
}

bool is_own_array(const Roots *roots, const Expr *array) {
    Origins origins = origins_of(roots, array);
    return !origins.params && !origins.is_unknown;
}

typedef struct {
    Context *cx;
    Exprs found;
} Writes;

static bool note_passed(Expr *expr, void *data) {
    Writes *writes = data;
    bool is_call = expr->kind == EXPR_CALL;
    bool writes_any =
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic->effects & EFFECT_WRITES) || expr->kind == EXPR_C_CALL;
    EACH(arg, is_call || writes_any ? expr->args : NO_EXPRS)
        if (type_refers(arg->type) &&
            (!is_call || expr->function->written >> arg_index & 1 || expr->function->effects & EFFECT_RECURSES))
            PUSH(&writes->cx->arena, writes->found, arg);
    return true;
}

static bool note_writes(Stmt *stmt, void *data) {
    Writes *writes = data;
    const Expr *place = stmt->kind == STMT_ASSIGN ? ir_place_root(stmt->exprs.items[0]) : NULL;
    if (place && place->kind != EXPR_VAR) PUSH(&writes->cx->arena, writes->found, ARG(place, 0));
    EACH(expr, stmt->exprs) {
        ir_visit_expr(expr, note_passed, writes);
        if ((stmt->kind == STMT_LAUNCH || stmt->kind == STMT_ASM) && type_refers(expr->type))
            PUSH(&writes->cx->arena, writes->found, expr);
    }
    return true;
}

Exprs written_in(Context *cx, Block block) {
    Writes writes = {cx};
    ir_visit_stmts(block, note_writes, &writes);
    return writes.found;
}
