// What the files of the front end share. Nothing outside this folder sees tree-sitter.
#ifndef NDTC_PARSER_H
#define NDTC_PARSER_H

#include "syntax/syntax.h"

#include <tree_sitter/api.h>

typedef struct {
    const char *masked; // what tree-sitter reads, in which every token keeps its offset
    uint32_t length;
    VEC(uint32_t) lines; // where each logical line starts
} Layout;

typedef struct {
    Context *cx;
    const Source *source;
    Layout layout;
    int64_t offset; // from a position in the masked text to one in the source
    int next_line;  // the first logical line that no statement has claimed
    int depth;
    TSTreeCursor cursor;
} Parser;

typedef VEC(TSNode) Nodes;

// decode.c
void add_code_point(Text *text, int32_t code_point);
// The bytes in the character at `text` if it can be part of a name, else 0.
int name_character_length(const char *text, bool first);
_Noreturn void refuse_character(Context *cx, const Source *source, uint32_t at);

// layout.c
Layout layout_module(Context *cx, const Source *source);
// The result is the expression inside parentheses, so it starts one byte early.
Layout layout_expression(Context *cx, Span span);

// literal.c
// The end of the string literal that starts at `at`, or 0 if none starts there.
uint32_t string_end(Context *cx, const Source *source, uint32_t at);
// Adjacent literals as one AST_STRING or AST_FSTRING.
AstExpr *convert_strings(Parser *p, Span whole, Nodes literals);
AstExpr *convert_number(Parser *p, Span span);

// parse.c
AstExpr *parse_span(Context *cx, Span span);
Span node_span(const Parser *p, TSNode node);
bool node_is(TSNode node, const char *type);
TSNode node_field(TSNode node, const char *field);
Nodes node_children(Parser *p, TSNode node);
const char *node_name(Parser *p, TSNode node);
_Noreturn void syntax_error(Parser *p, TSNode node, const char *why);
AstExpr *ast_expr(Context *cx, AstExprKind kind, Span span);

// expression.c
AstExpr *convert_expression(Parser *p, TSNode node);
// NULL for a null node.
AstExpr *convert_optional(Parser *p, TSNode node);
AstExpr *convert_target(Parser *p, TSNode node);
Operator convert_operator(Parser *p, TSNode node, const char *spelling, Operator first);

// statement.c
AstBlock convert_block(Parser *p, TSNode node);
AstParams convert_parameters(Parser *p, TSNode node);

#endif
