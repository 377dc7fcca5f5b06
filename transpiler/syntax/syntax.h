// The front end turns a file's bytes into a syntax tree. It groups and refuses code as CPython 3.12's parser does.
//
// For example, `y = a + 1` becomes an AST_ASSIGN whose target is the AST_NAME `y`, and whose value is an AST_BINARY
// with the operands AST_NAME `a` and AST_INT 1.
#ifndef NDTC_SYNTAX_H
#define NDTC_SYNTAX_H

#include "base/files.h"
#include "syntax/ast.h"

#define SOURCE_LIMIT ((size_t)8 << 20)
// The most tokens in a file and its imports together. The parser's time and memory grow with tokens, and not with
// bytes. The end of a statement counts as a token, as it does in Python.
enum { TOKEN_LIMIT = 500000 };

// Decodes a file as Python does. It may have a byte order mark, any line ending, and a `coding:` comment.
Source *syntax_decode(Context *cx, const char *path, const char *name, Bytes bytes);
AstBlock syntax_parse_module(Context *cx, const Source *source);
// Gives a function's body. That of a library function is parsed only now, since a build uses few of those it imports.
AstBlock syntax_body(Context *cx, const AstDef *def);
// Parses a string that holds one expression. If `blame` has a source, every node and error takes that span.
AstExpr *syntax_parse_string(Context *cx, const char *label, const char *text, Span blame);

// Says whether `text` is spelled like a Python name.
bool syntax_is_name(const char *text);
// Returns `name` in the normal form that Python gives names (NFKC).
const char *syntax_normal_name(Context *cx, const char *name);

#endif
