// Makes a pointer of each name that shares a dataclass in a way that only a run can tell.
//
//     p = ps[i] if c else P(0)      becomes      if c: p = &ps[i]
//     p.x += 1                                   else: p_own = P(0); p = &p_own
//                                                p->x += 1
//
// Python never overwrites an object: a store to `ps[i]` puts a new one there, and `p` keeps the old. So before a place
// is overwritten, an object in it that a live pointer leads to moves to that pointer's own cell, and the other pointers
// follow it. A cell is in use only while its pointer leads to it, so it is free when an object needs to move there.
#include "transform/objects.h"

enum { MOST_LIVE_POINTERS = 32 };

// A Reference is a name that becomes a pointer. Its cell holds its object while no other place does.
typedef struct {
    Var *name, *pointer, *cell;
} Reference;

typedef VEC(Reference *) References;

typedef struct {
    Objects *objects;
    Context *cx;
    const Sharing *sharing;
    References all; // those whose objects hold others come first
    Map by_name;
    Map replacements;   // from a name to what its pointer leads to
    const Stmt *prange; // the innermost one around the statement being rewritten
} Rewriter;

static Expr *target_of(Context *cx, Var *pointer) {
    return ir_at(cx, ir_var(cx, pointer), ir_i64(cx, 0));
}

static Expr *address_of(Context *cx, const Expr *place) {
    Expr *copy = ir_copy_expr(cx, place, NULL);
    bool is_target = copy->kind == EXPR_AT && ir_is_int(ARG(copy, 1), 0) && !ARG(copy, 0)->type->length;
    return is_target ? ARG(copy, 0) : ir_address(cx, copy);
}

static Reference *new_reference(Context *cx, Var *name) {
    Reference *reference = NEW(&cx->arena, Reference);
    *reference = (Reference){name, ir_new_var(cx, name->name, type_pointer(cx, name->type)),
                             ir_new_var(cx, arena_format(&cx->arena, "%s_own", name->name), name->type)};
    reference->cell->addressed = true;
    return reference;
}

// Adds the place itself if it has the type, and otherwise each member within it that does.
static void find_subobjects(Context *cx, Exprs *found, Expr *place, const Type *type) {
    if (place->type == type) PUSH(&cx->arena, *found, place);
    for (int i = 0; place->type != type && place->type->kind == TYPE_TUPLE && i < place->type->fields.count; i++)
        find_subobjects(cx, found, ir_member(cx, place, i), type);
}

static Exprs subobjects_of(Context *cx, Expr *place, const Type *type) {
    Exprs found = {0};
    find_subobjects(cx, &found, place, type);
    return found;
}

static Block *if_leads_to(Context *cx, Block *out, Span span, const Reference *reference, const Expr *place) {
    return &ir_if(cx, out, span, ir_binary(cx, OP_EQ, ir_var(cx, reference->pointer), address_of(cx, place)))->body;
}

// Adds the code that moves out of `place` each object that a live pointer leads to, before the place is overwritten.
static void vacate(Context *cx, Block *out, Span span, Expr *place, References live) {
    EACH(mover, live) {
        Expr *old = target_of(cx, mover->pointer), *cell = ir_var(cx, mover->cell);
        EACH(subobject, subobjects_of(cx, place, mover->name->type)) {
            Block *move = if_leads_to(cx, out, span, mover, subobject);
            ir_assign(cx, move, span, cell, old);
            EACH(other, ((References){live.items + mover_index + 1, live.count - mover_index - 1, 0})) {
                Exprs new_places = subobjects_of(cx, cell, other->name->type);
                EACH(old_place, subobjects_of(cx, old, other->name->type))
                    ir_assign(cx, if_leads_to(cx, move, span, other, old_place), span, ir_var(cx, other->pointer),
                              address_of(cx, new_places.items[old_place_index]));
            }
            ir_assign(cx, move, span, ir_var(cx, mover->pointer), address_of(cx, cell));
        }
    }
}

static bool find_declaration(Stmt *stmt, void *sought) {
    const Var **array = sought;
    if (stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR && stmt->exprs.items[0]->var == *array)
        *array = NULL;
    return true;
}

// Whether the place is in a local array that each iteration has to itself.
static bool is_iterations_own(const Stmt *prange, const Expr *place) {
    place = ir_place_root(place);
    if (place->kind != EXPR_AT || ARG(place, 0)->kind != EXPR_VAR || ARG(place, 0)->type->kind != TYPE_BUFFER)
        return false;
    const Var *array = ARG(place, 0)->var;
    ir_visit_stmts(prange->body, find_declaration, &array);
    return !array;
}

// Returns the pointers that may lead into a place of this type which the statement overwrites. `owner` is the name that
// the statement assigns, or NULL.
static References live_pointers(Rewriter *r, const Stmt *stmt, const Type *type, const Var *owner) {
    const Liveness *liveness = &r->sharing->liveness;
    SharingCache *cache = &r->objects->cache;
    References live = {0};
    EACH(reference, r->all) {
        const Var *name = reference->name;
        bool is_needed = is_live_after(liveness, stmt, name) || (owner && is_live_before(liveness, stmt, name));
        bool is_outer = r->prange && is_live_before(liveness, r->prange, name);
        if (name == owner || !is_needed || !(class_of(cache, name->type) & classes_in(cache, type))) continue;
        if (is_outer && !owner && !is_iterations_own(r->prange, stmt->exprs.items[0]))
            fail_with_help(r->cx, stmt->span, "give the loop a copy, as in q = replace(p), or assign to the fields",
                           "this may overwrite the %s that '%s' names, which every iteration of the prange shares",
                           name->type->name, name->name);
        if (!is_outer) PUSH(&r->cx->arena, live, reference);
    }
    if (live.count > MOST_LIVE_POINTERS)
        fail_at(r->cx, stmt->span, "more than %d variables here may name the same dataclass", MOST_LIVE_POINTERS);
    return live;
}

// Makes the reference name `value`. The pointers in `live` may lead into its cell.
static void point(Rewriter *r, Block *out, Span span, const Reference *reference, Expr *value, References live) {
    Context *cx = r->cx;
    value = lift_choice(cx, value);
    Expr *cell = ir_var(cx, reference->cell);
    if (value->kind == EXPR_SELECT) {
        Stmt *choice = ir_if(cx, out, span, ARG(value, 0));
        point(r, &choice->body, span, reference, ARG(value, 1), live);
        point(r, &choice->orelse, span, reference, ARG(value, 2), live);
    } else if (!ir_is_stored(value)) {
        if (live.count) value = ir_let(cx, out, span, "held", value);
        vacate(cx, out, span, cell, live);
        ir_assign(cx, out, span, cell, value);
        ir_assign(cx, out, span, ir_var(cx, reference->pointer), address_of(cx, cell));
    } else if (!ir_same(value, target_of(cx, reference->pointer))) {
        vacate(cx, out, span, cell, live);
        ir_assign(cx, out, span, ir_var(cx, reference->pointer), address_of(cx, value));
    }
}

// Adds a store that first moves the objects of live pointers out of its way. It is skipped if the value is already in
// that place.
static void overwrite(Rewriter *r, Block *out, Span span, Expr *place, Expr *value, References live) {
    Context *cx = r->cx;
    value = lift_choice(cx, value);
    if (value->kind == EXPR_SELECT) {
        Stmt *choice = ir_if(cx, out, span, ARG(value, 0));
        overwrite(r, &choice->body, span, place, ARG(value, 1), live);
        overwrite(r, &choice->orelse, span, place, ARG(value, 2), live);
        return;
    }

    Expr *source = ir_is_stored(value) ? ir_let(cx, out, span, "source", address_of(cx, value)) : NULL;
    value = source ? target_of(cx, source->var) : ir_let(cx, out, span, "held", value);
    Expr *slot = ir_let(cx, out, span, "slot", address_of(cx, place));
    if (source) out = &ir_if(cx, out, span, ir_binary(cx, OP_NE, source, slot))->body;
    vacate(cx, out, span, target_of(cx, slot->var), live);
    ir_assign(cx, out, span, target_of(cx, slot->var), value);
}

static void pass_by_reference(Rewriter *r, Block *out, Span span, Expr *call) {
    Context *cx = r->cx;
    ParamSet shared = shared_params(&r->objects->cache, call->function);
    if (!shared) return;
    EACH(arg, call->args) {
        if (!(shared >> arg_index & 1)) continue;
        const Reference *held = ir_is_stored(arg) ? NULL : new_reference(cx, ir_new_var(cx, "held", arg->type));
        if (held) point(r, out, span, held, arg, (References){0});
        ARG(call, arg_index) = held ? ir_var(cx, held->pointer) : address_of(cx, arg);
    }
    call->function = taking_references(r->objects, call->function);
}

static Block rewrite_block(Rewriter *r, Block block);

static void rewrite_stmt(Rewriter *r, Block *out, Stmt *stmt) {
    Context *cx = r->cx;
    const Expr *target = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    const Var *root = target ? ir_place_var(target) : NULL;
    const Var *owner = target && target->kind == EXPR_VAR ? root : NULL;
    bool may_be_shared = target && (!root || map_get_at(&r->sharing->references, root));
    References live = may_be_shared ? live_pointers(r, stmt, target->type, owner) : (References){0};

    EACH(expr, stmt->exprs) stmt->exprs.items[expr_index] = ir_copy_expr(cx, expr, &r->replacements);
    if (ir_called(stmt)) pass_by_reference(r, out, stmt->span, ir_called(stmt));
    if (owner && map_get_at(&r->by_name, owner)) {
        point(r, out, stmt->span, map_get_at(&r->by_name, owner), LAST(stmt->exprs), live);
    } else if (live.count) {
        overwrite(r, out, stmt->span, stmt->exprs.items[0], LAST(stmt->exprs), live);
    } else {
        const Stmt *outer = r->prange;
        if (is_prange(stmt)) r->prange = stmt;
        stmt->body = rewrite_block(r, stmt->body);
        stmt->orelse = rewrite_block(r, stmt->orelse);
        r->prange = outer;
        PUSH(&cx->arena, *out, stmt);
    }
}

static Block rewrite_block(Rewriter *r, Block block) {
    Block out = {0};
    EACH(stmt, block) rewrite_stmt(r, &out, stmt);
    return out;
}

static int depth_of(const Type *type) {
    int depth = 0;
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields)
            if (depth_of(field.type) >= depth) depth = depth_of(field.type) + 1;
    return depth;
}

static Reference *add_reference(Rewriter *r, Var *name) {
    Context *cx = r->cx;
    Reference *reference = map_get_at(&r->by_name, name);
    if (reference) return reference;
    map_set_at(&cx->arena, &r->by_name, name, reference = new_reference(cx, name));
    map_set_at(&cx->arena, &r->replacements, name, target_of(cx, reference->pointer));
    PUSH(&cx->arena, r->all, reference);
    for (int i = r->all.count - 1; i && depth_of(r->all.items[i - 1]->name->type) < depth_of(name->type); i--) {
        r->all.items[i] = r->all.items[i - 1];
        r->all.items[i - 1] = reference;
    }
    return reference;
}

static bool may_be_stored(const Expr *value) {
    value = ir_place_root(value);
    return value->kind == EXPR_SELECT ? may_be_stored(ARG(value, 1)) || may_be_stored(ARG(value, 2))
                                      : ir_is_stored(value);
}

// A name that only ever gets new objects stays a variable, and is its own cell.
static bool find_pointer(Stmt *stmt, void *data) {
    Rewriter *r = data;
    const Expr *target = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    if (target && target->kind == EXPR_VAR && map_get_at(&r->sharing->references, target->var) &&
        may_be_stored(LAST(stmt->exprs)))
        add_reference(r, target->var);
    return true;
}

void use_pointers(Objects *objects, Function *function, const Sharing *sharing, ParamSet by_reference) {
    Context *cx = objects->cache.cx;
    Rewriter r = {objects, cx, sharing};
    Block body = {0};
    ir_visit_stmts(function->body, find_pointer, &r);
    EACH(param, function->params) {
        const Reference *reference = map_get_at(&r.by_name, param);
        if (by_reference >> param_index & 1) {
            function->params.items[param_index] = add_reference(&r, param)->pointer;
        } else if (reference) {
            ir_assign(cx, &body, function->span, ir_var(cx, reference->cell), ir_var(cx, param));
            ir_assign(cx, &body, function->span, ir_var(cx, reference->pointer),
                      ir_address(cx, ir_var(cx, reference->cell)));
        }
    }

    ir_extend(cx, &body, rewrite_block(&r, function->body));
    function->body = ir_copy_block(cx, body, NULL);
}
