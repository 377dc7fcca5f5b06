// The front end: a file's bytes to a syntax tree that groups and refuses as CPython 3.12's parser does.
#ifndef NDTC_SYNTAX_H
#define NDTC_SYNTAX_H

#include "base/files.h"
#include "syntax/ast.h"

#define SOURCE_LIMIT ((size_t)8 << 20)
// Of a file and its imports together. The parser's time and memory go by tokens, and not by bytes. The end
// of a statement is one, as in Python.
enum { TOKEN_LIMIT = 500000 };

// Decodes a file as Python does. It may have a byte order mark, any line ending, and a `coding:` comment.
Source *syntax_decode(Context *cx, const char *path, const char *name, Bytes bytes);
AstBlock syntax_parse_module(Context *cx, const Source *source);
// Parses a string that holds one expression. If `blame` has a source, every node and error takes that span.
AstExpr *syntax_parse_string(Context *cx, const char *label, const char *text, Span blame);

// Whether `text` is spelled like a Python name.
bool syntax_is_name(const char *text);
// `name` in the normal form that Python gives names (NFKC).
const char *syntax_normal_name(Context *cx, const char *name);

#endif
