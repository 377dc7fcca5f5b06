// tree-sitter's statement nodes to ours.
#include "syntax/parser.h"

static void claim_line(Parser *p, TSNode node) {
    if (p->next_line < p->layout.lines.count && p->layout.lines.items[p->next_line] == ts_node_start_byte(node))
        p->next_line++;
}

static AstStmt *start(Parser *p, AstStmtKind kind, TSNode node) {
    AstStmt *stmt = NEW(&p->cx->arena, AstStmt);
    stmt->kind = kind;
    stmt->span = node_span(p, node);
    return stmt;
}

static AstStmt *convert_unsupported(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, AST_UNSUPPORTED_STATEMENT, node);
    stmt->span = node_span(p, ts_node_child(node, 0));
    stmt->unsupported = span_text(p->cx, stmt->span);
    while (p->next_line < p->layout.lines.count && p->layout.lines.items[p->next_line] < ts_node_end_byte(node))
        p->next_line++;
    return stmt;
}

static AstStmt *convert_assignment(Parser *p, TSNode node) {
    bool augmented = node_is(node, "augmented_assignment");
    AstStmt *stmt = start(p, augmented ? AST_AUGMENTED : AST_ASSIGN, node);
    stmt->assign.annotation = convert_optional(p, node_field(node, "type"));
    bool single = augmented || stmt->assign.annotation;
    if (augmented) {
        const char *token = ts_node_type(node_field(node, "operator"));
        stmt->assign.op = convert_operator(p, node, arena_string(&p->cx->arena, token, strlen(token) - 1), OP_ADD);
    }
    do {
        AstExpr *target = convert_target(p, node_field(node, "left"));
        if (single ? target->kind == AST_TUPLE || target->kind == AST_LIST : !ts_node_is_null(node_field(node, "type")))
            syntax_error(p, node, "this assignment takes a single target");
        PUSH(&p->cx->arena, stmt->assign.targets, target);
        node = node_field(node, "right");
    } while (!single && node_is(node, "assignment"));
    stmt->assign.value = convert_optional(p, node);
    return stmt;
}

static AstStmt *convert_expression_statement(Parser *p, TSNode node) {
    TSNode first = ts_node_child(node, 0);
    if (node_is(first, "assignment") || node_is(first, "augmented_assignment")) return convert_assignment(p, first);
    AstStmt *stmt = start(p, AST_EXPRESSION, node);
    stmt->value = convert_expression(p, ts_node_child_count(node) == 1 ? first : node);
    if (stmt->value->kind == AST_WALRUS && !stmt->value->parenthesized)
        syntax_error(p, node, "':=' needs parentheses here");
    return stmt;
}

static AstStmt *convert_flow(Parser *p, TSNode node, AstStmtKind kind) {
    AstStmt *stmt = start(p, kind, node), *last = stmt;
    if (kind == AST_FOR) stmt->flow.target = convert_target(p, node_field(node, "left"));
    stmt->flow.value = convert_expression(p, node_field(node, kind == AST_FOR ? "right" : "condition"));
    int branches = 0;
    EACH(child, node_children(p, node)) {
        if (node_is(child, "block")) {
            stmt->flow.body = convert_block(p, child);
        } else if (node_is(child, "else_clause")) {
            claim_line(p, child);
            last->flow.orelse = convert_block(p, node_field(child, "body"));
        } else if (node_is(child, "elif_clause")) {
            if (++branches > 1000) fail_at(p->cx, node_span(p, child), "more than 1000 'elif' branches");
            claim_line(p, child);
            PUSH(&p->cx->arena, last->flow.orelse, convert_flow(p, child, AST_IF));
            last = last->flow.orelse.items[0];
        }
    }
    return stmt;
}

static AstParam convert_parameter(Parser *p, TSNode node) {
    AstParam param = {.annotation = convert_optional(p, node_field(node, "type")),
                      .fallback = convert_optional(p, node_field(node, "value"))};
    if (param.annotation || param.fallback) node = ts_node_named_child(node, 0);
    if (node_is(node, "list_splat_pattern")) param.kind = PARAM_REST;
    if (node_is(node, "dictionary_splat_pattern")) param.kind = PARAM_KEYWORD_REST;
    if (param.kind != PARAM_EITHER) node = ts_node_named_child(node, 0);
    param.name = node_name(p, node);
    param.span = node_span(p, node);
    return param;
}

static void add_parameter(Parser *p, AstParams *params, AstParam param) {
    EACH(earlier, *params) {
        if (same_text(earlier.name, param.name)) fail_at(p->cx, param.span, "duplicate parameter '%s'", param.name);
        if (earlier.fallback && !param.fallback && param.kind == PARAM_EITHER)
            fail_at(p->cx, param.span, "a parameter without a default follows one with a default");
    }
    PUSH(&p->cx->arena, *params, param);
}

AstParams convert_parameters(Parser *p, TSNode node) {
    AstParams params = {0};
    bool keyword_only = false;
    Nodes children = ts_node_is_null(node) ? (Nodes){0} : node_children(p, node);
    EACH(child, children) {
        if (node_is(child, "positional_separator")) {
            for (int i = 0; i < params.count; i++) params.items[i].kind = PARAM_POSITIONAL;
        } else if (node_is(child, "keyword_separator")) {
            keyword_only = true;
        } else if (ts_node_is_named(child)) {
            AstParam param = convert_parameter(p, child);
            if (keyword_only && param.kind == PARAM_EITHER) param.kind = PARAM_KEYWORD;
            keyword_only |= param.kind == PARAM_REST;
            add_parameter(p, &params, param);
        }
    }
    return params;
}

static AstParams convert_type_parameters(Parser *p, TSNode node) {
    AstParams params = {0};
    Nodes children = ts_node_is_null(node) ? (Nodes){0} : node_children(p, node);
    EACH(child, children) {
        if (!ts_node_is_named(child)) continue;
        TSNode name = ts_node_named_child(child, 0);
        AstExpr *bound = NULL;
        if (node_is(name, "constrained_type")) {
            bound = convert_expression(p, ts_node_named_child(name, 1));
            name = ts_node_named_child(ts_node_named_child(name, 0), 0);
        }
        add_parameter(p, &params, (AstParam){node_name(p, name), node_span(p, name), .annotation = bound});
    }
    return params;
}

static AstDef *start_def(Parser *p, TSNode name, TSNode type_parameters) {
    AstDef *def = NEW(&p->cx->arena, AstDef);
    *def = (AstDef){node_name(p, name), node_span(p, name), .type_params = convert_type_parameters(p, type_parameters)};
    return def;
}

static AstStmt *convert_definition(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, node_is(node, "class_definition") ? AST_CLASS : AST_DEF, node);
    AstDef *def = stmt->def = start_def(p, node_field(node, "name"), node_field(node, "type_parameters"));
    TSNode bases = node_field(node, "superclasses");
    for (uint32_t i = 0; !ts_node_is_null(bases) && i < ts_node_named_child_count(bases); i++)
        PUSH(&p->cx->arena, def->bases, convert_expression(p, ts_node_named_child(bases, i)));
    def->params = convert_parameters(p, node_field(node, "parameters"));
    def->result = convert_optional(p, node_field(node, "return_type"));
    def->body = convert_block(p, node_field(node, "body"));
    return stmt;
}

static AstStmt *convert_alias(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, AST_ALIAS, node);
    TSNode left = ts_node_named_child(node_field(node, "left"), 0);
    stmt->def = node_is(left, "generic_type") ? start_def(p, ts_node_named_child(left, 0), ts_node_named_child(left, 1))
                                              : start_def(p, left, (TSNode){0});
    stmt->def->result = convert_expression(p, node_field(node, "right"));
    return stmt;
}

static const char *dotted_name(Parser *p, TSNode node) {
    Text name = {&p->cx->arena};
    EACH(child, node_children(p, node)) text_add(&name, ts_node_is_named(child) ? node_name(p, child) : ".");
    return text_string(&name);
}

static AstStmt *convert_import(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, AST_IMPORT, node);
    bool listing = false;
    EACH(child, node_children(p, node)) {
        Span span = node_span(p, child);
        if (node_is(child, "import")) {
            listing = true;
        } else if (!listing && !node_is(child, "from")) {
            stmt->import.from_span = span;
            stmt->import.from = node_is(child, "__future__") ? "__future__" : "";
            Nodes parts = node_is(child, "relative_import") ? node_children(p, child) : (Nodes){&child, 1, 1};
            EACH(part, parts) {
                if (node_is(part, "import_prefix")) stmt->import.dots = (int)ts_node_child_count(part);
                if (node_is(part, "dotted_name")) stmt->import.from = dotted_name(p, part);
            }
        } else if (node_is(child, "aliased_import")) {
            PUSH(&p->cx->arena, stmt->import.names,
                 {dotted_name(p, node_field(child, "name")), node_name(p, node_field(child, "alias")), span});
        } else if (ts_node_is_named(child)) {
            PUSH(&p->cx->arena, stmt->import.names,
                 {node_is(child, "dotted_name") ? dotted_name(p, child) : "*", NULL, span});
        }
    }
    return stmt;
}

static AstStmt *convert_statement(Parser *p, TSNode node);

static AstStmt *convert_decorated(Parser *p, TSNode node) {
    AstExprs decorators = {0};
    EACH(child, node_children(p, node)) {
        if (!node_is(child, "decorator")) continue;
        claim_line(p, child);
        PUSH(&p->cx->arena, decorators, convert_expression(p, ts_node_named_child(child, 0)));
    }
    AstStmt *stmt = convert_statement(p, node_field(node, "definition"));
    if (stmt->kind != AST_UNSUPPORTED_STATEMENT) stmt->def->decorators = decorators;
    return stmt;
}

static AstStmt *convert_simple(Parser *p, TSNode node, AstStmtKind kind) {
    AstStmt *stmt = start(p, kind, node);
    AstExpr *first = convert_optional(p, ts_node_named_child(node, 0));
    if (kind != AST_ASSERT) {
        stmt->value = first;
        return stmt;
    }
    if (ts_node_named_child_count(node) > 2) syntax_error(p, node, "'assert' takes a test and one message");
    stmt->assertion.test = first;
    stmt->assertion.message = convert_optional(p, ts_node_named_child(node, 1));
    return stmt;
}

static AstStmt *convert_statement(Parser *p, TSNode node) {
    claim_line(p, node);
    if (node_is(node, "expression_statement")) return convert_expression_statement(p, node);
    if (node_is(ts_node_child(node, 0), "async")) return convert_unsupported(p, node);
    if (node_is(node, "if_statement")) return convert_flow(p, node, AST_IF);
    if (node_is(node, "for_statement")) return convert_flow(p, node, AST_FOR);
    if (node_is(node, "while_statement")) return convert_flow(p, node, AST_WHILE);
    if (node_is(node, "return_statement")) return convert_simple(p, node, AST_RETURN);
    if (node_is(node, "raise_statement")) return convert_simple(p, node, AST_RAISE);
    if (node_is(node, "assert_statement")) return convert_simple(p, node, AST_ASSERT);
    if (node_is(node, "break_statement")) return start(p, AST_BREAK, node);
    if (node_is(node, "continue_statement")) return start(p, AST_CONTINUE, node);
    if (node_is(node, "pass_statement")) return start(p, AST_PASS, node);
    if (node_is(node, "decorated_definition")) return convert_decorated(p, node);
    if (node_is(node, "function_definition") || node_is(node, "class_definition")) return convert_definition(p, node);
    if (node_is(node, "type_alias_statement")) return convert_alias(p, node);
    if (strstr(ts_node_type(node), "import_")) return convert_import(p, node);
    return convert_unsupported(p, node);
}

AstBlock convert_block(Parser *p, TSNode node) {
    AstBlock block = {0};
    EACH(child, node_children(p, node))
        if (ts_node_is_named(child)) PUSH(&p->cx->arena, block, convert_statement(p, child));
    return block;
}
