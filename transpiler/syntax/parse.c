// Runs tree-sitter and finds its errors. It reads a line at a time, which bounds its memory, keeps its recovery from
// placing an error far from the cause, and lets one run report each bad line.
#include "syntax/parser.h"

#include <stdlib.h>

enum {
    MOST_BAD_LINES = 21, // one more than the number of errors that are shown
    BYTES_A_TOKEN = 400, // the most memory that tree-sitter needs for a token
    WATCH_PERIOD = 1024, // of each run of this many bytes, the last WATCHED are read with tree-sitter's log on
    WATCHED = 32,
    LONGEST_TRACED = 16384, // the longest line that is read again with the log on, to place its error
};

const TSLanguage *tree_sitter_python(void);

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    if (value < low) return low;
    return value > high ? high : value;
}

Span node_span(const Parser *p, TSNode node) {
    int64_t start = ts_node_start_byte(node) + p->offset, end = ts_node_end_byte(node) + p->offset;
    int64_t last = p->source->length ? p->source->length - 1 : 0;
    start = clamp(start, 0, last);
    end = clamp(end, start, p->source->length);
    return (Span){p->source, (uint32_t)start, (uint32_t)end};
}

bool node_is(TSNode node, const char *type) {
    return same_text(ts_node_type(node), type);
}

TSNode node_field(TSNode node, const char *field) {
    return ts_node_child_by_field_name(node, field, (uint32_t)strlen(field));
}

Nodes node_children(Parser *p, TSNode node) {
    if (ts_node_is_null(node)) return (Nodes){0};
    int first = p->children.count;
    ts_tree_cursor_reset(&p->cursor, node);
    for (bool more = ts_tree_cursor_goto_first_child(&p->cursor); more;
         more = ts_tree_cursor_goto_next_sibling(&p->cursor))
        PUSH(&p->cx->arena, p->children, ts_tree_cursor_current_node(&p->cursor));
    return first < p->children.count ? (Nodes){p->children.items + first, p->children.count - first, 0} : (Nodes){0};
}

void syntax_error(Parser *p, TSNode node, const char *why) {
    if (why) fail_at(p->cx, node_span(p, node), "invalid syntax: %s", why);
    fail_at(p->cx, node_span(p, node), "invalid syntax");
}

const char *node_name(Parser *p, TSNode node) {
    if (!node_is(node, "identifier")) syntax_error(p, node, "expected a name");
    const char *name = span_text(p->cx, node_span(p, node));
    if (is_keyword(name)) syntax_error(p, node, arena_format(&p->cx->arena, "'%s' is a keyword", name));
    return syntax_normal_name(p->cx, name);
}

AstExpr *ast_expr(Context *cx, AstExprKind kind, Span span) {
    AstExpr *expr = NEW(&cx->arena, AstExpr);
    expr->kind = kind;
    expr->span = span;
    return expr;
}

typedef struct {
    Parser *p;
    const char *before;
    Line line;
    const char *after;
    AstStmt *(*convert)(Parser *, TSNode);
    bool traced, recovering;
    uint32_t reached; // the end of the last token that was accepted
    TSTree *tree;
    AstStmt *stmt;
} LineParse;

static void watch_log(void *data, TSLogType type, const char *message) {
    LineParse *job = data;
    if (type != TSLogTypeParse || job->recovering) return;
    job->recovering = starts_with(message, "resume version") || starts_with(message, "skip_token");
    const char *column = starts_with(message, "process version") ? strstr(message, "row:0, col:") : NULL;
    uint32_t reached = column ? (uint32_t)strtoul(column + strlen("row:0, col:"), NULL, 10) : 0;
    if (reached > job->reached) job->reached = reached;
}

// Recovering from errors takes tree-sitter quadratic time, and only its log says that it has begun. The log is slow,
// so it is sampled, and the text ends as soon as an error is seen.
static const char *read_line(void *data, uint32_t at, TSPoint point, uint32_t *length) {
    (void)point;
    LineParse *job = data;
    uint32_t before = (uint32_t)strlen(job->before), size = job->line.span.end - job->line.span.start;
    if (job->recovering || at < before || at - before >= size) {
        const char *text = "";
        if (!job->recovering) text = at < before ? job->before + at : job->after + (at - before - size);
        *length = (uint32_t)strlen(text);
        return text;
    }
    at -= before;
    uint32_t left = WATCH_PERIOD - at % WATCH_PERIOD;
    ts_parser_set_logger(job->p->engine, (TSLogger){job, job->traced || left <= WATCHED ? watch_log : NULL});
    if (left > WATCHED) left -= WATCHED;
    *length = left < size - at ? left : size - at;
    return job->line.masked + at;
}

static TSTree *run_engine(LineParse *job) {
    TSTree *tree = ts_parser_parse(job->p->engine, NULL, (TSInput){job, read_line, TSInputEncodingUTF8});
    ts_parser_set_logger(job->p->engine, (TSLogger){0});
    return tree;
}

// Finds the first token at which the parse cannot go on. The tree alone may blame the whole statement.
static Span trace_error(const LineParse *failed) {
    LineParse job = {
        .p = failed->p, .before = failed->before, .line = failed->line, .after = failed->after, .traced = true};
    ts_tree_delete(run_engine(&job));
    Span span = job.line.span;
    uint32_t at = job.reached - (job.reached ? (uint32_t)strlen(job.before) : 0);
    while (at < span.end - span.start && job.line.masked[at] == ' ') at++;
    span.start = at < span.end - span.start ? span.start + at : span.end;
    span.end = span.start + 1;
    return span;
}

static _Noreturn void refuse_first_error(const LineParse *job, TSNode node) {
    Parser *p = job->p;
    for (bool deeper = true; deeper;) {
        deeper = false;
        Nodes children = node_children(p, node);
        for (int i = 0; i < children.count && !deeper; i++)
            if ((deeper = ts_node_has_error(children.items[i]))) node = children.items[i];
    }
    Span span = node_span(p, node), line = job->line.span;
    if (span.start < line.start || span.start > line.end) span = line;
    if (line.end - line.start <= LONGEST_TRACED && !strchr(job->before, '\n')) span = trace_error(job);
    fail_at(p->cx, span, "invalid syntax");
}

static void convert_tree(void *data) {
    LineParse *job = data;
    TSNode root = ts_tree_root_node(job->tree);
    if (job->recovering || ts_node_has_error(root) || ts_node_child_count(root) != 1) refuse_first_error(job, root);
    job->stmt = job->convert(job->p, ts_node_child(root, 0));
}

AstStmt *parse_line(Parser *p, const char *before, Line line, const char *after,
                    AstStmt *(*convert)(Parser *, TSNode)) {
    Arena *arena = &p->cx->arena;
    guard_stack(p->cx, line.span);
    // tree-sitter's memory counts towards the limit.
    size_t share = (size_t)line.tokens * BYTES_A_TOKEN;
    if (share > arena->limit - arena->total) arena->exhausted(arena);
    arena->limit -= share;
    Parser outer = *p;
    p->offset = (int64_t)line.span.start - (int64_t)strlen(before);
    LineParse job = {.p = p, .before = before, .line = line, .after = after, .convert = convert};
    job.tree = run_engine(&job);
    bool converted = attempt_all(p->cx, convert_tree, &job);
    if (!p->cx->out_of_memory) ts_tree_delete(job.tree);
    arena->limit += share;
    p->offset = outer.offset;
    p->depth = outer.depth;
    p->children.count = outer.children.count;
    if (!converted) unwind(p->cx);
    return job.stmt;
}

static AstStmt *convert_lone_expression(Parser *p, TSNode node) {
    if (!node_is(node, "expression_statement") || strstr(ts_node_type(ts_node_child(node, 0)), "assignment"))
        syntax_error(p, node, "expected an expression");
    AstStmt *stmt = NEW(&p->cx->arena, AstStmt);
    stmt->value = convert_expression(p, ts_node_child_count(node) == 1 ? ts_node_child(node, 0) : node);
    return stmt;
}

AstExpr *parse_span(Parser *p, Span span) {
    Line line = layout_expression(p->cx, span);
    const char *text = line.tokens == 1 ? span_text(p->cx, line.span) : "";
    if (syntax_is_name(text) && !is_keyword(text)) { // Most annotations are one name, and need no parser.
        AstExpr *name = ast_expr(p->cx, AST_NAME, line.span);
        name->text = syntax_normal_name(p->cx, text);
        return name;
    }
    if (line.masked[line.span.end - line.span.start - 1] == ';') fail_at(p->cx, span, "invalid syntax");
    return parse_line(p, "", line, "\n", convert_lone_expression)->value;
}

typedef struct {
    Parser parser;
    Lines lines;
    Line line;
    Clauses clauses;
    AstBlock block;
    AstExpr *expr;
    void (*step)(void *);
} Run;

static void start_engine(void *data) {
    Run *run = data;
    run->parser.engine = ts_parser_new();
    ts_parser_set_language(run->parser.engine, tree_sitter_python());
    run->parser.cursor = ts_tree_cursor_new((TSNode){0});
    run->step(run);
}

// Says whether `step` finished.
static bool run_parser(Run *run, void (*step)(void *)) {
    Heap heap;
    run->step = step;
    heap_open(&heap, &run->parser.cx->arena);
    bool finished = attempt_all(run->parser.cx, start_engine, run);
    heap_close(&heap);
    return finished;
}

static void add_clause(void *data) {
    Run *run = data;
    run->clauses.items[run->clauses.count] = convert_line(&run->parser, run->line);
    run->clauses.count++;
}

struct Unparsed {
    const Source *source;
    Lines lines;
};

// If the clause starts a top-level function of the library, sets its body aside and gives the number of lines in it.
// `rest` is the lines after the clause. A body that ends in `...` is parsed at once, since that declares a C function.
static int defer_body(const Parser *p, Clause clause, Lines rest) {
    if (!p->source->is_library || clause.line.level || !same_text(clause.keyword, "def")) return 0;
    Lines body = {rest.items, 0, 0};
    while (body.count < rest.count && rest.items[body.count].level) body.count++;
    if (!body.count || starts_with(LAST(body).masked, "...")) return 0;
    clause.stmt->def->unparsed = NEW(&p->cx->arena, struct Unparsed);
    *clause.stmt->def->unparsed = (struct Unparsed){p->source, body};
    return body.count;
}

static void parse_lines(void *data) {
    Run *run = data;
    Context *cx = run->parser.cx;
    Lines lines = run->lines;
    run->clauses.items = NEW_ARRAY(&cx->arena, Clause, lines.count);
    int bad_lines = 0;
    for (int at = 0; at < lines.count;) {
        run->line = lines.items[at++];
        if (attempt(cx, add_clause, run))
            at += defer_body(&run->parser, LAST(run->clauses), (Lines){lines.items + at, lines.count - at, 0});
        else
            bad_lines++;
        if (bad_lines == MOST_BAD_LINES || cx->tokens > TOKEN_LIMIT) unwind(cx);
    }
    if (bad_lines) unwind(cx);
    run->block = nest_clauses(cx, run->clauses);
}

static void parse_module(void *data) {
    Run *run = data;
    run->lines = layout_module(run->parser.cx, run->parser.source);
    parse_lines(run);
}

AstBlock syntax_parse_module(Context *cx, const Source *source) {
    Run run = {{cx, source}};
    if (!run_parser(&run, parse_module)) unwind(cx);
    return run.block;
}

AstBlock syntax_body(Context *cx, const AstDef *def) {
    if (!def->unparsed) return def->body;
    Run run = {{cx, def->unparsed->source}, .lines = def->unparsed->lines};
    if (!run_parser(&run, parse_lines)) unwind(cx);
    AstDef *parsed = (AstDef *)def;
    parsed->unparsed = NULL;
    return parsed->body = run.block;
}

static void move_to(AstExpr *expr, Span span) {
    if (!expr) return;
    expr->span = span;
    EACH(arg, expr->args) move_to(arg, span);
}

typedef struct {
    Run run;
    const char *label, *text;
} StringParse;

static void parse_string(void *data) {
    StringParse *job = data;
    Parser *p = &job->run.parser;
    p->source = syntax_decode(p->cx, job->label, job->label, (Bytes){job->text, strlen(job->text)});
    job->run.expr = parse_span(p, (Span){p->source, 0, p->source->length});
    check_placement(p, job->run.expr, PLACE_PLAIN | ALLOW_TUPLE);
}

AstExpr *syntax_parse_string(Context *cx, const char *label, const char *text, Span blame) {
    StringParse job = {.run.parser.cx = cx, .label = label, .text = text};
    int tokens = cx->tokens; // A string is parsed again for each instance, so it does not count towards the limit.
    cx->tokens = 0;
    bool parsed = run_parser(&job.run, parse_string);
    cx->tokens = tokens;
    if (parsed && blame.source) move_to(job.run.expr, blame);
    if (parsed) return job.run.expr;
    if (!blame.source || cx->out_of_memory) unwind(cx);
    const char *cause = cx->diagnostics.items[--cx->diagnostics.count].message;
    fail_at(cx, blame, "%s is \"%s\", which is not a Python expression (%s)", label, text, cause);
}
