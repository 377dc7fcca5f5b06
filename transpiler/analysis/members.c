// Loads only those members of a struct that its new holder goes on to use.
//
//     q = ps[j]                    This reads ps[j].x alone, so it does not conflict with a store to some ps[i].force.
//     ps[i].force += pull(q.x)
#include "analysis/tracer.h"

enum { DEEPEST_COPY = 8, MOST_MEMBERS = 64 };

typedef uint64_t MemberSet;

typedef struct {
    Tracer *t;
    const Function *function;
    const Var *var;
    int depth;
    MemberSet used;
} Search;

static MemberSet used_members(Tracer *t, const Function *function, const Var *var, int depth);

static bool is_the_var(const Search *s, const Expr *expr) {
    return expr->kind == EXPR_VAR && expr->var == s->var;
}

static void search_expr(Search *s, const Expr *expr) {
    if (is_the_var(s, expr)) s->used = UINT64_MAX;
    EACH(arg, expr->args) {
        if (is_the_var(s, arg) && expr->kind == EXPR_FIELD)
            s->used |= (MemberSet)1 << expr->field.index;
        else if (is_the_var(s, arg) && expr->kind == EXPR_CALL)
            s->used |= used_members(s->t, expr->function, expr->function->params.items[arg_index], s->depth + 1);
        else
            search_expr(s, arg);
    }
}

static bool search_stmt(Stmt *stmt, void *data) {
    Search *s = data;
    const Expr *place =
        stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0] : NULL;
    if (place && is_the_var(s, LAST(stmt->exprs)))
        s->used |= used_members(s->t, s->function, place->var, s->depth + 1);
    else
        EACH(expr, stmt->exprs)
            if (expr_index || !place) search_expr(s, expr);
    return true;
}

// Returns the members of the variable that the function reads, itself or through a copy or a callee.
static MemberSet used_members(Tracer *t, const Function *function, const Var *var, int depth) {
    if (var->addressed || depth > DEEPEST_COPY || var->type->fields.count > MOST_MEMBERS) return UINT64_MAX;
    MemberSet *known = map_get_at(&t->members, var);
    if (known) return *known;
    map_set_at(&t->cx->arena, &t->members, var, known = NEW(&t->cx->arena, MemberSet));
    *known = UINT64_MAX; // a copy that leads back to this variable counts as a use of every member
    Search s = {t, function, var, depth};
    ir_visit_stmts(function->body, search_stmt, &s);
    return *known = s.used;
}

const Symbol *symbol_held_by(Tracer *t, Expr *value, const Function *function, const Var *holder) {
    bool is_loaded = t->prange && value->type->kind == TYPE_TUPLE && ir_is_stored(value) && !ir_place_var(value);
    MemberSet used = is_loaded ? used_members(t, function, holder, 0) : UINT64_MAX;
    if (used == UINT64_MAX) return symbol_of(t, value);
    Symbol *symbol = (Symbol *)unknown_symbol(t, value->type, view_symbol(t, locate(t, value))->variance);
    for (int position = 0; position < value->type->fields.count; position++) {
        if (!(used >> position & 1)) continue;
        Expr *member = ir_member(t->cx, value, position);
        member->span = value->span;
        symbol->members[position] = symbol_of(t, member);
        symbol->variance = variance_join(symbol->variance, symbol->members[position]->variance);
    }
    return symbol;
}
