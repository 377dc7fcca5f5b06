// The syntax tree. Valid Python that kernel files cannot use becomes an UNSUPPORTED node, which is an error only if
// it is reached: a script's `if __name__ == "__main__":` block may hold anything.
#ifndef NDTC_AST_H
#define NDTC_AST_H

#include "base/context.h"
#include "base/operators.h"

typedef struct AstExpr AstExpr;
typedef struct AstStmt AstStmt;
typedef struct AstDef AstDef;
typedef VEC(AstExpr *) AstExprs;
typedef VEC(AstStmt *) AstBlock;

// Each kind's comment lists what its `args` hold, and after a semicolon the member of the union that it uses.
typedef enum {
    AST_NAME,           // ; text
    AST_INT,            // ; integer
    AST_FLOAT,          // ; real
    AST_IMAGINARY,      // ; real, which is the 2 of 2j
    AST_BOOL,           // ; integer
    AST_STRING,         // ; text
    AST_NONE,           //
    AST_ELLIPSIS,       //
    AST_FSTRING,        // strings and formats
    AST_FORMAT,         // value, specifier or NULL; conversion
    AST_TUPLE,          // items
    AST_LIST,           // items
    AST_SET,            // items
    AST_DICT,           // pairs and double stars
    AST_PAIR,           // key, value
    AST_COMPREHENSION,  // element, clauses; collection
    AST_GENERATOR,      // element, clauses
    AST_FOR_CLAUSE,     // target, iterable
    AST_IF_CLAUSE,      // condition
    AST_UNARY,          // operand; op
    AST_BINARY,         // left, right; op, which may be `and` or `or`
    AST_COMPARE,        // operands; ops, one fewer
    AST_CONDITIONAL,    // condition, value if true, value if false
    AST_CALL,           // callee, arguments
    AST_KEYWORD,        // value; text
    AST_STARRED,        // value
    AST_DOUBLE_STARRED, // value
    AST_ATTRIBUTE,      // object; text
    AST_SUBSCRIPT,      // object, index
    AST_SLICE,          // start, stop, step, each possibly NULL
    AST_WALRUS,         // name, value
    AST_LAMBDA,         // ; def
    AST_UNSUPPORTED,    // any operand; text says what it is
} AstExprKind;

struct AstExpr {
    AstExprKind kind;
    bool parenthesized;
    Span span;
    AstExprs args;
    union {
        const char *text;
        BigInt integer;
        double real;
        Operator op;
        const Operator *ops;
        char conversion;        // 'r', 's', 'a' or 0
        AstExprKind collection; // AST_LIST, AST_SET or AST_DICT
        AstDef *def;
    };
};

typedef enum { PARAM_EITHER, PARAM_POSITIONAL, PARAM_KEYWORD, PARAM_REST, PARAM_KEYWORD_REST } AstParamKind;

typedef struct {
    const char *name;
    Span span;
    AstParamKind kind;
    AstExpr *annotation; // a type parameter's bound
    AstExpr *fallback;   // the default value
} AstParam;

typedef VEC(AstParam) AstParams;

// A function, lambda or class.
struct AstDef {
    const char *name;
    Span span; // of the name
    AstExprs decorators, bases;
    AstParams type_params, params;
    AstExpr *result;
    AstBlock body;             // a function's is read through syntax_body
    struct Unparsed *unparsed; // the lines of a body that has not been parsed yet, or NULL
};

typedef struct {
    const char *name, *alias; // alias may be NULL; the name is "*" for everything
    Span span;
} AstImportName;

// Each kind's comment names the member of the union that it uses.
typedef enum {
    AST_EXPRESSION, // value
    AST_ASSIGN,     // assign; with an annotation the value may be NULL
    AST_AUGMENTED,  // assign, with one target
    AST_IF,         // flow
    AST_WHILE,      // flow
    AST_FOR,        // flow
    AST_BREAK,
    AST_CONTINUE,
    AST_PASS,
    AST_RETURN, // value, or NULL
    AST_RAISE,  // value, or NULL
    AST_ASSERT, // assertion
    AST_DEF,    // def
    AST_CLASS,  // def
    AST_IMPORT, // import
    AST_ALIAS,  // def, with the aliased type as its result
    AST_UNSUPPORTED_STATEMENT,
} AstStmtKind;

struct AstStmt {
    AstStmtKind kind;
    Span span;
    union {
        AstExpr *value;
        struct {
            AstExprs targets;
            AstExpr *annotation, *value;
            Operator op;
        } assign;
        struct {
            AstExpr *target; // of a `for`
            AstExpr *value;  // the condition or the iterable
            AstBlock body, orelse;
        } flow;
        struct {
            AstExpr *test, *message;
        } assertion;
        AstDef *def;
        struct {
            const char *from; // NULL in a plain `import`; empty in `from . import x`
            Span from_span;
            int dots;
            VEC(AstImportName) names;
        } import;
        const char *unsupported; // the statement's keyword
    };
};

// Calls `visit` on every statement, outermost first, without entering definitions.
void ast_visit_statements(AstBlock block, void (*visit)(const AstStmt *, void *), void *data);
// Calls `visit` on every expression in these statements, apart from annotations and the bodies of definitions.
void ast_visit_expressions(AstBlock block, void (*visit)(const AstExpr *, void *), void *data);
// Returns the AST_NAME nodes that these statements bind by assignment, `for` or `:=`, repeats included.
AstExprs ast_bound_names(Arena *arena, AstBlock block);

// Returns advice on what to write in place of `what`, or NULL if there is none. `what` is the text of an unsupported
// node, or the name of a module or builtin.
const char *unsupported_advice(const char *what);

#endif
