// Finds the addresses that keep new arrays alive. It changes no code.
//
//     row = a[i]
//     old = x[1:]
//     t = allocate(n)         needs old.data here: x is dead, and `row` points into an argument
//     x = t
//     use(row, old, x)
#include "lower/holders.h"

enum { LONGEST_LISTED_BUFFER = 32 };

typedef struct {
    Context *cx;
    const Stmt *site;
    Map found;
} Search;

// A variable that lives in memory may be set through any pointer.
static bool note_stored(Expr *expr, void *data) {
    Search *s = data;
    if (expr->kind != EXPR_VAR || !ir_lives_in_memory(expr->var)) return true;
    if (type_refers(expr->type->kind == TYPE_BUFFER ? expr->type->element : expr->type))
        map_set_at(&s->cx->arena, &s->found, expr->var, expr->var);
    return true;
}

static bool may_lead_to_new_array(const Search *s, const Expr *value) {
    if (value->kind == EXPR_VAR) return map_get_at(&s->found, value->var);
    if (value->kind == EXPR_ADDRESS) return mentions_any(value, &s->found) || ir_expr_effects(value) & EFFECT_READS;
    if (!type_refers(value->type)) return false;
    EACH(arg, value->args)
        if (may_lead_to_new_array(s, arg)) return true;
    return ir_expr_effects(value) & EFFECT_READS && value->kind != EXPR_ELEMENT && value->kind != EXPR_VIEW;
}

static bool note_holder(Stmt *stmt, void *data) {
    Search *s = data;
    if (!s->site && is_prange(stmt)) return false;
    EACH(expr, stmt->exprs) ir_visit_expr(expr, note_stored, s);
    Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (!var || !type_refers(LAST(stmt->exprs)->type)) return true;
    bool is_source = s->site ? stmt == s->site : ir_expr_effects(LAST(stmt->exprs)) & EFFECT_ALLOCATES;
    if (is_source || may_lead_to_new_array(s, LAST(stmt->exprs))) map_set_at(&s->cx->arena, &s->found, var, var);
    return true;
}

Holders find_holders(Context *cx, Block block, const Stmt *site) {
    Search s = {cx, site};
    for (int known = -1; known != s.found.entries.count;) {
        known = s.found.entries.count;
        ir_visit_stmts(block, note_holder, &s);
    }
    Holders holders = {cx};
    EACH(entry, s.found.entries) PUSH(&cx->arena, holders.vars, entry.value);
    holders.liveness = find_liveness(cx, block, holders.vars);
    return holders;
}

// A pointer to a struct that holds arrays adds nothing, since that struct is a variable here or in a caller.
static void add_addresses(Context *cx, Exprs *out, Expr *value) {
    const Type *type = value->type;
    if (type->kind == TYPE_ARRAY) PUSH(&cx->arena, *out, ir_data(cx, value));
    if (type->kind == TYPE_POINTER && !type_refers(type->element)) PUSH(&cx->arena, *out, value);
    if (type->kind == TYPE_TUPLE)
        for (int i = 0; i < type->fields.count; i++) add_addresses(cx, out, ir_member(cx, value, i));
    if (type->kind == TYPE_BUFFER && type_refers(type->element))
        for (int i = 0; i < type->length; i++) add_addresses(cx, out, ir_at(cx, value, ir_i64(cx, i)));
}

Exprs live_addresses(const Holders *holders, const Stmt *stmt) {
    Exprs addresses = {0};
    const Expr *place = stmt->exprs.items[0];
    const Var *target = stmt->kind == STMT_ASSIGN && place->kind == EXPR_VAR ? place->var : NULL;
    EACH(var, holders->vars) {
        bool is_live = allocation_of(stmt) ? var != target && is_live_after(&holders->liveness, stmt, var)
                                           : is_live_before(&holders->liveness, stmt, var);
        if (is_live || ir_lives_in_memory(var)) add_addresses(holders->cx, &addresses, ir_var(holders->cx, var));
    }
    return addresses;
}

// `is_there` tests the pointer through which the value is reached, or is NULL.
static void follow_pointers(Context *cx, Block *out, Span span, Exprs *found, Expr *value, Expr *is_there) {
    const Type *type = value->type;
    if (type->kind == TYPE_TUPLE)
        for (int i = 0; i < type->fields.count; i++)
            follow_pointers(cx, out, span, found, ir_member(cx, value, i), is_there);
    if (type->kind != TYPE_POINTER || !type_refers(type->element)) return;
    Expr *pointer =
        ir_let(cx, out, span, "holder", is_there ? ir_select(cx, is_there, value, ir_zero(cx, type)) : value);
    Expr *target = ir_at(cx, pointer, ir_i64(cx, 0)), *is_set = ir_cast(cx, T_BOOL, pointer);
    Exprs addresses = {0};
    add_addresses(cx, &addresses, target);
    EACH(address, addresses) PUSH(&cx->arena, *found, ir_select(cx, is_set, address, ir_zero(cx, address->type)));
    follow_pointers(cx, out, span, found, target, is_set);
}

Exprs addresses_behind_params(Context *cx, Block *out, const Function *function) {
    Exprs found = {0};
    EACH(param, function->params) follow_pointers(cx, out, function->span, &found, ir_var(cx, param), NULL);
    return found;
}

static bool is_unlistable(const Type *type) {
    if (type->kind == TYPE_TUPLE) {
        EACH(field, type->fields)
            if (is_unlistable(field.type)) return true;
        return false;
    }
    if (!type_refers(type) || !type_refers(type->element)) return false;
    if (type->kind == TYPE_BUFFER) return type->length > LONGEST_LISTED_BUFFER || is_unlistable(type->element);
    return type->kind == TYPE_ARRAY || type->element->kind == TYPE_POINTER || is_unlistable(type->element);
}

bool hides_addresses(Context *cx, Block block) {
    EACH(entry, ir_mentioned_vars(cx, block).entries)
        if (is_unlistable(((const Var *)entry.key)->type)) return true;
    return false;
}

Exprs settled_lengths(Context *cx, Block *out, const Stmt *site) {
    const Expr *allocation = allocation_of(site);
    Exprs lengths = {0};
    for (int axis = 0; axis < allocation->type->length; axis++) {
        Expr *length = ARG(allocation, axis);
        bool is_settled = length->kind == EXPR_CONST || length->kind == EXPR_VAR;
        PUSH(&cx->arena, lengths, is_settled ? length : ir_let(cx, out, site->span, "length", length));
    }
    return lengths;
}

Expr *dense_array(Context *cx, const Type *type, Expr *data, Exprs lengths) {
    const Type *list = type_buffer(cx, T_I64, lengths.count);
    Exprs strides = ir_exprs(cx, lengths.count, lengths.items);
    Expr *stride = ir_i64(cx, 1);
    for (int axis = lengths.count - 1; axis >= 0; axis--) {
        strides.items[axis] = stride;
        stride = ir_binary(cx, OP_MUL, lengths.items[axis], stride);
    }
    Exprs members = EXPRS(cx, ir_cast(cx, type_pointer(cx, type->element), data), ir_expr(cx, EXPR_MAKE, list, lengths),
                          ir_expr(cx, EXPR_MAKE, list, strides));
    return ir_copy_expr(cx, ir_expr(cx, EXPR_MAKE, type, members), NULL);
}
