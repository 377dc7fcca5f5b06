// Converts one line to a statement that has no body yet.
//
// tree-sitter reads only whole statements, so a header is completed first: `while x:` is parsed as `while x: _`.
#include "syntax/parser.h"

static AstStmt *new_statement(Parser *p, AstStmtKind kind, Span span) {
    AstStmt *stmt = NEW(&p->cx->arena, AstStmt);
    stmt->kind = kind;
    stmt->span = span;
    return stmt;
}

static AstStmt *start(Parser *p, AstStmtKind kind, TSNode node) {
    return new_statement(p, kind, node_span(p, node));
}

AstExpr *convert_placed(Parser *p, TSNode node, int allowed) {
    AstExpr *expr = ts_node_is_null(node) ? NULL : convert_expression(p, node);
    check_placement(p, expr, allowed);
    return expr;
}

static AstExpr *convert_target(Parser *p, TSNode node) {
    AstExpr *target = convert_expression(p, node);
    check_target(p, target);
    return target;
}

static AstStmt *convert_unsupported(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, AST_UNSUPPORTED_STATEMENT, ts_node_child(node, 0));
    stmt->unsupported = ts_node_type(ts_node_child(node, 0));
    if (node_is(node, "delete_statement")) convert_target(p, ts_node_named_child(node, 0));
    return stmt;
}

static AstStmt *convert_assignment(Parser *p, TSNode node) {
    bool augmented = node_is(node, "augmented_assignment");
    AstStmt *stmt = start(p, augmented ? AST_AUGMENTED : AST_ASSIGN, node);
    stmt->assign.annotation = convert_annotation(p, node_field(node, "type"), PLACE_PLAIN);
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
    stmt->assign.value = convert_placed(p, node, PLACE_VALUE);
    return stmt;
}

static AstStmt *convert_expression_statement(Parser *p, TSNode node) {
    TSNode first = ts_node_child(node, 0);
    if (node_is(first, "assignment") || node_is(first, "augmented_assignment")) return convert_assignment(p, first);
    AstStmt *stmt = start(p, AST_EXPRESSION, node);
    stmt->value = convert_placed(p, ts_node_child_count(node) == 1 ? first : node, PLACE_VALUE);
    return stmt;
}

static AstStmt *convert_flow(Parser *p, TSNode node, AstStmtKind kind) {
    AstStmt *stmt = start(p, kind, node);
    if (kind == AST_FOR) stmt->flow.target = convert_target(p, node_field(node, "left"));
    stmt->flow.value = kind == AST_FOR ? convert_placed(p, node_field(node, "right"), PLACE_PLAIN | ALLOW_TUPLE)
                                       : convert_placed(p, node_field(node, "condition"), PLACE_TEST);
    return stmt;
}

static AstDef *start_def(Parser *p, TSNode name, TSNode type_parameters) {
    AstDef *def = NEW(&p->cx->arena, AstDef);
    *def = (AstDef){node_name(p, name), node_span(p, name), .type_params = convert_type_parameters(p, type_parameters)};
    return def;
}

static AstStmt *convert_definition(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, node_is(node, "class_definition") ? AST_CLASS : AST_DEF, node);
    AstDef *def = stmt->def = start_def(p, node_field(node, "name"), node_field(node, "type_parameters"));
    convert_arguments(p, node_field(node, "superclasses"), &def->bases);
    check_arguments(p, def->bases);
    def->params = convert_parameters(p, node_field(node, "parameters"));
    def->result = convert_annotation(p, node_field(node, "return_type"), PLACE_PLAIN);
    return stmt;
}

static AstStmt *convert_alias(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, AST_ALIAS, node);
    TSNode left = ts_node_named_child(node_field(node, "left"), 0);
    stmt->def = node_is(left, "generic_type") ? start_def(p, ts_node_named_child(left, 0), ts_node_named_child(left, 1))
                                              : start_def(p, left, (TSNode){0});
    stmt->def->result = convert_annotation(p, node_field(node, "right"), PLACE_PLAIN);
    return stmt;
}

static const char *dotted_name(Parser *p, TSNode node) {
    Text name = {&p->cx->arena};
    EACH(child, node_children(p, node)) text_add(&name, ts_node_is_named(child) ? node_name(p, child) : ".");
    return text_string(&name);
}

static AstImportName convert_import_name(Parser *p, TSNode node) {
    Span span = node_span(p, node);
    if (!node_is(node, "aliased_import"))
        return (AstImportName){node_is(node, "dotted_name") ? dotted_name(p, node) : "*", NULL, span};
    return (AstImportName){dotted_name(p, node_field(node, "name")), node_name(p, node_field(node, "alias")), span};
}

static AstStmt *convert_import(Parser *p, TSNode node) {
    AstStmt *stmt = start(p, AST_IMPORT, node);
    Nodes children = node_children(p, node);
    bool listing = false;
    EACH(child, children) {
        if (node_is(child, "import")) {
            listing = true;
        } else if (!listing && !node_is(child, "from")) {
            stmt->import.from_span = node_span(p, child);
            stmt->import.from = node_is(child, "__future__") ? "__future__" : "";
            Nodes parts = node_is(child, "relative_import") ? node_children(p, child) : (Nodes){&child, 1, 1};
            EACH(part, parts) {
                if (node_is(part, "import_prefix")) stmt->import.dots = (int)ts_node_child_count(part);
                if (node_is(part, "dotted_name")) stmt->import.from = dotted_name(p, part);
            }
        } else if (ts_node_is_named(child)) {
            PUSH(&p->cx->arena, stmt->import.names, convert_import_name(p, child));
            if (stmt->import.from && strchr(LAST(stmt->import.names).name, '.'))
                syntax_error(p, child, "a name after 'from' and 'import' cannot have a dot");
        } else if (child_index == children.count - 1 && node_is(child, ",")) {
            syntax_error(p, child, "a trailing comma needs parentheses");
        }
    }
    return stmt;
}

static AstStmt *convert_simple(Parser *p, TSNode node, AstStmtKind kind) {
    AstStmt *stmt = start(p, kind, node);
    if (ts_node_named_child_count(node) > 2) syntax_error(p, node, "'assert' takes a test and one message");
    if (kind == AST_RAISE && ts_node_child_count(node) == 3) syntax_error(p, node, "an exception must precede 'from'");
    AstExpr *first =
        convert_placed(p, ts_node_named_child(node, 0), PLACE_PLAIN | (kind == AST_RETURN ? ALLOW_TUPLE : 0));
    AstExpr *second = convert_placed(p, ts_node_named_child(node, 1), PLACE_PLAIN);
    if (kind == AST_ASSERT) {
        stmt->assertion.test = first;
        stmt->assertion.message = second;
    } else {
        stmt->value = first;
    }
    return stmt;
}

static AstStmt *convert_statement(Parser *p, TSNode node) {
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
    if (node_is(node, "function_definition") || node_is(node, "class_definition")) return convert_definition(p, node);
    if (node_is(node, "type_alias_statement")) return convert_alias(p, node);
    if (strstr(ts_node_type(node), "import_")) return convert_import(p, node);
    return convert_unsupported(p, node);
}

// How to make a whole statement of each header: `before` replaces its first `skip` bytes, so `elif` is read as `if`. A
// header with no `before` is only a keyword and a colon, and is not parsed.
static const struct Header {
    const char *keyword, *before;
    uint32_t skip;
} HEADERS[] = {
    {"if", ""},
    {"for", ""},
    {"def", ""},
    {"else"},
    {"elif", "", 2},
    {"while", ""},
    {"class", ""},
    {"with", ""},
    {"try"},
    {"except", "try: _\n"},
    {"finally"},
    {"match", "m", 1},
    {"case", "match _:\n "},
};

static Line skip_bytes(Line line, uint32_t count) {
    line.span.start += count;
    line.masked += count;
    return line;
}

static const struct Header *find_header(Parser *p, Line line) {
    const char *text = p->source->text + line.span.start;
    if (starts_with(line.masked, "async ")) text += 5 + strspn(line.masked + 5, " ");
    for (const struct Header *header = HEADERS; header < HEADERS + COUNT_OF(HEADERS); header++)
        if (starts_with(text, header->keyword) && !name_character_length(text + strlen(header->keyword), false))
            return header;
    fail_at(p->cx, line.span, "invalid syntax");
}

static Clause convert_header(Parser *p, Line line) {
    const struct Header *header = find_header(p, line);
    Span end = {p->source, line.span.end, line.span.end + 1};
    size_t length = strlen(header->keyword);
    if (!header->before) {
        end.start = line.span.start + (uint32_t)(length + strspn(line.masked + length, " "));
        if (end.start > line.span.end) end.start = line.span.end;
    }
    bool has_colon = header->before ? p->source->text[end.start - 1] == ':'
                                    : p->source->text[end.start] == ':' && end.start + 1 == line.span.end;
    if (!has_colon) fail_at(p->cx, end, "invalid syntax: expected ':'");
    const char *after = same_text(header->keyword, "match") ? "\n case _: _\n" : " _\n";
    AstStmt *stmt = header->before
                        ? parse_line(p, header->before, skip_bytes(line, header->skip), after, convert_statement)
                        : new_statement(p, AST_UNSUPPORTED_STATEMENT, line.span);
    if (!header->before) stmt->unsupported = header->keyword;
    if (stmt->kind != AST_UNSUPPORTED_STATEMENT) stmt->span = line.span;
    return (Clause){line, header->keyword, stmt};
}

Clause convert_line(Parser *p, Line line) {
    bool decorates = *line.masked == '@';
    if (line.follows && (line.is_header || decorates))
        fail_at(p->cx, line.span, "invalid syntax: this must start a line");
    if (line.is_header) return convert_header(p, line);
    if (!decorates) return (Clause){line, "", parse_line(p, "", line, "\n", convert_statement)};
    AstStmt *stmt = new_statement(p, AST_EXPRESSION, line.span);
    stmt->value = parse_span(p, skip_bytes(line, 1).span);
    check_placement(p, stmt->value, PLACE_TEST);
    return (Clause){line, "@", stmt};
}
