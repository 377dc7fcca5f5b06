// Classes, which are structs.
#include "eval/internal.h"

// A NamedTuple is its constructor, with the fields as parameters.
void run_class(Evaluator *ev, Scope *scope, const AstDef *ast) {
    if (ast->bases.count != 1 || ast->decorators.count || ast->type_params.count ||
        !value_is_builtin(eval_expr(ev, scope, ast->bases.items[0]), "NamedTuple"))
        fail_at(ev->cx, ast->span, "a class is not supported unless it is a plain NamedTuple of numbers");
    AstDef *constructor = NEW(ev->arena, AstDef);
    *constructor = (AstDef){ast->name, ast->span};
    Fields fields = {0};
    EACH(stmt, ast->body) {
        if (stmt->kind == AST_PASS || stmt->kind == AST_EXPRESSION) continue;
        if (stmt->kind != AST_ASSIGN || !stmt->assign.annotation || stmt->assign.targets.items[0]->kind != AST_NAME)
            fail_at(ev->cx, stmt->span, "a NamedTuple may hold only annotated fields");
        const AstExpr *name = stmt->assign.targets.items[0], *annotation = stmt->assign.annotation;
        const Type *type = annotation_from_value(ev, annotation->span, eval_expr(ev, scope, annotation), false).type;
        if (!is_number(type) && type->kind != TYPE_TUPLE)
            fail_at(ev->cx, annotation->span, "a field cannot be %s", type->name);
        EACH(field, fields)
            if (same_text(field.name, name->text)) fail_at(ev->cx, name->span, "duplicate field '%s'", name->text);
        PUSH(ev->arena, fields, {name->text, type});
        PUSH(ev->arena, constructor->params, {name->text, name->span, .fallback = stmt->assign.value});
    }
    if (!fields.count) fail_at(ev->cx, ast->span, "a NamedTuple needs a field");
    Value value = define_function(ev, scope, constructor);
    value.def->role = ROLE_RECORD;
    value.def->record = type_record(ev->cx, ast->name, fields);
    scope_set(ev, scope, ast->name, value);
}
