// Lets one name hold arrays of several types in turn, as NumPy code often does. Each type has a variable of its own,
// and the flow says which of them holds the name's value.
//
//     x = x.reshape(n, -1)    to    x_2 = the reshaped x, and later reads of x are of x_2
#include "check/arrays.h"

const Type *held_type(Flow flow, const Local *local) {
    for (const Holding *holding = flow.holdings; holding; holding = holding->next)
        if (holding->local == local) return holding->type;
    return NULL;
}

static const Holding *with_holding(const Checker *c, const Holding *list, const Local *local, const Type *type) {
    Holding *first = NEW(c->arena, Holding), *last = first;
    *first = (Holding){local, type};
    for (; list; list = list->next) {
        if (list->local == local) continue;
        Holding *copy = NEW(c->arena, Holding);
        *copy = (Holding){list->local, list->type};
        last->next = copy;
        last = copy;
    }
    return first;
}

const Holding *join_holdings(const Checker *c, Flow a, Flow b) {
    const Holding *joined = a.holdings;
    for (int side = 0; side < 2 && a.holdings != b.holdings; side++)
        for (const Holding *each = side ? b.holdings : a.holdings; each; each = each->next)
            if (held_type(a, each->local) != held_type(b, each->local))
                joined = with_holding(c, joined, each->local, T_VOID);
    return joined;
}

bool assign_retyped(Checker *c, Local *local, Span span, Operand value) {
    const Type *type = is_array(value) ? value.expr->type : NULL,
               *earlier = local->declared ? local->declared : local->assigned;
    bool had_array = earlier && earlier->kind == TYPE_ARRAY;
    if (!local->is_retyped && earlier && earlier != type && (had_array || (type && !local->declared))) {
        c->changed = local->is_retyped = true;
        local->type = local->assigned = NULL;
        local->var = NULL;
    }
    if (!local->is_retyped) return false;
    if (had_array) local->declared = local->type = NULL; // a parameter's annotation is of its first value alone
    c->flow.holdings = with_holding(c, c->flow.holdings, local, type);
    if (!type) return false;
    ir_assign(c->cx, c->out, span, ir_var(c->cx, retyped_var(c, local, span)), value.expr);
    flow_set(c->flow, local, true);
    return true;
}

Var *retyped_var(Checker *c, Local *local, Span span) {
    const Type *type = held_type(c->flow, local);
    if (type == T_VOID || (local->is_retyped && !type && !local->type))
        fail_with_help(c->cx, span, "give it one dtype and one rank on every path, and in every iteration of a loop",
                       "'%s' may have either of two types here", local->name);
    if (type && !map_get_at(&local->forms, type))
        map_set_at(c->arena, &local->forms, type, ir_new_var(c->cx, local->name, type));
    return type ? map_get_at(&local->forms, type) : NULL;
}

void unsettle_holdings(Checker *c, const AstStmt *loop) {
    const Map *locals = map_get_at(&c->unsettled, loop);
    EACH(entry, locals ? locals->entries : (Map){0}.entries)
        c->flow.holdings = with_holding(c, c->flow.holdings, entry.key, T_VOID);
}

void compare_holdings(Checker *c, const AstStmt *loop, Flow entry, Flow end) {
    for (const Holding *each = end.reachable ? end.holdings : NULL; each; each = each->next) {
        const Type *first = held_type(entry, each->local);
        if (first == each->type || first == T_VOID || !flow_has(entry, each->local)) continue;
        Map *locals = map_get_at(&c->unsettled, loop);
        if (!locals) map_set_at(c->arena, &c->unsettled, loop, locals = NEW(c->arena, Map));
        map_set_at(c->arena, locals, each->local, locals);
        c->changed = true;
    }
}
