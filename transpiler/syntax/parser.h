// What the files of the front end share. Nothing outside this folder sees tree-sitter.
//
// layout.c cuts a file into lines, parse.c has tree-sitter read each alone, statement.c and expression.c convert what
// it makes, and blocks.c nests the statements.
#ifndef NDTC_PARSER_H
#define NDTC_PARSER_H

#include "base/unicode.h"
#include "syntax/syntax.h"

#include <tree_sitter/api.h>

// A simple statement, a decorator, or a compound statement's header up to its colon.
typedef struct {
    Span span;
    const char *masked; // what tree-sitter reads for `span`, in which every token keeps its offset
    int level, tokens;
    bool is_header;
    bool follows; // whether it comes after a colon or a semicolon on the same line of the file
} Line;

typedef VEC(Line) Lines;
typedef VEC(TSNode) Nodes;

typedef struct {
    Context *cx;
    const Source *source;
    int64_t offset; // is added to a position in tree-sitter's tree to give one in the source
    int depth;
    TSParser *engine;
    TSTreeCursor cursor;
    Nodes children; // a stack, which holds node_children's results
} Parser;

// A line that is converted but has no body yet.
typedef struct {
    Line line;
    // A header has its keyword, and a simple statement has "". A decorator has "@", and `stmt` holds its expression.
    const char *keyword;
    AstStmt *stmt;
} Clause;

typedef VEC(Clause) Clauses;

// decode.c
// Returns the length in bytes of the character at `text` if a name can hold it, and otherwise 0.
int name_character_length(const char *text, bool first);
bool is_keyword(const char *word);
_Noreturn void refuse_character(Context *cx, const Source *source, uint32_t at);

// heap.c
// The links that precede each allocation, in the order that insque and remque expect.
typedef struct HeapBlock {
    struct HeapBlock *next, *previous;
} HeapBlock;

typedef struct {
    HeapBlock ring;
    Arena *arena; // its `exhausted` hook is called if memory runs out
} Heap;

// All that tree-sitter allocates in this thread comes from `heap` until it is closed, which frees what is left.
void heap_open(Heap *heap, Arena *arena);
void heap_close(Heap *heap);

// layout.c
Lines layout_module(Context *cx, const Source *source);
// Returns the span as one line, as if it were inside brackets.
Line layout_expression(Context *cx, Span span);

// literal.c
// Returns the end of the string literal that starts at `at`, or 0 if none starts there.
uint32_t string_end(Context *cx, const Source *source, uint32_t at);
// Joins adjacent literals into one AST_STRING or AST_FSTRING.
AstExpr *convert_strings(Parser *p, Span whole, Nodes literals);
AstExpr *convert_number(Parser *p, Span span);

// parse.c
// Parses the line between `before` and `after`, which make a whole statement of it, and converts that.
AstStmt *parse_line(Parser *p, const char *before, Line line, const char *after, AstStmt *(*convert)(Parser *, TSNode));
AstExpr *parse_span(Parser *p, Span span);
Span node_span(const Parser *p, TSNode node);
bool node_is(TSNode node, const char *type);
TSNode node_field(TSNode node, const char *field);
// Returns the node's children. The list lasts until the expression or line that is being converted is done.
Nodes node_children(Parser *p, TSNode node);
const char *node_name(Parser *p, TSNode node);
_Noreturn void syntax_error(Parser *p, TSNode node, const char *why);
AstExpr *ast_expr(Context *cx, AstExprKind kind, Span span);

// expression.c
AstExpr *convert_expression(Parser *p, TSNode node);
Operator convert_operator(Parser *p, TSNode node, const char *spelling, Operator first);
// Appends the arguments of a call or the bases of a class.
void convert_arguments(Parser *p, TSNode node, AstExprs *args);

// placement.c
// The forms that may stand in a place with no parentheses round them. Arithmetic may stand anywhere.
typedef enum {
    ALLOW_LOGIC = 1,       // `and`, `or`, `not` and comparisons
    ALLOW_CONDITIONAL = 2, // `a if b else c` and lambda
    ALLOW_WALRUS = 4,
    ALLOW_STAR = 8,
    ALLOW_TUPLE = 16,
    ALLOW_YIELD = 32,
    PLACE_PLAIN = ALLOW_LOGIC | ALLOW_CONDITIONAL,
    PLACE_TEST = PLACE_PLAIN | ALLOW_WALRUS,
    PLACE_VALUE = PLACE_PLAIN | ALLOW_TUPLE | ALLOW_YIELD,
} Allowed;

void check_placement(Parser *p, const AstExpr *expr, int allowed);
void check_arguments(Parser *p, AstExprs args);
void check_target(Parser *p, const AstExpr *target);

// parameters.c
AstParams convert_parameters(Parser *p, TSNode node);
AstParams convert_type_parameters(Parser *p, TSNode node);
// Returns NULL for a null node.
AstExpr *convert_annotation(Parser *p, TSNode node, int allowed);

// statement.c
// Converts a whole expression, in a place that takes the `allowed` forms. Returns NULL for a null node.
AstExpr *convert_placed(Parser *p, TSNode node, int allowed);
Clause convert_line(Parser *p, Line line);

// blocks.c
AstBlock nest_clauses(Context *cx, Clauses clauses);

#endif
