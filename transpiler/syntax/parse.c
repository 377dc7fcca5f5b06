// Runs tree-sitter and finds its errors.
#include "syntax/parser.h"

const TSLanguage *tree_sitter_python(void);

Span node_span(const Parser *p, TSNode node) {
    int64_t start = ts_node_start_byte(node) + p->offset, end = ts_node_end_byte(node) + p->offset;
    int64_t last = p->source->length ? p->source->length - 1 : 0;
    start = start < 0 ? 0 : start > last ? last : start;
    end = end < start ? start : end > p->source->length ? p->source->length : end;
    return (Span){p->source, (uint32_t)start, (uint32_t)end};
}

bool node_is(TSNode node, const char *type) {
    return same_text(ts_node_type(node), type);
}

TSNode node_field(TSNode node, const char *field) {
    return ts_node_child_by_field_name(node, field, (uint32_t)strlen(field));
}

Nodes node_children(Parser *p, TSNode node) {
    Nodes children = {0};
    ts_tree_cursor_reset(&p->cursor, node);
    for (bool more = ts_tree_cursor_goto_first_child(&p->cursor); more;
         more = ts_tree_cursor_goto_next_sibling(&p->cursor))
        PUSH(&p->cx->arena, children, ts_tree_cursor_current_node(&p->cursor));
    return children;
}

void syntax_error(Parser *p, TSNode node, const char *why) {
    fail_at(p->cx, node_span(p, node), "invalid syntax%s%s", why ? ": " : "", why ? why : "");
}

const char *node_name(Parser *p, TSNode node) {
    if (!node_is(node, "identifier")) syntax_error(p, node, "expected a name");
    const char *name = span_text(p->cx, node_span(p, node));
    if (is_one_of(name, "False None True and as assert async await break class continue def del elif else except "
                        "finally for from global if import in is lambda nonlocal not or pass raise return try while "
                        "with yield"))
        syntax_error(p, node, arena_format(&p->cx->arena, "'%s' is a keyword", name));
    return syntax_normal_name(p->cx, name);
}

AstExpr *ast_expr(Context *cx, AstExprKind kind, Span span) {
    AstExpr *expr = NEW(&cx->arena, AstExpr);
    expr->kind = kind;
    expr->span = span;
    return expr;
}

typedef struct {
    Parser parser;
    TSParser *engine;
    TSTree *tree;
    AstBlock block;
} Run;

static TSNode parse_text(Run *run, const char *text, size_t length) {
    ts_tree_delete(run->tree);
    run->tree = ts_parser_parse_string(run->engine, NULL, text, (uint32_t)length);
    return ts_tree_root_node(run->tree);
}

static _Noreturn void refuse_first_error(Parser *p, TSNode node, Span line) {
    for (bool deeper = true; deeper;) {
        deeper = false;
        Nodes children = node_children(p, node);
        for (int i = 0; i < children.count && !deeper; i++)
            if ((deeper = ts_node_has_error(children.items[i]))) node = children.items[i];
    }
    Span span = node_span(p, node);
    if (span.start < line.start || span.start > line.end) span = line;
    if (ts_node_is_missing(node) && !ts_node_is_named(node))
        fail_at(p->cx, span, "invalid syntax: expected '%s'", ts_node_type(node));
    fail_at(p->cx, span, "invalid syntax");
}

// tree-sitter's recovery can place an error lines away from its cause, so each logical line is parsed alone, with
// just enough around it, until one fails.
static void refuse_first_bad_line(Run *run) {
    Parser *p = &run->parser;
    EACH(start, p->layout.lines) {
        const char *line = p->layout.masked + start;
        size_t length = strcspn(line, "\n"), word_length = 0;
        while (line[length - 1] == ' ') length--;
        while (name_character_length(line + word_length, false)) word_length++;
        const char *word = arena_string(&p->cx->arena, line, word_length);
        bool opens = line[length - 1] == ':';
        if (opens && is_one_of(word, "try except finally match case")) continue;
        const char *before = is_one_of(word, "elif else")        ? "if _: _\n"
                             : is_one_of(word, "except finally") ? "try: _\n"
                                                                 : "";
        const char *after = opens ? " _" : *line == '@' ? "\ndef _(): _" : same_text(word, "try") ? "\nfinally: _" : "";
        const char *text = arena_format(&p->cx->arena, "%s%.*s%s\n", before, (int)length, line, after);
        TSNode root = parse_text(run, text, strlen(text));
        if (!ts_node_has_error(root)) continue;
        p->offset = (int64_t)start - (int64_t)strlen(before);
        refuse_first_error(p, root, (Span){p->source, start, start + (uint32_t)length});
    }
}

static void parse_and_convert(void *data) {
    Run *run = data;
    Parser *p = &run->parser;
    if (ts_node_has_error(ts_tree_root_node(run->tree))) {
        refuse_first_bad_line(run);
        refuse_first_error(p, parse_text(run, p->layout.masked, p->layout.length),
                           (Span){p->source, 0, p->source->length});
    }
    run->block = convert_block(p, ts_tree_root_node(run->tree));
    // A line that no statement claims was read as the rest of the line before.
    if (p->next_line < p->layout.lines.count) {
        uint32_t start = p->layout.lines.items[p->next_line];
        refuse_first_bad_line(run);
        fail_at(p->cx, (Span){p->source, start, start + 1}, "invalid syntax");
    }
}

static AstBlock parse(Context *cx, const Source *source, Layout layout, int64_t offset) {
    Run run = {{cx, source, layout, offset}, ts_parser_new()};
    ts_parser_set_language(run.engine, tree_sitter_python());
    run.parser.cursor = ts_tree_cursor_new(parse_text(&run, layout.masked, layout.length));
    bool parsed = attempt_all(cx, parse_and_convert, &run);
    ts_tree_cursor_delete(&run.parser.cursor);
    ts_tree_delete(run.tree);
    ts_parser_delete(run.engine);
    if (!parsed) unwind(cx);
    return run.block;
}

AstBlock syntax_parse_module(Context *cx, const Source *source) {
    return parse(cx, source, layout_module(cx, source), 0);
}

AstExpr *parse_span(Context *cx, Span span) {
    AstBlock block = parse(cx, span.source, layout_expression(cx, span), (int64_t)span.start - 1);
    if (block.count != 1 || block.items[0]->kind != AST_EXPRESSION) fail_at(cx, span, "expected an expression");
    return block.items[0]->value;
}

static void move_to(AstExpr *expr, Span span) {
    if (!expr) return;
    expr->span = span;
    EACH(arg, expr->args) move_to(arg, span);
}

typedef struct {
    Context *cx;
    const char *label, *text;
    AstExpr *expr;
} StringParse;

static void parse_string(void *data) {
    StringParse *job = data;
    const Source *source = syntax_decode(job->cx, job->label, job->label, (Bytes){job->text, strlen(job->text)});
    Span all = {source, 0, source->length};
    if (!source->text[strspn(source->text, " \t\n")]) fail_at(job->cx, all, "expected an expression");
    job->expr = parse_span(job->cx, all);
}

AstExpr *syntax_parse_string(Context *cx, const char *label, const char *text, Span blame) {
    StringParse job = {cx, label, text, NULL};
    if (attempt(cx, parse_string, &job)) {
        if (blame.source) move_to(job.expr, blame);
        return job.expr;
    }
    if (!blame.source) unwind(cx);
    const char *cause = cx->diagnostics.items[--cx->diagnostics.count].message;
    fail_at(cx, blame, "%s is \"%s\", which is not a Python expression (%s)", label, text, cause);
}
