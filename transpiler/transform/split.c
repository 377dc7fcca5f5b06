// Scalar replacement of aggregates: gives each member of a tuple or a struct a variable of its own.
//
//     total = (total[0] + x, total[1] + y)      becomes      total_0 = total_0 + x
//                                                            total_1 = total_1 + y
#include "transform/passes.h"

typedef struct {
    Context *cx;
    Map members; // from a variable to the value that its members make
} Splitter;

static bool replace_reads(Expr *expr, void *data) {
    const Splitter *s = data;
    const Expr *whole = expr->kind == EXPR_FIELD ? ARG(expr, 0) : expr;
    const Expr *made = whole->kind == EXPR_VAR ? map_get_at(&s->members, whole->var) : NULL;
    if (!made) return true;
    Span span = expr->span;
    if (whole != expr) made = ARG(made, expr->field.index);
    *expr = *ir_copy_expr(s->cx, made, NULL);
    expr->span = span;
    EACH(member, expr->args) member->span = span;
    return false;
}

static void assign_members(const Splitter *s, Block *out, Span span, Exprs places, Expr *value) {
    Context *cx = s->cx;
    if (value->kind == EXPR_SELECT) {
        Stmt *choice = ir_if(cx, out, span, ARG(value, 0));
        assign_members(s, &choice->body, span, places, ARG(value, 1));
        assign_members(s, &choice->orelse, span, places, ARG(value, 2));
        return;
    }
    if (value->kind != EXPR_MAKE && value->kind != EXPR_CONST && !ir_is_stored(value))
        value = ir_let(cx, out, span, "held", value);

    Exprs values = {0};
    bool is_crossed = false; // a member's value reads one that is assigned before it
    for (int member = 0; member < places.count; member++) {
        PUSH(&cx->arena, values, ir_copy_expr(cx, ir_member(cx, value, member), NULL));
        for (int i = 0; i < member; i++) is_crossed |= mentions_var(LAST(values), places.items[i]->var);
    }
    EACH(each, is_crossed ? values : NO_EXPRS) values.items[each_index] = ir_let(cx, out, span, "value", each);
    EACH(each, values)
        if (!ir_same(places.items[each_index], each))
            ir_assign(cx, out, span, ir_var(cx, places.items[each_index]->var), each);
}

static void split_stmt(Stmt *stmt, Block *out, void *data) {
    const Splitter *s = data;
    const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    const Expr *made = place && place->kind == EXPR_VAR ? map_get_at(&s->members, place->var) : NULL;
    EACH(expr, stmt->exprs)
        ir_visit_expr(stmt->exprs.items[expr_index] = ir_copy_expr(s->cx, expr, NULL), replace_reads, data);
    if (made)
        assign_members(s, out, stmt->span, made->args, LAST(stmt->exprs));
    else
        PUSH(&s->cx->arena, *out, stmt);
}

Vars split_variables(Context *cx, Function *function, Vars vars) {
    Splitter s = {cx};
    Vars all = {0};
    Block body = {0};
    EACH(var, vars) {
        Expr *made = ir_expr(cx, EXPR_MAKE, var->type, NO_EXPRS);
        EACH(field, var->type->fields) {
            const char *name = var->type->record ? arena_format(&cx->arena, "%s.%s", var->name, field.name)
                                                 : arena_format(&cx->arena, "%s[%d]", var->name, field_index);
            PUSH(&cx->arena, all, ir_new_var(cx, name, field.type));
            LAST(all)->is_field = var->is_field || var->type->record;
            LAST(all)->starts_as_literal = var->starts_as_literal;
            PUSH(&cx->arena, made->args, ir_var(cx, LAST(all)));
        }
        map_set_at(&cx->arena, &s.members, var, made);
    }

    // A parameter keeps its place under another variable, which nothing else mentions.
    Vars params = {0};
    EACH(param, function->params) {
        const Expr *made = map_get_at(&s.members, param);
        PUSH(&cx->arena, params, made ? ir_rename(cx, &(Map){}, param) : param);
        if (made) assign_members(&s, &body, function->span, made->args, ir_var(cx, LAST(params)));
    }
    function->params = params;
    ir_extend(cx, &body, ir_rewrite(cx, function->body, split_stmt, &s));
    function->body = body;
    return all;
}
