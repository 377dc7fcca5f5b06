// Replaces an alias of an object with the place where that object is, so that most sharing costs nothing.
//
//     p = ps[i]          becomes      ps[i].x += 1
//     p.x += 1                        total += ps[i].x
//     total += p.x
//
// That holds from the assignment for as long as the name is live, if that is within one block and nothing there puts
// another object in the place.
#include "transform/objects.h"

typedef struct {
    SharingCache *cache;
    Context *cx;
    const Sharing *sharing;
    bool substituted;
} Substituter;

typedef struct {
    Substituter *s;
    const Var *name;
    const Expr *place;
} Alias;

// Whether the statement may put another object in the alias's place.
static bool may_replace(const Alias *alias, const Stmt *stmt) {
    SharingCache *cache = alias->s->cache;
    const Expr *target = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL, *call = ir_called(stmt);
    if (target && target->kind == EXPR_VAR && target->var == ir_place_var(alias->place)) return true;
    Classes replaced = call ? effects_of_call(cache, call->function).replaced : 0;
    if (target && target->kind != EXPR_VAR) replaced |= classes_in(cache, target->type);
    return alias->place->kind != EXPR_VAR && replaced & classes_in(cache, alias->name->type) &&
           (!class_of(cache, alias->name->type) || replaced & class_of(cache, alias->name->type));
}

// Whether the name goes on meaning the place through these statements, and is not needed where they jump to.
static bool holds_through(const Alias *alias, Block block, bool in_loop) {
    const Liveness *liveness = &alias->s->sharing->liveness;
    EACH(stmt, block) {
        const Expr *target = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
        bool leaves = !in_loop && (stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE);
        if (target && target->kind == EXPR_VAR && target->var == alias->name) return false;
        if ((leaves || may_replace(alias, stmt)) && is_live_after(liveness, stmt, alias->name)) return false;
        if (!holds_through(alias, stmt->body, in_loop || stmt->kind != STMT_IF) ||
            !holds_through(alias, stmt->orelse, in_loop))
            return false;
    }
    return true;
}

// Returns a copy of the place whose indices `region` cannot change. Its checks are added to `out`, and run once there.
static Expr *fix_place(Context *cx, Block *out, Span span, const Expr *given, Block region) {
    Expr *place = ir_copy_expr(cx, given, NULL), *element = ir_place_root(place);
    Map changing = ir_assigned_vars(cx, region);
    EACH(arg, element->args) {
        bool is_buffer = arg->type->kind == TYPE_BUFFER;
        if (!is_buffer && (!is_invariant(arg, &changing) || ir_has_check(arg)))
            ARG(element, arg_index) = ir_let(cx, out, span, arg_index ? "index" : "held", arg);
    }
    if (element->checks) ir_let(cx, out, span, "checked", ir_address(cx, ir_copy_expr(cx, element, NULL)));
    element->checks = 0;
    return place;
}

static bool replace_name(Expr *expr, void *data) {
    const Alias *alias = data;
    if (expr->kind != EXPR_VAR || expr->var != alias->name) return true;
    Span span = expr->span;
    *expr = *ir_copy_expr(alias->s->cx, alias->place, NULL);
    expr->span = span;
    return false;
}

// If the statement makes an alias, replaces that in `rest`, which follows it in its block. Says whether the statement
// can be dropped.
static bool substitute(Substituter *s, Block *out, const Stmt *stmt, Block rest) {
    const Liveness *liveness = &s->sharing->liveness;
    if (stmt->kind != STMT_ASSIGN || !classes_in(s->cache, stmt->exprs.items[0]->type)) return false;
    const Expr *target = stmt->exprs.items[0], *value = LAST(stmt->exprs);
    if (ir_same(target, value) && !ir_has_check(value)) return s->substituted = true;
    if (target->kind != EXPR_VAR || target->var->addressed || !ir_is_stored(value)) return false;
    Alias alias = {s, target->var, value};
    if (!ir_place_var(value) && !map_get_at(&s->sharing->references, alias.name)) return false;

    Block region = {rest.items, 0, 0};
    while (region.count < rest.count && is_live_before(liveness, rest.items[region.count], alias.name)) region.count++;
    if (is_live_after(liveness, region.count ? LAST(region) : stmt, alias.name) ||
        !holds_through(&alias, region, false))
        return false;

    alias.place = fix_place(s->cx, out, stmt->span, value, region);
    ir_visit_exprs(region, replace_name, &alias);
    return s->substituted = true;
}

static Block substitute_in(Substituter *s, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        if (substitute(s, &out, stmt, (Block){block.items + stmt_index + 1, block.count - stmt_index - 1, 0})) continue;
        stmt->body = substitute_in(s, stmt->body);
        stmt->orelse = substitute_in(s, stmt->orelse);
        PUSH(&s->cx->arena, out, stmt);
    }
    return out;
}

bool substitute_aliases(SharingCache *cache, Function *function, const Sharing *sharing) {
    Substituter s = {cache, cache->cx, sharing};
    if (sharing->names.count) function->body = substitute_in(&s, function->body);
    return s.substituted;
}
