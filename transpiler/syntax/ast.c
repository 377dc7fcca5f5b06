#include "syntax/ast.h"

void ast_visit_statements(AstBlock block, void (*visit)(const AstStmt *, void *), void *data) {
    EACH(stmt, block) {
        visit(stmt, data);
        if (stmt->kind == AST_IF || stmt->kind == AST_WHILE || stmt->kind == AST_FOR) {
            ast_visit_statements(stmt->flow.body, visit, data);
            ast_visit_statements(stmt->flow.orelse, visit, data);
        }
    }
}

typedef struct {
    void (*visit)(const AstExpr *, void *);
    void *data;
} Visitor;

static void visit_expression(const AstExpr *expr, const Visitor *visitor) {
    if (!expr) return;
    visitor->visit(expr, visitor->data);
    EACH(arg, expr->args) visit_expression(arg, visitor);
}

static void visit_own_expressions(const AstStmt *stmt, void *visitor) {
    switch (stmt->kind) {
    case AST_EXPRESSION:
    case AST_RETURN:
    case AST_RAISE: visit_expression(stmt->value, visitor); break;
    case AST_ASSIGN:
    case AST_AUGMENTED:
        EACH(target, stmt->assign.targets) visit_expression(target, visitor);
        visit_expression(stmt->assign.value, visitor);
        break;
    case AST_IF:
    case AST_WHILE:
    case AST_FOR:
        visit_expression(stmt->flow.target, visitor);
        visit_expression(stmt->flow.value, visitor);
        break;
    case AST_ASSERT:
        visit_expression(stmt->assertion.test, visitor);
        visit_expression(stmt->assertion.message, visitor);
        break;
    default: break;
    }
}

void ast_visit_expressions(AstBlock block, void (*visit)(const AstExpr *, void *), void *data) {
    ast_visit_statements(block, visit_own_expressions, &(Visitor){visit, data});
}

typedef struct {
    Arena *arena;
    AstExprs names;
} Bindings;

static void add_target(Bindings *bindings, AstExpr *target) {
    if (target->kind == AST_NAME) PUSH(bindings->arena, bindings->names, target);
    if (target->kind == AST_TUPLE || target->kind == AST_LIST || target->kind == AST_STARRED)
        EACH(item, target->args) add_target(bindings, item);
}

static void add_statement_targets(const AstStmt *stmt, void *bindings) {
    if (stmt->kind == AST_FOR) add_target(bindings, stmt->flow.target);
    if (stmt->kind == AST_ASSIGN || stmt->kind == AST_AUGMENTED)
        EACH(target, stmt->assign.targets) add_target(bindings, target);
}

static void add_walrus_target(const AstExpr *expr, void *bindings) {
    if (expr->kind == AST_WALRUS) add_target(bindings, expr->args.items[0]);
}

AstExprs ast_bound_names(Arena *arena, AstBlock block) {
    Bindings bindings = {arena};
    ast_visit_statements(block, add_statement_targets, &bindings);
    ast_visit_expressions(block, add_walrus_target, &bindings);
    return bindings.names;
}
